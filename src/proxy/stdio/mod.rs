//! Drives a [`Relay`] over this process's standard streams and its servers' pipes.
//!
//! One thread waits on every pipe at once. A call costs two waits, two reads and two writes, with no
//! hand-over between threads, and an idle proxy never wakes.

mod console;
pub(super) mod pipes;

use std::io;
use std::time::{Duration, Instant};

use rustix::event::PollFlags;

use self::console::Console;
use self::pipes::Link;
use super::Launch;
use super::relay::{Face, Input, Peer, Relay, ServerId, Step};
use crate::core::config::Setup;
use crate::core::model::SessionId;
use crate::core::process;
use crate::core::session::SessionError;

/// A peer that has left this much unread is given no more.
const MAX_BACKLOG: usize = 16 << 20;
/// How long a server that closed a pipe has to exit, so that its status can be told.
const DYING: Duration = Duration::from_millis(250);
/// The most reads of what a dead server left in a pipe. Its children may still be writing there.
const LAST_READS: usize = 32;

/// How long servers may take to start for an agent whose input has ended, but who still reads.
const LINGER_FOR_START: Duration = Duration::from_secs(10);

// Claude Code kills a server half a second after asking it to stop. These add up to less.
/// How long answers are still awaited after the agent's input has ended.
const LINGER: Duration = Duration::from_millis(200);
/// How long the last output may take to be read.
const LAST_WRITES: Duration = Duration::from_millis(30);
/// How long servers have to leave on end of input, and again on SIGTERM.
const GRACE: Duration = Duration::from_millis(100);

#[derive(Debug, thiserror::Error)]
pub enum ServeError {
    #[error(transparent)]
    Session(#[from] SessionError),
    #[error("cannot use the standard streams: {0}")]
    Streams(#[from] io::Error),
    #[error("{0}")]
    NoServer(String),
}

#[derive(Clone, Copy)]
enum Source {
    Signals,
    AgentInput,
    AgentOutput,
    /// Nobody is left to read the output.
    AgentGone,
    Notes,
    Input(ServerId),
    Output(ServerId),
    Diagnostics(ServerId),
}

struct Slot<'a> {
    launch: &'a Launch,
    link: Option<Link>,
    congested: bool,
    /// When to stop waiting for a server that closed a pipe.
    given_up_at: Option<Instant>,
}

struct Driver<'a> {
    relay: Relay,
    console: Console,
    slots: Vec<Slot<'a>>,
    now: Instant,
    leave_at: Option<Instant>,
}

/// Serves one agent until it leaves or a signal comes. No server is left running.
pub fn serve(setup: Setup, face: Face, launches: &[Launch]) -> Result<(), ServeError> {
    let (console, now) = (Console::take()?, Instant::now());
    let conversation = std::env::var("CLAUDE_CODE_SESSION_ID").ok().filter(|id| !id.is_empty());
    let peers = launches.iter().map(|launch| Peer::from(&launch.config)).collect();
    let relay = Relay::open(setup, face, peers, conversation.as_deref().map(SessionId::lossy), now)?;
    let slots = launches
        .iter()
        .map(|launch| Slot { launch, link: None, congested: false, given_up_at: None })
        .collect();
    let mut driver = Driver { relay, console, slots, now, leave_at: None };
    let outcome = driver.run();
    driver.close();
    outcome
}

impl Driver<'_> {
    fn run(&mut self) -> Result<(), ServeError> {
        let mut ready = Vec::new();
        self.take_steps();
        while !self.is_over() {
            if let Some(failure) = self.relay.failure() {
                return Err(ServeError::NoServer(failure));
            }
            let wake_at = self.wake_at();
            self.wait(wake_at, &mut ready)?;
            self.now = Instant::now();
            ready.iter().for_each(|&source| self.serve_source(source));
            if wake_at.is_some_and(|at| at <= self.now) {
                self.reap();
                self.feed(Input::Tick);
            }
        }
        Ok(())
    }

    fn is_over(&mut self) -> bool {
        if self.console.is_told_to_stop() || self.console.output.broken {
            return true;
        }
        if !self.console.input.ended {
            return false;
        }
        // A script that pipes its requests in has ended its input before the server has started.
        let leave_at = self.leave_at.get_or_insert(self.now + LINGER_FOR_START);
        if !self.relay.is_starting() {
            *leave_at = (self.now + LINGER).min(*leave_at);
        }
        self.now >= *leave_at || (!self.relay.is_busy() && self.console.output.backlog() == 0)
    }

    fn wake_at(&self) -> Option<Instant> {
        self.slots
            .iter()
            .filter_map(|slot| slot.given_up_at)
            .chain(self.leave_at)
            .chain(self.relay.wake_at())
            .min()
    }

    /// While the agent does not read, nothing that would add to its backlog is read either.
    fn wait(&self, until: Option<Instant>, ready: &mut Vec<Source>) -> io::Result<()> {
        let console = &self.console;
        let has_room = console.output.backlog() < MAX_BACKLOG;
        let own = [
            (Source::AgentOutput, console.output.watched(), PollFlags::OUT),
            (Source::AgentInput, console.input.watched().filter(|_| has_room), PollFlags::IN),
            (Source::AgentGone, console.input.ended.then(|| console.output.file()), PollFlags::empty()),
            (Source::Notes, console.watched_notes(), PollFlags::OUT),
        ];
        let links = self
            .slots
            .iter()
            .enumerate()
            .filter_map(|(index, slot)| Some((ServerId(index), slot.link.as_ref()?)));
        let servers = links.flat_map(|(server, link)| {
            [
                (Source::Input(server), link.input.watched(), PollFlags::OUT),
                (Source::Output(server), link.output.watched().filter(|_| has_room), PollFlags::IN),
                (Source::Diagnostics(server), link.diagnostics.watched(), PollFlags::IN),
            ]
        });
        let signals = (Source::Signals, Some(console.signals()), PollFlags::IN);
        let timeout = until.map(|at| at.saturating_duration_since(self.now));
        pipes::wait(own.into_iter().chain(servers).chain([signals]), timeout, ready)
    }

    fn serve_source(&mut self, source: Source) {
        match source {
            Source::Signals => {
                self.console.clear_signals();
                self.reap();
            }
            Source::AgentInput => self.read_agent(),
            Source::AgentOutput => self.console.output.flush(),
            Source::AgentGone => self.console.output.broken = true,
            Source::Notes => self.console.write_notes(),
            Source::Input(server) => {
                self.link(server).into_iter().for_each(|link| link.input.flush());
                self.check_link(server);
            }
            Source::Output(server) => {
                self.read_output(server);
                self.check_link(server);
            }
            Source::Diagnostics(server) => drop(self.read_diagnostics(server)),
        }
    }

    fn link(&mut self, server: ServerId) -> Option<&mut Link> {
        self.slots.get_mut(server.0)?.link.as_mut()
    }

    fn read_agent(&mut self) {
        self.console.input.fill();
        while let Some(line) = self.console.input.next_line() {
            self.feed(Input::Agent(line));
        }
        if self.console.input.ended {
            self.feed(Input::AgentDone);
        }
    }

    fn read_output(&mut self, server: ServerId) -> bool {
        let filled = self.link(server).is_some_and(|link| link.output.fill());
        while let Some(line) = self.link(server).and_then(|link| link.output.next_line()) {
            self.feed(Input::Server(server, line));
        }
        filled
    }

    fn read_diagnostics(&mut self, server: ServerId) -> bool {
        let Some(link) = self.link(server) else { return false };
        let filled = link.diagnostics.fill();
        let text = link.diagnostics.text();
        self.feed(Input::Diagnostics(server, &text));
        filled
    }

    /// Notices a server that has stopped or started reading, or closed a pipe.
    fn check_link(&mut self, server: ServerId) {
        let Some(slot) = self.slots.get_mut(server.0) else { return };
        let Some(link) = &slot.link else { return };
        if link.output.ended || link.input.broken {
            slot.given_up_at.get_or_insert(self.now + DYING);
        }
        let congested = link.input.backlog() > MAX_BACKLOG;
        if std::mem::replace(&mut slot.congested, congested) != congested {
            self.relay.handle(Input::Congested(server, congested), self.now);
        }
    }

    /// Reports servers that have ended, after their last words.
    fn reap(&mut self) {
        for server in (0..self.slots.len()).map(ServerId) {
            let is_overdue =
                self.slots.get(server.0).and_then(|slot| slot.given_up_at).is_some_and(|at| at <= self.now);
            let status = self.link(server).and_then(|link| link.group.status()).map(process::describe);
            let Some(what) = status.or(is_overdue.then(|| "closed its input or output".to_owned())) else {
                continue;
            };
            for _ in 0..LAST_READS {
                if !(self.read_output(server) | self.read_diagnostics(server)) {
                    break;
                }
            }
            self.stop(server);
            self.feed(Input::Lost(server, &what));
        }
    }

    fn stop(&mut self, server: ServerId) {
        if let Some(slot) = self.slots.get_mut(server.0) {
            (slot.link, slot.congested, slot.given_up_at) = (None, false, None);
        }
    }

    fn start(&mut self, server: ServerId) {
        let Some(slot) = self.slots.get_mut(server.0) else { return };
        match Link::start(slot.launch) {
            Ok(link) => slot.link = Some(link),
            Err(what) => self.relay.handle(Input::Lost(server, &what), self.now),
        }
    }

    fn feed(&mut self, input: Input) {
        self.relay.handle(input, self.now);
        self.take_steps();
    }

    fn take_steps(&mut self) {
        while let Some(step) = self.relay.next_step() {
            match step {
                Step::ToAgent(frame) => self.console.output.send(frame),
                Step::ToServer(server, frame) => {
                    if let Some(link) = self.link(server) {
                        link.input.send(frame);
                    }
                    self.check_link(server);
                }
                Step::Start(server) => self.start(server),
                Step::Stop(server) => self.stop(server),
                Step::Note(note) => self.console.note(&note),
                Step::OnExchange(..) | Step::Settled(..) => {}
            }
        }
    }

    /// The log is sealed first, since the client may not wait for the rest.
    fn close(self) {
        let Self { relay, mut console, slots, .. } = self;
        for step in relay.close() {
            match step {
                Step::ToAgent(frame) => console.output.send(frame),
                Step::Note(note) => console.note(&note),
                Step::ToServer(..)
                | Step::Start(_)
                | Step::Stop(_)
                | Step::OnExchange(..)
                | Step::Settled(..) => {}
            }
        }
        write_last_output(&mut console);
        // Only the input is closed: a server that logs as it leaves must not die of a broken pipe.
        let links = slots.into_iter().filter_map(|slot| slot.link);
        let (groups, _open): (Vec<_>, Vec<_>) =
            links.map(|link| (link.group, (link.output, link.diagnostics))).unzip();
        process::stop(groups, GRACE);
    }
}

fn write_last_output(console: &mut Console) {
    let (deadline, mut ready) = (Instant::now() + LAST_WRITES, Vec::new());
    while let Some(left) = deadline.checked_duration_since(Instant::now()) {
        let files =
            [(Source::AgentOutput, console.output.watched()), (Source::Notes, console.watched_notes())];
        let is_done = files.iter().all(|(_, file)| file.is_none());
        if is_done
            || pipes::wait(files.map(|(tag, file)| (tag, file, PollFlags::OUT)), Some(left), &mut ready)
                .is_err()
        {
            return;
        }
        for source in &ready {
            match source {
                Source::Notes => console.write_notes(),
                _ => console.output.flush(),
            }
        }
    }
}
