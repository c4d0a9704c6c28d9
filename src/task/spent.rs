//! Removing files without waiting for it. On some disks that takes far longer than making them, and renaming
//! takes no time.

use std::fs;
use std::path::{Path, PathBuf};
use std::thread::{Builder, JoinHandle};

use super::folder::remove;
use crate::core::util::files::{self, FileError};

/// A folder of what is to be removed.
pub struct Spent(PathBuf);

/// Removes what was in such a folder. Dropping this waits for that.
#[derive(Debug)]
pub struct Sweeper(Option<JoinHandle<()>>);

impl Spent {
    pub fn within(folder: &Path) -> Self {
        Self(folder.join("spent"))
    }

    /// Moves here whatever is at `path`, or else removes it.
    pub fn take(&self, path: &Path) -> Result<(), FileError> {
        let name = format!("{:016x}", rand::random::<u64>());
        let moves = || files::create_folder(&self.0).is_ok() && fs::rename(path, self.0.join(name)).is_ok();
        if path.symlink_metadata().is_ok() && moves() { Ok(()) } else { remove(path) }
    }

    pub fn sweep(&self) -> Sweeper {
        let spent = files::list(&self.0).ok().filter(|spent| !spent.is_empty());
        let start = |spent: Vec<PathBuf>| {
            Builder::new().spawn(move || spent.iter().for_each(|path| drop(remove(path)))).ok()
        };
        Sweeper(spent.and_then(start))
    }
}

impl Sweeper {
    /// For a folder that something else removes if this process ends first.
    pub fn leave(mut self) {
        self.0 = None;
    }
}

impl Drop for Sweeper {
    fn drop(&mut self) {
        let _ = self.0.take().map(JoinHandle::join);
    }
}
