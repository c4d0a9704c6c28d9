//! A call's way from `govern` to `run_tool`, and its result's way back.

use std::time::{Duration, Instant};

use super::gate::{Gate, Step, said};
use super::reply::Reply;
use super::request::{End, Govern, Manner};
use crate::core::gate::{Permit, Running};
use crate::core::log::event::Assertion;
use crate::core::model::belief::Grounds;
use crate::core::model::{ActionId, Call, Refusal, RefusalKind, RequestId, Status};
use crate::core::session::Delivery;
use crate::core::util::json::{Edit, Json};
use crate::core::util::text::closest;
use crate::hooks::embedded;
use crate::proxy::wire::Id;

/// What the gate keeps of a call, beside what its session does.
#[derive(Default)]
pub struct Ticket {
    /// Its name and input as the client sent them, if they were translated from Claude Code's.
    pub embedded: Option<(String, Json)>,
    /// How the beliefs behind it stood when it was judged.
    pub grounds: Option<Box<Grounds>>,
    /// The request that the client knows it by, once it has been held.
    pub request: Option<RequestId>,
}

pub struct Run {
    running: Running,
    pub ticket: Ticket,
    echoes: bool,
    deadline: Option<Instant>,
}

impl Gate {
    pub(super) fn govern(&mut self, id: &Id, govern: Govern, manner: Manner) -> Step {
        let Govern { tool, arguments, is_embedded, cwd, call_id, decision } = govern;
        let embedded = is_embedded.then(|| (tool.clone(), arguments.clone()));
        let call = if is_embedded {
            embedded::call(&tool, arguments, cwd.as_ref().unwrap_or(&self.session.setup().cwd))?
        } else if self.tools.contains(&tool) {
            Call { cwd, ..Call::new(tool.as_str().into(), arguments).relayed() }
        } else {
            return Ok(Some(self.unregistered(id, &tool)));
        };
        let call = Call { call_id, ..call };
        if let Some(parked) = self.unpark_replayed(&call) {
            return self.look_again(id, parked, manner, None);
        }
        let grounds = decision.map(|decision| self.grounds(decision)).transpose()?;
        let verdict = self.session.propose(Call { grounds: grounds.clone(), ..call });
        Ok(self.follow(id, verdict, Ticket { embedded, grounds, request: None }, manner))
    }

    pub(super) fn unregistered(&mut self, id: &Id, tool: &str) -> Reply {
        let hint = closest(tool, self.tools.iter().map(String::as_str))
            .map(|like| format!("; did you mean {like:?}?"));
        let reason = format!("no such tool is registered{}", hint.unwrap_or_default());
        Reply::stopped(id, &self.session.refuse(Some(&tool.into()), RefusalKind::ToolNotAdvertised, &reason))
    }

    /// Tells the client to run what was judged.
    pub(super) fn start(&mut self, id: &Id, permit: Permit, ticket: Ticket, manner: Manner) -> Reply {
        let (call, running) = permit.spend();
        // The approver signed for the world as it was when they were asked.
        if let Some(then) = ticket.grounds.as_ref().filter(|_| call.was_signed())
            && let Err(why) = self.grounds(then.decision.clone()).and_then(|now| then.still_stand(&now))
        {
            return Reply::stopped(id, &self.session.abandon(running, RefusalKind::PreconditionFailed, &why));
        }
        let (tool, arguments) = match &ticket.embedded {
            Some((name, input)) => (name.as_str(), input.node()),
            None => (call.tool.as_str(), call.outgoing()),
        };
        // Of Claude Code's tools, only a server's can be the program's own code.
        if ticket.embedded.is_none() || call.tool.as_mcp().is_some() {
            self.written.note(arguments);
        }
        let echoes = manner.echoes || call.is_unmasked() || ticket.request.is_some();
        let reply = Reply::new("run_tool", Some(id)).with("action_id", &running.action).with("tool", tool);
        let reply = reply.with_content("args", arguments, &[], echoes);

        let usual = Duration::from_millis(self.session.setup().config.tool_exec_timeout_ms);
        let timeout = Some(manner.timeout.unwrap_or(usual)).filter(|timeout| !timeout.is_zero());
        let deadline = timeout.and_then(|timeout| Instant::now().checked_add(timeout));
        self.overdue_at = self.overdue_at.into_iter().chain(deadline).min();
        self.running.insert(id.clone(), Run { running, ticket, echoes: manner.echoes, deadline });
        reply
    }

    pub(super) fn end(&mut self, id: &Id, end: End) {
        let step = match (end, self.running.remove(id)) {
            (End::Cancelled, None) => return self.cancel_wait(id),
            (End::Cancelled, Some(run)) => Ok(self.unknown(id, run, "the caller left while it ran")),
            (_, None) if self.waiting.iter().any(|wait| wait.id == *id) => {
                return self.fail(None, &format!("the call with the id {id} is held, and was not to be run"));
            }
            (_, None) => Err("no call is running under this id; it may have timed out".to_owned()),
            (End::Skipped(why), Some(run)) => Ok(Reply::stopped(
                id,
                &self.session.abandon(run.running, RefusalKind::PreconditionFailed, &why),
            )),
            (End::Error { message, attributes }, Some(run)) => self.raised(id, run, &message, &attributes),
            (End::Result { output, has_failed, observed, documents }, Some(run)) => {
                for document in documents {
                    // The client has kept these from the model, or else put them in the output too.
                    let _recorded =
                        self.session.contents().observe(&run.running.tool, "document", document.node());
                }
                Ok(self.returned(id, run, (&output, has_failed), &observed))
            }
        };
        self.answer(id, step.map(Some));
    }

    fn returned(
        &mut self,
        id: &Id,
        run: Run,
        (output, has_failed): (&Json, bool),
        observed: &[Assertion],
    ) -> Reply {
        let (action, tool) = (run.running.action.clone(), run.running.tool.clone());
        let is_shown =
            has_failed || run.ticket.embedded.is_none_or(|(name, _)| embedded::shows_result(&name));
        let status = if has_failed { Status::Failure } else { Status::Success };
        let edits =
            match edits_of(self.session.complete(run.running, status, is_shown.then(|| output.node()))) {
                Ok(edits) => edits,
                Err(refusal) => return Reply::failed(id, &refusal),
            };
        let belief = self.session.beliefs().last_said();
        match self.session.beliefs().note(&tool, observed) {
            Ok(claims) => Reply::completed(id, &action, has_failed)
                .with("said", belief)
                .with("claims", Some(claims).filter(|claims| !claims.is_empty()))
                .with_content("output", output.node(), &edits, run.echoes),
            Err(error) => {
                let refusal = Refusal::new(RefusalKind::GuardError, error.to_string());
                Reply::failed(id, &refusal.unrecorded().of(&tool, &action))
            }
        }
    }

    /// An error's attributes are masked, and are not recorded: they may hold a whole request, with its headers.
    fn raised(&mut self, id: &Id, run: Run, message: &Json, attributes: &Json) -> Result<Reply, String> {
        let (action, text) = (run.running.action.clone(), Some(message.node()));
        let delivery = match run.ticket.embedded {
            // Claude Code takes no replacement for a failure.
            Some(_) => self.session.complete_unmasked(run.running, Status::Failure, text),
            None => self.session.complete(run.running, Status::Failure, text),
        };
        let of_attributes = edits_of(self.session.screen().content(attributes.node()));
        Ok(match edits_of(delivery).and_then(|edits| Ok((edits, of_attributes?))) {
            Ok((edits, of_attributes)) => {
                let masked = Json::parse(message.node().edited(&edits)).map_err(said)?;
                Reply::unfinished(id, &action, &masked.node().text().unwrap_or_default()).with_content(
                    "attributes",
                    attributes.node(),
                    &of_attributes,
                    false,
                )
            }
            Err(refusal) => Reply::failed(id, &refusal),
        })
    }

    /// Records that a running call will never report, if `id` is one's.
    pub(super) fn give_up(&mut self, id: &Id) -> Option<ActionId> {
        self.running.remove(id).map(|run| self.lose(run))
    }

    pub(super) fn end_unknown(&mut self, id: &Id, why: &str) {
        if let Some(run) = self.running.remove(id) {
            let reply = self.unknown(id, run, why);
            self.send(reply);
        }
    }

    pub(super) fn end_overdue(&mut self, now: Instant) {
        let overdue = self.running.iter().filter(|(_, run)| run.deadline.is_some_and(|at| at <= now));
        for id in overdue.map(|(id, _)| id.clone()).collect::<Vec<_>>() {
            self.end_unknown(&id, "the tool did not finish within `tool_exec_timeout_ms`");
        }
        self.overdue_at = self.running.values().filter_map(|run| run.deadline).min();
    }

    fn unknown(&mut self, id: &Id, run: Run, why: &str) -> Reply {
        Reply::unknown(id, &self.lose(run), why)
    }

    fn lose(&mut self, run: Run) -> ActionId {
        let action = run.running.action.clone();
        let _nothing_to_deliver = self.session.complete(run.running, Status::Unknown, None);
        action
    }
}

/// What must be changed in content before the agent sees it, unless it may not see it at all.
pub fn edits_of(delivery: Delivery) -> Result<Vec<Edit>, Box<Refusal>> {
    match delivery {
        Delivery::Unchanged => Ok(Vec::new()),
        Delivery::Edited(edits) => Ok(edits),
        Delivery::Blocked(refusal) => Err(Box::new(refusal)),
    }
}
