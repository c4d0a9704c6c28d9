//! What stands in for a secret: `[REDACTED:<rule>/lodestar-<tag>]`.
//!
//! The tag's first part is a keyed hash of the secret, so equal secrets get equal masks and nobody
//! without the key can test a guess. Its second part is a keyed hash of the first, so any process of
//! this user knows an issued mask without a list, and a mask that a manual made up is not one.

use std::sync::LazyLock;

use sha2::{Digest as _, Sha256};

/// How every mask starts.
pub const OPENING: &str = "[REDACTED:";
pub(super) const ANCHOR: &str = "/lodestar-";

type Key = [u8; 32];
type Tag = [u8; 8];

/// The user's key for masks. It is fetched when the first mask is made or met.
pub struct MaskKey(LazyLock<Key, Box<dyn FnOnce() -> Key + Send>>);

impl MaskKey {
    pub fn new(fetch: impl FnOnce() -> Key + Send + 'static) -> Self {
        Self(LazyLock::new(Box::new(fetch)))
    }

    pub(super) fn mask(&self, rule: &str, secret: &[u8]) -> String {
        let name = self.hash(b'n', secret);
        // A rule's name may be the user's, and a mask must need no escape in any format.
        let rule = rule.replace(|c: char| !c.is_ascii_alphanumeric() && c != '_', "-");
        format!("{OPENING}{rule}{ANCHOR}{}{}]", hex::encode(name), hex::encode(self.hash(b'c', &name)))
    }

    pub(super) fn issued(&self, tag: &Tag) -> bool {
        let (name, check) = tag.split_at(4);
        self.hash(b'c', name) == check
    }

    fn hash(&self, purpose: u8, bytes: &[u8]) -> [u8; 4] {
        let hash = Sha256::new().chain_update(*self.0).chain_update([purpose]).chain_update(bytes).finalize();
        hash.first_chunk().copied().unwrap_or_default()
    }
}

/// The tag that starts at `at`, whoever made it.
pub(super) fn tag_at(text: &[u8], at: usize) -> Option<Tag> {
    hex::decode_to_array(text.get(at..at + 16)?).ok()
}
