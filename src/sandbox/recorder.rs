//! The record of a sandbox: what was enforced, each connection, and how it ended.

use std::collections::VecDeque;
use std::fs::File;
use std::io;
use std::path::PathBuf;
use std::process::{Command, ExitStatus};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};

use super::{OuterEnd, SandboxError};
use crate::core::config::Setup;
use crate::core::log::event::{Enforced, Occupant, SandboxEntered, SandboxLeft};
use crate::core::log::{Event, Place};
use crate::core::model::{ActionId, Door, Refusal, RefusalKind, SessionId};
use crate::core::session::{Session, SessionAccess, SessionError};
use crate::core::util::files::At as _;
use crate::core::util::lineage::Process;
use crate::core::util::process;

/// More commands than a conversation keeps running.
const MAX_COMMANDS: usize = 256;
const MAX_REFUSALS: usize = 64;

/// Starts serving a sandbox's connections.
pub type Serve = Box<dyn FnOnce(&Recorder, &mut OuterEnd) -> io::Result<Serving> + Send>;
/// They are served until this is dropped.
pub type Serving = Box<dyn Send + Sync>;

/// A session that the threads around one sandbox share.
#[derive(Clone)]
pub struct Recorder(Arc<Mutex<Recording>>);

struct Recording {
    session: Session,
    entered: Option<Event>,
    /// The sessions that have been told of the sandbox.
    told: Vec<SessionId>,
    open_calls: Arc<()>,
    /// The first process of each recent command, with its action and, while it runs, where its errors go.
    commands: VecDeque<(Process, ActionId, Weak<File>)>,
    /// What the agent has yet to hear, by the action that caused it.
    refusals: VecDeque<(Option<ActionId>, String)>,
}

/// While this is kept the recorder stays in its session, since a call must end in the log that it began in.
pub struct OpenCall {
    _counted: Arc<()>,
}

impl Recorder {
    pub fn open(setup: Setup, id: SessionId) -> Result<Self, SessionError> {
        let session = Session::open(setup, id.clone(), Door::Sandbox)?;
        Ok(Self(Arc::new(Mutex::new(Recording {
            session,
            entered: None,
            told: vec![id],
            open_calls: Arc::default(),
            commands: VecDeque::new(),
            refusals: VecDeque::new(),
        }))))
    }

    pub fn session(&self) -> SessionId {
        self.lock().session.place().session.clone()
    }

    /// Records what was enforced, and then serves the sandbox's broker for as long as the result is kept.
    pub fn entered(
        &self,
        command: &Command,
        occupant: Option<Occupant>,
        outer_end: &mut OuterEnd,
        serve: Serve,
    ) -> Result<Serving, SessionError> {
        self.record_entry(command, occupant, &outer_end.enforced)?;
        Ok(serve(self, outer_end).at("serve", "the sandbox's broker".as_ref())?)
    }

    /// Notes that what is done in the session that `process` leads is part of `action`.
    pub fn started(&self, process: Process, action: ActionId, errors: Weak<File>) {
        let commands = &mut self.lock().commands;
        commands.truncate(MAX_COMMANDS - 1);
        commands.push_front((process, action, errors));
    }

    /// Where the client reads the errors of an action's command, if that still runs.
    pub fn errors_of(&self, action: &ActionId) -> Option<Arc<File>> {
        self.lock().commands.iter().find(|(_, own, _)| own == action)?.2.upgrade()
    }

    /// The action of the command that a process is part of or, if that is not known, the running shell call's.
    pub fn cause(&self, process: Option<u32>) -> Option<ActionId> {
        let started = |process: Process| {
            let session = process.session()?;
            self.lock()
                .commands
                .iter()
                .find(|(first, ..)| first.pid == session)
                .map(|(_, action, _)| action.clone())
        };
        let mut next = process.filter(|_| !self.lock().commands.is_empty()).and_then(Process::of);
        while let Some(process) = next.filter(|process| process.pid != std::process::id()) {
            if let Some(action) = started(process) {
                return Some(action);
            }
            next = process.parent();
        }
        self.lock().session.reports().running_command()
    }

    /// Keeps the words of a refusal for [`Recorder::take_refusals`].
    pub fn tell(&self, cause: Option<&ActionId>, words: String) {
        let (refusals, refusal) = (&mut self.lock().refusals, (cause.cloned(), words));
        if !refusals.contains(&refusal) {
            refusals.truncate(MAX_REFUSALS - 1);
            refusals.push_front(refusal);
        }
    }

    /// What was refused to an action's command, or to one that is not known, the oldest first.
    pub fn take_refusals(&self, action: Option<&ActionId>) -> Vec<String> {
        let refusals = &mut self.lock().refusals;
        let (own, others): (VecDeque<_>, _) =
            refusals.drain(..).partition(|(cause, _)| cause.is_none() || cause.as_ref() == action);
        *refusals = others;
        own.into_iter().rev().map(|(_, words)| words).collect()
    }

    /// What no command's output has told, the oldest first.
    pub fn take_all_refusals(&self) -> Vec<String> {
        self.lock().refusals.drain(..).rev().map(|(_, words)| words).collect()
    }

    pub fn open_call(&self) -> OpenCall {
        OpenCall { _counted: Arc::clone(&self.lock().open_calls) }
    }

    fn record_entry(
        &self,
        command: &Command,
        occupant: Option<Occupant>,
        enforced: &Enforced,
    ) -> Result<(), SessionError> {
        let words: Vec<_> = [command.get_program()]
            .into_iter()
            .chain(command.get_args())
            .map(|word| word.to_string_lossy())
            .collect();
        let line = shlex::try_join(words.iter().map(AsRef::as_ref)).unwrap_or_default();
        let mut recording = self.lock();
        let command = recording.session.screen().text(&line).into_owned();
        let event =
            Event::SandboxEntered(Box::new(SandboxEntered { command, enforced: enforced.clone(), occupant }));
        recording.entered = Some(event.clone());
        recording.session.contents().note_sandbox(event)
    }

    /// Moves to the session of the conversation that is going on inside, so that its calls and its
    /// connections are read together. If that fails, the records go where they went.
    pub fn follow(&self, id: &SessionId) {
        let mut recording = self.lock();
        let Recording { session, entered, told, open_calls, .. } = &mut *recording;
        let place = Place { session: id.clone(), ..session.place().clone() };
        if session.follow(place, Arc::strong_count(open_calls) > 1).is_ok()
            && session.place().session == *id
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

impl SessionAccess for &Recorder {
    fn with<T>(&mut self, step: impl FnOnce(&mut Session) -> T) -> T {
        step(&mut self.lock().session)
    }
}
