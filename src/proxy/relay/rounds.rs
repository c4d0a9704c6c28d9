//! A call that takes several rounds, because its server has questions. A legacy agent is sent them as
//! requests. A stateless one gets them with a handle, good for one retry of the very same call.

use std::time::Duration;

use super::asks::{Asker, FOR_ROOTS};
use super::parked::{PAUSE, Parked, Stage};
use super::questions::{Objection, Topic, input_requests};
use super::request::{Caller, Request};
use super::sending::{Round, Sent};
use super::servers::Open;
use super::{Relay, ServerId};
use crate::core::model::{Refusal, RefusalKind};
use crate::core::util::json::{Json, Node, quote};
use crate::proxy::handshake::Era;
use crate::proxy::wire::{Answer, Frame, code};

/// How long a call waits for the answers to its questions.
const LIFETIME: Duration = Duration::from_secs(60 * 60);
/// The most rounds of one call.
const MAX_ROUNDS: u32 = 100;

impl Relay {
    /// A stateless server wants the call again, with `state` and the answers to these `members`.
    pub(super) fn hear_questions<'a>(
        &mut self,
        server: ServerId,
        sent: Sent,
        state: Option<Json>,
        members: impl Iterator<Item = (Node<'a>, Node<'a>)>,
    ) {
        let rounds = sent.action.as_ref().map_or(0, |action| action.rounds);
        if rounds >= MAX_ROUNDS {
            return self.fail_sent(
                server,
                sent,
                &format!("still had questions after {MAX_ROUNDS} rounds, the limit"),
            );
        }
        let (caller, capabilities) = (sent.caller(), self.capabilities(Some(sent.caller())));
        let questions = match self.vet_questions(server, members, capabilities.as_ref()) {
            Ok(questions) => questions,
            Err(Objection::Undeclared(needed)) if caller.era() == Era::Stateless => {
                let data = serde_json::json!({"requiredCapabilities": needed});
                let reason = Objection::Undeclared(needed).into_refusal().reason;
                self.reply(caller, caller.error(code::MISSING_CAPABILITY, &reason, Some(data)));
                return self.call_off(server, None, sent, &Json::default());
            }
            Err(objection) => {
                self.cancel_followed_task(server, &sent);
                return self.end_with(sent, objection.into_refusal());
            }
        };
        let key = self.mint();
        let (stage, wait) = if caller.era() == Era::Stateless {
            let (handle, asked) = (new_handle(), questions.iter().map(|(key, it)| (key.as_str(), it)));
            self.ask_for_retry(caller, (!questions.is_empty()).then(|| input_requests(asked)), &handle);
            (Stage::Retry { handle, state }, LIFETIME)
        } else if questions.is_empty() {
            (Stage::Due(Round { state, answers: None }), PAUSE * rounds.min(20))
        } else {
            for (name, question) in questions {
                self.put_ask(server, question, Asker::Key(name), Some(key), caller.channel);
            }
            (Stage::Gathering { state, answers: Vec::new() }, LIFETIME)
        };
        self.park(key, Parked { server, sent, until: self.now + wait, stage });
    }

    /// A legacy server wants some pages visited before it is called again.
    pub(super) fn hear_urls(&mut self, server: ServerId, sent: Sent, error: &Json) {
        let urls = error.node().get("data").and_then(|data| data.get("elicitations"));
        let members = urls.into_iter().flat_map(Node::items).enumerate().map(|(index, params)| {
            format!(r#""{index}":{{"method":"{}","params":{}}}"#, Topic::Elicitation.method(), params.raw())
        });
        match Json::parse(format!("{{{}}}", members.collect::<Vec<_>>().join(","))) {
            Ok(requests) if requests.raw() != "{}" => {
                self.hear_questions(server, sent, None, requests.node().members())
            }
            _ => self.finish(server, sent, Answer::Error(error.clone())),
        }
    }

    /// The capabilities of a stateless call that could take this question of a legacy server's.
    pub(super) fn carrier(
        &self,
        server: ServerId,
        during: Option<u64>,
        topic: Topic,
        params: Node,
    ) -> Option<Json> {
        let own = &self.servers[server];
        let parked =
            self.parked.iter().filter(|(id, _)| own.open.contains_key(id)).map(|(id, it)| (*id, &it.sent));
        let calls = own.calls().chain(parked).filter(|(id, _)| during.is_none_or(|during| during == *id));
        calls
            .filter_map(|(_, sent)| self.capabilities(Some(sent.caller())))
            .find(|capabilities| topic.lacking(params, Some(capabilities.node())).is_none())
    }

    pub(super) fn offer_asks(&mut self, server: ServerId) {
        self.offer_asks_during(server, None);
    }

    /// Takes a legacy server's waiting questions to a stateless agent, in the answer to an open call.
    /// Over pipes nothing says which call they are for, but any will bring the answers back.
    pub(super) fn offer_asks_during(&mut self, server: ServerId, during: Option<u64>) {
        if self.asks.is_empty() || self.agent.era == Era::Legacy {
            return;
        }
        let calls =
            self.servers[server].calls().rev().filter(|(id, _)| during.is_none_or(|during| during == *id));
        let offers = calls.map(|(id, sent)| {
            let capabilities = self.capabilities(Some(sent.caller()));
            let fitting = self.asks.iter().filter(|(_, ask)| {
                let lacking = ask
                    .question
                    .topic
                    .lacking(ask.question.params.node(), capabilities.as_ref().map(Json::node));
                ask.server == server && ask.parked.is_none() && lacking.is_none()
            });
            (id, fitting.map(|(key, ask)| (key.to_string(), ask.question.clone())).collect::<Vec<_>>())
        });
        let Some((id, questions)) = offers.into_iter().find(|(_, questions)| !questions.is_empty()) else {
            return;
        };
        let Some(Open::Sent(sent)) = self.servers[server].open.insert(id, Open::Parked) else { return };
        let asked =
            self.asks.iter_mut().filter(|(key, _)| questions.iter().any(|(own, _)| *own == key.to_string()));
        asked.for_each(|(_, ask)| ask.parked = Some(id));
        let (handle, asked) = (new_handle(), questions.iter().map(|(key, it)| (key.as_str(), it)));
        self.ask_for_retry(sent.caller(), Some(input_requests(asked)), &handle);
        let stage = Stage::RetryOpen { handle, early: None };
        self.park(id, Parked { server, sent, until: self.now + LIFETIME, stage });
    }

    pub(super) fn ask_for_retry(&mut self, caller: &Caller, requests: Option<String>, state: &str) {
        let requests = requests.map(|requests| format!(r#","inputRequests":{requests}"#)).unwrap_or_default();
        let result = format_args!(r#"{{"resultType":"input_required"{requests},"requestState":"{state}"}}"#);
        self.reply(caller, Frame::result(&caller.id, result));
    }

    /// A legacy server's answer to a call that is parked, or why it has none.
    pub(super) fn keep_for_retry(&mut self, id: u64, answer: Result<Answer, String>) {
        if let Some(Parked { stage: Stage::RetryOpen { early, .. }, .. }) = self.parked.get_mut(&id) {
            *early = Some(answer);
        }
    }

    /// Takes a stateless request that is a retry. Any other is handed back.
    pub(super) fn unless_retry(&mut self, request: Request) -> Option<Request> {
        let state = request.params.node().get("requestState");
        let Some(state) = state.filter(|state| !state.is(FOR_ROOTS) && state.raw() != "null") else {
            return Some(request);
        };
        let found =
            self.parked.iter().find(|(_, parked)| parked.handle().is_some_and(|handle| state.is(handle)));
        let reason = match found {
            Some((&key, parked)) if is_same(&parked.sent.request, &request) => {
                self.retry(key, request);
                return None;
            }
            Some(_) => {
                "a retry must repeat the call that it continues; make a changed call without requestState"
            }
            None => {
                "this requestState was not given out here, is spent or has expired; make the call without it"
            }
        };
        let refusal = self.session.refuse(None, RefusalKind::InvalidRequest, reason);
        self.reply(&request.caller, request.caller.error(code::INVALID_PARAMS, &refusal.to_string(), None));
        None
    }

    fn retry(&mut self, key: u64, request: Request) {
        let Some(Parked { server, mut sent, stage, .. }) = self.parked.remove(&key) else { return };
        (sent.request, sent.reports, sent.reached) = (request, 0, 0);
        match stage {
            Stage::RetryOpen { early, .. } => self.answer_open_call(server, key, sent, early),
            Stage::Retry { .. }
                if self.servers[server].era == Era::Legacy && !has_accepted(&sent.request) =>
            {
                let reason = "the server needs a page to be visited first, and that was declined";
                self.end_with(sent, Refusal::new(RefusalKind::ExecutionFailed, reason));
            }
            Stage::Retry { state, .. } => match self.answers_in(server, &sent.request) {
                Ok(answers) => self.go_on(server, sent, Round { state, answers }),
                Err(refusal) => self.end_with(sent, *refusal),
            },
            Stage::Gathering { .. } | Stage::Due(_) => {}
        }
    }

    fn answer_open_call(
        &mut self,
        server: ServerId,
        id: u64,
        sent: Sent,
        early: Option<Result<Answer, String>>,
    ) {
        let is_carried = |parked: Option<u64>| parked == Some(id);
        if let Some(early) = early {
            self.withdraw_asks(|ask| is_carried(ask.parked), "the call has ended");
            return match early {
                Ok(answer) => self.hear_result(server, sent, answer),
                Err(what) => self.fail_sent(server, sent, &what),
            };
        }
        let Some(sent) = self.judged_again(sent) else {
            self.servers[server].open.remove(&id);
            self.withdraw_asks(|ask| is_carried(ask.parked), "the call was refused");
            return self.cancel_request(server, id, &Json::default());
        };
        let answers = sent.request.params.node().get("inputResponses").map(Node::to_json).unwrap_or_default();
        self.servers[server].open.insert(id, Open::Sent(sent));
        for (key, mut ask) in self.asks.extract_if(.., |_, ask| is_carried(ask.parked)).collect::<Vec<_>>() {
            ask.parked = None;
            match answers.node().get(&key.to_string()) {
                Some(answer) => self.answer_ask(ask, Ok(&Answer::Result(answer.to_json()))),
                None => drop(self.asks.insert(key, ask)),
            }
        }
        self.offer_asks_during(server, Some(id));
    }

    /// A legacy agent has answered one of a parked call's questions.
    pub(super) fn gather(&mut self, key: u64, name: &str, answer: &Result<Answer, Box<Refusal>>) {
        let Some(Parked { stage: Stage::Gathering { answers, .. }, .. }) = self.parked.get_mut(&key) else {
            return;
        };
        let fault = match answer {
            Ok(Answer::Result(result)) => {
                answers.push(format!("{}:{}", quote(name), result.raw()));
                None
            }
            Ok(Answer::Error(error)) => {
                Some(format!("the client answered the server's question with {}", error.raw()))
            }
            Err(refusal) => Some(refusal.reason.clone()),
        };
        if fault.is_some() {
            return self.end_parked(key, fault.as_deref());
        }
        if !self.asks.values().any(|ask| ask.parked == Some(key))
            && let Some(Parked { server, sent, stage: Stage::Gathering { state, answers }, .. }) =
                self.parked.remove(&key)
        {
            let answers =
                Json::parse_tolerant(format!("{{{}}}", answers.join(","))).ok().map(|(json, _)| json);
            self.go_on(server, sent, Round { state, answers });
        }
    }
}

fn new_handle() -> String {
    hex::encode(rand::random::<[u8; 16]>())
}

fn is_same(first: &Request, retry: &Request) -> bool {
    let digest = |request: &Request| {
        request.params.node().digest_without(&["_meta", "requestState", "inputResponses"])
    };
    first.caller.method == retry.caller.method && digest(first) == digest(retry)
}

fn has_accepted(retry: &Request) -> bool {
    let mut answers = retry.params.node().get("inputResponses").into_iter().flat_map(Node::members);
    answers.all(|(_, answer)| answer.get("action").is_some_and(|action| action.is("accept")))
}
