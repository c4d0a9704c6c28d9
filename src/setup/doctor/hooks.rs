//! Whether a client will run Lodestar's hooks.

use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::{Value, json};

use super::managed::MEND;
use super::{Notes, probe};
use crate::core::config::Project;
use crate::core::home::Home;
use crate::core::util::document::Document;
use crate::core::util::paths::Places;
use crate::hooks::files::{PLUGIN_FILE, has_hooks, plugin_command, user_file};
use crate::hooks::settings::{SettingsFile, distinct, opencode_folders, read_text};
use crate::hooks::{Client, managed, switches};
use crate::setup::install::codex::{Identity, config_beside, needs_trust};
use crate::setup::install::hooks::{
    Installed, Role, check_readable, events, frame, gemini_extension, installed, plugin,
};
use crate::setup::install::{Plan, prefix, system};

/// Returns the program that the first of them runs, if all are sound.
pub fn check(client: Client, home: &Home, project: &Project, notes: &mut Notes) -> Option<String> {
    let places = &project.places(home);
    if !check_switches(client, places, &project.cwd, notes) {
        return None;
    }
    let own = user_file(client, places);
    let machines = managed::installed(client);
    if let Some(used) =
        machines.as_ref().and_then(|_| managed::home().ok()).filter(|it| it.root() != home.root())
    {
        let (used, own) = (used.root().display(), home.root().display());
        let said = format_args!("its managed hooks keep logs and keys in {used}, and this command in {own}");
        notes.problem(said, &format!("set LODESTAR_HOME to {used}"));
        return None;
    }
    let mut files = [vec![own.clone()], switches::read_from(client, places, &project.cwd)].concat();
    if client == Client::Opencode {
        files.extend(opencode_folders(places).iter().map(|folder| folder.join(PLUGIN_FILE)));
    }
    let found = gates(client, &distinct(files));
    let init = format!("run `lodestar init --client {client}`");
    match &found {
        Ok(lines) if lines.is_empty() && machines.is_none() => notes.problem("no hook is installed", &init),
        Ok(_) => {}
        Err(Fault::Mendable(why)) => notes.problem(why, &init),
        Err(Fault::Manual(why)) => notes.problem(why, "correct the file"),
    }
    // A fault in the managed file has been told of.
    let mut lines =
        machines.iter().try_fold(Gates::new(), |_, file| gates(client, std::slice::from_ref(file))).ok()?;
    let managed_lines = lines.len();
    lines.extend(found.ok()?);
    let mut program = lines.first()?.1.words.first().cloned();
    for (at, (event, line)) in lines.into_iter().enumerate() {
        let (whose, mend) = if at < managed_lines { ("managed ", MEND) } else { ("", init.as_str()) };
        match probe::send(client, event, &line, home, places) {
            Ok(()) => notes.ok(format_args!("the {whose}{event} hook refused a call that it must refuse")),
            Err(why) => {
                notes.problem(format_args!("the {whose}{event} hook {why}"), mend);
                program = None;
            }
        }
    }
    if let Some(script) = prefix::in_force(places).filter(|_| client == Client::ClaudeCode) {
        let ran = Command::new(&script).arg("exit 7").current_dir(&project.cwd).output();
        if !ran.is_ok_and(|ran| ran.status.code() == Some(7)) {
            notes.problem(
                format_args!("{} does not start what it is given", script.display()),
                if machines.is_some() { MEND } else { &init },
            );
        }
    }
    if machines.is_none() && !has_hooks(&own) {
        notes.warning("its hooks are only in this project's files, so it is not governed elsewhere", &init);
    }
    program
}

/// The programs that the hooks in a client's managed `file` run, or what is wrong with those hooks.
pub fn managed_programs(client: Client, file: &Path) -> Result<Vec<String>, String> {
    let lines =
        gates(client, &[file.to_owned()]).map_err(|(Fault::Mendable(why) | Fault::Manual(why))| why)?;
    let mut plan = Plan::default();
    if client == Client::Opencode {
        system::list_plugin(file, &mut plan).map_err(|error| error.to_string())?;
    }
    match plan.changes().next() {
        Some((path, _)) => Err(format!("{} is not as `init` writes it", path.display())),
        None if lines.is_empty() => Err(format!("{} has no hook before a call", file.display())),
        None => Ok(lines.into_iter().filter_map(|(_, line)| line.words.into_iter().next()).collect()),
    }
}

/// Whether the client runs hooks at all in `cwd`.
fn check_switches(client: Client, places: &Places, cwd: &Path, notes: &mut Notes) -> bool {
    if let Some(name) = switches::variable(client) {
        notes.problem(format_args!("the variable {name} has the hooks disabled"), "unset it");
        return false;
    }
    if let Some(switch) = switches::turned_off(client, places, cwd) {
        notes.problem(&switch, &switch.mend());
        return false;
    }
    let trust = (client == Client::Gemini).then(|| switches::gemini_trusts(places, cwd));
    match trust.and_then(|trust| Some((trust, extension_fault(places)?))) {
        Some((Some(false), mend)) => {
            notes.problem(
                "it does not trust this folder, so it runs no hooks here without Lodestar's extension",
                mend,
            );
            return false;
        }
        Some((_, mend)) => notes.warning(
            "without Lodestar's extension it runs no hooks in a folder that it does not trust",
            mend,
        ),
        None => {}
    }
    // The list holds digests that only the client can work out.
    let lists_some = || {
        let file = SettingsFile::read(&places.in_home(".copilot/settings.json")).ok()?;
        file.value.get("disabledHooks")?.get(0).map(drop)
    };
    if client == Client::Copilot && lists_some().is_some() {
        notes.warning("`disabledHooks` in its settings may list Lodestar's", "remove that setting");
    }
    true
}

/// The mend, unless Gemini CLI's extension has the same hooks as the user's settings, and is on.
fn extension_fault(places: &Places) -> Option<&'static str> {
    let read = |path: &Path| SettingsFile::read(path).map(|file| file.value).unwrap_or_default();
    let (manifest, hooks) = gemini_extension(places);
    let handlers = |settings: Value| -> Vec<Value> {
        let ours = events(Client::Gemini).iter().flat_map(|(event, _)| installed(&settings, event));
        ours.map(|hook| hook.group.clone()).collect()
    };
    if read(&manifest).get("name").is_none()
        || handlers(read(&hooks)) != handlers(read(&user_file(Client::Gemini, places)))
    {
        return Some("run `lodestar init --client gemini`");
    }
    let choices = read(&places.in_home(".gemini/extensions/extension-enablement.json"));
    let is_off = |rule: &Value| rule.as_str().is_some_and(|rule| rule.starts_with('!'));
    let rules = choices.pointer("/lodestar/overrides")?.as_array()?;
    rules.iter().any(is_off).then_some("remove `lodestar` from .gemini/extensions/extension-enablement.json")
}

enum Fault {
    /// `init` puts it right.
    Mendable(String),
    Manual(String),
}

/// Each event that precedes a call, and a shell line that the client runs for it.
type Gates = Vec<(&'static str, probe::Line)>;

fn gates(client: Client, files: &[PathBuf]) -> Result<Gates, Fault> {
    if client == Client::Opencode { plugins(files) } else { commands(client, files) }
}

fn plugins(files: &[PathBuf]) -> Result<Gates, Fault> {
    let found = files.iter().filter_map(|path| Document::read(path).ok());
    let gate = |Document { path, text }: Document| {
        // OpenCode skips a plugin that fails to load, and says nothing.
        let command = plugin_command(&text).filter(|command| plugin(command) == text.replace("\r\n", "\n"));
        let words = command
            .ok_or_else(|| Fault::Mendable(format!("{} is not as `init` writes it", path.display())))?;
        Ok(("tool.execute.before", probe::Line { words, frame: ("", "") }))
    };
    found.map(gate).collect()
}

fn commands(client: Client, files: &[PathBuf]) -> Result<Gates, Fault> {
    let read = |path: &Path| {
        SettingsFile::read(path).map(|file| file.value).map_err(|error| Fault::Manual(error.to_string()))
    };
    let (mut gates, mut hooked) = (Gates::new(), Vec::new());
    for path in files {
        let settings = read(path)?;
        if let Some(file) = read_text(path).ok().filter(|_| settings.get("hooks").is_some()) {
            check_readable(client, &file).map_err(|error| Fault::Manual(error.to_string()))?;
        }
        let config =
            (client == Client::Codex && needs_trust(path)).then(|| read(&config_beside(path))).transpose()?;
        if client == Client::Codex && has_byte_order_mark(path) {
            let why = format!("{} starts with a byte order mark, so Codex skips it", path.display());
            return Err(Fault::Mendable(why));
        }
        for (event, role) in events(client) {
            for hook in installed(&settings, event).filter(|hook| *role != Role::Mark || !hook.is_waker()) {
                let fault =
                    |why: &str| Fault::Mendable(format!("the {event} hook in {} {why}", path.display()));
                if config.as_ref().is_some_and(|config| !Identity::of(path, event, &hook).is_trusted(config))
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
    if get("timeoutSec").is_some_and(|timeout| Some(timeout) != get("timeout")) {
        return Err("has a `timeoutSec` of its own, which may end a hold early and let the call run");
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
    let (opening, ending) = frame(client, role);
    let frames = [(opening, ending), ("", ending.trim_end_matches("; }"))];
    let within = |frame: (&'static str, &'static str)| {
        Some((frame, command.strip_prefix(frame.0)?.strip_suffix(frame.1)?))
    };
    let (frame, command) = frames.into_iter().find_map(within).unwrap_or((("", ""), command));
    if client == Client::Cursor && !frame.1.is_empty() && frame.0.is_empty() {
        return Err("gets no payload where Cursor appends it to the command");
    }
    let words = shlex::split(command).unwrap_or_default();
    if words.iter().any(|word| word.contains(['|', '&', ';', '<', '>', '`', '$']))
        && !is_quoted(command, &words)
    {
        return Err("is not as `init` writes it, so it was not run");
    }
    let fails_closed = !frame.1.is_empty() || get("onFailure") == Some(&json!("block"));
    if role == Role::Gate && !fails_closed {
        return Err("lets calls run if it crashes or is missing");
    }
    Ok(probe::Line { words, frame })
}

/// Whether the shell reads `words` from the start of `command`, with nothing in them for it to act on.
fn is_quoted(command: &str, words: &[String]) -> bool {
    shlex::try_join(words.iter().map(String::as_str)).is_ok_and(|line| command.starts_with(&line))
}
