//! A person's signed answer to one request.

use std::collections::BTreeSet;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::signing::{BadSignature, Signed, Statement};
use super::{Approver, Approvers};
use crate::core::model::{ActorId, Authority, Digest, Fingerprint, ProjectId, RequestId, SessionId, Time};
use crate::core::util::files::OtherFormat;
use crate::core::util::words;

/// What an answer is about: one request, for one exact call, in one session.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Subject {
    pub project: ProjectId,
    pub session: SessionId,
    pub request: RequestId,
    pub call: Fingerprint,
}

words!(Answer { Granted = "granted", Denied = "denied" });

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Resolution {
    pub subject: Subject,
    pub verdict: Answer,
    pub approver: ActorId,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    pub expires: Time,
    /// Of the arguments as the approver saw them, if they were masked. Those cannot be checked
    /// against the subject, so the door checks them against what it put on record.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub shown: Option<Digest>,
}

impl Statement for Resolution {
    const KIND: &'static str = "approval.resolution@1";
}

impl Resolution {
    /// Long enough to tell an agent to try again, short enough that a forgotten grant is not
    /// spent the next day.
    pub const LIFETIME: Duration = Duration::from_secs(15 * 60);
}

/// Why an answer does not count.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Rejection {
    #[error("it is not a signed resolution")]
    Malformed,
    #[error(transparent)]
    Newer(OtherFormat),
    #[error("no key is pinned for {0}")]
    NotPinned(ActorId),
    #[error(transparent)]
    Signature(#[from] BadSignature),
    #[error("it names one approver and was signed by another")]
    WrongSigner,
    #[error("its request is already settled, or was never made here")]
    NotPending,
    #[error("it was signed for another call")]
    OtherCall,
    #[error("its approver was shown other arguments than the call has")]
    OtherArguments,
    #[error("it expired at {0}")]
    Expired(Time),
    #[error("{approver} lacks the authority that the rule asks for: {bar}")]
    UnderAuthorised { approver: ActorId, bar: Authority },
}

/// Proof that a resolution passed every check, just now. Only a check makes one.
#[derive(Clone, Debug)]
pub struct Verified {
    resolution: Resolution,
    person: String,
}

impl Verified {
    /// Checks an answer to `subject`, whose hold sets `bars`.
    pub fn check(
        signed: &Signed<Resolution>,
        subject: &Subject,
        bars: &[Authority],
        approvers: &Approvers,
        now: Time,
    ) -> Result<Self, Rejection> {
        let approver = approvers.author_of(signed)?;
        if signed.body.subject != *subject {
            return Err(Rejection::OtherCall);
        }
        Self::by(approver, signed.body.clone(), bars, approvers, now)
    }

    /// The checks that remain once `approver` is known to have signed for this call.
    pub(super) fn by(
        approver: &Approver,
        resolution: Resolution,
        bars: &[Authority],
        approvers: &Approvers,
        now: Time,
    ) -> Result<Self, Rejection> {
        if resolution.approver != approver.actor_id {
            return Err(Rejection::WrongSigner);
        }
        if resolution.expires <= now {
            return Err(Rejection::Expired(resolution.expires));
        }
        match bars.iter().find(|bar| !approvers.has_standing(approver, bar)) {
            Some(bar) => {
                Err(Rejection::UnderAuthorised { approver: approver.actor_id.clone(), bar: bar.clone() })
            }
            None => Ok(Self { resolution, person: approvers.holder_of(approver).to_owned() }),
        }
    }

    pub fn resolution(&self) -> &Resolution {
        &self.resolution
    }

    /// How many more grants a hold that sets `bars` needs. One key under two names counts once, and so
    /// does one person with a key and a passkey.
    pub fn shortfall(answers: &[Self], bars: &[Authority]) -> usize {
        let needed =
            bars.iter().filter_map(|bar| bar.min_approvers).max().map_or(1, |most| most.get().into());
        let grants = answers.iter().filter(|answer| answer.resolution.verdict == Answer::Granted);
        let counted: BTreeSet<_> = grants.map(|grant| &grant.person).collect();
        usize::saturating_sub(needed, counted.len())
    }
}
