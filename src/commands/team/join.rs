use serde_json::json;

use super::TeamArgs;
use crate::commands::progress::during;
use crate::commands::signer::SignerArgs;
use crate::commands::ui::JsonFlag;
use crate::commands::{CommandError, Ui};
use crate::core::config::Postgres;
use crate::core::home::Home;
use crate::core::model::{ActorId, Digest};
use crate::team::orders::keys_of;
use crate::team::{Joined, Membership};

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
    let (home, config) = (Home::from_env()?, args.team.find());
    let teams = Membership::of(config.as_ref().ok(), &home)?;
    let config = if teams.is_empty() { Some(config?) } else { config.ok() };
    let was_stopped = teams.iter().any(Membership::is_stopped);
    if was_stopped {
        args.signer.consent(&home, &args.team.commanders()?, "team leave", Digest::default())?;
    }
    let forgotten = config.as_ref().map(|config| Joined::forget(config, &home)).transpose()? == Some(true);
    teams.iter().try_for_each(Membership::end)?;
    let variable = config.as_ref().map(Postgres::variable);
    let verb = if forgotten { "Forgot" } else { "Had not kept" };
    let string = variable.map(|variable| format!("{verb} the connection string from ${variable}."));
    let stop = was_stopped.then(|| "The team's kill switch no longer applies here.".to_owned());
    let said = string.into_iter().chain(stop).collect::<Vec<_>>().join(" ");
    Ok(ui.done(args.format, json!({"variable": variable, "forgotten": forgotten}), said)?)
}
