use std::io::Read as _;
use std::os::unix::process::ExitStatusExt as _;
use std::process::{Child, Stdio};

use rustix::process::{Pid, Signal, kill_process};

use super::{User, as_each_user};
use crate::rig::{Ran, eventually};
use crate::terminal::Terminal;

fn started(user: &User, script: &str) -> Child {
    let _ = std::fs::remove_file(user.rig.dir.join("ready"));
    let child = user.confined("", script).stdout(Stdio::piped()).spawn().unwrap();
    eventually("the command", || user.rig.dir.join("ready").exists().then_some(()));
    child
}

#[test]
#[ignore = "needs user namespaces and Landlock"]
fn streams_and_the_exit_status_are_the_commands() {
    as_each_user(|user| {
        let ran = Ran::of(&mut user.confined("", "cat; echo err >&2; exit 42"), "in");
        assert_eq!((ran.code, ran.out.as_str(), ran.err.as_str()), (42, "in", "err\n"));
        assert_eq!(user.confined("", "kill -TERM $$").status().unwrap().signal(), Some(15));
        user.outside("lodestar guard run -s sh -c 'echo out > /dev/stdout' > ~/log").ok();
        assert_eq!(user.read("../home/log"), "out\n");
        user.outside("lodestar guard run -s sh -c 'echo >&7' 7> ~/log").exits(2, "");
    });
}

#[test]
#[ignore = "needs user namespaces and Landlock"]
fn a_signal_is_passed_on() {
    let user = User::own();
    let mut child = started(&user, "trap 'exit 9' TERM; touch ready; sleep 600 & wait");
    kill_process(Pid::from_child(&child), Signal::TERM).unwrap();
    assert_eq!(child.wait().unwrap().code(), Some(9));
}

#[test]
#[ignore = "needs user namespaces and Landlock"]
fn nothing_outlives_the_command_or_lodestar() {
    as_each_user(|user| {
        // The pipe ends only once every process that holds it has.
        let ends = |mut child: Child| {
            child.stdout.take().unwrap().read_to_end(&mut Vec::new()).unwrap();
            child.wait().unwrap()
        };
        assert!(ends(started(user, "setsid sleep 600 & touch ready")).success());
        let mut child = started(user, "setsid sleep 600 & touch ready; sleep 600");
        child.kill().unwrap();
        assert_eq!(ends(child).signal(), Some(9));
    });
}

#[test]
#[ignore = "needs user namespaces and Landlock"]
fn a_process_outside_can_be_neither_seen_nor_signalled() {
    as_each_user(|user| {
        let mut other = user.shell("exec sleep 600").spawn().unwrap();
        let id = other.id();
        user.only_outside("", &[&format!("kill -0 {id}"), &format!("cat /proc/{id}/environ")]);
        other.kill().and_then(|()| other.wait()).unwrap();
    });
}

#[test]
#[ignore = "needs user namespaces and Landlock"]
fn a_terminal_interrupts_suspends_and_resumes_the_command() {
    let user = User::own();
    let script = "trap 'echo interrupted' INT; test -t 0 && tty && stty size; \
                  until test \"$line\" = last; do read line && echo got $line; done";
    let mut terminal =
        Terminal::start(user.shell("exec sh -i").env("SCRIPT", script).env("PS1", "outside> "));
    terminal.press("lodestar guard run sh -c \"$SCRIPT\"\n");
    terminal.shows("/dev/console\r\n50 120");
    terminal.press("\x03");
    terminal.shows("interrupted");
    terminal.press("\x1a");
    terminal.shows("outside> ");
    terminal.press("fg\none\n");
    assert!(!terminal.shows("got one").contains("interrupted"));
    terminal.press("last\n");
    terminal.shows("outside> ");
    terminal.press("exit\n");
    terminal.wait_until_deserted();
}

#[test]
#[ignore = "needs user namespaces and Landlock"]
fn an_exported_credential_is_kept_back_unless_it_is_the_agents_own_or_named() {
    let user = User::own();
    let seen = |flags: &str| {
        let exported = "GITHUB_TOKEN=github ANTHROPIC_API_KEY=model DB=postgres://a:b@db DB_PASSWORD=1234 MAX_TOKENS=128000";
        let echo = "sh -c 'echo $GITHUB_TOKEN $ANTHROPIC_API_KEY $DB $DB_PASSWORD $MAX_TOKENS'";
        user.outside(&format!("{exported} lodestar guard run {flags} -- {echo}"))
    };
    let plain = seen("");
    plain.exits(0, "kept back ANTHROPIC_API_KEY, DB, DB_PASSWORD, GITHUB_TOKEN");
    assert_eq!(plain.out, "lodestar-stand-in postgres://db 128000\n");
    assert_eq!(seen("--client claude-code").ok(), "lodestar-stand-in model postgres://db 128000\n");
    assert_eq!(seen("--client codex --allow-env 'GITHUB_*'").ok(), "github postgres://db 128000\n");
}
