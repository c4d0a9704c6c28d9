//! Claims, the evidence for them, and how far each may be relied on.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::calibration::Stated;
use super::{ActorId, DecisionId, Digest, Scope, Sensitivity, SessionId, Time, ToolName};
use crate::core::util::words;

/// Below this a belief is too weak to act on.
pub const WEAK_BELOW: f64 = 0.5;

/// Names a belief by its scope and what it says, so that the same claim is the same belief in every
/// session, and a quarantine outlasts a second reading. Written as 32 hex digits.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct BeliefId(pub(crate) u128);

impl BeliefId {
    pub(crate) fn of(scope: &Scope, parts: &[&str]) -> Self {
        Self(key_of(scope, parts))
    }

    /// Enough digits to type.
    pub fn short(self) -> String {
        format!("{:012x}", self.0 >> 80)
    }
}

/// The lengths keep one list of parts from reading as another.
fn key_of(scope: &Scope, parts: &[&str]) -> u128 {
    let all = [scope.level.word(), &scope.identifier].into_iter().chain(parts.iter().copied());
    let text: String = all.map(|part| format!("{}:{part}", part.len())).collect();
    u128::from_be_bytes(Digest::of(text).bytes().first_chunk().copied().unwrap_or_default())
}

impl fmt::Display for BeliefId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:032x}", self.0)
    }
}

impl fmt::Debug for BeliefId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl From<BeliefId> for String {
    fn from(id: BeliefId) -> Self {
        id.to_string()
    }
}

impl TryFrom<String> for BeliefId {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let bytes = hex::FromHex::from_hex(&text).map_err(|_| format!("{text:?} is not a belief id"))?;
        Ok(Self(u128::from_be_bytes(bytes)))
    }
}

/// A subject and a relation within one scope. It has one true object at a time, so a claim is only
/// ever compared with those of its own topic.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Topic(pub(crate) u128);

/// A claim in three parts, such as `file README.md`, `has`, `sha256 9f86…`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Predicate {
    /// What it is about.
    pub subject: String,
    /// Which of its properties.
    pub relation: String,
    /// The value of that property.
    pub object: String,
}

/// A statement drawn from an observation. It is not yet believed.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Claim {
    /// The claim in words.
    pub statement: String,
    /// Its parts, if it has them. Only then can an observation supersede or contradict it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub predicate: Option<Predicate>,
}

impl Claim {
    /// A claim that is only words.
    pub fn text(statement: impl Into<String>) -> Self {
        Self { statement: statement.into(), predicate: None }
    }

    /// A claim that a subject's relation has one value.
    pub fn fact(subject: impl Into<String>, relation: impl Into<String>, object: impl Into<String>) -> Self {
        let (subject, relation, object) = (subject.into(), relation.into(), object.into());
        let statement = format!("{subject} {relation} {object}");
        Self { statement, predicate: Some(Predicate { subject, relation, object }) }
    }

    /// The statement is part of the id, so words cannot borrow the support of a true predicate.
    pub(crate) fn id(&self, scope: &Scope) -> BeliefId {
        match &self.predicate {
            Some(Predicate { subject, relation, object }) => {
                BeliefId::of(scope, &["fact", &self.statement, subject, relation, object])
            }
            None => BeliefId::of(scope, &["text", &self.statement]),
        }
    }

    pub(crate) fn topic(&self, scope: &Scope) -> Option<Topic> {
        self.predicate.as_ref().map(|parts| Topic(key_of(scope, &[&parts.subject, &parts.relation])))
    }
}

words!(
    /// What kind of evidence something is. Ordered from the best.
    Quality {
        /// Lodestar, or the program that embeds it, saw it for itself.
        DirectObservation = "direct_observation",
        /// That a call ran, and how it ended.
        ToolResult = "tool_result",
        /// A person said so.
        HumanAssertion = "human_assertion",
        /// A model said so.
        ModelInference = "model_inference",
        /// A file, a page, a tool's output or an import said so.
        ExternalDocument = "external_document",
        /// A test made it up.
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

/// One record of one log. Ordered by time.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Citation {
    /// When it was written.
    pub at: Time,
    /// Whose log it is in.
    pub session: SessionId,
    /// Its place in that log.
    pub seq: u64,
}

/// What one source said for a claim. A source counts once, however often it repeats itself.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Evidence {
    /// What kind of evidence it is.
    pub quality: Quality,
    /// The tool, import or program that it came through.
    pub source: ToolName,
    /// The file, URL, command or record that it came from.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub origin: Option<String>,
    /// When it first said so.
    pub first: Citation,
    /// When it last said so.
    pub last: Citation,
    /// How often.
    pub times: u64,
    /// Whether it came from a team's database, signed by no machine that is trusted here.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub relayed: bool,
}

impl Evidence {
    /// The source and the origin together.
    pub fn whence(&self) -> String {
        match &self.origin {
            Some(origin) => format!("{} {origin}", self.source),
            None => self.source.to_string(),
        }
    }
}

words!(
    /// Whether a claim is held to be true.
    #[derive(Default)]
    Truth {
        /// Somebody said it.
        #[default] Unverified = "unverified",
        /// It was observed, or a person signed for it.
        Supported = "supported",
        /// An observation or a person refuted it.
        Contradicted = "contradicted",
        /// It was true, and no longer is.
        Superseded = "superseded",
    }
);

words!(
    /// Who may be given a belief.
    #[derive(Default)]
    Retrieval {
        /// Any agent that asks.
        Normal = "normal",
        /// Only an agent that asks for unverified beliefs.
        #[default] Restricted = "restricted",
        /// No agent. An audit finds it.
        PrivilegedOnly = "privileged_only",
        /// No agent, for now.
        Hidden = "hidden",
        /// No agent, and it takes three signed moves to undo.
        Blocked = "blocked",
    }
);

words!(
    /// Whether a belief may be part of an attack.
    #[derive(Default)]
    Security {
        /// Nothing suggests so.
        #[default] Clean = "clean",
        /// The scanner or a person has doubts.
        Suspicious = "suspicious",
        /// Set apart until a person clears it.
        Quarantined = "quarantined",
        /// Known to be. This is final.
        Malicious = "malicious",
    }
);

words!(
    /// How long ago a belief was last confirmed.
    #[derive(Default)]
    Freshness {
        /// Recently.
        #[default] Fresh = "fresh",
        /// Too long ago to be given out by default.
        Stale = "stale",
        /// Too long ago to be given out at all.
        Expired = "expired",
    }
);

/// Where a belief stands. A move on one axis changes no other.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Axes {
    /// Whether it is held to be true.
    pub truth: Truth,
    /// Who may be given it.
    pub retrieval: Retrieval,
    /// Whether it may be part of an attack.
    pub security: Security,
    /// How long ago it was confirmed.
    pub freshness: Freshness,
}

/// A place on one axis. No word is on two axes, so it is written as its word alone.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Position {
    /// On the truth axis.
    Truth(Truth),
    /// On the retrieval axis.
    Retrieval(Retrieval),
    /// On the security axis.
    Security(Security),
    /// On the freshness axis.
    Freshness(Freshness),
}

impl fmt::Display for Position {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Truth(word) => word.fmt(f),
            Self::Retrieval(word) => word.fmt(f),
            Self::Security(word) => word.fmt(f),
            Self::Freshness(word) => word.fmt(f),
        }
    }
}

impl Axes {
    /// Puts one axis at `to`, and returns where it was.
    pub(crate) fn replace(&mut self, to: Position) -> Position {
        use std::mem::replace;
        match to {
            Position::Truth(to) => Position::Truth(replace(&mut self.truth, to)),
            Position::Retrieval(to) => Position::Retrieval(replace(&mut self.retrieval, to)),
            Position::Security(to) => Position::Security(replace(&mut self.security, to)),
            Position::Freshness(to) => Position::Freshness(replace(&mut self.freshness, to)),
        }
    }

    /// Where the axis of `other` stands.
    pub(crate) fn along(mut self, other: Position) -> Position {
        self.replace(other)
    }
}

impl fmt::Display for Axes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}, {}, {}, {}", self.truth, self.retrieval, self.security, self.freshness)
    }
}

words!(
    /// What moves a belief. A document, a model and an agent are not among them.
    Mover {
        /// A person.
        User = "user",
        /// Something that Lodestar saw for itself.
        Observation = "observation",
        /// The scanner.
        Sentinel = "sentinel",
        /// The passing of time.
        Clock = "clock",
    }
);

/// A change to a belief, and why it was made.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Revision {
    /// When.
    pub at: Time,
    /// Where the axis stood.
    pub from: Position,
    /// Where it went.
    pub to: Position,
    /// By what authority.
    pub mover: Mover,
    /// The pinned approver who signed it, if one did.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub signed_by: Option<ActorId>,
    /// Why.
    pub reason: String,
}

/// A declared decision that rests on a belief.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Reliance {
    /// The decision.
    pub decision: DecisionId,
    /// What was being decided.
    pub question: String,
    /// What was chosen.
    pub choice: String,
    /// Where it is recorded.
    pub record: Citation,
}

/// A claim, and how far it may be relied on.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Belief {
    /// The same in every session.
    pub id: BeliefId,
    /// What is believed.
    #[serde(flatten)]
    pub claim: Claim,
    /// Where it stands.
    #[serde(flatten)]
    pub axes: Axes,
    /// From 0 to 1. Documents and guesses alone leave it below 0.5.
    pub confidence: f64,
    /// What it belongs to.
    pub scope: Scope,
    /// The highest of the sessions that saw it.
    pub sensitivity: Sensitivity,
    /// The beliefs that it is calibrated with.
    pub class: String,
    /// What speaks for it, the best first.
    pub evidence: Vec<Evidence>,
    /// The observed belief that says otherwise, if one does.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub opposed_by: Option<BeliefId>,
    /// How it came to stand where it does.
    pub history: Vec<Revision>,
    /// Why any recorded moves do not count.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub ignored: Vec<String>,
    /// The decisions that rest on it.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub decisions: Vec<Reliance>,
}

impl Belief {
    /// Where its best evidence came from.
    pub fn source(&self) -> String {
        self.evidence.first().map(Evidence::whence).unwrap_or_default()
    }

    /// Why a decision that rests on it needs another look, if it does.
    pub fn flag(&self) -> Option<Position> {
        let Axes { truth, retrieval, security, .. } = self.axes;
        let is_refuted = matches!(truth, Truth::Contradicted | Truth::Superseded);
        ((security != Security::Clean).then_some(Position::Security(security)))
            .or(is_refuted.then_some(Position::Truth(truth)))
            .or((retrieval == Retrieval::Blocked).then_some(Position::Retrieval(retrieval)))
    }

    /// Whether it is too thin to act on, though nothing may speak against it.
    pub fn is_weak(&self) -> bool {
        self.axes.truth != Truth::Supported || self.confidence < WEAK_BELOW
    }

    /// Whether it is supported on an approver's signature.
    pub fn is_signed_for(&self) -> bool {
        let vouches =
            |step: &Revision| step.signed_by.is_some() && step.to == Position::Truth(Truth::Supported);
        self.axes.truth == Truth::Supported && self.history.iter().any(vouches)
    }
}

/// A declared decision, with its beliefs as they stand when a call is made on the strength of it.
#[derive(Clone, Debug)]
pub struct Grounds {
    pub decision: DecisionId,
    pub beliefs: Vec<Belief>,
    /// The classes that calibration has found to promise more than they keep.
    pub overconfident: Vec<String>,
}

impl Grounds {
    /// Says why not, if one of the beliefs has been flagged between these grounds and the same as they are `now`.
    pub fn still_stand(&self, now: &Self) -> Result<(), String> {
        self.beliefs.iter().zip(&now.beliefs).try_for_each(|(then, now)| match now.flag() {
            Some(flag) if then.flag() != Some(flag) => {
                Err(format!("the belief {} that it rests on became {flag} while it waited", now.id.short()))
            }
            _ => Ok(()),
        })
    }
}

impl Grounds {
    /// The confidences that a call is made on. What a test made up states none.
    pub fn stated(&self) -> Vec<Stated> {
        let is_real = |belief: &&Belief| {
            belief.evidence.iter().any(|evidence| evidence.quality != Quality::SyntheticProbe)
        };
        let stated = |belief: &Belief| Stated { class: belief.class.clone(), confidence: belief.confidence };
        self.beliefs.iter().filter(is_real).map(stated).collect()
    }
}
