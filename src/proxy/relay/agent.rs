//! What the agent sends, and the one way in which it is answered.

use std::collections::BTreeMap;

use super::exchange::{Batch, Channel, Exchange};
use super::request::{Caller, Method, Request};
use super::{Face, Relay};
use crate::core::json::{Json, MAX_BYTES};
use crate::core::model::{Refusal, RefusalKind, ToolName};
use crate::proxy::handshake;
use crate::proxy::wire::{Frame, Id, Invalid, Message, Parsed, Role, code};

/// The most requests that may wait inside the proxy, and the most bytes.
const MAX_WAITING: usize = 4096;
const MAX_WAITING_BYTES: usize = 2 * MAX_BYTES;

#[derive(Default)]
pub(super) struct Agent {
    /// The params of its `initialize`.
    pub hello: Option<Json>,
    /// Its `initialize` has been answered.
    pub greeted: bool,
    /// It has said, or shown by a request, that it is ready.
    pub ready: bool,
    pub done: bool,
    /// The params of its last `logging/setLevel`, for servers that start later.
    pub log_level: Option<Json>,
    pub batches: BTreeMap<u64, Batch>,
    waiting_bytes: usize,
}

impl Relay {
    pub(super) fn read_agent(&mut self, parsed: Parsed, exchange: Option<Exchange>) {
        let channel = Channel { exchange, batch: None };
        match parsed {
            Parsed::Blank => {
                let empty = || Frame::error(None, code::PARSE, "the body is empty", None).with_status(400);
                self.settle(channel, exchange.map(|_| empty()));
            }
            Parsed::One(message) => self.hear_agent(message, channel),
            Parsed::Batch(members) => self.hear_batch(members, channel),
        }
    }

    fn hear_batch(&mut self, members: Vec<Result<Message, Box<Invalid>>>, channel: Channel) {
        if self.agent.hello.as_ref().and_then(handshake::revision) != Some(handshake::BATCHING) {
            let reason = "this protocol revision has no batches; send each message on its own line";
            let refusal = self.session.refuse(None, RefusalKind::InvalidRequest, reason);
            let error = Frame::error(None, code::INVALID_REQUEST, &refusal.to_string(), None);
            return self.settle(channel, Some(error.with_status(400)));
        }
        let batch = self.mint();
        self.agent.batches.insert(batch, Batch { unsettled: members.len(), answers: Vec::new() });
        members
            .into_iter()
            .for_each(|member| self.hear_agent(member, Channel { batch: Some(batch), ..channel }));
    }

    fn hear_agent(&mut self, message: Result<Message, Box<Invalid>>, channel: Channel) {
        let answer = match message {
            Ok(Message::Request { id, method, params }) => match Method::named(&method) {
                Some(known) => {
                    return self.accept(Request::new(id, known, params.unwrap_or_default(), channel));
                }
                None => Some(self.refuse_method(&id, &method)),
            },
            Ok(Message::Notification { method, params }) => {
                self.hear_notification(&method, params.unwrap_or_default());
                None
            }
            Ok(Message::Response { id, answer }) => {
                self.answer_ask(id.as_ref(), Ok(&answer));
                None
            }
            Err(invalid) => self.refuse_invalid(&invalid),
        };
        self.settle(channel, answer);
    }

    /// An unknown method might do what a call does, so it is never passed on.
    fn refuse_method(&mut self, id: &Id, method: &str) -> Frame {
        let reason = format!("Lodestar does not relay the method {method}");
        // Clients open with this probe, and fall back to `initialize` on this code.
        if method != "server/discover" {
            self.session.refuse(None, RefusalKind::InvalidRequest, &reason);
        }
        Frame::error(Some(id), code::METHOD_NOT_FOUND, &reason, None)
    }

    fn refuse_invalid(&mut self, invalid: &Invalid) -> Option<Frame> {
        let refusal = self.session.refuse(None, RefusalKind::InvalidRequest, &invalid.reason);
        let id = invalid.salvage.id();
        // An error under a response's id would be taken for the answer to a request of the agent's.
        if invalid.salvage.role() == Role::Response && self.answer_ask(id, Err(&refusal)) {
            return None;
        }
        Some(Frame::error(id, invalid.code, &refusal.to_string(), None).with_status(400))
    }

    fn hear_notification(&mut self, method: &str, params: Json) {
        match method {
            "notifications/initialized" => self.agent_is_ready(),
            "notifications/cancelled" => self.cancel(&params),
            "notifications/progress" => self.pass_on_ask_progress(&params),
            "notifications/roots/list_changed" => {
                self.broadcast(&Frame::relayed(None, method, Some(&params), &[]))
            }
            _ => {
                let reason =
                    format!("{method} came without an id, and is no notification that Lodestar relays");
                self.session.refuse(None, RefusalKind::InvalidRequest, &reason);
            }
        }
    }

    fn accept(&mut self, request: Request) {
        match request.caller.method {
            Method::Ping => {}
            Method::Initialize => self.hear_hello(&request.params),
            _ if self.agent.hello.is_none() => {
                return self.refuse(
                    request.caller,
                    None,
                    RefusalKind::InvalidRequest,
                    "send `initialize` first",
                );
            }
            Method::List(list) => {
                self.agent_is_ready();
                self.refresh(list);
            }
            Method::SetLevel | Method::Routed(_) => self.agent_is_ready(),
        }
        match self.follow_conversation(&request) {
            Ok(()) => self.attempt(request),
            Err(error) => self.refuse(request.caller, None, RefusalKind::GuardError, &error.to_string()),
        }
    }

    fn agent_is_ready(&mut self) {
        if !self.agent.ready && self.agent.hello.is_some() {
            self.agent.ready = true;
            self.admit_servers();
        }
    }

    /// Answers a request, sends it on, or leaves it waiting.
    fn attempt(&mut self, request: Request) {
        match request.caller.method {
            Method::Ping => self.reply(&request.caller, Frame::result(&request.caller.id, "{}")),
            Method::Initialize => self.greet_agent(request),
            _ if !self.agent.greeted => self.wait(request),
            Method::SetLevel => self.set_log_level(request),
            Method::List(list) => self.answer_list(list, request),
            Method::Routed(routed) => self.dispatch(routed, request),
        }
    }

    pub(super) fn wait(&mut self, request: Request) {
        let bytes = self.agent.waiting_bytes + request.params.raw().len();
        if self.waiting.len() == MAX_WAITING || bytes > MAX_WAITING_BYTES {
            let reason = format!(
                "past the limit of {MAX_WAITING} requests or 128 MiB waiting for servers; try again later"
            );
            return self.refuse(request.caller, None, RefusalKind::ExecutionFailed, &reason);
        }
        self.agent.waiting_bytes = bytes;
        self.waiting.push(request);
    }

    /// Something that requests wait for has changed.
    pub(super) fn resume(&mut self) {
        self.agent.waiting_bytes = 0;
        std::mem::take(&mut self.waiting).into_iter().for_each(|request| self.attempt(request));
    }

    fn greet_agent(&mut self, request: Request) {
        let id = &request.caller.id;
        if let Some(failure) = self.failure() {
            return self.reply(&request.caller, Frame::error(Some(id), code::INTERNAL, &failure, None));
        }
        let servers = self.servers.iter();
        let greetings: Vec<_> =
            servers.filter_map(|(_, server)| Some((&server.name, server.greeting.as_ref()?))).collect();
        let awaited = self.servers.ids().any(|server| self.is_awaited(server));
        let answer = match (self.face, greetings.first().filter(|_| !awaited)) {
            (_, None) => return self.wait(request),
            (Face::Transparent, Some((_, greeting))) => {
                Frame::result(id, greeting.node().edited(&handshake::for_the_other_side(greeting)))
            }
            (Face::Joint(_), Some(_)) => {
                let may_join = self.servers.iter().any(|(_, server)| server.is_starting());
                Frame::result(id, handshake::joint_result(&request.params, &greetings, may_join))
            }
        };
        self.reply(&request.caller, answer);
        self.agent.greeted = true;
        self.admit_servers();
    }

    fn set_log_level(&mut self, request: Request) {
        const LEVELS: [&str; 8] =
            ["debug", "info", "notice", "warning", "error", "critical", "alert", "emergency"];
        let level = request.params.node().get_text("level");
        if !level.is_some_and(|level| LEVELS.contains(&&*level)) {
            let reason = format!("the level must be one of {}", LEVELS.join(", "));
            return self.refuse(request.caller, None, RefusalKind::InvalidRequest, &reason);
        }
        self.agent.log_level = Some(request.params);
        self.servers.ids().for_each(|server| self.pass_on_log_level(server));
        self.reply(&request.caller, Frame::result(&request.caller.id, "{}"));
    }

    /// A cancelled request gets no answer, and one that has not been sent never is.
    fn cancel(&mut self, params: &Json) {
        let Some(id) = params.node().get("requestId") else { return };
        let waiting: Vec<_> = self.waiting.extract_if(.., |request| request.caller.id.is(id)).collect();
        for request in waiting {
            self.agent.waiting_bytes -= request.params.raw().len();
            self.settle(request.caller.channel, None);
        }
        self.cancel_holds(id);
        self.servers.ids().for_each(|server| self.cancel_sent(server, id, params));
    }

    pub(super) fn agent_done(&mut self) {
        self.agent.done = true;
        self.withdraw_holds();
    }

    /// Records that a request could not be judged or sent, and says so.
    pub(super) fn refuse(
        &mut self,
        caller: Caller,
        tool: Option<&ToolName>,
        kind: RefusalKind,
        reason: &str,
    ) {
        let refusal = self.session.refuse(tool, kind, reason);
        self.decline(caller, &refusal);
    }

    pub(super) fn decline(&mut self, caller: Caller, refusal: &Refusal) {
        self.reply(&caller, caller.refusal(refusal));
    }

    pub(super) fn reply(&mut self, caller: &Caller, answer: Frame) {
        self.settle(caller.channel, Some(answer));
    }
}
