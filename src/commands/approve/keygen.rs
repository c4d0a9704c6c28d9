use std::path::{Path, PathBuf};

use crate::commands::signer::SignerArgs;
use crate::commands::ui::JsonFlag;
use crate::commands::{CommandError, Ui};
use crate::core::approval::{Approver, Approvers};
use crate::core::config::Project;
use crate::core::files;
use crate::core::home::Home;
use crate::core::model::{ActorId, Digest};
use crate::core::paths::Access;
use crate::core::signing::PrivateKey;

/// Make an approver's key, and print the entry that pins it
#[derive(clap::Args)]
pub struct Args {
    /// The name that the key signs under
    #[arg(short, long, value_name = "NAME")]
    approver: ActorId,
    /// Write PREFIX.key and PREFIX.pub. Without this the key goes in Lodestar's home, and is pinned
    /// wherever a config pins none
    #[arg(short, long, value_name = "PREFIX")]
    out: Option<String>,
    /// The key of an approver who is already pinned, and agrees to another
    #[arg(short, long, value_name = "FILE", conflicts_with = "out")]
    key: Option<PathBuf>,
    #[command(flatten)]
    format: JsonFlag,
}

pub fn run(ui: &mut Ui, args: &Args) -> Result<(), CommandError> {
    let home = Home::from_env()?;
    let key = PrivateKey::generate();
    let pin = Approver::new(args.approver.clone(), key.public());
    let told = match &args.out {
        Some(prefix) => {
            let project = Project::here(&home)?;
            let file = save(&key, &project.places(&home).touch(prefix, &project.cwd, Access::Write).real)?;
            home.outside_keys().add(&file)?;
            format!(
                "Wrote {}. Pin it by adding this to `approvals.authorized_keys` in the config:",
                file.display()
            )
        }
        None => {
            let file = save_and_pin(&home, &key, pin.clone(), args.key.clone())?;
            format!(
                "Wrote {}, and pinned it wherever a config pins no key. A config pins it with:",
                file.display()
            )
        }
    };
    if !args.format.json {
        ui.note(told);
    }
    Ok(ui.json(&pin)?)
}

fn save_and_pin(
    home: &Home,
    key: &PrivateKey,
    pin: Approver,
    sponsor: Option<PathBuf>,
) -> Result<PathBuf, CommandError> {
    let mut pinned = Approvers::of_user(home)?;
    if pinned.get(&pin.actor_id).is_some() {
        let hint =
            format!("choose another name, or first remove that entry from {}", home.approvers().display());
        return Err(
            CommandError::failed(format_args!("a key is already pinned for {}", pin.actor_id)).hint(hint)
        );
    }
    let first = pinned.0.first().map(|first| first.actor_id.clone()).filter(|_| sponsor.is_none());
    let subject = Digest::of(pin.public_key.to_string());
    SignerArgs { approver: first, key: sponsor }.consent(home, &pinned, "approve keygen", subject)?;
    let file = save(key, &home.approver_keys().join(pin.actor_id.as_str()))?;
    pinned.0.push(pin);
    pinned.save_for_user(home)?;
    Ok(file)
}

/// Writes both halves, or neither, and returns the private one's path.
fn save(key: &PrivateKey, prefix: &Path) -> Result<PathBuf, CommandError> {
    let [private, public] = ["key", "pub"].map(|extension| prefix.with_added_extension(extension));
    if let Some(taken) = [&private, &public].into_iter().find(|path| path.symlink_metadata().is_ok()) {
        let message = format_args!("{} exists, and a key is never overwritten", taken.display()).to_string();
        return Err(CommandError::failed(message).hint("choose another name, or move that file away"));
    }
    key.save(&private)?;
    files::create_new(&public, key.public().to_string().as_bytes())?;
    Ok(private)
}
