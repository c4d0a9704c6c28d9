//! Signing and verifying commits and tags, by the user's own program and keys.
//!
//! The threat: the same key logs in to servers, and may answer Lodestar's holds. So only what reads as a
//! commit or a tag is signed, with SSH only in git's namespace, and only with the key that the user's git
//! would take. Which program runs is never the project's to say.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::json;

use super::job::{Check, Ended, Format};
use super::object::{Commit, Tag};
use super::programs::Caller;
use super::{Fault, Stop};
use crate::core::model::{Digest, EffectTool, Status};
use crate::core::util::text::clip;

pub const MAX_SIGNED: usize = 4 << 20;
/// Inside, it stands for whatever `gpg.ssh.defaultKeyCommand` prints outside.
pub const DEFAULT_KEY: &str = "default";

const KEYS: &str = r"^(gpg\.|user\.signingkey$)";

struct Settings {
    users: Vec<(String, String)>,
    /// With the project's, which may name a key or a list of signers.
    all: Vec<(String, String)>,
    home: PathBuf,
}

impl Caller<'_> {
    pub fn sign(&self, format: Format, key: &str, payload: &[u8]) -> Result<Ended, Stop> {
        let what = match (Commit::parse(payload), Tag::parse(payload)) {
            _ if payload.len() > MAX_SIGNED => {
                return Err(Fault::Limit(format!("{} MiB", MAX_SIGNED >> 20)).into());
            }
            (Some(commit), _) if self.door.secrets_in(payload).is_empty() => {
                format!("the commit \"{}\"", clip(&commit.subject, 200))
            }
            (Some(_), _) => "a commit".to_owned(),
            (_, Some(tag)) => format!("the tag {}", clip(&tag.name, 200)),
            (None, None) => {
                return Err(Fault::Unsupported("signing anything but a commit or a tag".into()).into());
            }
        };
        let (settings, scratch) = (self.settings()?, self.server.scratch()?);
        let key = self.own_key(&settings, format, key.trim())?;
        let arguments =
            json!({"summary": format!("sign {what}"), "format": format, "sha256": Digest::of(payload)});
        let passage = self.door.ask(EffectTool::Sign, &arguments)?;
        let mut signer = self.signer(&settings, format);
        let ended = if format == Format::Ssh {
            let [signed, signature, public] =
                ["payload", "payload.sig", "key"].map(|name| scratch.path().join(name));
            fs::write(&signed, payload)?;
            signer.args(["-Y", "sign", "-n", "git", "-f"]);
            match literal(&key) {
                Some(key) => fs::write(&public, key).map(|()| signer.arg(public).arg("-U"))?,
                None => signer.arg(settings.path(&key)),
            }
            .arg(signed);
            let ended = self.output(signer, b"")?;
            Ended { output: fs::read(signature).unwrap_or_default(), ..ended }
        } else {
            signer.args(["--status-fd=2", "-bsau", &key]);
            self.output(signer, payload)?
        };
        passage.finish(if ended.code == 0 { Status::Success } else { Status::Failure });
        Ok(ended)
    }

    pub fn verify(
        &self,
        format: Format,
        check: &Check,
        signature: &[u8],
        payload: &[u8],
    ) -> Result<Ended, Stop> {
        self.door.check_running()?;
        let (settings, scratch) = (self.settings()?, self.server.scratch()?);
        let (mut verifier, saved) = (self.signer(&settings, format), scratch.path().join("signature"));
        fs::write(&saved, signature)?;
        if format != Format::Ssh {
            verifier.args((format == Format::OpenPgp).then_some("--keyid-format=long"));
            verifier.args(["--status-fd=1", "--verify"]).arg(saved).arg("-");
            return Ok(self.output(verifier, payload)?);
        }
        let file = |key| last(&settings.all, key).map(|path| settings.path(path));
        if check.finds_signers {
            verifier.args(["-Y", "find-principals"]);
        } else {
            verifier.args(["-Y", "verify", "-n", "git", "-I", check.signer.as_deref().unwrap_or_default()]);
            verifier.args(file("gpg.ssh.revocationfile").iter().flat_map(|file| [Path::new("-r"), file]));
        }
        verifier.arg("-f").arg(file("gpg.ssh.allowedsignersfile").unwrap_or_else(|| "/dev/null".into()));
        verifier.arg("-s").arg(saved).args(check.time.map(|time| format!("-Overify-time={time}")));
        Ok(self.output(verifier, payload)?)
    }

    fn settings(&self) -> Result<Settings, Fault> {
        let home = self.door.setup().home.user().to_owned();
        Ok(Settings { users: self.git().users_settings(KEYS)?, all: self.git().settings(KEYS)?, home })
    }

    fn signer(&self, settings: &Settings, format: Format) -> Command {
        let own = format!("gpg.{format}.program");
        let is_for = |key: &str| key == own || (format, key) == (Format::OpenPgp, "gpg.program");
        let named = settings.users.iter().rfind(|(key, _)| is_for(key)).map(|(_, program)| program.as_str());
        let program = named.unwrap_or(format.usual_program());
        let mut signer =
            self.program(if program.starts_with('~') { settings.path(program) } else { program.into() });
        // A signature can name a server to fetch its key from, which would be a way out of the sandbox.
        if ["gpg", "gpg2", "gpgsm"].iter().any(|name| Path::new(program).ends_with(name)) {
            signer.args(["--batch", "--no-tty", "--disable-dirmngr"]);
        }
        signer
    }

    /// The key that is `asked` for, as the settings give it.
    fn own_key(&self, settings: &Settings, format: Format, asked: &str) -> Result<String, Fault> {
        let mut keys =
            settings.all.iter().filter(|(key, _)| key == "user.signingkey").map(|(_, key)| key.trim());
        let is_asked =
            |key: &&str| literal(key).unwrap_or(key) == asked || settings.path(key) == Path::new(asked);
        let found = match keys.find(is_asked) {
            Some(key) => Some(key.to_owned()),
            None if format == Format::Ssh => self.default_key(settings, asked)?,
            // Git then names the key by the committer.
            None => self.git().words("var GIT_COMMITTER_IDENT").answer().and_then(|own| {
                own.split_inclusive('>').next().filter(|own| *own == asked).map(str::to_owned)
            }),
        };
        found
            .ok_or_else(|| Fault::Unsupported("signing with any key but the user's `user.signingKey`".into()))
    }

    fn default_key(&self, settings: &Settings, asked: &str) -> Result<Option<String>, Fault> {
        let line = last(&settings.users, "gpg.ssh.defaultkeycommand").filter(|_| asked == DEFAULT_KEY);
        let words = line.and_then(shlex::split).unwrap_or_default();
        let Some((program, words)) = words.split_first() else { return Ok(None) };
        let mut command = self.program(program);
        command.args(words);
        let printed = String::from_utf8_lossy(&self.output(command, b"")?.output).into_owned();
        Ok(printed.lines().next().filter(|key| literal(key).is_some()).map(str::to_owned))
    }
}

impl Settings {
    fn path(&self, text: &str) -> PathBuf {
        text.strip_prefix("~/").map_or_else(|| text.into(), |rest| self.home.join(rest))
    }
}

fn last<'a>(settings: &'a [(String, String)], key: &str) -> Option<&'a str> {
    settings.iter().rfind(|(own, _)| own == key).map(|(_, value)| value.as_str())
}

/// A public key that a setting spells out.
fn literal(key: &str) -> Option<&str> {
    key.strip_prefix("key::").or(key.starts_with("ssh-").then_some(key))
}
