//! Which session the calls belong to. Hooks name a session after the client's conversation, so the
//! proxy does too, and both write one log.

use super::calls::Holds;
use super::ends::Ends;
use super::request::AgentRequest;
use super::rounds::Rounds;
use super::tasks::Tasks;
use super::{Relay, SessionError};
use crate::core::config::Setup;
use crate::core::log::Place;
use crate::core::model::{Call, Door, RefusalKind, SessionId};
use crate::core::session::{Session, Verdict};
use crate::proxy::pages::List;

pub(super) struct Conversation {
    /// The config leaves the session's name to the client.
    follows_client: bool,
}

impl Conversation {
    pub fn open(setup: Setup, from_client: Option<SessionId>) -> Result<(Self, Session), SessionError> {
        let fixed = setup.fixed_session();
        let conversation = Self { follows_client: fixed.is_none() };
        let id = fixed.or(from_client).unwrap_or_else(SessionId::random);
        Ok((conversation, Session::open(setup, id, Door::Proxy)?))
    }
}

impl Relay {
    pub fn session_id(&self) -> &SessionId {
        &self.ends.session.place().session
    }

    /// For a door that knows which other sessions the client has, before any call is made.
    pub fn session_mut(&mut self) -> &mut Session {
        &mut self.ends.session
    }

    /// Codex names its conversation only on a call.
    pub(super) fn follow_conversation(&mut self, request: &AgentRequest) -> Result<(), SessionError> {
        let named = request
            .meta()
            .filter(|meta| meta.get("callId").is_some())
            .and_then(|meta| meta.get_text("sessionId"));
        let Some(id) = named.filter(|_| self.conversation.follows_client).map(|id| SessionId::lossy(&id))
        else {
            return Ok(());
        };
        if self.rounds.follow(
            Place { session: id, ..self.ends.session.place().clone() },
            &mut self.tasks,
            &mut self.holds,
            &mut self.ends,
        )? {
            self.ends.announce_session();
            // The new session has been offered no tool yet.
            self.ends
                .servers
                .ids()
                .for_each(|server| self.ends.servers[server].lists[List::Tools].invalidate());
        }
        Ok(())
    }
}

impl Rounds {
    /// Judges a call, in the session of the hook that has let it through if there is one.
    pub(super) fn propose(
        &mut self,
        call: Call,
        tasks: &mut Tasks,
        holds: &mut Holds,
        ends: &mut Ends,
    ) -> Verdict {
        let hooked = ends.session.relatives().hooked_elsewhere(&call);
        match hooked.and_then(|place| place.map(|place| self.follow(place, tasks, holds, ends)).transpose()) {
            Ok(_) => ends.session.propose(call),
            Err(error) => Verdict::Refused(ends.session.refuse(
                Some(&call.tool),
                RefusalKind::GuardError,
                &error.to_string(),
            )),
        }
    }

    fn follow(
        &mut self,
        place: Place,
        tasks: &mut Tasks,
        holds: &mut Holds,
        ends: &mut Ends,
    ) -> Result<bool, SessionError> {
        ends.session.follow(place, self.has_open_action(tasks, holds, ends))
    }
}

impl Ends {
    pub(super) fn announce_session(&mut self) {
        if self.session.setup().silent {
            return;
        }
        let place = self.session.place();
        let (session, log) = (&place.session, place.records());
        self.note(&format!(
            "session {session}, logged in {}; read it with `lodestar report {session}`",
            log.display()
        ));
    }
}
