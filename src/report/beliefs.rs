//! What the session came to believe, split by whether it may be relied on.

use serde::Serialize;

use super::Excerpt;
use super::gist::Gist;
use crate::core::firewall::chain;
use crate::core::log::{ContentReader, Record};
use crate::core::model::chain::{Belief, Security, Truth};

#[derive(Debug, Serialize)]
pub struct Beliefs {
    pub supported: Excerpt<BeliefRow>,
    pub unverified: Excerpt<BeliefRow>,
    /// Those whose content shows signs of an attack, listed again so that none is lost in a long session.
    pub suspicious: Excerpt<BeliefRow>,
    /// Supported beliefs that rest only on a document or a guess.
    pub trusted_from_untrusted: u64,
}

#[derive(Clone, Debug, Serialize)]
pub struct BeliefRow {
    #[serde(flatten)]
    pub belief: Belief,
    /// The start of the content, where the belief is about what it said.
    pub quote: Option<Gist>,
}

impl Beliefs {
    pub(super) fn new(rows: usize) -> Self {
        let list = || Excerpt::new(rows.div_ceil(3));
        Self {
            supported: list(),
            unverified: list(),
            suspicious: Excerpt::new(rows),
            trusted_from_untrusted: 0,
        }
    }

    pub(super) fn apply(&mut self, record: &Record) {
        for belief in chain::beliefs(record) {
            let is_hearsay = !belief.evidence.quality.can_support();
            let row =
                BeliefRow { quote: record.event.content().filter(|_| is_hearsay).map(Gist::later), belief };
            if row.belief.security != Security::Clean {
                self.suspicious.add(self.suspicious.total(), row.clone());
            }
            if row.belief.truth == Truth::Supported {
                self.trusted_from_untrusted += u64::from(is_hearsay);
                self.supported.add(self.supported.total(), row);
            } else {
                self.unverified.add(self.unverified.total(), row);
            }
        }
    }

    pub(super) fn finish(mut self, content: &mut ContentReader) -> Self {
        let rows =
            self.supported.iter_mut().chain(self.unverified.iter_mut()).chain(self.suspicious.iter_mut());
        rows.filter_map(|row| row.quote.as_mut()).for_each(|quote| quote.read_quote(content));
        self
    }
}
