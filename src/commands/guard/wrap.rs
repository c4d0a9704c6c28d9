use std::path::PathBuf;

use super::mcp_proxy::serve;
use crate::commands::approve::prompt::Prompter;
use crate::commands::{CommandError, Ui};
use crate::core::config::{Config, ServerConfig, Setup, grades};
use crate::core::model::ServerName;
use crate::proxy::relay::Face;
use crate::proxy::{Launch, default_server_name};

/// Govern one MCP server, leaving its identity and tool names as they are
#[derive(clap::Args)]
pub struct Args {
    /// The rules [default: the project's accepted config, or else the built-in profile]
    #[arg(short, long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// The server's name in rules and logs [default: its package or file name]
    #[arg(long)]
    name: Option<ServerName>,
    /// Pass this variable on even if it looks like another program's credential; `*` is a wildcard
    #[arg(long = "env", value_name = "NAME", value_parser = variable_name)]
    variables: Vec<String>,
    /// How long a held call waits for a person [default: the config's `approval_timeout_ms`]
    #[arg(long, value_name = "MS")]
    approval_timeout: Option<u64>,
    /// Ask on this terminal about holds below L4
    #[arg(long)]
    prompt: bool,
    /// The server's command line
    #[arg(required = true, trailing_var_arg = true, value_name = "COMMAND")]
    command: Vec<String>,
}

pub fn run(ui: &mut Ui, args: &Args) -> Result<(), CommandError> {
    let setup = Setup::load(args.config.as_deref())?;
    let server = args.server(&setup.config);
    let launch = Launch::wrapped(&server, &args.variables);
    let setup = setup.adjusted(move |config| {
        config.downstream_servers.retain(|other| other.name != server.name);
        config.downstream_servers.push(server.clone());
    });
    let (setup, _prompter) = args.holding(ui, setup);
    serve(ui, setup, Face::Transparent, &[launch], "add `--env NAME` before the `--`")
}

impl Args {
    /// How held calls wait, and who is asked.
    fn holding(&self, ui: &mut Ui, mut setup: Setup) -> (Setup, Option<Prompter>) {
        if let Some(timeout) = self.approval_timeout {
            setup = setup.adjusted(move |config| config.approval_timeout_ms = timeout);
        }
        match self.prompt.then(|| Prompter::start(setup.clone())) {
            Some(Ok((setup, prompter))) => return (setup, Some(prompter)),
            Some(Err(_)) => {
                ui.warn("--prompt has no terminal to ask on, so every hold needs `lodestar approve grant`")
            }
            None => {}
        }
        (setup, None)
    }

    /// The config's entry with this name, or else this command line, lends its other settings.
    fn server(&self, config: &Config) -> ServerConfig {
        let (command, args) = self
            .command
            .split_first()
            .map(|(first, rest)| (first.clone(), rest.to_vec()))
            .unwrap_or_default();
        let entry = config.downstream_servers.iter().find(|entry| match &self.name {
            Some(name) => entry.name == *name,
            None => entry.command == command && entry.args == args,
        });
        let name = self.name.as_ref().or(entry.map(|entry| &entry.name));
        let shipped = || grades::set_for_command(&self.command).map(str::to_owned);
        ServerConfig {
            name: name.cloned().unwrap_or_else(|| default_server_name(&self.command)),
            command,
            args,
            env: entry.map(|entry| entry.env.clone()).unwrap_or_default(),
            cwd: entry.and_then(|entry| entry.cwd.clone()),
            grades: entry.and_then(|entry| entry.grades.clone()).or_else(shipped),
        }
    }
}

fn variable_name(text: &str) -> Result<String, &'static str> {
    if text.contains('=') {
        Err("give only the name, and set its value in the client's entry")
    } else {
        Ok(text.to_owned())
    }
}
