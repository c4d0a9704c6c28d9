//! Which agents' commands `init` has start in a sandbox.

use clap::ValueEnum as _;

use super::hooks::is_confined;
use super::{InstallError, Journal, Plan};
use crate::core::home::Home;
use crate::core::util::paths::Places;
use crate::hooks::Client;
use crate::hooks::settings::App;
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
        let agents: Vec<_> = apps.iter().filter_map(|app| app.client()).collect();
        for name in agents.iter().map(|client| client.name()) {
            match choice {
                Some(true) => drop(journal.unconfined.remove(name)),
                Some(false) => drop(journal.unconfined.insert(name.to_owned())),
                None => {}
            }
        }
        let works = choice != Some(false) && Sandbox::check_system().is_ok();
        let (confined, mut ended): (Vec<_>, Vec<_>) = agents.into_iter().partition(|client| {
            works && client.can_be_confined() && !journal.unconfined.contains(client.name())
        });
        ended.iter().try_for_each(|client| journal.plan_unconfining(*client, home, plan))?;
        let is_whole = works && ended.is_empty();
        ended.retain(|client| is_confined(*client, &home.places()));
        Ok(Self { confined, ended, is_whole })
    }

    pub fn covers(&self, app: App) -> bool {
        app.client().is_some_and(|client| self.confined.contains(&client))
    }
}
