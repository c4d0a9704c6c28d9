//! The approver's side of a hold. It only reads the log; an answer goes to the mailbox, and the
//! door that waits for it checks it and records it.

use std::time::{Duration, SystemTime};

use super::hold::REQUEST_LIFETIME;
use crate::core::approval::{Answer, Approvers, Rejection, Resolution, Subject, Verified, mailbox};
use crate::core::home::Home;
use crate::core::json::Json;
use crate::core::log::event::Requested;
use crate::core::log::{self, ContentReader, Event, LogError, Logs, Place, Reader};
use crate::core::model::{Call, RequestId, Time};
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

pub struct Pending {
    pub place: Place,
    pub made: Time,
    pub request: Requested,
    subject: Subject,
    approvers: Approvers,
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
        self.settled.extend(state.requests.settled().cloned());
        let posted: Vec<_> =
            mailbox::read(&place.mailbox())?.into_iter().filter_map(|letter| letter.content.ok()).collect();
        for open in state.requests.open() {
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
            let approvers = request.approvers.or_of_user(home)?;
            let pending = Pending { place: place.clone(), made: open.made, request, subject, approvers };
            let own =
                open.answers.iter().chain(&posted).filter(|signed| signed.body.subject.request == open.id);
            match own.filter(|signed| pending.check(signed).is_ok()).map(|signed| signed.body.verdict).max() {
                Some(answer) => self.settled.push((open.id.clone(), answer.into())),
                None => self.pending.push(pending),
            }
        }
        Ok(())
    }
}

impl Pending {
    pub fn id(&self) -> &RequestId {
        &self.request.request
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
    /// the attempt is recorded; the inner result says so.
    pub fn answer(
        &self,
        signer: &Signer,
        verdict: Answer,
        reason: Option<String>,
        lifetime: Duration,
    ) -> Result<Result<(), Rejection>, LogError> {
        let (subject, approver, expires) =
            (self.subject.clone(), signer.id.clone(), Time::now().plus(lifetime));
        let signed = signer.sign(Resolution { subject, verdict, approver, reason, expires })?;
        mailbox::post(&self.place.mailbox(), &signed)?;
        Ok(self.check(&signed))
    }

    fn check(&self, signed: &Signed<Resolution>) -> Result<(), Rejection> {
        Verified::check(signed, &self.subject, &self.request.bars(), &self.approvers, Time::now()).map(drop)
    }
}
