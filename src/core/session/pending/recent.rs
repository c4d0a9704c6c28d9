//! Finding the requests that wait, or were lately answered, from logs and mailboxes together.

use std::time::SystemTime;

use super::{Pending, subject_of};
use crate::core::approval::{Answer, Resolution, StandingFolder, Subject, Verified, mailbox};
use crate::core::home::Home;
use crate::core::home::stop::Stop;
use crate::core::log::state::{Accounts, Change, Settled, State, Unrecorded};
use crate::core::log::{self, Event, LogError, Logs, Place, Reader};
use crate::core::model::{RequestId, Time};
use crate::core::session::hold::REQUEST_LIFETIME;
use crate::core::session::waiter::Waits;
use crate::core::util::files::Lock;

/// The recent requests of some sessions.
#[derive(Default)]
pub struct RecentRequests {
    /// Those that nobody has answered, oldest first.
    pub pending: Vec<Pending>,
    /// Those that were answered or withdrawn.
    pub settled: Vec<(RequestId, Settled)>,
    /// Those with a grant that no call has used yet.
    pub unspent: Vec<Unspent>,
    /// Those that are granted in full, while no call waits to use that.
    pub granted_late: Vec<RequestId>,
    /// Sessions that could not be read. They do not keep the others' requests from being answered.
    pub unreadable: Vec<LogError>,
    unrecorded: Unrecorded,
}

/// Has a session's accounts take in the answers that no door has collected, and the time.
pub fn settle_accounts(accounts: &mut Accounts, place: &Place, home: &Home, tell: &mut dyn FnMut(Change)) {
    if accounts.has_held() {
        // What cannot be read has answered nothing.
        accounts.settle(&RecentRequests::of(place, home).unrecorded, Time::now(), tell);
    }
}

pub struct Unspent {
    pub place: Place,
    pub request: RequestId,
    /// When the request was.
    pub made: Time,
}

impl RecentRequests {
    pub fn read(logs: &Logs, home: &Home) -> Result<Self, LogError> {
        let (mut recent, last_stop) = (Self::default(), Stop::last(home)?);
        let age = |place: &Place| {
            SystemTime::now().duration_since(place.records().metadata().ok()?.modified().ok()?).ok()
        };
        for place in
            logs.sessions()?.into_iter().rev().take_while(|place| age(place) < Some(REQUEST_LIFETIME))
        {
            if let Err(error) = recent.add(&place, home, last_stop) {
                recent.unreadable.push(error);
            }
        }
        recent.pending.sort_by_key(|pending| pending.made);
        Ok(recent)
    }

    /// One session's.
    pub fn of(place: &Place, home: &Home) -> Self {
        let mut recent = Self::default();
        let read = Stop::last(home).map_err(LogError::from).and_then(|stop| recent.add(place, home, stop));
        recent.unreadable.extend(read.err());
        recent
    }

    /// One session's requests, which stay as they are for as long as the lock is held.
    pub(super) fn locked(place: &Place, home: &Home) -> Result<(Self, Lock), LogError> {
        let (mut recent, lock) = (Self::default(), log::exclude_doors(place)?);
        recent.add(place, home, Stop::last(home)?)?;
        Ok((recent, lock))
    }

    fn add(&mut self, place: &Place, home: &Home, last_stop: Option<Time>) -> Result<(), LogError> {
        // A door removes each of these after it has recorded it, so they are read before the log is.
        let (letters, revoked) = (mailbox::read(&place.mailbox())?, mailbox::revoked(&place.mailbox())?);
        let waits = Waits::of(place)?;
        let state: State = log::fold(place)?;
        // Another machine goes by its own pins and kill switch, not by this user's.
        let last_stop = last_stop.filter(|_| !place.is_copy(home));
        let its_rules =
            state.rules_offset.filter(|_| place.is_copy(home)).map(|offset| Reader::record_at(place, offset));
        let its_pins = match its_rules.transpose()?.map(|record| record.event) {
            Some(Event::RulesApplied(rules)) => Some(rules.approvers),
            _ => None,
        };
        self.settled.extend(state.requests.settled().cloned());
        let posted: Vec<_> = letters.into_iter().filter_map(|letter| letter.content.ok()).collect();
        let standing = StandingFolder::new(&place.folder(), home).live(Time::now())?;
        for open in state.requests.open() {
            // The door may be another user's, whose switch this is not.
            let last_stop = if last_stop != open.last_stop && log::is_own(place, home) {
                last_stop
            } else {
                open.last_stop
            };
            let is_closing =
                waits.cancelled(&open.id).is_some() || revoked.iter().any(|(id, _)| *id == open.id);
            if is_closing || last_stop != open.last_stop {
                self.unrecorded.withdrawn.push(open.id.clone());
            }
            let Event::Requested(request) = Reader::record_at(place, open.offset)?.event else { continue };
            // The signature binds what the record says, never what a snapshot says of it.
            let subject = Subject {
                request: request.request.clone(),
                call: request.call.clone(),
                ..subject_of(place, open)
            };
            let pins = its_pins.clone().filter(|_| request.approvers.is_empty());
            let approvers = pins
                .map_or_else(|| request.approvers.or_of_user(home), Ok)?
                .with_terminal(request.terminal_key.as_ref());
            // Only its own machine can tell whether the caller is still there.
            let recorded =
                request.deadline.filter(|deadline| place.is_copy(home) || *deadline <= Time::now());
            let mut pending = Pending {
                deadline: waits.deadline(&open.id).or(recorded),
                home: home.clone(),
                place: place.clone(),
                made: open.made,
                request,
                subject,
                approvers,
                answers: Vec::new(),
                standing: standing.clone(),
            };
            let own =
                open.answers.iter().chain(&posted).filter(|signed| signed.body.subject.request == open.id);
            let given: Vec<_> = own.filter_map(|signed| pending.check_at(signed, open.made).ok()).collect();
            let covering: Vec<_> =
                standing.iter().filter_map(|signed| pending.check_standing(signed).ok()).collect();
            let said = given.iter().chain(&covering).map(Verified::resolution);
            self.unrecorded
                .answers
                .extend(said.map(|said| Resolution { subject: pending.subject.clone(), ..said.clone() }));
            if is_closing || !open.is_live(Time::now(), last_stop) {
                self.settled.push((open.id.clone(), Settled::Withdrawn));
                continue;
            }
            pending.answers = given;
            pending.answers.retain(|answer| Time::now() < answer.resolution().expires);
            let is_denied =
                pending.answers.iter().any(|answer| answer.resolution().verdict == Answer::Denied);
            if !is_denied && !pending.answers.is_empty() {
                self.unspent.push(Unspent {
                    place: place.clone(),
                    request: open.id.clone(),
                    made: open.made,
                });
            }
            pending.answers.extend(covering);
            if is_denied {
                self.settled.push((open.id.clone(), Settled::Denied));
            } else if Verified::shortfall(&pending.answers, &pending.request.bars()) == 0 {
                self.settled.push((open.id.clone(), Settled::Granted));
                self.granted_late.extend(pending.is_stale(Time::now()).then(|| open.id.clone()));
            } else {
                self.pending.push(pending);
            }
        }
        Ok(())
    }
}

impl Unspent {
    /// Closes the request, and says whether that came before a call spent its grant.
    pub fn revoke(&self, home: &Home) -> Result<bool, LogError> {
        let (recent, _lock) = RecentRequests::locked(&self.place, home)?;
        let is_unspent = recent.unspent.iter().any(|unspent| unspent.request == self.request);
        if is_unspent {
            mailbox::revoke(&self.place.mailbox(), &self.request)?;
        }
        Ok(is_unspent)
    }
}
