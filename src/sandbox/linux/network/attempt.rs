//! Carrying out a program's `connect` for it, to a socket that the gateway holds.

use std::fs::File;
use std::io::{self, IsTerminal as _};
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr, TcpListener, TcpStream, UdpSocket};
use std::os::fd::OwnedFd;
use std::sync::Arc;
use std::time::Duration;

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::fs::{FileType, OFlags, fcntl_getfl, fstat};
use rustix::io::Errno;
use rustix::net::sockopt::{
    Timeout, set_ipv6_freebind, set_socket_reuseaddr, set_socket_timeout, socket_domain,
};
use rustix::net::{AddressFamily, SocketType, bind, getsockname, listen};
use rustix::process::{PidfdGetfdFlags, pidfd_getfd};

use super::notice::Notice;
use super::{RESOLVER, Served};
use crate::core::util::locked;
use crate::sandbox::linux::sys;
use crate::sandbox::{Attempt, Caller};

/// Far longer than a packet takes over the loopback.
const PATIENCE: Duration = Duration::from_secs(2);

pub struct Connecting {
    served: Arc<Served>,
    /// Until it is answered.
    notice: Option<Notice>,
    destination: SocketAddr,
    caller: Caller,
}

impl Connecting {
    pub(super) fn new(served: Arc<Served>, notice: Notice, destination: SocketAddr) -> Self {
        let inode = fstat(&notice.socket).map_or(0, |stat| stat.st_ino);
        let caller =
            Caller { process: notice.process, handle: Arc::clone(&notice.handle), file: notice.file, inode };
        Self { served, notice: Some(notice), destination: meant_by(destination), caller }
    }

    /// At the destination itself if that is free, so that the program finds its peer to be the one it asked for.
    fn listener(&self) -> io::Result<TcpListener> {
        let at = |port| {
            let socket = self.served.factory.socket(self.destination, SocketType::STREAM)?;
            set_socket_reuseaddr(&socket, true)?;
            set_socket_timeout(&socket, Timeout::Recv, Some(PATIENCE))?;
            if self.destination.is_ipv6() {
                set_ipv6_freebind(&socket, true)?;
            }
            bind(&socket, &SocketAddr::new(self.destination.ip(), port))?;
            listen(&socket, 16)?;
            Ok(socket.into())
        };
        at(self.destination.port()).or_else(|_: io::Error| at(0))
    }

    /// What the call comes to, and the other end of its socket.
    fn pair(&self, notice: &Notice) -> io::Result<(Result<(), Errno>, TcpStream)> {
        let _alone = locked(&self.served.pairing);
        let listener = self.listener()?;
        let result = match sys::connect(&notice.socket, &notice.address_at(listener.local_addr()?.port())) {
            Err(error) if error != Errno::INPROGRESS => return Err(error.into()),
            result => result,
        };
        let source = SocketAddr::try_from(getsockname(&notice.socket)?)?;
        loop {
            let (stream, peer) = listener.accept()?;
            if (peer.ip(), peer.port()) == (source.ip().to_canonical(), source.port()) {
                stream.set_read_timeout(None)?;
                return Ok((result, stream));
            }
        }
    }
}

/// Only a file that takes text is given, since a write from outside has the user's rights.
pub fn errors_of(process: &OwnedFd) -> Option<File> {
    let errors = File::from(pidfd_getfd(process, 2, PidfdGetfdFlags::empty()).ok()?);
    let takes_text = match FileType::from_raw_mode(fstat(&errors).ok()?.st_mode) {
        FileType::Fifo | FileType::RegularFile => true,
        FileType::Socket => socket_domain(&errors) == Ok(AddressFamily::UNIX),
        _ => errors.is_terminal(),
    };
    let mut files = [PollFd::new(&errors, PollFlags::OUT)];
    let has_room =
        poll(&mut files, Some(&Timespec::default())).is_ok() && files[0].revents() == PollFlags::OUT;
    (takes_text && has_room).then_some(errors)
}

/// The kernel takes an address of zeros for the loopback's.
pub fn meant_by(address: SocketAddr) -> SocketAddr {
    match address {
        _ if !address.ip().is_unspecified() => address,
        SocketAddr::V4(_) => (Ipv4Addr::LOCALHOST, address.port()).into(),
        SocketAddr::V6(_) => (Ipv6Addr::LOCALHOST, address.port()).into(),
    }
}

impl Attempt for Connecting {
    fn destination(&self) -> SocketAddr {
        self.destination
    }

    fn caller(&self) -> Caller {
        self.caller.clone()
    }

    fn is_blocking(&self) -> bool {
        let flags = self.notice.as_ref().and_then(|notice| fcntl_getfl(&notice.socket).ok());
        flags.is_some_and(|flags| !flags.contains(OFlags::NONBLOCK))
    }

    fn ask_resolver(&self, query: &[u8]) -> io::Result<Vec<u8>> {
        let socket = UdpSocket::from(self.served.factory.socket(RESOLVER, SocketType::DGRAM)?);
        socket.set_read_timeout(Some(PATIENCE))?;
        socket.connect(RESOLVER)?;
        socket.send(query)?;
        let mut reply = vec![0; 1500];
        let length = socket.recv(&mut reply)?;
        reply.truncate(length);
        Ok(reply)
    }

    fn accept(mut self: Box<Self>) -> io::Result<TcpStream> {
        let notice = self.notice.take().ok_or(io::ErrorKind::NotConnected)?;
        let paired = self.pair(&notice);
        notice.answer(match &paired {
            Ok((result, _)) => *result,
            Err(error) => Err(Errno::from_io_error(error).unwrap_or(Errno::NETUNREACH)),
        });
        paired.map(|(_, stream)| stream)
    }

    fn refuse(mut self: Box<Self>, error: Errno) {
        self.notice.take().into_iter().for_each(|notice| notice.answer(Err(error)));
    }
}

impl Drop for Connecting {
    fn drop(&mut self) {
        self.notice.take().into_iter().for_each(|notice| self.served.connect_inside(notice));
    }
}
