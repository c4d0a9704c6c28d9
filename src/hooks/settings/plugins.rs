//! The MCP servers that a client's plugins or extensions bring.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::{Entry, SettingsFile};
use crate::core::util::files;
use crate::core::util::paths::Places;
use crate::hooks::Client;

/// What stands for a plugin's folder in its files.
const ROOT_PLACEHOLDERS: [&str; 3] = ["${CLAUDE_PLUGIN_ROOT}", "${PLUGIN_ROOT}", "${extensionPath}"];

pub struct Plugin {
    name: String,
    pub root: PathBuf,
    /// Whether the user has it on in every folder, rather than off or for one project.
    pub is_users: bool,
    client: Client,
}

impl Plugin {
    /// Those that are installed, whether or not they are on.
    pub fn all(client: Client, places: &Places) -> Vec<Self> {
        let within = |folders: Vec<PathBuf>| folders.iter().flat_map(|it| list(it)).collect::<Vec<_>>();
        let roots = match client {
            Client::ClaudeCode => return Self::of_claude_code(places),
            Client::Codex => within(within(list(&places.in_home(".codex/plugins/cache")))),
            Client::Gemini => list(&places.in_home(".gemini/extensions")),
            Client::Copilot => {
                let settings = read(&places.in_home(".copilot/settings.json"));
                let local =
                    members(&settings, "extraKnownMarketplaces").flat_map(|(_, it)| read_in_place(it));
                let installed = within(list(&places.in_home(".copilot/installed-plugins")));
                local.map(|(_, root)| root).chain(installed).collect()
            }
            Client::Opencode | Client::Cursor | Client::VsCode => Vec::new(),
        };
        roots.into_iter().map(|root| Self { name: String::new(), root, is_users: true, client }).collect()
    }

    fn of_claude_code(places: &Places) -> Vec<Self> {
        let own = |name: &str| read(&places.in_home(".claude").join(name));
        let (installed, marketplaces) =
            (own("plugins/installed_plugins.json"), own("plugins/known_marketplaces.json"));
        let (settings, client, mut all) = (own("settings.json"), Client::ClaudeCode, Vec::new());
        for (key, copies) in members(&installed, "plugins") {
            let (name, marketplace) = key.rsplit_once('@').unwrap_or((key, ""));
            let is_users =
                members(&settings, "enabledPlugins").any(|(own, is_on)| own == key && is_on == true);
            let mut in_place = marketplaces.get(marketplace).into_iter().flat_map(read_in_place);
            let cached =
                copies.as_array().into_iter().flatten().filter_map(|it| it.get("installPath")?.as_str());
            let roots = match in_place.find(|(own, _)| own == name) {
                Some((_, root)) => vec![root],
                None => cached.map(PathBuf::from).collect(),
            };
            all.extend(roots.into_iter().map(|root| Self { name: name.to_owned(), root, is_users, client }));
        }
        // A folder of skills can hold a plugin, under any name.
        for (folder, is_users) in [(places.in_home(".claude"), true), (places.project.join(".claude"), false)]
        {
            for root in list(&folder.join("skills")) {
                let name = manifest(client, &root).get("name").and_then(Value::as_str).map(str::to_owned);
                all.extend(name.map(|name| Self { name, root, is_users, client }));
            }
        }
        all
    }

    /// Whether the client could call one of its servers so. Only Claude Code's names tell.
    pub fn may_have(&self, server: &str) -> bool {
        server.starts_with(&self.prefix())
    }

    /// Under the names that the client gives them.
    pub fn servers(&self) -> Vec<Entry> {
        let declared = match manifest(self.client, &self.root).get_mut("mcpServers").map(Value::take) {
            Some(Value::Array(several)) => several,
            one => one.into_iter().collect(),
        };
        let usual = (self.client != Client::Gemini).then(|| Value::from(".mcp.json"));
        let mut entries = Vec::new();
        for mut table in usual.into_iter().chain(declared) {
            if let Some(file) = table.as_str() {
                table = read(&self.root.join(file));
            }
            fill_in(&mut table, &self.root.to_string_lossy());
            let servers = table.get("mcpServers").unwrap_or(&table).as_object().into_iter().flatten();
            entries.extend(servers.map(|(name, it)| Entry::of(&format!("{}{name}", self.prefix()), it)));
        }
        entries
    }

    fn prefix(&self) -> String {
        if self.client == Client::ClaudeCode { format!("plugin:{}:", self.name) } else { String::new() }
    }
}

/// The names and folders of a marketplace's plugins, if it is a folder: clients then use no copy.
fn read_in_place(marketplace: &Value) -> Vec<(String, PathBuf)> {
    let source =
        marketplace.get("source").filter(|it| it.get("source").is_some_and(|kind| kind == "directory"));
    let Some(folder) = source.and_then(|it| it.get("path")?.as_str()).map(Path::new) else {
        return Vec::new();
    };
    let listing = read(&folder.join(".claude-plugin/marketplace.json"));
    let plugins = listing.get("plugins").and_then(Value::as_array).into_iter().flatten();
    plugins
        .filter_map(|it| {
            Some((it.get("name")?.as_str()?.to_owned(), folder.join(it.get("source")?.as_str()?)))
        })
        .collect()
}

/// One folder may have a manifest for each of several clients.
fn manifest(client: Client, root: &Path) -> Value {
    let names: &[&str] = match client {
        Client::Gemini => &["gemini-extension.json"],
        Client::Codex => &[".codex-plugin/plugin.json", ".claude-plugin/plugin.json", "plugin.json"],
        Client::Copilot => &["plugin.json", ".claude-plugin/plugin.json"],
        _ => &[".claude-plugin/plugin.json", "plugin.json"],
    };
    names.iter().map(|name| root.join(name)).find(|it| it.exists()).map(|it| read(&it)).unwrap_or_default()
}

fn fill_in(value: &mut Value, root: &str) {
    match value {
        Value::String(text) => {
            ROOT_PLACEHOLDERS.iter().for_each(|placeholder| *text = text.replace(placeholder, root));
            *text = text.replace("${/}", "/").replace("${pathSeparator}", "/");
        }
        Value::Array(items) => items.iter_mut().for_each(|item| fill_in(item, root)),
        Value::Object(members) => members.values_mut().for_each(|member| fill_in(member, root)),
        Value::Null | Value::Bool(_) | Value::Number(_) => {}
    }
}

fn members<'a>(value: &'a Value, key: &str) -> impl Iterator<Item = (&'a String, &'a Value)> + use<'a> {
    value.get(key).and_then(Value::as_object).into_iter().flatten()
}

/// A file that cannot be read brings no server, so its tools stay ungraded.
fn read(path: &Path) -> Value {
    SettingsFile::read(path).map(|file| file.value).unwrap_or_default()
}

fn list(folder: &Path) -> Vec<PathBuf> {
    files::list(folder).unwrap_or_default()
}
