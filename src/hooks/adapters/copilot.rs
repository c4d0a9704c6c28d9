//! GitHub Copilot CLI. Its calls have no ids. It spells its payloads one way for its own hooks, and
//! another for those that it finds in Claude Code's or VS Code's settings.

use std::borrow::Cow;
use std::time::Duration;

use super::{Adapter, Event, Outcome, Payload, Tool, Unreadable, Use, path, plain};
use crate::core::session::Author;
use crate::core::util::json::{Json, Kind, Node, quote};
use crate::core::util::lineage::Process;
use crate::hooks::shells::Scripts;
use crate::hooks::{Client, tools};
use crate::sandbox::bridge::HOOK_WORDS;

/// How the tools of the GitHub server that comes with the client start.
const GITHUB: &str = "github-mcp-server-";
/// How a prompt starts when it carries a background command's or a subagent's words.
const NOTIFICATION: &str = "<system_notification>";

pub struct Copilot;

impl Adapter for Copilot {
    /// Its own payloads do not name their event, so that is told from their fields.
    fn read<'a>(&self, payload: Node<'a>) -> Result<Option<Payload<'a>>, Unreadable> {
        let get = |own, other| payload.get(own).or_else(|| payload.get(other));
        let parent = get("parentAgentId", "parent_agent_id").and_then(Node::text);
        let named = get("hookName", "hook_event_name").and_then(Node::text);
        let event = if named.is_some_and(|name| name.eq_ignore_ascii_case("permissionRequest")) {
            // A refusal would deny the call, where the user can still be asked.
            let Some(used) = asked_about(payload) else { return Ok(None) };
            Event::Asking(used)
        } else if let Some(name) = get("toolName", "tool_name").and_then(Node::text) {
            let used = used(name, get("toolArgs", "tool_input").ok_or(Unreadable::Missing("toolArgs"))?)?;
            match (get("toolResult", "tool_result"), payload.get("error")) {
                (Some(result), _) => {
                    let shown = result.get("textResultForLlm").or_else(|| result.get("text_result_for_llm"));
                    Event::After(used, Outcome::new(false, shown.or(Some(result))))
                }
                (None, Some(error)) => Event::After(used, Outcome::new(true, Some(error))),
                (None, None) => Event::Before(used),
            }
        } else if let Some(prompt) = payload.get_text("prompt") {
            let is_machine = parent.is_some() || prompt.trim_start().starts_with(NOTIFICATION);
            Event::prompt(prompt, if is_machine { Author::Machine } else { Author::User })
        } else if get("stopReason", "stop_reason").is_some() {
            if parent.is_some() {
                return Ok(None);
            }
            Event::TurnEnd
        } else if payload.get("source").is_some() {
            Event::start(payload, || None)
        } else if let Some(reason) = payload.get("reason") {
            // It gives the other reasons after a turn too.
            if !reason.is("user_exit") {
                return Ok(None);
            }
            Event::End
        } else {
            return Err(Unreadable::Missing("toolName"));
        };
        let own = || get("sessionId", "session_id")?.text();
        Ok(Some(Payload {
            server: None,
            session: parent.or_else(own).ok_or(Unreadable::Missing("sessionId"))?,
            project: std::env::var_os("COPILOT_PROJECT_DIR").map(Into::into),
            cwd: path(payload, "cwd"),
            event,
        }))
    }

    fn default_timeout(&self) -> Duration {
        Duration::from_secs(30)
    }

    fn announce(&self, notice: Option<&str>, briefing: Option<&str>) -> String {
        super::object([
            ("systemMessage", notice.map(Into::into)),
            ("additionalContext", briefing.map(Into::into)),
        ])
    }

    fn progress(&self, text: &str) -> Option<String> {
        Some(format!(r#"{{"type":"progress","message":{}}}"#, quote(text)))
    }

    fn agree(&self) -> Option<&'static str> {
        Some(r#"{"behavior":"allow"}"#)
    }

    /// It would show the model nothing of what a hook writes to stderr.
    fn refuse(&self, reason: &str) -> Option<String> {
        Some(format!(r#"{{"permissionDecision":"deny","permissionDecisionReason":{}}}"#, quote(reason)))
    }

    fn replace(&self, outcome: &Outcome, output: &str) -> String {
        if outcome.has_failed() {
            return String::new();
        }
        let text = quote(&plain(output, "textResultForLlm"));
        format!(r#"{{"modifiedResult":{{"resultType":"success","textResultForLlm":{text}}}}}"#)
    }

    /// Lodestar's extension leaves a file for each conversation whose shell it has changed.
    fn needs_first_line(&self, payload: Node, _: &str, scripts: &Scripts) -> Result<bool, String> {
        let joined = payload.get_text("sessionId").zip(Process::starter(HOOK_WORDS));
        let joined =
            joined.map(|(session, client)| scripts.joined().join(format!("{}-{session}", client.pid)));
        Ok(!(joined.is_some_and(|file| file.is_file()) && scripts.start_up().is_file()))
    }

    fn rewrite(&self, input: &str) -> Option<String> {
        Some(format!(r#"{{"modifiedArgs":{input}}}"#))
    }

    /// What comes first reads Lodestar's script, which has been done.
    fn command_in<'a>(&self, text: &'a str) -> (&'a str, &'a str, &'a str) {
        let command = text.strip_prefix("if ! . '").and_then(|rest| rest.split_once("\nfi\n"));
        ("", command.map_or(text, |(_, command)| command), "")
    }
}

/// Here it calls every edit `edit`, and writes a server's tool as `server/tool`.
fn asked_about(payload: Node<'_>) -> Option<Use<'_>> {
    used(payload.get_text("toolName")?.replacen('/', "-", 1).into(), payload.get("toolInput")?).ok()
}

/// Nothing but its name tells a server's tool from a built-in one.
fn used<'a>(name: Cow<'a, str>, input: Node<'a>) -> Result<Use<'a>, Unreadable> {
    let tool = match name.strip_prefix(GITHUB) {
        Some(tool) => Tool::Mcp { server: "github".to_owned(), tool: tool.to_owned() },
        None if tools::is_known(Client::Copilot, &name) || !name.contains('-') => Tool::Builtin(name),
        None => Tool::joined(&name, "-", None),
    };
    // A patch comes as bare text.
    if input.kind() == Kind::String && !input.text().is_some_and(|text| text.trim_start().starts_with('{')) {
        let input = Json::parse(format!(r#"{{"patch":{}}}"#, input.raw())).map_err(|_| Unreadable::Input)?;
        return Ok(Use { tool, input, id: None });
    }
    Use::new(tool, Some(input), None)
}
