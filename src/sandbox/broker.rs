//! The only way out of a sandbox that has a list of hosts: an HTTP proxy that listens inside and runs
//! outside. It looks a name up only once it is allowed, and connects to the very address that it judged.

use std::io::{self, Read as _, Write as _};
use std::net::{IpAddr, Shutdown, SocketAddr, TcpListener, TcpStream, ToSocketAddrs as _};
use std::sync::Arc;
use std::time::Duration;

use super::Network;
use super::acceptor::Acceptor;
use crate::core::log::event::Connection;
use crate::core::model::hosts::{Egress, Host};
use crate::core::model::{Effect, Finding};

const MAX_HEAD: usize = 64 << 10;
const MAX_HEADERS: usize = 128;
const PATIENCE: Duration = Duration::from_secs(30);

/// Whoever has the rules and the log.
pub trait ConnectionJudge: Send + Sync + 'static {
    /// The rules now in force, or why nothing may go out.
    fn egress(&self) -> Result<Egress, Box<Finding>>;
    fn record(&self, connection: &Connection) -> Result<(), String>;
}

/// The sockets inside a sandbox that lead out of it.
#[derive(Debug)]
pub struct Broker {
    /// A connection must suit each: the sandbox's own, and that of any around it.
    pub(super) networks: Vec<Network>,
    /// With the one place that each stands for, unless it is the proxy.
    pub(super) listeners: Vec<(TcpListener, Option<(Host, u16)>)>,
}

struct Allowed<W> {
    networks: Vec<Network>,
    judge: W,
}

/// What a client asks of the proxy.
#[derive(Debug, PartialEq)]
pub(super) struct ProxyRequest {
    pub host: Host,
    pub port: u16,
    pub is_tunnel: bool,
    /// What to send on before the rest of the client's bytes.
    pub first: Vec<u8>,
}

impl Broker {
    /// Serves until what this returns is dropped.
    pub fn serve(self, judge: impl ConnectionJudge) -> io::Result<Vec<Acceptor>> {
        let rules = Arc::new(Allowed { networks: self.networks, judge });
        let serve = |(listener, fixed): (TcpListener, Option<(Host, u16)>)| {
            let rules = Arc::clone(&rules);
            // A client that has gone needs no answer.
            Acceptor::start(listener.into(), move |client| drop(rules.serve(client.into(), fixed.as_ref())))
        };
        self.listeners.into_iter().map(serve).collect()
    }
}

impl Network {
    /// Judges and records a connection that is made for a sandbox by something other than its broker.
    /// Returns the addresses that it may be made to.
    pub fn admit(&self, judge: impl ConnectionJudge, host: &Host, port: u16) -> Result<Vec<IpAddr>, String> {
        Allowed { networks: vec![self.clone()], judge }.admit(host, port)
    }
}

impl<W: ConnectionJudge> Allowed<W> {
    fn serve(&self, mut client: TcpStream, fixed: Option<&(Host, u16)>) -> io::Result<()> {
        if let Some((host, port)) = fixed {
            let Ok(server) = self.connect(host, *port) else { return Ok(()) };
            return splice(&client, &server);
        }
        client.set_read_timeout(Some(PATIENCE))?;
        let Some(request) = read_request(&mut client)? else {
            return refuse(
                &client,
                "400 Bad Request",
                "this is a proxy; send CONNECT, or a request for a whole URL",
            );
        };
        client.set_read_timeout(None)?;
        let mut server = match self.connect(&request.host, request.port) {
            Ok(server) => server,
            Err((status, reason)) => return refuse(&client, status, &reason),
        };
        if request.is_tunnel {
            client.write_all(b"HTTP/1.1 200 Connection established\r\n\r\n")?;
        }
        server.write_all(&request.first)?;
        splice(&client, &server)
    }

    /// A failure has its HTTP status and its reason.
    fn connect(&self, host: &Host, port: u16) -> Result<TcpStream, (&'static str, String)> {
        let mut failure = "it has no address".to_owned();
        for address in self.admit(host, port).map_err(|reason| ("403 Forbidden", reason))? {
            match TcpStream::connect_timeout(&SocketAddr::new(address, port), PATIENCE) {
                Ok(server) => return Ok(server),
                Err(error) => failure = error.to_string(),
            }
        }
        Err(("502 Bad Gateway", format!("{host}:{port} cannot be reached: {failure}")))
    }

    /// Judges and records. Returns the addresses that may be tried.
    fn admit(&self, host: &Host, port: u16) -> Result<Vec<IpAddr>, String> {
        let mut addresses = Vec::new();
        let finding = self.judge(host, port, &mut addresses).err().map(|finding| *finding);
        let verdict = if finding.is_some() { Effect::Deny } else { Effect::Allow };
        let connection = Connection { host: host.to_string(), port, addresses, verdict, finding };
        self.judge.record(&connection).map_err(|why| format!("it could not be recorded: {why}"))?;
        connection.finding.map_or(Ok(connection.addresses), |finding| Err(finding.reason))
    }

    fn judge(&self, host: &Host, port: u16, addresses: &mut Vec<IpAddr>) -> Result<(), Box<Finding>> {
        let egress = self.judge.egress()?;
        let first = |objection: &dyn Fn(&Network) -> Option<Finding>| {
            self.networks.iter().find_map(objection).map_or(Ok(()), |finding| Err(Box::new(finding)))
        };
        first(&|network| network.objection(&egress, host, port))?;
        *addresses = match host.address() {
            Some(address) => vec![address],
            None => (host.as_str(), port)
                .to_socket_addrs()
                .into_iter()
                .flatten()
                .map(|found| found.ip())
                .collect(),
        };
        addresses.iter().try_for_each(|address| {
            first(&|network| network.objection_to_address(&egress, host, &Host::from(*address), port))
        })
    }
}

/// `None` for anything but a request to a proxy.
pub(super) fn read_request(client: &mut impl io::Read) -> io::Result<Option<ProxyRequest>> {
    let (mut head, mut chunk) = (Vec::new(), [0; 4096]);
    while head.len() < MAX_HEAD {
        let count = client.read(&mut chunk)?;
        head.extend(chunk.iter().take(count));
        let mut headers = [httparse::EMPTY_HEADER; MAX_HEADERS];
        let mut parsed = httparse::Request::new(&mut headers);
        match parsed.parse(&head) {
            Ok(httparse::Status::Complete(end)) => return Ok(request(&parsed, head.split_at(end).1)),
            Ok(httparse::Status::Partial) if count > 0 => {}
            _ => break,
        }
    }
    Ok(None)
}

fn request(parsed: &httparse::Request, rest: &[u8]) -> Option<ProxyRequest> {
    let (method, target) = (parsed.method?, parsed.path?);
    if method == "CONNECT" {
        let (host, port) = target.rsplit_once(':')?;
        return Some(ProxyRequest {
            host: Host::parse(host)?,
            port: port.parse().ok()?,
            is_tunnel: true,
            first: rest.to_vec(),
        });
    }
    let url = url::Url::parse(target).ok().filter(|url| url.scheme() == "http")?;
    let (authority, path) = (
        &url[url::Position::BeforeHost..url::Position::AfterPort],
        &url[url::Position::BeforePath..url::Position::AfterQuery],
    );
    // The client's next request may be for another host, so this connection carries only one.
    let upgrades = parsed.headers.iter().any(|header| header.name.eq_ignore_ascii_case("upgrade"));
    let then = if upgrades { "upgrade, close" } else { "close" };
    let version = parsed.version?;
    let mut first =
        format!("{method} {path} HTTP/1.{version}\r\nHost: {authority}\r\nConnection: {then}\r\n")
            .into_bytes();
    for header in parsed.headers.iter() {
        let name = header.name.to_ascii_lowercase();
        if !name.starts_with("proxy-") && !["host", "connection", "keep-alive"].contains(&name.as_str()) {
            first.extend([header.name.as_bytes(), b": ", header.value, b"\r\n"].concat());
        }
    }
    first.extend([b"\r\n", rest].concat());
    Some(ProxyRequest {
        host: Host::parse(url.host_str()?)?,
        port: url.port_or_known_default()?,
        is_tunnel: false,
        first,
    })
}

fn refuse(mut client: &TcpStream, status: &str, reason: &str) -> io::Result<()> {
    let body = format!("Lodestar's sandbox: {reason}\n");
    let head = format!("Content-Type: text/plain\r\nContent-Length: {}\r\nConnection: close", body.len());
    client.write_all(format!("HTTP/1.1 {status}\r\n{head}\r\n\r\n{body}").as_bytes())?;
    // Closing with some of the request unread would reset the connection, and lose the answer.
    client.shutdown(Shutdown::Write)?;
    client.set_read_timeout(Some(PATIENCE))?;
    io::copy(&mut client.take(MAX_HEAD as u64), &mut io::sink()).map(drop)
}

/// Copies both ways until both have ended.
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
