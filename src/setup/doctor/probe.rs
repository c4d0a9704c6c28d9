//! Sending a hook a call that it must refuse.

use std::io::Write as _;
use std::process::{Command, Stdio};

use serde_json::{Value, json};

use crate::core::config::CONFIG_FILE;
use crate::core::home::Home;
use crate::core::model::RefusalKind;
use crate::core::util::paths::{self, Places};
use crate::core::util::text;
use crate::hooks::settings::find_program;
use crate::hooks::{Client, PROBE_SESSION};
use crate::setup::install::hooks::HOME_FLAG;

/// A hook's command.
pub struct Line {
    pub words: Vec<String>,
    /// The shell text before and after them.
    pub frame: (&'static str, &'static str),
}

/// An error ends a sentence about the hook.
pub fn send(client: Client, event: &str, line: &Line, home: &Home, places: &Places) -> Result<(), String> {
    check_program(&line.words, places)?;
    let mut named = line.words.iter().skip_while(|word| *word != HOME_FLAG).skip(1);
    if let Some(other) = named.next().filter(|folder| paths::real(folder.as_ref()) != home.root()) {
        return Err(format!(
            "takes its rules and keys from {other}, and this command from {}",
            home.root().display()
        ));
    }
    let words = shlex::try_join(line.words.iter().map(String::as_str)).unwrap_or_default();
    let mut command = Command::new("sh");
    command.arg("-c").arg([line.frame.0, &words, line.frame.1].concat()).current_dir(&places.project);
    command
        .env_remove("CLAUDE_PROJECT_DIR")
        .env_remove("GEMINI_PROJECT_DIR")
        .env_remove("COPILOT_PROJECT_DIR");
    let run = |command: &mut Command| {
        let mut child =
            command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
        // A hook that exits without reading is judged by how it exits.
        let _ = child
            .stdin
            .take()
            .map(|mut input| input.write_all(payload(client, event, home, places).to_string().as_bytes()));
        child.wait_with_output()
    };
    let output = run(&mut command).map_err(|error| format!("could not be started: {error}"))?;
    let said = String::from_utf8_lossy(&output.stderr);
    match output.status.code() {
        Some(2) if said.contains(&format!("({})", RefusalKind::PolicyDenied)) => Ok(()),
        Some(2) => Err(format!("fails, and so stops every call: {}", text::clip(said.trim(), 300))),
        _ => Err("let through a call that it must refuse".to_owned()),
    }
}

/// Settings can come with a cloned repository, and a check-up must not run that repository's code.
fn check_program(words: &[String], places: &Places) -> Result<(), String> {
    let [program, guard, hook, ..] = words else { return Err("is not a Lodestar command".to_owned()) };
    let found = find_program(program).ok_or_else(|| format!("runs {program}, which is not there"))?;
    let real = paths::real(&found);
    let is_this = std::env::current_exe().is_ok_and(|own| paths::real(&own) == real);
    let is_another = found.ends_with("lodestar") && !real.starts_with(&places.project);
    let is_lodestar = (is_this || is_another) && guard == "guard" && hook == "hook";
    is_lodestar
        .then_some(())
        .ok_or_else(|| format!("runs {program}, which is not this Lodestar, so it was not run"))
}

/// A write to Lodestar's own config, or a read of its key, which no policy can allow.
fn payload(client: Client, event: &str, home: &Home, places: &Places) -> Value {
    let (cwd, target) = (places.project.to_string_lossy(), places.project.join(CONFIG_FILE));
    let target = target.to_string_lossy();
    let (tool, input) = match client {
        Client::Codex => (
            "apply_patch",
            json!({"command": format!("*** Begin Patch\n*** Delete File: {target}\n*** End Patch\n")}),
        ),
        Client::Opencode => {
            let input = json!({"tool": "write", "sessionID": PROBE_SESSION});
            return json!({"hook": event, "cwd": cwd, "input": input, "output": {"args": {"filePath": target}}});
        }
        Client::Copilot => {
            return json!({"sessionId": PROBE_SESSION, "cwd": cwd, "toolName": "create", "toolArgs": {"path": target}});
        }
        Client::Cursor if event == "beforeReadFile" => {
            let key = home.log_key().display().to_string();
            return json!({"conversation_id": PROBE_SESSION, "hook_event_name": event, "cwd": cwd, "file_path": key});
        }
        Client::VsCode => ("create_file", json!({"filePath": target})),
        Client::Gemini => ("write_file", json!({"file_path": target})),
        Client::ClaudeCode | Client::Cursor => ("Write", json!({"file_path": target})),
    };
    let session = if client == Client::Cursor { "conversation_id" } else { "session_id" };
    json!({session: PROBE_SESSION, "hook_event_name": event, "cwd": cwd, "tool_name": tool, "tool_input": input})
}
