//! The MCP servers that a client reaches without passing a proxy.

use std::cmp::Reverse;

use super::{FlagCheck, Notes};
use crate::core::config::{Config, ServerConfig, grades};
use crate::core::model::{Level, words};
use crate::core::paths::Places;
use crate::core::scan::is_secret_name;
use crate::hooks::settings::{App, Entry, find_program, sources};
use crate::proxy::oauth::Standing;
use crate::proxy::remote::Endpoint;

words!(Risk { Low = "low", Medium = "medium", High = "high" });

const HOOKS_ONLY: &str = "the hooks still judge its calls, but its tools' definitions are not pinned";

pub fn check(app: App, places: &Places, unknown_flag: FlagCheck, notes: &mut Notes) {
    let mut entries = Vec::new();
    for source in sources(app, places) {
        match source.read() {
            Ok(found) => entries.extend(found),
            Err(error) => notes.problem(error, "correct the file"),
        }
    }
    entries.sort_by_key(|entry| Reverse(risk(entry).0));
    let init = format!("run `lodestar init --client {app}`");
    for entry in entries {
        let (name, (risk, why)) = (&entry.name, risk(&entry));
        match (entry.command.first(), entry.proxy()) {
            (Some(program), Some(_)) if find_program(program).is_none() => {
                notes.problem(
                    format_args!("the server `{name}` is wrapped by {program}, which is not there"),
                    &init,
                );
            }
            (_, Some(_)) if let Some(flag) = unknown_flag(&entry.command) => notes.problem(
                format_args!("the server `{name}` cannot start, since Lodestar has no flag {flag}"),
                "correct its entry; `lodestar guard wrap --help` lists the flags",
            ),
            (_, Some(_)) => {
                notes.ok(format_args!("the server `{name}` is wrapped"));
                entry
                    .wrapped_remote(&Config::default())
                    .iter()
                    .for_each(|server| check_remote(server, notes));
            }
            (None, None) if entry.obstacle.is_none() && matches!(app, App::Agent(_)) => notes.warning(
                format_args!("the remote server `{name}` is not wrapped ({risk} risk: {why})"),
                &format!("{HOOKS_ONLY}; {init}"),
            ),
            (_, None) if entry.obstacle.is_none() => {
                notes.problem(format_args!("the server `{name}` is not wrapped ({risk} risk: {why})"), &init)
            }
            (_, None) => {
                let obstacle = entry.obstacle.unwrap_or_default();
                let next_step = match app {
                    App::Agent(_) => HOOKS_ONLY,
                    App::ClaudeDesktop => "list it in a config for `lodestar guard mcp-proxy`",
                };
                notes.warning(
                    format_args!("the server `{name}` is not wrapped, since {obstacle} ({risk} risk: {why})"),
                    next_step,
                );
            }
        }
    }
}

/// No server is contacted: a cloned repository could name any, and have it sent any variable.
pub fn check_remote(server: &ServerConfig, notes: &mut Notes) {
    let name = &server.name;
    let endpoint = match Endpoint::of(server) {
        Ok(endpoint) => endpoint,
        Err(why) => {
            let message = format_args!("the server `{name}` could not be used from this shell: {why}");
            return notes.warning(message, "correct that, unless only its client has the value");
        }
    };
    let login = format!("run `lodestar guard login {name}`");
    match endpoint.store().map(|store| store.read().map(|record| record.map(|record| record.standing()))) {
        Some(Err(error)) => notes.problem(error, &login),
        Some(Ok(Some(Standing::Active))) => notes.ok(format_args!("the server `{name}` has a login")),
        Some(Ok(Some(Standing::Needed))) => {
            notes.problem(format_args!("the server `{name}` needs a login"), &login)
        }
        Some(Ok(Some(Standing::Insufficient))) => {
            notes.warning(format_args!("the server `{name}` wants more access than its login gave"), &login);
        }
        Some(Ok(None)) if !endpoint.has_credentials() => {
            let message =
                format_args!("the server `{name}` has no login, and a client's own does not carry over");
            notes.add(super::Standing::Note, message, Some(&format!("if it asks for one, {login}")));
        }
        Some(Ok(None)) | None => {}
    }
}

fn risk(entry: &Entry) -> (Risk, &'static str) {
    if entry.has_headers || entry.variables.iter().any(|name| is_secret_name(name)) {
        return (Risk::High, "it is given credentials");
    }
    match grades::set_for_command(&entry.command).and_then(grades::highest_level) {
        Some(Level::L4 | Level::L5) => (Risk::High, "it can act outside the project"),
        Some(Level::L2 | Level::L3) => (Risk::Medium, "it can change things"),
        Some(Level::L0 | Level::L1) => (Risk::Low, "it only reads"),
        None => (Risk::Medium, "nothing is known of its tools"),
    }
}
