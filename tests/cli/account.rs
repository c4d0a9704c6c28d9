//! Each call has one state and is counted once, whichever command or page is asked.

use std::collections::BTreeMap;
use std::fs;

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use serde_json::{Value, json};

use crate::export::spans;
use crate::hooks::{after, before, of_type, send, shell};
use crate::rig::{Ran, Rig};
use crate::view::Served;

/// A hook does not wait here, so a held call is turned away and its request stays open.
fn rig() -> Rig {
    let rig = Rig::new();
    let approvals = json!({"authorized_keys": [rig.keygen("alice")]});
    rig.write(
        "hook.json",
        json!({"policy": {"builtin": true}, "approval_timeout_ms": 0, "approvals": approvals}),
    );
    rig
}

/// What a client and an approver do with one call.
#[derive(Clone, Copy, Debug)]
enum Act {
    Run,
    Fail,
    Vanish,
    Forbidden,
    RunForbidden,
    Wait,
    Grant,
    GrantAndRun,
    GrantAndFail,
    GrantAndRevoke,
    Deny,
    DenyAndRetry,
    RunHeld,
}

const ACTS: [(Act, &str); 13] = [
    (Act::Run, "ran"),
    (Act::Fail, "failed"),
    (Act::Vanish, "outcome_unknown"),
    (Act::Forbidden, "denied"),
    (Act::RunForbidden, "ran_without_permission"),
    (Act::Wait, "waiting"),
    (Act::Grant, "granted"),
    (Act::GrantAndRun, "granted"),
    (Act::GrantAndFail, "failed"),
    (Act::GrantAndRevoke, "lapsed"),
    (Act::Deny, "denied"),
    (Act::DenyAndRetry, "denied"),
    (Act::RunHeld, "ran_without_permission"),
];

fn request_in(ran: &Ran) -> String {
    ran.err.split("[request ").nth(1).unwrap().split(',').next().unwrap().to_owned()
}

/// A held call is made again `retries` times before it is answered.
fn play(rig: &Rig, number: usize, act: Act, retries: usize) {
    let command = match act {
        Act::Run | Act::Fail | Act::Vanish => format!("echo {number}"),
        Act::Forbidden | Act::RunForbidden => format!("cat ~/.aws/credentials {number}"),
        _ => format!("npm publish --tag t{number}"),
    };
    let attempt = |attempt: usize| shell(&format!("{number}.{attempt}"), &command);
    let (mut call, judged) = (attempt(0), before(rig, &attempt(0)));
    if command.starts_with("npm") {
        for retry in 1..=retries {
            call = attempt(retry);
            assert_eq!(request_in(&before(rig, &call)), request_in(&judged));
        }
    }
    let answer = |verb| {
        drop(rig.answer(verb, &format!("{} --reason why-{number}", request_in(&judged)), "alice").ok())
    };
    match act {
        Act::Grant | Act::GrantAndRun | Act::GrantAndFail | Act::GrantAndRevoke => answer("grant"),
        Act::Deny | Act::DenyAndRetry => answer("deny"),
        _ => {}
    }
    match act {
        Act::GrantAndRun | Act::GrantAndFail | Act::DenyAndRetry => {
            call = attempt(99);
            assert_eq!(before(rig, &call).code == 0, !matches!(act, Act::DenyAndRetry));
        }
        Act::GrantAndRevoke => drop(rig.run(&format!("approve revoke {}", request_in(&judged))).ok()),
        _ => {}
    }
    match act {
        Act::Run | Act::RunForbidden | Act::GrantAndRun | Act::RunHeld => drop(after(rig, &call, json!({}))),
        Act::Fail | Act::GrantAndFail => {
            call["error"] = "Exit code 3\nit broke".into();
            send(rig, "PostToolUseFailure", call).ok();
        }
        _ => {}
    }
}

fn counted<'a>(states: impl IntoIterator<Item = &'a str>) -> BTreeMap<String, u64> {
    let mut counts = BTreeMap::new();
    states.into_iter().for_each(|state| *counts.entry(state.to_owned()).or_default() += 1);
    counts
}

fn met(totals: &Value) -> BTreeMap<String, u64> {
    let states = totals["states"].as_object().unwrap().iter();
    states
        .map(|(state, calls)| (state.clone(), calls.as_u64().unwrap()))
        .filter(|(_, calls)| *calls > 0)
        .collect()
}

/// By the rule that the manual gives.
fn exported(rig: &Rig) -> BTreeMap<String, u64> {
    let mut states = BTreeMap::new();
    let spans = spans(&rig.run("log export").ok());
    for said in spans.iter().map(|span| &span["attributes"]).filter(|said| said["lodestar.state"].is_string())
    {
        states.insert(said["lodestar.action.id"].to_string(), said["lodestar.state"].as_str().unwrap());
        for earlier in said["lodestar.retry_of"].as_array().into_iter().flatten() {
            states.remove(&earlier.to_string());
        }
    }
    counted(states.into_values())
}

fn all_agree(acts: &[((Act, &str), usize)]) {
    let rig = rig();
    acts.iter().enumerate().for_each(|(number, ((act, _), retries))| play(&rig, number, *act, *retries));
    let states: Vec<_> = acts.iter().map(|((_, state), _)| *state).collect();
    let (expected, report) = (counted(states.clone()), rig.run("report --all --json").json());
    let calls = report["calls"]["timeline"]["items"].as_array().unwrap();

    assert_eq!(calls.iter().map(|call| call["state"].as_str().unwrap()).collect::<Vec<_>>(), states);
    assert_eq!(met(&report["calls"]), expected);
    assert_eq!(met(&rig.run("log list --json").json()[0]), expected);
    assert_eq!(met(&rig.run("report --since 1h --json").json()["totals"]), expected);
    assert_eq!(exported(&rig), expected);
    for call in calls {
        let first = call["earlier"].get(0).unwrap_or(&call["action"]["id"]).as_str().unwrap();
        assert_eq!(rig.run(&format!("why {first} --json")).json()["state"], call["state"]);
    }
    let counters = Served::view(&rig).panel("counters");
    for (state, calls) in &expected {
        let counter = counters.split(&format!("counter {state}\"")).nth(1).unwrap();
        assert!(counter.split_once("<dd>").unwrap().1.starts_with(&format!("{calls}<")), "{counters}");
    }
    assert_eq!(rig.run("report --check").code, i32::from(states.contains(&"ran_without_permission")));
}

#[test]
fn every_way_that_a_call_can_go_has_its_state() {
    all_agree(&ACTS.map(|act| (act, 1)));
}

proptest! {
    #![proptest_config(Config { cases: 10, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn every_command_and_page_agrees(acts in prop::collection::vec((prop::sample::select(&ACTS[..]), 0..3_usize), 1..7)) {
        all_agree(&acts);
    }
}

#[test]
fn an_answer_counts_as_soon_as_it_is_signed_and_says_who_and_why() {
    let rig = rig();
    play(&rig, 0, Act::Deny, 0);
    assert_eq!(of_type(&rig.records(), "approval.denied").len(), 0);
    for format in ["text", "markdown", "html"] {
        rig.run(&format!("report -f {format}")).exits(0, "denied by alice: why-0");
    }
    let shared = rig.run("report --sensitivity-ceiling public").ok();
    assert!(shared.contains("denied by alice") && !shared.contains("why-0"), "{shared}");

    let request = request_in(&before(&rig, &shell("1", "npm publish")));
    rig.answer("grant", &format!("{request} --for 1h"), "alice").ok();
    rig.run("report").exits(0, "granted by alice; not run");
}

#[test]
fn a_result_that_was_denied_fails_the_first_check() {
    let rig = rig();
    play(&rig, 0, Act::Forbidden, 0);
    rig.run("report --check").exits(0, "✅ **Did anything run without permission?** No.");
    play(&rig, 1, Act::RunForbidden, 0);
    rig.run("report --check").exits(1, "❌ **Did anything run without permission?** Yes: 1 call.");
    rig.run("report --check -f html").exits(1, "1 of 3 checks fails");
    rig.run("report --check --since 1h").exits(1, "FAIL; a call ran without permission");
}

#[test]
fn no_check_passes_on_a_log_that_cannot_support_it() {
    let rig = rig();
    play(&rig, 0, Act::Run, 0);
    let log = rig.run("log list --json").json()[0]["file"].as_str().unwrap().to_owned();
    let (whole, checks) = (fs::read_to_string(&log).unwrap(), || {
        let ran = rig.run("report --check --json");
        (ran.code, serde_json::from_str::<Value>(&ran.out).unwrap()["answers"]["checks"].take())
    });
    assert_eq!(checks(), (0, json!(["passed", "passed", "passed"])));

    fs::write(&log, whole.replace("echo 0", "echo 1")).unwrap();
    assert_eq!(checks(), (1, json!(["unknown", "unknown", "failed"])));

    fs::write(&log, whole).unwrap();
    fs::remove_dir_all(rig.home.join(".lodestar/heads")).unwrap();
    assert_eq!(checks(), (1, json!(["passed", "passed", "unknown"])));
}

#[test]
fn a_deleted_log_is_still_the_latest_session() {
    let rig = Rig::new();
    let [older, latest] = ["older", "latest"].map(|id| {
        // The two must differ in a clock that ticks every few milliseconds.
        std::thread::sleep(std::time::Duration::from_millis(30));
        crate::report::record(&rig, id, "x").place().records()
    });
    rig.run("report --check").ok();
    fs::remove_file(latest).unwrap();
    for session in ["", "latest"] {
        rig.run(&format!("report --check {session}")).exits(1, "has been deleted");
    }
    rig.run("report older --check").ok();
    assert_eq!(rig.run("log list --json").json()[1]["session"], "latest");
    assert!(
        Served::view(&rig).json("GET /api/overview")["notices"]
            .as_str()
            .unwrap()
            .contains("has been deleted")
    );
    fs::remove_file(older).unwrap();
    rig.run("report --check").exits(1, "has been deleted");
}

#[test]
fn observe_mode_is_said_plainly_and_fails_the_check_once_it_lets_something_by() {
    let rig = Rig::new();
    rig.write("hook.json", json!({"policy": {"builtin": true}, "mode": "observe"}));
    play(&rig, 0, Act::Run, 0);
    rig.run("report --check --since 1h").exits(0, "pass; observe mode was on");
    play(&rig, 1, Act::RunForbidden, 0);
    rig.run("report --check --since 1h").exits(1, "FAIL; a call ran without permission; observe mode was on");
    rig.run("report --check").exits(1, "allowed only by observe mode; ran");
}

#[test]
fn an_open_dashboard_follows_a_stop_and_a_key_that_is_unpinned() {
    let rig = Rig::new();
    rig.run("approve keygen --approver alice").ok();
    rig.write("hook.json", json!({"policy": {"builtin": true}, "approval_timeout_ms": 0}));
    rig.run(&format!("approve grant {}", request_in(&before(&rig, &shell("1", "npm publish"))))).ok();
    before(&rig, &shell("2", "npm publish")).ok();
    before(&rig, &shell("3", "cargo publish"));
    let served = Served::view(&rig);
    assert!(
        served.panel("calls").contains("badge waiting") && served.panel("verdict").contains("checks pass")
    );
    rig.run("guard stop").ok();
    assert!(served.panel("calls").contains("badge lapsed"));
    fs::remove_file(rig.home.join(".lodestar/approvers.json")).unwrap();
    assert!(served.panel("verdict").contains("no longer pinned"));
}
