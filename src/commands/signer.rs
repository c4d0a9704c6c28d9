//! The flags of every command that signs, and the signature that loosening the rules needs.

use std::path::PathBuf;

use super::passphrase::unlock;
use super::{CommandError, Exit, Ui};
use crate::core::approval::signing::{Assertion, KeyFile, Passkey, PrivateKey, Signed, Signer};
use crate::core::approval::{Approvers, Consent};
use crate::core::home::Home;
use crate::core::model::{ActorId, Digest, Time};
use crate::core::util::files;
use crate::view::errand;

const KEY_VARIABLE: &str = "LODESTAR_APPROVER_KEY";

#[derive(Default, clap::Args)]
pub struct SignerArgs {
    /// Who signs [default: whoever the key is pinned for]
    #[arg(short, long, value_name = "NAME")]
    pub approver: Option<ActorId>,
    /// The private key, or the .pub file of one in the SSH agent [default: the PEM text in $LODESTAR_APPROVER_KEY, or else the key in Lodestar's home]
    #[arg(short, long, value_name = "FILE")]
    pub key: Option<PathBuf>,
}

impl SignerArgs {
    /// Who agrees to another key: the owner of `key`, or else the first approver whose key is in the home.
    pub fn sponsor(home: &Home, pinned: &Approvers, key: Option<PathBuf>) -> Self {
        let has_key = |id: &ActorId| home.approver_keys().join(format!("{id}.key")).exists();
        Self {
            approver: pinned.0.iter().map(|pin| pin.actor_id.clone()).find(has_key).filter(|_| key.is_none()),
            key,
        }
    }

    /// The signer that the flags name. `pinned` fills in a name that they leave out.
    pub fn signer(&self, home: &Home, pinned: &Approvers) -> Result<Signer, CommandError> {
        let (key, file) = match (&self.key, std::env::var(KEY_VARIABLE)) {
            (None, Ok(pem)) => (unlock(KeyFile::parse(&pem, KEY_VARIABLE)?, KEY_VARIABLE)?, None),
            (named, _) => {
                let file = match named.clone().map_or_else(|| self.key_in_home(home, pinned), Ok) {
                    Ok(file) => file,
                    Err(missing) => return self.passkey(pinned).ok_or(missing),
                };
                (unlock(KeyFile::read(&file)?, &file.display().to_string())?, Some(file))
            }
        };
        let by_pin =
            || pinned.0.iter().find(|pin| pin.public_key == key.public()).map(|pin| pin.actor_id.clone());
        let by_file = || Some(ActorId::lossy(file.as_ref()?.file_stem()?.to_str()?));
        let id = self.approver.clone().or_else(by_pin).or_else(by_file);
        let id = id.ok_or_else(|| {
            CommandError::new(Exit::Usage, "this key is not pinned").hint("add `--approver NAME`")
        })?;
        Ok(Signer { id, key })
    }

    /// A pinned approver's signature on `act`, which loosens the rules. Until an approver is
    /// pinned, none is needed.
    pub fn consent(
        &self,
        home: &Home,
        pinned: &Approvers,
        act: &str,
        subject: Digest,
    ) -> Result<Option<Signed<Consent>>, CommandError> {
        if pinned.is_empty() {
            return Ok(None);
        }
        let signed =
            self.signer(home, pinned)?.sign(Consent { act: act.to_owned(), subject, at: Time::now() })?;
        match pinned.author_of(&signed) {
            Ok(_) => Ok(Some(signed)),
            Err(why) => Err(CommandError::new(
                Exit::NotAuthorised,
                format_args!("`{act}` needs a pinned approver's signature: {why}"),
            )
            .hint(format_args!("pinned here: {pinned}"))),
        }
    }

    /// Someone must open a link for it to sign, so a script gets one only by naming it.
    fn passkey(&self, pinned: &Approvers) -> Option<Signer> {
        let is_wanted = |id| self.approver.as_ref().map_or_else(|| Ui::new().can_prompt(), |name| name == id);
        let (id, passkey) = pinned.passkeys().find(|(id, _)| is_wanted(*id))?;
        Some(Signer { id: id.clone(), key: PrivateKey::in_browser(passkey.clone(), ask_browser) })
    }

    /// Of several, the one that is pinned.
    fn key_in_home(&self, home: &Home, pinned: &Approvers) -> Result<PathBuf, CommandError> {
        let mut keys = [files::list(&home.approver_keys())?, files::list(home.root())?].concat();
        let is_wanted = |key: &PathBuf| {
            self.approver.as_ref().is_none_or(|name| key.file_stem() == Some(name.as_str().as_ref()))
        };
        keys.retain(|key| key.extension() == Some("key".as_ref()) && is_wanted(key));
        let is_pinned = |key: &PathBuf| {
            pinned.0.iter().any(|pin| key.file_stem() == Some(pin.actor_id.as_str().as_ref()))
        };
        if keys.iter().any(is_pinned) {
            keys.retain(is_pinned);
        }
        let whose = self.approver.as_ref().map_or("an approver", ActorId::as_str);
        let refused = |message: String| CommandError::new(Exit::NotAuthorised, message);
        match keys.as_slice() {
            [only] => Ok(only.clone()),
            [] => Err(refused(format!(
                "this needs {whose}'s key, and none was found in {}",
                home.root().display()
            ))
            .hint(if pinned.is_empty() {
                "name one with `--key FILE`, or make one with `lodestar approve keygen --approver NAME`"
                    .to_owned()
            } else {
                format!("pinned here: {pinned}; name the key with `--key FILE`. If it is lost, see \"Replacing a key\" in the manual")
            })),
            _ => Err(refused(format!("there is more than one key in {}", home.root().display()))
                .hint("choose with `--approver NAME` or `--key FILE`")),
        }
    }
}

fn ask_browser(passkey: &Passkey, message: &[u8]) -> Result<Assertion, String> {
    let home = Home::from_env().map_err(|error| error.to_string())?;
    let tell = |link: &str| Ui::new().note(format_args!("To sign this with your passkey, open {link}"));
    errand::sign(&home, passkey, message, tell).map_err(|error| error.to_string())
}
