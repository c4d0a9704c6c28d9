//! Where a session's files are.

use std::path::PathBuf;
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

use crate::core::model::{ProjectId, SessionId};

pub(super) const EXTENSION: &str = "ndjson";

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Place {
    /// The log root: absolute, and free of links.
    pub root: PathBuf,
    pub project: ProjectId,
    pub session: SessionId,
}

impl Place {
    pub fn folder(&self) -> PathBuf {
        self.root.join(self.project.as_str())
    }

    /// The log itself.
    pub fn records(&self) -> PathBuf {
        self.beside(EXTENSION)
    }

    /// What sessions are ordered by: when the log was last written to, and then its length. A proxy seals its
    /// own empty session in the same tick of the clock as it joins a conversation.
    pub(crate) fn rank(&self) -> Option<(SystemTime, u64)> {
        let meta = self.records().metadata().ok()?;
        Some((meta.modified().ok()?, meta.len()))
    }

    /// Arguments and results too large for a line.
    pub fn content(&self) -> PathBuf {
        self.beside("content")
    }

    /// The folder in which approvers leave their answers.
    pub fn mailbox(&self) -> PathBuf {
        self.beside("approvals")
    }

    /// Another file of this session, such as an index.
    pub fn beside(&self, extension: &str) -> PathBuf {
        self.folder().join(format!("{}.{extension}", self.session))
    }
}
