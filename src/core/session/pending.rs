//! The approver's side of a hold. It only reads the log; an answer goes to the mailbox, and the
//! door that waits for it checks it and records it. Doors act only with the log locked, and so does an
//! approver, so of two answers that race one is told that it came second.

use std::time::{Duration, SystemTime};

use super::hold::REQUEST_LIFETIME;
use super::past::of_classes;
use super::waiter::Waits;
use crate::core::approval::signing::{Signed, Signer};
use crate::core::approval::{
    Answer, Approvers, Rejection, Resolution, Standing, StandingFolder, Subject, Verified, mailbox,
};
use crate::core::home::Home;
use crate::core::home::stop::Stop;
use crate::core::log::event::Requested;
use crate::core::log::state::{Accounts, Change, OpenRequest, Settled, State, Unrecorded};
use crate::core::log::{self, ContentReader, Event, LogError, Logs, Place, Reader};
use crate::core::model::{ActorId, Call, RequestId, Time};
use crate::core::util::files::Lock;
use crate::core::util::json::Json;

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

#[derive(Clone)]
pub struct Pending {
    pub place: Place,
    pub made: Time,
    pub request: Requested,
    /// When its caller stops waiting, or did.
    pub deadline: Option<Time>,
    home: Home,
    subject: Subject,
    approvers: Approvers,
    /// The valid answers so far.
    answers: Vec<Verified>,
    /// The project's, whether or not they bear on it.
    standing: Vec<Signed<Standing>>,
}

pub struct Unspent {
    pub place: Place,
    pub request: RequestId,
    /// When the request was.
    pub made: Time,
}

/// Why an answer changes nothing.
#[derive(Debug, thiserror::Error)]
pub enum Uncounted {
    #[error(transparent)]
    Rejected(#[from] Rejection),
    #[error("the request was {0} meanwhile")]
    Settled(Settled),
}

/// How many more grants a request needs after an answer.
pub type Counted = Result<usize, Uncounted>;

pub(super) fn subject_of(place: &Place, open: &OpenRequest) -> Subject {
    let Place { project, session, .. } = place.clone();
    Subject { project, session, request: open.id.clone(), call: open.call.clone() }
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
    fn locked(place: &Place, home: &Home) -> Result<(Self, Lock), LogError> {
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

impl Pending {
    pub fn id(&self) -> &RequestId {
        &self.request.request
    }

    /// How much longer the caller waits, if it still does.
    pub fn time_left(&self, now: Time) -> Option<Duration> {
        self.deadline.filter(|deadline| now < *deadline).map(|deadline| deadline.since(now))
    }

    /// How long an answer is good for. Nothing waits at a task's gate to spend one at once.
    pub fn answer_lifetime(&self) -> Duration {
        if self.request.call.tool.is_task_gate() { REQUEST_LIFETIME } else { Resolution::LIFETIME }
    }

    pub fn granted_by(&self) -> impl Iterator<Item = &ActorId> {
        self.answers.iter().map(|answer| &answer.resolution().approver)
    }

    /// The keys that the door will accept an answer from.
    pub fn approvers(&self) -> &Approvers {
        &self.approvers
    }

    /// The arguments, checked against the digest that a grant would sign, so that a doctored log
    /// cannot show one call and have another signed.
    pub fn arguments(&self) -> Result<Json, LogError> {
        let arguments = ContentReader::new(&self.place).json(&self.request.arguments)?;
        let shown = Call::new(self.request.call.tool.clone(), arguments);
        if self.request.masked || shown.fingerprint().arguments_digest == self.request.call.arguments_digest {
            return Ok(shown.arguments);
        }
        Err(LogError::BadContent(self.place.records()))
    }

    /// Signs an answer and leaves it for the door, unless the request has been settled since it was read.
    /// One that the door will reject is left too, so that the attempt is recorded.
    pub fn answer(
        &self,
        signer: &Signer,
        verdict: Answer,
        reason: Option<String>,
        lifetime: Duration,
    ) -> Result<Counted, LogError> {
        self.leave(&self.sign(signer, verdict, reason, lifetime)?)
    }

    /// As [`Pending::answer`], for one that is signed already.
    pub fn leave(&self, signed: &Signed<Resolution>) -> Result<Counted, LogError> {
        self.if_still_pending(|now| now.post(signed))
    }

    /// Why the door would reject an answer, if it would. Nothing is left.
    pub fn objection(&self, signed: &Signed<Resolution>) -> Option<Rejection> {
        self.check_at(signed, Time::now()).err()
    }

    /// What a standing grant made now would say, if this call can have one.
    pub fn standing(&self, approver: &ActorId, lifetime: Duration) -> Option<Standing> {
        let (likeness, made) = (*self.request.likeness.clone().filter(|it| !it.is_inexact)?, Time::now());
        let Subject { project, session, request, call } = self.subject.clone();
        Some(Standing {
            id: request,
            project,
            session: Some(session),
            tool: call.tool,
            holds: likeness.holds,
            manner: likeness.manner,
            targets: Some(likeness.targets),
            classes: Vec::new(),
            approver: approver.clone(),
            made,
            expires: made.plus(lifetime),
            last_stop: self.request.last_stop,
        })
    }

    /// What a grant of its classes would say, if it has any.
    pub fn always(&self, approver: &ActorId, lifetime: Duration) -> Option<Standing> {
        of_classes(&self.place, &self.request, (approver, &self.approvers), &self.standing, lifetime)
    }

    /// Whether its agent has gone on without it. A task stays at its gate until it is answered.
    pub fn is_stale(&self, now: Time) -> bool {
        self.time_left(now).is_none() && !self.request.call.tool.is_task_gate()
    }

    /// Closes a stale request, so that a retry asks anew, and says whether it did. That only tightens, so it
    /// is not signed. A copy of another machine's log is not what its door reads.
    pub fn clear(&self) -> Result<bool, LogError> {
        let (recent, _lock) = RecentRequests::locked(&self.place, &self.home)?;
        let is_stale = recent.pending.iter().any(|now| now.id() == self.id() && now.is_stale(Time::now()));
        let clears = is_stale && !self.place.is_copy(&self.home);
        if clears {
            mailbox::revoke(&self.place.mailbox(), self.id())?;
        }
        Ok(clears)
    }

    /// As [`Pending::answer`], for a standing grant. One that would not count is not left.
    pub fn grant_standing(&self, signer: &Signer, grant: Standing) -> Result<Counted, LogError> {
        let signed = grant.signed_by(signer)?;
        // If it is for vouched targets, and this call's are not, this call needs a grant of its own.
        let needs_own = matches!(self.check_standing(&signed), Err(Rejection::OtherCall));
        let own =
            needs_own.then(|| self.sign(signer, Answer::Granted, None, Resolution::LIFETIME)).transpose()?;
        self.leave_standing(&signed, own.as_ref())
    }

    /// As [`Pending::grant_standing`], for one that is signed already. `own` answers this call if that does not.
    pub fn leave_standing(
        &self,
        signed: &Signed<Standing>,
        own: Option<&Signed<Resolution>>,
    ) -> Result<Counted, LogError> {
        self.if_still_pending(|now| {
            let counted = match own {
                Some(own) => now.post(own)?,
                None => now.check_standing(signed).map(|own| now.shortfall_with(own)).map_err(Into::into),
            };
            if counted.is_ok() {
                StandingFolder::new(&self.place.folder(), &self.home).put(signed)?;
            }
            Ok(counted)
        })
    }

    /// A key may wait for a touch, so this is never done with the log locked.
    pub fn sign(
        &self,
        signer: &Signer,
        verdict: Answer,
        reason: Option<String>,
        lifetime: Duration,
    ) -> Result<Signed<Resolution>, LogError> {
        Ok(signer.sign(self.resolution(signer.id.clone(), verdict, reason, lifetime))?)
    }

    /// What an answer made now would say.
    pub fn resolution(
        &self,
        approver: ActorId,
        verdict: Answer,
        reason: Option<String>,
        lifetime: Duration,
    ) -> Resolution {
        let (subject, expires) = (self.subject.clone(), Time::now().plus(lifetime));
        let shown = self.request.masked.then(|| self.request.arguments.digest());
        Resolution { subject, verdict, approver, reason, expires, shown }
    }

    /// Has `act` answer the request as it stands now, while no door or other approver can.
    fn if_still_pending(
        &self,
        act: impl FnOnce(&Self) -> Result<Counted, LogError>,
    ) -> Result<Counted, LogError> {
        let (recent, _lock) = RecentRequests::locked(&self.place, &self.home)?;
        if let Some(now) = recent.pending.iter().find(|now| now.id() == self.id()) {
            return act(now);
        }
        let settled = recent.settled.iter().find(|(id, _)| id == self.id());
        Ok(Err(settled.map_or(Rejection::NotPending.into(), |(_, how)| Uncounted::Settled(*how))))
    }

    fn post(&self, signed: &Signed<Resolution>) -> Result<Counted, LogError> {
        mailbox::post(&self.place.mailbox(), signed)?;
        Ok(self.check_at(signed, Time::now()).map_err(Into::into).map(|own| match signed.body.verdict {
            Answer::Granted => self.shortfall_with(own),
            Answer::Denied => 0,
        }))
    }

    fn shortfall_with(&self, own: Verified) -> usize {
        Verified::shortfall(&[&self.answers[..], &[own]].concat(), &self.request.bars())
    }

    fn check_standing(&self, signed: &Signed<Standing>) -> Result<Verified, Rejection> {
        let call = (&self.subject, self.request.likeness.as_deref().ok_or(Rejection::OtherCall)?);
        Verified::check_standing(
            (signed, &self.standing),
            call,
            &self.request.bars(),
            &self.approvers,
            Time::now(),
        )
    }

    fn check_at(&self, signed: &Signed<Resolution>, time: Time) -> Result<Verified, Rejection> {
        Verified::check(signed, &self.subject, &self.request.bars(), &self.approvers, time)
    }
}
