//! Starting a command in a sandbox, and holding on to it from outside.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::io;
use std::net::Shutdown;
use std::os::fd::{BorrowedFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use serde::{Deserialize, Serialize};

use super::{
    Enforced, Gateway, INSIDE, Launch, Leftover, Network, Sandbox, SandboxError, channel, gateway, places,
    system,
};
use crate::core::config::Enclosure;
use crate::core::log::event::Limits;
use crate::core::util::lineage::Process;
use crate::core::util::locked;
use crate::core::util::paths;
use crate::core::util::paths::layout::{Access, Layout, Rule};
use crate::core::util::process::Group;
use crate::task::spent::{Spent, Sweeper};

/// All that the keeper is told. None of it is in the keeper's own environment, where a variable such as
/// `LD_PRELOAD` would act before there is a sandbox.
#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Plan {
    pub layout: Layout,
    pub home: PathBuf,
    pub network: Network,
    pub given: Vec<Given>,
    pub has_bridge: bool,
    pub takes_commands: bool,
    pub within: Option<Enclosure>,
    pub limits: Limits,
    pub aliases: Vec<(PathBuf, PathBuf)>,
    pub marks: Option<PathBuf>,
    /// The absent folders of hooks that may be made, until git is told to run hooks from somewhere.
    pub unused_hooks: Vec<PathBuf>,
    pub program: OsString,
    pub arguments: Vec<OsString>,
    pub variables: Vec<(OsString, OsString)>,
    pub cwd: PathBuf,
}

impl Plan {
    fn send(&self, control: &UnixStream) -> io::Result<()> {
        channel::send(control, self, &[])?;
        self.given.iter().try_for_each(|given| channel::send_bytes(control, &given.bytes, &[]))
    }

    #[cfg(target_os = "linux")]
    pub fn receive(control: &UnixStream) -> io::Result<Self> {
        let (mut plan, _): (Self, _) = channel::receive(control)?;
        for given in &mut plan.given {
            given.bytes = channel::receive_bytes(control)?.0.into();
        }
        Ok(plan)
    }

    /// A sandbox with no network of its own has that of the one around it.
    pub fn network_in_force(&self) -> &Network {
        match (&self.network, &self.within) {
            (Network::Open, Some(outer)) => &outer.network,
            (own, _) => own,
        }
    }
}

/// What the sandbox's first process is told once it runs.
#[derive(Debug, Serialize, Deserialize)]
pub(super) enum Order {
    Signal(i32),
    Launch(Launch),
}

/// A read-only file that is there only inside, at each of its paths.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Given {
    pub paths: Vec<PathBuf>,
    /// They follow the plan as they are, since the system's certificates would be most of its JSON.
    #[serde(skip)]
    pub bytes: Arc<Vec<u8>>,
}

#[derive(Debug, Serialize, Deserialize)]
pub(super) enum Report {
    /// With the bridge's socket if there is one, then the gateway's files if there is one.
    Started(Enforced),
    Unavailable(String),
    NotFound,
    NotStarted(String),
    /// The command was stopped, as by Ctrl-Z.
    Paused,
    Left(Leftover),
}

/// The outside end of a sandbox. When this is dropped, or this process dies, everything inside is killed.
#[derive(Debug)]
pub struct OuterEnd {
    pub enforced: Enforced,
    /// The listening socket at [`BRIDGE_SOCKET`](super::BRIDGE_SOCKET).
    pub bridge: Option<OwnedFd>,
    /// Until it is served, no host can be reached.
    pub gateway: Option<Gateway>,
    /// What the broker leaves for the bridge to hand git's jobs to.
    pub git_server: Option<super::bridge::GitServer>,
    pub enclosure: Enclosure,
    /// The variables that the sandbox has set or removed.
    own_variables: Vec<OsString>,
    control: UnixStream,
    _sweeper: Option<Sweeper>,
}

/// A command in a sandbox. Once it has ended or this is dropped, nothing that it started is left.
#[derive(Debug)]
pub struct Confined {
    /// The sandbox's keeper, which has the command's streams and ends as the command does.
    pub child: Child,
    pub outer_end: OuterEnd,
    /// Whether this process stops when the command does, so that its shell takes the terminal back.
    pub pauses_with_command: bool,
    /// Held from taking one of the keeper's reports until it has been passed on.
    hearing: Arc<Mutex<()>>,
}

/// Passes signals to a confined command, from any thread.
pub struct Signaller(UnixStream);

/// Starts commands in a sandbox that [takes them](Sandbox::takes_commands).
pub struct Launcher {
    control: UnixStream,
    own_variables: Vec<OsString>,
    hearing: Arc<Mutex<()>>,
}

impl Sandbox {
    /// `command` only describes what to run: its program, its arguments, its folder, and the variables
    /// set on it. None is inherited.
    pub fn spawn(&self, command: &Command, streams: [Stdio; 3]) -> Result<Confined, SandboxError> {
        let (mut keeper, control) = keeper(streams)?;
        let mut child = keeper.spawn()?;
        drop(keeper);
        match self.start(command, control, child.id()) {
            Ok(outer_end) => {
                Ok(Confined { child, outer_end, pauses_with_command: false, hearing: Arc::default() })
            }
            Err(error) => child.wait().map_err(Into::into).and(Err(error)),
        }
    }

    /// As [`Sandbox::spawn`], in a process group of its own.
    pub fn spawn_group(
        &self,
        command: &Command,
        streams: [Stdio; 3],
    ) -> Result<(Group, OuterEnd), SandboxError> {
        let (mut keeper, control) = keeper(streams)?;
        let group = Group::spawn(&mut keeper)?;
        drop(keeper);
        let outer_end = self.start(command, control, group.child.id())?;
        Ok((group, outer_end))
    }

    fn start(&self, command: &Command, control: UnixStream, keeper: u32) -> Result<OuterEnd, SandboxError> {
        let plan = self.plan(command)?;
        let keeper = Process::of(keeper).ok_or_else(|| io::Error::other("/proc is not mounted"))?;
        plan.send(&control)?;
        let (report, files) = channel::receive(&control)
            .map_err(|error| SandboxError::Unavailable(format!("its keeper ended early ({error})")))?;
        let program = || plan.program.to_string_lossy().into_owned();
        let enforced = match report {
            Report::Started(enforced) => enforced,
            Report::NotFound => return Err(SandboxError::NotFound(program())),
            Report::NotStarted(why) => return Err(SandboxError::NotStarted(program(), why)),
            Report::Unavailable(why) => return Err(SandboxError::Unavailable(why)),
            Report::Paused | Report::Left(_) => return Err(io::Error::other("it never started").into()),
        };
        let mut files = files.into_iter();
        let bridge = self.has_bridge.then(|| files.next()).flatten();
        let gateway = files.next().zip(files.next()).map(|files| self.gateway(&plan, &enforced, files));
        let gateway = match gateway {
            Some(gateway) if !plan.network_in_force().has_broker() => gateway.serve(None).map(|()| None)?,
            gateway => gateway,
        };
        let enclosure = Enclosure { keeper, layout: plan.layout, network: plan.network };
        Ok(OuterEnd {
            enforced,
            bridge,
            gateway,
            git_server: None,
            enclosure,
            own_variables: self.variables.keys().cloned().collect(),
            control,
            _sweeper: self.cache_store.as_deref().map(|store| Spent::within(store).sweep()),
        })
    }

    fn gateway(&self, plan: &Plan, enforced: &Enforced, (notices, factory): (OwnedFd, OwnedFd)) -> Gateway {
        let layouts = self.within.iter().map(|outer| &outer.layout).chain([&plan.layout]);
        let networks = self.within.iter().map(|outer| &outer.network).chain([&plan.network]);
        Gateway {
            networks: networks.cloned().collect(),
            notices,
            factory,
            is_joined: plan.network == Network::Open,
            shows_ports: self.shows_ports || matches!(plan.network_in_force(), Network::Brokered(_)),
            guarded: layouts.filter(|_| enforced.landlock < system::GUARDS_SOCKETS).cloned().collect(),
        }
    }

    fn plan(&self, command: &Command) -> Result<Plan, SandboxError> {
        let cwd = std::path::absolute(command.get_current_dir().unwrap_or(Path::new(".")))?;
        let mut variables: BTreeMap<_, _> =
            command.get_envs().map(|(name, value)| (name.to_owned(), value.map(ToOwned::to_owned))).collect();
        variables.extend(self.variables.clone());
        variables.extend(self.has_bridge.then(|| (INSIDE.into(), Some("1".into()))));
        let mut variables: BTreeMap<_, _> =
            variables.into_iter().filter_map(|(name, value)| Some((name, value?))).collect();
        let mut rules = self.rules.clone();
        // What a command line names is meant to be read, even from a folder that is made private.
        let search = variables.get(OsStr::new("PATH")).map(OsString::as_os_str);
        let program = places::find_program(command.get_program().as_ref(), search, &cwd);
        let named =
            command.get_args().map(|word| cwd.join(word)).filter(|path| path.is_file()).chain(program);
        let named = named.filter(|path| !self.aliases.iter().any(|(_, at)| path.starts_with(at)));
        rules.extend(named.flat_map(places::with_packages).map(|path| Rule { path, access: Access::Kept }));
        rules.extend(self.local_services());
        let mut layout = Layout { cache_store: self.cache_store.clone(), ..Layout::of(&rules) };
        // The copies of git's config need a private folder, and a sandbox around this one has them already.
        if self.within.is_some() || *layout.access("/run".as_ref()) != Access::Empty {
            layout.copied.clear();
        }
        if self.within.is_none() {
            let is_open = |socket: &PathBuf| layout.shows_stray_socket(socket);
            let sockets: Vec<_> = system::sockets().into_iter().filter(is_open).collect();
            layout.layers.extend(sockets.into_iter().map(|path| Rule { path, access: Access::Hidden }));
        }
        let temporary = variables.get(&OsString::from("TMPDIR")).map(|path| paths::real(path.as_ref()));
        if temporary.is_some_and(|path| !matches!(layout.access(&path), Access::Write | Access::Scratch)) {
            variables.insert("TMPDIR".into(), "/tmp".into());
        }
        let name_files = self.network.has_broker().then(gateway::name_files).into_iter().flatten();
        let name_files =
            name_files.map(|(path, text)| Given { paths: vec![path], bytes: Arc::new(text.into()) });
        Ok(Plan {
            layout,
            home: paths::real(&self.places.user_home),
            network: self.network.clone(),
            given: name_files.chain(self.given.iter().cloned()).collect(),
            has_bridge: self.has_bridge,
            takes_commands: self.takes_commands,
            within: self.within.clone(),
            limits: self.limits.or_usual(),
            aliases: self.aliases.clone(),
            marks: self.marks.clone(),
            unused_hooks: self.unused_hooks.iter().filter(|_| self.takes_commands).cloned().collect(),
            program: command.get_program().to_owned(),
            arguments: command.get_args().map(ToOwned::to_owned).collect(),
            variables: variables.into_iter().collect(),
            cwd,
        })
    }
}

/// The command that starts a keeper, and the socket on which it will listen.
fn keeper([stdin, stdout, stderr]: [Stdio; 3]) -> Result<(Command, UnixStream), SandboxError> {
    let (control, far_end) = UnixStream::pair()?;
    let mut keeper = system::keeper(far_end.into())?;
    keeper.env_clear().stdin(stdin).stdout(stdout).stderr(stderr);
    Ok((keeper, control))
}

impl Confined {
    /// How the command ended, or `None` if it is still running after `limit`.
    pub fn wait(&mut self, limit: Option<Duration>) -> io::Result<Option<ExitStatus>> {
        self.wait_telling(limit, &mut |_| {})
    }

    /// As [`Confined::wait`], and `tell` hears at once of each leftover.
    pub fn wait_telling(
        &mut self,
        limit: Option<Duration>,
        tell: &mut dyn FnMut(Leftover),
    ) -> io::Result<Option<ExitStatus>> {
        let deadline = limit.and_then(|limit| Instant::now().checked_add(limit));
        loop {
            let left =
                deadline.and_then(|at| Timespec::try_from(at.saturating_duration_since(Instant::now())).ok());
            match poll(&mut [PollFd::new(&self.outer_end.control, PollFlags::IN)], left.as_ref()) {
                Ok(0) => return Ok(None),
                Err(rustix::io::Errno::INTR) => continue,
                ready => ready?,
            };
            let _hearing = locked(&self.hearing);
            match channel::receive(&self.outer_end.control) {
                Ok((Report::Left(left), _)) => tell(left),
                Ok((Report::Paused, _)) if self.pauses_with_command => {
                    signal_hook::low_level::raise(signal_hook::consts::SIGSTOP)?;
                }
                Ok(_) => {}
                Err(_) => return self.child.wait().map(Some),
            }
        }
    }

    /// Kills everything inside, and waits until it has gone.
    pub fn kill(&mut self, tell: &mut dyn FnMut(Leftover)) -> io::Result<Option<ExitStatus>> {
        self.pauses_with_command = false;
        let _ = self.outer_end.control.shutdown(Shutdown::Write);
        self.wait_telling(None, tell)
    }

    pub fn signaller(&self) -> io::Result<Signaller> {
        self.outer_end.control.try_clone().map(Signaller)
    }

    pub fn launcher(&self) -> io::Result<Launcher> {
        let OuterEnd { control, own_variables, .. } = &self.outer_end;
        let hearing = Arc::clone(&self.hearing);
        Ok(Launcher { control: control.try_clone()?, own_variables: own_variables.clone(), hearing })
    }
}

impl Drop for Confined {
    fn drop(&mut self) {
        let _ = self.kill(&mut drop);
    }
}

impl Signaller {
    /// Does nothing once the command has ended.
    pub fn send(&mut self, signal: i32) {
        let _ = channel::send(&self.0, &Order::Signal(signal), &[]);
    }
}

impl Launcher {
    /// Returns once the thread that waits for the sandbox has passed on all that the keeper has reported. A
    /// command's end comes by another way, and may overtake the report of what it left.
    pub fn catch_up(&self) {
        let has_unread = || {
            let (_hearing, mut control) =
                (locked(&self.hearing), [PollFd::new(&self.control, PollFlags::IN)]);
            poll(&mut control, Some(&Timespec::default())) == Ok(1) && control[0].revents() == PollFlags::IN
        };
        let since = Instant::now();
        while has_unread() && since.elapsed() < Duration::from_secs(1) {
            std::thread::sleep(Duration::from_micros(200));
        }
    }

    /// One thread at a time. The variables that the sandbox has set or removed stay so.
    pub fn launch(&self, mut launch: Launch, files: &[BorrowedFd]) -> io::Result<()> {
        launch.variables.retain(|(name, _)| !self.own_variables.contains(name));
        channel::send(&self.control, &Order::Launch(launch), files)
    }

    pub fn end_sandbox(&self) {
        let _ = self.control.shutdown(Shutdown::Write);
    }
}
