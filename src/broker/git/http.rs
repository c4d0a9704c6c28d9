//! Git over HTTP. The project's remotes are lent the user's credential. Any other repository is tried
//! without it, and a person is asked only if it turns out to need one.

use std::io::{self, BufReader, Cursor, Read};

use flate2::read::GzDecoder;
use hyper::header::{self, HeaderValue};
use hyper::{HeaderMap, Method, StatusCode};
use url::Url;

use super::programs::MAX_ANSWER;
use super::push::Received;
use super::{Fault, Server, Stop, lfs, packet, request};
use crate::broker::http::{Carried, Exchange, Lend, Reply};
use crate::broker::services::ask_to_read;
use crate::core::model::{EffectTool, Status};
use crate::core::util::remote::Address;

const REFS: &str = "/info/refs";
const FETCH: &str = "/git-upload-pack";
const PUSH: &str = "/git-receive-pack";
const PUSH_RESULT: &str = "application/x-git-receive-pack-result";

/// Of any request but a push or an upload, and of any reply that is changed on its way.
const MAX_BODY: usize = 64 << 20;

pub fn is_for_git(url: &Url) -> bool {
    [REFS, FETCH, PUSH].iter().any(|ending| url.path().ends_with(ending)) || lfs::is_for_lfs(url)
}

/// The repository, if `url` is where it takes pushes.
pub fn pushed_to(url: &Url) -> Option<Address> {
    url.path().strip_suffix(PUSH).map(|path| repository(url, path))
}

impl Server {
    /// Blocks while the request is held.
    pub fn serve_http(&self, mut exchange: Exchange) -> Reply {
        let url = exchange.url().clone();
        let at = |ending| url.path().strip_suffix(ending).map(|path| repository(&url, path));
        let answered = match (exchange.method().as_str(), url.query()) {
            _ if lfs::is_for_lfs(&url) => self.serve_lfs(&mut exchange),
            ("GET", Some("service=git-receive-pack")) if let Some(to) = at(REFS) => {
                self.refs_to_push(&exchange, &to)
            }
            ("GET", None | Some("service=git-upload-pack")) if let Some(from) = at(REFS) => {
                self.read_with(&exchange, &from, false, &|lend| resend(&exchange, Vec::new(), lend))
            }
            ("POST", None) if let Some(from) = at(FETCH) => self.fetch(&mut exchange, &from),
            ("POST", None) if let Some(to) = pushed_to(&url) => self.push(&mut exchange, &to),
            _ => Err(Fault::Malformed("the method or the query of a request for git").into()),
        };
        let tool = if url.path().ends_with(PUSH) { EffectTool::Push } else { EffectTool::Read };
        answered.unwrap_or_else(|stop| {
            let refusal = stop.recorded(exchange.door(), tool);
            match lfs::is_for_lfs(&url) {
                true => Reply::api_refusal(StatusCode::FORBIDDEN, refusal),
                false => Reply::refusal(StatusCode::FORBIDDEN, refusal),
            }
        })
    }

    /// Makes a request that only reads, with the user's credential if `repository` may have it.
    pub(super) fn read_with(
        &self,
        exchange: &Exchange,
        repository: &Address,
        is_for_push: bool,
        send: &dyn Fn(Lend) -> Reply,
    ) -> Result<Reply, Stop> {
        if exchange.has_configured_credential() {
            ask_to_read(exchange.door(), exchange.url())?;
            return Ok(send(Lend::Git));
        }
        if !self.is_lent(repository) {
            let reply = send(Lend::Nothing);
            let needs_user = reply.status() == StatusCode::UNAUTHORIZED && exchange.carried() != Carried::Own;
            if !needs_user || exchange.has_credential(Lend::Git) == Ok(false) {
                return Ok(reply);
            }
        }
        self.may_read(exchange.door(), repository, is_for_push)?;
        let reply = send(Lend::Git);
        // Git itself reads a public repository without signing in, so a login that has lapsed does not stop it.
        let has_lapsed = reply.status() == StatusCode::UNAUTHORIZED && !is_for_push;
        Ok(if has_lapsed { send(Lend::Nothing) } else { reply })
    }

    /// Any path can be made to end as a fetch's does, so the body must be one too.
    fn fetch(&self, exchange: &mut Exchange, from: &Address) -> Result<Reply, Stop> {
        let body = whole_body(exchange)?;
        if !request::is_fetch(&body) {
            return Err(Fault::Malformed("the body of a fetch").into());
        }
        self.read_with(exchange, from, false, &|lend| resend(exchange, body.clone(), lend))
    }

    fn refs_to_push(&self, exchange: &Exchange, to: &Address) -> Result<Reply, Stop> {
        const LISTING: &str = "application/x-git-receive-pack-advertisement";
        let reply = self.read_with(exchange, to, true, &|lend| resend(exchange, Vec::new(), lend))?;
        let kind = reply.headers().get(header::CONTENT_TYPE);
        if !reply.status().is_success()
            || !kind.is_some_and(|kind| kind.as_bytes().starts_with(LISTING.as_bytes()))
        {
            return Ok(reply);
        }
        let (listed, mut shown) = (whole_reply(reply)?, Vec::new());
        let mut rest = &listed[..];
        while !rest.is_empty() {
            packet::relay(&mut rest, &mut shown, request::offered)?;
        }
        Ok(Reply::own(StatusCode::OK, LISTING, shown))
    }

    fn push(&self, exchange: &mut Exchange, to: &Address) -> Result<Reply, Stop> {
        let mut body = BufReader::new(body(exchange)?);
        Ok(match self.receive(exchange.door(), to, &mut body, None) {
            Received::Nothing => Reply::own(StatusCode::OK, PUSH_RESULT, ""),
            Received::Refused(answer) => Reply::own(StatusCode::OK, PUSH_RESULT, answer),
            Received::Permitted(sending, bytes) => {
                let headers = headers(exchange, bytes.limit());
                let reply = exchange.ask(Method::POST, exchange.url().clone(), headers, bytes, Lend::Git);
                let (reply, answer) = reply.buffered(MAX_ANSWER);
                sending.finish(
                    &answer,
                    if reply.status().is_client_error() { Status::Failure } else { Status::Unknown },
                );
                reply
            }
        })
    }
}

pub(super) fn repository(url: &Url, path: &str) -> Address {
    let mut url = url.clone();
    url.set_path(path);
    Address::of_url(url)
}

/// Sends the request on with this body, and with only the headers that git needs.
pub(super) fn resend(exchange: &Exchange, body: Vec<u8>, lend: Lend) -> Reply {
    let headers = headers(exchange, body.len() as u64);
    exchange.ask(exchange.method().clone(), exchange.url().clone(), headers, Cursor::new(body), lend)
}

/// For a body of this length that is not compressed.
pub(super) fn headers(exchange: &Exchange, length: u64) -> HeaderMap {
    let mut headers = HeaderMap::new();
    for name in ["accept", "accept-language", "content-type", "git-protocol", "pragma", "range"] {
        exchange.headers().get(name).into_iter().for_each(|value| drop(headers.insert(name, value.clone())));
    }
    headers.extend(
        (exchange.method() != Method::GET).then(|| (header::CONTENT_LENGTH, HeaderValue::from(length))),
    );
    headers
}

fn body(exchange: &mut Exchange) -> Result<Box<dyn Read>, Fault> {
    let body = exchange.take_body();
    let codings: Vec<_> = exchange.headers().get_all(header::CONTENT_ENCODING).iter().collect();
    match codings[..] {
        [] => Ok(Box::new(body)),
        [coding] if coding == "gzip" || coding == "x-gzip" => Ok(Box::new(GzDecoder::new(body))),
        _ => Err(Fault::Unsupported("a body that is compressed with anything but gzip".into())),
    }
}

pub(super) fn whole_body(exchange: &mut Exchange) -> Result<Vec<u8>, Fault> {
    let mut bytes = Vec::new();
    io::copy(&mut body(exchange)?.take(MAX_BODY as u64), &mut bytes)?;
    within_limit(bytes)
}

pub(super) fn whole_reply(reply: Reply) -> Result<Vec<u8>, Fault> {
    within_limit(reply.buffered(MAX_BODY).1.into())
}

fn within_limit(bytes: Vec<u8>) -> Result<Vec<u8>, Fault> {
    if bytes.len() < MAX_BODY { Ok(bytes) } else { Err(Fault::Limit(format!("{} MiB", MAX_BODY >> 20))) }
}
