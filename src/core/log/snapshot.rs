//! Folds over a log, and the snapshots that keep their cost from growing with the session.

use std::fs::File;
use std::os::unix::fs::FileExt as _;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::line::{Record, Tip};
use super::{LogError, Place, Reader};
use crate::core::model::Digest;
use crate::core::util::files::{self, At as _};

/// State that is wholly determined by a log's records.
pub trait Fold: Default + Serialize + DeserializeOwned {
    /// The extension of its snapshot file. Change it when the state's meaning changes.
    const SNAPSHOT: &'static str;

    fn apply(&mut self, record: &Record);
}

/// A fold, and how far it has got.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Folded<S> {
    pub tip: Tip,
    /// The hash of the first line, which identifies the log.
    pub genesis: Digest,
    pub state: S,
}

impl<S: Fold> Folded<S> {
    /// The snapshot if it is whole and belongs to this log; otherwise the start of the log.
    pub fn load(place: &Place, log: &File) -> Self {
        let read = || {
            let text = std::fs::read_to_string(place.beside(S::SNAPSHOT)).ok()?;
            let mut lines = text.lines();
            let (checksum, body) = (lines.next()?.parse::<Digest>().ok()?, lines.next()?);
            (Digest::of(body) == checksum).then(|| serde_json::from_str::<Self>(body).ok())?
        };
        read().filter(|folded| folded.tip.is_in(log)).unwrap_or_default()
    }

    /// Overwrites the snapshot in place, which costs far less than a rename; the checksum catches
    /// a torn write. A snapshot only saves time, so failing to write one is no error.
    pub fn save(&self, place: &Place) {
        let file = files::private().write(true).open(place.beside(S::SNAPSHOT));
        if let (Ok(file), Ok(body)) = (file, serde_json::to_string(self)) {
            let _ = file.write_all_at(format!("{}\n{body}\n", Digest::of(&body)).as_bytes(), 0);
        }
    }

    pub fn advance(&mut self, record: &Record, tip: Tip) {
        if record.seq == 0 {
            self.genesis = tip.hash;
        }
        self.state.apply(record);
        self.tip = tip;
    }

    /// Folds in every record not yet seen, and returns what is left of a torn last line.
    pub fn catch_up(&mut self, place: &Place) -> Result<Vec<u8>, LogError> {
        let mut reader = Reader::resume(place, self.tip)?;
        while let Some(record) = reader.read()? {
            self.advance(&record, reader.tip());
        }
        Ok(reader.line().to_vec())
    }
}

/// A session's present state, for a reader. It writes nothing.
pub fn fold<S: Fold>(place: &Place) -> Result<S, LogError> {
    Ok(folded::<S>(place)?.state)
}

/// Saves the fold of a log that no door does that for.
pub fn snapshot<S: Fold>(place: &Place) -> Result<(), LogError> {
    folded::<S>(place).map(|folded| folded.save(place))
}

fn folded<S: Fold>(place: &Place) -> Result<Folded<S>, LogError> {
    let path = place.records();
    let mut folded = Folded::<S>::load(place, &File::open(&path).at("open", &path)?);
    folded.catch_up(place)?;
    Ok(folded)
}
