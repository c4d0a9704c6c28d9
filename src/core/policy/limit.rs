//! Rate limits and budgets. A call is charged when it is let through, and the charge is in its
//! record, so every process of a session counts the same calls.

use std::collections::VecDeque;
use std::fmt;
use std::num::NonZeroU32;
use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::document::given;
use super::names::ToolPatterns;
use crate::core::model::{Effect, Finding, Stage, Time, ToolName};

/// Calls this close together, as a share of the window, are remembered as one batch, which lapses
/// with its last call. That bounds the state, and errs on the strict side.
const BATCHES_A_WINDOW: u32 = 64;

/// At most so many calls in any window or, with no window, in the whole session.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Limit {
    pub max_calls: NonZeroU32,
    #[serde(default, deserialize_with = "given", skip_serializing_if = "Option::is_none")]
    pub window_seconds: Option<Window>,
    /// Counts only these tools, all together.
    #[serde(default, skip_serializing_if = "ToolPatterns::is_empty")]
    pub tool: ToolPatterns,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "f64", into = "f64")]
#[schemars(with = "f64", inline, extend("exclusiveMinimum" = 0))]
pub struct Window(Duration);

/// What a call is counted against.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Charge {
    bucket: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    window_seconds: Option<Window>,
}

/// The calls that still count against each limit.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Usage(Vec<(Charge, VecDeque<Batch>)>);

/// The times of its first and last calls, in milliseconds, and their number.
#[derive(Debug, Serialize, Deserialize)]
struct Batch(i64, i64, u32);

/// What the limits say of one call.
#[derive(Debug, Default)]
pub struct Metered {
    pub exceeded: Vec<Finding>,
    /// To be recorded if the call runs.
    pub charges: Vec<Charge>,
}

impl Usage {
    /// Holds a call against each limit that counts it. A limit comes with the name of its rule, if any.
    pub fn meter<'a>(
        &self,
        limits: impl IntoIterator<Item = (Option<&'a str>, &'a Limit)>,
        tool: &ToolName,
        now: Time,
    ) -> Metered {
        let mut metered = Metered::default();
        for (rule, limit) in limits.into_iter().filter(|(_, limit)| limit.tool.admit(tool.as_str())) {
            let charge = limit.charge(rule);
            metered.exceeded.extend(self.excess(limit, &charge, millis(now)));
            if !metered.charges.contains(&charge) {
                metered.charges.push(charge);
            }
        }
        metered
    }

    /// Counts a call that ran.
    pub fn add(&mut self, charges: &[Charge], time: Time) {
        let now = millis(time);
        for charge in charges {
            let Some((_, batches)) = self.0.iter_mut().find(|(own, _)| own == charge) else {
                self.0.push((charge.clone(), VecDeque::from([Batch(now, now, 1)])));
                continue;
            };
            let has_lapsed = |batch: &mut Batch| charge.time_left(batch, now) == Some(0);
            while batches.pop_front_if(has_lapsed).or_else(|| batches.pop_back_if(has_lapsed)).is_some() {}
            let span = charge.window_seconds.map(|window| window.millis() / i64::from(BATCHES_A_WINDOW));
            match batches.back_mut() {
                Some(Batch(first, last, count)) if span.is_none_or(|span| now - *first <= span) => {
                    (*last, *count) = (now.max(*last), count.saturating_add(1));
                }
                _ => batches.push_back(Batch(now, now, 1)),
            }
        }
    }

    fn excess(&self, limit: &Limit, charge: &Charge, now: i64) -> Option<Finding> {
        let (_, batches) = self.0.iter().find(|(own, _)| own == charge)?;
        let mut room = limit.max_calls.get();
        // From the newest back: the batch that fills the limit is the one that must lapse.
        let mut live = batches.iter().rev().filter(|batch| charge.time_left(batch, now) != Some(0));
        let filling = live.find(|Batch(_, _, count)| {
            room = room.saturating_sub(*count);
            room == 0
        })?;
        let reason = match charge.time_left(filling, now) {
            Some(left) => format!(
                "the limit of {limit} is reached; try again in {} s",
                left.unsigned_abs().div_ceil(1000)
            ),
            None => format!("the budget of {limit} is spent"),
        };
        Some(Finding::named(Stage::Limit, Effect::Deny, &charge.bucket, reason))
    }
}

impl Limit {
    fn charge(&self, rule: Option<&str>) -> Charge {
        let mut bucket = rule.map_or_else(|| "limit".to_owned(), |rule| format!("limit.{rule}"));
        bucket.extend(self.tool.0.iter().flat_map(|pattern| [":", pattern]));
        Charge { bucket, window_seconds: self.window_seconds }
    }
}

impl fmt::Display for Limit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&crate::core::util::text::count(self.max_calls.get(), "call"))?;
        if !self.tool.is_empty() {
            write!(f, " to {}", self.tool.0.0.join(", "))?;
        }
        match self.window_seconds {
            Some(window) => write!(f, " in {} s", f64::from(window)),
            None => f.write_str(" a session"),
        }
    }
}

impl Charge {
    /// Whether `finding` says that this limit is reached.
    pub fn gave(&self, finding: &Finding) -> bool {
        finding.stage == Stage::Limit && finding.rule == self.bucket
    }

    /// How many more milliseconds a batch counts. A budget's never lapses. One from before the
    /// clock was set back lapses at once, or the limit would stay reached until the clock caught up.
    fn time_left(&self, Batch(_, last, _): &Batch, now: i64) -> Option<i64> {
        let left = |window: i64| match last.saturating_sub(now) {
            ahead if ahead > window => 0,
            ahead => ahead.saturating_add(window).max(0),
        };
        self.window_seconds.map(|window| left(window.millis()))
    }
}

impl Window {
    fn millis(self) -> i64 {
        self.0.as_millis().try_into().unwrap_or(i64::MAX)
    }
}

impl TryFrom<f64> for Window {
    type Error = String;

    fn try_from(seconds: f64) -> Result<Self, String> {
        let duration = Duration::try_from_secs_f64(seconds).ok().filter(|duration| duration.as_millis() > 0);
        duration
            .map(Self)
            .ok_or_else(|| format!("a window cannot be {seconds} seconds long; give 0.001 or more"))
    }
}

impl From<Window> for f64 {
    fn from(window: Window) -> Self {
        window.0.as_secs_f64()
    }
}

fn millis(time: Time) -> i64 {
    time.timestamp().as_millisecond()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::{Value, json};

    use super::*;
    use crate::core::testing::seeded;

    /// Proposes a call at each time, and returns the times of those that ran.
    fn run(usage: &mut Usage, limit: Value, times: impl IntoIterator<Item = u64>) -> Vec<u64> {
        let limit: Limit = serde_json::from_value(limit).unwrap();
        let runs = |ms: &u64| {
            let now = Time::default().plus(Duration::from_millis(*ms));
            let metered = usage.meter([(None, &limit)], &"mcp.s.t".into(), now);
            metered.exceeded.is_empty().then(|| usage.add(&metered.charges, now)).is_some()
        };
        times.into_iter().filter(runs).collect()
    }

    #[test]
    fn a_window_slides_and_refused_calls_use_none_of_it() {
        let limit = json!({"max_calls": 2, "window_seconds": 1.5});
        let ran = run(&mut Usage::default(), limit, [0, 1000, 1100, 1499, 1500, 1600, 2500]);
        assert_eq!(ran, [0, 1000, 1500, 2500]);
    }

    #[test]
    fn a_clock_set_back_neither_locks_a_limit_nor_lifts_it() {
        let (limit, ahead) = (json!({"max_calls": 1, "window_seconds": 1}), 1 << 30);
        let ran = run(&mut Usage::default(), limit, [ahead, ahead - 500, 0, 1, 999, 1000]);
        assert_eq!(ran, [ahead, 0, 1000]);
    }

    #[test]
    fn a_budget_never_refills_and_counts_only_its_tools() {
        assert_eq!(run(&mut Usage::default(), json!({"max_calls": 1}), [0, 1 << 40]), [0]);
        assert_eq!(run(&mut Usage::default(), json!({"max_calls": 1, "tool": "mcp.x.*"}), [0, 1]), [0, 1]);
    }

    #[test]
    fn the_state_does_not_grow_with_the_limit() {
        let mut usage = Usage::default();
        run(&mut usage, json!({"max_calls": 1_000_000, "window_seconds": 10}), 0..30_000);
        assert!(usage.0[0].1.len() <= BATCHES_A_WINDOW as usize + 2);
    }

    proptest! {
        #![proptest_config(seeded(100))]

        #[test]
        fn no_window_ever_holds_more_than_the_limit(gaps in prop::collection::vec(0..90_u64, 100), max in 1..9_usize) {
            let times = gaps.into_iter().scan(0, |now, gap| { *now += gap; Some(*now) });
            let ran = run(&mut Usage::default(), json!({"max_calls": max, "window_seconds": 1}), times);
            prop_assert!(ran.len() > max && ran.windows(max + 1).all(|calls| calls[max] - calls[0] >= 1000));
        }
    }
}
