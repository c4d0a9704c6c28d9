//! This machine's own addresses and ports.

use std::fs::File;
use std::io::{BufRead as _, BufReader};
use std::net::{IpAddr, UdpSocket};

/// How the kernel's tables write the state of a socket that listens.
const LISTENING: &str = "0A";

pub fn is_own(address: IpAddr) -> bool {
    UdpSocket::bind((address, 0)).is_ok()
}

/// Whether a program listens on a port, at any address. Nothing is sent to it.
pub fn is_listened_on(port: u16) -> bool {
    let ending = format!(":{port:04X}");
    let has_it = |table: File| {
        let address = |line: String| {
            let mut fields = line.split_whitespace().skip(1).step_by(2);
            fields.next().filter(|_| fields.next() == Some(LISTENING)).map(str::to_owned)
        };
        // Those that listen come first.
        let lines = BufReader::with_capacity(512, table).lines().map_while(Result::ok).skip(1);
        lines.map_while(address).any(|address| address.ends_with(&ending))
    };
    ["/proc/net/tcp", "/proc/net/tcp6"].into_iter().filter_map(|path| File::open(path).ok()).any(has_it)
}
