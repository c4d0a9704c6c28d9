//! The way to a host that may be reached.

use std::io;
use std::net::{IpAddr, SocketAddr, TcpStream};
use std::time::Duration;

const PATIENCE: Duration = Duration::from_secs(30);

/// Only [`Door::connect`](super::Door::connect) makes one.
#[derive(Clone, Debug)]
pub struct Upstream {
    pub(super) addresses: Vec<IpAddr>,
    pub(super) port: u16,
}

impl Upstream {
    /// The addresses that were judged.
    pub fn addresses(&self) -> &[IpAddr] {
        &self.addresses
    }

    /// A new connection to one of those.
    pub fn open(&self) -> io::Result<TcpStream> {
        let mut failure = io::Error::other("it has no address");
        for address in &self.addresses {
            match TcpStream::connect_timeout(&SocketAddr::new(*address, self.port), PATIENCE) {
                Ok(server) => return Ok(server),
                Err(error) => failure = error,
            }
        }
        Err(failure)
    }
}
