//! How the commands that read logs find a team's. What they get are local copies, so nothing else
//! about them differs. `--log-root` keeps a command to that folder.

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use crate::commands::logs::LogArgs;
use crate::commands::progress::Progress;
use crate::commands::{CommandError, Ui};
use crate::core::config::{Project, Setup};
use crate::core::firewall::memory::store::Store;
use crate::core::home::Home;
use crate::core::log::{Logs, Place, by_prefix};
use crate::core::model::{ProjectId, Sensitivity, Time};
use crate::team::copies::{Listed, Want};
use crate::team::{Follower, Joined, Team};

/// How many of a team's sessions `log list` shows.
const LISTED: u32 = 100;

struct Membership {
    team: Arc<Team>,
    /// The project in the working folder, if its config shares it.
    project: Option<ProjectId>,
}

/// The team of the project's accepted config, or else the one last joined. A command has one
/// connection, however often it asks.
fn membership(home: &Home) -> Result<Option<&'static Membership>, CommandError> {
    static FOUND: OnceLock<Result<Option<Membership>, String>> = OnceLock::new();
    let find = || -> Result<_, CommandError> {
        let setup = Setup::found(home.clone(), Project::here(home)?).ok();
        let own = setup
            .and_then(|setup| Some((setup.config.persistence.postgres()?.clone(), Some(setup.project_id()))));
        let joined = Joined::latest(home)?.map(|joined| (joined.config, None));
        let Some((config, project)) = own.or(joined) else { return Ok(None) };
        Ok(Some(Membership { team: Team::of(&config, home, Team::PATIENT)?, project }))
    };
    let found = FOUND.get_or_init(|| find().map_err(|error| error.to_string()));
    found.as_ref().map(Option::as_ref).map_err(CommandError::failed)
}

impl LogArgs {
    fn membership(&self, home: &Home) -> Result<Option<&'static Membership>, CommandError> {
        if self.log_root.is_some() { Ok(None) } else { membership(home) }
    }

    /// What is asked for by its id, or waits for a person, is looked for in every project.
    fn listed(
        &self,
        home: &Home,
        want: Want,
        everywhere: bool,
    ) -> Result<Option<(&'static Team, Vec<Listed>)>, CommandError> {
        let Some(Membership { team, project }) = self.membership(home)? else { return Ok(None) };
        let is_nearby = !everywhere && matches!(want, Want::Latest(_) | Want::Since(_));
        Ok(Some((team, team.list(want, self.project.as_ref().or(project.as_ref().filter(|_| is_nearby)))?)))
    }

    /// Fresh copies of other machines' logs. With no team there are none.
    pub fn fetch(&self, home: &Home, want: Want) -> Result<Logs, CommandError> {
        let mut roots = Vec::new();
        if let Some((team, listed)) = self.listed(home, want, false)? {
            for log in listed {
                roots.push(team.copy(log, false)?.root);
            }
        }
        Ok(Logs { roots, project: self.project.clone() })
    }

    /// The session that `typed` names, or else all of the project's, with every row read again.
    pub fn fetch_afresh(&self, home: &Home, typed: Option<&str>) -> Result<Vec<Place>, CommandError> {
        let want = typed.map_or(Want::Since(Time::default()), Want::Session);
        let Some((team, mut listed)) = self.listed(home, want, false)? else { return Ok(Vec::new()) };
        if typed.is_some() && !listed.is_empty() {
            let chosen = self.choose(&listed, typed)?;
            listed.retain(|log| log.place == chosen);
        }
        let (mut progress, total, mut places) =
            (Progress::new("Fetching sessions"), listed.len() as u64, Vec::new());
        for log in listed {
            places.push(team.copy(log, true)?);
            progress.reach(places.len() as u64, total);
        }
        Ok(places)
    }

    fn choose(&self, listed: &[Listed], typed: Option<&str>) -> Result<Place, CommandError> {
        if let Some(typed) = typed.filter(|typed| typed.contains('/')) {
            let named = listed.iter().map(|log| (log.full_name(), &log.place));
            return Ok(by_prefix("session", typed, named, |(name, _)| name)?.1.clone());
        }
        // Machines may use one fixed session id, which alone means the latest.
        let latest = listed.iter().map(|log| ((&log.place.project, &log.place.session), log.place.clone()));
        let places = latest.collect::<BTreeMap<_, _>>().into_values().collect();
        let chosen = Logs { roots: Vec::new(), project: self.project.clone() }.choose(places, typed)?;
        let is_namesake = |log: &&Listed| log.place != chosen && log.place.session == chosen.session;
        if let Some(earlier) = listed.iter().rfind(is_namesake) {
            Ui::new().note(format_args!(
                "This is the latest session with that id. `{}` is the one before; `lodestar log list` names others.",
                earlier.full_name()
            ));
        }
        Ok(chosen)
    }

    /// As [`LogArgs::session`], and then among the team's.
    pub fn session_anywhere(&self, home: &Home, typed: Option<&str>) -> Result<Place, CommandError> {
        let missing = match self.session(home, typed) {
            Err(error) if error.is_not_found() => error,
            found => return found,
        };
        let found = self.listed(home, typed.map_or(Want::Latest(1), Want::Session), false)?;
        let Some((team, listed)) = found.filter(|(_, listed)| !listed.is_empty()) else {
            return Err(missing);
        };
        let chosen = self.choose(&listed, typed)?;
        Ok(team.copy(listed.into_iter().find(|log| log.place == chosen).ok_or(missing)?, false)?)
    }

    /// As [`LogArgs::nearby`], with the team's sessions that were active since then.
    pub fn nearby_since(&self, home: &Home, since: Time) -> Result<Logs, CommandError> {
        let mut logs = self.nearby(home)?;
        logs.roots.extend(self.fetch(home, Want::Since(since))?.roots);
        Ok(logs)
    }

    /// The team's latest sessions, without fetching them.
    pub fn list_team(&self, home: &Home, everywhere: bool) -> Result<Vec<Listed>, CommandError> {
        Ok(self.listed(home, Want::Latest(LISTED), everywhere)?.map(|(_, listed)| listed).unwrap_or_default())
    }

    /// The team's beliefs, for a session of a project that shares them.
    pub fn store(&self, home: &Home, session: &Place) -> Option<Arc<dyn Store>> {
        let Membership { team, project } = self.membership(home).ok()??;
        (session.is_copy(home) || project.as_ref() == Some(&session.project))
            .then(|| team.store(session, Sensitivity::Secret).ok())?
    }

    /// Keeps copies of the team's logs up to date: see [`Follower::start`].
    pub fn follow(&self, home: &Home, latest: u32, chosen: Option<Place>) -> Option<Follower> {
        let membership = self.membership(home).inspect_err(warn_left_out).ok()??;
        Some(Follower::start(Arc::clone(&membership.team), self.project.clone(), latest, chosen))
    }
}

/// Adds a follower's copies to `logs`.
pub fn add_followed(follower: Option<&Follower>, logs: &mut Logs) {
    let Some(follower) = follower else { return };
    follower.take_trouble().inspect(warn_left_out);
    logs.roots.extend(follower.roots());
}

fn warn_left_out(why: &impl std::fmt::Display) {
    Ui::new().warn(format_args!("other machines are left out for now: {why}"));
}

/// Passes on what was just signed, if the call is held on another machine.
pub fn post_answers(session: &Place, home: &Home) -> Result<(), CommandError> {
    if !session.is_copy(home) {
        return Ok(());
    }
    let posted = membership(home)?.map_or(Ok(()), |membership| membership.team.post_answers(session));
    posted.map_err(|error| CommandError::from(error).hint("the answer may not have been sent; give it again"))
}
