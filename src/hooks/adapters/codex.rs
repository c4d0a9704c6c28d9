//! Codex.

use super::{Adapter, Event, Outcome, Payload, Unreadable, Use, blocked, is_mcp_error, plain, text, unknown};
use crate::core::json::Node;
use crate::core::session::Author;

pub struct Codex;

impl Adapter for Codex {
    fn read<'a>(&self, payload: Node<'a>) -> Result<Option<Payload<'a>>, Unreadable> {
        let event = match &*text(payload, "hook_event_name")? {
            "SessionStart" => Event::Start,
            "UserPromptSubmit" => {
                // A subagent's prompt is its parent's writing.
                let author = if payload.get("agent_id").is_some() { Author::Machine } else { Author::User };
                Event::prompt(text(payload, "prompt")?, author)
            }
            "PreToolUse" => Event::Before(Use::common(payload)?),
            "PostToolUse" => {
                let output = payload.get("tool_response");
                Event::After(Use::common(payload)?, Outcome::new(is_mcp_error(output), output))
            }
            "Stop" => Event::TurnEnd,
            other => return unknown(other),
        };
        Payload::common(payload, None, event).map(Some)
    }

    fn replace(&self, _: &Outcome, output: &str) -> String {
        blocked(&plain(output, "structuredContent"))
    }

    fn withhold(&self, _: &Outcome, _: Node, reason: &str) -> String {
        blocked(reason)
    }
}
