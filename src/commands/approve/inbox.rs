//! The pending requests, looked at again and again without reading the logs each time.

use std::time::{Duration, Instant};

use crate::commands::logs::LogArgs;
use crate::commands::{CommandError, team};
use crate::core::home::Home;
use crate::core::model::RequestId;
use crate::core::session::{Pending, RecentRequests};
use crate::core::util::files::Stamp;
use crate::team::Follower;

/// How often to look.
pub const TICK: Duration = Duration::from_millis(100);

/// An answer from another terminal, or an expiry, changes no log.
const REREAD_AFTER: Duration = Duration::from_secs(1);

pub struct Inbox<'a> {
    pub logs: &'a LogArgs,
    follower: Option<Follower>,
    pub home: &'a Home,
    /// When the logs were last read, and the state of the newest then.
    read: Option<(Instant, (Option<Stamp>, u64))>,
    pending: Vec<Pending>,
}

impl<'a> Inbox<'a> {
    pub fn new(logs: &'a LogArgs, home: &'a Home) -> Self {
        Self { logs, home, follower: logs.follow(home, 0, None), read: None, pending: Vec::new() }
    }

    /// Oldest first. Projects that start while this is open are included.
    pub fn pending(&mut self) -> Result<&[Pending], CommandError> {
        let mut logs = self.logs.everywhere(self.home)?;
        let looks = team::add_followed(self.follower.as_ref(), &mut logs);
        let newest = (logs.sessions()?.last().map(|place| Stamp::of(&place.records())), looks);
        if self.read.is_none_or(|(when, seen)| seen != newest || when.elapsed() >= REREAD_AFTER) {
            self.pending = RecentRequests::read(&logs, self.home)?.pending;
            self.read = Some((Instant::now(), newest));
        }
        Ok(&self.pending)
    }

    /// For after a change that is in no log.
    pub fn forget(&mut self) {
        self.read = None;
    }

    pub fn has(&mut self, request: &RequestId) -> Result<bool, CommandError> {
        Ok(self.pending()?.iter().any(|pending| pending.id() == request))
    }
}
