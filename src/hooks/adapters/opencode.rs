//! OpenCode. Its plugin sends each hook's `input` and `output` as they are, and adds the folder and
//! the conversation that a subagent's session belongs to.

use super::{
    Adapter, Event, Outcome, Past, Payload, Prompt, Tool, Unreadable, Use, field, is_mcp_error, path, text,
};
use crate::core::session::Author;
use crate::core::util::json::Node;
use crate::hooks::shells::Scripts;
use crate::hooks::{Client, tools, wake};

pub struct Opencode;

impl Adapter for Opencode {
    fn read<'a>(&self, payload: Node<'a>) -> Result<Option<Payload<'a>>, Unreadable> {
        let (hook, input) = (text(payload, "hook")?, field(payload, "input")?);
        let (own, root) = (text(input, "sessionID")?, payload.get_text("rootSessionID"));
        let is_subagent = root.as_ref().is_some_and(|root| *root != own);
        let output = || field(payload, "output");
        let event = match &*hook {
            "session.started" if !is_subagent => Event::Start(Past::Nothing),
            "session.resumed" => Event::Start(Past::Resumed),
            "chat.message" => prompt(output()?, is_subagent),
            "tool.execute.before" => Event::Before(used(input, Some(field(output()?, "args")?))?),
            "tool.execute.after" => Event::After(used(input, input.get("args"))?, outcome(output()?)),
            "tool.error" => {
                Event::After(used(input, input.get("args"))?, Outcome::new(true, Some(output()?)))
            }
            "session.idle" if !is_subagent => Event::TurnEnd,
            "session.deleted" if !is_subagent => Event::End,
            _ => return Ok(None),
        };
        Ok(Some(Payload {
            server: None,
            session: root.unwrap_or(own),
            project: None,
            cwd: path(payload, "cwd"),
            event,
        }))
    }

    fn tells_exit_status(&self) -> bool {
        true
    }

    fn progress(&self, text: &str) -> Option<String> {
        Some(format!("held {text}"))
    }

    /// A line of its own tells the plugin to answer the prompt, if one comes.
    fn proceed(&self, _: Node, routed: Option<&str>, is_answered: bool) -> String {
        [if is_answered { "answered\n" } else { "" }, routed.unwrap_or_default()].concat()
    }

    /// The plugin lays this over the result.
    fn replace(&self, _: &Outcome, output: &str) -> String {
        output.to_owned()
    }

    /// The plugin tells which shell the client's settings name by now. For a missing one it would use bash.
    fn needs_first_line(&self, payload: Node, _: &str, scripts: &Scripts) -> Result<bool, String> {
        Ok(!path(payload, "shell").is_some_and(|it| it.parent() == Some(&scripts.programs()) && it.is_file()))
    }

    fn rewrite(&self, input: &str) -> Option<String> {
        Some(input.to_owned())
    }
}

/// Synthetic parts are what the client attached, such as a file's text.
fn prompt(message: Node<'_>, is_subagent: bool) -> Event<'_> {
    let texts = |is_synthetic: bool| {
        let parts = message.get("parts").into_iter().flat_map(Node::items);
        let own = parts
            .filter(|part| (part.get("synthetic").and_then(Node::as_bool) == Some(true)) == is_synthetic);
        own.filter_map(|part| part.get_text("text")).collect::<Vec<_>>().join("\n")
    };
    let is_machine = is_subagent || texts(false).starts_with(wake::NEWS);
    let author = if is_machine { Author::Machine } else { Author::User };
    Event::Prompt(Prompt { text: texts(false).into(), author, attached: texts(true) })
}

/// Nothing but its name tells a server's tool from a built-in one.
fn used<'a>(input: Node<'a>, arguments: Option<Node<'a>>) -> Result<Use<'a>, Unreadable> {
    let name = text(input, "tool")?;
    let is_builtin = tools::is_known(Client::Opencode, &name) || !name.contains('_');
    let tool = if is_builtin { Tool::Builtin(name) } else { Tool::joined(&name, "_", None) };
    // A subagent's ids can repeat its parent's.
    let id = format!("{}/{}", text(input, "sessionID")?, input.get_text("callID").unwrap_or_default());
    Use::new(tool, arguments, Some(id.into()))
}

fn outcome(output: Node<'_>) -> Outcome<'_> {
    let exit = output.get("metadata").and_then(|metadata| metadata.get("exit")?.as_number::<i64>());
    Outcome::new(exit.is_some_and(|code| code != 0) || is_mcp_error(Some(output)), Some(output))
}
