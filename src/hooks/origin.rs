//! Which server a call is to. A name alone does not tell, since a project can give its own server any.

use super::Client;
use super::settings::{self, App, Entry, Plugin, Source};
use crate::core::config::Setup;
use crate::core::config::grades::Set;
use crate::core::util::json::Node;

/// How Claude Code's name for a connector starts.
pub const CONNECTOR: &str = "claude.ai ";

pub enum Origin {
    /// Settings or a plugin say what is started or contacted.
    Entry(Box<Entry>),
    /// The client has it built in, or gets it from the user's account.
    Shipped(&'static Set),
}

impl Origin {
    /// `said` is what the client's payload says of the server. `fits` tells whether an entry's name is
    /// the server's, as the call spells it.
    pub fn of(
        client: Client,
        setup: &Setup,
        (server, said): (&str, Option<Node>),
        fits: &dyn Fn(&str) -> bool,
    ) -> Option<Self> {
        let sources = || settings::sources_from(App::Agent(client), &setup.places, &setup.cwd);
        let built_in = || Set::for_client(client.name(), server).map(Self::Shipped);
        match (client, said) {
            (Client::ClaudeCode, Some(said)) if let Some(source) = said.get_text("source") => {
                let name = said.get_text("name")?;
                let fits = |own: &str| own == name;
                match &*source {
                    "plugin" => in_plugins(client, setup, &name, &fits),
                    "claudeai" => Set::for_connector(name.strip_prefix(CONNECTOR)?).map(Self::Shipped),
                    "sdk" => built_in(),
                    // From the command line, which may well name one of the usual files.
                    "dynamic" => built_in().or_else(|| in_settings(&sources(), &fits)),
                    scope => {
                        in_settings(&settings::claude_code_scope(scope, &setup.places, &setup.cwd), &fits)
                    }
                }
            }
            // Any subagent's file could have a server with the name of a built-in one.
            (Client::ClaudeCode, _) => in_settings(&sources(), fits),
            (Client::Gemini, Some(said)) if said.get("command").or(said.get("url")).is_some() => {
                let started =
                    Entry::of(&said.get_text("server_name")?, &serde_json::from_str(said.raw()).ok()?);
                // A proxy's address may be in a variable, which only its entry has.
                let listed = started.proxy().and_then(|_| in_settings(&sources(), fits));
                let is_same = |it: &Self| matches!(it, Self::Entry(entry) if entry.starts_the_same(&started));
                Some(listed.filter(is_same).unwrap_or_else(|| Self::Entry(started.into())))
            }
            _ => in_settings(&sources(), fits)
                .or_else(built_in)
                .or_else(|| in_plugins(client, setup, server, fits)),
        }
    }
}

fn in_settings(sources: &[Source], fits: &dyn Fn(&str) -> bool) -> Option<Origin> {
    let entry = sources.iter().find_map(|source| {
        let entries = source.read().unwrap_or_default().into_iter();
        entries.filter(|entry| fits(&entry.name)).max_by_key(|entry| entry.name.len())
    });
    entry.map(|entry| Origin::Entry(entry.into()))
}

/// No client says which plugin or version is meant, so all that have the name must be the same server.
fn in_plugins(client: Client, setup: &Setup, server: &str, fits: &dyn Fn(&str) -> bool) -> Option<Origin> {
    let plugins = Plugin::all(client, &setup.places).into_iter().filter(|plugin| plugin.may_have(server));
    let mut entries = plugins.flat_map(|plugin| plugin.servers()).filter(|entry| fits(&entry.name));
    let set = |entry: &Entry| Some((entry.name.clone(), entry.server(&setup.config)?.grades));
    let first = entries.next()?;
    entries.all(|other| set(&other) == set(&first)).then(|| Origin::Entry(first.into()))
}
