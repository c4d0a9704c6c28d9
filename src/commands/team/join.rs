use serde_json::json;

use super::TeamArgs;
use crate::commands::progress::during;
use crate::commands::ui::JsonFlag;
use crate::commands::{CommandError, Ui};
use crate::core::home::Home;
use crate::team::Joined;

/// Check the team's database, create its tables if need be, and keep the connection string
///
/// The string moves from its variable into Lodestar's home, where no governed call can read it, so the
/// agent's environment need not have it. Commands in any folder then see the team's sessions.
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    team: TeamArgs,
    #[command(flatten)]
    format: JsonFlag,
}

/// Forget the connection string that `team join` kept
#[derive(clap::Args)]
pub struct LeaveArgs {
    #[command(flatten)]
    team: TeamArgs,
    #[command(flatten)]
    format: JsonFlag,
}

pub fn run(ui: &mut Ui, args: &Args) -> Result<(), CommandError> {
    let team = args.team.team()?;
    during("Connecting", || team.check())?;
    Joined::keep(&team.config, &team.address, &team.home)?;
    let (address, variable) = (team.address.to_string(), team.config.variable());
    let said = format!("Joined {address}. Start agents without ${variable}; Lodestar has kept it.");
    Ok(ui.done(args.format, json!({"database": address, "variable": variable}), said)?)
}

pub fn leave(ui: &mut Ui, args: &LeaveArgs) -> Result<(), CommandError> {
    let config = args.team.find()?;
    let (variable, forgotten) = (config.variable(), Joined::forget(&config, &Home::from_env()?)?);
    let verb = if forgotten { "Forgot" } else { "Had not kept" };
    let said = format!("{verb} the connection string from ${variable}.");
    Ok(ui.done(args.format, json!({"variable": variable, "forgotten": forgotten}), said)?)
}
