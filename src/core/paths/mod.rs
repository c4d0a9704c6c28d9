//! Files as the kernel will see them, whatever spelling a call used.

mod find;
pub mod layout;
mod moved;
mod resolve;
mod set;
#[cfg(test)]
mod tests;

use std::path::PathBuf;

pub use find::MAX_PATHS;
pub use resolve::{Places, below, normal, real};
pub use set::{Located, PathPattern, PathSet};

use super::model::words;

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
}

words!(Access {
    /// Only its name, size or existence is learnt.
    List = "list",
    Read = "read",
    Write = "write",
});
