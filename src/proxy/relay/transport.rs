//! What a transport that carries each request by itself, as HTTP does, tells the relay and asks of it.

use super::{Relay, ServerId};
use crate::core::json::{Json, Node};
use crate::core::text::clip;
use crate::proxy::handshake;
use crate::proxy::pages::List;
use crate::proxy::remote::Credential;
use crate::proxy::wire::{Answer, Frame, Label};

/// Why one request will get no answer. A text follows "the server ".
#[derive(Debug)]
pub enum Failure {
    /// It never reached the server.
    Unsent(String),
    /// It may have run.
    Broken(String),
    /// An HTTP error, with its body.
    Status(u16, Vec<u8>),
    /// The server no longer knows the session, and so did not run it.
    Expired,
}

impl Relay {
    /// Keeps what a server is sent from the agent and the log, should the server repeat it.
    pub fn learn_credential(&mut self, Credential { name, value }: &Credential) {
        self.session.learn_credential(name, value);
    }

    pub fn label(&self, server: ServerId, frame: &Frame) -> Label {
        let (own, message) = (&self.servers[server], frame.to_json());
        let name = message.node().get("params").and_then(|params| params.get("name"));
        let name =
            name.filter(|_| message.node().get("method").is_some_and(|method| method.is("tools/call")));
        let tool =
            name.and_then(|name| own.lists[List::Tools].entries.iter().find(|tool| name.is(&tool.own)));
        let schema = tool.and_then(|tool| tool.definition.node().get("inputSchema"));
        Label::of_message(message.node(), own.greeting.as_ref().and_then(handshake::revision), schema)
    }

    pub(super) fn hear_failure(&mut self, server: ServerId, request: u64, failure: Failure) {
        let answer = match failure {
            Failure::Unsent(why) | Failure::Broken(why) => Err(why),
            Failure::Status(status, body) => error_in(status, &body),
            Failure::Expired => return self.hear_expiry(server),
        };
        self.hear_answer(server, &request.into(), answer);
    }

    pub(super) fn hear_expiry(&mut self, server: ServerId) {
        self.give_up_on(server, "ended its session");
    }
}

/// The JSON-RPC error in a body, whatever id it bears, or else what can be said of the body.
pub fn error_in(status: u16, body: &[u8]) -> Result<Answer, String> {
    let text = String::from_utf8_lossy(body);
    let json = Json::parse(text.trim().replace(['\r', '\n'], " ")).unwrap_or_default();
    let error =
        json.node().get("error").filter(|error| error.get("code").and_then(Node::as_number::<i64>).is_some());
    // A cut could leave half a secret that no scanner knows, so a long body is not quoted at all.
    let quoted = if clip(&text, 300) == text { text.trim() } else { "" };
    error
        .map(|error| Answer::Error(error.to_json()))
        .ok_or_else(|| format!("answered HTTP {status} {quoted}").trim_end().to_owned())
}
