//! A session's part in a team. Unless the config has a database, none of this does anything.

use super::{Session, SessionError};
use crate::team::Enrolment;

impl Session {
    /// Waits a few seconds at most for the team's database to have the whole log. After an error the
    /// rest is sent in the background.
    pub fn flush(&self) -> Result<(), SessionError> {
        Ok(self.enrolment.iter().try_for_each(Enrolment::flush)?)
    }

    /// Enrols afresh if the door has moved to another log, or its config has changed. A door that is
    /// never quiet must notice a dead mirror too.
    pub(super) fn enrol(&mut self) -> Result<(), SessionError> {
        let (setup, place) = (self.rules.setup(), self.log.place());
        if !self.enrolment.as_ref().is_some_and(|enrolment| enrolment.fits(&setup.config.persistence, place))
        {
            self.enrolment = Enrolment::of(&setup.config.persistence, &setup.home, place)?;
        }
        self.tend_mirror();
        Ok(())
    }

    pub(super) fn tend_mirror(&mut self) {
        self.enrolment.iter_mut().for_each(Enrolment::tend);
    }
}
