//! The ports that programs inside listen on. Each is shown on this machine's loopback while it is open,
//! and to no other machine: a connection from one would be a way out that nobody judged.

use std::collections::{BTreeMap, HashMap};
use std::io;
use std::net::{Ipv4Addr, SocketAddr, TcpListener, TcpStream};
use std::os::fd::{AsRawFd as _, OwnedFd};
use std::sync::Arc;

use rustix::buffer::spare_capacity;
use rustix::event::{Timespec, epoll};
use rustix::io::Errno;
use rustix::net::sockopt::{ipv6_v6only, set_socket_linger};
use rustix::net::{SocketType, connect, getsockname, listen};

use super::attempt::meant_by;
use super::notice::Notice;
use super::{Factory, relay};
use crate::sandbox::linux::sys;
use crate::sandbox::{Acceptor, Outlet};

pub struct Ports {
    factory: Arc<Factory>,
    /// Set if ports are shown.
    outlet: Option<Arc<dyn Outlet>>,
    /// Has each listening socket without keeping it open, and so tells which have been closed.
    watch: OwnedFd,
    /// By the socket's inode.
    listeners: HashMap<u64, Listener>,
    shown: BTreeMap<SocketAddr, Acceptor>,
}

#[derive(Clone, Copy)]
struct Listener {
    address: SocketAddr,
    /// Whether it is on every IPv6 address, and takes IPv4 too.
    is_dual: bool,
    is_shown: bool,
}

impl Listener {
    fn of(socket: &OwnedFd, address: SocketAddr) -> Self {
        let address = SocketAddr::new(address.ip().to_canonical(), address.port());
        Self {
            address,
            is_dual: address.ip().is_unspecified() && ipv6_v6only(socket) == Ok(false),
            is_shown: false,
        }
    }

    fn takes(&self, to: SocketAddr) -> bool {
        let is_wide =
            self.address.ip().is_unspecified() && (self.is_dual || to.is_ipv4() == self.address.is_ipv4());
        self.address == to || (is_wide && to.ip().is_loopback() && to.port() == self.address.port())
    }

    fn on_loopback(self) -> impl Iterator<Item = SocketAddr> {
        let also = self.is_dual.then_some((Ipv4Addr::LOCALHOST, self.address.port()).into());
        also.into_iter().chain([meant_by(self.address)]).filter(|address| address.ip().is_loopback())
    }
}

impl Ports {
    pub(super) fn new(factory: Arc<Factory>, outlet: Option<Arc<dyn Outlet>>) -> io::Result<Self> {
        let watch = epoll::create(epoll::CreateFlags::CLOEXEC)?;
        Ok(Self { factory, outlet, watch, listeners: HashMap::new(), shown: BTreeMap::new() })
    }

    pub fn has_shown(&self) -> bool {
        self.listeners.values().any(|listener| listener.is_shown)
    }

    pub fn is_served_inside(&self, to: SocketAddr) -> bool {
        self.listeners.values().any(|listener| listener.takes(meant_by(to)))
    }

    /// A port that is taken on this machine is taken inside, and one that the kernel is to choose is free in both.
    pub fn bind(&self, notice: Notice, address: SocketAddr) {
        let wanted = Listener::of(&notice.socket, address).on_loopback();
        let wanted = wanted.filter(|address| self.outlet.is_some() && !self.shown.contains_key(address));
        for tried in wanted.map(|address| TcpListener::bind(address).and_then(|free| free.local_addr())) {
            match tried {
                Ok(free) if address.port() == 0 => {
                    if sys::bind(&notice.socket, &notice.address_at(free.port())).is_ok() {
                        return notice.answer(Ok(()));
                    }
                }
                Err(error) if error.kind() == io::ErrorKind::AddrInUse => {
                    return notice.answer(Err(Errno::ADDRINUSE));
                }
                Ok(_) | Err(_) => {}
            }
        }
    }

    /// The port is shown before the call returns, and so before the program can announce it.
    pub fn listen(&mut self, notice: Notice) {
        let socket = &notice.socket;
        let result = listen(socket, notice.backlog).and_then(|()| {
            let (address, inode): (SocketAddr, _) =
                (getsockname(socket)?.try_into()?, rustix::fs::fstat(socket)?.st_ino);
            let is_shown = self.outlet.as_ref().is_some_and(|outlet| outlet.may_show(address.port()));
            if self.listeners.insert(inode, Listener { is_shown, ..Listener::of(socket, address) }).is_none()
            {
                epoll::add(
                    &self.watch,
                    socket,
                    epoll::EventData::new_u64(inode),
                    epoll::EventFlags::empty(),
                )?;
            }
            Ok(())
        });
        self.refresh();
        notice.answer(result);
    }

    /// Forgets the sockets that no longer listen, and shows the ports of the rest.
    pub fn refresh(&mut self) {
        if self.listeners.is_empty() {
            return;
        }
        if let Ok(open) = self.still_listening() {
            self.listeners.retain(|inode, _| open.contains(inode));
        }
        let wanted = self.listeners.values().filter(|one| one.is_shown).flat_map(|one| one.on_loopback());
        let wanted: Vec<_> = wanted.collect();
        self.shown.retain(|address, _| wanted.contains(address));
        for address in wanted {
            // One that is taken outside is tried again at the next look.
            if !self.shown.contains_key(&address) {
                self.shown.extend(self.show(address).map(|acceptor| (address, acceptor)));
            }
        }
    }

    pub fn close(&mut self) {
        self.shown.clear();
    }

    fn still_listening(&self) -> io::Result<Vec<u64>> {
        let watched = std::fs::read_to_string(format!("/proc/self/fdinfo/{}", self.watch.as_raw_fd()))?;
        let inode =
            |line: &str| u64::from_str_radix(line.split_once("data:")?.1.split_whitespace().next()?, 16).ok();
        let mut open: Vec<_> = watched.lines().filter_map(inode).collect();
        let mut shut = Vec::with_capacity(open.len() + 1);
        epoll::wait(&self.watch, spare_capacity(&mut shut), Some(&Timespec::default()))?;
        open.retain(|inode| shut.iter().all(|event| { event.data }.u64() != *inode));
        Ok(open)
    }

    fn show(&self, address: SocketAddr) -> io::Result<Acceptor> {
        let (listener, factory) = (TcpListener::bind(address)?, Arc::clone(&self.factory));
        listen(&listener, libc::SOMAXCONN)?;
        Acceptor::start(listener.into(), move |client| {
            let server = factory.socket(address, SocketType::STREAM);
            match server.and_then(|server| Ok(connect(&server, &address).map(|()| TcpStream::from(server))?))
            {
                Ok(server) => drop(relay(&client.into(), &server)),
                Err(_) => drop(set_socket_linger(&client, Some(std::time::Duration::ZERO))),
            }
        })
    }
}
