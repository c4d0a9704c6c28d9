//! The files that each client takes hooks from, and how Lodestar's are known in them.

use std::path::{Path, PathBuf};

use super::Client;
use super::settings::{opencode_home, read_text};
use crate::core::util::paths::Places;

/// What a hook's command has in it if it is Lodestar's.
pub const OWN_WORDS: &str = " guard hook ";

pub const PLUGIN_FILE: &str = "plugins/lodestar.js";
/// The line of the plugin that says what it runs, up to the JSON of that.
pub const PLUGIN_COMMAND: &str = "const COMMAND = ";

/// The user's own file, which a client reads wherever it starts. Hooks are installed there.
pub fn user_file(client: Client, places: &Places) -> PathBuf {
    match client {
        Client::ClaudeCode => places.in_home(".claude/settings.json"),
        Client::Codex => places.in_home(".codex/hooks.json"),
        Client::Gemini => places.in_home(".gemini/settings.json"),
        Client::Opencode => opencode_home(places).join(PLUGIN_FILE),
        Client::Cursor => places.in_home(".cursor/hooks.json"),
        Client::Copilot => places.in_home(".copilot/hooks/lodestar.json"),
        // It reads Copilot CLI's folder, but does not follow `COPILOT_HOME`.
        Client::VsCode => places.user_home.join(".copilot/hooks/lodestar-vscode.json"),
    }
}

/// The files of a project that a client also takes hooks from, and that may have Lodestar's.
pub fn project_files(client: Client, folder: &Path) -> Vec<PathBuf> {
    let names: &[&str] = match client {
        Client::ClaudeCode => &[".claude/settings.json", ".claude/settings.local.json"],
        Client::Gemini => &[".gemini/settings.json"],
        Client::Opencode => &[".opencode/plugins/lodestar.js"],
        Client::Cursor => &[".cursor/hooks.json"],
        Client::Codex | Client::Copilot | Client::VsCode => &[],
    };
    names.iter().map(|name| folder.join(name)).collect()
}

/// Whether a file has hooks of Lodestar's.
pub fn has_hooks(path: &Path) -> bool {
    read_text(path).is_ok_and(|file| file.text.contains(OWN_WORDS) || plugin_command(&file.text).is_some())
}

/// Whether the hooks in a file are run with `flag`, which may include its value.
pub fn has_flag(path: &Path, flag: &str) -> bool {
    let Ok(file) = read_text(path) else { return false };
    plugin_command(&file.text).map_or(file.text, |words| words.join(" ")).contains(&format!(" {flag}"))
}

/// What a plugin's text says that it runs.
pub fn plugin_command(text: &str) -> Option<Vec<String>> {
    serde_json::from_str(text.lines().find_map(|line| line.strip_prefix(PLUGIN_COMMAND))?).ok()
}
