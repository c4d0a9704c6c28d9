//! A session's calls, sorted into the lists that a report has.

use std::collections::BTreeMap;

use serde::Serialize;

use super::confinement::Confinement;
use super::effects::Effects;
use super::ledger::Ledger;
use super::{Detail, Entry, Excerpt, Totals, keys};
use crate::core::approval::Approver;
use crate::core::home::Home;
use crate::core::log::event::RulesApplied;
use crate::core::log::state::CallState;
use crate::core::log::{self, ContentReader, Place};
use crate::core::model::chain::Action;
use crate::core::model::{ActorId, Level, ToolName};

/// An agent can make up tool names without end. Past this many, new ones are counted together.
const MAX_TOOLS: usize = 2000;

#[derive(Clone, Debug, Serialize)]
pub struct Calls {
    pub total: u64,
    #[serde(flatten)]
    pub totals: Totals,
    /// Calls at L4 that were let through on a signature that verifies.
    pub signed: u64,
    /// Held calls, at any level, that were let through on signatures that verify.
    #[serde(skip)]
    pub(super) released: u64,
    /// Calls that may have run without what the rules ask for.
    pub unsigned: Excerpt<Entry>,
    /// Whether any of those is at L4 or above.
    #[serde(skip)]
    pub(super) has_unsigned_l4: bool,
    /// The approvers in whose names calls were released by keys that are no longer pinned.
    pub unpinned: Vec<ActorId>,
    #[serde(skip)]
    signers: Vec<Approver>,
    pub confinement: Confinement,
    /// Those that may have changed something beyond the project.
    pub sent: Excerpt<Entry>,
    /// Those that asked an installer for packages.
    pub installs: Excerpt<Entry>,
    pub failures: Excerpt<Entry>,
    /// Those that were held or denied.
    pub stopped: Excerpt<Entry>,
    pub timeline: Excerpt<Entry>,
    pub tools: BTreeMap<ToolName, ToolUse>,
    pub effects: Effects,
    /// How many of those that may have run could change files.
    #[serde(skip)]
    pub(super) writers: u64,
}

#[derive(Clone, Debug, Serialize)]
pub struct ToolUse {
    /// The highest level that any of its calls had.
    pub level: Level,
    pub ungraded: bool,
    pub calls: u64,
    /// Those that were let through.
    pub ran: u64,
}

impl Calls {
    pub(super) fn new(detail: Detail) -> Self {
        let list = || Excerpt::new(detail.rows);
        Self {
            total: 0,
            totals: Totals::default(),
            signed: 0,
            released: 0,
            unsigned: list(),
            has_unsigned_l4: false,
            unpinned: Vec::new(),
            signers: Vec::new(),
            confinement: Confinement::default(),
            sent: list(),
            installs: list(),
            failures: list(),
            stopped: list(),
            timeline: Excerpt::new(detail.calls),
            tools: BTreeMap::new(),
            effects: Effects::default(),
            writers: 0,
        }
    }

    pub(super) fn add(&mut self, entry: Entry) {
        for signer in &entry.signers {
            self.signers.extend((!self.signers.contains(signer)).then(|| signer.clone()));
        }
        let Action { tool, grade, ungraded, .. } = &entry.action;
        let unused = ToolUse { level: Level::L0, ungraded: false, calls: 0, ran: 0 };
        let has_room = self.tools.len() < MAX_TOOLS || self.tools.contains_key(tool);
        let used =
            self.tools.entry(if has_room { tool.clone() } else { "(other tools)".into() }).or_insert(unused);
        used.level = used.level.max(grade.level);
        used.ungraded |= ungraded;
        used.calls += 1;
        used.ran += u64::from(entry.may_have_run);

        let (is_unsigned, is_high) =
            (entry.lacks_permission(), grade.level >= Level::L4 && entry.may_have_run);
        self.signed += u64::from(is_high && !is_unsigned);
        self.released += u64::from(entry.held && entry.may_have_run && !is_unsigned);
        self.has_unsigned_l4 |= is_high && is_unsigned;
        self.writers += u64::from(entry.may_have_run && grade.changes_files());
        let lists = [
            (is_unsigned, &mut self.unsigned),
            (entry.acted_outside(), &mut self.sent),
            (!entry.installs.is_empty(), &mut self.installs),
            (entry.state == CallState::Failed, &mut self.failures),
            (
                entry.held || matches!(entry.state, CallState::Denied | CallState::Unpermitted),
                &mut self.stopped,
            ),
        ];
        for (_, list) in lists.into_iter().filter(|(belongs, _)| *belongs) {
            list.add(entry.seq, entry.clone());
        }
        self.timeline.add(entry.seq, entry);
    }

    /// Every call that a list has kept, as often as it is listed.
    pub(super) fn listed_mut(&mut self) -> impl Iterator<Item = &mut Entry> {
        let Self { unsigned, sent, installs, failures, stopped, timeline, .. } = self;
        [unsigned, sent, installs, failures, stopped, timeline].into_iter().flat_map(Excerpt::iter_mut)
    }

    /// Takes the counts of a `ledger` that has finished, and reads the content of the calls that are kept.
    pub(super) fn finish(
        mut self,
        ledger: Ledger,
        rules: &[RulesApplied],
        (place, home): (&Place, &Home),
        detail: Detail,
    ) -> Self {
        let (content, root) =
            (&mut ContentReader::new(place), rules.last().map(|rules| &*rules.project_root));
        for entry in self.listed_mut() {
            entry.arguments.read_arguments(content, root, detail);
            entry.error.iter().for_each(|error| error.read_text(content, detail));
            entry.asked.iter().for_each(|asked| asked.text.read_text(content, detail));
        }
        self.mark_unpinned(rules, place, home);
        let Ledger { accounts, effects, confinement, .. } = ledger;
        Self { total: accounts.counts.total(), totals: Totals(accounts.counts), effects, confinement, ..self }
    }

    /// Marks the grants by keys that are no longer pinned. Another machine's log goes by pins that are not here.
    fn mark_unpinned(&mut self, rules: &[RulesApplied], place: &Place, home: &Home) {
        let is_gone = |signer: &&Approver| log::is_own(place, home) && keys::is_unpinned(signer, rules, home);
        let gone: Vec<_> = self.signers.iter().filter(is_gone).cloned().collect();
        let names = |signers: &[Approver]| {
            signers
                .iter()
                .filter(|signer| gone.contains(signer))
                .map(|signer| signer.actor_id.clone())
                .collect()
        };
        self.unpinned = names(&self.signers);
        self.listed_mut().for_each(|entry| entry.unpinned = names(&entry.signers));
    }
}
