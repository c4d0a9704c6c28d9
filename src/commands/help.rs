//! What is added to clap's help and to its usage errors.

use std::collections::HashSet;

use clap::CommandFactory as _;
use clap::error::{ContextKind, ContextValue, ErrorKind};

use super::{Cli, Ui};

const TERMS: &str = include_str!("terms.txt");

/// Prints the help that was asked for, with the terms that it uses, or else what is wrong; and exits.
pub fn exit(ui: &mut Ui, error: clap::Error) -> ! {
    if error.kind() != ErrorKind::DisplayHelp {
        suggest(error).exit();
    }
    // As in clap, a reader who has gone is no error.
    let _ = error.print().and_then(|()| explain_terms(ui, &error.to_string())).and_then(|()| ui.flush());
    std::process::exit(error.exit_code())
}

fn explain_terms(ui: &mut Ui, help: &str) -> std::io::Result<()> {
    let help = help.to_lowercase();
    let words: HashSet<_> = help.split(|letter: char| !letter.is_alphanumeric()).collect();
    let entries = TERMS.lines().filter(|line| !line.starts_with('#')).filter_map(|line| {
        let (term, rest) = line.split_once(" | ")?;
        let (forms, meaning) = rest.split_once(" | ")?;
        forms.split(' ').any(|form| words.contains(form)).then_some((term, meaning))
    });
    let entries: Vec<_> = entries.collect();
    let Some(width) = entries.iter().map(|(term, _)| term.len()).max() else { return Ok(()) };
    ui.line("\nTerms:")?;
    entries.iter().try_for_each(|(term, meaning)| ui.line(format_args!("  {term:width$}  {meaning}")))
}

/// Adds to a usage error the commands that end in the word which it does not know, as for
/// `lodestar stop`.
fn suggest(mut error: clap::Error) -> clap::Error {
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
