//! The records by which a task advances.

use std::fmt;
use std::path::PathBuf;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{Binding, ObjectId, Receipt, Spec};
use crate::core::approval::signing::Signed;
use crate::core::log::Content;
use crate::core::util::text::{clip, count, duration};
use crate::core::util::words;

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Step {
    /// `folder` holds the candidate's objects and, while it runs, the workers' copy.
    Opened {
        spec: Box<Spec>,
        folder: PathBuf,
    },
    /// Written first, so that a launch which a crash cuts short is still paid for.
    Launched {
        role: Role,
        command: String,
    },
    Ran(Run),
    Derived(Candidate),
    /// Every check passed. `altered` are the candidate's files that they changed in their copy.
    Verified {
        altered: Vec<String>,
    },
    /// A person is asked. Earlier approvals and receipts no longer count.
    Asked(Box<Binding>),
    /// The controller had to stop, and the task can be resumed.
    Interrupted {
        reason: String,
    },
    Ended(Ending),
    Authorized(Box<Signed<Receipt>>),
    Spent {
        receipt: String,
    },
    /// This spends the receipt for publishing.
    Published(Publication),
}

words!(Role { SetUp = "setup", Builder = "builder", Verifier = "verifier", Reviewer = "reviewer" });

impl Role {
    /// Whether it is the builder or the reviewer, whose launches the budget counts.
    pub fn is_worker(self) -> bool {
        matches!(self, Self::Builder | Self::Reviewer)
    }
}

/// A worker, or one command of the set-up or the verification, ended.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Run {
    pub role: Role,
    pub command: String,
    /// What went wrong. It costs a retry.
    pub fault: Option<String>,
    pub duration_ms: u64,
    pub cost_usd: Option<f64>,
    /// The end of what it printed, as a JSON string.
    pub output: Content,
    /// In the same record, so that no crash falls between a verdict and its taking effect.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub review: Option<Review>,
}

words!(Decision { Approve = "APPROVE", Block = "BLOCK" });

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Review {
    pub decision: Decision,
    pub reason: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub residual_risks: Vec<String>,
}

/// The commit that the controller made of the builder's files.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Candidate {
    pub commit: ObjectId,
    pub tree: ObjectId,
    pub files: Vec<Change>,
    /// Against the base, as a JSON string.
    pub diff: Content,
    /// Whether secrets are masked in `diff`.
    pub masked: bool,
    /// What reviewers of other tasks said when they blocked this same tree.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub blocked_before: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Change {
    pub path: String,
    pub kind: ChangeKind,
}

words!(ChangeKind { Added = "added", Modified = "modified", Deleted = "deleted" });

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Ending {
    pub kind: EndingKind,
    pub reason: String,
}

words!(EndingKind { Failed = "failed", Blocked = "blocked", Denied = "denied", Cancelled = "cancelled" });

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Publication {
    pub url: String,
    pub branch: String,
    pub commit: ObjectId,
    pub pull_request: Option<String>,
}

impl Step {
    pub fn content(&self) -> Option<&Content> {
        match self {
            Self::Ran(run) => Some(&run.output),
            Self::Derived(candidate) => Some(&candidate.diff),
            _ => None,
        }
    }
}

/// A few words, which may quote outside text.
impl fmt::Display for Step {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Opened { spec, .. } => {
                write!(f, "opened on {} of {}", spec.base.short(), spec.repository.display())
            }
            Self::Launched { role, command } => write!(f, "{role} started: {}", clip(command, 100)),
            Self::Ran(run) => {
                write!(f, "{} {run}", run.role)?;
                run.review.iter().try_for_each(|review| write!(f, ": {review}"))
            }
            Self::Derived(candidate) => {
                write!(
                    f,
                    "candidate {} changes {}",
                    candidate.commit.short(),
                    count(candidate.files.len(), "file")
                )
            }
            Self::Verified { .. } => f.write_str("verification passed"),
            Self::Asked(binding) => write!(f, "a person is asked about {}", binding.commit.short()),
            Self::Interrupted { reason } => write!(f, "interrupted: {reason}"),
            Self::Ended(ending) => write!(f, "{}: {}", ending.kind, ending.reason),
            Self::Authorized(receipt) => {
                write!(f, "receipt {} issued for {}", receipt.body.id, receipt.body.action)
            }
            Self::Spent { receipt } => write!(f, "receipt {receipt} spent"),
            Self::Published(publication) => write!(f, "published as {publication}"),
        }
    }
}

impl fmt::Display for Run {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let took = duration(Duration::from_millis(self.duration_ms));
        write!(f, "{} ({took}", self.fault.as_deref().unwrap_or("finished"))?;
        self.cost_usd.iter().try_for_each(|cost| write!(f, ", ${cost:.2}"))?;
        f.write_str(")")
    }
}

impl fmt::Display for Review {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.decision, self.reason)
    }
}

impl fmt::Display for Publication {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} on {}", self.branch, self.url)?;
        self.pull_request.iter().try_for_each(|link| write!(f, ", with the pull request {link}"))
    }
}
