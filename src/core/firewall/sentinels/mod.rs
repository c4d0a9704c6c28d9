//! Watchers for what provenance lets through: a decision that rests on a poor belief, and private
//! data on its way to a target that is vouched for. They follow data, never the names of adjacent
//! tools, and they only tighten.

mod grounds;
mod overlap;
mod sequence;
#[cfg(test)]
mod tests;

use std::num::NonZeroU64;

use schemars::JsonSchema;
use serde::Deserialize;

use super::provenance::{Case, Context, verified_vouches};
use crate::core::approval::Vouched;
use crate::core::log::LogError;
use crate::core::log::state::Marks;
use crate::core::model::{Effect, Finding, Stage, Time};
use crate::core::util::words;

const WINDOW_CALLS: NonZeroU64 = NonZeroU64::new(50).unwrap();

words!(
    Sentinel {
        LowConfidenceAction = "low-confidence-action",
        SuspiciousMemoryOrigin = "suspicious-memory-origin",
        AnomalousToolSequence = "anomalous-tool-sequence",
    }
);

impl Sentinel {
    pub const ALL: [Self; 3] =
        [Self::LowConfidenceAction, Self::SuspiciousMemoryOrigin, Self::AnomalousToolSequence];

    fn says(self, effect: Effect, reason: String) -> Finding {
        Finding::named(Stage::Sentinel, effect, self.word(), reason)
    }
}

/// How far apart the steps of a suspect sequence may be.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct SequenceConfig {
    /// In calls.
    pub window_calls: NonZeroU64,
    /// In time. By default, there is no limit.
    pub window_ms: Option<NonZeroU64>,
    /// Also hold a local step, such as running a downloaded file, instead of only noting it.
    pub hold_local: bool,
}

impl Default for SequenceConfig {
    fn default() -> Self {
        Self { window_calls: WINDOW_CALLS, window_ms: None, hold_local: false }
    }
}

/// What the sentinels know beyond what provenance does.
pub struct Watch<'a> {
    pub armed: &'a [Sentinel],
    pub config: &'a SequenceConfig,
    pub marks: &'a Marks,
    /// How many calls the session has made.
    pub calls: u64,
    pub now: Time,
    /// Whether the call reads a file that the gate takes to hold secrets.
    pub reads_secrets: bool,
}

pub fn judge(watch: &Watch, context: &Context, case: &Case) -> Result<Vec<Finding>, LogError> {
    let mut findings = sequence::judge(watch, context, case)?;
    findings.extend(grounds::judge(watch, context, case)?);
    Ok(findings)
}

/// The sequence number before which a person has declared a sentinel's suspicions harmless.
fn cleared_before(context: &Context, sentinel: Sentinel) -> Result<u64, LogError> {
    let cleared =
        verified_vouches(context.log, context.reading, context.approvers)?.into_iter().filter_map(|vouch| {
            match vouch {
                Vouched::Cleared { sentinel: name, before } if name == sentinel.word() => Some(before),
                Vouched::Cleared { .. } | Vouched::Value(_) | Vouched::Source(_) => None,
            }
        });
    Ok(cleared.max().unwrap_or(0))
}
