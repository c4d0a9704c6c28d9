//! The record of a sandbox: what was enforced, each connection, and how it ended.

use std::path::PathBuf;
use std::process::{Command, ExitStatus};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use super::{Acceptor, ConnectionJudge, OuterEnd, SandboxError};
use crate::core::config::Setup;
use crate::core::log::event::{Connection, Enforced, SandboxEntered, SandboxLeft};
use crate::core::log::{Event, Place};
use crate::core::model::hosts::Egress;
use crate::core::model::{BuiltinRule, Door, Effect, Finding, Refusal, RefusalKind, SessionId, Stage};
use crate::core::session::{Session, SessionError};
use crate::core::util::files::At as _;
use crate::core::util::process;

/// A session that the threads around one sandbox share.
#[derive(Clone)]
pub struct Recorder(Arc<Mutex<Recording>>);

struct Recording {
    session: Session,
    entered: Option<Event>,
    /// The sessions that have been told of the sandbox.
    told: Vec<SessionId>,
}

impl Recorder {
    pub fn open(setup: Setup, id: SessionId) -> Result<Self, SessionError> {
        let session = Session::open(setup, id.clone(), Door::Sandbox)?;
        Ok(Self(Arc::new(Mutex::new(Recording { session, entered: None, told: vec![id] }))))
    }

    pub fn session(&self) -> SessionId {
        self.lock().session.place().session.clone()
    }

    /// Records what was enforced, and then serves the sandbox's broker for as long as the result is kept.
    pub fn entered(
        &self,
        command: &Command,
        outer_end: &mut OuterEnd,
    ) -> Result<Vec<Acceptor>, SessionError> {
        self.record_entry(command, &outer_end.enforced)?;
        let served = outer_end.broker.take().map(|broker| broker.serve(self.clone())).transpose();
        Ok(served.at("serve", "the sandbox's broker".as_ref())?.unwrap_or_default())
    }

    fn record_entry(&self, command: &Command, enforced: &Enforced) -> Result<(), SessionError> {
        let words: Vec<_> = [command.get_program()]
            .into_iter()
            .chain(command.get_args())
            .map(|word| word.to_string_lossy())
            .collect();
        let line = shlex::try_join(words.iter().map(AsRef::as_ref)).unwrap_or_default();
        let mut recording = self.lock();
        let command = recording.session.screen().text(&line).into_owned();
        let event = Event::SandboxEntered(Box::new(SandboxEntered { command, enforced: enforced.clone() }));
        recording.entered = Some(event.clone());
        recording.session.contents().note_sandbox(event)
    }

    /// Moves to the session of the conversation that is going on inside, so that its calls and its
    /// connections are read together. If that fails, the records go where they went.
    pub fn follow(&self, id: &SessionId) {
        let mut recording = self.lock();
        let Recording { session, entered, told } = &mut *recording;
        let place = Place { session: id.clone(), ..session.place().clone() };
        if session.follow(place, false).is_ok()
            && !told.contains(id)
            && entered.clone().is_none_or(|event| session.contents().note_sandbox(event).is_ok())
        {
            told.push(id.clone());
        }
    }

    /// Seals the log. The command has run, so a failure is ignored.
    pub fn left(&self, status: Option<ExitStatus>, set_aside: &[PathBuf]) {
        let session = &mut self.lock().session;
        let ended = status.map_or_else(|| "was ended".to_owned(), process::describe);
        let set_aside = set_aside
            .iter()
            .map(|path| session.screen().text(&path.to_string_lossy()).into_owned())
            .collect();
        let _ = session.contents().note_sandbox(Event::SandboxLeft(SandboxLeft { ended, set_aside }));
        session.idle();
    }

    /// The caller is told of the failure too, so one to record it is ignored.
    pub fn refused(&self, error: &SandboxError) {
        let session = &mut self.lock().session;
        let reason = session.screen().text(&error.to_string()).into_owned();
        let _ =
            session.contents().note_sandbox(Event::Refused(Refusal::new(RefusalKind::GuardError, reason)));
        session.idle();
    }

    pub fn seal(&self) {
        self.lock().session.idle();
    }

    fn lock(&self) -> MutexGuard<'_, Recording> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl ConnectionJudge for Recorder {
    fn egress(&self) -> Result<Egress, Box<Finding>> {
        let mut recording = self.lock();
        let mut contents = recording.session.contents();
        let book = contents.current_rules().map_err(|error| stopped(Stage::Error, error))?;
        book.kill_switch
            .reason()
            .map_or_else(|| Ok(book.egress.clone()), |why| Err(stopped(Stage::KillSwitch, why)))
    }

    /// A name can carry a secret out, so it is masked like any other text.
    fn record(&self, connection: &Connection) -> Result<(), String> {
        let session = &mut self.lock().session;
        let mut masked =
            Connection { host: session.screen().text(&connection.host).into_owned(), ..connection.clone() };
        if let Some(finding) = &mut masked.finding {
            finding.reason = session.screen().text(&finding.reason).into_owned();
        }
        session
            .contents()
            .note_sandbox(Event::Connection(Box::new(masked)))
            .map_err(|error| error.to_string())?;
        session.idle();
        Ok(())
    }
}

/// The finding by which the kill switch, or a failure, stops every connection.
fn stopped(stage: Stage, reason: impl ToString) -> Box<Finding> {
    Box::new(Finding::new(stage, Effect::Deny, BuiltinRule::SandboxStopped, reason.to_string()))
}
