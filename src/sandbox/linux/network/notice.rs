//! A call that the kernel has stopped, with a copy of its socket and of its address.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::os::fd::OwnedFd;
use std::sync::Arc;

use rustix::io::{Errno, Result};
use rustix::net::sockopt::{socket_domain, socket_protocol};
use rustix::net::{AddressFamily, Protocol, ipproto};
use rustix::process::{Pid, PidfdFlags, PidfdGetfdFlags, pidfd_getfd, pidfd_open};

use crate::sandbox::linux::sys;

/// The size of the kernel's `sockaddr_storage`.
const MAX_ADDRESS: usize = 128;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Bind,
    Listen,
    Connect,
}

pub struct Notice {
    pub kind: Kind,
    /// As they are numbered outside.
    pub thread: u32,
    pub process: u32,
    pub handle: Arc<OwnedFd>,
    /// The caller's number for `socket`.
    pub file: i32,
    pub socket: OwnedFd,
    /// A `sockaddr`. It is empty for `listen`.
    pub address: Vec<u8>,
    pub backlog: i32,
    waiting: Waiting,
}

/// If this is dropped, the kernel carries the call out. It reads the arguments afresh then, so a call that
/// `must_be_answered` fails instead.
struct Waiting {
    notices: Arc<OwnedFd>,
    id: u64,
    must_be_answered: bool,
    result: Option<Result<()>>,
}

impl Drop for Waiting {
    fn drop(&mut self) {
        let result = self.result.or(self.must_be_answered.then_some(Err(Errno::ACCESS)));
        sys::answer_notice(&self.notices, self.id, result);
    }
}

impl Notice {
    /// If connections `are_guarded`, none is left to the kernel.
    pub fn receive(notices: &Arc<OwnedFd>, are_guarded: bool) -> Result<Self> {
        let libc::seccomp_notif { id, pid: thread, data, .. } = sys::receive_notice(notices)?;
        let kind = match libc::c_long::from(data.nr) {
            libc::SYS_bind => Kind::Bind,
            libc::SYS_listen => Kind::Listen,
            _ => Kind::Connect,
        };
        let must_be_answered = are_guarded && kind == Kind::Connect;
        let mut waiting = Waiting { notices: Arc::clone(notices), id, must_be_answered, result: None };
        let [file, second, length, ..] = data.args;
        let copied = copy(thread, file as i32, second, if kind == Kind::Listen { 0 } else { length as u32 });
        // Otherwise the caller has died, and its number may be another process's by now.
        let copied = copied.and_then(|copied| sys::is_waiting(notices, id).map(|()| copied));
        let ((process, handle), socket, address) =
            copied.inspect_err(|error| waiting.result = must_be_answered.then_some(Err(*error)))?;
        Ok(Self {
            kind,
            thread,
            process,
            handle: Arc::new(handle),
            file: file as i32,
            socket,
            address,
            backlog: second as i32,
            waiting,
        })
    }

    /// Ends the call with this result, without the kernel carrying it out.
    pub fn answer(mut self, result: Result<()>) {
        self.waiting.result = Some(result);
    }

    pub fn is_tcp(&self) -> bool {
        self.speaks(&[ipproto::TCP, ipproto::MPTCP])
    }

    pub fn tcp_address(&self) -> Option<SocketAddr> {
        self.internet_address().filter(|_| self.is_tcp())
    }

    pub fn udp_address(&self) -> Option<SocketAddr> {
        self.internet_address().filter(|_| self.speaks(&[ipproto::UDP]))
    }

    /// The address, with another port.
    pub fn address_at(&self, port: u16) -> Vec<u8> {
        let mut address = self.address.clone();
        address.iter_mut().skip(2).zip(port.to_be_bytes()).for_each(|(byte, own)| *byte = own);
        address
    }

    /// The family that the address claims, if the socket is of it, and the rest of the address.
    pub fn family(&self) -> Option<(AddressFamily, &[u8])> {
        let (family, rest) = self.address.split_first_chunk()?;
        let family = AddressFamily::from_raw(u16::from_ne_bytes(*family));
        (socket_domain(&self.socket) == Ok(family)).then_some((family, rest))
    }

    fn speaks(&self, protocols: &[Protocol]) -> bool {
        matches!(socket_domain(&self.socket), Ok(AddressFamily::INET | AddressFamily::INET6))
            && matches!(socket_protocol(&self.socket), Ok(Some(own)) if protocols.contains(&own))
    }

    fn internet_address(&self) -> Option<SocketAddr> {
        let (family, rest) = self.family()?;
        let (port, rest) = rest.split_first_chunk()?;
        let address: IpAddr = match family {
            AddressFamily::INET => Ipv4Addr::from(*rest.first_chunk()?).into(),
            AddressFamily::INET6 => Ipv6Addr::from(*rest.get(4..)?.first_chunk::<16>()?).into(),
            _ => return None,
        };
        Some(SocketAddr::new(address.to_canonical(), u16::from_be_bytes(*port)))
    }
}

/// A thread's process by number and as a file, its socket, and the address in its memory.
fn copy(thread: u32, file: i32, at: u64, length: u32) -> Result<((u32, OwnedFd), OwnedFd, Vec<u8>)> {
    let open =
        |id: u32| Ok((id, pidfd_open(Pid::from_raw(id as i32).ok_or(Errno::SRCH)?, PidfdFlags::empty())?));
    let (process, handle) = open(thread).or_else(|_: Errno| open(process_of(thread).ok_or(Errno::SRCH)?))?;
    let socket = pidfd_getfd(&handle, file, PidfdGetfdFlags::empty())?;
    let mut address = vec![0; Some(length as usize).filter(|it| *it <= MAX_ADDRESS).ok_or(Errno::INVAL)?];
    sys::read_memory(thread, at, &mut address)?;
    Ok(((process, handle), socket, address))
}

fn process_of(thread: u32) -> Option<u32> {
    let status = std::fs::read(format!("/proc/{thread}/status")).ok()?;
    String::from_utf8_lossy(&status).lines().find_map(|line| line.strip_prefix("Tgid:")?.trim().parse().ok())
}
