//! Sending a request on. The host's certificate is verified, no redirect is followed, and connections are
//! shared between the sandbox's clients.

use std::collections::HashMap;
use std::error::Error;
use std::io;
use std::pin::Pin;
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll};
use std::time::Duration;

use hyper::header::{self, HeaderValue};
use hyper::rt::ReadBufCursor;
use hyper::{Request, Response, StatusCode, Uri};
use hyper_util::client::legacy::Client;
use hyper_util::client::legacy::connect::{Connected, Connection};
use hyper_util::rt::{TokioExecutor, TokioIo, TokioTimer};
use rustls::ClientConfig;
use rustls::pki_types::ServerName;
use tokio::io::{AsyncRead, AsyncWrite, BufReader};
use tokio_rustls::TlsConnector;
use url::Url;

use super::body::{self, Body};
use super::echo::Mask;
use super::request::{Head, drop_per_connection};
use super::{Inspector, Reply};
use crate::broker::Upstream;
use crate::broker::credentials::Credential;
use crate::core::util::locked;
use crate::net;

const HANDSHAKE: Duration = Duration::from_secs(30);
/// rustls would otherwise ask the kernel for 4 KiB at a time.
const READ_AT_ONCE: usize = 128 << 10;
const MAX_ORIGINS: usize = 256;
/// Of a credential that keeps being renewed, the oldest values are let go.
const MAX_SECRETS: usize = 32;

#[derive(Default)]
pub struct Origins(Mutex<HashMap<url::Origin, Arc<Origin>>>);

/// One scheme, host and port.
pub struct Origin {
    client: Client<Dialler, Body>,
    /// That of the latest connection from inside.
    upstream: Arc<Mutex<Upstream>>,
    /// All that it has been lent, since it may repeat in one reply what it was sent for another.
    lent: Mutex<(Vec<String>, Option<Arc<Mask>>)>,
}

pub trait Stream: AsyncRead + AsyncWrite + Send + Unpin {}
impl<S: AsyncRead + AsyncWrite + Send + Unpin> Stream for S {}

impl Inspector {
    pub(super) fn origin(&self, url: &Url, upstream: Upstream) -> io::Result<Arc<Origin>> {
        let mut origins = locked(&self.origins.0);
        if let Some(origin) = origins.get(&url.origin()) {
            *locked(&origin.upstream) = upstream;
            return Ok(Arc::clone(origin));
        }
        if origins.len() >= MAX_ORIGINS {
            origins.retain(|_, origin| locked(&origin.lent).1.is_some());
        }
        let tls = (url.scheme() == "https").then(|| self.trust.client()).transpose()?;
        let upstream = Arc::new(Mutex::new(upstream));
        let client = Client::builder(TokioExecutor::new())
            .pool_timer(TokioTimer::new())
            .pool_idle_timeout(net::http::IDLE)
            .build(Dialler { upstream: Arc::clone(&upstream), tls });
        let origin = Arc::new(Origin { client, upstream, lent: Mutex::default() });
        origins.insert(url.origin(), Arc::clone(&origin));
        Ok(origin)
    }

    /// `head` must be for `origin`.
    pub(super) async fn send(
        &self,
        origin: &Origin,
        head: Head,
        body: Body,
        lent: Option<&Credential>,
    ) -> Reply {
        let (host, fields) = (head.url.authority().to_owned(), self.sites.masked_fields(&head.url));
        let mut is_lost = false;
        let sent = async {
            let mask = origin.mask(lent, &fields)?;
            let answer = origin.client.request(request(head, body, lent, mask.is_some())?).await;
            is_lost = answer.as_ref().err().is_none_or(|error| !error.is_connect());
            let mut response: Response<Body> = answer?.map(body::arriving);
            if response.headers().get_all(header::TRANSFER_ENCODING).iter().any(|it| it != "chunked") {
                return Err("its reply has a Transfer-Encoding that was not asked for".into());
            }
            drop_per_connection(response.headers_mut());
            *response.version_mut() = hyper::Version::HTTP_11;
            Ok::<_, Box<dyn Error + Send + Sync>>(match mask {
                Some(mask) => mask.apply(response)?,
                None => response,
            })
        };
        match sent.await {
            Ok(response) => {
                if response.status() == StatusCode::UNAUTHORIZED {
                    self.lender.doubt();
                }
                Reply { response, is_lost: false }
            }
            Err(error) => {
                let reason =
                    format!("Lodestar's broker got no answer from {host}: {}", net::http::cause(&*error));
                Reply { is_lost, ..Reply::refusal(StatusCode::BAD_GATEWAY, reason) }
            }
        }
    }
}

fn request(
    head: Head,
    body: Body,
    lent: Option<&Credential>,
    is_masked: bool,
) -> hyper::http::Result<Request<Body>> {
    let Head { method, url, mut headers, .. } = head;
    if let Some(credential) = lent {
        headers.remove(header::COOKIE);
        headers.insert(credential.header.clone(), credential.value.clone());
    }
    if is_masked {
        // The reply must come whole, and in a form that can be read.
        headers.remove(header::RANGE);
        let accepted = headers.get(header::ACCEPT_ENCODING).and_then(|value| value.to_str().ok());
        let coding = if accepted.is_some_and(|all| all.contains("gzip")) { "gzip" } else { "identity" };
        headers.insert(header::ACCEPT_ENCODING, HeaderValue::from_static(coding));
    }
    let mut request = Request::builder().method(method).uri(url.as_str()).body(body)?;
    *request.headers_mut() = headers;
    Ok(request)
}

impl Origin {
    fn mask(&self, lent: Option<&Credential>, fields: &[&str]) -> io::Result<Option<Arc<Mask>>> {
        let (secrets, mask) = &mut *locked(&self.lent);
        let new = lent.iter().flat_map(|it| &it.secrets).filter(|secret| !secrets.contains(secret));
        let new: Vec<_> = new.cloned().collect();
        if !new.is_empty() {
            let all: Vec<_> = new.into_iter().chain(secrets.iter().cloned()).take(MAX_SECRETS).collect();
            *mask = Some(Arc::new(Mask::new(&all, fields)?));
            *secrets = all;
        }
        Ok(mask.clone())
    }
}

#[derive(Clone)]
struct Dialler {
    upstream: Arc<Mutex<Upstream>>,
    tls: Option<Arc<ClientConfig>>,
}

impl tower_service::Service<Uri> for Dialler {
    type Response = Dialled;
    type Error = io::Error;
    type Future = Pin<Box<dyn Future<Output = io::Result<Dialled>> + Send>>;

    fn poll_ready(&mut self, _: &mut Context) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, uri: Uri) -> Self::Future {
        let (upstream, tls) = (locked(&self.upstream).clone(), self.tls.clone());
        Box::pin(async move {
            let server = asynchronous(tokio::task::spawn_blocking(move || upstream.open()).await??)?;
            let Some(tls) = tls else { return Ok(Dialled(TokioIo::new(Box::new(server)))) };
            let server = BufReader::with_capacity(READ_AT_ONCE, server);
            let name = uri.host().unwrap_or_default().trim_matches(['[', ']']).to_owned();
            let name = ServerName::try_from(name).map_err(io::Error::other)?;
            let server =
                tokio::time::timeout(HANDSHAKE, TlsConnector::from(tls).connect(name, server)).await??;
            Ok(Dialled(TokioIo::new(Box::new(server))))
        })
    }
}

pub fn asynchronous(stream: std::net::TcpStream) -> io::Result<tokio::net::TcpStream> {
    stream.set_nodelay(true)?;
    stream.set_nonblocking(true)?;
    tokio::net::TcpStream::from_std(stream)
}

struct Dialled(TokioIo<Box<dyn Stream>>);

impl Connection for Dialled {
    fn connected(&self) -> Connected {
        Connected::new()
    }
}

impl hyper::rt::Read for Dialled {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context,
        out: ReadBufCursor,
    ) -> Poll<io::Result<()>> {
        // Many servers close without TLS's own farewell. hyper still notices a body that is cut short.
        match Pin::new(&mut self.0).poll_read(context, out) {
            Poll::Ready(Err(error)) if error.kind() == io::ErrorKind::UnexpectedEof => Poll::Ready(Ok(())),
            other => other,
        }
    }
}

impl hyper::rt::Write for Dialled {
    fn poll_write(mut self: Pin<&mut Self>, context: &mut Context, bytes: &[u8]) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.0).poll_write(context, bytes)
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<io::Result<()>> {
        Pin::new(&mut self.0).poll_flush(context)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<io::Result<()>> {
        Pin::new(&mut self.0).poll_shutdown(context)
    }
}
