//! What bounds the proxy's memory, files and processes.

use std::io::{BufRead as _, BufReader, Read as _, Write as _};
use std::net::TcpStream;

use reqwest::Method;
use rustix::process::{Pid, test_kill_process};
use serde_json::json;

use super::http::{Proxy, TOKEN, hello};
use super::{ended, server};
use crate::client::text;
use crate::mock::Act;
use crate::rig::{Rig, eventually};

#[test]
fn an_idle_session_expires_with_its_servers_unless_it_keeps_a_stream_open() {
    let rig = Rig::new();
    let mock = server(&rig).tool("spawn", [Act::StubbornChild]);
    let proxy = Proxy::start(&rig, &[mock.config()], json!({"listen": {"idle_timeout_ms": 3000}}));
    let watching = proxy.session();
    let _stream = watching.http(Method::GET).send().unwrap();
    let idle = proxy.session();
    let started = idle.call("s__spawn", json!({}));
    let server = Pid::from_raw(text(&started).split(' ').nth(1).unwrap().parse().unwrap()).unwrap();
    eventually("the server's end", || test_kill_process(server).err());
    assert_eq!((ended(&rig), idle.ping_status(), watching.ping_status()), (1, 404, 200));
}

#[test]
fn a_client_past_the_limit_is_refused_until_another_leaves() {
    let rig = Rig::new();
    let proxy = Proxy::start(&rig, &[server(&rig).config()], json!({"listen": {"max_clients": 1}}));
    let first = proxy.session();
    let refused = proxy.caller(TOKEN).post(&hello());
    assert_eq!(refused.status(), 503);
    assert!(refused.text().unwrap().contains("listen.max_clients"));
    first.http(Method::DELETE).send().unwrap();
    assert_eq!(proxy.session().ping_status(), 200);
}

#[test]
fn a_body_past_the_limit_is_refused_before_it_is_sent_and_a_large_one_is_served() {
    let rig = Rig::new();
    let proxy = Proxy::start(&rig, &[server(&rig).config()], json!({}));
    let mut connection = TcpStream::connect(&proxy.address).unwrap();
    let head = format!("host: localhost\r\nauthorization: Bearer {TOKEN}\r\ncontent-type: application/json");
    write!(connection, "POST /mcp HTTP/1.1\r\n{head}\r\ncontent-length: {}\r\n\r\n", (64 << 20) + 1).unwrap();
    connection.peek(&mut [0]).unwrap();
    // A client that sends it all the same can still read why.
    (0..64).for_each(|_| connection.write_all(&[b' '; 1 << 20]).unwrap());
    let mut response = Vec::new();
    BufReader::new(connection).read_until(b'}', &mut response).unwrap();
    let response = String::from_utf8(response).unwrap();
    assert!(response.starts_with("HTTP/1.1 413") && response.contains("64 MiB"), "{response}");
    let large = json!({"content": "word ".repeat(60_000)});
    assert_eq!(text(&proxy.session().call("s__read", large)), "content");
}

#[test]
fn a_client_that_stops_reading_stalls_no_other_and_loses_nothing() {
    let rig = Rig::new();
    // More than a socket's buffers hold.
    let mock = server(&rig).tool("large", [Act::Large(6 << 20)]);
    let proxy = Proxy::start(&rig, &[mock.config()], json!({}));
    let stateless = proxy.caller(TOKEN);
    let stalled = stateless.call_unread("s__large");
    stalled.peek(&mut [0]).unwrap();
    for caller in [proxy.session(), stateless] {
        assert_eq!(text(&caller.call("s__read", json!({}))), "content");
    }
    let mut body = Vec::new();
    BufReader::new(stalled).read_until(b']', &mut body).unwrap();
    assert!(body.len() > 6 << 20);
}

#[test]
fn connections_with_no_token_cannot_keep_a_client_out() {
    let rig = Rig::new();
    let proxy = Proxy::start(&rig, &[server(&rig).config()], json!({}));
    lodestar::internals::allow_many_files();
    let mut silent: Vec<_> = (0..1024).map(|_| TcpStream::connect(&proxy.address).unwrap()).collect();
    assert_eq!(proxy.session().ping_status(), 200);
    assert_eq!(silent[0].read(&mut [0]).unwrap(), 0);
}

#[test]
fn a_signal_answers_open_calls_and_seals_every_log() {
    let rig = Rig::new();
    let mock = server(&rig).tool("wait", []);
    let proxy = Proxy::start(&rig, &[mock.config()], json!({}));
    let mut open = proxy.session().call_unread("s__wait");
    eventually("the call", || mock.calls().pop());
    proxy.stop();
    let mut response = String::new();
    open.read_to_string(&mut response).unwrap();
    assert!(response.contains("was stopped with the proxy"), "{response}");
    assert!(rig.records().last().unwrap()["type"].as_str().unwrap().contains("checkpoint"));
}
