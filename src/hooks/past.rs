//! A conversation that is forked or resumed begins with all that its model has read before.

use super::adapters::Past;
use crate::core::log::{Logs, Place};
use crate::core::model::SessionId;
use crate::core::session::{Session, SessionError};

/// How many sessions are inherited from where the right one is not known.
const MAX_PARENTS: usize = 8;

impl Past {
    /// Has `session` inherit from each that it may go on from.
    pub(super) fn pass_to(&self, session: &mut Session) -> Result<(), SessionError> {
        let own = session.place().clone();
        let parents = match self {
            Self::Forked(ids) if (1..=MAX_PARENTS).contains(&ids.len()) => {
                ids.iter().map(|id| Place { session: SessionId::lossy(id), ..own.clone() }).collect()
            }
            _ => {
                session.relatives().inherit(None)?;
                Logs::of(&own).sessions()?
            }
        };
        let mut latest = parents.iter().rev().filter(|place| **place != own).take(MAX_PARENTS);
        latest.try_for_each(|parent| session.relatives().inherit(Some(parent)))
    }
}
