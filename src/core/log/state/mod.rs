//! What a door must know of its session in order to judge the next call: a fold over the log that
//! every door of the session shares. Each part is bounded, because a hook reads it on every call.

mod account;
mod accounts;
mod calls;
mod forecasts;
mod marks;
mod reading;
mod requests;
mod tally;

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};

pub use account::{Account, CallState, Counts, Denial};
pub use accounts::{Accounts, Change, Unrecorded};
pub use calls::{Calls, HookedCall, LONGEST_CALL, Phase};
pub use forecasts::Forecasts;
pub use marks::Marks;
pub use reading::Reading;
pub use requests::{OpenRequest, Requests, Settled};
pub use tally::Tally;

use super::{Event, Fold, Record};
use crate::core::model::{Digest, Effect, Sensitivity};
use crate::core::policy::Usage;

/// More sets of rules than the doors of one session use at a time.
const RULES_KEPT: usize = 16;

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct State {
    pub calls: Calls,
    pub requests: Requests,
    pub tally: Tally,
    pub accounts: Accounts,
    pub reading: Reading,
    pub marks: Marks,
    pub usage: Usage,
    #[serde(default)]
    pub forecasts: Forecasts,
    /// The digests of the rules on record, so that each door records its own once.
    rules: VecDeque<Digest>,
    /// Where the latest `rules.applied` record is.
    pub rules_offset: Option<u64>,
    /// The last reason on record for which a change to the rules is not in force.
    pub rules_kept: Option<String>,
    /// Of the most sensitive belief that was recalled above the session's own.
    pub recalled: Option<Sensitivity>,
}

impl State {
    pub fn knows_rules(&self, digest: Digest) -> bool {
        self.rules.contains(&digest)
    }
}

impl Fold for State {
    const SNAPSHOT: &'static str = "state";

    fn apply(&mut self, record: &Record) {
        self.calls.apply(record, &self.requests);
        self.requests.apply(record);
        self.tally.apply(record);
        self.accounts.apply(record, &mut |_| {});
        self.reading.apply(record);
        self.marks.apply(record, self.tally.own_calls());
        self.forecasts.apply(record);
        match &record.event {
            Event::RulesApplied(applied) => {
                push_bounded(&mut self.rules, applied.digest, RULES_KEPT);
                self.rules_offset = Some(record.offset);
            }
            Event::Recalled(recalled) => self.recalled = self.recalled.max(Some(recalled.sensitivity)),
            Event::Inherited(inherited) => self.recalled = self.recalled.max(inherited.sensitivity),
            Event::RulesKept(kept) => self.rules_kept = Some(kept.reason.clone()),
            Event::Decided(call) | Event::Joined(call) if call.verdict == Effect::Allow => {
                self.usage.add(&call.charges, record.time)
            }
            Event::Released(call) => self.usage.add(&call.charges, record.time),
            _ => {}
        }
    }
}

/// Adds an item, forgetting the oldest once there are `limit`.
fn push_bounded<T>(items: &mut VecDeque<T>, item: T, limit: usize) {
    if items.len() >= limit {
        items.pop_front();
    }
    items.push_back(item);
}
