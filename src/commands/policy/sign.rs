use std::path::PathBuf;

use serde_json::json;

use super::edit;
use super::source::{ConfigArg, note_if_not_in_force, policy_file};
use crate::commands::signer::SignerArgs;
use crate::commands::ui::JsonFlag;
use crate::commands::{CommandError, Ui};
use crate::core::gate::Rulebook;
use crate::core::policy::PolicyDocument;
use crate::core::util::document::Document;

/// Sign a policy's id, version and rules, and write the signature into its file
///
/// A policy signed by a pinned key needs no `policy trust`: running doors take it up at once.
#[derive(clap::Args)]
pub struct Args {
    /// The policy [default: the config's]
    file: Option<PathBuf>,
    #[command(flatten)]
    config: ConfigArg,
    #[command(flatten)]
    signer: SignerArgs,
    #[command(flatten)]
    format: JsonFlag,
}

pub fn run(ui: &mut Ui, args: &Args) -> Result<(), CommandError> {
    let setup = args.config.draft(args.file.as_deref())?;
    let (file, pinned) = (policy_file(&setup)?, Rulebook::new(&setup)?.approvers);
    let signer = args.signer.signer(&setup.home, &pinned)?;
    let mut policy: PolicyDocument = file.parse()?;
    policy.sign(&signer)?;

    let text = edit::set_top(&file.text, "signed_by", &json!(policy.signed_by));
    let signed = Document {
        path: file.path.clone(),
        text: edit::set_top(&text, "signature", &json!(policy.signature)),
    };
    if signed.parse().ok().as_ref() != Some(&policy) {
        return Err(CommandError::failed(format_args!(
            "the signature cannot be added to {} as it is laid out",
            file.path.display()
        ))
        .hint("put each top-level key at the start of a line, or write the policy as JSON"));
    }
    edit::save(&signed)?;
    let path = file.path.display().to_string();
    ui.done(
        args.format,
        json!({"file": path, "signed_by": signer.id}),
        format_args!("Signed {path} as {}.", signer.id),
    )?;
    if let Err(why) = policy.verify(&pinned) {
        ui.warn(why);
        if setup.config_path().is_none_or(|config| !config.exists()) {
            ui.note("note: no config was found here; `--config FILE` names the one that pins the key");
        }
    }
    note_if_not_in_force(ui, &setup)
}
