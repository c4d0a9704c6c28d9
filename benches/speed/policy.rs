//! What rules cost a call, beside a relay that only copies bytes; and replay, beside `sha256sum`.

use std::hint::black_box;
use std::io::{Read as _, Write as _, stdout};
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Instant;
use std::{fs, iter};

use lodestar::guard::SessionId;
use lodestar::internals::{
    Call, Door, Facts, Home, Json, Project, Rulebook, Session, Setup, Status, Verdict,
};
use serde_json::{Value, json};

use crate::{Outcome, Scratch, lodestar};

const WORDS: [&str; 8] =
    ["payroll", "billing", "secrets", "deploy", "customer", "archive", "report", "backup"];

pub fn run() -> Outcome {
    let scratch = Scratch::new()?;
    let root = scratch.folder.path().canonicalize()?;
    fs::create_dir_all(root.join("app/src/core"))?;
    matching(&root)?;
    replay(&root)
}

fn matching(root: &Path) -> Outcome {
    let relay = round_trip("cat | cat | cat")? - round_trip("cat")?;
    writeln!(stdout(), "a byte relay adds {relay:.2} µs to a call\n")?;
    writeln!(stdout(), "{:12}{:>8}{:>16}{:>16}", "µs (relays)", "facts", "100 rules", "1,000 rules")?;
    let books = [Rulebook::new(&setup(root, 100)?)?, Rulebook::new(&setup(root, 1000)?)?];
    for (kind, call) in calls(0)? {
        let [small, _] = &books;
        write!(stdout(), "{kind:12}{:8.2}", micros(2000, || Facts::of(small, call.clone())))?;
        for book in &books {
            let facts = Facts::of(book, call.clone());
            let each = micros(2000, || book.policy.decide(&facts.subject(book)).0);
            write!(stdout(), "{each:9.2} ({:.2})", each / relay)?;
        }
        writeln!(stdout())?;
    }
    Ok(())
}

fn replay(root: &Path) -> Outcome {
    let setup = setup(root, 100)?;
    writeln!(stdout(), "\n{:32}{:>10}{:>12}{:>8}", "ms", "replay", "sha256sum", "ratio")?;
    for (name, rounds, result_bytes) in [("small", 8000, 100), ("large", 2000, 4096)] {
        let mut session = Session::open(setup.clone(), SessionId::lossy(name), Door::Probe)?;
        let result =
            Json::of(&json!({"content": [{"type": "text", "text": "word ".repeat(result_bytes / 5)}]}))?;
        for round in 0..rounds {
            for (_, call) in calls(round)? {
                if let Verdict::Permit(permit) = session.propose(call) {
                    drop(session.complete(permit.spend().1, Status::Success, Some(result.node())));
                }
            }
        }
        let files = [session.place().records(), session.place().content()];
        session.close();
        let mut replay = Command::new(lodestar());
        replay.args(["policy", "replay", name, "--config", "config.json"]).current_dir(root.join("app"));
        let replay = millis(replay.env_clear().env("HOME", root))?;
        let hash = millis(Command::new("sha256sum").args(files.iter().filter(|file| file.exists())))?;
        let what = format!("{} calls, {result_bytes} B results", rounds * 5);
        writeln!(stdout(), "{what:32}{replay:10.1}{hash:12.1}{:8.2}", replay / hash)?;
    }
    Ok(())
}

/// Rules of every kind, most for any tool, none of which the calls match; then one that allows.
fn setup(root: &Path, rules: usize) -> Outcome<Setup> {
    let rule = |(number, word): (usize, &&str)| {
        let word = format!("{word}{number}");
        let matches = match number % 7 {
            0 => json!({"tool": format!("mcp.{word}.*")}),
            1 => json!({"paths": [format!("**/{word}/**"), format!("*.{word}")]}),
            2 => json!({"tool": "builtin.*", "paths": format!("src/{word}/*.rs"), "access": "write"}),
            3 => json!({"hosts": format!("{word}.example.org")}),
            4 => json!({"arguments": {"query": {"regex": format!(r"from\s+{word}\b")}}}),
            5 => json!({"arguments": {"to": format!("*@{word}.example")}}),
            _ => json!({"tool": format!("mcp.bank.{word}"), "arguments": {"amount": {"min": number}}}),
        };
        json!({"match": matches, "effect": "deny", "reason": "it is off limits"})
    };
    let last = json!({"match": {}, "effect": "allow", "reason": "ordinary work"});
    let rules: Vec<Value> =
        WORDS.iter().cycle().take(rules - 1).enumerate().map(rule).chain(iter::once(last)).collect();
    let (app, home) = (root.join("app"), Home::new(&root.join(".lodestar"), root));
    fs::write(app.join("policy.json"), json!({"id": "bench", "version": "1", "rules": rules}).to_string())?;
    let grade = json!({"required_trust_level": 0, "reversibility": "reversible", "sandbox": "read"});
    let config =
        json!({"policy": {"file": "policy.json", "allow_unsigned": true}, "tool_defaults": {"mcp.*": grade}});
    fs::write(app.join("config.json"), config.to_string())?;
    Ok(Setup::named(home.clone(), Project::around(&app, &home), Path::new("config.json"))?)
}

fn calls(round: usize) -> Outcome<Vec<(&'static str, Call)>> {
    let calls = [
        ("read", "builtin.read", json!({"path": format!("src/core/module_{round}.rs")})),
        (
            "write",
            "builtin.write",
            json!({"path": format!("src/report_{round}.rs"), "content": "let x = 1;\n".repeat(20)}),
        ),
        ("fetch", "mcp.web.fetch", json!({"url": format!("https://docs.example.org/guide/{round}")})),
        (
            "query",
            "mcp.db.query",
            json!({"query": format!("select name, total from customers where id = {round}")}),
        ),
        (
            "mail",
            "mcp.mail.draft",
            json!({"to": ["ana@team.example", "bo@team.example"], "subject": "The weekly report"}),
        ),
    ];
    calls
        .into_iter()
        .map(|(kind, tool, arguments)| Ok((kind, Call::new(tool.into(), Json::of(&arguments)?))))
        .collect()
}

/// A relay is two more copies than the echo alone: one each way.
fn round_trip(pipeline: &str) -> Outcome<f64> {
    let mut child =
        Command::new("sh").args(["-c", pipeline]).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
    let (mut input, mut output) = child.stdin.take().zip(child.stdout.take()).ok_or("no pipes")?;
    let mut message = [b'x'; 200];
    let each = micros(2000, || input.write_all(&message).and_then(|()| output.read_exact(&mut message)));
    drop(input);
    child.wait()?;
    Ok(each)
}

fn millis(command: &mut Command) -> Outcome<f64> {
    let output = command.output()?;
    if !output.status.success() {
        return Err(String::from_utf8_lossy(&output.stderr).into());
    }
    Ok(micros(1, || command.output()) / 1000.0)
}

/// The time of one run, in the fastest of five batches.
fn micros<T>(batch: u32, mut run: impl FnMut() -> T) -> f64 {
    let time = |_| {
        let start = Instant::now();
        (0..batch).for_each(|_| drop(black_box(run())));
        start.elapsed().as_secs_f64() * 1e6 / f64::from(batch)
    };
    (0..5).map(time).fold(f64::INFINITY, f64::min)
}
