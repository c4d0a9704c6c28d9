//! Commands in a conversation's sandbox, beside bubblewrap and sandbox-runtime, which must be on the `PATH`
//! as `bwrap` and `srt`. This process stands in for the client.

use std::io::{Write as _, stdout};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};
use std::{env, fs, io};

use serde_json::{Value, json};

use super::corpus::Corpus;
use super::sandbox::{lived_in, time};
use super::{Outcome, Scratch, lodestar, median_micros, memory_of, timed};

const ROUNDS: usize = 300;
const STARTS: usize = 20;
const BUILDS: usize = 7;
const OUTPUT: usize = 100_000_000;
const BUBBLEWRAP: &str = "--ro-bind / / --dev /dev --proc /proc --unshare-all --die-with-parent";

pub fn run() -> Outcome {
    let scratch = lived_in()?;
    let mut times = [const { Vec::new() }; 3];
    for _ in 0..ROUNDS {
        times[0].push(time(scratch.command("/bin/sh").args(["-c", "true"]))?);
        times[1].push(time(
            scratch.command("bwrap").args(BUBBLEWRAP.split(' ')).args(["/bin/sh", "-c", "true"]),
        )?);
        times[2].push(confined(&scratch, "true", time)?);
    }
    writeln!(
        stdout(),
        "{:<34} {:>12} {:>12} {:>7} {:>7}",
        "conversation",
        "other µs",
        "confined µs",
        "ratio",
        "target"
    )?;
    compare("a later command, and a bare shell", &times[0], &times[2], "")?;
    compare("a later command, and bubblewrap", &times[1], &times[2], "1.00")?;
    much_output(&scratch)?;

    let mut times = [const { Vec::new() }; 2];
    for _ in 0..STARTS {
        end(&scratch)?;
        times[0].push(time(scratch.command("srt").args(["-c", "true"]))?);
        times[1].push(confined(&scratch, "true", time)?);
    }
    compare("the first, and sandbox-runtime", &times[0], &times[1], "0.10")?;
    end(&scratch)?;
    build()
}

/// Runs a command as a client would, between its two hooks, which the `hook` benchmark times.
fn confined(
    scratch: &Scratch,
    text: &str,
    run: impl Fn(&mut Command) -> Outcome<Duration>,
) -> Outcome<Duration> {
    let mut call =
        json!({"hook_event_name": "PreToolUse", "tool_name": "Bash", "tool_input": {"command": text}});
    hook(scratch, call.clone())?;
    let mut command = scratch.command(lodestar());
    command.args(["guard", "shell", "--client", "opencode", "--home"]);
    let taken =
        run(command.arg(scratch.folder.path().join(".lodestar")).args(["--", "/bin/sh", "-c", text]))?;
    merge(&mut call, json!({"hook_event_name": "PostToolUse", "tool_response": {"stdout": ""}}));
    hook(scratch, call).map(|()| taken)
}

fn end(scratch: &Scratch) -> Outcome {
    hook(scratch, json!({"hook_event_name": "SessionEnd"}))
}

fn hook(scratch: &Scratch, mut payload: Value) -> Outcome {
    merge(&mut payload, json!({"session_id": "bench", "cwd": scratch.project}));
    let path = scratch.folder.path().join(".cache/payload.json");
    fs::write(&path, payload.to_string())?;
    let mut hook = scratch.command(lodestar());
    timed(hook.args(["guard", "hook", "claude-code", "--confined"]).stdin(fs::File::open(path)?)).map(drop)
}

pub fn merge(object: &mut Value, more: Value) {
    if let (Value::Object(object), Value::Object(more)) = (object, more) {
        object.extend(more);
    }
}

fn compare(name: &str, other: &[Duration], confined: &[Duration], target: &str) -> Outcome {
    let (other, confined) = (median_micros(other), median_micros(confined));
    Ok(writeln!(stdout(), "{name:<34} {other:>12.0} {confined:>12.0} {:>7.3} {target:>7}", confined / other)?)
}

fn much_output(scratch: &Scratch) -> Outcome {
    let (text, path) = (Corpus::load()?.text(), scratch.folder.path().join("much"));
    fs::write(&path, text.bytes().cycle().take(OUTPUT).collect::<Vec<_>>())?;
    let read = |command: &mut Command| -> Outcome<Duration> {
        let (since, mut child) = (Instant::now(), command.stdout(Stdio::piped()).spawn()?);
        let passed = io::copy(&mut child.stdout.take().ok_or("no pipe")?, &mut io::sink())?;
        let is_whole = child.wait()?.success() && passed > OUTPUT as u64 / 100 * 99;
        if is_whole { Ok(since.elapsed()) } else { Err("output was lost".into()) }
    };
    let mut times = [const { Vec::new() }; 2];
    for _ in 0..BUILDS {
        times[0].push(read(scratch.command("/bin/sh").args(["-c", "cat ~/much"]))?);
        times[1].push(confined(scratch, "cat ~/much", read)?);
    }
    compare("100 MB of output, and a pipe", &times[0], &times[1], "")?;
    Ok(writeln!(stdout(), "the host's peak memory: {}", memory_of(host(scratch)?, "VmHWM"))?)
}

fn host(scratch: &Scratch) -> Outcome<u32> {
    let has = |pid: u32, file: &str, words: &str| {
        fs::read_to_string(format!("/proc/{pid}/{file}")).is_ok_and(|text| text.contains(words))
    };
    let mut numbers = fs::read_dir("/proc")?.flatten().filter_map(|it| it.file_name().to_str()?.parse().ok());
    let home = scratch.folder.path().to_string_lossy();
    Ok(numbers
        .find(|pid| has(*pid, "cmdline", "lodestar-host") && has(*pid, "environ", &home))
        .ok_or("no host")?)
}

/// `LODESTAR_BENCH_COMMAND` builds and tests the project in `LODESTAR_BENCH_PROJECT`.
fn build() -> Outcome {
    let Some((project, line)) =
        env::var_os("LODESTAR_BENCH_PROJECT").zip(env::var("LODESTAR_BENCH_COMMAND").ok())
    else {
        return Ok(writeln!(stdout(), "no build: set LODESTAR_BENCH_PROJECT and LODESTAR_BENCH_COMMAND")?);
    };
    let scratch = Scratch { project: project.into(), ..lived_in()? };
    let mut times = [const { Vec::new() }; 2];
    for _ in 0..BUILDS {
        times[0].push(time(scratch.command("/bin/sh").args(["-c", &line]))?);
        times[1].push(confined(&scratch, &line, time)?);
    }
    compare("a build and its tests", &times[0], &times[1], "1.03")?;
    end(&scratch)
}
