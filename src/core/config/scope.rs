//! The limit that a task sets for its worker. No file can state it.

use std::path::PathBuf;

use crate::core::log::task::ScopePath;

/// What a task's worker may write.
#[derive(Clone, Debug, Default)]
pub struct TaskScope {
    /// In the project. A reviewer has none.
    pub paths: Vec<ScopePath>,
    /// Folders outside it that are thrown away.
    pub scratch: Vec<PathBuf>,
}
