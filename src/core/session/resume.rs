//! What the log says of a held call, for a door that no longer has it in hand.

use std::collections::HashMap;

use super::{Session, SessionError};
use crate::core::log::event::{Completed, Decided, Requested};
use crate::core::log::{ContentReader, Event, Reader};
use crate::core::model::{ActionId, Call, DecisionId, Effect, Refusal, RefusalKind, RequestId, Status, Time};
use crate::core::util::json::Json;

/// What became of the call that a request was made for.
pub enum Earlier {
    /// Nothing yet. It can be [taken up](Session::take_up).
    Open(Box<Call>, Option<DecisionId>),
    /// It is open, but the arguments at hand are not those that were held.
    OtherArguments,
    Refused(Refusal),
    /// It was let through. The output is as it was recorded, with secrets masked.
    Ran {
        action: ActionId,
        status: Status,
        output: Option<Json>,
        blocked: Option<String>,
    },
}

/// The records that bear on one request.
#[derive(Default)]
struct Story {
    /// The held actions, until the request is found.
    held: HashMap<ActionId, Decided>,
    asked: Option<(Decided, Requested)>,
    /// The last same call that needed no grant. If the request is then closed, that was its call.
    allowed: Option<ActionId>,
    released: Option<ActionId>,
    refusal: Option<Refusal>,
    completed: Option<Completed>,
}

impl Session {
    /// `None` if this session made no such request. `arguments` stand in for recorded ones that are masked.
    pub fn earlier(
        &self,
        request: &RequestId,
        arguments: Option<Json>,
    ) -> Result<Option<Earlier>, SessionError> {
        let (mut story, mut reader) = (Story::default(), Reader::open(self.place())?);
        while let Some(record) = reader.read()? {
            story.hear(request, record.event);
        }
        let Story { asked: Some((decided, asked)), released, refusal, completed, .. } = story else {
            return Ok(None);
        };
        let mut contents = ContentReader::new(self.place());
        if let Some(refusal) = refusal {
            return Ok(Some(Earlier::Refused(refusal)));
        }
        if let Some(action) = released {
            let (status, output, blocked) =
                completed.map_or((Status::Unknown, None, None), |it| (it.status, it.output, it.scan.blocked));
            let output = output.map(|output| contents.json(&output)).transpose()?;
            return Ok(Some(Earlier::Ran { action, status, output, blocked }));
        }
        let arguments = arguments.map_or_else(|| contents.json(&asked.arguments), Ok)?;
        let call = Call {
            call_id: decided.call_id,
            cwd: asked.call.cwd.as_ref().map(Into::into),
            ..Call::new(decided.tool, arguments)
        };
        Ok(Some(match call.fingerprint().arguments_digest == asked.call.arguments_digest {
            true => Earlier::Open(Box::new(call), decided.decision),
            false => Earlier::OtherArguments,
        }))
    }

    /// When an open request lapses.
    pub fn expiry(&self, request: &RequestId) -> Option<Time> {
        self.ledger.log.state().requests.open().find(|open| open.id == *request).map(|open| open.expires)
    }

    /// Closes a request, so that its call never runs. Says whether it was open.
    pub fn close_request(&mut self, request: &RequestId) -> Result<bool, SessionError> {
        let ended = self.ledger.turn(false)?.take_over(request, "the caller withdrew it")?;
        Ok(ended.is_none_or(|ended| ended.kind == RefusalKind::ApprovalDenied))
    }
}

impl Story {
    fn hear(&mut self, request: &RequestId, event: Event) {
        match event {
            Event::Decided(decided) => match (&self.asked, decided.verdict) {
                (None, Effect::Hold) => drop(self.held.insert(decided.action.clone(), decided)),
                (Some((own, _)), Effect::Allow)
                    if own.tool == decided.tool && own.arguments.digest() == decided.arguments.digest() =>
                {
                    self.allowed = Some(decided.action);
                }
                _ => {}
            },
            Event::Requested(asked) if asked.request == *request => {
                self.asked = std::mem::take(&mut self.held).remove(&asked.action).map(|own| (own, asked));
            }
            Event::Released(released) if released.request == *request => {
                self.released = Some(released.action)
            }
            Event::Completed(completed) if self.released.as_ref() == Some(&completed.action) => {
                self.completed = Some(completed);
            }
            Event::Refused(refusal) if self.refusal.is_none() => self.hear_refusal(request, refusal),
            _ => {}
        }
    }

    fn hear_refusal(&mut self, request: &RequestId, refusal: Refusal) {
        let ends_it = match &self.released {
            Some(_) => refusal.action == self.released,
            None => refusal.request.as_ref() == Some(request) && !refusal.kind.leaves_request_open(),
        };
        let is_taken_over = self.released.is_none() && refusal.kind == RefusalKind::Cancelled;
        match self.allowed.take_if(|_| ends_it && is_taken_over) {
            Some(action) => self.released = Some(action),
            None => self.refusal = ends_it.then_some(refusal),
        }
    }
}
