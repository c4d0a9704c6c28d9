//! Git LFS. Its servers hand out links that come with a token. Those stay out here, and the sandbox gets
//! a *ticket* for each: a link that only this broker understands, and that is good for the same one thing.

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::io::{Cursor, Read as _};
use std::sync::{Arc, Mutex};

use hyper::header::{self, HeaderName, HeaderValue};
use hyper::{HeaderMap, Method, StatusCode};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use url::Url;

use super::http::{headers, repository, resend, whole_body, whole_reply};
use super::{Fault, Server, Stop};
use crate::broker::Door;
use crate::broker::http::{Exchange, Lend, Reply};
use crate::core::gate::LFS_UPLOAD;
use crate::core::model::hosts::Host;
use crate::core::model::{Digest, EffectTool};
use crate::core::util::locked;
use crate::core::util::remote::Address;

const API: &str = "/info/lfs/";
const TICKET: &str = "/.lodestar/lfs/";
const JSON: &str = "application/vnd.git-lfs+json";
/// Git LFS asks for 100 files at a time, and uses their links at once.
const MAX_TICKETS: usize = 20_000;
const MAX_LOCK_REQUEST: usize = 16 << 10;

#[derive(Default)]
pub struct Tickets(Mutex<Issued>);

#[derive(Default)]
struct Issued {
    by_name: HashMap<String, Arc<Ticket>>,
    /// The oldest first.
    names: VecDeque<String>,
    /// Where the APIs are that were named over SSH.
    servers: Vec<(Host, u16)>,
}

struct Ticket {
    url: Url,
    headers: HeaderMap,
    purpose: Purpose,
}

enum Purpose {
    Api(Address),
    /// Downloading, uploading or confirming one file.
    Transfer(Method, Lend),
}

/// As a server writes it. Whatever else it says is left out.
#[derive(Serialize, Deserialize)]
struct Link {
    href: String,
    #[serde(default, skip_serializing)]
    header: Option<BTreeMap<String, String>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    expires_in: Option<i64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    expires_at: Option<String>,
}

/// It goes on as it is written from here, so no server can read another operation in it.
#[derive(Serialize, Deserialize)]
struct Batch {
    operation: Operation,
    objects: Vec<File>,
    #[serde(rename = "ref", skip_serializing_if = "Option::is_none")]
    reference: Option<Reference>,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Operation {
    Download,
    Upload,
}

#[derive(Serialize, Deserialize)]
struct File {
    oid: Digest,
    size: u64,
}

#[derive(Serialize, Deserialize)]
struct Reference {
    name: Option<String>,
}

/// What the body of a request about locks can have.
#[derive(Serialize, Deserialize)]
struct Locking {
    #[serde(rename = "ref", skip_serializing_if = "Option::is_none")]
    reference: Option<Reference>,
    #[serde(skip_serializing_if = "Option::is_none")]
    cursor: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    limit: Option<u64>,
}

pub fn is_for_lfs(url: &Url) -> bool {
    url.path().starts_with(TICKET) || url.path().contains(API)
}

impl Server {
    /// What Git LFS is told in place of the answer of `git-lfs-authenticate`.
    pub(super) fn keep_login(
        &self,
        door: &Door,
        repository: &Address,
        answer: &[u8],
    ) -> Result<Vec<u8>, Fault> {
        let malformed = || Fault::Malformed("the answer of git-lfs-authenticate");
        let link: Link = serde_json::from_slice(answer).map_err(|_| malformed())?;
        let ticket = link.ticket(Purpose::Api(repository.clone())).ok_or_else(malformed)?;
        let url = ticket.url.clone();
        let server = Host::and_port_of(url.as_str()).ok_or_else(malformed)?;
        ticket.tokens().for_each(|token| door.learn_credential("git-lfs", token));
        if !self.tickets.are_for(&server.0, server.1) {
            locked(&self.tickets.0).servers.push(server);
        }
        Ok(json!(Link { href: self.tickets.issue(ticket, &url), ..link }).to_string().into())
    }

    pub(super) fn serve_lfs(&self, exchange: &mut Exchange) -> Result<Reply, Stop> {
        let url = exchange.url().clone();
        let Some(named) = url.path().strip_prefix(TICKET) else {
            let (path, operation) = url.path().split_once(API).unwrap_or_default();
            return self.api(exchange, &repository(&url, path), operation, None);
        };
        let (name, operation) = named.split_once('/').unwrap_or((named, ""));
        let ticket = locked(&self.tickets.0).by_name.get(name).cloned();
        match ticket.as_deref() {
            Some(ticket @ Ticket { purpose: Purpose::Api(repository), .. }) => {
                self.api(exchange, repository, operation, Some(ticket))
            }
            Some(Ticket { url, headers: own, purpose: Purpose::Transfer(method, lend) })
                if method == exchange.method() =>
            {
                let length = exchange
                    .headers()
                    .get(header::CONTENT_LENGTH)
                    .and_then(|it| it.to_str().ok()?.parse().ok());
                let (mut headers, body) = (headers(exchange, length.unwrap_or(0)), exchange.take_body());
                headers.extend(own.clone());
                Ok(exchange.ask(method.clone(), url.clone(), headers, body.take(length.unwrap_or(0)), *lend))
            }
            _ => {
                Err(Fault::Unsupported("this use of a link for Git LFS, or the link is too old".into())
                    .into())
            }
        }
    }

    /// `login` is the ticket that it came with, if the repository is reached over SSH.
    fn api(
        &self,
        exchange: &mut Exchange,
        at: &Address,
        operation: &str,
        login: Option<&Ticket>,
    ) -> Result<Reply, Stop> {
        let at = self.remotes.find(at).map_or(at, |remote| &remote.address);
        let (sent, door, address) = (whole_body(exchange)?, exchange.door(), at.to_string());
        let malformed = |_| Fault::Malformed("a request of Git LFS");
        let (mut passage, mut uploads) = (None, false);
        let body = match (exchange.method().as_str(), operation) {
            ("GET", _) => Value::Null,
            _ if exchange.url().query().is_some() => {
                return Err(Fault::Malformed("the query of a request of Git LFS").into());
            }
            ("POST", "locks/verify") => json!(serde_json::from_slice::<Locking>(&sent).map_err(malformed)?),
            ("POST", "objects/batch") => {
                let batch: Batch = serde_json::from_slice(&sent).map_err(malformed)?;
                uploads = batch.operation == Operation::Upload;
                json!(batch)
            }
            ("POST", _) if operation.starts_with("locks") && sent.len() <= MAX_LOCK_REQUEST => {
                let body: Value = serde_json::from_slice(&sent).map_err(malformed)?;
                let summary = format!("change a lock of Git LFS in {address}");
                let arguments =
                    json!({"summary": summary, "address": address, "kind": operation, "body": body});
                passage = Some(door.ask(EffectTool::Write, &arguments)?);
                body
            }
            _ => return Err(Fault::Unsupported("this request of Git LFS".into()).into()),
        };
        if uploads {
            let summary = format!("upload files to {address} with Git LFS, ahead of a push");
            door.ask_once(
                EffectTool::Write,
                &json!({"summary": summary, "address": address, "kind": LFS_UPLOAD}),
            )?;
        }
        let body = if body.is_null() { Vec::new() } else { body.to_string().into_bytes() };
        let reply = match login {
            Some(login) => login.ask(exchange, operation, body),
            None => self.read_with(exchange, at, uploads, &|lend| resend(exchange, body.clone(), lend))?,
        };
        passage.into_iter().for_each(|passage| passage.finish(reply.outcome()));
        let (status, is_batch) =
            (reply.status(), operation == "objects/batch" && reply.status().is_success());
        if !is_batch && login.is_none() {
            return Ok(reply);
        }
        let mut answer = String::from_utf8_lossy(&whole_reply(reply)?).into_owned();
        if is_batch {
            let lend = if login.is_none() && self.is_lent(at) { Lend::Git } else { Lend::Nothing };
            answer = self.with_tickets(&answer, exchange.url(), uploads, lend)?;
        }
        for token in login.iter().flat_map(|login| login.tokens()) {
            answer = answer.replace(token, "***");
        }
        // It would look for a credential inside.
        let status = if status == StatusCode::UNAUTHORIZED { StatusCode::FORBIDDEN } else { status };
        Ok(Reply::own(status, JSON, answer))
    }

    /// The answer to a batch, with a ticket for each link but a download that needs no signing in.
    fn with_tickets(&self, answer: &str, api: &Url, uploads: bool, lend: Lend) -> Result<String, Fault> {
        let malformed = || Fault::Malformed("the server's answer to Git LFS");
        let mut answer: Value = serde_json::from_str(answer).map_err(|_| malformed())?;
        let files = answer.get_mut("objects").and_then(Value::as_array_mut).into_iter().flatten();
        for file in files.filter_map(Value::as_object_mut) {
            // An older name for the same links.
            file.remove("_links");
            for (action, value) in
                file.get_mut("actions").and_then(Value::as_object_mut).into_iter().flatten()
            {
                let method = match action.as_str() {
                    "upload" if uploads => Method::PUT,
                    "verify" if uploads => Method::POST,
                    _ => Method::GET,
                };
                let link = Link::deserialize(&*value).map_err(|_| malformed())?;
                let is_at_api = Url::parse(&link.href).is_ok_and(|url| url.origin() == api.origin());
                if is_at_api || method != Method::GET || link.header.iter().flatten().next().is_some() {
                    let purpose = Purpose::Transfer(method, if is_at_api { lend } else { Lend::Nothing });
                    let ticket = link.ticket(purpose).ok_or_else(malformed)?;
                    *value = json!(Link { href: self.tickets.issue(ticket, api), ..link });
                }
            }
        }
        Ok(answer.to_string())
    }
}

impl Tickets {
    pub fn are_for(&self, host: &Host, port: u16) -> bool {
        locked(&self.0).servers.iter().any(|(own, at)| (own, *at) == (host, port))
    }

    /// Returns its link, on the server of `beside`, whose requests the broker reads.
    fn issue(&self, ticket: Ticket, beside: &Url) -> String {
        let (name, mut issued) = (hex::encode(rand::random::<[u8; 16]>()), locked(&self.0));
        if let Some(oldest) = (issued.names.len() >= MAX_TICKETS).then(|| issued.names.pop_front()).flatten()
        {
            issued.by_name.remove(&oldest);
        }
        issued.by_name.insert(name.clone(), Arc::new(ticket));
        issued.names.push_back(name.clone());
        format!("{}{TICKET}{name}", beside.origin().ascii_serialization())
    }
}

impl Link {
    /// A header that repeated the user's own credential has been masked. The ticket is lent that afresh.
    fn ticket(&self, purpose: Purpose) -> Option<Ticket> {
        let url = Url::parse(&self.href).ok().filter(|url| matches!(url.scheme(), "http" | "https"))?;
        let mut headers = HeaderMap::new();
        for (name, value) in self.header.iter().flatten().filter(|(_, value)| !value.contains("********")) {
            headers.insert(HeaderName::try_from(name).ok()?, HeaderValue::try_from(value).ok()?);
        }
        headers.remove(header::TRANSFER_ENCODING);
        Some(Ticket { url, headers, purpose })
    }
}

impl Ticket {
    fn tokens(&self) -> impl Iterator<Item = &str> {
        let values = self.headers.values().filter_map(|value| value.to_str().ok()?.rsplit(' ').next());
        values.filter(|token| token.len() >= 8)
    }

    fn ask(&self, exchange: &Exchange, operation: &str, body: Vec<u8>) -> Reply {
        let (mut url, mut headers) = (self.url.clone(), headers(exchange, body.len() as u64));
        url.set_path(&format!("{}/{operation}", self.url.path().trim_end_matches('/')));
        url.set_query(exchange.url().query().or(self.url.query()));
        headers.extend(self.headers.clone());
        exchange.ask(exchange.method().clone(), url, headers, Cursor::new(body), Lend::Nothing)
    }
}
