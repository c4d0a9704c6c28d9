//! What a server may ask of the agent, however the question travels. Sampling and elicitation are
//! content channels: each question is recorded as read from the server that asks, and each answer
//! as sent to it.

use serde_json::{Value, json};

use super::ends::Ends;
use super::inbound::edits_for;
use super::request::{AgentRequest, Caller, OWN_META};
use super::servers::Servers;
use super::{Face, ServerId};
use crate::core::model::{Refusal, RefusalKind, ToolName};
use crate::core::util::json::{Json, Node, quote};
use crate::proxy::handshake::{Era, declared};
use crate::proxy::wire::{applied, code, meta, remove_members};

/// The most questions of one server that the agent may leave unanswered.
pub(super) const MAX_QUESTIONS: usize = 256;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Topic {
    Roots,
    Sampling,
    Elicitation,
}

impl Topic {
    pub fn of(method: &str) -> Option<Self> {
        [Self::Roots, Self::Sampling, Self::Elicitation].into_iter().find(|topic| topic.method() == method)
    }

    pub fn method(self) -> &'static str {
        match self {
            Self::Roots => "roots/list",
            Self::Sampling => "sampling/createMessage",
            Self::Elicitation => "elicitation/create",
        }
    }

    /// The capability that it needs, and its channel in the log.
    fn name(self) -> &'static str {
        match self {
            Self::Roots => "roots",
            Self::Sampling => "sampling",
            Self::Elicitation => "elicitation",
        }
    }

    /// The capabilities that a question needs, if the agent has not declared them all.
    pub fn lacking(self, params: Node, capabilities: Option<Node>) -> Option<Value> {
        let own = capabilities.and_then(|capabilities| declared(capabilities, &[self.name()]));
        let has = |part| own.is_some_and(|own| declared(own, &[part]).is_some());
        let part = match self {
            Self::Sampling if params.get("tools").is_some() => Some("tools"),
            Self::Elicitation if is_url(params) => Some("url"),
            Self::Elicitation if has("url") => Some("form"),
            Self::Roots | Self::Sampling | Self::Elicitation => None,
        };
        let needed = part.map_or(json!({}), |part| json!({part: {}}));
        (own.is_none() || !part.is_none_or(has)).then(|| json!({self.name(): needed}))
    }
}

/// A question as the agent may see it.
#[derive(Clone, Debug)]
pub(super) struct Question {
    pub topic: Topic,
    pub params: Json,
}

/// Questions under their keys, as the value of `inputRequests`.
pub(super) fn input_requests<'a>(questions: impl IntoIterator<Item = (&'a str, &'a Question)>) -> String {
    let members = questions.into_iter().map(|(key, Question { topic, params })| {
        format!(r#"{}:{{"method":"{}","params":{}}}"#, quote(key), topic.method(), params.raw())
    });
    format!("{{{}}}", members.collect::<Vec<_>>().join(","))
}

/// Why a question is not put.
pub(super) enum Objection {
    /// The agent has not declared these capabilities.
    Undeclared(Value),
    Refused(Box<Refusal>),
}

impl From<Box<Refusal>> for Objection {
    fn from(refusal: Box<Refusal>) -> Self {
        Self::Refused(refusal)
    }
}

impl Objection {
    pub fn code(&self) -> i32 {
        match self {
            Self::Undeclared(_) => code::METHOD_NOT_FOUND,
            Self::Refused(_) => code::REFUSED,
        }
    }

    pub fn into_refusal(self) -> Refusal {
        match self {
            Self::Undeclared(needed) => {
                let reason =
                    format!("the server needs the capabilities {needed}, which the client does not declare");
                Refusal::new(RefusalKind::ExecutionFailed, reason)
            }
            Self::Refused(refusal) => *refusal,
        }
    }
}

impl Ends {
    /// What the sender of a request has declared, or else the connection.
    pub(super) fn capabilities(&self, caller: Option<&Caller>) -> Option<Json> {
        let declared = match caller.and_then(|caller| caller.stateless.as_ref()) {
            Some(meta) => meta.node().get(meta::CAPABILITIES),
            None => self.agent.hello.as_ref()?.node().get("capabilities"),
        };
        declared.map(Node::to_json)
    }

    pub(super) fn vet_question(
        &mut self,
        server: ServerId,
        topic: Topic,
        params: Node,
        capabilities: Option<&Json>,
    ) -> Result<Question, Objection> {
        if let Some(needed) = topic.lacking(params, capabilities.map(Json::node)) {
            return Err(Objection::Undeclared(needed));
        }
        // Asking for roots carries nothing to believe, and most servers do it as they start.
        let delivery = if topic == Topic::Roots {
            self.session.screen().content(params)
        } else {
            let source = self.servers.source(server);
            self.session.contents().check_running(&source)?;
            self.session.contents().observe(&source, topic.name(), params)
        };
        let screened = applied(params, &edits_for(delivery, params)?).map_err(unreadable)?;
        let params =
            Json::parse_tolerant(self.labelled(server, topic, screened.node())).map_err(unreadable)?.0;
        Ok(Question { topic, params })
    }

    /// Where the client takes all servers for one, it cannot itself say who asks, nor tell one
    /// server's context from another's.
    fn labelled(&mut self, server: ServerId, topic: Topic, params: Node) -> String {
        let mut set = Vec::new();
        if topic == Topic::Elicitation && is_url(params) && params.get("elicitationId").is_none() {
            set.extend(
                (self.agent.era == Era::Legacy)
                    .then(|| ("elicitationId", format!(r#""{}""#, self.out.mint()))),
            );
        }
        let (name, is_joint) = (&self.servers[server].name, self.face != Face::Transparent);
        if topic != Topic::Roots {
            let label = [(OWN_META, json!({"server": name}).to_string())];
            set.push(("_meta", meta::edited(params.get("_meta"), |_| false, &label)));
        }
        if topic == Topic::Elicitation && is_joint {
            set.push((
                "message",
                quote(&format!("[{name}] {}", params.get_text("message").unwrap_or_default())),
            ));
        }
        let is_own = |scope: Node| scope.is("none") || (scope.is("thisServer") && self.servers.is_alone());
        if params.get("includeContext").is_some_and(|scope| !is_own(scope)) {
            set.push(("includeContext", quote("none")));
        }
        meta::edited(Some(params), |key| key.is("task"), &set)
    }

    /// The members of an `inputRequests`, each under its key.
    pub(super) fn vet_questions<'a>(
        &mut self,
        server: ServerId,
        members: impl Iterator<Item = (Node<'a>, Node<'a>)>,
        capabilities: Option<&Json>,
    ) -> Result<Vec<(String, Question)>, Objection> {
        let (mut questions, empty) = (Vec::new(), Json::default());
        for (key, request) in members {
            let key = key.text().filter(|key| key.len() <= 256 && self.session.screen().text(key) == *key);
            let topic = request.get_text("method").and_then(|method| Topic::of(&method));
            let (Some(key), Some(topic), true) = (key, topic, questions.len() < MAX_QUESTIONS) else {
                let what = format!(
                    "something other than roots, sampling or elicitation, or over {MAX_QUESTIONS} things"
                );
                let reason = format!("the server {} asked for {what}", self.servers[server].name);
                return Err(Box::new(Refusal::new(RefusalKind::ExecutionFailed, reason)).into());
            };
            let params = request.get("params").unwrap_or(empty.node());
            questions.push((key.into_owned(), self.vet_question(server, topic, params, capabilities)?));
        }
        Ok(questions)
    }

    /// An answer as the server may see it. With no `topic`, it is a whole `inputResponses`.
    pub(super) fn vet_answer(
        &mut self,
        server: ServerId,
        topic: Option<Topic>,
        answer: Node,
    ) -> Result<Json, Box<Refusal>> {
        if topic == Some(Topic::Roots) {
            return Ok(answer.to_json());
        }
        let source = self.servers.source(server);
        let delivery = self.session.contents().disclose(&source, topic.map_or("input", Topic::name), answer);
        applied(answer, &edits_for(delivery, answer)?).map_err(unreadable)
    }

    /// The `inputResponses` that a request brings for a server that takes them.
    pub(super) fn answers_in(
        &mut self,
        server: ServerId,
        request: &AgentRequest,
    ) -> Result<Option<Json>, Box<Refusal>> {
        let is_taken = request.caller.era() == Era::Stateless && self.servers[server].era == Era::Stateless;
        let answers = is_taken.then(|| request.params.node().get("inputResponses")).flatten();
        answers.map(|answers| self.vet_answer(server, None, answers)).transpose()
    }
}

impl Servers {
    /// How the log names a server that speaks for itself.
    pub(super) fn source(&self, server: ServerId) -> ToolName {
        ToolName::from(format!("server.{}", self[server].name).as_str())
    }
}

/// The same params without what made them a retry.
pub(super) fn first_attempt(params: &Json) -> Json {
    let is_retry = |key: Node| key.is("requestState") || key.is("inputResponses");
    let edits = remove_members(params.node(), is_retry);
    applied(params.node(), &edits).unwrap_or_default()
}

fn is_url(elicitation: Node) -> bool {
    elicitation.get("mode").is_some_and(|mode| mode.is("url"))
}

fn unreadable(error: impl ToString) -> Box<Refusal> {
    Box::new(Refusal::new(RefusalKind::GuardError, error.to_string()))
}
