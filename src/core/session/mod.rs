//! The one road that every call takes, whichever door it came by: propose, judge, record, perhaps
//! hold, run, observe. A session never blocks for a person, and any failure inside it is a refusal.

mod content;
mod hold;
mod inherit;
mod join;
mod late;
mod ledger;
mod lookout;
mod memory;
mod notify;
mod offer;
mod outcome;
mod past;
mod pending;
mod propose;
mod recall;
mod reported;
mod resume;
mod roster;
mod rules;
#[cfg(test)]
mod scan_tests;
mod screen;
mod snapshots;
mod task;
#[cfg(test)]
mod tests;
mod vouch;
mod waiter;

pub use content::Contents;
pub use hold::{Held, POLL_INTERVAL, REQUEST_LIFETIME, SessionAccess};
pub use join::Relatives;
pub use late::await_late_grants;
pub use lookout::{Lookout, Sighting, Version};
pub use memory::Beliefs;
pub use offer::{Offer, Offers};
pub use outcome::Delivery;
pub use past::{PastRequest, records_since};
pub use pending::{Pending, RecentRequests, Uncounted, settle_accounts};
pub use reported::{Author, Reports};
pub use resume::Earlier;
pub use roster::{Membership, Roster};
pub use rules::Rules;
pub use screen::Screen;
pub use snapshots::{Acting, Snapshots, record_undo, take_snapshots_with};
pub use task::TaskSteps;
pub use vouch::record_vouch;

use self::join::Related;
use self::ledger::Ledger;
use self::offer::Offered;
use super::config::{ConfigError, Setup, TeamFault};
use super::firewall::memory::MemoryError;
use super::gate::Permit;
use super::log::event::Ended;
use super::log::state::Tally;
use super::log::{Event, LogError, Place};
use super::model::belief::BeliefId;
use super::model::{Door, Grade, Level, Refusal, SessionId, ToolName};
use super::util::files::FileError;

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
    Team(#[from] TeamFault),
    #[error("it could not be scanned, so it was not recorded: {0}")]
    Unscannable(String),
    #[error("there is no belief {0} in this scope; use an id from a reply or a recall")]
    UnknownBelief(BeliefId),
    #[error("{0}")]
    Refused(Box<Refusal>),
}

#[derive(Debug)]
#[must_use = "a call may run only with the permit inside"]
pub enum Verdict {
    Permit(Permit),
    /// Hand this back to [`Session::poll`] until it is something else, or withdraw it.
    Held(Held),
    Refused(Refusal),
}

/// One door's handle on a session. Other processes may have the same session open. It takes calls
/// itself, and hands out a part for each other thing that a door may need.
pub struct Session {
    ledger: Ledger,
    offered: Offered,
    related: Related,
}

impl Session {
    /// For a door that lasts. The session cannot be pruned while it is open.
    pub fn open(setup: Setup, id: SessionId, door: Door) -> Result<Self, SessionError> {
        Ledger::open(setup, id, door, true).map(Self::over)
    }

    /// For a process that records one step and exits.
    pub fn open_briefly(setup: Setup, id: SessionId, door: Door) -> Result<Self, SessionError> {
        Ledger::open(setup, id, door, false).map(Self::over)
    }

    fn over(ledger: Ledger) -> Self {
        Self { ledger, offered: Offered::default(), related: Related::default() }
    }

    pub fn place(&self) -> &Place {
        self.ledger.place()
    }

    /// The session's totals, as of this door's last step.
    pub fn tally(&self) -> Tally {
        self.ledger.log.state().tally
    }

    /// The config now in force.
    pub fn setup(&self) -> &Setup {
        self.ledger.setup()
    }

    /// Takes the grade that the door's program gives a tool, unless the config has one. Returns the level
    /// that then applies.
    pub fn grade(&mut self, tool: &ToolName, grade: Option<Grade>) -> Level {
        if let Some(grade) = grade {
            self.ledger.rules.give_grade(tool.clone(), grade);
        }
        self.ledger.rules.book().grades.of(tool).map_or(Grade::ungraded().level, |grade| grade.level)
    }

    /// Masks what is passed on without being recorded.
    pub fn screen(&self) -> Screen<'_> {
        self.ledger.screen()
    }

    /// Records what is not a call or its result.
    pub fn contents(&mut self) -> Contents<'_> {
        Contents { ledger: &mut self.ledger }
    }

    /// Checks what servers say of themselves against their pins.
    pub fn offers(&mut self) -> Offers<'_> {
        Offers { ledger: &mut self.ledger, offered: &mut self.offered }
    }

    /// Reads and adds to the project's memory.
    pub fn beliefs(&mut self) -> Beliefs<'_> {
        Beliefs { ledger: &mut self.ledger }
    }

    /// Records what a client says that its user and its tools have done.
    pub fn reports(&mut self) -> Reports<'_> {
        Reports { ledger: &mut self.ledger }
    }

    /// Finds the other sessions of the same model's context, and takes on what they have read.
    pub fn relatives(&mut self) -> Relatives<'_> {
        Relatives { ledger: &mut self.ledger, related: &mut self.related }
    }

    /// Records a task's steps.
    pub fn task_steps(&mut self) -> TaskSteps<'_> {
        TaskSteps { ledger: &mut self.ledger }
    }

    /// What the operator should hear about, once each: a reload, an edit that is not in force, or a
    /// tool that is flagged or withheld.
    pub fn take_notice(&mut self) -> Option<String> {
        self.ledger.rules.take_notice().or_else(|| self.offered.take_notice())
    }

    /// For a quiet moment, and for a process about to exit: seals what is new. If that fails, the
    /// records are still there, and `log verify` says that they are unsealed.
    pub fn idle(&mut self) {
        self.ledger.idle();
    }

    /// Waits a few seconds at most for a team's database to have the whole log. After an error the rest
    /// is sent in the background.
    pub fn flush(&self) -> Result<(), SessionError> {
        self.ledger.flush()
    }

    /// Records answers that came too late for their callers, and seals the log.
    pub fn close(mut self) {
        self.end();
    }

    /// As [`Session::close`], for an owner that is being dropped.
    pub(crate) fn end(&mut self) {
        let _ = self.ledger.collect_answers();
        let _ = self.ledger.record(Event::Ended(Ended { door: self.ledger.door.to_string() }));
        self.idle();
        // `team status` says what is left, and why.
        let _ = self.flush();
    }
}
