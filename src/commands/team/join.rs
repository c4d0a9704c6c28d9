use serde_json::json;

use super::TeamArgs;
use crate::commands::progress::during;
use crate::commands::signer::SignerArgs;
use crate::commands::ui::JsonFlag;
use crate::commands::{CommandError, Ui};
use crate::core::home::Home;
use crate::core::model::{ActorId, Digest};
use crate::team::Joined;
use crate::team::orders::keys_of;

/// Check the team's database, create its tables if need be, and keep the connection string
///
/// The string moves from its variable into Lodestar's home, where no governed call can read it, so the
/// agent's environment need not have it. Commands in any folder then see the team's sessions.
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    team: TeamArgs,
    /// Your name, as approvers and `team status` show it [default: your account's]
    #[arg(long = "as", value_name = "NAME")]
    person: Option<ActorId>,
    #[command(flatten)]
    format: JsonFlag,
}

/// Forget the connection string that `team join` kept
///
/// That also frees this machine from the team's kill switch, for which it needs an approver's key.
#[derive(clap::Args)]
pub struct LeaveArgs {
    #[command(flatten)]
    signer: SignerArgs,
    #[command(flatten)]
    team: TeamArgs,
    #[command(flatten)]
    format: JsonFlag,
}

pub fn run(ui: &mut Ui, args: &Args) -> Result<(), CommandError> {
    let team = args.team.team()?;
    during("Connecting", || team.check())?;
    Joined::keep(&team.config, &team.address, args.person.clone(), &team.home)?;
    team.adopt()?;
    team.hear(&keys_of(&args.team.commanders()?))?;
    let (address, variable) = (team.address.to_string(), team.config.variable());
    let said = format!("Joined {address}. Start agents without ${variable}; Lodestar has kept it.");
    Ok(ui.done(args.format, json!({"database": address, "variable": variable}), said)?)
}

pub fn leave(ui: &mut Ui, args: &LeaveArgs) -> Result<(), CommandError> {
    let config = args.team.find()?;
    if let Ok(team) = args.team.team() {
        if team.heard().map_or(true, |heard| heard.stop().is_some()) {
            args.signer.consent(&team.home, &args.team.commanders()?, "team leave", Digest::default())?;
        }
        team.forget_orders()?;
    }
    let (variable, forgotten) = (config.variable(), Joined::forget(&config, &Home::from_env()?)?);
    let verb = if forgotten { "Forgot" } else { "Had not kept" };
    let said = format!("{verb} the connection string from ${variable}.");
    Ok(ui.done(args.format, json!({"variable": variable, "forgotten": forgotten}), said)?)
}
