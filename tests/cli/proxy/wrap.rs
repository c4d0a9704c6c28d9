use serde_json::json;

use super::wrap;
use crate::client::{Client, refusal, text};
use crate::mock::{Act, Mock};
use crate::rig::{Rig, grade};

#[test]
fn the_agent_sees_the_wrapped_server_itself() {
    let rig = Rig::new();
    let greeting = json!({
        "protocolVersion": "2025-06-18",
        "capabilities": {"tools": {}, "tasks": {"list": {}}, "experimental": {"x": {}}},
        "serverInfo": {"name": "notes", "version": "3"},
        "instructions": "Search first.",
    });
    let notes =
        Mock::new(&rig.dir, "m").on("initialize", [Act::Result(greeting.clone())]).says("read.note", "ok");
    let mut client = Client::start(&mut wrap(&rig, &[], &notes));
    assert_eq!(client.initialize()["result"], greeting);
    assert_eq!(client.tool_names(), ["read.note"]);
}

#[test]
fn with_no_config_an_ungraded_tool_is_held_and_a_grant_serves_its_retry() {
    let rig = Rig::new();
    let notes = Mock::new(&rig.dir, "m").says("send", "sent");
    let mut client = Client::connect(&mut wrap(&rig, &["--name", "notes"], &notes));
    let held = client.call("send", json!({}));
    assert_eq!(
        (refusal(&held), &held["_meta"]["_lodestar"]["tool_name"]),
        (Some("approval_required"), &json!("mcp.notes.send"))
    );
    assert!(notes.calls().is_empty());
    rig.run("approve keygen --approver alice").ok();
    rig.run(&format!("approve grant {}", rig.request())).ok();
    assert_eq!(text(&client.call("send", json!({}))), "sent");
    assert!(client.finish().1.contains("built-in profile"));
}

#[test]
#[cfg(target_os = "linux")]
fn a_token_that_the_clients_entry_set_arrives_and_one_that_the_client_merely_had_does_not() {
    let rig = Rig::new();
    rig.write("c.json", json!({"tool_defaults": {"mcp.*": grade(0)}}));
    let notes = Mock::new(&rig.dir, "m").tool("env", [Act::Environment]);
    let wrapped = wrap(&rig, &["-c", "c.json", "--allow-env", "ASKED_TOKEN"], &notes);
    // The shell stands for a client that hands on all it has, and adds the entry's variables.
    let mut client = rig.program("sh");
    client
        .args(["-c", r#"ENTRY_TOKEN=e "$@"; exit"#, "sh"])
        .arg(wrapped.get_program())
        .args(wrapped.get_args());
    let mut client =
        Client::connect(client.envs([("STRAY_TOKEN", "s"), ("ASKED_TOKEN", "a"), ("EDITOR", "vi")]));
    let seen = client.call("env", json!({}))["structuredContent"].take();
    assert_eq!([&seen["ENTRY_TOKEN"], &seen["ASKED_TOKEN"], &seen["EDITOR"]], ["e", "a", "vi"]);
    assert!(seen.get("STRAY_TOKEN").is_none());
    assert!(client.finish().1.contains("STRAY_TOKEN; to pass one on, add `--allow-env NAME`"));
}
