//! Each stateless request declares its own capabilities, and a legacy server hears some only once. It is
//! told all that any request has declared, and each of its questions goes only to a call that can take it.

use super::servers::State;
use super::{Relay, ServerId, Step};
use crate::core::log::event::ServerEvent;
use crate::core::util::json::Node;
use crate::proxy::handshake::{self, Era};
use crate::proxy::wire::meta;

impl Relay {
    /// `meta` is that of a stateless request.
    pub(super) fn hear_capabilities(&mut self, meta: Node) {
        let Some(hello) = &self.ends.agent.hello else {
            return self.hear_hello(handshake::hello_of(meta), Era::Stateless);
        };
        let declared = meta.get(meta::CAPABILITIES).map_or("", Node::raw);
        if self.ends.agent.era == Era::Legacy || declared == self.ends.agent.last_declared {
            return;
        }
        declared.clone_into(&mut self.ends.agent.last_declared);
        let Some(wider) = handshake::widened(hello, &handshake::hello_of(meta)) else { return };
        self.ends.agent.hello = Some(wider);
        for server in self.ends.servers.ids() {
            self.ends.servers[server].knows_agent = false;
            self.introduce_again(server);
        }
    }

    /// A new connection would lose whatever earlier calls have set up, so after one the server stays as it is.
    pub(super) fn introduce_again(&mut self, server: ServerId) {
        let own = &mut self.ends.servers[server];
        let is_connected = matches!(own.state, State::Greeted | State::Serving { .. });
        if own.knows_agent || own.era == Era::Stateless || !is_connected {
            return;
        }
        if own.has_worked || own.relayed().next().is_some() {
            let note = format!(
                "the client has declared more capabilities; the server {} is in use, and learns of them when it next starts",
                own.name
            );
            return self.ends.note(&note);
        }
        let why = "is started again, to be told of more capabilities";
        self.ends.session.contents().note_server(&own.name, ServerEvent::Exited, why);
        own.state = State::Spawned;
        own.open.clear();
        self.ends.out.steps.extend([Step::Stop(server), Step::Start(server)]);
        self.rounds.forget_connection(
            server,
            "the server was started again",
            &mut self.listens,
            &mut self.ends,
        );
        self.greet_server(server);
    }
}
