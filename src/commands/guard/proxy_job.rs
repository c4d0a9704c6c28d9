//! A proxy's command line, given inside a sandbox and run outside it.

use clap::parser::ValueSource;
use clap::{ArgMatches, CommandFactory as _, FromArgMatches as _};

use super::{mcp_proxy, wrap};
use crate::commands::{Cli, CommandError, Exit, Ui};
use crate::core::util::process;
use crate::sandbox::bridge::{self, ProxyJob};

/// What code inside may choose. Any other option would act outside: write a file, listen, or ask a person.
const HARMLESS: [&str; 15] = [
    "config",
    "name",
    "variables",
    "approval_timeout",
    "silent",
    "dry_run",
    "memory",
    "confine",
    "command",
    "protocol",
    "url",
    "url_env",
    "header",
    "header_env",
    "allow_http",
];

/// In a sandbox, this does not return.
pub fn hand_over() -> Result<(), CommandError> {
    let failed =
        |error| CommandError::failed(format_args!("cannot reach Lodestar outside the sandbox: {error}"));
    bridge::hand_over().map_err(failed)?.map_or(Ok(()), |status| process::end_as(status))
}

pub fn run(ui: &mut Ui) -> Result<(), CommandError> {
    let (job, cli) = (ProxyJob::take()?, Cli::command());
    let usage = |error: clap::Error| CommandError::new(Exit::Usage, error);
    let matches = cli.clone().try_get_matches_from(&job.words).map_err(usage)?;
    let door = matches.subcommand_matches("guard").and_then(ArgMatches::subcommand);
    let Some((name @ ("wrap" | "mcp-proxy"), given)) = door else {
        return Err(CommandError::new(Exit::NotAuthorised, "only a proxy is served outside the sandbox"));
    };
    let command = cli.find_subcommand("guard").and_then(|guard| guard.find_subcommand(name));
    let is_refused = |option: &&clap::Arg| {
        let id = option.get_id().as_str();
        !HARMLESS.contains(&id) && given.value_source(id) == Some(ValueSource::CommandLine)
    };
    if let Some(option) = command.into_iter().flat_map(clap::Command::get_arguments).find(is_refused) {
        let option = option.get_long().unwrap_or(option.get_id().as_str());
        let error = CommandError::new(
            Exit::NotAuthorised,
            format_args!("`--{option}` would act outside the sandbox"),
        );
        return Err(error.hint("leave it out, or start this proxy outside `lodestar guard run`"));
    }
    match name {
        "wrap" => wrap::run(ui, &wrap::Args::from_arg_matches(given).map_err(usage)?, Some(job)),
        _ => mcp_proxy::run(ui, &mcp_proxy::Args::from_arg_matches(given).map_err(usage)?, Some(job)),
    }
}
