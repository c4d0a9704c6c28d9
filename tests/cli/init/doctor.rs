//! `doctor`.

use super::*;

const SETTINGS: &str = "../home/.claude/settings.json";

fn wired(client: &str) -> Rig {
    let rig = Rig::new();
    rig.init(&format!("--client {client}")).ok();
    rig.run(&format!("doctor --client {client}")).exits(0, "refused a call that it must refuse");
    rig
}

fn replace(rig: &Rig, file: &str, old: &str, new: &str) {
    let text = fs::read_to_string(rig.dir.join(file)).unwrap();
    assert!(text.contains(old), "{text}");
    rig.write(file, text.replace(old, new));
}

#[test]
fn an_ungoverned_project_is_a_problem_and_a_check_up_leaves_no_session() {
    Rig::new().run("doctor --client codex").exits(1, "no hook is installed");
    wired("claude-code").run("report").exits(3, "no session");
}

#[test]
fn every_way_in_which_a_hook_stops_guarding_is_found() {
    for (client, file, old, new, words) in [
        ("claude-code", SETTINGS, LODESTAR, "/gone/lodestar", "is not there"),
        ("claude-code", SETTINGS, ": 600", ": \"600\"", "not a number"),
        (
            "claude-code",
            SETTINGS,
            "\"hooks\": {",
            "\"disableAllHooks\": true, \"hooks\": {",
            "disableAllHooks",
        ),
        ("claude-code", SETTINGS, "\"hooks\": [", "\"matcher\": \"Read\", \"hooks\": [", "some calls"),
        ("claude-code", SETTINGS, "\"hooks\": {", "/* mine */ \"hooks\": {", "comments"),
        ("claude-code", SETTINGS, "exit 2", "true", "not as `init` writes it"),
        ("claude-code", SETTINGS, "hook claude-code", "hook gemini", "stops every call"),
        ("claude-code", SETTINGS, "\"PreToolUse\"", "\"preToolUse\"", "no hook is installed for PreToolUse"),
        ("gemini", "../home/.gemini/settings.json", " || exit 2", "", "if it crashes"),
        ("codex", "../home/.codex/hooks.json", ": 600", ": 601", "untrusted"),
        ("codex", "../home/.codex/hooks.json", "{\n  \"hooks", "\u{feff}{\n  \"hooks", "byte order mark"),
        (
            "opencode",
            "../home/.config/opencode/plugins/lodestar.js",
            "code === 0",
            "true",
            "not as `init` writes it",
        ),
    ] {
        let rig = wired(client);
        replace(&rig, file, old, new);
        rig.run(&format!("doctor --client {client}")).exits(1, words);
        if !["disableAllHooks", "comments"].contains(&words) {
            rig.init(&format!("--client {client}")).ok();
            rig.run(&format!("doctor --client {client}")).ok();
        }
    }
}

#[test]
fn a_hook_that_lets_the_call_through_is_caught_and_a_repositorys_own_program_is_not_run() {
    for (path, words, is_run) in
        [("../bin/lodestar", "let through", true), ("bin/lodestar", "was not run", false)]
    {
        let rig = wired("claude-code");
        let program = rig.write(path, "#!/bin/sh\ntouch ran\n").canonicalize().unwrap();
        fs::set_permissions(&program, fs::Permissions::from_mode(0o755)).unwrap();
        replace(&rig, SETTINGS, LODESTAR, program.to_str().unwrap());
        rig.run("doctor --client claude-code").exits(1, words);
        assert_eq!(rig.dir.join("ran").exists(), is_run);
    }
}

#[test]
fn unwrapped_servers_are_listed_with_the_riskiest_first() {
    let rig = wired("claude-code");
    let files = json!({"command": "npx", "args": ["@modelcontextprotocol/server-filesystem"]});
    rig.write(
        "../home/.claude.json",
        json!({"mcpServers": {"files": files, "mail": {"command": "mail", "env": {"MAIL_TOKEN": "x"}}}}),
    );
    let ran = rig.run("doctor --client claude-code --json");
    let checks: Vec<Value> = serde_json::from_str(&ran.out).unwrap();
    let problems: Vec<_> = checks
        .iter()
        .filter(|check| check["standing"] == "problem")
        .map(|check| check["message"].to_string())
        .collect();
    assert_eq!((ran.code, problems.len()), (1, 2));
    assert!(
        problems[0].contains("`mail` is not wrapped (high risk") && problems[1].contains("`files`"),
        "{problems:?}"
    );
}

#[test]
fn weak_keys_are_flagged_here_and_in_the_report() {
    let rig = wired("claude-code");
    rig.run("doctor --client claude-code").exits(0, "no passphrase");
    let prompt = json!({"session_id": "chat", "hook_event_name": "UserPromptSubmit", "prompt": "hi"});
    Ran::of(&mut rig.command(&["guard", "hook", "claude-code"]), &prompt.to_string()).ok();
    rig.run("report").exits(0, "no passphrase");
    fs::set_permissions(rig.home.join(".lodestar/keys/alice.key"), fs::Permissions::from_mode(0o644))
        .unwrap();
    rig.run("doctor --client claude-code").exits(1, "chmod 600");
}

#[test]
fn hooks_that_another_file_turns_off_are_found() {
    let rig = wired("codex");
    rig.write(".codex/config.toml", "features.hooks = false");
    rig.run("doctor --client codex").exits(1, "`features.hooks` in");

    let rig = wired("gemini");
    let system = rig.write("../system.json", json!({"hooksConfig": {"enabled": false}}));
    let mut doctor = rig.command(&["doctor", "--client", "gemini"]);
    Ran::of(doctor.env("GEMINI_CLI_SYSTEM_SETTINGS_PATH", system), "").exits(1, "system.json");
}

#[test]
fn a_project_that_is_the_home_folder_is_checked_once() {
    let rig = Rig::new();
    let run = |verb| Ran::of(rig.command(&[verb, "--client", "gemini"]).current_dir(&rig.home), "").ok();
    run("init");
    assert_eq!(run("doctor").matches("hook refused").count(), 1);
}

#[test]
fn a_wrapped_server_with_a_flag_that_does_not_exist_is_a_problem() {
    let rig = wired("claude-code");
    let args = ["guard", "wrap", "--allow-env", "A", "--", "server", "--its-own"];
    let files = json!({"command": env!("CARGO_BIN_EXE_lodestar"), "args": args});
    rig.write("../home/.claude.json", json!({"mcpServers": {"files": files}}));
    rig.run("doctor --client claude-code").exits(0, "`files` is wrapped");
    replace(&rig, "../home/.claude.json", "--allow-env", "--alow-env");
    rig.run("doctor --client claude-code").exits(1, "has no flag --alow-env");
}

#[test]
fn each_damaged_file_in_the_home_is_named_and_init_mends_it() {
    for name in [
        "log-key.pem",
        "mask-key",
        "last-stop.json",
        "approvers.json",
        "installed.json",
        "accepted",
        "projects",
    ] {
        for torn in ["", "{\"format\": 1, \"te"] {
            let rig = governed();
            try_in(&rig, &rig.dir, "ls").ok();
            let path = own(&rig, ".lodestar").join(name);
            let files = if path.is_dir() { crate::formats::entries(&path) } else { vec![path] };
            files.iter().for_each(|file| fs::write(file, torn).unwrap());
            rig.run("doctor --client claude-code").exits(1, "is damaged");
            rig.init("--client claude-code").exits(0, "was damaged");
            rig.run("doctor --client claude-code").exits(0, "an ordinary call ran");
            try_in(&rig, &rig.dir, "git push").exits(2, "approval_required");
            rig.run(&format!("approve grant {}", rig.request())).ok();
            try_in(&rig, &rig.dir, "git push").ok();
        }
    }
}

#[test]
fn whatever_would_refuse_an_ordinary_call_is_a_problem() {
    let rig = governed();
    rig.run("guard stop").ok();
    rig.run("doctor --client claude-code").exits(1, "lodestar guard resume");
    rig.run("guard resume").ok();
    rig.run("doctor --client claude-code").ok();

    let logs = own(&rig, ".lodestar/logs");
    crate::formats::entries(&logs).iter().for_each(|root| {
        fs::remove_dir_all(root).and_then(|()| fs::write(root, "")).unwrap();
    });
    rig.run("doctor --client claude-code").exits(1, "an ordinary call would not run");
}

#[test]
#[ignore = "needs root, to act as another user"]
fn root_leaves_no_files_in_a_users_home_and_doctor_finds_any_that_are_there() {
    use std::os::unix::process::CommandExt as _;
    let rig = Rig::new();
    let program = rig.home.join("lodestar");
    Ran::of(rig.program("cp").arg(LODESTAR).arg(&program), "").ok();
    Ran::of(rig.program("chown").args(["-R", "4321"]).arg(rig.home.parent().unwrap()), "").ok();
    let as_user =
        |verb| Ran::of(rig.program(&program).args([verb, "--client", "gemini"]).uid(4321).gid(4321), "");
    as_user("init").ok();
    Ran::of(rig.command(&["guard", "stop"]).env("SUDO_UID", "4321"), "").exits(1, "without sudo");
    as_user("doctor").ok();
    std::os::unix::fs::chown(own(&rig, ".lodestar/log-key.pem"), Some(0), None).unwrap();
    as_user("doctor").exits(1, "sudo chown -R");
}

#[test]
fn a_check_up_before_init_leaves_nothing_in_the_project_and_a_torn_key_is_a_problem() {
    let rig = Rig::new();
    rig.run("doctor --client gemini").exits(1, "an ordinary call ran");
    assert!(!rig.dir.join(".lodestar").exists());
    rig.init("--client gemini").ok();
    rig.write(own(&rig, ".lodestar/keys/alice.key"), "-----BEGIN");
    rig.run("doctor --client gemini").exits(1, "Replacing a key");
}
