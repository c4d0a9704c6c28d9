//! The name and grade by which a proxy knows a tool that the client calls something else. Both come
//! from the command line in the client's own settings, as they do for the proxy. A server that has no
//! proxy, such as a project's own, gets the name and grades that it would have behind one.

use super::Client;
use super::settings::{self, App, Proxy, Source};
use crate::core::config::grades::{self, Grades};
use crate::core::config::{Config, Setup};
use crate::core::model::{Grade, ServerName, ToolName};
use crate::core::util::document::Document;
use crate::proxy::shown_name;

/// How many words fit in what VS Code keeps of a server's name.
const MAX_NAME_WORDS: usize = 7;

pub struct Proxied {
    pub tool: ToolName,
    grade: Option<Grade>,
}

/// `None` for a tool of no server in the client's settings.
pub fn find(client: Client, setup: &Setup, shown: &ToolName) -> Option<Proxied> {
    let (server, tool) = shown.as_mcp()?;
    // Some join the two with one character, so the server's name may go on into the tool's.
    let is_unparted = matches!(client, Client::Opencode | Client::Copilot | Client::VsCode);
    let glue = if client == Client::Copilot { '-' } else { '_' };
    let joined = format!("{server}{glue}{tool}");
    let tool_of = |name: &str| {
        let (start, rest) = joined.split_at_checked(name.len())?;
        let fits = ToolName::is_respelling(start, name) && (is_unparted || start == server);
        rest.strip_prefix(glue).filter(|_| fits)
    };
    let sources = settings::sources_from(App::Agent(client), &setup.places, &setup.cwd);
    let entry = sources.iter().find_map(|source| {
        let entries = source.read().unwrap_or_default().into_iter();
        entries.filter(|entry| tool_of(&entry.name).is_some()).max_by_key(|entry| entry.name.len())
    });
    let Some(entry) = entry else { return unlisted(client, setup, &sources, shown) };
    let tool = tool_of(&entry.name)?;
    behind(&entry.as_wrapped(), setup, tool, false)
}

/// For a tool whose name starts with that of no entry.
fn unlisted(client: Client, setup: &Setup, sources: &[Source], shown: &ToolName) -> Option<Proxied> {
    let (server, tool) = shown.as_mcp()?;
    match client {
        // That server comes with the client.
        Client::Copilot if server == "github" => {
            Some(Proxied { tool: shown.clone(), grade: grades::shipped(server, tool).cloned() })
        }
        // It starts with what the server calls itself, cut short, so only the tool's own name tells.
        Client::VsCode => {
            let entries = sources.iter().flat_map(|source| source.read().unwrap_or_default());
            let proxies: Vec<_> = entries.map(|entry| entry.as_wrapped()).collect();
            let endings = std::iter::successors(Some(tool), |rest| Some(rest.split_once('_')?.1));
            endings
                .take(MAX_NAME_WORDS)
                .find_map(|own| proxies.iter().find_map(|proxy| behind(proxy, setup, own, true)))
        }
        _ => None,
    }
}

fn behind(proxy: &Proxy, setup: &Setup, shown: &str, must_be_graded_by_name: bool) -> Option<Proxied> {
    let mut config = match &proxy.config {
        Some(path) => Config::parse(&Document::read(&setup.places.project.join(path)).ok()?).ok()?,
        None => setup.config.clone(),
    };
    if let Some(server) = proxy.server(&config) {
        config.downstream_servers = vec![server];
    }
    let grades = Grades::new(&config);
    let show = |server: &ServerName, own: &str| match proxy.wraps {
        Some(_) => own.to_owned(),
        None => shown_name(config.tool_names, server, own),
    };
    let servers = || config.downstream_servers.iter().map(|server| &server.name);
    let graded = |is_same: fn(&str, &str) -> bool| {
        servers().find_map(|server| {
            let own = grades.named_tools(server.as_str()).find(|own| is_same(&show(server, own), shown))?;
            Some(ToolName::mcp(server, own))
        })
    };
    let by_prefix = || {
        servers().find_map(|server| {
            let prefix = show(server, "");
            let (start, own) = shown.split_at_checked(prefix.len())?;
            // Without a prefix, nothing tells which of several servers a tool is of.
            let fits =
                ToolName::is_respelling(start, &prefix) && (!prefix.is_empty() || servers().count() == 1);
            fits.then(|| ToolName::mcp(server, own))
        })
    };
    let tool = graded(|one, other| one == other)
        .or_else(|| graded(ToolName::is_respelling))
        .or_else(|| by_prefix().filter(|_| !must_be_graded_by_name))?;
    Some(Proxied { grade: grades.of(&tool).cloned(), tool })
}

impl Proxied {
    /// `setup`, with the proxy's grade for the tool unless it has its own.
    pub fn lend_grade(&self, setup: Setup) -> Setup {
        let (tool, Some(grade)) = (self.tool.clone(), self.grade.clone()) else { return setup };
        setup.adjusted(move |config| {
            if Grades::new(config).of(&tool).is_none() {
                config.tool_defaults.insert(tool.to_string(), grade.clone());
            }
        })
    }
}
