mod changes;
mod check;
mod edit;
mod explain;
mod grade;
mod init;
mod pins;
mod replay;
mod sign;
mod source;
mod suggest;
mod test;
mod trial;
mod trust;
mod verify;

pub use changes::show_changes;
pub use grade::offer_grades;

pub use changes::show_change;

use super::{CommandError, Ui};

#[derive(clap::Subcommand)]
pub enum Command {
    Init(init::Args),
    Check(check::Args),
    Explain(explain::Args),
    Test(test::Args),
    Grade(grade::Args),
    Suggest(suggest::Args),
    Trust(trust::Args),
    Sign(sign::Args),
    Verify(verify::Args),
    Replay(replay::Args),
    Pins(pins::Args),
}

pub fn run(ui: &mut Ui, command: Command) -> Result<(), CommandError> {
    match command {
        Command::Init(args) => init::run(ui, &args),
        Command::Check(args) => check::run(ui, &args),
        Command::Explain(args) => explain::run(ui, &args),
        Command::Test(args) => test::run(ui, &args),
        Command::Grade(args) => grade::run(ui, &args),
        Command::Suggest(args) => suggest::run(ui, &args),
        Command::Sign(args) => sign::run(ui, &args),
        Command::Verify(args) => verify::run(ui, &args),
        Command::Replay(args) => replay::run(ui, &args),
        Command::Trust(args) => trust::run(ui, &args),
        Command::Pins(args) => pins::run(ui, &args),
    }
}
