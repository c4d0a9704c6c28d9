//! An HTTP proxy, for the programs inside that are told to use one.

use std::io::{self, Read as _, Write as _};
use std::net::{Shutdown, TcpStream};
use std::time::Duration;

use super::company::Company;
use super::{Connection, Door};
use crate::core::model::Refusal;
use crate::core::model::hosts::Host;

const MAX_HEAD: usize = 64 << 10;
const MAX_HEADERS: usize = 128;
const PATIENCE: Duration = Duration::from_secs(30);

/// What a client asks of the proxy.
#[derive(Debug, PartialEq)]
pub struct ProxyRequest {
    pub host: Host,
    pub port: u16,
    pub is_tunnel: bool,
    /// What to send on before the rest of the client's bytes.
    pub first: Vec<u8>,
}

/// Reads what a client asks for, and has that judged. `None` if it has been refused.
pub(super) fn accept(mut client: TcpStream, door: Door) -> io::Result<Option<Connection>> {
    client.set_read_timeout(Some(PATIENCE))?;
    let Some(ProxyRequest { host, port, is_tunnel, first }) = read_request(&mut client)? else {
        let reason = "this is a proxy; send CONNECT, or a request for a whole URL";
        return refuse(&client, "400 Bad Request", reason).map(|()| None);
    };
    client.set_read_timeout(None)?;
    let upstream = match door.connect(&host, port) {
        Ok(upstream) => upstream,
        Err(refusal) => return forbid(&client, &refusal).map(|()| None),
    };
    if let Err(error) = upstream.open_ahead() {
        let reason = format!("{host}:{port} cannot be reached: {error}");
        return refuse(&client, "502 Bad Gateway", &reason).map(|()| None);
    }
    if is_tunnel {
        client.write_all(b"HTTP/1.1 200 Connection established\r\n\r\n")?;
    }
    Ok(Some(Connection { client, early: first, host, port, upstream, door }))
}

/// `None` for anything but a request to a proxy.
pub fn read_request(client: &mut impl io::Read) -> io::Result<Option<ProxyRequest>> {
    read_head(client, request)
}

/// A plain request to `host`, as the user's own proxy is sent it.
pub(super) fn for_company(
    client: &mut impl io::Read,
    host: &Host,
    company: &Company,
) -> io::Result<Option<Vec<u8>>> {
    read_head(client, |parsed, rest| {
        let authority = host.with_port(80);
        let authority = authority.strip_suffix(":80")?;
        let target = format!("http://{authority}{}", parsed.path.filter(|path| path.starts_with('/'))?);
        rewritten(parsed, (&target, authority), &company.login(), rest)
    })
}

/// `read` is given the head, and whatever has arrived after it.
fn read_head<T>(
    client: &mut impl io::Read,
    read: impl FnOnce(&httparse::Request, &[u8]) -> Option<T>,
) -> io::Result<Option<T>> {
    let (mut head, mut chunk) = (Vec::new(), [0; 4096]);
    while head.len() < MAX_HEAD {
        let count = client.read(&mut chunk)?;
        head.extend(chunk.iter().take(count));
        let mut headers = [httparse::EMPTY_HEADER; MAX_HEADERS];
        let mut parsed = httparse::Request::new(&mut headers);
        match parsed.parse(&head) {
            Ok(httparse::Status::Complete(end)) => return Ok(read(&parsed, head.split_at(end).1)),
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
    Some(ProxyRequest {
        host: Host::parse(url.host_str()?)?,
        port: url.port_or_known_default()?,
        is_tunnel: false,
        first: rewritten(parsed, (path, authority), &[], rest)?,
    })
}

/// The request under the name that was judged, with the headers in `added`. The client's next request may be
/// for another host, so this connection carries only one.
fn rewritten(
    parsed: &httparse::Request,
    (target, authority): (&str, &str),
    added: &[u8],
    rest: &[u8],
) -> Option<Vec<u8>> {
    let upgrades = parsed.headers.iter().any(|header| header.name.eq_ignore_ascii_case("upgrade"));
    let then = if upgrades { "upgrade, close" } else { "close" };
    let (method, version) = (parsed.method?, parsed.version?);
    let mut first =
        format!("{method} {target} HTTP/1.{version}\r\nHost: {authority}\r\nConnection: {then}\r\n")
            .into_bytes();
    for header in parsed.headers.iter() {
        let name = header.name.to_ascii_lowercase();
        if !name.starts_with("proxy-") && !["host", "connection", "keep-alive"].contains(&name.as_str()) {
            first.extend([header.name.as_bytes(), b": ", header.value, b"\r\n"].concat());
        }
    }
    Some([&first, added, b"\r\n", rest].concat())
}

pub(super) fn forbid(client: &TcpStream, refusal: &Refusal) -> io::Result<()> {
    let next_step = refusal.next_step.as_ref().map(|step| format!("\n{step}")).unwrap_or_default();
    refuse(client, "403 Forbidden", &format!("{}{next_step}", refusal.reason))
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

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::core::testing::seeded;

    #[test]
    fn a_plain_request_goes_on_under_the_name_that_was_judged() {
        let sent = b"POST http://a.example:81/x?y HTTP/1.1\r\nHost: b.example\r\nProxy-Authorization: p\r\nA: 1\r\n\r\nbody";
        let request = read_request(&mut &sent[..]).unwrap().unwrap();
        assert_eq!((request.host.as_str(), request.port, request.is_tunnel), ("a.example", 81, false));
        assert_eq!(
            request.first,
            b"POST /x?y HTTP/1.1\r\nHost: a.example:81\r\nConnection: close\r\nA: 1\r\n\r\nbody"
        );
        assert_eq!(read_request(&mut &b"GET / HTTP/1.1\r\nHost: a.example\r\n\r\n"[..]).unwrap(), None);
        assert_eq!(read_request(&mut std::io::repeat(b'A')).unwrap(), None);
    }

    proptest! {
        #![proptest_config(seeded(256))]

        #[test]
        fn whatever_is_forwarded_names_one_host(target in "(http://)?[a-c.:@/\\\\\\[\\]%0-9]{0,16}", header in "[A-Za-z-]{1,6}: ?[ -~]{0,8}") {
            let sent = format!("GET {target} HTTP/1.1\r\nhOST: other\r\n{header}\r\n\r\n");
            if let Some(request) = read_request(&mut sent.as_bytes()).unwrap() {
                let text = String::from_utf8(request.first).unwrap().to_lowercase();
                let hosts: Vec<_> = text.lines().filter_map(|line| Host::parse(line.strip_prefix("host: ")?)).collect();
                prop_assert_eq!(hosts, [request.host]);
            }
        }
    }
}
