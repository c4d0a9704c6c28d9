//! What the kernel was found to enforce.

use std::fmt;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::Network;
use crate::core::text::count;

/// Made inside the sandbox, by trying its limits before the command starts.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Enforced {
    /// The version of Landlock's interface that is in force.
    pub landlock: u32,
    /// Whether a filtered system call was refused.
    pub seccomp: bool,
    /// The namespaces that differ from those outside.
    pub namespaces: Vec<String>,
    pub network: Network,
    /// Where writes last.
    pub writable: Vec<PathBuf>,
    /// Where writes are dropped at the end.
    pub scratch: Vec<PathBuf>,
    /// The keys, credentials and sockets that were tried, and found to be out of reach.
    pub hidden: Vec<PathBuf>,
}

impl fmt::Display for Enforced {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let writable: Vec<_> = self.writable.iter().map(|path| path.to_string_lossy()).collect();
        write!(
            f,
            "writable: {}; network: {}; {} hidden; enforced by Landlock {}, seccomp and {} namespaces",
            if writable.is_empty() { "nothing".to_owned() } else { writable.join(", ") },
            self.network,
            count(self.hidden.len(), "path"),
            self.landlock,
            self.namespaces.join(", ")
        )
    }
}
