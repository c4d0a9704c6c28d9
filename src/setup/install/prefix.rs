//! Having Claude Code start everything through [`guard shell`](crate::hooks::prefix). It takes one path
//! and no arguments, so that is a script.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::hooks::HOME_FLAG;
use super::shells::quoted;
use super::{InstallError, Plan, Wiring, member, set};
use crate::core::home::Home;
use crate::core::util::paths::Places;
use crate::hooks::files::user_file;
use crate::hooks::prefix::{VARIABLE, managed_script, script};
use crate::hooks::settings::SettingsFile;
use crate::hooks::{Client, managed, switches};

/// Starts the line of the script that keeps a prefix of the user's own, as JSON.
const USERS: &str = "# Your own prefix runs first: ";

/// The script, if the settings that prevail name it.
pub fn in_force(places: &Places) -> Option<PathBuf> {
    let (file, script) = match managed::installed(Client::ClaudeCode) {
        Some(file) => (file, managed_script()),
        None => (user_file(Client::ClaudeCode, places), script(places)),
    };
    (script == *named_in(&SettingsFile::read(&file).ok()?.value)?).then_some(script)
}

fn named_in(settings: &Value) -> Option<&str> {
    settings.get("env")?.get(VARIABLE)?.as_str()
}

pub(super) fn install(
    wiring: &Wiring,
    home: &Home,
    confines: bool,
    plan: &mut Plan,
) -> Result<(), InstallError> {
    let (file, path) = (user_file(Client::ClaudeCode, wiring.places), script(wiring.places));
    // The settings override a variable that the user exports.
    let exported = std::env::var(VARIABLE).ok().into_iter();
    write(wiring, (&file, &path), exported, (&[HOME_FLAG, &home.root().to_string_lossy()], confines), plan)
}

/// `file` overrides the administrator's other settings, so a prefix in those runs first.
pub(super) fn install_managed(
    wiring: &Wiring,
    file: &Path,
    confines: bool,
    plan: &mut Plan,
) -> Result<(), InstallError> {
    let others = switches::managed_settings(Client::ClaudeCode, wiring.places);
    let others = others.filter_map(|settings| named_in(&settings).map(str::to_owned));
    // What it has kept of them may have been removed since.
    plan.put(&managed_script(), None)?;
    write(wiring, (file, &managed_script()), others, (&[], confines), plan)
}

/// Has the settings in `file` name a script at `path`. `displaced` are the prefixes that it overrides, and
/// `home` the flags that name Lodestar's folder.
fn write(
    wiring: &Wiring,
    (file, path): (&Path, &Path),
    displaced: impl Iterator<Item = String>,
    (home, confines): (&[&str], bool),
    plan: &mut Plan,
) -> Result<(), InstallError> {
    let kept = plan.text(path)?.lines().find_map(|line| serde_json::from_str(line.strip_prefix(USERS)?).ok());
    let named = [named_in(&plan.settings(file)?.value).map(str::to_owned), kept];
    let is_anothers = |named: &String| !named.is_empty() && path != named && managed_script() != *named;
    let users = named.into_iter().flatten().chain(displaced).find(is_anothers);
    plan.edit(file, |settings| {
        member(settings, "env", json!({})).map(|env| set(env, VARIABLE, json!(path)))
    })?;

    let hook = quoted(&[&format!("{} ", quoted(&[wiring.program, "guard", "hook"]))]);
    let words = [wiring.program, "guard", "shell"];
    let shell =
        quoted(&[&words[..], home, if confines { &["--"] } else { &["--unconfined", "--"] }].concat());
    let start = match users {
        None => format!("exec {shell} \"$1\"\n"),
        // It is given a line to run, as by the client, and so has the rights that it had.
        Some(users) => format!(
            "{USERS}{}\n\
             line=$(printf %s \"$1\" | command -p sed \"s/'/'\\\\\\\\''/g\")\n\
             exec {} {}\" '$line'\"\n",
            json!(users),
            as_started(&users),
            quoted(&[&shell]),
        ),
    };
    let text = format!(
        "#!/bin/sh\n\
         # Written by `lodestar init`. Claude Code starts hooks, servers and commands through it.\n\
         case $1 in {hook}*) eval \"$1\"; exit;; esac\n\
         {start}"
    );
    plan.put(path, Some(text.into_bytes()))
}

/// The client takes a prefix for one path, but for any options at its end.
fn as_started(prefix: &str) -> String {
    let (program, options) = prefix.split_at(prefix.rfind(" -").unwrap_or(prefix.len()));
    quoted(&[program]) + options
}
