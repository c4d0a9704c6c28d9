//! One line of a log, and how it follows from the line before.

use std::collections::HashMap;
use std::io::Write as _;

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::Event;
use crate::core::model::{ActorId, Digest, Time};
use crate::core::util::files::OtherFormat;

#[derive(Clone, Debug)]
pub struct Record {
    pub seq: u64,
    pub time: Time,
    pub actor: ActorId,
    pub event: Event,
    /// Where its line starts in the file.
    pub offset: u64,
}

/// The end of a chain: how many records it has, and the hash and place of the last.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Tip {
    pub records: u64,
    /// Of the line without its line end. All zeros before the first.
    pub hash: Digest,
    pub start: u64,
    pub end: u64,
}

/// Why a line cannot be the next in its chain.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Damage {
    #[error("the line is not a log record ({0})")]
    NotARecord(String),
    #[error("record {expected} should be here, not record {found}: lines were deleted, added or moved")]
    OutOfOrder { expected: u64, found: u64 },
    #[error("the record does not follow from the line before it: one of the two was changed")]
    Unlinked,
    #[error("the payload does not match its hash: it was changed")]
    PayloadChanged,
    #[error("the record type {0:?} is unknown; if a newer Lodestar wrote it, upgrade")]
    UnknownType(String),
    #[error(transparent)]
    Newer(OtherFormat),
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Line<'a> {
    pub seq: u64,
    #[serde(rename = "type")]
    pub name: &'a str,
    pub time: Time,
    pub actor: ActorId,
    pub prev: Digest,
    pub payload_hash: Digest,
    #[serde(borrow)]
    pub payload: &'a RawValue,
}

/// Reused from one append to the next.
#[derive(Default)]
pub(super) struct Buffers {
    pub line: Vec<u8>,
    payload: Vec<u8>,
}

impl Tip {
    /// Writes the line for `record`, which comes next, and returns the tip after it.
    pub(super) fn encode(&self, record: &Record, buffers: &mut Buffers) -> std::io::Result<Self> {
        let Buffers { line, payload } = buffers;
        payload.clear();
        serde_json::to_writer(&mut *payload, &record.event)?;
        line.clear();
        // None of these values can hold a character that JSON would escape.
        write!(
            line,
            r#"{{"seq":{},"type":"{}","time":"{}","actor":"{}","prev":"{}","payload_hash":"{}","payload":"#,
            record.seq,
            record.event.name(),
            record.time,
            record.actor,
            self.hash,
            Digest::of(&payload),
        )?;
        line.extend_from_slice(payload);
        line.push(b'}');
        let tip = self.after(line);
        line.push(b'\n');
        Ok(tip)
    }

    /// Moves past `record`, and returns its line without the line end.
    pub fn extend(&mut self, record: &Record) -> std::io::Result<String> {
        let mut buffers = Buffers::default();
        *self = self.encode(record, &mut buffers)?;
        Ok(String::from_utf8_lossy(buffers.line.trim_ascii_end()).into_owned())
    }

    /// Reads the line that comes next, given without its line end, and moves past it.
    pub fn follow(&mut self, text: &[u8]) -> Result<Record, Damage> {
        let newer = || (self.records == 0).then(|| format_of(text))?.map(Damage::Newer);
        let (record, prev) = decode(text, self.end).map_err(|damage| newer().unwrap_or(damage))?;
        if record.seq != self.records {
            return Err(Damage::OutOfOrder { expected: self.records, found: record.seq });
        }
        if prev != self.hash {
            return Err(Damage::Unlinked);
        }
        *self = self.after(text);
        Ok(record)
    }

    fn after(&self, line: &[u8]) -> Self {
        let end = self.end + line.len() as u64 + 1;
        Self { records: self.records + 1, hash: Digest::of(line), start: self.end, end }
    }
}

/// Whatever else a later format changes, a log's first payload names it.
fn format_of(first_line: &[u8]) -> Option<OtherFormat> {
    let fields: HashMap<&str, &RawValue> = serde_json::from_slice(first_line).ok()?;
    OtherFormat::of(fields.get("payload")?.get().as_bytes())
}

/// A line on its own, and the hash that it gives for the line before.
pub(super) fn decode(text: &[u8], offset: u64) -> Result<(Record, Digest), Damage> {
    let not_a_record = |error: &dyn std::fmt::Display| Damage::NotARecord(error.to_string());
    let text = simdutf8::basic::from_utf8(text).map_err(|error| not_a_record(&error))?;
    let line: Line = serde_json::from_str(text).map_err(|error| not_a_record(&error))?;
    if Digest::of(line.payload.get()) != line.payload_hash {
        return Err(Damage::PayloadChanged);
    }
    let event = Event::parse(line.name, line.payload.get())
        .ok_or_else(|| Damage::UnknownType(line.name.to_owned()))?
        .map_err(|error| not_a_record(&error))?;
    Ok((Record { seq: line.seq, time: line.time, actor: line.actor, event, offset }, line.prev))
}
