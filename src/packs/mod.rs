//! Getting a pack into a store: fetching its files, verifying them, and deciding whether they may take an
//! earlier version's place. Doors read the result through `core::config::packs`, and never come here.

mod candidate;
mod contents;
mod git;
mod npm;
mod source;

pub use candidate::{Candidate, Unpacked, author_of};
pub use contents::Contents;
pub use source::Source;

use crate::core::config::ConfigError;
use crate::core::util::files::FileError;
use crate::core::util::git::GitError;

#[derive(Debug, thiserror::Error)]
pub enum AddError {
    #[error(transparent)]
    File(#[from] FileError),
    #[error(transparent)]
    Config(#[from] ConfigError),
    #[error(transparent)]
    Git(#[from] GitError),
    /// What was typed names no source.
    #[error("{0}")]
    Source(String),
    #[error("{0}")]
    Fetch(String),
    /// The files are not those of a pack, or are past a limit.
    #[error("{0}")]
    Unfit(String),
    /// No key is known for its author.
    #[error("{0}")]
    Unpinned(String),
    /// Nobody who counts has signed these very files.
    #[error("{0}")]
    Unverified(String),
    #[error("{0}")]
    NoUpdate(String),
}
