//! The trust report: what an agent did and why, worked out from its log in one pass that also
//! verifies the chain. It only reads.

mod actions;
mod beliefs;
mod excerpt;
mod gist;
mod incidents;
pub mod markdown;
pub mod outline;
mod signatures;
#[cfg(test)]
mod tests;
pub mod why;

use serde::Serialize;

pub use actions::{Calls, Entry, Fate, ToolUse};
pub use beliefs::{BeliefRow, Beliefs};
pub use excerpt::Excerpt;
pub use incidents::Incident;

use crate::core::approval::{WeakKey, weak_keys};
use crate::core::home::Home;
use crate::core::log::event::RulesApplied;
use crate::core::log::{self, ContentReader, Event, Integrity, LogError, Place, Record};
use crate::core::model::{ActorId, ProjectId, SessionId, Time};

/// How many rows of each list a summarised report keeps at either end.
pub const ROWS_AT_EACH_END: usize = 15;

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
    pub calls: Calls,
    pub beliefs: Beliefs,
    pub incidents: Excerpt<Incident>,
    /// Approvers' keys on this machine that something else could sign with.
    pub weak_keys: Vec<String>,
}

/// The three questions that a report opens with.
#[derive(Debug, Serialize)]
pub struct Answers {
    pub l4_ran_unsigned: bool,
    pub untrusted_became_trusted: bool,
    pub log_intact: bool,
    pub log: Integrity,
}

impl Report {
    /// Each list keeps `rows` rows at either end, so memory does not grow with the session.
    pub fn read(place: &Place, home: &Home, rows: usize) -> Result<Self, LogError> {
        let mut reading = Reading::new(place, rows);
        let integrity = log::verify_with(place, home, |record| reading.apply(record))?;
        let project = reading.rules.last().map_or(home.user(), |rules| rules.project_root.as_ref());
        let describe = |weak: &WeakKey| format!("{weak}; {}", weak.remedy());
        let weak_keys = weak_keys(home, project).iter().map(describe).collect();
        Ok(Self { weak_keys, ..reading.finish(place, integrity) })
    }
}

struct Reading {
    span: Option<(Time, Time)>,
    agents: Vec<ActorId>,
    rules: Vec<RulesApplied>,
    actions: actions::Ledger,
    beliefs: Beliefs,
    incidents: Excerpt<Incident>,
}

impl Reading {
    fn new(place: &Place, rows: usize) -> Self {
        Self {
            span: None,
            agents: Vec::new(),
            rules: Vec::new(),
            actions: actions::Ledger::new(place, rows),
            beliefs: Beliefs::new(place, rows),
            incidents: Excerpt::new(rows),
        }
    }

    fn apply(&mut self, record: &Record) {
        self.span = Some((self.span.map_or(record.time, |(started, _)| started), record.time));
        match &record.event {
            Event::RulesApplied(rules) => self.rules.push(rules.clone()),
            Event::Decided(_) if !self.agents.contains(&record.actor) => {
                self.agents.push(record.actor.clone())
            }
            _ => {}
        }
        self.actions.apply(record, &self.rules);
        self.beliefs.apply(record);
        if let Some(incident) = Incident::of(record) {
            self.incidents.add(record.seq, incident);
        }
    }

    fn finish(self, place: &Place, log: Integrity) -> Report {
        let content = &mut ContentReader::new(place);
        let (calls, beliefs) = (self.actions.finish(content), self.beliefs.finish(place, content));
        let answers = Answers {
            l4_ran_unsigned: calls.unsigned.total() > 0,
            untrusted_became_trusted: beliefs.trusted_from_untrusted > 0,
            log_intact: log.is_intact(),
            log,
        };
        let (started, last) = self.span.unwrap_or_default();
        Report {
            project: place.project.clone(),
            session: place.session.clone(),
            sound: !answers.l4_ran_unsigned && !answers.untrusted_became_trusted && answers.log_intact,
            answers,
            started,
            last,
            agents: self.agents,
            rules: self.rules,
            calls,
            beliefs,
            incidents: self.incidents,
            weak_keys: Vec::new(),
        }
    }
}
