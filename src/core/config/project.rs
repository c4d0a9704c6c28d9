//! Finding the project around a folder, and its config.

use std::path::{Path, PathBuf};

use super::ConfigError;
use crate::core::agent_wall::AgentWall;
use crate::core::files::At as _;
use crate::core::home::Home;
use crate::core::paths::{self, Places};

/// A project's config, relative to its root.
pub const CONFIG_FILE: &str = ".lodestar/config.json";

/// The folder being worked in, and the project around it.
#[derive(Clone, Debug)]
pub struct Project {
    pub cwd: PathBuf,
    /// The nearest folder with a config, or else the nearest git work tree, or else `cwd`.
    pub root: PathBuf,
    /// A config that is there or, having been accepted, was there: deleting one loosens nothing.
    pub config: Option<PathBuf>,
}

impl Project {
    pub fn here(home: &Home) -> Result<Self, ConfigError> {
        Ok(Self::around(&std::env::current_dir().at("find", Path::new("the working folder"))?, home))
    }

    /// `cwd` must be absolute.
    pub fn around(cwd: &Path, home: &Home) -> Self {
        let cwd = paths::real(cwd);
        let has_config = |folder: &&Path| {
            let config = folder.join(CONFIG_FILE);
            config.exists() || home.accepted(&config).exists()
        };
        let configured = cwd.ancestors().find(has_config);
        // A config in the user's home serves every project below it without making them one project.
        let root = (configured.filter(|folder| *folder != home.user()))
            .or_else(|| cwd.ancestors().find(|folder| folder.join(".git").exists()))
            .unwrap_or(&cwd);
        Self { root: root.to_owned(), config: configured.map(|folder| folder.join(CONFIG_FILE)), cwd }
    }

    /// The project with the nearest Agent Wall file for its config, unless its own config is nearer.
    #[must_use]
    pub fn with_agent_wall(self, home: &Home) -> Self {
        let file = AgentWall::find(&self.cwd, |path| path.exists() || home.accepted(path).exists());
        let own_folder = self.config.as_ref().and_then(|config| config.parent()?.parent());
        let file = file.filter(|file| own_folder.is_none_or(|folder| file.starts_with(folder)));
        Self { config: file.or(self.config), ..self }
    }

    pub fn places(&self, home: &Home) -> Places {
        Places { user_home: home.user().to_owned(), project: self.root.clone() }
    }
}
