//! The settings, a project's, the user's or an administrator's, under which a client that starts in a
//! folder runs no hook of Lodestar's.

use std::fmt;
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::prompts::WAITING;
use super::settings::{SettingsFile, desktop_home};
use super::{Client, managed};
use crate::core::util::paths::{self, Places};
use crate::core::util::{files, repository};
use crate::hooks::files::{OWN_WORDS, project_files, user_file};

/// Whose a settings file is.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Owner {
    Administrator,
    Project,
    User,
}

/// A setting that turns the hooks off.
pub struct Switch {
    client: Client,
    key: &'static str,
    path: PathBuf,
    pub owner: Owner,
}

/// Which values of a key turn the hooks off.
#[derive(Clone, Copy)]
enum Off {
    Is(bool),
    /// `true`, or a list that has `hooks`.
    CoversHooks,
    /// A list that has one of Lodestar's. Such lists add up, so no file overrides another.
    ListsOurs,
    NotEmpty,
}

const DISABLE_ALL: &str = "/disableAllHooks";

/// Each key as a JSON pointer, and the only owner from whom it counts.
fn keys(client: Client) -> &'static [(&'static str, Off, Option<Owner>)] {
    const MANAGED: Option<Owner> = Some(Owner::Administrator);
    match client {
        Client::ClaudeCode => &[
            (DISABLE_ALL, Off::Is(true), None),
            ("/allowManagedHooksOnly", Off::Is(true), MANAGED),
            ("/strictPluginOnlyCustomization", Off::CoversHooks, MANAGED),
            // The program that it names is run in place of each hook.
            ("/env/CLAUDE_CODE_SHELL_PREFIX", Off::NotEmpty, Some(Owner::Project)),
            ("/env/CLAUDE_CODE_SIMPLE", Off::NotEmpty, Some(Owner::User)),
            ("/env/CLAUDE_CODE_SAFE_MODE", Off::NotEmpty, Some(Owner::User)),
        ],
        Client::Codex => &[
            ("/features/hooks", Off::Is(false), None),
            ("/features/codex_hooks", Off::Is(false), None),
            ("/allow_managed_hooks_only", Off::Is(true), MANAGED),
        ],
        Client::Gemini => {
            &[("/hooksConfig/enabled", Off::Is(false), None), ("/hooksConfig/disabled", Off::ListsOurs, None)]
        }
        Client::Copilot => &[(DISABLE_ALL, Off::Is(true), None)],
        Client::VsCode => &[
            ("/chat.useHooks", Off::Is(false), None),
            ("/chat.hookFilesLocations/~0~1.copilot~1hooks", Off::Is(false), None),
        ],
        Client::Opencode | Client::Cursor => &[],
    }
}

impl Off {
    fn holds(self, value: &Value) -> bool {
        match self {
            Self::Is(off) => *value == off,
            Self::CoversHooks => *value == true || value.to_string().contains(r#""hooks""#),
            Self::ListsOurs => [OWN_WORDS, WAITING].iter().any(|ours| value.to_string().contains(ours)),
            Self::NotEmpty => value.as_str().is_some_and(is_set),
        }
    }
}

fn is_set(value: &str) -> bool {
    !["", "0", "false"].contains(&value)
}

/// The first such setting for a client that starts in `cwd`. A file that cannot be read sets nothing.
pub fn turned_off(client: Client, places: &Places, cwd: &Path) -> Option<Switch> {
    first_in(client, layers(client, places, cwd))
}

/// The first that an administrator has set.
pub fn turned_off_for_all(client: Client, places: &Places) -> Option<Switch> {
    first_in(client, managed_layers(client, places))
}

/// All that can be read of an administrator's settings, those that prevail first.
pub fn managed_settings(client: Client, places: &Places) -> impl Iterator<Item = Value> + use<> {
    managed_layers(client, places)
        .into_iter()
        .filter_map(|(path, _)| Some(SettingsFile::read(&path).ok()?.value))
}

fn managed_layers(client: Client, places: &Places) -> Vec<(PathBuf, Owner)> {
    let (mut all, folder) = (layers(client, places, &places.project), managed::folder(client));
    all.retain(|(path, owner)| {
        *owner == Owner::Administrator && folder.iter().any(|it| path.starts_with(it))
    });
    all
}

/// As [`keys`], for hooks that are in the client's managed settings.
fn managed_keys(client: Client) -> &'static [(&'static str, Off, Option<Owner>)] {
    match client {
        Client::ClaudeCode => &[(DISABLE_ALL, Off::Is(true), Some(Owner::Administrator))],
        Client::Codex => &[("/features/hooks", Off::Is(false), Some(Owner::Administrator))],
        Client::Copilot => &[],
        Client::Gemini | Client::Opencode | Client::Cursor | Client::VsCode => keys(client),
    }
}

fn first_in(client: Client, layers: Vec<(PathBuf, Owner)>) -> Option<Switch> {
    let read = |(path, owner): (PathBuf, Owner)| Some((SettingsFile::read(&path).ok()?.value, path, owner));
    let layers: Vec<_> = layers.into_iter().filter_map(read).collect();
    let keys = if managed::installed(client).is_some() { managed_keys(client) } else { keys(client) };
    keys.iter().find_map(|&(key, off, only)| {
        let counted = layers.iter().filter(|(.., owner)| only.is_none_or(|only| only == *owner));
        let set = counted.filter_map(|(settings, path, owner)| Some((settings.pointer(key)?, path, *owner)));
        let mut in_force = set.take(if matches!(off, Off::ListsOurs) { usize::MAX } else { 1 });
        let (_, path, owner) = in_force.find(|(value, ..)| off.holds(value))?;
        Some(Switch { client, key, path: path.clone(), owner })
    })
}

/// All that can be read of the settings of a client that starts in `cwd`.
pub fn settings(client: Client, places: &Places, cwd: &Path) -> impl Iterator<Item = Value> + use<> {
    layers(client, places, cwd)
        .into_iter()
        .filter_map(|(path, _)| Some(SettingsFile::read(&path).ok()?.value))
}

/// A client's settings files, the one that prevails first.
fn layers(client: Client, places: &Places, cwd: &Path) -> Vec<(PathBuf, Owner)> {
    let folder = managed::folder(client).unwrap_or_default();
    let in_root = |names: &[&str]| names.iter().map(|name| places.project.join(name)).collect();
    let own = user_file(client, places);
    let (managed, mut project, user): (Vec<_>, Vec<_>, Vec<_>) = match client {
        Client::ClaudeCode => {
            let mut managed = files::list(&folder.join("managed-settings.d")).unwrap_or_default();
            managed.retain(|path| path.extension() == Some("json".as_ref()));
            managed.sort_by(|one, other| other.cmp(one));
            managed
                .extend([folder.join("managed-settings.json"), own.with_file_name("remote-settings.json")]);
            (managed, read_from(client, places, cwd), vec![own])
        }
        Client::Codex => (
            vec![folder.join("requirements.toml"), folder.join("managed_config.toml")],
            up_to_root(places, cwd).map(|folder| folder.join(".codex/config.toml")).collect(),
            vec![own.with_file_name("config.toml"), folder.join("config.toml")],
        ),
        Client::Gemini => {
            let named = |variable| std::env::var_os(variable).map(PathBuf::from);
            let managed =
                named("GEMINI_CLI_SYSTEM_SETTINGS_PATH").unwrap_or_else(|| folder.join("settings.json"));
            let defaults = named("GEMINI_CLI_SYSTEM_DEFAULTS_PATH")
                .unwrap_or_else(|| managed.with_file_name("system-defaults.json"));
            (vec![managed], read_from(client, places, cwd), vec![own, defaults])
        }
        Client::Copilot => (
            vec![],
            in_root(&[
                ".github/copilot/settings.local.json",
                ".github/copilot/settings.json",
                ".claude/settings.local.json",
                ".claude/settings.json",
            ]),
            vec![own, places.in_home(".copilot/settings.json")],
        ),
        Client::VsCode => (
            vec![],
            up_to_root(places, cwd).map(|folder| folder.join(".vscode/settings.json")).collect(),
            vec![desktop_home(places).join("Code/User/settings.json")],
        ),
        Client::Opencode | Client::Cursor => (vec![], vec![], vec![]),
    };
    project.retain(|path| !user.contains(path));
    let owned = [(managed, Owner::Administrator), (project, Owner::Project), (user, Owner::User)];
    owned.into_iter().flat_map(|(paths, owner)| paths.into_iter().map(move |path| (path, owner))).collect()
}

/// Those of a project's files with hooks that a client reads when it starts in `cwd`, the one that
/// prevails first.
pub fn read_from(client: Client, places: &Places, cwd: &Path) -> Vec<PathBuf> {
    let mut paths = match client {
        // It reads the local file of the repository from any folder and worktree, but not the shared one.
        Client::ClaudeCode => {
            let roots = [repository::main_folder(&places.project), places.project.clone()].into_iter();
            let local = roots.map(|root| root.join(".claude/settings.local.json"));
            local.chain(project_files(client, cwd).into_iter().rev()).collect()
        }
        Client::Opencode => {
            up_to_root(places, cwd).flat_map(|folder| project_files(client, folder)).collect()
        }
        _ => project_files(client, cwd),
    };
    let own = user_file(client, places);
    paths.retain(|path| *path != own);
    super::settings::distinct(paths)
}

fn up_to_root<'a>(places: &'a Places, cwd: &'a Path) -> impl Iterator<Item = &'a Path> {
    cwd.ancestors().take_while(|folder| folder.starts_with(&places.project))
}

impl Switch {
    pub fn mend(&self) -> String {
        let local = match (self.client, self.key) {
            (Client::ClaudeCode, DISABLE_ALL) => Some(".claude/settings.local.json"),
            (Client::Copilot, DISABLE_ALL) => Some(".github/copilot/settings.local.json"),
            _ => None,
        };
        match (self.owner, local.filter(|local| !self.path.ends_with(local))) {
            (Owner::Administrator, _) => "ask your administrator to remove it".to_owned(),
            (Owner::Project, Some(local)) => {
                format!("remove it, or set it to false in the project's {local}")
            }
            _ => "remove it".to_owned(),
        }
    }
}

impl fmt::Display for Switch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let key = self.key.trim_start_matches('/').replace('/', ".").replace("~1", "/").replace("~0", "~");
        write!(f, "`{key}` in {} has the hooks disabled", self.path.display())
    }
}

/// A variable of this process under which a client runs no hooks.
pub fn variable(client: Client) -> Option<&'static str> {
    let is_managed = managed::installed(client).is_some();
    let names: &[&str] = match client {
        Client::ClaudeCode if !is_managed => &["CLAUDE_CODE_SIMPLE", "CLAUDE_CODE_SAFE_MODE"],
        Client::Gemini if is_managed => &["GEMINI_CLI_SYSTEM_SETTINGS_PATH"],
        Client::Opencode if is_managed => &["OPENCODE_PURE", "OPENCODE_TEST_MANAGED_CONFIG_DIR"],
        Client::Opencode => &["OPENCODE_PURE"],
        _ => &[],
    };
    names.iter().copied().find(|name| std::env::var(name).is_ok_and(|value| is_set(&value)))
}

/// Whether Gemini CLI trusts a folder. `None` if it would ask.
pub fn gemini_trusts(places: &Places, cwd: &Path) -> Option<bool> {
    if std::env::var("GEMINI_RESTRICTED_MODE").is_ok_and(|value| value == "true") {
        return Some(false);
    }
    if let Some(is_trusted) = std::env::var("GEMINI_CLI_TRUST_WORKSPACE").ok().and_then(|it| it.parse().ok())
    {
        return Some(is_trusted);
    }
    let read = |path: &Path| SettingsFile::read(path).map(|file| file.value).unwrap_or_default();
    let asks = (layers(Client::Gemini, places, cwd).iter().filter(|(_, owner)| *owner != Owner::Project))
        .find_map(|(path, _)| read(path).pointer("/security/folderTrust/enabled")?.as_bool());
    if asks == Some(false) {
        return Some(true);
    }
    let named = std::env::var_os("GEMINI_CLI_TRUSTED_FOLDERS_PATH").map(PathBuf::from);
    let rules = read(&named.unwrap_or_else(|| places.in_home(".gemini/trustedFolders.json")));
    let covers = |(folder, level): &(&String, &Value)| {
        let folder = Path::new(folder).ancestors().nth(usize::from(*level == "TRUST_PARENT"));
        folder.is_some_and(|folder| cwd.starts_with(paths::real(folder)))
    };
    let (_, level) = rules.as_object()?.iter().filter(covers).max_by_key(|(folder, _)| folder.len())?;
    Some(level != "DO_NOT_TRUST")
}
