//! Child processes that cannot outlive this one, and the other things that differ between systems.

use std::collections::HashSet;
use std::io;
use std::os::fd::AsFd;
use std::os::unix::process::{CommandExt as _, ExitStatusExt as _};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use rustix::fs::{OFlags, fcntl_getfl, fcntl_setfl};
use rustix::process::{Pid, Resource, Rlimit, Signal, kill_process_group, setrlimit};

/// Waits for its input to close, which the kernel does however this process dies, and then ends
/// its own process group.
const WARDEN: &str = "trap '' HUP INT TERM; read -r _; kill -s TERM 0; sleep 0.2; kill -s KILL 0";
const EXIT_POLL: Duration = Duration::from_millis(1);

/// Starts a chore that outlives this process, and that nobody waits for or hears from.
pub fn start_unattended(command: &mut Command) {
    // A client waits for whatever holds its hook's output open.
    command
        .stdin(Stdio::null())
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .process_group(0)
        .current_dir("/");
    let _ = command.spawn().and_then(|mut child| std::thread::Builder::new().spawn(move || child.wait()));
}

/// A command and everything that it starts. Dropping this kills them all, and so does this
/// process's death, even by SIGKILL. A descendant that leaves the process group is not followed.
pub struct Group {
    pub child: Child,
    /// The group's leader. Until it is reaped, the group's id cannot pass to a stranger.
    warden: Child,
    /// Whatever must last as long as the command does.
    pub keeps: Option<Box<dyn Send>>,
}

impl Group {
    pub fn spawn(command: &mut Command) -> io::Result<Self> {
        let mut warden = Command::new("/bin/sh");
        warden.args(["-c", WARDEN, "lodestar-warden"]).env_clear().process_group(0);
        let mut warden =
            (warden.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn())
                .map_err(|error| io::Error::other(format!("/bin/sh, which watches over it: {error}")))?;
        match command.process_group(Pid::from_child(&warden).as_raw_pid()).spawn() {
            Ok(child) => Ok(Self { child, warden, keeps: None }),
            Err(error) => {
                kill_and_reap(&mut warden);
                Err(error)
            }
        }
    }

    /// How the command itself ended, if it has.
    pub fn status(&mut self) -> Option<ExitStatus> {
        self.child.try_wait().ok().flatten()
    }

    /// Fails only when nothing is left to signal.
    fn signal(&self, signal: Signal) {
        let _ = kill_process_group(Pid::from_child(&self.warden), signal);
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        self.signal(Signal::KILL);
        kill_and_reap(&mut self.child);
        kill_and_reap(&mut self.warden);
    }
}

fn kill_and_reap(child: &mut Child) {
    let _ = child.kill().and_then(|()| child.wait());
}

/// Something that has been asked to end. Dropping it ends it by force.
pub trait Leaving {
    fn has_left(&mut self) -> bool;

    /// Asks again, more firmly.
    fn hurry(&self) {}
}

impl Leaving for Group {
    fn has_left(&mut self) -> bool {
        self.status().is_some()
    }

    fn hurry(&self) {
        self.signal(Signal::TERM);
    }
}

/// Ends commands whose input has been closed: each gets `grace` to leave, then SIGTERM and `grace`
/// again, then SIGKILL. `pause` passes the time.
pub fn stop(mut leavers: Vec<Box<dyn Leaving>>, grace: Duration, mut pause: impl FnMut(Duration)) {
    for _ in 0..2 {
        let deadline = Instant::now() + grace;
        while leavers.iter_mut().any(|leaver| !leaver.has_left()) && Instant::now() < deadline {
            pause(EXIT_POLL);
        }
        leavers.iter().for_each(|leaver| leaver.hurry());
    }
}

/// `exited with status 3`, `was killed by signal 9`.
pub fn describe(status: ExitStatus) -> String {
    match (status.code(), status.signal()) {
        (Some(code), _) => format!("exited with status {code}"),
        (None, signal) => format!("was killed by signal {}", signal.unwrap_or_default()),
    }
}

/// Ends this process as another ended, so that a shell sees its exit code or its signal.
pub fn end_as(status: ExitStatus) -> ! {
    if let Some(signal) = status.signal() {
        let _ = setrlimit(Resource::Core, Rlimit { current: Some(0), maximum: Some(0) });
        let _ = signal_hook::low_level::emulate_default_handler(signal);
    }
    std::process::exit(status.code().unwrap_or(128 + status.signal().unwrap_or_default()))
}

/// Sets whether reads and writes wait, and returns whether they did.
pub fn set_blocking(file: impl AsFd, blocking: bool) -> io::Result<bool> {
    let flags = fcntl_getfl(&file)?;
    fcntl_setfl(&file, if blocking { flags - OFlags::NONBLOCK } else { flags | OFlags::NONBLOCK })?;
    Ok(!flags.contains(OFlags::NONBLOCK))
}

/// Lets a pipe carry a large message in a few turns rather than dozens. The room is charged to the
/// user, so this is for pipes that have shown a need. Where it cannot be done, they are only slower.
pub fn widen_pipe(pipe: impl AsFd) {
    #[cfg(target_os = "linux")]
    let _ = rustix::pipe::fcntl_setpipe_size(pipe, 1 << 20);
    #[cfg(not(target_os = "linux"))]
    let _ = pipe;
}

/// Raises the limit on open files from the usual 1,024 or 256, as far as the system lets a user.
pub fn allow_many_files() {
    use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
    let Rlimit { current: Some(current), maximum } = getrlimit(Resource::Nofile) else { return };
    // macOS reports no maximum, and refuses more than the second.
    let wishes = [65_536, 10_240].into_iter().map(|wish| maximum.map_or(wish, |most| most.min(wish)));
    let raise = |wish| setrlimit(Resource::Nofile, Rlimit { current: Some(wish), maximum }).is_ok();
    let _ = wishes.filter(|&wish| wish > current).any(raise);
}

/// Which of `variables` the parent process was itself started with, value and all. The rest it set
/// for this process in particular. `None` where the system does not tell.
pub fn inherited<'a>(variables: &[(&'a str, &str)]) -> Option<HashSet<&'a str>> {
    let block = std::fs::read(format!("/proc/{}/environ", std::os::unix::process::parent_id())).ok()?;
    let is_there = |name: &str, value: &str| {
        let entry = format!("{name}={value}");
        block.split(|&byte| byte == 0).any(|own| own == entry.as_bytes())
    };
    Some(variables.iter().filter(|(name, value)| is_there(name, value)).map(|&(name, _)| name).collect())
}
