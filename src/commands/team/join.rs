use super::TeamArgs;
use crate::commands::{CommandError, Ui};
use crate::core::home::Home;
use crate::core::team::Joined;

/// Check the team's database, create its tables if need be, and keep the connection string
///
/// The string moves from its variable into Lodestar's home, where no governed call can read it, so the
/// agent's environment need not have it. Commands in any folder then see the team's sessions.
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    team: TeamArgs,
}

pub fn run(ui: &mut Ui, args: &Args) -> Result<(), CommandError> {
    let team = args.team.team()?;
    team.check()?;
    Joined::keep(&team.config, &team.address, &team.home)?;
    let (address, variable) = (&team.address, team.config.variable());
    Ok(ui.line(format_args!("Joined {address}. Start agents without ${variable}; Lodestar has kept it."))?)
}

pub fn leave(ui: &mut Ui, args: &TeamArgs) -> Result<(), CommandError> {
    let (config, home) = (args.find()?, Home::from_env()?);
    let verb = if Joined::forget(&config, &home)? { "Forgot" } else { "Had not kept" };
    Ok(ui.line(format_args!("{verb} the connection string from ${}.", config.variable()))?)
}
