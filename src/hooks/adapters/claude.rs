//! Claude Code.

use std::path::PathBuf;
use std::time::Duration;

use super::{Adapter, Event, Outcome, Payload, Unreadable, Use, path, text, unknown};
use crate::core::home::Home;
use crate::core::session::Author;
use crate::core::util::files;
use crate::core::util::json::Node;
use crate::hooks::prefix;
use crate::hooks::shells::Scripts;

/// The hook is given the whole file after these, where the model is told only that they worked.
pub const CONFIRMED_ONLY: [&str; 3] = ["Write", "Edit", "MultiEdit"];

/// How a prompt starts when it carries a task's or another agent's words.
const MACHINE_PROMPTS: [&str; 4] =
    ["<task-notification", "<teammate-message", "<channel ", "<cross-session-message"];

/// More than passes between the client's reading of its clock and the hook's.
const STARTING: Duration = Duration::from_secs(60);

pub struct ClaudeCode;

impl Adapter for ClaudeCode {
    fn read<'a>(&self, payload: Node<'a>) -> Result<Option<Payload<'a>>, Unreadable> {
        let event = match &*text(payload, "hook_event_name")? {
            "SessionStart" => Event::start(payload, || parents(payload)),
            "ConfigChange" => Event::SettingsChanged,
            "UserPromptSubmit" => prompt(payload)?,
            "PreToolUse" => Event::Before(Use::common(payload)?),
            "PermissionRequest" => match Use::common(payload) {
                Ok(used) => Event::Asking(used),
                // A refusal would deny the call, where the user can still be asked.
                Err(_) => return Ok(None),
            },
            "PostToolUse" => {
                let is_shown = !CONFIRMED_ONLY.contains(&&*text(payload, "tool_name")?);
                let output = payload.get("tool_response").filter(|_| is_shown);
                Event::After(Use::common(payload)?, Outcome::new(false, output))
            }
            "PostToolUseFailure" => {
                Event::After(Use::common(payload)?, Outcome::new(true, payload.get("error")))
            }
            "Stop" => Event::TurnEnd,
            "SessionEnd" => Event::End,
            // Cursor runs Claude Code's hooks as well as its own, with its own payloads.
            _ if payload.get("cursor_version").is_some() => return Ok(None),
            other => return unknown(other),
        };
        Payload::common(payload, Some("CLAUDE_PROJECT_DIR"), event).map(Some)
    }

    fn tells_exit_status(&self) -> bool {
        true
    }

    fn proceed(&self, _: Node, input: Option<&str>, is_answered: bool) -> String {
        if !is_answered && input.is_none() {
            return String::new();
        }
        let allow = if is_answered { r#","permissionDecision":"allow""# } else { "" };
        let input = input.map(|input| format!(r#","updatedInput":{input}"#)).unwrap_or_default();
        format!(r#"{{"hookSpecificOutput":{{"hookEventName":"PreToolUse"{allow}{input}}}}}"#)
    }

    fn agree(&self) -> Option<&'static str> {
        Some(super::AGREED)
    }

    /// A hook gets the variables that commands do. The client names itself in them.
    fn needs_first_line(&self, _: Node, _: &str, _: &Scripts) -> Result<bool, String> {
        let own = Home::from_env().map(|home| prefix::script(&home.places())).ok();
        match std::env::var_os(prefix::VARIABLE) {
            Some(named) if named == prefix::managed_script() => Ok(false),
            Some(named) if Some(PathBuf::from(&named)) == own => Ok(false),
            None if std::env::var_os("CLAUDE_CODE_ENTRYPOINT").is_none() => Ok(false),
            _ => Err(format!("{} does not name Lodestar's script", prefix::VARIABLE)),
        }
    }

    fn hides_rewrites(&self) -> bool {
        true
    }

    fn replace(&self, outcome: &Outcome, output: &str) -> String {
        // The client takes no replacement for a failure, and rejects a reply that names another event.
        if outcome.has_failed() {
            return String::new();
        }
        // Unlike `format!`, this does not double its room for the closing braces of a large result.
        [r#"{"hookSpecificOutput":{"hookEventName":"PostToolUse","updatedToolOutput":"#, output, "}}"]
            .concat()
    }
}

fn prompt(payload: Node<'_>) -> Result<Event<'_>, Unreadable> {
    let prompt = text(payload, "prompt")?;
    let is_machine = payload.get("agent_id").is_some() || is_machines(&prompt);
    Ok(Event::prompt(prompt, if is_machine { Author::Machine } else { Author::User }))
}

pub fn is_machines(prompt: &str) -> bool {
    MACHINE_PROMPTS.iter().any(|start| prompt.trim_start().starts_with(start))
}

/// A fork does not name its parent, but says when the model last answered there. The parent's
/// transcript is beside the fork's, and has been written to since.
fn parents(payload: Node) -> Option<Vec<String>> {
    let idle = Duration::try_from_secs_f64(payload.get("seconds_since_last_response")?.as_number()?).ok()?;
    let own = path(payload, "transcript_path")?;
    let may_be_parent = |other: &PathBuf| {
        let age =
            other.metadata().and_then(|meta| meta.modified()).map(|at| at.elapsed().unwrap_or_default());
        *other != own
            && other.extension() == own.extension()
            && age.is_ok_and(|age| age <= idle.saturating_add(STARTING))
    };
    let transcripts = files::list(own.parent()?).ok()?.into_iter().filter(may_be_parent);
    Some(transcripts.filter_map(|path| Some(path.file_stem()?.to_str()?.to_owned())).collect())
}
