//! Doors inside a sandbox, served from outside it. A hook or a proxy in there only hands its job over,
//! so the log, its key and the rules stay out of reach. Any code inside can do the same, so nothing that
//! it says chooses the rules, the project or the user.

mod git;
mod hook;
mod proxy;
mod rules;

use std::io;
use std::os::unix::net::UnixStream;
use std::process::{Command, ExitStatus, Stdio};
use std::sync::Arc;
use std::time::{Duration, Instant};

pub use git::{GitServer, ask_git};
pub use hook::{ConfinedHook, HOOK_WORDS, HookServer, ask};
pub use proxy::{PROXY, ProxyJob, hand_over};
pub use rules::Setups;
use serde::{Deserialize, Serialize};

use super::git::Repositories;
use super::leftovers::MAX_SET_ASIDE;
use super::{Acceptor, Aftermath, Confined, Recorder, Sandbox, SandboxError, Serve, Serving};
use crate::core::config::{Enclosure, Setup};
use crate::core::log::event::Occupant;
use crate::core::model::SessionId;
use crate::core::session::SessionError;
use crate::core::util::files;
use crate::sandbox;

/// How often the repositories that are not frozen are looked at, while anything runs.
const TAMING: Duration = Duration::from_millis(100);

#[derive(Debug, thiserror::Error)]
pub enum RunError {
    #[error(transparent)]
    Sandbox(#[from] SandboxError),
    #[error(transparent)]
    Session(#[from] SessionError),
}

#[derive(Serialize, Deserialize)]
pub enum Job {
    /// The client's payload follows, up to the end of the stream.
    Hook(serde_json::Value),
    /// With the proxy's three standard streams.
    Proxy(proxy::Invocation),
    /// Likewise.
    Git(serde_json::Value),
}

/// The doors that serve a sandbox. They are above this module, so it is handed them.
#[derive(Clone, Copy)]
pub struct Services {
    pub hook_server: HookServer,
    /// Adds to the sandbox what its commands need of the broker.
    pub broker: fn(&mut Sandbox, &Setup) -> Result<Serve, SandboxError>,
}

/// What serves one sandbox's doors.
struct Outside {
    rules: Setups,
    recorder: Recorder,
    enclosure: Enclosure,
    aftermath: Aftermath,
    hook_server: HookServer,
    git_server: Option<GitServer>,
    hooks: hook::Callers,
    proxies: proxy::Running,
}

/// A confined command whose hooks, proxies and connections are served and recorded. Dropping it ends the
/// command and all that it started.
pub struct Run {
    pub confined: Confined,
    outside: Arc<Outside>,
    acceptors: Vec<Serving>,
    takes_commands: bool,
    has_finished: bool,
}

impl Run {
    /// Every door inside judges by `rules`, which can be just a setup. `command` is as for [`Sandbox::spawn`].
    pub fn start(
        rules: impl Into<Setups>,
        mut sandbox: Sandbox,
        command: &Command,
        streams: [Stdio; 3],
        Services { hook_server, broker }: Services,
    ) -> Result<Self, RunError> {
        let rules: Setups = rules.into();
        let setup = &rules.own;
        for named in &rules.named {
            files::create_folder(&named.log_root()).map_err(SandboxError::from)?;
            sandbox.protect(named);
        }
        // This makes the log's folder, which must be there to be frozen.
        let recorder =
            Recorder::open(setup.clone(), setup.fixed_session().unwrap_or_else(SessionId::random))?;
        let repositories =
            setup.config.task_scope.is_none().then(|| Repositories::before(&setup.places.project));
        sandbox.has_bridge = true;
        let serve = broker(&mut sandbox, setup)?;
        let mut confined = sandbox.spawn(command, streams).inspect_err(|error| recorder.refused(error))?;
        let occupant = Some(if sandbox.takes_commands { Occupant::Commands } else { Occupant::Agent });
        let acceptors = vec![recorder.entered(command, occupant, &mut confined.outer_end, serve)?];
        let enclosure = confined.outer_end.enclosure.clone();
        let outside = Outside {
            rules,
            recorder,
            aftermath: Aftermath::new(&enclosure, repositories, sandbox.takes_commands),
            enclosure,
            hook_server,
            git_server: confined.outer_end.git_server.take(),
            hooks: hook::Callers::new(!sandbox.takes_commands),
            proxies: Default::default(),
        };
        let mut run = Self {
            confined,
            outside: Arc::new(outside),
            acceptors,
            takes_commands: sandbox.takes_commands,
            has_finished: false,
        };
        run.serve().map_err(SandboxError::from)?;
        Ok(run)
    }

    fn serve(&mut self) -> io::Result<()> {
        if let Some(bridge) = self.confined.outer_end.bridge.take() {
            let outside = Arc::clone(&self.outside);
            // A caller that gets no answer refuses.
            let acceptor = Acceptor::start(bridge, move |caller| drop(outside.serve(&caller.into())))?;
            self.acceptors.push(Box::new(acceptor));
        }
        Ok(())
    }

    pub fn recorder(&self) -> &Recorder {
        &self.outside.recorder
    }

    pub fn aftermath(&self) -> &Aftermath {
        &self.outside.aftermath
    }

    /// How the command ended, or `None` if it is still running after `limit`.
    pub fn wait(&mut self, limit: Option<Duration>) -> io::Result<Option<ExitStatus>> {
        let (started, aftermath) = (Instant::now(), self.aftermath().clone());
        loop {
            let left = limit.map(|limit| limit.saturating_sub(started.elapsed()));
            let pause = Some(left.unwrap_or(TAMING).min(TAMING));
            let mut status = self.confined.wait_telling(pause, &mut |left| aftermath.add(left))?;
            if status.is_none() && aftermath.tame() >= MAX_SET_ASIDE && self.takes_commands {
                status = self.confined.kill(&mut |left| aftermath.add(left))?;
            }
            if status.is_some() {
                self.finish(status);
            }
            if status.is_some() || left == pause {
                return Ok(status);
            }
        }
    }

    fn finish(&mut self, status: Option<ExitStatus>) {
        if !std::mem::replace(&mut self.has_finished, true) {
            self.acceptors.clear();
            self.outside.proxies.stop();
            self.outside.recorder.left(status, &self.aftermath().finish());
        }
    }
}

impl Drop for Run {
    fn drop(&mut self) {
        let aftermath = self.aftermath().clone();
        let _ = self.confined.kill(&mut |left| aftermath.add(left));
        self.finish(None);
    }
}

impl Outside {
    fn serve(&self, caller: &UnixStream) -> io::Result<()> {
        match sandbox::receive(caller)? {
            (Job::Hook(hook), _) => hook::serve(self, caller, hook),
            (Job::Proxy(request), streams) => {
                let _servers = self.aftermath.announce();
                proxy::serve(self, caller, request, &streams)
            }
            (Job::Git(job), streams) => {
                let GitServer(serve) = self.git_server.as_ref().ok_or(io::ErrorKind::Unsupported)?;
                sandbox::send(caller, &serve(caller, job, streams)?, &[])
            }
        }
    }
}
