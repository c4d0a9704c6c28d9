//! Private keys and their files. A bare key is PKCS#8 PEM. One with a passphrase is in OpenSSH's
//! format, so `ssh-add` and `ssh-keygen -p` work on it too.

use std::fmt;
use std::path::{Path, PathBuf};

use ed25519_dalek::pkcs8::spki::der::pem::LineEnding;
use ed25519_dalek::pkcs8::{DecodePrivateKey as _, EncodePrivateKey as _, KeypairBytes};
use ed25519_dalek::{Signer as _, SigningKey};
use ssh_key::private::Ed25519Keypair;

use super::{Algorithm, Assertion, KeyError, Passkey, PublicKey, ssh};
use crate::core::util::document::{Document, DocumentError};
use crate::core::util::files;

/// Something that can sign.
pub struct PrivateKey(Holder);

enum Holder {
    Memory(Box<SigningKey>),
    /// The SSH agent or a hardware token, reached through the file that names the key.
    Ssh {
        file: PathBuf,
        public: PublicKey,
    },
    Browser(Box<Passkey>, AskBrowser),
}

/// Has a person use a passkey on a challenge, or says why they did not.
type AskBrowser = fn(&Passkey, &[u8]) -> Result<Assertion, String>;

/// A key as it is stored.
pub enum KeyFile {
    Ready(PrivateKey),
    Locked(LockedKey),
}

/// A key that needs its passphrase.
pub struct LockedKey(Box<ssh_key::PrivateKey>);

impl KeyFile {
    /// An OpenSSH public key's file stands for the key that the SSH agent holds.
    pub fn read(path: &Path) -> Result<Self, KeyError> {
        Self::of(&Document::read(path)?.text, &path.display().to_string(), Some(path))
    }

    /// `origin` names where the text came from, for the error.
    pub fn parse(text: &str, origin: &str) -> Result<Self, KeyError> {
        Self::of(text, origin, None)
    }

    fn of(text: &str, origin: &str, file: Option<&Path>) -> Result<Self, KeyError> {
        let (text, not_a_key) = (&super::tidied(text), || KeyError::NotPrivate(origin.to_owned()));
        if let Ok(key) = SigningKey::from_pkcs8_pem(text) {
            return Ok(Self::Ready(key.into()));
        }
        if text.starts_with("-----BEGIN PUBLIC KEY") {
            return Err(KeyError::PublicHalf(origin.to_owned()));
        }
        let public = match ssh_key::PrivateKey::from_openssh(text) {
            Ok(key) if key.algorithm() != ssh_key::Algorithm::Ed25519 => key.public_key().clone(),
            Ok(key) if key.is_encrypted() => return Ok(Self::Locked(LockedKey(Box::new(key)))),
            Ok(key) => return PrivateKey::of_openssh(&key).map(Self::Ready).ok_or_else(not_a_key),
            Err(_) => ssh_key::PublicKey::from_openssh(text).map_err(|_| not_a_key())?,
        };
        let (public, file) = (PublicKey::of_openssh(&public)?, file.ok_or_else(not_a_key)?.to_owned());
        Ok(Self::Ready(PrivateKey(Holder::Ssh { file, public })))
    }

    /// Whether whoever can read the file can sign with it.
    pub fn is_bare(&self) -> bool {
        matches!(self, Self::Ready(PrivateKey(Holder::Memory(_))))
    }
}

impl LockedKey {
    pub fn unlock(&self, passphrase: &str) -> Result<PrivateKey, KeyError> {
        self.0
            .decrypt(passphrase)
            .ok()
            .as_ref()
            .and_then(PrivateKey::of_openssh)
            .ok_or(KeyError::WrongPassphrase)
    }
}

impl PrivateKey {
    pub fn generate() -> Self {
        SigningKey::from_bytes(&rand::random()).into()
    }

    pub fn in_browser(passkey: Passkey, ask: AskBrowser) -> Self {
        Self(Holder::Browser(Box::new(passkey), ask))
    }

    /// A key that needs no passphrase.
    pub fn read(path: &Path) -> Result<Self, KeyError> {
        match KeyFile::read(path)? {
            KeyFile::Ready(key) => Ok(key),
            KeyFile::Locked(_) => Err(KeyError::Locked(path.display().to_string())),
        }
    }

    /// The key at `path`, made first if there is none. Of several processes racing, one wins.
    pub fn read_or_create(path: &Path) -> Result<Self, KeyError> {
        match Self::read(path) {
            Err(KeyError::Read(DocumentError::Missing(_))) => {
                let key = Self::generate();
                match key.save(path, None) {
                    Ok(()) => Ok(key),
                    Err(_) if path.exists() => Self::read(path),
                    Err(error) => Err(error),
                }
            }
            other => other,
        }
    }

    /// Writes a new file that only the user can read. An existing one is never overwritten.
    pub fn save(&self, path: &Path, passphrase: Option<&str>) -> Result<(), KeyError> {
        let Holder::Memory(key) = &self.0 else { return Err(KeyError::Encoding) };
        let text = match passphrase {
            Some(passphrase) => ssh_key::PrivateKey::from(Ed25519Keypair::from(&**key))
                .encrypt(&mut rand::rng(), passphrase)
                .and_then(|locked| locked.to_openssh(ssh_key::LineEnding::LF))
                .ok(),
            // Without the public half this is PKCS#8 version 1, which OpenSSL and Node also load.
            None => KeypairBytes { secret_key: key.to_bytes(), public_key: None }
                .to_pkcs8_pem(LineEnding::LF)
                .ok(),
        };
        Ok(files::create_new(path, text.ok_or(KeyError::Encoding)?.as_bytes())?)
    }

    pub fn public(&self) -> PublicKey {
        match &self.0 {
            Holder::Memory(key) => key.verifying_key().into(),
            Holder::Ssh { public, .. } => public.clone(),
            Holder::Browser(passkey, _) => Passkey::clone(passkey).into(),
        }
    }

    pub(super) fn sign(&self, message: &[u8]) -> Result<(Algorithm, Vec<u8>), KeyError> {
        match &self.0 {
            Holder::Memory(key) => Ok((Algorithm::Ed25519, key.sign(message).to_vec())),
            Holder::Ssh { file, .. } => Ok((Algorithm::SshSig, ssh::sign(file, message)?)),
            Holder::Browser(passkey, ask) => ask(passkey, message).map_err(KeyError::Browser)?.encoded(),
        }
    }

    fn of_openssh(key: &ssh_key::PrivateKey) -> Option<Self> {
        SigningKey::try_from(key.key_data().ed25519()?).ok().map(Self::from)
    }
}

impl From<SigningKey> for PrivateKey {
    fn from(key: SigningKey) -> Self {
        Self(Holder::Memory(Box::new(key)))
    }
}

impl fmt::Debug for PrivateKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("PrivateKey(..)")
    }
}
