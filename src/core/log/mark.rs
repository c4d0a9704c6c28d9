//! A call that may turn out to be the start of a suspect sequence.

use serde::{Deserialize, Serialize};

use super::Place;
use crate::core::model::{ActionId, Time};
use crate::core::util::words;

words!(
    /// Each word is also the rule of the finding by which the gate sets the mark.
    Step {
        /// A file of secrets was read.
        SecretRead = "secret-read",
        /// One of the user's files outside the project was read.
        PrivateRead = "private-read",
        /// What such a file held was put in another.
        Staged = "staged",
        Downloaded = "downloaded",
        /// The same, once untrusted content has been read, from a link that no person chose.
        Unchosen = "unchosen-download",
        /// Memory was asked for what it has not verified.
        Recalled = "unverified-recall",
    }
);

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Mark {
    pub step: Step,
    pub action: ActionId,
    /// The file, or the query.
    pub subject: String,
    pub seq: u64,
    /// How many calls the session had made.
    pub calls: u64,
    pub time: Time,
    /// The offset of the call's result.
    pub result: Option<u64>,
    /// The log that has the call, if it was made in another session.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub log: Option<Place>,
}

impl Mark {
    pub fn is_same(&self, other: &Self) -> bool {
        (self.step, &self.action, &self.subject) == (other.step, &other.action, &other.subject)
    }
}
