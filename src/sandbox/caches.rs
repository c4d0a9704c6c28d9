//! What confined commands have put in package caches. It is kept under Lodestar's home, apart for each
//! project, and is only ever seen from that project's sandboxes, laid over the user's own caches. So a
//! poisoned package reaches neither the user nor another project.

use std::fs::{self, File};
use std::os::unix::fs::MetadataExt as _;
use std::path::{Path, PathBuf};

use crate::core::model::Digest;
use crate::core::util::files::{self, At as _, FileError};
use crate::task::folder::remove;
use crate::task::spent::Spent;

/// Sandboxes of one project beyond this many at once keep nothing.
const MAX_SETS: usize = 16;

/// One copy of each cache, which only one sandbox uses at a time.
pub struct CacheSet {
    folder: PathBuf,
    _lock: File,
}

impl CacheSet {
    /// The first of those in `store` that is not in use.
    pub fn free_in(store: &Path) -> Option<Self> {
        (0..MAX_SETS).find_map(|number| Self::take(&store.join(number.to_string())).ok().flatten())
    }

    fn take(folder: &Path) -> Result<Option<Self>, FileError> {
        files::create_folder(folder)?;
        let lock = File::open(folder).at("open", folder)?;
        Ok(lock.try_lock().ok().map(|()| Self { folder: folder.to_owned(), _lock: lock }))
    }

    /// The folder that has one `part` of what is kept of the cache at `path`.
    pub fn folder(&self, path: &Path, part: &str) -> Result<PathBuf, FileError> {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let digest = Digest::of(path.as_os_str().as_encoded_bytes()).short();
        let folder = self.folder.join(format!("{}-{digest}.{part}", name.trim_start_matches('.')));
        files::create_folder(&folder).map(|()| folder)
    }

    /// Leaves one of its folders to be removed while the sandbox runs.
    pub fn discard(&self, folder: &Path) {
        let _ = self.folder.parent().map(|store| Spent::within(store).take(folder));
    }
}

/// The bytes that a store's files take on disk.
pub fn size(store: &Path) -> u64 {
    let (mut bytes, mut unread) = (0, vec![store.to_owned()]);
    while let Some(folder) = unread.pop() {
        for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
            let Ok(meta) = entry.metadata() else { continue };
            bytes += if meta.is_dir() { 0 } else { meta.blocks() * 512 / meta.nlink().max(1) };
            unread.extend(meta.is_dir().then(|| entry.path()));
        }
    }
    bytes
}

/// Removes all of a store that no running sandbox uses, and says whether that was all of it.
pub fn clear(store: &Path) -> Result<bool, FileError> {
    let mut is_empty = true;
    for folder in files::list(store)?.iter().filter(|path| path.is_dir()) {
        match CacheSet::take(folder)? {
            Some(set) => files::list(&set.folder)?.iter().try_for_each(|part| remove(part))?,
            None => is_empty = false,
        }
    }
    Ok(is_empty)
}
