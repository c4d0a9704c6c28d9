use std::path::PathBuf;

use serde_json::json;

use crate::commands::signer::SignerArgs;
use crate::commands::ui::JsonFlag;
use crate::commands::{CommandError, Exit, Ui};
use crate::core::config::{Exemption, Project, users_approvers};
use crate::core::home::Home;
use crate::core::util::paths;

/// Leave agents that start in a folder, or below it, ungoverned. This needs an approver's key
///
/// Nothing is judged or recorded there, and only the kill switch still stops a call.
#[derive(clap::Args)]
pub struct Args {
    /// The folder [default: list the exempt ones]
    folder: Option<PathBuf>,
    /// Govern it again
    #[arg(long, requires = "folder")]
    remove: bool,
    #[command(flatten)]
    signer: SignerArgs,
    #[command(flatten)]
    format: JsonFlag,
}

pub fn run(ui: &mut Ui, args: &Args) -> Result<(), CommandError> {
    let home = Home::from_env()?;
    let Some(typed) = &args.folder else { return list(ui, args, &home) };
    let folder = paths::real(&Project::here(&home)?.cwd.join(typed));
    let (shown, done) = (folder.display().to_string(), json!({"folder": folder, "exempt": !args.remove}));
    if args.remove {
        let was_exempt = Exemption::remove(&home, &folder)?;
        if let Some(Exemption { folder: above, .. }) = Exemption::covering(&home, &folder) {
            let error = CommandError::failed(format_args!("{shown} is within an exempt folder"));
            return Err(error.hint(format_args!("run `lodestar guard exempt --remove {}`", above.display())));
        }
        let now = if was_exempt { "is governed again" } else { "was not exempt" };
        return Ok(ui.done(args.format, done, format_args!("{shown} {now}."))?);
    }
    if !folder.is_dir() {
        return Err(CommandError::new(Exit::NotFound, format_args!("{shown} is not a folder")));
    }
    if !Exemption::is_allowed(&home) {
        return Err(CommandError::new(
            Exit::NotAuthorised,
            "an administrator governs every folder of this machine",
        ));
    }
    let subject = Exemption::subject(&folder);
    let consent = args.signer.consent(&home, &users_approvers(&home)?, Exemption::ACT, subject)?;
    let consent = consent.ok_or_else(|| {
        CommandError::new(Exit::NotAuthorised, "this needs an approver's signature, and none is pinned")
            .hint("run `lodestar init`")
    })?;
    Exemption::save(&home, folder, consent)?;
    Ok(ui.done(args.format, done, format_args!("Agents that start in {shown} are no longer governed."))?)
}

fn list(ui: &mut Ui, args: &Args, home: &Home) -> Result<(), CommandError> {
    let row = |Exemption { folder, consent, .. }: &Exemption| {
        [folder.display().to_string(), consent.signature.signer_id.to_string(), consent.body.at.to_string()]
    };
    let rows: Vec<_> = Exemption::all(home)?.iter().map(row).collect();
    let all: Vec<_> =
        rows.iter().map(|[folder, by, at]| json!({"folder": folder, "by": by, "at": at})).collect();
    Ok(ui.show(args.format, &all, |ui, _| match rows.is_empty() {
        true => ui.line("No folder is exempt."),
        false => ui.table(["Folder", "By", "Since"], rows.iter().cloned()),
    })?)
}
