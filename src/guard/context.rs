//! The loop's handle on its session.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use serde_json::Value;

use super::evidence::{self, Observation};
use super::tool::Body;
use super::{Error, Guard, Precondition, Run};
use crate::core::firewall::memory::recall::{ContextPolicy, Reach, Recalled};
use crate::core::model::belief::{Belief, BeliefId, Quality};
use crate::core::model::{DecisionId, Door, RefusalKind, SessionId, ToolName};
use crate::core::session::{Author, Delivery, Session};
use crate::core::util::json::Json;
use crate::undo::{self, Watching};

/// What an agent loop acts through. Clones share the session, and may be used from several threads.
#[derive(Clone)]
pub struct Context(Arc<Shared>);

struct Shared {
    guard: Guard,
    session: Mutex<Session>,
}

impl Drop for Shared {
    fn drop(&mut self) {
        self.session.get_mut().unwrap_or_else(PoisonError::into_inner).end();
    }
}

/// A call to be made.
#[derive(Clone, Debug)]
#[must_use]
pub struct Request {
    pub(super) tool: String,
    pub(super) arguments: Value,
    pub(super) decision: Option<Decision>,
    pub(super) preconditions: Vec<Precondition>,
}

impl Request {
    /// A call that rests on no declared decision.
    pub fn new(tool: impl Into<String>, arguments: Value) -> Self {
        Self { tool: tool.into(), arguments, decision: None, preconditions: Vec::new() }
    }

    /// Says which decision the call carries out. If that rests on a flagged belief, the call is held.
    pub fn because(self, decision: &Decision) -> Self {
        Self { decision: Some(decision.clone()), ..self }
    }

    /// Adds to the tool's own preconditions.
    pub fn requires(mut self, precondition: Precondition) -> Self {
        self.preconditions.push(precondition);
        self
    }
}

/// A decision that is on record. Only [`Context::record_decision`] makes one.
#[derive(Clone, Debug)]
pub struct Decision {
    pub(super) id: DecisionId,
    pub(super) beliefs: Vec<BeliefId>,
}

impl Decision {
    /// Its id in the log.
    pub fn id(&self) -> &DecisionId {
        &self.id
    }
}

/// What the agent may be given, and the beliefs that came of it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Reply {
    /// With secrets masked.
    pub content: Value,
    /// Whether the tool said that it failed.
    pub failed: bool,
    /// The belief that stands for what the content says. It is unverified.
    pub said: Option<BeliefId>,
    /// What the tool observed, and then what the linker drew.
    pub claims: Vec<BeliefId>,
}

impl Context {
    pub(super) fn open(guard: Guard) -> Result<Self, Error> {
        let setup = guard.setup()?;
        undo::serve(Watching::InThread);
        let id = setup.fixed_session().unwrap_or_else(SessionId::random);
        let mut session = Session::open(setup, id, Door::Library).map_err(Error::guard)?;
        for tool in guard.tools.values() {
            session.grade(&tool.name.as_str().into(), Some(tool.grade.clone()));
        }
        if let Some(prompt) = &guard.prompt {
            session.reports().record_prompt(prompt, Author::User, None).map_err(Error::Refused)?;
        }
        Ok(Self(Arc::new(Shared { guard, session: Mutex::new(session) })))
    }

    pub(super) fn ended<T>(&self, result: T) -> Run<T> {
        let mut session = self.session();
        session.idle();
        let place = session.place();
        Run { result, session: place.session.clone(), log_root: place.root.clone(), log: place.records() }
    }

    pub(super) fn guard(&self) -> &Guard {
        &self.0.guard
    }

    /// Never kept while a tool, a checker, a linker or a resolver runs, so each may use the context.
    pub(super) fn session(&self) -> MutexGuard<'_, Session> {
        // A session's state is its log, which a panic cannot leave half changed.
        self.0.session.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// For `lodestar report`.
    pub fn session_id(&self) -> SessionId {
        self.session().place().session.clone()
    }

    /// Judges a call, waits for a person if it is held, runs it and records the result.
    pub fn call_tool(&self, tool: &str, arguments: Value) -> Result<Reply, Error> {
        self.call(Request::new(tool, arguments))
    }

    /// As [`Context::call_tool`], for a call with a decision or preconditions.
    pub fn call(&self, request: Request) -> Result<Reply, Error> {
        let Body::Blocking(run) = &self.tool(&request.tool)?.body else {
            let reason = "it is an async tool; call it from `wrap_async`";
            return Err(self.refuse(&request.tool, RefusalKind::InvalidRequest, reason));
        };
        let mut admitted = self.admit(request, &|| false)?;
        let outcome = run(admitted.start());
        admitted.finish(outcome)
    }

    /// Records something that reached the loop other than through a tool.
    pub fn ingest_observation(&self, mut observation: Observation) -> Result<Reply, Error> {
        let source = ToolName::from(observation.source.as_str());
        let mut said = None;
        if observation.quality == Quality::ExternalDocument {
            let (content, mut session) = (json(&observation.content)?, self.session());
            let delivery = session.contents().observe(&source, "ingested", content.node());
            observation.content = delivered(observation.content, &content, delivery)?;
            said = session.beliefs().last_said();
        }
        let assertions = evidence::assertions(&*self.guard().linker, &observation);
        let claims = self.session().beliefs().note(&source, &assertions).map_err(Error::guard)?;
        Ok(Reply { content: observation.content, failed: false, said, claims })
    }

    /// Records a choice and the beliefs that it rests on. The gate takes this on trust for calls made
    /// [`because`](Request::because) of it, and it is flagged if one of the beliefs falls.
    pub fn record_decision(
        &self,
        question: &str,
        choice: &str,
        beliefs: &[BeliefId],
    ) -> Result<Decision, Error> {
        self.beliefs(beliefs)?;
        let id = self.session().beliefs().declare(question, choice, beliefs).map_err(Error::guard)?;
        Ok(Decision { id, beliefs: beliefs.to_vec() })
    }

    /// Records a note for debugging. Nothing is ever concluded from it, whatever it says.
    pub fn emit(&self, kind: &str, payload: &Value) -> Result<(), Error> {
        self.session().beliefs().emit(kind, json(payload)?.node()).map_err(Error::guard)
    }

    /// Searches this scope's beliefs from all of the project's sessions. An empty query gives the world
    /// model. Unless a person signed for all that it returns, it counts as an untrusted read.
    pub fn recall(&self, query: &str, policy: &ContextPolicy) -> Result<Recalled, Error> {
        if policy.reach == Reach::Audit {
            return Err(Error::guard(
                "an agent is not given an audit; a person runs `lodestar memory recall --audit`",
            ));
        }
        self.session().beliefs().recall_in_scope(self.guard().store.clone(), query, policy).map_err(Error::of)
    }

    /// Where one belief stands now. This is for the program: what is given to the model should come from
    /// [`Context::recall`], which withholds what is flagged.
    pub fn belief(&self, id: BeliefId) -> Result<Belief, Error> {
        self.beliefs(&[id])?.pop().ok_or(Error::UnknownBelief(id))
    }

    pub(super) fn beliefs(&self, ids: &[BeliefId]) -> Result<Vec<Belief>, Error> {
        self.session().beliefs().get(self.guard().store.clone(), ids).map_err(Error::of)
    }
}

pub(super) fn json(value: &Value) -> Result<Json, Error> {
    Json::of(value).map_err(Error::guard)
}

/// Content as the agent may see it.
pub(super) fn delivered(value: Value, as_json: &Json, delivery: Delivery) -> Result<Value, Error> {
    match delivery {
        Delivery::Unchanged => Ok(value),
        Delivery::Edited(edits) => serde_json::from_str(&as_json.node().edited(&edits)).map_err(Error::guard),
        Delivery::Blocked(refusal) => Err(refusal.into()),
    }
}
