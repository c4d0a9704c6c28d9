//! Completions and man pages.

use std::fs;

use serde_json::json;

use crate::hooks::{before, shell};
use crate::rig::{LODESTAR, Ran, Rig, eventually};
use crate::terminal::Terminal;

/// A project with a session named `chat`, and the request that waits in it.
fn held() -> (Rig, String) {
    let rig = Rig::new();
    before(&rig, &shell("1", "git push")).exits(2, "approval_required");
    let request = rig.request();
    (rig, request)
}

/// What a script is told for the last word of `line`.
fn offered(rig: &Rig, line: &str) -> Vec<String> {
    let words: Vec<_> = ["--", "lodestar"].into_iter().chain(line.split(' ')).collect();
    let answer = Ran::of(rig.command(&words).env("LODESTAR_COMPLETE", "fish"), "").ok();
    answer.lines().filter(|line| !line.starts_with('-')).map(String::from).collect()
}

#[test]
fn ids_are_offered_wherever_one_is_taken() {
    let (rig, request) = held();
    for command in ["approve grant ", "approve deny ", "approve show "] {
        assert_eq!(offered(&rig, command), [format!("{request}\tbuiltin.shell")]);
    }
    for command in ["report ", "view c", "log show ", "log export ", "approve vouch --session "] {
        assert_eq!(offered(&rig, command), ["chat\tapp"], "{command}");
    }
    assert!(offered(&rig, "why ")[1].ends_with("\thold builtin.shell"));
    assert_eq!(offered(&rig, "log list --project "), ["app"]);
    assert_eq!(offered(&rig, "log show --project other "), [""; 0]);
    assert!(offered(&rig, "log ex")[0].starts_with("export\t"));
}

#[test]
fn the_variable_alone_does_not_stop_a_hook_from_judging() {
    let rig = Rig::new();
    let call = json!({"session_id": "s", "hook_event_name": "PreToolUse", "tool_name": "Bash", "tool_input": {"command": "git push"}});
    let mut hook = rig.command(&["guard", "hook", "claude-code"]);
    Ran::of(hook.env("LODESTAR_COMPLETE", "bash"), &call.to_string()).exits(2, "approval_required");
}

#[test]
#[ignore = "needs bash, zsh and fish, which .ci/run installs"]
fn the_first_tab_in_each_real_shell_completes_a_request() {
    let (rig, request) = held();
    let folder = std::path::Path::new(LODESTAR).parent().unwrap().display();
    let path = format!("{folder}:{}", std::env::var("PATH").unwrap());
    let install = |shell: &str, file: &str| {
        rig.write(rig.home.join(file), rig.run(&format!("completions {shell}")).ok())
    };
    rig.write(rig.home.join(".bashrc"), "source <(lodestar completions bash); PS1=ready:");
    install("zsh", "functions/_lodestar");
    rig.write(rig.home.join(".zshrc"), "fpath+=~/functions; autoload -U compinit; compinit -u; PS1=ready:");
    install("fish", ".config/fish/completions/lodestar.fish");
    // Without this folder, fish starts a long job that reads every man page.
    fs::create_dir_all(rig.home.join(".local/share/fish/generated_completions")).unwrap();
    rig.write(rig.home.join(".config/fish/config.fish"), "function fish_prompt; echo ready:; end");
    for shell in ["bash", "zsh", "fish"] {
        let mut terminal = Terminal::start(rig.program(shell).env("PATH", &path).env("TERM", "xterm"));
        terminal.shows("ready:");
        terminal.press(&format!("lodestar approve show {}\t --json > {shell}.json\r", &request[..1]));
        let shown = || fs::read_to_string(rig.dir.join(format!("{shell}.json"))).ok();
        eventually(shell, || shown().filter(|shown| shown.contains(&request)));
        terminal.shows(&request[1..]);
    }
}

#[test]
fn every_command_has_a_man_page_which_installs_beside_the_program() {
    let rig = Rig::new();
    rig.run("man log export").exits(0, r"lodestar\-log\-export \- Print a session");
    rig.run("man log nothing").exits(3, "no command `log nothing`");

    // A hard link keeps the program from being copied, and must be on its file system.
    let prefix = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    let program = prefix.path().join("bin/lodestar");
    fs::create_dir(program.parent().unwrap()).and_then(|()| fs::hard_link(LODESTAR, &program)).unwrap();
    Ran::of(rig.program(&program).args(["man", "--install"]), "").exits(0, "pages to");
    for page in ["lodestar.1", "lodestar-approve.1", "lodestar-approve-grant.1"] {
        assert!(
            fs::read_to_string(prefix.path().join("share/man/man1").join(page))
                .unwrap()
                .contains(".SH SYNOPSIS")
        );
    }
}
