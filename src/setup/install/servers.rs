//! Putting `guard wrap` in front of the servers in the user's own settings. Their names, environment
//! and placeholders stay, so the client's own permission rules still hold.

use std::path::Path;

use serde_json::{Value, json};

use super::{InstallError, Plan, Shape, Wiring, member, remote, set};
use crate::core::config::Config;
use crate::core::home::Home;
use crate::core::model::ServerName;
use crate::hooks::Client;
use crate::hooks::settings::{App, Entry, RemoteEntry, find_program, users_sources};

/// The variables that say how to reach a remote server.
const NETWORK: [&str; 11] = [
    "HTTPS_PROXY",
    "https_proxy",
    "HTTP_PROXY",
    "http_proxy",
    "ALL_PROXY",
    "all_proxy",
    "NO_PROXY",
    "no_proxy",
    "SSL_CERT_FILE",
    "SSL_CERT_DIR",
    "NODE_EXTRA_CA_CERTS",
];

pub fn wrap(wiring: &Wiring, app: App, plan: &mut Plan) -> Result<(), InstallError> {
    for source in users_sources(app, wiring.places) {
        if source.read()?.is_empty() {
            continue;
        }
        plan.edit(&source.path, |settings| {
            let table = settings.pointer_mut(&source.pointer).and_then(Value::as_object_mut);
            let mut servers = table.into_iter().flatten().filter(|(name, _)| !wiring.except.contains(name));
            servers.try_for_each(|(name, server)| {
                let named = |shape: Shape| Shape { key: format!("{name}.{}", shape.key), ..shape };
                wrap_one(wiring, app, name, server).map_err(named)
            })
        })?;
    }
    Ok(())
}

fn wrap_one(wiring: &Wiring, app: App, name: &str, server: &mut Value) -> Result<(), Shape> {
    if app == App::Agent(Client::Cursor) {
        split_command(server)?;
    }
    let entry = Entry::of(name, server);
    if entry.may_use_clients_login() {
        return Ok(());
    }
    let Some(program) = entry.command.first() else {
        let Ok(remote) = RemoteEntry::of(server) else { return Ok(()) };
        remote::rewrite(app, &remote, start(wiring, name), server)?;
        return fit(wiring, app, name, server);
    };
    if entry.proxy().is_none() {
        prepend(server, &prefix(wiring, &entry, server.get("envFile").is_some()))?;
    } else if Path::new(program).is_absolute() {
        let words = server.get_mut("command").into_iter();
        words.filter_map(first_word).for_each(|word| *word = wiring.program.into());
    }
    fit(wiring, app, name, server)
}

fn fit(wiring: &Wiring, app: App, name: &str, server: &mut Value) -> Result<(), Shape> {
    fit_timeout(wiring, app, server)?;
    if let Some(home) = Home::from_env().ok().filter(|home| !home.is_in_usual_place()) {
        remote::give(app, server, "LODESTAR_HOME", &home.root().to_string_lossy())?;
    }
    let is_remote = || Entry::of(name, server).remote(&Config::default()).is_some();
    if app == App::Agent(Client::Codex) { fit_codex(is_remote(), server) } else { Ok(()) }
}

fn start(wiring: &Wiring, name: &str) -> Vec<String> {
    [wiring.program, "guard", "wrap", "--name", ServerName::lossy(name).as_str()].map(str::to_owned).into()
}

/// Cursor takes a whole command line for a `command`.
fn split_command(server: &mut Value) -> Result<(), Shape> {
    let line = server.get("command").and_then(Value::as_str).filter(|line| find_program(line).is_none());
    let Some(words) = line.and_then(shlex::split).filter(|words| words.len() > 1) else { return Ok(()) };
    let Some((last, before)) = words.split_last() else { return Ok(()) };
    set(server, "command", last.as_str());
    prepend(server, before)
}

fn first_word(command: &mut Value) -> Option<&mut Value> {
    if command.is_array() { command.get_mut(0) } else { Some(command) }
}

/// The variables that the entry gives its server are named, or they might be withheld as secrets.
fn prefix(wiring: &Wiring, entry: &Entry, has_env_file: bool) -> Vec<String> {
    let variables = entry.variables.iter().map(String::as_str).chain(has_env_file.then_some("*"));
    let rest = variables.flat_map(|name| ["--allow-env", name]).chain(["--"]).map(str::to_owned);
    start(wiring, &entry.name).into_iter().chain(rest).collect()
}

fn prepend(server: &mut Value, prefix: &[String]) -> Result<(), Shape> {
    let mut words: Vec<Value> = prefix.iter().map(|word| word.as_str().into()).collect();
    let mut key = "command";
    if let Some(program) = server.get_mut("command").filter(|command| command.is_string()) {
        let own = std::mem::replace(program, words.remove(0));
        words.push(own);
        key = "args";
    }
    if let Some(list) = member(server, key, json!([]))?.as_array_mut() {
        list.splice(..0, words);
    }
    Ok(())
}

/// A client that gives up on a call ends its hold.
fn fit_timeout(wiring: &Wiring, app: App, server: &mut Value) -> Result<(), Shape> {
    let (seconds, milliseconds) =
        (wiring.longest_call().as_secs(), wiring.longest_call().as_secs().saturating_mul(1000));
    let (key, default, needed) = match app {
        App::Agent(Client::Codex) => ("tool_timeout_sec", 300, seconds),
        App::Agent(Client::Gemini) => ("timeout", 600_000, milliseconds),
        App::Agent(Client::Opencode) => ("timeout", 60_000, milliseconds),
        // It has none unless the entry sets one.
        App::Agent(Client::ClaudeCode) if server.get("timeout").is_some() => ("timeout", 0, milliseconds),
        App::Agent(Client::ClaudeCode | Client::Cursor | Client::Copilot | Client::VsCode)
        | App::ClaudeDesktop => return Ok(()),
    };
    let timeout = member(server, key, json!(default))?;
    if timeout.as_f64() < Some(needed as f64) {
        *timeout = needed.into();
    }
    Ok(())
}

/// Codex gives a server only the variables that its entry lists.
fn fit_codex(is_remote: bool, server: &mut Value) -> Result<(), Shape> {
    let wanted = NETWORK.into_iter().filter(|_| is_remote);
    wanted.filter(|name| std::env::var_os(name).is_some()).try_for_each(|name| remote::pass_on(server, name))
}
