//! The records that pruning leaves in a project's `memory` log, and taking a session's files away.

use std::collections::HashMap;
use std::ffi::OsString;
use std::fs::{self, File, TryLockError};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::head::Head;
use super::{Content, Place};
use crate::core::approval::Consent;
use crate::core::approval::signing::{Signed, Statement};
use crate::core::home::Home;
use crate::core::model::{Digest, ProjectId, Sensitivity, SessionId, Time};
use crate::core::util::files::{self, At as _, FileError, Format, Lock};

/// The file that every long-running door of a session holds a shared lock on.
const DOORS: &str = "doors";
const TOMBSTONES: &str = "pruned";

/// A session's files were removed.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Pruned {
    pub removed: Removed,
    /// An approver's signature on all that was removed with it, if one was pinned.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub consent: Option<Signed<Consent>>,
}

/// Enough of a log to tell whether a copy of it is whole.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Removed {
    pub session: SessionId,
    pub started: Time,
    pub last: Time,
    pub records: u64,
    pub calls: u64,
    /// Of all its files.
    pub bytes: u64,
    /// The hashes of its first line and its last.
    pub genesis: Digest,
    pub head: Digest,
    /// What `log verify` found wrong with it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub faults: Vec<String>,
}

/// What memory had drawn from a session that is being pruned.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Kept {
    /// By the key that seals logs, since a repository can bring a `memory` log of its own.
    pub seal: Signed<KeptProof>,
    pub sensitivity: Sensitivity,
    pub content: Content,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct KeptProof {
    pub project: ProjectId,
    pub session: SessionId,
    pub content: Digest,
}

impl Statement for KeptProof {
    const KIND: &'static str = "belief.kept@1";
}

/// What is left under a pruned session's name, for a conversation that is resumed.
#[derive(Debug, Serialize, Deserialize)]
pub struct Tombstone {
    pub format: Format<1>,
    pub at: Time,
    pub had_read_untrusted: bool,
}

impl Tombstone {
    pub fn of(place: &Place) -> Result<Option<Self>, FileError> {
        files::read_json(&Self::path(place))
    }

    /// Whether any session of `sibling`'s project has one.
    pub fn is_any_beside(sibling: &Place) -> bool {
        sibling.folder().join(TOMBSTONES).exists()
    }

    /// The sessions that have one, in a project's folder.
    pub(super) fn sessions_in(folder: &Path) -> Result<Vec<SessionId>, FileError> {
        let paths = files::list(&folder.join(TOMBSTONES))?;
        Ok(paths.iter().filter_map(|path| path.file_name()?.to_str()?.parse().ok()).collect())
    }

    fn path(place: &Place) -> PathBuf {
        place.folder().join(TOMBSTONES).join(place.session.as_str())
    }
}

/// Keeps a session from being pruned for as long as it is held.
pub(super) fn occupy(place: &Place) -> Result<Lock, FileError> {
    let path = place.beside(DOORS);
    let file = files::private().write(true).open(&path).at("open", &path)?;
    file.lock_shared().at("lock", &path)?;
    Ok(Lock(file))
}

/// The files of one project's sessions, listed once.
pub struct Belongings(HashMap<OsString, Vec<PathBuf>>);

impl Belongings {
    pub fn in_folder(folder: &Path) -> Result<Self, FileError> {
        let mut by_session = HashMap::<_, Vec<_>>::new();
        for path in files::list(folder)?.into_iter().filter(|path| path.extension().is_some()) {
            by_session.entry(path.file_stem().unwrap_or_default().to_owned()).or_default().push(path);
        }
        Ok(Self(by_session))
    }

    pub fn bytes(&self, place: &Place) -> u64 {
        let sizes =
            self.of(place).filter_map(|path| path.symlink_metadata().ok().filter(fs::Metadata::is_file));
        sizes.map(|meta| meta.len()).sum()
    }

    /// Removes what an interrupted pruning left of sessions whose records are already gone.
    pub fn sweep(&self, sibling: &Place) -> Result<(), FileError> {
        let places = self
            .0
            .keys()
            .filter_map(|stem| Some(Place { session: stem.to_str()?.parse().ok()?, ..sibling.clone() }));
        let mut gone = places.filter(|place| !place.records().exists() && Tombstone::path(place).exists());
        gone.try_for_each(|place| self.remove_all(&place))
    }

    fn remove_all(&self, place: &Place) -> Result<(), FileError> {
        self.of(place).filter(|path| **path != place.records()).try_for_each(|path| {
            let is_folder = path.symlink_metadata().is_ok_and(|meta| meta.is_dir());
            let removed = if is_folder { fs::remove_dir_all(path) } else { fs::remove_file(path) };
            files::optional(removed).map(drop).at("remove", path)
        })
    }

    fn of(&self, place: &Place) -> impl Iterator<Item = &PathBuf> {
        self.0.get(std::ffi::OsStr::new(place.session.as_str())).into_iter().flatten()
    }
}

/// A session that no door has open, and that none can write to while this is held.
pub struct Vacant {
    place: Place,
    records: File,
    _doors: Option<File>,
}

impl Vacant {
    pub fn take(place: &Place) -> Result<Option<Self>, FileError> {
        let (path, doors_path) = (place.records(), place.beside(DOORS));
        let doors = files::optional(File::open(&doors_path)).at("open", &doors_path)?;
        match doors.as_ref().map(File::try_lock) {
            Some(Err(TryLockError::WouldBlock)) => return Ok(None),
            other => other.transpose().at("lock", &doors_path)?,
        };
        let records = File::open(&path).at("open", &path)?;
        records.lock().at("lock", &path)?;
        Ok(Some(Self { place: place.clone(), records, _doors: doors }))
    }

    /// The length of its log.
    pub fn length(&self) -> Result<Option<u64>, FileError> {
        files::length(&self.records).at("read", &self.place.records())
    }

    /// In an order that leaves nothing looking tampered with, wherever it is interrupted.
    pub fn remove(
        self,
        home: &Home,
        genesis: Digest,
        tombstone: &Tombstone,
        belongings: &Belongings,
    ) -> Result<(), FileError> {
        files::write_json(&Tombstone::path(&self.place), tombstone)?;
        let head = Head::path(home, &self.place, genesis);
        // The head of a copy is its original's, and still guards that.
        let is_guarding_another = Head::read(&head)?.is_some_and(|head| {
            head.root != self.place.root && Place { root: head.root, ..self.place.clone() }.records().exists()
        });
        if !is_guarding_another {
            files::remove(&head)?;
            // This fails if another log of the same name still has a head there.
            let _ = std::fs::remove_dir(Head::folder(home, &self.place));
        }
        files::remove(&self.place.records())?;
        let last_seen = home.last_seen(&self.place.session);
        if last_seen.read_link().is_ok_and(|folder| folder == self.place.folder()) {
            files::remove(&last_seen)?;
        }
        belongings.remove_all(&self.place)
    }
}
