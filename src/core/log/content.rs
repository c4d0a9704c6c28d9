//! Arguments and results. Small ones stand in their record; the rest go to a file beside the log,
//! and the record holds their hash and place.

use std::fs::File;
use std::io::{IoSlice, Write as _};
use std::os::unix::fs::FileExt as _;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::{LogError, Place};
use crate::core::model::Digest;
use crate::core::util::files::{self, At as _};
use crate::core::util::json::{Json, MAX_BYTES, Node};

/// Past this a second write costs less than a longer line does, each time that the log is read.
const INLINE_BYTES: usize = 512;

/// A JSON value, already redacted.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Content {
    Inline(Json),
    Stored { sha256: Digest, offset: u64, length: u64 },
}

impl Content {
    /// The hash of its JSON, the same before and after it is written.
    pub fn digest(&self) -> Digest {
        match self {
            Self::Inline(json) => Digest::of(json.node().compact().as_bytes()),
            Self::Stored { sha256, .. } => *sha256,
        }
    }

    /// The size of its JSON, in bytes.
    pub fn size(&self) -> u64 {
        match self {
            Self::Inline(json) => json.raw().len() as u64,
            Self::Stored { length, .. } => *length,
        }
    }
}

/// Appends under the log's lock.
pub(super) struct ContentWriter {
    path: PathBuf,
    file: Option<File>,
}

impl ContentWriter {
    pub fn new(place: &Place) -> Self {
        Self { path: place.content(), file: None }
    }

    pub fn store(&mut self, value: Node) -> Result<Content, LogError> {
        let bytes = value.raw().as_bytes();
        if bytes.len() <= INLINE_BYTES {
            return Ok(Content::Inline(value.to_json()));
        }
        self.append(bytes)
    }

    /// The same for a value that has been edited. It is parsed again only for its record, or to be refused.
    pub fn store_text(&mut self, json: String) -> Result<Content, LogError> {
        if (INLINE_BYTES + 1..=MAX_BYTES).contains(&json.len()) {
            return self.append(json.as_bytes());
        }
        let (json, _) = Json::parse_tolerant(json).map_err(std::io::Error::other).at("write", &self.path)?;
        self.store(json.node())
    }

    fn append(&mut self, bytes: &[u8]) -> Result<Content, LogError> {
        let file = match &mut self.file {
            Some(file) => file,
            none => none.insert(files::private().append(true).open(&self.path).at("open", &self.path)?),
        };
        let offset =
            files::length(file).at("read", &self.path)?.ok_or_else(|| LogError::Lost(self.path.clone()))?;
        let mut rest = &mut [IoSlice::new(bytes), IoSlice::new(b"\n")][..];
        while !rest.is_empty() {
            let written = file.write_vectored(rest).at("write", &self.path)?;
            IoSlice::advance_slices(&mut rest, written);
        }
        Ok(Content::Stored { sha256: Digest::of(bytes), offset, length: bytes.len() as u64 })
    }

    pub fn sync(&self) -> Result<(), LogError> {
        Ok(self.file.as_ref().map_or(Ok(()), File::sync_data).at("sync", &self.path)?)
    }
}

/// Reads content back, and only ever returns what matches its hash.
pub struct ContentReader {
    path: PathBuf,
    file: Option<File>,
    buffer: Vec<u8>,
}

impl ContentReader {
    pub fn new(place: &Place) -> Self {
        Self { path: place.content(), file: None, buffer: Vec::new() }
    }

    pub fn json(&mut self, content: &Content) -> Result<Json, LogError> {
        if let Content::Inline(json) = content {
            return Ok(json.clone());
        }
        let text = simdutf8::basic::from_utf8(self.bytes(content)?).ok();
        let parsed = text.and_then(|text| Json::parse_tolerant(text).ok());
        parsed.map(|(json, _)| json).ok_or_else(|| LogError::BadContent(self.path.clone()))
    }

    /// The JSON text, unparsed.
    pub fn bytes<'a>(&'a mut self, content: &'a Content) -> Result<&'a [u8], LogError> {
        let (sha256, offset, length) = match content {
            Content::Inline(json) => return Ok(json.raw().as_bytes()),
            Content::Stored { sha256, offset, length } => (sha256, *offset, *length),
        };
        let bad = || LogError::BadContent(self.path.clone());
        let file = match &mut self.file {
            Some(file) => file,
            none => {
                none.insert(files::optional(File::open(&self.path)).at("open", &self.path)?.ok_or_else(bad)?)
            }
        };
        if length > self.buffer.len() as u64 {
            // A forged length must not be able to ask for more memory than the file holds.
            if length > file.metadata().at("read", &self.path)?.len() {
                return Err(bad());
            }
            self.buffer.resize(length as usize, 0);
        }
        let bytes = self.buffer.get_mut(..length as usize).unwrap_or_default();
        let intact = file.read_exact_at(bytes, offset).is_ok() && Digest::of(&bytes) == *sha256;
        if intact { Ok(bytes) } else { Err(bad()) }
    }
}
