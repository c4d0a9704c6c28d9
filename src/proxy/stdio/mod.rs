//! The door for one agent on this process's standard streams.

mod console;

use std::task::Context;
use std::time::{Duration, Instant};

pub use self::console::Console;
use super::driver::{self, AgentSide, Heard, LAST_WRITES, MAX_BACKLOG};
use super::reactor::Reactor;
use super::relay::{Face, Input, Peer, Relay, Step};
use super::{Launch, ServeError};
use crate::core::config::Setup;
use crate::core::model::SessionId;
use crate::core::util::lineage::Process;

/// How a client starts this door.
const COMMANDS: [&str; 2] = ["guard wrap", "guard mcp-proxy"];

/// How long servers may take to start for an agent whose input has ended, but who still reads.
const LINGER_FOR_START: Duration = Duration::from_secs(10);

// Claude Code kills a server half a second after asking it to stop. This, the last writes and the
// servers' grace add up to less.
/// How long answers are still awaited after the agent's input has ended.
const LINGER: Duration = Duration::from_millis(200);

/// Serves one agent until it leaves or a signal comes. No server is left running.
pub fn serve(setup: Setup, face: Face, launches: &[Launch]) -> Result<(), ServeError> {
    let console = Console::take(true)?;
    let conversation = std::env::var("CLAUDE_CODE_SESSION_ID").ok().filter(|id| !id.is_empty());
    let peers = launches.iter().map(|launch| Peer::from(&launch.config)).collect();
    let is_named = conversation.is_some() || setup.fixed_session().is_some();
    let mut relay =
        Relay::open(setup, face, peers, conversation.as_deref().map(SessionId::lossy), Instant::now())?;
    if !is_named {
        relay.session_mut().relatives().join_client(Process::client(&COMMANDS))?;
    }
    let door = Streams { console, has_signal: false, has_just_ended: false, leave_at: None };
    driver::drive(relay, door, launches, Reactor::new()?)
}

struct Streams {
    console: Console,
    has_signal: bool,
    /// Whether the driver has yet to hear that the agent's input has ended.
    has_just_ended: bool,
    leave_at: Option<Instant>,
}

impl AgentSide for Streams {
    fn poll(&mut self, context: &mut Context) -> bool {
        let has_written = self.console.poll_output(context);
        let has_read = self.has_room() && self.console.input.poll(context);
        let is_gone = self.console.input.ended && self.console.output.poll_broken(context);
        self.has_just_ended |= has_read && self.console.input.ended;
        self.has_signal |= self.console.poll_signals(context);
        has_written || has_read || is_gone || self.has_signal
    }

    fn next_event(&mut self) -> Option<Heard> {
        let line = self.console.input.next_line().map(Input::Agent);
        let input = line.or_else(|| std::mem::take(&mut self.has_just_ended).then_some(Input::AgentDone));
        input.map(Heard::Input).or_else(|| std::mem::take(&mut self.has_signal).then_some(Heard::Signal))
    }

    fn take(&mut self, step: Step) {
        match step {
            Step::ToAgent(frame) => self.console.output.send(frame),
            Step::Note(note) => self.console.note(&note),
            _ => {}
        }
    }

    fn has_room(&self) -> bool {
        self.console.output.backlog() < MAX_BACKLOG
    }

    fn is_over(&mut self, relay: &Relay, now: Instant) -> bool {
        if self.console.is_told_to_stop() || self.console.output.broken {
            return true;
        }
        if !self.console.input.ended {
            return false;
        }
        // A script that pipes its requests in has ended its input before the server has started.
        let leave_at = self.leave_at.get_or_insert(now + LINGER_FOR_START);
        if !relay.is_starting() {
            *leave_at = (now + LINGER).min(*leave_at);
        }
        now >= *leave_at || (!relay.is_busy() && self.console.output.backlog() == 0)
    }

    fn wake_at(&self) -> Option<Instant> {
        self.leave_at
    }

    fn finish(&mut self, _: Option<&str>, reactor: &mut Reactor) {
        let deadline = Instant::now() + LAST_WRITES;
        while self.console.has_output() && Instant::now() < deadline {
            reactor.wait(Some(deadline), |context| self.console.poll_output(context));
        }
    }
}
