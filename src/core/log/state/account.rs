//! What became of one call, and how many calls came to each end.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::core::approval::{Answer, Resolution};
use crate::core::model::{ActorId, Digest, RequestId, Status, Time};
use crate::core::util::text::clip;
use crate::core::util::words;

/// How much of a denial's reason is kept.
const REASON_CHARS: usize = 500;

words!(
    /// Every call is in exactly one of these.
    CallState {
        /// It needed nobody's answer, and ended well.
        Ran = "ran",
        /// A person signed for it, and it has neither failed nor lost its outcome. It need not have run.
        Granted = "granted",
        Failed = "failed",
        /// It was let through, and nothing says whether it ran or how it ended.
        Unknown = "outcome_unknown",
        Waiting = "waiting",
        /// By a rule or by a person.
        Denied = "denied",
        /// It did not run, and nothing denied it: its request expired, or it was withdrawn.
        Lapsed = "lapsed",
        /// Its client reported a result although it was never let through.
        Unpermitted = "ran_without_permission",
    }
);

impl CallState {
    pub const ALL: [Self; 8] = [
        Self::Ran,
        Self::Granted,
        Self::Failed,
        Self::Unknown,
        Self::Waiting,
        Self::Denied,
        Self::Lapsed,
        Self::Unpermitted,
    ];

    /// As it is written for people.
    pub fn phrase(self) -> &'static str {
        match self {
            Self::Unknown => "outcome unknown",
            Self::Unpermitted => "ran without permission",
            other => other.word(),
        }
    }
}

/// How far a call has got.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Course {
    #[default]
    LetThrough,
    Held,
    /// It was held, and its request can no longer be answered.
    Expired,
    Withdrawn,
    Stopped,
    /// It was let through, and could not be handed to its tool.
    Undelivered,
    Ended(Status),
}

/// The default is that of an allowed call with no outcome yet.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Account {
    pub(super) course: Course,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub was_held: bool,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub(super) is_unpermitted: bool,
    /// What a retry has in common with it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) likeness: Option<Digest>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub asking: Option<Box<Asking>>,
}

/// A call's request, and the answers to it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Asking {
    pub request: RequestId,
    pub expires: Time,
    /// How many approvers must grant it.
    pub needs: usize,
    pub granted_by: Vec<ActorId>,
    pub denial: Option<Denial>,
    /// When the call was last made, and when the first of the answers expires.
    tried: Time,
    answers_expire: Option<Time>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Denial {
    pub by: ActorId,
    pub reason: Option<String>,
}

impl Asking {
    pub(super) fn new(request: RequestId, now: Time, expires: Time, needs: usize) -> Self {
        Self {
            request,
            expires,
            needs,
            granted_by: Vec::new(),
            denial: None,
            tried: now,
            answers_expire: None,
        }
    }

    /// An answer stands however old it is, unless the call is made again after it has expired.
    pub(super) fn retry(&mut self, now: Time) {
        self.tried = now;
        if self.answers_expire.take_if(|expiry| *expiry <= now).is_some() {
            (self.granted_by, self.denial) = (Vec::new(), None);
        }
    }

    pub(super) fn hear(&mut self, Resolution { verdict, approver, reason, expires, .. }: &Resolution) {
        if *expires <= self.tried {
            return;
        }
        self.answers_expire = self.answers_expire.into_iter().chain([*expires]).min();
        match verdict {
            Answer::Granted if self.granted_by.contains(approver) => {}
            Answer::Granted => self.granted_by.push(approver.clone()),
            Answer::Denied => {
                let reason = reason.as_ref().map(|reason| clip(reason, REASON_CHARS).into_owned());
                self.denial = Some(Denial { by: approver.clone(), reason });
            }
        }
    }
}

impl Account {
    pub fn state(&self) -> CallState {
        match self.course {
            _ if self.is_unpermitted => CallState::Unpermitted,
            Course::Ended(Status::Failure) | Course::Undelivered => CallState::Failed,
            Course::LetThrough | Course::Ended(Status::Unknown) => CallState::Unknown,
            Course::Ended(Status::Success | Status::Ended) if self.was_held => CallState::Granted,
            Course::Ended(Status::Success | Status::Ended) => CallState::Ran,
            Course::Stopped => CallState::Denied,
            _ if self.denial().is_some() => CallState::Denied,
            Course::Held | Course::Expired if self.is_granted() => CallState::Granted,
            Course::Held => CallState::Waiting,
            Course::Expired | Course::Withdrawn => CallState::Lapsed,
        }
    }

    /// Whether it ran, or for all that is known may have.
    pub fn may_have_run(&self) -> bool {
        self.is_unpermitted || matches!(self.course, Course::LetThrough | Course::Ended(_))
    }

    pub fn is_expired(&self) -> bool {
        self.course == Course::Expired
    }

    pub fn request(&self) -> Option<&RequestId> {
        self.asking.as_ref().map(|asking| &asking.request)
    }

    pub fn granted_by(&self) -> &[ActorId] {
        self.asking.as_ref().map_or(&[], |asking| &asking.granted_by)
    }

    pub fn denial(&self) -> Option<&Denial> {
        self.asking.as_ref()?.denial.as_ref()
    }

    fn is_granted(&self) -> bool {
        self.asking.as_ref().is_some_and(|it| it.denial.is_none() && it.granted_by.len() >= it.needs)
    }
}

/// How many calls are in each state, and how many were decided in each way.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Counts {
    /// In the order of [`CallState::ALL`].
    states: [u64; 8],
    /// Those let through with nobody asked.
    pub allowed: u64,
    /// Those for which a person was asked, whatever came of it.
    pub held: u64,
    /// Those of them that were signed for, whatever came of it.
    pub granted: u64,
}

impl Counts {
    pub fn of(&self, state: CallState) -> u64 {
        self.states.get(state as usize).copied().unwrap_or_default()
    }

    pub fn total(&self) -> u64 {
        self.states.iter().sum()
    }

    pub fn merge(&mut self, other: &Self) {
        self.states.iter_mut().zip(other.states).for_each(|(own, more)| *own += more);
        self.allowed += other.allowed;
        self.held += other.held;
        self.granted += other.granted;
    }

    /// `step` is 1 to count a call, and -1 to take it out again.
    pub(super) fn add(&mut self, account: &Account, step: i64) {
        let Self { states, allowed, held, granted } = self;
        let is_allowed = !account.was_held && !account.is_unpermitted && account.course != Course::Stopped;
        let counters = [
            states.get_mut(account.state() as usize),
            is_allowed.then_some(allowed),
            account.was_held.then_some(held),
            account.is_granted().then_some(granted),
        ];
        counters.into_iter().flatten().for_each(|count| *count = count.saturating_add_signed(step));
    }
}

/// `12 ran, 1 failed, 1 denied`.
impl fmt::Display for Counts {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let met = CallState::ALL.into_iter().filter(|state| self.of(*state) > 0);
        let each: Vec<_> = met.map(|state| format!("{} {}", self.of(state), state.phrase())).collect();
        f.write_str(&each.join(", "))
    }
}
