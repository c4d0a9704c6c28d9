//! What may be given to an agent, and what is held back.

use serde::Serialize;

use super::store::Query;
use super::{Memory, MemoryError};
use crate::core::model::belief::{Axes, Belief, Freshness, Retrieval, Security, Truth};
use crate::core::model::{OutputTrust, Scope, Sensitivity};

/// Which beliefs a recall may return.
#[derive(Clone, Debug)]
pub struct ContextPolicy {
    /// How far beyond supported beliefs it goes.
    pub reach: Reach,
    /// Nothing more sensitive is returned.
    pub ceiling: Sensitivity,
    /// Only this scope, if one is given.
    pub scope: Option<Scope>,
    /// The most that are returned.
    pub limit: usize,
}

/// How far beyond supported beliefs a recall goes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Reach {
    /// Supported, clean, fresh and open to normal retrieval.
    #[default]
    Trusted,
    /// Also what is unverified, restricted or stale, but never what is flagged, hidden or expired.
    Unverified,
    /// Everything, for a person's audit. No door gives this to an agent.
    Audit,
}

impl Default for ContextPolicy {
    fn default() -> Self {
        Self { reach: Reach::default(), ceiling: Sensitivity::Internal, scope: None, limit: 20 }
    }
}

impl ContextPolicy {
    /// Whether a belief may be returned.
    pub fn admits(&self, belief: &Belief) -> bool {
        self.covers(belief) && self.reach.admits(belief.axes)
    }

    fn covers(&self, belief: &Belief) -> bool {
        belief.sensitivity <= self.ceiling && self.scope.as_ref().is_none_or(|scope| *scope == belief.scope)
    }

    /// Whether a belief is contradicted, and could be asked for if it were not.
    fn admits_as_contradiction(&self, belief: &Belief) -> bool {
        let otherwise = Axes { truth: Truth::Unverified, ..belief.axes };
        belief.axes.truth == Truth::Contradicted && self.covers(belief) && Reach::Unverified.admits(otherwise)
    }
}

impl Reach {
    fn admits(self, axes: Axes) -> bool {
        use {Freshness as F, Retrieval as R, Security as S, Truth as T};
        let Axes { truth, retrieval, security, freshness } = axes;
        match self {
            Self::Trusted => {
                (truth, retrieval, security, freshness) == (T::Supported, R::Normal, S::Clean, F::Fresh)
            }
            Self::Unverified => matches!(
                (truth, retrieval, security, freshness),
                (T::Supported | T::Unverified, R::Normal | R::Restricted, S::Clean, F::Fresh | F::Stale)
            ),
            Self::Audit => true,
        }
    }
}

/// The answer to a recall.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Recalled {
    /// What the policy admits, the best match first.
    pub beliefs: Vec<Belief>,
    /// Refuted beliefs that bear on the question, kept apart so that none is taken for true.
    pub contradictions: Vec<Belief>,
    /// How many matches were passed over because they are only something that was read or said.
    pub unverified_withheld: usize,
}

impl Recalled {
    /// How the agent's reading of this counts. Even an observed belief has a file's or a branch's
    /// name in it, which anyone may have chosen, so only what a person signed for vouches for anything.
    pub(crate) fn trust(&self) -> OutputTrust {
        // A signature does not cover the name of a belief's source, which is recalled with it.
        let vouches = |belief: &Belief| {
            belief.is_signed_for() && !belief.evidence.first().is_some_and(|best| best.relayed)
        };
        if self.beliefs.iter().chain(&self.contradictions).all(vouches) {
            OutputTrust::Trusted
        } else {
            OutputTrust::Untrusted
        }
    }
}

impl Memory {
    /// With an empty query and the default reach, this is the world model: all that is supported now.
    pub fn recall(&self, query: &str, policy: &ContextPolicy) -> Result<Recalled, MemoryError> {
        let mut hits = self.search(&Query::new(query))?;
        let matches = hits.len();
        hits.retain(|hit| policy.reach != Reach::Trusted || !hit.is_hearsay);
        let mut contradictions = Vec::new();
        let beliefs = self.first(&hits, policy.limit, |belief| {
            // What was once given out as true is worth correcting. Refuted poison is not worth repeating.
            if belief.axes.retrieval == Retrieval::Normal && policy.admits_as_contradiction(belief) {
                contradictions.push(belief.clone());
            }
            policy.admits(belief)
        })?;
        let topics: Vec<_> = beliefs.iter().filter_map(|belief| belief.claim.topic(&belief.scope)).collect();
        let rivals = self.get(&self.store.about(&topics)?)?;
        contradictions.extend(rivals.into_iter().filter(|rival| policy.admits_as_contradiction(rival)));
        contradictions.retain(|belief| !policy.admits(belief));
        contradictions.sort_by_key(|belief| belief.id);
        contradictions.dedup_by_key(|belief| belief.id);
        contradictions.truncate(policy.limit);
        Ok(Recalled { beliefs, contradictions, unverified_withheld: matches - hits.len() })
    }
}
