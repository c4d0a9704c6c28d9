//! Public keys, as they are pinned: SPKI PEM, or a line of an OpenSSH `.pub` file.

use std::borrow::Cow;
use std::fmt;

use ed25519_dalek::VerifyingKey;
use ed25519_dalek::pkcs8::spki::der::pem::LineEnding;
use ed25519_dalek::pkcs8::{DecodePublicKey as _, EncodePublicKey as _};
use serde::{Deserialize, Serialize};
use ssh_key::public::{KeyData, SkEd25519};

use super::{Algorithm, KeyError, ssh};

/// The same key is equal to itself in either form.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(try_from = "String")]
pub struct PublicKey {
    key: Box<VerifyingKey>,
    /// For a key on a hardware token, the application that it was made for.
    token: Option<String>,
}

impl PublicKey {
    pub(super) fn of_openssh(public: &ssh_key::PublicKey) -> Result<Self, KeyError> {
        let (point, token) = match public.key_data() {
            KeyData::Ed25519(point) => (point, None),
            KeyData::SkEd25519(held) => (held.public_key(), Some(held.application().to_owned())),
            other => return Err(KeyError::OtherAlgorithm(other.algorithm().to_string())),
        };
        Ok(Self { key: Box::new(point.try_into().map_err(|_| KeyError::NotPublic)?), token })
    }

    fn to_openssh(&self) -> ssh_key::PublicKey {
        let point = (*self.key).into();
        match &self.token {
            Some(application) => KeyData::SkEd25519(SkEd25519::new(point, application)).into(),
            None => KeyData::Ed25519(point).into(),
        }
    }

    pub(super) fn verifies(&self, algorithm: Algorithm, message: &[u8], signature: &[u8]) -> bool {
        match algorithm {
            Algorithm::Ed25519 => ed25519_dalek::Signature::from_slice(signature)
                .is_ok_and(|found| self.key.verify_strict(message, &found).is_ok()),
            Algorithm::SshSig => ssh::verifies(&self.to_openssh(), message, signature),
        }
    }
}

impl From<VerifyingKey> for PublicKey {
    fn from(key: VerifyingKey) -> Self {
        Self { key: Box::new(key), token: None }
    }
}

impl TryFrom<String> for PublicKey {
    type Error = KeyError;

    fn try_from(text: String) -> Result<Self, KeyError> {
        let public = match VerifyingKey::from_public_key_pem(&super::tidied(&text)) {
            Ok(key) => key.into(),
            Err(_) => Self::of_openssh(&text.trim().parse().map_err(|_| KeyError::NotPublic)?)?,
        };
        if public.key.is_weak() { Err(KeyError::Weak) } else { Ok(public) }
    }
}

impl fmt::Display for PublicKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let text = match self.token {
            Some(_) => self.to_openssh().to_openssh().ok(),
            None => self.key.to_public_key_pem(LineEnding::LF).ok(),
        };
        f.write_str(&text.ok_or(fmt::Error)?)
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
        schemars::json_schema!({"type": "string", "description": "An Ed25519 public key, as PEM or OpenSSH text"})
    }
}
