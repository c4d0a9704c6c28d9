//! What is in a folder, in enough detail that no change can go unseen. Git's index cannot say
//! that: it rounds times to the second, and has flags that switch the check off.

use std::collections::HashMap;
use std::ffi::OsString;
use std::fs::{self, Metadata};
use std::os::unix::fs::MetadataExt as _;
use std::path::{Path, PathBuf};
use std::time::Duration;

use crate::core::util::files::{At as _, FileError};
use crate::task::folder::open_up;

/// By path from the root. The root's `.git` is left out.
#[derive(Default)]
pub struct Listing(HashMap<OsString, Entry>);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Entry {
    pub kind: Kind,
    pub mode: u32,
    pub inode: u64,
    pub links: u64,
    pub bytes: u64,
    /// The kernel sets this at every change, and no call sets it back.
    changed: (i64, i64),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Folder,
    File,
    Link,
    /// A pipe, a socket or a device.
    Special,
}

impl Entry {
    pub fn of(meta: &Metadata) -> Self {
        let (inode, mode) = (meta.ino(), meta.mode());
        let kind = match meta.file_type() {
            // What is in a folder is listed for itself.
            own if own.is_dir() => {
                return Self { kind: Kind::Folder, mode, inode: 0, links: 0, bytes: 0, changed: (0, 0) };
            }
            own if own.is_file() => Kind::File,
            own if own.is_symlink() => Kind::Link,
            _ => Kind::Special,
        };
        Self {
            kind,
            mode,
            inode,
            links: meta.nlink(),
            bytes: meta.len(),
            changed: (meta.ctime(), meta.ctime_nsec()),
        }
    }
}

impl Listing {
    /// No link is followed. Nothing may be running in the folder.
    pub fn of(root: &Path) -> Result<Self, FileError> {
        let (mut found, mut folders) = (HashMap::new(), vec![PathBuf::new()]);
        open_up(root, &root.symlink_metadata().at("read", root)?);
        while let Some(folder) = folders.pop() {
            let full = root.join(&folder);
            for item in fs::read_dir(&full).at("list", &full)? {
                let item = item.at("list", &full)?;
                let path = folder.join(item.file_name());
                if path.as_os_str() == ".git" {
                    continue;
                }
                let meta = item.metadata().at("read in", &full)?;
                if meta.is_dir() {
                    open_up(&item.path(), &meta);
                    folders.push(path.clone());
                }
                found.insert(path.into_os_string(), Entry::of(&meta));
            }
        }
        Ok(Self(found))
    }

    pub fn get(&self, path: &Path) -> Option<&Entry> {
        self.0.get(path.as_os_str())
    }

    pub fn count(&self) -> usize {
        self.0.len()
    }

    pub fn entries(&self) -> impl Iterator<Item = (&Path, &Entry)> {
        self.0.iter().map(|(path, entry)| (Path::new(path), entry))
    }

    /// Its entries that `other` lacks, or has otherwise. A folder comes before what is in it.
    pub fn unlike(&self, other: &Self) -> Vec<(&Path, &Entry)> {
        let mut found: Vec<_> =
            self.entries().filter(|(path, entry)| other.get(path) != Some(entry)).collect();
        found.sort_unstable_by_key(|(path, _)| *path);
        found
    }

    /// A file system's clock moves in ticks, and a change within the tick of the last one would not
    /// show. This waits for the next tick, by writing `probe`.
    pub fn wait_for_clock(&self, probe: &Path) -> Result<(), FileError> {
        let latest = self.0.values().map(|entry| entry.changed).max();
        loop {
            fs::write(probe, "-").at("write", probe)?;
            if Some(Entry::of(&probe.metadata().at("read", probe)?).changed) != latest {
                return Ok(());
            }
            std::thread::sleep(Duration::from_millis(1));
        }
    }
}
