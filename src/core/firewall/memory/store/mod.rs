//! Where beliefs are kept between sessions.
//!
//! A store holds what the logs said, never a verdict: where a belief stands is worked out, and its
//! signatures checked, each time that it is read. What a store holds does not depend on the order in
//! which the logs reach it.

#[cfg(test)]
pub(crate) mod contract;
mod embedded;
mod query;

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

pub use embedded::Embedded;
pub use query::{Query, words_of};

use super::extract::Extractor;
use crate::core::log::Tip;
use crate::core::log::event::Revised;
use crate::core::model::belief::{BeliefId, Citation, Claim, Evidence, Quality, Reliance, Topic};
use crate::core::model::{Scope, Sensitivity, SessionId, Time};

/// A store could not be read or written.
#[derive(Debug, thiserror::Error)]
#[error("the belief store {store} failed: {cause}")]
pub struct StoreError {
    /// Which store.
    pub store: String,
    /// What went wrong.
    pub cause: Box<dyn std::error::Error + Send + Sync>,
}

/// One project's beliefs. Many processes may use a store at once.
pub trait Store: Send + Sync {
    /// How far each of this machine's logs has been taken in.
    fn cursors(&self) -> Result<Vec<Cursor>, StoreError>;

    /// Takes in each batch that starts where its log's cursor stands, whole or not at all. Returns
    /// whether all did; one that does not was overtaken by another process.
    fn absorb(&self, batches: Vec<Batch>) -> Result<bool, StoreError>;

    /// Forgets what came from this machine's logs, so that they can be taken in afresh.
    fn clear(&self) -> Result<(), StoreError>;

    /// Every belief whose words match, in any order.
    fn search(&self, query: &Query) -> Result<Vec<Hit>, StoreError>;

    /// Every belief on these topics.
    fn about(&self, topics: &[Topic]) -> Result<Vec<BeliefId>, StoreError>;

    /// All that is known of these beliefs, in the order asked, less those that are unknown.
    fn dossiers(&self, ids: &[BeliefId]) -> Result<Vec<Dossier>, StoreError>;
}

/// How far one log has been taken in.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Cursor {
    /// Whose log.
    pub session: SessionId,
    pub(crate) tip: Tip,
    pub(crate) extractor: Extractor,
}

impl Cursor {
    /// How many of the log's records have been taken in.
    pub fn records(&self) -> u64 {
        self.tip.records
    }
}

/// What a stretch of one log said.
#[derive(Clone, Debug)]
pub struct Batch {
    /// How many records came before it.
    pub after: u64,
    /// Where it ends.
    pub cursor: Cursor,
    /// The claims in it.
    pub sightings: Vec<Sighting>,
    /// The moves in it. Their beliefs may not be known yet.
    pub moves: Vec<Revised>,
    /// The decisions in it, once for each belief that they rest on.
    pub reliances: Vec<(BeliefId, Reliance)>,
}

/// One occasion on which a claim was made.
#[derive(Clone, Debug)]
pub struct Sighting {
    /// The claim, with this occasion as its only evidence.
    pub entry: Entry,
    /// What a [`Query`] is matched against.
    pub words: String,
}

impl Sighting {
    /// Merges it with any other sighting of its belief.
    pub(crate) fn add_to(self, merged: &mut BTreeMap<BeliefId, Self>) {
        match merged.get_mut(&self.entry.id) {
            Some(old) => old.merge(self),
            None => drop(merged.insert(self.entry.id, self)),
        }
    }

    /// A claim's words differ from one sighting to the next only by where it was read.
    fn merge(&mut self, new: Self) {
        if !self.words.starts_with(&new.words) {
            self.words = words_of([self.words.as_str(), &new.words]);
        }
        self.entry.merge(new.entry);
    }

    /// What this says of its topic's present state. Only evidence that can support says anything.
    pub fn reading(&self) -> Option<(Topic, Reading)> {
        let seen = self.entry.observed().next()?;
        let reading = Reading { belief: self.entry.id, quality: seen.quality, record: seen.last.clone() };
        Some((self.entry.topic()?, reading))
    }
}

/// A claim, and every occasion on which it was made.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Entry {
    /// The belief that it is.
    pub id: BeliefId,
    pub(crate) claim: Claim,
    pub(crate) scope: Scope,
    pub(crate) sensitivity: Sensitivity,
    pub(crate) class: String,
    /// The best first, and then the earliest.
    pub(crate) evidence: Vec<Evidence>,
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub(crate) signs: BTreeSet<String>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) stale: bool,
}

impl Entry {
    /// The most sources that are kept for one belief. More would change nothing.
    pub(crate) const SOURCES_KEPT: usize = 8;

    /// Adds other occasions of the same claim. Where it stands does not depend on their order.
    pub fn merge(&mut self, other: Self) {
        let rank = |item: &Evidence| (item.quality, item.first.clone(), item.origin.clone());
        if other.evidence.first().map(rank) < self.evidence.first().map(rank) {
            self.class = other.class;
        }
        self.sensitivity = self.sensitivity.max(other.sensitivity);
        self.signs.extend(other.signs);
        self.stale &= other.stale;
        for new in other.evidence {
            let is_same = |old: &&mut Evidence| {
                (old.quality, &old.source, &old.origin, old.relayed)
                    == (new.quality, &new.source, &new.origin, new.relayed)
            };
            match self.evidence.iter_mut().find(is_same) {
                Some(old) => {
                    old.first = old.first.clone().min(new.first);
                    old.last = old.last.clone().max(new.last);
                    old.times += new.times;
                }
                None => self.evidence.push(new),
            }
        }
        self.evidence.sort_by_key(rank);
        if self.evidence.len() > Self::SOURCES_KEPT {
            // The last observation decides what is current, so its source is never the one to go.
            let latest = self.last_observed().cloned();
            let spare = self.evidence.iter().rposition(|item| Some(&item.last) != latest.as_ref());
            self.evidence.remove(spare.unwrap_or(Self::SOURCES_KEPT));
        }
    }

    /// What it is about, if its claim has parts.
    pub fn topic(&self) -> Option<Topic> {
        self.claim.topic(&self.scope)
    }

    /// When it was last claimed.
    pub fn last_seen(&self) -> Time {
        self.evidence.iter().map(|item| item.last.at).max().unwrap_or_default()
    }

    /// Whether any of its evidence can support it.
    pub fn is_observed(&self) -> bool {
        self.observed().next().is_some()
    }

    /// The record after which a reading of its topic displaces it: its last observation or, if it
    /// was only ever said, the first time that it was.
    pub fn standing_since(&self) -> Option<&Citation> {
        self.last_observed().or_else(|| self.evidence.iter().map(|item| &item.first).min())
    }

    pub(crate) fn observed(&self) -> impl Iterator<Item = &Evidence> {
        self.evidence.iter().filter(|item| item.quality.can_support())
    }

    pub(crate) fn last_observed(&self) -> Option<&Citation> {
        self.observed().map(|item| &item.last).max()
    }
}

/// One observation of a topic.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Reading {
    /// What was seen.
    pub belief: BeliefId,
    /// How.
    pub quality: Quality,
    /// When. A topic's readings are ordered by this.
    pub record: Citation,
}

/// All that a store knows of one belief.
#[derive(Clone, Debug, PartialEq)]
pub struct Dossier {
    /// The claim and its evidence.
    pub entry: Entry,
    /// Its recorded moves, unchecked, each once.
    pub moves: Vec<Revised>,
    /// The decisions that rest on it.
    pub reliances: Vec<Reliance>,
    /// The first reading of its topic after [`Entry::standing_since`].
    pub next: Option<Reading>,
    /// The last reading of its topic.
    pub latest: Option<Reading>,
}

impl From<Entry> for Dossier {
    fn from(entry: Entry) -> Self {
        Self { entry, moves: Vec::new(), reliances: Vec::new(), next: None, latest: None }
    }
}

/// A belief that matches a query.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Hit {
    /// Which.
    pub id: BeliefId,
    /// From [`Query::score`].
    pub score: usize,
    /// [`Entry::last_seen`], in milliseconds since 1970.
    pub last_seen: i64,
    /// It was never observed and never moved, so it is not supported and need not be read to say so.
    pub is_hearsay: bool,
    /// Whether a decision rests on it.
    pub is_relied_on: bool,
}
