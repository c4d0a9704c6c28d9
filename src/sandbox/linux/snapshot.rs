//! The folders of the user's home that hold a secret, or a layer that is only there inside, as they were
//! at the start.
//!
//! Landlock allows such a folder file by file, and a rule is for the file that was there. One that is
//! then replaced from outside, as git does its config, could be seen and not read, which stops most
//! programs. So the sandbox gets a folder of its own with a mount of each entry, and those stay.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::fs::symlink;
use std::path::Path;

use rustix::fs::CWD;
use rustix::mount::{MoveMountFlags, OpenTreeFlags, move_mount, open_tree};

use super::mounts::READ_ONLY;
use super::sys;
use crate::core::util::paths::layout::Layout;

/// Each entry costs a mount, so a folder with more is left to Landlock alone.
const MAX_ENTRIES: usize = 1000;

pub struct Snapshot {
    /// The real folder, which can be reached through this once it is covered.
    real: OwnedFd,
    /// The entries that no other layer stands for.
    names: Vec<OsString>,
}

impl Snapshot {
    /// Makes a place in `frame` for each entry of `folder`. `None` if they are too many, or cannot be listed.
    pub fn take(folder: &Path, frame: &Path, layout: &Layout) -> io::Result<Option<Self>> {
        let Ok(entries) = folder.read_dir() else { return Ok(None) };
        let entries: Vec<_> = entries.flatten().take(MAX_ENTRIES + 1).collect();
        if entries.len() > MAX_ENTRIES {
            return Ok(None);
        }
        let mut names = Vec::new();
        for entry in entries {
            let (path, place) = (entry.path(), frame.join(entry.file_name()));
            let is_layer = layout.layers.iter().any(|rule| rule.path.as_os_str() == path.as_os_str());
            // A secret with no layer has been saved since the plan was made.
            let is_late =
                !is_layer && layout.secrets.iter().any(|secret| secret.as_os_str() == path.as_os_str());
            let Some(kind) = entry.file_type().ok().filter(|_| !is_late) else { continue };
            if kind.is_symlink() {
                path.read_link().map_or(Ok(()), |target| symlink(target, &place))?;
                continue;
            }
            if kind.is_dir() { fs::create_dir(&place) } else { File::create_new(&place).map(drop) }?;
            names.extend((!is_layer).then(|| entry.file_name()));
        }
        for path in &layout.made {
            let Ok(rest) = path.strip_prefix(folder) else { continue };
            if rest.iter().next().is_some_and(|name| folder.join(name).symlink_metadata().is_err()) {
                super::mounts::make_place(&frame.join(rest), !layout.access(path).hides())?;
            }
        }
        Ok(Some(Self { real: File::open(folder)?.into(), names }))
    }

    /// Once the frame is at `folder`.
    pub fn fill(&self, folder: &Path) -> io::Result<()> {
        let how = OpenTreeFlags::OPEN_TREE_CLONE
            | OpenTreeFlags::OPEN_TREE_CLOEXEC
            | OpenTreeFlags::AT_RECURSIVE
            | OpenTreeFlags::AT_NO_AUTOMOUNT
            | OpenTreeFlags::AT_SYMLINK_NOFOLLOW;
        for name in &self.names {
            // One that has gone meanwhile, or is a dead network mount, stays empty.
            let Ok(tree) = open_tree(&self.real, name, how) else { continue };
            sys::restrict_mount(&tree, READ_ONLY, true)?;
            match move_mount(&tree, "", CWD, folder.join(name), MoveMountFlags::MOVE_MOUNT_F_EMPTY_PATH) {
                Ok(()) | Err(rustix::io::Errno::NOENT) => {}
                Err(error) => return Err(error.into()),
            }
        }
        Ok(())
    }
}
