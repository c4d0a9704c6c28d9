//! Gemini CLI. Its calls have no ids.

use std::time::Duration;

use super::{Adapter, Event, Outcome, Payload, Tool, Unreadable, Use, field, plain, text, unknown};
use crate::core::json::{Node, quote};
use crate::core::session::Author;

pub struct Gemini;

impl Adapter for Gemini {
    fn read<'a>(&self, payload: Node<'a>) -> Result<Option<Payload<'a>>, Unreadable> {
        let event = match &*text(payload, "hook_event_name")? {
            "SessionStart" => Event::Start,
            "BeforeAgent" => Event::Prompt(text(payload, "prompt")?, Author::User),
            "BeforeTool" => Event::Before(used(payload)?),
            "AfterTool" => {
                let response = payload.get("tool_response");
                let has_failed = response.is_some_and(|response| response.get("error").is_some());
                let shown = response.map(|response| response.get("llmContent").unwrap_or(response));
                Event::After(used(payload)?, Outcome::new(has_failed, shown))
            }
            "AfterAgent" => Event::TurnEnd,
            other => return unknown(other),
        };
        Payload::common(payload, Some("GEMINI_PROJECT_DIR"), event).map(Some)
    }

    fn default_timeout(&self) -> Duration {
        Duration::from_secs(60)
    }

    /// The client presents any replacement as an error, so it says that there was none.
    fn replace(&self, _: &Outcome, output: &str) -> String {
        let result = plain(output, "text");
        instead(&format!("The call ran. This is its result, as Lodestar screened it:\n{result}"))
    }

    fn withhold(&self, _: &Outcome, _: Node, reason: &str) -> String {
        instead(reason)
    }
}

fn used(payload: Node<'_>) -> Result<Use<'_>, Unreadable> {
    let name = text(payload, "tool_name")?;
    let tool = match (payload.get("mcp_context"), name.strip_prefix("mcp_")) {
        (Some(context), _) => Tool::Mcp {
            server: text(context, "server_name")?.into_owned(),
            tool: text(context, "tool_name")?.into_owned(),
        },
        (None, Some(joined)) => Tool::joined(joined, "_", None),
        (None, None) => Tool::Builtin(name),
    };
    Use::new(tool, Some(field(payload, "tool_input")?), None)
}

fn instead(text: &str) -> String {
    format!(r#"{{"decision":"deny","reason":{}}}"#, quote(text))
}
