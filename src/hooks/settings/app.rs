//! The programs that `init` wires up, and how to tell that one is installed.

use std::fmt;
use std::path::{Path, PathBuf};

use crate::core::paths::Places;
use crate::hooks::Client;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum App {
    Agent(Client),
    /// These two have MCP servers, and no hooks.
    ClaudeDesktop,
    VsCode,
}

impl App {
    pub const ALL: [Self; 7] = [
        Self::Agent(Client::ClaudeCode),
        Self::Agent(Client::Codex),
        Self::Agent(Client::Gemini),
        Self::Agent(Client::Opencode),
        Self::Agent(Client::Cursor),
        Self::ClaudeDesktop,
        Self::VsCode,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::Agent(client) => client.name(),
            Self::ClaudeDesktop => "claude-desktop",
            Self::VsCode => "vscode",
        }
    }

    /// Whether its program is on the `PATH`, or it has left settings.
    pub fn is_present(self, places: &Places) -> bool {
        let (programs, traces): (&[&str], _) = match self {
            Self::Agent(Client::ClaudeCode) => (&["claude"], Some(".claude")),
            Self::Agent(Client::Codex) => (&["codex"], Some(".codex")),
            Self::Agent(Client::Gemini) => (&["gemini"], Some(".gemini")),
            Self::Agent(Client::Opencode) => (&["opencode"], Some(".opencode")),
            Self::Agent(Client::Cursor) => (&["cursor", "cursor-agent"], Some(".cursor")),
            Self::ClaudeDesktop | Self::VsCode => (&[], None),
        };
        programs.iter().any(|program| find_program(program).is_some())
            || traces.is_some_and(|name| {
                places.project.join(name).is_dir() || places.user_home.join(name).is_dir()
            })
            || super::sources(self, places).iter().any(|source| source.path.exists())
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

pub fn codex_home(places: &Places) -> PathBuf {
    folder_in("CODEX_HOME").unwrap_or_else(|| places.user_home.join(".codex"))
}

pub fn opencode_home(places: &Places) -> PathBuf {
    xdg_config(&places.user_home).join("opencode")
}

/// Where desktop programs keep their settings.
pub(super) fn desktop_home(places: &Places) -> PathBuf {
    let home = &places.user_home;
    if cfg!(target_os = "macos") { home.join("Library/Application Support") } else { xdg_config(home) }
}

fn xdg_config(home: &Path) -> PathBuf {
    folder_in("XDG_CONFIG_HOME").unwrap_or_else(|| home.join(".config"))
}

fn folder_in(variable: &str) -> Option<PathBuf> {
    let named = std::env::var_os(variable).map(PathBuf::from).filter(|path| path.is_absolute());
    named.map(|path| crate::core::paths::real(&path))
}
