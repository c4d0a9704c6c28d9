//! What is signed is the lower-case hex SHA-256 of a document's canonical JSON (RFC 8785).

use base64::Engine as _;
use base64::prelude::BASE64_STANDARD;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Assertion, KeyError, PrivateKey, PublicKey};
use crate::core::model::{ActorId, Digest, Time};
use crate::core::util::words;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Signature {
    pub signer_id: ActorId,
    #[schemars(with = "String")]
    pub payload_hash: Digest,
    pub algorithm: Algorithm,
    /// Base64.
    pub signature: String,
    /// Informative: it is outside the signed bytes.
    pub at: Time,
}

words!(Algorithm {
    Ed25519 = "ed25519",
    /// Ed25519 inside OpenSSH's signature format, as an agent or a hardware token makes it.
    SshSig = "sshsig",
    /// A passkey's assertion, as JSON.
    WebAuthn = "webauthn",
});

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum BadSignature {
    #[error("it was changed after it was signed")]
    Edited,
    #[error("the signature was not made by the pinned key")]
    Forged,
    #[error("the passkey signed something else")]
    OtherChallenge,
    #[error("the passkey was used on another page than the one it is pinned for")]
    OtherOrigin,
    #[error("the passkey did not verify its user, by a PIN, a fingerprint or a face")]
    Unverified,
}

impl Signature {
    /// Checks only that this is a signature of `document`, not who made it.
    pub fn covers(&self, document: &impl Serialize) -> Result<(), BadSignature> {
        let matches = Digest::canonical(document).is_ok_and(|digest| digest == self.payload_hash);
        matches.then_some(()).ok_or(BadSignature::Edited)
    }

    pub fn verify(&self, document: &impl Serialize, key: &PublicKey) -> Result<(), BadSignature> {
        self.covers(document)?;
        let bytes = BASE64_STANDARD.decode(&self.signature).map_err(|_| BadSignature::Forged)?;
        key.verify(self.algorithm, self.payload_hash.to_string().as_bytes(), &bytes)
    }

    fn new(signer_id: ActorId, payload_hash: Digest, (algorithm, bytes): (Algorithm, Vec<u8>)) -> Self {
        Self { signer_id, payload_hash, algorithm, signature: BASE64_STANDARD.encode(bytes), at: Time::now() }
    }

    /// What a browser made of a statement's [digest](Statement::digest). It is not checked here.
    pub fn asserted(signer: ActorId, body: &impl Statement, assertion: &Assertion) -> Result<Self, KeyError> {
        Ok(Self::new(signer, body.digest()?, assertion.encoded()?))
    }
}

/// A private key, and the name that it signs under.
#[derive(Debug)]
pub struct Signer {
    pub id: ActorId,
    pub key: PrivateKey,
}

impl Signer {
    /// Signs a document as it stands. Only a policy, whose signed form is fixed, needs this;
    /// everything else is a [`Statement`].
    pub fn sign_document(&self, document: &impl Serialize) -> Result<Signature, KeyError> {
        let payload_hash = Digest::canonical(document).map_err(|_| KeyError::Encoding)?;
        Ok(Signature::new(self.id.clone(), payload_hash, self.key.sign(payload_hash.to_string().as_bytes())?))
    }

    pub fn sign<T: Statement>(&self, body: T) -> Result<Signed<T>, KeyError> {
        let signature = self.sign_document(&Kinded::of(&body))?;
        Ok(Signed { body, signature })
    }
}

/// Something that can be signed. Its kind is signed with it, so a signature made for one purpose
/// is no good for another.
pub trait Statement: Serialize + Sized {
    const KIND: &'static str;

    /// In hex, this is what a key signs, and a passkey's challenge.
    fn digest(&self) -> Result<Digest, KeyError> {
        Digest::canonical(&Kinded::of(self)).map_err(|_| KeyError::Encoding)
    }
}

/// A statement with a signature that has not necessarily been checked.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Signed<T> {
    pub body: T,
    pub signature: Signature,
}

impl<T: Statement> Signed<T> {
    pub fn verify(&self, key: &PublicKey) -> Result<(), BadSignature> {
        self.signature.verify(&Kinded::of(&self.body), key)
    }
}

#[derive(Serialize)]
struct Kinded<'a, T> {
    kind: &'static str,
    body: &'a T,
}

impl<'a, T: Statement> Kinded<'a, T> {
    fn of(body: &'a T) -> Self {
        Self { kind: T::KIND, body }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[derive(Serialize)]
    struct Yes(u32);
    impl Statement for Yes {
        const KIND: &'static str = "yes@1";
    }

    #[derive(Serialize)]
    struct No(u32);
    impl Statement for No {
        const KIND: &'static str = "no@1";
    }

    #[test]
    fn a_signature_fits_one_key_one_body_and_one_kind() {
        let signer = Signer { id: ActorId::lossy("alice"), key: PrivateKey::generate() };
        let (signed, key) = (signer.sign(Yes(1)).unwrap(), signer.key.public());
        assert_eq!(signed.verify(&key), Ok(()));
        assert_eq!(signed.verify(&PrivateKey::generate().public()), Err(BadSignature::Forged));
        let signature = || signed.signature.clone();
        assert_eq!(Signed { body: Yes(2), signature: signature() }.verify(&key), Err(BadSignature::Edited));
        assert_eq!(Signed { body: No(1), signature: signature() }.verify(&key), Err(BadSignature::Edited));
    }

    #[test]
    fn the_hash_is_of_the_canonical_form() {
        let document = serde_json::json!({"version": "1", "rules": [1.0, "é"], "id": "a"});
        let expected = Digest::of(r#"{"id":"a","rules":[1,"é"],"version":"1"}"#);
        assert_eq!(Digest::canonical(&document).unwrap(), expected);
    }
}
