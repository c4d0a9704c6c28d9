//! The programs that `init` wires up, and how to tell that one is installed.

use std::collections::HashSet;
use std::fmt;
use std::path::{Path, PathBuf};

use crate::core::util::paths::Places;
use crate::hooks::Client;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum App {
    Agent(Client),
    /// It has MCP servers, and no hooks.
    ClaudeDesktop,
}

impl App {
    pub const ALL: [Self; 8] = [
        Self::Agent(Client::ClaudeCode),
        Self::Agent(Client::Codex),
        Self::Agent(Client::Gemini),
        Self::Agent(Client::Opencode),
        Self::Agent(Client::Cursor),
        Self::Agent(Client::Copilot),
        Self::Agent(Client::VsCode),
        Self::ClaudeDesktop,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::Agent(client) => client.name(),
            Self::ClaudeDesktop => "claude-desktop",
        }
    }

    pub fn client(self) -> Option<Client> {
        if let Self::Agent(client) = self { Some(client) } else { None }
    }

    /// Whether its program is on the `PATH`, or it has left settings.
    pub fn is_present(self, places: &Places) -> bool {
        let (programs, traces): (&[&str], _) = match self {
            Self::Agent(Client::ClaudeCode) => (&["claude"], Some(".claude")),
            Self::Agent(Client::Codex) => (&["codex"], Some(".codex")),
            Self::Agent(Client::Gemini) => (&["gemini"], Some(".gemini")),
            Self::Agent(Client::Opencode) => (&["opencode"], Some(".opencode")),
            Self::Agent(Client::Cursor) => (&["cursor", "cursor-agent"], Some(".cursor")),
            Self::Agent(Client::Copilot) => (&["copilot"], Some(".copilot/session-state")),
            Self::Agent(Client::VsCode) => (&["code"], Some(".vscode/extensions")),
            Self::ClaudeDesktop => (&[], None),
        };
        // Copilot CLI reads Claude Code's `.mcp.json` too.
        let is_own = |path: &Path| self != Self::Agent(Client::Copilot) || !path.ends_with(".mcp.json");
        programs.iter().any(|program| find_program(program).is_some())
            || traces.is_some_and(|name| places.project.join(name).is_dir() || places.in_home(name).is_dir())
            || super::sources(self, places).iter().any(|source| source.path.exists() && is_own(&source.path))
    }
}

impl fmt::Display for App {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl clap::ValueEnum for App {
    fn value_variants<'a>() -> &'a [Self] {
        &Self::ALL
    }

    fn to_possible_value(&self) -> Option<clap::builder::PossibleValue> {
        Some(self.name().into())
    }
}

/// What a shell would run for `name`, leaving out relative folders of the `PATH`.
pub fn find_program(name: &str) -> Option<PathBuf> {
    let folders = std::env::var_os("PATH").unwrap_or_default();
    std::env::split_paths(&folders)
        .map(|folder| folder.join(name))
        .find(|path| path.is_absolute() && path.is_file())
}

pub fn opencode_home(places: &Places) -> PathBuf {
    places.in_home(".config/opencode")
}

/// The folders in which OpenCode looks for settings and plugins, the one that prevails first.
pub fn opencode_folders(places: &Places) -> Vec<PathBuf> {
    let usual = [&places.user_home, &places.project].map(|base| base.join(".opencode"));
    places.moves().paths(".opencode").chain(usual).chain([opencode_home(places)]).collect()
}

/// A project's files and the user's are the same ones when the project is the home folder.
pub fn distinct(mut paths: Vec<PathBuf>) -> Vec<PathBuf> {
    let mut seen = HashSet::new();
    paths.retain(|path| seen.insert(path.clone()));
    paths
}

/// Where desktop programs keep their settings.
pub fn desktop_home(places: &Places) -> PathBuf {
    places.in_home(if cfg!(target_os = "macos") { "Library/Application Support" } else { ".config" })
}
