//! Public keys, as they are pinned: SPKI PEM, a line of an OpenSSH `.pub` file, or a passkey's line.

use std::borrow::Cow;
use std::fmt;

use ed25519_dalek::VerifyingKey;
use ed25519_dalek::pkcs8::spki::der::pem::LineEnding;
use ed25519_dalek::pkcs8::{DecodePublicKey as _, EncodePublicKey as _};
use serde::{Deserialize, Serialize};
use ssh_key::public::{KeyData, SkEd25519};

use super::{Algorithm, BadSignature, KeyError, Passkey, passkey, ssh};

/// The same key is equal to itself in either form.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(try_from = "String")]
pub struct PublicKey(Kind);

#[derive(Clone, Debug, PartialEq, Eq)]
enum Kind {
    /// For a key on a hardware token, with the application that it was made for.
    Ed25519(Box<VerifyingKey>, Option<String>),
    Passkey(Box<Passkey>),
}

impl PublicKey {
    pub(super) fn of_openssh(public: &ssh_key::PublicKey) -> Result<Self, KeyError> {
        let (point, token) = match public.key_data() {
            KeyData::Ed25519(point) => (point, None),
            KeyData::SkEd25519(held) => (held.public_key(), Some(held.application().to_owned())),
            other => return Err(KeyError::OtherAlgorithm(other.algorithm().to_string())),
        };
        Ok(Self(Kind::Ed25519(Box::new(point.try_into().map_err(|_| KeyError::NotPublic)?), token)))
    }

    pub fn as_passkey(&self) -> Option<&Passkey> {
        match &self.0 {
            Kind::Passkey(passkey) => Some(passkey),
            Kind::Ed25519(..) => None,
        }
    }

    pub(super) fn verify(
        &self,
        algorithm: Algorithm,
        message: &[u8],
        signature: &[u8],
    ) -> Result<(), BadSignature> {
        let is_good = match (&self.0, algorithm) {
            (Kind::Passkey(passkey), Algorithm::WebAuthn) => return passkey.verify(message, signature),
            (Kind::Ed25519(key, _), Algorithm::Ed25519) => ed25519_dalek::Signature::from_slice(signature)
                .is_ok_and(|found| key.verify_strict(message, &found).is_ok()),
            (Kind::Ed25519(key, token), Algorithm::SshSig) => {
                ssh::verifies(&to_openssh(key, token.as_deref()), message, signature)
            }
            (Kind::Passkey(_), Algorithm::Ed25519 | Algorithm::SshSig)
            | (Kind::Ed25519(..), Algorithm::WebAuthn) => false,
        };
        is_good.then_some(()).ok_or(BadSignature::Forged)
    }
}

fn to_openssh(key: &VerifyingKey, token: Option<&str>) -> ssh_key::PublicKey {
    let point = (*key).into();
    match token {
        Some(application) => KeyData::SkEd25519(SkEd25519::new(point, application)).into(),
        None => KeyData::Ed25519(point).into(),
    }
}

impl From<VerifyingKey> for PublicKey {
    fn from(key: VerifyingKey) -> Self {
        Self(Kind::Ed25519(Box::new(key), None))
    }
}

impl From<Passkey> for PublicKey {
    fn from(passkey: Passkey) -> Self {
        Self(Kind::Passkey(Box::new(passkey)))
    }
}

impl TryFrom<String> for PublicKey {
    type Error = KeyError;

    fn try_from(text: String) -> Result<Self, KeyError> {
        if text.trim_start().starts_with(passkey::PREFIX) {
            return text.parse::<Passkey>().map(Self::from);
        }
        let public: Self = match VerifyingKey::from_public_key_pem(&super::tidied(&text)) {
            Ok(key) => key.into(),
            Err(_) => Self::of_openssh(&text.trim().parse().map_err(|_| KeyError::NotPublic)?)?,
        };
        if matches!(&public.0, Kind::Ed25519(key, _) if key.is_weak()) {
            Err(KeyError::Weak)
        } else {
            Ok(public)
        }
    }
}

impl fmt::Display for PublicKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let text = match &self.0 {
            Kind::Ed25519(key, None) => key.to_public_key_pem(LineEnding::LF).ok(),
            Kind::Ed25519(key, token) => to_openssh(key, token.as_deref()).to_openssh().ok(),
            Kind::Passkey(passkey) => Some(passkey.to_string()),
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
        schemars::json_schema!({"type": "string", "description": "An Ed25519 public key, as PEM or OpenSSH text, or a passkey"})
    }
}
