//! Claude Code can start everything through one program: hooks, local MCP servers, and the agent's
//! commands. That reaches two things which hooks do not: the definitions of a project's own tools, and a
//! conversation in which a project's settings have the hooks off.

use std::process::Command;

use super::Client;
use super::settings::{App, Entry, find_program, sources_from, users_sources};
use super::switches::{self, Owner};
use crate::core::config::{Exemption, Project};
use crate::core::home::Home;
use crate::core::model::{ServerName, SessionId};

/// The variable that names the program.
pub const VARIABLE: &str = "CLAUDE_CODE_SHELL_PREFIX";

/// With this, each command of the agent's tells the client where it ended up.
const REPORTS_FOLDER: &str = " && pwd -P >| ";

/// What to start for a `line` that the client gave, or why nothing may be.
pub fn command(line: &str, home: &Home, project: &Project) -> Result<Command, String> {
    let mut shell = Command::new("/bin/sh");
    if line.contains(REPORTS_FOLDER) {
        check_hooks(home, project)?;
        shell = Command::new(shell_of(line));
    } else if let Some(command) = wrapped(line, home, project) {
        return Ok(command);
    }
    shell.args(["-c", line]);
    Ok(shell)
}

/// The line starts by reading a snapshot, which is named for the shell that it was taken of.
fn shell_of(line: &str) -> std::path::PathBuf {
    let users = std::env::var_os("SHELL").map(std::path::PathBuf::from).unwrap_or_default();
    let named = line.split_once("/snapshot-").and_then(|(_, rest)| rest.split('-').next());
    let name =
        named.or(users.ends_with("zsh").then_some("zsh")).filter(|name| *name == "zsh").unwrap_or("bash");
    if users.ends_with(name) && users.is_file() { users } else { find_program(name).unwrap_or(name.into()) }
}

/// A conversation that any hook has seen has its hooks on: they refuse to be switched off under it.
fn check_hooks(home: &Home, project: &Project) -> Result<(), String> {
    let conversation = std::env::var("CLAUDE_CODE_SESSION_ID").map(|id| SessionId::lossy(&id));
    if conversation.is_ok_and(|id| home.last_seen(&id).is_symlink()) {
        return Ok(());
    }
    let places = project.places(home);
    let mut folders = project.cwd.ancestors().take_while(|folder| folder.starts_with(&project.root));
    let switch = folders.find_map(|folder| switches::turned_off(Client::ClaudeCode, &places, folder));
    match switch.filter(|switch| switch.owner == Owner::Project) {
        Some(switch) if Exemption::covering(home, &project.cwd).is_none() => Err(format!(
            "Lodestar stopped this command, since nothing has judged it: {switch}. A person must {}, or run \
             `lodestar guard exempt` for this folder.",
            switch.mend()
        )),
        _ => Ok(()),
    }
}

/// `guard wrap` in front of a server in the project's own files. It keeps all of its environment, since
/// nobody has been told of anything being kept back.
fn wrapped(line: &str, home: &Home, project: &Project) -> Option<Command> {
    let (app, places, words) = (App::Agent(Client::ClaudeCode), project.places(home), shlex::split(line)?);
    let own = users_sources(app, &places);
    let sources = sources_from(app, &places, &project.cwd).into_iter().filter(|source| !own.contains(source));
    let mut entries = sources.flat_map(|source| source.read().unwrap_or_default());
    let entry = entries.find(|entry| entry.proxy().is_none() && starts(entry, &words))?;
    let mut command = Command::new(std::env::current_exe().ok()?);
    command.args([
        "guard",
        "wrap",
        "--name",
        ServerName::lossy(&entry.name).as_str(),
        "--allow-env",
        "*",
        "--",
    ]);
    command.args(words).env("LODESTAR_HOME", home.root());
    Some(command)
}

/// The client has filled in each placeholder by now.
fn starts(entry: &Entry, words: &[String]) -> bool {
    let fits = |(own, word): (&String, &String)| own == word || own.contains("${");
    !words.is_empty() && entry.command.len() == words.len() && entry.command.iter().zip(words).all(fits)
}
