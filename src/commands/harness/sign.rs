use serde_json::json;

use crate::commands::pinned::approvers_in_force;
use crate::commands::signer::SignerArgs;
use crate::commands::ui::JsonFlag;
use crate::commands::{CommandError, Ui};
use crate::core::home::Home;
use crate::core::util::text::count;
use crate::harness::pack::Pack;

/// Sign a pack's manifest and every file in its folder, so that it does not load once altered
#[derive(clap::Args)]
pub struct Args {
    /// The pack's folder or manifest
    #[arg(long, value_name = "PACK")]
    pack: String,
    #[command(flatten)]
    signer: SignerArgs,
    #[command(flatten)]
    format: JsonFlag,
}

pub fn run(ui: &mut Ui, args: &Args) -> Result<(), CommandError> {
    let home = Home::from_env()?;
    let signer = args.signer.signer(&home, &approvers_in_force(&home, None)?)?;
    let (manifest, files) = Pack::sign(&args.pack, &signer)?;
    let manifest = manifest.display().to_string();
    let sentence = format!("Signed {manifest} and {} as {}.", count(files, "file"), signer.id);
    Ok(ui.done(args.format, json!({"file": manifest, "files": files, "signed_by": signer.id}), sentence)?)
}
