use serde_json::json;

use crate::commands::pinned::approvers_in_force;
use crate::commands::signer::SignerArgs;
use crate::commands::ui::JsonFlag;
use crate::commands::{CommandError, Ui};
use crate::core::config::{Config, Project};
use crate::core::home::Home;
use crate::core::home::stop::{KillSwitch, Stop};
use crate::core::model::Digest;

/// Release the kill switch. Once an approver is pinned, this needs their key
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    signer: SignerArgs,
    #[command(flatten)]
    format: JsonFlag,
}

pub fn run(ui: &mut Ui, args: &Args) -> Result<(), CommandError> {
    let home = Home::from_env()?;
    if home.kill_switch().exists() {
        args.signer.consent(&home, &approvers_in_force(&home, None)?, "guard resume", Digest::default())?;
    }
    let was_on = Stop::release(&home)?;
    let switch = KillSwitch::new(&home, &Project::here(&home)?.cwd, &Config::default().kill_files);
    let kill_file = switch.kill_file();
    let sentence = if was_on { "Resumed." } else { "The kill switch was not on." };
    ui.done(args.format, json!({"stopped": kill_file.is_some(), "released": was_on}), sentence)?;
    kill_file.map_or(Ok(()), |file| {
        Err(CommandError::failed(format_args!("the kill file {} still stops calls", file.display()))
            .hint("remove it"))
    })
}
