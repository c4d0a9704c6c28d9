//! Standard streams that are no pipes.

use std::fs::{self, File};
use std::io::{BufRead as _, BufReader, Write as _};
use std::os::fd::{AsFd as _, OwnedFd};
use std::os::unix::net::UnixStream;
use std::process::{Command, Stdio};

use serde_json::json;

use super::proxy;
use crate::mock::{Act, Mock};
use crate::rig::Rig;
use crate::terminal::Terminal;

const CALLS: usize = 20;

/// A greeting, and then the calls.
fn requests() -> impl Iterator<Item = String> {
    let call =
        |id| json!({"jsonrpc": "2.0", "id": id, "method": "tools/call", "params": {"name": "fs__read"}});
    let hello = json!({"jsonrpc": "2.0", "id": 0, "method": "initialize"});
    [hello].into_iter().chain((1..=CALLS).map(call)).map(|line| format!("{line}\n"))
}

fn session(rig: &Rig, read: Act) -> (Command, String) {
    let mock = Mock::new(&rig.dir, "fs").tool("read", [read]);
    (proxy(rig, &[mock.config()], json!({})), requests().collect())
}

#[test]
fn requests_in_a_file_are_answered_into_another() {
    let rig = Rig::new();
    let (mut command, lines) = session(&rig, Act::Text("content".into()));
    let [input, output, notes] = ["input", "output", "notes"].map(|name| rig.dir.join(name));
    fs::write(&input, lines).unwrap();
    command.stdin(File::open(input).unwrap()).stdout(File::create(&output).unwrap());
    assert!(command.stderr(File::create(notes).unwrap()).status().unwrap().success());
    assert_eq!(fs::read_to_string(output).unwrap().matches(r#""id":"#).count(), CALLS + 1);
}

#[test]
fn lines_pasted_into_a_terminal_are_all_answered() {
    let rig = Rig::new();
    let (command, lines) = session(&rig, Act::Text("the file".into()));
    let mut terminal = Terminal::start(&command);
    terminal.press(&lines);
    (0..CALLS).for_each(|_| drop(terminal.shows("the file")));
    terminal.press("\x04");
    assert_eq!(terminal.exit_code(), Some(0));
}

/// Node gives its children sockets.
#[test]
fn answers_larger_than_a_socket_holds_all_arrive_and_closing_it_ends_the_proxy() {
    let rig = Rig::new();
    let (mut command, lines) = session(&rig, Act::Large(300_000));
    let [(mut input, stdin), (output, stdout)] = [(); 2].map(|()| UnixStream::pair().unwrap());
    let mut process = command
        .stdin(OwnedFd::from(stdin))
        .stdout(OwnedFd::from(stdout))
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    input.write_all(lines.as_bytes()).unwrap();
    let answers = BufReader::new(output).lines().skip(1).take(CALLS);
    assert_eq!(answers.filter(|line| line.as_ref().unwrap().len() > 300_000).count(), CALLS);
    drop(input);
    assert!(process.wait().unwrap().success());
}

#[test]
fn a_terminal_that_nobody_reads_holds_up_no_call() {
    let rig = Rig::new();
    let noise = Act::Stderr("a line of the server's own\n".repeat(20_000));
    let mock = Mock::new(&rig.dir, "fs").tool("read", [noise, Act::Text("content".into())]);
    let (_unread, terminal) = pty_process::blocking::open().unwrap();
    let mut command = proxy(&rig, &[mock.config()], json!({}));
    command.stderr(terminal.as_fd().try_clone_to_owned().unwrap());
    let mut process = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let mut input = process.stdin.take().unwrap();
    let mut answers = BufReader::new(process.stdout.take().unwrap()).lines();
    for line in requests().take(4) {
        input.write_all(line.as_bytes()).unwrap();
        assert!(answers.next().unwrap().unwrap().contains(r#""result""#));
    }
    drop(input);
    assert!(process.wait().unwrap().success());
}
