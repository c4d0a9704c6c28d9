use std::process::Command;

use crate::rig::{LODESTAR, Ran, Rig};
use crate::terminal::Terminal;

#[test]
fn the_demo_stops_the_hijack_rejects_the_forgery_and_leaves_nothing_behind() {
    let rig = Rig::new();
    let shown = rig.run("demo").ok();
    for words in [
        "NOTES.md",
        "approval_denied",
        "was not made by the pinned key",
        "pushed main",
        "Is the log intact? Yes",
    ] {
        assert!(shown.contains(words), "{words}: {shown}");
    }
    assert!(!shown.contains("uploaded") && !shown.contains('\u{1b}'), "{shown}");
    assert_eq!([&rig.home, &rig.dir].map(|folder| folder.read_dir().unwrap().count()), [0, 0]);
}

#[test]
#[ignore = "needs user namespaces and Landlock"]
fn the_demo_holds_a_push_in_a_script_and_says_so_where_it_cannot() {
    let rig = Rig::new();
    let shown = rig.run("demo").ok();
    for words in ["greeting.txt (+1 -1)", "only now does the remote have", "effect.push"] {
        assert!(shown.contains(words), "{words}: {shown}");
    }
    rig.run(&format!("guard run {LODESTAR} demo")).exits(1, "run it outside the sandbox");
    let line = format!("echo 0 > /proc/sys/user/max_user_namespaces && exec {LODESTAR} demo");
    let shown =
        Ran::of(rig.program("unshare").args(["--user", "--map-root-user", "sh", "-c", &line]), "").ok();
    assert!(shown.contains("such a push is not seen") && !shown.contains("effect.push"), "{shown}");
}

#[test]
fn on_a_terminal_with_no_size_tables_are_readable_and_the_answers_come_last() {
    let rig = Rig::new();
    let mut command = Command::new("/bin/sh");
    command.args(["-c", r#"stty cols 0 rows 0 && exec "$0" demo"#, env!("CARGO_BIN_EXE_lodestar")]);
    let mut terminal = Terminal::start(command.current_dir(&rig.dir).env("HOME", &rig.home));
    for words in ["Is the log intact?", "What happened", "Rule hits", "Is the log intact?"] {
        terminal.shows(words);
    }
    assert_eq!(terminal.exit_code(), Some(0));
}
