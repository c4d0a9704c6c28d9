//! The host: it keeps a conversation's sandbox, and serves each front on a thread.

use std::collections::BTreeMap;
use std::error::Error;
use std::ffi::OsString;
use std::io;
use std::os::fd::{AsFd as _, OwnedFd};
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread::{Builder, JoinHandle};
use std::time::Duration;

use rustix::event::{PollFd, PollFlags, Timespec, poll};

use super::output::Output;
use super::transcript::Transcript;
use super::{Admission, Advice, Message};
use crate::core::config::Setup;
use crate::core::gate::Rulebook;
use crate::core::home::Home;
use crate::core::log::Event;
use crate::core::log::event::SandboxRan;
use crate::core::model::{Digest, Door};
use crate::core::scan::Scanner;
use crate::core::session::Session;
use crate::core::util::files::Stamp;
use crate::core::util::process;
use crate::hooks::SERVICES;
use crate::hooks::pass::{Conversation, Pass};
use crate::hooks::variables::{variables, variables_among};
use crate::sandbox::bridge::Run;
use crate::sandbox::{self, Launch, Launcher, Recorder, Sandbox};

/// How soon the host notices that its conversation or its client has ended.
const LOOKING: Duration = Duration::from_millis(250);

type Failure = Box<dyn Error>;

struct Host {
    conversation: Conversation,
    home: Home,
    session: Mutex<Session>,
    /// With the digest of the rules that it was made from.
    scanner: Mutex<Option<(Digest, Arc<Scanner>)>>,
    sandbox: Mutex<Option<Standing>>,
}

/// A sandbox that takes commands.
struct Standing {
    launcher: Launcher,
    recorder: Recorder,
    /// Waits for it to end, and then records that.
    waiter: JoinHandle<()>,
    /// The variables that it was started from, and the names of those that it may be given besides.
    variables: (BTreeMap<OsString, OsString>, Vec<String>),
}

/// The host's `main`. The front that started it is the first to be served, and says whose host it is.
pub fn serve() -> io::Result<()> {
    let listener = UnixListener::from(sandbox::handed_down()?);
    process::allow_many_files();
    let front = listener.accept()?.0;
    let first = sandbox::receive(&front)?;
    let Message::Run { home, pass, .. } = &first.0 else { return Ok(()) };
    let host = match Host::new(home, &pass.conversation) {
        Ok(host) => Arc::new(host),
        Err(error) => return sandbox::send(&front, &Admission::Err(error.to_string()), &[]),
    };
    let socket = host.conversation.socket(&host.home).map_err(io::Error::other)?;
    let own = Stamp::of(&socket.path());
    let start = |front: UnixStream, first: Option<_>| {
        let host = Arc::clone(&host);
        Builder::new().spawn(move || host.run(&front, first.map_or_else(|| sandbox::receive(&front), Ok)?))
    };
    start(front, Some(first))?;
    let pause = Timespec::try_from(LOOKING).ok();
    while Stamp::of(&socket.path()) == own && host.conversation.client.is_alive() {
        if poll(&mut [PollFd::new(&listener, PollFlags::IN)], pause.as_ref()) == Ok(1) {
            let _ = listener.accept().and_then(|(front, _)| start(front, None));
        } else if Arc::strong_count(&host) == 1
            && lock(&host.sandbox).as_ref().is_none_or(Standing::has_ended)
        {
            break;
        }
    }
    drop(listener);
    host.end();
    Ok(())
}

impl Host {
    fn new(root: &Path, conversation: &Conversation) -> Result<Self, Failure> {
        let home = Home::new(root, Home::from_env()?.user());
        let session =
            Session::open(conversation.setup(home.clone())?, conversation.session.clone(), Door::Sandbox)?;
        let (scanner, sandbox) = Default::default();
        Ok(Self { conversation: conversation.clone(), home, session: session.into(), scanner, sandbox })
    }

    /// Sees one command through, and then whatever it has left writing in the background.
    fn run(&self, front: &UnixStream, (first, files): (Message, Vec<OwnedFd>)) -> io::Result<()> {
        let Message::Run { pass, launch, .. } = first else { return Ok(()) };
        let scanner = match self.admit(front, &pass, launch, files) {
            Ok(scanner) => scanner,
            Err(error) => return sandbox::send(front, &Admission::Err(error.to_string()), &[]),
        };
        let (Message::Relay(first), files) = sandbox::receive(front)? else { return Ok(()) };
        if let Some(((standing, first), action)) =
            lock(&self.sandbox).as_ref().zip(first).zip(pass.action.clone())
        {
            standing.recorder.started(first, action);
        }
        let mut output = Output::new(&scanner, Transcript::new(&self.session, &pass), files);
        output.relay(Some(front.as_fd()))?;
        let ended = sandbox::receive(front);
        output.drain()?;
        let has_failed = matches!(ended, Ok((Message::Ended { has_failed: true }, _)));
        let advice = self.advice(&pass, has_failed.then(|| output.transcript.tail()).as_deref());
        output.transcript.record(true);
        let is_told = ended.and_then(|_| sandbox::send(front, &advice, &[])).is_ok();
        lock(&self.session).idle();
        if is_told {
            output.relay(None)?;
            output.transcript.record(true);
        }
        Ok(())
    }

    /// Nothing starts before the log says how it runs, and the front has been told that it will.
    fn admit(
        &self,
        front: &UnixStream,
        pass: &Pass,
        launch: Option<Launch>,
        files: Vec<OwnedFd>,
    ) -> Result<Arc<Scanner>, Failure> {
        let (scanner, mut sandbox) = (self.scanner()?, lock(&self.sandbox));
        if launch.is_some() && sandbox.as_ref().is_none_or(Standing::has_ended) {
            *sandbox =
                Some(Standing::start(&self.conversation, self.conversation.setup(self.home.clone())?)?);
        }
        let ran = SandboxRan { action: pass.action.clone(), outside: launch.is_none() };
        lock(&self.session).contents().note_sandbox(Event::SandboxRan(ran))?;
        sandbox::send(front, &Admission::Ok(()), &[])?;
        if let Some((standing, launch)) = sandbox.as_ref().zip(launch) {
            // If the sandbox has just ended, the front finds the command's socket closed.
            let _ = standing.launch(launch, &files);
        }
        Ok(scanner)
    }

    fn scanner(&self) -> Result<Arc<Scanner>, Failure> {
        let (mut session, mut known) = (lock(&self.session), lock(&self.scanner));
        session.contents().current_rules()?;
        let digest = session.setup().digest();
        let scanner = match known.take() {
            Some((own, scanner)) if own == digest => scanner,
            _ => Arc::new(Rulebook::new(session.setup())?.scanner),
        };
        *known = Some((digest, Arc::clone(&scanner)));
        Ok(scanner)
    }

    /// `_failed` is the end of the output of a command that failed.
    fn advice(&self, pass: &Pass, _failed: Option<&str>) -> Advice {
        let sandbox = lock(&self.sandbox);
        let standing = sandbox.as_ref().filter(|_| pass.outside_in.is_none());
        standing.map(|standing| standing.recorder.take_refusals(pass.action.as_ref())).unwrap_or_default()
    }

    fn end(&self) {
        if let Some(Standing { launcher, waiter, .. }) = lock(&self.sandbox).take() {
            launcher.end_sandbox();
            let _ = waiter.join();
        }
        lock(&self.session).idle();
        if !self.conversation.client.is_alive() {
            let _ = std::fs::remove_dir_all(self.home.client(self.conversation.client));
        }
    }
}

impl Standing {
    fn start(conversation: &Conversation, setup: Setup) -> Result<Self, Failure> {
        let sandbox = Sandbox::for_conversation(&setup, conversation.repository.as_deref())?;
        let wanted = setup.config.sandbox.allow_env.clone();
        let mut like = Command::new("commands");
        like.envs(variables(None, &wanted).passed).current_dir("/");
        let mut run = Run::start(setup, sandbox, &like, [(); 3].map(|()| Stdio::null()), SERVICES)?;
        let (launcher, recorder) = (run.confined.launcher()?, run.recorder().clone());
        let waiter = Builder::new().spawn(move || drop(run.wait(None)))?;
        Ok(Self { launcher, recorder, waiter, variables: (std::env::vars_os().collect(), wanted) })
    }

    fn has_ended(&self) -> bool {
        self.waiter.is_finished()
    }

    /// `launch` has all of its front's variables. The sandbox is told how they differ from the first front's.
    fn launch(&self, launch: Launch, files: &[OwnedFd]) -> io::Result<()> {
        let (first, wanted) = &self.variables;
        let own: BTreeMap<_, _> =
            launch.variables.into_iter().filter_map(|(name, value)| Some((name, value?))).collect();
        let gone: Vec<_> = first.keys().filter(|name| !own.contains_key(*name)).cloned().collect();
        let changed = own.into_iter().filter(|(name, value)| first.get(name) != Some(value));
        let changed = variables_among(changed, None, wanted).passed.into_iter();
        let variables =
            changed.map(|(name, value)| (name, Some(value))).chain(gone.into_iter().map(|name| (name, None)));
        let files: Vec<_> = files.iter().map(OwnedFd::as_fd).collect();
        self.launcher.launch(Launch { variables: variables.collect(), ..launch }, &files)
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
