//! Which session the calls belong to. Hooks name a session after the client's conversation, so the
//! proxy does too, and both write one log.

use super::request::Request;
use super::{Relay, Session, SessionError};
use crate::core::config::Setup;
use crate::core::model::SessionId;
use crate::proxy::pages::List;

const DOOR: &str = "proxy";

pub(super) struct Conversation {
    /// The config leaves the session's name to the client.
    follows_client: bool,
}

impl Conversation {
    pub fn open(setup: Setup, from_client: Option<SessionId>) -> Result<(Self, Session), SessionError> {
        let fixed = setup.fixed_session();
        let conversation = Self { follows_client: fixed.is_none() };
        let id = fixed.or(from_client).unwrap_or_else(SessionId::random);
        Ok((conversation, Session::open(setup, id, DOOR)?))
    }
}

impl Relay {
    pub fn session_id(&self) -> &SessionId {
        &self.session.place().session
    }

    /// Codex names its conversation only on a call. The session changes between calls, never under one.
    pub(super) fn follow_conversation(&mut self, request: &Request) -> Result<(), SessionError> {
        let named = request
            .meta()
            .filter(|meta| meta.get("callId").is_some())
            .and_then(|meta| meta.get_text("sessionId"));
        let Some(id) = named.filter(|_| self.conversation.follows_client).map(|id| SessionId::lossy(&id))
        else {
            return Ok(());
        };
        if id == self.session.place().session || self.has_open_action() {
            return Ok(());
        }
        let mut joined = Session::open(self.session.setup().clone(), id, DOOR)?;
        joined.inherit_credentials(&mut self.session);
        std::mem::replace(&mut self.session, joined).close();
        self.announce_session();
        // The new session has been offered no tool yet.
        self.servers.ids().for_each(|server| self.servers[server].lists[List::Tools].invalidate());
        Ok(())
    }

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
