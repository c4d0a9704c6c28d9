//! What a proxy knows of the sandbox that its client is in.

use std::ffi::OsString;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::core::model::hosts::Network;
use crate::core::util::lineage::Process;
use crate::core::util::paths;
use crate::core::util::paths::layout::{Access, Layout};

/// The process inside a sandbox on whose behalf a proxy runs outside it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Guest {
    pub enclosure: Enclosure,
    pub cwd: PathBuf,
    pub variables: Vec<(OsString, OsString)>,
    /// Those of its variables that its own parent was started with, where that is known.
    pub inherited: Option<Vec<String>>,
}

/// A running sandbox, as much of it as another process needs to start a command there.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Enclosure {
    pub keeper: Process,
    pub layout: Layout,
    pub network: Network,
}

impl Enclosure {
    /// This process's `PATH`, less the folders in which code inside could leave a program.
    pub fn safe_search(&self) -> OsString {
        let is_safe = |folder: &PathBuf| {
            folder.is_absolute() && *self.layout.access(&paths::real(folder)) != Access::Write
        };
        let search = std::env::var_os("PATH").unwrap_or_default();
        let safe = std::env::join_paths(std::env::split_paths(&search).filter(is_safe)).ok();
        safe.filter(|search| !search.is_empty()).unwrap_or_else(|| "/usr/bin:/bin".into())
    }
}
