//! Looking up the rules that a log records.

use super::event::RulesApplied;
use super::state::State;
use super::{Event, Place, Reader, fold};

/// The rules by which a session was last judged. A door's own terminal is not among their approvers.
pub fn rules_of(place: &Place) -> Option<RulesApplied> {
    match Reader::record_at(place, fold::<State>(place).ok()?.rules_offset?).ok()?.event {
        Event::RulesApplied(mut rules) => {
            rules.approvers.0.retain(|pin| !pin.is_terminal());
            Some(rules)
        }
        _ => None,
    }
}
