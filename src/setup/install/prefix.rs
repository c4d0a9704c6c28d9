//! Having Claude Code start everything through [`guard shell`](crate::hooks::prefix). It takes one path
//! and no arguments, so that is a script.

use serde_json::{Value, json};

use super::hooks::HOME_FLAG;
use super::shells::quoted;
use super::{InstallError, Plan, Wiring, member, set};
use crate::core::home::Home;
use crate::core::util::paths::Places;
use crate::hooks::Client;
use crate::hooks::files::user_file;
use crate::hooks::prefix::{VARIABLE, script};
use crate::hooks::settings::SettingsFile;

/// Starts the line of the script that keeps a prefix of the user's own, as JSON.
const USERS: &str = "# Your own prefix runs first: ";

/// Whether the user's settings name the script.
pub fn is_set(places: &Places) -> bool {
    let settings = SettingsFile::read(&user_file(Client::ClaudeCode, places)).map(|file| file.value);
    settings.is_ok_and(|settings| named_in(&settings).is_some_and(|named| script(places) == *named))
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
    let kept =
        plan.text(&path)?.lines().find_map(|line| serde_json::from_str(line.strip_prefix(USERS)?).ok());
    // The settings override a variable that the user exports.
    let named =
        [named_in(&plan.settings(&file)?.value).map(str::to_owned), kept, std::env::var(VARIABLE).ok()];
    let users = named.into_iter().flatten().find(|named| !named.is_empty() && path != *named);
    plan.edit(&file, |settings| {
        member(settings, "env", json!({})).map(|env| set(env, VARIABLE, json!(path)))
    })?;

    let hook = quoted(&[&format!("{} ", quoted(&[wiring.program, "guard", "hook"]))]);
    let root = home.root().to_string_lossy();
    let words = [wiring.program, "guard", "shell", HOME_FLAG, &root];
    let shell = quoted(&[&words[..], if confines { &["--"] } else { &["--unconfined", "--"] }].concat());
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
    plan.put(&path, Some(text.into_bytes()))
}

/// The client takes a prefix for one path, but for any options at its end.
fn as_started(prefix: &str) -> String {
    let (program, options) = prefix.split_at(prefix.rfind(" -").unwrap_or(prefix.len()));
    quoted(&[program]) + options
}
