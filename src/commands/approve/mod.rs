mod answer;
mod keygen;
mod list;
mod request;
mod show;

use super::{CommandError, Ui};
use crate::core::approval::Answer;

#[derive(clap::Subcommand)]
pub enum Command {
    Keygen(keygen::Args),
    List(list::Args),
    Show(show::Args),
    /// Let a held call run, once
    Grant(answer::Args),
    /// Refuse a held call
    Deny(answer::Args),
}

pub fn run(ui: &mut Ui, command: Command) -> Result<(), CommandError> {
    match command {
        Command::Keygen(args) => keygen::run(ui, &args),
        Command::List(args) => list::run(ui, &args),
        Command::Show(args) => show::run(ui, &args),
        Command::Grant(args) => answer::run(ui, &args, Answer::Granted),
        Command::Deny(args) => answer::run(ui, &args, Answer::Denied),
    }
}
