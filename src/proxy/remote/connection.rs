//! One client's dealings with a remote server: how a request is authorised and sent, and how what
//! comes back reaches the loop.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use hyper::body::Bytes;
use reqwest::header::{CONTENT_TYPE, HeaderMap, HeaderValue, LOCATION};
use reqwest::{Method, Response, StatusCode};
use tokio::sync::mpsc::UnboundedSender;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use url::Url;

use super::events::{Bookmark, Event as Sent, Events};
use super::{Credential, Endpoint};
use crate::core::util::json::MAX_BYTES;
use crate::net::http::HttpError;
use crate::proxy::driver::MAX_BACKLOG;
use crate::proxy::link::Event;
use crate::proxy::oauth::{Challenge, Tokens};
use crate::proxy::relay::Failure;
use crate::proxy::wire::Line;

/// What an event weighs beyond its bytes, so that a flood of empty ones is bounded too.
const OVERHEAD: usize = 1024;

/// An event, and its share of what may wait unread.
pub type QueuedEvent = (Event, Option<OwnedSemaphorePermit>);

pub struct Connection {
    pub endpoint: Arc<Endpoint>,
    state: Mutex<State>,
    /// Its sockets are tasks of this client's thread, so it is shared with no other.
    http: Result<reqwest::Client, HttpError>,
    mail: UnboundedSender<QueuedEvent>,
    room: Arc<Semaphore>,
}

pub struct State {
    /// The endpoint's, with or without a last slash as the server prefers.
    url: Url,
    pub session: Option<HeaderValue>,
    /// Where messages go when the server speaks HTTP+SSE.
    pub postbox: Option<Url>,
    /// The requests that it has taken there, and whose answers its stream still owes.
    pub owed: BTreeSet<u64>,
    /// The last token that the loop was told to mask.
    announced: Option<String>,
}

pub struct HttpRequest {
    pub method: Method,
    /// Another address of the same origin.
    pub to: Option<Url>,
    pub headers: HeaderMap,
    pub body: Bytes,
}

/// A response that is a stream of events.
pub struct Stream {
    response: Response,
    events: Events,
    unread: Bytes,
}

impl Connection {
    pub fn new(endpoint: Arc<Endpoint>, mail: UnboundedSender<QueuedEvent>) -> Self {
        let state = State {
            url: endpoint.url.clone(),
            session: None,
            postbox: None,
            owed: BTreeSet::new(),
            announced: None,
        };
        for credential in &endpoint.credentials {
            let _ = mail.send((Event::Credential(credential.clone()), None));
        }
        Self {
            http: endpoint.client(),
            endpoint,
            state: state.into(),
            mail,
            room: Arc::new(Semaphore::new(MAX_BACKLOG)),
        }
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Waits while the loop has too much unread, which stops the reading of whatever stream called.
    pub async fn tell(&self, event: Event) {
        let size = match &event {
            Event::Line(Line::Whole(bytes))
            | Event::Streamed(_, Line::Whole(bytes))
            | Event::Failed(_, Failure::Status(_, bytes)) => bytes.capacity(),
            _ => 0,
        };
        let weight = u32::try_from(MAX_BACKLOG.min(size + OVERHEAD)).unwrap_or(u32::MAX);
        let share = Arc::clone(&self.room).acquire_many_owned(weight).await.ok();
        let _ = self.mail.send((event, share));
    }

    pub async fn remark(&self, remark: &str) {
        self.tell(Event::Diagnostics(format!("lodestar: the server {} {remark}\n", self.endpoint.name)))
            .await;
    }

    /// Sends a request. It goes again only after an answer which says that it was not taken: a refused
    /// token that could be renewed, or a last slash that the server wants otherwise.
    pub async fn send(&self, request: &HttpRequest) -> Result<Response, Failure> {
        let Some(bearer) = &self.endpoint.bearer else {
            return self.unless_refused(self.send_as(request, None).await?).await;
        };
        let mut tokens = bearer.current().await;
        let mut response = self.send_as(request, tokens.as_ref()).await?;
        if let Some(stale) = tokens.as_ref().filter(|_| response.status() == StatusCode::UNAUTHORIZED) {
            tokens = Box::pin(bearer.renewed(stale)).await.map_err(|error| {
                Failure::Unsent(format!("refused its token, which could not be renewed for now: {error}"))
            })?;
            if tokens.is_some() {
                self.remark("refused its token; sending again with a renewed one").await;
                response = Box::pin(self.send_as(request, tokens.as_ref())).await?;
            }
        }
        if response.status().is_success() && tokens.is_some() && bearer.was_refused().await {
            bearer.note(None).await;
        }
        self.unless_refused(response).await
    }

    async fn unless_refused(&self, response: Response) -> Result<Response, Failure> {
        let challenge = Challenge::of(response.headers());
        let wants_more = challenge.as_ref().is_some_and(Challenge::wants_more_scope);
        if response.status() != StatusCode::UNAUTHORIZED
            && !(response.status() == StatusCode::FORBIDDEN && wants_more)
        {
            return Ok(response);
        }
        let Endpoint { name, bearer, credentials, .. } = &*self.endpoint;
        let Some(bearer) = bearer.as_ref().filter(|_| challenge.is_some() || credentials.is_empty()) else {
            let status = response.status().as_u16();
            return Err(Failure::Unsent(format!(
                "refused its credentials with HTTP {status}; check its `headers`"
            )));
        };
        bearer.note(Some(challenge.unwrap_or_default())).await;
        let need = if wants_more { "wants more access than its login gave" } else { "needs a login" };
        Err(Failure::Unsent(format!("{need}; a person runs `lodestar guard login {name}` in a terminal")))
    }

    /// No redirect is followed: a credential goes only where the operator said.
    async fn send_as(&self, request: &HttpRequest, tokens: Option<&Tokens>) -> Result<Response, Failure> {
        let url = request.to.clone().unwrap_or_else(|| self.state().url.clone());
        let mut response = self.send_to(&url, request, tokens).await?;
        if let Some(other) = with_other_slash(&url, &response) {
            response = Box::pin(self.send_to(&other, request, tokens)).await?;
            if request.to.is_none() {
                self.state().url = other;
            }
        }
        if !response.status().is_redirection() {
            return Ok(response);
        }
        let target = location(&url, &response).map_or("another address".to_owned(), |target| {
            format!("{}{}", target.origin().ascii_serialization(), target.path())
        });
        let why =
            format!("redirects to {target}, which is not followed; if that is the server, make it the `url`");
        // These two are also how a server says that it has done what was asked.
        Err(if matches!(response.status().as_u16(), 302 | 303) {
            Failure::Broken(why)
        } else {
            Failure::Unsent(why)
        })
    }

    async fn send_to(
        &self,
        url: &Url,
        request: &HttpRequest,
        tokens: Option<&Tokens>,
    ) -> Result<Response, Failure> {
        let origin = || self.endpoint.origin();
        let unsent = |why: &dyn std::fmt::Display| {
            Failure::Unsent(format!("could not be reached at {}: {why}", origin()))
        };
        let client = self.http.as_ref().map_err(|why| unsent(why))?;
        let mut builder = client.request(request.method.clone(), url.clone());
        builder = builder.headers(self.endpoint.headers.clone()).headers(request.headers.clone());
        if let Some(token) = tokens.map(|tokens| tokens.access.secret()) {
            self.announce(token);
            builder = builder.bearer_auth(token);
        }
        if request.method == Method::POST {
            builder = builder.body(request.body.clone());
        }
        builder.send().await.map_err(|error| match error.is_connect() || error.is_builder() {
            true => unsent(&HttpError::from(error)),
            false => broken(error),
        })
    }

    /// The loop hears of a token before it can hear anything that repeats it.
    fn announce(&self, token: &str) {
        let mut state = self.state();
        if state.announced.as_deref() != Some(token) {
            state.announced = Some(token.to_owned());
            let credential = Credential { name: "login".to_owned(), value: token.to_owned() };
            let _ = self.mail.send((Event::Credential(credential), None));
        }
    }
}

fn location(url: &Url, response: &Response) -> Option<Url> {
    url.join(response.headers().get(LOCATION)?.to_str().ok()?).ok()
}

/// Web frameworks redirect between `/mcp` and `/mcp/`. Only the slash is taken from their answer.
fn with_other_slash(url: &Url, response: &Response) -> Option<Url> {
    let target = location(url, response).filter(|_| matches!(response.status().as_u16(), 307 | 308))?;
    let is_same_place = target.host() == url.host()
        && target.port() == url.port()
        && target.path().trim_end_matches('/') == url.path().trim_end_matches('/');
    (is_same_place && target.path() != url.path()).then(|| {
        let mut other = url.clone();
        other.set_path(target.path());
        other
    })
}

pub fn broken(error: reqwest::Error) -> Failure {
    Failure::Broken(format!("broke off before it had answered: {}", HttpError::from(error)))
}

/// A whole body, or `None` as soon as it is known to be longer than `limit`.
pub async fn body(mut response: Response, limit: usize) -> Result<Option<Vec<u8>>, Failure> {
    let announced = usize::try_from(response.content_length().unwrap_or(0)).unwrap_or(usize::MAX);
    let mut body = Vec::with_capacity(if announced <= limit { announced } else { 0 });
    while announced.max(body.len()) <= limit {
        match response.chunk().await.map_err(broken)? {
            Some(chunk) => body.extend_from_slice(&chunk),
            None => return Ok(Some(body)),
        }
    }
    Ok(None)
}

/// The media type of a response, in lower case.
pub fn media_type(response: &Response) -> String {
    let value = response.headers().get(CONTENT_TYPE).and_then(|value| value.to_str().ok());
    value.and_then(|value| value.split(';').next()).unwrap_or_default().trim().to_ascii_lowercase()
}

impl Stream {
    pub fn new(response: Response, bookmark: Bookmark) -> Self {
        Self { response, events: Events::new(MAX_BYTES, bookmark), unread: Bytes::new() }
    }

    /// `None` at its end, orderly or not.
    pub async fn next(&mut self) -> Option<Sent> {
        loop {
            let mut rest = &*self.unread;
            let event = self.events.next(&mut rest);
            self.unread = self.unread.slice(self.unread.len() - rest.len()..);
            if event.is_some() {
                return event;
            }
            self.unread = self.response.chunk().await.ok()??;
        }
    }

    pub fn bookmark(self) -> Bookmark {
        self.events.bookmark
    }
}
