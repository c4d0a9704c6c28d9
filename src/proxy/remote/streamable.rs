//! Streamable HTTP: a POST for each message, answered with JSON or with a stream of events.

use std::time::Duration;

use hyper::body::Bytes;
use reqwest::header::{ACCEPT, CONTENT_TYPE, HeaderMap, HeaderName, HeaderValue};
use reqwest::{Method, Response, StatusCode};
use tokio::sync::oneshot;
use tokio::time::{Instant, sleep, timeout};

use super::connection::{self, Connection, HttpRequest, Stream, media_type};
use super::events::Bookmark;
use super::{EITHER, EVENTS, JSON};
use crate::core::util::json::{Fault, MAX_BYTES};
use crate::proxy::link::Event;
use crate::proxy::relay::Failure;
use crate::proxy::wire::{Label, Line, Role, Salvage};

pub const SESSION: &str = "mcp-session-id";
const VERSION: &str = "mcp-protocol-version";
const LAST_EVENT: &str = "last-event-id";
/// The longest body of an HTTP error that is read.
const MAX_ERROR: usize = 64 << 10;
/// The wait before a stream is taken up again, unless its server names one.
const RETRY: Duration = Duration::from_secs(1);
const SHORTEST_RETRY: Duration = Duration::from_millis(50);
const LONGEST_RETRY: Duration = Duration::from_secs(60);
/// How many times in a row taking up a request's stream may bring nothing.
const MAX_FRUITLESS: u32 = 3;
/// How long a stream has to end after its answer, so that its connection can be used again.
const DRAIN: Duration = Duration::from_millis(500);
/// How long a server has to show whether it still knows a session.
const CHECK: Duration = Duration::from_secs(30);

/// A message, addressed to the session that it was written for.
pub struct Post {
    pub label: Label,
    pub request: HttpRequest,
}

impl Post {
    pub fn new(connection: &Connection, label: Label, body: Bytes) -> Self {
        let labelled = label.headers.iter().filter_map(|(name, value)| {
            Some((HeaderName::try_from(name).ok()?, HeaderValue::try_from(value).ok()?))
        });
        let mut headers: HeaderMap = labelled.collect();
        headers.insert(ACCEPT, HeaderValue::from_static(EITHER));
        headers.insert(CONTENT_TYPE, HeaderValue::from_static(JSON));
        let state = connection.state();
        if let Some(session) = state.session.clone().filter(|_| !label.stateless) {
            headers.insert(SESSION, session);
        }
        Self {
            request: HttpRequest { method: Method::POST, to: state.postbox.clone(), headers, body },
            label,
        }
    }

    pub fn is(&self, method: &str) -> bool {
        self.label.method.as_deref() == Some(method)
    }

    /// The headers that tie any other request to this message's session.
    pub fn session(&self) -> HeaderMap {
        let own = self.request.headers.iter().filter(|(name, _)| [SESSION, VERSION].contains(&name.as_str()));
        own.map(|(name, value)| (name.clone(), value.clone())).collect()
    }
}

/// Sends a message, and passes on all that comes back until a request has its answer.
pub async fn exchange(connection: &Connection, post: &Post) -> Result<(), Failure> {
    let response = match accepted(connection.send(&post.request).await?).await {
        Err(refusal)
            if denies_session(&post.request, &refusal) && Box::pin(is_confirmed(connection, post)).await =>
        {
            return Err(Failure::Expired);
        }
        outcome => outcome?,
    };
    let Some(request) = post.label.request.filter(|_| post.request.to.is_none()) else {
        let _ = timeout(DRAIN, connection::body(response, MAX_ERROR)).await;
        return Ok(());
    };
    let mut session = post.session();
    if let Some(id) = response.headers().get(SESSION).filter(|_| post.is("initialize")) {
        connection.state().session = Some(id.clone());
        session.insert(SESSION, id.clone());
    }
    match media_type(&response).as_str() {
        EVENTS => {
            follow(connection, request, response, Some(session).filter(|_| !post.label.stateless)).await
        }
        // Some servers answer on the stream that is tied to no request.
        _ if response.status() == StatusCode::ACCEPTED && !post.label.stateless && !post.is("initialize") => {
            Ok(())
        }
        "text/html" => Err(Failure::Broken("answered with a web page; check its `url`".to_owned())),
        _ => {
            let body = connection::body(response, MAX_BYTES).await?;
            let body =
                body.ok_or_else(|| Failure::Broken(format!("gave an unusable answer: {}", Fault::TooLarge)))?;
            connection.tell(Event::Streamed(request, Line::of_body(body))).await;
            // The relay ignores this if the body was the answer.
            Err(unanswered())
        }
    }
}

pub fn unanswered() -> Failure {
    Failure::Broken("ended its response without an answer".to_owned())
}

/// A response that is not an HTTP error.
async fn accepted(response: Response) -> Result<Response, Failure> {
    let status = response.status();
    if status.is_success() {
        return Ok(response);
    }
    let body = timeout(RETRY, connection::body(response, MAX_ERROR)).await;
    let body = body.ok().and_then(Result::ok).flatten().unwrap_or_default();
    Err(Failure::Status(status.as_u16(), body))
}

/// The specification says 404, and many servers say 400 with a word about the session.
fn denies_session(sent: &HttpRequest, refusal: &Failure) -> bool {
    let has_session = sent.headers.contains_key(SESSION) || sent.to.is_some();
    match refusal {
        Failure::Status(404, _) => has_session,
        Failure::Status(400, body) => {
            let text = String::from_utf8_lossy(body).to_ascii_lowercase();
            has_session && (text.contains("session") || text.contains("not initialized"))
        }
        _ => false,
    }
}

/// A call that ran and failed can be answered in the same words. So before a request is sent again,
/// a harmless one must be turned away too. It is no `ping`, which some servers take from anybody.
async fn is_confirmed(connection: &Connection, post: &Post) -> bool {
    let Some(request) = post.label.request.filter(|_| post.request.to.is_none()) else { return true };
    let body = format!(r#"{{"jsonrpc":"2.0","id":"check-{request}","method":"tools/list"}}"#).into();
    let check = HttpRequest { method: Method::POST, to: None, headers: post.request.headers.clone(), body };
    let answer = timeout(CHECK, async { accepted(connection.send(&check).await?).await }).await;
    matches!(answer, Ok(Err(refusal)) if denies_session(&check, &refusal))
}

/// Reads a request's stream. In a `session`, one that ends early is taken up again with a GET, which
/// asks for the rest of the answer and never for the request to be run again.
async fn follow(
    connection: &Connection,
    request: u64,
    first: Response,
    session: Option<HeaderMap>,
) -> Result<(), Failure> {
    let (mut response, mut bookmark, mut fruitless) = (Some(first), Bookmark::default(), 0);
    loop {
        let before = bookmark.last_id.clone();
        if let Some(response) = response {
            let mut stream = Stream::new(response, bookmark);
            while let Some(event) = stream.next().await {
                if event.name == "endpoint" {
                    // A server of HTTP+SSE that does not tell a POST from a GET.
                    return Err(Failure::Status(StatusCode::METHOD_NOT_ALLOWED.as_u16(), Vec::new()));
                }
                let is_last = event.is_message() && answered(&event.data) == Some(request);
                if event.is_message() {
                    connection.tell(Event::Streamed(request, event.data)).await;
                }
                if is_last {
                    let _ = timeout(DRAIN, stream.next()).await;
                    return Ok(());
                }
            }
            bookmark = stream.bookmark();
        }
        fruitless = if bookmark.last_id == before { fruitless + 1 } else { 0 };
        let can_resume = bookmark.last_id.is_some() && fruitless < MAX_FRUITLESS;
        let session = session.as_ref().filter(|_| can_resume).ok_or_else(unanswered)?;
        sleep(pause(&bookmark, 0)).await;
        response = match Box::pin(open_stream(connection, session, &bookmark)).await {
            Ok(response) => Some(response),
            Err(Failure::Unsent(_) | Failure::Broken(_) | Failure::Status(409 | 500.., _)) => None,
            // It is not the request that was refused, so this must not lead to sending it again.
            Err(Failure::Expired | Failure::Status(..)) => return Err(unanswered()),
        };
    }
}

/// The request that a line answers.
pub fn answered(line: &Line) -> Option<u64> {
    let of = |found: &Salvage| found.id().filter(|_| found.role() == Role::Response)?.minted();
    match line {
        Line::Whole(bytes) => of(&Salvage::of(bytes)),
        Line::Oversize(found) => of(found),
    }
}

fn pause(bookmark: &Bookmark, failures: u32) -> Duration {
    let asked = bookmark.retry.unwrap_or(RETRY).clamp(SHORTEST_RETRY, LONGEST_RETRY);
    LONGEST_RETRY.min(asked * (1 << failures.min(16)))
}

pub async fn open_stream(
    connection: &Connection,
    session: &HeaderMap,
    bookmark: &Bookmark,
) -> Result<Response, Failure> {
    let mut headers = session.clone();
    headers.insert(ACCEPT, HeaderValue::from_static(EVENTS));
    if let Some(id) = bookmark.last_id.as_ref().and_then(|id| HeaderValue::try_from(id).ok()) {
        headers.insert(LAST_EVENT, id);
    }
    let request = HttpRequest { method: Method::GET, to: None, headers, body: Bytes::new() };
    let response = accepted(connection.send(&request).await?).await;
    let response = response
        .map_err(|refusal| if denies_session(&request, &refusal) { Failure::Expired } else { refusal })?;
    let status = response.status().as_u16();
    if media_type(&response) == EVENTS { Ok(response) } else { Err(Failure::Status(status, Vec::new())) }
}

/// Keeps open the stream on which a server speaks unasked, if it has one. `opened` is dropped once
/// that is known.
pub async fn listen(connection: &Connection, session: HeaderMap, opened: oneshot::Sender<()>) {
    let (mut opened, mut bookmark, mut failures) = (Some(opened), Bookmark::default(), 0);
    let mut has_worked = false;
    loop {
        let response = open_stream(connection, &session, &bookmark).await;
        drop(opened.take());
        failures += 1;
        match response {
            Ok(response) => {
                let (mut stream, since) = (Stream::new(response, bookmark), Instant::now());
                while let Some(event) = stream.next().await {
                    if event.is_message() {
                        connection.tell(Event::Line(event.data)).await;
                        failures = 0;
                    }
                }
                failures = if since.elapsed() > RETRY { 0 } else { failures };
                (bookmark, has_worked) = (stream.bookmark(), true);
            }
            Err(Failure::Unsent(_) | Failure::Broken(_) | Failure::Status(409 | 429 | 500 | 502.., _)) => {}
            // At first, a 404 says only that the server has no such stream.
            Err(Failure::Expired) if has_worked => return connection.tell(Event::Expired).await,
            Err(Failure::Status(..)) if bookmark.last_id.take().is_some() => {}
            Err(Failure::Expired | Failure::Status(..)) => return,
        }
        sleep(pause(&bookmark, failures)).await;
    }
}

/// Lets the server forget the session. It may decline.
pub async fn end_session(connection: &Connection, headers: HeaderMap) {
    if headers.contains_key(SESSION) {
        let _ = connection
            .send(&HttpRequest { method: Method::DELETE, to: None, headers, body: Bytes::new() })
            .await;
    }
}
