//! VS Code's agent, from its source; it has not been run. A hook can add to a result, but not replace it.

use std::time::Duration;

use super::{Adapter, Event, Outcome, Payload, Tool, Unreadable, Use, field, text, unknown};
use crate::core::session::Author;
use crate::core::util::json::Node;

pub struct VsCode;

impl Adapter for VsCode {
    fn read<'a>(&self, payload: Node<'a>) -> Result<Option<Payload<'a>>, Unreadable> {
        let event = match &*text(payload, "hook_event_name")? {
            "SessionStart" => Event::start(payload, || None),
            "UserPromptSubmit" => Event::prompt(text(payload, "prompt")?, Author::User),
            "PreToolUse" => Event::Before(used(payload)?),
            "PostToolUse" => Event::After(used(payload)?, Outcome::new(false, payload.get("tool_response"))),
            "Stop" => Event::TurnEnd,
            other => return unknown(other),
        };
        Payload::common(payload, None, event).map(Some)
    }

    fn default_timeout(&self) -> Duration {
        Duration::from_secs(30)
    }

    /// A call that fails has no event after it.
    fn reports_all_output(&self) -> bool {
        false
    }

    fn replace(&self, _: &Outcome, _: &str) -> String {
        String::new()
    }

    /// The model gets the result all the same, with this after it.
    fn withhold(&self, _: &Outcome, _: Node, reason: &str) -> String {
        super::blocked(reason)
    }
}

fn used(payload: Node<'_>) -> Result<Use<'_>, Unreadable> {
    let name = text(payload, "tool_name")?;
    let tool = match name.strip_prefix("mcp_") {
        Some(joined) => Tool::joined(joined, "_", None),
        None => Tool::Builtin(name),
    };
    Use::new(tool, Some(field(payload, "tool_input")?), payload.get_text("tool_use_id"))
}
