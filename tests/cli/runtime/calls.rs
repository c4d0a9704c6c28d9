use std::fs;

use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};

use super::{Gate, SECRET, assert_ended, assert_error, recorded, rig};
use crate::rig::{Rig, grade};

#[test]
fn with_no_config_a_call_is_recorded_before_it_runs_and_only_what_may_run_does() {
    let rig = Rig::new();
    let mut gate = Gate::start(&rig, "");
    let run = gate.govern("read", json!({"q": "tides"}));
    assert_eq!((&run["tool"], &run["args"]), (&json!("read"), &json!({"q": "tides"})));
    assert_eq!(recorded(&rig, "action.decided")[0]["action"], run["action_id"]);
    let done = gate.finish(&run, json!("High at noon."));
    assert_eq!((&done["phase"], &done["output"]), (&json!("completed"), &json!("High at noon.")));

    assert_ended(&gate.govern("wipe", json!({})), "rejected", "policy_denied");
    assert_ended(&gate.govern("raed", json!({})), "rejected", "unregistered_tool");
    gate.ask("register_tool", json!({"name": "ungraded"}));
    let held = gate.ask("govern", json!({"tool": "ungraded", "wait_ms": 600_000}));
    assert_ended(&held, "pending_approval", "approval_required");
    assert!(held["message"].as_str().unwrap().contains("approve keygen"), "{held}");
    gate.shut_down();
    rig.run("log verify").ok();
    rig.run("report").exits(0, "tides");
}

#[test]
fn the_configs_grade_beats_the_clients_and_the_clients_outlasts_a_reload() {
    let rig = rig();
    rig.write("c.json", json!({"auto_approve_ceiling": 3, "tool_defaults": {"read": grade(5)}}));
    let mut gate = Gate::start(&rig, "--config c.json");
    assert_eq!(gate.ask("register_tool", json!({"name": "read", "level": 0}))["required_level"], 5);
    assert_ended(&gate.govern("read", json!({})), "rejected", "policy_denied");
    rig.run("approve keygen --approver bob").ok();
    assert_eq!(gate.govern("edit", json!({}))["type"], "run_tool");
    gate.ask("register_tool", json!({"name": "edit", "grade": grade(5)}));
    assert_ended(&gate.govern("edit", json!({})), "rejected", "policy_denied");
}

#[test]
fn flags_name_the_session_and_set_its_ceiling() {
    let rig = Rig::new();
    let mut gate = Gate::start(
        &rig,
        "--session s -p shop --actor clerk -l logs --scope user:ann --auto-approve-up-to 2",
    );
    assert_ended(&gate.govern("edit", json!({})), "rejected", "policy_denied");
    assert_eq!(gate.read(json!(1))["phase"], "completed");
    let log = fs::read_to_string(rig.dir.join("logs/shop/s.ndjson")).unwrap();
    assert!(log.contains(r#""clerk""#) && log.contains(r#""identifier":"ann""#), "{log}");
    rig.run("runtime gate --config missing.json").exits(3, "missing.json");
}

#[test]
fn calls_run_at_once_and_each_gets_its_own_result() {
    let rig = Rig::new();
    let mut gate = Gate::start(&rig, "");
    let runs: Vec<_> = (0..20).map(|at| gate.govern("read", json!({"at": at}))).collect();
    for run in runs.iter().rev() {
        let done = gate.finish(run, run["args"].clone());
        assert_eq!((&done["action_id"], &done["output"]), (&run["action_id"], &run["args"]));
    }
}

#[test]
fn without_echo_only_what_was_changed_comes_back() {
    let rig = Rig::new();
    let mut gate = Gate::start(&rig, "");
    for (output, is_changed) in [("plain".to_owned(), false), (format!("token {SECRET}"), true)] {
        let run = gate.ask("govern", json!({"tool": "read", "args": {"q": 1}, "echo": false}));
        let done = gate.finish(&run, json!({"text": output}));
        assert!(run.get("args").is_none() && done["phase"] == "completed", "{run} {done}");
        assert_eq!(done.get("output").is_some(), is_changed);
        assert!(!done.to_string().contains(SECRET));
    }
}

#[test]
fn an_error_is_masked_and_a_blocked_result_is_kept_back() {
    let rig = Rig::new();
    let mut gate = Gate::start(&rig, "");
    let run = gate.govern("read", json!({}));
    let failed = gate.end(&run, "tool_error", json!({"message": format!("401 for {SECRET}")}));
    assert_ended(&failed, "failed", "execution_failed");
    assert!(
        failed["reason"].as_str().unwrap().starts_with("401 for ") && !failed.to_string().contains(SECRET)
    );

    rig.write("c.json", json!({"scanning": {"secrets": "block"}}));
    let blocked = Gate::start(&rig, "--config c.json").read(json!(SECRET));
    assert_ended(&blocked, "failed", "result_blocked");
    assert!(!blocked.to_string().contains(SECRET));
}

#[test]
fn a_call_that_never_reports_is_unknown_and_one_that_was_skipped_did_not_run() {
    let rig = Rig::new();
    rig.write("c.json", json!({"tool_exec_timeout_ms": 1}));
    let mut gate = Gate::start(&rig, "--config c.json");
    let mut patient = || gate.ask("govern", json!({"tool": "read", "timeout_ms": 0}));
    let (cancelled, skipped, _left_running) = (patient(), patient(), patient());
    let slow = gate.govern("read", json!({}));
    assert_ended(&gate.next(&slow["id"]), "failed", "execution_failed");
    assert_error(&gate.finish(&slow, json!("late")), "timed out");
    assert_ended(&gate.end(&cancelled, "cancel", json!({})), "failed", "execution_failed");
    assert_ended(
        &gate.end(&skipped, "tool_skipped", json!({"reason": "no"})),
        "rejected",
        "precondition_failed",
    );
    gate.shut_down();
    let statuses: Vec<Value> =
        recorded(&rig, "action.completed").iter().map(|it| it["status"].clone()).collect();
    assert_eq!(statuses, ["unknown"; 3]);
}

#[test]
fn the_kill_switch_stops_calls_and_an_interrupt_does_not() {
    let rig = Rig::new();
    let mut gate = Gate::start(&rig, "");
    kill_process(Pid::from_child(&gate.client.process), Signal::INT).unwrap();
    assert_eq!(gate.read(json!(1))["phase"], "completed");
    rig.run("guard stop").ok();
    assert_ended(&gate.govern("read", json!({})), "rejected", "kill_switch");
    kill_process(Pid::from_child(&gate.client.process), Signal::TERM).unwrap();
    assert!(gate.client.finish().0.success());
    assert_eq!(recorded(&rig, "session.ended")[0]["door"], "runtime");
}

#[test]
fn claude_codes_calls_are_judged_as_its_hooks_are_and_what_they_write_can_be_undone() {
    let rig = rig();
    let notes = rig.write("notes.txt", "before");
    assert!(rig.program("git").args(["init", "--quiet"]).status().unwrap().success());
    let mut gate = Gate::start(&rig, "");
    let mut govern =
        |tool, args| gate.ask("govern", json!({"tool": tool, "args": args, "client": "claude-code"}));
    assert_ended(&govern("Bash", json!({"command": "cat ~/.ssh/id_rsa"})), "rejected", "policy_denied");
    assert_eq!(govern("mcp__mail__list", json!({}))["phase"], "pending_approval");
    let input = json!({"file_path": notes, "content": "after"});
    let run = govern("Write", input.clone());
    assert_eq!((&run["tool"], &run["args"]), (&json!("Write"), &input));
    fs::write(&notes, "after").unwrap();
    assert_eq!(gate.finish(&run, json!({"type": "update"}))["phase"], "completed");

    gate.ask("register_tool", json!({"name": "mcp__mail__list", "level": 0, "client": "claude-code"}));
    assert_eq!(
        gate.ask("govern", json!({"tool": "mcp__mail__list", "client": "claude-code"}))["type"],
        "run_tool"
    );
    gate.shut_down();
    rig.run(&format!("undo --yes {}", run["action_id"].as_str().unwrap())).ok();
    assert_eq!(fs::read_to_string(notes).unwrap(), "before");
}

#[test]
fn an_errors_attributes_are_masked_and_not_recorded() {
    let rig = rig();
    let mut gate = Gate::start(&rig, "");
    let mut fail = |body: &str| {
        let run = gate.govern("read", json!({}));
        gate.end(&run, "tool_error", json!({"message": "failed", "attributes": {"body": body}}))
    };
    assert_eq!(fail("unrecorded").get("attributes"), None);
    let masked = fail(&format!("unrecorded {SECRET}"))["attributes"]["body"].to_string();
    assert!(masked.contains("unrecorded ") && !masked.contains(SECRET), "{masked}");
    assert!(!json!(rig.records()).to_string().contains("unrecorded"));
}
