//! A call that waits for a person. Every step reads the log's state under its lock, so that of
//! several doors holding the same call, one spends the grant.

mod turn;

use std::time::{Duration, Instant};

use super::ledger::Ledger;
use super::pending::subject_of;
use super::waiter::{Waiter, Waits};
use super::{Session, SessionError, Verdict};
use crate::core::approval::signing::Signer;
use crate::core::approval::{Answer, Resolution, mailbox};
use crate::core::gate::{OnHold, Permit};
use crate::core::home::stop::Stop;
use crate::core::log::state::State;
use crate::core::log::{Event, Locked, LogError};
use crate::core::model::{ActionId, Call, Effect, Finding, Refusal, RefusalKind, RequestId, Time};
use crate::core::util::text::one_line;
use turn::Turn;

/// How often a door should poll a held call.
pub const POLL_INTERVAL: Duration = Duration::from_millis(5);

/// How long a request can be answered for.
pub const REQUEST_LIFETIME: Duration = Duration::from_secs(24 * 60 * 60);

#[derive(Debug)]
#[must_use = "poll it or withdraw it"]
pub struct Held {
    hold: OnHold,
    wait: Box<Waiting>,
}

#[derive(Debug)]
struct Waiting {
    request: Option<RequestId>,
    waiter: Option<Waiter>,
    since: Instant,
    patience: Duration,
    /// Whether its request is all that stands for it, since another process may take it up by that. It
    /// then ends with the request, where a twin would ask anew.
    is_bound: bool,
}

/// A session, or a lock on one. It is let go of between looks, so that other calls can go on.
pub trait SessionAccess {
    fn with<T>(&mut self, step: impl FnOnce(&mut Session) -> T) -> T;
}

impl SessionAccess for &mut Session {
    fn with<T>(&mut self, step: impl FnOnce(&mut Session) -> T) -> T {
        step(self)
    }
}

impl Verdict {
    /// Blocks until a held call has been answered or has timed out, or until its caller `has_left`.
    pub fn wait(
        mut self,
        mut session: impl SessionAccess,
        has_left: impl Fn() -> bool,
    ) -> Result<Permit, Box<Refusal>> {
        loop {
            self = match self {
                Self::Permit(permit) => return Ok(permit),
                Self::Refused(refusal) => return Err(Box::new(refusal)),
                Self::Held(held) if has_left() => Self::Refused(session.with(|own| own.withdraw(held))),
                Self::Held(held) => {
                    std::thread::sleep(POLL_INTERVAL.min(held.wait.patience));
                    session.with(|own| own.poll(held))
                }
            };
        }
    }

    /// As [`Verdict::wait`], for as long as its caller `waits`. The request then stays open for a retry.
    pub fn wait_while(
        mut self,
        mut session: impl SessionAccess,
        waits: impl Fn() -> bool,
    ) -> Result<Permit, Box<Refusal>> {
        loop {
            self = match self {
                Self::Held(held) if waits() => {
                    std::thread::sleep(POLL_INTERVAL);
                    session.with(|own| own.poll(held))
                }
                last => return last.impatient().wait(session, || false),
            };
        }
    }

    /// The same verdict, for a caller who cannot wait: the next look at a held call is its last.
    pub fn impatient(self) -> Self {
        match self {
            Self::Held(held) => Self::Held(held.impatient()),
            settled => settled,
        }
    }
}

impl Held {
    pub(super) fn new(hold: OnHold, patience: Duration) -> Self {
        Self {
            hold,
            wait: Box::new(Waiting {
                request: None,
                waiter: None,
                since: Instant::now(),
                patience,
                is_bound: false,
            }),
        }
    }

    /// The same call, for a caller who cannot wait.
    pub fn impatient(mut self) -> Self {
        self.wait.patience = Duration::ZERO;
        self
    }

    /// The same call, as the one that `request` stands for. It cannot run once that is closed.
    pub fn bound_to(mut self, request: RequestId) -> Self {
        (self.wait.request, self.wait.is_bound) = (Some(request), true);
        self
    }

    pub fn action(&self) -> &ActionId {
        &self.hold.action
    }

    pub fn call(&self) -> &Call {
        &self.hold.call
    }

    /// The request that a person must answer.
    pub fn request(&self) -> Option<&RequestId> {
        self.wait.request.as_ref()
    }

    pub fn reason(&self) -> String {
        Finding::reasons(&self.hold.holds, Effect::Hold)
    }

    /// One sentence on what would happen.
    pub fn summary(&self) -> &str {
        &self.hold.outlook.summary
    }

    /// How not to be asked again, once it has a request.
    pub fn remedy(&self) -> String {
        let likeness = self.hold.likeness.as_ref();
        self.request().map(|request| self.hold.outlook.remedy(request, likeness)).unwrap_or_default()
    }

    /// One line for whoever watches the call wait: what to type, and why.
    pub fn notice(&self) -> Option<String> {
        let (request, words) =
            (self.request()?, format!("{}. {} {}", self.reason(), self.summary(), self.remedy()));
        Some(format!("Lodestar waits for `lodestar approve grant {request}`: {}", one_line(words.trim_end())))
    }

    fn refusal(&self, refusal: Refusal) -> Refusal {
        Refusal { request: self.wait.request.clone(), ..refusal.of(&self.hold.call.tool, &self.hold.action) }
    }

    /// The refusal for a caller who can wait no longer. The request stays open for its retry.
    fn unanswered(&self, has_waited: bool, has_approver: bool) -> Refusal {
        let kind = if has_waited { RefusalKind::ApprovalTimeout } else { RefusalKind::ApprovalRequired };
        let first = if has_approver { "" } else { "`lodestar approve keygen --approver NAME` once, then " };
        let next_step = self.request().map(|request| {
            let (summary, remedy) = (self.summary(), self.remedy());
            let words = format!(
                "{summary} The call has not run. To allow it, a person types {first}`lodestar approve grant \
                 {request}` in another terminal; then make the same call again.\n{remedy}"
            );
            words.trim_end().to_owned()
        });
        Refusal { next_step, ..Refusal::new(kind, self.reason()) }
    }
}

impl Session {
    /// Looks for an answer to a held call. It ends by itself once the approval timeout has passed.
    pub fn poll(&mut self, held: Held) -> Verdict {
        let (tool, action) = (held.hold.call.tool.clone(), held.hold.action.clone());
        let is_withheld = self.offered.withholds(&tool);
        self.ledger.tend_mirror();
        let verdict = self.ledger.guarded(|ledger| {
            ledger.rules.refresh()?;
            ledger.turn(is_withheld)?.settle(held)
        });
        self.snapshot_before(verdict.unwrap_or_else(|refusal| Verdict::Refused(refusal.of(&tool, &action))))
    }

    /// Whether a request is open, and nobody has said anything to it.
    pub fn is_unanswered(&mut self, request: &RequestId) -> bool {
        let is_open = |log: Locked<State>| {
            log.state().requests.open().any(|open| open.id == *request && open.answers.is_empty())
        };
        mailbox::read(&self.place().mailbox()).is_ok_and(|letters| letters.is_empty())
            && self.ledger.log.lock().is_ok_and(is_open)
    }

    /// Leaves an answer to a held call as `approve` would, for the next poll to check.
    pub fn answer(
        &self,
        held: &Held,
        signer: &Signer,
        verdict: Answer,
        reason: Option<String>,
    ) -> Result<(), LogError> {
        let mut open = self.ledger.log.state().requests.open();
        let Some(open) = open.find(|open| Some(&open.id) == held.request()) else { return Ok(()) };
        let (subject, approver) = (subject_of(self.place(), open), signer.id.clone());
        let expires = Time::now().plus(Resolution::LIFETIME);
        let signed = signer.sign(Resolution { subject, verdict, approver, reason, expires, shown: None })?;
        Ok(mailbox::post(&self.place().mailbox(), &signed)?)
    }

    /// What to tell a caller who stops waiting for now.
    pub fn unanswered(&self, held: &Held, has_waited: bool) -> Refusal {
        held.refusal(held.unanswered(has_waited, !self.ledger.rules.book().approvers.is_empty()))
    }

    /// Lets go of a held call, and leaves its request open for a retry or [`Session::take_up`].
    pub fn put_off(&mut self, held: Held) {
        // With `held` gone nothing can run the call, so failing to record that is safe.
        let _ = self.ledger.record(Event::Refused(self.unanswered(&held, false)));
    }

    /// The caller cancelled or left: the call never runs, whatever is granted afterwards.
    pub fn withdraw(&mut self, held: Held) -> Refusal {
        let refusal = held.refusal(Refusal::new(RefusalKind::Cancelled, "the caller stopped waiting"));
        // With `held` gone nothing can run the call, so failing to record that is safe.
        let _ = self.ledger.record(Event::Refused(refusal.clone()));
        refusal
    }
}

impl Ledger {
    /// How long a held call waits. With nobody who could answer, it does not.
    pub(super) fn patience(&self) -> Duration {
        let nobody = self.rules.book().approvers.is_empty();
        Duration::from_millis(if nobody { 0 } else { self.setup().config.approval_timeout_ms })
    }

    pub(super) fn collect_answers(&mut self) -> Result<(), SessionError> {
        let mut turn = self.turn(false)?;
        turn.collect_answers().and_then(|()| turn.withdraw_killed())
    }

    /// Puts on record that a hook was killed while it waited. With no request open this costs nothing.
    pub(super) fn notice_killed(&mut self) -> Result<(), SessionError> {
        let has_open = self.log.state().requests.open().next().is_some();
        if has_open && !Waits::of(self.place())?.killed.is_empty() { self.collect_answers() } else { Ok(()) }
    }

    /// `is_withheld` is said of the tool whose call is to be settled.
    pub(super) fn turn(&mut self, is_withheld: bool) -> Result<Turn<'_>, SessionError> {
        let mut log = self.log.lock()?;
        self.rules.record(&mut log, &self.actor, self.door)?;
        let (book, last_stop) = (self.rules.book(), Stop::last(&self.rules.setup().home)?);
        Ok(Turn {
            log,
            book,
            setup: self.rules.setup(),
            actor: &self.actor,
            now: Time::now(),
            last_stop,
            is_withheld,
        })
    }
}
