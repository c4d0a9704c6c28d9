//! A call to an MCP server passes a hook and then a proxy. It is one action: the proxy judges it by
//! its own rules, but under the hook's id, in the hook's session, and with the hook's grant.

use super::{HOOK_DOOR, Session, SessionError};
use crate::core::log::event::Ended;
use crate::core::log::{self, Event, Log, Logs, Place};
use crate::core::model::{Call, Time};
use crate::core::log::state::{HookedCall, State};

/// After this many calls in a row that no hook saw, the client is taken to have none.
const MAX_SEARCHES: u8 = 3;
/// More conversations than one project has going at a time.
const SESSIONS_SEARCHED: usize = 8;

/// The hook's record of this call, if one has just let it through.
pub(super) fn first_sighting(state: &State, door: &str, call: &Call, now: Time) -> Option<HookedCall> {
    state.calls.sighting(call, now).filter(|_| door != HOOK_DOOR).cloned()
}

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
                self.inherit(Some(&place))?;
            }
            return Ok(false);
        }
        let _ = self.collect_answers();
        if self.tally().calls == 0 {
            self.record(Event::Ended(Ended { door: self.door.to_owned() }))?;
        }
        self.idle();
        let mut log = Log::open(place, self.setup().home.clone())?;
        log.tap = self.setup().tap.clone();
        log.occupy()?;
        self.rules.record(&mut log.lock()?, &self.actor, self.door)?;
        (self.log, self.siblings) = (log, None);
        // What is suspicious about a tool is noted again there. What is withheld stays so.
        self.offered.retain(|_, (_, matched)| !*matched);
        self.enrol().map(|()| true)
    }

    /// The other session in which a hook has let this call through, if any. Most clients never tell a
    /// server which conversation it serves, and all keep the server when a new one starts.
    pub fn hooked_elsewhere(&mut self, call: &Call) -> Result<Option<Place>, SessionError> {
        if call.tool.as_mcp().is_none()
            || self.searches >= MAX_SEARCHES
            || self.setup().fixed_session().is_some()
        {
            return Ok(None);
        }
        if first_sighting(self.log.lock()?.state(), self.door, call, Time::now()).is_some() {
            return Ok(None);
        }
        let found = self.session_that_saw(call);
        self.searches = if found.is_some() { 0 } else { self.searches + 1 };
        Ok(found)
    }

    /// Only this project's sessions count: elsewhere the same arguments mean something else.
    fn session_that_saw(&self, call: &Call) -> Option<Place> {
        let own = Logs::of(self.place());
        let usual =
            Logs { roots: vec![self.setup().project.usual_log_root(&self.setup().home)], project: None };
        let saw = |place: &Place| {
            log::fold::<State>(place).is_ok_and(|state| state.calls.sighting(call, Time::now()).is_some())
        };
        [own, usual]
            .iter()
            .find_map(|logs| logs.sessions().ok()?.into_iter().rev().take(SESSIONS_SEARCHED).find(saw))
    }
}
