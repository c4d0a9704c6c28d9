//! Carries a hook's job out of a sandbox, and tells the client's own hooks from impostors.
//!
//! The threat: any program in the sandbox can connect to the socket and send what a hook would. A forged
//! call gains nothing, since it is only judged. A forged prompt would gain much, since what the user
//! typed is trusted. So a caller is believed about the user only if [`ConfinedHook::speaks_for_client`].

use std::io;
use std::net::Shutdown;
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::sync::{Mutex, MutexGuard, PoisonError};

use serde::de::DeserializeOwned;
use serde_json::Value;

use super::{Job, Outside};
use crate::core::config::{ConfigError, Setup};
use crate::core::model::SessionId;
use crate::core::util::lineage::Process;
use crate::sandbox::{self, BRIDGE_SOCKET};

/// What a shell that a client puts before its hook has in its text.
pub const HOOK_WORDS: &str = "guard hook";

/// Does a hook's job outside: it is given the hook's options, reads the payload and sends the answer.
pub type HookServer = fn(&ConfinedHook, Value, &UnixStream) -> io::Result<()>;

/// Sends a hook's options and payload out of the sandbox, and waits for the answer.
pub fn ask<Answer: DeserializeOwned>(hook: Value, mut payload: &[u8]) -> io::Result<Answer> {
    let mut socket = UnixStream::connect(BRIDGE_SOCKET)?;
    sandbox::send(&socket, &Job::Hook(hook), &[])?;
    io::copy(&mut payload, &mut socket)?;
    socket.shutdown(Shutdown::Write)?;
    Ok(sandbox::receive(&socket)?.0)
}

/// What is known of the processes that have called.
pub struct Callers {
    /// If the client is outside, every caller is the agent's code.
    is_client_inside: bool,
    seen: Mutex<Seen>,
}

impl Callers {
    pub fn new(is_client_inside: bool) -> Self {
        Self { is_client_inside, seen: Mutex::default() }
    }
}

#[derive(Default)]
struct Seen {
    /// What started the first hook, before any code of the agent's had run.
    client: Option<Process>,
    /// The youngest process that has reported on a call, or ended a turn.
    latest: Option<Process>,
}

/// A hook inside a sandbox. The kernel says which process it is, so it cannot claim to be another.
pub struct ConfinedHook<'a> {
    outside: &'a Outside,
    process: Process,
    /// The process itself, or the shell that the client started it through.
    outermost: Process,
}

pub(super) fn serve(outside: &Outside, stream: &UnixStream, hook: Value) -> io::Result<()> {
    let process = sandbox::peer(stream).and_then(Process::of).ok_or(io::ErrorKind::NotFound)?;
    (outside.hook_server)(
        &ConfinedHook { outside, process, outermost: process.with_shells(HOOK_WORDS) },
        hook,
        stream,
    )
}

impl ConfinedHook<'_> {
    fn seen(&self) -> MutexGuard<'_, Seen> {
        self.outside.hooks.seen.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The sandbox's rules, whatever project or config the caller names. The command that announces a hold
    /// runs outside, so it is looked for only in folders that the sandbox cannot write to.
    pub fn setup(&self, named: Option<&Path>) -> Result<Setup, ConfigError> {
        let setup = self.outside.rules.choose(named)?;
        if setup.config.approvals.notify.is_empty() {
            return Ok(setup);
        }
        let start =
            ["/usr/bin/env".to_owned(), format!("PATH={}", self.outside.enclosure.safe_search().display())];
        Ok(setup.adjusted(move |config| {
            let notify = &mut config.approvals.notify;
            notify.splice(..0, start.iter().filter(|_| !notify.is_empty()).cloned().collect::<Vec<_>>());
        }))
    }

    /// The process that started it, for as long as both are there.
    pub fn starter(&self) -> Option<Process> {
        self.outermost.parent().filter(|_| self.process.is_alive())
    }

    /// Whether it can be the client's own hook. Two things must hold.
    ///
    /// Its parent must be the client: the process that started the first hook, before any of the agent's
    /// code had run. That rules out whatever a command starts, whose parent is the command or, once that
    /// has ended, the sandbox's first process. Once the client has gone, the next to start a hook takes
    /// its place, as when a script runs one agent after another.
    ///
    /// A command could still replace itself with a hook, and so be the client's child. The session does
    /// not trust a prompt while a call is open, so the command needs its call closed first: by a report of
    /// its end, or of the turn's. Whoever makes that report is no older than the command. So the caller must
    /// also be younger than the last process that made one.
    ///
    /// This does not stop two commands that run at once, of which the older closes both calls.
    pub fn speaks_for_client(&self) -> bool {
        let (starter, mut seen) = (self.starter(), self.seen());
        seen.client = seen.client.filter(|client| client.is_alive()).or(starter);
        self.outside.hooks.is_client_inside
            && starter.is_some()
            && seen.client == starter
            && seen.latest.is_none_or(|latest| self.outermost.is_younger_than(latest))
    }

    /// Notes which session it reports to, and whether that opens or closes a call.
    pub fn reports(&self, session: &SessionId, is_of_call: bool) {
        self.outside.recorder.follow(session);
        let mut seen = self.seen();
        if is_of_call && seen.latest.is_none_or(|latest| self.outermost.is_younger_than(latest)) {
            seen.latest = Some(self.outermost);
        }
    }
}
