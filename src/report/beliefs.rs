//! What the session came to believe, split by whether it may be relied on. Each belief is shown as
//! it was adopted; `memory show` has what became of it.

use serde::Serialize;

use super::Excerpt;
use crate::core::approval::Approvers;
use crate::core::firewall::extract::{Draft, Extractor};
use crate::core::firewall::weigh::Scales;
use crate::core::log::{ContentReader, Place, Record};
use crate::core::model::belief::{Belief, Truth};

#[derive(Debug, Serialize)]
pub struct Beliefs {
    pub supported: Excerpt<BeliefRow>,
    pub unverified: Excerpt<BeliefRow>,
    /// Those whose content shows signs of an attack, listed again so that none is lost in a long session.
    pub suspicious: Excerpt<BeliefRow>,
    /// Listed beliefs that are supported, yet rest only on a document or a guess.
    pub trusted_from_untrusted: u64,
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

    pub(super) fn finish(mut self, place: &Place, content: &mut ContentReader) -> Self {
        let approvers = Approvers::default();
        for row in
            self.supported.iter_mut().chain(self.unverified.iter_mut()).chain(self.suspicious.iter_mut())
        {
            let Ok(sighting) = row.draft.clone().resolve(content) else { continue };
            let scales =
                Scales { project: &place.project, approvers: &approvers, now: sighting.entry.last_seen() };
            let belief = scales.weigh(sighting.entry.into());
            let is_laundered = belief.axes.truth == Truth::Supported && !row.draft.quality.can_support();
            self.trusted_from_untrusted += u64::from(is_laundered);
            row.belief = Some(Box::new(belief));
        }
        self
    }
}
