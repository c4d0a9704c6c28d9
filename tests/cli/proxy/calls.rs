use serde_json::json;

use super::{approvals, outcomes, proxy};
use crate::client::{Client, refusal, text};
use crate::mock::{Act, Mock};
use crate::rig::{Ran, Rig};

#[test]
fn two_servers_are_served_as_one_and_the_log_verifies() {
    let rig = Rig::new();
    let (fs, git) =
        (Mock::new(&rig.dir, "fs").says("read", "a file"), Mock::new(&rig.dir, "git").says("read", "a log"));
    let mut client = Client::connect(&mut proxy(&rig, &[fs.config(), git.config()], json!({})));
    assert_eq!(client.tool_names(), ["fs__read", "git__read"]);
    assert_eq!(text(&client.call("git__read", json!({}))), "a log");
    assert_eq!((fs.calls().len(), git.calls().len()), (0, 1));
    assert!(client.finish().0.success());
    assert_eq!(outcomes(&rig), ["success"]);
    rig.run("log verify").ok();
}

#[test]
fn a_held_call_blocks_no_other_and_runs_once_granted_from_another_process() {
    let rig = Rig::new();
    let git = Mock::new(&rig.dir, "git").says("push", "pushed").says("log", "a log");
    let mut client = Client::connect(&mut proxy(&rig, &[git.config()], approvals(&rig)));
    let push = client
        .send("tools/call", json!({"name": "git__push", "arguments": {}, "_meta": {"progressToken": "p"}}));
    assert_eq!(text(&client.call("git__log", json!({}))), "a log");
    assert_eq!(git.calls(), ["log"]);

    let request = rig.request();
    let progress = client.message(|message| message["method"] == "notifications/progress");
    assert!(progress["params"]["message"].as_str().unwrap().contains(&format!("approve grant {request}")));
    rig.answer("grant", &request, "alice").ok();
    assert_eq!(text(&client.response(push)["result"]), "pushed");
    assert_eq!(git.calls(), ["log", "push"]);
}

#[test]
fn a_late_grant_serves_one_identical_retry() {
    let rig = Rig::new();
    let git = Mock::new(&rig.dir, "git").says("push", "pushed");
    let mut settings = approvals(&rig);
    settings["approval_timeout_ms"] = json!(20);
    let mut client = Client::connect(&mut proxy(&rig, &[git.config()], settings));
    assert_eq!(refusal(&client.call("git__push", json!({}))), Some("approval_timeout"));
    rig.answer("grant", &rig.request(), "alice").ok();
    assert!(git.calls().is_empty());
    assert_eq!(text(&client.call("git__push", json!({}))), "pushed");
    assert_eq!(refusal(&client.call("git__push", json!({}))), Some("approval_timeout"));
    assert_eq!(git.calls(), ["push"]);
}

#[test]
fn a_large_result_passes_and_one_past_the_limit_fails_alone() {
    let rig = Rig::new();
    let fs =
        Mock::new(&rig.dir, "fs").tool("large", [Act::Large(5_000_000)]).tool("huge", [Act::Large(65 << 20)]);
    let mut client = Client::connect(&mut proxy(&rig, &[fs.config()], json!({})));
    let huge = client.call("fs__huge", json!({}));
    assert!(refusal(&huge) == Some("execution_failed") && text(&huge).contains("64 MiB"), "{huge}");
    assert_eq!(text(&client.call("fs__large", json!({}))), "word ".repeat(1_000_000));
}

#[test]
fn a_request_past_the_limit_fails_alone_and_a_large_one_arrives_whole() {
    let rig = Rig::new();
    let fs = Mock::new(&rig.dir, "fs").says("write", "written");
    let mut client = Client::connect(&mut proxy(&rig, &[fs.config()], json!({})));
    let params = format!(r#"{{"name":"fs__write","arguments":{{"content":"{}"}}}}"#, "a".repeat(65 << 20));
    client.send_line(&format!(r#"{{"method":"tools/call","params":{params},"jsonrpc":"2.0","id":99}}"#));
    assert!(client.response(99)["error"]["message"].as_str().unwrap().contains("64 MiB"));
    let content = "word ".repeat(500_000);
    assert_eq!(text(&client.call("fs__write", json!({"content": content}))), "written");
    assert!(fs.calls() == ["write"] && fs.received().last().unwrap().contains(&content));
}

#[test]
fn requests_piped_in_by_a_script_are_answered_before_the_proxy_leaves() {
    let rig = Rig::new();
    let greeting = json!({"protocolVersion": "2025-11-25", "capabilities": {}, "serverInfo": {"name": "m", "version": "1"}});
    let slow = Mock::new(&rig.dir, "slow").on("initialize", [Act::Sleep(400), Act::Result(greeting)]);
    let hello = json!({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": {"protocolVersion": "2025-06-18"}});
    let answer = Ran::of(&mut proxy(&rig, &[slow.config()], json!({})), &hello.to_string()).json();
    assert_eq!(answer["result"]["protocolVersion"], "2025-06-18");
}

#[test]
fn the_clients_conversation_names_the_session_unless_the_config_does() {
    for (settings, session) in
        [(json!({"session_id": "auto"}), "abc-123"), (json!({"session_id": "fixed"}), "fixed")]
    {
        let rig = Rig::new();
        let mut command = proxy(&rig, &[Mock::new(&rig.dir, "fs").config()], settings);
        Client::connect(command.env("CLAUDE_CODE_SESSION_ID", "abc-123")).finish();
        assert!(rig.dir.join(format!(".lodestar/events/app/{session}.ndjson")).exists());
    }
}

#[test]
fn a_config_that_is_missing_or_has_no_servers_is_an_error_with_a_next_step() {
    let rig = Rig::new();
    rig.run("guard mcp-proxy --config nowhere.json").exits(3, "nowhere.json");
    Ran::of(&mut proxy(&rig, &[], json!({})), "").exits(1, "lodestar guard wrap");
}

#[test]
fn every_step_of_progress_arrives_under_the_agents_token_before_the_result() {
    let rig = Rig::new();
    let step = |number: u8| {
        let params = format!(r#"{{"progressToken":$token,"progress":{number},"total":3}}"#);
        Act::Line(format!(r#"{{"jsonrpc":"2.0","method":"notifications/progress","params":{params}}}"#))
    };
    let mock = Mock::new(&rig.dir, "m").tool("build", [step(1), step(2), step(3), Act::Text("built".into())]);
    let mut client = Client::connect(&mut proxy(&rig, &[mock.config()], json!({})));
    client.send("tools/call", json!({"name": "m__build", "arguments": {}, "_meta": {"progressToken": "p"}}));
    for number in 1..=3 {
        let report = client.message(|_| true);
        assert_eq!(report["params"], json!({"progressToken": "p", "progress": number, "total": 3}));
    }
    assert_eq!(text(&client.message(|_| true)["result"]), "built");
}
