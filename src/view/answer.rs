//! Answering a request from the page. The server drafts the statement, the browser has a passkey sign its
//! digest, and the two are left for the door like any other answer. Nothing is kept in between.

use serde::{Deserialize, Serialize};

use super::ViewError;
use super::card::Card;
use crate::core::approval::signing::{Assertion, Signature, Signed, Statement as _};
use crate::core::approval::{Answer, Resolution, Standing};
use crate::core::home::Home;
use crate::core::model::{ActorId, Digest};
use crate::core::scan::Scanner;
use crate::core::session::{Pending, Uncounted};
use crate::core::util::text;

/// So many answers to one request that do not count are left, and become incidents. More would only fill the log.
const MAX_REJECTED: usize = 16;

/// What a person has chosen.
#[derive(Deserialize)]
pub struct Choice {
    ruling: Ruling,
    approver: ActorId,
    #[serde(default)]
    reason: String,
    /// The [`Card::subject`] that they were looking at.
    subject: Digest,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Ruling {
    Grant,
    Always,
    Deny,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Body {
    Once(Resolution),
    Standing(Standing),
}

#[derive(Serialize)]
pub struct Draft {
    body: Body,
    challenge: Digest,
}

/// A draft's body, and what a passkey made of its challenge.
#[derive(Deserialize)]
pub struct Reply {
    body: Body,
    assertion: Assertion,
}

fn refused(why: &str) -> ViewError {
    ViewError::Refused(why.to_owned())
}

impl Choice {
    pub fn draft(self, pending: &Pending, home: &Home) -> Result<Draft, ViewError> {
        let card = Card::of(pending, home, "");
        if card.subject() != self.subject {
            return Err(refused("The request is not the one that was shown. Look at it again."));
        }
        if self.ruling != Ruling::Deny && card.shown.is_err() {
            return Err(refused("This request cannot be shown whole here, so it cannot be granted here."));
        }
        // It is recorded as it is signed, so it can only be masked before.
        let reason = Some(self.reason.trim()).filter(|reason| !reason.is_empty());
        let reason = reason.map(|reason| Scanner::shipped().redact_text(reason).into_owned());
        let once = |verdict| {
            Body::Once(pending.resolution(self.approver.clone(), verdict, reason, pending.answer_lifetime()))
        };
        let body = match self.ruling {
            Ruling::Grant => once(Answer::Granted),
            Ruling::Deny => once(Answer::Denied),
            Ruling::Always => {
                let grant = card.always().and_then(|lifetime| pending.always(&self.approver, lifetime));
                Body::Standing(grant.ok_or_else(|| refused("This call can be granted only once."))?)
            }
        };
        let challenge = match &body {
            Body::Once(resolution) => resolution.digest()?,
            Body::Standing(grant) => grant.hashed().digest()?,
        };
        Ok(Draft { body, challenge })
    }
}

impl Reply {
    /// Returns what came of it, in words. The outer error is for an answer that could not be left at all.
    /// `rejected` counts the request's answers that did not count.
    pub fn leave(
        self,
        pending: &Pending,
        home: &Home,
        rejected: &mut usize,
    ) -> Result<Result<String, ViewError>, ViewError> {
        let (counted, done) = match self.body {
            Body::Once(body) => {
                let signature = Signature::asserted(body.approver.clone(), &body, &self.assertion)?;
                let done = format!("Request {} by {}.", body.verdict, body.approver);
                let signed = Signed { body, signature };
                match pending.objection(&signed).inspect(|_| *rejected += 1) {
                    Some(why) if *rejected > MAX_REJECTED => (Err(why.into()), done),
                    _ => (pending.leave(&signed)?, done),
                }
            }
            Body::Standing(_) if pending.place.is_copy(home) => {
                return Err(refused("A standing grant can be made only on the machine that holds the call."));
            }
            Body::Standing(body) => {
                let signature = Signature::asserted(body.approver.clone(), &body.hashed(), &self.assertion)?;
                let done = format!(
                    "Request granted by {}, with its class. `lodestar approve revoke {}` ends that.",
                    body.approver, body.id
                );
                (pending.leave_standing(&Signed { body, signature }, None)?, done)
            }
        };
        Ok(match counted {
            Ok(0) if pending.place.is_copy(home) => Ok(format!(
                "{done} It was sent to the machine that holds the call, where another answer may have come first."
            )),
            Ok(0) => Ok(done),
            Ok(more) => Ok(format!("{done} It still needs {}.", text::count(more, "other approver"))),
            Err(Uncounted::Settled(how)) => Err(refused(&format!("This request was already {how}."))),
            Err(Uncounted::Rejected(why)) => Err(refused(&format!("This answer does not count: {why}."))),
        })
    }
}
