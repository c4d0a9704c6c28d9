//! The chain from what was seen to what was done:
//! Observation → Claim → Evidence → Belief → Decision → Action → Outcome → Revision.
//!
//! These are not stored. They are worked out from the log, so a call costs two lines however many
//! of them it yields.

use serde::{Deserialize, Serialize};

use super::{ActionId, ActorId, Effect, Finding, Grade, OutputTrust, Status, Time, ToolName, words};

/// Something that reached the agent.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Observation {
    /// The sequence number of the record that holds it.
    pub seq: u64,
    pub source: ToolName,
    /// The call that it answers, if any.
    pub action: Option<ActionId>,
    pub trust: OutputTrust,
    pub at: Time,
}

/// A statement drawn from an observation. It is not yet believed.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Claim {
    pub statement: String,
    pub observation: u64,
}

/// What a claim rests on.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Evidence {
    pub quality: Quality,
    pub source: ToolName,
}

words!(
    /// Ordered from the best.
    Quality {
        DirectObservation = "direct_observation",
        ToolResult = "tool_result",
        HumanAssertion = "human_assertion",
        ModelInference = "model_inference",
        ExternalDocument = "external_document",
        SyntheticProbe = "synthetic_probe",
    }
);

impl Quality {
    /// The confidence that one unopposed piece of such evidence warrants.
    pub fn weight(self) -> f64 {
        match self {
            Self::DirectObservation => 0.95,
            Self::ToolResult => 0.85,
            Self::HumanAssertion => 0.7,
            Self::ModelInference => 0.4,
            Self::ExternalDocument => 0.3,
            Self::SyntheticProbe => 0.0,
        }
    }

    /// Whether such evidence can ever make a belief supported. Documents and guesses cannot, however
    /// many agree.
    pub fn can_support(self) -> bool {
        match self {
            Self::DirectObservation | Self::ToolResult | Self::HumanAssertion => true,
            Self::ModelInference | Self::ExternalDocument | Self::SyntheticProbe => false,
        }
    }
}

words!(Truth {
    Unverified = "unverified",
    Supported = "supported",
    Contradicted = "contradicted",
    Superseded = "superseded",
});

words!(Security { Clean = "clean", Suspicious = "suspicious", Quarantined = "quarantined", Malicious = "malicious" });

/// A claim, and how far it may be relied on.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Belief {
    pub id: String,
    pub claim: Claim,
    pub evidence: Evidence,
    pub confidence: f64,
    pub truth: Truth,
    pub security: Security,
}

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

/// A change to a belief, and why it was made.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Revision {
    pub belief: String,
    pub axis: String,
    pub from: String,
    pub to: String,
    pub reason: String,
}
