//! A call that waits for a person. Every step reads the log's state under its lock, so that of
//! several doors holding the same call, one spends the grant.

mod turn;

use std::time::{Duration, Instant};

use super::pending::subject_of;
use super::waiter::{Waiter, Waits};
use super::{Session, SessionError, Verdict};
use crate::core::approval::{Answer, Likeness, Resolution, Verified, mailbox};
use crate::core::gate::Pushes;
use crate::core::log::event::{Decided, Hooked};
use crate::core::log::{Content, Event, LogError};
use crate::core::model::{ActionId, Call, Effect, Finding, Fingerprint, Grade, Refusal, RefusalKind, RequestId, Time};
use crate::core::approval::signing::Signer;
use crate::core::log::state::OpenRequest;
use crate::core::home::stop::Stop;
use turn::Turn;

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
    likeness: Option<Likeness>,
    pushes: Vec<String>,
    hooked: Option<Hooked>,
    request: Option<RequestId>,
    waiter: Option<Waiter>,
    since: Instant,
    patience: Duration,
}

impl Held {
    /// `decided` is the record of the decision that holds `call`.
    pub(super) fn new(
        call: Call,
        decided: Decided,
        masked: bool,
        likeness: Option<Likeness>,
        pushes: Pushes,
        patience: Duration,
    ) -> Self {
        let hooked = decided.hooked();
        let Decided { action, grade, arguments, findings: mut holds, .. } = decided;
        holds.retain(|finding| finding.effect == Effect::Hold);
        let (fingerprint, since) = (call.fingerprint(), Instant::now());
        Self(Box::new(Waiting {
            action,
            call,
            fingerprint,
            grade,
            arguments,
            masked,
            holds,
            likeness,
            pushes: pushes.found,
            hooked,
            request: None,
            waiter: None,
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
        self.tend_mirror();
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
        let signed = signer.sign(Resolution { subject, verdict, approver, reason, expires, shown: None })?;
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
        let is_enough = Verified::shortfall(&grants, &request.bars) == 0;
        if !is_enough || granted.call.arguments_digest != held.0.fingerprint.arguments_digest {
            return turn.settle(held);
        }
        (held.0.request, held.0.fingerprint) = (Some(request.id), request.call);
        turn.release(held, &grants, Vec::new())
    }

    pub(super) fn collect_answers(&mut self) -> Result<(), SessionError> {
        let mut turn = self.turn()?;
        turn.collect_answers().and_then(|()| turn.withdraw_killed())
    }

    /// Puts on record that a hook was killed while it waited. With no request open this costs nothing.
    pub(super) fn notice_killed(&mut self) -> Result<(), SessionError> {
        let has_open = self.log.state().requests.open().next().is_some();
        if has_open && !Waits::of(self.place())?.killed.is_empty() { self.collect_answers() } else { Ok(()) }
    }

    fn turn(&mut self) -> Result<Turn<'_>, SessionError> {
        let mut log = self.log.lock()?;
        self.rules.record(&mut log, &self.actor, self.door)?;
        let (book, last_stop) = (self.rules.book(), Stop::last(&self.rules.setup().home)?);
        Ok(Turn { log, book, setup: self.rules.setup(), actor: &self.actor, now: Time::now(), last_stop })
    }
}
