//! Cursor, from its documentation; it has not been run. Its general tool events do not say which
//! server a tool is of, so MCP calls are taken from the events that do. Only a general one takes a
//! replacement for their results.

use std::path::PathBuf;
use std::time::Duration;

use super::{Adapter, Event, Outcome, Payload, Tool, Unreadable, Use, field, path, text, unknown};
use crate::core::session::Author;
use crate::core::util::json::{Json, Kind, Node, quote};

pub struct Cursor;

impl Adapter for Cursor {
    fn read<'a>(&self, payload: Node<'a>) -> Result<Option<Payload<'a>>, Unreadable> {
        let is_mcp = payload.get_text("tool_name").is_some_and(|name| name.starts_with("MCP:"));
        let after = |has_failed, key| Outcome::new(has_failed, payload.get(key));
        let event = match &*text(payload, "hook_event_name")? {
            "beforeSubmitPrompt" => Event::prompt(text(payload, "prompt")?, Author::User),
            "preToolUse" | "postToolUseFailure" if is_mcp => return Ok(None),
            "postToolUse" if is_mcp => Event::Passing(after(false, "tool_output")),
            "preToolUse" => Event::Before(builtin(payload)?),
            "postToolUse" => Event::After(builtin(payload)?, after(false, "tool_output")),
            "postToolUseFailure" => Event::After(builtin(payload)?, after(true, "error_message")),
            "beforeMCPExecution" => Event::Before(mcp(payload)?),
            "afterMCPExecution" => Event::After(mcp(payload)?, after(false, "result_json")),
            "beforeShellExecution" => Event::Before(single("Shell", payload, "command")?),
            "afterShellExecution" => {
                Event::After(single("Shell", payload, "command")?, after(false, "output"))
            }
            "beforeReadFile" => match (single("Read", payload, "file_path")?, payload.get("content")) {
                (used, Some(text)) => Event::Reading(used, text),
                (used, None) => Event::Before(used),
            },
            "stop" => Event::TurnEnd,
            other => return unknown(other),
        };
        let root = payload.get("workspace_roots").and_then(|roots| roots.items().next()?.text());
        Ok(Some(Payload {
            server: None,
            session: text(payload, "conversation_id")?,
            project: root.map(|root| PathBuf::from(&*root)),
            cwd: path(payload, "cwd"),
            event,
        }))
    }

    /// Its documentation gives none, so this errs on the short side.
    fn default_timeout(&self) -> Duration {
        Duration::from_secs(30)
    }

    fn replaces_recorded_results(&self) -> bool {
        false
    }

    /// The result comes as JSON in a string, and must go back as an object.
    fn replace(&self, _: &Outcome, output: &str) -> String {
        let text = Json::parse(output).ok().and_then(|json| Some(json.node().text()?.into_owned()));
        let text = text.as_deref().unwrap_or(output);
        match Json::parse(text) {
            Ok(result) if result.node().kind() == Kind::Object => instead(result.raw()),
            _ => as_text(text),
        }
    }

    fn withhold(&self, _: &Outcome, _: Node, reason: &str) -> String {
        as_text(reason)
    }
}

fn instead(result: &str) -> String {
    format!(r#"{{"updated_mcp_tool_output":{result}}}"#)
}

fn as_text(text: &str) -> String {
    instead(&format!(r#"{{"content":[{{"type":"text","text":{}}}]}}"#, quote(text)))
}

fn builtin(payload: Node<'_>) -> Result<Use<'_>, Unreadable> {
    let tool = Tool::Builtin(text(payload, "tool_name")?);
    Use::new(tool, Some(field(payload, "tool_input")?), payload.get_text("tool_use_id"))
}

fn mcp(payload: Node<'_>) -> Result<Use<'_>, Unreadable> {
    let server = payload.get_text("mcp_server_name").map_or("unnamed".to_owned(), Into::into);
    let tool = Tool::Mcp { server, tool: text(payload, "tool_name")?.into_owned() };
    Use::new(tool, payload.get("tool_input"), None)
}

/// From an event that is about one tool, and gives its one argument beside the other fields.
fn single<'a>(tool: &'static str, payload: Node<'a>, key: &'static str) -> Result<Use<'a>, Unreadable> {
    let input = Json::parse(format!("{{{}:{}}}", quote(key), field(payload, key)?.raw()));
    Ok(Use { tool: Tool::Builtin(tool.into()), input: input.map_err(|_| Unreadable::Input)?, id: None })
}
