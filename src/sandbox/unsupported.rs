//! A system with no sandbox: whatever asks for one is refused.

use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::process::{Command, ExitCode};

use rustix::net::RecvFlags;

pub const RECEIVING: RecvFlags = RecvFlags::empty();

pub fn keeper(_control: OwnedFd) -> io::Result<Command> {
    Err(io::Error::other("it needs Linux"))
}

pub fn keep() -> ExitCode {
    ExitCode::FAILURE
}

pub fn accept(listener: &OwnedFd) -> rustix::io::Result<OwnedFd> {
    rustix::net::accept(listener)
}

pub fn peer(_stream: &UnixStream) -> Option<u32> {
    None
}

pub fn has_hung_up(_socket: &OwnedFd) -> bool {
    true
}

pub fn sockets() -> Vec<PathBuf> {
    Vec::new()
}

pub fn take_terminal(_terminal: &std::fs::File) {}

pub fn is_from_terminal(_signal: &libc::siginfo_t) -> bool {
    false
}

pub fn is_ignored(_signal: i32) -> bool {
    false
}
