//! Keys and their files: PKCS#8 PEM for private keys, SPKI PEM for public ones.

use std::borrow::Cow;
use std::fmt;
use std::path::Path;

use ed25519_dalek::pkcs8::spki::der::pem::LineEnding;
use ed25519_dalek::pkcs8::{
    DecodePrivateKey as _, DecodePublicKey as _, EncodePrivateKey as _, EncodePublicKey as _, KeypairBytes,
};
use ed25519_dalek::{Signer as _, SigningKey, VerifyingKey};
use serde::{Deserialize, Serialize};

use crate::core::document::{Document, DocumentError};
use crate::core::files::{self, FileError};

#[derive(Debug, thiserror::Error)]
pub enum KeyError {
    #[error("{0} is not an Ed25519 private key in PKCS#8 PEM; `lodestar approve keygen` makes one")]
    NotPrivate(String),
    #[error(
        "this is not an Ed25519 public key in PEM; paste the text of the .pub file, BEGIN and END lines included"
    )]
    NotPublic,
    #[error("this public key is weak: anyone could sign for it")]
    Weak,
    #[error("the key could not be encoded")]
    Encoding,
    #[error(transparent)]
    Read(#[from] DocumentError),
    #[error(transparent)]
    Write(#[from] FileError),
}

pub struct PrivateKey(SigningKey);

impl PrivateKey {
    pub fn generate() -> Self {
        Self(SigningKey::from_bytes(&rand::random()))
    }

    /// `origin` names where the text came from, for the error.
    pub fn parse(pem: &str, origin: &str) -> Result<Self, KeyError> {
        SigningKey::from_pkcs8_pem(pem.trim()).map(Self).map_err(|_| KeyError::NotPrivate(origin.to_owned()))
    }

    pub fn read(path: &Path) -> Result<Self, KeyError> {
        Self::parse(&Document::read(path)?.text, &path.display().to_string())
    }

    /// Writes a new file that only the user can read. An existing one is never overwritten.
    pub fn save(&self, path: &Path) -> Result<(), KeyError> {
        // Without the public half this is PKCS#8 version 1, which OpenSSL and Node also load.
        let pair = KeypairBytes { secret_key: self.0.to_bytes(), public_key: None };
        let pem = pair.to_pkcs8_pem(LineEnding::LF).map_err(|_| KeyError::Encoding)?;
        Ok(files::create_new(path, pem.as_bytes())?)
    }

    /// The key at `path`, made first if there is none. Of several processes racing, one wins.
    pub fn read_or_create(path: &Path) -> Result<Self, KeyError> {
        match Self::read(path) {
            Err(KeyError::Read(DocumentError::Missing(_))) => {
                let key = Self::generate();
                match key.save(path) {
                    Ok(()) => Ok(key),
                    Err(_) if path.exists() => Self::read(path),
                    Err(error) => Err(error),
                }
            }
            other => other,
        }
    }

    pub fn public(&self) -> PublicKey {
        PublicKey(self.0.verifying_key())
    }

    pub(super) fn sign(&self, message: &[u8]) -> Vec<u8> {
        self.0.sign(message).to_vec()
    }
}

impl fmt::Debug for PrivateKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("PrivateKey(..)")
    }
}

/// Written as PEM text.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(try_from = "String")]
pub struct PublicKey(VerifyingKey);

impl PublicKey {
    pub(super) fn verifies(&self, message: &[u8], signature: &[u8]) -> bool {
        ed25519_dalek::Signature::from_slice(signature)
            .is_ok_and(|found| self.0.verify_strict(message, &found).is_ok())
    }
}

impl TryFrom<String> for PublicKey {
    type Error = KeyError;

    fn try_from(pem: String) -> Result<Self, KeyError> {
        let key = VerifyingKey::from_public_key_pem(pem.trim()).map_err(|_| KeyError::NotPublic)?;
        if key.is_weak() { Err(KeyError::Weak) } else { Ok(Self(key)) }
    }
}

impl fmt::Display for PublicKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.to_public_key_pem(LineEnding::LF).map_err(|_| fmt::Error)?)
    }
}

impl Serialize for PublicKey {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl schemars::JsonSchema for PublicKey {
    fn schema_name() -> Cow<'static, str> {
        "PublicKey".into()
    }

    fn json_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
        schemars::json_schema!({"type": "string", "description": "An Ed25519 public key, as PEM text"})
    }
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::PermissionsExt as _;

    use super::*;

    #[test]
    fn a_saved_key_is_private_and_is_never_overwritten() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("new/alice.key");
        let key = PrivateKey::generate();
        key.save(&path).unwrap();
        assert_eq!(path.metadata().unwrap().permissions().mode() & 0o777, 0o600);
        assert!(PrivateKey::generate().save(&path).is_err());
        assert_eq!(PrivateKey::read(&path).unwrap().public(), key.public());
    }

    #[test]
    fn a_pasted_public_key_may_have_windows_line_ends_and_blank_lines() {
        let key = PrivateKey::generate().public();
        let pasted = format!("\r\n{}\r\n", key.to_string().replace('\n', "\r\n"));
        assert_eq!(PublicKey::try_from(pasted).unwrap(), key);
    }

    #[test]
    fn a_key_that_anyone_could_sign_for_is_refused() {
        let mut identity = [0; 32];
        identity[0] = 1;
        let pem = PublicKey(VerifyingKey::from_bytes(&identity).unwrap()).to_string();
        assert!(matches!(PublicKey::try_from(pem), Err(KeyError::Weak)));
    }
}
