//! Asking a person for a key's passphrase.

use std::io;

use dialoguer::Password;

use super::{CommandError, Exit, Ui};
use crate::core::approval::signing::{KeyError, KeyFile, PrivateKey};

const ATTEMPTS: u32 = 3;

/// The key, after asking for its passphrase if it has one. `origin` says which key it is.
pub fn unlock(file: KeyFile, origin: &str) -> Result<PrivateKey, CommandError> {
    let locked = match file {
        KeyFile::Ready(key) => return Ok(key),
        KeyFile::Locked(locked) => locked,
    };
    if !Ui::new().can_prompt() {
        return Err(CommandError::new(Exit::NotAuthorised, KeyError::Locked(origin.to_owned())));
    }
    let mut prompt = format!("Passphrase for {origin}");
    for _ in 0..ATTEMPTS {
        let typed = Password::new().with_prompt(&prompt).report(false).interact().map_err(io::Error::from)?;
        if let Ok(key) = locked.unlock(&typed) {
            return Ok(key);
        }
        "That is not it; try again".clone_into(&mut prompt);
    }
    Err(CommandError::new(Exit::NotAuthorised, KeyError::WrongPassphrase))
}

/// Asks twice for a new key's passphrase. An empty one is none.
pub fn choose() -> Result<Option<String>, CommandError> {
    if !Ui::new().can_prompt() {
        return Err(CommandError::new(Exit::Usage, "a passphrase can only be typed at a terminal"));
    }
    let typed = Password::new()
        .with_prompt("Passphrase for the new key (empty for none)")
        .with_confirmation("Once more", "They differ.")
        .allow_empty_password(true)
        .report(false)
        .interact()
        .map_err(io::Error::from)?;
    Ok(Some(typed).filter(|typed| !typed.is_empty()))
}
