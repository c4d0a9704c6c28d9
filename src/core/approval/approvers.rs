//! Pinned keys, each with the authority that the operator gave it.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Rejection;
use super::signing::{Passkey, PublicKey, Signed, Statement};
use crate::core::home::Home;
use crate::core::model::{ActorId, Authority, Baseline, Scope, ScopeLevel, Sensitivity};
use crate::core::util::files::{self, FileError, Format};

const PASSKEY_SUFFIX: &str = ":passkey";

/// A person's pinned key.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Approver {
    pub actor_id: ActorId,
    pub public_key: PublicKey,
    /// Meets a rule's `min_trust_baseline` up to this.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub trust_baseline: Option<Baseline>,
    /// Meets a rule's `sensitivity_clearance` up to this.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub sensitivity_clearance: Option<Sensitivity>,
    /// Meets a rule's `scope` if it is among these, or one of these is global.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub authority_scope: Vec<Scope>,
}

impl Approver {
    /// The name of the key that `guard wrap --prompt` makes for one run.
    pub const TERMINAL: &str = "lodestar:terminal";

    pub fn new(actor_id: ActorId, public_key: PublicKey) -> Self {
        Self {
            actor_id,
            public_key,
            trust_baseline: None,
            sensitivity_clearance: None,
            authority_scope: Vec::new(),
        }
    }

    /// Whose key it is. A passkey that is added to alice's key is pinned as `alice:passkey`, or with a number after that.
    pub fn person(&self) -> &str {
        self.actor_id.as_str().split(PASSKEY_SUFFIX).next().unwrap_or_default()
    }

    pub fn is_terminal(&self) -> bool {
        self.actor_id.as_str() == Self::TERMINAL
    }

    pub fn states_authority(&self) -> bool {
        self.trust_baseline.is_some()
            || self.sensitivity_clearance.is_some()
            || !self.authority_scope.is_empty()
    }

    fn meets(&self, bar: &Authority) -> bool {
        let covers =
            |wanted| self.authority_scope.iter().any(|own| own == wanted || own.level == ScopeLevel::Global);
        // `None` orders below every value, so an unset bar is met and an unstated authority meets no bar.
        self.trust_baseline >= bar.min_trust_baseline
            && self.sensitivity_clearance >= bar.sensitivity_clearance
            && bar.scope.as_ref().is_none_or(covers)
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Approvers(pub Vec<Approver>);

#[derive(Serialize, Deserialize)]
struct Stored {
    format: Format<1>,
    authorized_keys: Approvers,
}

impl Approvers {
    /// The user's own pins.
    pub fn of_user(home: &Home) -> Result<Self, FileError> {
        Ok(files::read_json(&home.approvers())?
            .map(|stored: Stored| stored.authorized_keys)
            .unwrap_or_default())
    }

    pub fn save_for_user(self, home: &Home) -> Result<(), FileError> {
        files::write_json(&home.approvers(), &Stored { format: Format, authorized_keys: self })
    }

    /// A config's pins, or the user's own if it has none.
    pub fn or_of_user(&self, home: &Home) -> Result<Self, FileError> {
        if self.is_empty() { Self::of_user(home) } else { Ok(self.clone()) }
    }

    /// These, and the key of a run that asks on its own terminal. No other key may go by that name.
    #[must_use]
    pub fn with_terminal(mut self, key: Option<&PublicKey>) -> Self {
        self.0.retain(|pin| !pin.is_terminal());
        self.0.extend(key.map(|key| Approver::new(ActorId::lossy(Approver::TERMINAL), key.clone())));
        self
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The first entry for an id wins.
    pub fn get(&self, id: &ActorId) -> Option<&Approver> {
        self.0.iter().find(|approver| approver.actor_id == *id)
    }

    /// The person for whom a key counts. One that is pinned under two names is the first's.
    pub(super) fn holder_of<'a>(&'a self, approver: &'a Approver) -> &'a str {
        self.0.iter().find(|pin| pin.public_key == approver.public_key).unwrap_or(approver).person()
    }

    pub fn passkeys(&self) -> impl Iterator<Item = (&ActorId, &Passkey)> {
        self.0.iter().filter_map(|pin| Some((&pin.actor_id, pin.public_key.as_passkey()?)))
    }

    /// A name that is not taken, for another key of `person`'s.
    pub fn name_for_passkey(&self, person: &str) -> Option<ActorId> {
        let numbers = std::iter::once(String::new()).chain((2..).map(|number: u32| number.to_string()));
        let mut names = numbers.map_while(|number| format!("{person}{PASSKEY_SUFFIX}{number}").parse().ok());
        names.find(|name| self.get(name).is_none())
    }

    /// The pinned approver who really signed a statement.
    pub fn author_of<T: Statement>(&self, signed: &Signed<T>) -> Result<&Approver, Rejection> {
        let id = &signed.signature.signer_id;
        let approver = self.get(id).ok_or_else(|| Rejection::NotPinned(id.clone()))?;
        signed.verify(&approver.public_key)?;
        Ok(approver)
    }

    /// If no key states an authority, all have full standing. Once any does, each has only what it
    /// states. A bar that names its approvers is met by no other.
    pub fn has_standing(&self, approver: &Approver, bar: &Authority) -> bool {
        let is_named = bar.approvers.is_empty() || bar.approvers.contains(&approver.actor_id);
        is_named && (approver.meets(bar) || !self.0.iter().any(Approver::states_authority))
    }
}

/// Their names.
impl std::fmt::Display for Approvers {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let names: Vec<_> = self.0.iter().map(|approver| approver.actor_id.as_str()).collect();
        f.write_str(&if names.is_empty() { "nobody".to_owned() } else { names.join(", ") })
    }
}
