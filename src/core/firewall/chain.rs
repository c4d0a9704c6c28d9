//! The chain's records that each log record stands for.

use crate::core::log::event::{Completed, Decided};
use crate::core::log::{Event, Record};
use crate::core::model::chain::{
    Action, Belief, Claim, Decision, Evidence, Observation, Outcome, Quality, Security, Truth,
};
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

/// That a call happened is something Lodestar saw. What it said is only somebody's words, even from
/// a trusted tool.
pub fn beliefs(record: &Record) -> Vec<Belief> {
    let Some(seen) = observation(record) else { return Vec::new() };
    let mut beliefs = Vec::with_capacity(2);
    if let Event::Completed(completed) = &record.event {
        let statement = format!("{} was called, and ended in {}", seen.source, completed.status);
        beliefs.push(adopt(&seen, "call", statement, Quality::ToolResult));
    }
    if record.event.content().is_some() {
        let statement = format!("what {} said is true", seen.source);
        beliefs.push(adopt(&seen, "said", statement, Quality::ExternalDocument));
    }
    beliefs
}

fn adopt(seen: &Observation, aspect: &str, statement: String, quality: Quality) -> Belief {
    Belief {
        id: format!("{}.{aspect}", seen.seq),
        claim: Claim { statement, observation: seen.seq },
        evidence: Evidence { quality, source: seen.source.clone() },
        confidence: quality.weight(),
        truth: if quality.can_support() { Truth::Supported } else { Truth::Unverified },
        security: Security::Clean,
    }
}
