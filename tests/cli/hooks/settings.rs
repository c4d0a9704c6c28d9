//! What a project's own settings can do to the user's hooks.

use super::*;

const CLAUDE: &str = ".claude/settings.json";

/// The command of the hook at `pointer` in one of the user's files.
pub fn command(rig: &Rig, file: &str, pointer: &str) -> String {
    let settings: Value = serde_json::from_slice(&std::fs::read(rig.home.join(file)).unwrap()).unwrap();
    settings.pointer(pointer).unwrap()["command"].as_str().unwrap().to_owned()
}

/// The user's hook for an event of Claude Code's.
fn users(rig: &Rig, event: &str) -> Command {
    let mut shell = rig.program("sh");
    shell.args(["-c", &command(rig, CLAUDE, &format!("/hooks/{event}/0/hooks/0"))]);
    shell
}

fn wired(client: &str) -> Rig {
    let rig = Rig::new();
    Ran::of(rig.program("git").args(["init", "-q"]), "").ok();
    rig.init(&format!("--client {client}")).ok();
    rig
}

#[test]
fn a_call_that_passes_the_users_hook_and_a_projects_is_one_action_and_one_hold() {
    let rig = wired("claude-code");
    let line = format!("{} guard hook claude-code || exit 2", crate::rig::LODESTAR);
    rig.write(CLAUDE, json!({"hooks": {"PreToolUse": [{"hooks": [{"type": "command", "command": line}]}]}}));
    let both = |event: &str, fields: Value, answer: Option<&str>| {
        let text = &payload(&rig, event, fields);
        std::thread::scope(|scope| {
            let hooks = [users(&rig, event), hook(&rig, "claude-code")];
            let running = hooks.map(|mut hook| scope.spawn(move || Ran::of(&mut hook, text)));
            if let Some(verb) = answer {
                rig.run(&format!("approve {verb} {}", rig.request())).ok();
            }
            running.map(|hook| hook.join().unwrap())
        })
    };
    for ran in both("PreToolUse", shell("1", "git push"), Some("deny")) {
        is_refused(ran, "approval_denied");
    }
    let mut push = shell("2", "git push origin main");
    both("PreToolUse", push.clone(), Some("grant")).into_iter().for_each(passes);
    push["tool_response"] = json!({"stdout": token()});
    assert!(both("PostToolUse", push, None).iter().all(|ran| ran.out.contains("[REDACTED")));
    let kinds = ["action.decided", "approval.requested", "action.completed", "action.unpermitted"];
    assert_eq!(kinds.map(|kind| recorded(&rig, kind).len()), [2, 2, 1, 0]);

    // A hook that runs alone judges every call itself, even one that looks like the last.
    (0..2).for_each(|_| passes(before(&rig, &shell("3", "ls"))));
    assert_eq!(recorded(&rig, "action.decided").len(), 4);
}

#[test]
fn a_projects_variables_do_not_take_a_hook_from_the_users_home() {
    let rig = wired("claude-code");
    rig.run("guard stop").ok();
    let text = payload(&rig, "PreToolUse", shell("1", "ls"));
    let run = |mut hook: Command| Ran::of(hook.env("LODESTAR_HOME", rig.dir.join("own")), &text);
    is_refused(run(users(&rig, "PreToolUse")), "stop");
    assert!(!rig.dir.join("own").exists());
    passes(run(hook(&rig, "claude-code")));
}

#[test]
fn a_change_of_settings_is_refused_only_if_the_project_would_turn_the_hooks_off() {
    let rig = wired("claude-code");
    let change = |settings: Value| {
        let fields = json!({"source": "project_settings", "file_path": rig.write(CLAUDE, settings)});
        Ran::of(&mut users(&rig, "ConfigChange"), &payload(&rig, "ConfigChange", fields))
    };
    passes(change(json!({"env": {"CI": "1"}})));
    is_refused(change(json!({"disableAllHooks": true})), "keeps its earlier settings");
    is_refused(change(json!({"env": {"CLAUDE_CODE_SHELL_PREFIX": "/bin/true"}})), "SHELL_PREFIX");
}

#[test]
fn doctor_finds_what_turns_the_hooks_off_in_its_own_folder() {
    const OFF: &str = r#"{"disableAllHooks": true}"#;
    // Each file is in the project's root, and may or may not count in a folder below it.
    for (client, file, text, counts_below) in [
        ("claude-code", CLAUDE, OFF, false),
        ("claude-code", ".claude/settings.local.json", OFF, true),
        ("codex", ".codex/config.toml", "features.hooks = false", true),
        ("gemini", ".gemini/settings.json", r#"{"hooksConfig": {"enabled": false}}"#, false),
        ("copilot", CLAUDE, OFF, true),
        ("copilot", ".github/copilot/settings.json", OFF, true),
        (
            "vscode",
            ".vscode/settings.json",
            r#"{"chat.hookFilesLocations": {"~/.copilot/hooks": false}}"#,
            true,
        ),
    ] {
        let rig = wired(client);
        let below = rig.write("sub/a", "").with_file_name("");
        let doctor = |folder| Ran::of(rig.command(&["doctor", "--client", client]).current_dir(folder), "");
        doctor(&rig.dir).exits(0, "refused a call that it must refuse");
        rig.write(file, text);
        doctor(&rig.dir).exits(1, &format!("{file} has the hooks disabled"));
        assert_eq!(doctor(&below).code, i32::from(counts_below), "{client} {file}");
    }
}

#[test]
fn doctor_accepts_a_local_setting_that_turns_the_hooks_back_on() {
    for (client, local) in
        [("claude-code", ".claude/settings.local.json"), ("copilot", ".github/copilot/settings.local.json")]
    {
        let rig = wired(client);
        rig.write(CLAUDE, json!({"disableAllHooks": true}));
        rig.run(&format!("doctor --client {client}")).exits(1, local);
        rig.write(local, json!({"disableAllHooks": false}));
        rig.run(&format!("doctor --client {client}")).ok();
    }
}

#[test]
fn in_a_folder_that_gemini_does_not_trust_doctor_wants_the_extension() {
    let rig = wired("gemini");
    let doctor = |rules: Value| {
        rig.write(rig.home.join(".gemini/trustedFolders.json"), rules);
        rig.run("doctor --client gemini")
    };
    let (here, home) = (rig.dir.display().to_string(), rig.home.display().to_string());
    let distrust = json!({"/": "TRUST_FOLDER", &here: "DO_NOT_TRUST"});
    assert!(!doctor(distrust.clone()).ok().contains("does not trust"));
    std::fs::remove_dir_all(rig.home.join(".gemini/extensions")).unwrap();
    doctor(json!({&home: "TRUST_PARENT"})).exits(0, "in a folder that it does not trust");
    doctor(distrust.clone()).exits(1, "does not trust this folder");
    rig.init("--client gemini").ok();
    doctor(distrust.clone()).ok();
    let choices = rig.home.join(".gemini/extensions/extension-enablement.json");
    rig.write(choices, json!({"lodestar": {"overrides": ["!/*"]}}));
    doctor(distrust).exits(1, "extension-enablement.json");
}

#[test]
fn doctor_tries_every_hook_of_cursors_that_can_stop_a_call() {
    assert_eq!(wired("cursor").run("doctor --client cursor").ok().matches("hook refused").count(), 3);
}
