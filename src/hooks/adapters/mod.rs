//! Each client's payloads and replies. An adapter only translates.

pub(super) mod claude;
mod codex;
mod copilot;
mod cursor;
mod gemini;
mod opencode;
mod vscode;

use std::borrow::Cow;
use std::path::PathBuf;
use std::time::Duration;

use serde_json::{Map, Value, json};

pub use gemini::MARK as GEMINI_MARK;

use super::shells::Scripts;
use super::{Client, tools};
use crate::core::model::{Digest, Status};
use crate::core::session::Author;
use crate::core::util::json::{Edit, Json, Kind, Node, quote};

pub trait Adapter {
    /// `None` for an event that says nothing of prompts or calls.
    fn read<'a>(&self, payload: Node<'a>) -> Result<Option<Payload<'a>>, Unreadable>;

    /// How long the client waits for a hook unless its settings say otherwise.
    fn default_timeout(&self) -> Duration {
        Duration::from_secs(600)
    }

    /// Whether a shell command that exits with an error is reported as a failure.
    fn tells_exit_status(&self) -> bool {
        false
    }

    /// Whether the model is shown nothing of a call before the event that reports its end.
    fn reports_all_output(&self) -> bool {
        true
    }

    /// Whether the event that reports a call's end takes a replacement for its result.
    fn replaces_recorded_results(&self) -> bool {
        true
    }

    /// The reply to the start of a conversation that shows `notice` to the user, and `briefing` to the model.
    fn announce(&self, notice: Option<&str>, briefing: Option<&str>) -> String {
        let context =
            briefing.map(|text| json!({"hookEventName": "SessionStart", "additionalContext": text}));
        object([("systemMessage", notice.map(Value::from)), ("hookSpecificOutput", context)])
    }

    /// The line by which a hook that is still running shows `text` to the user.
    fn progress(&self, _text: &str) -> Option<String> {
        None
    }

    /// The reply that lets the call of `payload` run, with the input that it is `routed` to if it has one.
    /// If it `is_answered`, the client is not to ask its user.
    fn proceed(&self, _payload: Node, routed: Option<&str>, _is_answered: bool) -> String {
        routed.and_then(|input| self.rewrite(input)).unwrap_or_default()
    }

    /// The reply to [`Event::Asking`] that spares the user the prompt, for a client that has the event.
    fn agree(&self) -> Option<&'static str> {
        None
    }

    /// The reply that stops a call, for a client that needs more than exit code 2.
    fn refuse(&self, _reason: &str) -> Option<String> {
        None
    }

    /// The reply that gives the model `output`, which is JSON, instead of the result.
    fn replace(&self, outcome: &Outcome, output: &str) -> String;

    /// The reply that gives the model `reason` instead of the result.
    fn withhold(&self, outcome: &Outcome, output: Node, reason: &str) -> String {
        self.replace(outcome, &emptied(output, reason))
    }

    /// Whether `command` would not reach Lodestar as it is. An error says why it cannot be made to.
    fn needs_first_line(&self, _payload: Node, _command: &str, _: &Scripts) -> Result<bool, String> {
        Ok(true)
    }

    /// The reply that has a call run with `input`, which is JSON, instead of its own.
    fn rewrite(&self, _input: &str) -> Option<String> {
        None
    }

    /// Whether the model goes on seeing a call as it made it, when [`Adapter::proceed`] gives it another input.
    fn hides_rewrites(&self) -> bool {
        false
    }

    /// The agent's part of the text that the client gives its shell, between what is to run before and after.
    fn command_in<'a>(&self, text: &'a str) -> (&'a str, &'a str, &'a str) {
        ("", text, "")
    }
}

impl Client {
    pub(super) fn adapter(self) -> &'static dyn Adapter {
        match self {
            Self::ClaudeCode => &claude::ClaudeCode,
            Self::Codex => &codex::Codex,
            Self::Gemini => &gemini::Gemini,
            Self::Opencode => &opencode::Opencode,
            Self::Cursor => &cursor::Cursor,
            Self::Copilot => &copilot::Copilot,
            Self::VsCode => &vscode::VsCode,
        }
    }

    /// Who sent a payload to this client's hook. Copilot CLI and VS Code run each other's hooks, and
    /// Claude Code's, with payloads of their own.
    pub(super) fn sender(self, payload: Node) -> Self {
        let has = |key| payload.get(key).is_some();
        let is_shared = matches!(self, Self::ClaudeCode | Self::Copilot | Self::VsCode);
        // Copilot CLI asks about a permission in its own spelling, whoever's hook it is.
        if is_shared && has("hookName") && !has("hook_event_name") {
            return Self::Copilot;
        }
        if !is_shared || !has("hook_event_name") || !(has("timestamp") || has("tool_result")) {
            return self;
        }
        let is_only_vscodes =
            |name: &str| tools::is_known(Self::VsCode, name) && !tools::is_known(Self::Copilot, name);
        let is_vscode = match payload.get_text("tool_name") {
            _ if payload.get_text("hook_event_name").is_some_and(|event| event.starts_with("Before")) => {
                return self;
            }
            Some(name) => !has("tool_result") && (has("tool_use_id") || is_only_vscodes(&name)),
            None => has("transcript_path") && !has("stop_reason"),
        };
        if is_vscode { Self::VsCode } else { Self::Copilot }
    }
}

#[derive(Debug, thiserror::Error)]
pub enum Unreadable {
    #[error("it has no `{0}`")]
    Missing(&'static str),
    #[error("`{0}` is an event of another client")]
    OtherClient(String),
    #[error("the tool's input is not a JSON object")]
    Input,
}

pub struct Payload<'a> {
    pub session: Cow<'a, str>,
    /// The folder that the client was started in. The agent can leave it, and its rules must follow.
    pub project: Option<PathBuf>,
    pub cwd: Option<PathBuf>,
    /// What the client says of the MCP server that a call is to.
    pub server: Option<Node<'a>>,
    pub event: Event<'a>,
}

pub enum Event<'a> {
    Start(Past),
    /// A settings file has changed, and the client is about to take it up.
    SettingsChanged,
    Prompt(Prompt<'a>),
    Before(Use<'a>),
    /// The client is about to ask its user about a call that has been let through.
    Asking(Use<'a>),
    After(Use<'a>, Outcome<'a>),
    /// A file's text on its way to the model, which no other event brings.
    Reading(Use<'a>, Node<'a>),
    /// A result that another event records, on its way to the model.
    Passing(Outcome<'a>),
    TurnEnd,
    /// The conversation is over, though the client may go on.
    End,
}

/// What the model has in mind when a conversation starts.
pub enum Past {
    Nothing,
    /// All of this conversation so far, which may have gone by another id.
    Resumed,
    /// One of these conversations, or if none is listed, an unknown one.
    Forked(Vec<String>),
}

pub struct Prompt<'a> {
    pub text: Cow<'a, str>,
    pub author: Author,
    /// What the client has put beside it, such as a file's text. The model reads it, and nobody typed it.
    pub attached: String,
}

/// A call, in the client's own words.
pub struct Use<'a> {
    pub tool: Tool<'a>,
    pub input: Json,
    pub id: Option<Cow<'a, str>>,
}

#[derive(Debug)]
pub enum Tool<'a> {
    Builtin(Cow<'a, str>),
    /// Either name may have been respelt by the client.
    Mcp {
        server: String,
        tool: String,
    },
}

pub struct Outcome<'a> {
    pub status: Status,
    pub output: Option<Node<'a>>,
}

impl<'a> Payload<'a> {
    /// From the fields that Claude Code, Codex and Gemini CLI share.
    fn common(
        payload: Node<'a>,
        project_variable: Option<&str>,
        event: Event<'a>,
    ) -> Result<Self, Unreadable> {
        Ok(Self {
            session: text(payload, "session_id")?,
            project: project_variable.and_then(std::env::var_os).map(PathBuf::from),
            cwd: path(payload, "cwd"),
            server: payload.get("mcp_server").or_else(|| payload.get("mcp_context")),
            event,
        })
    }
}

impl<'a> Event<'a> {
    /// `parents` looks for the conversations that a fork may be of.
    fn start(payload: Node, parents: impl FnOnce() -> Option<Vec<String>>) -> Self {
        Self::Start(match payload.get_text("source").as_deref() {
            Some("fork") => Past::Forked(parents().unwrap_or_default()),
            Some("resume" | "compact") => Past::Resumed,
            _ => Past::Nothing,
        })
    }

    /// What tells it from any other event of its conversation, if it must not be handled twice.
    pub fn digest(&self) -> Option<Digest> {
        let (kind, used, output) = match self {
            Self::Prompt(prompt) => return Some(Digest::of(&*prompt.text)),
            Self::Before(used) => ("before", used, None),
            // A second hook may be given the result as the first has masked it.
            Self::After(used, outcome) => ("after", used, outcome.output.filter(|_| used.id.is_none())),
            Self::Reading(used, text) => ("reading", used, Some(*text)),
            Self::Asking(_)
            | Self::Start(_)
            | Self::SettingsChanged
            | Self::Passing(_)
            | Self::TurnEnd
            | Self::End => {
                return None;
            }
        };
        let contents = (Digest::of(used.input.raw()), output.map(|output| Digest::of(output.raw())));
        Some(Digest::of(format!("{:?}", (kind, &used.tool, &used.id, contents))))
    }

    fn prompt(text: Cow<'a, str>, author: Author) -> Self {
        Self::Prompt(Prompt { text, author, attached: String::new() })
    }
}

impl<'a> Use<'a> {
    fn new(tool: Tool<'a>, input: Option<Node<'a>>, id: Option<Cow<'a, str>>) -> Result<Self, Unreadable> {
        let input = match input.filter(|input| input.kind() != Kind::Null) {
            None => Json::default(),
            Some(input) => match input.text() {
                Some(text) => Json::parse(text).map_err(|_| Unreadable::Input)?,
                None => input.to_json(),
            },
        };
        if input.node().kind() == Kind::Object {
            Ok(Self { tool, input, id })
        } else {
            Err(Unreadable::Input)
        }
    }

    /// From the fields that Claude Code and Codex share.
    fn common(payload: Node<'a>) -> Result<Self, Unreadable> {
        let server = payload.get("mcp_server").and_then(|server| server.get_text("name"));
        let tool = Tool::common(text(payload, "tool_name")?, server.as_deref());
        Self::new(tool, Some(field(payload, "tool_input")?), payload.get_text("tool_use_id"))
    }
}

impl<'a> Tool<'a> {
    /// From a name as Claude Code and Codex write it.
    pub fn common(name: Cow<'a, str>, server: Option<&str>) -> Self {
        match name.strip_prefix("mcp__") {
            Some(rest) => Self::joined(rest, "__", server),
            None => Self::Builtin(name),
        }
    }

    /// From a server's name and its tool's with `glue` between them. Either can hold the glue too.
    fn joined(name: &str, glue: &str, server: Option<&str>) -> Self {
        let by_server =
            server.and_then(|server| Some((server, name.get(server.len()..)?.strip_prefix(glue)?)));
        let (first, rest) = by_server.or_else(|| name.split_once(glue)).unwrap_or((name, name));
        Self::Mcp { server: server.unwrap_or(first).to_owned(), tool: rest.to_owned() }
    }
}

impl<'a> Outcome<'a> {
    fn new(has_failed: bool, output: Option<Node<'a>>) -> Self {
        Self { status: if has_failed { Status::Failure } else { Status::Success }, output }
    }

    fn has_failed(&self) -> bool {
        self.status != Status::Success
    }
}

/// A hook installed under the wrong client's name would otherwise let every call through.
fn unknown<T>(event: &str) -> Result<Option<T>, Unreadable> {
    let precedes_a_call = ["PreToolUse", "BeforeTool", "preToolUse"].contains(&event);
    if precedes_a_call { Err(Unreadable::OtherClient(event.to_owned())) } else { Ok(None) }
}

fn field<'a>(node: Node<'a>, key: &'static str) -> Result<Node<'a>, Unreadable> {
    node.get(key).ok_or(Unreadable::Missing(key))
}

fn text<'a>(node: Node<'a>, key: &'static str) -> Result<Cow<'a, str>, Unreadable> {
    node.get_text(key).ok_or(Unreadable::Missing(key))
}

fn path(node: Node, key: &str) -> Option<PathBuf> {
    node.get_text(key).map(|text| PathBuf::from(&*text))
}

fn is_mcp_error(result: Option<Node>) -> bool {
    result.and_then(|result| result.get("isError")?.as_bool()) == Some(true)
}

/// `output` with `reason` for its longest text and nothing for the rest. Clients ignore a
/// replacement of another shape, and tell shapes apart by `type`.
fn emptied(output: Node, reason: &str) -> String {
    let mut texts = Vec::new();
    output.for_each_leaf(&mut |leaf| {
        if leaf.value.kind() == Kind::String && !leaf.key.is_some_and(|key| key.is("type")) {
            texts.push(leaf.value.span());
        }
    });
    let longest = texts.iter().map(|span| span.len()).max();
    let edit = |span: std::ops::Range<usize>| Edit {
        text: quote(if Some(span.len()) == longest { reason } else { "" }),
        span,
    };
    output.edited(&texts.into_iter().map(edit).collect::<Vec<_>>())
}

/// How Claude Code and Codex are spared a prompt that they are about to show.
const AGREED: &str =
    r#"{"hookSpecificOutput":{"hookEventName":"PermissionRequest","decision":{"behavior":"allow"}}}"#;

/// The members that are there, or nothing if none is.
fn object<const N: usize>(members: [(&str, Option<Value>); N]) -> String {
    let members: Map<_, _> =
        members.into_iter().filter_map(|(key, value)| Some((key.to_owned(), value?))).collect();
    if members.is_empty() { String::new() } else { Value::from(members).to_string() }
}

/// The reply after a call that Codex and VS Code share.
fn blocked(reason: &str) -> String {
    format!(r#"{{"decision":"block","reason":{}}}"#, quote(reason))
}

/// A result as text, for a client that takes no other replacement.
fn plain(output: &str, key: &str) -> String {
    let Ok(json) = Json::parse(output) else { return output.to_owned() };
    let shown = json.node().get(key).unwrap_or(json.node());
    shown.text().unwrap_or_else(|| shown.compact()).into_owned()
}
