//! The approver's side of a hold. It only reads the log; an answer goes to the mailbox, and the
//! door that waits for it checks it and records it.

use std::time::{Duration, SystemTime};

use super::hold::REQUEST_LIFETIME;
use crate::core::approval::{
    Answer, Approvers, Rejection, Resolution, Shelf, Standing, Subject, Verified, mailbox,
};
use crate::core::home::Home;
use crate::core::json::Json;
use crate::core::log::event::Requested;
use crate::core::log::{self, ContentReader, Event, LogError, Logs, Place, Reader};
use crate::core::model::{ActorId, Call, RequestId, Time};
use crate::core::signing::{Signed, Signer};
use crate::core::state::{OpenRequest, Settled, State};
use crate::core::stop::Stop;

/// The recent requests of some sessions.
#[derive(Default)]
pub struct Desk {
    /// Those that nobody has answered, oldest first.
    pub pending: Vec<Pending>,
    /// Those that were answered or withdrawn.
    pub settled: Vec<(RequestId, Settled)>,
    /// Sessions that could not be read. They do not keep the others' requests from being answered.
    pub unreadable: Vec<LogError>,
}

#[derive(Clone)]
pub struct Pending {
    pub place: Place,
    pub made: Time,
    pub request: Requested,
    subject: Subject,
    approvers: Approvers,
    /// The valid answers so far.
    answers: Vec<Verified>,
}

pub(super) fn subject_of(place: &Place, open: &OpenRequest) -> Subject {
    let Place { project, session, .. } = place.clone();
    Subject { project, session, request: open.id.clone(), call: open.call.clone() }
}

impl Desk {
    pub fn read(logs: &Logs, home: &Home) -> Result<Self, LogError> {
        let (mut desk, last_stop) = (Self::default(), Stop::last(home)?);
        let age = |place: &Place| {
            SystemTime::now().duration_since(place.records().metadata().ok()?.modified().ok()?).ok()
        };
        for place in
            logs.sessions()?.into_iter().rev().take_while(|place| age(place) < Some(REQUEST_LIFETIME))
        {
            if let Err(error) = desk.add(&place, home, last_stop) {
                desk.unreadable.push(error);
            }
        }
        desk.pending.sort_by_key(|pending| pending.made);
        Ok(desk)
    }

    fn add(&mut self, place: &Place, home: &Home, last_stop: Option<Time>) -> Result<(), LogError> {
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
        let posted: Vec<_> =
            mailbox::read(&place.mailbox())?.into_iter().filter_map(|letter| letter.content.ok()).collect();
        let standing = Shelf::new(&place.folder(), home).live(Time::now())?;
        for open in state.requests.open() {
            // The door may be another user's, whose switch this is not.
            let last_stop = if last_stop != open.last_stop && log::is_own(place, home) {
                last_stop
            } else {
                open.last_stop
            };
            if !open.is_live(Time::now(), last_stop) {
                self.settled.push((open.id.clone(), Settled::Withdrawn));
                continue;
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
            let mut pending = Pending {
                place: place.clone(),
                made: open.made,
                request,
                subject,
                approvers,
                answers: Vec::new(),
            };
            let own =
                open.answers.iter().chain(&posted).filter(|signed| signed.body.subject.request == open.id);
            pending.answers = own.filter_map(|signed| pending.check(signed).ok()).collect();
            let covering: Vec<_> =
                standing.iter().filter_map(|signed| pending.check_standing(signed).ok()).collect();
            pending.answers.extend(covering);
            if pending.answers.iter().any(|answer| answer.resolution().verdict == Answer::Denied) {
                self.settled.push((open.id.clone(), Settled::Denied));
            } else if Verified::shortfall(&pending.answers, &pending.request.bars()) == 0 {
                self.settled.push((open.id.clone(), Settled::Granted));
            } else {
                self.pending.push(pending);
            }
        }
        Ok(())
    }
}

impl Pending {
    pub fn id(&self) -> &RequestId {
        &self.request.request
    }

    /// How much longer the caller waits, if it still does.
    pub fn time_left(&self, now: Time) -> Option<Duration> {
        self.request.deadline.filter(|deadline| now < *deadline).map(|deadline| deadline.since(now))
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

    /// Signs an answer and leaves it for the door. One that the door will reject is left too, so that
    /// the attempt is recorded; the inner result says so, or else how many more grants are needed.
    pub fn answer(
        &self,
        signer: &Signer,
        verdict: Answer,
        reason: Option<String>,
        lifetime: Duration,
    ) -> Result<Result<usize, Rejection>, LogError> {
        let (subject, approver, expires) =
            (self.subject.clone(), signer.id.clone(), Time::now().plus(lifetime));
        let shown = self.request.masked.then(|| self.request.arguments.digest());
        let signed = signer.sign(Resolution { subject, verdict, approver, reason, expires, shown })?;
        mailbox::post(&self.place.mailbox(), &signed)?;
        Ok(self.check(&signed).map(|own| match verdict {
            Answer::Granted => self.shortfall_with(own),
            Answer::Denied => 0,
        }))
    }

    /// What a standing grant made now would say, if this call can have one.
    pub fn standing(&self, approver: &ActorId, lifetime: Duration) -> Option<Standing> {
        let (likeness, made) = (*self.request.likeness.clone()?, Time::now());
        let Subject { project, session, request, call } = self.subject.clone();
        Some(Standing {
            id: request,
            project,
            session: Some(session),
            tool: call.tool,
            holds: likeness.holds,
            manner: likeness.manner,
            targets: Some(likeness.targets),
            approver: approver.clone(),
            made,
            expires: made.plus(lifetime),
            last_stop: self.request.last_stop,
        })
    }

    /// As [`Pending::answer`], for a standing grant. One that would not count is not left.
    pub fn grant_standing(
        &self,
        signer: &Signer,
        grant: Standing,
        home: &Home,
    ) -> Result<Result<usize, Rejection>, LogError> {
        let signed = grant.signed_by(signer)?;
        let shortfall = match self.check_standing(&signed) {
            Ok(own) => Ok(self.shortfall_with(own)),
            // It is for vouched targets, and this call's are not, so this call needs a grant of its own.
            Err(Rejection::OtherCall) => self.answer(signer, Answer::Granted, None, Resolution::LIFETIME)?,
            Err(why) => Err(why),
        };
        if shortfall.is_ok() {
            Shelf::new(&self.place.folder(), home).put(&signed)?;
        }
        Ok(shortfall)
    }

    fn shortfall_with(&self, own: Verified) -> usize {
        Verified::shortfall(&[&self.answers[..], &[own]].concat(), &self.request.bars())
    }

    fn check_standing(&self, signed: &Signed<Standing>) -> Result<Verified, Rejection> {
        let call = (&self.subject, self.request.likeness.as_deref().ok_or(Rejection::OtherCall)?);
        Verified::check_standing(signed, call, &self.request.bars(), &self.approvers, Time::now())
    }

    fn check(&self, signed: &Signed<Resolution>) -> Result<Verified, Rejection> {
        Verified::check(signed, &self.subject, &self.request.bars(), &self.approvers, Time::now())
    }
}
