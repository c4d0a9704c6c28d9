//! The settings, the user's or an administrator's, under which a client runs no hook of Lodestar's.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::core::paths::Places;
use crate::hooks::Client;
use crate::hooks::install::hooks::files;
use crate::hooks::settings::SettingsFile;

/// The first such setting, and its file. A file that cannot be read is reported elsewhere, or is not the user's.
pub fn turned_off(client: Client, places: &Places) -> Option<(String, PathBuf)> {
    let own = files(client, places).into_iter().map(|path| (path, false));
    let (others, managed) = other_files(client, places);
    let all = own.chain(others.into_iter().map(|path| (path, false)));
    all.chain(managed.into_iter().map(|path| (path, true))).find_map(|(path, is_managed)| {
        let key = switch_in(client, &SettingsFile::read(&path).ok()?.value, is_managed)?;
        Some((key.trim_start_matches('/').replace('/', "."), path))
    })
}

fn switch_in(client: Client, settings: &Value, is_managed: bool) -> Option<&'static str> {
    const BY_NAME: &str = "/hooksConfig/disabled";
    let is = |key: &'static str, off: bool| (settings.pointer(key) == Some(&json!(off))).then_some(key);
    let only_managed = |key| is(key, true).filter(|_| is_managed);
    match client {
        Client::ClaudeCode => is("/disableAllHooks", true).or(only_managed("/allowManagedHooksOnly")),
        Client::Codex => is("/features/hooks", false)
            .or(is("/features/codex_hooks", false))
            .or(only_managed("/allow_managed_hooks_only")),
        Client::Gemini => {
            let lists_ours = |names: &Value| names.to_string().contains(" guard hook ");
            is("/hooksConfig/enabled", false)
                .or(settings.pointer(BY_NAME).is_some_and(lists_ours).then_some(BY_NAME))
        }
        Client::Opencode | Client::Cursor | Client::Copilot | Client::VsCode => None,
    }
}

/// Besides those that hooks are in: the user's files, and the administrator's.
fn other_files(client: Client, places: &Places) -> (Vec<PathBuf>, Vec<PathBuf>) {
    let system = |linux: &str, mac: &str| match cfg!(target_os = "macos") {
        true => Path::new("/Library/Application Support").join(mac),
        false => Path::new("/etc").join(linux),
    };
    match client {
        Client::ClaudeCode => {
            (vec![], vec![system("claude-code", "ClaudeCode").join("managed-settings.json")])
        }
        Client::Codex => (
            vec![places.project.join(".codex/config.toml"), places.in_home(".codex/config.toml")],
            vec!["/etc/codex/requirements.toml".into(), "/etc/codex/managed_config.toml".into()],
        ),
        Client::Gemini => {
            let named = std::env::var_os("GEMINI_CLI_SYSTEM_SETTINGS_PATH").map(PathBuf::from);
            (vec![], vec![named.unwrap_or_else(|| system("gemini-cli", "GeminiCli").join("settings.json"))])
        }
        Client::Opencode | Client::Cursor | Client::Copilot | Client::VsCode => (vec![], vec![]),
    }
}
