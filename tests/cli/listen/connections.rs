//! A connection that serves one client moves to that client's thread, and nobody can tell.

use std::fs::{self, File};

use reqwest::Method;
use reqwest::blocking::RequestBuilder;
use serde_json::json;

use super::http::{Caller, Connection, Proxy, TOKEN};
use super::{ended, server};
use crate::mock::Act;
use crate::rig::{Rig, eventually};

fn call(caller: &Caller, tool: &str) -> RequestBuilder {
    caller.request("tools/call", json!({"name": tool, "arguments": {}}))
}

fn settle_in(connection: &Connection, caller: &Caller) {
    (0..10).for_each(|_| assert!(connection.ask(call(caller, "s__read")).contains(r#""text":"content""#)));
}

#[test]
fn a_connection_outlasts_each_client_that_it_served() {
    let rig = Rig::new();
    let proxy = Proxy::start(&rig, &[server(&rig).config()], json!({}));
    let connection = proxy.connect();
    for count in 1..=3 {
        let caller = proxy.session();
        settle_in(&connection, &caller);
        assert_eq!(connection.ask(caller.http(Method::DELETE)), "");
        eventually("the session's end", || (ended(&rig) == count).then_some(()));
        assert!(connection.ask(call(&caller, "s__read")).contains("the session has ended"));
    }
}

#[test]
fn a_call_that_is_open_when_its_session_ends_is_answered() {
    let rig = Rig::new();
    let mock = server(&rig).tool("wait", [Act::Sleep(600_000)]);
    let proxy = Proxy::start(&rig, &[mock.config()], json!({}));
    let (connection, caller) = (proxy.connect(), proxy.session());
    settle_in(&connection, &caller);
    connection.write(call(&caller, "s__wait").header("accept", "application/json"));
    eventually("the call", || mock.calls().contains(&"wait".to_owned()).then_some(()));
    caller.http(Method::DELETE).send().unwrap();
    assert!(connection.read().contains(r#""id":1"#));
    settle_in(&connection, &proxy.session());
}

#[test]
fn a_client_that_is_stuck_holds_up_no_other_on_a_connection_that_they_share() {
    let rig = Rig::new();
    let mock = server(&rig);
    let proxy = Proxy::start(&rig, &[mock.config()], json!({}));
    let (stuck, other) = (proxy.caller(TOKEN).named("stuck"), proxy.caller(TOKEN).named("other"));
    let (shared, own) = (proxy.connect(), proxy.connect());
    for caller in [&stuck, &other, &stuck] {
        settle_in(&shared, caller);
    }
    let logs = fs::read_dir(rig.dir.join(".lodestar/events/app")).unwrap().map(|file| file.unwrap().path());
    let is_stuck_log = |name: &str| name.starts_with("stuck-") && name.split_once('.').unwrap().1 == "ndjson";
    let log = logs.into_iter().find(|path| is_stuck_log(path.file_name().unwrap().to_str().unwrap()));
    let log = File::open(log.unwrap()).unwrap();
    log.lock().unwrap();
    own.write(call(&stuck, "s__read"));
    settle_in(&shared, &other);
    assert_eq!(mock.calls().len(), 40);
    log.unlock().unwrap();
    assert!(own.read().contains(r#""text":"content""#));
}

#[test]
fn hanging_up_cancels_a_call_on_a_connection_that_has_moved() {
    let rig = Rig::new();
    let mock = server(&rig).tool("wait", [Act::Sleep(600_000)]);
    let proxy = Proxy::start(&rig, &[mock.config()], json!({}));
    let (connection, caller) = (proxy.connect(), proxy.caller(TOKEN));
    settle_in(&connection, &caller);
    connection.write(call(&caller, "s__wait"));
    eventually("the call", || mock.calls().contains(&"wait".to_owned()).then_some(()));
    let is_cancelled = || mock.received().iter().any(|line| line.contains("notifications/cancelled"));
    assert!(!is_cancelled());
    drop(connection);
    eventually("the cancellation", || is_cancelled().then_some(()));
}
