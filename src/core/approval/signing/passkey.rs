//! Passkeys: WebAuthn credentials, which sign in a browser. What any other key would sign is their challenge.
//!
//! The checks are those of "Verifying an Authentication Assertion" in the specification. The signature counter
//! is not kept: passkeys that are synced have none, and a signature is good for one statement only.

use std::fmt;
use std::str::FromStr;

use base64::Engine as _;
use base64::prelude::BASE64_URL_SAFE_NO_PAD as BASE64_URL;
use ed25519_dalek::pkcs8::spki::{ObjectIdentifier, SubjectPublicKeyInfoRef};
use ring::signature::{ECDSA_P256_SHA256_ASN1, RSA_PKCS1_2048_8192_SHA256, UnparsedPublicKey};
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};
use url::Url;

use super::{Algorithm, BadSignature, KeyError};
use crate::core::model::Digest;

/// How a pinned passkey's text starts.
pub(super) const PREFIX: &str = "passkey ";

const ELLIPTIC: ObjectIdentifier = ObjectIdentifier::new_unwrap("1.2.840.10045.2.1");
const P256: ObjectIdentifier = ObjectIdentifier::new_unwrap("1.2.840.10045.3.1.7");
const RSA: ObjectIdentifier = ObjectIdentifier::new_unwrap("1.2.840.113549.1.1.1");

const USER_PRESENT: u8 = 1;
const USER_VERIFIED: u8 = 1 << 2;
const MAY_BE_BACKED_UP: u8 = 1 << 3;
const IS_BACKED_UP: u8 = 1 << 4;

/// The scheme, host and port of a page on which a browser offers passkeys.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Origin(Url);

/// A credential's public half. It counts only on the page that it was enrolled on: every port of a host
/// can ask for a host's passkeys, and an agent may serve on one.
#[derive(Clone, Debug)]
pub struct Passkey {
    pub origin: Origin,
    /// The credential's id, in base64url.
    pub id: String,
    /// SPKI, in base64url.
    spelt: String,
    key: Key,
}

/// Each has one spelling that verifies anything, so two that differ are two keys.
#[derive(Clone, Debug, PartialEq)]
enum Key {
    Es256(Vec<u8>),
    /// All that Windows Hello offers on many machines.
    Rs256(Vec<u8>),
}

/// What a browser and its authenticator say of one use of a passkey, each in base64url.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Ceremony {
    pub client_data: String,
    pub authenticator_data: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Assertion {
    #[serde(flatten)]
    pub ceremony: Ceremony,
    /// In base64url.
    pub signature: String,
}

/// A credential that has just been made.
#[derive(Deserialize)]
pub struct Registration {
    #[serde(flatten)]
    ceremony: Ceremony,
    id: String,
    public_key: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct ClientData {
    #[serde(rename = "type")]
    kind: String,
    challenge: String,
    origin: String,
    #[serde(default)]
    cross_origin: bool,
    top_origin: Option<IgnoredAny>,
}

impl Origin {
    /// The relying party's id.
    pub fn host(&self) -> &str {
        self.0.host_str().unwrap_or_default()
    }

    /// Its port on this machine, unless something else serves it.
    pub fn local_port(&self) -> Option<u16> {
        self.0.port_or_known_default().filter(|_| self.0.scheme() == "http")
    }
}

impl Passkey {
    /// The credential that a page at `origin` made in answer to `challenge`. No maker's attestation is asked for.
    pub fn enrol(origin: &Origin, challenge: &[u8], made: &Registration) -> Result<Self, KeyError> {
        made.ceremony.check("webauthn.create", origin, challenge).map_err(KeyError::NotEnrolled)?;
        Self::new(origin.clone(), &made.id, &made.public_key).ok_or(KeyError::NotPasskey)
    }

    fn new(origin: Origin, id: &str, spelt: &str) -> Option<Self> {
        let key = Key::of(&BASE64_URL.decode(spelt).ok()?)?;
        let is_id = BASE64_URL.decode(id).is_ok_and(|id| (1..1024).contains(&id.len()));
        is_id.then(|| Self { origin, id: id.to_owned(), spelt: spelt.to_owned(), key })
    }

    /// `assertion` is an [`Assertion`] as JSON.
    pub(super) fn verify(&self, message: &[u8], assertion: &[u8]) -> Result<(), BadSignature> {
        let assertion: Assertion = serde_json::from_slice(assertion).map_err(|_| BadSignature::Forged)?;
        let signed = assertion.ceremony.check("webauthn.get", &self.origin, message)?;
        let key = match &self.key {
            Key::Es256(point) => UnparsedPublicKey::new(&ECDSA_P256_SHA256_ASN1, point),
            Key::Rs256(numbers) => UnparsedPublicKey::new(&RSA_PKCS1_2048_8192_SHA256, numbers),
        };
        key.verify(&signed, &decode(&assertion.signature)?).map_err(|_| BadSignature::Forged)
    }
}

impl Key {
    fn of(spki: &[u8]) -> Option<Self> {
        let spki = SubjectPublicKeyInfoRef::try_from(spki).ok()?;
        let key = spki.subject_public_key.as_bytes()?.to_vec();
        match spki.algorithm.oids().ok()? {
            // Both of the point's coordinates, after one byte.
            (ELLIPTIC, Some(P256)) if key.len() == 65 => Some(Self::Es256(key)),
            // A shorter one has fewer than 2,048 bits.
            (RSA, None) if key.len() > 256 => Some(Self::Rs256(key)),
            _ => None,
        }
    }
}

impl Assertion {
    pub(super) fn encoded(&self) -> Result<(Algorithm, Vec<u8>), KeyError> {
        Ok((Algorithm::WebAuthn, serde_json::to_vec(self).map_err(|_| KeyError::Encoding)?))
    }
}

impl Ceremony {
    /// Returns the bytes that an authenticator signs.
    fn check(&self, kind: &str, origin: &Origin, challenge: &[u8]) -> Result<Vec<u8>, BadSignature> {
        let (json, data) = (decode(&self.client_data)?, decode(&self.authenticator_data)?);
        let client: ClientData = serde_json::from_str(&encoding_rs::UTF_8.decode_with_bom_removal(&json).0)
            .map_err(|_| BadSignature::Forged)?;
        // The flags are followed by the counter.
        let Some((party, &[flags, _, _, _, _, ..])) = data.split_at_checked(32) else {
            return Err(BadSignature::Forged);
        };
        let has = |flag: u8| flags & flag == flag;
        let is_framed = client.cross_origin || client.top_origin.is_some();
        if client.kind != kind || (has(IS_BACKED_UP) && !has(MAY_BE_BACKED_UP)) {
            Err(BadSignature::Forged)
        } else if client.challenge != BASE64_URL.encode(challenge) {
            Err(BadSignature::OtherChallenge)
        } else if is_framed
            || client.origin != origin.to_string()
            || party != Digest::of(origin.host()).bytes()
        {
            Err(BadSignature::OtherOrigin)
        } else if !has(USER_PRESENT | USER_VERIFIED) {
            Err(BadSignature::Unverified)
        } else {
            Ok([&data[..], &Digest::of(&json).bytes()[..]].concat())
        }
    }
}

fn decode(text: &str) -> Result<Vec<u8>, BadSignature> {
    BASE64_URL.decode(text).map_err(|_| BadSignature::Forged)
}

/// One key is one passkey, whatever is written beside it.
impl PartialEq for Passkey {
    fn eq(&self, other: &Self) -> bool {
        self.key == other.key
    }
}

impl Eq for Passkey {}

impl FromStr for Passkey {
    type Err = KeyError;

    fn from_str(text: &str) -> Result<Self, KeyError> {
        let ["passkey", origin, id, key] = text.split_whitespace().collect::<Vec<_>>()[..] else {
            return Err(KeyError::NotPasskey);
        };
        Self::new(origin.parse()?, id, key).ok_or(KeyError::NotPasskey)
    }
}

impl fmt::Display for Passkey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{PREFIX}{} {} {}", self.origin, self.id, self.spelt)
    }
}

impl FromStr for Origin {
    type Err = KeyError;

    fn from_str(text: &str) -> Result<Self, KeyError> {
        let unfit = |why| Err(KeyError::Origin(why));
        let Ok(url) = Url::parse(text) else { return unfit("it does not start with https://") };
        match (url.scheme(), url.domain()) {
            ("http" | "https", None) => unfit("a browser makes no passkey for an IP address"),
            ("https", _) | ("http", Some("localhost")) => {
                if url.as_str() == format!("{}/", url.origin().ascii_serialization()) {
                    return Ok(Self(url));
                }
                unfit(
                    "it has more than a host and a port, and other pages of that host could ask for the passkey",
                )
            }
            _ => unfit("it does not start with https://"),
        }
    }
}

impl TryFrom<String> for Origin {
    type Error = KeyError;

    fn try_from(text: String) -> Result<Self, KeyError> {
        text.parse()
    }
}

impl From<Origin> for String {
    fn from(origin: Origin) -> Self {
        origin.to_string()
    }
}

/// As a browser spells it.
impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.0.as_str().trim_end_matches('/'))
    }
}
