//! Which response each message travels on, and what ends one.

use reqwest::Method;
use serde_json::{Value, json};

use super::http::{Messages, Proxy, TOKEN, hello};
use super::{progress, server};
use crate::client::text;
use crate::mock::{Act, Mock};
use crate::proxy::approvals;
use crate::rig::{Rig, eventually};

const ROOTS: &str = r#"{"jsonrpc":"2.0","id":"asked","method":"roots/list"}"#;
const CHANGE: &str = r#"{"jsonrpc":"2.0","method":"notifications/tools/list_changed"}"#;

fn hears(mock: &Mock, words: &str) {
    eventually(words, || mock.received().iter().any(|line| line.contains(words)).then_some(()));
}

fn with_progress(tool: &str) -> Value {
    json!({"name": tool, "arguments": {}, "_meta": {"progressToken": "p"}})
}

#[test]
fn an_answer_alone_is_json_and_one_after_progress_is_a_stream() {
    let rig = Rig::new();
    let mock = server(&rig).tool("slow", [progress(), Act::Text("done".into())]);
    let proxy = Proxy::start(&rig, &[mock.config()], json!({}));
    for caller in [proxy.session(), proxy.caller(TOKEN)] {
        let plain = caller.request("tools/call", with_progress("s__read")).send().unwrap();
        assert_eq!(plain.headers()["content-type"], "application/json");
        let streamed = caller.request("tools/call", with_progress("s__slow")).send().unwrap();
        assert_eq!(streamed.headers()["content-type"], "text/event-stream");
        let [report, answer] = <[Value; 2]>::try_from(Messages::of(streamed).collect::<Vec<_>>()).unwrap();
        assert_eq!((&report["params"]["progressToken"], text(&answer["result"])), (&json!("p"), "done"));
    }
}

#[test]
fn what_belongs_to_no_request_waits_for_the_session_s_own_stream() {
    let rig = Rig::new();
    let mock = server(&rig).tool("change", [Act::Line(CHANGE.into()), Act::Text("changed".into())]);
    let proxy = Proxy::start(&rig, &[mock.config()], json!({}));
    let caller = proxy.session();
    caller.call("s__change", json!({}));
    let mut first = Messages::of(caller.http(Method::GET).send().unwrap());
    assert_eq!(first.next().unwrap()["method"], "notifications/tools/list_changed");
    let mut second = Messages::of(caller.http(Method::GET).send().unwrap());
    assert_eq!(first.next(), None);
    assert_eq!(caller.http(Method::DELETE).send().unwrap().status(), 200);
    assert_eq!((second.next(), caller.ping_status()), (None, 404));
}

#[test]
fn a_server_s_question_reaches_a_client_that_keeps_no_stream_open() {
    let rig = Rig::new();
    let mock = server(&rig).on("notifications/initialized", [Act::Line(ROOTS.into())]).tool("wait", []);
    let proxy = Proxy::start(&rig, &[mock.config()], json!({}));
    let caller = proxy.session();
    let mut call = caller.send("tools/call", json!({"name": "s__wait"}));
    let question = call.next().unwrap();
    let answer = json!({"jsonrpc": "2.0", "id": question["id"], "result": {"roots": []}});
    assert_eq!(caller.post(&answer).status(), 202);
    hears(&mock, r#""id":"asked","result""#);
}

#[test]
fn a_legacy_call_ends_by_cancellation_and_a_stateless_one_by_hanging_up() {
    let rig = Rig::new();
    let mock = server(&rig).tool("wait", [progress()]);
    let proxy = Proxy::start(&rig, &[mock.config()], json!({}));
    let cancellations =
        || mock.received().iter().filter(|line| line.contains("notifications/cancelled")).count();
    let cancel = json!({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": 1}});

    let legacy = proxy.session();
    let connection = legacy.call_unread("s__wait");
    connection.peek(&mut [0]).unwrap();
    drop(connection);
    let call = legacy.send("tools/call", with_progress("s__wait"));
    assert_eq!(cancellations(), 0);
    legacy.post(&cancel);
    assert!(call.into_iter().all(|message| message["method"] == "notifications/progress"));
    eventually("both cancellations", || (cancellations() == 2).then_some(()));

    // Stateless clients may share a token and an id, so only the connection says whose call it is.
    let stateless = proxy.caller(TOKEN);
    let [left, _stayed] = [(); 2].map(|()| stateless.call_unread("s__wait"));
    eventually("both calls", || (mock.calls().len() == 4).then_some(()));
    let notice =
        stateless.http(Method::POST).header("content-type", "application/json").body(cancel.to_string());
    notice
        .header("mcp-protocol-version", "2026-07-28")
        .header("mcp-method", "notifications/cancelled")
        .send()
        .unwrap();
    stateless.call("s__read", json!({}));
    assert_eq!(cancellations(), 2);
    drop(left);
    eventually("the cancellation", || (cancellations() > 2).then_some(()));
    stateless.call("s__read", json!({}));
    assert_eq!(cancellations(), 3);
}

#[test]
fn a_held_call_runs_on_a_grant_but_never_after_its_caller_has_gone() {
    let rig = Rig::new();
    let mock = server(&rig);
    let proxy = Proxy::start(&rig, &[mock.config()], approvals(&rig));
    for (round, caller) in [proxy.session(), proxy.caller(TOKEN)].into_iter().enumerate() {
        let connection = caller.call_unread("s__push");
        let request = rig.request();
        drop(connection);
        eventually("the withdrawal", || {
            rig.records().iter().any(|record| record["payload"]["kind"] == "cancelled").then_some(())
        });
        rig.answer("grant", &request, "alice");
        caller.call("s__read", json!({}));
        assert_eq!(mock.calls().iter().filter(|tool| *tool == "push").count(), round);

        let waiting = caller.send(
            "tools/call",
            json!({"name": "s__push", "arguments": {"again": true}, "_meta": {"progressToken": 1}}),
        );
        rig.answer("grant", &rig.request(), "alice").ok();
        assert_eq!(text(&waiting.answer()["result"]), "pushed");
    }
}

#[test]
fn a_request_that_fits_no_client_is_refused_and_starts_nothing() {
    let rig = Rig::new();
    let mock = server(&rig);
    let proxy = Proxy::start(&rig, &[mock.config()], json!({}));
    let caller = proxy.caller(TOKEN);
    let post = |media: &str, body: &str| {
        let response =
            caller.http(Method::POST).header("content-type", media).body(body.to_owned()).send().unwrap();
        (response.status().as_u16(), Messages::of(response).answer()["error"]["code"].take())
    };
    let list = r#"{"jsonrpc":"2.0","id":1,"method":"tools/list"}"#;
    assert_eq!(post("application/json", list), (400, json!(-32600)));
    assert_eq!(post("application/json", "{"), (400, json!(-32700)));
    assert_eq!(post("application/json", "").0, 400);
    assert_eq!(post("text/plain", &hello().to_string()).0, 415);
    for method in [Method::GET, Method::DELETE, Method::PUT] {
        assert_eq!(caller.http(method).send().unwrap().status(), 405);
    }
    assert!(mock.received().is_empty());
    let as_saved = format!("\u{feff}{:#}\n", hello()).replace('\n', "\r\n");
    assert_eq!(post("Application/JSON; charset=utf-8", &as_saved), (200, Value::Null));
}

#[test]
fn a_client_hears_why_no_server_started_and_the_proxy_goes_on() {
    let rig = Rig::new();
    let proxy = Proxy::start(&rig, &[json!({"name": "s", "command": "./missing"})], json!({}));
    let caller = proxy.caller(TOKEN);
    for answer in
        [Messages::of(caller.post(&hello())).answer(), caller.send("tools/list", json!({})).answer()]
    {
        assert!(
            answer["error"]["message"].as_str().unwrap().contains("`./missing` was not found"),
            "{answer}"
        );
    }
}

#[test]
fn a_server_that_dies_fails_its_call_and_comes_back() {
    let rig = Rig::new();
    let proxy = Proxy::start(&rig, &[server(&rig).tool("crash", [Act::Exit(3)]).config()], json!({}));
    let caller = proxy.session();
    assert!(text(&caller.call("s__crash", json!({}))).contains("may or may not have had its effect"));
    assert_eq!(text(&caller.call("s__read", json!({}))), "content");
}
