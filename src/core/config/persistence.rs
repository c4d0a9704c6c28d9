//! The `persistence` key, and all that the core knows of a team's database.

use std::sync::{Arc, OnceLock};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::core::approval::signing::PublicKey;
use crate::core::firewall::memory::store::Store;
use crate::core::home::Home;
use crate::core::log::Place;
use crate::core::model::{ActorId, Sensitivity};

/// Where logs and beliefs go besides this machine.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(tag = "backend", rename_all = "snake_case", deny_unknown_fields)]
pub enum Persistence {
    /// Nowhere. This is the default.
    #[serde(alias = "local")]
    Memory {},
    /// To a PostgreSQL database that a team shares.
    Postgres(Postgres),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Postgres {
    /// The environment variable that holds the connection string.
    connection_string_env: Variable,
    /// Content more sensitive than this stays on its machine. By default, `internal`.
    #[serde(default)]
    pub sensitivity_ceiling: Sensitivity,
    /// The machines whose observations count as observed here. `lodestar team status` prints one's entry.
    #[serde(default)]
    pub trusted_hosts: Vec<TrustedHost>,
}

/// A machine, by the key that signs its logs.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct TrustedHost {
    pub name: ActorId,
    pub public_key: PublicKey,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
struct Variable(String);

impl TryFrom<String> for Variable {
    type Error = &'static str;

    /// The mistake to expect is the connection string itself, so the text is not repeated.
    fn try_from(name: String) -> Result<Self, Self::Error> {
        let is_name =
            !name.is_empty() && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
        is_name
            .then_some(Self(name))
            .ok_or("give the name of an environment variable, such as LODESTAR_DATABASE")
    }
}

/// What reaches a team's database. A program that has one says so with [`Persistence::serve_with`].
pub trait TeamClient: Sync {
    /// Does not connect.
    fn enrol(&self, config: &Postgres, home: &Home, place: &Place) -> Result<Box<dyn Enrolled>, TeamFault>;
    /// The password in the connection string, which is masked wherever it appears.
    fn password(&self, config: &Postgres, home: &Home) -> Option<String>;
}

/// A session whose log is mirrored to a team's database.
pub trait Enrolled: Send {
    fn fits(&self, persistence: &Persistence, place: &Place) -> bool;
    /// Starts the mirror again if it has died.
    fn tend(&mut self);
    /// Waits, though not for long, until the database has the whole log.
    fn flush(&self) -> Result<(), TeamFault>;
    /// The team's beliefs, beside the project's own.
    fn store(&self, sensitivity: Sensitivity) -> Result<Arc<dyn Store>, TeamFault>;
}

#[derive(Debug, thiserror::Error)]
#[error(transparent)]
pub struct TeamFault(pub Box<dyn std::error::Error + Send + Sync>);

static CLIENT: OnceLock<&'static dyn TeamClient> = OnceLock::new();

impl Default for Persistence {
    fn default() -> Self {
        Self::Memory {}
    }
}

impl Persistence {
    /// From now on, this process reaches databases through `client`.
    pub fn serve_with(client: &'static dyn TeamClient) {
        let _ = CLIENT.set(client);
    }

    /// None unless sessions are shared. Without a client they cannot be, so no session opens.
    pub fn enrol(&self, home: &Home, place: &Place) -> Result<Option<Box<dyn Enrolled>>, TeamFault> {
        let Some(config) = self.postgres() else { return Ok(None) };
        let missing = || TeamFault("`persistence` needs this crate's default features".into());
        CLIENT.get().ok_or_else(missing)?.enrol(config, home, place).map(Some)
    }

    pub fn password(&self, home: &Home) -> Option<String> {
        CLIENT.get()?.password(self.postgres()?, home)
    }

    pub fn postgres(&self) -> Option<&Postgres> {
        match self {
            Self::Memory {} => None,
            Self::Postgres(postgres) => Some(postgres),
        }
    }

    /// Why an agent that is started from this environment would have the connection string, if it would.
    pub fn exposure(&self) -> Option<String> {
        let variable =
            self.variable().filter(|name| std::env::var_os(name).is_some_and(|value| !value.is_empty()))?;
        Some(format!("${variable} is set, so an agent's commands can read the team's connection string"))
    }

    /// The variable that nothing governed may be given.
    pub fn variable(&self) -> Option<&str> {
        self.postgres().map(Postgres::variable)
    }
}

impl Postgres {
    /// The defaults, with the connection string in `variable`.
    pub fn in_variable(variable: &str) -> Result<Self, &'static str> {
        let connection_string_env = variable.to_owned().try_into()?;
        Ok(Self {
            connection_string_env,
            sensitivity_ceiling: Sensitivity::default(),
            trusted_hosts: Vec::new(),
        })
    }

    pub fn variable(&self) -> &str {
        &self.connection_string_env.0
    }
}
