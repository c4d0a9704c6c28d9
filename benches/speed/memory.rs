//! How long `lodestar memory` takes, as whole commands, over a small memory, a large one and ten times that.

use std::io::{Write as _, stdout};
use std::time::Duration;

use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt as _, SeedableRng as _};
use serde_json::{Value, json};

use crate::{Outcome, Scratch, lodestar, timed};

const RUNS: usize = 9;

pub fn run() -> Outcome {
    [1000, 10_000, 100_000].into_iter().try_for_each(over)
}

fn over(beliefs: usize) -> Outcome {
    let scratch = Scratch::new()?;
    let time = |line: &str| timed(scratch.command(lodestar()).args(line.split(' ')));
    std::fs::write(scratch.project.join("export.json"), export(beliefs).to_string())?;
    time("approve keygen --approver alice")?;
    writeln!(stdout(), "{beliefs} beliefs")?;
    report("import and index", time("memory import export.json")?)?;

    let found =
        scratch.command(lodestar()).args(["memory", "recall", "--unverified", "--json", "note7"]).output()?;
    let found: Value = serde_json::from_slice(&found.stdout)?;
    let id = found.pointer("/beliefs/0/id").and_then(Value::as_str).ok_or("recall found nothing")?;
    report("promote", time(&format!("memory promote {id}"))?)?;
    for (what, line) in [
        ("start-up alone", "--version"),
        ("recall, a rare word", "memory recall --unverified note345"),
        ("recall, three words", "memory recall --unverified word17 word230 word4000"),
        ("recall, all match", "memory recall --unverified user"),
        ("recall, one supported", "memory recall user"),
        ("show", &format!("memory show {id}")),
    ] {
        let mut times = (0..RUNS).map(|_| time(line)).collect::<Outcome<Vec<_>>>()?;
        report(what, *times.select_nth_unstable(RUNS / 2).1)?;
    }
    report("rebuild", time("memory rebuild")?)
}

/// Twenty words a memory, of which one is in all of them and one in no other.
fn export(beliefs: usize) -> Value {
    let mut random = Xoshiro256PlusPlus::seed_from_u64(7);
    let memory = |number| {
        let words: Vec<_> = (0..18).map(|_| format!("word{}", random.random_range(0..20_000))).collect();
        json!({"id": number, "memory": format!("user note{number} {}", words.join(" ")), "created_at": "2026-01-01"})
    };
    json!({"results": (0..beliefs).map(memory).collect::<Vec<_>>()})
}

fn report(what: &str, time: Duration) -> Outcome {
    Ok(writeln!(stdout(), "{what:24}{:8.1} ms", time.as_secs_f64() * 1e3)?)
}
