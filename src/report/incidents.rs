//! What went wrong outside any one call's story.

use serde::Serialize;

use super::keys;
use crate::core::approval::Resolution;
use crate::core::log::event::{Rejected, RulesApplied, ServerEvent};
use crate::core::log::{Event, Record};
use crate::core::model::Time;

#[derive(Clone, Debug, Serialize)]
pub struct Incident {
    pub at: Time,
    /// The type of its record.
    pub kind: &'static str,
    /// In words that may be shared: it names tools, servers and approvers, and quotes nothing.
    pub what: String,
    /// What a ceiling withholds.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub detail: Option<String>,
}

impl Incident {
    /// `rules` are those on record before it.
    pub(super) fn of(record: &Record, rules: &[RulesApplied]) -> Option<Self> {
        let (what, detail) = match &record.event {
            Event::Rejected(Rejected { late: Some(late), reason, .. }) => {
                let Resolution { approver, subject, .. } = &late.body;
                (
                    format!(
                        "The answer of {approver} to request {} was used by no call: {reason}",
                        subject.request
                    ),
                    None,
                )
            }
            Event::Rejected(rejected) => {
                let from = rejected.approver.as_ref().map(|name| format!(" in the name of {name}"));
                let to = rejected.request.as_ref().map(|request| format!(" to request {request}"));
                let (from, to) = (from.unwrap_or_default(), to.unwrap_or_default());
                (format!("An answer{from}{to} was rejected: {}", rejected.reason), None)
            }
            Event::Refused(refusal) if refusal.action.is_none() => {
                let subject = refusal
                    .tool
                    .as_ref()
                    .map_or_else(|| "A message".to_owned(), |tool| format!("A call to {tool}"));
                (format!("{subject} was refused ({})", refusal.kind), Some(refusal.reason.clone()))
            }
            Event::Server(note) if note.event != ServerEvent::Started => {
                (format!("Server {} {}", note.server, note.event), Some(note.detail.clone()))
            }
            Event::Decided(call) => {
                let waived = call.findings.iter().filter(|finding| finding.waived.is_some());
                let strictest = waived.max_by_key(|finding| finding.waived)?.enforced();
                let (effect, tool, action) = (strictest.effect, &call.tool, &call.action);
                (
                    format!("Observe mode waived a {effect} of {tool} (action {action})"),
                    Some(strictest.reason),
                )
            }
            Event::Unpermitted(call) => {
                (format!("A call to {} ran without permission (action {})", call.tool, call.action), None)
            }
            Event::Prompt(prompt) if !prompt.sent_by_client => {
                ("A process other than the client reported a prompt".to_owned(), None)
            }
            Event::Connection(connection) => (
                "The sandbox refused a connection".to_owned(),
                Some(connection.finding.as_ref()?.reason.clone()),
            ),
            Event::SandboxLeft(left) if !left.set_aside.is_empty() => {
                ("Files left in the sandbox were set aside".to_owned(), Some(left.set_aside.join(", ")))
            }
            Event::Changed(undo) if !undo.undoes.is_empty() => {
                ("Changes were undone".to_owned(), Some(undo.to_string()))
            }
            Event::Tool(note) => (note.to_string(), None),
            Event::Completed(done) if !done.scan.is_clean() => {
                let what = format!("The result of {} (action {}) was flagged", done.tool, done.action);
                (what, Some(done.scan.to_string()))
            }
            Event::Observed(seen) if !seen.scan.is_clean() => {
                (format!("Content from {} was flagged", seen.source), Some(seen.scan.to_string()))
            }
            Event::RulesApplied(applied) => (keys::change(rules, applied)?, None),
            Event::RulesKept(kept) => {
                ("A change to the rules was not taken up".to_owned(), Some(kept.reason.clone()))
            }
            _ => return None,
        };
        Some(Self { at: record.time, kind: record.event.name(), what, detail })
    }

    pub fn story(&self) -> String {
        self.detail.as_ref().map_or_else(|| self.what.clone(), |detail| format!("{}: {detail}", self.what))
    }
}
