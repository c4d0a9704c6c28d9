//! `$LODESTAR_HOME`: what belongs to the user rather than to a project, and so is out of reach of
//! a cloned repository.

pub mod account;
pub mod live;
pub mod stop;

use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt as _;
use std::os::unix::fs::MetadataExt as _;
use std::path::{Path, PathBuf};

use super::model::{Digest, ProjectId, SessionId};
use super::util::files::{self, FileError};
use super::util::lineage::Process;
use super::util::paths;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Home {
    root: PathBuf,
    user: PathBuf,
    is_scratch: bool,
}

/// What an administrator has set for every user.
pub const SYSTEM: &str =
    if cfg!(target_os = "macos") { "/Library/Application Support/Lodestar" } else { "/etc/lodestar" };

const JOURNAL: &str = "installed.json";

#[derive(Debug, thiserror::Error)]
pub enum NoHome {
    #[error("cannot tell where your home folder is; set HOME")]
    Unset,
    #[error("this would leave root's files in {}, where they stop every call; run it without sudo", .0.display())]
    Borrowed(PathBuf),
}

impl Home {
    /// Lodestar's folder, and the user's own. Both must be absolute.
    pub fn new(root: &Path, user: &Path) -> Self {
        Self { root: paths::real(root), user: paths::real(user), is_scratch: false }
    }

    /// A home for a probe or a demonstration, which means the same on every machine.
    pub fn scratch(root: &Path, user: &Path) -> Self {
        Self { is_scratch: true, ..Self::new(root, user) }
    }

    /// The folder of the machine's own settings. `$LODESTAR_SYSTEM` names another only where there is no real
    /// one, so that it can be tried out, and never switched off.
    pub fn system(&self) -> Option<PathBuf> {
        let named = std::env::var_os("LODESTAR_SYSTEM").and_then(|path| std::path::absolute(path).ok());
        let named = named.filter(|_| Path::new(SYSTEM).try_exists().is_ok_and(|exists| !exists));
        (!self.is_scratch).then(|| named.unwrap_or_else(|| SYSTEM.into()))
    }

    pub fn from_env() -> Result<Self, NoHome> {
        let user = std::env::home_dir().filter(|path| path.is_absolute()).ok_or(NoHome::Unset)?;
        let named = std::env::var_os("LODESTAR_HOME").and_then(|path| std::path::absolute(path).ok());
        let home = Self::new(&named.unwrap_or_else(|| user.join(".lodestar")), &user);
        if home.is_borrowed() { Err(NoHome::Borrowed(home.root)) } else { Ok(home) }
    }

    /// Whether this is root, raised from the user whose home it has kept.
    fn is_borrowed(&self) -> bool {
        let owner = || self.root.ancestors().find_map(|folder| folder.metadata().ok()).map(|meta| meta.uid());
        ["SUDO_UID", "DOAS_USER", "PKEXEC_UID"].iter().any(|name| std::env::var_os(name).is_some())
            && rustix::process::geteuid().is_root()
            && owner().is_some_and(|owner| owner != 0)
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    /// Whether a process finds it without being told where it is.
    pub fn is_in_usual_place(&self) -> bool {
        self.root == paths::real(&self.user.join(".lodestar"))
    }

    /// What `~` stands for.
    pub fn user(&self) -> &Path {
        &self.user
    }

    /// The places of what is the user's own, and no project's.
    pub fn places(&self) -> paths::Places {
        paths::Places { user_home: self.user.clone(), project: self.user.clone() }
    }

    /// The user's own rules, which apply in every folder.
    pub fn config(&self) -> PathBuf {
        self.root.join("config.json")
    }

    /// A log root for each project.
    pub fn logs(&self) -> PathBuf {
        self.root.join("logs")
    }

    /// What confined commands have added to package caches, by project.
    pub fn caches(&self) -> PathBuf {
        self.root.join("caches")
    }

    /// The marks of frozen files that a person has just signed for.
    pub fn kept(&self) -> PathBuf {
        self.root().join("kept")
    }

    pub fn projects(&self) -> PathBuf {
        self.root.join("projects")
    }

    /// What is known of a project's folders.
    pub fn project(&self, key: &str) -> PathBuf {
        self.projects().join(format!("{key}.json"))
    }

    /// A link that gives the key of the project which is recognised by `sign`.
    pub fn project_sign(&self, sign: &str) -> PathBuf {
        self.root.join("project-signs").join(Digest::of(sign).short())
    }

    /// A link to the folder in which a conversation was last recorded.
    pub fn last_seen(&self, conversation: &SessionId) -> PathBuf {
        self.root.join("conversations").join(conversation.as_str())
    }

    pub fn exemptions(&self) -> PathBuf {
        self.root.join("exempt")
    }

    pub fn exemption(&self, folder: &Path) -> PathBuf {
        self.exemptions().join(name_for(folder)).with_extension("json")
    }

    /// The key that signs checkpoints.
    pub fn log_key(&self) -> PathBuf {
        self.root.join("log-key.pem")
    }

    /// The key by which masks are known to be this user's.
    pub fn mask_key(&self) -> PathBuf {
        self.root.join("mask-key")
    }

    /// The tokens that services have issued to agents, who have only their masks.
    pub fn issued_tokens(&self) -> PathBuf {
        self.root.join("issued")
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
        self.all_accepted().join(name_for(config)).with_extension("json")
    }

    pub fn all_accepted(&self) -> PathBuf {
        self.root.join("accepted")
    }

    /// The copy of a named config, and of its signed policy, that a door last ran under.
    pub fn last_started(&self, config: &Path) -> PathBuf {
        self.accepted(config).with_extension("started.json")
    }

    /// The index of the beliefs in one folder of logs. It is kept here so that a repository cannot
    /// bring its own.
    pub fn memory_index(&self, logs: &Path) -> PathBuf {
        self.root.join("memory").join(name_for(logs))
    }

    /// The bound on one folder of logs, and what the user has been told of it.
    pub fn retention(&self, logs: &Path) -> PathBuf {
        self.root.join("retention").join(name_for(logs))
    }

    /// What concerns a team's database: its connection string, the outbox, and copies of others' logs.
    pub fn team(&self) -> PathBuf {
        self.root.join("team")
    }

    /// The store of each work tree's snapshots.
    pub fn snapshots(&self) -> PathBuf {
        self.root.join("snapshots")
    }

    /// What `init` changed, for undoing it.
    pub fn install_journal(&self) -> PathBuf {
        self.root.join(JOURNAL)
    }

    /// Whether `init --system` has been run here.
    pub fn is_managed(&self) -> bool {
        self.system().is_some_and(|folder| folder.join(JOURNAL).exists())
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

    /// Is there once a running client has called a hook from its managed settings.
    pub fn managed_client(&self, which: &str) -> PathBuf {
        self.root.join("managed-clients").join(Digest::of(which).short())
    }

    /// The answers that wait for the client of a conversation to ask about its calls.
    pub fn prompt_answers(&self, session: &SessionId) -> PathBuf {
        self.root.join("prompt-answers").join(session.as_str())
    }

    /// What concerns the commands of one running client: their passes, and the sockets of their sandboxes.
    pub fn client(&self, process: Process) -> PathBuf {
        self.root.join("clients").join(format!("{}-{}", process.pid, process.started))
    }

    /// Which of a project's git remotes appeared while a sandbox ran.
    pub fn remotes(&self, key: &str) -> PathBuf {
        self.root.join("remotes").join(key)
    }

    /// What a sandbox has sent git to push or sign, while it is looked at.
    pub fn git_scratch(&self) -> PathBuf {
        self.root.join("git-scratch")
    }

    /// A file for each running dashboard, and for each command that waits for a passkey on one.
    pub fn dashboards(&self) -> PathBuf {
        self.root.join("dashboards")
    }

    /// The tokens of remote servers.
    pub fn logins(&self) -> PathBuf {
        self.root.join("logins")
    }

    /// The kill switch is on while this exists.
    pub fn kill_switch(&self) -> PathBuf {
        self.root.join("stopped.json")
    }

    /// A file here for each team whose kill switch is on.
    pub fn team_stops(&self) -> PathBuf {
        self.root.join("stopped-by-team")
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

    pub fn remove(&self, path: &Path) -> Result<(), FileError> {
        files::remove(&self.0.join(name_for(path))).map(drop)
    }

    pub fn all(&self) -> Result<Vec<PathBuf>, FileError> {
        let read = |entry: &PathBuf| Ok(OsString::from_vec(files::read_bare(entry)?).into());
        files::list(&self.0)?.iter().map(read).collect()
    }
}

fn name_for(path: &Path) -> String {
    Digest::of(path.as_os_str().as_encoded_bytes()).short()
}
