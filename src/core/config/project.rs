//! Finding the project around a folder, and its config.

use std::path::{Path, PathBuf};

use super::agent_wall::AgentWall;
use super::identity::{self, Identity};
use super::{Accepted, ConfigError};
use crate::core::home::Home;
use crate::core::model::ProjectId;
use crate::core::util::files::At as _;
use crate::core::util::paths::{self, Places};
use crate::core::util::repository;

/// A project's config, relative to its root.
pub const CONFIG_FILE: &str = ".lodestar/config.json";

/// Where logs go in a project, relative to its root.
pub const PROJECT_LOG_ROOT: &str = ".lodestar/events";

/// The folder being worked in, and the project around it.
#[derive(Clone, Debug)]
pub struct Project {
    pub cwd: PathBuf,
    /// The nearest folder with an accepted config, or else the git work tree, or else the nearest
    /// folder with any config, or else `cwd`.
    pub root: PathBuf,
    /// The nearest config that is there or, having been accepted, was there: deleting one loosens nothing.
    pub config: Option<PathBuf>,
    /// The others of those further up, the farthest first.
    pub(super) configs_above: Vec<PathBuf>,
    pub identity: Identity,
    is_whole_tree: bool,
}

impl Project {
    pub fn here(home: &Home) -> Result<Self, ConfigError> {
        Ok(Self::around(&std::env::current_dir().at("find", Path::new("the working folder"))?, home))
    }

    /// `cwd` must be absolute.
    pub fn around(cwd: &Path, home: &Home) -> Self {
        let cwd = paths::real(cwd);
        let own = home.config();
        let configs = || cwd.ancestors().map(|folder| folder.join(CONFIG_FILE)).filter(|path| *path != own);
        // A config in the user's home serves every project below it without making them one project.
        let folder_of = |config: &PathBuf| {
            config.ancestors().nth(2).filter(|folder| *folder != home.user()).map(Path::to_owned)
        };
        let present = configs().find(|path| path.exists());
        let tree = repository::tree_around(&cwd).map(Path::to_owned);
        let mut tree = tree.or_else(|| folder_of(present.as_ref()?)).unwrap_or_else(|| cwd.clone());
        let mut identity = Identity::of(home, &tree);
        let accepted = configs().find(|path| Accepted::exists(home, &identity, path));
        let root = accepted.as_ref().and_then(folder_of).unwrap_or_else(|| tree.clone());
        if !root.starts_with(&tree) {
            (identity, tree) = (Identity::of(home, &root), root.clone());
        }
        let is_there = |path: &PathBuf| path.exists() || Accepted::exists(home, &identity, path);
        let has_any = present.is_some() || accepted.is_some();
        let mut configs_above: Vec<_> = configs().filter(|path| has_any && is_there(path)).collect();
        configs_above.reverse();
        Self { is_whole_tree: root == tree, cwd, root, config: configs_above.pop(), configs_above, identity }
    }

    /// A folder as a project with no config, whatever lies above it.
    pub fn at(root: &Path, home: &Home) -> Self {
        let (identity, root) = (Identity::of(home, root), root.to_owned());
        Self {
            cwd: root.clone(),
            root,
            config: None,
            configs_above: Vec::new(),
            identity,
            is_whole_tree: true,
        }
    }

    /// The project with the nearest Agent Wall file for its config, unless its own config is nearer.
    #[must_use]
    pub fn with_agent_wall(self, home: &Home) -> Self {
        let is_there = |path: &Path| path.exists() || Accepted::exists(home, &self.identity, path);
        let own_folder = self.config.as_ref().and_then(|config| config.parent()?.parent());
        match AgentWall::find(&self.cwd, is_there) {
            Some(file) if own_folder.is_none_or(|folder| file.starts_with(folder)) => {
                let configs_above = self.configs_above.into_iter().chain(self.config).collect();
                Self { config: Some(file), configs_above, ..self }
            }
            _ => self,
        }
    }

    /// The project's config, or else the user's.
    pub fn nearest_config(&self, home: &Home) -> Option<PathBuf> {
        let is_there = |path: &PathBuf| path.exists() || home.accepted(path).exists();
        self.config.clone().or_else(|| Some(home.config()).filter(is_there))
    }

    pub fn places(&self, home: &Home) -> Places {
        Places { user_home: home.user().to_owned(), project: self.root.clone() }
    }

    /// A part of a repository that has a config of its own goes by its own folder's name.
    pub fn name(&self) -> ProjectId {
        if self.is_whole_tree { self.identity.name() } else { identity::name_of(&self.root) }
    }

    /// Tells the project from any other of its name.
    pub fn key(&self) -> String {
        if self.is_whole_tree { self.identity.key().to_owned() } else { identity::key_for(&self.root, "") }
    }

    /// Where its logs are kept in the user's home, out of git's reach.
    pub fn logs_in_home(&self, home: &Home) -> PathBuf {
        home.logs().join(self.identity.key())
    }

    /// Where logs go unless a config says otherwise: to the user's home, once `init` has made room there
    /// or governs the whole machine.
    pub fn usual_log_root(&self, home: &Home) -> PathBuf {
        let own = self.log_base(home).join(PROJECT_LOG_ROOT);
        let has_room = || home.logs().is_dir() || home.is_managed();
        if own.starts_with(home.root()) || !has_room() { own } else { self.logs_in_home(home) }
    }

    /// Desktop clients start their servers in `/`, which is nobody's project.
    pub(super) fn log_base<'a>(&'a self, home: &'a Home) -> &'a Path {
        if self.root.parent().is_none() { home.user() } else { &self.root }
    }

    /// Whether a log root holds this project's sessions, as far as its place tells.
    pub fn has_log_root(&self, home: &Home, root: &Path) -> bool {
        root == self.logs_in_home(home) || (root.starts_with(&self.root) && !root.starts_with(home.logs()))
    }
}
