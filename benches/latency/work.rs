//! The controller's own time on a large repository, beside a local clone of it. Its workers do next
//! to nothing, and the whole of `work run` is counted.

use std::time::{Duration, Instant};
use std::{fs, io::Write as _};

use super::{Outcome, Scratch, median_micros};

const FILES: usize = 50_000;
const ROUNDS: usize = 3;
const REVIEWER: &str = r#"cmd:echo '{"decision": "APPROVE", "reason": "measured"}'"#;

pub fn run() -> Outcome {
    let scratch = Scratch::new()?;
    let timed = |command: &mut std::process::Command| -> Outcome<Duration> {
        let (since, output) = (Instant::now(), command.output()?);
        if output.status.success() {
            Ok(since.elapsed())
        } else {
            Err(String::from_utf8_lossy(&output.stderr).into())
        }
    };
    for at in 0..FILES {
        let folder = scratch.project.join(format!("src/m{}", at / 100));
        fs::create_dir_all(&folder)?;
        fs::write(folder.join(format!("f{at}.txt")), format!("line {at}\n").repeat(40))?;
    }
    let commit = "git init -q && git add . && git -c gc.auto=0 -c user.name=a -c user.email=a@localhost commit -qm Start \
                  && git gc -q && git status";
    timed(scratch.command("sh").args(["-c", commit]))?;

    let (mut clones, mut tasks) = (Vec::new(), Vec::new());
    for round in 0..ROUNDS {
        clones.push(timed(scratch.command("git").args(["clone", "-q", ".", &format!("../clone-{round}")]))?);
        let mut task = scratch.command(super::lodestar());
        task.args(["work", "run", "--goal", "Add a file", "--allow", "src/m7", "--verify", "true"]);
        tasks.push(timed(task.args(["--builder", "cmd:tee src/m7/new.txt", "--reviewer", REVIEWER]))?);
    }
    let (clone, task) = (median_micros(&clones) / 1e6, median_micros(&tasks) / 1e6);
    let ratio = task / clone;
    Ok(writeln!(
        std::io::stdout(),
        "work, {FILES} files: local clone {clone:.2} s, task {task:.2} s, {ratio:.1} clones"
    )?)
}
