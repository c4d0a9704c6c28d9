//! The only way out of a sandbox's own network. Every address is local in there, so no packet leaves.
//! When a program connects, the kernel stops the call and tells the gateway, which asks an [`Outlet`].

use std::fs::File;
use std::io;
use std::net::{IpAddr, Ipv4Addr, SocketAddr, TcpStream};
use std::os::fd::OwnedFd;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::{Network, system};
use crate::core::model::hosts::{Host, HostClass, hosts_file};
use crate::core::util::paths;
use crate::core::util::paths::layout::Layout;

/// The address of a sandbox in its own network. Some programs look no name up on a machine that has none.
pub const OWN_ADDRESS: Ipv4Addr = Ipv4Addr::new(198, 18, 0, 1);

/// What takes the connections that leave a sandbox.
pub trait Outlet: Send + Sync {
    /// The reply to a DNS query. It must not block.
    fn answer(&self, query: &[u8]) -> Option<Vec<u8>>;
    /// Each attempt has a thread of its own.
    fn connect(&self, attempt: Box<dyn Attempt>);
    /// Whether a port that is listened on inside may be shown on this machine.
    fn may_show(&self, port: u16) -> bool;
    /// A program's call could not be served.
    fn failed(&self, why: &str);
}

/// A TCP connection that a program has asked for, and whose call waits. If this is dropped, the call goes on
/// inside the sandbox's own network.
pub trait Attempt: Send {
    fn destination(&self) -> SocketAddr;
    fn caller(&self) -> Caller;
    /// Whether the program expects its call to wait until the connection is made.
    fn is_blocking(&self) -> bool;
    /// Asks the resolver that the program uses.
    fn ask_resolver(&self, query: &[u8]) -> io::Result<Vec<u8>>;
    /// Lets the call succeed, and gives the other end of the connection.
    fn accept(self: Box<Self>) -> io::Result<TcpStream>;
    fn refuse(self: Box<Self>, error: rustix::io::Errno);
}

/// A process inside, as it is numbered outside, and its socket.
#[derive(Clone, Debug)]
pub struct Caller {
    pub process: u32,
    /// Stands for that process even once its number is another's.
    pub(super) handle: Arc<OwnedFd>,
    pub(super) file: i32,
    pub(super) inode: u64,
}

impl Caller {
    /// Its standard error, unless nobody would read that or a write could block.
    pub fn errors(&self) -> Option<File> {
        system::errors_of(&self.handle)
    }

    pub fn has_socket(&self) -> bool {
        let link = std::fs::read_link(format!("/proc/{}/fd/{}", self.process, self.file));
        link.is_ok_and(|link| link == Path::new(&format!("socket:[{}]", self.inode)))
    }
}

/// Until it is served, a program inside that uses a socket waits.
#[derive(Debug)]
pub struct Gateway {
    /// A connection must suit each: the sandbox's own, and that of any around it.
    pub networks: Vec<Network>,
    pub(super) notices: OwnedFd,
    /// On which the sandbox's first process hands out sockets of its network.
    pub(super) factory: OwnedFd,
    /// Whether the network is that of a sandbox around this one, which answers its DNS queries.
    pub(super) is_joined: bool,
    /// Whether a port that is listened on inside can be reached from this machine.
    pub(super) shows_ports: bool,
    /// The layouts by which to refuse Unix sockets, where Landlock is too old to.
    pub(super) guarded: Vec<Layout>,
}

impl Gateway {
    /// Serves until the sandbox ends. With no outlet, nothing leaves.
    pub fn serve(self, outlet: Option<Arc<dyn Outlet>>) -> io::Result<()> {
        system::serve_gateway(self, outlet)
    }
}

/// The files that make programs inside ask the gateway for every name but this machine's, with their texts.
pub(super) fn name_files() -> Vec<(PathBuf, String)> {
    let own = rustix::system::uname().nodename().to_string_lossy().to_lowercase();
    let is_here = |(address, name): &(IpAddr, Host)| {
        address.is_loopback() && (name.class() == HostClass::Loopback || name.as_str() == own)
    };
    let mut kept: Vec<_> = hosts_file().into_iter().filter(is_here).collect();
    for name in ["localhost", &own].into_iter().filter_map(Host::parse) {
        if kept.iter().all(|(_, known)| *known != name) {
            kept.push((Ipv4Addr::LOCALHOST.into(), name));
        }
    }
    let hosts = kept.iter().map(|(address, name)| format!("{address} {name}\n")).collect();
    let files = [("/etc/resolv.conf", "nameserver 127.0.0.1\n".to_owned()), ("/etc/hosts", hosts)];
    let files = files.into_iter().map(|(path, text)| (paths::real(path.as_ref()), text));
    files.filter(|(path, _)| path.is_file()).collect()
}
