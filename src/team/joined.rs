//! What `team join` keeps.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::{Address, TeamError};
use crate::core::config::Postgres;
use crate::core::home::Home;
use crate::core::model::{ActorId, Time};
use crate::core::util::files::{self, FileError, Format};

/// A connection string kept in the user's home, where no governed call can read it.
#[derive(Serialize, Deserialize)]
pub struct Joined {
    format: Format<1>,
    pub config: Postgres,
    connection_string: String,
    at: Time,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) person: Option<ActorId>,
}

impl Joined {
    /// Every project that names the variable would follow it to another database, so that is refused.
    pub fn keep(
        config: &Postgres,
        address: &Address,
        person: Option<ActorId>,
        home: &Home,
    ) -> Result<(), TeamError> {
        let path = Self::path(config.variable(), home);
        let kept = match files::read_json::<Self>(&path) {
            Err(error) if error.is_other_format() => return Err(error.into()),
            // Joining again mends a damaged one.
            read => read.ok().flatten(),
        };
        let person = person.or_else(|| kept.as_ref()?.person.clone());
        let kept = kept.and_then(|kept| kept.address());
        if let Some(kept) = kept.filter(|kept| kept.id() != address.id()) {
            return Err(TeamError::Taken {
                variable: config.variable().to_owned(),
                database: kept.to_string(),
            });
        }
        let joined = Self {
            format: Format,
            config: config.clone(),
            connection_string: address.reveal().to_owned(),
            at: Time::now(),
            person,
        };
        Ok(files::write_json(&path, &joined)?)
    }

    pub(super) fn connection_string(variable: &str, home: &Home) -> Result<Option<String>, FileError> {
        Ok(Self::read(variable, home)?.map(|joined| joined.connection_string))
    }

    pub(super) fn read(variable: &str, home: &Home) -> Result<Option<Self>, FileError> {
        files::read_json(&Self::path(variable, home))
    }

    /// Returns whether anything was kept.
    pub fn forget(config: &Postgres, home: &Home) -> Result<bool, FileError> {
        files::remove(&Self::path(config.variable(), home))
    }

    /// The team that this user joined last.
    pub fn latest(home: &Home) -> Result<Option<Self>, FileError> {
        Ok(Self::all(home)?.into_iter().max_by_key(|joined| joined.at))
    }

    pub(super) fn all(home: &Home) -> Result<Vec<Self>, FileError> {
        let mut all = Vec::new();
        for path in files::list(&Self::folder(home))? {
            all.extend(files::read_json::<Self>(&path)?);
        }
        Ok(all)
    }

    pub(super) fn address(&self) -> Option<Address> {
        Address::parse(&self.connection_string).ok()
    }

    fn folder(home: &Home) -> PathBuf {
        home.team().join("joined")
    }

    fn path(variable: &str, home: &Home) -> PathBuf {
        Self::folder(home).join(format!("{variable}.json"))
    }
}
