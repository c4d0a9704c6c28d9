//! Reading a log in order, checking each link on the way.

use std::fs::File;
use std::io::{BufRead as _, BufReader, Seek as _, SeekFrom};
use std::os::unix::fs::FileExt as _;
use std::path::PathBuf;

use super::line::{self, Record, Tip};
use super::{LogError, Place};
use crate::core::model::Digest;
use crate::core::util::files::At as _;

const BUFFER_BYTES: usize = 64 << 10;

/// Streams records in constant memory. It takes no lock: a line still being written is not yet a
/// record, and a later call picks it up, so a reader can follow a live session.
pub struct Reader {
    path: PathBuf,
    input: BufReader<File>,
    tip: Tip,
    line: Vec<u8>,
}

impl Reader {
    pub fn open(place: &Place) -> Result<Self, LogError> {
        Self::resume(place, Tip::default())
    }

    /// Reads on from where an earlier reader stopped.
    pub fn resume(place: &Place, tip: Tip) -> Result<Self, LogError> {
        let path = place.records();
        let mut file = File::open(&path).at("open", &path)?;
        file.seek(SeekFrom::Start(tip.end)).at("read", &path)?;
        Ok(Self { path, input: BufReader::with_capacity(BUFFER_BYTES, file), tip, line: Vec::new() })
    }

    /// Reads the records in about the last `bytes` of a log, taking the first one's link on trust.
    pub fn near_end(place: &Place, bytes: u64) -> Result<Self, LogError> {
        let path = place.records();
        let Some(start) = path.metadata().at("read", &path)?.len().checked_sub(bytes) else {
            return Self::open(place);
        };
        let mut reader = Self::resume(place, Tip { end: start, ..Tip::default() })?;
        let end = start + reader.input.skip_until(b'\n').at("read", &path)? as u64;
        reader.input.read_until(b'\n', &mut reader.line).at("read", &path)?;
        let link = line::decode(reader.line.trim_ascii_end(), end).map(|(record, prev)| (record.seq, prev));
        let (records, hash) = link.unwrap_or_default();
        Self::resume(place, Tip { records, hash, start: end, end })
    }

    /// The next whole record, if there is one yet.
    pub fn read(&mut self) -> Result<Option<Record>, LogError> {
        self.line.clear();
        self.input.read_until(b'\n', &mut self.line).at("read", &self.path)?;
        let Some(text) = self.line.strip_suffix(b"\n") else {
            self.input.seek(SeekFrom::Start(self.tip.end)).at("read", &self.path)?;
            return Ok(None);
        };
        let line = self.tip.records + 1;
        self.tip.follow(text).map(Some).map_err(|damage| LogError::Damaged {
            path: self.path.clone(),
            line,
            damage,
        })
    }

    /// The line last read, as it is stored. After the last record, it is what is left of a torn one.
    pub fn line(&self) -> &[u8] {
        &self.line
    }

    pub fn tip(&self) -> Tip {
        self.tip
    }

    /// The record with this number, found by halving the file.
    pub fn record_numbered(place: &Place, seq: u64) -> Result<Option<Record>, LogError> {
        let path = place.records();
        // How many bytes from the end it may be.
        let (mut near, mut far) = (0, path.metadata().at("read", &path)?.len() + 1);
        while far - near > BUFFER_BYTES as u64 {
            let middle = near.midpoint(far);
            match Self::near_end(place, middle)?.read()? {
                Some(record) if record.seq <= seq => far = middle,
                _ => near = middle,
            }
        }
        let mut reader = Self::near_end(place, far)?;
        while let Some(record) = reader.read()? {
            if record.seq >= seq {
                return Ok(Some(record).filter(|record| record.seq == seq));
            }
        }
        Ok(None)
    }

    /// The one record whose line starts at `offset`, without regard to its neighbours.
    pub fn record_at(place: &Place, offset: u64) -> Result<Record, LogError> {
        let mut reader = Self::resume(place, Tip { end: offset, ..Tip::default() })?;
        reader.input.read_until(b'\n', &mut reader.line).at("read", &reader.path)?;
        let decoded = line::decode(reader.line.trim_ascii_end(), offset);
        decoded.map(|(record, _)| record).map_err(|damage| LogError::Damaged {
            path: reader.path,
            line: 0,
            damage,
        })
    }
}

impl Tip {
    /// Whether `file` still holds the line that this tip was taken at.
    pub fn is_in(&self, file: &File) -> bool {
        let within = file.metadata().is_ok_and(|meta| self.start < self.end && self.end <= meta.len());
        within && {
            let mut line = vec![0; (self.end - self.start) as usize];
            file.read_exact_at(&mut line, self.start).is_ok()
                && line.strip_suffix(b"\n").is_some_and(|text| Digest::of(text) == self.hash)
        }
    }
}
