//! The flags of every command that reads a log.

use std::path::PathBuf;

use super::{CommandError, Ui};
use crate::core::config::{PROJECT_LOG_ROOT, Project};
use crate::core::home::Home;
use crate::core::log::state::State;
use crate::core::log::{self, LogError, Logs, Place};
use crate::core::model::{ProjectId, SessionId};
use crate::core::util::paths;

/// Where probe runs are logged, unless `--project` says otherwise.
pub const HARNESS_PROJECT: &str = "harness";

#[derive(Clone, Default, clap::Args)]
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
                    [&project.cwd, &project.root].map(|folder| paths::real(&folder.join(PROJECT_LOG_ROOT)));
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

    /// A mistyped flag would otherwise look like a project in which all is quiet.
    pub fn warn_if_none_fit(&self, ui: &mut Ui, home: &Home) -> Result<(), CommandError> {
        if self.project.is_some() || self.log_root.is_some() {
            let logs = self.everywhere(home)?;
            if logs.sessions()?.is_empty() {
                ui.warn(LogError::NoSessions(logs.to_string()));
            }
        }
        Ok(())
    }

    /// The sessions named or, with none, the latest or `all` of its project's.
    pub fn sessions(&self, home: &Home, typed: &[String], all: bool) -> Result<Vec<Place>, CommandError> {
        let mut places = Vec::new();
        for id in typed {
            let place = self.session(home, Some(id))?;
            places.extend((!places.contains(&place)).then_some(place));
        }
        if typed.is_empty() {
            // With no session at all, this is the error that says where it looked.
            let latest = self.session(home, None)?;
            places = if all { self.nearby(home)?.sessions()? } else { vec![latest.clone()] };
            places.retain(|place| place.project == latest.project);
        }
        Ok(places)
    }

    /// The logs of the project in the working folder if it has any, and otherwise all.
    pub fn nearby(&self, home: &Home) -> Result<Logs, CommandError> {
        let (all, project) = (self.everywhere(home)?, Project::here(home)?);
        let roots = all.roots.iter().filter(|root| project.has_log_root(home, root)).cloned().collect();
        let near = Logs { roots, ..all.clone() };
        let is_elsewhere = near.roots.is_empty() || (self.project.is_some() && near.sessions()?.is_empty());
        Ok(if is_elsewhere { all } else { near })
    }

    /// The session that `typed` names, or else the latest.
    pub fn session(&self, home: &Home, typed: Option<&str>) -> Result<Place, CommandError> {
        let logs = self.nearby(home)?;
        self.among(&logs, logs.sessions()?, home, typed)
    }

    /// As [`LogArgs::session_anywhere`], but a session whose log has been deleted is still that session.
    pub fn session_or_missing(&self, home: &Home, typed: Option<&str>) -> Result<Place, CommandError> {
        let logs = self.nearby(home)?;
        match self.among(&logs, logs.sessions_or_missing(home)?, home, typed) {
            Err(error) if error.is_not_found() => self.session_anywhere(home, typed),
            found => found,
        }
    }

    fn among(
        &self,
        logs: &Logs,
        mut places: Vec<Place>,
        home: &Home,
        typed: Option<&str>,
    ) -> Result<Place, CommandError> {
        // A project's memory and a probe run are logs too, but no agent's conversation.
        let is_agents = |place: &Place| {
            place.session != SessionId::of_memory() && place.project.as_str() != HARNESS_PROJECT
        };
        if typed.is_none() && places.iter().any(is_agents) {
            places.retain(is_agents);
        }
        match logs.choose(places, typed) {
            Ok(latest) if typed.is_none() => Ok(conversation_around(&latest, logs).unwrap_or(latest)),
            Err(LogError::NotFound { .. }) => Ok(self.everywhere(home)?.session(typed)?),
            found => Ok(found?),
        }
    }
}

/// A wrapped server starts with a session of its own, and joins its agent's only when it is called.
/// Its own, being empty, must not pass for the latest.
fn conversation_around(latest: &Place, logs: &Logs) -> Option<Place> {
    let idle = log::fold::<State>(latest).ok().filter(|state| state.tally.calls == 0)?;
    let others = logs.sessions().ok()?.into_iter().rev().filter(|place| place.project == latest.project);
    let mut states = others.filter_map(|place| Some((log::fold::<State>(&place).ok()?, place)));
    let (busy, place) = states.find(|(state, _)| state.tally.calls > 0)?;
    (busy.calls.recent().next().is_some() && busy.tally.last >= idle.tally.started).then_some(place)
}
