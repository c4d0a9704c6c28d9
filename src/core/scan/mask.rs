//! What stands in for a secret: `[REDACTED:<rule>/lodestar-<tag>]`.
//!
//! The tag's first part is a keyed hash of the secret, so equal secrets get equal masks and nobody
//! without the key can test a guess. Its second part is a keyed hash of the first, so any process of
//! this user knows an issued mask without a list, and a mask that a manual made up is not one.

use std::sync::LazyLock;

use sha2::{Digest as _, Sha256};

use crate::core::util::files::FileError;

/// How every mask starts.
pub const OPENING: &str = "[REDACTED:";
pub(super) const ANCHOR: &str = "/lodestar-";

type Key = [u8; 32];
type Tag = [u8; 8];

/// The user's key for masks. It is fetched when the first mask is made or met.
pub struct MaskKey(LazyLock<Fetched, Box<dyn FnOnce() -> Fetched + Send>>);

struct Fetched {
    key: Key,
    /// Why it is a key of this process's own, and not the user's.
    fault: Option<FileError>,
}

impl MaskKey {
    pub fn new(fetch: impl FnOnce() -> Key + Send + 'static) -> Self {
        Self::stored(|| Ok(fetch()))
    }

    /// Secrets must be masked even if `fetch` fails, so then this process makes a key for itself.
    pub(super) fn stored(fetch: impl FnOnce() -> Result<Key, FileError> + Send + 'static) -> Self {
        Self(LazyLock::new(Box::new(|| match fetch() {
            Ok(key) => Fetched { key, fault: None },
            Err(fault) => Fetched { key: rand::random(), fault: Some(fault) },
        })))
    }

    pub(super) fn fault(&self) -> Option<&FileError> {
        self.0.fault.as_ref()
    }

    pub(super) fn mask(&self, rule: &str, secret: &[u8]) -> String {
        let name = self.hash(b'n', secret);
        // A rule's name may be the user's, and a mask must need no escape in any format.
        let rule = rule.replace(|c: char| !c.is_ascii_alphanumeric() && c != '_', "-");
        format!("{OPENING}{rule}{ANCHOR}{}{}]", hex::encode(name), hex::encode(self.hash(b'c', &name)))
    }

    pub(super) fn is_tag_of(&self, tag: &str, secret: &[u8]) -> bool {
        tag_at(tag.as_bytes(), ANCHOR.len() - 1).is_some_and(|tag| tag.starts_with(&self.hash(b'n', secret)))
    }

    /// Without the user's key, any mask may be one of theirs.
    pub(super) fn issued(&self, tag: &Tag) -> bool {
        let (name, check) = tag.split_at(4);
        self.fault().is_some() || self.hash(b'c', name) == check
    }

    fn hash(&self, purpose: u8, bytes: &[u8]) -> [u8; 4] {
        let hash =
            Sha256::new().chain_update(self.0.key).chain_update([purpose]).chain_update(bytes).finalize();
        hash.first_chunk().copied().unwrap_or_default()
    }
}

/// The tag that starts at `at`, whoever made it.
pub(super) fn tag_at(text: &[u8], at: usize) -> Option<Tag> {
    hex::decode_to_array(text.get(at..at + 16)?).ok()
}
