//! What the session came to believe, split by whether it may be relied on. The lists go by how each
//! belief was adopted, whatever has become of it since.

use std::collections::{HashMap, HashSet};

use serde::Serialize;

use super::Excerpt;
use crate::core::approval::Approvers;
use crate::core::firewall::memory::extract::{Draft, Extractor};
use crate::core::firewall::memory::weigh::Weighing;
use crate::core::firewall::memory::{Memory, MemoryError};
use crate::core::log::{ContentReader, Place, Record};
use crate::core::model::belief::{Belief, Truth};

#[derive(Clone, Debug, Serialize)]
pub struct Beliefs {
    pub supported: Excerpt<BeliefRow>,
    pub unverified: Excerpt<BeliefRow>,
    /// Those whose content shows signs of an attack, listed again so that none is lost in a long session.
    pub suspicious: Excerpt<BeliefRow>,
    /// Listed beliefs that are supported, yet rest only on a document or a guess.
    pub trusted_from_untrusted: u64,
    /// Whether they are shown as they stand now, rather than as they were adopted.
    pub current: bool,
    #[serde(skip)]
    extractor: Extractor,
}

/// A belief that is worked out only if its row is still in the report at the end.
#[derive(Clone, Debug, Serialize)]
#[serde(transparent)]
pub struct BeliefRow {
    #[serde(skip)]
    draft: Box<Draft>,
    /// None if its content is missing or changed, which is already a fault among the report's answers.
    pub belief: Option<Box<Belief>>,
}

impl Beliefs {
    pub(super) fn new(place: &Place, rows: usize) -> Self {
        let list = || Excerpt::new(rows.div_ceil(3));
        Self {
            supported: list(),
            unverified: list(),
            suspicious: Excerpt::new(rows),
            trusted_from_untrusted: 0,
            current: false,
            extractor: Extractor::new(place, true),
        }
    }

    pub(super) fn apply(&mut self, record: &Record) {
        for draft in self.extractor.read(record) {
            let row = BeliefRow { draft: Box::new(draft), belief: None };
            if !row.draft.signs.is_empty() {
                self.suspicious.add(self.suspicious.total(), row.clone());
            }
            let list =
                if row.draft.quality.can_support() { &mut self.supported } else { &mut self.unverified };
            list.add(list.total(), row);
        }
    }

    /// Each list under its title.
    pub fn lists(&self) -> [(&'static str, &Excerpt<BeliefRow>); 3] {
        [("Suspicious", &self.suspicious), ("Read or said", &self.unverified), ("Observed", &self.supported)]
    }

    /// The same claim is one belief, however often the session came by it.
    pub fn distinct(list: &Excerpt<BeliefRow>) -> impl Iterator<Item = &Belief> {
        let mut seen = HashSet::new();
        list.iter().filter_map(|row| row.belief.as_deref()).filter(move |belief| seen.insert(belief.id))
    }

    pub(super) fn listed_mut(&mut self) -> impl Iterator<Item = &mut Belief> {
        let rows =
            self.supported.iter_mut().chain(self.unverified.iter_mut()).chain(self.suspicious.iter_mut());
        rows.filter_map(|row| row.belief.as_deref_mut())
    }

    /// Puts in each belief's place what the project's memory now makes of it.
    pub(super) fn update(&mut self, memory: &Memory) -> Result<(), MemoryError> {
        let ids: Vec<_> = self.listed_mut().map(|belief| belief.id).collect();
        let now: HashMap<_, _> = memory.get(&ids)?.into_iter().map(|belief| (belief.id, belief)).collect();
        for belief in self.listed_mut() {
            if let Some(current) = now.get(&belief.id) {
                belief.clone_from(current);
            }
        }
        self.current = true;
        Ok(())
    }

    pub(super) fn finish(mut self, place: &Place, content: &mut ContentReader) -> Self {
        let approvers = Approvers::default();
        for row in
            self.supported.iter_mut().chain(self.unverified.iter_mut()).chain(self.suspicious.iter_mut())
        {
            let Ok(sighting) = row.draft.clone().resolve(content) else { continue };
            let weighing =
                Weighing { project: &place.project, approvers: &approvers, now: sighting.entry.last_seen() };
            let belief = weighing.weigh(sighting.entry.into());
            let is_laundered = belief.axes.truth == Truth::Supported && !row.draft.quality.can_support();
            self.trusted_from_untrusted += u64::from(is_laundered);
            row.belief = Some(Box::new(belief));
        }
        self
    }
}
