//! What a person signs for, and the receipt that shows that they did.

use serde::{Deserialize, Serialize};

use super::{Action, ObjectId, Target};
use crate::core::approval::Resolution;
use crate::core::approval::signing::{PublicKey, Signed, Statement};
use crate::core::model::{Call, Digest, SessionId, Time, ToolName};
use crate::core::util::json::Json;

/// The arguments of the call that waits at the human gate. A grant signs their digest.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Binding {
    pub task: SessionId,
    pub repository: String,
    pub base: ObjectId,
    pub commit: ObjectId,
    pub tree: ObjectId,
    pub target: Target,
    /// Where the target branch stood when the person was asked.
    pub target_head: ObjectId,
    /// The hash of the log's line that holds the review. Through the chain it covers the goal, the
    /// diff, the test output and every call.
    pub evidence: Digest,
    pub actions: Vec<Action>,
}

impl Binding {
    pub fn call(&self) -> Call {
        Call::new(ToolName::TASK_GATE.into(), Json::of(self).unwrap_or_default())
    }
}

/// Leave to carry out one action, once. It is signed with the key that seals the log.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Receipt {
    pub id: String,
    pub action: Action,
    pub binding: Binding,
    pub approvals: Vec<Signed<Resolution>>,
    pub issued: Time,
    pub expires: Time,
    /// Informative: whoever checks the receipt pins the key themselves.
    pub key: PublicKey,
}

impl Statement for Receipt {
    const KIND: &'static str = "task.receipt@1";
}
