mod pins;
mod trust;

use super::{CommandError, Ui};

#[derive(clap::Subcommand)]
pub enum Command {
    Trust(trust::Args),
    Pins(pins::Args),
}

pub fn run(ui: &mut Ui, command: Command) -> Result<(), CommandError> {
    match command {
        Command::Trust(args) => trust::run(ui, &args),
        Command::Pins(args) => pins::run(ui, &args),
    }
}
