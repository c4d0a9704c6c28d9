//! How the commands of Codex, Gemini CLI, OpenCode and Copilot CLI come to start through `guard shell`.
//!
//! Where it can, `init` swaps the shell, or has it read a script as it starts, so that the client never
//! knows. Before each command the hook checks that this is in force. If it is not, the hook puts a *first
//! line* before the command, which hands the shell's whole text to Lodestar and then ends the shell. The
//! command stays as it was written, so the client's own rules and prompts still apply to each part of it.

mod bubblewrap;
mod start;
pub mod takeover;

use std::path::{Path, PathBuf};

pub use start::{of_parent, start};

use super::Client;
use super::adapters::Use;
use crate::core::home::{Home, SYSTEM};
use crate::core::util::json::{Edit, Json, Node, quote};
use crate::core::util::lineage::Process;
use crate::sandbox::bridge::HOOK_WORDS;

/// Is set in a shell that has read the start-up script, and runs no command of the agent's.
pub const STARTED_UP: &str = "LODESTAR_STARTED_UP";

/// The folder of scripts that `init` writes for one client. No command or tool of an agent's can change it.
pub struct Scripts {
    folder: PathBuf,
    joined: PathBuf,
}

impl Client {
    /// Whether it has a way to start its commands through Lodestar.
    pub fn can_be_confined(self) -> bool {
        !matches!(self, Self::Cursor | Self::VsCode)
    }
}

impl Scripts {
    /// Those in force: the machine's if it has them, and otherwise the user's.
    pub fn of(client: Client, home: &Home) -> Self {
        let (own, managed) = (Self::within(client, home.root()), Self::managed(client));
        if managed.entry().exists() { Self { folder: managed.folder, ..own } } else { own }
    }

    /// Those that `init --system` writes.
    pub fn managed(client: Client) -> Self {
        Self::within(client, SYSTEM.as_ref())
    }

    /// Those in one of Lodestar's folders.
    pub fn within(client: Client, root: &Path) -> Self {
        let folder = root.join("shells").join(client.name());
        Self { joined: folder.join("joined"), folder }
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// What the first line runs.
    pub fn entry(&self) -> PathBuf {
        self.folder.join("enter")
    }

    /// What a shell reads as it starts.
    pub fn start_up(&self) -> PathBuf {
        self.folder.join("start.sh")
    }

    /// The scripts that stand in for shells.
    pub fn programs(&self) -> PathBuf {
        self.folder.join("bin")
    }

    /// Has a file for each running client that is ready to have its commands confined.
    pub fn joined(&self) -> PathBuf {
        self.joined.clone()
    }

    /// The commands of the first line. If the entry is missing or fails, the shell still ends here.
    pub fn hand_over(&self) -> String {
        format!("{}; exit", shlex::try_quote(&self.entry().to_string_lossy()).unwrap_or_default())
    }

    pub fn first_line(&self) -> String {
        self.hand_over() + "\n"
    }

    /// A model that has seen the line may write it too.
    fn without_first_line<'a>(&self, mut command: &'a str) -> &'a str {
        let hand_over = self.hand_over();
        while let Some(rest) = command.strip_prefix(&hand_over)
            && let Some(rest) = rest.strip_prefix('\n').or(rest.strip_prefix("; "))
        {
            command = rest;
        }
        command
    }

    /// Gemini CLI lists a call by its first line alone, so there the command starts on that line. A comment
    /// that repeated it would hide the rest from Gemini's own checks.
    fn with_first_line(&self, client: Client, command: &str) -> String {
        let between = if client == Client::Gemini { "; " } else { "\n" };
        [&self.hand_over(), between, self.without_first_line(command)].concat()
    }

    /// A shell call's arguments as the agent meant them.
    pub(super) fn original(&self, arguments: Json) -> Json {
        let edited = with_command(arguments.node(), |command| self.without_first_line(command).to_owned());
        edited.and_then(|text| Json::parse(text).ok()).unwrap_or(arguments)
    }
}

/// The input that a shell call must run with, if not its own; or why its command cannot be confined.
pub(super) fn route(
    client: Client,
    payload: Node,
    used: &Use,
    home: &Home,
) -> Result<Option<String>, String> {
    let (adapter, scripts, input) = (client.adapter(), Scripts::of(client, home), used.input.node());
    let command = input.get_text("command").unwrap_or_default();
    // Managed settings swap few shells, so a swap that the user's `init` has made serves there too.
    let (own, needs_line) =
        (Scripts::within(client, home.root()), |it| adapter.needs_first_line(payload, &command, it));
    if !needs_line(&own)? || (own.folder != scripts.folder && !needs_line(&scripts)?) {
        return Ok(None);
    }
    if let Some(codex) = Process::starter(HOOK_WORDS).filter(|_| client == Client::Codex) {
        takeover::prepare(home, codex).map_err(|error| error.to_string())?;
    }
    let edited = with_command(input, |command| scripts.with_first_line(client, command));
    let taken = edited.filter(|input| adapter.rewrite(input).is_some());
    taken.map(Some).ok_or_else(|| "its text cannot be changed".to_owned())
}

pub(super) fn with_command(input: Node, change: impl FnOnce(&str) -> String) -> Option<String> {
    let command = input.get("command")?;
    Some(input.edited(&[Edit { text: quote(&change(&command.text()?)), span: command.span() }]))
}
