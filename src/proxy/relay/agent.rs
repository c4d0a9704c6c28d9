//! What the agent sends, and the one way in which it is answered.

use std::collections::BTreeMap;

use super::Relay;
use super::calls::Holds;
use super::catalogue::Catalogue;
use super::ends::Ends;
use super::exchange::{Batch, Channel, Exchange};
use super::listens::Listens;
use super::logging::Severity;
use super::request::{AgentRequest, Caller, Method};
use super::rounds::Rounds;
use super::tasks::Tasks;
use crate::core::model::{Refusal, RefusalKind, ToolName};
use crate::core::util::json::{Json, MAX_BYTES};
use crate::proxy::handshake::{self, Era};
use crate::proxy::wire::{Frame, Headers, Invalid, Message, Parsed, Role, code};

/// The most requests that may wait inside the proxy, and the most bytes.
const MAX_WAITING: usize = 4096;
const MAX_WAITING_BYTES: usize = 2 * MAX_BYTES;

/// Requests that wait for a server to start or to give a list. None has been judged yet.
#[derive(Default)]
pub(super) struct Waiting {
    pub requests: Vec<AgentRequest>,
}

#[derive(Default)]
pub(super) struct Agent {
    /// The params of its `initialize`, or what its stateless requests amount to.
    pub hello: Option<Json>,
    /// The capabilities of its last stateless request, as they were spelt.
    pub last_declared: String,
    pub era: Era,
    /// It sent `initialize` after a stateless request, so the servers were greeted in other words.
    pub has_fallen_back: bool,
    /// It has been told what the servers offer, or need wait for that no longer.
    pub greeted: bool,
    /// It has said, or shown by a request, that it is ready.
    pub ready: bool,
    pub done: bool,
    /// For servers that start later.
    pub log_level: Option<Severity>,
    pub batches: BTreeMap<u64, Batch>,
    waiting_bytes: usize,
}

impl Relay {
    pub(super) fn read_agent(&mut self, parsed: Parsed, posted: Option<(Exchange, Headers)>) {
        let (exchange, headers) = posted.unzip();
        let channel = Channel { exchange, batch: None };
        match parsed {
            Parsed::Blank => {
                let empty = || Frame::error(None, code::PARSE, "the body is empty", None).with_status(400);
                self.ends.settle(channel, exchange.map(|_| empty()));
            }
            Parsed::One(message) => self.hear_agent(message, channel, headers),
            Parsed::Batch(members) => self.hear_batch(members, channel),
        }
    }

    fn hear_batch(&mut self, members: Vec<Result<Message, Box<Invalid>>>, channel: Channel) {
        if self.ends.agent.hello.as_ref().and_then(handshake::revision) != Some(handshake::BATCHING) {
            let reason = "this protocol revision has no batches; send each message on its own line";
            let refusal = self.ends.session.refuse(None, RefusalKind::InvalidRequest, reason);
            let error = Frame::error(None, code::INVALID_REQUEST, &refusal.to_string(), None);
            return self.ends.settle(channel, Some(error.with_status(400)));
        }
        let batch = self.ends.out.mint();
        self.ends.agent.batches.insert(batch, Batch { unsettled: members.len(), answers: Vec::new() });
        members
            .into_iter()
            .for_each(|member| self.hear_agent(member, Channel { batch: Some(batch), ..channel }, None));
    }

    fn hear_agent(
        &mut self,
        message: Result<Message, Box<Invalid>>,
        channel: Channel,
        headers: Option<Headers>,
    ) {
        let answer = match message {
            Ok(Message::Request { id, method, params }) => {
                match self.ends.open_envelope((id, &method, params.unwrap_or_default()), channel, headers) {
                    Ok(request) => return self.accept(request),
                    Err(error) => Some(error),
                }
            }
            Ok(Message::Notification { method, params }) => {
                self.hear_notification(&method, params.unwrap_or_default());
                None
            }
            Ok(Message::Response { id, answer }) => {
                self.rounds.hear_reply(id.as_ref(), Ok(&answer), &mut self.catalogue, &mut self.ends);
                None
            }
            Err(invalid) => self.rounds.refuse_invalid(&invalid, &mut self.catalogue, &mut self.ends),
        };
        self.ends.settle(channel, answer);
    }

    fn hear_notification(&mut self, method: &str, params: Json) {
        match method {
            "notifications/initialized" => {
                self.listens.agent_is_ready(&mut self.catalogue, &mut self.tasks, &mut self.ends)
            }
            "notifications/cancelled" => self.hear_cancellation(&params),
            "notifications/progress" => self.rounds.pass_on_ask_progress(&params, &mut self.ends),
            "notifications/roots/list_changed" => {
                self.ends.broadcast(&Frame::relayed(None, method, Some(&params), &[]))
            }
            _ => {
                let reason =
                    format!("{method} came without an id, and is no notification that Lodestar relays");
                self.ends.session.refuse(None, RefusalKind::InvalidRequest, &reason);
            }
        }
    }

    fn accept(&mut self, request: AgentRequest) {
        if let Some(meta) = &request.caller.stateless {
            self.hear_capabilities(meta.node());
        }
        self.ends.lower_log_level(&request.caller);
        match request.caller.method {
            Method::Ping | Method::Discover => {}
            Method::Initialize => self.hear_hello(request.params.clone(), Era::Legacy),
            _ if self.ends.agent.hello.is_none() => {
                return self.ends.refuse(
                    request.caller,
                    None,
                    RefusalKind::InvalidRequest,
                    "send `initialize` first",
                );
            }
            Method::List(list) => {
                self.listens.agent_is_ready(&mut self.catalogue, &mut self.tasks, &mut self.ends);
                self.ends.refresh(list);
            }
            Method::SetLevel | Method::Listen | Method::Routed(_) | Method::Task(_) => {
                self.listens.agent_is_ready(&mut self.catalogue, &mut self.tasks, &mut self.ends)
            }
        }
        match self.follow_conversation(&request) {
            Ok(()) => self.attempt(request),
            Err(error) => self.ends.refuse(request.caller, None, RefusalKind::GuardError, &error.to_string()),
        }
    }

    /// Answers a request, sends it on, or leaves it waiting.
    pub(super) fn attempt(&mut self, request: AgentRequest) {
        match request.caller.method {
            Method::Ping => self.ends.reply(&request.caller, request.caller.result("")),
            Method::Initialize | Method::Discover => self.greet_agent(request),
            _ if !self.ends.agent.greeted && request.caller.era() == Era::Stateless => {
                self.greet_agent(request)
            }
            _ if !self.ends.agent.greeted => self.waiting.wait(request, &mut self.ends),
            Method::SetLevel => self.ends.set_log_level(request),
            Method::Listen => self.listen(request),
            Method::Task(method) => {
                self.tasks.dispatch_task(method, request, &mut self.waiting, &mut self.ends)
            }
            Method::List(list) => {
                self.catalogue.answer_list(list, request, &mut self.waiting, &mut self.ends)
            }
            Method::Routed(routed) => self.dispatch(routed, request),
        }
    }

    /// Something that requests wait for has changed.
    pub(super) fn resume(&mut self) {
        self.ends.agent.waiting_bytes = 0;
        std::mem::take(&mut self.waiting.requests).into_iter().for_each(|request| self.attempt(request));
    }

    /// A stateless request on an exchange is cancelled by closing that: its id may be another client's too.
    fn hear_cancellation(&mut self, params: &Json) {
        let Some(id) = params.node().get("requestId") else { return };
        let is_by_id = |caller: &Caller| caller.era() == Era::Legacy || caller.channel.exchange.is_none();
        self.cancel(&|caller| caller.id.is(id) && is_by_id(caller), params);
    }

    /// In the legacy protocol a closed exchange cancels nothing, but nobody is asked to approve a call
    /// whose result has nowhere to go.
    pub(super) fn hang_up(&mut self, exchange: Exchange) {
        let is_its = |caller: &Caller| caller.channel.exchange == Some(exchange);
        self.cancel(&|caller| is_its(caller) && caller.era() == Era::Stateless, &Json::default());
        self.holds.cancel_holds(&is_its, &mut self.ends);
        self.waiting
            .requests
            .iter_mut()
            .for_each(|request| request.caller.has_left |= is_its(&request.caller));
    }

    /// A cancelled request gets no answer, and one that has not been sent never is.
    fn cancel(&mut self, is_meant: &impl Fn(&Caller) -> bool, notice: &Json) {
        let waiting: Vec<_> =
            self.waiting.requests.extract_if(.., |request| is_meant(&request.caller)).collect();
        for request in waiting {
            self.ends.agent.waiting_bytes -= request.params.raw().len();
            self.ends.settle(request.caller.channel, None);
        }
        self.holds.cancel_holds(is_meant, &mut self.ends);
        self.rounds.cancel_parked(is_meant, &mut self.ends);
        self.listens.cancel_listens(is_meant, &mut self.tasks, &mut self.ends);
        self.ends.cancel_sent(is_meant, notice);
    }
}

impl Rounds {
    fn refuse_invalid(
        &mut self,
        invalid: &Invalid,
        catalogue: &mut Catalogue,
        ends: &mut Ends,
    ) -> Option<Frame> {
        let refusal = ends.session.refuse(None, RefusalKind::InvalidRequest, &invalid.reason);
        let id = invalid.salvage.id();
        // An error under a response's id would be taken for the answer to a request of the agent's.
        if invalid.salvage.role() == Role::Response && self.hear_reply(id, Err(&refusal), catalogue, ends) {
            return None;
        }
        Some(Frame::error(id, invalid.code, &refusal.to_string(), None).with_status(400))
    }
}

impl Holds {
    pub(super) fn agent_done(&mut self, ends: &mut Ends) {
        ends.agent.done = true;
        self.withdraw_holds(ends);
    }
}

impl Listens {
    fn agent_is_ready(&mut self, catalogue: &mut Catalogue, tasks: &mut Tasks, ends: &mut Ends) {
        if !ends.agent.ready && ends.agent.hello.is_some() {
            ends.agent.ready = true;
            self.admit_servers(catalogue, tasks, ends);
        }
    }
}

impl Waiting {
    pub(super) fn wait(&mut self, request: AgentRequest, ends: &mut Ends) {
        let bytes = ends.agent.waiting_bytes + request.params.raw().len();
        if self.requests.len() == MAX_WAITING || bytes > MAX_WAITING_BYTES {
            let reason = format!(
                "past the limit of {MAX_WAITING} requests or 128 MiB waiting for servers; try again later"
            );
            return ends.refuse(request.caller, None, RefusalKind::ExecutionFailed, &reason);
        }
        ends.agent.waiting_bytes = bytes;
        self.requests.push(request);
    }
}

impl Ends {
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
