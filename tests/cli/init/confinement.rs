//! `init` turns confinement on, leaves it off, or says that it cannot be had.

use super::*;

const CONFINABLE: &str = "--client claude-code,codex,gemini,opencode,copilot";

fn has_key(rig: &Rig) -> bool {
    own(rig, ".lodestar/approvers.json").exists()
}

#[test]
fn without_a_sandbox_no_key_is_made_that_has_no_passphrase_and_doctor_says_so() {
    let rig = Rig::new();
    let ran = rig.run("init --client codex --no-sandbox --yes");
    assert!(ran.err.contains("no key was made") && !has_key(&rig), "{ran:?}");
    rig.run("init --client codex").exits(0, "Nothing to change");
    rig.run("doctor --client codex").exits(0, "only its calls are judged");

    let mut terminal = Terminal::start(&rig.command(&["init", "--client", "codex"]));
    terminal.shows("Make these changes?");
    terminal.press("y\r");
    for prompt in ["Passphrase for the new key", "Once more"] {
        terminal.shows(prompt);
        terminal.type_secret("");
    }
    assert_eq!((terminal.exit_code(), has_key(&rig)), (Some(0), false));
}

#[test]
fn a_client_that_cannot_be_confined_gets_no_bare_key_on_any_machine() {
    let rig = Rig::new();
    rig.run("init --client cursor --yes").exits(0, "its commands are not confined");
    assert!(!has_key(&rig));
}

#[test]
fn explain_says_where_a_command_would_run() {
    let rig = Rig::new();
    let explained = |command, flags: &[&str]| {
        let said =
            Ran::of(rig.command(&["policy", "explain", "--json", "--command", command]).args(flags), "")
                .json();
        format!("{} {}", said["verdict"], said["runs"])
    };
    assert_eq!(explained("docker ps", &[]), r#""allow" "unconfined""#);
    assert_eq!(explained("ls", &["--confined"]), r#""allow" "confined""#);
    rig.write(own(&rig, ".codex/hooks.json"), json!({"command": "lodestar guard hook codex --confined"}));
    assert_eq!(explained("docker ps", &[]), r#""hold" "outside""#);
    assert_eq!(explained("docker ps", &["--confined", "false"]), r#""allow" "unconfined""#);
}

#[test]
fn doctor_and_the_report_name_what_is_not_confined() {
    let rig = governed();
    let wrapped = json!({"command": LODESTAR, "args": ["guard", "wrap", "--confine", "--", "b"]});
    let servers = json!({"free": {"command": "a"}, "kept": wrapped, "far": {"url": "http://localhost:9"}});
    rig.write(own(&rig, ".claude.json"), json!({"mcpServers": servers}));
    rig.run("init --client claude-code").exits(0, "not confined, and have all your rights: `free`\n");

    try_in(&rig, &rig.dir, "ls").ok();
    try_in(&rig, &rig.dir, "git push").exits(2, "approval_required");
    let result = json!({"tool_name": "mcp__free__list", "tool_input": {}, "tool_response": "none"});
    hook_in(&rig, &rig.dir, ("chat", "PostToolUse"), result).ok();
    for line in ["report", "report --since 1d"] {
        let report = rig.run(line).out;
        for words in ["Let through: 1 command with no sandbox.", "had no sandbox: `free`."] {
            assert!(report.contains(words), "{report}");
        }
    }
}

#[test]
#[ignore = "needs user namespaces and Landlock"]
fn confinement_is_on_by_default_can_be_left_off_and_is_undone_whole() {
    let rig = lived_in();
    rig.write(own(&rig, ".codex/.env"), "OWN=1");
    rig.write(own(&rig, ".copilot/settings.json"), json!({"theme": "dark"}));
    let original = everything(&rig);
    let said = rig.run(&format!("init {CONFINABLE} --yes")).ok();
    assert_eq!((said.matches("a command ran confined").count(), has_key(&rig)), (5, true), "{said}");
    rig.run("report").exits(3, "no session");
    rig.run(&format!("init {CONFINABLE}")).exits(0, "Nothing to change");

    rig.run(&format!("init {CONFINABLE} --no-sandbox")).exits(0, "will no longer be confined");
    rig.run(&format!("init {CONFINABLE}")).exits(0, "Nothing to change");
    assert_eq!(rig.run(&format!("doctor {CONFINABLE}")).ok().matches("as you chose").count(), 5);
    assert_eq!(fs::read_to_string(own(&rig, ".codex/.env")).unwrap(), "OWN=1");

    rig.run(&format!("init {CONFINABLE} --sandbox")).exits(0, "a command ran confined");
    let variables = own(&rig, ".gemini/.env");
    rig.write(&variables, fs::read_to_string(&variables).unwrap() + "LATER=1\n");
    rig.run("init --undo").ok();
    assert_eq!(fs::read_to_string(&variables).unwrap(), "LATER=1\n");
    fs::remove_file(variables).unwrap();
    assert_eq!(everything(&rig), original);
    assert!(!own(&rig, ".lodestar/shells").exists());
}

#[test]
#[ignore = "needs user namespaces and Landlock"]
fn doctor_finds_wiring_that_is_broken_or_does_not_confine() {
    for (client, file, old, new, words) in [
        (
            "claude-code",
            ".claude/lodestar-prefix.sh",
            " -- ",
            " --unconfined -- ",
            "could read Lodestar's key",
        ),
        ("claude-code", ".claude/settings.json", "SHELL_PREFIX", "OTHER", "lack Lodestar's"),
        ("codex", ".codex/.env", "BASH_ENV=", "OTHER=", "is not as `init` writes it"),
        ("copilot", ".lodestar/shells/copilot/start.sh", "exec", ":", "is not as `init` writes it"),
    ] {
        let (rig, doctor) = (Rig::new(), format!("doctor --client {client}"));
        rig.run(&format!("init --client {client}")).exits(0, "a command ran confined");
        rig.write(own(&rig, file), fs::read_to_string(own(&rig, file)).unwrap().replace(old, new));
        rig.run(&doctor).exits(1, words);
        rig.run(&format!("init --client {client}")).exits(0, "a command ran confined");
    }
}

#[test]
#[ignore = "needs user namespaces and Landlock"]
fn where_the_sandbox_fails_init_says_why_and_what_was_set_up_runs_nothing() {
    let without = |rig: &Rig, line: &str| {
        let line = format!("echo 0 > /proc/sys/user/max_user_namespaces && {line}");
        Ran::of(rig.program("unshare").args(["--user", "--map-root-user", "sh", "-c", &line]), "")
    };
    let rig = Rig::new();
    without(&rig, &format!("{LODESTAR} init --client opencode --yes"))
        .exits(0, "there can be no sandbox here");
    assert!(!has_key(&rig));

    rig.run("init --client opencode --yes").ok();
    // `timeout` stands for the client, so that the two commands share no sandbox.
    let touch = "timeout 60 ~/.lodestar/shells/opencode/bin/sh -c 'touch ran'";
    without(&rig, touch).exits(1, "did not run this command");
    assert!(has_key(&rig) && !rig.dir.join("ran").exists());
    without(&rig, &format!("{LODESTAR} doctor --client opencode")).exits(1, "none of its commands will run");
    Ran::of(rig.program("sh").args(["-c", touch]), "").ok();
    assert!(rig.dir.join("ran").exists());
}
