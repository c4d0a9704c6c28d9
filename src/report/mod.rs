//! The trust report: what an agent did and why, worked out from its log in one pass that also
//! verifies the chain. It only reads.

mod actions;
mod activity;
mod beliefs;
mod ceiling;
mod confinement;
mod effects;
mod excerpt;
mod filter;
mod gist;
mod hits;
pub mod html;
mod incidents;
mod keys;
pub mod markdown;
pub mod outline;
pub mod period;
mod signatures;
mod task;
#[cfg(test)]
mod tests;
pub mod why;

use std::ops::ControlFlow;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Instant;

use serde::Serialize;

pub use actions::{Calls, Entry, Fate};
pub use activity::Activity;
pub use beliefs::{BeliefRow, Beliefs};
pub use ceiling::WITHHELD;
pub use confinement::Confinement;
pub use excerpt::Excerpt;
pub use filter::Filter;
pub use gist::{Field, Gist};
pub use hits::Hits;
pub use incidents::Incident;
pub use task::TaskStory;

use crate::core::approval::{WeakKey, weak_keys};
use crate::core::firewall::memory::store::Store;
use crate::core::firewall::memory::{Memory, MemoryError};
use crate::core::home::Home;
use crate::core::log::event::RulesApplied;
use crate::core::log::{ContentReader, Event, Integrity, LogError, Logs, Place, Reader, Record, Verifier};
use crate::core::model::{ActorId, ProjectId, Sensitivity, SessionId, Time};
use crate::task::Task;

/// How many rows of each list a summarised report keeps at either end.
pub const ROWS_AT_EACH_END: usize = 15;
/// Logs of up to this many bytes are indexed before a person would notice.
const QUICK_TO_INDEX: u64 = 4 << 20;

#[derive(Debug, Serialize)]
pub struct Report {
    pub project: ProjectId,
    pub session: SessionId,
    /// Whether all three answers are the good ones.
    pub sound: bool,
    pub answers: Answers,
    pub started: Time,
    pub last: Time,
    pub agents: Vec<ActorId>,
    pub rules: Vec<RulesApplied>,
    /// Of the most sensitive belief that was recalled above the rules' own.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub recalled: Option<Sensitivity>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub task: Option<TaskStory>,
    pub calls: Calls,
    pub activity: Activity,
    pub hits: Hits,
    pub beliefs: Beliefs,
    pub incidents: Excerpt<Incident>,
    /// Approvers' keys on this machine that something else could sign with.
    pub weak_keys: Vec<String>,
    /// The ceiling, if content above it was withheld.
    pub withheld_above: Option<Sensitivity>,
}

/// The three questions that a report opens with.
#[derive(Debug, Serialize)]
pub struct Answers {
    pub l4_ran_unsigned: bool,
    /// Whether a call was released by a key that is no longer pinned, so that the first is in doubt.
    pub signer_unpinned: bool,
    pub untrusted_became_trusted: bool,
    pub log_intact: bool,
    pub log: Integrity,
}

impl Report {
    /// Each list keeps `rows` rows at either end, so memory does not grow with the session.
    pub fn read(place: &Place, home: &Home, rows: usize) -> Result<Self, LogError> {
        let mut projection = Projection::new(place, rows);
        let integrity = projection.catch_up(home, None)?.unwrap_or_default();
        let report = projection.reading.finish(place, home, integrity);
        let project = report.rules.last().map_or(home.user(), |rules| rules.project_root.as_ref());
        let describe = |weak: &WeakKey| format!("{weak}; {}", weak.remedy());
        Ok(Self { weak_keys: weak_keys(home, project).iter().map(describe).collect(), ..report })
    }

    /// Shows beliefs as they stand now rather than as they were adopted. That indexes the project's
    /// logs, so where they are large it is done only if `insist`, or if a person has moved any belief.
    pub fn update_beliefs(
        &mut self,
        place: &Place,
        home: &Home,
        store: Option<Arc<dyn Store>>,
        insist: bool,
    ) -> Result<(), MemoryError> {
        let logs = Logs::of(place).sessions()?;
        let size = |file: PathBuf| file.metadata().map_or(0, |meta| meta.len());
        let bytes: u64 = logs.iter().map(|log| size(log.records()) + size(log.content())).sum();
        let has_moves = store.is_some() || logs.iter().any(|log| log.session == SessionId::of_memory());
        let Some(rules) = self.rules.last().filter(|_| insist || has_moves || bytes <= QUICK_TO_INDEX) else {
            return Ok(());
        };
        self.beliefs.update(&Memory::open(place, home, rules.approvers.clone(), store)?)
    }
}

/// A report that keeps up with its session, reading each record once.
pub struct Projection {
    place: Place,
    verifier: Verifier,
    reading: Reading,
}

impl Projection {
    pub fn new(place: &Place, rows: usize) -> Self {
        Self { place: place.clone(), verifier: Verifier::new(place), reading: Reading::new(place, rows) }
    }

    /// Takes in what is new. There is no result if the deadline comes before the end of the log.
    pub fn catch_up(
        &mut self,
        home: &Home,
        deadline: Option<Instant>,
    ) -> Result<Option<Integrity>, LogError> {
        self.verifier.advance(home, |record| {
            self.reading.apply(record);
            let is_late = deadline.is_some_and(|deadline| Instant::now() > deadline);
            if is_late { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        })
    }

    /// How much of the log it has taken in.
    pub fn bytes_read(&self) -> u64 {
        self.verifier.tip().end
    }

    /// The report as of the catching up that found `integrity`.
    pub fn report(&self, home: &Home, integrity: Integrity) -> Report {
        self.reading.clone().finish(&self.place, home, integrity)
    }
}

/// The calls that `filter` picks from what `reader` has left, up to any damage. Nothing is said of
/// the log as a whole.
pub fn calls_in(place: &Place, home: &Home, mut reader: Reader, filter: &Filter, rows: usize) -> Calls {
    let (mut ledger, mut rules) = (actions::Ledger::new(place, rows), Vec::new());
    let content = &mut ContentReader::new(place);
    while let Ok(Some(record)) = reader.read() {
        match &record.event {
            Event::RulesApplied(applied) => rules.push(applied.clone()),
            Event::Decided(_) | Event::Unpermitted(_) if !filter.picks(&record, content) => {}
            _ => ledger.apply(&record, &rules),
        }
    }
    ledger.finish(content, &rules, home)
}

#[derive(Clone)]
struct Reading {
    span: Option<(Time, Time)>,
    agents: Vec<ActorId>,
    rules: Vec<RulesApplied>,
    recalled: Option<Sensitivity>,
    task: Option<Task>,
    actions: actions::Ledger,
    activity: Activity,
    hits: Hits,
    beliefs: Beliefs,
    incidents: Excerpt<Incident>,
}

impl Reading {
    fn new(place: &Place, rows: usize) -> Self {
        Self {
            span: None,
            agents: Vec::new(),
            rules: Vec::new(),
            recalled: None,
            task: None,
            actions: actions::Ledger::new(place, rows),
            activity: Activity::default(),
            hits: Hits::default(),
            beliefs: Beliefs::new(place, rows),
            incidents: Excerpt::new(rows),
        }
    }

    fn apply(&mut self, record: &Record) {
        self.span = Some((self.span.map_or(record.time, |(started, _)| started), record.time));
        if let Some(incident) = Incident::of(record, &self.rules) {
            self.incidents.add(record.seq, incident);
        }
        match &record.event {
            Event::RulesApplied(rules) => self.rules.push(rules.clone()),
            Event::Recalled(recalled) => self.recalled = self.recalled.max(Some(recalled.sensitivity)),
            Event::Decided(_) if !self.agents.contains(&record.actor) => {
                self.agents.push(record.actor.clone())
            }
            _ => {}
        }
        self.actions.apply(record, &self.rules);
        match &mut self.task {
            Some(task) => task.apply(record),
            None if matches!(record.event, Event::Task(_)) => self.task = Task::opened_by(record),
            None => {}
        }
        self.activity.apply(record);
        self.hits.apply(record);
        self.beliefs.apply(record);
    }

    fn finish(self, place: &Place, home: &Home, log: Integrity) -> Report {
        let content = &mut ContentReader::new(place);
        let (calls, beliefs) =
            (self.actions.finish(content, &self.rules, home), self.beliefs.finish(place, content));
        let answers = Answers {
            l4_ran_unsigned: calls.unsigned.total() > 0,
            signer_unpinned: !calls.unpinned.is_empty(),
            untrusted_became_trusted: beliefs.trusted_from_untrusted > 0,
            log_intact: log.is_intact(),
            log,
        };
        let (started, last) = self.span.unwrap_or_default();
        Report {
            project: place.project.clone(),
            session: place.session.clone(),
            sound: !answers.l4_ran_unsigned
                && !answers.signer_unpinned
                && !answers.untrusted_became_trusted
                && answers.log_intact,
            answers,
            started,
            last,
            agents: self.agents,
            rules: self.rules,
            recalled: self.recalled,
            task: self.task.map(TaskStory::of),
            calls,
            activity: self.activity,
            hits: self.hits,
            beliefs,
            incidents: self.incidents,
            weak_keys: Vec::new(),
            withheld_above: None,
        }
    }
}
