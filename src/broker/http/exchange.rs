//! A request from inside, for code that may block while it reads, judges and sends it.

use std::io::Read;
use std::sync::Arc;

use hyper::body::Body as _;
use hyper::header::{self, HeaderValue};
use hyper::{HeaderMap, Method, StatusCode};
use tokio::runtime::Handle;
use url::Url;

use super::Reply;
use super::body::{self, Body, Reader};
use super::request::{Carried, Head};
use super::serve::Link;
use crate::broker::Door;
use crate::broker::credentials::{Credential, Purpose};
use crate::broker::git::Remote;
use crate::broker::services::Sites;
use crate::core::model::hosts::Host;

pub struct Exchange {
    link: Arc<Link>,
    head: Head,
    body: Option<Body>,
    has_body: bool,
}

/// Which of the user's credentials a request gets. One that carries a credential of its own gets none of
/// those that were found.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lend {
    Nothing,
    /// What git would sign in there with.
    Git,
    /// The login to a forge's API or a registry, or the config's header.
    Api,
}

impl Exchange {
    pub(super) fn new(link: Arc<Link>, head: Head, body: Body) -> Self {
        Self { link, head, has_body: !body.is_end_stream(), body: Some(body) }
    }

    pub fn door(&self) -> &Door {
        &self.link.door
    }

    pub fn sites(&self) -> &Sites {
        &self.link.inspector.sites
    }

    /// Whether a repository, as `acme/app`, is one of the project's own remotes.
    pub fn is_remote(&self, repository: &str) -> bool {
        let is_it = |remote: &Remote| {
            remote.name.is_some()
                && remote.address.repository().is_some_and(|own| own.eq_ignore_ascii_case(repository))
        };
        self.door().remotes().is_some_and(|remotes| remotes.all().iter().any(is_it))
    }

    pub fn method(&self) -> &Method {
        &self.head.method
    }

    /// Its host is the one that was judged, and its path is normal.
    pub fn url(&self) -> &Url {
        &self.head.url
    }

    pub fn headers(&self) -> &HeaderMap {
        &self.head.headers
    }

    pub fn carried(&self) -> Carried {
        self.head.carried
    }

    /// Still compressed, if its `Content-Encoding` says so. One that is cut short ends in an error.
    pub fn take_body(&mut self) -> impl Read + Send + use<> {
        Reader::new(self.body.take().unwrap_or_default())
    }

    /// Sets the headers for a body that is to be sent in place of the one that came.
    pub fn describe_body(&mut self, length: u64, content_type: Option<HeaderValue>) {
        if self.has_body {
            self.head.headers.insert(header::CONTENT_LENGTH, length.into());
        }
        if let Some(content_type) = content_type {
            self.head.headers.insert(header::CONTENT_TYPE, content_type);
        }
    }

    /// Whether there is a credential to lend it.
    pub fn has_credential(&self, lend: Lend) -> Result<bool, String> {
        Ok(self.credential(&self.head, lend)?.is_some())
    }

    /// Whether the config gives it a credential, whatever it is for.
    pub fn has_configured_credential(&self) -> bool {
        self.link.inspector.lender.is_configured(&self.head.url)
    }

    /// Has the gate judge it as a read, if it would be lent a credential.
    pub fn admit_read(&self) -> Result<(), String> {
        self.link.credential_to_read(&self.head).map(drop)
    }

    /// Sends it on, with `body` as its own. Nothing is judged here.
    pub fn forward(&self, body: impl Read + Send + 'static, lend: Lend) -> Reply {
        self.send(
            self.head.clone(),
            if self.has_body { body::from_reader(body) } else { Body::default() },
            lend,
        )
    }

    /// Sends a request of the broker's own, signed in as this one is. It has a body if `headers` give a
    /// length. Only the connection to another host is judged here.
    pub fn ask(
        &self,
        method: Method,
        url: Url,
        mut headers: HeaderMap,
        body: impl Read + Send + 'static,
        lend: Lend,
    ) -> Reply {
        let is_same = url.origin() == self.head.url.origin();
        for name in ["user-agent", "authorization", "private-token"].into_iter().filter(|_| is_same) {
            if let Some(value) = self.head.headers.get(name) {
                headers.entry(name).or_insert_with(|| value.clone());
            }
        }
        let has_own = headers.contains_key(header::AUTHORIZATION);
        let carried = match self.head.carried {
            _ if has_own => Carried::Own,
            carried if is_same => carried,
            _ => Carried::Nothing,
        };
        let has_body = headers.contains_key(header::CONTENT_LENGTH);
        let body = if has_body { body::from_reader(body) } else { Body::default() };
        self.send(Head { method, url, headers, carried }, body, lend)
    }

    fn credential(&self, head: &Head, lend: Lend) -> Result<Option<Arc<Credential>>, String> {
        let purpose = match lend {
            Lend::Nothing => return Ok(None),
            Lend::Git => Purpose::Git(head.carried),
            Lend::Api => Purpose::Api(head.carried),
        };
        self.link.inspector.lender.find(&head.url, purpose, self.door())
    }

    fn send(&self, head: Head, body: Body, lend: Lend) -> Reply {
        let Link { inspector, door, url, origin, .. } = &*self.link;
        let origin = || {
            if head.url.origin() == url.origin() {
                return Ok(Arc::clone(origin));
            }
            let (host, port) = Host::and_port_of(head.url.as_str()).ok_or("the address names no host")?;
            let upstream = door.connect(&host, port).map_err(|refusal| refusal.to_string())?;
            inspector.origin(&head.url, upstream).map_err(|error| error.to_string())
        };
        match origin().and_then(|origin| Ok((origin, self.credential(&head, lend)?))) {
            Ok((origin, lent)) => {
                Handle::current().block_on(inspector.send(&origin, head, body, lent.as_deref()))
            }
            Err(reason) => Reply::refusal(StatusCode::FORBIDDEN, reason),
        }
    }
}
