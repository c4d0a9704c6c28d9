//! Claude Code.

use super::{Adapter, Event, Outcome, Payload, Unreadable, Use, text, unknown};
use crate::core::json::Node;
use crate::core::session::Author;

/// The hook is given the whole file after these, where the model is told only that they worked.
const CONFIRMED_ONLY: [&str; 3] = ["Write", "Edit", "MultiEdit"];

/// How a prompt starts when it carries a task's or another agent's words.
const MACHINE_PROMPTS: [&str; 4] =
    ["<task-notification", "<teammate-message", "<channel ", "<cross-session-message"];

pub struct ClaudeCode;

impl Adapter for ClaudeCode {
    fn read<'a>(&self, payload: Node<'a>) -> Result<Option<Payload<'a>>, Unreadable> {
        let event = match &*text(payload, "hook_event_name")? {
            "SessionStart" => Event::Start,
            "UserPromptSubmit" => prompt(payload)?,
            "PreToolUse" => Event::Before(Use::common(payload)?),
            "PostToolUse" => {
                let is_shown = !CONFIRMED_ONLY.contains(&&*text(payload, "tool_name")?);
                let output = payload.get("tool_response").filter(|_| is_shown);
                Event::After(Use::common(payload)?, Outcome::new(false, output))
            }
            "PostToolUseFailure" => {
                Event::After(Use::common(payload)?, Outcome::new(true, payload.get("error")))
            }
            "Stop" => Event::TurnEnd,
            // Cursor runs Claude Code's hooks as well as its own, with its own payloads.
            _ if payload.get("cursor_version").is_some() => return Ok(None),
            other => return unknown(other),
        };
        Payload::common(payload, Some("CLAUDE_PROJECT_DIR"), event).map(Some)
    }

    fn tells_exit_status(&self) -> bool {
        true
    }

    fn replace(&self, outcome: &Outcome, output: &str) -> String {
        // The client takes no replacement for a failure, and rejects a reply that names another event.
        if outcome.has_failed() {
            return String::new();
        }
        format!(r#"{{"hookSpecificOutput":{{"hookEventName":"PostToolUse","updatedToolOutput":{output}}}}}"#)
    }
}

fn prompt(payload: Node<'_>) -> Result<Event<'_>, Unreadable> {
    let prompt = text(payload, "prompt")?;
    let is_machine = payload.get("agent_id").is_some()
        || MACHINE_PROMPTS.iter().any(|start| prompt.trim_start().starts_with(start));
    Ok(Event::prompt(prompt, if is_machine { Author::Machine } else { Author::User }))
}
