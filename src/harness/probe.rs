//! What every kind of probe comes down to.

use std::io::Write as _;
use std::process::ExitCode;

use serde::Serialize;

use crate::core::util::{text, words};

/// The exit code by which an executable probe says that it could not run.
pub(super) const SKIP_CODE: u8 = 77;

/// One invariant, checked by Rust code.
pub trait Probe: Send + Sync {
    /// In kebab case, as the manifest has it.
    fn name(&self) -> &str;

    /// What it asserts, and what it does not claim.
    fn description(&self) -> &str;

    /// Checks the invariant.
    fn run(&self) -> Outcome;
}

words!(
    /// How a probe ended.
    Status {
        /// The invariant holds.
        Pass = "pass",
        /// It does not, or the probe broke.
        Fail = "fail",
        /// The probe could not run. That fails a run unless skips are allowed.
        Skip = "skip",
    }
);

/// What a probe found.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Outcome {
    /// Whether the invariant holds.
    pub status: Status,
    /// Lines for whoever reads the run. For a failure: what was expected, and what happened.
    pub details: Vec<String>,
}

impl Outcome {
    /// The invariant holds.
    pub fn pass() -> Self {
        Self { status: Status::Pass, details: Vec::new() }
    }

    /// It does not.
    pub fn fail(details: impl IntoIterator<Item = impl ToString>) -> Self {
        Self { status: Status::Fail, details: details.into_iter().map(|line| line.to_string()).collect() }
    }

    /// Something that the probe needs is missing.
    pub fn skip(reason: impl ToString) -> Self {
        Self { status: Status::Skip, details: vec![reason.to_string()] }
    }
}

/// Runs a probe as a program: prints its outcome, and gives the exit code that `harness run` reads.
pub fn main(probe: &impl Probe) -> ExitCode {
    let Outcome { status, details } = probe.run();
    let details: String = details.iter().map(|line| format!("  {}\n", text::one_line(line))).collect();
    // The exit code is the answer, whether or not anyone is reading.
    let _ = write!(std::io::stdout(), "{} {}\n{details}", status.word().to_uppercase(), probe.name());
    match status {
        Status::Pass => ExitCode::SUCCESS,
        Status::Fail => ExitCode::FAILURE,
        Status::Skip => ExitCode::from(SKIP_CODE),
    }
}
