//! The chain's records that each log record stands for.

use crate::core::log::event::{Completed, Decided};
use crate::core::log::{Event, Record};
use crate::core::model::chain::{Action, Decision, Observation, Outcome};
use crate::core::model::{OutputTrust, Status};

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

/// What the record says reached the agent, if anything did.
pub fn observation(record: &Record) -> Option<Observation> {
    let (source, action, trust) = match &record.event {
        Event::Completed(done) if done.status != Status::Unknown => {
            (&done.tool, Some(&done.action), done.trust)
        }
        Event::Observed(observed) => (&observed.source, None, OutputTrust::Untrusted),
        _ => return None,
    };
    Some(Observation {
        seq: record.seq,
        source: source.clone(),
        action: action.cloned(),
        trust,
        at: record.time,
    })
}
