//! Which rules a `policy` command works on: the files as they are on disk, accepted and signed or not,
//! so that an edit can be tried before it is put in force.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::de::IgnoredAny;

use crate::commands::{CommandError, Exit, Ui};
use crate::core::config::agent_wall::AgentWall;
use crate::core::config::{Accepted, CONFIG_FILE, Project, Setup, Texts};
use crate::core::home::Home;
use crate::core::util::document::Document;
use crate::core::util::paths;

#[derive(Clone, Default, clap::Args)]
pub struct ConfigArg {
    /// The config, or an Agent Wall file [default: the project's, or else your own]
    #[arg(short, long, value_name = "FILE")]
    pub config: Option<PathBuf>,
}

impl ConfigArg {
    /// The named config, or else the project's, or else an Agent Wall file, or else the user's.
    pub fn path(&self, home: &Home) -> Result<Option<PathBuf>, CommandError> {
        let project = Project::here(home)?;
        let named = self.config.as_ref().map(|path| absolute(&project, path));
        Ok(named.or(project.config.clone()).or_else(|| project.with_agent_wall(home).nearest_config(home)))
    }

    /// As [`ConfigArg::path`], but the user's config if that is the only one to have changed.
    pub fn changed_path(&self, home: &Home) -> Result<Option<PathBuf>, CommandError> {
        let (path, own) = (self.path(home)?, home.config());
        let is_settled =
            path.as_ref().filter(|_| self.config.is_none()).is_some_and(|it| is_in_force(home, it));
        Ok(if is_settled && own.exists() && !is_in_force(home, &own) { Some(own) } else { path })
    }

    /// The setup with `file`, a policy or a config, in place of what the config has.
    pub fn draft(&self, file: Option<&Path>) -> Result<Setup, CommandError> {
        let home = Home::from_env()?;
        let project = Project::here(&home)?;
        let file = file.map(|path| Document::read(&absolute(&project, path))).transpose()?;
        let texts = match (file, self.path(&home)?) {
            (Some(file), _) if is_config(&file) => Texts::read(&file.path)?,
            (Some(policy), Some(config)) => Texts { config: Document::read(&config)?, policy: Some(policy) },
            (Some(policy), None) => {
                let config = Document { path: project.root.join(CONFIG_FILE), text: "{}".to_owned() };
                Texts { config, policy: Some(policy) }
            }
            (None, Some(config)) => Texts::read(&config)?,
            (None, None) => return Ok(Setup::unconfigured(home, project)?),
        };
        Ok(Setup::draft(home, project, texts)?)
    }
}

/// The policy file that a command is to sign or verify.
pub fn policy_file(setup: &Setup) -> Result<&Document, CommandError> {
    setup.policy_file().ok_or_else(|| match setup.config.agent_wall {
        Some(_) => CommandError::failed("an Agent Wall file has no place for a signature")
            .hint("`lodestar policy trust` accepts it as it stands"),
        None => CommandError::new(Exit::NotFound, "there is no policy file here")
            .hint("name one, or write one with `lodestar policy init`"),
    })
}

/// Says so if a door that finds this config would not use the files as they are.
pub fn note_if_not_in_force(ui: &mut Ui, setup: &Setup) -> Result<(), CommandError> {
    let found = ConfigArg::default().path(&setup.home)?;
    let Some(path) = found.filter(|found| Some(found.as_path()) == setup.config_path()) else {
        return Ok(());
    };
    if !is_in_force(&setup.home, &path) {
        ui.note("note: the rules as they are on disk are not in force until `lodestar policy trust`");
    }
    Ok(())
}

fn is_in_force(home: &Home, config: &Path) -> bool {
    let accepted =
        Project::here(home).ok().and_then(|here| Accepted::find(home, &here.identity, config).ok()?);
    accepted.is_some_and(|accepted| accepted.admits_files(home))
}

fn absolute(project: &Project, path: &Path) -> PathBuf {
    paths::normal(&project.cwd.join(path))
}

/// A file with neither `id` nor `rules` is a config.
fn is_config(file: &Document) -> bool {
    let has_policy_keys =
        |keys: BTreeMap<String, IgnoredAny>| keys.contains_key("id") || keys.contains_key("rules");
    let is_policy = || file.parse().map_or_else(|_| file.text.contains("rules"), has_policy_keys);
    AgentWall::recognises(file) || !is_policy()
}
