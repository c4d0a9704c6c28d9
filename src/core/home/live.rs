//! A file that says something for as long as the process that wrote it lives. The writer holds its lock,
//! which the kernel lets go of however the process ends.

use std::fs::{File, TryLockError};
use std::path::{Path, PathBuf};

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::core::util::files::{self, At as _, FileError, Lock};

pub struct LiveFile {
    path: PathBuf,
    _lock: Lock,
}

impl LiveFile {
    pub fn write(path: PathBuf, value: &impl Serialize) -> Result<Self, FileError> {
        files::write_json(&path, value)?;
        let file = File::open(&path).at("open", &path)?;
        file.lock().at("lock", &path)?;
        Ok(Self { path, _lock: Lock(file) })
    }

    /// `None` if its writer has gone.
    pub fn read<T: DeserializeOwned>(path: &Path) -> Option<T> {
        let file = Lock(path.is_file().then(|| File::open(path).ok())??);
        let is_held = matches!(file.0.try_lock_shared(), Err(TryLockError::WouldBlock));
        is_held.then(|| serde_json::from_reader(std::io::BufReader::new(&file.0)).ok())?
    }
}

impl Drop for LiveFile {
    fn drop(&mut self) {
        // One that stays says nothing.
        let _ = files::remove(&self.path);
    }
}
