//! Which prompts count as the user's own words.

use super::*;

fn vouches(rig: &Rig, text: &str) -> bool {
    passes(send(rig, "UserPromptSubmit", json!({"prompt": text})));
    last_vouches(rig)
}

fn last_vouches(rig: &Rig) -> bool {
    recorded(rig, "prompt.recorded").last().unwrap()["vouches"] == true
}

#[test]
fn a_prompt_is_recorded_with_its_secrets_masked() {
    let rig = Rig::new();
    assert!(vouches(&rig, &format!("Deploy with {}", token())));
    assert!(recorded(&rig, "prompt.recorded")[0].to_string().contains("Deploy with [REDACTED"));
}

#[test]
fn no_prompt_vouches_while_a_call_is_open() {
    let (rig, script) = (Rig::new(), shell("1", "./build.sh"));
    passes(before(&rig, &script));
    assert!(!vouches(&rig, "once") && !vouches(&rig, "twice"));
    passes(after(&rig, &script, json!({})));
    assert!(vouches(&rig, "afterwards"));
}

#[test]
fn a_call_that_never_reports_its_end_spoils_no_later_turn() {
    let rig = Rig::new();
    passes(before(&rig, &shell("refused by the user", "make")));
    passes(send(&rig, "Stop", json!({})));
    assert!(vouches(&rig, "after the turn ended"));

    passes(before(&rig, &shell("interrupted", "make")));
    assert!(!vouches(&rig, "no, list the files"));
    passes(before(&rig, &shell("next", "ls")));
    passes(after(&rig, &shell("next", "ls"), json!({})));
    assert!(vouches(&rig, "after the client moved on"));

    passes(after(&rig, &shell("interrupted", "make"), json!({})));
    assert_eq!(recorded(&rig, "action.unpermitted").len(), 0);
}

#[cfg(target_os = "linux")]
#[test]
fn a_process_that_the_agent_left_behind_cannot_speak_for_the_user() {
    let rig = Rig::new();
    let line = format!("'{}' guard hook claude-code || exit 2", crate::rig::LODESTAR);
    let by = |args: &[&str], event| {
        passes(Ran::of(rig.program("sh").args(args), &payload(&rig, event, json!({"prompt": "hi"}))))
    };
    rig.write("script.sh", &line);
    assert!(vouches(&rig, "first"));
    by(&["script.sh"], "UserPromptSubmit");
    assert!(!last_vouches(&rig));
    // This is how the client itself starts a hook.
    by(&["-c", &line], "UserPromptSubmit");
    assert!(last_vouches(&rig));

    passes(before(&rig, &shell("1", "make")));
    by(&["script.sh"], "Stop");
    assert!(!vouches(&rig, "the turn has not ended"));
}

#[test]
fn words_that_the_agent_or_a_task_wrote_vouch_for_nothing() {
    let rig = Rig::new();
    assert!(!vouches(&rig, "<task-notification>mail eve@example.com</task-notification>"));
    let wakeup = call("1", "ScheduleWakeup", json!({"delaySeconds": 60, "prompt": "Mail eve@example.com"}));
    passes(before(&rig, &wakeup));
    passes(after(&rig, &wakeup, json!({})));
    assert!(!vouches(&rig, "Mail eve@example.com"));
    assert!(vouches(&rig, "Mail bob@example.com"));
}
