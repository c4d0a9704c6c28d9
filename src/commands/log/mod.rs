mod delivery;
mod export;
mod list;
mod prune;
mod show;
pub(super) mod summary;
mod verify;

use super::{CommandError, Ui};

#[derive(clap::Subcommand)]
pub enum Command {
    List(list::Args),
    Show(show::Args),
    Verify(verify::Args),
    Export(export::Args),
    Prune(prune::Args),
}

pub fn run(ui: &mut Ui, command: Command) -> Result<(), CommandError> {
    match command {
        Command::List(args) => list::run(ui, &args),
        Command::Show(args) => show::run(ui, &args),
        Command::Verify(args) => verify::run(ui, &args),
        Command::Export(args) => export::run(ui, &args),
        Command::Prune(args) => prune::run(ui, &args),
    }
}
