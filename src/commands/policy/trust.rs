use std::io;
use std::path::{Path, PathBuf};

use super::source::ConfigArg;
use crate::commands::signer::{SignerArgs, approvers_in_force};
use crate::commands::{CommandError, Exit, Ui};
use crate::core::config::{Accepted, CONFIG_FILE, Project, Setup, Texts};
use crate::core::document::Document;
use crate::core::gate::Rulebook;
use crate::core::home::Home;

/// Show what changed in a config and its policy, and put it in force, for running doors too
///
/// Once an approver is pinned, this needs their key.
#[derive(clap::Args)]
pub struct Args {
    /// The config [default: the project's]
    #[arg(short, long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// Do not ask
    #[arg(short, long)]
    yes: bool,
    #[command(flatten)]
    signer: SignerArgs,
}

pub fn run(ui: &mut Ui, args: &Args) -> Result<(), CommandError> {
    let home = Home::from_env()?;
    let path = config_path(args.config.as_deref(), &home)?;
    let old = Accepted::read(&home, &path)?.map(|accepted| accepted.texts);
    let new = if old.is_some() && !path.exists() { None } else { Some(Texts::read(&path)?) };
    if let Some(new) = &new {
        let project = Project::here(&home)?;
        new.load(&home, &project.places(&home))?;
        Rulebook::new(&Setup::draft(home.clone(), project, new.clone())?)?;
    }
    if old == new {
        return Ok(ui.line(format_args!("{} is in force as it stands.", path.display()))?);
    }
    show_changes(ui, old.as_ref(), new.as_ref())?;
    if !args.yes && !ui.confirm("Put this in force?")? {
        return Err(CommandError::failed("nothing was accepted"));
    }
    let subject = new.as_ref().map(Texts::digest).unwrap_or_default();
    let consent =
        args.signer.consent(&home, &approvers_in_force(&home, Some(&path))?, "policy trust", subject)?;
    match new {
        Some(texts) => Accepted::save(&home, texts, consent)?,
        None => Accepted::forget(&home, &path)?,
    }
    Ok(ui.line("Accepted.")?)
}

fn config_path(named: Option<&Path>, home: &Home) -> Result<PathBuf, CommandError> {
    ConfigArg { config: named.map(Path::to_owned) }.path(home)?.ok_or_else(|| {
        CommandError::new(Exit::NotFound, format_args!("there is no {CONFIG_FILE} here or above"))
            .hint("name a config with `--config FILE`")
    })
}

pub fn show_changes(ui: &mut Ui, old: Option<&Texts>, new: Option<&Texts>) -> io::Result<()> {
    show_change(ui, old.map(|texts| &texts.config), new.map(|texts| &texts.config))?;
    show_change(ui, old.and_then(|texts| texts.policy.as_ref()), new.and_then(|texts| texts.policy.as_ref()))
}

fn show_change(ui: &mut Ui, old: Option<&Document>, new: Option<&Document>) -> io::Result<()> {
    let Some(name) = new.or(old).map(|document| document.path.display().to_string()) else { return Ok(()) };
    ui.diff(&name, old.map_or("", |document| &document.text), new.map_or("", |document| &document.text))
}
