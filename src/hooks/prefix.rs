//! Claude Code can start everything through one program: hooks, local MCP servers, and the agent's
//! commands. That is how its commands are confined. It also reaches two things which hooks do not: the
//! definitions of a project's own tools, and a conversation in which a project's settings have the hooks off.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;

use super::Client;
use super::files::user_file;
use super::settings::{App, Entry, sources_from, users_sources};
use super::shells::Scripts;
use super::switches::{self, Owner};
use crate::core::config::{Exemption, Project};
use crate::core::home::Home;
use crate::core::model::{ServerName, SessionId};
use crate::core::util::lineage::Process;
use crate::core::util::paths::Places;
use crate::sandbox::Bounds;

/// The variable that names the program.
pub const VARIABLE: &str = "CLAUDE_CODE_SHELL_PREFIX";

/// With this, each command of the agent's tells the client where it ended up.
const REPORTS_FOLDER: &str = " && pwd -P >| ";
/// Each one starts by reading a file from here.
const SNAPSHOTS: &str = "/shell-snapshots/snapshot-";

/// The variable in which the client names the conversation.
pub const CONVERSATION: &str = "CLAUDE_CODE_SESSION_ID";

/// What a client wants started.
pub enum Start {
    /// A command of the agent's, with its text as a hook was given it, if that can be told.
    Agents { command: Command, text: Option<String>, own_sandbox: Option<Box<OwnSandbox>> },
    /// A hook or a server from the client's settings.
    Clients(Command),
}

/// The sandbox that a client would have run a command in.
pub struct OwnSandbox {
    /// It is no ancestor of the process that was given the command instead.
    pub client: Process,
    pub bounds: Bounds,
    /// Runs the command there, for when Lodestar's is not used.
    pub command: Command,
}

/// The script that [`VARIABLE`] names.
pub fn script(places: &Places) -> PathBuf {
    user_file(Client::ClaudeCode, places).with_file_name("lodestar-prefix.sh")
}

/// The one that managed settings name.
pub fn managed_script() -> PathBuf {
    Scripts::managed(Client::ClaudeCode).folder().join("prefix.sh")
}

/// What to start for a `line` that the client gave, or why nothing may be.
pub fn start(line: &str, home: &Home) -> Result<Start, String> {
    let through = |shell: &Path| {
        let mut command = Command::new(shell);
        command.args(["-c", line]);
        command
    };
    if !line.contains(REPORTS_FOLDER) && !line.contains(SNAPSHOTS) {
        return Ok(Start::Clients(
            wrapped(line, home, &project(home)).unwrap_or_else(|| through("/bin/sh".as_ref())),
        ));
    }
    // A conversation that any hook has seen has its hooks on: they refuse to be switched off under it.
    if !std::env::var(CONVERSATION).is_ok_and(|id| home.last_seen(&SessionId::lossy(&id)).is_symlink()) {
        check_hooks(Client::ClaudeCode, home)?;
    }
    Ok(Start::Agents { command: through(&shell_of(line)), text: text_in(line), own_sandbox: None })
}

/// The line ends with `eval TEXT`, perhaps a redirection, and the report of the folder. What the agent
/// wrote is all within one quoted word, so it cannot pass a part of its text off as the whole.
fn text_in(line: &str) -> Option<String> {
    let words = shlex::split(line)?;
    let (words, [.., "&&", "pwd", "-P", ">|", _]) =
        words.split_last_chunk::<5>().map(|(words, end)| (words, end.each_ref().map(String::as_str)))?
    else {
        return None;
    };
    match words.strip_suffix(&["<".to_owned(), "/dev/null".to_owned()]).unwrap_or(words) {
        [.., eval, text] if eval == "eval" => Some(text.clone()),
        _ => None,
    }
}

/// A shell that runs the same line as `shell`, with `search` as its `PATH` once it has read its snapshot,
/// which sets another.
pub fn searching(shell: &Command, search: &OsStr) -> Option<Command> {
    let line = shell.get_args().last()?.to_str()?;
    let text = text_in(line)?;
    let is_start = |at: &usize| {
        let words = line.get(*at..).and_then(shlex::split).unwrap_or_default();
        words.get(1) == Some(&text) && matches!(words.len(), 7 | 9)
    };
    let (before, rest) =
        line.split_at_checked(line.match_indices("eval ").map(|(at, _)| at).find(is_start)?)?;
    let (mut command, search) = (Command::new(shell.get_program()), shlex::try_quote(search.to_str()?).ok()?);
    command.arg("-c").arg(format!("{before}export PATH={search} && {rest}"));
    Some(command)
}

/// The line starts by reading a snapshot, which is named for the shell that it was taken of. A bare name is
/// looked for by whoever starts it.
fn shell_of(line: &str) -> PathBuf {
    let users = std::env::var_os("SHELL").map(PathBuf::from).unwrap_or_default();
    let named = line.split_once("/snapshot-").and_then(|(_, rest)| rest.split('-').next());
    let name =
        named.or(users.ends_with("zsh").then_some("zsh")).filter(|name| *name == "zsh").unwrap_or("bash");
    if users.ends_with(name) && users.is_file() { users } else { name.into() }
}

/// A command may be run from a folder that an earlier one has removed.
fn project(home: &Home) -> Project {
    Project::here(home).unwrap_or_else(|_| Project::around(home.user(), home))
}

/// Fails where the project's settings have the client's hooks off.
pub(super) fn check_hooks(client: Client, home: &Home) -> Result<(), String> {
    let project = project(home);
    let places = project.places(home);
    let mut folders = project.cwd.ancestors().take_while(|folder| folder.starts_with(&project.root));
    let switch = folders.find_map(|folder| switches::turned_off(client, &places, folder));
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
