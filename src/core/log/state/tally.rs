//! How long a log is, and how often the gate has judged. Each retry counts here; `Accounts` counts calls.

use serde::{Deserialize, Serialize};

use crate::core::log::{Event, Record};
use crate::core::model::{Effect, Time};

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Tally {
    pub started: Time,
    pub last: Time,
    pub records: u64,
    pub calls: u64,
    pub held: u64,
    /// How many of `calls` are effects. Routine ones are not counted at all.
    #[serde(default)]
    effects: u64,
}

impl Tally {
    /// Those that the agent made itself.
    pub fn own_calls(&self) -> u64 {
        self.calls.saturating_sub(self.effects)
    }

    pub fn apply(&mut self, record: &Record) {
        if record.seq == 0 {
            self.started = record.time;
        }
        (self.last, self.records) = (record.time, record.seq + 1);
        if let Event::Decided(decided) = &record.event
            && !decided.is_routine()
        {
            self.calls += 1;
            self.effects += u64::from(decided.tool.is_effect());
            self.held += u64::from(decided.verdict == Effect::Hold);
        }
    }
}
