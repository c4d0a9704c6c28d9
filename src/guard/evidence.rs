//! From what the loop saw to claims.

use serde_json::Value;

use crate::core::log::event::Assertion;
use crate::core::model::belief::{Claim, Quality};

/// Something that reached the loop: a tool's result, or what the program ingests.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Observation {
    /// The tool, or the program's name for where it came from.
    pub source: String,
    /// The arguments of the call that it answers, or null.
    pub arguments: Value,
    /// What it says. A linker is given it redacted.
    pub content: Value,
    /// The best evidence that it can be for anything.
    pub quality: Quality,
    /// The claim that the program made of it, if any.
    pub claim: Option<Claim>,
}

impl Observation {
    /// Somebody else's words, such as a page or a search hit. It counts as an untrusted read.
    pub fn document(source: impl Into<String>, content: impl Into<Value>) -> Self {
        let (source, content) = (source.into(), content.into());
        Self { source, arguments: Value::Null, content, quality: Quality::ExternalDocument, claim: None }
    }

    /// What a model concluded. It stays unverified.
    pub fn inferred(source: impl Into<String>, claim: Claim) -> Self {
        Self::of_claim(source.into(), claim, Quality::ModelInference)
    }

    /// What the program's own code saw. It is supported, and supersedes what was seen of its topic before.
    pub fn observed(source: impl Into<String>, claim: Claim) -> Self {
        Self::of_claim(source.into(), claim, Quality::DirectObservation)
    }

    fn of_claim(source: String, claim: Claim, quality: Quality) -> Self {
        Self { quality, ..Self::document(source, claim.statement.as_str()) }.claiming(claim)
    }

    fn claiming(self, claim: Claim) -> Self {
        Self { claim: Some(claim), ..self }
    }
}

/// A claim, and what evidence an observation is for it.
#[derive(Clone, Debug)]
pub struct Link {
    /// What is claimed.
    pub claim: Claim,
    /// If this is better than the observation's own, the observation's counts: no linker can promote a
    /// document.
    pub quality: Quality,
    /// Where exactly it came from, such as a file and a line. Each origin counts as one source.
    pub origin: Option<String>,
}

/// Draws claims from observations. It runs once, and its claims are logged, so the beliefs can be rebuilt
/// without it.
///
/// ```
/// use lodestar::guard::{Claim, Link, Linker, Observation, Quality};
///
/// /// Each heading of a page is a claim that the page covers it.
/// struct Headings;
///
/// impl Linker for Headings {
///     fn link(&self, page: &Observation) -> Vec<Link> {
///         let headings = page.content.as_str().unwrap_or_default().lines().filter_map(|line| line.strip_prefix("# "));
///         let claim = |heading| Claim::text(format!("{} covers {heading}", page.source));
///         headings.map(|heading| Link { claim: claim(heading), quality: Quality::ExternalDocument, origin: None }).collect()
///     }
/// }
/// # assert_eq!(Headings.link(&Observation::document("guide", "# Setup\ntext"))[0].claim.statement, "guide covers Setup");
/// ```
pub trait Linker: Send + Sync {
    /// The claims that an observation bears on.
    fn link(&self, observation: &Observation) -> Vec<Link>;
}

/// The default: the program's own claim, and nothing more.
pub(super) struct AsGiven;

impl Linker for AsGiven {
    fn link(&self, observation: &Observation) -> Vec<Link> {
        let link = |claim| Link { claim, quality: observation.quality, origin: None };
        observation.claim.clone().map(link).into_iter().collect()
    }
}

pub(super) fn assertions(linker: &dyn Linker, observation: &Observation) -> Vec<Assertion> {
    let assertion = |Link { claim, quality, origin }| Assertion {
        origin,
        // Qualities are ordered from the best.
        ..Assertion::new(claim, quality.max(observation.quality))
    };
    linker.link(observation).into_iter().map(assertion).collect()
}
