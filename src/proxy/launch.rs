//! Starting a server from its command line.

use std::io;
use std::process::{Command, Stdio};
use std::sync::Arc;

use super::confine;
use super::environment::{Environment, Unset, Variables};
use super::remote::Endpoint;
use crate::core::config::grades::Set;
use crate::core::config::{Config, ServerConfig, Setup};
use crate::core::model::{ServerName, SessionId};
use crate::core::util::launcher::{Launched, stem};
use crate::core::util::process::Group;

/// Parts of a path that every package has.
const UNTELLING: &[&str] = &["index", "main", "__main__", "dist", "build", "bin", "src", "lib", "out", ""];

/// How to start one server, now and after a crash.
#[derive(Clone)]
pub struct Launch {
    pub config: ServerConfig,
    pub environment: Result<Environment, Unset>,
    /// In place of a process, for a server with a `url`.
    pub(super) remote: Option<Result<Arc<Endpoint>, String>>,
    pub(super) setup: Setup,
}

impl Launch {
    pub fn configured(config: &ServerConfig, setup: &Setup) -> Self {
        Self::with(config, setup, |own| Environment::configured(config, own))
    }

    /// `wanted` names variables that the server gets whatever they look like.
    pub fn wrapped(config: &ServerConfig, wanted: &[String], setup: &Setup) -> Self {
        Self::with(config, setup, |own| Environment::wrapped(config, own, wanted, setup.guest.as_deref()))
    }

    fn with(
        config: &ServerConfig,
        setup: &Setup,
        sift: impl FnOnce(&Variables) -> Result<Environment, Unset>,
    ) -> Self {
        let own = variables(setup);
        let fit =
            |endpoint: Endpoint| if setup.guest.is_some() { endpoint.bound_to_its_name() } else { endpoint };
        let remote =
            config.url.as_ref().map(|_| Endpoint::new(config, &setup.home, &own).map(fit).map(Arc::new));
        let mut environment = if remote.is_some() { Ok(Environment::default()) } else { sift(&own) };
        // Only the server's own `env` passes on the team's connection string.
        let database = setup.config.persistence.variable().filter(|name| !config.env.contains_key(*name));
        if let (Some(name), Ok(environment)) = (database, &mut environment) {
            environment.passed.remove(std::ffi::OsStr::new(name));
            environment.withheld.retain(|other| other != name);
        }
        Self { config: config.clone(), environment, remote, setup: setup.clone() }
    }

    /// Starts the server with pipes for its three streams. An error follows "the server ".
    pub(super) fn spawn(&self, session: Option<&SessionId>) -> Result<Group, String> {
        let ServerConfig { command: program, args, cwd, .. } = &self.config;
        let environment =
            self.environment.as_ref().map_err(|unset| format!("could not be started: {unset}"))?;
        let mut command = Command::new(program);
        command.args(args).env_clear().envs(&environment.passed);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        if let Some(cwd) = cwd {
            if !cwd.is_dir() {
                return Err(format!("could not be started: its `cwd`, {}, is not a folder", cwd.display()));
            }
            command.current_dir(cwd);
        }
        if self.config.confine.is_some() || self.setup.guest.is_some() {
            let start = self.setup.guest.as_ref().map_or(&self.setup.cwd, |guest| &guest.cwd);
            command.current_dir(start.join(cwd.as_deref().unwrap_or(start)));
            return confine::spawn(&self.config, &command, &self.setup, session)
                .map_err(|error| format!("could not be started: {error}"));
        }
        Group::spawn(&mut command).map_err(|error| match error.kind() {
            io::ErrorKind::NotFound if program.contains(' ') => {
                format!("could not be started: there is no program `{program}`; give its arguments as separate words")
            }
            io::ErrorKind::NotFound => format!("could not be started: `{program}` was not found; install it, or give its full path"),
            _ => format!("could not be started: `{program}`: {error}"),
        })
    }
}

/// The environment of the process that the client started.
fn variables(setup: &Setup) -> Variables {
    setup
        .guest
        .as_ref()
        .map_or_else(|| std::env::vars_os().collect(), |guest| guest.variables.iter().cloned().collect())
}

/// The server that a command line starts. The config's entry with this name, or else this command
/// line, lends its other settings.
pub fn wrapped_server(config: &Config, name: Option<&ServerName>, line: &[String]) -> ServerConfig {
    let (command, args) =
        line.split_first().map(|(first, rest)| (first.clone(), rest.to_vec())).unwrap_or_default();
    let entry = config.downstream_servers.iter().find(|entry| match name {
        Some(name) => entry.name == *name,
        None => entry.command == command && entry.args == args,
    });
    let name = name.or(entry.map(|entry| &entry.name));
    let shipped = || Set::for_command(line).map(|set| set.name.to_owned());
    ServerConfig {
        command,
        args,
        env: entry.map(|entry| entry.env.clone()).unwrap_or_default(),
        cwd: entry.and_then(|entry| entry.cwd.clone()),
        grades: entry.and_then(|entry| entry.grades.clone()).or_else(shipped),
        confine: entry.and_then(|entry| entry.confine.clone()),
        protocol: entry.map(|entry| entry.protocol).unwrap_or_default(),
        ..ServerConfig::named(name.cloned().unwrap_or_else(|| default_server_name(line)))
    }
}

/// The name of the package or file that a command line runs.
fn default_server_name(command: &[String]) -> ServerName {
    let program = || command.first().map_or("server", |program| stem(program));
    ServerName::lossy(Launched::of(command).map_or_else(program, |launched| package_name(launched.subject)))
}

fn package_name(word: &str) -> &str {
    if let Some((_, inside)) =
        word.rsplit_once("node_modules/").filter(|(_, inside)| !inside.starts_with('.'))
    {
        return inside.split('/').find(|part| !part.starts_with('@')).unwrap_or(inside);
    }
    let word = word.strip_prefix("npm:").unwrap_or(word);
    word.rsplit('/').map(stem).find(|part| !UNTELLING.contains(part)).unwrap_or(stem(word))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_server_is_named_after_its_package_or_file() {
        for (line, name) in [
            ("npx -y @modelcontextprotocol/server-filesystem@2026.8.31 .", "server-filesystem"),
            (
                "node /x/node_modules/@modelcontextprotocol/server-everything/dist/index.js",
                "server-everything",
            ),
            ("node_modules/.bin/mcp-server-filesystem .", "mcp-server-filesystem"),
            ("uvx mcp-server-git==1.2 --repository .", "mcp-server-git"),
            ("uv --directory /srv/x run weather.py", "weather"),
            ("/usr/bin/python3.12 -m mcp_server_time", "mcp_server_time"),
            ("node /home/a/notes/build/index.js", "notes"),
            ("env A=1 docker run -i --rm -e TOKEN ghcr.io/github/github-mcp-server:v1", "github-mcp-server"),
            ("./target/echo-server", "echo-server"),
            ("node", "node"),
        ] {
            let command: Vec<_> = line.split(' ').map(String::from).collect();
            assert_eq!(default_server_name(&command).as_str(), name, "{line}");
        }
    }
}
