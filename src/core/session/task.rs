//! What the controller of a task puts on its session's record.

use super::SessionError;
use super::ledger::Ledger;
use crate::core::log::task::Step;
use crate::core::log::{Content, Event};
use crate::core::model::{Refusal, RefusalKind, Time};
use crate::core::util::json::Json;

/// The part of a session that a task's controller writes to.
pub struct TaskSteps<'a> {
    pub(super) ledger: &'a mut Ledger,
}

impl TaskSteps<'_> {
    /// Records a step, and seals it so that it cannot be cut off. One that could not safely be taken
    /// again is also made to survive a power cut.
    pub fn advance_task(&mut self, step: Step) -> Result<(), SessionError> {
        let is_final = match &step {
            Step::Ran(run) => run.review.is_some(),
            Step::Ended(_) | Step::Authorized(_) | Step::Spent { .. } | Step::Published(_) => true,
            _ => false,
        };
        let mut log = self.ledger.log.lock()?;
        log.append(&self.ledger.actor, Time::now(), Event::Task(Box::new(step)))?;
        if is_final {
            log.sync()?;
        }
        drop(log);
        Ok(self.ledger.log.seal()?)
    }

    /// Keeps text, which must already be masked, for a step to refer to.
    pub fn store_text(&mut self, text: &str) -> Result<Content, SessionError> {
        let json = Json::of(&text).map_err(|error| SessionError::Unscannable(error.to_string()))?;
        Ok(self.ledger.log.lock()?.store(json.node())?)
    }

    /// Closes every open request, so that nobody is asked about a call that will not be made again.
    pub fn withdraw_requests(&mut self, reason: &str) -> Result<(), SessionError> {
        self.ledger.collect_answers()?;
        let mut log = self.ledger.log.lock()?;
        let open: Vec<_> = log.state().requests.open().map(|open| open.id.clone()).collect();
        for request in open {
            let refusal = Refusal { request: Some(request), ..Refusal::new(RefusalKind::Cancelled, reason) };
            log.append(&self.ledger.actor, Time::now(), Event::Refused(refusal))?;
        }
        Ok(())
    }
}
