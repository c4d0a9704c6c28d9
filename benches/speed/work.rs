//! The controller's own time on repositories of three sizes, beside a local clone of each. Its workers do next
//! to nothing, and the whole of `work run` is counted.

use std::fs;
use std::io::Write as _;

use super::{Outcome, Scratch, median_micros, timed};

const ROUNDS: usize = 3;
const REVIEWER: &str = r#"cmd:echo '{"decision": "APPROVE", "reason": "measured"}'"#;

pub fn run() -> Outcome {
    [100, 5000, 50_000].into_iter().try_for_each(on_repository)
}

fn on_repository(files: usize) -> Outcome {
    let scratch = Scratch::new()?;
    for at in 0..files {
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
        task.args(["work", "run", "--goal", "Add a file", "--allow", "src/m0", "--verify", "true"]);
        tasks.push(timed(task.args(["--builder", "cmd:tee src/m0/new.txt", "--reviewer", REVIEWER]))?);
    }
    let (clone, task) = (median_micros(&clones) / 1e6, median_micros(&tasks) / 1e6);
    let ratio = task / clone;
    Ok(writeln!(
        std::io::stdout(),
        "work, {files} files: local clone {clone:.3} s, task {task:.3} s, {ratio:.1} clones"
    )?)
}
