//! When the calls were made: a histogram that stays the same size however long the session runs.

use std::time::Duration;

use serde::Serialize;

use super::Entry;
use crate::core::log::state::CallState;
use crate::core::log::{Event, Record};
use crate::core::model::{Effect, Time};

const MAX_BINS: usize = 96;

#[derive(Clone, Debug, Default, Serialize)]
pub struct Activity {
    /// The time of the first call.
    pub start: Time,
    /// The width of a bin. It doubles whenever the bins run out.
    pub bin_ms: u64,
    pub bins: Vec<Bin>,
}

#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Bin {
    pub allowed: u64,
    pub held: u64,
    pub denied: u64,
}

impl Bin {
    pub fn total(&self) -> u64 {
        self.allowed + self.held + self.denied
    }

    pub(super) fn count(&mut self, effect: Effect) {
        match effect {
            Effect::Allow => self.allowed += 1,
            Effect::Hold => self.held += 1,
            Effect::Deny => self.denied += 1,
        }
    }

    pub(super) fn plus(self, other: &Self) -> Self {
        Self {
            allowed: self.allowed + other.allowed,
            held: self.held + other.held,
            denied: self.denied + other.denied,
        }
    }
}

impl Activity {
    /// Calls are added as they end, so the first bin is placed when the first one is made.
    pub(super) fn apply(&mut self, record: &Record) {
        if self.bins.is_empty() && matches!(&record.event, Event::Decided(decided) if !decided.is_routine()) {
            self.bin_at(record.time);
        }
    }

    pub(super) fn add(&mut self, entry: &Entry) {
        let effect = match entry.state {
            CallState::Denied | CallState::Unpermitted => Effect::Deny,
            _ if entry.held => Effect::Hold,
            _ => Effect::Allow,
        };
        self.bin_at(entry.action.at).into_iter().for_each(|bin| bin.count(effect));
    }

    /// When the bin with this index starts.
    pub fn time_of(&self, index: usize) -> Time {
        self.start.plus(Duration::from_millis(self.bin_ms.saturating_mul(index as u64)))
    }

    fn bin_at(&mut self, time: Time) -> Option<&mut Bin> {
        if self.bins.is_empty() {
            (self.start, self.bin_ms) = (time, 1);
        }
        let elapsed = time.since(self.start).as_millis() as u64;
        while elapsed / self.bin_ms >= MAX_BINS as u64 {
            self.bins = self.bins.chunks(2).map(|pair| pair.iter().fold(Bin::default(), Bin::plus)).collect();
            self.bin_ms *= 2;
        }
        let index = (elapsed / self.bin_ms) as usize;
        self.bins.resize(self.bins.len().max(index + 1), Bin::default());
        self.bins.get_mut(index)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::core::testing::seeded;

    proptest! {
        #![proptest_config(seeded(64))]

        #[test]
        fn every_call_is_in_a_bin_however_the_clock_jumps(times in prop::collection::vec(0..u64::from(u32::MAX), 1..200)) {
            let mut activity = Activity::default();
            for ms in &times {
                activity.bin_at(Time::default().plus(Duration::from_millis(*ms))).unwrap().count(Effect::Allow);
            }
            prop_assert!(activity.bins.len() <= MAX_BINS);
            prop_assert_eq!(activity.bins.iter().map(Bin::total).sum::<u64>(), times.len() as u64);
        }
    }
}
