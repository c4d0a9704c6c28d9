//! The proxy that the user's own variables name. Its login is added here, and never enters a sandbox.

use std::io::{self, Read as _, Write as _};
use std::net::{TcpStream, ToSocketAddrs as _};
use std::sync::LazyLock;

use hyper::Uri;
use hyper_util::client::proxy::matcher::{Intercept, Matcher};

use super::upstream::{PATIENCE, open_any};
use crate::core::model::hosts::{Host, HostClass};

pub const VARIABLES: [&str; 3] = ["HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY"];
const MAX_REPLY: usize = 64 << 10;

static USERS: LazyLock<Matcher> = LazyLock::new(Matcher::from_env);

#[derive(Clone)]
pub struct Company(Intercept);

/// Whether a host is that proxy. A program whose own settings name it is served by the broker in its place.
pub fn is_proxy(host: &Host, port: u16) -> bool {
    let is_it = |proxy: Company| proxy.place().is_some_and(|(own, at)| (&own, at) == (host, port));
    ["http", "https"].into_iter().filter_map(|scheme| Company::for_url(scheme, "proxied.invalid")).any(is_it)
}

impl Company {
    /// The proxy through which the user's own programs would reach a host.
    pub fn serving(host: &Host, port: u16) -> Option<Self> {
        let schemes: &[_] = match port {
            _ if host.class() == HostClass::Loopback => &[],
            80 => &["http"],
            443 => &["https"],
            _ => &["https", "http"],
        };
        schemes.iter().find_map(|scheme| Self::for_url(scheme, &host.with_port(port)))
    }

    fn for_url(scheme: &str, authority: &str) -> Option<Self> {
        USERS.intercept(&format!("{scheme}://{authority}").parse::<Uri>().ok()?).map(Self)
    }

    fn place(&self) -> Option<(Host, u16)> {
        let uri = self.0.uri();
        Some((Host::parse(uri.host()?)?, uri.port_u16().unwrap_or(if self.is_http() { 80 } else { 1080 })))
    }

    pub fn is_http(&self) -> bool {
        self.0.uri().scheme_str() == Some("http")
    }

    /// A connection to the proxy itself.
    pub fn open(&self) -> io::Result<TcpStream> {
        let (host, port) = self.place().ok_or_else(|| failed("has no host"))?;
        let found = (host.as_str(), port).to_socket_addrs().and_then(|found| open_any(found.collect()));
        found.map_err(|error| failed(format_args!("cannot be reached: {error}")))
    }

    /// The header with its login, or nothing.
    pub fn login(&self) -> Vec<u8> {
        let header = |login: &[u8]| [b"Proxy-Authorization: ", login, b"\r\n"].concat();
        self.0.basic_auth().map(|login| header(login.as_bytes())).unwrap_or_default()
    }

    /// A connection through it. The proxy looks the name up.
    pub fn tunnel(&self, host: &Host, port: u16) -> io::Result<TcpStream> {
        let greet = match self.0.uri().scheme_str().unwrap_or_default() {
            "http" => Self::greet_http,
            "socks5" | "socks5h" => Self::greet_socks,
            other => {
                return Err(failed(format_args!("is reached by `{other}`; give an `http` or `socks5` one")));
            }
        };
        let proxy = self.open()?;
        proxy.set_read_timeout(Some(PATIENCE))?;
        greet(self, &proxy, host, port)?;
        proxy.set_read_timeout(None).map(|()| proxy)
    }

    fn greet_http(&self, mut proxy: &TcpStream, host: &Host, port: u16) -> io::Result<()> {
        let head = format!("CONNECT {0} HTTP/1.1\r\nHost: {0}\r\n", host.with_port(port));
        proxy.write_all(&[head.as_bytes(), &self.login(), b"\r\n"].concat())?;
        // Byte by byte, since what follows is the host's.
        let mut reply = Vec::new();
        while !reply.ends_with(b"\r\n\r\n") && !reply.ends_with(b"\n\n") && reply.len() < MAX_REPLY {
            reply.extend(read::<1>(proxy)?);
        }
        let status =
            String::from_utf8_lossy(&reply).split_whitespace().nth(1).and_then(|code| code.parse().ok());
        match status {
            Some(200..300_u16) => Ok(()),
            Some(status) => Err(failed(format_args!("answered {status}"))),
            None => Err(failed("does not speak HTTP")),
        }
    }

    fn greet_socks(&self, mut proxy: &TcpStream, host: &Host, port: u16) -> io::Result<()> {
        let counted = |text: &str| {
            let length =
                u8::try_from(text.len()).map_err(|_| failed("takes no text of more than 255 bytes"))?;
            io::Result::Ok([&[length], text.as_bytes()].concat())
        };
        let login = self.0.raw_auth();
        proxy.write_all(if login.is_some() { &[5, 2, 0, 2] } else { &[5, 1, 0] })?;
        let is_let_in = match (read(proxy)?, login) {
            ([5, 2], Some((user, password))) => {
                proxy.write_all(&[vec![1], counted(user)?, counted(password)?].concat())?;
                matches!(read(proxy)?, [_, 0])
            }
            (method, _) => method == [5, 0],
        };
        if !is_let_in {
            return Err(failed("did not take the login"));
        }
        proxy.write_all(&[&[5, 1, 0, 3][..], &counted(host.as_str())?, &port.to_be_bytes()].concat())?;
        let address = match read(proxy)? {
            [5, 0, _, 1] => 4,
            [5, 0, _, 4] => 16,
            [5, 0, _, 3] => u8::from_be_bytes(read(proxy)?).into(),
            [_, code, ..] => return Err(failed(format_args!("answered with the code {code}"))),
        };
        proxy.read_exact(&mut vec![0; address + size_of::<u16>()])
    }
}

fn read<const N: usize>(mut proxy: &TcpStream) -> io::Result<[u8; N]> {
    let mut bytes = [0; N];
    proxy
        .read_exact(&mut bytes)
        .map(|()| bytes)
        .map_err(|error| failed(format_args!("gave no answer: {error}")))
}

fn failed(what: impl std::fmt::Display) -> io::Error {
    io::Error::other(format!("the user's proxy {what}"))
}
