//! A hook inside a sandbox sends its payload out, and repeats the answer.

use std::io;
use std::net::Shutdown;
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::sync::{Mutex, MutexGuard, PoisonError};

use super::{Outside, Request};
use crate::core::config::{ConfigError, Setup};
use crate::core::lineage::Process;
use crate::core::model::{Refusal, RefusalKind, SessionId};
use crate::core::sandbox::{self, DOOR, INSIDE};
use crate::hooks::{Answer, Caller, HOOK_WORDS, Hook};

/// Answers a client's payload here, or has it answered outside the sandbox that this process is in.
pub fn answer(hook: &Hook, payload: &[u8]) -> Answer {
    let unreachable = |error: io::Error| {
        let reason = format!("the hook cannot reach Lodestar outside the sandbox: {error}");
        Box::new(Refusal::new(RefusalKind::GuardError, reason))
    };
    if std::env::var_os(INSIDE).is_none() {
        // A client may give its hooks a bare environment. In a sandbox the log then cannot be opened.
        match hook.answer_for(None, payload) {
            Err(refusal) if refusal.kind == RefusalKind::GuardError && Path::new(DOOR).exists() => {}
            answer => return answer,
        }
    }
    ask(hook, payload).map_err(unreachable)?
}

fn ask(hook: &Hook, mut payload: &[u8]) -> io::Result<Answer> {
    let mut door = UnixStream::connect(DOOR)?;
    let config = hook.config.as_ref().map(std::path::absolute).transpose()?;
    sandbox::send(&door, &Request::Hook(Hook { config, ..hook.clone() }), &[])?;
    io::copy(&mut payload, &mut door)?;
    door.shutdown(Shutdown::Write)?;
    Ok(sandbox::receive(&door)?.0)
}

/// What is known of the processes that have called.
#[derive(Default)]
pub struct Callers(Mutex<Seen>);

#[derive(Default)]
struct Seen {
    /// What started the first hook, before any code of the agent's had run.
    client: Option<Process>,
    /// The youngest process that has reported on a call.
    latest: Option<Process>,
}

/// A hook as the kernel knows it.
struct Peer<'a> {
    outside: &'a Outside,
    process: Process,
    /// The process itself, or the shell that the client started it through.
    outermost: Process,
}

pub fn serve(outside: &Outside, stream: &UnixStream, hook: &Hook) -> io::Result<()> {
    let process = sandbox::peer(stream).and_then(Process::of).ok_or(io::ErrorKind::NotFound)?;
    let peer = Peer { outside, process, outermost: process.with_shells(HOOK_WORDS) };
    let answer = Hook::payload(stream).and_then(|payload| hook.answer_for(Some(&peer), &payload));
    sandbox::send(stream, &answer, &[])
}

impl Peer<'_> {
    fn seen(&self) -> MutexGuard<'_, Seen> {
        self.outside.hooks.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Caller for Peer<'_> {
    fn setup(&self, named: Option<&Path>) -> Result<Setup, ConfigError> {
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

    fn starter(&self) -> Option<Process> {
        self.outermost.parent().filter(|_| self.process.is_alive())
    }

    /// A command that the client runs for the agent is the client's child too. But it is older than the
    /// hook that reported its end, or it is that hook.
    fn speaks_for_client(&self) -> bool {
        let (starter, mut seen) = (self.starter(), self.seen());
        seen.client = seen.client.filter(|client| client.is_alive()).or(starter);
        starter.is_some()
            && seen.client == starter
            && seen.latest.is_none_or(|latest| self.outermost.is_younger_than(latest))
    }

    fn reports(&self, session: &SessionId, is_of_call: bool) {
        self.outside.recorder.follow(session);
        let mut seen = self.seen();
        if is_of_call && seen.latest.is_none_or(|latest| self.outermost.is_younger_than(latest)) {
            seen.latest = Some(self.outermost);
        }
    }
}
