//! Who is governed.

use serde_json::{Value, json};

use super::holds::{push, runner_and_laptop};
use super::{Machine, approver, database, with_string};
use crate::rig::Ran;

#[test]
#[ignore = "needs PostgreSQL"]
fn an_approver_sees_who_asks_and_who_is_governed_and_an_edited_row_is_unknown() {
    let server = database();
    let (runner, laptop) = runner_and_laptop(&server, json!({}));
    laptop.run("team status").exits(0, "No machine has sent a session yet");
    with_string(&runner, &server.url("host"), "team join -c c.json --as dana").ok();
    let mut agent = runner.agent();
    let id = push(&mut agent, json!({"branch": "main"}));
    let request = laptop.request();
    assert_eq!(laptop.run("approve list --json").json()[0]["person"], "dana");
    laptop.run(&format!("approve show {request}")).exits(0, "person     dana");
    laptop.answer("deny", &request, "alice").ok();
    agent.response(id);
    agent.finish();
    Machine::new(&server, json!({"mode": "observe"})).read(1);

    let members = laptop.run("team status --json").json()["members"].take();
    let account = Ran::of(laptop.program("id").arg("-un"), "").ok();
    assert_eq!([&members[0]["person"], &members[0]["observing"]], [&json!(account.trim()), &json!(true)]);
    let dana = ["person", "version", "packs", "confined", "stopped", "trusted"].map(|key| &members[1][key]);
    assert_eq!(json!(dana), json!(["dana", env!("CARGO_PKG_VERSION"), [], null, false, false]));
    laptop.run("team status").exits(0, "\tnone\tunknown\tenforcing\t");
    assert_eq!(runner.run("team status -c c.json --json").json()["members"][1]["trusted"], true);

    server.sql("update lodestar.members set body = replace(body, 'dana', 'erin')");
    let table = laptop.run("team status").ok();
    assert!(!table.contains("erin") && table.contains("unknown\tunknown\tnot pinned\tunknown"), "{table}");
}

#[test]
#[ignore = "needs PostgreSQL and the kernel's sandbox"]
fn a_machine_is_confined_only_while_its_commands_go_through_the_sandbox() {
    let server = database();
    let (machine, laptop) = (Machine::new(&server, json!({"policy": {"builtin": true}})), approver(&server));
    let hook = |event: &str, call: &str| {
        let payload = json!({
            "session_id": "chat", "cwd": machine.dir, "hook_event_name": event, "tool_name": "Bash",
            "tool_use_id": call, "tool_input": {"command": "pwd"}, "tool_response": {"stdout": ""},
        });
        let words = ["guard", "hook", "claude-code", "--config", "c.json", "--confined"];
        Ran::of(&mut machine.command(&words), &payload.to_string()).ok();
    };
    let confined = || -> Value {
        machine.run("team sync -c c.json").ok();
        laptop.run("team status --json").json()["members"][0]["confined"].take()
    };
    hook("PreToolUse", "1");
    assert_eq!(confined(), Value::Null);
    let (home, line) = (machine.home.join(".lodestar"), "eval pwd && pwd -P >| /dev/null");
    Ran::of(&mut machine.command(&["guard", "shell", "--home", home.to_str().unwrap(), "--", line]), "").ok();
    hook("PostToolUse", "1");
    assert_eq!(confined(), true);
    // A session with no command says nothing new.
    machine.read(1);
    assert_eq!(confined(), true);
    hook("PreToolUse", "2");
    hook("PostToolUse", "2");
    assert_eq!(confined(), false);
}
