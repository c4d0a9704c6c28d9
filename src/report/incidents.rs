//! What went wrong outside any one call's story.

use serde::Serialize;

use super::keys;
use crate::core::log::event::{RulesApplied, ServerEvent};
use crate::core::log::{Event, Record};
use crate::core::model::Time;

#[derive(Clone, Debug, Serialize)]
pub struct Incident {
    pub at: Time,
    /// The type of its record.
    pub kind: &'static str,
    pub what: String,
}

impl Incident {
    /// `rules` are those on record before it.
    pub(super) fn of(record: &Record, rules: &[RulesApplied]) -> Option<Self> {
        let what = match &record.event {
            Event::Rejected(rejected) => {
                let from = rejected
                    .approver
                    .as_ref()
                    .map(|name| format!(" in the name of {name}"))
                    .unwrap_or_default();
                let to = rejected
                    .request
                    .as_ref()
                    .map(|request| format!(" to request {request}"))
                    .unwrap_or_default();
                format!("An answer{from}{to} was rejected: {}", rejected.reason)
            }
            Event::Refused(refusal) if refusal.action.is_none() => {
                let subject = refusal
                    .tool
                    .as_ref()
                    .map_or_else(|| "A message".to_owned(), |tool| format!("A call to {tool}"));
                format!("{subject} was refused ({}): {}", refusal.kind, refusal.reason)
            }
            Event::Server(note) if note.event != ServerEvent::Started => {
                format!("Server {} {}: {}", note.server, note.event, note.detail)
            }
            Event::Decided(call) => {
                let waived = call.findings.iter().filter(|finding| finding.waived.is_some());
                let strictest = waived.max_by_key(|finding| finding.waived)?.enforced();
                let (effect, tool) = (strictest.effect, &call.tool);
                format!(
                    "Observe mode waived a {effect} of {tool} (action {}): {}",
                    call.action, strictest.reason
                )
            }
            Event::Unpermitted(call) => {
                format!("A call to {} ran without being permitted (action {})", call.tool, call.action)
            }
            Event::Prompt(prompt) if !prompt.sent_by_client => {
                "A process other than the client reported a prompt".to_owned()
            }
            Event::Connection(connection) => {
                format!("The sandbox refused a connection: {}", connection.finding.as_ref()?.reason)
            }
            Event::SandboxLeft(left) if !left.set_aside.is_empty() => {
                format!("Files left in the sandbox were set aside: {}", left.set_aside.join(", "))
            }
            Event::Changed(undo) if !undo.undoes.is_empty() => format!("Undo {undo}"),
            Event::Tool(note) => note.to_string(),
            Event::Completed(done) if !done.scan.is_clean() => {
                format!("The result of {} (action {}): {}", done.tool, done.action, done.scan)
            }
            Event::Observed(seen) if !seen.scan.is_clean() => {
                format!("Content from {}: {}", seen.source, seen.scan)
            }
            Event::RulesApplied(applied) => keys::change(rules, applied)?,
            Event::RulesKept(kept) => format!("A change to the rules was not taken up: {}", kept.reason),
            _ => return None,
        };
        Some(Self { at: record.time, kind: record.event.name(), what })
    }
}
