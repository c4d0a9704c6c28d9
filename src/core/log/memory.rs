//! The records that bear on beliefs without being calls.

use serde::{Deserialize, Serialize};

use super::Content;
use crate::core::approval::signing::{Signature, Statement};
use crate::core::model::belief::{BeliefId, Claim, Position, Quality};
use crate::core::model::{DecisionId, Digest, ProjectId, Scope, Sensitivity, Time, ToolName};

/// Claims that were imported, remembered, or seen by the library's own tools.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Noted {
    pub source: ToolName,
    pub scope: Scope,
    pub sensitivity: Sensitivity,
    pub assertions: Vec<Assertion>,
}

/// The agent was given a belief that is more sensitive than its session, which is as sensitive from here on.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Recalled {
    pub sensitivity: Sensitivity,
}

/// One claim, already redacted, and what kind of evidence there is for it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Assertion {
    pub claim: Claim,
    pub quality: Quality,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub origin: Option<String>,
    /// What sets it apart from its source's other claims, for calibration.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub class: Option<String>,
    /// Its source gives it no date, or says that it no longer holds.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub stale: bool,
    /// The signs of injection that the scanner found in it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub signs: Vec<String>,
}

impl Assertion {
    pub fn new(claim: Claim, quality: Quality) -> Self {
        Self { claim, quality, origin: None, class: None, stale: false, signs: Vec::new() }
    }
}

/// A person moved a belief. A move that raises trust counts only with a pinned key's signature,
/// which is checked each time that the belief is read.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Revised {
    pub(crate) body: Move,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) signature: Option<Signature>,
}

impl Revised {
    /// The belief that was moved.
    pub fn belief(&self) -> BeliefId {
        self.body.belief
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Move {
    pub project: ProjectId,
    pub belief: BeliefId,
    /// Of the claim as the person saw it, so that a store cannot put other words under the id.
    pub claim: Digest,
    pub to: Vec<Position>,
    pub reason: String,
    /// Moves take effect in this order, so recording an old one again undoes nothing.
    pub at: Time,
}

impl Statement for Move {
    const KIND: &'static str = "belief.move@1";
}

/// An agent said what it chose, and on the strength of which beliefs.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Declared {
    pub decision: DecisionId,
    pub question: String,
    pub choice: String,
    pub beliefs: Vec<BeliefId>,
}

/// A program's own note. Nothing is ever concluded from it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Emitted {
    pub kind: String,
    pub payload: Content,
}
