//! Who is waiting for an answer. A door keeps a locked file for each call that waits, and removes it when
//! the wait is over. The kernel lets go of a killed door's locks, so a file that nobody holds tells of one.

use std::fs::{File, TryLockError};
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::core::log::Place;
use crate::core::model::{ActionId, RequestId, Time};
use crate::core::util::files::{self, At as _, FileError, Lock};

const FOLDER: &str = "waiting";

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Wait {
    pub request: RequestId,
    pub action: ActionId,
    pub deadline: Time,
    /// A client cancels a call by killing its hook. A proxy is told, so its death cancels nothing.
    pub is_hook: bool,
}

/// Shows that a call waits, until it is dropped.
pub(super) struct Waiter {
    pub request: RequestId,
    path: PathBuf,
    _lock: Lock,
}

impl Waiter {
    pub fn start(place: &Place, wait: Wait) -> Result<Self, FileError> {
        let folder = Waits::folder(place);
        let path = folder.join(format!("{}.{}", wait.request, wait.action));
        files::create_folder(&folder)?;
        let file = tempfile::NamedTempFile::new_in(&folder).at("write in", &folder)?;
        file.as_file().lock().at("lock", &path)?;
        serde_json::to_writer(&file, &wait).at("write", &path)?;
        Ok(Self { request: wait.request, _lock: Lock(file.persist(&path).at("write", &path)?), path })
    }
}

impl std::fmt::Debug for Waiter {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.path.fmt(f)
    }
}

impl Drop for Waiter {
    fn drop(&mut self) {
        // A file that stays can only withdraw its request.
        let _ = files::remove(&self.path);
    }
}

/// The waits of one session.
#[derive(Default)]
pub(super) struct Waits {
    live: Vec<Wait>,
    pub killed: Vec<(PathBuf, Wait)>,
}

impl Waits {
    pub fn folder(place: &Place) -> PathBuf {
        place.beside(FOLDER)
    }

    pub fn of(place: &Place) -> Result<Self, FileError> {
        let mut waits = Self::default();
        // Opening a named pipe would block.
        for path in files::list(&Self::folder(place))?.into_iter().filter(|path| path.is_file()) {
            let Some(file) = files::optional(File::open(&path)).at("open", &path)? else { continue };
            let Ok(wait) = serde_json::from_reader(std::io::BufReader::new(&file)) else { continue };
            match file.try_lock_shared() {
                Err(TryLockError::WouldBlock) => waits.live.push(wait),
                Err(TryLockError::Error(error)) => return Err(error).at("lock", &path),
                // A wait that ended since the file was opened removed it before it let go.
                Ok(()) => waits.killed.extend(path.exists().then_some((path, wait))),
            }
        }
        Ok(waits)
    }

    /// When the last of the calls that wait for `request` gives up.
    pub fn deadline(&self, request: &RequestId) -> Option<Time> {
        self.live.iter().filter(|wait| wait.request == *request).map(|wait| wait.deadline).max()
    }

    /// The hook whose death withdraws `request`, unless a twin of its call still waits.
    pub fn cancelled(&self, request: &RequestId) -> Option<&Wait> {
        let mut killed = self.killed.iter().map(|(_, wait)| wait);
        killed
            .find(|wait| wait.is_hook && wait.request == *request)
            .filter(|_| self.deadline(request).is_none())
    }
}
