//! The last seal of each log, kept in the user's home. A chain cannot show that its own tail was
//! cut off, or that the whole of it was deleted or rewritten; a head kept elsewhere can.

use std::fs::File;
use std::os::unix::fs::FileExt as _;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::line::Tip;
use super::{LogError, Place, Reader};
use crate::core::home::Home;
use crate::core::model::{Digest, SessionId};
use crate::core::util::files::{self, At as _, FileError, Format};

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Head {
    pub format: Format<1>,
    /// Where the log was when it was last sealed.
    pub root: PathBuf,
    pub session: SessionId,
    pub tip: Tip,
}

impl Head {
    /// Named for the log's first line, so that it is found again when the log is moved or copied.
    pub fn path(home: &Home, place: &Place, genesis: Digest) -> PathBuf {
        Self::folder(home, place).join(genesis.short())
    }

    /// The heads of every log that has had this session's name.
    pub fn paths(home: &Home, place: &Place) -> Result<Vec<PathBuf>, FileError> {
        files::list(&Self::folder(home, place))
    }

    /// One for each session, so that finding its heads costs the same however many others there are.
    pub fn folder(home: &Home, place: &Place) -> PathBuf {
        home.heads(&place.project).join(place.session.as_str())
    }

    /// An empty file is a first write that a crash cut short.
    pub fn read(path: &Path) -> Result<Option<Self>, FileError> {
        let bytes = files::optional(std::fs::read(path)).at("read", path)?.unwrap_or_default();
        let head = serde_json::Deserializer::from_slice(&bytes).into_iter().next().transpose();
        head.map_err(|error| files::explained(error, &bytes)).at("read", path)
    }

    /// One small write in place, under the log's lock: a hook does this on every call, and
    /// renaming over a file makes some file systems flush it.
    pub fn write(&self, path: &Path) -> Result<(), FileError> {
        let open = || files::private().write(true).open(path);
        let file = match open() {
            Ok(file) => file,
            Err(_) => {
                files::create_folder(path.parent().unwrap_or(path)).and_then(|()| open().at("open", path))?
            }
        };
        let text = serde_json::to_string(self).at("write", path)? + "\n";
        file.write_all_at(text.as_bytes(), 0).and_then(|()| file.set_len(text.len() as u64)).at("write", path)
    }
}

/// Whether one of this user's doors has written to a log. One that came with a cloned repository, or
/// from another machine, has no head here.
pub fn is_own(place: &Place, home: &Home) -> bool {
    genesis(place).is_some_and(|genesis| Head::path(home, place, genesis).exists())
}

/// Fails if the project's `memory` log no longer has all that was sealed here, since a quarantine may
/// have gone with the rest.
pub fn check_memory(place: &Place, home: &Home) -> Result<(), LogError> {
    let place = Place { session: SessionId::of_memory(), ..place.clone() };
    for head in Head::paths(home, &place)? {
        let Some(Head { tip, .. }) = Head::read(&head)?.filter(|head| head.root == place.root) else {
            continue;
        };
        let log = place.records();
        if !files::optional(File::open(&log)).at("open", &log)?.is_some_and(|file| tip.is_in(&file)) {
            return Err(LogError::MemoryLost { log, head });
        }
    }
    Ok(())
}

/// The hash of a log's first line, which tells it from any other of its name.
pub fn genesis(place: &Place) -> Option<Digest> {
    let mut reader = Reader::open(place).ok()?;
    reader.read().ok()??;
    Some(reader.tip().hash)
}
