//! A grant that comes after its agent has stopped waiting, and of which the agent can be told.

use std::time::Duration;

use super::RecentRequests;
use crate::core::home::Home;
use crate::core::log::{LogError, Place};
use crate::core::model::RequestId;
use crate::core::util::files::{self, At as _, Lock};

/// The folder, within a mailbox, with an empty file for each request whose agent has been told.
const TOLD: &str = "told";
const BETWEEN_LOOKS: Duration = Duration::from_millis(500);

/// Waits until requests of a session are granted that no call waits for, and returns each of those once.
/// It returns none if nothing is left to answer, another process waits already, or the agent `has_left`.
pub fn await_late_grants(
    place: &Place,
    home: &Home,
    has_left: impl Fn() -> bool,
) -> Result<Vec<RequestId>, LogError> {
    let (folder, mut turn) = (place.mailbox().join(TOLD), None);
    while !has_left() {
        let RecentRequests { pending, mut granted_late, .. } = RecentRequests::of(place, home);
        granted_late.retain(|request| files::create_new(&folder.join(request.as_str()), b"").is_ok());
        if !granted_late.is_empty() || pending.is_empty() {
            return Ok(granted_late);
        }
        if turn.is_none() {
            files::create_folder(&folder)?;
            let file = std::fs::File::open(&folder).at("open", &folder)?;
            if file.try_lock().is_err() {
                break;
            }
            turn = Some(Lock(file));
        }
        std::thread::sleep(BETWEEN_LOOKS);
    }
    Ok(Vec::new())
}
