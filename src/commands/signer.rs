//! The flags of every command that signs, and the signature that loosening the rules needs.

use std::path::{Path, PathBuf};

use super::logs::LogArgs;
use super::passphrase::unlock;
use super::{CommandError, Exit};
use crate::core::approval::{Approver, Approvers, Consent};
use crate::core::config::{Accepted, Config, Project};
use crate::core::files;
use crate::core::home::Home;
use crate::core::log::event::RulesApplied;
use crate::core::log::{self, Event, Place, Reader};
use crate::core::model::{ActorId, Digest, Time};
use crate::core::signing::{KeyFile, Signed, Signer};
use crate::core::state::State;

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
    /// The signer that the flags name. `pinned` fills in a name that they leave out.
    pub fn signer(&self, home: &Home, pinned: &Approvers) -> Result<Signer, CommandError> {
        let (key, file) = match (&self.key, std::env::var(KEY_VARIABLE)) {
            (None, Ok(pem)) => (unlock(KeyFile::parse(&pem, KEY_VARIABLE)?, KEY_VARIABLE)?, None),
            (named, _) => {
                let file = named.clone().map_or_else(|| self.key_in_home(home), Ok)?;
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

    fn key_in_home(&self, home: &Home) -> Result<PathBuf, CommandError> {
        let mut keys = [files::list(&home.approver_keys())?, files::list(home.root())?].concat();
        let is_wanted = |key: &PathBuf| {
            self.approver.as_ref().is_none_or(|name| key.file_stem() == Some(name.as_str().as_ref()))
        };
        keys.retain(|key| key.extension() == Some("key".as_ref()) && is_wanted(key));
        let refused = |message: String| CommandError::new(Exit::NotAuthorised, message);
        match keys.as_slice() {
            [only] => Ok(only.clone()),
            [] => Err(refused(format!(
                "this needs an approver's key, and none was found in {}",
                home.root().display()
            ))
            .hint("name one with `--key FILE`, or make one with `lodestar approve keygen --approver NAME`")),
            _ => Err(refused(format!("there is more than one key in {}", home.root().display()))
                .hint("choose with `--approver NAME` or `--key FILE`")),
        }
    }
}

/// Whose signature a loosening needs: the keys pinned by the accepted copy of `config` (by default,
/// the project's), or else the user's own, or else those by which the latest session was judged.
pub fn approvers_in_force(home: &Home, config: Option<&Path>) -> Result<Approvers, CommandError> {
    let pinned = approvers_on_file(home, config)?;
    Ok(if pinned.is_empty() { of_latest_session(home).unwrap_or_default() } else { pinned })
}

/// As [`approvers_in_force`], without looking at any session.
pub fn approvers_on_file(home: &Home, config: Option<&Path>) -> Result<Approvers, CommandError> {
    let config = config.map(Path::to_owned).or(Project::here(home)?.config);
    let accepted = config.map(|path| Accepted::read(home, &path)).transpose()?.flatten();
    let in_config = accepted.map(|accepted| Config::parse(&accepted.texts.config)).transpose()?;
    Ok(in_config.unwrap_or_default().approvals.authorized_keys.or_of_user(home)?)
}

fn of_latest_session(home: &Home) -> Option<Approvers> {
    Some(rules_of(&LogArgs::default().session(home, None).ok()?)?.approvers)
}

/// The rules by which a session was last judged. A door's own terminal is not among their approvers.
pub fn rules_of(place: &Place) -> Option<RulesApplied> {
    match Reader::record_at(place, log::fold::<State>(place).ok()?.rules_offset?).ok()?.event {
        Event::RulesApplied(mut rules) => {
            rules.approvers.0.retain(|pin| pin.actor_id.as_str() != Approver::TERMINAL);
            Some(rules)
        }
        _ => None,
    }
}
