//! The one projection that gives each call its state. Whatever shows or counts calls goes by it.
//!
//! A held call that is made again is one call: the retry takes its place. Most calls are allowed and
//! then end, which needs no memory, so only the others are kept track of.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};

use super::account::{Account, Asking, Counts, Course};
use super::requests::MAX_OPEN;
use crate::core::approval::{Resolution, Verified};
use crate::core::log::event::{Decided, Released, Requested};
use crate::core::log::{Event, Record};
use crate::core::model::{ActionId, Digest, Effect, Refusal, RefusalKind, RequestId, Time, ToolName};

/// Calls that did not run, and that a client may yet run regardless. A hook remembers fewer.
const MAX_OVER: usize = 16;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Accounts {
    pub counts: Counts,
    /// The oldest first.
    tracked: VecDeque<(ActionId, Account)>,
    #[serde(skip)]
    counts_routine: bool,
}

/// What a record did to a call.
pub enum Change<'a> {
    Now(&'a ActionId, &'a Account),
    /// `earlier` no longer counts, unless it turns out to have been a twin that goes on by itself.
    Retried {
        earlier: &'a ActionId,
        by: &'a ActionId,
    },
}

/// What has been said to open requests, which no door need have put on record yet.
#[derive(Default)]
pub struct Unrecorded {
    /// Each was signed by an approver of its request.
    pub answers: Vec<Resolution>,
    pub withdrawn: Vec<RequestId>,
}

type Listener<'l> = &'l mut dyn FnMut(Change);

impl Accounts {
    /// For which even the effects that any build has are calls.
    pub fn with_routine() -> Self {
        Self { counts_routine: true, ..Self::default() }
    }

    pub fn is_call(&self, decided: &Decided) -> bool {
        self.counts_routine || !decided.is_routine()
    }

    pub fn is_held(&self, action: &ActionId) -> bool {
        self.tracked.iter().any(|(known, account)| account.course == Course::Held && known == action)
    }

    pub fn apply(&mut self, record: &Record, tell: Listener) {
        match &record.event {
            Event::Decided(call) if self.is_call(call) => self.start(call, record.time, tell),
            Event::Joined(call) if call.verdict != Effect::Allow => {
                let mut account = self.take_or_allowed(&call.action);
                account.judge(call);
                self.put(&call.action, account, tell);
            }
            Event::Requested(requested) => self.ask(requested, record.time, tell),
            Event::Granted(signed) | Event::Denied(signed) => self.hear(&signed.body, tell),
            Event::Rejected(rejected) => rejected.late.iter().for_each(|late| self.hear(&late.body, tell)),
            Event::Released(released) => self.release(released, record.time, tell),
            Event::Refused(refusal) => self.refuse(refusal, tell),
            Event::Unpermitted(call) => {
                let account = self.take(&call.action).unwrap_or_default();
                self.put(&call.action, Account { is_unpermitted: true, ..account }, tell);
            }
            Event::Completed(done) => {
                if let Some(account) = self.take_running(&done.action, Some(&done.tool)) {
                    self.put(&done.action, Account { course: Course::Ended(done.status), ..account }, tell);
                }
            }
            _ => {}
        }
    }

    /// Whether anything but a new record could change a call's state.
    pub fn has_held(&self) -> bool {
        self.tracked.iter().any(|(_, account)| account.course == Course::Held)
    }

    /// Takes in what the log does not tell. No record may be applied afterwards.
    pub fn settle(&mut self, unrecorded: &Unrecorded, now: Time, tell: Listener) {
        unrecorded.answers.iter().for_each(|answer| self.hear(answer, tell));
        unrecorded.withdrawn.iter().for_each(|request| self.close(request, Course::Withdrawn, tell));
        self.expire(now, tell);
    }

    fn start(&mut self, call: &Decided, now: Time, tell: Listener) {
        let mut account = Account::default();
        account.judge(call);
        if self.has_held() {
            let likeness = account.likeness.or_else(|| Some(likeness_of(call)));
            let is_same = |held: &Account| held.likeness == likeness && !held.has_expired(now);
            self.replace(&call.action, &mut account, is_same, tell);
        }
        // Only a held call is bound by the request of the attempt before it.
        account.asking.take_if(|_| call.verdict != Effect::Hold);
        account.asking.iter_mut().for_each(|asking| asking.retry(now));
        self.counts.add(&account, 1);
        tell(Change::Now(&call.action, &account));
        if call.verdict != Effect::Allow || call.tool.is_effect() {
            self.track(&call.action, account, tell);
        }
    }

    fn ask(&mut self, requested: &Requested, now: Time, tell: Listener) {
        self.expire(now, tell);
        let needs = Verified::shortfall(&[], &requested.bars());
        let asking = Asking::new(requested.request.clone(), now, requested.expires, needs);
        let account = self.take(&requested.action).unwrap_or_default();
        let account =
            Account { course: Course::Held, was_held: true, asking: Some(asking.into()), ..account };
        self.put(&requested.action, account, tell);
    }

    fn hear(&mut self, answer: &Resolution, tell: Listener) {
        let is_asked = |account: &Account| account.request() == Some(&answer.subject.request);
        self.change_held(is_asked, |account| account.asking.iter_mut().for_each(|it| it.hear(answer)), tell);
    }

    fn release(&mut self, released: &Released, now: Time, tell: Listener) {
        let Released { action, request, approvers, standing, .. } = released;
        let mut account = self.take(action).unwrap_or_default();
        // A standing grant names the request that it was made from, which may be another call's.
        if standing.is_none() {
            self.replace(action, &mut account, |held| held.request() == Some(request), tell);
        }
        let mut asking = Asking::new(request.clone(), now, now, 0);
        asking.granted_by.clone_from(approvers);
        let asking = Some(asking.into());
        self.put(action, Account { course: Course::LetThrough, was_held: true, asking, ..account }, tell);
    }

    fn refuse(&mut self, Refusal { action, request, kind, tool, .. }: &Refusal, tell: Listener) {
        let is_left_open = kind.leaves_request_open();
        let course = match kind {
            _ if is_left_open && request.is_some() => Course::Held,
            RefusalKind::ApprovalDenied | RefusalKind::PolicyDenied | RefusalKind::KillSwitch => {
                Course::Stopped
            }
            RefusalKind::ExecutionFailed | RefusalKind::GuardError => Course::Undelivered,
            _ => Course::Withdrawn,
        };
        let taken = action.as_ref().and_then(|action| match request {
            Some(_) => self.take(action),
            None => self.take_running(action, tool.as_ref()),
        });
        match (action.as_ref().zip(taken), request) {
            (Some((action, mut account)), _) => {
                let is_same = |held: &Account| request.is_some() && held.request() == request.as_ref();
                self.replace(action, &mut account, is_same, tell);
                self.put(action, Account { course, ..account }, tell);
            }
            (None, Some(request)) if !is_left_open => self.close(request, course, tell),
            (None, _) => {}
        }
    }

    fn close(&mut self, request: &RequestId, course: Course, tell: Listener) {
        self.change_held(|held| held.request() == Some(request), |held| held.course = course, tell);
    }

    fn expire(&mut self, now: Time, tell: Listener) {
        self.change_held(|held| held.has_expired(now), |held| held.course = Course::Expired, tell);
    }

    /// Has `action` take the place of the held calls that are the same call.
    fn replace(
        &mut self,
        action: &ActionId,
        account: &mut Account,
        is_same: impl Fn(&Account) -> bool,
        tell: Listener,
    ) {
        for (earlier, held) in self.take_held(is_same) {
            tell(Change::Retried { earlier: &earlier, by: action });
            account.asking = held.asking.or(account.asking.take());
        }
    }

    fn change_held(
        &mut self,
        is_meant: impl Fn(&Account) -> bool,
        change: impl Fn(&mut Account),
        tell: Listener,
    ) {
        for (action, mut account) in self.take_held(is_meant) {
            change(&mut account);
            self.put(&action, account, tell);
        }
    }

    /// What is taken is not counted until it is put back.
    fn take(&mut self, action: &ActionId) -> Option<Account> {
        let at = self.tracked.iter().rposition(|(known, _)| known == action)?;
        let (_, account) = self.tracked.remove(at)?;
        self.counts.add(&account, -1);
        Some(account)
    }

    fn take_or_allowed(&mut self, action: &ActionId) -> Account {
        self.take(action).unwrap_or_else(|| {
            self.counts.add(&Account::default(), -1);
            Account::default()
        })
    }

    /// `None` for a routine effect, which is no call.
    fn take_running(&mut self, action: &ActionId, tool: Option<&ToolName>) -> Option<Account> {
        if tool.is_none_or(ToolName::is_effect) {
            self.take(action)
        } else {
            Some(self.take_or_allowed(action))
        }
    }

    fn take_held(&mut self, is_meant: impl Fn(&Account) -> bool) -> Vec<(ActionId, Account)> {
        let meant = self.tracked.iter().filter(|(_, it)| it.course == Course::Held && is_meant(it));
        let actions: Vec<_> = meant.map(|(action, _)| action.clone()).collect();
        actions.into_iter().filter_map(|action| self.take(&action).map(|account| (action, account))).collect()
    }

    fn put(&mut self, action: &ActionId, account: Account, tell: Listener) {
        self.counts.add(&account, 1);
        tell(Change::Now(action, &account));
        if !matches!(account.course, Course::Ended(_)) {
            self.track(action, account, tell);
        }
    }

    /// Each kind has a limit of its own, so that a run of denials cannot push out a call that waits.
    fn track(&mut self, action: &ActionId, account: Account, tell: Listener) {
        let kind = |account: &Account| (account.course == Course::Held, account.may_have_run());
        let (own, is_held) = (kind(&account), account.course == Course::Held);
        let limit = if own == (false, false) { MAX_OVER } else { MAX_OPEN };
        self.tracked.push_back((action.clone(), account));
        let alike = || self.tracked.iter().enumerate().filter(|(_, (_, other))| kind(other) == own);
        let oldest = alike().next().map(|(at, _)| at).filter(|_| alike().count() > limit);
        if let Some((action, account)) = oldest.and_then(|at| self.tracked.remove(at)).filter(|_| is_held) {
            self.counts.add(&account, -1);
            self.put(&action, Account { course: Course::Expired, ..account }, tell);
        }
    }
}

impl Account {
    fn judge(&mut self, call: &Decided) {
        self.course = match call.verdict {
            Effect::Allow => Course::LetThrough,
            Effect::Hold => Course::Held,
            Effect::Deny => Course::Stopped,
        };
        if call.verdict == Effect::Hold {
            (self.was_held, self.likeness) = (true, Some(likeness_of(call)));
        }
    }

    fn has_expired(&self, now: Time) -> bool {
        self.asking.as_ref().is_some_and(|asking| asking.expires <= now)
    }
}

fn likeness_of(call: &Decided) -> Digest {
    let cwd = call.cwd.as_deref().unwrap_or_default();
    Digest::of(format!("{}\0{cwd}\0{}", call.tool, call.arguments.digest()))
}
