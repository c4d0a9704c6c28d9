//! The chain from what was seen to what was done:
//! Observation → Claim → Evidence → Belief → Decision → Action → Outcome → Revision.
//!
//! These are not stored. They are worked out from the log, so a call costs two lines however many
//! of them it yields. An observation is the record of a result, or of other content, itself.
//! Claims, evidence, beliefs and revisions are in [`belief`](super::belief).

use serde::Serialize;

use super::{ActionId, ActorId, Effect, Finding, Grade, Status, Time, ToolName};

/// What the gate made of a call.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Decision {
    pub action: ActionId,
    pub verdict: Effect,
    pub findings: Vec<Finding>,
}

/// A call that was proposed.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Action {
    pub id: ActionId,
    pub tool: ToolName,
    pub grade: Grade,
    pub ungraded: bool,
    pub proposed_by: ActorId,
    pub at: Time,
}

/// How a call that ran ended.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Outcome {
    pub action: ActionId,
    pub status: Status,
    pub duration_ms: u64,
}
