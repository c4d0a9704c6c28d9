//! A conversation can be resumed after its log was pruned, and the agent still has what it read.

use super::SessionError;
use crate::core::json::Json;
use crate::core::log::event::Observed;
use crate::core::log::{Event, Locked, Tombstone};
use crate::core::model::{ActorId, Time};
use crate::core::scan::Scanned;
use crate::core::state::State;

/// Starts a new log as one in which untrusted content has been read, if its predecessor was.
pub(super) fn inherit_taint(log: &mut Locked<State>, actor: &ActorId) -> Result<(), SessionError> {
    if !Tombstone::of(log.place())?.is_some_and(|tombstone| tombstone.had_read_untrusted) {
        return Ok(());
    }
    let text =
        Json::of(&"untrusted content was read before this session's log was pruned").unwrap_or_default();
    let (source, channel) = ("lodestar.prune".into(), "earlier log".to_owned());
    let observed = Observed { source, channel, content: log.store(text.node())?, scan: Scanned::default() };
    log.append(actor, Time::now(), Event::Observed(observed))?;
    Ok(())
}
