use std::fs;

use serde_json::{Value, json};

use super::{Gate, SECRET, answer, assert_ended, assert_error, recorded, rig};
use crate::rig::{Rig, eventually};

const LONG: u64 = 600_000;

fn deploy(gate: &mut Gate) -> Value {
    gate.govern("deploy", json!({"target": "prod"}))
}

#[test]
fn a_held_call_waits_for_a_grant_while_others_run_and_then_runs_once() {
    let rig = rig();
    let mut gate = Gate::start(&rig, "");
    let held = deploy(&mut gate);
    assert!(held["deadline"].is_string(), "{held}");
    assert_ended(&gate.resume(&held, json!({})), "pending_approval", "approval_required");
    assert_ended(&gate.resume(&held, json!({"wait_ms": 1})), "pending_approval", "approval_timeout");

    let waiting =
        gate.send("resume", json!({"request_id": held["request_id"], "wait_ms": LONG, "echo": false}));
    assert_eq!(gate.read(json!(1))["phase"], "completed");
    assert_error(&gate.resume(&held, json!({})), "being resumed already");
    answer(&rig, "grant", &held);
    let run = gate.next(&waiting);
    assert_eq!((&run["action_id"], &run["args"]), (&held["action_id"], &json!({"target": "prod"})));
    assert_error(&gate.resume(&held, json!({})), "being resumed already");
    gate.finish(&run, json!("deployed"));

    let again = gate.resume(&held, json!({}));
    assert_eq!((&again["phase"], &again["output"]), (&json!("completed"), &json!("deployed")));
    assert_ne!(deploy(&mut gate)["request_id"], held["request_id"]);
}

#[test]
fn a_denied_withdrawn_or_cancelled_call_never_runs() {
    let rig = rig();
    let mut gate = Gate::start(&rig, "");
    let denied = deploy(&mut gate);
    answer(&rig, "deny", &denied);
    for _ in 0..2 {
        assert_ended(&gate.resume(&denied, json!({})), "rejected", "approval_denied");
    }

    let withdrawn = deploy(&mut gate);
    answer(&rig, "grant", &withdrawn);
    assert_eq!(gate.ask("withdraw", json!({"request_id": withdrawn["request_id"]}))["type"], "ok");
    assert_ended(&gate.resume(&withdrawn, json!({})), "rejected", "cancelled");

    let waiting = gate.send("govern", json!({"tool": "deploy", "wait_ms": LONG}));
    rig.request();
    gate.write("cancel", &waiting, json!({}));
    assert_ended(&gate.next(&waiting), "rejected", "cancelled");
    assert_eq!(rig.run("approve list --json").json(), json!([]));
}

#[test]
fn the_configs_timeout_ends_a_wait_and_a_person_is_told_of_the_hold() {
    let rig = rig();
    let notify = ["sh", "-c", "echo {request} > told"];
    rig.write("c.json", json!({"approval_timeout_ms": 1, "approvals": {"notify": notify}}));
    let held = Gate::start(&rig, "--config c.json").ask("govern", json!({"tool": "deploy", "wait_ms": LONG}));
    assert_ended(&held, "pending_approval", "approval_timeout");
    let told = || fs::read_to_string(rig.dir.join("told")).ok().filter(|text| text.ends_with('\n'));
    assert_eq!(eventually("the notification", told).trim(), held["request_id"]);
}

#[test]
fn a_held_call_survives_a_restart_and_runs_once() {
    for is_killed in [false, true] {
        let rig = rig();
        let mut first = Gate::start(&rig, "--session s");
        let held = deploy(&mut first);
        if is_killed {
            drop(first)
        } else {
            first.shut_down()
        }
        assert_error(&Gate::start(&rig, "").resume(&held, json!({})), "--session");

        let unanswered = Gate::start(&rig, "--session s").resume(&held, json!({}));
        assert_eq!((&unanswered["phase"], &unanswered["request_id"]), (&held["phase"], &held["request_id"]));
        answer(&rig, "grant", &held);
        let mut second = Gate::start(&rig, "--session s");
        let run = second.resume(&held, json!({}));
        assert_eq!((&run["type"], &run["args"]), (&json!("run_tool"), &json!({"target": "prod"})));
        drop(second);
        assert_ended(
            &Gate::start(&rig, "--session s").resume(&held, json!({})),
            "failed",
            "execution_failed",
        );
    }
}

#[test]
fn of_two_gates_that_resume_one_call_one_runs_it_even_under_a_standing_grant() {
    let rig = rig();
    let (mut first, mut second) = (Gate::start(&rig, "--session s"), Gate::start(&rig, "--session s"));
    let held = deploy(&mut first);
    answer(&rig, "grant --for 1h", &held);
    assert_eq!(second.resume(&held, json!({}))["type"], "run_tool");
    assert_ended(&first.resume(&held, json!({})), "rejected", "cancelled");
    assert_eq!(deploy(&mut first)["type"], "run_tool");
}

#[test]
fn a_resumed_call_that_no_longer_needs_a_grant_runs_once_unless_it_was_denied() {
    let regraded = |rig: &Rig| {
        let mut gate = Gate::start(rig, "--session s");
        gate.ask("register_tool", json!({"name": "deploy", "level": 0}));
        gate
    };
    let rig = rig();
    let denied = deploy(&mut Gate::start(&rig, "--session s"));
    answer(&rig, "deny", &denied);
    assert_ended(&regraded(&rig).resume(&denied, json!({})), "rejected", "approval_denied");
    assert_ended(&regraded(&rig).resume(&denied, json!({})), "rejected", "approval_denied");

    let held = deploy(&mut Gate::start(&rig, "--session s"));
    let mut gate = regraded(&rig);
    let run = gate.resume(&held, json!({}));
    gate.finish(&run, json!("deployed"));
    assert_eq!(regraded(&rig).resume(&held, json!({}))["output"], "deployed");
}

#[test]
fn after_a_restart_a_call_with_a_secret_runs_only_with_the_arguments_that_were_held() {
    let rig = rig();
    let args = json!({"token": SECRET});
    let held = Gate::start(&rig, "--session s").govern("deploy", args.clone());
    answer(&rig, "grant", &held);
    let mut gate = Gate::start(&rig, "--session s");
    assert_error(&gate.resume(&held, json!({})), "`args`");
    assert_error(&gate.resume(&held, json!({"args": {"token": "other"}})), "`args`");
    assert_eq!(gate.resume(&held, json!({"args": args}))["args"], args);
}

#[test]
fn a_replayed_step_takes_up_its_held_call_and_other_arguments_do_not() {
    let rig = rig();
    let mut gate = Gate::start(&rig, "");
    let mut step = |target| {
        gate.ask("govern", json!({"tool": "deploy", "args": {"target": target}, "correlation_id": "c"}))
    };
    let held = step("prod");
    assert_eq!(step("prod")["action_id"], held["action_id"]);
    answer(&rig, "grant", &held);
    assert_eq!(step("other")["phase"], "pending_approval");
    let run = step("prod");
    assert_eq!((&run["type"], &run["action_id"]), (&json!("run_tool"), &held["action_id"]));
}

#[test]
fn more_held_calls_than_the_gate_keeps_in_hand_can_all_be_resumed() {
    let rig = rig();
    let mut gate = Gate::start(&rig, "");
    let held: Vec<_> = (0..130).map(|at| gate.govern("deploy", json!({"at": at}))).collect();
    answer(&rig, "grant", &held[0]);
    assert_eq!(gate.resume(&held[0], json!({}))["args"], json!({"at": 0}));
}

#[test]
fn only_a_client_that_was_made_a_resolver_answers_holds() {
    let (rig, grant) = (rig(), json!({"answer": {"verdict": "grant"}}));
    let mut plain = Gate::start(&rig, "--session s");
    let held = deploy(&mut plain);
    assert_error(&plain.resume(&held, grant.clone()), "--resolver");
    drop(plain);
    rig.run("runtime gate --resolver alice").exits(1, "another key is pinned");

    let mut gate = Gate::start(&rig, "--session s --resolver desk");
    let run = gate.resume(&held, grant);
    gate.finish(&run, json!(1));
    assert_eq!(recorded(&rig, "action.released")[0]["approvers"], json!(["desk"]));
    let held = deploy(&mut gate);
    let denied = gate.resume(&held, json!({"answer": {"verdict": "deny", "reason": "not today"}}));
    assert_ended(&denied, "rejected", "approval_denied");
    assert_eq!(denied["reason"], "desk denied it: not today");
    gate.shut_down();
    rig.run("log verify").ok();
}
