//! A command typed without its group, such as `lodestar stop`.

use clap::CommandFactory as _;
use clap::error::{ContextKind, ContextValue, ErrorKind};

use super::Cli;

/// Adds to a usage error the commands that end in the word which it does not know.
pub fn suggest(mut error: clap::Error) -> clap::Error {
    let typed = error.get(ContextKind::InvalidSubcommand).map(ToString::to_string);
    let Some(typed) = typed.filter(|_| error.kind() == ErrorKind::InvalidSubcommand) else { return error };
    let cli = Cli::command();
    let groups = cli
        .get_subcommands()
        .filter(|group| group.find_subcommand(&typed).is_some_and(|found| !found.is_hide_set()));
    let mut found: Vec<_> = groups.map(|group| format!("lodestar {} {typed}", group.get_name())).collect();
    found.extend(cli.find_subcommand(&typed).map(|_| format!("lodestar {typed}")));
    if !found.is_empty() {
        error.insert(ContextKind::SuggestedSubcommand, ContextValue::Strings(found));
    }
    error
}
