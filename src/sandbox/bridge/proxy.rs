//! A proxy inside a sandbox sends its streams out. A proxy outside serves them, and starts its servers
//! back inside.

use std::ffi::OsString;
use std::io::{self, Read as _};
use std::net::Shutdown;
use std::os::fd::{AsFd as _, OwnedFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::{CommandExt as _, ExitStatusExt as _};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus, Stdio};
use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::time::Duration;

use serde::{Deserialize, Serialize};
use signal_hook::consts::SIGTERM;

use super::{Outside, Setups};
use crate::core::config::{ConfigError, Guest, Project, Setup};
use crate::core::home::Home;
use crate::core::model::{ProjectId, SessionId};
use crate::core::util::process;
use crate::sandbox::{self, BRIDGE_SOCKET};

/// The name under which this program is started again to serve a [`ProxyJob`].
pub const PROXY: &str = "lodestar-proxy";
const CONVERSATION: &str = "CLAUDE_CODE_SESSION_ID";
/// How long the proxies have to seal their logs once the sandbox has ended.
const LAST_WORDS: Duration = Duration::from_secs(5);

#[derive(Serialize, Deserialize)]
pub struct Invocation {
    words: Vec<OsString>,
    cwd: PathBuf,
    variables: Vec<(OsString, OsString)>,
    inherited: Option<Vec<String>>,
}

/// A proxy's job, as the process outside that does it is told it.
#[derive(Serialize, Deserialize)]
pub struct ProxyJob {
    /// The command line that was given inside, which anything there could have written.
    pub words: Vec<OsString>,
    guest: Guest,
    project: PathBuf,
    cwd: PathBuf,
    /// Where its configs were looked for.
    found_in: PathBuf,
    /// The config that is taken as it is. It is frozen, so that is as it was when it was named.
    named: Option<PathBuf>,
    /// The other configs that the operator named.
    others: Vec<PathBuf>,
    log_root: PathBuf,
    project_id: ProjectId,
    session: Option<SessionId>,
}

/// Has this process's command line served from outside, if it is in a sandbox, and tells how that ended.
pub fn hand_over() -> io::Result<Option<ExitStatus>> {
    if !Path::new(BRIDGE_SOCKET).exists() {
        return Ok(None);
    }
    let bridge = UnixStream::connect(BRIDGE_SOCKET)?;
    let (words, variables): (_, Vec<_>) = (std::env::args_os().collect(), std::env::vars_os().collect());
    let text: Vec<_> =
        variables.iter().filter_map(|(name, value)| Some((name.to_str()?, value.to_str()?))).collect();
    let inherited = process::inherited(&text).map(|names| names.into_iter().map(str::to_owned).collect());
    let request =
        super::Job::Proxy(Invocation { words, cwd: std::env::current_dir()?, variables, inherited });
    sandbox::send(&bridge, &request, &[io::stdin().as_fd(), io::stdout().as_fd(), io::stderr().as_fd()])?;
    Ok(Some(ExitStatus::from_raw(sandbox::receive(&bridge)?.0)))
}

/// How many proxies are being served.
#[derive(Default)]
pub struct Running(Mutex<usize>, Condvar);

impl Running {
    fn change(&self, change: impl FnOnce(usize) -> usize) {
        let mut count = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        *count = change(*count);
        self.1.notify_all();
    }

    /// Waits for them all. Each stops by itself when its caller has gone.
    pub fn stop(&self) {
        let count = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        drop(self.1.wait_timeout_while(count, LAST_WORDS, |count| *count > 0));
    }
}

pub fn serve(
    outside: &Outside,
    caller: &UnixStream,
    request: Invocation,
    streams: &[OwnedFd],
) -> io::Result<()> {
    let Invocation { words, cwd, variables, inherited } = request;
    let given = variables.iter().find(|(name, value)| name == CONVERSATION && !value.is_empty());
    let conversation =
        given.map_or_else(|| outside.recorder.session(), |(_, id)| SessionId::lossy(&id.to_string_lossy()));
    outside.recorder.follow(&outside.rules.own.fixed_session().unwrap_or_else(|| conversation.clone()));
    let setup = &outside.rules.own;
    let job = ProxyJob {
        words,
        guest: Guest { enclosure: outside.enclosure.clone(), cwd, variables, inherited },
        project: setup.places.project.clone(),
        cwd: setup.cwd.clone(),
        found_in: setup.project.cwd.clone(),
        named: setup.named.clone(),
        others: outside
            .rules
            .named
            .iter()
            .filter_map(|setup| Some(setup.config_path()?.to_owned()))
            .collect(),
        log_root: setup.log_root(),
        project_id: setup.project_id(),
        session: setup.fixed_session(),
    };
    let (near, far) = UnixStream::pair()?;
    let mut command = Command::new(sandbox::THIS_PROGRAM);
    command
        .arg0(PROXY)
        .env(CONVERSATION, conversation.as_str())
        .env("PATH", outside.enclosure.safe_search())
        .process_group(0);
    let mut proxy = command.stdin(OwnedFd::from(far)).stdout(Stdio::null()).spawn()?;
    drop(command);
    outside.proxies.change(|count| count + 1);
    let ended = std::thread::scope(|scope| {
        // The proxy stops when its end of this closes, as it also does if this process dies.
        scope.spawn(|| {
            let _ = io::copy(&mut &*caller, &mut io::sink());
            near.shutdown(Shutdown::Both)
        });
        let files: Vec<_> = streams.iter().map(OwnedFd::as_fd).collect();
        if sandbox::send(&near, &job, &files).is_err() {
            let _ = near.shutdown(Shutdown::Both);
        }
        let ended = proxy.wait().and_then(|status| sandbox::send(caller, &status.into_raw(), &[]));
        let _ = caller.shutdown(Shutdown::Both);
        ended
    });
    outside.proxies.change(|count| count - 1);
    ended
}

impl ProxyJob {
    /// Reads the job from stdin, and takes its caller's streams for this process's own.
    pub fn take() -> io::Result<Self> {
        let mut parent = UnixStream::from(io::stdin().as_fd().try_clone_to_owned()?);
        let (job, streams) = sandbox::receive(&parent)?;
        let [input, output, diagnostics] = streams.as_slice() else {
            return Err(io::ErrorKind::InvalidInput.into());
        };
        rustix::stdio::dup2_stdin(input)?;
        rustix::stdio::dup2_stdout(output)?;
        rustix::stdio::dup2_stderr(diagnostics)?;
        std::thread::Builder::new().spawn(move || {
            let _ = parent.read_exact(&mut [0]);
            signal_hook::low_level::raise(SIGTERM)
        })?;
        Ok(job)
    }

    /// The rules to serve it by. `named` is the config that its command line gives.
    pub fn setup(self, named: Option<&Path>) -> Result<Setup, ConfigError> {
        let Self { guest, project: root, cwd, others, log_root, project_id, session, .. } = self;
        let home = Home::from_env()?;
        let mut project = Project::around(&self.found_in, &home);
        (project.root, project.cwd) = (root, cwd);
        let own = match self.named {
            Some(path) => Setup::named(home, project, &path)?,
            None => Setup::found(home, project)?,
        };
        let own = own.adjusted(move |config| {
            (config.log_root, config.project_id) = (Some(log_root.clone()), Some(project_id.clone()));
            config.session_id = session.clone();
        });
        let mut setup =
            Setups::with_named(own, &others).choose(named.map(|path| guest.cwd.join(path)).as_deref())?;
        setup.guest = Some(Arc::new(guest));
        Ok(setup)
    }
}
