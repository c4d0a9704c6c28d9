//! `$LODESTAR_HOME`: what belongs to the user rather than to a project, and so is out of reach of
//! a cloned repository.

use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt as _;
use std::path::{Path, PathBuf};

use super::files::{self, FileError};
use super::model::{Digest, ProjectId};
use super::paths;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Home {
    root: PathBuf,
    user: PathBuf,
}

#[derive(Debug, thiserror::Error)]
#[error("cannot tell where your home folder is; set HOME")]
pub struct NoHome;

impl Home {
    /// Lodestar's folder, and the user's own. Both must be absolute.
    pub fn new(root: &Path, user: &Path) -> Self {
        Self { root: paths::real(root), user: paths::real(user) }
    }

    pub fn from_env() -> Result<Self, NoHome> {
        let user = std::env::home_dir().filter(|path| path.is_absolute()).ok_or(NoHome)?;
        let named = std::env::var_os("LODESTAR_HOME").and_then(|path| std::path::absolute(path).ok());
        Ok(Self::new(&named.unwrap_or_else(|| user.join(".lodestar")), &user))
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    /// What `~` stands for.
    pub fn user(&self) -> &Path {
        &self.user
    }

    /// The key that signs checkpoints.
    pub fn log_key(&self) -> PathBuf {
        self.root.join("log-key.pem")
    }

    /// The key by which masks are known to be this user's.
    pub fn mask_key(&self) -> PathBuf {
        self.root.join("mask-key")
    }

    /// Where `approve keygen` puts a key unless told otherwise.
    pub fn approver_keys(&self) -> PathBuf {
        self.root.join("keys")
    }

    /// The approvers who count wherever a config pins none.
    pub fn approvers(&self) -> PathBuf {
        self.root.join("approvers.json")
    }

    /// The latest sealed record of each of a project's sessions.
    pub fn heads(&self, project: &ProjectId) -> PathBuf {
        self.all_heads().join(project.as_str())
    }

    pub fn all_heads(&self) -> PathBuf {
        self.root.join("heads")
    }

    /// The copy of a config, and of its policy, that the user last accepted.
    pub fn accepted(&self, config: &Path) -> PathBuf {
        self.root.join("accepted").join(name_for(config)).with_extension("json")
    }

    /// The index of the beliefs in one folder of logs. It is kept here so that a repository cannot
    /// bring its own.
    pub fn memory_index(&self, logs: &Path) -> PathBuf {
        self.root.join("memory").join(name_for(logs))
    }

    /// What concerns a team's database: its connection string, the outbox, and copies of others' logs.
    pub fn team(&self) -> PathBuf {
        self.root.join("team")
    }

    /// What `init` changed, for undoing it.
    pub fn install_journal(&self) -> PathBuf {
        self.root.join("installed.json")
    }

    /// The pinned definitions of tools, by project and server.
    pub fn pins(&self) -> PathBuf {
        self.root.join("pins")
    }

    /// Which sessions belong to one client.
    pub fn rosters(&self) -> PathBuf {
        self.root.join("rosters")
    }

    /// What hooks have just answered, for a second hook that the client runs for the same event.
    pub fn hook_answers(&self) -> PathBuf {
        self.root.join("hook-answers")
    }

    /// The tokens of remote servers.
    pub fn logins(&self) -> PathBuf {
        self.root.join("logins")
    }

    /// The kill switch is on while this exists.
    pub fn kill_switch(&self) -> PathBuf {
        self.root.join("stopped.json")
    }

    /// A file here for each standing grant that was revoked.
    pub fn revoked(&self) -> PathBuf {
        self.root.join("revoked")
    }

    pub fn last_stop(&self) -> PathBuf {
        self.root.join("last-stop.json")
    }

    /// Every log root that a door has written to, so that commands work from any folder.
    pub fn log_roots(&self) -> PathList {
        PathList(self.root.join("log-roots"))
    }

    /// Private keys that were made outside this folder, so that they are protected too.
    pub fn outside_keys(&self) -> PathList {
        PathList(self.root.join("outside-keys"))
    }
}

/// A set of paths, kept one to a file so that many processes can add to it without a lock.
pub struct PathList(PathBuf);

impl PathList {
    pub fn folder(&self) -> &Path {
        &self.0
    }

    pub fn add(&self, path: &Path) -> Result<(), FileError> {
        let entry = self.0.join(name_for(path));
        if entry.exists() { Ok(()) } else { files::replace(&entry, path.as_os_str().as_encoded_bytes()) }
    }

    pub fn all(&self) -> Result<Vec<PathBuf>, FileError> {
        let read = |entry: &PathBuf| Ok(OsString::from_vec(files::read_bare(entry)?).into());
        files::list(&self.0)?.iter().map(read).collect()
    }
}

fn name_for(path: &Path) -> String {
    Digest::of(path.as_os_str().as_encoded_bytes()).short()
}
