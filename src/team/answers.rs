//! Carrying signed answers from an approver's machine to the door's. Both ends are ordinary mailboxes,
//! so the door checks an answer from the database exactly as it checks any other.

use std::path::Path;

use tokio_postgres::Row;

use super::database::Database;
use super::feed::HOLDS;
use super::{Team, TeamError};
use crate::core::approval::mailbox;
use crate::core::log::{Copied, Place};
use crate::core::util::files;

/// Notified when an answer is posted.
pub const ANSWERS: &str = "lodestar_answers";

/// Marks the letters in a mailbox that came from the database.
const FETCHED: &str = "team";

impl Team {
    /// Posts the answers that were left in a copy's mailbox. One that cannot be posted is discarded,
    /// so that it does not pass for given.
    pub fn post_answers(&self, copy: &Place) -> Result<(), TeamError> {
        let Some(Copied { row, .. }) = Copied::of(copy, &self.home)? else { return Ok(()) };
        let letters = mailbox::read(&copy.mailbox())?.into_iter().filter(|letter| !is_fetched(&letter.path));
        let mut texts = Vec::new();
        for letter in letters {
            texts.extend(letter.content.ok().map(|signed| serde_json::to_string(&signed)).transpose()?);
            files::remove(&letter.path)?;
        }
        let post = "with posted as (insert into lodestar.answers (log, letter) select $1, unnest($2::text[]))
                    select pg_notify($3, ''), pg_notify($4, '')";
        self.database()?.query(post, &[&row, &texts, &ANSWERS, &HOLDS]).map(drop)
    }
}

/// Puts the answers that are waiting for these logs in their mailboxes.
pub fn deliver(database: &Database, logs: &[(i64, &Place)]) -> Result<(), TeamError> {
    let ids: Vec<_> = logs.iter().map(|(id, _)| *id).collect();
    let waiting = "select id, left(letter, 65536), log from lodestar.answers
                   where log = any($1) and not delivered order by id limit 64";
    let mut delivered = Vec::<i64>::new();
    for row in database.query(waiting, &[&ids])? {
        let log: i64 = row.try_get(2)?;
        logs.iter().find(|(id, _)| *id == log).map_or(Ok(()), |(_, place)| put(&row, place))?;
        delivered.push(row.try_get(0)?);
    }
    if !delivered.is_empty() {
        database.query("update lodestar.answers set delivered = true where id = any($1)", &[&delivered])?;
    }
    Ok(())
}

/// Shows a copy's readers the answers that its door may not have recorded yet.
pub fn fetch(database: &Database, log: i64, copy: &Place) -> Result<(), TeamError> {
    let latest =
        "select id, left(letter, 65536) from lodestar.answers where log = $1 order by id desc limit 256";
    database.query(latest, &[&log])?.iter().try_for_each(|row| put(row, copy))
}

fn put(row: &Row, place: &Place) -> Result<(), TeamError> {
    let (id, letter): (i64, &str) = (row.try_get(0)?, row.try_get(1)?);
    // A mailbox is read in the order of its names.
    let path = place.mailbox().join(format!("_{id:019}.{FETCHED}"));
    if !path.exists() && !letter.is_empty() {
        files::replace(&path, letter.as_bytes())?;
    }
    Ok(())
}

fn is_fetched(letter: &Path) -> bool {
    letter.extension() == Some(FETCHED.as_ref())
}
