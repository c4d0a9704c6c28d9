//! A log as lines that stand alone: each names its session, and holds a record with its content.

use std::fmt::Write as _;

use super::BATCH_BYTES;
use crate::core::log::{self, ContentReader, LogError, Place, Reader, Record, Secrecy, Tip};
use crate::core::model::Sensitivity;

pub struct Lines {
    place: Place,
    reader: Reader,
    content: ContentReader,
    secrecy: Secrecy,
    ceiling: Sensitivity,
}

impl Lines {
    pub fn open(place: &Place, ceiling: Sensitivity) -> Result<Self, LogError> {
        let (reader, content) = (Reader::open(place)?, ContentReader::new(place));
        Ok(Self { place: place.clone(), reader, content, secrecy: Secrecy::default(), ceiling })
    }

    /// Some whole lines.
    pub fn next_batch(&mut self) -> Result<Option<String>, LogError> {
        let mut batch = String::new();
        while batch.len() < BATCH_BYTES
            && let Some(record) = self.reader.read()?
        {
            self.write(&record, &mut batch)?;
        }
        Ok((!batch.is_empty()).then_some(batch))
    }

    /// How far the log has been read.
    pub fn tip(&self) -> Tip {
        self.reader.tip()
    }

    /// The record keeps its bytes, so that a receiver can check the chain.
    fn write(&mut self, record: &Record, out: &mut String) -> Result<(), LogError> {
        let (Place { project, session, .. }, sensitivity) = (&self.place, self.secrecy.of(record));
        let (line, is_withheld) = (self.reader.line().trim_ascii_end(), sensitivity > self.ceiling);
        // None of these values can hold a character that JSON would escape.
        let _ = write!(
            out,
            r#"{{"format":1,"project":"{project}","session":"{session}","sensitivity":"{sensitivity}","withheld":{is_withheld},"record":"#
        );
        if is_withheld {
            let damaged =
                |damage| LogError::Damaged { path: self.place.records(), line: record.seq + 1, damage };
            out.push_str(&serde_json::to_string(&log::withheld(line).map_err(damaged)?).unwrap_or_default());
        } else {
            out.push_str(&String::from_utf8_lossy(line));
            if let Some(content) = record.event.content() {
                out.push_str(r#","content":"#);
                // In JSON a line break can only stand between tokens.
                out.extend(String::from_utf8_lossy(self.content.bytes(content)?).split(['\n', '\r']));
            }
        }
        out.push_str("}\n");
        Ok(())
    }
}
