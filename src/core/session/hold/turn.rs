//! One look at a held call, with the log locked: its request, its answers, and its release.

use super::{Held, REQUEST_LIFETIME, Waiting};
use crate::core::approval::{Answer, Approver, Rejection, Resolution, Shelf, Standing, Subject, Verified, mailbox};
use crate::core::config::Setup;
use crate::core::util::files;
use crate::core::gate::{self, Facts, Moment, Permit, Pushes, Rulebook};
use crate::core::log::event::{Rejected, Released, Requested, StandingUse};
use crate::core::log::{Event, Locked, Place, Reader};
use crate::core::model::{ActorId, Effect, Finding, Refusal, RefusalKind, RequestId, Time};
use crate::core::session::notify::notify;
use crate::core::session::pending::subject_of;
use crate::core::session::waiter::{Wait, Waiter, Waits};
use crate::core::session::{SessionError, Verdict};
use crate::core::approval::signing::Signed;
use crate::core::log::state::{OpenRequest, Settled, State};

pub(super) struct Turn<'a> {
    pub log: Locked<'a, State>,
    pub book: &'a Rulebook,
    pub setup: &'a Setup,
    pub actor: &'a ActorId,
    pub now: Time,
    pub last_stop: Option<Time>,
}

impl Turn<'_> {
    pub fn settle(mut self, mut held: Held) -> Result<Verdict, SessionError> {
        if let Some(reason) = self.book.kill_switch.reason() {
            return self.refuse(&held, Refusal::new(RefusalKind::KillSwitch, reason));
        }
        self.collect_answers()?;
        if held.0.waiter.is_none() {
            self.withdraw_killed()?;
        }
        if let Some(ended) = self.ended_elsewhere(&held) {
            return self.refuse(&held, ended);
        }
        let mut answers = self.attach(&mut held);
        if let Some(denial) =
            answers.iter().map(Verified::resolution).find(|said| said.verdict == Answer::Denied)
        {
            let why = denial.reason.as_ref().map(|reason| format!(": {reason}")).unwrap_or_default();
            let reason = format!("{} denied it{why}", denial.approver);
            return self.refuse(&held, Refusal::new(RefusalKind::ApprovalDenied, reason));
        }
        let bars = Finding::bars(&held.0.holds);
        let mut standing = Vec::new();
        if Verified::shortfall(&answers, &bars) > 0 {
            (standing, answers) = self.with_standing(&held.0, answers)?;
        }
        if Verified::shortfall(&answers, &bars) == 0 {
            return self.release(held, &answers, standing);
        }
        if held.0.request.is_none() && self.log.state().requests.is_full(self.now) {
            let reason = "too many calls are waiting; make it again later";
            return self.refuse(&held, Refusal::new(RefusalKind::ApprovalTimeout, reason));
        }
        self.wait(&mut held.0)?;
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
            return (self.last_stop != open.last_stop).then(|| {
                Refusal::new(RefusalKind::KillSwitch, "the kill switch was thrown while it waited")
            });
        }
        let is_denied = requests.settled().any(|(id, how)| id == own && *how == Settled::Denied);
        is_denied.then(|| Refusal::new(RefusalKind::ApprovalDenied, "an approver denied it"))
    }

    /// Ties a call to the open request for it, if there is one, and returns its valid answers.
    fn attach(&self, held: &mut Held) -> Vec<Verified> {
        let bars = Finding::bars(&held.0.holds);
        let wanted = (&held.0.fingerprint, &bars, OpenRequest::digest_of(&held.0.pushes));
        let open = self.live().find(|open| (&open.call, &open.bars, open.pushes) == wanted);
        held.0.request = open.map(|open| open.id.clone());
        open.iter()
            .flat_map(|open| open.answers.iter().filter_map(|signed| self.verify(signed, open).ok()))
            .collect()
    }

    /// The standing grants that cover a call, and its answers with those added.
    fn with_standing(
        &self,
        waiting: &Waiting,
        mut answers: Vec<Verified>,
    ) -> Result<(Vec<Signed<Standing>>, Vec<Verified>), SessionError> {
        let Some(likeness) = &waiting.likeness else { return Ok((Vec::new(), answers)) };
        let mut grants = Shelf::new(&self.log.place().folder(), &self.setup.home).live(self.now)?;
        let bars = Finding::bars(&waiting.holds);
        grants.retain(|grant| {
            let Place { project, session, .. } = self.log.place().clone();
            let subject = Subject {
                project,
                session,
                request: grant.body.id.clone(),
                call: waiting.fingerprint.clone(),
            };
            let checked =
                Verified::check_standing(grant, (&subject, likeness), &bars, &self.book.approvers, self.now);
            checked.map(|verified| answers.push(verified)).is_ok()
        });
        Ok((grants, answers))
    }

    /// Shows that the call waits, and then makes its request if it has none.
    fn wait(&mut self, waiting: &mut Waiting) -> Result<(), SessionError> {
        let left = waiting.patience.saturating_sub(waiting.since.elapsed());
        let (deadline, is_new) = ((!left.is_zero()).then(|| self.now.plus(left)), waiting.request.is_none());
        let request = waiting.request.get_or_insert_with(RequestId::random).clone();
        waiting.waiter.take_if(|waiter| waiter.request != request);
        if let Some(deadline) = deadline.filter(|_| waiting.waiter.is_none()) {
            let (action, is_hook) = (waiting.action.clone(), waiting.hooked.is_some());
            let wait = Wait { request: request.clone(), action, deadline, is_hook };
            waiting.waiter = Some(Waiter::start(self.log.place(), wait)?);
        }
        if is_new { self.ask(waiting, request, deadline) } else { Ok(()) }
    }

    fn ask(
        &mut self,
        waiting: &Waiting,
        request: RequestId,
        deadline: Option<Time>,
    ) -> Result<(), SessionError> {
        let requested = Requested {
            request,
            action: waiting.action.clone(),
            call: waiting.fingerprint.clone(),
            arguments: waiting.arguments.clone(),
            masked: waiting.masked,
            grade: waiting.grade.clone(),
            holds: waiting.holds.clone(),
            likeness: waiting.likeness.clone().map(Box::new),
            pushes: waiting.pushes.clone(),
            approvers: self.book.config_approvers.clone(),
            terminal_key: self
                .book
                .approvers
                .get(&ActorId::lossy(Approver::TERMINAL))
                .map(|pin| pin.public_key.clone()),
            folder: waiting.call.shown_cwd().unwrap_or_else(|| self.book.scanner.redact_path(&self.book.cwd)),
            deadline,
            expires: self.now.plus(REQUEST_LIFETIME),
            last_stop: self.last_stop,
        };
        self.log.append(self.actor, self.now, Event::Requested(requested.clone()))?;
        // The request stands whether or not anybody can be told of it.
        let _ = notify(&self.setup.config.approvals.notify, self.log.place(), &requested);
        Ok(())
    }

    /// Judges the call again, since the rules or the files may have changed while it waited.
    pub fn release(
        mut self,
        mut held: Held,
        grants: &[Verified],
        standing: Vec<Signed<Standing>>,
    ) -> Result<Verdict, SessionError> {
        let facts = Facts::of(self.book, &held.0.call);
        let moment = Moment {
            state: self.log.state(),
            log: Some(self.log.place()),
            now: self.now,
            stopped: self.book.kill_switch.reason(),
        };
        let (judgement, trust) = (gate::judge(self.book, &facts, &moment), facts.grade.output);
        let judgement = judgement.already_charged(self.log.state().calls.charged(&held.0.action));
        let pushes = Pushes::of(self.book, &facts);
        let (old_bars, likeness) =
            (Finding::bars(&held.0.holds), judgement.likeness(self.book, &facts, &pushes, self.log.state()));
        let asks_more = Finding::bars(&judgement.holds()).iter().any(|bar| !old_bars.contains(bar))
            || pushes.found != held.0.pushes
            || (!standing.is_empty() && likeness != held.0.likeness);
        if judgement.effect() == Effect::Hold && asks_more {
            (held.0.holds, held.0.likeness, held.0.pushes) = (judgement.holds(), likeness, pushes.found);
            return self.settle(held);
        }
        let request = held.0.request.as_ref().or(standing.first().map(|grant| &grant.body.id)).cloned();
        let (Some(clearance), Some(request)) = (judgement.clear_by(&held.0.fingerprint, grants), request)
        else {
            return self.refuse(&held, judgement.denial());
        };
        let Waiting { action, call, fingerprint, likeness, hooked, .. } = *held.0;
        let standing = likeness
            .filter(|_| !standing.is_empty())
            .map(|likeness| Box::new(StandingUse { call: fingerprint, likeness, grants: standing }));
        let approvers = grants.iter().map(|grant| grant.resolution().approver.clone()).collect();
        let released = Released {
            action: action.clone(),
            request,
            approvers,
            standing,
            hooked: hooked.map(Box::new),
            charges: judgement.charges().to_vec(),
            findings: judgement.findings().to_vec(),
        };
        let receipt = self.log.append(self.actor, self.now, Event::Released(released))?;
        self.log.sync()?;
        Ok(Verdict::Permit(
            Permit::mint(clearance, receipt, action, call, trust).overruling(judgement.holds()),
        ))
    }

    fn refuse(mut self, held: &Held, refusal: Refusal) -> Result<Verdict, SessionError> {
        let refusal = held.refusal(refusal);
        self.log.append(self.actor, self.now, Event::Refused(refusal.clone()))?;
        Ok(Verdict::Refused(refusal))
    }

    /// Moves every answer from the mailbox into the log: as itself if it verifies, and otherwise as
    /// a note of why it does not count. Then closes the requests whose grants were revoked.
    pub fn collect_answers(&mut self) -> Result<(), SessionError> {
        for letter in mailbox::read(&self.log.place().mailbox())? {
            let request = letter.request();
            let approver = letter.content.as_ref().ok().map(|signed| signed.body.approver.clone());
            let checked = letter.content.and_then(|signed| {
                let open = self
                    .live()
                    .find(|open| Some(&open.id) == request.as_ref())
                    .ok_or(Rejection::NotPending)?;
                self.verify(&signed, open)?;
                if self.saw_the_call(&signed.body, open) {
                    Ok(signed)
                } else {
                    Err(Rejection::OtherArguments)
                }
            });
            let (actor, event) = match checked {
                Ok(signed) if signed.body.verdict == Answer::Granted => (approver, Event::Granted(signed)),
                Ok(signed) => (approver, Event::Denied(signed)),
                Err(why) => (None, Event::Rejected(Rejected { request, approver, reason: why.to_string() })),
            };
            self.log.append(actor.as_ref().unwrap_or(self.actor), self.now, event)?;
            files::remove(&letter.path)?;
        }
        for (request, path) in mailbox::revoked(&self.log.place().mailbox())? {
            let reason = format!("the grant of request {request} was revoked");
            self.close(request, Refusal::new(RefusalKind::Cancelled, reason))?;
            files::remove(&path)?;
        }
        Ok(())
    }

    /// Closes the requests whose hooks were killed while they waited.
    pub fn withdraw_killed(&mut self) -> Result<(), SessionError> {
        let waits = Waits::of(self.log.place())?;
        for (path, wait) in &waits.killed {
            if let Some(Wait { action, .. }) = waits.cancelled(&wait.request) {
                let refusal = Refusal::new(RefusalKind::Cancelled, "its hook was killed while it waited");
                self.close(wait.request.clone(), Refusal { action: Some(action.clone()), ..refusal })?;
            }
            files::remove(path)?;
        }
        Ok(())
    }

    fn close(&mut self, request: RequestId, refusal: Refusal) -> Result<(), SessionError> {
        let open = self.log.state().requests.open().find(|open| open.id == request);
        if let Some(tool) = open.map(|open| open.call.tool.clone()) {
            let refusal = Refusal { request: Some(request), tool: Some(tool), ..refusal };
            self.log.append(self.actor, self.now, Event::Refused(refusal))?;
        }
        Ok(())
    }

    /// A copy of the log could have shown the approver anything in place of masked arguments.
    fn saw_the_call(&self, answer: &Resolution, open: &OpenRequest) -> bool {
        answer.shown.is_none_or(|shown| {
            let record = Reader::record_at(self.log.place(), open.offset).ok();
            let recorded = record.as_ref().and_then(|record| record.event.content());
            recorded.is_some_and(|own| shown == own.digest() || shown == own.withheld().digest())
        })
    }

    fn live(&self) -> impl Iterator<Item = &OpenRequest> {
        self.log.state().requests.open().filter(|open| open.is_live(self.now, self.last_stop))
    }

    pub fn verify(&self, signed: &Signed<Resolution>, open: &OpenRequest) -> Result<Verified, Rejection> {
        Verified::check(
            signed,
            &subject_of(self.log.place(), open),
            &open.bars,
            &self.book.approvers,
            self.now,
        )
    }
}
