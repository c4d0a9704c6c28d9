//! Verdicts and results, in the form that a client takes them.

use super::adapters::{Adapter, Event, Outcome, Payload};
use super::{Answer, PROBE_SESSION};
use crate::core::model::{Call, Refusal, RefusalKind, Status, ToolName};
use crate::core::scan::Screening;
use crate::core::session::Delivery;

/// An answer in the form that the client heeds.
pub(super) fn for_client(adapter: &dyn Adapter, payload: &Payload, answer: Answer) -> Answer {
    match (&payload.event, answer) {
        // Here a refusal would tell the agent to keep working, for ever.
        (Event::TurnEnd | Event::End, _) => Ok(String::new()),
        // And here it would deny a call that the user can still be asked about.
        (Event::Asking(_), Err(_)) => Ok(String::new()),
        (Event::Before(_), Err(refusal)) if payload.session != PROBE_SESSION => {
            adapter.refuse(&refusal.to_string()).ok_or(refusal)
        }
        (_, answer) => answer,
    }
}

/// For content that the client can stop, but not change.
pub(super) fn unless_blocked(delivery: Delivery) -> Answer {
    match delivery {
        Delivery::Blocked(refusal) => Err(Box::new(refusal)),
        Delivery::Unchanged | Delivery::Edited(_) => Ok(String::new()),
    }
}

pub(super) fn status(adapter: &dyn Adapter, call: &Call, outcome: &Outcome) -> Status {
    let may_have_failed = call.tool.as_str() == ToolName::SHELL && !adapter.tells_exit_status();
    if may_have_failed && outcome.status == Status::Success { Status::Ended } else { outcome.status }
}

pub(super) fn screening(adapter: &dyn Adapter, call: &Call, outcome: &Outcome) -> Screening {
    let is_replaced = match adapter.replaces_recorded_results() {
        true => !adapter.replace(outcome, "{}").is_empty(),
        // A server's result is replaced as it passes, by another event.
        false => call.tool.as_mcp().is_some(),
    };
    if is_replaced { Screening::Full } else { Screening::Nothing }
}

pub(super) fn reply(adapter: &dyn Adapter, outcome: &Outcome, delivery: Delivery) -> String {
    let Some(output) = outcome.output else { return String::new() };
    match delivery {
        Delivery::Unchanged => String::new(),
        Delivery::Edited(edits) => adapter.replace(outcome, &output.edited(&edits)),
        Delivery::Blocked(refusal) => adapter.withhold(outcome, output, &refusal.to_string()),
    }
}

/// After a mere refusal the client would pass the result on, unmasked and unrecorded.
pub(super) fn withheld(adapter: &dyn Adapter, outcome: &Outcome, refusal: Box<Refusal>) -> Answer {
    let Some(output) = outcome.output else { return Err(refusal) };
    let refusal = Box::new(refusal.unrecorded());
    let reply = adapter.withhold(outcome, output, &refusal.to_string());
    if reply.is_empty() { Err(refusal) } else { Ok(reply) }
}

pub(super) fn invalid(why: impl std::fmt::Display) -> Box<Refusal> {
    let next_step = Some("`lodestar doctor` checks that each hook names the right client.".to_owned());
    let reason = format!("the hook's payload cannot be read: {why}");
    Box::new(Refusal { next_step, ..Refusal::new(RefusalKind::InvalidRequest, reason) })
}

pub(super) fn unconfinable(why: String) -> Box<Refusal> {
    let next_step =
        Some("Unless the command itself is at fault, a person runs `lodestar doctor` here.".to_owned());
    let reason = format!("the command would not run in the sandbox: {why}");
    Box::new(Refusal { next_step, ..Refusal::new(RefusalKind::GuardError, reason) })
}

pub(super) fn failed(error: impl std::fmt::Display) -> Box<Refusal> {
    Box::new(Refusal::new(RefusalKind::GuardError, error.to_string()))
}
