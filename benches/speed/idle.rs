//! What `approve watch` and an open dashboard cost while nothing happens, over a year of sessions.

use std::io::{Write as _, stdout};
use std::time::{Duration, Instant};
use std::{fs, io, thread};

use serde_json::json;

use crate::view::Dashboard;
use crate::{Outcome, Scratch, corpus, lodestar, timed};

const SESSIONS: usize = 3650;
/// One session in so many leaves a request open.
const HELD_EVERY: usize = 200;
const SETTLING: Duration = Duration::from_secs(5);
/// Long enough for two sweeps of every log.
const MEASURED: Duration = Duration::from_secs(45);

pub fn run() -> Outcome {
    let scratch = Scratch::new()?;
    timed(scratch.command(lodestar()).args(["approve", "keygen", "--approver", "alice"]))?;
    for number in 0..SESSIONS {
        let command = if number % HELD_EVERY == 0 { "npm publish" } else { "ls" };
        corpus::record(
            &scratch,
            &format!("s{number}"),
            [("builtin.shell", json!({"command": command}), "")].into_iter(),
        )?;
    }

    let (terminal, its_end) = pty_process::blocking::open()?;
    let command = pty_process::blocking::Command::new(lodestar()).args(["approve", "watch"]).env_clear();
    let mut watch =
        command.env("HOME", scratch.folder.path()).current_dir(&scratch.project).spawn(its_end)?;
    thread::spawn(move || io::copy(&mut &terminal, &mut io::sink()));
    let watching = share_of_a_core(watch.id(), || Ok(()));
    let has_ended = watch.try_wait()?.is_some();
    watch.kill().and_then(|()| watch.wait())?;
    if has_ended {
        return Err("`approve watch` ended".into());
    }

    let (dashboard, mut seen) = (Dashboard::open(&scratch)?, String::new());
    let viewing = share_of_a_core(dashboard.process.id(), || dashboard.poll(&mut seen))?;
    Ok(writeln!(
        stdout(),
        "idle over {SESSIONS} sessions, in percent of a core: `approve watch` {:.2}, `view` with a page open {viewing:.2}",
        watching?
    )?)
}

/// In percent, while `poll` is called twice a second.
fn share_of_a_core(process: u32, mut poll: impl FnMut() -> Outcome) -> Outcome<f64> {
    let mut used_after = |length: Duration| -> Outcome<f64> {
        let since = Instant::now();
        while since.elapsed() < length {
            poll()?;
            thread::sleep(Duration::from_millis(500));
        }
        // The time in the program and in the kernel, in hundredths of a second.
        let stat = fs::read_to_string(format!("/proc/{process}/stat"))?;
        let ticks = stat.rsplit(')').next().unwrap_or_default().split_whitespace().skip(11).take(2);
        Ok(ticks.map(str::parse::<f64>).sum::<Result<_, _>>()?)
    };
    let before = used_after(SETTLING)?;
    Ok((used_after(MEASURED)? - before) / MEASURED.as_secs_f64())
}
