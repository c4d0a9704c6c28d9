//! A connection from inside the sandbox that may go on.

use std::io::{self, Read as _, Write as _};
use std::net::TcpStream;

use super::{Door, Upstream, proxy};
use crate::core::model::hosts::Host;
use crate::sandbox::relay;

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
    /// Passes it on unread, until both sides have ended.
    pub fn tunnel(self) -> io::Result<()> {
        let Self { client, mut early, host, upstream, door, .. } = self;
        drop(door);
        let mut server = match upstream.plain_proxy() {
            Some(company) => {
                let mut unread = early.as_slice();
                let Some(head) = proxy::for_company(&mut (&mut unread).chain(&client), &host, company)?
                else {
                    return Ok(());
                };
                early = [&head, unread].concat();
                upstream.noted(company.open())?
            }
            None => upstream.open()?,
        };
        drop(upstream);
        server.write_all(&early)?;
        relay(&client, &server)
    }
}
