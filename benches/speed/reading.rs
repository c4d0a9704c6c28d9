//! Every command that reads logs: on a small session, a usual one and ten times that, and on as many
//! sessions. `sha256sum` over the same files is the floor.

use std::io::{Write as _, stdout};
use std::process::Stdio;
use std::{fs, io};

use serde_json::Value;

use crate::corpus::Corpus;
use crate::view::Dashboard;
use crate::{Outcome, Scratch, lodestar, median_micros, timed};

const RUNS: usize = 5;
/// `LAST` is the last action.
const COMMANDS: [&str; 15] = [
    "log list",
    "log show",
    "log verify",
    "log export",
    "report",
    "report -o report.html",
    "why LAST",
    "policy replay",
    "approve list",
    "memory recall --unverified parser",
    "memory rebuild",
    "harness calibrate",
    "doctor",
    FLOOR,
    VIEW,
];
const FLOOR: &str = "sha256sum";
const VIEW: &str = "view, to its first page";

/// One session of 200, 2,000 and 20,000 calls.
pub fn long() -> Outcome {
    let corpus = Corpus::load()?;
    table("calls in one session", [200, 2000, 20_000], |scratch, calls| {
        corpus.record(scratch, "s", calls).map(drop)
    })
}

/// 20, 200 and 2,000 sessions of 20 calls.
pub fn many() -> Outcome {
    let corpus = Corpus::load()?;
    table("sessions of 20 calls", [20, 200, 2000], |scratch, sessions| {
        (0..sessions).try_for_each(|number| corpus.record(scratch, &format!("s{number}"), 20).map(drop))
    })
}

fn table(title: &str, sizes: [usize; 3], fill: impl Fn(&Scratch, usize) -> Outcome) -> Outcome {
    let (mut out, mut projects) = (stdout(), Vec::new());
    for size in sizes {
        let scratch = Scratch::new()?;
        timed(scratch.command(lodestar()).args(["init", "--yes", "--client", "claude-code"]))?;
        fill(&scratch, size)?;
        projects.push((last_action(&scratch)?, scratch));
    }
    writeln!(
        out,
        "\n{:36}{}{:>10}",
        format!("ms, by {title}"),
        sizes.map(|size| format!("{size:10}")).concat(),
        "growth"
    )?;
    for line in COMMANDS {
        let times = projects.iter().map(|(action, scratch)| time(scratch, &line.replace("LAST", action)));
        let times = times.collect::<Outcome<Vec<_>>>()?;
        let growth = times.get(2).zip(times.get(1)).map_or(f64::NAN, |(large, usual)| large / usual);
        let cells: String = times.iter().map(|time| format!("{time:10.1}")).collect();
        writeln!(out, "{line:36}{cells}{growth:10.1}")?;
    }
    Ok(())
}

/// The median, in milliseconds.
fn time(scratch: &Scratch, line: &str) -> Outcome<f64> {
    let once = || {
        if line == VIEW {
            return Dashboard::open(scratch)?.first_page();
        }
        let mut command = scratch.command(if line == FLOOR { FLOOR.into() } else { lodestar() });
        if line == FLOOR {
            let files = fs::read_dir(scratch.project.join(".lodestar/events/app"))?;
            let files = files.map(|file| Ok(file?.path())).collect::<io::Result<Vec<_>>>()?;
            command.args(files.iter().filter(|file| file.is_file()));
        } else {
            command.args(line.split(' '));
        }
        timed(command.stdout(Stdio::null()))
    };
    Ok(median_micros(&(0..RUNS).map(|_| once()).collect::<Outcome<Vec<_>>>()?) / 1e3)
}

fn last_action(scratch: &Scratch) -> Outcome<String> {
    let shown = scratch.command(lodestar()).args(["log", "show", "--json"]).output()?.stdout;
    let records: Vec<Value> = serde_json::from_slice(&shown)?;
    let last = records.iter().rev().find_map(|record| record.pointer("/payload/action")?.as_str());
    Ok(last.ok_or("the log has no action")?.to_owned())
}
