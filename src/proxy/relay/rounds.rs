//! A call that takes several rounds, because its server has questions. A legacy agent is sent them as
//! requests. A stateless one gets them with a handle, good for one retry of the very same call.

use std::collections::BTreeMap;
use std::time::Duration;

use super::ServerId;
use super::asks::{Ask, Asker, FOR_ROOTS};
use super::catalogue::Catalogue;
use super::ends::Ends;
use super::parked::{PAUSE, Parked, Stage};
use super::questions::{Objection, Topic, input_requests};
use super::request::{AgentRequest, Caller};
use super::sending::{Round, Sent};
use super::servers::Open;
use super::tasks::Tasks;
use crate::core::model::{Refusal, RefusalKind};
use crate::core::util::json::{Json, Node, quote};
use crate::proxy::handshake::Era;
use crate::proxy::wire::{Answer, Frame, code};

/// How long a call waits for the answers to its questions.
const LIFETIME: Duration = Duration::from_secs(60 * 60);
/// The most rounds of one call.
const MAX_ROUNDS: u32 = 100;

/// Servers' questions, and the calls that wait for their answers.
#[derive(Default)]
pub(super) struct Rounds {
    /// Those that the agent has not answered, by the id that it knows them by.
    pub asks: BTreeMap<u64, Ask>,
    /// Calls between two rounds. One that its server has open is under that request's id.
    pub parked: BTreeMap<u64, Parked>,
}

impl Rounds {
    /// A stateless server wants the call again, with `state` and the answers to these `members`.
    pub(super) fn hear_questions<'a>(
        &mut self,
        server: ServerId,
        sent: Sent,
        state: Option<Json>,
        members: impl Iterator<Item = (Node<'a>, Node<'a>)>,
        ends: &mut Ends,
    ) {
        let rounds = sent.action.as_ref().map_or(0, |action| action.rounds);
        if rounds >= MAX_ROUNDS {
            return ends.fail_sent(
                server,
                sent,
                &format!("still had questions after {MAX_ROUNDS} rounds, the limit"),
            );
        }
        let (caller, capabilities) = (sent.caller(), ends.capabilities(Some(sent.caller())));
        let questions = match ends.vet_questions(server, members, capabilities.as_ref()) {
            Ok(questions) => questions,
            Err(Objection::Undeclared(needed)) if caller.era() == Era::Stateless => {
                let data = serde_json::json!({"requiredCapabilities": needed});
                let reason = Objection::Undeclared(needed).into_refusal().reason;
                ends.reply(caller, caller.error(code::MISSING_CAPABILITY, &reason, Some(data)));
                return ends.call_off(server, None, sent, &Json::default());
            }
            Err(objection) => {
                ends.cancel_followed_task(server, &sent);
                return ends.end_with(sent, objection.into_refusal());
            }
        };
        let key = ends.out.mint();
        let (stage, wait) = if caller.era() == Era::Stateless {
            let (handle, asked) = (new_handle(), questions.iter().map(|(key, it)| (key.as_str(), it)));
            ends.ask_for_retry(caller, (!questions.is_empty()).then(|| input_requests(asked)), &handle);
            (Stage::Retry { handle, state }, LIFETIME)
        } else if questions.is_empty() {
            (Stage::Due(Round { state, answers: None }), PAUSE * rounds.min(20))
        } else {
            for (name, question) in questions {
                self.put_ask(server, question, Asker::Key(name), Some(key), caller.channel, ends);
            }
            (Stage::Gathering { state, answers: Vec::new() }, LIFETIME)
        };
        self.park(key, Parked { server, sent, until: ends.now + wait, stage }, ends);
    }

    /// A legacy server wants some pages visited before it is called again.
    pub(super) fn hear_urls(
        &mut self,
        server: ServerId,
        sent: Sent,
        error: &Json,
        catalogue: &mut Catalogue,
        ends: &mut Ends,
    ) {
        let urls = error.node().get("data").and_then(|data| data.get("elicitations"));
        let members = urls.into_iter().flat_map(Node::items).enumerate().map(|(index, params)| {
            format!(r#""{index}":{{"method":"{}","params":{}}}"#, Topic::Elicitation.method(), params.raw())
        });
        match Json::parse(format!("{{{}}}", members.collect::<Vec<_>>().join(","))) {
            Ok(requests) if requests.raw() != "{}" => {
                self.hear_questions(server, sent, None, requests.node().members(), ends)
            }
            _ => catalogue.finish(server, sent, Answer::Error(error.clone()), ends),
        }
    }

    /// The capabilities of a stateless call that could take this question of a legacy server's.
    pub(super) fn carrier(
        &self,
        server: ServerId,
        during: Option<u64>,
        topic: Topic,
        params: Node,
        ends: &Ends,
    ) -> Option<Json> {
        let own = &ends.servers[server];
        let parked =
            self.parked.iter().filter(|(id, _)| own.open.contains_key(id)).map(|(id, it)| (*id, &it.sent));
        let calls = own.calls().chain(parked).filter(|(id, _)| during.is_none_or(|during| during == *id));
        calls
            .filter_map(|(_, sent)| ends.capabilities(Some(sent.caller())))
            .find(|capabilities| topic.lacking(params, Some(capabilities.node())).is_none())
    }

    pub(super) fn offer_asks(&mut self, server: ServerId, ends: &mut Ends) {
        self.offer_asks_during(server, None, ends);
    }

    /// Takes a legacy server's waiting questions to a stateless agent, in the answer to an open call.
    /// Over pipes nothing says which call they are for, but any will bring the answers back.
    pub(super) fn offer_asks_during(&mut self, server: ServerId, during: Option<u64>, ends: &mut Ends) {
        if self.asks.is_empty() || ends.agent.era == Era::Legacy {
            return;
        }
        let calls =
            ends.servers[server].calls().rev().filter(|(id, _)| during.is_none_or(|during| during == *id));
        let offers = calls.map(|(id, sent)| {
            let capabilities = ends.capabilities(Some(sent.caller()));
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
        let Some(Open::Sent(sent)) = ends.servers[server].open.insert(id, Open::Parked) else { return };
        let asked =
            self.asks.iter_mut().filter(|(key, _)| questions.iter().any(|(own, _)| *own == key.to_string()));
        asked.for_each(|(_, ask)| ask.parked = Some(id));
        let (handle, asked) = (new_handle(), questions.iter().map(|(key, it)| (key.as_str(), it)));
        ends.ask_for_retry(sent.caller(), Some(input_requests(asked)), &handle);
        let stage = Stage::RetryOpen { handle, early: None };
        self.park(id, Parked { server, sent, until: ends.now + LIFETIME, stage }, ends);
    }

    /// A legacy server's answer to a call that is parked, or why it has none.
    pub(super) fn keep_for_retry(&mut self, id: u64, answer: Result<Answer, String>) {
        if let Some(Parked { stage: Stage::RetryOpen { early, .. }, .. }) = self.parked.get_mut(&id) {
            *early = Some(answer);
        }
    }

    /// Takes a stateless request that is a retry. Any other is handed back.
    pub(super) fn unless_retry(
        &mut self,
        request: AgentRequest,
        catalogue: &mut Catalogue,
        tasks: &mut Tasks,
        ends: &mut Ends,
    ) -> Option<AgentRequest> {
        let state = request.params.node().get("requestState");
        let Some(state) = state.filter(|state| !state.is(FOR_ROOTS) && state.raw() != "null") else {
            return Some(request);
        };
        let found =
            self.parked.iter().find(|(_, parked)| parked.handle().is_some_and(|handle| state.is(handle)));
        let reason = match found {
            Some((&key, parked)) if is_same(&parked.sent.request, &request) => {
                self.retry(key, request, catalogue, tasks, ends);
                return None;
            }
            Some(_) => {
                "a retry must repeat the call that it continues; make a changed call without requestState"
            }
            None => {
                "this requestState was not given out here, is spent or has expired; make the call without it"
            }
        };
        let refusal = ends.session.refuse(None, RefusalKind::InvalidRequest, reason);
        ends.reply(&request.caller, request.caller.error(code::INVALID_PARAMS, &refusal.to_string(), None));
        None
    }

    fn retry(
        &mut self,
        key: u64,
        request: AgentRequest,
        catalogue: &mut Catalogue,
        tasks: &mut Tasks,
        ends: &mut Ends,
    ) {
        let Some(Parked { server, mut sent, stage, .. }) = self.parked.remove(&key) else { return };
        (sent.request, sent.reports, sent.reached) = (request, 0, 0);
        match stage {
            Stage::RetryOpen { early: Some(early), .. } => {
                self.withdraw_asks(|ask| ask.parked == Some(key), "the call has ended", ends);
                match early {
                    Ok(answer) => self.hear_result(server, sent, answer, catalogue, tasks, ends),
                    Err(what) => ends.fail_sent(server, sent, &what),
                }
            }
            Stage::RetryOpen { early: None, .. } => self.answer_open_call(server, key, sent, catalogue, ends),
            Stage::Retry { .. }
                if ends.servers[server].era == Era::Legacy && !has_accepted(&sent.request) =>
            {
                let reason = "the server needs a page to be visited first, and that was declined";
                ends.end_with(sent, Refusal::new(RefusalKind::ExecutionFailed, reason));
            }
            Stage::Retry { state, .. } => match ends.answers_in(server, &sent.request) {
                Ok(answers) => self.go_on(server, sent, Round { state, answers }, catalogue, ends),
                Err(refusal) => ends.end_with(sent, *refusal),
            },
            Stage::Gathering { .. } | Stage::Due(_) => {}
        }
    }

    fn answer_open_call(
        &mut self,
        server: ServerId,
        id: u64,
        sent: Sent,
        catalogue: &mut Catalogue,
        ends: &mut Ends,
    ) {
        let is_carried = |parked: Option<u64>| parked == Some(id);
        let Some(sent) = ends.judged_again(sent) else {
            ends.servers[server].open.remove(&id);
            self.withdraw_asks(|ask| is_carried(ask.parked), "the call was refused", ends);
            return ends.cancel_request(server, id, &Json::default());
        };
        let answers = sent.request.params.node().get("inputResponses").map(Node::to_json).unwrap_or_default();
        ends.servers[server].open.insert(id, Open::Sent(sent));
        for (key, mut ask) in self.asks.extract_if(.., |_, ask| is_carried(ask.parked)).collect::<Vec<_>>() {
            ask.parked = None;
            match answers.node().get(&key.to_string()) {
                Some(answer) => self.answer_ask(ask, Ok(&Answer::Result(answer.to_json())), catalogue, ends),
                None => drop(self.asks.insert(key, ask)),
            }
        }
        self.offer_asks_during(server, Some(id), ends);
    }

    /// A legacy agent has answered one of a parked call's questions.
    pub(super) fn gather(
        &mut self,
        key: u64,
        name: &str,
        answer: &Result<Answer, Box<Refusal>>,
        catalogue: &mut Catalogue,
        ends: &mut Ends,
    ) {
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
            return self.end_parked(key, fault.as_deref(), ends);
        }
        if !self.asks.values().any(|ask| ask.parked == Some(key))
            && let Some(Parked { server, sent, stage: Stage::Gathering { state, answers }, .. }) =
                self.parked.remove(&key)
        {
            let answers =
                Json::parse_tolerant(format!("{{{}}}", answers.join(","))).ok().map(|(json, _)| json);
            self.go_on(server, sent, Round { state, answers }, catalogue, ends);
        }
    }
}

impl Ends {
    pub(super) fn ask_for_retry(&mut self, caller: &Caller, requests: Option<String>, state: &str) {
        let requests = requests.map(|requests| format!(r#","inputRequests":{requests}"#)).unwrap_or_default();
        let result = format_args!(r#"{{"resultType":"input_required"{requests},"requestState":"{state}"}}"#);
        self.reply(caller, Frame::result(&caller.id, result));
    }
}

fn new_handle() -> String {
    hex::encode(rand::random::<[u8; 16]>())
}

fn is_same(first: &AgentRequest, retry: &AgentRequest) -> bool {
    let digest = |request: &AgentRequest| {
        request.params.node().digest_without(&["_meta", "requestState", "inputResponses"])
    };
    first.caller.method == retry.caller.method && digest(first) == digest(retry)
}

fn has_accepted(retry: &AgentRequest) -> bool {
    let mut answers = retry.params.node().get("inputResponses").into_iter().flat_map(Node::members);
    answers.all(|(_, answer)| answer.get("action").is_some_and(|action| action.is("accept")))
}
