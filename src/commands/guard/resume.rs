use crate::commands::signer::{SignerArgs, approvers_in_force};
use crate::commands::{CommandError, Ui};
use crate::core::config::{Config, Project};
use crate::core::home::Home;
use crate::core::model::Digest;
use crate::core::stop::{KillSwitch, Stop};

/// Release the kill switch. Once an approver is pinned, this needs their key
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    signer: SignerArgs,
}

pub fn run(ui: &mut Ui, args: &Args) -> Result<(), CommandError> {
    let home = Home::from_env()?;
    if home.kill_switch().exists() {
        args.signer.consent(&home, &approvers_in_force(&home, None)?, "guard resume", Digest::default())?;
    }
    ui.line(if Stop::release(&home)? { "Resumed." } else { "The kill switch was not on." })?;
    match KillSwitch::new(&home, &Project::here(&home)?.cwd, &Config::default().kill_files).kill_file() {
        Some(file) => {
            Err(CommandError::failed(format_args!("the kill file {} still stops calls", file.display()))
                .hint("remove it"))
        }
        None => Ok(()),
    }
}
