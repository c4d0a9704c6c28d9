//! Whether the keys that a session went by are still the pinned ones. Whatever can write the pins can put
//! in a key of its own under an approver's name, sign with it, and put the real one back.

use super::setup_of;
use crate::core::approval::{Approver, Approvers};
use crate::core::home::Home;
use crate::core::log::event::RulesApplied;
use crate::core::model::{Digest, Door};

/// How the keys of `rules` differ from those that the same config last had, if they do.
pub(super) fn change(earlier: &[RulesApplied], rules: &RulesApplied) -> Option<String> {
    let before = earlier.iter().rfind(|earlier| earlier.config == rules.config)?;
    let only_in = |one: &RulesApplied, other: &RulesApplied, what: &str| -> Vec<_> {
        let is_shared = |pin: &Approver| {
            let twin = other.approvers.get(&pin.actor_id);
            twin.is_some_and(|twin| twin.public_key == pin.public_key)
        };
        let own = one.approvers.0.iter().filter(|pin| !pin.is_terminal() && !is_shared(pin));
        own.map(|pin| {
            format!("{}'s key {} was {what}", pin.actor_id, Digest::of(pin.public_key.to_string()).short())
        })
        .collect()
    };
    let changes = [only_in(before, rules, "removed"), only_in(rules, before, "added")].concat();
    (!changes.is_empty()).then(|| format!("The pinned keys changed: {}", changes.join("; ")))
}

/// Whether a key on record has since been taken out of the place that pinned it.
pub(super) fn is_unpinned(signer: &Approver, rules: &[RulesApplied], home: &Home) -> bool {
    let has = |pins: &Approvers| pins.0.iter().any(|pin| pin.public_key == signer.public_key);
    // These pin a resolver's key themselves, where no file shows it.
    let pins_own = [Door::Library, Door::Runtime].map(Door::word);
    let mut pinning = rules.iter().filter(|rules| !pins_own.contains(&&*rules.door) && has(&rules.approvers));
    !signer.is_terminal()
        && !Approvers::of_user(home).is_ok_and(|pins| has(&pins))
        && pinning.any(|rules| {
            let pins = setup_of(rules, home).and_then(|now| now.config.approvals.beyond_users(home).ok());
            pins.is_some_and(|pins| !has(&pins))
        })
}
