//! A machine's word. Each signs the rows that it writes with the key that seals its logs, so whoever
//! can write to the database cannot speak for it.

use std::collections::HashMap;

use serde::Serialize;

use super::TeamError;
use crate::core::approval::signing::{PrivateKey, PublicKey, Signature, Signed, Signer, Statement};
use crate::core::config::TrustedHost;
use crate::core::home::Home;
use crate::core::model::{ActorId, Digest};

pub struct Host {
    signer: Signer,
    /// This machine and the pinned ones, by [`Host::id_of`].
    trusted: HashMap<String, PublicKey>,
}

#[derive(Serialize)]
struct Attestation<'a> {
    /// What the text is, and whose, so that it cannot be moved to another row.
    role: &'a str,
    text: Digest,
}

impl Statement for Attestation<'_> {
    const KIND: &'static str = "team.row@1";
}

impl Host {
    pub(super) fn new(home: &Home, pinned: &[TrustedHost]) -> Result<Self, TeamError> {
        let key = PrivateKey::read_or_create(&home.log_key())?;
        let keys = pinned.iter().map(|host| host.public_key.clone()).chain([key.public()]);
        let trusted = keys.map(|key| (Self::id_of(&key), key)).collect();
        Ok(Self { signer: Signer { id: ActorId::lossy(&Self::id_of(&key.public())), key }, trusted })
    }

    /// What another machine's config pins this one by.
    pub fn pin(&self) -> TrustedHost {
        let name = ActorId::lossy(&rustix::system::uname().nodename().to_string_lossy());
        TrustedHost { name, public_key: self.signer.key.public() }
    }

    pub(super) fn id_of(key: &PublicKey) -> String {
        Digest::of(key.to_string()).short()
    }

    pub(super) fn id(&self) -> &str {
        self.signer.id.as_str()
    }

    pub(super) fn signer(&self) -> &Signer {
        &self.signer
    }

    pub(super) fn trusted_ids(&self) -> Vec<&str> {
        self.trusted.keys().map(String::as_str).collect()
    }

    pub(super) fn trusts(&self, key: &PublicKey) -> bool {
        self.trusted.values().any(|trusted| trusted == key)
    }

    /// `value` as JSON, and this machine's signature of that.
    pub(super) fn attest(&self, role: &str, value: &impl Serialize) -> Result<(String, String), TeamError> {
        let text = serde_json::to_string(value)?;
        let signed = self.signer.sign(Attestation { role, text: Digest::of(&text) })?;
        Ok((text, serde_json::to_string(&signed.signature)?))
    }

    pub(super) fn is_own_word(&self, role: &str, text: &str, signature: &str) -> bool {
        Self::is_word_of(&self.signer.key.public(), role, text, signature)
    }

    pub(super) fn is_trusted_word(&self, role: &str, text: &str, signature: &str) -> bool {
        let signer = serde_json::from_str(signature).ok().map(|signature: Signature| signature.signer_id);
        let key = signer.and_then(|signer| self.trusted.get(signer.as_str()));
        key.is_some_and(|key| Self::is_word_of(key, role, text, signature))
    }

    pub(super) fn is_word_of(key: &PublicKey, role: &str, text: &str, signature: &str) -> bool {
        let body = Attestation { role, text: Digest::of(text) };
        serde_json::from_str(signature).is_ok_and(|signature| Signed { body, signature }.verify(key).is_ok())
    }
}
