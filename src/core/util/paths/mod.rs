//! Files as the kernel will see them, whatever spelling a call used.

mod find;
pub mod glob;
pub mod layout;
mod moved;
mod resolve;
mod search;
mod set;
#[cfg(test)]
mod tests;
mod trees;
mod zone;

use std::path::PathBuf;

pub use find::MAX_PATHS;
pub use resolve::{Places, below, normal, real};
pub use search::Search;
pub use set::{Located, PathPattern, PathSet};
pub use zone::Zone;

use super::words;

/// A file or folder that a call names.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Touch {
    /// Absolute, with `~`, `.` and `..` worked out but links not followed.
    pub named: PathBuf,
    /// Where that leads once links are followed.
    pub real: PathBuf,
    pub access: Access,
    /// Whether everything beneath it is reached too, as by a recursive copy, move or delete.
    pub recursive: bool,
    pub manner: Manner,
}

/// What a write does to whatever is there already.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Manner {
    /// It may change or replace it. This is assumed unless more is known.
    Changes,
    /// It only makes what is not there, as `mkdir` does.
    Adds,
    /// It takes the name away, and follows no link to do so.
    Removes,
}

words!(Access {
    /// Only its name, size or existence is learnt.
    List = "list",
    Read = "read",
    Write = "write",
});
