//! A sandbox's own network, and the gateway that serves it from outside.
//!
//! The network namespace is what confines: it has no device but a loopback, and no socket of the machine's
//! own network is ever handed into it. The calls that the gateway is told of only open ways out, each to the
//! address that was read once and judged. A program that changes the address meanwhile gains nothing.

mod attempt;
mod notice;
mod ports;
mod relay;
mod routes;
mod sockets;

use std::io;
use std::net::{Ipv4Addr, SocketAddr, UdpSocket};
use std::os::fd::{AsFd as _, OwnedFd};
use std::os::unix::net::UnixStream;
use std::sync::{Arc, Mutex};
use std::thread::Builder;

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::Errno;
use rustix::net::{AddressFamily, SocketFlags, SocketType, socket_with};

use self::attempt::Connecting;
pub use self::attempt::errors_of;
use self::notice::{Kind, Notice};
use self::ports::Ports;
pub use self::relay::relay;
use self::sockets::Sockets;
pub use self::sockets::caller_of;
use super::{Step as _, seccomp, sys};
use crate::core::util::locked;
use crate::core::util::process::allow_many_files;
use crate::sandbox::confined::Plan;
use crate::sandbox::{Gateway, Network, Outlet, channel};

/// From this version, Landlock keeps a sandbox from the Unix sockets of programs outside.
pub const GUARDS_SOCKETS: u32 = 9;
/// Further calls fail at once, so that code inside cannot use up the threads outside.
const MAX_CONNECTIONS: usize = 4096;
/// How long a port stays taken outside after its server has gone.
const PORTS_CHECKED: Timespec = Timespec { tv_sec: 0, tv_nsec: 50_000_000 };
const RESOLVER: SocketAddr = SocketAddr::new(std::net::IpAddr::V4(Ipv4Addr::LOCALHOST), 53);

/// Brings up a new network. For the sandbox's first process, while it has its privileges.
pub fn raise(network: &Network) -> io::Result<()> {
    if *network != Network::Open {
        sys::raise_loopback(std::os::unix::net::UnixDatagram::unbound()?).step("bring up the loopback")?;
    }
    if network.has_broker() { routes::make_all_local().step("route the sandbox's network") } else { Ok(()) }
}

/// The files of the gateway, if the sandbox needs one. For its first process, once that is confined.
pub fn open_gateway(plan: &Plan, landlock: u32) -> io::Result<Vec<OwnedFd>> {
    let network = plan.network_in_force();
    if !network.has_broker() && (*network == Network::Open || landlock >= GUARDS_SOCKETS) {
        return Ok(Vec::new());
    }
    let notices = seccomp::notify().step(
        "watch its connections, as where something around Lodestar does so already; `--network open` needs no watch",
    )?;
    let (near, far) = UnixStream::pair()?;
    Builder::new().spawn(move || Factory::serve(&near))?;
    Ok(vec![notices, far.into()])
}

/// Gives sockets of the sandbox's network, which a process with threads cannot enter.
struct Factory(Mutex<UnixStream>);

impl Factory {
    fn serve(outside: &UnixStream) -> io::Result<()> {
        loop {
            let ((is_v6, is_stream), _) = channel::receive(outside)?;
            let family = if is_v6 { AddressFamily::INET6 } else { AddressFamily::INET };
            let kind = if is_stream { SocketType::STREAM } else { SocketType::DGRAM };
            let socket = socket_with(family, kind, SocketFlags::CLOEXEC, None).ok();
            channel::send(outside, &(), socket.as_ref().map(OwnedFd::as_fd).as_slice())?;
        }
    }

    /// One of the same family as `address`.
    fn socket(&self, address: SocketAddr, kind: SocketType) -> io::Result<OwnedFd> {
        let inside = locked(&self.0);
        channel::send(&inside, &(address.is_ipv6(), kind == SocketType::STREAM), &[])?;
        let ((), mut files) = channel::receive(&inside)?;
        files.pop().ok_or_else(|| Errno::MFILE.into())
    }
}

/// What the threads of one gateway share.
struct Served {
    notices: Arc<OwnedFd>,
    factory: Arc<Factory>,
    outlet: Option<Arc<dyn Outlet>>,
    ports: Mutex<Ports>,
    /// Set if Unix sockets are guarded here.
    sockets: Option<Sockets>,
    /// Held while a listener waits for the one connection that it was opened for.
    pairing: Mutex<()>,
}

pub fn serve_gateway(gateway: Gateway, outlet: Option<Arc<dyn Outlet>>) -> io::Result<()> {
    allow_many_files();
    sys::wake_at_once(&gateway.notices);
    let factory = Arc::new(Factory(Mutex::new(gateway.factory.into())));
    let served = Arc::new(Served {
        notices: Arc::new(gateway.notices),
        ports: Mutex::new(Ports::new(Arc::clone(&factory), outlet.clone().filter(|_| gateway.shows_ports))?),
        factory,
        outlet,
        sockets: (!gateway.guarded.is_empty()).then(|| Sockets::new(gateway.guarded)),
        pairing: Mutex::default(),
    });
    let has_resolver = served.outlet.is_some() && !gateway.is_joined;
    let serve = move || {
        // A short command may have ended already, and then nothing will ask.
        let resolver = has_resolver.then(|| served.resolver().ok()).flatten();
        while served.next(resolver.as_ref()).is_ok() {}
        locked(&served.ports).close();
    };
    Builder::new().spawn(serve).map(drop)
}

impl Served {
    /// On every address, for the programs that bring their own resolver's.
    fn resolver(&self) -> io::Result<UdpSocket> {
        let socket = self.factory.socket(RESOLVER, SocketType::DGRAM)?;
        rustix::net::bind(&socket, &SocketAddr::from((Ipv4Addr::UNSPECIFIED, RESOLVER.port())))?;
        let socket = UdpSocket::from(socket);
        socket.set_nonblocking(true).map(|()| socket)
    }

    /// Serves the next call or query. It fails once no process is left inside.
    fn next(self: &Arc<Self>, resolver: Option<&UdpSocket>) -> io::Result<()> {
        let files = [self.notices.as_fd()].into_iter().chain(resolver.map(UdpSocket::as_fd));
        let mut files: Vec<_> = files.map(|file| PollFd::from_borrowed_fd(file, PollFlags::IN)).collect();
        let pause = locked(&self.ports).has_shown().then_some(&PORTS_CHECKED);
        rustix::io::retry_on_intr(|| poll(&mut files, pause))?;
        // First of all, since until then a signal can interrupt the call.
        let notice = match files.first().map(PollFd::revents) {
            Some(events) if events.contains(PollFlags::IN) => self.receive(),
            Some(events) if !events.is_empty() => return Err(io::ErrorKind::BrokenPipe.into()),
            _ => None,
        };
        locked(&self.ports).refresh();
        notice.into_iter().for_each(|notice| self.serve(notice));
        let mut query = [0; 1500];
        if let Some((resolver, outlet)) = resolver.zip(self.outlet.as_ref())
            && let Ok((length, asker)) = resolver.recv_from(&mut query)
            && let Some(reply) = query.get(..length).and_then(|query| outlet.answer(query))
        {
            let _ = resolver.send_to(&reply, asker);
        }
        Ok(())
    }

    fn receive(&self) -> Option<Notice> {
        let received = Notice::receive(&self.notices, self.sockets.is_some());
        if let (Err(Errno::PERM), Some(outlet)) = (&received, &self.outlet) {
            outlet.failed("this system lets no process look at another's calls (`kernel.yama.ptrace_scope`)");
        }
        received.ok()
    }

    fn serve(self: &Arc<Self>, notice: Notice) {
        match (notice.kind, notice.tcp_address()) {
            (Kind::Bind, Some(address)) => locked(&self.ports).bind(notice, address),
            (Kind::Bind, None) => {}
            (Kind::Listen, _) if notice.is_tcp() => locked(&self.ports).listen(notice),
            (Kind::Listen, _) => self.sockets.iter().for_each(|sockets| sockets.note_listener(&notice)),
            (Kind::Connect, Some(address)) if self.may_leave(&notice, address) => {
                self.apart(notice, move |served, notice| {
                    let attempt = Box::new(Connecting::new(Arc::clone(&served), notice, address));
                    served.outlet.iter().zip([attempt]).for_each(|(outlet, attempt)| outlet.connect(attempt));
                });
            }
            (Kind::Connect, _) => {
                // A reply comes from the address that it is sent to, and the asker expects the resolver's.
                if let Some(resolver) = notice.udp_address().filter(|to| to.port() == RESOLVER.port()) {
                    let _ = rustix::net::bind(&notice.socket, &SocketAddr::new(resolver.ip(), 0));
                }
                if self.sockets.is_some() {
                    self.apart(notice, |served, notice| served.connect_inside(notice));
                }
            }
        }
    }

    fn may_leave(&self, notice: &Notice, address: SocketAddr) -> bool {
        let is_connected = matches!(rustix::net::getpeername(&notice.socket), Ok(Some(_)));
        self.outlet.is_some()
            && !is_connected
            && address.ip() != crate::sandbox::OWN_ADDRESS
            && !locked(&self.ports).is_served_inside(address)
    }

    /// Lets a connection go on within the sandbox's network.
    fn connect_inside(&self, notice: Notice) {
        if let Some(sockets) = &self.sockets {
            let result = sockets.connect(&notice);
            notice.answer(result);
        }
    }

    /// For what may block. If no thread can be had, the call fails.
    fn apart(self: &Arc<Self>, notice: Notice, step: impl FnOnce(Arc<Self>, Notice) + Send + 'static) {
        if Arc::strong_count(self) > MAX_CONNECTIONS {
            return notice.answer(Err(Errno::ADDRNOTAVAIL));
        }
        let served = Arc::clone(self);
        let _ = Builder::new().spawn(move || step(served, notice));
    }
}
