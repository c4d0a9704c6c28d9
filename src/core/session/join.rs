//! A call to an MCP server passes a hook and then a proxy. It is one action: the proxy judges it by
//! its own rules, but under the hook's id, in the hook's session, and with the hook's grant.

use super::{HOOK_DOOR, Session, SessionError};
use crate::core::config::DEFAULT_LOG_ROOT;
use crate::core::log::{self, Log, Logs, Place};
use crate::core::model::{Call, Time};
use crate::core::state::{HookedCall, State};

/// After this many calls in a row that no hook saw, the client is taken to have none.
const MAX_SEARCHES: u8 = 3;
/// More conversations than one project has going at a time.
const SESSIONS_SEARCHED: usize = 8;

/// The hook's record of this call, if one has just let it through.
pub(super) fn first_sighting(state: &State, door: &str, call: &Call, now: Time) -> Option<HookedCall> {
    state.calls.sighting(call, now).filter(|_| door != HOOK_DOOR).cloned()
}

impl Session {
    /// Moves to the session in which a hook let this call through. Most clients never tell a server
    /// which conversation it serves, and all keep the server when a new one starts.
    pub(super) fn follow_hook(&mut self, call: &Call) -> Result<(), SessionError> {
        let may_move = self.door != HOOK_DOOR && call.tool.as_mcp().is_some() && self.searches < MAX_SEARCHES;
        if !may_move || self.setup().fixed_session().is_some() {
            return Ok(());
        }
        if first_sighting(self.log.lock()?.state(), self.door, call, Time::now()).is_some() {
            return Ok(());
        }
        self.searches += 1;
        if let Some(place) = self.session_that_saw(call) {
            self.idle();
            self.log = Log::open(place, self.setup().home.clone())?;
            self.log.tap = self.setup().tap.clone();
            self.log.occupy()?;
        }
        Ok(())
    }

    /// Only this project's sessions count: elsewhere the same arguments mean something else.
    fn session_that_saw(&self, call: &Call) -> Option<Place> {
        let own = Logs::of(self.place());
        let usual = Logs { roots: vec![self.setup().places.project.join(DEFAULT_LOG_ROOT)], project: None };
        let saw = |place: &Place| {
            log::fold::<State>(place).is_ok_and(|state| state.calls.sighting(call, Time::now()).is_some())
        };
        [own, usual]
            .iter()
            .find_map(|logs| logs.sessions().ok()?.into_iter().rev().take(SESSIONS_SEARCHED).find(saw))
    }
}
