//! The MCP servers that a client reaches without passing a proxy.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::path::Path;

use super::{FlagCheck, Notes};
use crate::core::config::{Config, ServerConfig, Setup, grades};
use crate::core::model::Level;
use crate::core::scan::is_credential_name;
use crate::core::util::document::Document;
use crate::core::util::paths::Places;
use crate::core::util::words;
use crate::hooks::Client;
use crate::hooks::settings::{
    App, Entry, Proxy, find_program, sources_from, ungraded_servers, users_sources,
};
use crate::proxy::kept_back;
use crate::proxy::oauth::Standing;
use crate::proxy::remote::Endpoint;
use crate::setup::install::prefix;

words!(Risk { Low = "low", Medium = "medium", High = "high" });

const HOOKS_ONLY: &str = "the hooks still judge its calls, but its tools' definitions are not pinned";

/// Where a client would be started.
pub struct Scene<'a> {
    pub places: &'a Places,
    pub cwd: &'a Path,
    /// The servers that the user wants left unwrapped.
    pub except: BTreeSet<String>,
    pub unknown_flag: FlagCheck,
}

pub fn check(app: App, scene: &Scene, notes: &mut Notes) {
    let (mut entries, own) = (Vec::new(), users_sources(app, scene.places));
    for source in sources_from(app, scene.places, scene.cwd) {
        match source.read() {
            Ok(found) => entries.extend(found.into_iter().map(|entry| (entry, own.contains(&source)))),
            Err(error) => notes.problem(error, "correct the file"),
        }
    }
    entries.sort_by_key(|(entry, _)| Reverse(risk(entry).0));
    let free: Vec<_> = entries.iter().flat_map(|(entry, _)| unconfined(entry, scene.cwd)).collect();
    if !free.is_empty() {
        let message =
            format_args!("these MCP servers are not confined, and have all your rights: {}", free.join(", "));
        let next_step = "to confine one, add `--confine` after `guard wrap` in its entry";
        notes.add(super::Standing::Note, message, Some(next_step));
    }
    for (entry, is_users) in entries {
        match entry.proxy() {
            Some(proxy) => check_wrapped(app, (&entry, &proxy), is_users, scene, notes),
            None => check_unwrapped(app, &entry, is_users, scene, notes),
        }
    }
}

/// Names the user's servers of which no tool has a grade.
pub fn check_grades(apps: &[App], setup: &Setup, notes: &mut Notes) {
    for name in ungraded_servers(apps, setup) {
        let next_step = format!("run `lodestar policy grade {name}`, which grades them in one step");
        notes.add(
            super::Standing::Note,
            format_args!("the tools of `{name}` have no grades"),
            Some(&next_step),
        );
    }
}

/// The local servers that an entry starts with no sandbox.
fn unconfined(entry: &Entry, cwd: &Path) -> Vec<String> {
    let proxy = entry.as_wrapped();
    let file = proxy.config.as_ref().and_then(|path| Document::read(&cwd.join(path)).ok());
    let config = file.and_then(|file| Config::parse(&file).ok()).unwrap_or_default();
    let is_free = |server: &ServerConfig| server.url.is_none() && server.confine.is_none();
    match proxy.server(&config) {
        Some(server) if is_free(&server) && !entry.is_confined() => vec![format!("`{}`", entry.name)],
        Some(_) => Vec::new(),
        None => config
            .downstream_servers
            .iter()
            .filter(|it| is_free(it))
            .map(|it| format!("`{}`", it.name))
            .collect(),
    }
}

fn check_wrapped(
    app: App,
    (entry, proxy): (&Entry, &Proxy),
    is_users: bool,
    scene: &Scene,
    notes: &mut Notes,
) {
    let name = &entry.name;
    if let Some(program) = entry.command.first().filter(|program| find_program(program).is_none()) {
        let next_step = match is_users {
            true => format!("run `lodestar init --client {app}`"),
            false => "take `guard wrap` out of the project's entry; the hooks judge its calls".to_owned(),
        };
        return notes.problem(
            format_args!("the server `{name}` is wrapped by {program}, which is not there"),
            &next_step,
        );
    }
    if let Some(flag) = (scene.unknown_flag)(&entry.command) {
        return notes.problem(
            format_args!("the server `{name}` cannot start, since Lodestar has no flag {flag}"),
            "correct its entry; `lodestar guard wrap --help` lists the flags",
        );
    }
    notes.ok(format_args!("the server `{name}` is wrapped"));
    match (entry.remote(&Config::default()), proxy.server(&Config::default())) {
        (Some(remote), _) => check_remote(&remote, notes),
        // These two keep credentials from a server themselves.
        (None, Some(server)) if !matches!(app, App::Agent(Client::Codex | Client::Gemini)) => {
            let names = kept_back(&server, &proxy.allowed).join(", ");
            if !names.is_empty() {
                let message =
                    format_args!("the server `{name}` is not given these variables of yours: {names}");
                let next_step = "if it needs one, add `--allow-env NAME` before the `--` in its entry";
                notes.add(super::Standing::Note, message, Some(next_step));
            }
        }
        (None, _) => {}
    }
}

fn check_unwrapped(app: App, entry: &Entry, is_users: bool, scene: &Scene, notes: &mut Notes) {
    let (name, (risk, grounds)) = (&entry.name, risk(entry));
    let unwrapped = |why: &str| format!("the server `{name}` is not wrapped{why} ({risk} risk: {grounds})");
    let is_prefixed = app == App::Agent(Client::ClaudeCode) && prefix::in_force(scene.places).is_some();
    let (why, next_step) = match entry.obstacle {
        _ if !is_users && is_prefixed && !entry.command.is_empty() => {
            return notes.ok(format_args!("the project's server `{name}` is wrapped as it starts"));
        }
        _ if !is_users => {
            let next_step =
                "to have them pinned, move its entry to your own settings and run `lodestar init`";
            ("it is the project's own".to_owned(), Some(next_step.to_owned()))
        }
        _ if scene.except.contains(name) => ("`init` was told to leave it".to_owned(), None),
        Some(obstacle) => (obstacle.to_owned(), None),
        None if entry.may_use_clients_login() => (
            "it may use the client's own login".to_owned(),
            Some(format!("to wrap it, run `lodestar guard login {name}` and then `lodestar init`")),
        ),
        None => return notes.problem(unwrapped(""), &format!("run `lodestar init --client {app}`")),
    };
    let message = unwrapped(&format!(", since {why}"));
    match app {
        App::Agent(_) => {
            notes.add(super::Standing::Note, format_args!("{message}; {HOOKS_ONLY}"), next_step.as_deref())
        }
        App::ClaudeDesktop => notes.warning(message, "list it in a config for `lodestar guard mcp-proxy`"),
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
    if entry.has_headers || entry.variables.iter().any(|name| is_credential_name(name)) {
        return (Risk::High, "it is given credentials");
    }
    match entry.server(&Config::default()).and_then(|it| grades::Set::find(&it.grades?)?.highest_level()) {
        Some(Level::L4 | Level::L5) => (Risk::High, "it can act outside the project"),
        Some(Level::L2 | Level::L3) => (Risk::Medium, "it can change things"),
        Some(Level::L0 | Level::L1) => (Risk::Low, "it only reads"),
        None => (Risk::Medium, "nothing is known of its tools"),
    }
}
