//! One connection from inside: its TLS, and where each of its requests goes.

use std::convert::Infallible;
use std::io::{self, Cursor};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use hyper::body::{Body as _, Incoming};
use hyper::header::{self, HeaderValue};
use hyper::server::conn::http1;
use hyper::{Request, StatusCode};
use hyper_util::rt::{TokioIo, TokioTimer};
use tokio::io::AsyncReadExt as _;
use tokio::task::spawn_blocking;
use tokio::time::timeout;
use tokio_rustls::LazyConfigAcceptor;
use url::Url;

use super::body::{self, Body};
use super::heads::{Fault, Heads};
use super::request::{Carried, Head, names};
use super::send::{Origin, Stream, asynchronous};
use super::{Exchange, Inspector, Reply};
use crate::broker::credentials::{Credential, Purpose};
use crate::broker::{Connection, Door, git, services};
use crate::core::model::EffectTool;
use crate::core::model::hosts::Host;

/// How long a client may take over a handshake or a head, or leave its connection idle.
const PATIENCE: Duration = Duration::from_secs(120);
/// The first byte of a TLS handshake.
const TLS: u8 = 0x16;
const WRITE_AT_ONCE: usize = 256 << 10;

/// What the requests of one connection share.
pub struct Link {
    pub inspector: Arc<Inspector>,
    pub door: Door,
    pub url: Url,
    pub origin: Arc<Origin>,
    fault: Arc<OnceLock<Fault>>,
    /// Set once the gate has let this connection read with the user's credential.
    may_read: OnceLock<()>,
}

pub async fn connection(inspector: Arc<Inspector>, connection: Connection) -> io::Result<()> {
    let Connection { client, mut early, host, port, upstream, door } = connection;
    let (mut reader, writer) = asynchronous(client)?.into_split();
    if early.is_empty() {
        early.push(timeout(PATIENCE, reader.read_u8()).await??);
    }
    let (is_tls, fault) = (early.first() == Some(&TLS), Arc::<OnceLock<Fault>>::default());
    let mut stream: Box<dyn Stream> = Box::new(tokio::io::join(Cursor::new(early).chain(reader), writer));
    if is_tls {
        stream = timeout(PATIENCE, handshake(&inspector, stream, &host, &door)).await??;
    }
    let name = if host.as_str().contains(':') { format!("[{host}]") } else { host.to_string() };
    let url = Url::parse(&format!("{}://{name}:{port}", if is_tls { "https" } else { "http" }));
    let url = url.map_err(io::Error::other)?;
    let origin = inspector.origin(&url, upstream)?;
    let stream = TokioIo::new(Heads::new(stream, Arc::clone(&fault)));
    let link = Arc::new(Link { inspector, door, url, origin, fault, may_read: OnceLock::new() });
    let service = hyper::service::service_fn(|request: Request<Incoming>| {
        let (link, is_chunked) = (Arc::clone(&link), request.body().size_hint().exact().is_none());
        async move {
            let mut response = link.answer(request).await.unwrap_or_else(|refusal| refusal).response;
            // The head of a request that follows a chunked one could not be checked.
            if is_chunked {
                response.headers_mut().insert(header::CONNECTION, HeaderValue::from_static("close"));
            }
            Ok::<_, Infallible>(response)
        }
    });
    let mut server = http1::Builder::new();
    server.timer(TokioTimer::new()).header_read_timeout(PATIENCE).half_close(true).title_case_headers(true);
    server.serve_connection(stream, service).await.map_err(io::Error::other)
}

async fn handshake(
    inspector: &Inspector,
    stream: Box<dyn Stream>,
    host: &Host,
    door: &Door,
) -> io::Result<Box<dyn Stream>> {
    let refused = |reason: String| io::Error::other(door.refuse(EffectTool::Connect, &reason).reason);
    let hello = LazyConfigAcceptor::new(rustls::server::Acceptor::default(), stream).await;
    let hello = hello.map_err(|error| refused(format!("its TLS for {host} is malformed ({error})")))?;
    if let Some(other) = hello.client_hello().server_name().filter(|name| !names(name, host)) {
        return Err(refused(format!("its TLS is for {other}, on a connection to {host}")));
    }
    match hello
        .into_stream_with(inspector.authority.server(host)?, |tls| tls.set_buffer_limit(Some(WRITE_AT_ONCE)))
        .await
    {
        Ok(stream) => Ok(Box::new(stream)),
        Err(error) if error.kind() == io::ErrorKind::InvalidData => Err(refused(format!(
            "a program broke off TLS with the broker, which answers for {host} ({error}); it must speak \
             HTTP/1.1, and trust the certificates in the file that SSL_CERT_FILE names"
        ))),
        Err(error) => Err(error),
    }
}

impl Link {
    async fn answer(self: Arc<Self>, request: Request<Incoming>) -> Result<Reply, Reply> {
        let (parts, body) = request.into_parts();
        let head = self.fault.get().cloned().map_or_else(|| Head::of(parts, &self.url), Err);
        let head = head.map_err(|Fault { status, reason }| {
            let reason = format!("a request to {} cannot be judged: {reason}", self.url.authority());
            Reply::refusal(status, self.door.refuse(EffectTool::Connect, &reason))
        })?;
        self.door.check_running().map_err(|refusal| Reply::api_refusal(StatusCode::FORBIDDEN, refusal))?;
        let (body, sites) = (body::arriving(body), &self.inspector.sites);
        let is_gits = git::is_for_git(&head.url) && !sites.is_forge_api(&head.url);
        if let Some(git) = self.inspector.git.clone().filter(|_| is_gits) {
            return blocking(move || git.serve_http(Exchange::new(self, head, body))).await;
        }
        if sites.is_plain_read(&head.method, &head.url, !body.is_end_stream()) {
            return self.read(head, body).await;
        }
        let exchange = Exchange::new(self, head, body);
        blocking(move || services::serve(exchange)).await
    }

    /// Most requests come this way, and leave this thread only the first time that they need a credential.
    async fn read(self: Arc<Self>, head: Head, body: Body) -> Result<Reply, Reply> {
        let Inspector { lender, .. } = &*self.inspector;
        let lent = match lender.at_hand(&head.url, head.carried) {
            Some(None) => None,
            Some(lent) if self.may_read.get().is_some() => lent,
            _ => {
                let (link, head) = (Arc::clone(&self), head.clone());
                let lent = blocking(move || link.credential_to_read(&head)).await?;
                lent.map_err(|reason| Reply::api_refusal(StatusCode::FORBIDDEN, reason))?
            }
        };
        // A login that has lapsed must not stop a read that never asked for it.
        let unasked = lent.is_some() && head.carried == Carried::Nothing && body.is_end_stream();
        let again = unasked.then(|| head.clone());
        let reply = self.inspector.send(&self.origin, head, body, lent.as_deref()).await;
        Ok(match again.filter(|_| reply.status() == StatusCode::UNAUTHORIZED) {
            Some(head) => self.inspector.send(&self.origin, head, body::whole(""), None).await,
            None => reply,
        })
    }

    /// It blocks, while the credential is found and while the gate holds the read.
    pub fn credential_to_read(&self, head: &Head) -> Result<Option<Arc<Credential>>, String> {
        let lent = self.inspector.lender.find(&head.url, Purpose::Api(head.carried), &self.door)?;
        if lent.is_some() && self.may_read.get().is_none() {
            services::ask_to_read(&self.door, &head.url).map_err(|refusal| refusal.to_string())?;
            let _ = self.may_read.set(());
        }
        Ok(lent)
    }
}

async fn blocking<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> Result<T, Reply> {
    let failed = |_| Reply::refusal(StatusCode::BAD_GATEWAY, "Lodestar's broker failed over this request");
    spawn_blocking(work).await.map_err(failed)
}
