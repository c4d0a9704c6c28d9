//! The flags of every command that reads a log.

use std::path::PathBuf;

use super::CommandError;
use crate::core::config::{DEFAULT_LOG_ROOT, Project};
use crate::core::home::Home;
use crate::core::log::{LogError, Logs, Place};
use crate::core::model::ProjectId;
use crate::core::paths;

#[derive(Default, clap::Args)]
pub struct LogArgs {
    /// Only this project
    #[arg(short, long, value_name = "ID")]
    pub project: Option<ProjectId>,
    /// Read logs from here, instead of finding them
    #[arg(short, long, value_name = "DIR")]
    pub log_root: Option<PathBuf>,
}

impl LogArgs {
    /// Every log root that this user's doors have written to, and any in the working folder.
    pub fn everywhere(&self, home: &Home) -> Result<Logs, CommandError> {
        let project = Project::here(home)?;
        let mut roots = match &self.log_root {
            Some(root) => vec![paths::real(&project.cwd.join(root))],
            None => {
                let local =
                    [&project.cwd, &project.root].map(|folder| paths::real(&folder.join(DEFAULT_LOG_ROOT)));
                home.log_roots()
                    .all()?
                    .into_iter()
                    .chain(local.into_iter().filter(|root| root.is_dir()))
                    .collect()
            }
        };
        roots.sort();
        roots.dedup();
        Ok(Logs { roots, project: self.project.clone() })
    }

    /// The logs of the project in the working folder if it has any, and otherwise all.
    pub fn nearby(&self, home: &Home) -> Result<Logs, CommandError> {
        let (all, project) = (self.everywhere(home)?, Project::here(home)?);
        let roots = all.roots.iter().filter(|root| root.starts_with(&project.root)).cloned().collect();
        let near = Logs { roots, ..all.clone() };
        let is_elsewhere = near.roots.is_empty() || (self.project.is_some() && near.sessions()?.is_empty());
        Ok(if is_elsewhere { all } else { near })
    }

    /// The session that `typed` names, or else the latest.
    pub fn session(&self, home: &Home, typed: Option<&str>) -> Result<Place, CommandError> {
        match self.nearby(home)?.session(typed) {
            Err(LogError::NotFound { .. }) => Ok(self.everywhere(home)?.session(typed)?),
            found => Ok(found?),
        }
    }
}
