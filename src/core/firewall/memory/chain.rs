//! The chain's records that each log record stands for.

use crate::core::log::Record;
use crate::core::log::event::{Completed, Decided};
use crate::core::model::chain::{Action, Decision, Outcome};

pub fn action(record: &Record, decided: &Decided) -> Action {
    Action {
        id: decided.action.clone(),
        tool: decided.tool.clone(),
        grade: decided.grade.clone(),
        ungraded: decided.ungraded,
        proposed_by: record.actor.clone(),
        at: record.time,
    }
}

pub fn decision(decided: &Decided) -> Decision {
    Decision { action: decided.action.clone(), verdict: decided.verdict, findings: decided.findings.clone() }
}

pub fn outcome(completed: &Completed) -> Outcome {
    Outcome { action: completed.action.clone(), status: completed.status, duration_ms: completed.duration_ms }
}
