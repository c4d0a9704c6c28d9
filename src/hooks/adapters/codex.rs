//! Codex.

use std::fs::File;
use std::io::{BufRead as _, BufReader, Read as _};

use super::{
    Adapter, Event, Outcome, Payload, Unreadable, Use, blocked, is_mcp_error, path, plain, text, unknown,
};
use crate::core::session::Author;
use crate::core::util::json::{Json, Node};
use crate::hooks::shells::Scripts;

/// A transcript's first line has the model's instructions in it.
const LONGEST_HEADER: u64 = 1 << 20;

pub struct Codex;

impl Adapter for Codex {
    fn read<'a>(&self, payload: Node<'a>) -> Result<Option<Payload<'a>>, Unreadable> {
        let event = match &*text(payload, "hook_event_name")? {
            "SessionStart" => Event::start(payload, || Some(vec![parent(payload)?])),
            "UserPromptSubmit" => {
                // A subagent's prompt is its parent's writing.
                let author = if payload.get("agent_id").is_some() { Author::Machine } else { Author::User };
                Event::prompt(text(payload, "prompt")?, author)
            }
            "PreToolUse" => Event::Before(Use::common(payload)?),
            "PermissionRequest" => match Use::common(payload) {
                Ok(used) => Event::Asking(used),
                // A refusal would deny the call, where the user can still be asked.
                Err(_) => return Ok(None),
            },
            "PostToolUse" => {
                let output = payload.get("tool_response");
                Event::After(Use::common(payload)?, Outcome::new(is_mcp_error(output), output))
            }
            "Stop" => Event::TurnEnd,
            "SessionEnd" => Event::End,
            other => return unknown(other),
        };
        Payload::common(payload, None, event).map(Some)
    }

    /// It hands over what a command has said so far, and an MCP server's error, with no event.
    fn reports_all_output(&self) -> bool {
        false
    }

    /// It takes a replacement only as an error, which a script that made the call has thrown at it.
    fn replace(&self, _: &Outcome, output: &str) -> String {
        blocked(&format!(
            "The call ran; do not repeat it. If a script made it and did not catch this, the rest of the \
             script has not run. This is its result, as Lodestar screened it:\n{}",
            plain(output, "structuredContent")
        ))
    }

    fn withhold(&self, _: &Outcome, _: Node, reason: &str) -> String {
        blocked(reason)
    }

    fn agree(&self) -> Option<&'static str> {
        Some(super::AGREED)
    }

    /// The model can choose any shell, and a hook is not told which. Only the text reaches them all.
    fn needs_first_line(&self, _: Node, command: &str, _: &Scripts) -> Result<bool, String> {
        Ok(!is_only_a_patch(command))
    }

    /// It takes a change only with `allow`, which skips none of its rules or prompts.
    fn rewrite(&self, input: &str) -> Option<String> {
        Some(format!(
            r#"{{"hookSpecificOutput":{{"hookEventName":"PreToolUse","permissionDecision":"allow","updatedInput":{input}}}}}"#
        ))
    }
}

/// Codex applies such a command itself, as it does a call to its patch tool, and starts no shell. The
/// here-document is quoted and ends only on the last line, so no shell would find more in it either.
fn is_only_a_patch(command: &str) -> bool {
    let check = || {
        let (first, rest) = command.trim_end_matches('\n').split_once('\n')?;
        let end = first.strip_prefix("apply_patch <<'")?.strip_suffix('\'')?;
        let patch = rest.strip_suffix(end)?.strip_suffix("\n*** End Patch\n")?;
        let is_word = !end.is_empty() && end.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
        Some(is_word && patch.starts_with("*** Begin Patch\n") && patch.lines().all(|line| line != end))
    };
    check() == Some(true)
}

/// A fork's transcript starts by naming its parent.
fn parent(payload: Node) -> Option<String> {
    let transcript = File::open(path(payload, "transcript_path").filter(|path| path.is_file())?).ok()?;
    let header = Json::parse(BufReader::new(transcript.take(LONGEST_HEADER)).lines().next()?.ok()?).ok()?;
    Some(header.node().get("payload")?.get_text("forked_from_id")?.into_owned())
}
