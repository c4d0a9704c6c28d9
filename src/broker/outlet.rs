//! From a program's attempt to connect to a connection that the broker carries, or to its refusal.

use std::io;
use std::net::{Ipv4Addr, SocketAddr, TcpStream};
use std::sync::{Mutex, mpsc};
use std::time::Duration;

use rustix::io::Errno;

use super::names::{Names, ask_name_of};
use super::{Broker, Connection, Door, Upstream, company, proxy};
use crate::core::gate::Connect;
use crate::core::model::Refusal;
use crate::core::model::hosts::{Host, hosts_file};
use crate::core::util::locked;
use crate::sandbox::{Attempt, Outlet};

/// Where the broker is an HTTP proxy. Only a sandbox's own network has this address.
pub const PROXY: SocketAddr = SocketAddr::new(std::net::IpAddr::V4(Ipv4Addr::new(198, 18, 0, 2)), 3128);

/// How long a program's call is kept waiting for the real outcome, so that a closed port looks closed. After
/// that the call succeeds, the connection waits, and a failure is a reset.
const IF_BLOCKING: Duration = Duration::from_secs(2);
/// The program may have other work to do meanwhile.
const IF_NOT_BLOCKING: Duration = Duration::from_millis(250);

pub struct Exit {
    pub broker: Broker,
    pub door: Door,
    pub names: Mutex<Names>,
}

enum Failure {
    Refused(Box<Refusal>),
    Unreachable(io::Error),
}

impl Outlet for Exit {
    fn answer(&self, query: &[u8]) -> Option<Vec<u8>> {
        locked(&self.names).answer(query)
    }

    fn connect(&self, attempt: Box<dyn Attempt>) {
        // A program that has gone needs no answer.
        let _ = self.serve(attempt);
    }

    /// A program inside must not stand in for a service that is stopped, and be sent its credential. Nor
    /// for the dashboard, where it could have a passkey sign what it likes.
    fn may_show(&self, port: u16) -> bool {
        if self.door.is_for_passkeys(port) {
            return false;
        }
        let here =
            hosts_file().into_iter().filter(|(address, _)| address.is_loopback()).map(|(_, name)| name);
        let mut names = here.chain(super::tls::LOOPBACK.into_iter().filter_map(Host::parse));
        let is_free = !names.any(|name| self.broker.reads(&name, port) || company::is_proxy(&name, port));
        self.broker.inspector.iter().filter(|_| is_free).for_each(|inspector| inspector.note_shown(port));
        is_free
    }

    fn failed(&self, why: &str) {
        self.door.tell(format!("Lodestar's sandbox has no network: {why}. `sandbox.network` can be `open`."));
    }
}

impl Exit {
    fn serve(&self, attempt: Box<dyn Attempt>) -> io::Result<()> {
        let (to, is_here) = (attempt.destination(), attempt.destination().ip().is_loopback());
        let Some(host) = self.host_of(&*attempt) else {
            attempt.refuse(Errno::HOSTUNREACH);
            return Ok(());
        };
        let is_proxy = to == PROXY || company::is_proxy(&host, to.port());
        // What stays inside is refused there as usual, and a search for a free port leaves no records.
        if is_here
            && !is_proxy
            && !(self.door.may_ask_for(&host, to.port()) && self.door.is_open_here(to.port()))
        {
            return Ok(());
        }
        let door = self.door.for_program(attempt.caller());
        if is_proxy {
            let client = door.watching(attempt.accept()?)?;
            return proxy::accept(client, door)?.map_or(Ok(()), |connection| self.broker.carry(connection));
        }
        let connect = Connect::to(host.clone(), to.port());
        let patience = match (attempt.is_blocking() || is_here, connect.is_web()) {
            (true, _) => IF_BLOCKING,
            (false, false) => IF_NOT_BLOCKING,
            (false, true) => Duration::ZERO,
        };
        let reach = || {
            // Whoever reads a connection opens its own, to any of the host's addresses, and can say in its
            // protocol what went wrong.
            let is_read = self.broker.reads(&host, to.port());
            let upstream =
                door.admit(connect, (is_here && !is_read).then_some(to.ip())).map_err(Failure::Refused)?;
            if !is_read {
                upstream.open_ahead().map_err(Failure::Unreachable)?;
            }
            Ok(upstream)
        };
        let Some((client, upstream)) = self.settle(attempt, &door, patience, reach)? else { return Ok(()) };
        self.broker.carry(Connection { client, early: Vec::new(), host, port: to.port(), upstream, door })
    }

    /// Answers the program's call, by the outcome of `reach` if that comes in time.
    fn settle(
        &self,
        attempt: Box<dyn Attempt>,
        door: &Door,
        patience: Duration,
        reach: impl FnOnce() -> Result<Upstream, Failure> + Send,
    ) -> io::Result<Option<(TcpStream, Upstream)>> {
        let (to, (sender, outcome)) = (attempt.destination(), mpsc::channel());
        std::thread::scope(|scope| {
            std::thread::Builder::new().spawn_scoped(scope, move || drop(sender.send(reach())))?;
            let early = match outcome.recv_timeout(patience).ok() {
                Some(Err(Failure::Unreachable(_))) if to.ip().is_loopback() => return Ok(None),
                Some(Err(failure)) if !failure.has_reply(to.port()) => {
                    attempt.refuse(failure.error_number());
                    return Ok(None);
                }
                early => early,
            };
            let client = door.watching(attempt.accept()?)?;
            match early.map_or_else(|| outcome.recv(), Ok).map_err(io::Error::other)? {
                Ok(upstream) => return Ok(Some((client, upstream))),
                Err(Failure::Refused(refusal)) if to.port() == 80 => proxy::forbid(&client, &refusal)?,
                Err(_) => rustix::net::sockopt::set_socket_linger(&client, Some(Duration::ZERO))?,
            }
            Ok(None)
        })
    }

    /// What the program meant by the address.
    fn host_of(&self, attempt: &dyn Attempt) -> Option<Host> {
        let to = attempt.destination();
        if Names::is_made_up(to.ip()) {
            let own = locked(&self.names).name_of(to.ip()).cloned();
            return own.or_else(|| ask_name_of(to.ip(), |query| attempt.ask_resolver(query).ok()));
        }
        // The user may have called this machine by its name or by its address.
        let (address, port) = (Host::from(to.ip()), to.port());
        let name = Host::parse("localhost").filter(|_| to.ip().is_loopback());
        let is_meant = |host: &Host| self.broker.reads(host, port) || company::is_proxy(host, port);
        let name =
            name.filter(|name| is_meant(name) || (!is_meant(&address) && self.door.may_ask_for(name, port)));
        Some(name.unwrap_or(address))
    }
}

impl Failure {
    /// Whether the program can be told in its own protocol.
    fn has_reply(&self, port: u16) -> bool {
        matches!(self, Self::Refused(_)) && port == 80
    }

    fn error_number(&self) -> Errno {
        match self {
            Self::Refused(_) => Errno::ACCESS,
            Self::Unreachable(error) => Errno::from_io_error(error).unwrap_or(Errno::HOSTUNREACH),
        }
    }
}
