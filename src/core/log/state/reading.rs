//! What provenance must know without opening the log: whether anything untrusted was read, and where
//! the user's words are.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};

use super::push_bounded;
use crate::core::log::{Event, Record};
use crate::core::model::{Effect, Finding, Provenance, Stage, Voucher};

/// Older prompts still vouch for what they name; they are found through the index.
const RECENT_PROMPTS: usize = 8;
const MAX_VOUCHES: usize = 256;

/// Every number is the offset of a record.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Reading {
    /// The latest record. Nothing after it may be looked at.
    pub last: u64,
    pub first_untrusted: Option<u64>,
    /// Whether the agent has read untrusted content that is not in this log.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub has_unseen: bool,
    pub prompts: VecDeque<u64>,
    /// Not an offset: how many links of the agent's own making have passed since the last prompt.
    #[serde(default)]
    pub plain_links: usize,
    /// They are verified when they are used.
    pub vouches: VecDeque<u64>,
}

impl Reading {
    /// What provenance made of a call that was judged now, with these findings.
    pub fn provenance(&self, findings: &[Finding]) -> Provenance {
        let own = findings.iter().filter(|finding| finding.stage == Stage::Provenance);
        match own.map(Finding::unwaived_effect).max() {
            Some(Effect::Allow) => Provenance::Vouched,
            Some(Effect::Hold | Effect::Deny) => Provenance::Unvouched,
            None if self.first_untrusted.is_some() => Provenance::Unchecked,
            None => Provenance::Untainted,
        }
    }

    pub fn apply(&mut self, record: &Record) {
        self.last = record.offset;
        // The agent still has whatever it read in records that are gone, or in another session.
        let is_unseen = match &record.event {
            Event::Gap(_) => true,
            Event::Inherited(inherited) => inherited.untrusted,
            Event::Started(started) => started.replaces,
            _ => false,
        };
        let is_untrusted = match &record.event {
            Event::Completed(done) => done.trust.is_untrusted() && done.output.is_some(),
            Event::Observed(_) => true,
            _ => is_unseen,
        };
        self.has_unseen |= is_unseen;
        self.first_untrusted = self.first_untrusted.or(is_untrusted.then_some(record.offset));
        match &record.event {
            Event::Decided(decided) if decided.verdict == Effect::Allow => {
                let traces = decided.findings.iter().flat_map(|finding| &finding.traces);
                self.plain_links +=
                    traces.filter(|trace| trace.vouched_by == Some(Voucher::PlainLink)).count();
            }
            Event::Prompt(prompt) if prompt.vouches => {
                self.plain_links = 0;
                push_bounded(&mut self.prompts, record.offset, RECENT_PROMPTS)
            }
            Event::Vouched(_) => push_bounded(&mut self.vouches, record.offset, MAX_VOUCHES),
            _ => {}
        }
    }
}
