//! The door for one agent on this process's standard streams.

mod console;

use std::os::fd::BorrowedFd;
use std::time::{Duration, Instant};

use rustix::event::PollFlags;

use self::console::Console;
use super::driver::{self, Door, Heard, LAST_WRITES, MAX_BACKLOG};
use super::relay::{Face, Input, Peer, Relay, Step};
use super::{Launch, ServeError, pipes};
use crate::core::config::Setup;
use crate::core::model::SessionId;

/// How long servers may take to start for an agent whose input has ended, but who still reads.
const LINGER_FOR_START: Duration = Duration::from_secs(10);

// Claude Code kills a server half a second after asking it to stop. This, the last writes and the
// servers' grace add up to less.
/// How long answers are still awaited after the agent's input has ended.
const LINGER: Duration = Duration::from_millis(200);

/// Serves one agent until it leaves or a signal comes. No server is left running.
pub fn serve(setup: Setup, face: Face, launches: &[Launch]) -> Result<(), ServeError> {
    let console = Console::take()?;
    let conversation = std::env::var("CLAUDE_CODE_SESSION_ID").ok().filter(|id| !id.is_empty());
    let peers = launches.iter().map(|launch| Peer::from(&launch.config)).collect();
    let relay =
        Relay::open(setup, face, peers, conversation.as_deref().map(SessionId::lossy), Instant::now())?;
    driver::drive(relay, Streams { console, news: None, leave_at: None }, launches)
}

#[derive(Clone, Copy)]
enum Source {
    Signals,
    AgentInput,
    AgentOutput,
    /// Nobody is left to read the output.
    AgentGone,
    Notes,
}

struct Streams {
    console: Console,
    /// What to tell the driver once the agent's lines have been read.
    news: Option<Heard>,
    leave_at: Option<Instant>,
}

impl Door for Streams {
    type Source = Source;

    fn watched(&self) -> impl Iterator<Item = (Source, Option<BorrowedFd<'_>>, PollFlags)> {
        let console = &self.console;
        [
            (Source::AgentOutput, console.output.watched(), PollFlags::OUT),
            (Source::AgentInput, console.input.watched().filter(|_| self.has_room()), PollFlags::IN),
            (Source::AgentGone, console.input.ended.then(|| console.output.file()), PollFlags::empty()),
            (Source::Notes, console.watched_notes(), PollFlags::OUT),
            (Source::Signals, Some(console.signals()), PollFlags::IN),
        ]
        .into_iter()
    }

    fn serve(&mut self, source: Source) {
        match source {
            Source::Signals => {
                self.console.clear_signals();
                self.news = Some(Heard::Signal);
            }
            Source::AgentInput => {
                self.console.input.fill();
                self.news = self.console.input.ended.then_some(Heard::Input(Input::AgentDone));
            }
            Source::AgentOutput => self.console.output.flush(),
            Source::AgentGone => self.console.output.broken = true,
            Source::Notes => self.console.write_notes(),
        }
    }

    fn next_event(&mut self) -> Option<Heard> {
        self.console
            .input
            .next_line()
            .map(|line| Heard::Input(Input::Agent(line)))
            .or_else(|| self.news.take())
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

    fn finish(&mut self, _: Option<&str>) {
        let (deadline, mut ready) = (Instant::now() + LAST_WRITES, Vec::new());
        while let Some(left) = deadline.checked_duration_since(Instant::now()) {
            let console = &self.console;
            let files =
                [(Source::AgentOutput, console.output.watched()), (Source::Notes, console.watched_notes())];
            let is_done = files.iter().all(|(_, file)| file.is_none());
            if is_done
                || pipes::wait(files.map(|(tag, file)| (tag, file, PollFlags::OUT)), Some(left), &mut ready)
                    .is_err()
            {
                return;
            }
            ready.iter().for_each(|&source| self.serve(source));
        }
    }
}
