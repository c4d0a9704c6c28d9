use serde_json::json;

use super::{Change, consent};
use crate::commands::policy::show_change;
use crate::commands::signer::SignerArgs;
use crate::commands::ui::JsonFlag;
use crate::commands::{CommandError, Ui};
use crate::core::home::Home;
use crate::packs::Unpacked;

/// Show a pack's rules, and take them out of force
///
/// Once an approver is pinned, this needs their key.
#[derive(clap::Args)]
pub struct Args {
    /// The pack's name
    name: String,
    #[command(flatten)]
    change: Change,
    #[command(flatten)]
    signer: SignerArgs,
    #[command(flatten)]
    format: JsonFlag,
}

pub fn run(ui: &mut Ui, home: &Home, args: &Args) -> Result<(), CommandError> {
    let Args { name, change, signer, format } = args;
    let store = change.store_with(home, name)?;
    // A damaged pack can be removed too.
    let lock = store.lock(name).ok().flatten();
    let copy = lock.as_ref().and_then(|lock| Unpacked::locked(&store, lock).ok());
    let files = copy.as_ref().map(Unpacked::rule_files).unwrap_or_default();
    ui.preview(*format, |ui| files.iter().try_for_each(|file| show_change(ui, Some(file), None)))?;
    change.agree(ui, &format!("Remove {name}?"))?;
    consent(signer, home, &store, "pack remove", lock.map(|lock| lock.digest).unwrap_or_default())?;
    store.remove(name)?;
    Ok(ui.done(*format, json!({"name": name, "removed": true}), format_args!("Removed {name}."))?)
}
