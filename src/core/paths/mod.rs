//! Files as the kernel will see them, whatever spelling a call used.

mod resolve;

use std::path::PathBuf;

pub use resolve::{Places, normal, real};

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

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Access {
    /// Only its name, size or existence is learnt.
    List,
    Read,
    Write,
}
