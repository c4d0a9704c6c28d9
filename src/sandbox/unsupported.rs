//! A system with no sandbox: whatever asks for one is refused.

use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::process::{Command, ExitCode};

use rustix::net::RecvFlags;

pub const RECEIVING: RecvFlags = RecvFlags::empty();

pub const GUARDS_SOCKETS: u32 = 0;

pub fn serve_gateway(_: super::Gateway, _: Option<std::sync::Arc<dyn super::Outlet>>) -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}

pub fn errors_of(_process: &OwnedFd) -> Option<std::fs::File> {
    None
}

pub fn relay(_client: &std::net::TcpStream, _server: &std::net::TcpStream) -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}

pub fn keeper(_control: OwnedFd) -> io::Result<Command> {
    Err(unsupported())
}

pub fn handed_down() -> io::Result<OwnedFd> {
    Err(unsupported())
}

pub fn make_pipe(_path: &std::path::Path) -> io::Result<()> {
    Err(unsupported())
}

pub fn start_apart(_name: &str, _file: OwnedFd) -> io::Result<()> {
    Err(unsupported())
}

pub fn open_terminal(_like: std::os::fd::BorrowedFd) -> io::Result<(OwnedFd, OwnedFd)> {
    Err(unsupported())
}

pub fn lead_session(_command: &mut Command, _terminal: Option<OwnedFd>) {}

pub fn process_of(_descriptor: &OwnedFd) -> Option<crate::core::util::lineage::Process> {
    None
}

fn unsupported() -> io::Error {
    io::Error::other("it needs Linux")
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

pub fn keep_lookups_inside() {}
