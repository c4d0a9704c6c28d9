//! A call that waits for a person. Every step reads the log's state under its lock, so that of
//! several doors holding the same call, one spends the grant.

use std::time::{Duration, Instant};

use super::notify::notify;
use super::pending::subject_of;
use super::{Session, SessionError, Verdict};
use crate::core::approval::{Answer, Approver, Rejection, Resolution, Verified, mailbox};
use crate::core::files;
use crate::core::gate::{self, Facts, Moment, Permit, Rulebook};
use crate::core::log::event::{Rejected, Released, Requested};
use crate::core::log::{Content, Event, Locked, LogError};
use crate::core::model::{
    ActionId, ActorId, Call, Effect, Finding, Fingerprint, Grade, Refusal, RefusalKind, RequestId, Time,
};
use crate::core::signing::{Signed, Signer};
use crate::core::state::{OpenRequest, Settled, State};
use crate::core::stop::Stop;

/// How often a door should poll a held call.
pub const POLL_INTERVAL: Duration = Duration::from_millis(5);

/// How long a request can be answered for.
pub(super) const REQUEST_LIFETIME: Duration = Duration::from_secs(24 * 60 * 60);

#[derive(Debug)]
#[must_use = "poll it or withdraw it"]
pub struct Held(Box<Waiting>);

#[derive(Debug)]
struct Waiting {
    action: ActionId,
    call: Call,
    fingerprint: Fingerprint,
    grade: Grade,
    arguments: Content,
    /// Whether secrets are masked in `arguments`.
    masked: bool,
    holds: Vec<Finding>,
    request: Option<RequestId>,
    since: Instant,
    patience: Duration,
}

impl Held {
    pub(super) fn new(
        action: ActionId,
        call: Call,
        grade: Grade,
        (arguments, masked): (Content, bool),
        holds: Vec<Finding>,
        patience: Duration,
    ) -> Self {
        let (fingerprint, since) = (call.fingerprint(), Instant::now());
        Self(Box::new(Waiting {
            action,
            call,
            fingerprint,
            grade,
            arguments,
            masked,
            holds,
            request: None,
            since,
            patience,
        }))
    }

    /// The request that a person must answer.
    pub fn request(&self) -> Option<&RequestId> {
        self.0.request.as_ref()
    }

    /// The same call, for a caller who will wait no longer: its next poll is its last.
    pub fn impatient(mut self) -> Self {
        self.0.patience = Duration::ZERO;
        self
    }

    pub fn reason(&self) -> String {
        Finding::reasons(&self.0.holds, Effect::Hold)
    }

    fn refusal(&self, refusal: Refusal) -> Refusal {
        Refusal { request: self.0.request.clone(), ..refusal.of(&self.0.call.tool, &self.0.action) }
    }

    /// The refusal for a caller who can wait no longer. The request stays open for its retry.
    fn unanswered(&self, has_approver: bool) -> Refusal {
        let kind = if self.0.patience.is_zero() {
            RefusalKind::ApprovalRequired
        } else {
            RefusalKind::ApprovalTimeout
        };
        let first = if has_approver { "" } else { "`lodestar approve keygen --approver NAME` once, then " };
        let next_step = self.request().map(|request| {
            format!(
                "The call has not run. To allow it, a person types {first}`lodestar approve grant {request}` \
                 in another terminal; then make the same call again."
            )
        });
        Refusal { next_step, ..Refusal::new(kind, self.reason()) }
    }
}

impl Session {
    /// Looks for an answer to a held call. It ends by itself once the approval timeout has passed.
    pub fn poll(&mut self, held: Held) -> Verdict {
        let (tool, action) = (held.0.call.tool.clone(), held.0.action.clone());
        if self.withholds(&tool) {
            let refusal = held
                .refusal(Refusal::new(RefusalKind::PolicyDenied, "its definition changed while it waited"));
            // With `held` gone nothing can run the call, so failing to record that is safe.
            let _ = self.record(Event::Refused(refusal.clone()));
            return Verdict::Refused(refusal);
        }
        self.guarded(|session| session.rules.refresh().and_then(|()| session.settle(held)))
            .unwrap_or_else(|refusal| Verdict::Refused(refusal.of(&tool, &action)))
    }

    /// Leaves an answer to a held call as `approve` would, for the next poll to check.
    pub fn answer(
        &self,
        held: &Held,
        signer: &Signer,
        verdict: Answer,
        reason: Option<String>,
    ) -> Result<(), LogError> {
        let mut open = self.log.state().requests.open();
        let Some(open) = open.find(|open| Some(&open.id) == held.request()) else { return Ok(()) };
        let (subject, approver) = (subject_of(self.place(), open), signer.id.clone());
        let expires = Time::now().plus(Resolution::LIFETIME);
        let signed = signer.sign(Resolution { subject, verdict, approver, reason, expires })?;
        Ok(mailbox::post(&self.place().mailbox(), &signed)?)
    }

    /// The caller cancelled or left: the call never runs, whatever is granted afterwards.
    pub fn withdraw(&mut self, held: Held) {
        let refusal = held.refusal(Refusal::new(RefusalKind::Cancelled, "the caller stopped waiting"));
        // With `held` gone nothing can run the call, so failing to record that is safe.
        let _ = self.record(Event::Refused(refusal));
    }

    /// How long a held call waits. With nobody who could answer, it does not.
    pub(super) fn patience(&self) -> Duration {
        let nobody = self.rules.book().approvers.is_empty();
        Duration::from_millis(if nobody { 0 } else { self.setup().config.approval_timeout_ms })
    }

    pub(super) fn settle(&mut self, held: Held) -> Result<Verdict, SessionError> {
        self.turn()?.settle(held)
    }

    /// Settles a call that a person let through at another door, by that grant if it is good here too.
    pub(super) fn settle_granted(
        &mut self,
        mut held: Held,
        granted: &OpenRequest,
    ) -> Result<Verdict, SessionError> {
        let turn = self.turn()?;
        let request = OpenRequest { bars: Finding::bars(&held.0.holds), ..granted.clone() };
        let grants: Vec<_> =
            granted.answers.iter().filter_map(|signed| turn.verify(signed, &request).ok()).collect();
        if grants.is_empty() || granted.call.arguments_digest != held.0.fingerprint.arguments_digest {
            return turn.settle(held);
        }
        (held.0.request, held.0.fingerprint) = (Some(request.id), request.call);
        turn.release(held, &grants)
    }

    pub(super) fn collect_answers(&mut self) -> Result<(), SessionError> {
        self.turn()?.collect_answers()
    }

    fn turn(&mut self) -> Result<Turn<'_>, SessionError> {
        let mut log = self.log.lock()?;
        self.rules.record(&mut log, &self.actor, self.door)?;
        let (book, last_stop) = (self.rules.book(), Stop::last(&self.rules.setup().home)?);
        let notify = &self.rules.setup().config.approvals.notify;
        Ok(Turn { log, book, notify, actor: &self.actor, now: Time::now(), last_stop })
    }
}

/// One look at the held calls, with the log locked.
struct Turn<'a> {
    log: Locked<'a, State>,
    book: &'a Rulebook,
    notify: &'a [String],
    actor: &'a ActorId,
    now: Time,
    last_stop: Option<Time>,
}

impl Turn<'_> {
    fn settle(mut self, mut held: Held) -> Result<Verdict, SessionError> {
        if let Some(reason) = self.book.kill_switch.reason() {
            return self.refuse(&held, Refusal::new(RefusalKind::KillSwitch, reason));
        }
        self.collect_answers()?;
        if let Some(ended) = self.ended_elsewhere(&held) {
            return self.refuse(&held, ended);
        }
        let answers = self.attach(&mut held)?;
        if let Some(denial) =
            answers.iter().map(Verified::resolution).find(|said| said.verdict == Answer::Denied)
        {
            let why = denial.reason.as_ref().map(|reason| format!(": {reason}")).unwrap_or_default();
            let reason = format!("{} denied it{why}", denial.approver);
            return self.refuse(&held, Refusal::new(RefusalKind::ApprovalDenied, reason));
        }
        if Verified::shortfall(&answers, &Finding::bars(&held.0.holds)) == 0 {
            return self.release(held, &answers);
        }
        if held.0.since.elapsed() >= held.0.patience {
            let refusal = held.unanswered(!self.book.approvers.is_empty());
            return self.refuse(&held, refusal);
        }
        Ok(Verdict::Held(held))
    }

    /// A twin of this call may have settled their shared request. Its denial stands for both; if it
    /// spent the grant or was cancelled, this call asks anew.
    fn ended_elsewhere(&self, held: &Held) -> Option<Refusal> {
        let (own, requests) = (held.request()?, &self.log.state().requests);
        if let Some(open) = requests.open().find(|open| open.id == *own) {
            let stopped = self.last_stop.is_some_and(|stop| stop >= open.made);
            return stopped.then(|| {
                Refusal::new(RefusalKind::KillSwitch, "the kill switch was thrown while it waited")
            });
        }
        match requests.settled().find(|(id, _)| id == own) {
            Some((_, Settled::Granted | Settled::Withdrawn)) => None,
            Some((_, Settled::Denied)) => {
                Some(Refusal::new(RefusalKind::ApprovalDenied, "an approver denied it"))
            }
            None => Some(Refusal::new(
                RefusalKind::ApprovalTimeout,
                "too many calls are waiting; make it again later",
            )),
        }
    }

    /// Ties a call to the open request for it, making one if need be, and returns its valid answers.
    fn attach(&mut self, held: &mut Held) -> Result<Vec<Verified>, SessionError> {
        let waiting = &mut *held.0;
        let bars = Finding::bars(&waiting.holds);
        if let Some(open) = self.live().find(|open| open.call == waiting.fingerprint && open.bars == bars) {
            waiting.request = Some(open.id.clone());
            return Ok(open.answers.iter().filter_map(|signed| self.verify(signed, open).ok()).collect());
        }
        let left = waiting.patience.saturating_sub(waiting.since.elapsed());
        let requested = Requested {
            request: waiting.request.insert(RequestId::random()).clone(),
            action: waiting.action.clone(),
            call: waiting.fingerprint.clone(),
            arguments: waiting.arguments.clone(),
            masked: waiting.masked,
            grade: waiting.grade.clone(),
            holds: waiting.holds.clone(),
            approvers: self.book.config_approvers.clone(),
            terminal_key: self
                .book
                .approvers
                .get(&ActorId::lossy(Approver::TERMINAL))
                .map(|pin| pin.public_key.clone()),
            folder: waiting.call.cwd.as_ref().unwrap_or(&self.book.cwd).display().to_string(),
            deadline: (!left.is_zero()).then(|| self.now.plus(left)),
            expires: self.now.plus(REQUEST_LIFETIME),
        };
        self.log.append(self.actor, self.now, Event::Requested(requested.clone()))?;
        // The request stands whether or not anybody can be told of it.
        let _ = notify(self.notify, self.log.place(), &requested);
        Ok(Vec::new())
    }

    /// Judges the call again, since the rules or the files may have changed while it waited.
    fn release(mut self, mut held: Held, grants: &[Verified]) -> Result<Verdict, SessionError> {
        let facts = Facts::of(self.book, &held.0.call);
        let moment = Moment {
            state: self.log.state(),
            log: Some(self.log.place()),
            now: self.now,
            stopped: self.book.kill_switch.reason(),
        };
        let (judgement, trust) = (gate::judge(self.book, &facts, &moment), facts.grade.output);
        let judgement = judgement.already_charged(self.log.state().calls.charged(&held.0.action));
        let old_bars = Finding::bars(&held.0.holds);
        if judgement.effect() == Effect::Hold
            && Finding::bars(&judgement.holds()).iter().any(|bar| !old_bars.contains(bar))
        {
            held.0.holds = judgement.holds();
            return self.settle(held);
        }
        let (Some(clearance), Some(request)) =
            (judgement.clear_by(&held.0.fingerprint, grants), held.0.request.clone())
        else {
            return self.refuse(&held, judgement.denial());
        };
        let Waiting { action, call, .. } = *held.0;
        let approvers = grants.iter().map(|grant| grant.resolution().approver.clone()).collect();
        let released = Released {
            action: action.clone(),
            request,
            approvers,
            charges: judgement.charges().to_vec(),
            findings: judgement.findings().to_vec(),
        };
        let receipt = self.log.append(self.actor, self.now, Event::Released(released))?;
        self.log.sync()?;
        Ok(Verdict::Permit(Permit::mint(clearance, receipt, action, call, trust)))
    }

    fn refuse(mut self, held: &Held, refusal: Refusal) -> Result<Verdict, SessionError> {
        let refusal = held.refusal(refusal);
        self.log.append(self.actor, self.now, Event::Refused(refusal.clone()))?;
        Ok(Verdict::Refused(refusal))
    }

    /// Moves every answer from the mailbox into the log: as itself if it verifies, and otherwise as
    /// a note of why it does not count.
    fn collect_answers(&mut self) -> Result<(), SessionError> {
        for letter in mailbox::read(&self.log.place().mailbox())? {
            let request = letter.request();
            let approver = letter.content.as_ref().ok().map(|signed| signed.body.approver.clone());
            let checked = letter.content.and_then(|signed| {
                let open = self
                    .live()
                    .find(|open| Some(&open.id) == request.as_ref())
                    .ok_or(Rejection::NotPending)?;
                self.verify(&signed, open).map(|_| signed)
            });
            let (actor, event) = match checked {
                Ok(signed) if signed.body.verdict == Answer::Granted => (approver, Event::Granted(signed)),
                Ok(signed) => (approver, Event::Denied(signed)),
                Err(why) => (None, Event::Rejected(Rejected { request, approver, reason: why.to_string() })),
            };
            self.log.append(actor.as_ref().unwrap_or(self.actor), self.now, event)?;
            files::remove(&letter.path)?;
        }
        Ok(())
    }

    fn live(&self) -> impl Iterator<Item = &OpenRequest> {
        self.log.state().requests.open().filter(|open| open.is_live(self.now, self.last_stop))
    }

    fn verify(&self, signed: &Signed<Resolution>, open: &OpenRequest) -> Result<Verified, Rejection> {
        Verified::check(
            signed,
            &subject_of(self.log.place(), open),
            &open.bars,
            &self.book.approvers,
            self.now,
        )
    }
}
