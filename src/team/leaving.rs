//! Leaving a team. Its orders are forgotten, and a mirror that still runs hears no more of them.

use std::collections::BTreeSet;
use std::path::PathBuf;

use super::orders::{HEARD, Heard, take_turn};
use super::{Address, Joined, Team, TeamError};
use crate::core::config::Postgres;
use crate::core::home::Home;
use crate::core::home::stop::TeamStop;
use crate::core::util::files::{self, FileError};

/// In a team's folder, from when it is left until its connection string is given again.
const LEFT: &str = "left";

/// What this machine keeps of a team. It needs no connection string.
pub struct Membership<'a> {
    home: &'a Home,
    id: String,
}

impl<'a> Membership<'a> {
    /// Those that `config`'s variable stands for. If it stands for none, those whose stop is in force though
    /// their connection string is gone.
    pub fn of(config: Option<&Postgres>, home: &'a Home) -> Result<Vec<Self>, TeamError> {
        let mut ids = BTreeSet::new();
        if let Some(variable) = config.map(Postgres::variable) {
            let kept = Joined::read(variable, home).ok().flatten().and_then(|joined| joined.address());
            ids.extend(Address::find(variable, home).ok().iter().chain(&kept).map(Address::id));
        }
        if ids.is_empty() {
            let joined = Joined::all(home).unwrap_or_default();
            let joined: Vec<_> = joined.iter().filter_map(|joined| Some(joined.address()?.id())).collect();
            let stops = files::list(&home.team_stops())?;
            let stopped = stops.iter().filter_map(|stop| Some(stop.file_name()?.to_str()?.to_owned()));
            ids.extend(stopped.filter(|id| !joined.contains(id)));
        }
        Ok(ids.into_iter().map(|id| Self { home, id }).collect())
    }

    /// Orders that cannot be read may hold a stop.
    pub fn is_stopped(&self) -> bool {
        self.home.team_stops().join(&self.id).exists()
            || files::read_json::<Heard>(&self.folder().join(HEARD))
                .map_or(true, |heard| heard.is_some_and(|heard| heard.stop().is_some()))
    }

    pub fn end(&self) -> Result<(), TeamError> {
        let (folder, _turn) = (self.folder(), take_turn(&self.folder())?);
        files::write_json(&folder.join(LEFT), &true)?;
        files::remove(&folder.join(HEARD))?;
        Ok(TeamStop::set(self.home, &self.id, None)?)
    }

    fn folder(&self) -> PathBuf {
        self.home.team().join(&self.id)
    }
}

impl Team {
    pub(super) fn is_left(&self) -> bool {
        self.folder().join(LEFT).exists()
    }

    /// Whoever has the connection string again is bound again.
    pub(super) fn come_back(&self) -> Result<(), FileError> {
        if self.is_left() { files::remove(&self.folder().join(LEFT)).map(drop) } else { Ok(()) }
    }
}
