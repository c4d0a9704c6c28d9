//! A connection from inside the sandbox that may go on.

use std::io::{self, Write as _};
use std::net::{Shutdown, TcpStream};

use super::{Door, Upstream};
use crate::core::model::hosts::Host;

pub struct Connection {
    pub client: TcpStream,
    /// What has been read from the client already, and comes before the rest.
    pub early: Vec<u8>,
    pub host: Host,
    pub port: u16,
    pub upstream: Upstream,
    /// For the effects that it carries.
    pub door: Door,
}

impl Connection {
    /// `None` if it is refused.
    pub(super) fn open(client: TcpStream, host: &Host, port: u16, door: Door) -> Option<Self> {
        let upstream = door.connect(host, port).ok()?;
        Some(Self { client, early: Vec::new(), host: host.clone(), port, upstream, door })
    }

    /// Passes it on unread, until both sides have ended.
    pub fn tunnel(self) -> io::Result<()> {
        let mut server = self.upstream.open()?;
        server.write_all(&self.early)?;
        splice(&self.client, &server)
    }
}

fn splice(client: &TcpStream, server: &TcpStream) -> io::Result<()> {
    let copy = |mut from: &TcpStream, mut to: &TcpStream| {
        let _ = to.set_nodelay(true);
        let how = if io::copy(&mut from, &mut to).is_ok() { Shutdown::Write } else { Shutdown::Both };
        let _ = to.shutdown(how);
    };
    std::thread::scope(|scope| {
        std::thread::Builder::new().spawn_scoped(scope, || copy(client, server))?;
        copy(server, client);
        Ok(())
    })
}
