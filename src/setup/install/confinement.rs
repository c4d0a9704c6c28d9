//! Which agents' commands `init` has start in a sandbox.

use clap::ValueEnum as _;

use super::hooks::is_confined;
use super::{InstallError, Journal, Plan, shells};
use crate::core::home::Home;
use crate::core::util::paths::Places;
use crate::hooks::settings::App;
use crate::hooks::{Client, managed};
use crate::sandbox::Sandbox;

pub struct Confinement {
    confined: Vec<Client>,
    /// Those that have been confined until now, and will not be.
    pub ended: Vec<Client>,
    /// Whether every agent's commands are, so that none can read a key.
    pub is_whole: bool,
}

impl Confinement {
    /// Whether any agent's commands are confined now.
    pub fn is_set_up(places: &Places) -> bool {
        Client::value_variants().iter().any(|client| is_confined(*client, places))
    }

    /// Tries the sandbox. `choice` is whether the user now asks for it or against it, and is remembered.
    pub fn plan(
        apps: &[App],
        choice: Option<bool>,
        home: &Home,
        journal: &mut Journal,
        plan: &mut Plan,
    ) -> Result<Self, InstallError> {
        let works = choice != Some(false) && Sandbox::check_system().is_ok();
        let (confined, mut ended) = partition(apps, choice, journal, |_| works);
        ended.iter().try_for_each(|client| journal.plan_undo_of(&shells::paths(*client, home), plan))?;
        let places = home.places();
        // What an administrator has set up stays.
        ended.retain(|client| managed::installed(*client).is_none() || !is_confined(*client, &places));
        let is_whole = works && ended.is_empty();
        ended.retain(|client| is_confined(*client, &places));
        Ok(Self { confined, ended, is_whole })
    }

    /// For every user. An image is often built where there can be no sandbox, so one that is asked for, now
    /// or earlier, is not tried.
    pub fn plan_managed(
        apps: &[App],
        choice: Option<bool>,
        journal: &mut Journal,
        plan: &mut Plan,
    ) -> Result<Self, InstallError> {
        let works =
            choice.map_or_else(|| Sandbox::check_system().is_ok(), |it| it && cfg!(target_os = "linux"));
        let was =
            |client| managed::installed(client).is_some() && is_confined(client, &managed::site().places());
        let (confined, mut ended) = partition(apps, choice, journal, |client| works || was(client));
        ended.iter().try_for_each(|client| journal.plan_undo_of(&shells::managed_paths(*client), plan))?;
        let is_whole = ended.is_empty();
        ended.retain(|client| was(*client));
        Ok(Self { confined, ended, is_whole })
    }

    pub fn covers(&self, app: App) -> bool {
        app.client().is_some_and(|client| self.confined.contains(&client))
    }
}

/// Remembers the `choice`, and returns the agents that are to be confined, and the others.
fn partition(
    apps: &[App],
    choice: Option<bool>,
    journal: &mut Journal,
    works: impl Fn(Client) -> bool,
) -> (Vec<Client>, Vec<Client>) {
    let agents = apps.iter().filter_map(|app| app.client());
    for name in agents.clone().map(Client::name) {
        match choice {
            Some(true) => drop(journal.unconfined.remove(name)),
            Some(false) => drop(journal.unconfined.insert(name.to_owned())),
            None => {}
        }
    }
    agents.partition(|it| works(*it) && it.can_be_confined() && !journal.unconfined.contains(it.name()))
}
