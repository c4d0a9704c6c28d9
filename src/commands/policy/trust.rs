use serde_json::json;

use super::changes::show_changes;
use super::source::ConfigArg;
use crate::commands::pinned::approvers_in_force;
use crate::commands::signer::SignerArgs;
use crate::commands::ui::JsonFlag;
use crate::commands::{CommandError, Exit, Ui};
use crate::core::config::{Accepted, CONFIG_FILE, Project, Setup, Texts};
use crate::core::gate::Rulebook;
use crate::core::home::Home;

/// Show what changed in a config and its policy, and put it in force, for running doors too
///
/// Once an approver is pinned, this needs their key.
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    config: ConfigArg,
    /// Do not ask
    #[arg(short, long)]
    yes: bool,
    #[command(flatten)]
    signer: SignerArgs,
    #[command(flatten)]
    format: JsonFlag,
}

pub fn run(ui: &mut Ui, args: &Args) -> Result<(), CommandError> {
    let home = Home::from_env()?;
    let path = args.config.changed_path(&home)?.ok_or_else(|| {
        CommandError::new(Exit::NotFound, format_args!("there is no {CONFIG_FILE} here or above"))
            .hint("name a config with `--config FILE`, or write one with `lodestar init`")
    })?;
    let project = Project::here(&home)?;
    let owner = Project::around(path.parent().unwrap_or(&path), &home).identity;
    let old = Accepted::find_unless_damaged(&home, &owner, &path)?.map(|accepted| accepted.texts);
    let new = if old.is_some() && !path.exists() { None } else { Some(Texts::read(&path)?) };
    if let Some(new) = &new {
        new.check(&home, &project.places(&home))?;
        Rulebook::new(&Setup::draft(home.clone(), project, new.clone())?)?;
    }
    let file = path.display().to_string();
    let done = json!({"file": file, "changed": old != new});
    if old == new && !home.last_started(&path).exists() {
        return Ok(ui.done(args.format, done, format_args!("{file} is in force as it stands."))?);
    }
    ui.preview(args.format, |ui| show_changes(ui, old.as_ref(), new.as_ref()))?;
    if !args.yes && !ui.confirm("Put this in force?")? {
        return Err(CommandError::failed("nothing was accepted"));
    }
    let subject = new.as_ref().map(Texts::digest).unwrap_or_default();
    let consent =
        args.signer.consent(&home, &approvers_in_force(&home, Some(&path))?, "policy trust", subject)?;
    match new {
        Some(texts) => Accepted::save(&home, &owner, texts, consent)?,
        None => Accepted::forget(&home, &owner, &path)?,
    }
    Ok(ui.done(args.format, done, "Accepted.")?)
}
