//! A call through the library, to a tool that only hands over a text, beside hashing that text.

use std::hint::black_box;
use std::io::{Write as _, stdout};
use std::sync::Arc;
use std::time::{Duration, Instant};

use lodestar::guard::{
    self, BoxError, Grade, Guard, Level, NoPreconditions, Output, Policy, Required, Scope, ScopeLevel,
    Sensitivity, Tool,
};
use serde_json::json;
use sha2::{Digest as _, Sha256};

use crate::corpus::Corpus;
use crate::{Outcome, Scratch, growth, median_micros};

/// The bytes in each result, and the calls in the session.
const CASES: [(usize, usize); 4] = [(100, 20_000), (4 << 10, 20_000), (64 << 10, 2000), (1 << 20, 100)];

pub fn run() -> Outcome {
    let corpus = Corpus::load()?;
    let text: String = (0..2000).map(|number| corpus.call(number).2).collect();
    writeln!(stdout(), "{:14}{:>10}{:>10}{:>20}", "median µs", "a call", "hashing", "last tenth / first")?;
    for (bytes, calls) in CASES {
        let pieces = text.as_bytes().chunks_exact(bytes).take(1000);
        let pieces: Arc<[String]> = pieces.map(|piece| String::from_utf8_lossy(piece).into_owned()).collect();
        let hash = |piece: &String| {
            let since = Instant::now();
            black_box(Sha256::digest(piece));
            since.elapsed()
        };
        let floor = median_micros(&pieces.iter().map(hash).collect::<Vec<_>>());
        let times = session(&Scratch::new()?, pieces, calls).map_err(|error| error.to_string())?;
        let growth = growth(&times);
        writeln!(
            stdout(),
            "{:14}{:10.1}{floor:10.1}{growth:20.2}",
            format!("{bytes} B"),
            median_micros(&times)
        )?;
    }
    Ok(())
}

fn session(scratch: &Scratch, pieces: Arc<[String]>, calls: usize) -> Result<Vec<Duration>, BoxError> {
    let read = Tool::new("read", Grade::usual(Level::L0), move |call| {
        let number: usize = call.text("path")?.trim_matches(char::is_alphabetic).parse()?;
        Ok(Output::new(pieces.get(number % pieces.len()).ok_or("no text")?.as_str()))
    });
    let run = guard::wrap(guard_in(scratch)?.tool(read), |context| {
        let call = |number| {
            let (arguments, since) = (json!({"path": format!("file{number}")}), Instant::now());
            context.call_tool("read", arguments).map(|_| since.elapsed())
        };
        (0..calls).map(call).collect::<Result<Vec<_>, _>>()
    })?;
    Ok(run.result)
}

pub fn guard_in(scratch: &Scratch) -> Result<Guard, BoxError> {
    let guard = Guard::new(Required {
        project: "app".parse()?,
        actor: "bench".parse()?,
        scope: Scope { level: ScopeLevel::Project, identifier: "app".into() },
        sensitivity: Sensitivity::Internal,
        policy: Policy::Builtin,
        preconditions: Box::new(NoPreconditions),
    });
    Ok(guard.root(&scratch.project).home(scratch.folder.path().join("home")))
}
