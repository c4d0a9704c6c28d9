//! The database's tables, by version. A migration that has been released is never edited.

use tokio_postgres::error::SqlState;

use super::TeamError;
use super::database::Database;

const MIGRATIONS: &[&str] = &[include_str!("migrations/1.sql"), include_str!("migrations/2.sql")];
pub const VERSION: i32 = MIGRATIONS.len() as i32;

/// Of machines that start together, one migrates while the rest wait, and they then find nothing to
/// do. The key is "lodestar" in ASCII.
const BEGIN: &str = "begin isolation level read committed; select pg_advisory_xact_lock(7813573952417259890)";

/// Brings the schema up to date, wholly or not at all. One that is up to date needs no privilege
/// but to read its version. After an error the connection must be dropped.
pub fn migrate(database: &Database) -> Result<(), TeamError> {
    if version(database)? == VERSION {
        return Ok(());
    }
    database.run(BEGIN)?;
    let applied = version(database)?;
    for (version, sql) in (1..).zip(MIGRATIONS).filter(|(version, _)| *version > applied) {
        match database.attempt(&format!("{sql}; insert into lodestar.migrations values ({version})"))? {
            Err(error) if error.code() == Some(&SqlState::INSUFFICIENT_PRIVILEGE) => {
                return Err(TeamError::NotMigrated);
            }
            done => done?,
        }
    }
    database.run("commit")
}

fn version(database: &Database) -> Result<i32, TeamError> {
    let table = "select from pg_catalog.pg_class c join pg_catalog.pg_namespace n on n.oid = c.relnamespace
                 where n.nspname = 'lodestar' and c.relname = 'migrations'";
    if database.query(table, &[])?.is_empty() {
        return Ok(0);
    }
    let rows = database.query("select version from lodestar.migrations order by 1 desc limit 1", &[])?;
    match rows.first().map(|row| row.try_get(0)).transpose()?.unwrap_or(0) {
        newer if newer > VERSION => Err(TeamError::Newer(newer)),
        known => Ok(known),
    }
}
