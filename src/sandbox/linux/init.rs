//! The first process of a sandbox.

use std::io::{self, PipeWriter, Write as _};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::ExitStatusExt as _;
use std::process::{Command, ExitStatus};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::process::{self, DumpableBehavior, Pid, Signal, WaitOptions};
use rustix::thread::{self, CapabilitySet, CapabilitySets};

use super::check::{self, Namespaces};
use super::launched::Launched;
use super::limits::Limiter;
use super::watch::Settler;
use super::{Step as _, aliases, landlock, mounts, network, older, seccomp, sys};
use crate::sandbox::confined::{Order, Plan, Report};
use crate::sandbox::{Enforced, channel};

/// Some clients outlive their conversations, and do not say when one ends. A sandbox in which nothing has
/// run for this long ends by itself.
const LONGEST_EMPTY: Timespec = Timespec { tv_sec: 60 * 60, tv_nsec: 0 };

/// Returns how the command ended.
pub fn run(
    plan: &Plan,
    control: &UnixStream,
    outside: &Namespaces,
    keeper: &mut PipeWriter,
    settler: Settler,
) -> io::Result<ExitStatus> {
    // A static build reads its first random numbers from `/dev`, which is covered while the mounts are made.
    let _seeded = rand::rng();
    let mut command = Command::new(&plan.program);
    command.args(&plan.arguments).env_clear().envs(plan.variables.iter().cloned());
    sys::unblock_signals_in(&mut command);
    let mut limiter = Limiter::new(plan.limits)?;
    older::protect_input().step("keep the standard input from being truncated")?;
    let laid = mounts::lay_out(plan)?;
    aliases::attach(plan)?;
    let mut sockets: Vec<_> = laid.bridge.into_iter().collect();
    network::raise(&plan.network)?;
    // It is missing if it lies in a folder that is private.
    let _ = std::fs::create_dir_all(&plan.cwd);
    std::env::set_current_dir(&plan.cwd).step(format_args!("enter {}", plan.cwd.display()))?;
    let inside = Namespaces::own()?;
    drop_privileges().step("give up privileges")?;
    let mut version = 0;
    for layout in plan.within.iter().map(|outer| &outer.layout).chain([&plan.layout]) {
        version = landlock::restrict(layout)?;
    }
    // A sandbox that takes commands has no agent in it.
    seccomp::restrict(plan.takes_commands).step("filter system calls")?;
    if !plan.takes_commands {
        older::keep_signals_in(version).step("filter signals")?;
    }
    let limits = Some(limiter.watch(laid.unruled.try_clone()?)?);
    let enforced = check::check(plan, version, inside.apart_from(outside), laid.unruled, laid.unwritable)?;
    let enforced = Enforced { limits, ..enforced };
    sockets.extend(network::open_gateway(plan, version)?);
    let changes = sys::child_signals()?;
    let child = match (!plan.takes_commands).then(|| limiter.starting(|| command.spawn())).transpose() {
        Ok(child) => child.as_ref().map(Pid::from_child),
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
    reported.and_then(|()| supervise(child, Launched::new(&command, settler), limiter, control, &changes))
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

/// Reaps orphans, starts commands and passes signals on, until the `first` command ends or the outside lets go.
fn supervise(
    first: Option<Pid>,
    mut launched: Launched,
    mut limiter: Limiter,
    control: &UnixStream,
    changes: &OwnedFd,
) -> io::Result<ExitStatus> {
    loop {
        if let Some(notice) = limiter.look(first).filter(|notice| !launched.tell(notice)) {
            notice.print();
        }
        let is_empty = loop {
            match process::wait(WaitOptions::NOHANG | WaitOptions::UNTRACED) {
                Ok(Some((pid, status))) => match (Some(pid) == first, status.stopped()) {
                    (true, true) => channel::send(control, &Report::Paused, &[])?,
                    (true, false) => return Ok(ExitStatus::from_raw(status.as_raw())),
                    (false, true) => {}
                    (false, false) => launched.ended(pid, status.as_raw()),
                },
                other => break other.is_err(),
            }
        };
        let files = [control.as_fd(), changes.as_fd()].into_iter().chain(launched.callers().map(AsFd::as_fd));
        let mut files: Vec<_> = files.map(|file| PollFd::from_borrowed_fd(file, PollFlags::IN)).collect();
        let pause = if is_empty { LONGEST_EMPTY } else { limiter.pause() };
        if rustix::io::retry_on_intr(|| poll(&mut files, Some(&pause)))? == 0 && is_empty {
            return Ok(ExitStatus::default());
        }
        let ready: Vec<_> = files.iter().map(|file| !file.revents().is_empty()).collect();
        let [has_order, _, callers @ ..] = ready.as_slice() else { continue };
        let _ = rustix::io::read(changes, &mut [0; 1024]);
        launched.pass_signals_on(callers);
        match has_order.then(|| channel::receive(control)) {
            Some(Ok((Order::Launch(launch), files))) => limiter.starting(|| launched.start(&launch, files)),
            Some(Ok((Order::Signal(number), _))) => {
                let _ =
                    first.zip(Signal::from_named_raw(number)).map(|(pid, it)| process::kill_process(pid, it));
            }
            Some(Err(_)) => return Ok(ExitStatus::from_raw(Signal::KILL.as_raw())),
            None => {}
        }
    }
}
