//! Which of a project's sessions can go.

use std::ops::ControlFlow;

use serde::Serialize;

use crate::core::home::Home;
use crate::core::log::event::Removed;
use crate::core::log::state::State;
use crate::core::log::{self, Belongings, Event, Fold as _, LogError, Logs, Place, Reader, Vacant, Verifier};
use crate::core::model::{Digest, SessionId, Time};
use crate::task::Task;

pub struct Terms {
    pub asker: Asker,
    /// Sessions with no record since then may go.
    pub cutoff: Time,
    /// So may those that fail verification.
    pub include_damaged: bool,
    /// A session that is still needed for the rules on record in it.
    pub needed: Option<SessionId>,
}

#[derive(Clone)]
pub enum Asker {
    /// All that is old enough goes.
    Person,
    /// Nothing goes unless the sessions take more than `max_bytes`, and then the oldest do, until a quarter
    /// of that is free. `resumed` stays.
    Bound { max_bytes: u64, resumed: Option<SessionId> },
}

pub struct Plan {
    /// The project's `memory` log.
    pub memory: Place,
    pub doomed: Vec<ToRemove>,
    /// Those that are old enough, and stay.
    pub spared: Vec<Spared>,
    /// Of all its sessions.
    pub bytes: u64,
    pub(super) is_unasked: bool,
    pub(super) belongings: Belongings,
}

pub struct ToRemove {
    pub place: Place,
    pub removed: Removed,
    /// Of its log when it was looked at.
    pub(super) length: u64,
    pub(super) had_read_untrusted: bool,
}

#[derive(Clone, Serialize)]
pub struct Spared {
    pub session: SessionId,
    pub reason: String,
}

impl Plan {
    /// Verifies each old session of the project that `memory` belongs to. `progress` is told how many
    /// sessions have been looked at, of how many.
    pub fn make(
        memory: &Place,
        home: &Home,
        terms: &Terms,
        mut progress: impl FnMut(u64, u64),
    ) -> Result<Self, LogError> {
        let belongings = Belongings::in_folder(&memory.folder())?;
        let mut places = Logs::of(memory).sessions()?;
        places.retain(|place| place != memory);
        let bytes: u64 = places.iter().map(|place| belongings.bytes(place)).sum();
        let mut excess = match &terms.asker {
            Asker::Person => u64::MAX,
            Asker::Bound { max_bytes, resumed } => {
                // A log that this user did not seal is somebody else's to remove.
                let is_over = bytes > *max_bytes;
                places.retain(|it| is_over && Some(&it.session) != resumed.as_ref() && log::is_own(it, home));
                bytes - bytes.min(max_bytes / 4 * 3)
            }
        };
        let (doomed, spared, is_unasked) = (Vec::new(), Vec::new(), !matches!(terms.asker, Asker::Person));
        let mut plan = Self { memory: memory.clone(), doomed, spared, bytes, is_unasked, belongings };
        for (done, place) in (0..).zip(&places) {
            if excess == 0 {
                break;
            }
            progress(done, places.len() as u64);
            // The snapshot spares reading a recent session through.
            if log::fold::<State>(place).is_ok_and(|state| state.tally.last >= terms.cutoff) {
                continue;
            }
            match plan.examine(place, home, terms).unwrap_or_else(|error| Some(Err(error.to_string()))) {
                Some(Ok(doomed)) => {
                    excess = excess.saturating_sub(doomed.removed.bytes);
                    plan.doomed.push(doomed);
                }
                Some(Err(reason)) => plan.spared.push(Spared { session: place.session.clone(), reason }),
                None => {}
            }
        }
        Ok(plan)
    }

    /// Of exactly what would be removed, for an approver to sign.
    pub fn digest(&self) -> Digest {
        let removed: Vec<_> = self.doomed.iter().map(|doomed| &doomed.removed).collect();
        Digest::canonical(&(&self.memory.project, removed)).unwrap_or_default()
    }

    /// Nothing if the session is recent; otherwise what would go, or why it stays.
    fn examine(
        &self,
        place: &Place,
        home: &Home,
        terms: &Terms,
    ) -> Result<Option<Result<ToRemove, String>>, LogError> {
        let mut first = Reader::open(place)?;
        let is_this_log = |event| matches!(event, Event::Started(started) if (&started.project, &started.session) == (&place.project, &place.session));
        if !first.read()?.map(|record| record.event).is_some_and(is_this_log) {
            return Ok(Some(Err("its file is not the log of that session".to_owned())));
        }
        let Some(length) = Vacant::take(place)?.map(|vacant| vacant.length()).transpose()?.flatten() else {
            return Ok(Some(Err("a running door has it open".to_owned())));
        };
        let (mut state, mut verifier, mut last) = (State::default(), Verifier::new(place), Time::default());
        let found = verifier.advance(home, |record| {
            state.apply(record);
            last = last.max(record.time);
            ControlFlow::Continue(())
        })?;
        let faults = found.unwrap_or_default().faults;
        // Records past the damage cannot be read, so the file's own time counts too.
        let modified = place.records().metadata().and_then(|meta| meta.modified()).ok();
        let modified =
            modified.and_then(|time| jiff::Timestamp::try_from(time).ok()).filter(|_| !faults.is_empty());
        let last = last.max(modified.map(Time::from).unwrap_or_default());
        if last >= terms.cutoff {
            return Ok(None);
        }
        if let Some(reason) = reason_to_keep(place, &state, &faults, terms) {
            return Ok(Some(Err(reason)));
        }
        if crate::team::is_unsent(place, home) {
            return Ok(Some(Err(
                "it may not have reached the team's database; run `lodestar team sync`".to_owned()
            )));
        }
        let removed = Removed {
            session: place.session.clone(),
            started: state.tally.started,
            last,
            records: state.tally.records,
            calls: state.tally.calls,
            bytes: self.belongings.bytes(place),
            genesis: first.tip().hash,
            head: verifier.tip().hash,
            faults,
        };
        // Past damage there is no knowing what was read.
        let had_read_untrusted = state.reading.first_untrusted.is_some() || !removed.faults.is_empty();
        Ok(Some(Ok(ToRemove { place: place.clone(), removed, length, had_read_untrusted })))
    }
}

fn reason_to_keep(place: &Place, state: &State, faults: &[String], terms: &Terms) -> Option<String> {
    if let Some(fault) = faults.first().filter(|_| !terms.include_damaged) {
        return Some(format!("it is damaged, which `--include-damaged` allows: {fault}"));
    }
    if let Some(open) = state.requests.open().find(|open| Time::now() < open.expires) {
        return Some(format!("its request {} is open until {}", open.id, open.expires));
    }
    if Task::is_unfinished(place) {
        return Some(format!("its task has not ended; `lodestar work cancel {}` ends it", place.session));
    }
    (terms.needed.as_ref() == Some(&place.session))
        .then(|| "it is the project's latest, and no accepted config has its approvers or scope".to_owned())
}
