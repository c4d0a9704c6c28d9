//! What every part of a session works on: its log, and the rules in force.

use std::panic::{AssertUnwindSafe, catch_unwind};

use super::{Rules, Screen, SessionError};
use crate::core::config::{Enrolled, Setup};
use crate::core::log::state::State;
use crate::core::log::{Event, Log, Place};
use crate::core::model::{ActorId, Door, Refusal, RefusalKind, SessionId, Time, ToolName};

pub(super) struct Ledger {
    pub rules: Rules,
    pub log: Log<State>,
    pub actor: ActorId,
    pub door: Door,
    /// Its place in a team, if the config has a database.
    pub enrolment: Option<Box<dyn Enrolled>>,
}

impl Ledger {
    /// If it `lasts`, the session cannot be pruned while this is open.
    pub fn open(setup: Setup, id: SessionId, door: Door, lasts: bool) -> Result<Self, SessionError> {
        let place = Place { root: setup.log_root(), project: setup.project_id(), session: id };
        let (home, actor) = (setup.home.clone(), setup.actor_id());
        let rules = Rules::new(setup)?;
        let enrolment = rules.setup().config.persistence.enrol(&home, &place)?;
        let log = open_log(&rules, place, (&actor, door), lasts)?;
        Ok(Self { rules, log, actor, door, enrolment })
    }

    /// Goes on in another session's log.
    pub fn move_to(&mut self, place: Place) -> Result<(), SessionError> {
        self.log = open_log(&self.rules, place, (&self.actor, self.door), true)?;
        Ok(())
    }

    pub fn place(&self) -> &Place {
        self.log.place()
    }

    pub fn setup(&self) -> &Setup {
        self.rules.setup()
    }

    pub fn screen(&self) -> Screen<'_> {
        Screen(&self.rules.book().scanner)
    }

    pub fn record(&mut self, event: Event) -> Result<(), SessionError> {
        Ok(self.log.lock()?.append(&self.actor, Time::now(), event)?)
    }

    /// Records a message that could not be judged, and words its refusal.
    pub fn refuse(&mut self, tool: Option<&ToolName>, kind: RefusalKind, reason: &str) -> Refusal {
        let refusal = Refusal { tool: tool.cloned(), ..Refusal::new(kind, self.screen().text(reason)) };
        // The message is refused whether or not that can be recorded.
        let _ = self.record(Event::Refused(refusal.clone()));
        refusal
    }

    /// Runs one step, turning an error or a panic into a refusal that is recorded if it can be.
    pub fn guarded<T>(
        &mut self,
        step: impl FnOnce(&mut Self) -> Result<T, SessionError>,
    ) -> Result<T, Box<Refusal>> {
        let reason = match catch_unwind(AssertUnwindSafe(|| step(self))) {
            Ok(Ok(value)) => return Ok(value),
            Ok(Err(error)) => error.to_string(),
            Err(_) => "Lodestar hit a bug; please report it".to_owned(),
        };
        Err(Box::new(self.refuse(None, RefusalKind::GuardError, &reason)))
    }

    pub fn idle(&mut self) {
        let _ = self.notice_killed();
        let _ = self.log.seal();
        self.tend_mirror();
    }

    pub fn flush(&self) -> Result<(), SessionError> {
        Ok(self.enrolment.iter().try_for_each(|enrolment| enrolment.flush())?)
    }

    /// Enrols afresh if the door has moved to another log, or its config has changed. A door that is
    /// never quiet must notice a dead mirror too.
    pub fn enrol(&mut self) -> Result<(), SessionError> {
        let (Setup { config, home, .. }, place) = (self.rules.setup(), self.log.place());
        if !self.enrolment.as_ref().is_some_and(|enrolment| enrolment.fits(&config.persistence, place)) {
            self.enrolment = config.persistence.enrol(home, place)?;
        }
        self.tend_mirror();
        Ok(())
    }

    pub fn tend_mirror(&mut self) {
        self.enrolment.iter_mut().for_each(|enrolment| enrolment.tend());
    }
}

fn open_log(
    rules: &Rules,
    place: Place,
    (actor, door): (&ActorId, Door),
    lasts: bool,
) -> Result<Log<State>, SessionError> {
    let mut log = Log::open(place, rules.setup().home.clone())?;
    log.tap = rules.setup().tap.clone();
    if lasts {
        log.occupy()?;
    }
    rules.record(&mut log.lock()?, actor, door)?;
    Ok(log)
}
