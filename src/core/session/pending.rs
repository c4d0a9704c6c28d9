//! The approver's side of a hold. It only reads the log; an answer goes to the mailbox, and the
//! door that waits for it checks it and records it. Doors act only with the log locked, and so does an
//! approver, so of two answers that race one is told that it came second.

mod recent;

use std::time::Duration;

pub use recent::{RecentRequests, settle_accounts};

use super::hold::REQUEST_LIFETIME;
use super::past::of_classes;
use crate::core::approval::signing::{Signed, Signer};
use crate::core::approval::{
    Answer, Approvers, Rejection, Resolution, Standing, StandingFolder, Subject, Verified, mailbox,
};
use crate::core::home::Home;
use crate::core::log::event::Requested;
use crate::core::log::state::{OpenRequest, Settled};
use crate::core::log::{ContentReader, LogError, Place};
use crate::core::model::{ActorId, Call, RequestId, Time};
use crate::core::util::json::Json;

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
