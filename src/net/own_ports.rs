//! Which of this machine's ports are Lodestar's own, and so out of a confined command's reach.
//!
//! A port is marked by a socket that has only a name. That belongs to the same network as the port, and goes
//! with its process however that ends.

use std::os::unix::net::{SocketAddr, UnixDatagram};

/// Where the dashboard listens unless it is told otherwise.
pub const DASHBOARD: u16 = 61100;

/// The port counts as Lodestar's until this is dropped.
#[derive(Debug)]
pub struct OwnPort {
    _mark: Option<UnixDatagram>,
}

impl OwnPort {
    /// If the name is taken, the port is marked already.
    pub fn mark(port: u16) -> Self {
        Self { _mark: name(port).and_then(|name| UnixDatagram::bind_addr(&name).ok()) }
    }

    pub fn is_marked(port: u16) -> bool {
        let tried = name(port).map(|name| UnixDatagram::unbound()?.connect_addr(&name));
        !tried.is_none_or(|tried| {
            tried.is_err_and(|error| error.kind() == std::io::ErrorKind::ConnectionRefused)
        })
    }
}

#[cfg(target_os = "linux")]
fn name(port: u16) -> Option<SocketAddr> {
    use std::os::linux::net::SocketAddrExt as _;
    SocketAddr::from_abstract_name(format!("lodestar-port-{port}")).ok()
}

/// There is no sandbox to keep from it.
#[cfg(not(target_os = "linux"))]
fn name(_port: u16) -> Option<SocketAddr> {
    None
}
