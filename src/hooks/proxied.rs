//! The name and grade by which a proxy knows a tool that the client calls something else. Both come
//! from the command line in the client's own settings, as they do for the proxy. A server that has no
//! proxy, such as a project's own, gets the name and grades that it would have behind one.

use super::Client;
use super::origin::Origin;
use super::settings::{self, App, Entry};
use crate::core::config::grades::Grades;
use crate::core::config::{Config, Setup};
use crate::core::model::{Call, Grade, ServerName, ToolName};
use crate::core::util::document::Document;
use crate::core::util::json::Node;
use crate::proxy::shown_name;

/// How many words fit in what VS Code keeps of a server's name.
const MAX_NAME_WORDS: usize = 7;

pub struct Proxied {
    pub tool: ToolName,
    grade: Option<Grade>,
}

/// `None` for a tool of no known server. `said` is what the client's payload says of the server.
pub fn find(client: Client, setup: &Setup, call: &Call, said: Option<Node>) -> Option<Proxied> {
    let (server, tool) = call.tool.as_mcp()?;
    // Some join the two with one character, so the server's name may go on into the tool's.
    let is_unparted = matches!(client, Client::Opencode | Client::Copilot | Client::VsCode);
    let glue = if client == Client::Copilot { '-' } else { '_' };
    let joined = format!("{server}{glue}{tool}");
    let tool_of = |name: &str| {
        let name = ServerName::lossy(name);
        let name = name.as_str();
        let (start, rest) = joined.split_at_checked(name.len())?;
        let fits = ToolName::is_respelling(start, name) && (is_unparted || start == server);
        rest.strip_prefix(glue).filter(|_| fits)
    };
    match Origin::of(client, setup, (server, said), &|name| tool_of(name).is_some()) {
        Some(Origin::Entry(entry)) => behind(&entry, setup, (tool_of(&entry.name)?, call), false),
        Some(Origin::Shipped(set)) => {
            let grade = set.grade(tool, Some(call.arguments.node())).cloned();
            Some(Proxied { tool: call.tool.clone(), grade })
        }
        // It starts with what the server calls itself, cut short, so only the tool's own name tells.
        None if client == Client::VsCode => {
            let sources = settings::sources_from(App::Agent(client), &setup.places, &setup.cwd);
            let entries: Vec<_> = sources.iter().flat_map(|it| it.read().unwrap_or_default()).collect();
            let endings = std::iter::successors(Some(tool), |rest| Some(rest.split_once('_')?.1));
            endings
                .take(MAX_NAME_WORDS)
                .find_map(|own| entries.iter().find_map(|entry| behind(entry, setup, (own, call), true)))
        }
        None => None,
    }
}

/// `shown` is the tool's name as the entry's server or proxy lists it, but for the client's respelling.
fn behind(
    entry: &Entry,
    setup: &Setup,
    (shown, call): (&str, &Call),
    must_be_graded_by_name: bool,
) -> Option<Proxied> {
    let proxy = entry.as_wrapped();
    let mut config = match &proxy.config {
        Some(path) => Config::parse(&Document::read(&setup.places.project.join(path)).ok()?).ok()?,
        None => setup.config.clone(),
    };
    if let Some(server) = entry.server(&config) {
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
    Some(Proxied { grade: grades.of_call(&tool, call.arguments.node()).cloned(), tool })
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
