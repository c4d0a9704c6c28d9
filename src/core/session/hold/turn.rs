//! One look at a held call, with the log locked: its request, its answers, and its release.

use super::{Held, REQUEST_LIFETIME, Waiting};
use crate::core::approval::signing::Signed;
use crate::core::approval::{
    Answer, Approver, Class, Rejection, Resolution, Standing, StandingFolder, Subject, Verified, mailbox,
};
use crate::core::config::Setup;
use crate::core::gate::{Grant, HeldCall, Rulebook, Ruling, Submission};
use crate::core::log::event::{Rejected, Requested};
use crate::core::log::state::{OpenRequest, Settled, State};
use crate::core::log::{Event, Locked, Place, Reader};
use crate::core::model::{ActorId, Finding, Grade, Level, Refusal, RefusalKind, RequestId, Time};
use crate::core::session::notify::notify;
use crate::core::session::pending::subject_of;
use crate::core::session::waiter::{Wait, Waiter, Waits};
use crate::core::session::{SessionError, Verdict};
use crate::core::util::files;

pub(in crate::core::session) struct Turn<'a> {
    pub log: Locked<'a, State>,
    pub book: &'a Rulebook,
    pub setup: &'a Setup,
    pub actor: &'a ActorId,
    pub now: Time,
    pub last_stop: Option<Time>,
    pub is_withheld: bool,
}

impl Turn<'_> {
    /// A call that a person let through at another door goes by that grant, if it is good here too.
    pub fn settle_new(self, mut held: Held) -> Result<Verdict, SessionError> {
        let Some(granted) = held.hold.granted_earlier.as_deref() else { return self.settle(held) };
        let request = OpenRequest { bars: Finding::bars(&held.hold.holds), ..granted.clone() };
        let grants: Vec<_> =
            granted.answers.iter().filter_map(|signed| self.verify(signed, &request).ok()).collect();
        if Verified::shortfall(&grants, &request.bars) > 0 {
            return self.settle(held);
        }
        held.wait.request = Some(request.id);
        self.release(held, grants, Vec::new())
    }

    pub fn settle(mut self, mut held: Held) -> Result<Verdict, SessionError> {
        if let Some(reason) = self.book.kill_switch.reason() {
            return self.refuse(&held, Refusal::new(RefusalKind::KillSwitch, reason));
        }
        if self.is_withheld {
            let reason = "its definition changed while it waited";
            return self.refuse(&held, Refusal::new(RefusalKind::PolicyDenied, reason));
        }
        self.collect_answers()?;
        if held.wait.waiter.is_none() {
            self.withdraw_killed()?;
        }
        if let Some(ended) = self.ended_elsewhere(&held) {
            return self.refuse(&held, ended);
        }
        let bound = held.request().filter(|_| held.wait.is_bound).cloned();
        let mut answers = self.attach(&mut held);
        if let Some(earlier) = bound.filter(|earlier| held.request() != Some(earlier))
            && let Some(ended) = self.take_over(&earlier, "its call is now held for other reasons")?
        {
            return self.refuse(&held, ended);
        }
        if let Some(denial) =
            answers.iter().map(Verified::resolution).find(|said| said.verdict == Answer::Denied)
        {
            let why = denial.reason.as_ref().map(|reason| format!(": {reason}")).unwrap_or_default();
            let reason = format!("{} denied it{why}", denial.approver);
            return self.refuse(&held, Refusal::new(RefusalKind::ApprovalDenied, reason));
        }
        let bars = Finding::bars(&held.hold.holds);
        let mut standing = Vec::new();
        if Verified::shortfall(&answers, &bars) > 0 {
            (standing, answers) = self.with_standing(&held.hold, answers)?;
        }
        if Verified::shortfall(&answers, &bars) == 0 {
            return self.release(held, answers, standing);
        }
        if self.is_graded_since(&held.hold) {
            let reason = "its tool was graded while it waited; make the same call again";
            return self.refuse(&held, Refusal::new(RefusalKind::PreconditionFailed, reason));
        }
        if held.wait.request.is_none() && self.log.state().requests.is_full(self.now) {
            let reason = "too many calls are waiting; make it again later";
            return self.refuse(&held, Refusal::new(RefusalKind::ApprovalTimeout, reason));
        }
        self.wait(&held.hold, &mut held.wait)?;
        if held.wait.since.elapsed() >= held.wait.patience {
            let refusal = held.unanswered(!held.wait.patience.is_zero(), !self.book.approvers.is_empty());
            return self.refuse(&held, refusal);
        }
        Ok(Verdict::Held(held))
    }

    /// Whether a call to an ungraded tool need not be waiting any more. Only a signature releases one, so
    /// it has to be made and judged anew.
    fn is_graded_since(&self, hold: &HeldCall) -> bool {
        let now = self.book.grades.written(&hold.call.tool);
        now.is_some_and(|now| now.level < Level::L4 && *now != hold.grade && hold.grade == Grade::ungraded())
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
        is_denied.then(denied).or_else(|| held.wait.is_bound.then(closed))
    }

    /// Closes a request because its call goes on without it. Returns why the call may not, if the request
    /// had ended or been denied.
    pub fn take_over(&mut self, request: &RequestId, why: &str) -> Result<Option<Refusal>, SessionError> {
        self.collect_answers()?;
        let Some(open) = self.live().find(|open| open.id == *request) else { return Ok(Some(closed())) };
        let ended = open.answers.iter().any(|signed| signed.body.verdict == Answer::Denied).then(denied);
        let closing = ended.clone().unwrap_or_else(|| Refusal::new(RefusalKind::Cancelled, why));
        self.close(request.clone(), closing)?;
        Ok(ended)
    }

    /// Ties a call to the open request for it, if there is one, and returns its valid answers.
    fn attach(&self, held: &mut Held) -> Vec<Verified> {
        let bars = Finding::bars(&held.hold.holds);
        let wanted = (&held.hold.fingerprint, &bars, OpenRequest::digest_of(&held.hold.pushes));
        // A call that has come to have a class, as when its target is vouched for, asks anew so as to offer it.
        let classes = held.hold.likeness.as_ref().and_then(|likeness| Class::digest_of(&likeness.classes));
        let is_current =
            |open: &OpenRequest| classes.is_none() || open.classes == classes || !open.answers.is_empty();
        let open =
            self.live().find(|open| (&open.call, &open.bars, open.pushes) == wanted && is_current(open));
        held.wait.request = open.map(|open| open.id.clone());
        open.iter()
            .flat_map(|open| open.answers.iter().filter_map(|signed| self.verify(signed, open).ok()))
            .collect()
    }

    /// The standing grants that cover a call, and its answers with those added.
    fn with_standing(
        &self,
        hold: &HeldCall,
        mut answers: Vec<Verified>,
    ) -> Result<(Vec<Signed<Standing>>, Vec<Verified>), SessionError> {
        let Some(likeness) = &hold.likeness else { return Ok((Vec::new(), answers)) };
        let live = StandingFolder::new(&self.log.place().folder(), &self.setup.home).live(self.now)?;
        let (mut grants, bars) = (live.clone(), Finding::bars(&hold.holds));
        grants.retain(|grant| {
            let Place { project, session, .. } = self.log.place().clone();
            let subject =
                Subject { project, session, request: grant.body.id.clone(), call: hold.fingerprint.clone() };
            let checked = Verified::check_standing(
                (grant, &live),
                (&subject, likeness),
                &bars,
                &self.book.approvers,
                self.now,
            );
            checked.map(|verified| answers.push(verified)).is_ok()
        });
        Ok((grants, answers))
    }

    /// Shows that the call waits, and then makes its request if it has none.
    fn wait(&mut self, hold: &HeldCall, waiting: &mut Waiting) -> Result<(), SessionError> {
        let left = waiting.patience.saturating_sub(waiting.since.elapsed());
        let (deadline, is_new) = ((!left.is_zero()).then(|| self.now.plus(left)), waiting.request.is_none());
        let request = waiting.request.get_or_insert_with(RequestId::random).clone();
        waiting.waiter.take_if(|waiter| waiter.request != request);
        if let Some(deadline) = deadline.filter(|_| waiting.waiter.is_none()) {
            let (action, is_hook) = (hold.action.clone(), hold.hooked.is_some());
            let wait = Wait { request: request.clone(), action, deadline, is_hook };
            waiting.waiter = Some(Waiter::start(self.log.place(), wait)?);
        }
        if is_new { self.ask(hold, request, deadline) } else { Ok(()) }
    }

    fn ask(
        &mut self,
        hold: &HeldCall,
        request: RequestId,
        deadline: Option<Time>,
    ) -> Result<(), SessionError> {
        let requested = Requested {
            request,
            action: hold.action.clone(),
            cause: hold.call.cause.clone(),
            call: hold.fingerprint.clone(),
            arguments: hold.arguments.clone(),
            masked: hold.masked,
            grade: hold.grade.clone(),
            holds: hold.holds.clone(),
            likeness: hold.likeness.clone().map(Box::new),
            outlook: hold.outlook.clone().into(),
            pushes: hold.pushes.clone(),
            approvers: self.book.config_approvers.clone(),
            terminal_key: self
                .book
                .approvers
                .get(&ActorId::lossy(Approver::TERMINAL))
                .map(|pin| pin.public_key.clone()),
            folder: hold.call.shown_cwd().unwrap_or_else(|| self.book.scanner.redact_path(&self.book.cwd)),
            deadline,
            expires: self.now.plus(REQUEST_LIFETIME),
            last_stop: self.last_stop,
        };
        self.log.append(self.actor, self.now, Event::Requested(requested.clone()))?;
        // The request stands whether or not anybody can be told of it.
        let _ = notify(&self.setup.config.approvals.notify, self.log.place(), &self.setup.home, &requested);
        Ok(())
    }

    fn release(
        mut self,
        Held { hold, wait }: Held,
        answers: Vec<Verified>,
        standing: Vec<Signed<Standing>>,
    ) -> Result<Verdict, SessionError> {
        let (tool, action) = (hold.call.tool.clone(), hold.action.clone());
        let request = wait.request.as_ref().or(standing.first().map(|grant| &grant.body.id)).cloned();
        let Some(request) = request else {
            let refusal = Refusal::new(RefusalKind::GuardError, "it was granted under no request");
            return self.refuse(&Held { hold, wait }, refusal);
        };
        let case = Submission::granted(self.book, hold, Grant { request, answers, standing });
        match case.judge(self.book, &mut self.log, self.is_withheld).record(self.actor)? {
            Ruling::Permit(permit) => Ok(Verdict::Permit(permit)),
            Ruling::Held(hold) => self.settle(Held { hold, wait }),
            Ruling::Denied(refusal) => {
                let refusal = Refusal { request: wait.request.clone(), ..refusal.of(&tool, &action) };
                self.log.append(self.actor, self.now, Event::Refused(refusal.clone()))?;
                Ok(Verdict::Refused(refusal))
            }
        }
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
            let posted = letter.content.as_ref().ok().cloned();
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
                Err(why) => {
                    let late = posted.filter(|signed| self.was_good(signed)).map(Box::new);
                    (None, Event::Rejected(Rejected { request, approver, reason: why.to_string(), late }))
                }
            };
            self.log.append(actor.as_ref().unwrap_or(self.actor), self.now, event)?;
            files::remove(&letter.path)?;
        }
        for (request, path) in mailbox::revoked(&self.log.place().mailbox())? {
            let reason = format!("request {request} was revoked, with any grant of it");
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

    /// Whether an answer counted when it was given, however long ago that was.
    fn was_good(&self, signed: &Signed<Resolution>) -> bool {
        let mut open = self.log.state().requests.open();
        open.find(|open| open.id == signed.body.subject.request).is_some_and(|open| {
            let subject = subject_of(self.log.place(), open);
            Verified::check(signed, &subject, &open.bars, &self.book.approvers, open.made).is_ok()
                && self.saw_the_call(&signed.body, open)
        })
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

fn denied() -> Refusal {
    Refusal::new(RefusalKind::ApprovalDenied, "an approver denied it")
}

fn closed() -> Refusal {
    Refusal::new(
        RefusalKind::Cancelled,
        "its request has lapsed, was revoked, or has served the same call already",
    )
}
