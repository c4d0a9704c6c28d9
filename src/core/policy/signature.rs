//! Who vouches for a policy.

use serde::Serialize;

use super::{PolicyDocument, Rule};
use crate::core::approval::Approvers;
use crate::core::approval::signing::{BadSignature, KeyError, Signer};
use crate::core::model::{ActorId, Digest};

/// What a signature covers.
#[derive(Serialize)]
struct Body<'a> {
    id: &'a str,
    version: &'a str,
    rules: &'a [Rule],
}

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum Unverified {
    #[error(
        "the policy is not signed; run `lodestar policy sign`, or set `policy.allow_unsigned` in the config"
    )]
    Unsigned,
    #[error("the policy is signed by `{0}`, whose key is not pinned; add it to `approvals.authorized_keys`")]
    NotPinned(ActorId),
    #[error("`signed_by` must be the signature's `signer_id`; run `lodestar policy sign` again")]
    SignerDiffers,
    #[error("the policy's signature does not hold: {0}; check the rules, then run `lodestar policy sign`")]
    Bad(#[from] BadSignature),
}

impl PolicyDocument {
    pub fn sign(&mut self, signer: &Signer) -> Result<(), KeyError> {
        self.signature = Some(signer.sign_document(&self.body())?);
        self.signed_by = Some(signer.id.clone());
        Ok(())
    }

    /// The pinned approver who signed exactly these rules.
    pub fn verify(&self, pinned: &Approvers) -> Result<&ActorId, Unverified> {
        if self.signed_by.as_ref() != self.signature.as_ref().map(|signature| &signature.signer_id) {
            return Err(Unverified::SignerDiffers);
        }
        let signature = self.signature.as_ref().ok_or(Unverified::Unsigned)?;
        let Some(approver) = pinned.get(&signature.signer_id) else {
            signature.covers(&self.body())?;
            return Err(Unverified::NotPinned(signature.signer_id.clone()));
        };
        signature.verify(&self.body(), &approver.public_key)?;
        Ok(&signature.signer_id)
    }

    /// The check at load. `allow_unsigned` excuses a missing or a stranger's signature, never a wrong one.
    pub fn admit(&self, pinned: &Approvers, allow_unsigned: bool) -> Result<(), Unverified> {
        match self.verify(pinned) {
            Err(Unverified::Unsigned | Unverified::NotPinned(_)) if allow_unsigned => Ok(()),
            outcome => outcome.map(drop),
        }
    }

    /// Of what a signature covers, whether or not there is one.
    pub fn digest(&self) -> Option<Digest> {
        Digest::canonical(&self.body()).ok()
    }

    /// Whether this is the same policy as `earlier`, with no lower numbers in its version.
    pub fn may_follow(&self, earlier: &Self) -> bool {
        let numbers = |version: &str| -> Vec<u64> {
            version.split(|c: char| !c.is_ascii_digit()).filter_map(|digits| digits.parse().ok()).collect()
        };
        self.id == earlier.id && numbers(&self.version) >= numbers(&earlier.version)
    }

    fn body(&self) -> Body<'_> {
        Body { id: &self.id, version: &self.version, rules: &self.rules }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::core::approval::Approver;
    use crate::core::approval::signing::PrivateKey;
    use crate::core::model::Digest;
    use crate::core::policy::RuleEffect;

    const CANONICAL: &str = r#"{"id":"p","rules":[{"approval":{"required_authority":{"min_trust_baseline":1}},"effect":"require_approval","match":{"required_level_lte":4,"reversibility":["reversible"],"tool":"mcp.*"},"reason":"é"}],"version":"1"}"#;

    fn signed_by(name: &str) -> (PolicyDocument, Approvers) {
        let signer = Signer { id: ActorId::lossy(name), key: PrivateKey::generate() };
        let mut document: PolicyDocument = serde_json::from_str(CANONICAL).unwrap();
        document.sign(&signer).unwrap();
        (document, Approvers(vec![Approver::new(signer.id, signer.key.public())]))
    }

    #[test]
    fn the_signed_hash_is_that_of_the_canonical_text() {
        assert_eq!(signed_by("alice").0.signature.unwrap().payload_hash, Digest::of(CANONICAL));
    }

    #[test]
    fn only_a_pinned_key_over_the_very_rules_counts() {
        let (mut document, pinned) = signed_by("alice");
        assert_eq!(document.admit(&pinned, false), Ok(()));
        assert_eq!(signed_by("alice").0.admit(&pinned, true), Err(BadSignature::Forged.into()));
        assert!(matches!(signed_by("bob").0.admit(&pinned, false), Err(Unverified::NotPinned(_))));
        document.rules[0].effect = RuleEffect::Allow;
        assert_eq!(document.admit(&pinned, true), Err(BadSignature::Edited.into()));
        (document.signature, document.signed_by) = (None, None);
        assert_eq!(document.admit(&pinned, false), Err(Unverified::Unsigned));
        assert_eq!(document.admit(&pinned, true), Ok(()));
    }
}
