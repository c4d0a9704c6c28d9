//! Keeps a sandbox from the Unix sockets of programs outside, where Landlock is too old to.
//!
//! The threat: an SSH agent or a tmux server opens a socket in a shared folder after the sandbox has started.
//! Checking a call's address and letting it go on would not do, since another thread can change the address,
//! the socket or a link meanwhile. So the gateway makes every connection itself, to the very file that it checked.

use std::collections::VecDeque;
use std::ffi::OsStr;
use std::os::fd::{AsRawFd as _, OwnedFd};
use std::os::unix::ffi::OsStrExt as _;
use std::os::unix::net::{UnixDatagram, UnixStream};
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use rustix::fs::{Mode, OFlags, ResolveFlags, fstat, open, openat2};
use rustix::io::{Errno, Result};
use rustix::net::sockopt::socket_type;
use rustix::net::{AddressFamily, SocketAddrUnix, SocketType, bind, connect, getpeername};

use super::notice::Notice;
use crate::core::util::locked;
use crate::core::util::paths::layout::Layout;
use crate::sandbox::BRIDGE_SOCKET;
use crate::sandbox::linux::sys;

const MAX_KEPT: usize = 1024;
const FILE_ONLY: OFlags = OFlags::PATH.union(OFlags::CLOEXEC);

/// The processes for which this one has connected to a bridge, by the names that it gave their sockets.
static CALLERS: Mutex<VecDeque<(SocketAddrUnix, u32)>> = Mutex::new(VecDeque::new());

pub struct Sockets {
    layouts: Vec<Layout>,
    /// The files at which programs inside have listened. While one is kept open, no other file gets its number.
    own: Mutex<VecDeque<OwnedFd>>,
}

/// The process for which the gateway made a connection to the bridge.
pub fn caller_of(stream: &UnixStream) -> Option<u32> {
    let name = SocketAddrUnix::try_from(getpeername(stream).ok()??).ok()?;
    locked(&CALLERS).iter().find(|(own, _)| *own == name).map(|(_, process)| *process)
}

impl Sockets {
    pub fn new(layouts: Vec<Layout>) -> Self {
        Self { layouts, own: Mutex::default() }
    }

    pub fn note_listener(&self, notice: &Notice) {
        let Ok(file) = sys::socket_file(&notice.socket) else { return };
        let mut own = locked(&self.own);
        own.retain(|file| fstat(file).is_ok_and(|stat| stat.st_nlink > 0));
        own.truncate(MAX_KEPT - 1);
        own.push_front(file);
    }

    pub fn connect(&self, notice: &Notice) -> Result<()> {
        let path = match notice.family() {
            Some((AddressFamily::UNIX, rest)) => rest.split(|byte| *byte == 0).next().unwrap_or_default(),
            _ => &[],
        };
        // Any other address, an abstract one included, means something only in the socket's own network.
        if path.is_empty() {
            return sys::connect(&notice.socket, &notice.address);
        }
        let (file, is_inside) = look_up(notice, OsStr::from_bytes(path).as_ref())?;
        let pinned = PathBuf::from(format!("/proc/self/fd/{}", file.as_raw_fd()));
        let real = pinned.read_link().map_err(|_| Errno::NAMETOOLONG)?;
        let is_stray = !is_inside || self.layouts.iter().any(|layout| layout.shows_stray_socket(&real));
        // A datagram can be sent with no connection, so there is no point in refusing one.
        if is_stray && !self.is_own(&file) && socket_type(&notice.socket)? != SocketType::DGRAM {
            // Programs replace a socket that nobody listens on. This tells without reaching the listener.
            let tried = UnixDatagram::unbound().and_then(|probe| probe.connect(&pinned));
            let is_dead = tried.is_err_and(|error| error.kind() == std::io::ErrorKind::ConnectionRefused);
            return Err(if is_dead { Errno::CONNREFUSED } else { Errno::ACCESS });
        }
        if real == Path::new(BRIDGE_SOCKET) {
            name_caller(notice)?;
        }
        connect(&notice.socket, &SocketAddrUnix::new(pinned)?)
    }

    fn is_own(&self, file: &OwnedFd) -> bool {
        let identity = |file: &OwnedFd| fstat(file).ok().map(|stat| (stat.st_dev, stat.st_ino));
        identity(file).is_some_and(|wanted| locked(&self.own).iter().any(|own| identity(own) == Some(wanted)))
    }
}

/// The file that a path is to the caller, and whether it was found within the caller's own mounts.
fn look_up(notice: &Notice, path: &Path) -> Result<(OwnedFd, bool)> {
    let own = PathBuf::from(format!("/proc/{}", notice.thread));
    if let Ok(rest) = path.strip_prefix("/proc/self/fd") {
        return Ok((open(own.join("fd").join(rest), FILE_ONLY, Mode::empty())?, false));
    }
    let (root, cwd) = (open(own.join("root"), FILE_ONLY, Mode::empty())?, own.join("cwd").read_link());
    let path = cwd.map_err(|_| Errno::NOENT)?.join(path);
    loop {
        match openat2(&root, &path, FILE_ONLY, Mode::empty(), ResolveFlags::IN_ROOT) {
            // Something was moved or mounted meanwhile.
            Err(Errno::AGAIN) => {}
            found => return Ok((found?, true)),
        }
    }
}

/// The bridge asks the kernel who is calling, and would be told of this process. A socket that has a name
/// already is refused, since it could have taken another's.
fn name_caller(notice: &Notice) -> Result<()> {
    let name =
        SocketAddrUnix::new_abstract_name(format!("lodestar-{:032x}", rand::random::<u128>()).as_bytes())?;
    bind(&notice.socket, &name)?;
    let mut callers = locked(&CALLERS);
    callers.truncate(MAX_KEPT - 1);
    callers.push_front((name, notice.process));
    Ok(())
}
