mod resume;
mod stop;

use super::{CommandError, Ui};

#[derive(clap::Subcommand)]
pub enum Command {
    Stop(stop::Args),
    Resume(resume::Args),
}

pub fn run(ui: &mut Ui, command: Command) -> Result<(), CommandError> {
    match command {
        Command::Stop(args) => stop::run(ui, args),
        Command::Resume(args) => resume::run(ui, &args),
    }
}
