//! How long `lodestar memory` takes, as whole commands, over a large memory.
//!
//!     cargo bench --bench memory             100,000 beliefs
//!     cargo bench --bench memory -- N        N beliefs

use std::error::Error;
use std::io::{Write as _, stdout};
use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};

use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt as _, SeedableRng as _};
use serde_json::{Value, json};

type Outcome<T = ()> = Result<T, Box<dyn Error>>;

const RUNS: usize = 9;

fn main() -> Outcome {
    let beliefs = std::env::args().find_map(|arg| arg.parse().ok()).unwrap_or(100_000);
    let folder = tempfile::tempdir()?;
    let root = folder.path();
    std::fs::write(root.join("export.json"), export(beliefs).to_string())?;
    run(root, "approve keygen --approver alice")?;
    writeln!(stdout(), "{beliefs} beliefs")?;
    report("import and index", run(root, "memory import export.json")?.0)?;

    let found: Value = serde_json::from_slice(&run(root, "memory recall --unverified --json note7")?.1)?;
    let id = found.pointer("/beliefs/0/id").and_then(Value::as_str).ok_or("recall found nothing")?;
    report("promote", run(root, &format!("memory promote {id}"))?.0)?;
    for (what, line) in [
        ("start-up alone", "--version"),
        ("recall, a rare word", "memory recall --unverified note12345"),
        ("recall, three words", "memory recall --unverified word17 word230 word4000"),
        ("recall, all match", "memory recall --unverified user"),
        ("recall, one supported", "memory recall user"),
        ("show", &format!("memory show {id}")),
    ] {
        let mut times = (0..RUNS).map(|_| Ok(run(root, line)?.0)).collect::<Outcome<Vec<_>>>()?;
        report(what, *times.select_nth_unstable(RUNS / 2).1)?;
    }
    report("rebuild", run(root, "memory rebuild")?.0)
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

fn run(root: &Path, line: &str) -> Outcome<(Duration, Vec<u8>)> {
    let mut command = Command::new(env!("CARGO_BIN_EXE_lodestar"));
    command.args(line.split(' ')).current_dir(root).env_clear().env("HOME", root.join("home"));
    let start = Instant::now();
    let output = command.output()?;
    if !output.status.success() {
        return Err(format!("{line}: {}", String::from_utf8_lossy(&output.stderr)).into());
    }
    Ok((start.elapsed(), output.stdout))
}

fn report(what: &str, time: Duration) -> Outcome {
    Ok(writeln!(stdout(), "{what:24}{:8.1} ms", time.as_secs_f64() * 1e3)?)
}
