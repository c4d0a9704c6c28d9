//! A call to an MCP server passes a hook and then a proxy. It is one action: the proxy judges it by
//! its own rules, but under the hook's id, in the hook's session, and with the hook's grant.

use super::ledger::Ledger;
use super::roster::Siblings;
use super::{Session, SessionError};
use crate::core::log::event::Ended;
use crate::core::log::state::State;
use crate::core::log::{self, Event, Logs, Place};
use crate::core::model::{Call, Time};

/// After this many calls in a row that no hook saw, the client is taken to have none.
const MAX_SEARCHES: u8 = 3;
/// More conversations than one project has going at a time.
const SESSIONS_SEARCHED: usize = 8;

impl Session {
    /// Moves this door to the session of the conversation that it now serves, and says whether it did.
    /// A call must end in the log that it began in, so a door that `has_open_calls` stays, and inherits
    /// what was read there instead.
    pub fn follow(&mut self, place: Place, has_open_calls: bool) -> Result<bool, SessionError> {
        if place == *self.place() {
            return Ok(false);
        }
        if has_open_calls {
            if place.records().exists() {
                self.relatives().inherit(Some(&place))?;
            }
            return Ok(false);
        }
        let _ = self.ledger.collect_answers();
        if self.tally().calls == 0 {
            self.ledger.record(Event::Ended(Ended { door: self.ledger.door.to_string() }))?;
        }
        self.idle();
        self.ledger.move_to(place)?;
        self.related.siblings = None;
        self.offered.forget_matched();
        self.ledger.enrol().map(|()| true)
    }
}

/// What a door knows of the other sessions of its client.
#[derive(Default)]
pub(super) struct Related {
    /// How many calls in a row were looked for among the hooks' sessions, and not found.
    searches: u8,
    pub siblings: Option<Siblings>,
}

/// The part of a session that finds those, and takes on what they have read.
pub struct Relatives<'a> {
    pub(super) ledger: &'a mut Ledger,
    pub(super) related: &'a mut Related,
}

impl Relatives<'_> {
    /// The other session in which a hook has let this call through, if any. Most clients never tell a
    /// server which conversation it serves, and all keep the server when a new one starts.
    pub fn hooked_elsewhere(&mut self, call: &Call) -> Result<Option<Place>, SessionError> {
        if call.tool.as_mcp().is_none()
            || self.related.searches >= MAX_SEARCHES
            || self.ledger.setup().fixed_session().is_some()
        {
            return Ok(None);
        }
        if self.ledger.log.lock()?.state().calls.sighting(call, Time::now()).is_some() {
            self.related.searches = 0;
            return Ok(None);
        }
        let found = self.session_that_saw(call);
        self.related.searches = if found.is_some() { 0 } else { self.related.searches + 1 };
        Ok(found)
    }

    /// Only this project's sessions count: elsewhere the same arguments mean something else.
    fn session_that_saw(&self, call: &Call) -> Option<Place> {
        let own = Logs::of(self.ledger.place());
        let usual = Logs {
            roots: vec![self.ledger.setup().project.usual_log_root(&self.ledger.setup().home)],
            project: None,
        };
        let saw = |place: &Place| {
            log::fold::<State>(place).is_ok_and(|state| state.calls.sighting(call, Time::now()).is_some())
        };
        [own, usual]
            .iter()
            .find_map(|logs| logs.sessions().ok()?.into_iter().rev().take(SESSIONS_SEARCHED).find(saw))
    }
}
