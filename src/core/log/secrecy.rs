//! How sensitive each record is, and what is left of one that may not leave its machine.

use serde::{Deserialize, Serialize};

use super::line::{Damage, Line};
use super::{Event, Record};
use crate::core::model::{ActorId, Digest, Sensitivity, Time};

/// Rates the records of one log, which it must be shown in order. The doors of a session may have
/// different rules, and what one read another can be told, so the highest label so far applies.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Secrecy(Option<Sensitivity>);

impl Secrecy {
    /// Takes the next record. One that no rules on record have labelled is secret.
    pub fn of(&mut self, record: &Record) -> Sensitivity {
        match &record.event {
            Event::Started(_) | Event::Ended(_) | Event::Checkpoint(_) | Event::Gap(_) => Sensitivity::Public,
            Event::RulesApplied(rules) => {
                *self.0.insert(self.0.unwrap_or(rules.sensitivity).max(rules.sensitivity))
            }
            Event::Recalled(recalled) => {
                *self.0.insert(self.0.unwrap_or(Sensitivity::Secret).max(recalled.sensitivity))
            }
            Event::Inherited(inherited) => {
                self.0 = self.0.max(inherited.sensitivity);
                self.0.unwrap_or(Sensitivity::Secret)
            }
            Event::Noted(noted) => self.0.unwrap_or(noted.sensitivity).max(noted.sensitivity),
            Event::Kept(kept) => self.0.unwrap_or(kept.sensitivity).max(kept.sensitivity),
            Event::Pruned(_) => self.0.unwrap_or_default(),
            _ => self.0.unwrap_or(Sensitivity::Secret),
        }
    }
}

/// A line less its payload. The next line's `prev`, and the checkpoints, can still be checked.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Withheld {
    pub seq: u64,
    #[serde(rename = "type")]
    pub name: String,
    pub time: Time,
    pub actor: ActorId,
    pub prev: Digest,
    pub payload_hash: Digest,
    /// Of the whole line.
    pub hash: Digest,
}

/// All that leaves of a line, given with or without its line end, that is above a ceiling.
pub fn withheld(line: &[u8]) -> Result<Withheld, Damage> {
    let line = line.strip_suffix(b"\n").unwrap_or(line);
    let Line { seq, name, time, actor, prev, payload_hash, payload: _ } =
        serde_json::from_slice(line).map_err(|error| Damage::NotARecord(error.to_string()))?;
    Ok(Withheld { seq, name: name.to_owned(), time, actor, prev, payload_hash, hash: Digest::of(line) })
}
