//! The process that stays just outside a sandbox: it makes the namespaces, watches what is left in them,
//! and ends as the command did.

use std::fs::{self, File};
use std::io::{self, Read as _, Write as _};
use std::os::fd::AsFd as _;
use std::os::unix::net::UnixStream;
use std::os::unix::process::ExitStatusExt as _;
use std::process::{ExitCode, ExitStatus};

use rustix::process::{self, Signal, WaitOptions};
use rustix::thread::{UnshareFlags, move_into_link_name_space};

use super::check::Namespaces;
use super::{Step as _, apparmor, init, sys, watch};
use crate::sandbox::confined::{Plan, Report};
use crate::sandbox::{Enclosure, Network, channel};

const NO_NAMESPACES: &str = "this system does not let you make user namespaces. Allow them to Lodestar: see \
                             `user.max_user_namespaces`, AppArmor, or your container's seccomp profile";

/// The keeper's `main`.
pub fn keep() -> ExitCode {
    sys::block_signals();
    let Ok(control) = super::handed_down().map(UnixStream::from) else {
        return ExitCode::FAILURE;
    };
    match run(&control) {
        Ok(status) => crate::core::util::process::end_as(status),
        Err(error) => {
            let _ = channel::send(&control, &Report::Unavailable(error.to_string()), &[]);
            ExitCode::FAILURE
        }
    }
}

fn run(control: &UnixStream) -> io::Result<ExitStatus> {
    let plan = Plan::receive(control)?;
    let outside = Namespaces::own()?;
    match &plan.within {
        Some(enclosure) => join(enclosure).step("join the sandbox")?,
        None => become_owner().map_err(no_namespaces)?,
    }
    let mut namespaces = UnshareFlags::NEWNS | UnshareFlags::NEWIPC | UnshareFlags::NEWPID;
    namespaces.set(UnshareFlags::NEWNET, plan.network != Network::Open);
    sys::unshare(namespaces).map_err(no_namespaces)?;
    let (mut from_init, mut to_keeper) = io::pipe()?;
    let (mut watch, settler) = watch::Watch::new(&plan)?;
    let Some(init) = sys::fork()? else {
        drop((from_init, watch));
        process::set_parent_process_death_signal(Some(Signal::KILL))?;
        let status = init::run(&plan, control, &outside, &mut to_keeper, settler)?;
        to_keeper.write_all(&status.into_raw().to_le_bytes())?;
        std::process::exit(0);
    };
    drop((to_keeper, settler));
    // Init writes one byte once the command has started, and later how it ended.
    let has_started = from_init.read_exact(&mut [0]).is_ok();
    if has_started && !watch.until(from_init.as_fd(), control) {
        process::kill_process(init, Signal::KILL)?;
    }
    process::waitpid(Some(init), WaitOptions::empty())?;
    if has_started {
        watch.finish(control);
    }
    let mut status = [0; 4];
    let status =
        from_init.read_exact(&mut status).map_or(Signal::KILL.as_raw(), |()| i32::from_le_bytes(status));
    Ok(ExitStatus::from_raw(status))
}

fn no_namespaces(error: io::Error) -> io::Error {
    io::Error::other(apparmor::advice().unwrap_or_else(|| format!("{NO_NAMESPACES} ({error})")))
}

/// Enters a user namespace as the same user, with every privilege over that namespace and none outside.
fn become_owner() -> io::Result<()> {
    let (user, group) = (process::geteuid().as_raw(), process::getegid().as_raw());
    sys::unshare(UnshareFlags::NEWUSER)?;
    fs::write("/proc/self/setgroups", "deny")?;
    fs::write("/proc/self/uid_map", format!("{user} {user} 1"))?;
    fs::write("/proc/self/gid_map", format!("{group} {group} 1"))
}

fn join(Enclosure { keeper, network, .. }: &Enclosure) -> io::Result<()> {
    let names = ["user", "mnt"].into_iter().chain((*network != Network::Open).then_some("net"));
    let files: Vec<_> =
        names.map(|name| File::open(format!("/proc/{}/ns/{name}", keeper.pid))).collect::<Result<_, _>>()?;
    if !keeper.is_alive() {
        return Err(io::Error::other("it has ended"));
    }
    // Its keeper does not see this one's processes, and so is told that there are some.
    let pid = keeper.pid.try_into().ok().and_then(process::Pid::from_raw).ok_or(io::ErrorKind::NotFound)?;
    process::kill_process(pid, Signal::CHILD)?;
    Ok(files.iter().try_for_each(|file| move_into_link_name_space(file.as_fd(), None))?)
}
