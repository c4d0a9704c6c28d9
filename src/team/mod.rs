//! One PostgreSQL database that a team's machines share.
//!
//! The local log stays the truth. A door only enrols its session in an [`outbox`]; a [`mirror`] sends
//! what the log gains and brings back answers. Readers work on [`copies`], which are ordinary logs.
//! The mirror also brings the [`orders`] of approvers, and keeps this machine on the [`roster`].
//! Nothing that comes from the database is believed until it has been checked.

mod address;
mod answers;
mod beliefs;
pub mod copies;
mod copy;
mod database;
mod enrolment;
mod feed;
mod follower;
mod host;
mod joined;
mod leaving;
pub mod mirror;
pub mod orders;
pub mod outbox;
pub mod roster;
mod schema;

use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

pub use address::Address;
pub use enrolment::{Enrolment, PostgresClient};
pub use follower::Follower;
pub use host::Host;
pub use joined::Joined;
pub use leaving::Membership;
pub use outbox::is_unsent;
pub use schema::VERSION as SCHEMA_VERSION;

use crate::core::approval::signing::KeyError;
use crate::core::config::{ConfigError, Postgres};
use crate::core::firewall::memory::MemoryError;
use crate::core::home::Home;
use crate::core::home::account::Account;
use crate::core::log::LogError;
use crate::core::model::ActorId;
use crate::core::util::files::{FileError, OtherFormat};
use database::Database;

#[derive(Debug, thiserror::Error)]
pub enum TeamError {
    #[error(
        "`persistence` takes its connection string from ${0}, which is not set; set it, or keep it out of the agent's reach with `{0}=… lodestar team join`"
    )]
    Unset(String),
    #[error("${variable} is not a usable PostgreSQL connection string: {why}")]
    Address { variable: String, why: String },
    #[error(
        "${variable} already stands for {database}, and the projects that use it would start sending to this database; give this team another variable, or if that database has moved, run `lodestar team leave --url-env {variable}` first"
    )]
    Taken { variable: String, database: String },
    #[error("the team's database cannot be reached: {0}")]
    Unreachable(String),
    #[error("the team's database refused: {0}")]
    Refused(String),
    #[error(
        "the team's database has schema version {0}, and this Lodestar knows up to {SCHEMA_VERSION}; upgrade Lodestar"
    )]
    Newer(i32),
    #[error(
        "the team's database needs schema version {SCHEMA_VERSION}, which this role may not create; run `lodestar team status` once as the database's owner"
    )]
    NotMigrated,
    #[error(
        "the team's database is not the one that this machine first saw there, so stops and revocations do not pass; if it was made anew, run `lodestar team join`"
    )]
    Replaced,
    #[error("the team's database has records that {} no longer has; run `lodestar log verify`", .0.display())]
    Diverged(PathBuf),
    #[error("the team's database has a session that cannot be read, since {0}")]
    OtherFormat(OtherFormat),
    #[error("a row cannot be encoded: {0}")]
    Encoding(#[from] serde_json::Error),
    #[error(transparent)]
    Log(#[from] LogError),
    #[error(transparent)]
    Config(#[from] ConfigError),
    #[error(transparent)]
    File(#[from] FileError),
    #[error(transparent)]
    Key(#[from] KeyError),
    #[error(transparent)]
    Memory(#[from] MemoryError),
}

/// This machine's place in a team. It connects when it is first asked for something, and again
/// after a failure.
pub struct Team {
    pub config: Postgres,
    pub address: Address,
    pub home: Home,
    /// How long one statement may take.
    patience: Duration,
    connection: Mutex<Option<Arc<Database>>>,
}

impl Team {
    /// For an agent that waits for the answer.
    pub const BRIEF: Duration = Duration::from_secs(5);
    /// For the largest record, over a slow link.
    pub const PATIENT: Duration = Duration::from_secs(120);

    /// Fails if the connection string is missing or malformed.
    pub fn of(config: &Postgres, home: &Home, patience: Duration) -> Result<Arc<Self>, TeamError> {
        let team = Self::at(Address::find(config.variable(), home)?, config.clone(), home.clone(), patience);
        team.come_back()?;
        Ok(team)
    }

    pub fn at(address: Address, config: Postgres, home: Home, patience: Duration) -> Arc<Self> {
        Arc::new(Self { config, address, home, patience, connection: Mutex::default() })
    }

    /// Connects and brings the schema up to date.
    pub fn check(&self) -> Result<(), TeamError> {
        self.database().map(drop)
    }

    pub fn host(&self) -> Result<Host, TeamError> {
        Host::new(&self.home, &self.config.trusted_hosts)
    }

    /// The name that was given to `team join`, or else the account's.
    fn person(&self) -> Option<ActorId> {
        let named = Joined::read(self.config.variable(), &self.home).ok().flatten().and_then(|it| it.person);
        named.or_else(|| Some(Account::current()?.name))
    }

    fn database(&self) -> Result<Arc<Database>, TeamError> {
        let mut kept = lock(&self.connection);
        if let Some(database) = kept.as_ref().filter(|database| database.is_open()) {
            return Ok(Arc::clone(database));
        }
        *kept = None;
        let database = Database::connect(&self.address, self.patience)?;
        schema::migrate(&database)?;
        Ok(Arc::clone(kept.insert(Arc::new(database))))
    }

    /// Where this machine keeps what concerns the database.
    fn folder(&self) -> PathBuf {
        self.home.team().join(self.address.id())
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
