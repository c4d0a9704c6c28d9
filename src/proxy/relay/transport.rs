//! What a transport that carries each request by itself, as HTTP does, tells the relay and asks of it.

use super::sending::{Round, Sent};
use super::servers::{Open, State};
use super::{Relay, ServerId};
use crate::core::config::Protocol;
use crate::core::log::event::ServerEvent;
use crate::core::model::RefusalKind;
use crate::core::util::json::{Json, Node};
use crate::core::util::text::clip;
use crate::proxy::handshake::{self, Era};
use crate::proxy::pages::List;
use crate::proxy::remote::Credential;
use crate::proxy::wire::{Answer, Frame, Label, code};

/// The most sessions in a row that may expire before the server has answered anything in them.
const MAX_EXPIRIES: u32 = 3;
const EXPIRED: &str = "ended its session";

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
        self.ends.session.contents().learn_credential(name, value);
    }

    pub fn label(&self, server: ServerId, frame: &Frame) -> Label {
        let (own, message) = (&self.ends.servers[server], frame.to_json());
        let name = message.node().get("params").and_then(|params| params.get("name"));
        let name =
            name.filter(|_| message.node().get("method").is_some_and(|method| method.is("tools/call")));
        let tool =
            name.and_then(|name| own.lists[List::Tools].entries.iter().find(|tool| name.is(&tool.own)));
        let schema = tool.and_then(|tool| tool.definition.node().get("inputSchema"));
        let mut label =
            Label::of_message(message.node(), own.greeting.as_ref().and_then(handshake::revision), schema);
        label.stateless |= own.era == Era::Stateless && label.request.is_none();
        label
    }

    pub(super) fn hear_failure(&mut self, server: ServerId, request: u64, failure: Failure) {
        let own = &mut self.ends.servers[server];
        let answer = match (failure, own.open.get(&request)) {
            (_, None) => return,
            (Failure::Unsent(why), Some(Open::Greeting(_))) => return self.give_up_on(server, &why),
            (Failure::Unsent(why), Some(Open::Sent(sent)))
                if sent.action.as_ref().is_none_or(|it| it.is_first_round()) =>
            {
                let reason = format!("the server {} {why}, so this was not sent", own.name);
                if let Some(Open::Sent(sent)) = own.open.remove(&request) {
                    self.ends.fail_unsent(sent, RefusalKind::ExecutionFailed, &reason);
                }
                return;
            }
            (Failure::Expired, Some(Open::Greeting(_))) => Err("answered HTTP 404".to_owned()),
            (Failure::Expired, Some(Open::Check(..))) => Err(EXPIRED.to_owned()),
            (Failure::Expired, Some(_)) => return self.send_in_new_session(server, request),
            (Failure::Unsent(why) | Failure::Broken(why), _) => Err(why),
            (Failure::Status(status, body), Some(Open::Greeting(_))) => error_in(status, &body),
            (Failure::Status(status, body), Some(_)) => {
                return self.hear_refusal(server, request, status, error_in(status, &body));
            }
        };
        self.hear_answer(server, &request.into(), answer);
    }

    /// What is deployed at an address can be rolled back to the legacy protocol, or leave it. A call that
    /// ran and failed can be answered in the same words, so a harmless request must be turned away too.
    fn hear_refusal(&mut self, server: ServerId, request: u64, status: u16, answer: Result<Answer, String>) {
        let own = &mut self.ends.servers[server];
        let is_misspoken = request <= own.misspoken.0;
        let era = if is_misspoken { own.misspoken.1 } else { own.era };
        if own.protocol != Protocol::Auto || !disowns(era, status, &answer) {
            return self.hear_answer(server, &request.into(), answer);
        }
        if let Some(&Open::Check(doubted, _)) = own.open.get(&request) {
            own.open.remove(&request);
            if !is_misspoken {
                own.misspoken = (self.ends.out.last_id, era);
            }
            return self.send_in_new_session(server, doubted);
        }
        if is_misspoken {
            return self.send_in_new_session(server, request);
        }
        let id = self.ends.expect_answer(server, Open::Check(request, answer));
        let method = if era == Era::Stateless { handshake::DISCOVER } else { List::Tools.method() };
        self.ends.out.tell_server(server, Frame::own(Some(&id), method, self.ends.own_params(server, "{}")));
    }

    /// The server turned the request away unread, so it is sent once more, and the log says so.
    fn send_in_new_session(&mut self, server: ServerId, request: u64) {
        if request > self.ends.servers[server].greeted_under {
            self.hear_expiry(server);
        }
        match self.ends.servers[server].open.remove(&request) {
            Some(Open::Sent(sent)) if sent.is_resent || sent.task().is_some() => {
                self.ends.fail_sent(server, sent, EXPIRED)
            }
            Some(Open::Sent(Sent { request, action: None, .. })) => {
                self.waiting.wait(request, &mut self.ends)
            }
            Some(Open::Sent(sent)) => self.rounds.go_on(
                server,
                Sent { is_resent: true, ..sent },
                Round::default(),
                &mut self.catalogue,
                &mut self.ends,
            ),
            Some(Open::Parked) => self.rounds.keep_for_retry(request, Err(EXPIRED.to_owned())),
            Some(Open::Greeting(_) | Open::Page(_) | Open::Watch | Open::Check(..)) | None => {}
        }
    }

    /// Opens a new session. Requests that are under way in the old one may still be answered.
    pub(super) fn hear_expiry(&mut self, server: ServerId) {
        let own = &mut self.ends.servers[server];
        if !own.is_serving() {
            return;
        }
        own.expiries += 1;
        if own.expiries > MAX_EXPIRIES {
            return self.give_up_on(server, "ends every session at once");
        }
        self.ends.session.contents().note_server(&own.name, ServerEvent::Exited, EXPIRED);
        own.state = State::Spawned;
        own.open.retain(|_, open| !matches!(open, Open::Page(_)));
        self.rounds.forget_connection(
            server,
            "the server ended its session",
            &mut self.listens,
            &mut self.ends,
        );
        self.greet_server(server);
    }
}

/// Whether an HTTP error is how a server of the other era answers a request of `era`.
fn disowns(era: Era, status: u16, answer: &Result<Answer, String>) -> bool {
    match (era, status, answer.as_ref().ok().and_then(|error| code::of(error.body()))) {
        (_, 400, Some(code::UNSUPPORTED_VERSION)) | (Era::Legacy, 400, Some(code::HEADER_MISMATCH)) => true,
        (Era::Legacy, ..) => false,
        (Era::Stateless, 400, Some(code::HEADER_MISMATCH | code::MISSING_CAPABILITY)) => false,
        (Era::Stateless, 404, Some(code::METHOD_NOT_FOUND)) => false,
        (Era::Stateless, ..) => matches!(status, 400 | 404 | 405 | 422),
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
