//! The pending requests, here and on a team's other machines, for the commands that stay open.

use std::time::Duration;

use crate::commands::logs::LogArgs;
use crate::commands::{CommandError, team};
use crate::core::home::Home;
use crate::core::model::RequestId;
use crate::core::session::{Lookout, Pending};
use crate::team::Follower;

/// How often to look.
pub const TICK: Duration = Duration::from_millis(250);

pub struct Inbox<'a> {
    pub logs: &'a LogArgs,
    follower: Option<Follower>,
    pub home: &'a Home,
    lookout: Lookout,
}

impl<'a> Inbox<'a> {
    pub fn new(logs: &'a LogArgs, home: &'a Home) -> Self {
        Self { logs, home, follower: logs.follow(home, 0, None), lookout: Lookout::new(home) }
    }

    /// Projects that start while this is open are included.
    pub fn look(&mut self) -> Result<(), CommandError> {
        if self.lookout.is_resting() {
            return Ok(());
        }
        let mut logs = self.logs.everywhere(self.home)?;
        team::add_followed(self.follower.as_ref(), &mut logs);
        Ok(self.lookout.look(&logs)?)
    }

    /// As of the last look, oldest first.
    pub fn pending(&self) -> Vec<&Pending> {
        self.lookout.pending()
    }

    /// For after this process has changed something.
    pub fn forget(&mut self) {
        self.lookout.forget();
    }

    /// Looks again.
    pub fn has(&mut self, request: &RequestId) -> Result<bool, CommandError> {
        self.look()?;
        Ok(self.pending().iter().any(|pending| pending.id() == request))
    }
}
