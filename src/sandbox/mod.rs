//! Confining a command and all that it starts. A [`Sandbox`] says what may be reached; starting a
//! command in it either has the kernel enforce all of that, or fails.

mod acceptor;
mod advice;
mod aftermath;
mod bounds;
pub mod bridge;
pub mod caches;
mod channel;
mod confined;
mod gateway;
mod git;
mod intent;
pub mod kept;
mod launch;
mod leftovers;
mod limits;
#[cfg(target_os = "linux")]
mod linux;
mod neighbours;
mod outdated;
mod places;
mod profile;
mod recorder;
mod server;
mod settings;
mod signals;
#[cfg(test)]
mod tests;
#[cfg(not(target_os = "linux"))]
mod unsupported;
mod usual;
pub mod variables;

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

pub use acceptor::Acceptor;
pub use advice::Limitations;
pub use aftermath::{Aftermath, Announced};
pub use bounds::{Bounds, Limit};
pub use channel::{receive, send};
pub use confined::{Confined, Launcher, OuterEnd, Signaller};
pub use gateway::{Attempt, Caller, Gateway, OWN_ADDRESS, Outlet};
pub use git::config::GitConfig;
pub use git::modules as git_modules;
pub use intent::Intent;
pub use launch::{Launch, Progress, Streams};
pub use leftovers::{Leftover, Reserved};
#[cfg(target_os = "linux")]
use linux as system;
pub use outdated::Grounds;
pub use places::hook_folders;
pub use recorder::{OpenCall, Recorder, Serve, Serving};
pub use settings::without_logins_in_addresses;
pub use signals::catch_signals;
pub use system::{
    handed_down, has_hung_up, is_from_terminal, keep, keep_lookups_inside, make_pipe, peer, process_of,
    relay, start_apart, take_terminal,
};
#[cfg(not(target_os = "linux"))]
use unsupported as system;

use crate::core::config::{Enclosure, PROJECT_LOG_ROOT, Setup};
use crate::core::gate::protect;
pub use crate::core::log::event::Enforced;
pub use crate::core::model::hosts::{Destination, Network};
use crate::core::util::files::{self, FileError};
use crate::core::util::paths::layout::{Access, Rule};
use crate::core::util::paths::{self, Places};

/// The name under which this program is started again to set a sandbox up; see [`keep`].
pub const KEEPER: &str = "lodestar-sandbox";
/// The running program, even if its file has been replaced since.
pub const THIS_PROGRAM: &str = "/proc/self/exe";
/// Where a sandbox that has a door keeps its socket.
pub const BRIDGE_SOCKET: &str = "/run/lodestar/door";
/// Where files that are given to a sandbox go, unless they take another's place.
pub const GIVEN_FOLDER: &str = "/run/lodestar/given";
/// Set to 1 inside a sandbox that has a door.
pub const INSIDE: &str = "LODESTAR_SANDBOX";

#[derive(Debug, thiserror::Error)]
pub enum SandboxError {
    #[error("the sandbox cannot be had here, so nothing was started: {0}")]
    Unavailable(String),
    #[error("`{0}` was not found in the sandbox; install it, or give its full path")]
    NotFound(String),
    #[error("`{0}` could not be started in the sandbox: {1}")]
    NotStarted(String, String),
    #[error("{} cannot be opened to the sandbox: {why}", .path.display())]
    Closed { path: PathBuf, why: String },
    #[error("{name} cannot be passed to the sandbox: {why}")]
    Withheld { name: &'static str, why: &'static str },
    #[error(transparent)]
    File(#[from] FileError),
}

impl From<io::Error> for SandboxError {
    fn from(error: io::Error) -> Self {
        Self::Unavailable(error.to_string())
    }
}

/// What a confined command may reach. The deepest rule on a path decides, and of two on the same
/// path the later.
#[derive(Clone, Debug)]
pub struct Sandbox {
    pub network: Network,
    /// Whether its servers can be reached on this machine's loopback, even if it has a list of hosts.
    shows_ports: bool,
    /// Whether there is a socket inside, at [`BRIDGE_SOCKET`], that is answered from outside.
    pub has_bridge: bool,
    /// Whether it starts no command of its own, and waits for those of a [`Launcher`]. The one that it is
    /// spawned with then only gives their variables.
    pub takes_commands: bool,
    places: Places,
    rules: Vec<Rule>,
    /// Lodestar's keys and state.
    keys: Vec<PathBuf>,
    /// The config, the policy and the logs.
    records: Vec<PathBuf>,
    /// What to set in the command's environment, or remove from it.
    variables: BTreeMap<OsString, Option<OsString>>,
    given: Vec<confined::Given>,
    /// Where what is written to package caches is kept. With none, it is dropped.
    cache_store: Option<PathBuf>,
    /// The running sandbox whose limits apply as well.
    within: Option<Enclosure>,
    limits: limits::Wanted,
    /// The credential stores that each pack names, and its own exceptions. No setting opens one.
    sealed: Vec<[Vec<PathBuf>; 2]>,
    aliases: Vec<(PathBuf, PathBuf)>,
    /// Where the marks of what a person has signed for are; see [`kept`].
    marks: Option<PathBuf>,
    /// The frozen folders of hooks that git has not been told to run.
    unused_hooks: Vec<PathBuf>,
}

impl Sandbox {
    /// Everything is read-only, and there is no network. Keys, credentials and other programs' sockets
    /// are hidden. Temporary folders are private, and what is written to a package cache is dropped.
    pub fn new(setup: &Setup) -> Result<Self, SandboxError> {
        let (home, protected) = (&setup.home, &setup.config.protect);
        files::create_folder(&home.kept())?;
        let mut sandbox = Self::bare(setup.places.clone(), Access::Read);
        sandbox.limits = limits::Wanted::of(setup);
        sandbox.marks = Some(home.kept());
        sandbox.keys = home.outside_keys().all()?;
        sandbox.keys.push(home.root().to_owned());
        sandbox.records = home.log_roots().all()?.into_iter().collect();
        sandbox.records.retain(|root| !root.starts_with(home.root()) && root.exists());
        sandbox.add_usual_places();
        sandbox.variables.extend(setup.config.persistence.variable().map(|name| (name.into(), None)));
        sandbox.hide_credentials(&protect::credential_stores(&setup.places, protected));
        sandbox.hide_neighbours_secrets(setup)?;
        let on_disk = |(_, own): &(String, crate::core::config::Protect)| {
            [&own.credential_stores, &own.except].map(|set| set.on_disk(&setup.places))
        };
        sandbox.sealed = protected.required.iter().map(on_disk).collect();
        for path in protected.except.on_disk(&setup.places) {
            if !sandbox.is_key(&path) && !sandbox.is_sealed(&path) {
                sandbox.read(path);
            }
        }
        for path in sandbox.records.clone().into_iter().chain(std::env::current_exe()) {
            sandbox.freeze(path);
        }
        sandbox.protect(setup);
        sandbox.hide_other_logs(setup);
        for path in sandbox.keys.clone() {
            sandbox.hide(path);
        }
        Ok(sandbox)
    }

    /// Fails, saying what is missing, unless this system can confine a command.
    pub fn check_system() -> Result<(), SandboxError> {
        let mut sandbox = Self::bare(Places { user_home: "/".into(), project: "/".into() }, Access::Read);
        sandbox.add("/dev", Access::Devices);
        // Every limit is tried before the command is looked for, and none can be at this path.
        match sandbox.spawn(Command::new("/dev/none").current_dir("/"), [(); 3].map(|()| Stdio::null())) {
            Ok(_) | Err(SandboxError::NotFound(_)) => Ok(()),
            Err(error) => Err(error),
        }
    }

    /// Freezes a setup's config, policy and log, and the command that it has run outside on a hold.
    pub fn protect(&mut self, setup: &Setup) {
        let records: Vec<_> = setup.files().map(Path::to_owned).chain([setup.log_root()]).collect();
        let notify = setup.config.approvals.notify.iter().map(|word| setup.cwd.join(word));
        for path in records.iter().cloned().chain(notify.filter(|path| path.is_file())) {
            self.freeze(path);
        }
        self.records.extend(records);
    }

    /// The logs in Lodestar's home are hidden with it. A log root elsewhere has a folder for each project.
    fn hide_other_logs(&mut self, setup: &Setup) {
        let (own_root, own) = (setup.log_root(), setup.log_root().join(setup.project_id().as_str()));
        let is_others = |root: &&PathBuf| root.is_dir() && !root.starts_with(&self.places.project);
        let projects = |root: &PathBuf| files::list(root).unwrap_or_default();
        let has_logs = |folder: &PathBuf| {
            files::list(folder)
                .unwrap_or_default()
                .iter()
                .any(|file| file.extension() == Some("ndjson".as_ref()))
        };
        let roots: BTreeSet<_> = self.records.iter().filter(is_others).collect();
        let folders =
            roots.into_iter().filter(|root| !root.starts_with(setup.home.root())).flat_map(|root| {
                let is_only_for_logs = root.ends_with(PROJECT_LOG_ROOT) && *root != own_root;
                if is_only_for_logs {
                    vec![root.clone()]
                } else {
                    projects(root).into_iter().filter(has_logs).collect()
                }
            });
        for folder in folders.filter(|folder| *folder != own).collect::<Vec<_>>() {
            self.add(folder, Access::Empty);
        }
    }

    /// What is written to package caches lasts in `store`, for the next sandbox that is given it.
    pub fn keep_caches_in(&mut self, store: impl Into<PathBuf>) -> &mut Self {
        self.cache_store = Some(store.into());
        self
    }

    /// A place in a sandbox that is already running, with no limits of its own.
    fn joining(enclosure: &Enclosure, setup: &Setup) -> Self {
        Self {
            limits: limits::Wanted::of(setup),
            network: Network::Open,
            within: Some(enclosure.clone()),
            ..Self::bare(setup.places.clone(), Access::Write)
        }
    }

    fn bare(places: Places, root: Access) -> Self {
        Self {
            network: Network::None,
            shows_ports: false,
            has_bridge: false,
            takes_commands: false,
            places,
            rules: vec![Rule { path: "/".into(), access: root }],
            keys: Vec::new(),
            records: Vec::new(),
            variables: BTreeMap::new(),
            given: Vec::new(),
            cache_store: None,
            within: None,
            limits: limits::Wanted::default(),
            aliases: Vec::new(),
            sealed: Vec::new(),
            marks: None,
            unused_hooks: Vec::new(),
        }
    }

    pub fn write(&mut self, path: impl Into<PathBuf>) -> &mut Self {
        self.add(path, Access::Write)
    }

    /// Makes readable what would be out of sight.
    pub fn read(&mut self, path: impl Into<PathBuf>) -> &mut Self {
        self.add(path, Access::Read)
    }

    /// Keeps in sight what would go with a folder that is made private. Nothing hidden is shown.
    pub fn keep(&mut self, path: impl Into<PathBuf>) -> &mut Self {
        self.add(path, Access::Kept)
    }

    /// Keeps a path in something writable from being changed, moved or removed. If it is not there,
    /// whatever appears in its place is set aside.
    pub fn freeze(&mut self, path: impl Into<PathBuf>) -> &mut Self {
        self.add(path, Access::Frozen)
    }

    /// Shows a read-only file at each path: in the place of one that is there, or in [`GIVEN_FOLDER`].
    pub fn give(&mut self, paths: Vec<PathBuf>, bytes: Vec<u8>) {
        self.given.push(confined::Given { paths, bytes: bytes.into() });
    }

    pub fn hide(&mut self, path: impl Into<PathBuf>) -> &mut Self {
        self.add(path, Access::Hidden)
    }

    /// Shows `of`, as the sandbox has it, at `at` too, and covers what is there. Aliases are made in order.
    pub fn alias(&mut self, of: impl Into<PathBuf>, at: impl Into<PathBuf>) -> &mut Self {
        self.aliases.push((of.into(), at.into()));
        self
    }

    /// Makes a project writable, but for its files that git, an agent or an editor would obey unasked.
    pub fn project(&mut self, root: &Path, cwd: &Path) -> Result<&mut Self, SandboxError> {
        if self.places.user_home.starts_with(root) {
            let why = "it holds your whole home folder; start from a project's folder".to_owned();
            return Err(SandboxError::Closed { path: root.to_owned(), why });
        }
        self.freeze_steering(root);
        if cwd != root {
            self.freeze_steering(cwd);
        }
        self.allow_write(root)?;
        self.copy_installed_hooks(root);
        Ok(self)
    }

    /// As [`Sandbox::write`], for a path that a person gave.
    pub fn allow_write(&mut self, path: &Path) -> Result<&mut Self, SandboxError> {
        let real = self.checked(path)?;
        if self.records.iter().any(|record| real.starts_with(record)) {
            let why = "the log and the rules are never writable from inside".to_owned();
            return Err(SandboxError::Closed { path: path.to_owned(), why });
        }
        if real != self.places.project && real.join(".git").exists() {
            self.freeze_steering(&real);
        }
        self.add_repository(&real);
        self.unhide(path, &real);
        Ok(self.write(path))
    }

    /// As [`Sandbox::read`], for a path that a person gave.
    pub fn allow_read(&mut self, path: &Path) -> Result<&mut Self, SandboxError> {
        self.unhide(path, &self.checked(path)?);
        Ok(self.read(path))
    }

    /// Where an absolute path really is, unless it must stay closed.
    fn checked(&self, path: &Path) -> Result<PathBuf, SandboxError> {
        let (real, project) = (paths::real(path), &self.places.project);
        let why = if !real.exists() {
            "it does not exist; create it first".to_owned()
        } else if self.is_key(&real) {
            "Lodestar's keys and state are never within reach".to_owned()
        } else if self.is_sealed(&real) {
            "a pack lists it as a credential store".to_owned()
        } else if paths::normal(path).starts_with(project) && !real.starts_with(project) {
            // An earlier run could have left the link.
            format!("a link in the project leads from it to {}; name that if you mean it", real.display())
        } else {
            return Ok(real);
        };
        Err(SandboxError::Closed { path: path.to_owned(), why })
    }

    /// Naming a credential store opens all of it. Naming a folder above one does not.
    fn unhide(&mut self, named: &Path, real: &Path) {
        let spellings = [&paths::normal(named), real];
        if self.rules.iter().any(|rule| rule.access.hides() && spellings.contains(&rule.path.as_path())) {
            let is_part = |rule: &Rule| rule.access.hides() && paths::real(&rule.path).starts_with(real);
            let rules = std::mem::take(&mut self.rules).into_iter();
            let stays = |rule: &Rule| !is_part(rule) || self.is_key(&rule.path) || self.is_sealed(&rule.path);
            self.rules = rules.filter(stays).collect();
        }
    }

    fn is_sealed(&self, path: &Path) -> bool {
        let is_among =
            |all: &[PathBuf]| all.iter().any(|one| paths::real(path).starts_with(paths::real(one)));
        self.sealed.iter().any(|[stores, except]| is_among(stores) && !is_among(except))
    }

    fn is_key(&self, path: &Path) -> bool {
        let real = paths::real(path);
        self.keys.iter().any(|key| real.starts_with(paths::real(key)))
    }

    fn add(&mut self, path: impl Into<PathBuf>, access: Access) -> &mut Self {
        self.rules.push(Rule { path: path.into(), access });
        self
    }

    pub fn unset(&mut self, variable: &str) {
        self.variables.insert(variable.into(), None);
    }

    pub fn set(&mut self, variable: &str, value: impl Into<OsString>) {
        self.variables.insert(variable.into(), Some(value.into()));
    }
}
