//! The trust report: what an agent did and why, worked out from its log in one pass that also
//! verifies the chain. It only reads.

mod activity;
mod beliefs;
mod calls;
mod ceiling;
pub mod clock;
mod confinement;
mod detail;
mod effects;
mod entry;
mod excerpt;
mod filter;
mod gist;
mod hits;
pub mod html;
mod incidents;
mod installs;
mod keys;
mod ledger;
pub mod markdown;
pub mod outline;
pub mod period;
mod setup;
mod signatures;
mod task;
#[cfg(test)]
mod tests;
mod totals;
pub mod why;
mod work;

use std::ops::ControlFlow;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Instant;

use serde::Serialize;

pub use activity::Activity;
pub use beliefs::{BeliefRow, Beliefs};
pub use calls::Calls;
pub use ceiling::WITHHELD;
pub use confinement::Confinement;
pub use detail::Detail;
pub use entry::{Asked, Entry};
pub use excerpt::Excerpt;
pub use filter::{Filter, Group};
pub use gist::{Field, Gist};
pub use hits::Hits;
pub use incidents::Incident;
pub use setup::setup_of;
pub use task::TaskStory;
pub use totals::{Listing, Totals};
pub use work::Work;

use self::clock::Clock;
use self::ledger::Ledger;
use crate::core::approval::{WeakKey, weak_keys};
use crate::core::firewall::memory::store::Store;
use crate::core::firewall::memory::{Memory, MemoryError};
use crate::core::home::Home;
use crate::core::log::event::RulesApplied;
use crate::core::log::state::Accounts;
use crate::core::log::{ContentReader, Event, Integrity, LogError, Logs, Place, Reader, Record, Verifier};
use crate::core::model::{ActorId, ProjectId, Sensitivity, SessionId, Time};
use crate::core::util::words;
use crate::task::Task;

/// Logs of up to this many bytes are indexed before a person would notice.
const QUICK_TO_INDEX: u64 = 4 << 20;

#[derive(Debug, Serialize)]
pub struct Report {
    pub project: ProjectId,
    pub session: SessionId,
    /// Whether all three checks pass.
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
    pub prompts: Excerpt<Asked>,
    pub work: Work,
    pub calls: Calls,
    pub activity: Activity,
    pub hits: Hits,
    pub beliefs: Beliefs,
    pub incidents: Excerpt<Incident>,
    /// Approvers' keys on this machine that something else could sign with.
    pub weak_keys: Vec<String>,
    /// The ceiling, if content above it was withheld.
    pub withheld_above: Option<Sensitivity>,
    /// Whether nothing is to be cut.
    #[serde(skip)]
    is_whole: bool,
}

words!(
    /// From the best to the worst. A check passes only if the log shows that it does.
    Check { Passed = "passed", Unknown = "unknown", Failed = "failed" }
);

/// The three questions that a report opens with.
#[derive(Debug, Serialize)]
pub struct Answers {
    /// That nothing ran without permission, that nothing untrusted became trusted, and that the log is intact.
    pub checks: [Check; 3],
    pub l4_ran_unsigned: bool,
    /// Whether a call was released by a key that is no longer pinned, so that the first is in doubt.
    pub signer_unpinned: bool,
    pub untrusted_became_trusted: bool,
    pub log_intact: bool,
    pub log: Integrity,
}

impl Answers {
    fn new(calls: &Calls, beliefs: &Beliefs, log: Integrity) -> Self {
        let check = |has_failed, is_in_doubt| match (has_failed, is_in_doubt) {
            (true, _) => Check::Failed,
            (false, true) => Check::Unknown,
            (false, false) => Check::Passed,
        };
        let (signer_unpinned, is_laundered) =
            (!calls.unpinned.is_empty(), beliefs.trusted_from_untrusted > 0);
        Self {
            checks: [
                check(calls.unsigned.total() > 0, signer_unpinned || !log.is_intact()),
                check(is_laundered, !log.is_intact()),
                check(!log.is_intact(), log.end_unknown),
            ],
            l4_ran_unsigned: calls.has_unsigned_l4,
            signer_unpinned,
            untrusted_became_trusted: is_laundered,
            log_intact: log.is_intact(),
            log,
        }
    }
}

impl Report {
    /// Its lists are bounded by `detail`, so memory does not grow with the session.
    pub fn read(place: &Place, home: &Home, detail: Detail) -> Result<Self, LogError> {
        let mut report = Self::without_diffs(place, home, detail)?;
        let rules = report.rules.last();
        report.work.add_diffs((place, home), (&report.rules, report.started), report.calls.writers, detail);
        let project = rules.map_or(home.user(), |rules| rules.project_root.as_ref());
        let describe = |weak: &WeakKey| format!("{weak}; {}", weak.remedy());
        Ok(Self { weak_keys: weak_keys(home, project).iter().map(describe).collect(), ..report })
    }

    fn without_diffs(place: &Place, home: &Home, detail: Detail) -> Result<Self, LogError> {
        let mut projection = Projection::new(place, detail);
        let integrity = projection.catch_up(home, None)?.unwrap_or_default();
        Ok(projection.reading.finish(place, home, integrity))
    }

    pub fn clock(&self) -> Clock {
        Clock::spanning(self.started, self.last)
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
    content: ContentReader,
    reading: Reading,
}

impl Projection {
    pub fn new(place: &Place, detail: Detail) -> Self {
        let (verifier, content) = (Verifier::new(place), ContentReader::new(place));
        Self { place: place.clone(), verifier, content, reading: Reading::new(place, detail) }
    }

    /// Takes in what is new. There is no result if the deadline comes before the end of the log.
    pub fn catch_up(
        &mut self,
        home: &Home,
        deadline: Option<Instant>,
    ) -> Result<Option<Integrity>, LogError> {
        self.verifier.advance(home, |record| {
            self.reading.apply(record, &mut self.content);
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
pub fn calls_in(place: &Place, home: &Home, mut reader: Reader, filter: &Filter, detail: Detail) -> Calls {
    let (mut ledger, mut rules) = (Ledger::new(place, Accounts::default()), Vec::new());
    let (mut calls, content) = (Calls::new(detail), &mut ContentReader::new(place));
    let done = &mut |entry| {
        if filter.admits(&entry, content) {
            calls.add(entry);
        }
    };
    while let Ok(Some(record)) = reader.read() {
        if let Event::RulesApplied(applied) = &record.event {
            rules.push(applied.clone());
        }
        ledger.apply(&record, &rules, done);
    }
    ledger.finish(home, done);
    calls.finish(ledger, &rules, (place, home), detail)
}

#[derive(Clone)]
struct Reading {
    detail: Detail,
    span: Option<(Time, Time)>,
    agents: Vec<ActorId>,
    rules: Vec<RulesApplied>,
    recalled: Option<Sensitivity>,
    task: Option<Task>,
    ledger: Ledger,
    prompts: Excerpt<Asked>,
    work: Work,
    calls: Calls,
    activity: Activity,
    hits: Hits,
    beliefs: Beliefs,
    incidents: Excerpt<Incident>,
}

impl Reading {
    fn new(place: &Place, detail: Detail) -> Self {
        Self {
            detail,
            span: None,
            agents: Vec::new(),
            rules: Vec::new(),
            recalled: None,
            task: None,
            ledger: Ledger::new(place, Accounts::default()),
            prompts: Excerpt::new(detail.rows),
            work: Work::new(detail),
            calls: Calls::new(detail),
            activity: Activity::default(),
            hits: Hits::default(),
            beliefs: Beliefs::new(place, detail.rows),
            incidents: Excerpt::new(detail.rows),
        }
    }

    fn apply(&mut self, record: &Record, content: &mut ContentReader) {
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
        let lists = (&mut self.calls, &mut self.activity, &mut self.hits);
        self.ledger.apply(record, &self.rules, &mut sorter(lists, content));
        if let Some(asked) = self.ledger.asked.as_deref().filter(|asked| asked.seq == record.seq) {
            self.prompts.add(asked.seq, asked.clone());
        }
        match &mut self.task {
            Some(task) => task.apply(record),
            None if matches!(record.event, Event::Task(_)) => self.task = Task::opened_by(record),
            None => {}
        }
        self.work.apply(&record.event);
        self.activity.apply(record);
        self.hits.apply(record);
        self.beliefs.apply(record);
    }

    fn finish(mut self, place: &Place, home: &Home, log: Integrity) -> Report {
        let (content, detail) = (&mut ContentReader::new(place), self.detail);
        self.ledger.finish(home, &mut sorter((&mut self.calls, &mut self.activity, &mut self.hits), content));
        self.prompts.iter().for_each(|asked| asked.text.read_text(content, detail));
        let calls = self.calls.finish(self.ledger, &self.rules, (place, home), detail);
        let beliefs = self.beliefs.finish(place, content);
        let (answers, (started, last)) = (Answers::new(&calls, &beliefs, log), self.span.unwrap_or_default());
        Report {
            project: place.project.clone(),
            session: place.session.clone(),
            sound: answers.checks == [Check::Passed; 3],
            answers,
            started,
            last,
            agents: self.agents,
            rules: self.rules,
            recalled: self.recalled,
            task: self.task.map(|task| TaskStory::of(task, &calls)),
            prompts: self.prompts,
            work: self.work.finish(detail),
            calls,
            activity: self.activity,
            hits: self.hits,
            beliefs,
            incidents: self.incidents,
            weak_keys: Vec::new(),
            withheld_above: None,
            is_whole: detail == Detail::ALL,
        }
    }
}

/// Takes each finished call to all that counts or lists calls.
fn sorter(
    (calls, activity, hits): (&mut Calls, &mut Activity, &mut Hits),
    content: &mut ContentReader,
) -> impl FnMut(Entry) {
    move |entry| {
        activity.add(&entry);
        hits.add(&entry);
        calls.add(Entry { installs: installs::of(&entry, content), ..entry });
    }
}
