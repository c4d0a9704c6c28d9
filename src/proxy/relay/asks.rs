//! Questions that are requests: those that a legacy server sends, and those that a legacy agent is sent.

use std::time::Duration;

use super::catalogue::Catalogue;
use super::ends::Ends;
use super::exchange::Channel;
use super::questions::{MAX_QUESTIONS, Question, Topic, first_attempt, input_requests};
use super::request::{AgentRequest, progress_token};
use super::rounds::Rounds;
use super::{Relay, ServerId};
use crate::core::model::Refusal;
use crate::core::util::json::{Edit, Json, Node};
use crate::proxy::handshake::Era;
use crate::proxy::wire::{Answer, Frame, Id, code, replace};

/// The state of a call that was turned back to fetch roots. Nothing has been judged, so it holds nothing.
pub(super) const FOR_ROOTS: &str = "roots";
/// A server does not say when it has taken up its roots, so the first call after them waits this long.
const ROOTS_SETTLE: Duration = Duration::from_millis(100);

/// A question that has not been answered.
pub(super) struct Ask {
    pub server: ServerId,
    pub question: Question,
    pub asker: Asker,
    /// The parked call that it belongs to, or that took it to a stateless agent.
    pub parked: Option<u64>,
    channel: Channel,
}

pub(super) enum Asker {
    /// A server's own request.
    Request(Id),
    /// A member of an `inputRequests`.
    Key(String),
}

/// What a legacy server knows of a stateless agent's roots, which it can be asked for only in a call.
#[derive(Default)]
pub(super) enum Roots {
    #[default]
    Unwanted,
    Wanted,
    /// The server gave up asking, and has been told to ask again.
    Fetched(Json),
}

impl Relay {
    /// A legacy server that asked for roots between calls gets them before its next call, which may
    /// depend on them. Returns the request if it can go ahead now.
    pub(super) fn with_roots_known(
        &mut self,
        server: ServerId,
        mut request: AgentRequest,
    ) -> Option<AgentRequest> {
        let params = request.params.clone();
        if params.node().get("requestState").is_some_and(|state| state.is(FOR_ROOTS)) {
            let roots = params.node().get("inputResponses").and_then(|answers| answers.get(FOR_ROOTS));
            self.rounds.hear_roots(server, roots.map(Node::to_json), &mut self.ends);
            request.params = first_attempt(&params);
            self.attempt(request);
            return None;
        }
        let question = Question { topic: Topic::Roots, params: Json::default() };
        let can_answer = || {
            let capabilities = self.ends.capabilities(Some(&request.caller));
            Topic::Roots.lacking(params.node(), capabilities.as_ref().map(Json::node)).is_none()
        };
        if !matches!(self.ends.servers[server].roots, Roots::Wanted) || !can_answer() {
            return Some(request);
        }
        self.ends.ask_for_retry(&request.caller, Some(input_requests([(FOR_ROOTS, &question)])), FOR_ROOTS);
        None
    }
}

impl Rounds {
    /// `during` is the request on whose response it came.
    pub(super) fn hear_ask(
        &mut self,
        server: ServerId,
        during: Option<u64>,
        id: Id,
        method: &str,
        params: Json,
        ends: &mut Ends,
    ) {
        if method == "ping" {
            return ends.tell_server_if_reading(server, Frame::result(&id, "{}"));
        }
        let topic = Topic::of(method);
        if topic == Some(Topic::Roots)
            && let Roots::Fetched(roots) = std::mem::take(&mut ends.servers[server].roots)
        {
            return ends.answer_roots(server, &id, &roots);
        }
        let question = match self.admit_ask(server, during, method, &params, ends) {
            Ok(question) => question,
            Err((code, reason)) => {
                return ends.tell_server_if_reading(server, Frame::error(Some(&id), code, &reason, None));
            }
        };
        let channel =
            ends.servers[server].related(during).map(|sent| sent.caller().channel).unwrap_or_default();
        if ends.agent.era == Era::Legacy {
            return self.put_ask(server, question, Asker::Request(id), None, channel, ends);
        }
        if question.topic == Topic::Roots {
            ends.servers[server].roots = Roots::Wanted;
        }
        let minted = ends.out.mint();
        self.asks.insert(minted, Ask { server, question, asker: Asker::Request(id), parked: None, channel });
        self.offer_asks_during(server, during, ends);
    }

    fn admit_ask(
        &mut self,
        server: ServerId,
        during: Option<u64>,
        method: &str,
        params: &Json,
        ends: &mut Ends,
    ) -> Result<Question, (i32, String)> {
        let Some(topic) = Topic::of(method).filter(|_| !ends.agent.done) else {
            return Err((code::METHOD_NOT_FOUND, format!("the client does not take {method}")));
        };
        if self.asks.values().filter(|ask| ask.server == server).count() >= MAX_QUESTIONS {
            return Err((
                code::INTERNAL,
                format!("past the limit of {MAX_QUESTIONS} unanswered requests to the client"),
            ));
        }
        let carrier = self.carrier(server, during, topic, params.node(), ends);
        if ends.agent.era == Era::Stateless && topic != Topic::Roots && carrier.is_none() {
            return Err((
                code::METHOD_NOT_FOUND,
                format!("the client takes {method} only during a call that allows it"),
            ));
        }
        let capabilities = carrier.or_else(|| ends.capabilities(None));
        ends.vet_question(server, topic, params.node(), capabilities.as_ref())
            .map_err(|objection| (objection.code(), objection.into_refusal().to_string()))
    }

    /// Sends a question to a legacy agent, which knows its progress token as its id, since servers' collide.
    pub(super) fn put_ask(
        &mut self,
        server: ServerId,
        question: Question,
        asker: Asker,
        parked: Option<u64>,
        channel: Channel,
        ends: &mut Ends,
    ) {
        let minted = ends.out.mint();
        let token = progress_token(&question.params).map(|token| replace(token, minted.to_string()));
        let frame = Frame::relayed(
            Some(&minted.into()),
            question.topic.method(),
            Some(&question.params),
            token.as_slice(),
        );
        self.asks.insert(minted, Ask { server, question, asker, parked, channel });
        ends.out.tell_on(channel, frame);
    }

    /// Passes the agent's answer to whoever asked. False if nobody did.
    pub(super) fn hear_reply(
        &mut self,
        id: Option<&Id>,
        answer: Result<&Answer, &Refusal>,
        catalogue: &mut Catalogue,
        ends: &mut Ends,
    ) -> bool {
        let id = id.and_then(Id::minted).filter(|_| ends.agent.era == Era::Legacy);
        let Some(ask) = id.and_then(|id| self.asks.remove(&id)) else { return false };
        self.answer_ask(ask, answer, catalogue, ends);
        true
    }

    pub(super) fn answer_ask(
        &mut self,
        ask: Ask,
        answer: Result<&Answer, &Refusal>,
        catalogue: &mut Catalogue,
        ends: &mut Ends,
    ) {
        let answer = answer.map_err(|refusal| Box::new(refusal.clone())).and_then(|answer| {
            let body = ends.vet_answer(ask.server, Some(ask.question.topic), answer.body().node())?;
            Ok(if matches!(answer, Answer::Result(_)) { Answer::Result(body) } else { Answer::Error(body) })
        });
        match (ask.asker, answer) {
            (Asker::Request(id), Ok(answer)) => {
                if ask.question.topic == Topic::Roots {
                    ends.servers[ask.server].roots = Roots::Unwanted;
                }
                ends.tell_server_if_reading(ask.server, Frame::answer(&id, &answer, &[]));
            }
            (Asker::Request(id), Err(refusal)) => {
                let error = Frame::error(Some(&id), code::INTERNAL, &refusal.to_string(), None);
                ends.tell_server_if_reading(ask.server, error);
            }
            (Asker::Key(key), answer) => {
                ask.parked.into_iter().for_each(|parked| self.gather(parked, &key, &answer, catalogue, ends))
            }
        }
    }

    pub(super) fn pass_on_ask_progress(&mut self, params: &Json, ends: &mut Ends) {
        let Some(token) = params.node().get("progressToken") else { return };
        let ask = token.as_number().and_then(|id| self.asks.get(&id));
        let Some(ask) = ask.filter(|ask| matches!(ask.asker, Asker::Request(_))) else { return };
        if let Some(own) = progress_token(&ask.question.params) {
            let frame =
                Frame::relayed(None, "notifications/progress", Some(params), &[replace(token, own.raw())]);
            ends.tell_server_if_reading(ask.server, frame);
        }
    }

    /// Takes back the questions that nobody waits for any more.
    pub(super) fn withdraw_asks(&mut self, is_meant: impl Fn(&Ask) -> bool, reason: &str, ends: &mut Ends) {
        for (id, ask) in self.asks.extract_if(.., |_, ask| is_meant(ask)).collect::<Vec<_>>() {
            if ends.agent.era == Era::Legacy {
                let params = format_args!(r#"{{"requestId":{id},"reason":"{reason}"}}"#);
                ends.out.tell_agent(Frame::own(None, "notifications/cancelled", params));
            } else if let (Asker::Request(id), true) = (ask.asker, ends.servers[ask.server].is_serving()) {
                ends.tell_server_if_reading(
                    ask.server,
                    Frame::error(Some(&id), code::INTERNAL, reason, None),
                );
            }
        }
    }

    /// A server takes its own request back. Returns where and how a legacy agent is told.
    pub(super) fn hear_ask_cancelled(
        &mut self,
        server: ServerId,
        params: Node,
        ends: &mut Ends,
    ) -> Option<(Channel, Edit)> {
        let id = params.get("requestId")?;
        let is_named =
            |ask: &Ask| ask.server == server && matches!(&ask.asker, Asker::Request(own) if own.is(id));
        let (minted, ask) = self.asks.extract_if(.., |_, ask| is_named(ask)).next()?;
        let is_open = ends.servers[server].relayed().any(|sent| sent.caller().channel == ask.channel);
        let channel = if is_open { ask.channel } else { Channel::default() };
        (ends.agent.era == Era::Legacy).then(|| (channel, replace(id, minted.to_string())))
    }

    fn hear_roots(&mut self, server: ServerId, roots: Option<Json>, ends: &mut Ends) {
        if !matches!(ends.servers[server].roots, Roots::Wanted) {
            return;
        }
        ends.servers[server].roots = Roots::Unwanted;
        let is_for_roots = |ask: &Ask| ask.server == server && ask.question.topic == Topic::Roots;
        let Some(roots) = roots else {
            return self.withdraw_asks(is_for_roots, "the client gave no roots", ends);
        };
        let asks: Vec<_> = self.asks.extract_if(.., |_, ask| is_for_roots(ask)).collect();
        if asks.is_empty() {
            let own = &mut ends.servers[server];
            (own.roots, own.settles_at) = (Roots::Fetched(roots.clone()), Some(ends.now + ROOTS_SETTLE));
            ends.out.tell_server(server, Frame::relayed(None, "notifications/roots/list_changed", None, &[]));
        }
        for (_, ask) in asks {
            if let Asker::Request(id) = &ask.asker {
                ends.answer_roots(server, id, &roots);
            }
        }
    }
}

impl Ends {
    fn answer_roots(&mut self, server: ServerId, id: &Id, roots: &Json) {
        self.servers[server].settles_at = Some(self.now + ROOTS_SETTLE);
        self.tell_server_if_reading(server, Frame::result(id, roots.raw()));
    }
}
