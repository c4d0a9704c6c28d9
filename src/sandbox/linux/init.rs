//! The first process of a sandbox.

use std::io::{self, PipeWriter, Read as _, Write as _};
use std::net::{Ipv4Addr, TcpListener};
use std::os::fd::{AsFd as _, OwnedFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::ExitStatusExt as _;
use std::process::{Command, ExitStatus};

use rustix::event::{PollFd, PollFlags, poll};
use rustix::process::{self, DumpableBehavior, Pid, Signal, WaitOptions};
use rustix::thread::{self, CapabilitySet, CapabilitySets};

use super::check::{self, Namespaces};
use super::{Step as _, landlock, mounts, seccomp, sys};
use crate::sandbox::confined::{Plan, Report};
use crate::sandbox::{Network, channel};

const PROXY_VARIABLES: [&str; 3] = ["HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY"];

/// Returns how the command ended.
pub fn run(
    plan: &Plan,
    control: &UnixStream,
    outside: &Namespaces,
    keeper: &mut PipeWriter,
) -> io::Result<ExitStatus> {
    let mut command = Command::new(&plan.program);
    command.args(&plan.arguments).env_clear().envs(plan.variables.iter().cloned());
    sys::unblock_signals_in(&mut command);
    let laid = mounts::lay_out(plan)?;
    let mut sockets: Vec<_> = laid.bridge.into_iter().collect();
    sockets.extend(listen(&plan.network, &mut command)?);
    // It is missing if it lies in a folder that is private.
    let _ = std::fs::create_dir_all(&plan.cwd);
    std::env::set_current_dir(&plan.cwd).step(format_args!("enter {}", plan.cwd.display()))?;
    let inside = Namespaces::own()?;
    drop_privileges().step("give up privileges")?;
    let mut version = 0;
    for layout in plan.within.iter().map(|outer| &outer.layout).chain([&plan.layout]) {
        version = landlock::restrict(layout)?;
    }
    seccomp::restrict().step("filter system calls")?;
    let enforced = check::check(plan, version, inside.apart_from(outside), laid.unruled, laid.unwritable)?;
    let changes = sys::child_signals()?;
    let child = match command.spawn() {
        Ok(child) => Pid::from_child(&child),
        Err(error) => {
            let is_missing = error.kind() == io::ErrorKind::NotFound;
            channel::send(
                control,
                &if is_missing { Report::NotFound } else { Report::NotStarted(error.to_string()) },
                &[],
            )?;
            std::process::exit(1);
        }
    };
    let files: Vec<_> = sockets.iter().map(OwnedFd::as_fd).collect();
    let reported = channel::send(control, &Report::Started(enforced), &files);
    keeper.write_all(&[0])?;
    drop(sockets);
    reported.and_then(|()| supervise(child, control, &changes))
}

/// Brings up a private network's loopback, and opens the broker's sockets on it.
fn listen(network: &Network, command: &mut Command) -> io::Result<Vec<OwnedFd>> {
    if *network == Network::Open {
        return Ok(Vec::new());
    }
    sys::raise_loopback(std::os::unix::net::UnixDatagram::unbound()?).step("bring up the loopback")?;
    let Network::Hosts(_) = network else { return Ok(Vec::new()) };
    let bind = |port| TcpListener::bind((Ipv4Addr::LOCALHOST, port)).step("open the broker's socket");
    let ports: Vec<_> =
        network.loopback_ports().into_iter().map(|(_, port)| bind(port)).collect::<Result<_, _>>()?;
    let proxy = bind(0)?;
    let address = format!("http://{}", proxy.local_addr()?);
    let direct = if network.has_all_loopback() { "" } else { "localhost,127.0.0.1,::1" };
    for (name, value) in
        PROXY_VARIABLES.map(|name| (name, address.as_str())).into_iter().chain([("NO_PROXY", direct)])
    {
        command.env(name, value).env(name.to_lowercase(), value);
    }
    command.env("NODE_USE_ENV_PROXY", "1");
    Ok([proxy].into_iter().chain(ports).map(Into::into).collect())
}

/// Root too is left with only what its files' modes allow.
fn drop_privileges() -> rustix::io::Result<()> {
    for capability in (0..u64::BITS).map(|bit| CapabilitySet::from_bits_retain(1 << bit)) {
        match thread::remove_capability_from_bounding_set(capability) {
            Err(rustix::io::Errno::INVAL) => break,
            other => other?,
        }
    }
    let none = CapabilitySet::empty();
    thread::set_capabilities(None, CapabilitySets { effective: none, permitted: none, inheritable: none })?;
    // Otherwise the command could take this process's socket to the outside, through `/proc`.
    process::set_dumpable_behavior(DumpableBehavior::NotDumpable)?;
    thread::set_no_new_privs(true)
}

/// Reaps orphans and passes signals on, until the command ends or the outside lets go.
fn supervise(child: Pid, mut control: &UnixStream, changes: &OwnedFd) -> io::Result<ExitStatus> {
    loop {
        while let Ok(Some((pid, status))) = process::wait(WaitOptions::NOHANG | WaitOptions::UNTRACED) {
            if pid == child && status.stopped() {
                channel::send(control, &Report::Paused, &[])?;
            } else if pid == child {
                return Ok(ExitStatus::from_raw(status.as_raw()));
            }
        }
        let mut files = [PollFd::new(&control, PollFlags::IN), PollFd::new(changes, PollFlags::IN)];
        rustix::io::retry_on_intr(|| poll(&mut files, None))?;
        let has_word = !files[0].revents().is_empty();
        let _ = rustix::io::read(changes, &mut [0; 1024]);
        let mut signal = [0];
        if has_word && control.read_exact(&mut signal).is_err() {
            return Ok(ExitStatus::from_raw(Signal::KILL.as_raw()));
        }
        if let Some(signal) = Signal::from_named_raw(signal[0].into()) {
            let _ = process::kill_process(child, signal);
        }
    }
}
