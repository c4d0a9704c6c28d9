//! The sessions that are to be mirrored: a small file each, which outlasts a crash and an outage. A
//! door keeps its session's file locked, and the mirror removes the files that nobody holds once
//! their logs have arrived. A session that no door enrolled is never sent.

use std::fs::File;
use std::os::unix::fs::FileExt as _;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::Team;
use crate::core::home::Home;
use crate::core::log::Place;
use crate::core::model::{Digest, ProjectId, Sensitivity, SessionId};
use crate::core::util::files::{self, At as _, FileError, Format};

const FOLDER: &str = "outbox";

#[derive(Clone, Debug)]
pub struct Entry {
    pub path: PathBuf,
    pub place: Place,
    pub ceiling: Sensitivity,
}

#[derive(Serialize, Deserialize)]
struct Stored {
    format: Format<1>,
    root: PathBuf,
    project: ProjectId,
    session: SessionId,
    ceiling: Sensitivity,
}

/// Whether a session is still being mirrored, so that deleting it could lose records.
pub fn is_unsent(place: &Place, home: &Home) -> bool {
    let is_in =
        |team: PathBuf| Sensitivity::ALL.iter().any(|ceiling| path_of(&team, place, *ceiling).exists());
    files::list(&home.team()).map_or(true, |teams| teams.into_iter().any(is_in))
}

fn path_of(team: &Path, place: &Place, ceiling: Sensitivity) -> PathBuf {
    let name = Digest::of(place.records().as_os_str().as_encoded_bytes()).short();
    team.join(FOLDER).join(format!("{name}.{ceiling}"))
}

impl Team {
    /// Enrols a session. It stays enrolled for at least as long as the file is open.
    pub fn enrol(&self, place: &Place) -> Result<(Entry, File), FileError> {
        let ceiling = self.config.sensitivity_ceiling;
        let path = path_of(&self.folder(), place, ceiling);
        loop {
            let open = || files::private().write(true).open(&path).at("open", &path);
            let file = open()
                .or_else(|_| files::create_folder(&self.folder().join(FOLDER)).and_then(|()| open()))?;
            file.lock_shared().at("lock", &path)?;
            // The mirror may have removed it between the opening and the locking.
            let Some(length) = files::length(&file).at("read", &path)? else { continue };
            if length == 0 {
                let Place { root, project, session } = place.clone();
                let stored = serde_json::to_vec(&Stored { format: Format, root, project, session, ceiling });
                file.write_all_at(&stored.at("write", &path)?, 0).at("write", &path)?;
            }
            return Ok((Entry { path, place: place.clone(), ceiling }, file));
        }
    }

    pub(super) fn outbox_paths(&self) -> Result<Vec<PathBuf>, FileError> {
        files::list(&self.folder().join(FOLDER))
    }

    pub fn outbox(&self) -> Result<Vec<Entry>, FileError> {
        self.outbox_paths()?.into_iter().filter_map(|path| Entry::read(path).transpose()).collect()
    }
}

impl Entry {
    /// None for one that is still being written. It fails only for a later Lodestar's.
    pub(super) fn read(path: PathBuf) -> Result<Option<Self>, FileError> {
        match files::read_json(&path) {
            Ok(Some(Stored { root, project, session, ceiling, .. })) => {
                Ok(Some(Self { path, place: Place { root, project, session }, ceiling }))
            }
            Err(error) if error.is_other_format() => Err(error),
            Ok(None) | Err(_) => Ok(None),
        }
    }

    /// Where doors of one session disagree, the lowest ceiling holds.
    pub(super) fn lowest_ceiling(&self) -> Sensitivity {
        let is_enrolled = |ceiling: &Sensitivity| self.path.with_extension(ceiling.word()).exists();
        Sensitivity::ALL
            .iter()
            .copied()
            .take_while(|other| *other < self.ceiling)
            .find(is_enrolled)
            .unwrap_or(self.ceiling)
    }

    /// Removes it if no door holds it, and `is_done` while none can take it up.
    pub(super) fn retire(path: &Path, is_done: impl FnOnce() -> bool) {
        let Ok(file) = File::open(path) else { return };
        let is_held_here =
            file.try_lock().is_ok() && files::length(&file).is_ok_and(|length| length.is_some());
        if is_held_here && is_done() {
            let _ = files::remove(path);
        }
    }
}
