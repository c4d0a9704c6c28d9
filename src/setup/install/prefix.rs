//! Having Claude Code start everything through [`guard shell`](crate::hooks::prefix). It takes one path
//! and no arguments, so that is a script.

use std::path::PathBuf;

use serde_json::{Value, json};

use super::hooks::HOME_FLAG;
use super::{InstallError, Plan, Wiring, member};
use crate::core::home::Home;
use crate::core::util::paths::Places;
use crate::hooks::Client;
use crate::hooks::files::user_file;
use crate::hooks::prefix::VARIABLE;
use crate::hooks::settings::SettingsFile;

pub fn script(places: &Places) -> PathBuf {
    user_file(Client::ClaudeCode, places).with_file_name("lodestar-prefix.sh")
}

/// Whether the user's settings name the script.
pub fn is_set(places: &Places) -> bool {
    let settings = SettingsFile::read(&user_file(Client::ClaudeCode, places)).map(|file| file.value);
    settings.is_ok_and(|settings| names_script(&settings, places) == Some(true))
}

/// `None` if they name no prefix.
fn names_script(settings: &Value, places: &Places) -> Option<bool> {
    Some(*settings.get("env")?.get(VARIABLE)? == json!(script(places)))
}

/// A prefix of the user's own stays.
pub(super) fn install(wiring: &Wiring, home: &Home, plan: &mut Plan) -> Result<(), InstallError> {
    let (file, path) = (user_file(Client::ClaudeCode, wiring.places), script(wiring.places));
    if names_script(&plan.settings(&file)?.value, wiring.places) == Some(false) {
        return Ok(());
    }
    plan.edit(&file, |settings| {
        member(member(settings, "env", json!({}))?, VARIABLE, json!(path)).map(drop)
    })?;
    let quoted = |words: &[&str]| shlex::try_join(words.iter().copied()).unwrap_or_default();
    let hook = quoted(&[&format!("{} ", quoted(&[wiring.program, "guard", "hook"]))]);
    let shell = quoted(&[
        wiring.program,
        "guard",
        "shell",
        "--unconfined",
        HOME_FLAG,
        &home.root().to_string_lossy(),
    ]);
    let text = format!(
        "#!/bin/sh\n\
         # Written by `lodestar init`. Claude Code starts hooks, servers and commands through it.\n\
         case $1 in {hook}*) eval \"$1\"; exit;; esac\n\
         exec {shell} -- \"$1\"\n"
    );
    plan.put(&path, Some(text.into_bytes()))
}
