//! The routes by which every address is the sandbox's own.

use std::io;

use rustix::net::{AddressFamily, RecvFlags, SendFlags, SocketFlags, SocketType, recv, send, socket_with};

use crate::sandbox::OWN_ADDRESS;

/// The loopback's number in a new network.
const LOOPBACK: [u8; 4] = 1_u32.to_ne_bytes();

pub fn make_all_local() -> io::Result<()> {
    let (v4, v6, own) = (libc::AF_INET as u8, libc::AF_INET6 as u8, OWN_ADDRESS.octets());
    let route = |family| {
        [
            family,
            0,
            0,
            0,
            libc::RT_TABLE_LOCAL,
            libc::RTPROT_BOOT,
            libc::RT_SCOPE_HOST,
            libc::RTN_LOCAL,
            0,
            0,
            0,
            0,
        ]
    };
    let address = [[v4, 32, 0, libc::RT_SCOPE_UNIVERSE], LOOPBACK].concat();
    request(libc::RTM_NEWADDR, &address, &[(libc::IFA_LOCAL, own)])?;
    request(libc::RTM_NEWROUTE, &route(v4), &[(libc::RTA_OIF, LOOPBACK), (libc::RTA_PREFSRC, own)])?;
    // A kernel may have no IPv6.
    let _ = request(libc::RTM_NEWROUTE, &route(v6), &[(libc::RTA_OIF, LOOPBACK)]);
    Ok(())
}

/// Sends one netlink message, and waits for the kernel's answer.
fn request(kind: u16, head: &[u8], attributes: &[(u16, [u8; 4])]) -> io::Result<()> {
    let flags = (libc::NLM_F_REQUEST | libc::NLM_F_ACK | libc::NLM_F_CREATE) as u16;
    let mut body = [&kind.to_ne_bytes()[..], &flags.to_ne_bytes(), &[0; 8], head].concat();
    for (name, value) in attributes {
        body.extend([&8_u16.to_ne_bytes()[..], &name.to_ne_bytes(), value].concat());
    }
    let kernel = socket_with(AddressFamily::NETLINK, SocketType::RAW, SocketFlags::CLOEXEC, None)?;
    send(&kernel, &[&(body.len() as u32 + 4).to_ne_bytes()[..], &body].concat(), SendFlags::empty())?;
    // A header of 16 bytes, and then the error's number.
    let mut answer = [0; 20];
    recv(&kernel, &mut answer, RecvFlags::empty())?;
    let [.., a, b, c, d] = answer;
    match i32::from_ne_bytes([a, b, c, d]) {
        0 => Ok(()),
        error => Err(io::Error::from_raw_os_error(-error)),
    }
}
