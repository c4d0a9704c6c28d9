//! Opening a file through a mount of its own.

use std::fs::File;
use std::io;
use std::os::fd::AsRawFd as _;
use std::path::Path;

use rustix::fs::CWD;
use rustix::mount::{OpenTreeFlags, open_tree};

use super::mounts::READ_ONLY;
use super::sys;

/// What is done to the sandbox's mounts does not touch the result. If it is not `for_writing`, it cannot be
/// opened again for that either.
pub fn apart(path: &Path, for_writing: bool) -> io::Result<File> {
    let mount = open_tree(CWD, path, OpenTreeFlags::OPEN_TREE_CLONE | OpenTreeFlags::OPEN_TREE_CLOEXEC)?;
    if !for_writing {
        sys::restrict_mount(&mount, READ_ONLY, false)?;
    }
    File::options().read(true).write(for_writing).open(format!("/proc/self/fd/{}", mount.as_raw_fd()))
}
