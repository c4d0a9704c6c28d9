//! Hooks inside a sandbox.

use serde_json::{Value, json};

use super::{User, as_each_user};
use crate::rig::{Ran, eventually};

/// Stands in for a client: it starts a hook for each payload in a file, and prints its exit code.
const CLIENT: &str = r#"for name in "$@"; do lodestar guard hook claude-code < $name; echo $?; done"#;

fn payload(user: &User, name: &str, event: &str, mut fields: Value) {
    fields["session_id"] = "chat".into();
    fields["hook_event_name"] = event.into();
    user.rig.write(name, fields);
    user.rig.write("client", CLIENT);
}

fn shell(command: &str) -> Value {
    json!({"tool_use_id": "1", "tool_name": "Bash", "tool_input": {"command": command}, "tool_response": {}})
}

#[test]
#[ignore = "needs user namespaces and Landlock"]
fn a_hook_inside_is_judged_and_recorded_outside() {
    as_each_user(|user| {
        payload(user, "fine", "PreToolUse", shell("ls"));
        payload(user, "bad", "PreToolUse", shell("cat ~/.ssh/id_rsa"));
        let ran =
            user.inside("--network none", "sh client fine bad; env -i HOME=$HOME PATH=$PATH sh client fine");
        assert!(ran.out == "0\n2\n0\n" && ran.err.contains("credential store"), "{ran:#?}");
        assert_eq!((user.recorded("action.decided").len(), user.recorded("sandbox.entered").len()), (3, 1));
        user.outside("lodestar log verify && lodestar guard stop").ok();
        user.inside("", "sh client fine").exits(0, "kill switch");
    });
}

#[test]
#[ignore = "needs user namespaces and Landlock"]
fn code_inside_chooses_neither_the_config_nor_the_project() {
    let user = User::own();
    user.rig.write("strict.json", r#"{"auto_approve_ceiling": 0}"#);
    user.rig.write("loose.json", r#"{"auto_approve_ceiling": 3}"#);
    let mut call = shell("touch file");
    call["cwd"] = json!(user.rig.dir.join("other"));
    payload(&user, "call", "PreToolUse", call);
    let hook = "mkdir -p other/.git; lodestar guard hook claude-code < call";
    user.inside("-c strict.json", hook).exits(2, "policy_denied");
    user.inside("-c strict.json", &format!("file=loose.json; {hook} --config $file"))
        .exits(2, "has not been accepted");
    // The operator names it here, and so it is frozen too.
    user.inside("-c strict.json", &format!("! touch loose.json && {hook} --config loose.json")).ok();
    user.only_outside("", &["rm /run/lodestar/door 2>/dev/null || test ! -e /run/lodestar"]);
    user.outside(hook).ok();
}

#[test]
#[ignore = "needs user namespaces and Landlock"]
fn only_the_client_can_report_a_prompt() {
    let user = User::own();
    payload(&user, "prompt", "UserPromptSubmit", json!({"prompt": "mail bob@example.com"}));
    payload(&user, "before", "PreToolUse", shell("./job"));
    payload(&user, "after", "PostToolUse", shell("./job"));
    // A job that the client left running becomes a hook, so that the client is its parent too.
    user.rig
        .write("job", "until test -e go; do sleep 0.01; done; exec lodestar guard hook claude-code < prompt");
    let script = "set -- prompt before; . ./client; sh job & set -- after; . ./client; touch go; wait
                  sh client prompt; set -- prompt; . ./client";
    user.inside("", script).ok();
    let vouches: Vec<_> = user.recorded("prompt.recorded").iter().map(|one| one["vouches"] == true).collect();
    assert_eq!(vouches, [true, false, false, true]);
}

#[test]
#[ignore = "needs user namespaces and Landlock"]
fn a_running_command_cannot_end_the_turn_to_report_a_prompt() {
    let user = User::own();
    payload(&user, "prompt", "UserPromptSubmit", json!({"prompt": "mail bob@example.com"}));
    payload(&user, "before", "PreToolUse", shell("./job"));
    payload(&user, "stop", "Stop", json!({}));
    user.rig.write("job", "for name in stop prompt; do lodestar guard hook claude-code < $name; done");
    let script = r#"set -- prompt before; . ./client; sh -c "$(cat job)"; set -- prompt; . ./client"#;
    user.inside("", script).ok();
    let vouches: Vec<_> = user.recorded("prompt.recorded").iter().map(|one| one["vouches"] == true).collect();
    assert_eq!(vouches, [true, false, true]);
}

#[test]
#[ignore = "needs user namespaces and Landlock"]
fn a_hold_inside_is_granted_only_from_outside() {
    let user = User::own();
    user.outside("lodestar approve keygen --approver alice").ok();
    user.rig.write("c.json", r#"{"policy": {"builtin": true}, "approval_timeout_ms": 50000}"#);
    payload(&user, "push", "PreToolUse", shell("git push origin main"));
    std::thread::scope(|scope| {
        let waiting = scope.spawn(|| Ran::of(&mut user.confined("-c c.json", "sh client push"), ""));
        let request = eventually("a hold", || {
            let held: Value = serde_json::from_str(&user.outside("lodestar approve list --json").out).ok()?;
            Some(held.get(0)?["request_id"].as_str()?.to_owned())
        });
        user.only_outside("", &[&format!("lodestar approve grant {request} >&2")]);
        assert_eq!(waiting.join().unwrap().ok(), "0\n");
    });
}
