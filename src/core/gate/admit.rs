//! The only road from a call to a permit: judge it, record that, and mint. A call takes it when it is
//! proposed, again when it has been granted, and again between its rounds.

use super::foretold::{forecasts, keep_within_classes};
use super::{Cover, Facts, Findings, Losses, Moment, Permit, Permitted, Pushes, Rulebook};
use crate::core::approval::signing::Signed;
use crate::core::approval::{Answer, Likeness, Standing, Verified};
use crate::core::log::event::{Decided, Hooked, Released, Resumed, StandingUse};
use crate::core::log::state::{HookedCall, OpenRequest, State};
use crate::core::log::{Content, Event, Locked, LogError};
use crate::core::model::{
    ActionId, ActorId, Call, Effect, Finding, Fingerprint, Grade, Outlook, Refusal, RefusalKind, RequestId,
    Stage, Time,
};

/// A call that is ready to be judged. Making one looks at files and may ask git, so it needs no log.
pub struct Submission {
    facts: Facts,
    pushes: Pushes,
    cover: Cover,
    occasion: Occasion,
}

enum Occasion {
    /// `is_reported` if the caller runs it after this process has gone, and reports its outcome later.
    Proposed {
        is_reported: bool,
    },
    Granted(OnHold, Grant),
    Resumed {
        action: ActionId,
        overruled: Vec<Finding>,
    },
}

/// What is offered for a held call.
pub struct Grant {
    pub request: RequestId,
    pub answers: Vec<Verified>,
    /// The standing grants behind some of `answers`.
    pub standing: Vec<Signed<Standing>>,
}

/// A call that the gate has held. It can be read but not changed or made, so a grant releases the very
/// call that its action's record shows.
#[derive(Debug)]
pub struct OnHold(Box<HeldCall>);

#[derive(Debug)]
pub struct HeldCall {
    pub action: ActionId,
    pub call: Call,
    pub fingerprint: Fingerprint,
    pub grade: Grade,
    pub arguments: Content,
    /// Whether secrets are masked in `arguments`.
    pub masked: bool,
    pub holds: Vec<Finding>,
    pub likeness: Option<Likeness>,
    pub outlook: Outlook,
    pub pushes: Vec<String>,
    pub hooked: Option<Hooked>,
    /// The request whose grant let these very arguments through at the door that saw them first.
    pub granted_earlier: Option<Box<OpenRequest>>,
}

/// The findings on one call, with that call, and with its session's log still locked. It is used up by
/// being recorded:
///
/// ```compile_fail,E0382
/// fn twice(judgement: lodestar::internals::Judgement, actor: &lodestar::guard::ActorId) {
///     let _ = (judgement.record(actor), judgement.record(actor));
/// }
/// ```
///
/// Its findings cannot be put with another call:
///
/// ```compile_fail,E0616
/// use lodestar::internals::{Facts, Judgement};
/// fn graft(allowed: &mut Judgement, other: Facts) {
///     allowed.judged.facts = other;
/// }
/// ```
#[must_use = "nothing has been recorded yet"]
pub struct Judgement<'a, 'log> {
    judged: Judged<'a, 'log>,
    occasion: Occasion,
}

struct Judged<'a, 'log> {
    book: &'a Rulebook,
    log: &'a mut Locked<'log, State>,
    now: Time,
    facts: Facts,
    pushes: Pushes,
    findings: Findings,
}

#[must_use = "a call may run only with the permit inside"]
pub enum Ruling {
    Permit(Permit),
    Held(OnHold),
    /// This is on record only for a call that was proposed.
    Denied(Refusal),
}

impl Submission {
    pub fn proposed(book: &Rulebook, call: Call, is_reported: bool) -> Self {
        Self::of(book, call, Occasion::Proposed { is_reported })
    }

    /// The rules or the files may have changed while it waited.
    pub fn granted(book: &Rulebook, hold: OnHold, grant: Grant) -> Self {
        Self::of(book, hold.call.clone(), Occasion::Granted(hold, grant))
    }

    /// A running call that is to go on, as the same action.
    pub fn resumed(book: &Rulebook, Permitted { call, action, overruled, .. }: Permitted) -> Self {
        Self::of(book, call, Occasion::Resumed { action, overruled })
    }

    fn of(book: &Rulebook, call: Call, occasion: Occasion) -> Self {
        let facts = Facts::of(book, call);
        Self { pushes: Pushes::of(book, &facts), facts, cover: Cover::Unasked, occasion }
    }

    /// If the call would destroy something, has a snapshot of that taken, and goes by the result.
    pub fn covered(self, book: &Rulebook, take: impl FnOnce(&Losses) -> Option<Result<(), String>>) -> Self {
        Self { cover: Cover::of(book, &self.facts, take), ..self }
    }

    /// The time, the kill switch and the state of the locked log are read here. `is_withheld` is the
    /// session's word on the tool's pin.
    pub fn judge<'a, 'log>(
        self,
        book: &'a Rulebook,
        log: &'a mut Locked<'log, State>,
        is_withheld: bool,
    ) -> Judgement<'a, 'log> {
        let (Self { facts, pushes, cover, occasion }, now) = (self, Time::now());
        let (state, stopped) = (log.state(), book.kill_switch.reason());
        let (facts, findings) =
            cover.judge(book, facts, &Moment { state, log: Some(log.place()), now, stopped, is_withheld });
        Judgement { judged: Judged { book, log, now, facts, pushes, findings }, occasion }
    }
}

/// What a judgement comes to on its occasion.
#[expect(clippy::large_enum_variant, reason = "one is made for each call, and taken apart at once")]
enum Outcome {
    /// The call may run once `event` is in the log.
    Cleared {
        action: ActionId,
        event: Box<Event>,
        overruled: Vec<Finding>,
    },
    Stopped(Ruling),
}

impl Judgement<'_, '_> {
    /// Writes the action's record and, if nothing stands against its call, mints its permit.
    pub fn record(self, actor: &ActorId) -> Result<Ruling, LogError> {
        let Self { mut judged, occasion } = self;
        let outcome = match occasion {
            Occasion::Proposed { is_reported } => judged.on_proposal(actor, is_reported)?,
            Occasion::Granted(hold, grant) => judged.on_grant(hold, grant),
            Occasion::Resumed { action, overruled } => judged.on_resumption(action, overruled),
        };
        let (action, event, overruled) = match outcome {
            Outcome::Cleared { action, event, overruled } => (action, *event, overruled),
            Outcome::Stopped(ruling) => return Ok(ruling),
        };
        // A grant that a power cut left unspent in the log could be spent again.
        let spends_grant = matches!(event, Event::Released(_));
        judged.log.append(actor, judged.now, event)?;
        if spends_grant {
            judged.log.sync()?;
        }
        Ok(Ruling::Permit(Permit::mint(action, judged.facts, overruled)))
    }
}

impl Judged<'_, '_> {
    /// A call that another door has let through and will report on is that door's action.
    fn on_proposal(&mut self, actor: &ActorId, is_reported: bool) -> Result<Outcome, LogError> {
        let Self { book, log, now, facts, pushes, findings } = self;
        let call = &facts.call;
        let first: Option<HookedCall> =
            log.state().calls.sighting(call, *now).filter(|_| !is_reported).cloned();
        findings.discount(first.as_ref().map_or(&[], |first| &first.charges));
        let (action, verdict) =
            (first.as_ref().map_or_else(ActionId::random, |first| first.action.clone()), findings.effect());
        let edits = if verdict == Effect::Hold { &facts.carried.edits_if_held } else { &facts.carried.edits };
        let decided = Decided {
            action: action.clone(),
            tool: call.tool.clone(),
            arguments: log.store_edited(call.arguments.node(), edits)?,
            call_id: call.call_id.clone(),
            mark: is_reported.then(|| call.mark()),
            // One with tokens in place of its masks is reported with them.
            aim: (is_reported && !facts.handling.unmasks).then(|| call.aim()).flatten(),
            decision: call.grounds.as_ref().map(|grounds| grounds.decision.clone()),
            cwd: call.shown_cwd(),
            grade: facts.grade.clone(),
            ungraded: !facts.graded,
            verdict,
            findings: findings.all().to_vec(),
            charges: findings.charges().to_vec(),
            stated: call.grounds.as_ref().map(|grounds| grounds.stated()),
            trace: call.trace.clone(),
            cause: call.cause.clone(),
            handling: facts.handling.clone(),
            foretold: findings.foretold.filter(|_| verdict == Effect::Allow),
            forecasts: if verdict == Effect::Allow {
                forecasts(book, facts, pushes, findings)
            } else {
                Vec::new()
            },
        };
        let as_event = if first.is_some() { Event::Joined } else { Event::Decided };
        let ruling = match verdict {
            Effect::Allow => {
                return Ok(Outcome::Cleared {
                    action,
                    event: as_event(decided).into(),
                    overruled: Vec::new(),
                });
            }
            Effect::Deny => Ruling::Denied(findings.denial().of(&call.tool, &action)),
            Effect::Hold => {
                let fingerprint = Fingerprint { outside: findings.leaves_sandbox(), ..call.fingerprint() };
                let earlier = first.and_then(|first| first.granted);
                let (likeness, outlook) = findings.offer(book, facts, pushes, &moment(log, *now));
                Ruling::Held(OnHold(Box::new(HeldCall {
                    action,
                    call: call.clone(),
                    grade: facts.grade.clone(),
                    arguments: decided.arguments.clone(),
                    masked: !edits.is_empty(),
                    holds: findings.holds(),
                    likeness,
                    outlook,
                    pushes: pushes.shown(),
                    hooked: decided.hooked(),
                    granted_earlier: earlier
                        .filter(|it| it.call.arguments_digest == fingerprint.arguments_digest),
                    fingerprint,
                })))
            }
        };
        log.append(actor, *now, as_event(decided))?;
        Ok(Outcome::Stopped(ruling))
    }

    /// A grant clears a hold only if it is for that very call, and the call asks no more than it did. No
    /// grant lifts a denial. That the answers are still unspent is for the session to check, under the same lock.
    fn on_grant(&mut self, OnHold(mut held): OnHold, Grant { request, answers, standing }: Grant) -> Outcome {
        let Self { book, log, now, facts, pushes, findings } = self;
        findings.discount(log.state().calls.charged(&held.action));
        let (likeness, outlook) = findings.offer(book, facts, pushes, &moment(log, *now));
        let old_bars = Finding::bars(&held.holds);
        let asks_more = Finding::bars(&findings.holds()).iter().any(|bar| !old_bars.contains(bar))
            || pushes.shown() != held.pushes
            || (findings.leaves_sandbox() && !held.fingerprint.outside)
            || (!standing.is_empty() && likeness != held.likeness);
        if findings.effect() == Effect::Hold && asks_more {
            (held.holds, held.likeness, held.pushes) = (findings.holds(), likeness, pushes.shown());
            (held.fingerprint.outside, held.outlook) = (findings.leaves_sandbox(), outlook);
            return Outcome::Stopped(Ruling::Held(OnHold(held)));
        }
        let grants_it = |answer: &Verified| {
            let (said, earlier) = (answer.resolution(), held.granted_earlier.as_ref());
            let call = &said.subject.call;
            said.verdict == Answer::Granted
                && (&said.subject.project, &said.subject.session)
                    == (&log.place().project, &log.place().session)
                && (*call == held.fingerprint || earlier.is_some_and(|it| it.call == *call))
        };
        let is_enough = Verified::shortfall(&answers, &Finding::bars(findings.all())) == 0;
        if findings.effect() == Effect::Deny || !is_enough || !answers.iter().all(grants_it) {
            return Outcome::Stopped(Ruling::Denied(findings.denial()));
        }
        let HeldCall { action, fingerprint, likeness, hooked, .. } = *held;
        let mut forecasts = forecasts(book, facts, pushes, findings);
        if standing.iter().any(|grant| !grant.body.classes.is_empty()) {
            keep_within_classes(&mut forecasts);
        }
        let mut approvers: Vec<_> = answers.iter().map(|grant| grant.resolution().approver.clone()).collect();
        approvers.dedup();
        let standing = likeness
            .filter(|_| !standing.is_empty())
            .map(|likeness| Box::new(StandingUse { call: fingerprint, likeness, grants: standing }));
        let released = Released {
            action: action.clone(),
            request,
            approvers,
            standing,
            hooked: hooked.map(Box::new),
            charges: findings.charges().to_vec(),
            findings: findings.all().to_vec(),
            forecasts,
        };
        Outcome::Cleared { action, event: Event::Released(released).into(), overruled: findings.holds() }
    }

    /// Only what is new stands against a running call. It has been counted against its limits, and its
    /// arguments cannot come from anything that was read after them.
    fn on_resumption(&mut self, action: ActionId, overruled: Vec<Finding>) -> Outcome {
        let is_settled = |new: &Finding| match new.stage {
            Stage::Limit => true,
            Stage::Provenance | Stage::Sentinel => new.effect == Effect::Hold,
            Stage::Error
            | Stage::KillSwitch
            | Stage::Pin
            | Stage::SelfProtection
            | Stage::Floor
            | Stage::Scan
            | Stage::Policy => {
                let is_same = |old: &Finding| {
                    (old.stage, &old.rule, &old.authority) == (new.stage, &new.rule, &new.authority)
                };
                new.effect == Effect::Hold && overruled.iter().any(is_same)
            }
        };
        let findings = &mut self.findings;
        findings.findings.iter_mut().filter(|it| is_settled(it)).for_each(|it| it.effect = Effect::Allow);
        let refusal = match findings.effect() {
            Effect::Allow => {
                let event =
                    Event::Resumed(Resumed { action: action.clone(), tool: self.facts.call.tool.clone() });
                return Outcome::Cleared { action, event: event.into(), overruled };
            }
            Effect::Hold => {
                let holds = Finding::reasons(findings.all(), Effect::Hold);
                let reason =
                    format!("it needs an approval that it did not need at first: {holds}; make it again");
                Refusal::new(RefusalKind::ApprovalRequired, reason)
            }
            Effect::Deny => findings.denial(),
        };
        Outcome::Stopped(Ruling::Denied(refusal))
    }
}

/// The session of a call that has been judged, and that neither the kill switch nor a pin has stopped.
fn moment<'a>(log: &'a Locked<State>, now: Time) -> Moment<'a> {
    Moment { state: log.state(), log: Some(log.place()), now, stopped: None, is_withheld: false }
}

impl std::ops::Deref for OnHold {
    type Target = HeldCall;

    fn deref(&self) -> &HeldCall {
        &self.0
    }
}
