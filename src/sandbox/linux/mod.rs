//! The sandbox on Linux. This program is started again as the *keeper*, which has one thread and so can
//! enter new namespaces. Its child is their *init*: it lays out the file system, gives up every
//! privilege, checks the result, and starts the command. When init ends, the kernel kills all that is left.

mod activity;
mod aliases;
mod apparmor;
mod check;
mod copies;
mod init;
mod keeper;
mod landlock;
mod launched;
mod limits;
mod mounts;
mod network;
mod older;
mod reopen;
mod seccomp;
mod snapshot;
mod sys;
mod usage;
mod watch;

use std::io;
use std::os::fd::{AsRawFd as _, OwnedFd};
use std::os::unix::fs::FileTypeExt as _;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt as _;
use std::path::PathBuf;
use std::process::{Command, Stdio};

pub use keeper::keep;
pub use network::{GUARDS_SOCKETS, errors_of, relay, serve_gateway};
use rustix::net::{RecvFlags, SocketFlags};
pub use sys::{is_ignored, keep_lookups_inside, lead_session, open_terminal};

use crate::core::util::lineage::Process;

pub const RECEIVING: RecvFlags = RecvFlags::CMSG_CLOEXEC;

/// Adds what was being done to an error.
trait Step<T> {
    fn step(self, doing: impl std::fmt::Display) -> io::Result<T>;
}

impl<T, E: std::fmt::Display> Step<T> for Result<T, E> {
    fn step(self, doing: impl std::fmt::Display) -> io::Result<T> {
        self.map_err(|error| io::Error::other(format!("cannot {doing}: {error}")))
    }
}

pub fn keeper(control: OwnedFd) -> io::Result<Command> {
    let mut command = this_program(super::KEEPER, control);
    command.args(landlock::cap());
    Ok(command)
}

/// This program under another name, which finds `file` with [`handed_down`].
fn this_program(name: &str, file: OwnedFd) -> Command {
    let mut command = Command::new(super::THIS_PROGRAM);
    command.arg0(name).arg(file.as_raw_fd().to_string());
    sys::hand_down(&mut command, file);
    command
}

/// Closes all other files but the standard streams. For the start of the process only.
pub fn handed_down() -> io::Result<OwnedFd> {
    let number = std::env::args().nth(1).and_then(|number| number.parse().ok());
    sys::inherit(number.ok_or(io::ErrorKind::InvalidInput)?)
}

/// Starts this program under another name, and as no child of this process: a client that ends a
/// command ends all that descends from it.
pub fn start_apart(name: &str, file: OwnedFd) -> io::Result<()> {
    let mut command = this_program(name, file);
    command.current_dir("/").stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
    sys::orphan(&mut command);
    command.status().map(drop)
}

/// The process that a descriptor stands for, as it is numbered here.
pub fn process_of(descriptor: &OwnedFd) -> Option<Process> {
    let about = std::fs::read_to_string(format!("/proc/self/fdinfo/{}", descriptor.as_raw_fd())).ok()?;
    Process::of(about.lines().find_map(|line| line.strip_prefix("Pid:")?.trim().parse().ok())?)
}

pub fn accept(listener: &OwnedFd) -> rustix::io::Result<OwnedFd> {
    rustix::net::accept_with(listener, SocketFlags::CLOEXEC)
}

/// The process that connected, by the kernel's word and as it is numbered here.
pub fn peer(stream: &UnixStream) -> Option<u32> {
    let process = rustix::net::sockopt::socket_peercred(stream).ok()?.pid.as_raw_pid().try_into().ok()?;
    if process == std::process::id() { network::caller_of(stream) } else { Some(process) }
}

/// Whether the other end has closed, even if some of what it sent is still unread.
pub fn has_hung_up(socket: &OwnedFd) -> bool {
    use rustix::event::{PollFd, PollFlags, Timespec, poll};
    poll(&mut [PollFd::new(socket, PollFlags::RDHUP)], Some(&Timespec::default()))
        .is_ok_and(|ready| ready > 0)
}

/// The files at which programs are listening. A read-only mount does not stop a connection to one.
pub fn sockets() -> Vec<PathBuf> {
    let table = std::fs::read("/proc/net/unix").unwrap_or_default();
    let table = String::from_utf8_lossy(&table);
    let named: std::collections::BTreeSet<_> =
        table.lines().filter_map(|line| line.get(line.find(" /")? + 1..)).collect();
    let is_socket = |path: &&str| std::fs::metadata(path).is_ok_and(|meta| meta.file_type().is_socket());
    named.into_iter().filter(is_socket).map(|path| crate::core::util::paths::real(path.as_ref())).collect()
}

/// Makes this process's group the terminal's foreground again, which a shell inside cannot do for it.
pub fn take_terminal(terminal: &std::fs::File) {
    sys::block_signals();
    let _ = rustix::termios::tcsetpgrp(terminal, rustix::process::getpgrp());
    sys::unblock_signals();
}

/// A terminal signals a whole process group, so the command has had this signal too.
pub fn is_from_terminal(signal: &libc::siginfo_t) -> bool {
    signal.si_code == libc::SI_KERNEL
}

/// A named pipe that only this user can open.
pub fn make_pipe(path: &std::path::Path) -> io::Result<()> {
    Ok(rustix::fs::mkfifoat(rustix::fs::CWD, path, rustix::fs::Mode::RUSR | rustix::fs::Mode::WUSR)?)
}
