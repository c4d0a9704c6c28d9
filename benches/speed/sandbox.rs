//! `guard run -- true`, from start to exit, beside `true` alone and one start of Lodestar.

use std::fs;
use std::io::{Write as _, stdout};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use super::{Outcome, Scratch, lodestar, median_micros};

const ROUNDS: usize = 200;
/// A home with something to hide and caches to cover.
const HOME: [&str; 6] = [".ssh", ".aws", ".cargo", ".npm", ".cache", ".config/gh"];
const NETWORKS: [(&str, &[&str]); 4] = [
    ("brokered network", &[]),
    ("--network open", &["--network", "open"]),
    ("--network none", &["--network", "none"]),
    ("--allow-host", &["--allow-host", "localhost:9"]),
];

/// A repository, and a home in which Lodestar is set up.
pub fn lived_in() -> Outcome<Scratch> {
    let scratch = Scratch::new()?;
    HOME.iter().try_for_each(|folder| fs::create_dir_all(scratch.folder.path().join(folder)))?;
    time(scratch.command("git").args(["init", "-q"]))?;
    time(scratch.command(lodestar()).args(["init", "--yes", "--client", "claude-code"]))?;
    Ok(scratch)
}

pub fn run() -> Outcome {
    let scratch = lived_in()?;
    writeln!(
        stdout(),
        "{:<18} {:>9} {:>12} {:>12} {:>8} {:>12}",
        "sandbox",
        "true µs",
        "--version µs",
        "guard run µs",
        "× true",
        "× --version"
    )?;
    for (name, flags) in NETWORKS {
        let mut times = [const { Vec::new() }; 3];
        for _ in 0..ROUNDS {
            times[0].push(time(&mut scratch.command("/bin/true"))?);
            times[1].push(time(scratch.command(lodestar()).arg("--version"))?);
            times[2]
                .push(time(scratch.command(lodestar()).args(["guard", "run"]).args(flags).arg("/bin/true"))?);
        }
        let [bare, start, confined] = times.map(|times| median_micros(&times));
        let ratios = format!("{:>8.1} {:>12.1}", confined / bare, confined / start);
        writeln!(stdout(), "{name:<18} {bare:>9.0} {start:>12.0} {confined:>12.0} {ratios}")?;
    }
    Ok(())
}

pub fn time(command: &mut Command) -> Outcome<Duration> {
    let start = Instant::now();
    let status = command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).status()?;
    if status.success() { Ok(start.elapsed()) } else { Err(format!("{command:?} failed").into()) }
}
