//! A look into code in other languages. It finds what is written plainly, and proves nothing.

pub mod database;
pub mod patch;
pub mod script;
pub mod sed;

use super::Risk;
use super::catalogue::Role;

/// Something that a script plainly does.
pub enum Act {
    Shell(String),
    /// More code in the same language.
    Script(String),
    Run(Vec<String>),
    File(String, Role),
    Request {
        url: String,
        sends: bool,
    },
    Risk(Risk, String),
}
