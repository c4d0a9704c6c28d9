//! The way to a host that may be reached.

use std::io;
use std::net::{IpAddr, SocketAddr, TcpStream};
use std::sync::{Arc, Mutex, mpsc};
use std::time::Duration;

use super::company::Company;
use super::{Door, Passage};
use crate::core::model::Status;
use crate::core::model::hosts::Host;
use crate::core::util::locked;

pub(super) const PATIENCE: Duration = Duration::from_secs(30);
/// How long one address is given before the next is tried beside it.
const HEAD_START: Duration = Duration::from_millis(250);

/// Only [`Door::connect`] makes one.
#[derive(Clone)]
pub struct Upstream(Arc<Way>);

struct Way {
    host: Host,
    port: u16,
    addresses: Vec<IpAddr>,
    company: Option<Company>,
    door: Door,
    /// The effect, until the first attempt gives it an outcome.
    passage: Mutex<Option<Passage>>,
    ahead: Mutex<Option<TcpStream>>,
}

impl Upstream {
    pub(super) fn new(
        (host, port): (Host, u16),
        addresses: Vec<IpAddr>,
        company: Option<Company>,
        (door, passage): (Door, Option<Passage>),
    ) -> Self {
        Self(Arc::new(Way {
            host,
            port,
            addresses,
            company,
            door,
            passage: passage.into(),
            ahead: None.into(),
        }))
    }

    /// The addresses that were judged. There may be none if it is reached through the user's proxy.
    pub fn addresses(&self) -> &[IpAddr] {
        &self.0.addresses
    }

    pub fn is_proxied(&self) -> bool {
        self.0.company.is_some()
    }

    /// A new connection to it.
    pub fn open(&self) -> io::Result<TcpStream> {
        let Way { host, port, addresses, company, ahead, .. } = &*self.0;
        if let Some(stream) = locked(ahead).take() {
            return Ok(stream);
        }
        let direct = || open_any(addresses.iter().map(|address| SocketAddr::new(*address, *port)).collect());
        self.noted(match company {
            // Many proxies serve only the web's ports, and only for other ports has the name been looked up.
            Some(proxy) => proxy.tunnel(host, *port).or_else(|error| direct().map_err(|_| error)),
            None => direct(),
        })
    }

    /// Makes the connection that the next [`Upstream::open`] gives.
    pub(super) fn open_ahead(&self) -> io::Result<()> {
        if self.plain_proxy().is_none() {
            let stream = self.open()?;
            *locked(&self.0.ahead) = Some(stream);
        }
        Ok(())
    }

    /// The proxy to which plain requests are sent whole, since few open a tunnel to port 80.
    pub(super) fn plain_proxy(&self) -> Option<&Company> {
        self.0.company.as_ref().filter(|proxy| self.0.port == 80 && proxy.is_http())
    }

    /// Records the first attempt's outcome. A program sees only a reset for a failure that is not the system's.
    pub(super) fn noted(&self, opened: io::Result<TcpStream>) -> io::Result<TcpStream> {
        let Way { host, port, door, passage, .. } = &*self.0;
        let status = if opened.is_ok() { Status::Success } else { Status::Failure };
        locked(passage).take().into_iter().for_each(|passage| passage.finish(status));
        if let Some(error) = opened.as_ref().err().filter(|error| error.raw_os_error().is_none()) {
            door.tell(format!("Lodestar allowed a connection to {host}:{port}, which failed: {error}"));
        }
        opened
    }
}

impl Drop for Way {
    fn drop(&mut self) {
        locked(&self.passage).take().into_iter().for_each(|passage| passage.finish(Status::Ended));
    }
}

/// The first of these to answer, so that a network whose IPv6 leads nowhere costs little.
pub(super) fn open_any(mut addresses: Vec<SocketAddr>) -> io::Result<TcpStream> {
    let open = |address: SocketAddr| TcpStream::connect_timeout(&address, PATIENCE);
    if let [only] = addresses.as_slice() {
        return open(*only);
    }
    if let Some(other) =
        addresses.iter().position(|one| addresses.first().is_some_and(|it| it.is_ipv4() != one.is_ipv4()))
    {
        addresses.swap(1, other);
    }
    let ((sender, outcomes), mut failure) = (mpsc::channel(), io::Error::other("its name has no address"));
    for address in addresses {
        let sender = sender.clone();
        std::thread::Builder::new().spawn(move || sender.send(open(address)))?;
        match outcomes.recv_timeout(HEAD_START) {
            Ok(Ok(stream)) => return Ok(stream),
            Ok(Err(error)) => failure = error,
            Err(_) => {}
        }
    }
    drop(sender);
    outcomes.into_iter().find_map(|outcome| outcome.map_err(|error| failure = error).ok()).ok_or(failure)
}
