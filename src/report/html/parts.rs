//! What both the report and the dashboard are made of.

use askama::Template;
use askama::filters::HtmlSafe;

use super::{chart, filters};
use crate::core::log::state::{CallState, Counts};
use crate::core::model::Effect;
use crate::core::util::text::clip_middle;
use crate::report::clock::Clock;
use crate::report::outline::{self, Block, Cell, TOP_RULES};
use crate::report::{Activity, Check, Entry, Group, Hits, Totals, hits};

/// How much of a call its row has. The rest is a click away.
const ROW_CHARS: usize = 400;
/// Up to this many files start with their diffs open.
const OPEN_FILES: usize = 3;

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

    /// The lines of a diff, each with its class.
    fn lines(diff: &str) -> impl Iterator<Item = (&'static str, &str)> {
        diff.lines().map(|line| match line.as_bytes().first() {
            Some(b'+') => ("added", line),
            Some(b'-') => ("removed", line),
            Some(b'@') => ("hunk", line),
            _ => ("", line),
        })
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

    /// The worst of the checks, and what to say of them all.
    fn headline(&self) -> (Check, String) {
        let count = |wanted| {
            self.answers
                .iter()
                .filter(|it| matches!(it, Block::Answer { check, .. } if *check == wanted))
                .count()
        };
        match (count(Check::Failed), count(Check::Unknown)) {
            (0, 0) => (Check::Passed, "All three checks pass".to_owned()),
            (0, unknown) => (Check::Unknown, format!("{unknown} of 3 checks could not be made")),
            (1, _) => (Check::Failed, "1 of 3 checks fails".to_owned()),
            (failed, _) => (Check::Failed, format!("{failed} of 3 checks fail")),
        }
    }
}

#[derive(Template)]
#[template(path = "parts/counters.html")]
pub struct Counters<'a> {
    counts: Counts,
    activity: Option<&'a Activity>,
}

impl<'a> Counters<'a> {
    pub fn of(Totals(counts): Totals) -> Self {
        Self { counts, activity: None }
    }

    pub fn over(self, activity: &'a Activity) -> Self {
        Self { activity: (!activity.bins.is_empty()).then_some(activity), ..self }
    }

    /// The rarer states are left out while no call is in them.
    fn states(&self) -> impl Iterator<Item = (CallState, u64)> {
        let is_rare =
            |state| matches!(state, CallState::Unknown | CallState::Lapsed | CallState::Unpermitted);
        let all = CallState::ALL.into_iter().map(|state| (state, self.counts.of(state)));
        all.filter(move |(state, calls)| *calls > 0 || !is_rare(*state))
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
    clock: Clock,
    is_card: bool,
}

impl<'a> Call<'a> {
    pub fn row(entry: &'a Entry, clock: Clock) -> Self {
        Self { entry, clock, is_card: false }
    }

    /// Already open.
    pub fn card(entry: &'a Entry, clock: Clock) -> Self {
        Self { entry, clock, is_card: true }
    }

    /// The colour of its decision.
    fn verdict(&self) -> &'static str {
        match self.entry.decision.verdict {
            Effect::Allow => "allowed",
            Effect::Hold => "held",
            Effect::Deny => "denied",
        }
    }

    fn badge(&self) -> (&'static str, &'static str) {
        let entry = self.entry;
        let tone =
            if entry.lacks_permission() || !entry.unpinned.is_empty() { "alarm" } else { entry.state.word() };
        (tone, entry.state.phrase())
    }

    /// Most calls have no chain worth drawing, and a long page stays light without one.
    fn is_plain(&self) -> bool {
        !self.entry.held && self.entry.objections().next().is_none() && !self.entry.lacks_permission()
    }

    /// What is worth knowing without opening it.
    fn flag(&self) -> Option<String> {
        let Entry { scan, granted_by, denial, .. } = self.entry;
        let flags = [
            (self.entry.was_waived(), "observe mode"),
            (!self.entry.unpinned.is_empty(), "key unpinned"),
            (scan.blocked.is_some(), "result blocked"),
            (!scan.signs.is_empty(), "injection signs"),
            (!scan.found.is_empty(), "sensitive data"),
        ];
        let denied = denial.as_ref().map(|denial| format!("denied by {}", denial.by));
        let names: Vec<_> = granted_by.iter().map(|name| name.as_str()).collect();
        let granted = (!names.is_empty()).then(|| format!("granted by {}", names.join(" and ")));
        flags.into_iter().find_map(|(applies, flag)| applies.then(|| flag.to_owned())).or(denied).or(granted)
    }
}

impl HtmlSafe for Blocks {}
impl HtmlSafe for Verdict {}
impl HtmlSafe for Counters<'_> {}
impl HtmlSafe for Findings<'_> {}
impl HtmlSafe for Call<'_> {}
