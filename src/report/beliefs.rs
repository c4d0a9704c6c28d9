//! What the session came to believe, split by whether it may be relied on. The lists go by how each
//! belief was adopted, whatever has become of it since.

use std::collections::{HashMap, HashSet};

use serde::Serialize;

use super::Excerpt;
use crate::core::approval::Approvers;
use crate::core::firewall::memory::extract::{Draft, Extractor};
use crate::core::firewall::memory::weigh::Weighing;
use crate::core::firewall::memory::{Memory, MemoryError};
use crate::core::log::{ContentReader, Event, Place, Reader, Record};
use crate::core::model::Sighting;
use crate::core::model::belief::{Belief, BeliefId, Truth};

#[derive(Clone, Debug, Serialize)]
pub struct Beliefs {
    pub supported: Excerpt<BeliefRow>,
    pub unverified: Excerpt<BeliefRow>,
    /// Those whose content shows signs of an attack, listed again so that none is lost in a long session.
    pub suspicious: Excerpt<BeliefRow>,
    /// Those that a decision rested on: one that the agent declared, or the gate's on a call.
    pub decisive: Excerpt<BeliefRow>,
    /// The records that the gate traced values to, and the beliefs that the agent declared.
    #[serde(skip)]
    cited: Vec<Sighting>,
    #[serde(skip)]
    declared: Vec<BeliefId>,
    #[serde(skip)]
    rows: usize,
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
    draft: Option<Box<Draft>>,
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
            decisive: Excerpt::new(rows),
            cited: Vec::new(),
            declared: Vec::new(),
            rows,
            trusted_from_untrusted: 0,
            current: false,
            extractor: Extractor::new(place, true),
        }
    }

    pub(super) fn apply(&mut self, record: &Record) {
        match &record.event {
            Event::Decided(call) | Event::Joined(call) => {
                let traces = call.findings.iter().flat_map(|finding| &finding.traces);
                for read in traces.filter_map(|trace| trace.read.as_ref()) {
                    let is_new =
                        self.cited.len() < self.rows && self.cited.iter().all(|it| it.seq != read.seq);
                    self.cited.extend(is_new.then(|| read.clone()));
                }
            }
            Event::Declared(declared) => {
                for id in &declared.beliefs {
                    let is_new = self.declared.len() < self.rows && !self.declared.contains(id);
                    self.declared.extend(is_new.then_some(*id));
                }
            }
            _ => {}
        }
        for draft in self.extractor.read(record) {
            let list = if draft.quality.can_support() { &mut self.supported } else { &mut self.unverified };
            if !draft.signs.is_empty() {
                self.suspicious.add(self.suspicious.total(), BeliefRow::later(draft.clone()));
            }
            list.add(list.total(), BeliefRow::later(draft));
        }
    }

    /// Each list under its title.
    pub fn lists(&self) -> [(&'static str, &Excerpt<BeliefRow>); 4] {
        [
            ("Behind a decision", &self.decisive),
            ("Suspicious", &self.suspicious),
            ("Read or said", &self.unverified),
            ("Observed", &self.supported),
        ]
    }

    /// The same claim is one belief, however often the session came by it.
    pub fn distinct(list: &Excerpt<BeliefRow>) -> impl Iterator<Item = &Belief> {
        let mut seen = HashSet::new();
        list.iter().filter_map(|row| row.belief.as_deref()).filter(move |belief| seen.insert(belief.id))
    }

    fn rows_mut(&mut self) -> impl Iterator<Item = &mut BeliefRow> {
        let Self { decisive, suspicious, unverified, supported, .. } = self;
        [decisive, suspicious, unverified, supported].into_iter().flat_map(Excerpt::iter_mut)
    }

    pub(super) fn listed_mut(&mut self) -> impl Iterator<Item = &mut Belief> {
        self.rows_mut().filter_map(|row| row.belief.as_deref_mut())
    }

    /// Lists those of `known` that the agent declared a decision on.
    fn add_declared(&mut self, known: Vec<Belief>) {
        for belief in known {
            let is_listed = Self::distinct(&self.decisive).any(|listed| listed.id == belief.id);
            if self.declared.contains(&belief.id) && !is_listed {
                self.decisive
                    .add(self.decisive.total(), BeliefRow { draft: None, belief: Some(belief.into()) });
            }
        }
    }

    /// Puts in each belief's place what the project's memory now makes of it.
    pub(super) fn update(&mut self, memory: &Memory) -> Result<(), MemoryError> {
        self.add_declared(memory.get(&self.declared)?);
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
        for read in std::mem::take(&mut self.cited) {
            let record = Reader::record_numbered(place, read.seq).ok().flatten();
            let drafts = record.map(|record| self.extractor.clone().read(&record)).unwrap_or_default();
            for draft in drafts.into_iter().filter(|draft| !draft.quality.can_support()) {
                let mut row = BeliefRow::later(draft);
                row.resolve(place, content);
                // Read alone, the record does not say what its call had asked for.
                let evidence = row.belief.iter_mut().flat_map(|belief| &mut belief.evidence);
                evidence.for_each(|evidence| evidence.origin.clone_from(&read.source));
                self.decisive.add(self.decisive.total(), row);
            }
        }
        let laundered = self.rows_mut().map(|row| row.resolve(place, content)).filter(|is| *is).count();
        self.trusted_from_untrusted = laundered as u64;
        let lists = Self::distinct(&self.unverified).chain(Self::distinct(&self.supported));
        self.add_declared(lists.filter(|belief| self.declared.contains(&belief.id)).cloned().collect());
        self
    }
}

impl BeliefRow {
    fn later(draft: Draft) -> Self {
        Self { draft: Some(Box::new(draft)), belief: None }
    }

    /// Works the belief out, and says whether it is supported although its evidence cannot support one.
    fn resolve(&mut self, place: &Place, content: &mut ContentReader) -> bool {
        let Some(draft) = self.draft.take() else { return false };
        let can_support = draft.quality.can_support();
        let Ok(sighting) = draft.resolve(content) else { return false };
        let (approvers, now) = (&Approvers::default(), sighting.entry.last_seen());
        let belief = Weighing { project: &place.project, approvers, now }.weigh(sighting.entry.into());
        self.belief.insert(Box::new(belief)).axes.truth == Truth::Supported && !can_support
    }
}
