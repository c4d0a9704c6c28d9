//! Whether a client will run Lodestar's hooks.

use std::path::Path;

use serde_json::{Value, json};

use super::{Notes, probe, switches};
use crate::core::document::Document;
use crate::core::paths::Places;
use crate::hooks::Client;
use crate::hooks::install::codex::{Identity, config_beside};
use crate::hooks::install::hooks::{
    Installed, Role, check_readable, ending, events, files, installed, plugin, plugin_command,
};
use crate::hooks::settings::{SettingsFile, read_text};

pub fn check(client: Client, places: &Places, notes: &mut Notes) {
    let found = if client == Client::Opencode { plugins(places) } else { commands(client, places) };
    let init = format!("run `lodestar init --client {client}`");
    let lines = match found {
        Ok(lines) if lines.is_empty() => return notes.problem("no hook is installed", &init),
        Ok(lines) => lines,
        Err(Fault::Mendable(why)) => return notes.problem(why, &init),
        Err(Fault::Manual(why)) => return notes.problem(why, "correct the file"),
    };
    for (event, line) in lines {
        match probe::send(client, event, &line, places) {
            Ok(()) => notes.ok(format_args!("the {event} hook refused a call that it must refuse")),
            Err(why) => notes.problem(format_args!("the {event} hook {why}"), &init),
        }
    }
}

enum Fault {
    /// `init` puts it right.
    Mendable(String),
    Manual(String),
}

/// Each event that precedes a call, and a shell line that the client runs for it.
type Gates = Vec<(&'static str, probe::Line)>;

fn plugins(places: &Places) -> Result<Gates, Fault> {
    let found = files(Client::Opencode, places).into_iter().filter_map(|path| Document::read(&path).ok());
    let gate = |Document { path, text }: Document| {
        // OpenCode skips a plugin that fails to load, and says nothing.
        let command = plugin_command(&text).filter(|command| plugin(command) == text.replace("\r\n", "\n"));
        let words = command
            .ok_or_else(|| Fault::Mendable(format!("{} is not as `init` writes it", path.display())))?;
        Ok(("tool.execute.before", probe::Line { words, ending: "" }))
    };
    found.map(gate).collect()
}

fn commands(client: Client, places: &Places) -> Result<Gates, Fault> {
    let read = |path: &Path| {
        SettingsFile::read(path).map(|file| file.value).map_err(|error| Fault::Manual(error.to_string()))
    };
    if let Some((key, path)) = switches::turned_off(client, places) {
        return Err(Fault::Manual(format!("`{key}` in {} has the hooks disabled", path.display())));
    }
    let (mut gates, mut hooked) = (Gates::new(), Vec::new());
    for path in files(client, places) {
        let settings = read(&path)?;
        if let Some(file) = read_text(&path).ok().filter(|_| settings.get("hooks").is_some()) {
            check_readable(client, &file).map_err(|error| Fault::Manual(error.to_string()))?;
        }
        let config = (client == Client::Codex).then(|| read(&config_beside(&path))).transpose()?;
        if client == Client::Codex && has_byte_order_mark(&path) {
            let why = format!("{} starts with a byte order mark, so Codex skips it", path.display());
            return Err(Fault::Mendable(why));
        }
        for (event, role) in events(client) {
            for hook in installed(&settings, event) {
                let fault =
                    |why: &str| Fault::Mendable(format!("the {event} hook in {} {why}", path.display()));
                if config.as_ref().is_some_and(|config| !Identity::of(&path, event, &hook).is_trusted(config))
                {
                    return Err(fault("is untrusted or disabled, so Codex skips it"));
                }
                let line = line(client, *role, &hook).map_err(fault)?;
                gates.extend((*role == Role::Gate).then_some((*event, line)));
                hooked.push(*event);
            }
        }
    }
    let is_missing = |(event, role): &&(&str, Role)| *role != Role::Mark && !hooked.contains(event);
    match events(client).iter().find(is_missing).filter(|_| !hooked.is_empty()) {
        Some((event, _)) => Err(Fault::Mendable(format!("no hook is installed for {event}"))),
        None => Ok(gates),
    }
}

fn has_byte_order_mark(path: &Path) -> bool {
    std::fs::read(path).is_ok_and(|bytes| encoding_rs::Encoding::for_bom(&bytes).is_some())
}

fn line(client: Client, role: Role, hook: &Installed) -> Result<probe::Line, &'static str> {
    let get = |key: &str| hook.handler.get(key);
    if get("timeout").is_some_and(|timeout| !timeout.is_number()) {
        return Err("has a `timeout` that is not a number, which disables it");
    }
    if hook
        .group
        .get("matcher")
        .and_then(Value::as_str)
        .is_some_and(|matcher| !["", "*", ".*"].contains(&matcher))
        || get("if").is_some()
    {
        return Err("is limited to some calls, so the others pass unseen");
    }
    if get("async") == Some(&json!(true)) {
        return Err("is `async`, so the client does not wait for it");
    }
    let command = get("command").and_then(Value::as_str).unwrap_or_default();
    let ending = Some(ending(client, role)).filter(|ending| command.ends_with(ending)).unwrap_or_default();
    let words = shlex::split(command.strip_suffix(ending).unwrap_or(command)).unwrap_or_default();
    if words.iter().any(|word| word.contains(['|', '&', ';', '<', '>', '`', '$']))
        && !is_quoted(command, &words)
    {
        return Err("is not as `init` writes it, so it was not run");
    }
    let fails_closed = !ending.is_empty() || get("onFailure") == Some(&json!("block"));
    if role == Role::Gate && !fails_closed {
        return Err("lets calls run if it crashes or is missing");
    }
    Ok(probe::Line { words, ending })
}

/// Whether the shell reads `words` from the start of `command`, with nothing in them for it to act on.
fn is_quoted(command: &str, words: &[String]) -> bool {
    shlex::try_join(words.iter().map(String::as_str)).is_ok_and(|line| command.starts_with(&line))
}
