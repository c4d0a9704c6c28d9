//! The records of a sandbox.

use std::fmt;
use std::net::IpAddr;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::core::model::hosts::Network;
use crate::core::model::{ActionId, Effect, Finding, ServerName};
use crate::core::scan::Scanned;
use crate::core::util::text::{count, size};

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
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub limits: Option<Limits>,
}

/// The sandbox's first process watches these, and kills a command that takes the sandbox past one.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Limits {
    pub processes: u64,
    pub threads: u64,
    /// In bytes.
    pub memory: u64,
    /// The number past which the kernel itself starts no thread or process, if it has one for this sandbox.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub kernel_threads: Option<u64>,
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
        )?;
        self.limits.iter().try_for_each(|limits| {
            write!(f, "; watched for more than {} processes or {}", limits.processes, size(limits.memory))
        })
    }
}

/// One attempt to reach a host. It is recorded before anything is sent.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Connection {
    pub host: String,
    pub port: u16,
    /// What the name resolved to, if it was looked up.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub addresses: Vec<IpAddr>,
    pub verdict: Effect,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub finding: Option<Finding>,
}

impl fmt::Display for Connection {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}:{}", self.verdict, self.host, self.port)?;
        self.finding.iter().try_for_each(|finding| write!(f, ": {}", finding.reason))
    }
}

/// A command was started in a sandbox.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SandboxEntered {
    pub command: String,
    pub enforced: Enforced,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub occupant: Option<Occupant>,
}

/// What runs in a sandbox.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Occupant {
    /// A whole agent, with all that it starts.
    Agent,
    /// The commands of a conversation, whose client stays outside.
    Commands,
    Server(ServerName),
}

/// A client's command is about to start in its conversation's sandbox, or outside it on a signature.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SandboxRan {
    /// `None` for a command that no hook is known to have judged.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub action: Option<ActionId>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub outside: bool,
}

impl fmt::Display for SandboxRan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.action {
            Some(action) => write!(f, "action {action}")?,
            None => f.write_str("a command that no hook announced")?,
        }
        f.write_str(if self.outside { " runs outside the sandbox" } else { " runs confined" })
    }
}

/// What was masked in a command's output on its way out. The call's `action.completed` repeats it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Masked {
    pub action: ActionId,
    pub scan: Scanned,
}

/// A sandbox's command ended, and with it all that it had started.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SandboxLeft {
    pub ended: String,
    /// The new names of files that it left for something outside to obey.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub set_aside: Vec<String>,
}
