//! Gemini CLI. Its calls have no ids.

use std::process::{Command, Stdio};
use std::time::Duration;

use serde_json::Value;

use super::{Adapter, Event, Outcome, Payload, Prompt, Tool, Unreadable, Use, field, plain, text, unknown};
use crate::core::session::Author;
use crate::core::util::json::{Json, Node, quote};
use crate::hooks::shells::{STARTED_UP, Scripts};

/// The client hands over a prompt with the files that it names with `@` after this line.
const REFERENCED: &str = "--- Content from referenced files ---";
/// What other hooks said at the start of a conversation comes before the prompt, and ends so.
const CONTEXT_END: &str = "</hook_context>";
/// A background command's output comes in the same words as a hint from the user.
const STEERING: &str = "User steering update:";

/// The client runs a command in a subshell, between these.
const SUBSHELL: [&str; 2] = [
    "\"$_bgpids_file\"' EXIT
",
    "
)
__code=$?
exit $__code",
];

/// Ends the `dir_path` of a call that is to go unasked, and leads nowhere else. Of a line's arguments, the
/// client passes only that one on as it checks each of its commands.
pub const MARK: &str = "/lodestar-allows/..";
const FOLDER: &str = "dir_path";
const SHELL: &str = "run_shell_command";
/// The tools that it asks about, and that ignore a `dir_path`.
const FOLDERLESS: [&str; 3] = ["write_file", "replace", "web_fetch"];

pub struct Gemini;

impl Adapter for Gemini {
    fn read<'a>(&self, payload: Node<'a>) -> Result<Option<Payload<'a>>, Unreadable> {
        let event = match &*text(payload, "hook_event_name")? {
            "SessionStart" => Event::start(payload, || None),
            "BeforeAgent" => Event::Prompt(prompt(&text(payload, "prompt")?)),
            "BeforeTool" => Event::Before(used(payload)?),
            "AfterTool" => {
                let response = payload.get("tool_response");
                let has_failed = response.is_some_and(|response| response.get("error").is_some());
                let shown = response.map(|response| response.get("llmContent").unwrap_or(response));
                Event::After(used(payload)?, Outcome::new(has_failed, shown))
            }
            "AfterAgent" => Event::TurnEnd,
            "SessionEnd" => Event::End,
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

    /// From a command that is all one `sh -c` the client would take that away, and the rest would not find
    /// its pass.
    fn needs_first_line(&self, _: Node, command: &str, scripts: &Scripts) -> Result<bool, String> {
        let mut words = command.split_whitespace().map(str::to_lowercase);
        let is_wrapped =
            words.next().is_some_and(|it| it.ends_with("sh")) && words.next().is_some_and(|it| it == "-c");
        if !is_wrapped && reads_start_up(scripts) {
            return Ok(false);
        }
        // The first line ends only the subshell, so a stray `)` would leave the rest to run unconfined.
        let mut check = Command::new("bash");
        let checked =
            check.args(["-n", "-c", "--", command]).env_remove("BASH_ENV").stdin(Stdio::null()).output();
        match checked.map_err(|error| format!("bash cannot be started: {error}"))? {
            checked if checked.status.success() => Ok(true),
            checked => Err(String::from_utf8_lossy(&checked.stderr).trim().to_owned()),
        }
    }

    fn rewrite(&self, input: &str) -> Option<String> {
        Some(format!(r#"{{"hookSpecificOutput":{{"hookEventName":"BeforeTool","tool_input":{input}}}}}"#))
    }

    /// A mark that the model wrote is taken off.
    fn proceed(&self, payload: Node, routed: Option<&str>, is_answered: bool) -> String {
        let changed = || {
            let (name, own) = (payload.get_text("tool_name")?, payload.get("tool_input")?);
            let marks = is_answered && takes_mark(&name);
            let unmarked = unmarked(&name, own);
            if !marks {
                return routed.map(str::to_owned).or(unmarked);
            }
            let mut input: Value =
                serde_json::from_str(routed.or(unmarked.as_deref()).unwrap_or(own.raw())).ok()?;
            let folder = input.get(FOLDER).and_then(Value::as_str).filter(|it| !it.is_empty()).unwrap_or(".");
            let marked = format!("{folder}{MARK}");
            input.as_object_mut()?.insert(FOLDER.to_owned(), marked.into());
            Some(input.to_string())
        };
        changed().and_then(|input| self.rewrite(&input)).unwrap_or_default()
    }

    fn command_in<'a>(&self, text: &'a str) -> (&'a str, &'a str, &'a str) {
        let [opening, closing] = SUBSHELL;
        let parts = || {
            let (before, rest) = text.split_at(text.find(opening)? + opening.len());
            Some((before, rest.strip_suffix(closing)?, closing))
        };
        parts().unwrap_or(("", text, ""))
    }
}

/// Tries a shell as the client starts one for a command. A hook has the same variables, but is one shell
/// deeper, which decides whether bash reads `BASH_ENV` in a login over SSH.
fn reads_start_up(scripts: &Scripts) -> bool {
    if std::env::var_os("BASH_ENV").is_none_or(|named| named != scripts.start_up()) {
        return false;
    }
    let depth = std::env::var("SHLVL").ok().and_then(|depth| depth.parse::<u32>().ok()).unwrap_or_default();
    let mut shell = Command::new("bash");
    shell.args(["-c", &format!("[[ -v {STARTED_UP} ]]")]).env("SHLVL", depth.saturating_sub(1).to_string());
    shell.env_remove(STARTED_UP).stdin(Stdio::null()).output().is_ok_and(|ran| ran.status.success())
}

/// Attached text can hold either mark itself, so each is taken where it leaves the least as typed.
fn prompt(whole: &str) -> Prompt<'static> {
    let (rest, files) = whole.split_at(whole.find(REFERENCED).unwrap_or(whole.len()));
    let has_context = whole.starts_with("<hook_context>");
    let end = whole.rfind(CONTEXT_END).filter(|_| has_context).map_or(0, |at| at + CONTEXT_END.len());
    let (context, typed) = rest.split_at(end.min(rest.len()));
    let author = if typed.starts_with(STEERING) { Author::Machine } else { Author::User };
    Prompt { text: typed.trim().to_owned().into(), author, attached: [context, files].concat() }
}

fn used(payload: Node<'_>) -> Result<Use<'_>, Unreadable> {
    let (name, input) = (text(payload, "tool_name")?, field(payload, "tool_input")?);
    if let Some(input) = unmarked(&name, input) {
        let input = Json::parse(input).map_err(|_| Unreadable::Input)?;
        return Ok(Use { tool: Tool::Builtin(name), input, id: None });
    }
    let tool = match (payload.get("mcp_context"), name.strip_prefix("mcp_")) {
        (Some(context), _) => Tool::Mcp {
            server: text(context, "server_name")?.into_owned(),
            tool: text(context, "tool_name")?.into_owned(),
        },
        (None, Some(joined)) => Tool::joined(joined, "_", None),
        (None, None) => Tool::Builtin(name),
    };
    Use::new(tool, Some(input), None)
}

fn takes_mark(tool: &str) -> bool {
    tool == SHELL || FOLDERLESS.contains(&tool)
}

/// `None` for an input that has no mark.
fn unmarked(tool: &str, input: Node) -> Option<String> {
    let marked = input.get_text(FOLDER).filter(|folder| folder.ends_with(MARK) && takes_mark(tool))?;
    let folder = (tool == SHELL).then(|| format!(r#""{FOLDER}":{}"#, quote(marked.trim_end_matches(MARK))));
    let others = input.members().filter(|(key, _)| !key.is(FOLDER));
    let members: Vec<_> =
        others.map(|(key, value)| format!("{}:{}", key.raw(), value.raw())).chain(folder).collect();
    Some(format!("{{{}}}", members.join(",")))
}

fn instead(text: &str) -> String {
    format!(r#"{{"decision":"deny","reason":{}}}"#, quote(text))
}
