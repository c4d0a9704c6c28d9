//! Drives a [`Relay`] between one agent and its servers, which it starts, feeds and stops.
//!
//! One thread waits on every file at once. A call costs two waits, two reads and two writes, with no
//! hand-over between threads, and an idle driver does not wake.

use std::io;
use std::task::Context;
use std::time::{Duration, Instant};

use super::Launch;
use super::link::{self, Event, Link};
use super::reactor::Reactor;
use super::relay::{Input, Relay, ServerId, Step};
use crate::core::session::SessionError;

/// A peer that has left this much unread is given no more.
pub const MAX_BACKLOG: usize = 16 << 20;
/// Notes beyond this are dropped while nobody reads them.
pub const MAX_UNREAD_NOTES: usize = 1 << 20;
/// How long the last output may take to be read.
pub const LAST_WRITES: Duration = Duration::from_millis(30);
/// How long a server that closed a pipe has to exit, so that its status can be told.
const DYING: Duration = Duration::from_millis(250);
/// The most reads of what a dead server left in a pipe. Its children may still be writing there.
const LAST_READS: usize = 32;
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

/// The agent's side of a driver.
pub trait AgentSide {
    /// Moves what bytes it can, and says whether any moved or anything was heard.
    fn poll(&mut self, context: &mut Context) -> bool;

    fn next_event(&mut self) -> Option<Heard>;

    /// Takes every step that is not for a server.
    fn take(&mut self, step: Step);

    /// While the agent does not read, nothing that would add to its backlog is read either.
    fn has_room(&self) -> bool;

    /// Asked before every wait.
    fn is_over(&mut self, relay: &Relay, now: Instant) -> bool;

    fn wake_at(&self) -> Option<Instant>;

    /// The last step has been taken, and the servers are about to be stopped.
    fn finish(&mut self, failure: Option<&str>, reactor: &mut Reactor);
}

pub enum Heard {
    Input(Input<'static>),
    /// A child of this process may have ended.
    Signal,
}

struct Slot<'a> {
    launch: &'a Launch,
    link: Option<Box<dyn Link>>,
    congested: bool,
    /// When to stop waiting for a server that closed a pipe.
    given_up_at: Option<Instant>,
}

struct Driver<'a, D> {
    relay: Relay,
    agent: D,
    slots: Vec<Slot<'a>>,
    reactor: Reactor,
    now: Instant,
}

/// Serves until the agent's side says that it is over. No server is left running.
pub fn drive(
    relay: Relay,
    agent: impl AgentSide,
    launches: &[Launch],
    reactor: Reactor,
) -> Result<(), ServeError> {
    let slots = launches
        .iter()
        .map(|launch| Slot { launch, link: None, congested: false, given_up_at: None })
        .collect();
    let mut driver = Driver { relay, agent, slots, reactor, now: Instant::now() };
    let outcome = driver.run();
    driver.close(outcome.as_ref().err().map(ToString::to_string).as_deref());
    outcome
}

impl<D: AgentSide> Driver<'_, D> {
    fn run(&mut self) -> Result<(), ServeError> {
        self.take_steps();
        while self.relay.failure().is_none() && !self.agent.is_over(&self.relay, self.now) {
            let wake_at = self.wake_at();
            self.wait(wake_at);
            self.now = Instant::now();
            self.hear_all();
            if wake_at.is_some_and(|at| at <= self.now) {
                self.reap();
                self.feed(Input::Tick);
            }
        }
        self.relay.failure().map_or(Ok(()), |failure| Err(ServeError::NoServer(failure)))
    }

    fn wake_at(&self) -> Option<Instant> {
        let dying = self.slots.iter().filter_map(|slot| slot.given_up_at);
        dying.chain(self.agent.wake_at()).chain(self.relay.wake_at()).min()
    }

    fn wait(&mut self, until: Option<Instant>) {
        let Self { agent, slots, reactor, .. } = self;
        let has_room = agent.has_room();
        reactor.wait(until, |context| {
            let links = slots.iter_mut().filter_map(|slot| slot.link.as_mut());
            links.fold(agent.poll(context), |any, link| link.poll(has_room, context) | any)
        });
    }

    fn hear_all(&mut self) {
        // A remote server's backlog can go without a word.
        (0..self.slots.len()).for_each(|server| self.check_link(ServerId(server)));
        while let Some(heard) = self.agent.next_event() {
            match heard {
                Heard::Input(input) => self.feed(input),
                Heard::Signal => self.reap(),
            }
        }
        (0..self.slots.len()).for_each(|server| self.hear_link(ServerId(server)));
    }

    fn link(&mut self, server: ServerId) -> Option<&mut Box<dyn Link>> {
        self.slots.get_mut(server.0)?.link.as_mut()
    }

    fn hear_link(&mut self, server: ServerId) {
        while let Some(event) = self.link(server).and_then(|link| link.next_event()) {
            match event {
                Event::Line(line) => self.feed(Input::Server(server, line)),
                Event::Diagnostics(text) => self.feed(Input::Diagnostics(server, &text)),
                Event::Streamed(request, line) => self.feed(Input::Streamed(server, request, line)),
                Event::Failed(request, failure) => self.feed(Input::Failed(server, request, failure)),
                Event::Expired => self.feed(Input::Expired(server)),
                Event::Credential(credential) => self.relay.learn_credential(&credential),
                Event::Lost(what) => {
                    self.stop(server);
                    self.feed(Input::Lost(server, &what));
                }
            }
        }
    }

    /// Notices a server that has stopped or started reading, or closed a pipe.
    fn check_link(&mut self, server: ServerId) {
        let Some(slot) = self.slots.get_mut(server.0) else { return };
        let Some(link) = &slot.link else { return };
        if link.is_dying() {
            slot.given_up_at.get_or_insert(self.now + DYING);
        }
        let congested = link.backlog() > MAX_BACKLOG;
        if std::mem::replace(&mut slot.congested, congested) != congested {
            self.relay.handle(Input::Congested(server, congested), self.now);
        }
    }

    /// Reports servers that have ended, after their last words.
    fn reap(&mut self) {
        for server in (0..self.slots.len()).map(ServerId) {
            let is_overdue =
                self.slots.get(server.0).and_then(|slot| slot.given_up_at).is_some_and(|at| at <= self.now);
            let status = self.link(server).and_then(|link| link.status());
            let Some(what) = status.or(is_overdue.then(|| "closed its input or output".to_owned())) else {
                continue;
            };
            self.hear_link(server);
            for _ in 0..LAST_READS {
                if !self.link(server).is_some_and(|link| link.read_remains()) {
                    break;
                }
                self.hear_link(server);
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
        match link::start(slot.launch, Some(self.relay.session_id()), self.reactor.handle()) {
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
                Step::ToServer(server, frame) => {
                    if let Some(Slot { link: Some(link), .. }) = self.slots.get_mut(server.0) {
                        link.send(frame.into_frame(), &|frame| self.relay.label(server, frame));
                    }
                    self.check_link(server);
                }
                Step::Start(server) => self.start(server),
                Step::Stop(server) => self.stop(server),
                step => self.agent.take(step),
            }
        }
    }

    /// The log is sealed first, since the client may not wait for the rest.
    fn close(self, failure: Option<&str>) {
        let Self { relay, mut agent, slots, mut reactor, .. } = self;
        relay.close().for_each(|step| agent.take(step));
        agent.finish(failure, &mut reactor);
        let links = slots.into_iter().filter_map(|slot| slot.link);
        reactor.stop(links.map(|link| link.close()).collect(), GRACE);
    }
}
