//! A person's vouch, put on a session's record from outside any door.

use super::SessionError;
use crate::core::approval::Vouch;
use crate::core::approval::signing::Signed;
use crate::core::home::Home;
use crate::core::log::state::State;
use crate::core::log::{Event, Log, Place};
use crate::core::model::Time;

/// Recording it proves nothing: the gate checks the signature each time that it relies on one.
pub fn record_vouch(place: &Place, home: &Home, vouch: Signed<Vouch>) -> Result<(), SessionError> {
    let mut log = Log::<State>::open(place.clone(), home.clone())?;
    let approver = vouch.signature.signer_id.clone();
    log.lock()?.append(&approver, Time::now(), Event::Vouched(vouch))?;
    Ok(log.seal()?)
}
