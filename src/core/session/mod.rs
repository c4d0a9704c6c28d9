//! The one road that every call takes, whichever door it came by: propose, judge, record, perhaps
//! hold, run, observe. A session never blocks for a person, and any failure inside it is a refusal.

mod hold;
mod inherit;
mod join;
mod memory;
mod notify;
mod offer;
mod outcome;
mod pending;
mod propose;
mod recall;
mod reported;
mod resume;
mod roster;
mod rules;
#[cfg(test)]
mod scan_tests;
mod share;
mod task;
#[cfg(test)]
mod tests;
mod vouch;
mod waiter;

use std::collections::{HashMap, VecDeque};
use std::panic::{AssertUnwindSafe, catch_unwind};

pub use hold::{Held, POLL_INTERVAL};
pub use offer::Offer;
pub use outcome::Delivery;
pub use pending::{Desk, Pending, Uncounted};
pub use reported::{Author, HOOK_DOOR};
pub use roster::{Membership, Roster};
pub use rules::Rules;
pub use vouch::record_vouch;

use super::config::{ConfigError, Setup};
use super::util::files::FileError;
use super::firewall::memory::MemoryError;
use super::gate::Permit;
use super::log::event::Ended;
use super::log::{Event, Log, LogError, Place};
use super::model::{ActorId, Digest, Pinnable, Refusal, RefusalKind, SessionId, Time};
use super::log::state::{State, Tally};
use crate::team::{Enrolment, TeamError};

/// The door of a program that links the library. It may pin a key that exists only while it runs.
pub const LIBRARY_DOOR: &str = "library";

#[derive(Debug, thiserror::Error)]
pub enum SessionError {
    #[error(transparent)]
    Config(#[from] ConfigError),
    #[error(transparent)]
    Log(#[from] LogError),
    #[error(transparent)]
    File(#[from] FileError),
    #[error(transparent)]
    Memory(#[from] MemoryError),
    #[error(transparent)]
    Team(#[from] TeamError),
    #[error("it could not be scanned, so it was not recorded: {0}")]
    Unscannable(String),
}

#[derive(Debug)]
#[must_use = "a call may run only with the permit inside"]
pub enum Verdict {
    Permit(Permit),
    /// Hand this back to [`Session::poll`] until it is something else, or withdraw it.
    Held(Held),
    Refused(Refusal),
}

/// One door's handle on a session. Other processes may have the same session open.
pub struct Session {
    rules: Rules,
    log: Log<State>,
    actor: ActorId,
    door: &'static str,
    /// How many calls in a row were looked for among the hooks' sessions, and not found.
    searches: u8,
    /// The latest definition offered of each tool, and whether it matched its pin.
    offered: HashMap<Pinnable, (Digest, bool)>,
    notices: VecDeque<String>,
    enrolment: Option<Enrolment>,
    siblings: Option<roster::Siblings>,
}

impl Session {
    /// `door` is how the log names the caller: `proxy`, `hook`, `library`.
    pub fn open(setup: Setup, id: SessionId, door: &'static str) -> Result<Self, SessionError> {
        let place = Place { root: setup.log_root(), project: setup.project_id(), session: id };
        let (home, actor) = (setup.home.clone(), setup.actor_id());
        let rules = Rules::new(setup)?;
        let enrolment = Enrolment::of(&rules.setup().config.persistence, &home, &place)?;
        let mut log = Log::<State>::open(place, home)?;
        log.tap = rules.setup().tap.clone();
        if door != HOOK_DOOR {
            log.occupy()?;
        }
        rules.record(&mut log.lock()?, &actor, door)?;
        Ok(Self {
            rules,
            log,
            actor,
            door,
            offered: HashMap::new(),
            notices: VecDeque::new(),
            searches: 0,
            enrolment,
            siblings: None,
        })
    }

    pub fn place(&self) -> &Place {
        self.log.place()
    }

    /// The session's totals, as of this door's last step.
    pub fn tally(&self) -> Tally {
        self.log.state().tally
    }

    /// The config now in force.
    pub fn setup(&self) -> &Setup {
        self.rules.setup()
    }

    /// What the operator should hear about, once each: a reload, an edit that is not in force, or a
    /// tool that is flagged or withheld.
    pub fn take_notice(&mut self) -> Option<String> {
        self.rules.take_notice().or_else(|| self.notices.pop_front())
    }

    /// For a quiet moment, and for a hook about to exit: seals what is new. If that fails, the
    /// records are still there, and `log verify` says that they are unsealed.
    pub fn idle(&mut self) {
        let _ = self.notice_killed();
        let _ = self.log.seal();
        self.tend_mirror();
    }

    /// Records answers that came too late for their callers, and seals the log.
    pub fn close(mut self) {
        self.end();
    }

    /// As [`Session::close`], for an owner that is being dropped.
    pub(crate) fn end(&mut self) {
        let _ = self.collect_answers();
        let _ = self.record(Event::Ended(Ended { door: self.door.to_owned() }));
        self.idle();
        // `team status` says what is left, and why.
        let _ = self.flush();
    }

    fn record(&mut self, event: Event) -> Result<(), SessionError> {
        self.log.lock()?.append(&self.actor, Time::now(), event)?;
        Ok(())
    }

    /// Runs one step, turning an error or a panic into a refusal that is recorded if it can be.
    fn guarded<T>(
        &mut self,
        step: impl FnOnce(&mut Self) -> Result<T, SessionError>,
    ) -> Result<T, Box<Refusal>> {
        let reason = match catch_unwind(AssertUnwindSafe(|| step(self))) {
            Ok(Ok(value)) => return Ok(value),
            Ok(Err(error)) => self.screen_text(&error.to_string()).into_owned(),
            Err(_) => "Lodestar hit a bug; please report it".to_owned(),
        };
        let refusal = Refusal::new(RefusalKind::GuardError, reason);
        let _ = self.record(Event::Refused(refusal.clone()));
        Err(Box::new(refusal))
    }
}
