//! Snapshots of a project around each call that may change it, and taking such a call back.
//!
//! The [`store`] holds what every path was last seen to be, and the steps by which it came to that. A
//! [`snapshot`] compares the disk with it, keeps the new contents, and files the difference as a step of
//! the call that was running. An undo is a [`plan`] that reverses some steps, which [`restore`] carries out.

#[cfg(feature = "cli")]
mod before;
#[cfg(feature = "cli")]
mod borrow;
mod calls;
mod contents;
mod cover;
#[cfg(feature = "cli")]
pub mod diff;
pub mod git;
pub mod history;
mod keep;
mod left_out;
mod lull;
#[cfg(feature = "cli")]
pub mod merge;
#[cfg(feature = "cli")]
pub mod plan;
#[cfg(feature = "cli")]
pub mod restore;
mod service;
mod snapshot;
mod state;
mod store;
mod tidy;
mod tree;
mod walk;
#[cfg_attr(not(target_os = "linux"), path = "unwatched.rs")]
mod watcher;

use std::path::PathBuf;

#[cfg(feature = "cli")]
pub use before::has_before;
pub use calls::By;
pub use cover::{foresee, unprotected};
pub use service::serve;
pub use state::{Change, Kind, Part, State};
pub use store::Store;
pub use tidy::forgotten;
pub use tree::{Tree, shown};
pub use watcher::watch;

use crate::core::util::files::FileError;
use crate::core::util::git::GitError;

/// The name under which this program watches a project.
pub const WATCHER: &str = "lodestar-watcher";

/// Where the watcher of a large project runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Watching {
    InThread,
    /// For a process that is about to exit. Only the `lodestar` program can do this.
    InProcess,
}

#[derive(Debug, thiserror::Error)]
pub enum UndoError {
    #[error(transparent)]
    File(#[from] FileError),
    #[error("the store of snapshots failed: {0}")]
    Store(#[from] redb::Error),
    #[error(transparent)]
    Git(#[from] GitError),
    #[error("another Lodestar process has kept the store of snapshots locked for too long")]
    Busy,
    #[error("the store of snapshots has lost the contents of a file, or they are damaged")]
    Lost,
    #[error("{} changed meanwhile, so nothing was undone; try again", shown(.0))]
    Overtaken(PathBuf),
    #[error("{}.lock shows that git is at work, so nothing was undone; if it is not, remove that file", shown(.0))]
    GitAtWork(PathBuf),
}

pub type Result<T, E = UndoError> = std::result::Result<T, E>;
