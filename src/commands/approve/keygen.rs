use std::path::{Path, PathBuf};

use crate::commands::signer::SignerArgs;
use crate::commands::ui::JsonFlag;
use crate::commands::{CommandError, Ui, passphrase};
use crate::core::approval::signing::{Origin, PrivateKey};
use crate::core::approval::{Approver, Approvers};
use crate::core::config::Project;
use crate::core::home::Home;
use crate::core::model::{ActorId, Digest};
use crate::core::util::files::{self, FileError};
use crate::core::util::paths::Access;

/// Make an approver's key, and print the entry that pins it
#[derive(clap::Args)]
pub struct Args {
    /// The name that the key signs under. With --passkey it can be left out if one person is pinned
    #[arg(short, long, value_name = "NAME", required_unless_present = "passkey")]
    pub(super) approver: Option<ActorId>,
    /// Write PREFIX.key and PREFIX.pub. Without this the key goes in Lodestar's home, and is pinned
    /// wherever a config pins none
    #[arg(short, long, value_name = "PREFIX")]
    out: Option<String>,
    /// Ask for a passphrase. Without one, any program that you run can read the key and sign
    #[arg(long)]
    passphrase: bool,
    /// Enrol a passkey in a browser, with which the dashboard can approve
    #[arg(long, conflicts_with_all = ["out", "passphrase"])]
    passkey: bool,
    /// With --passkey: the dashboard's port on localhost [default: 61100]
    #[arg(long, value_name = "N", requires = "passkey", value_parser = clap::value_parser!(u16).range(1..))]
    pub(super) port: Option<u16>,
    /// With --passkey: the address that `view --public-url` is given, for a phone
    #[arg(long, value_name = "URL", requires = "passkey")]
    pub(super) public_url: Option<Origin>,
    /// The key of an approver who is already pinned, and agrees to another
    #[arg(short, long, value_name = "FILE", conflicts_with = "out")]
    pub(super) key: Option<PathBuf>,
    #[command(flatten)]
    pub(super) format: JsonFlag,
}

pub fn run(ui: &mut Ui, args: &Args) -> Result<(), CommandError> {
    let home = Home::from_env()?;
    let Some(name) = args.approver.clone().filter(|_| !args.passkey) else {
        return super::passkey::enrol(ui, args, &home);
    };
    let new = NewKey::generate(name, if args.passphrase { passphrase::choose()? } else { None });
    let told = match &args.out {
        Some(prefix) => {
            let project = Project::here(&home)?;
            let prefix = project.places(&home).touch(prefix, &project.cwd, Access::Write).real;
            let file = new.save(&prefix, |file| home.outside_keys().add(file))?;
            format!(
                "Wrote {}. Pin it by adding this to `approvals.authorized_keys` in the config:",
                file.display()
            )
        }
        None => {
            let file = new.save_and_pin(&home, args.key.clone())?;
            format!(
                "Wrote {}, and pinned it wherever a config pins no key. A config pins it with:",
                file.display()
            )
        }
    };
    if !args.format.json {
        ui.note(told);
    }
    Ok(ui.json(&new.pin)?)
}

/// An approver's key that is not on disk yet.
pub struct NewKey {
    key: PrivateKey,
    passphrase: Option<String>,
    pub pin: Approver,
}

impl NewKey {
    pub fn generate(approver: ActorId, passphrase: Option<String>) -> Self {
        let key = PrivateKey::generate();
        Self { pin: Approver::new(approver, key.public()), key, passphrase }
    }

    /// Saves it in Lodestar's home and pins it for the user. An approver who is already pinned must
    /// agree: `sponsor` is their key, by default the first that is in the home.
    pub fn save_and_pin(&self, home: &Home, sponsor: Option<PathBuf>) -> Result<PathBuf, CommandError> {
        let (mut pinned, name) = (Approvers::of_user(home)?, &self.pin.actor_id);
        if pinned.get(name).is_some() {
            let hint = format!(
                "choose another name, or first remove that entry from {}",
                home.approvers().display()
            );
            return Err(CommandError::failed(format_args!("a key is already pinned for {name}")).hint(hint));
        }
        let subject = Digest::of(self.pin.public_key.to_string());
        SignerArgs::sponsor(home, &pinned, sponsor).consent(home, &pinned, "approve keygen", subject)?;
        pinned.0.push(self.pin.clone());
        self.save(&home.approver_keys().join(name.as_str()), |_| match pinned.save_for_user(home) {
            // A key that is pinned all the same must stay.
            Err(_) if Approvers::of_user(home).is_ok_and(|now| now.get(name).is_some()) => Ok(()),
            saved => saved,
        })
    }

    /// Writes both halves and has the private one's path noted, or leaves neither. Returns that path.
    fn save(
        &self,
        prefix: &Path,
        note: impl FnOnce(&Path) -> Result<(), FileError>,
    ) -> Result<PathBuf, CommandError> {
        let [private, public] = ["key", "pub"].map(|extension| prefix.with_added_extension(extension));
        if let Some(taken) = [&private, &public].into_iter().find(|path| path.symlink_metadata().is_ok()) {
            let message = format!("{} exists, and a key is never overwritten", taken.display());
            return Err(CommandError::failed(message).hint("choose another name, or move that file away"));
        }
        self.key.save(&private, self.passphrase.as_deref())?;
        let rest = files::create_new(&public, self.pin.public_key.to_string().as_bytes());
        rest.and_then(|()| note(&private)).inspect_err(|_| {
            let _ = [&private, &public].map(|half| files::remove(half));
        })?;
        Ok(private)
    }
}
