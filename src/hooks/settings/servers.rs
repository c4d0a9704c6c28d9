//! The MCP servers in each client's settings.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use url::Url;

use super::app::{desktop_home, opencode_folders, opencode_home};
use super::{App, RemoteEntry, SettingsFile, distinct, read_text};
use crate::core::config::grades::Set;
use crate::core::config::{Config, ServerConfig};
use crate::core::model::ServerName;
use crate::core::util::document::DocumentError;
use crate::core::util::files;
use crate::core::util::json::Json;
use crate::core::util::paths::{self, Places};
use crate::core::util::repository;
use crate::hooks::Client;
use crate::net::http;
use crate::proxy::oauth::Standing;
use crate::proxy::remote::{Endpoint, RemoteFlags};
use crate::proxy::wrapped_server;

/// The proxies' flags that take no value.
const SWITCHES: &[&str] = &[
    "--allow-http",
    "--behind-tls",
    "--confine",
    "--dashboard",
    "-d",
    "--dry-run",
    "--export",
    "--json",
    "--memory",
    "--prompt",
    "--silent",
    "-s",
];

/// What stands for the project's folder in an entry.
const PROJECT_PLACEHOLDERS: [&str; 3] = ["${workspaceFolder}", "${workspacePath}", "${CLAUDE_PROJECT_DIR}"];

/// A table of servers.
#[derive(PartialEq)]
pub struct Source {
    pub path: PathBuf,
    /// Where the table is in the file, as a JSON pointer.
    pub pointer: String,
}

pub struct Entry {
    pub name: String,
    /// Empty for a remote server.
    pub command: Vec<String>,
    /// The names of the environment variables that it is given.
    pub variables: Vec<String>,
    /// The values that it sets, with the client's placeholders in them.
    values: BTreeMap<String, String>,
    pub has_headers: bool,
    /// Those of a remote server that is not wrapped, with placeholders for their variables.
    headers: Vec<(String, String)>,
    folder: Option<String>,
    /// The address of a remote server that is not wrapped.
    pub url: Option<String>,
    /// What keeps a remote server from being wrapped.
    pub obstacle: Option<&'static str>,
}

/// A command line that starts one of Lodestar's proxies.
#[derive(Default)]
pub struct Proxy {
    pub config: Option<PathBuf>,
    pub name: Option<ServerName>,
    /// The server's own command line, or none for `guard mcp-proxy`.
    pub wraps: Option<Vec<String>>,
    /// The variables that it is told to pass on.
    pub allowed: Vec<String>,
    remote: RemoteFlags,
}

/// The one whose entry a client takes, where two have one name, comes first.
pub fn sources(app: App, places: &Places) -> Vec<Source> {
    let project = &places.project;
    let in_both = |name| vec![project.join(name), places.in_home(name)];
    let (paths, key) = match app {
        App::Agent(Client::ClaudeCode) => return claude_code_sources(places),
        App::Agent(Client::Codex) => (in_both(".codex/config.toml"), "mcp_servers"),
        App::Agent(Client::Gemini) => (in_both(".gemini/settings.json"), "mcpServers"),
        App::Agent(Client::Cursor) => (in_both(".cursor/mcp.json"), "mcpServers"),
        App::Agent(Client::Opencode) => (opencode_files(places), "mcp"),
        App::ClaudeDesktop => {
            (vec![desktop_home(places).join("Claude/claude_desktop_config.json")], "mcpServers")
        }
        App::Agent(Client::Copilot) => (
            vec![
                project.join(".mcp.json"),
                project.join(".github/mcp.json"),
                places.in_home(".copilot/mcp-config.json"),
            ],
            "mcpServers",
        ),
        App::Agent(Client::VsCode) => {
            ([project.join(".vscode/mcp.json")].into_iter().chain(vscode_files(places)).collect(), "servers")
        }
    };
    distinct(paths).into_iter().map(|path| Source { path, pointer: format!("/{key}") }).collect()
}

/// As [`sources`], for a client that is started in `cwd`: it may read any folder's from there up.
pub fn sources_from(app: App, places: &Places, cwd: &Path) -> Vec<Source> {
    let below = cwd.ancestors().take_while(|folder| paths::below(folder, &places.project).is_some());
    let folders = below.filter(|folder| *folder != places.project).chain([places.project.as_path()]);
    let mut all: Vec<Source> = Vec::new();
    for folder in folders {
        for source in sources(app, &Places { project: folder.to_owned(), ..places.clone() }) {
            all.retain(|earlier| *earlier != source);
            all.push(source);
        }
    }
    all
}

/// Those in the user's own files, where Claude Code also keeps servers for single projects.
pub fn users_sources(app: App, places: &Places) -> Vec<Source> {
    let mut all = sources(app, &Places { project: places.user_home.clone(), ..places.clone() });
    if app == App::Agent(Client::ClaudeCode) {
        let own =
            SettingsFile::read(&places.in_home(".claude.json")).map(|file| file.value).unwrap_or_default();
        let projects = own.get("projects").and_then(Value::as_object).into_iter().flatten();
        let has_servers = |settings: &Value| settings.get("mcpServers").is_some_and(|it| *it != json!({}));
        all.extend(projects.filter(|(_, it)| has_servers(it)).map(|(key, _)| claude_code_local(places, key)));
    }
    all
}

/// Each edition has a file for its default profile, and one for each other.
fn vscode_files(places: &Places) -> Vec<PathBuf> {
    let users =
        ["Code", "Code - Insiders", "VSCodium"].map(|name| desktop_home(places).join(name).join("User"));
    let remote = places.user_home.join(".vscode-server/data/User");
    let profiles =
        |user: PathBuf| [files::list(&user.join("profiles")).unwrap_or_default(), vec![user]].concat();
    users.into_iter().chain([remote]).flat_map(profiles).map(|profile| profile.join("mcp.json")).collect()
}

fn claude_code_local(places: &Places, project: &str) -> Source {
    let key = project.replace('~', "~0").replace('/', "~1");
    Source { path: places.in_home(".claude.json"), pointer: format!("/projects/{key}/mcpServers") }
}

fn claude_code_sources(places: &Places) -> Vec<Source> {
    let own = places.in_home(".claude.json");
    vec![
        claude_code_local(places, &places.project.to_string_lossy()),
        Source { path: places.project.join(".mcp.json"), pointer: "/mcpServers".to_owned() },
        Source { path: own, pointer: "/mcpServers".to_owned() },
    ]
}

/// The tables that Claude Code takes the servers of one scope from. An unknown scope has none.
pub fn claude_code_scope(scope: &str, places: &Places, cwd: &Path) -> Vec<Source> {
    let table = |path| Source { path, pointer: "/mcpServers".to_owned() };
    let is_mac = cfg!(target_os = "macos");
    let system = if is_mac { "/Library/Application Support/ClaudeCode" } else { "/etc/claude-code" };
    match scope {
        "user" => vec![table(places.in_home(".claude.json"))],
        "project" => cwd.ancestors().map(|folder| table(folder.join(".mcp.json"))).collect(),
        "local" => {
            let main = repository::main_folder(&places.project);
            let folders =
                cwd.ancestors().take_while(|it| it.starts_with(&places.project)).chain([main.as_path()]);
            folders.map(|folder| claude_code_local(places, &folder.to_string_lossy())).collect()
        }
        "enterprise" | "managed" => vec![table(Path::new(system).join("managed-mcp.json"))],
        _ => Vec::new(),
    }
}

fn opencode_files(places: &Places) -> Vec<PathBuf> {
    let both = |folder: &PathBuf| [folder.join("opencode.jsonc"), folder.join("opencode.json")];
    let (mut folders, global) = (opencode_folders(places), opencode_home(places));
    folders.retain(|folder| *folder != global);
    let mut files: Vec<_> = folders.iter().chain([&places.project]).flat_map(both).collect();
    files.push(places.in_home(".opencode/opencode.json"));
    files.extend(both(&global).into_iter().chain([global.join("config.json")]));
    files
}

impl Source {
    pub fn read(&self) -> Result<Vec<Entry>, DocumentError> {
        let document = read_text(&self.path)?;
        let table = match self.table_in(&document.text) {
            Some(table) => table,
            None => SettingsFile::parse(document)?.value.pointer(&self.pointer).cloned().unwrap_or_default(),
        };
        Ok(table.as_object().into_iter().flatten().map(|(name, entry)| Entry::of(name, entry)).collect())
    }

    /// Builds only the table, if the text is plain JSON. A hook reads `~/.claude.json`, which grows to
    /// megabytes of other things.
    fn table_in(&self, text: &str) -> Option<Value> {
        let settings = Json::parse(text).ok()?;
        let mut keys = self.pointer.split('/').skip(1).map(|key| key.replace("~1", "/").replace("~0", "~"));
        let table = keys.try_fold(settings.node(), |node, key| node.get(&key));
        table.map_or(Some(Value::Null), |table| serde_json::from_str(table.raw()).ok())
    }
}

impl Entry {
    /// OpenCode has the whole line in `command`, and the others have the rest in `args`.
    pub fn of(name: &str, entry: &Value) -> Self {
        let words = |key: &str| match entry.get(key) {
            Some(Value::Array(words)) => words.as_slice(),
            Some(word) => std::slice::from_ref(word),
            None => &[],
        };
        let has_program = words("command").first().is_some_and(Value::is_string);
        let command =
            words("command").iter().chain(words("args")).filter_map(Value::as_str).filter(|_| has_program);
        let set = ["env", "environment"].into_iter().filter_map(|key| entry.get(key)?.as_object()).flatten();
        let values = set.clone().filter_map(|(name, value)| Some((name.clone(), value.as_str()?.to_owned())));
        let passed = words("env_vars").iter().filter_map(Value::as_str);
        Self {
            name: name.to_owned(),
            command: command.map(str::to_owned).collect(),
            variables: set.map(|(name, _)| name.as_str()).chain(passed).map(str::to_owned).collect(),
            values: values.collect(),
            url: RemoteEntry::url_of(entry).filter(|_| !has_program).map(str::to_owned),
            obstacle: if has_program { None } else { RemoteEntry::of(entry).err() },
            has_headers: RemoteEntry::has_headers(entry),
            headers: RemoteEntry::of(entry).map(RemoteEntry::all_headers).unwrap_or_default(),
            folder: entry.get("cwd").and_then(Value::as_str).map(str::to_owned),
        }
    }

    /// The one server that it is or wraps, with its variables as the client would set them.
    pub fn server(&self, config: &Config) -> Option<ServerConfig> {
        let mut server = self.as_wrapped().server(config)?;
        for setting in server.url.iter_mut().chain(server.headers.values_mut()) {
            let given = setting.strip_prefix("${").and_then(|rest| self.values.get(rest.strip_suffix('}')?));
            if let Some(given) = given {
                *setting = with_usual_placeholders(given);
            }
        }
        let of_url = || Some(Set::for_url(server.url.as_ref()?)?.name.to_owned());
        server.grades = server.grades.clone().or_else(of_url);
        Some(server)
    }

    /// As [`Entry::server`], if that is a remote one.
    pub fn remote(&self, config: &Config) -> Option<ServerConfig> {
        self.server(config).filter(|server| server.url.is_some())
    }

    /// Its `server`, with all else that the client would give it.
    pub fn as_started(&self, mut server: ServerConfig, project: &Path) -> ServerConfig {
        let filled = |text: &String| {
            let text = with_usual_placeholders(text).replace("${userHome}", "${HOME}");
            PROJECT_PLACEHOLDERS.iter().fold(text, |text, it| text.replace(it, &project.to_string_lossy()))
        };
        server
            .args
            .iter_mut()
            .chain([&mut server.command])
            .chain(&mut server.url)
            .for_each(|it| *it = filled(it));
        server.headers.extend(self.headers.iter().map(|(name, value)| (name.clone(), filled(value))));
        server.env.extend(self.values.iter().map(|(name, value)| (name.clone(), filled(value))));
        server.cwd = self.folder.as_ref().map(|folder| project.join(filled(folder))).or(server.cwd);
        if self.is_confined() {
            server.confine.get_or_insert_default();
        }
        server
    }

    /// Whether it tells its proxy to confine the server.
    pub fn is_confined(&self) -> bool {
        self.command.iter().take_while(|word| *word != "--").any(|word| word == "--confine")
    }

    pub fn starts_the_same(&self, other: &Self) -> bool {
        (&self.command, &self.url) == (&other.command, &other.url)
    }

    /// Its proxy or, if it has none, the one that `init` would give it.
    pub fn as_wrapped(&self) -> Proxy {
        self.proxy().unwrap_or_else(|| {
            let mut proxy = Proxy { wraps: Some(self.command.clone()), ..Proxy::default() };
            self.url.iter().for_each(|url| proxy.remote.take("--url", url));
            Proxy { name: Some(ServerName::lossy(&self.name)), ..proxy }
        })
    }

    /// Whether it is a remote server that may rest on the client's own login. That does not carry over
    /// to a proxy, and some servers let no other program log in.
    pub fn may_use_clients_login(&self) -> bool {
        let Some(url) = self.url.as_deref().filter(|_| !self.has_headers) else { return false };
        let has_login = || {
            let endpoint = Endpoint::of(&self.as_wrapped().server(&Config::default())?).ok()?;
            Some(endpoint.store()?.read().ok()??.standing() == Standing::Active)
        };
        let is_open = |url: Url| http::is_loopback(&url) || url.password().is_some() || url.query().is_some();
        !Url::parse(url).is_ok_and(is_open) && has_login() != Some(true)
    }

    pub fn proxy(&self) -> Option<Proxy> {
        let [program, guard, door, rest @ ..] = self.command.as_slice() else { return None };
        let is_lodestar = Path::new(program).file_name()?.to_string_lossy().starts_with("lodestar")
            || std::env::current_exe().is_ok_and(|own| own == Path::new(program));
        if !is_lodestar || guard != "guard" || !["wrap", "mcp-proxy"].contains(&door.as_str()) {
            return None;
        }
        let (mut proxy, mut words) = (Proxy::default(), rest.iter().peekable());
        while let Some(flag) = words.next_if(|word| word.starts_with('-')).filter(|flag| *flag != "--") {
            if SWITCHES.contains(&flag.as_str()) {
                proxy.remote.allow_http |= flag == "--allow-http";
                continue;
            }
            let (flag, value) = flag.split_once('=').or_else(|| Some((flag, words.next()?)))?;
            match flag {
                "-c" | "--config" => proxy.config = Some(value.into()),
                "--allow-env" => proxy.allowed.push(value.to_owned()),
                "--name" => proxy.name = value.parse().ok(),
                _ => proxy.remote.take(flag, value),
            }
        }
        Some(Proxy { wraps: (door == "wrap").then(|| words.cloned().collect()), ..proxy })
    }
}

/// With `${NAME}` for each client's way to name a variable.
fn with_usual_placeholders(text: &str) -> String {
    text.replace("${env:", "${").replace("{env:", "${")
}

impl Proxy {
    /// The one server of a `guard wrap`.
    pub fn server(&self, config: &Config) -> Option<ServerConfig> {
        let (command, name) = (self.wraps.as_ref()?, self.name.as_ref());
        self.remote.server(config, name).or_else(|| Some(wrapped_server(config, name, command)))
    }
}

/// The remote servers in any client's settings, wrapped or not, the project's first.
pub fn remote_servers(places: &Places, config: &Config) -> Vec<ServerConfig> {
    let sources = App::ALL.into_iter().flat_map(|app| sources(app, places));
    let entries = sources.flat_map(|source| source.read().unwrap_or_default());
    entries.filter(|entry| entry.obstacle.is_none()).filter_map(|entry| entry.remote(config)).collect()
}
