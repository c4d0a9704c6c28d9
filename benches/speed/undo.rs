//! What snapshots add to a call's two hooks, and to the start of a confined command, beside a shadow repository:
//! `git add -A && git write-tree` with its own git folder. `LODESTAR_BENCH_FILES` gives other sizes, as in `100,400`.

use std::fs;
use std::io::{Write as _, stdout};
use std::path::Path;
use std::process::Stdio;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use super::{Outcome, Scratch, lodestar, median_micros, timed};

const ROUNDS: usize = 40;
const FIRST_ROUNDS: usize = 3;
/// A watcher takes over in the course of these calls.
const WARM_UP: usize = 4;
const CHANGED: &str = "src/0/0/0.rs";

pub fn run() -> Outcome {
    let sizes = std::env::var("LODESTAR_BENCH_FILES").unwrap_or_else(|_| "500,5000,50000".to_owned());
    writeln!(
        stdout(),
        "{:<8}{:<34}{:>12}{:>12}{:>8}",
        "files",
        "snapshots",
        "added µs",
        "shadow µs",
        "ratio"
    )?;
    sizes.split(',').try_for_each(|files| measure(files.parse()?))
}

fn measure(files: usize) -> Outcome {
    let scratch = Scratch::new()?;
    for n in 0..files {
        let folder = scratch.project.join(format!("src/{}/{}", n / 500, n / 20));
        fs::create_dir_all(&folder)?;
        fs::write(
            folder.join(format!("{n}.rs")),
            format!("fn number_{n}() -> usize {{ {n} }}\n").repeat(50),
        )?;
    }
    let git = |words: &str| {
        timed(
            scratch
                .command("git")
                .args(["-c", "gc.auto=0", "-c", "user.name=a", "-c", "user.email=a"])
                .args(words.split(' ')),
        )
    };
    ["init -q", "add -A", "commit -qm first"].into_iter().try_for_each(|words| git(words).map(drop))?;
    let [with, without] = [true, false].map(|snapshots| Agent::new(&scratch, snapshots));
    let (mut with, mut without) = (with?, without?);
    let row = |name: &str, [with, without, shadow]: [Vec<Duration>; 3]| {
        let (added, shadow) = (median_micros(&with) - median_micros(&without), median_micros(&shadow));
        writeln!(stdout(), "{files:<8}{name:<34}{added:>12.0}{shadow:>12.0}{:>8.2}", added / shadow)
    };
    let shadow_folder = scratch.folder.path().join("shadow");
    let shadow = || {
        timed(
            scratch
                .command("sh")
                .args(["-c", "git add -A && git write-tree"])
                .env("GIT_DIR", &shadow_folder)
                .env("GIT_WORK_TREE", &scratch.project),
        )
    };
    let command = ("Bash", json!({"command": "./build"}));
    for name in ["the first, objects loose", "the first, packed as by a clone"] {
        let mut times = [const { Vec::new() }; 3];
        for _ in 0..FIRST_ROUNDS {
            let _ = fs::remove_dir_all(&shadow_folder);
            timed(scratch.command("git").args(["init", "-q", "--bare"]).arg(&shadow_folder))?;
            // A snapshot waits for the disk, and must not wait for what the last round wrote.
            timed(&mut scratch.command("sync"))?;
            times[0].push(with.call(&command, Work::None)?[0]);
            // Its watcher then ends, and takes no time from the others.
            let removed = scratch.folder.path().join("removed");
            fs::rename(with.home.join("snapshots"), &removed)?;
            fs::remove_dir_all(removed)?;
            timed(&mut scratch.command("sync"))?;
            times[1].push(without.call(&command, Work::None)?[0]);
            times[2].push(shadow()?);
        }
        row(name, times)?;
        git("gc -q")?;
    }
    timed(&mut scratch.command("sync"))?;
    let path = json!({"file_path": CHANGED, "old_string": "a", "new_string": "b"});
    let kinds = [
        ("a command's", command.clone(), Work::Change),
        #[cfg(target_os = "linux")]
        (
            "a confined command's",
            ("Bash", json!({"command": format!("echo // >> {CHANGED}")})),
            Work::Confined,
        ),
        ("a command that changes nothing", command.clone(), Work::None),
        ("an edit's", ("Edit", path.clone()), Work::Change),
        ("a read", ("Read", path), Work::None),
    ];
    for (name, call, work) in kinds {
        let mut times = [const { Vec::new() }; 3];
        for round in 0..WARM_UP + ROUNDS {
            let taken = [
                with.call(&call, work)?.iter().sum(),
                without.call(&call, work)?.iter().sum(),
                change(&scratch.project).and_then(|()| shadow())?,
            ];
            // What was changed for the shadow repository is not the next call's to store.
            with.call(&command, Work::None)?;
            times
                .iter_mut()
                .zip(taken)
                .filter(|_| round >= WARM_UP)
                .for_each(|(times, time)| times.push(time));
        }
        row(name, times)?;
    }
    let undone =
        scratch.command(lodestar()).args(["changes", "--stat"]).env("LODESTAR_HOME", &with.home).output()?;
    if String::from_utf8_lossy(&undone.stdout).contains(CHANGED) {
        Ok(())
    } else {
        Err("no change was seen".into())
    }
}

fn change(project: &Path) -> Outcome {
    Ok(fs::File::options().append(true).open(project.join(CHANGED))?.write_all(b"//\n")?)
}

/// What happens between a call's two hooks.
#[derive(Clone, Copy, PartialEq)]
enum Work {
    None,
    Change,
    /// Its command runs, in the conversation's sandbox.
    Confined,
}

/// A client whose hooks have a home of their own.
struct Agent<'a> {
    scratch: &'a Scratch,
    home: std::path::PathBuf,
    calls: usize,
}

impl<'a> Agent<'a> {
    fn new(scratch: &'a Scratch, snapshots: bool) -> Outcome<Self> {
        let home = scratch.folder.path().join(format!("home-{snapshots}"));
        fs::create_dir_all(home.join("logs"))?;
        fs::write(
            home.join("config.json"),
            json!({"policy": {"builtin": true}, "undo": {"snapshots": snapshots}}).to_string(),
        )?;
        timed(scratch.command(lodestar()).args(["policy", "trust", "--yes"]).env("LODESTAR_HOME", &home))?;
        let mut agent = Self { scratch, home, calls: 0 };
        agent.call(&("Bash", json!({"command": "ls"})), Work::None).map(|_| agent)
    }

    /// How long the hook took before the call, a confined command itself, and the hook after it.
    fn call(&mut self, (tool, input): &(&str, Value), work: Work) -> Outcome<[Duration; 3]> {
        self.calls += 1;
        let hook = |event: &str| -> Outcome<Duration> {
            let payload = json!({
                "session_id": "bench", "hook_event_name": event, "cwd": self.scratch.project,
                "tool_use_id": self.calls.to_string(), "tool_name": tool, "tool_input": input, "tool_response": {},
            });
            let (mut command, since) = (self.scratch.command(lodestar()), Instant::now());
            let mut hook = command
                .args(["guard", "hook", "claude-code"])
                .args((work == Work::Confined).then_some("--confined"))
                .env("LODESTAR_HOME", &self.home)
                .stdin(Stdio::piped())
                .spawn()?;
            hook.stdin.take().ok_or("no input")?.write_all(payload.to_string().as_bytes())?;
            if hook.wait()?.success() { Ok(since.elapsed()) } else { Err("the hook refused".into()) }
        };
        let before = hook("PreToolUse")?;
        let ran = match work {
            Work::None => Duration::ZERO,
            Work::Change => change(&self.scratch.project).map(|()| Duration::ZERO)?,
            Work::Confined => {
                let text = input.get("command").and_then(Value::as_str).unwrap_or_default();
                let mut front = self.scratch.command(lodestar());
                front.args(["guard", "shell", "--home"]).arg(&self.home).arg("--");
                timed(front.arg(format!("eval '{text}' && pwd -P >| /dev/null")))?
            }
        };
        Ok([before, ran, hook("PostToolUse")?])
    }
}
