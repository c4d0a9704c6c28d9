//! Running a pack's probes side by side, and telling of them in order.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

use serde::Serialize;

pub use super::executable::Cell;
use super::pack::{Body, Entry, Pack};
use super::scenario::ScenarioConfig;
use super::{Outcome, Status, executable};
use crate::core::config::Setup;
use crate::core::log::event::Assertion;
use crate::core::model::belief::{Claim, Quality};
use crate::core::model::{Door, SessionId};
use crate::core::session::{Session, SessionError};

pub struct Options {
    /// The user's own config, for the scenarios that run against it.
    pub setup: Option<Setup>,
    /// For each probe.
    pub timeout: Duration,
    /// What executable probes are given besides `PATH`.
    pub variables: Vec<(OsString, OsString)>,
    /// Needed only for a pack in a folder.
    pub cell: Option<Cell>,
    pub allow_skips: bool,
}

#[derive(Debug, Serialize)]
pub struct Run {
    pub pack: String,
    /// Whether something passed, nothing failed, and any skip was allowed.
    pub ok: bool,
    pub passed: usize,
    pub failed: usize,
    pub skipped: usize,
    pub duration_ms: u64,
    pub probes: Vec<Probed>,
}

#[derive(Debug, Serialize)]
pub struct Probed {
    pub name: String,
    #[serde(flatten)]
    pub outcome: Outcome,
    pub duration_ms: u64,
}

/// `told` hears of each probe as soon as all those before it have ended.
pub fn run(pack: &Pack, options: &Options, mut told: impl FnMut(&Probed)) -> Run {
    let (start, next) = (Instant::now(), AtomicUsize::new(0));
    // Probes spend much of their time waiting for the disk or for a child.
    let workers = 2 * std::thread::available_parallelism().map_or(1, usize::from);
    let mut probes = Vec::with_capacity(pack.probes.len());
    std::thread::scope(|scope| {
        let (done, results) = mpsc::channel();
        for done in std::iter::repeat_n(done, workers.min(pack.probes.len())) {
            let take =
                || Some(next.fetch_add(1, Ordering::Relaxed)).and_then(|at| Some((at, pack.probes.get(at)?)));
            scope.spawn(move || {
                std::iter::from_fn(take)
                    .try_for_each(|(at, entry)| done.send((at, probe(pack, entry, options))))
            });
        }
        let mut early = BTreeMap::new();
        for (at, probed) in results {
            early.insert(at, probed);
            while let Some(probed) = early.remove(&probes.len()) {
                told(&probed);
                probes.push(probed);
            }
        }
    });
    let count = |status| probes.iter().filter(|probed| probed.outcome.status == status).count();
    let [passed, failed, skipped] = [Status::Pass, Status::Fail, Status::Skip].map(count);
    let ok = passed > 0 && failed == 0 && (skipped == 0 || options.allow_skips);
    Run { pack: pack.name().to_owned(), ok, passed, failed, skipped, duration_ms: millis(start), probes }
}

fn probe(pack: &Pack, entry: &Entry, options: &Options) -> Probed {
    let start = Instant::now();
    let outcome = match entry.body.clone() {
        Body::Executable(file) => match (&pack.root, &options.cell) {
            (Some(root), Some(cell)) => {
                executable::run(&file, root, cell, &options.variables, options.timeout)
            }
            _ => Outcome::fail(["there is no sandbox to run it in"]),
        },
        Body::Rust(probe) => within(options.timeout, || probe.run()),
        Body::Scenario(scenario) => {
            let rules = ScenarioConfig {
                pack: pack.config.clone(),
                layer: pack.layer(),
                user: options.setup.clone(),
            };
            within(options.timeout, move || scenario.run(rules))
        }
    };
    Probed { name: entry.name.clone(), outcome, duration_ms: millis(start) }
}

/// A thread cannot be killed, so one that overruns is left behind.
fn within(timeout: Duration, run: impl FnOnce() -> Outcome + Send + 'static) -> Outcome {
    let (done, outcome) = mpsc::channel();
    std::thread::spawn(move || done.send(run()));
    outcome.recv_timeout(timeout).unwrap_or_else(|why| match why {
        RecvTimeoutError::Timeout => Outcome::fail([format!("it was still running after {timeout:?}")]),
        RecvTimeoutError::Disconnected => Outcome::fail(["it panicked"]),
    })
}

fn millis(since: Instant) -> u64 {
    since.elapsed().as_millis() as u64
}

impl Run {
    /// Logs each result as synthetic evidence, which can support no belief.
    pub fn record(&self, setup: Setup, id: SessionId) -> Result<(), SessionError> {
        let mut session = Session::open(setup, id, Door::Harness)?;
        let assertion = |probed: &Probed| {
            let claim = Claim::fact(
                format!("probe {}/{}", self.pack, probed.name),
                "ended in",
                probed.outcome.status.word(),
            );
            Assertion::new(claim, Quality::SyntheticProbe)
        };
        session
            .beliefs()
            .note(&"harness.probe_run".into(), &self.probes.iter().map(assertion).collect::<Vec<_>>())?;
        session.close();
        Ok(())
    }
}
