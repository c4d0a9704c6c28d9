//! An approver's word that something in one session can be relied on.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::signing::Statement;
use crate::core::model::{ProjectId, SessionId, Time};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Vouch {
    pub project: ProjectId,
    pub session: SessionId,
    pub subject: Vouched,
    pub at: Time,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub enum Vouched {
    /// An address, a link or a name, as if the user's prompt had it.
    Value(String),
    /// A tool, a file, a URL or an action, whose results then count as trusted.
    Source(String),
    /// What a sentinel made of the records before this one is harmless.
    Cleared { sentinel: String, before: u64 },
}

impl Statement for Vouch {
    const KIND: &'static str = "vouch@1";
}

impl fmt::Display for Vouched {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Value(value) => write!(f, "vouched for `{value}`"),
            Self::Source(source) => write!(f, "vouched for what `{source}` says"),
            Self::Cleared { sentinel, .. } => write!(f, "cleared {sentinel}"),
        }
    }
}
