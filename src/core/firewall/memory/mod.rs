//! A project's beliefs across its sessions. Nothing is derived until something asks; then the store
//! catches up with whatever the logs have gained.

pub mod calibrate;
pub mod chain;
pub mod exchange;
pub mod extract;
pub mod intake;
pub mod kept;
pub mod lifecycle;
pub mod recall;
pub mod store;
pub mod weigh;

use std::collections::HashMap;
use std::fs::File;
use std::sync::Arc;
use std::time::Duration;

use self::intake::{Intake, resumed};
use self::lifecycle::Trust;
use self::store::{Cursor, Embedded, Hit, Query, Store, StoreError};
use self::weigh::{Weighing, digest_of};
use crate::core::approval::Approvers;
use crate::core::home::Home;
use crate::core::log::event::{Move, Revised};
use crate::core::log::{self, LogError, Logs, Place};
use crate::core::model::belief::{Belief, BeliefId, Mover, Position};
use crate::core::model::{SessionId, Time};

/// How many beliefs are read from the store at a time.
const PAGE: usize = 512;

#[derive(Debug, thiserror::Error)]
pub enum MemoryError {
    #[error(transparent)]
    Log(#[from] LogError),
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error("a belief that is {from} cannot be made {to}; {}", ways_out(*.from))]
    Illegal { from: Position, to: Position },
    #[error("this raises trust, so it needs a pinned approver's signature: {0}")]
    Unsigned(String),
}

fn ways_out(from: Position) -> String {
    let ways: Vec<_> = lifecycle::ways_out(from).map(|to| to.to_string()).collect();
    if ways.is_empty() {
        "no person can change that".into()
    } else {
        format!("it can be made {}", ways.join(" or "))
    }
}

pub struct Memory {
    /// The project's log of imports and moves. Its other logs are beside it.
    place: Place,
    approvers: Approvers,
    now: Time,
    pub(super) store: Arc<dyn Store>,
    /// Why some of the logs could not be read to their end.
    pub unread: Vec<LogError>,
}

/// A legal move that has not been recorded yet.
pub struct Proposal {
    pub body: Move,
    pub trust: Trust,
}

impl Memory {
    /// The memory of the project that `session` belongs to, as of now.
    pub fn open(
        session: &Place,
        home: &Home,
        approvers: Approvers,
        store: Option<Arc<dyn Store>>,
    ) -> Result<Self, MemoryError> {
        log::check_memory(session, home)?;
        // The machine that wrote a copy has told the team's store what it said.
        let is_told = store.is_some() && session.is_copy(home);
        let store = store.unwrap_or_else(|| Arc::new(Embedded::of(session, home)));
        let place = Place { session: SessionId::of_memory(), ..session.clone() };
        let mut memory = Self { place, approvers, now: Time::now(), store, unread: Vec::new() };
        while !is_told && !memory.catch_up(home)? {}
        Ok(memory)
    }

    /// The same beliefs as they will stand at a later time, if nothing happens meanwhile.
    #[cfg(test)]
    pub fn at(self, now: Time) -> Self {
        Self { now, ..self }
    }

    /// These beliefs in the order asked, less those that are unknown.
    pub fn get(&self, ids: &[BeliefId]) -> Result<Vec<Belief>, MemoryError> {
        Ok(self.store.dossiers(ids)?.into_iter().map(|dossier| self.weighing().weigh(dossier)).collect())
    }

    /// The belief whose id is, or starts with, `typed`.
    pub fn find(&self, typed: &str) -> Result<Belief, MemoryError> {
        let typed = typed.trim().to_lowercase();
        let ids = self.store.search(&Query::default())?.into_iter().map(|hit| (hit.id.to_string(), hit.id));
        let (_, id) = log::by_prefix("belief", &typed, ids, |(digits, _)| digits)?;
        Ok(self.get(&[id])?.pop().ok_or(LogError::NotFound { what: "belief", typed })?)
    }

    /// What matches, the best first and then the latest.
    pub fn search(&self, query: &Query) -> Result<Vec<Hit>, MemoryError> {
        let mut hits = self.store.search(query)?;
        hits.sort_unstable_by_key(|hit| {
            std::cmp::Reverse((hit.score, !hit.is_hearsay, hit.last_seen, hit.id))
        });
        Ok(hits)
    }

    /// The first `limit` of these beliefs that `keep` accepts. No more are read than need be.
    pub fn first(
        &self,
        hits: &[Hit],
        limit: usize,
        mut keep: impl FnMut(&Belief) -> bool,
    ) -> Result<Vec<Belief>, MemoryError> {
        let mut kept = Vec::new();
        for page in hits.chunks(PAGE) {
            let ids: Vec<_> = page.iter().map(|hit| hit.id).collect();
            let room = limit - kept.len();
            kept.extend(self.get(&ids)?.into_iter().filter(&mut keep).take(room));
            if kept.len() == limit {
                break;
            }
        }
        Ok(kept)
    }

    /// Checks a person's move against the table. Axes that are already there are left out, and
    /// there is no move if all are.
    pub fn propose(
        &self,
        belief: &Belief,
        to: &[Position],
        reason: String,
    ) -> Result<Option<Proposal>, MemoryError> {
        let to: Vec<_> = to.iter().copied().filter(|to| belief.axes.along(*to) != *to).collect();
        let mut trust = Trust::Lowered;
        for to in to.iter().copied() {
            let from = belief.axes.along(to);
            if lifecycle::legal(from, to, Mover::User).ok_or(MemoryError::Illegal { from, to })?
                == Trust::Raised
            {
                trust = Trust::Raised;
            }
        }
        // It must follow what it answers, even if the clock has been set back.
        let after_last = belief.history.last().map(|step| step.at.plus(Duration::from_millis(1)));
        let (project, at) = (self.place.project.clone(), after_last.unwrap_or_default().max(self.now));
        let body = Move { project, belief: belief.id, claim: digest_of(&belief.claim), to, reason, at };
        Ok((!body.to.is_empty()).then_some(Proposal { body, trust }))
    }

    /// Whether a move's signature will count when it is read back.
    pub fn check_signature(&self, revised: &Revised) -> Result<(), MemoryError> {
        let check = |dossier: &crate::core::firewall::memory::store::Dossier| {
            self.weighing().signer(revised, &dossier.entry).map(drop)
        };
        self.store.dossiers(&[revised.belief()])?.iter().try_for_each(check).map_err(MemoryError::Unsigned)
    }

    fn weighing(&self) -> Weighing<'_> {
        Weighing { project: &self.place.project, approvers: &self.approvers, now: self.now }
    }

    /// Returns whether the store now has all that the logs had. It has not if another process was
    /// doing the same.
    fn catch_up(&mut self, home: &Home) -> Result<bool, MemoryError> {
        let logs = Logs::of(&self.place);
        let mut places = logs.sessions()?;
        // Moves first, so that no reader ever sees a belief without its quarantine.
        places.sort_by_key(|place| *place != self.place);
        let mut cursors = self.cursors()?;
        let (mut intake, mut unread) = (Intake::new(&*self.store, home), Vec::new());
        for place in places {
            let cursor = resumed(cursors.remove(&place.session), &place, home);
            match intake.take(&place, cursor, &mut unread) {
                // A session that is damaged loses its own beliefs. The log of moves would lose quarantines.
                Err(MemoryError::Log(error)) if place != self.place => unread.push(error),
                other => other?,
            }
        }
        intake.flush()?;
        let all_taken = intake.all_taken;
        self.unread = unread;
        Ok(all_taken)
    }

    /// If a log was deleted or rewritten, the store starts again, so that it never knows more than they do.
    fn cursors(&self) -> Result<HashMap<SessionId, Cursor>, MemoryError> {
        let cursors = self.store.cursors()?;
        let still_holds = |cursor: &Cursor| {
            let place = Place { session: cursor.session.clone(), ..self.place.clone() };
            File::open(place.records()).is_ok_and(|file| cursor.tip.is_in(&file))
        };
        if !cursors.iter().all(still_holds) {
            self.store.clear()?;
            return Ok(HashMap::new());
        }
        Ok(cursors.into_iter().map(|cursor| (cursor.session.clone(), cursor)).collect())
    }
}
