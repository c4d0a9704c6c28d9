//! Showing what a sandbox already has at a second path. An alias is a copy of the sandbox's own mounts, with
//! all that they hide or keep read-only, so it gives no new access.

use std::io;
use std::path::Path;

use rustix::fs::CWD;
use rustix::mount::{MoveMountFlags, OpenTreeFlags, move_mount, open_tree};

use super::Step as _;
use super::mounts::make_place;
use crate::sandbox::confined::Plan;

/// Once the file system is laid out. What is missing has no alias.
pub fn attach(plan: &Plan) -> io::Result<()> {
    for (of, at) in plan.aliases.iter().filter(|(of, _)| of.exists()) {
        alias(of, at).step(format_args!("show {} at {}", of.display(), at.display()))?;
    }
    Ok(())
}

fn alias(of: &Path, at: &Path) -> io::Result<()> {
    let how = OpenTreeFlags::OPEN_TREE_CLONE | OpenTreeFlags::OPEN_TREE_CLOEXEC | OpenTreeFlags::AT_RECURSIVE;
    let tree = open_tree(CWD, of, how)?;
    make_place(at, of.is_dir())?;
    Ok(move_mount(&tree, "", CWD, at, MoveMountFlags::MOVE_MOUNT_F_EMPTY_PATH)?)
}
