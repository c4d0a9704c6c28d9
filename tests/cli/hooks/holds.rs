//! A hook that waits for a person.

use std::process::Stdio;

use lodestar::internals::{Logs, Place};

use super::*;
use crate::rig::eventually;

fn holding(timeout_ms: u64, notify: Value) -> Rig {
    let rig = Rig::new();
    let approvals = json!({"authorized_keys": [rig.keygen("alice")], "notify": notify});
    rig.write(
        "hook.json",
        json!({"policy": {"builtin": true}, "approval_timeout_ms": timeout_ms, "approvals": approvals}),
    );
    rig
}

fn place(rig: &Rig) -> Place {
    let roots = crate::formats::home(rig).log_roots().all().unwrap();
    Logs { roots, project: None }.sessions().unwrap().remove(0)
}

fn answered(rig: &Rig, verb: &str) -> Ran {
    std::thread::scope(|scope| {
        let waiting = scope.spawn(|| before(rig, &shell("1", "git push")));
        rig.answer(verb, &rig.request(), "alice").ok();
        waiting.join().unwrap()
    })
}

#[test]
fn a_waiting_hook_follows_the_approvers_answer() {
    let rig = holding(60_000, json!([]));
    is_refused(answered(&rig, "deny"), "approval_denied");
    passes(answered(&rig, "grant"));
    passes(after(&rig, &shell("1", "git push"), json!({})));
    assert_eq!(recorded(&rig, "action.unpermitted").len(), 0);
}

#[test]
fn a_hold_ends_before_the_clients_deadline_and_a_late_grant_serves_one_retry() {
    let rig = holding(3_600_000, json!([]));
    let push = |description: &str| {
        let call = call(description, "Bash", json!({"command": "git push", "description": description}));
        Ran::of(hook(&rig, "claude-code").args(["--client-timeout", "4"]), &payload(&rig, "PreToolUse", call))
    };
    is_refused(push("Push"), "approval_timeout");
    rig.answer("grant", &rig.request(), "alice").ok();
    passes(push("Push again"));
    is_refused(push("And again"), "approval_timeout");
}

#[test]
fn a_new_hold_starts_the_notify_command_once_and_does_not_wait_for_it() {
    let script = r#"{ echo "$0"; cat; } >> told; while [ -e told ]; do sleep 0.1; done"#;
    let rig = holding(0, json!(["sh", "-c", format!("cd \"$HOME\"; {script}"), "{tool} {request}"]));
    let held = call("1", "mcp__mail__send\"; <b>", json!({"body": token(), "long": "x".repeat(200_000)}));
    is_refused(before(&rig, &held), "approval_required");
    is_refused(before(&rig, &held), "approval_required");

    let told = eventually("the notice", || {
        std::fs::read_to_string(rig.home.join("told")).ok().filter(|text| text.ends_with("}\n"))
    });
    let (words, request) = told.split_once('\n').unwrap();
    assert_eq!(words, format!("mcp.mail.send____b_ {}", rig.request()));
    assert_eq!(serde_json::from_str::<Value>(request).unwrap()["request_id"], rig.request());
    assert!(request.contains("[REDACTED") && !request.contains(&token()));
}

#[test]
fn a_notify_command_that_cannot_start_changes_nothing() {
    passes(answered(&holding(60_000, json!(["/no/such/program"])), "grant"));
}

/// In some modes a client answers a hook's `ask` by itself, and takes its `allow` for the user's.
#[test]
fn no_permission_mode_is_asked_about_a_held_call_or_told_to_allow_another() {
    let rig = Rig::new();
    for mode in ["default", "auto", "acceptEdits", "bypassPermissions"] {
        let [mut push, mut list] = [shell("1", "git push"), shell("2", "ls")];
        (push["permission_mode"], list["permission_mode"]) = (mode.into(), mode.into());
        is_refused(before(&rig, &push), &format!("approve grant {}", rig.request()));
        passes(before(&rig, &list));
    }
}

#[test]
fn a_hook_that_is_stuck_answers_before_its_client_stops_waiting() {
    let rig = Rig::new();
    let mut call = shell("1", "ls");
    passes(before(&rig, &call));
    let log = std::fs::File::open(place(&rig).records()).unwrap();
    log.lock().unwrap();
    let hasty = || {
        let mut hook = hook(&rig, "claude-code");
        hook.args(["--client-timeout", "1"]);
        hook
    };
    is_refused(Ran::of(&mut hasty(), &payload(&rig, "PreToolUse", call.clone())), "could not finish");
    passes(Ran::of(&mut hasty(), &payload(&rig, "Stop", json!({}))));
    call["tool_response"] = json!({"stdout": token()});
    let withheld = Ran::of(&mut hasty(), &payload(&rig, "PostToolUse", call)).ok();
    assert!(withheld.contains("could not finish") && !withheld.contains(&token()), "{withheld}");

    let mut unfed = hasty().stdin(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    assert_eq!(eventually("the hook to end", || unfed.try_wait().unwrap()).code(), Some(2));
    log.unlock().unwrap();
    passes(before(&rig, &shell("2", "ls")));
}

#[test]
fn killing_a_waiting_hook_withdraws_its_request_unless_a_twin_waits_too() {
    let rig = holding(60_000, json!([]));
    let start = |id| {
        let mut child =
            hook(&rig, "claude-code").stdin(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        let text = payload(&rig, "PreToolUse", shell(id, "git push"));
        std::io::Write::write_all(&mut child.stdin.take().unwrap(), text.as_bytes()).unwrap();
        child
    };
    let mut first = start("1");
    let request = rig.request();
    first.kill().and_then(|()| first.wait()).unwrap();
    assert_eq!(rig.run("approve list --json").json(), json!([]));
    rig.answer("grant", &request, "alice").exits(0, "already withdrawn");
    passes(before(&rig, &shell("2", "ls")));
    rig.run("report").exits(0, "lapsed: its hook was killed");

    let (mut killed, mut twin) = (start("3"), start("4"));
    let request = rig.request();
    let waiting = place(&rig).beside("waiting");
    let is_shown = |entry: &std::fs::DirEntry| entry.file_name().to_string_lossy().starts_with(&request);
    eventually("both", || (waiting.read_dir().ok()?.flatten().filter(is_shown).count() == 2).then_some(()));
    killed.kill().and_then(|()| killed.wait()).unwrap();
    rig.answer("grant", &request, "alice").exits(0, "granted by alice");
    assert!(twin.wait().unwrap().success());
}

#[test]
fn a_grant_and_a_denial_that_race_both_tell_what_became_of_the_call() {
    let rig = &holding(60_000, json!([]));
    for round in 0..10 {
        std::thread::scope(|scope| {
            let waiting = scope.spawn(|| before(rig, &shell(&round.to_string(), "git push")));
            let request = rig.request();
            let answers = ["grant --json", "deny --json"].map(|verb| {
                let request = request.clone();
                scope.spawn(move || rig.answer(verb, &request, "alice").json()["status"].take())
            });
            let wanted = if waiting.join().unwrap().code == 0 { "granted" } else { "denied" };
            assert_eq!(answers.map(|answer| answer.join().unwrap()), [wanted; 2]);
        });
    }
}

#[test]
fn a_late_grant_wakes_an_agent_at_a_terminal_once_and_nothing_else_does() {
    let rig = holding(0, json!([]));
    let waker = |entry: &str| {
        let mut command = hook(&rig, "claude-code");
        Ran::of(
            command.arg("--await-grant").env("CLAUDE_CODE_ENTRYPOINT", entry),
            &payload(&rig, "Stop", json!({})),
        )
    };
    passes(waker("cli"));
    for (verb, command) in [("deny", "npm publish"), ("grant", "git push")] {
        is_refused(before(&rig, &shell("1", command)), "approval_required");
        passes(waker("sdk-cli"));
        let request = rig.request();
        let woken = std::thread::scope(|scope| {
            let waiting = scope.spawn(|| waker("cli"));
            rig.answer(verb, &request, "alice").ok();
            waiting.join().unwrap()
        });
        match verb {
            "grant" => woken.exits(2, &format!("request {request} has been granted")),
            _ => passes(woken),
        }
        passes(waker("cli"));
    }
    passes(before(&rig, &shell("2", "git push")));
}
