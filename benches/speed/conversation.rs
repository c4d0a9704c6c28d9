//! Commands in a conversation's sandbox, beside bubblewrap and sandbox-runtime, which must be on the `PATH`
//! as `bwrap` and `srt`. This process stands in for the client.

use std::io::{Write as _, stdout};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};
use std::{env, fs, io};

use super::corpus::Corpus;
use super::sandbox::{lived_in, time};
use super::{Outcome, Scratch, lodestar, median_micros, memory_of};

const ROUNDS: usize = 300;
const STARTS: usize = 20;
const BUILDS: usize = 7;
const OUTPUT: usize = 100_000_000;
const BUBBLEWRAP: &str = "--ro-bind / / --dev /dev --proc /proc --unshare-all --die-with-parent";

pub fn run() -> Outcome {
    let scratch = lived_in()?;
    let mut times = [const { Vec::new() }; 3];
    for _ in 0..ROUNDS {
        times[0].push(time(&mut scratch.command("/bin/true"))?);
        times[1].push(time(scratch.command("bwrap").args(BUBBLEWRAP.split(' ')).arg("/bin/true"))?);
        times[2].push(time(confined(&scratch).arg("/bin/true"))?);
    }
    writeln!(stdout(), "{:<34} {:>12} {:>12} {:>7}", "conversation", "other µs", "confined µs", "ratio")?;
    compare("a later command, and `true`", &times[0], &times[2])?;
    compare("a later command, and bubblewrap", &times[1], &times[2])?;
    much_output(&scratch)?;

    let mut times = [const { Vec::new() }; 2];
    for _ in 0..STARTS {
        // Its host then leaves.
        fs::remove_dir_all(scratch.folder.path().join(".lodestar/clients"))?;
        times[0].push(time(scratch.command("srt").arg("/bin/true"))?);
        times[1].push(time(confined(&scratch).arg("/bin/true"))?);
    }
    compare("the first, and sandbox-runtime", &times[0], &times[1])?;
    build()
}

fn confined(scratch: &Scratch) -> Command {
    let mut command = scratch.command(lodestar());
    command.args(["guard", "shell", "--client", "opencode", "--home"]);
    command.arg(scratch.folder.path().join(".lodestar")).arg("--");
    command
}

fn compare(name: &str, other: &[Duration], confined: &[Duration]) -> Outcome {
    let (other, confined) = (median_micros(other), median_micros(confined));
    Ok(writeln!(stdout(), "{name:<34} {other:>12.0} {confined:>12.0} {:>7.2}", confined / other)?)
}

fn much_output(scratch: &Scratch) -> Outcome {
    let text = Corpus::load()?.text();
    fs::write(scratch.project.join("much"), text.bytes().cycle().take(OUTPUT).collect::<Vec<_>>())?;
    let read = |command: &mut Command| -> Outcome<Duration> {
        let (since, mut child) = (Instant::now(), command.arg("much").stdout(Stdio::piped()).spawn()?);
        let passed = io::copy(&mut child.stdout.take().ok_or("no pipe")?, &mut io::sink())?;
        let is_whole = child.wait()?.success() && passed > OUTPUT as u64 / 100 * 99;
        if is_whole { Ok(since.elapsed()) } else { Err("output was lost".into()) }
    };
    let mut times = [const { Vec::new() }; 2];
    for _ in 0..BUILDS {
        times[0].push(read(&mut scratch.command("cat"))?);
        times[1].push(read(confined(scratch).arg("cat"))?);
    }
    compare("100 MB of output, and a pipe", &times[0], &times[1])?;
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
        env::var_os("LODESTAR_BENCH_PROJECT").zip(env::var_os("LODESTAR_BENCH_COMMAND"))
    else {
        return Ok(writeln!(stdout(), "no build: set LODESTAR_BENCH_PROJECT and LODESTAR_BENCH_COMMAND")?);
    };
    let scratch = Scratch { project: project.into(), ..Scratch::new()? };
    let mut times = [const { Vec::new() }; 2];
    for _ in 0..BUILDS {
        times[0].push(time(scratch.command("sh").arg("-c").arg(&line))?);
        times[1].push(time(confined(&scratch).args(["sh", "-c"]).arg(&line))?);
    }
    compare("a build and its tests", &times[0], &times[1])
}
