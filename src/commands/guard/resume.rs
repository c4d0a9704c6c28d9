use serde_json::json;

use crate::commands::pinned::approvers_in_force;
use crate::commands::signer::SignerArgs;
use crate::commands::team::Orders;
use crate::commands::ui::JsonFlag;
use crate::commands::{CommandError, Ui};
use crate::core::config::{Config, Project};
use crate::core::home::Home;
use crate::core::home::stop::{KillSwitch, Stop};
use crate::core::model::Digest;

/// Release the kill switch. Once an approver is pinned, this needs their key
#[derive(clap::Args)]
pub struct Args {
    /// Release the team's, on every machine
    #[arg(long)]
    team: bool,
    #[command(flatten)]
    signer: SignerArgs,
    #[command(flatten)]
    format: JsonFlag,
}

pub fn run(ui: &mut Ui, args: &Args) -> Result<(), CommandError> {
    if args.team {
        return Orders::open(&args.signer, args.format)?.resume(ui);
    }
    let home = Home::from_env()?;
    if home.kill_switch().exists() {
        args.signer.consent(&home, &approvers_in_force(&home, None)?, "guard resume", Digest::default())?;
    }
    let was_on = Stop::release(&home)?;
    let switch = KillSwitch::new(&home, &Project::here(&home)?.cwd, &Config::default().kill_files);
    let (kill_file, of_team) = (switch.kill_file(), switch.teams_reason());
    let sentence = match (was_on, &of_team) {
        (true, None) => "Resumed.",
        (false, None) => "The kill switch was not on.",
        (_, Some(_)) => "Your own kill switch is off.",
    };
    ui.done(
        args.format,
        json!({"stopped": kill_file.is_some() || of_team.is_some(), "released": was_on}),
        sentence,
    )?;
    of_team.map_or(Ok(()), |reason| Err(CommandError::failed(reason)))?;
    kill_file.map_or(Ok(()), |file| {
        Err(CommandError::failed(format_args!("the kill file {} still stops calls", file.display()))
            .hint("remove it"))
    })
}
