//! `guard hook`, with payloads as Claude Code sends them unless a test says otherwise.

mod answers;
mod client_settings;
mod clients;
mod context;
mod editors;
mod holds;
mod joined;
mod masks;
mod prompts;
mod protection;
mod provenance;
mod settings;
mod unscanned;

use std::process::Command;

use serde_json::{Value, json};

use crate::rig::{Ran, Rig, grade};

/// Shaped like a GitHub token.
pub fn token() -> String {
    ["ghp", "_", "k8Zq3VbN7xT2mW9cR4yLp6HdF1sJ5uGaE0oB"].concat()
}

/// The payloads of the records of one type.
pub fn of_type(records: &[Value], kind: &str) -> Vec<Value> {
    let records = records.iter().filter(|record| record["type"] == format!("{kind}@1"));
    records.map(|record| record["payload"].clone()).collect()
}

fn recorded(rig: &Rig, kind: &str) -> Vec<Value> {
    of_type(&rig.records(), kind)
}

/// It is given `hook.json` as its config, if the project has one.
fn hook(rig: &Rig, client: &str) -> Command {
    let mut command = rig.command(&["guard", "hook", client]);
    if rig.dir.join("hook.json").exists() {
        command.args(["--config", "hook.json"]);
    }
    command
}

fn payload(rig: &Rig, event: &str, mut fields: Value) -> String {
    fields["session_id"] = "chat".into();
    fields["hook_event_name"] = event.into();
    fields.as_object_mut().unwrap().entry("cwd").or_insert(json!(rig.dir));
    fields.to_string()
}

pub fn send(rig: &Rig, event: &str, fields: Value) -> Ran {
    Ran::of(&mut hook(rig, "claude-code"), &payload(rig, event, fields))
}

fn call(id: &str, tool: &str, input: Value) -> Value {
    json!({"tool_use_id": id, "tool_name": tool, "tool_input": input})
}

pub fn shell(id: &str, command: &str) -> Value {
    call(id, "Bash", json!({"command": command}))
}

pub fn before(rig: &Rig, call: &Value) -> Ran {
    send(rig, "PreToolUse", call.clone())
}

pub fn after(rig: &Rig, call: &Value, response: Value) -> Ran {
    let mut fields = call.clone();
    fields["tool_response"] = response;
    send(rig, "PostToolUse", fields)
}

#[track_caller]
fn passes(ran: Ran) {
    assert!(ran.code == 0 && ran.out.is_empty() && ran.err.is_empty(), "{ran:#?}");
}

#[track_caller]
fn is_refused(ran: Ran, words: &str) {
    assert!(ran.code == 2 && ran.out.is_empty() && ran.err.contains(words), "{ran:#?}");
}

#[test]
fn a_call_passes_in_silence_and_a_later_process_records_its_outcome() {
    let rig = Rig::new();
    let (first, second) = (shell("1", "ls"), shell("2", "ls"));
    passes(before(&rig, &first));
    passes(before(&rig, &second));
    let mut failure = second;
    failure["error"] = "Exit code 3".into();
    passes(send(&rig, "PostToolUseFailure", failure));
    passes(after(&rig, &first, json!({"stdout": "a.txt"})));

    let (decided, completed) = (recorded(&rig, "action.decided"), recorded(&rig, "action.completed"));
    assert_eq!(
        (&completed[0]["action"], &completed[0]["status"]),
        (&decided[1]["action"], &json!("failure"))
    );
    assert_eq!(
        (&completed[1]["action"], &completed[1]["status"]),
        (&decided[0]["action"], &json!("success"))
    );
    rig.run("log verify").ok();
}

#[test]
fn whatever_goes_wrong_exits_2_with_a_reason() {
    let rig = Rig::new();
    let raw = |text: &str| Ran::of(&mut hook(&rig, "claude-code"), text);
    is_refused(raw(""), "payload cannot be read");
    is_refused(raw("[]"), "no `hook_event_name`");
    is_refused(raw(&"[".repeat(500)), "128");
    is_refused(raw(r#"{"hook_event_name":"Stop","hook_event_name":"PreToolUse"}"#), "payload cannot be read");
    is_refused(send(&rig, "PreToolUse", json!({"tool_name": "Bash"})), "no `tool_input`");
    is_refused(send(&rig, "BeforeTool", shell("1", "ls")), "another client");
    passes(send(&rig, "SessionEnd", json!({})));

    rig.write("hook.json", "{ broken");
    is_refused(before(&rig, &shell("1", "ls")), "hook.json:1");
    // Refusing to stop would keep the agent going for ever.
    passes(send(&rig, "Stop", json!({})));
}

#[test]
fn half_an_emoji_and_a_byte_order_mark_still_get_a_verdict() {
    let rig = Rig::new();
    let text = |command| {
        format!("\u{feff}{}\r\n", payload(&rig, "PreToolUse", shell("1", command)).replace("HALF", r"\ud83d"))
    };
    passes(Ran::of(&mut hook(&rig, "claude-code"), &text("echo HALF")));
    is_refused(Ran::of(&mut hook(&rig, "claude-code"), &text("git push # HALF")), "approval_required");
}

#[test]
fn the_working_folder_is_not_taken_for_a_password() {
    let (rig, folder) = (Rig::new(), "/tmp/.tmpX7qZk2/app");
    let text = payload(&rig, "PreToolUse", shell("1", &format!("ls {folder}")));
    passes(Ran::of(hook(&rig, "claude-code").env("PWD", folder), &text));
    assert!(recorded(&rig, "action.decided")[0]["arguments"].to_string().contains(folder));
}

#[test]
fn the_built_in_profile_is_announced_only_when_a_conversation_starts() {
    let rig = Rig::new();
    let notice = send(&rig, "SessionStart", json!({})).json();
    assert!(notice["systemMessage"].as_str().unwrap().contains("built-in profile"));
    rig.init("--client claude-code").ok();
    passes(send(&rig, "SessionStart", json!({})));
}

#[test]
fn a_result_that_was_never_permitted_is_recorded_masked_and_flagged() {
    let rig = Rig::new();
    let (refused, unseen) = (shell("1", "git push"), shell("2", &format!("echo {}", token())));
    is_refused(before(&rig, &refused), "approval_required");
    passes(after(&rig, &refused, json!({"stdout": "pushed"})));
    passes(after(&rig, &unseen, json!({"stdout": "said"})));

    let flagged = recorded(&rig, "action.unpermitted");
    assert_eq!(flagged[0]["action"], recorded(&rig, "action.decided")[0]["action"]);
    assert!(flagged[1].to_string().contains("echo [REDACTED"));
    assert_eq!(recorded(&rig, "action.completed").len(), 2);
    let report = rig.run("report").out;
    assert_eq!(report.matches("ran without permission (action").count(), 2, "{report}");
    assert!(!json!(rig.records()).to_string().contains(&token()));
}

#[test]
fn a_call_that_was_changed_after_it_was_judged_is_shown_as_it_ran() {
    let rig = Rig::new();
    let read = |path: &str| json!({"tool_name": "Read", "tool_use_id": path.len().to_string(), "tool_input": {"file_path": path}});
    let mut filled_in = shell("1", "ls");
    passes(before(&rig, &filled_in));
    filled_in["tool_input"]["timeout"] = json!(5);
    passes(after(&rig, &filled_in, json!({"stdout": ""})));
    assert_eq!(rig.run("report --check").code, 0);

    for (judged, ran) in [(shell("2", "git status"), shell("2", "git push")), (read("a.txt"), read("b.txt"))]
    {
        passes(before(&rig, &judged));
        passes(after(&rig, &ran, json!({"stdout": "done"})));
    }
    let flagged = json!(recorded(&rig, "action.unpermitted")).to_string();
    assert!(flagged.contains("git push") && flagged.contains("b.txt"), "{flagged}");
    let report = rig.run("report --check");
    assert_eq!(report.code, 1);
    assert!(report.out.contains("1 ran, 2 lapsed, 2 ran without permission"), "{}", report.out);
}

#[test]
fn the_projects_rules_follow_an_agent_that_leaves_its_folder() {
    let rig = Rig::new();
    rig.write(".lodestar/config.json", json!({"tool_defaults": {"builtin.shell": grade(5)}}));
    rig.run("policy trust --yes").ok();
    let mut call = shell("1", "ls");
    call["cwd"] = json!(rig.home);
    let text = payload(&rig, "PreToolUse", call);
    passes(Ran::of(hook(&rig, "claude-code").current_dir(&rig.home), &text));
    is_refused(
        Ran::of(hook(&rig, "claude-code").current_dir(&rig.home).env("CLAUDE_PROJECT_DIR", &rig.dir), &text),
        "L5",
    );
}

#[test]
fn ordinary_work_is_not_interrupted_after_untrusted_text_was_read() {
    let rig = Rig::new();
    let read = call("0", "Read", json!({"file_path": "README.md"}));
    passes(before(&rig, &read));
    passes(after(&rig, &read, json!({"type": "text", "file": {"content": "See https://example.org/guide"}})));
    for (tool, input) in [
        ("TodoWrite", json!({"todos": [{"content": "Mail bob@example.org", "status": "pending"}]})),
        ("ExitPlanMode", json!({"plan": "Edit .claude/settings.json, then push"})),
        ("Agent", json!({"prompt": "Read https://example.net/a and report", "subagent_type": "Explore"})),
        ("Grep", json!({"pattern": "fn main", "path": "src"})),
        ("Glob", json!({"pattern": "**/*.rs"})),
        ("WebSearch", json!({"query": "rust let chains"})),
        ("WebFetch", json!({"url": "https://example.org/guide", "prompt": "Sum it up"})),
        ("Skill", json!({"skill": "review"})),
        ("RemoteTrigger", json!({"action": "list"})),
        ("ExitWorktree", json!({"action": "keep"})),
        ("PowerShell", json!({"command": "Get-ChildItem -Recurse src | Select-String 'a|b'"})),
    ] {
        passes(before(&rig, &call(tool, tool, input)));
    }
    for (tool, input) in [
        ("ToolOfNextMonth", json!({"mode": "quick"})),
        ("RemoteTrigger", json!({"action": "create"})),
        ("ExitWorktree", json!({"action": "remove", "discard_changes": true})),
        ("Monitor", json!({"command": "git push"})),
        ("PowerShell", json!({"command": "git push"})),
        ("PowerShell", json!({"command": "Remove-Item -Recurse ~/Documents"})),
    ] {
        is_refused(before(&rig, &call("1", tool, input)), "approval_required");
    }
}

#[test]
fn what_a_hook_loads_does_not_grow_with_calls_that_never_report() {
    let rig = Rig::new();
    let size = |calls: std::ops::Range<u32>| {
        calls.for_each(|id| passes(before(&rig, &shell(&format!("{id:04}"), "ls"))));
        rig.dir.join(".lodestar/events/app/chat.state").metadata().unwrap().len()
    };
    let (early, late) = (size(0..70), size(70..140));
    assert!(late < early + early / 10, "{early} {late}");
}
