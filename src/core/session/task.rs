//! What the controller of a task puts on its session's record.

use super::{Session, SessionError};
use crate::core::util::json::Json;
use crate::core::log::{Content, Event};
use crate::core::model::{Refusal, RefusalKind, Time};
use crate::core::log::task::Step;

impl Session {
    /// Records a step, and seals it so that it cannot be cut off. One that could not safely be taken
    /// again is also made to survive a power cut.
    pub fn advance_task(&mut self, step: Step) -> Result<(), SessionError> {
        let is_final = match &step {
            Step::Ran(run) => run.review.is_some(),
            Step::Ended(_) | Step::Authorized(_) | Step::Spent { .. } | Step::Published(_) => true,
            _ => false,
        };
        let mut log = self.log.lock()?;
        log.append(&self.actor, Time::now(), Event::Task(Box::new(step)))?;
        if is_final {
            log.sync()?;
        }
        drop(log);
        Ok(self.log.seal()?)
    }

    /// Keeps text, which must already be masked, for a step to refer to.
    pub fn store_text(&mut self, text: &str) -> Result<Content, SessionError> {
        let json = Json::of(&text).map_err(|error| SessionError::Unscannable(error.to_string()))?;
        Ok(self.log.lock()?.store(json.node())?)
    }

    /// Closes every open request, so that nobody is asked about a call that will not be made again.
    pub fn withdraw_requests(&mut self, reason: &str) -> Result<(), SessionError> {
        self.collect_answers()?;
        let mut log = self.log.lock()?;
        let open: Vec<_> = log.state().requests.open().map(|open| open.id.clone()).collect();
        for request in open {
            let refusal = Refusal { request: Some(request), ..Refusal::new(RefusalKind::Cancelled, reason) };
            log.append(&self.actor, Time::now(), Event::Refused(refusal))?;
        }
        Ok(())
    }
}
