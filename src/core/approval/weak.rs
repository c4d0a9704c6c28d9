//! Approvers' keys that something other than their owner could sign with.

use std::fmt;
use std::os::unix::fs::PermissionsExt as _;
use std::path::{Path, PathBuf};

use super::signing::KeyFile;
use crate::core::home::Home;
use crate::core::util::files;

pub struct WeakKey {
    path: PathBuf,
    weakness: Weakness,
}

enum Weakness {
    OthersCanRead,
    InProject,
    NoPassphrase,
}

/// Of the keys that Lodestar made on this machine.
pub fn weak_keys(home: &Home, project: &Path) -> Vec<WeakKey> {
    let paths =
        [files::list(&home.approver_keys()), home.outside_keys().all()].into_iter().flatten().flatten();
    let weak = |path: PathBuf| {
        let weakness = if path.metadata().ok()?.permissions().mode() & 0o077 != 0 {
            Weakness::OthersCanRead
        } else if path.starts_with(project) && !home.user().starts_with(project) {
            Weakness::InProject
        } else {
            KeyFile::read(&path).ok()?.is_bare().then_some(Weakness::NoPassphrase)?
        };
        Some(WeakKey { path, weakness })
    };
    paths.filter(|path| path.extension() == Some("key".as_ref())).filter_map(weak).collect()
}

impl WeakKey {
    /// Whether it is within reach of more than the programs that its owner runs.
    pub fn is_exposed(&self) -> bool {
        !matches!(self.weakness, Weakness::NoPassphrase)
    }

    pub fn remedy(&self) -> String {
        match self.weakness {
            Weakness::OthersCanRead => format!("run `chmod 600 {}`", self.path.display()),
            Weakness::InProject => "move it out of the project".to_owned(),
            Weakness::NoPassphrase => {
                "delete its files and its entry in approvers.json, then run `lodestar approve keygen --approver NAME --passphrase`".to_owned()
            }
        }
    }
}

impl fmt::Display for WeakKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let why = match self.weakness {
            Weakness::OthersCanRead => "is open to other users",
            Weakness::InProject => "is inside the project, where the agent works",
            Weakness::NoPassphrase => {
                "has no passphrase, so any program of yours that is not confined could sign with it"
            }
        };
        write!(f, "the key {} {why}", self.path.display())
    }
}
