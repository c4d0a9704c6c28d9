//! The requests that a grant could still release. One that is not here can release nothing, which
//! is what makes a grant good once.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};

use super::push_bounded;
use crate::core::approval::signing::Signed;
use crate::core::approval::{Answer, Class, Resolution};
use crate::core::log::{Event, Record};
use crate::core::model::{Authority, Digest, Fingerprint, RefusalKind, RequestId, Time};
use crate::core::util::words;

/// Past this the oldest request lapses whose caller has gone, an unanswered one first.
pub(super) const MAX_OPEN: usize = 256;
const MAX_SETTLED: usize = 16;

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Requests {
    open: VecDeque<OpenRequest>,
    settled: VecDeque<(RequestId, Settled)>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct OpenRequest {
    pub id: RequestId,
    pub call: Fingerprint,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub bars: Vec<Authority>,
    pub made: Time,
    pub expires: Time,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub last_stop: Option<Time>,
    /// When its first caller stops waiting.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub deadline: Option<Time>,
    /// Of where its pushes go.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub pushes: Option<Digest>,
    /// Of the classes that it is in.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub classes: Option<Digest>,
    /// Where its record is, for those who want the whole of it.
    pub offset: u64,
    /// The latest answer of each approver. They are verified again when they are used.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub answers: Vec<Signed<Resolution>>,
}

words!(Settled { Granted = "granted", Denied = "denied", Withdrawn = "withdrawn" });

impl From<Answer> for Settled {
    fn from(answer: Answer) -> Self {
        match answer {
            Answer::Granted => Self::Granted,
            Answer::Denied => Self::Denied,
        }
    }
}

impl OpenRequest {
    /// Whether it can still be answered. Throwing the kill switch ends every earlier request.
    pub fn is_live(&self, now: Time, last_stop: Option<Time>) -> bool {
        now < self.expires && !self.made.is_ahead_of(now) && last_stop == self.last_stop
    }

    pub fn digest_of(pushes: &[String]) -> Option<Digest> {
        (!pushes.is_empty()).then(|| Digest::of(pushes.join("\0")))
    }

    fn is_awaited(&self, now: Time) -> bool {
        self.deadline.is_some_and(|deadline| now < deadline.min(self.expires))
    }
}

impl Requests {
    pub fn open(&self) -> impl Iterator<Item = &OpenRequest> {
        self.open.iter()
    }

    /// Whether a new request would push out one that a call is waiting for.
    pub fn is_full(&self, now: Time) -> bool {
        self.open.len() >= MAX_OPEN && self.open.iter().all(|open| open.is_awaited(now))
    }

    /// The last few that ended, and how.
    pub fn settled(&self) -> impl Iterator<Item = &(RequestId, Settled)> {
        self.settled.iter()
    }

    pub(super) fn apply(&mut self, record: &Record) {
        match &record.event {
            Event::Requested(requested) => {
                self.open.retain(|open| record.time < open.expires);
                let open = OpenRequest {
                    id: requested.request.clone(),
                    call: requested.call.clone(),
                    bars: requested.bars(),
                    made: record.time,
                    expires: requested.expires,
                    last_stop: requested.last_stop,
                    deadline: requested.deadline,
                    pushes: OpenRequest::digest_of(&requested.pushes),
                    classes: Class::digest_of(requested.classes()),
                    offset: record.offset,
                    answers: Vec::new(),
                };
                if self.open.len() >= MAX_OPEN {
                    let worth = |(_, old): &(usize, &OpenRequest)| {
                        (old.is_awaited(record.time), !old.answers.is_empty())
                    };
                    let least = self.open.iter().enumerate().min_by_key(worth).map_or(0, |(at, _)| at);
                    self.open.remove(least);
                }
                self.open.push_back(open);
            }
            Event::Granted(signed) | Event::Denied(signed) => {
                if let Some(open) = self.open.iter_mut().find(|open| open.id == signed.body.subject.request) {
                    open.answers.retain(|earlier| earlier.body.approver != signed.body.approver);
                    open.answers.push(signed.clone());
                }
            }
            Event::Released(released) => self.close(&released.request, Settled::Granted),
            Event::Refused(refusal) if !refusal.kind.leaves_request_open() => {
                match (&refusal.request, refusal.kind) {
                    (None, _) => {}
                    (Some(request), RefusalKind::ApprovalDenied) => self.close(request, Settled::Denied),
                    (Some(request), _) => self.close(request, Settled::Withdrawn),
                }
            }
            _ => {}
        }
    }

    fn close(&mut self, request: &RequestId, how: Settled) {
        if let Some(at) = self.open.iter().position(|open| open.id == *request) {
            self.open.remove(at);
            push_bounded(&mut self.settled, (request.clone(), how), MAX_SETTLED);
        }
    }
}
