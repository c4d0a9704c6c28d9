//! Every MCP server that some client would start in a folder, for a person who grades them.

use std::path::PathBuf;

use super::{App, Entry, Plugin, sources_from, users_sources};
use crate::core::config::grades::Grades;
use crate::core::config::{Config, ServerConfig, Setup};
use crate::core::model::ServerName;
use crate::core::util::document::Document;

pub struct KnownServer {
    /// As it would be started. The client's placeholders for variables are still in it.
    pub server: ServerConfig,
    /// The config that its proxy is given, if any.
    pub config: Option<PathBuf>,
    /// The file or plugin that has it.
    pub source: PathBuf,
    /// Whether the user set it up for themselves. Anyone may have written a project's.
    pub is_users: bool,
    /// The variables that it gets, whatever they look like.
    pub variables: Vec<String>,
    pub is_graded: bool,
}

/// Where two have one name, the one that a client would take comes first.
pub fn known_servers(apps: &[App], setup: &Setup) -> Vec<KnownServer> {
    let mut all = Vec::new();
    for app in apps {
        let own = users_sources(*app, &setup.places);
        for source in sources_from(*app, &setup.places, &setup.cwd) {
            for entry in source.read().unwrap_or_default() {
                all.extend(known(&entry, &source.path, own.contains(&source), setup));
            }
        }
        for plugin in app.client().into_iter().flat_map(|client| Plugin::all(client, &setup.places)) {
            for entry in plugin.servers() {
                all.extend(known(&entry, &plugin.root, plugin.is_users, setup));
            }
        }
    }
    all
}

/// The names of the user's own servers of which no tool has a grade.
pub fn ungraded_servers(apps: &[App], setup: &Setup) -> Vec<ServerName> {
    let ungraded = known_servers(apps, setup).into_iter().filter(|it| it.is_users && !it.is_graded);
    let mut names: Vec<_> = ungraded.map(|it| it.server.name).collect();
    names.sort();
    names.dedup();
    names
}

fn known(entry: &Entry, source: &std::path::Path, is_users: bool, setup: &Setup) -> Vec<KnownServer> {
    let proxy = entry.as_wrapped();
    let named = proxy.config.as_ref().map(|path| setup.places.project.join(path));
    let of_file = |path: &PathBuf| Config::parse(&Document::read(path).ok()?).ok();
    let Some(mut config) = named.as_ref().map_or_else(|| Some(setup.config.clone()), of_file) else {
        return Vec::new();
    };
    if let Some(server) = entry.server(&config) {
        config.downstream_servers = vec![entry.as_started(server, &setup.places.project)];
    }
    let grades = Grades::new(&config);
    let known = |server: ServerConfig| {
        let is_graded = grades.of_server(&server.name).next().is_some();
        let (config, variables) = (named.clone(), proxy.allowed.clone());
        KnownServer { server, config, source: source.to_owned(), is_users, variables, is_graded }
    };
    config.downstream_servers.into_iter().map(known).collect()
}
