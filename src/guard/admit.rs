//! A call's way through the gate, and its result's way back. Both doors, blocking and async, take it.

use serde_json::Value;

use super::context::{delivered, json};
use super::evidence::{self, Observation};
use super::tool::Outcome;
use super::{Context, Error, Hold, Invocation, Output, Precondition, Reply, Request, Tool};
use crate::core::gate::Running;
use crate::core::log::event::Assertion;
use crate::core::model::belief::{Grounds, Quality};
use crate::core::model::{Call, RefusalKind, Status};
use crate::core::session::{Held, Session, SessionAccess, Verdict};
use crate::core::util::json::Json;
use crate::core::util::text::closest;

/// A call that may run. If it is dropped, the log says truthfully whether it had started.
pub(super) struct Admitted {
    context: Context,
    /// What was judged. As a `Value` it takes many times the room, so only one such is kept at a time.
    judged: Json,
    arguments: Value,
    running: Option<Running>,
    has_started: bool,
}

impl Context {
    pub(super) fn tool(&self, name: &str) -> Result<&Tool, Error> {
        let tools = &self.guard().tools;
        tools.get(name).ok_or_else(|| {
            let hint = closest(name, tools.keys().map(String::as_str))
                .map(|like| format!("; did you mean {like:?}?"));
            let reason = format!("there is no such tool{}", hint.unwrap_or_default());
            self.refuse(name, RefusalKind::ToolNotAdvertised, &reason)
        })
    }

    pub(super) fn refuse(&self, tool: &str, kind: RefusalKind, reason: &str) -> Error {
        self.session().refuse(Some(&tool.into()), kind, reason).into()
    }

    /// Blocks while the call is held, unless `has_left` says that its caller has.
    pub(super) fn admit(&self, mut request: Request, has_left: &dyn Fn() -> bool) -> Result<Admitted, Error> {
        let mut preconditions = (self.tool(&request.tool)?.preconditions)(&request.arguments);
        preconditions.extend(request.preconditions.iter().cloned());
        self.check(&preconditions)
            .map_err(|why| self.refuse(&request.tool, RefusalKind::PreconditionFailed, &why))?;

        let arguments = json(&request.arguments)
            .map_err(|error| self.refuse(&request.tool, RefusalKind::InvalidRequest, &error.to_string()))?;
        let grounds = self.grounds(&request).map_err(|error| match error {
            Error::Guard(why) => self.refuse(&request.tool, RefusalKind::GuardError, &why.to_string()),
            other => other,
        })?;
        let call =
            Call { grounds: grounds.clone(), ..Call::new(request.tool.as_str().into(), arguments).relayed() };
        let mut verdict = self.session().propose(call);
        let was_held = matches!(verdict, Verdict::Held(_));
        if let Verdict::Held(held) = &verdict
            && self.ask_resolver(held, &request)?
        {
            verdict = verdict.impatient();
        }
        let (call, running) = verdict.wait(self, has_left).map_err(|refusal| Error::from(*refusal))?.spend();
        let mut admitted = Admitted {
            context: self.clone(),
            judged: call.outgoing().to_json(),
            arguments: Value::Null,
            running: Some(running),
            has_started: false,
        };
        // The tool is given what was judged, not what was asked for.
        request.arguments = Value::Null;
        admitted.arguments = admitted.judged_value()?;
        // The approver signed for the world as it was when they were asked.
        if was_held {
            let now = self.grounds(&request).map_err(|error| error.to_string());
            let unshaken = |now: Option<Box<Grounds>>| {
                grounds.zip(now).map_or(Ok(()), |(then, now)| then.still_stand(&now))
            };
            let checked = self.check(&preconditions).and(now.and_then(unshaken));
            checked.map_err(|why| admitted.abandon(RefusalKind::PreconditionFailed, &why))?;
        }
        Ok(admitted)
    }

    fn check(&self, preconditions: &[Precondition]) -> Result<(), String> {
        preconditions.iter().try_for_each(|precondition| {
            let checked = self.guard().required.preconditions.check(precondition);
            checked.map_err(|why| format!("the precondition `{}` does not hold: {why}", precondition.check))
        })
    }

    fn grounds(&self, request: &Request) -> Result<Option<Box<Grounds>>, Error> {
        let Some(decision) = &request.decision else { return Ok(None) };
        let beliefs = self.beliefs(&decision.beliefs)?;
        self.session().beliefs().grounds(decision.id.clone(), beliefs).map(Some).map_err(Error::guard)
    }

    /// Says whether it has left an answer.
    fn ask_resolver(&self, held: &Held, request: &Request) -> Result<bool, Error> {
        let hold =
            Hold { tool: request.tool.clone(), arguments: request.arguments.clone(), reason: held.reason() };
        let answer = self.guard().resolver.as_ref().and_then(|resolver| resolver.ask(&hold));
        let left =
            answer.map(|(signer, verdict, reason)| self.session().answer(held, signer, verdict, reason));
        Ok(left.transpose().map_err(Error::guard)?.is_some())
    }
}

impl SessionAccess for &Context {
    fn with<T>(&mut self, step: impl FnOnce(&mut Session) -> T) -> T {
        step(&mut self.session())
    }
}

impl Admitted {
    pub fn start(&mut self) -> Invocation {
        self.has_started = true;
        Invocation { arguments: self.arguments.take(), root: self.context.session().setup().cwd.clone() }
    }

    pub fn finish(mut self, outcome: Outcome) -> Result<Reply, Error> {
        let is_error = outcome.is_err();
        let Output { content, failed, observed } =
            outcome.unwrap_or_else(|error| Output::new(error.to_string()).failed(true));
        let as_json = json(&content)?;
        let running = self.running.take().ok_or_else(|| Error::guard("the call has already ended"))?;
        let (tool, mut session) = (running.tool.clone(), self.context.session());
        let delivery = session.complete(
            running,
            if failed { Status::Failure } else { Status::Success },
            Some(as_json.node()),
        );
        let (content, said) = (delivered(content, &as_json, delivery)?, session.beliefs().last_said());
        drop(session);
        if is_error {
            return Err(Error::Tool {
                tool: tool.to_string(),
                message: content.as_str().unwrap_or_default().to_owned(),
            });
        }
        let mut observation = Observation::document(tool.as_str(), content);
        observation.arguments = self.judged_value()?;
        let mut assertions: Vec<_> =
            observed.into_iter().map(|claim| Assertion::new(claim, Quality::DirectObservation)).collect();
        assertions.extend(evidence::assertions(&*self.context.guard().linker, &observation));
        let claims = self.context.session().beliefs().note(&tool, &assertions).map_err(Error::guard)?;
        Ok(Reply { content: observation.content, failed, said, claims })
    }

    fn judged_value(&self) -> Result<Value, Error> {
        serde_json::from_str(self.judged.raw()).map_err(Error::guard)
    }

    fn abandon(&mut self, kind: RefusalKind, reason: &str) -> Error {
        match self.running.take() {
            Some(running) => self.context.session().abandon(running, kind, reason).into(),
            None => Error::guard(reason),
        }
    }
}

impl Drop for Admitted {
    fn drop(&mut self) {
        if !self.has_started {
            self.abandon(RefusalKind::Cancelled, "the caller left before it ran");
        } else if let Some(running) = self.running.take() {
            let _nothing_to_deliver = self.context.session().complete(running, Status::Unknown, None);
        }
    }
}
