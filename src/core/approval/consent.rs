//! An approver's signature on a change that loosens the rules.

use serde::{Deserialize, Serialize};

use super::signing::Statement;
use crate::core::model::{Digest, Time};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Consent {
    /// The command, such as `policy trust`.
    pub act: String,
    /// Of exactly what is being accepted.
    pub subject: Digest,
    pub at: Time,
}

impl Statement for Consent {
    const KIND: &'static str = "consent@1";
}
