//! The log, which is the only truth: one hash-chained NDJSON file a session, with bulk content in
//! a file beside it. Everything else that Lodestar knows is a fold over it.

mod changed;
mod content;
mod copy;
pub mod event;
mod find;
mod follow;
mod head;
mod line;
mod mark;
mod memory;
mod place;
mod pruning;
mod read;
mod relocate;
mod rules;
mod sandbox;
mod secrecy;
mod snapshot;
pub mod state;
pub mod task;
#[cfg(test)]
mod tests;
mod verify;
mod withhold;
mod write;

use std::path::PathBuf;

pub use content::{Content, ContentReader};
pub use copy::Copied;
pub use event::Event;
pub use find::{Logs, by_prefix};
pub use follow::{Follower, Sink};
pub use head::{check_memory, genesis, is_own};
pub use line::{Damage, Record, Tip};
pub use mark::{Mark, Step};
pub use place::Place;
pub use pruning::{Belongings, Tombstone, Vacant};
pub use read::Reader;
pub use relocate::{discard, move_root};
pub use rules::rules_of;
pub use secrecy::{Secrecy, withheld};
pub use snapshot::{Fold, fold, snapshot};
pub use verify::{Integrity, Verifier, verify};
pub use withhold::{hash_of, withhold};
pub use write::{Locked, Log, Tap, exclude_doors};

use super::approval::signing::KeyError;
use super::model::{SessionId, Time};
use super::util::files::FileError;

#[derive(Debug, thiserror::Error)]
pub enum LogError {
    #[error(transparent)]
    File(#[from] FileError),
    #[error(transparent)]
    Key(#[from] KeyError),
    #[error("{}:{line}: {damage}; run `lodestar log verify`", .path.display())]
    Damaged { path: PathBuf, line: u64, damage: Damage },
    #[error("{} was deleted or cut short while in use; restart the agent to go on", .0.display())]
    Lost(PathBuf),
    #[error(
        "{} was deleted, replaced or cut short, so quarantines may be missing; put it back, or go on \
         without what it held by removing {}", .log.display(), .head.display()
    )]
    MemoryLost { log: PathBuf, head: PathBuf },
    #[error("another process keeps {} locked, so nothing was changed; end it, and try again", .0.display())]
    Busy(PathBuf),
    #[error("content stored in {} is missing or changed; run `lodestar log verify`", .0.display())]
    BadContent(PathBuf),
    #[error("session {session} was pruned at {at}; `lodestar log show memory` has the record")]
    Pruned { session: SessionId, at: Time },
    #[error("{} holds beliefs of pruned sessions that this user's log key did not seal", .0.display())]
    Unsealed(PathBuf),
    #[error("session {0} is another machine's, and only that machine can add to it")]
    Copy(crate::core::model::SessionId),
    #[error("there is no {what} `{typed}`")]
    NotFound { what: &'static str, typed: String },
    #[error("`{typed}` could be more than one {what}: {}", .matches.join(", "))]
    Ambiguous { what: &'static str, typed: String, matches: Vec<String> },
    #[error("no session has been recorded in {0}")]
    NoSessions(String),
}
