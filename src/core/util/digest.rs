//! SHA-256, the one hash.

use std::fmt;

use serde::{Deserialize, Deserializer, Serialize, Serializer};
use sha2::{Digest as _, Sha256};

/// Written as lower-case hex.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Digest([u8; 32]);

impl Digest {
    pub fn of(bytes: impl AsRef<[u8]>) -> Self {
        Self(Sha256::digest(bytes).into())
    }

    /// The hash of a value's RFC 8785 form. That form rounds integers above 2^53, so wire values
    /// use [`Node::digest`](crate::core::util::json::Node::digest) instead.
    pub fn canonical(value: &impl Serialize) -> serde_json::Result<Self> {
        serde_json_canonicalizer::to_vec(value).map(Self::of)
    }

    pub fn bytes(&self) -> &[u8; 32] {
        &self.0
    }

    /// The first 16 digits, for file names and for people.
    pub fn short(&self) -> String {
        hex::encode(self.0.split_at(8).0)
    }

    fn with_hex<T>(&self, use_it: impl FnOnce(&str) -> T) -> T {
        let mut digits = [0; 64];
        let encoded = hex::encode_to_slice(self.0, &mut digits).ok().and(str::from_utf8(&digits).ok());
        use_it(encoded.unwrap_or_default())
    }
}

impl From<[u8; 32]> for Digest {
    fn from(bytes: [u8; 32]) -> Self {
        Self(bytes)
    }
}

impl From<Sha256> for Digest {
    fn from(hasher: Sha256) -> Self {
        Self(hasher.finalize().into())
    }
}

impl std::str::FromStr for Digest {
    type Err = hex::FromHexError;

    fn from_str(digits: &str) -> Result<Self, Self::Err> {
        hex::FromHex::from_hex(digits).map(Self)
    }
}

impl fmt::Display for Digest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.with_hex(|digits| f.pad(digits))
    }
}

impl fmt::Debug for Digest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl Serialize for Digest {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.with_hex(|digits| serializer.serialize_str(digits))
    }
}

impl<'de> Deserialize<'de> for Digest {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        hex::deserialize(deserializer).map(Self)
    }
}
