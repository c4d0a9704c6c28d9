//! What both the report and the dashboard are made of.

use askama::Template;
use askama::filters::HtmlSafe;

use super::{chart, filters};
use crate::core::model::{Effect, RefusalKind, Status};

use crate::core::log::state::Tally;
use crate::report::outline::{Block, Cell, TOP_RULES};
use crate::report::period::Totals;
use crate::report::{Activity, Entry, Fate, Hits, hits};

/// Any part of an outline.
#[derive(Template)]
#[template(path = "parts/blocks.html")]
pub struct Blocks {
    blocks: Vec<Block>,
}

impl Blocks {
    pub fn of(blocks: impl AsRef<[Block]>) -> Self {
        Self { blocks: blocks.as_ref().to_vec() }
    }

    /// A column of counts is set flush right.
    fn is_numeric(rows: &[Vec<Cell>], column: usize) -> bool {
        rows.iter().filter_map(|row| row.get(column)).all(|cell| cell.text().parse::<u64>().is_ok())
    }
}

/// The three opening answers, under a headline.
#[derive(Template)]
#[template(path = "parts/verdict.html")]
pub struct Verdict {
    answers: [Block; 3],
}

impl Verdict {
    pub fn of(answers: [Block; 3]) -> Self {
        Self { answers }
    }

    fn failures(&self) -> usize {
        self.answers.iter().filter(|block| matches!(block, Block::Answer { good: false, .. })).count()
    }
}

#[derive(Template)]
#[template(path = "parts/counters.html")]
pub struct Counters<'a> {
    totals: Totals,
    activity: Option<&'a Activity>,
    /// Whether grants and failures are not yet counted.
    is_partial: bool,
}

impl<'a> Counters<'a> {
    pub fn of(totals: Totals) -> Self {
        Self { totals, activity: None, is_partial: false }
    }

    /// From a session's running totals, before its log has been read.
    pub fn so_far(&Tally { calls, held, denied, .. }: &Tally) -> Self {
        let allowed = calls.saturating_sub(held + denied);
        Self { is_partial: true, ..Self::of(Totals { calls, allowed, held, denied, ..Totals::default() }) }
    }

    pub fn over(self, activity: &'a Activity) -> Self {
        Self { activity: (!activity.bins.is_empty()).then_some(activity), ..self }
    }
}

/// Findings by kind, and rule hits.
#[derive(Template)]
#[template(path = "parts/findings.html")]
pub struct Findings<'a> {
    hits: &'a Hits,
}

impl<'a> Findings<'a> {
    pub fn of(hits: &'a Hits) -> Self {
        Self { hits }
    }
}

/// A call: one line that opens on the chain from its source to its end.
#[derive(Template)]
#[template(path = "parts/call.html")]
pub struct Call<'a> {
    entry: &'a Entry,
    is_card: bool,
}

impl<'a> Call<'a> {
    pub fn row(entry: &'a Entry) -> Self {
        Self { entry, is_card: false }
    }

    /// Already open.
    pub fn card(entry: &'a Entry) -> Self {
        Self { entry, is_card: true }
    }

    /// Which colour it takes, and which filter shows it.
    fn verdict(&self) -> &'static str {
        match self.entry.decision.verdict {
            Effect::Allow => "allowed",
            Effect::Hold => "held",
            Effect::Deny => "denied",
        }
    }

    fn badge(&self) -> (&'static str, &'static str) {
        match self.entry.fate {
            _ if self.entry.ran_anyway() => ("alarm", "Ran anyway"),
            Fate::Granted if self.entry.granted_by.is_empty() => ("alarm", "Unsigned"),
            Fate::Granted if !self.entry.unpinned.is_empty() => ("alarm", "Key unpinned"),
            Fate::Allowed if self.entry.objections().next().is_some() => ("held", "Waived"),
            Fate::Allowed => ("allowed", "Allowed"),
            Fate::Granted => ("granted", "Granted"),
            Fate::Waiting | Fate::NotGranted => ("held", "Held"),
            Fate::Denied => ("denied", "Denied"),
        }
    }

    /// Its story, where that says more than the badge does.
    fn ending(&self) -> String {
        let kind = self.entry.refusal.as_ref().map(|refusal| refusal.kind);
        match (self.entry.fate, kind) {
            _ if self.entry.ran() => self.entry.story(),
            (Fate::Denied, _) => "the agent was told why".to_owned(),
            (_, Some(RefusalKind::ApprovalRequired)) => "left for a person to decide".to_owned(),
            _ => self.entry.story(),
        }
    }

    /// What is worth knowing of its result without opening it.
    fn flag(&self) -> Option<&'static str> {
        let Entry { scan, outcome, .. } = self.entry;
        let has_failed = outcome.as_ref().is_some_and(|outcome| outcome.status == Status::Failure);
        let flags = [
            (scan.blocked.is_some(), "result blocked"),
            (!scan.signs.is_empty(), "injection signs"),
            (!scan.found.is_empty(), "sensitive data"),
            (has_failed, "failed"),
        ];
        flags.into_iter().find_map(|(applies, flag)| applies.then_some(flag))
    }
}

impl HtmlSafe for Blocks {}
impl HtmlSafe for Verdict {}
impl HtmlSafe for Counters<'_> {}
impl HtmlSafe for Findings<'_> {}
impl HtmlSafe for Call<'_> {}
