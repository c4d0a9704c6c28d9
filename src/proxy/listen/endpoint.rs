//! `/mcp`: who may ask, and which client a request belongs to. What the message means is the
//! relay's business.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use hyper::body::Incoming;
use hyper::header::{self, HeaderValue};
use hyper::{HeaderMap, Method, Request, StatusCode};

use super::client::{ToClient, Waiter};
use super::clients::{Clients, Era, Key};
use super::connections::Connection;
use super::outlet::Outlet;
use super::reply::{self, Accepts, EVENTS, JSON, Pending, Rejection, Response};
use super::tokens::Tokens;
use super::upload::{Upload, Uploads};
use crate::core::model::{ActorId, SessionId};
use crate::net::access::{Foreign, Site, Token};
use crate::proxy::handshake;
use crate::proxy::relay::{Exchange, Posted, check_stateless, stated_era};
use crate::proxy::wire::{Frame, Headers, Message, Parsed, mirror};

pub const PATH: &str = "/mcp";
const SESSION: &str = "mcp-session-id";
/// A client's own name for its conversation.
const CONVERSATION: &str = "lodestar-session";
const METHODS: HeaderValue = HeaderValue::from_static("POST, GET, DELETE");

pub struct Endpoint {
    pub site: Site,
    tokens: Tokens,
    uploads: Uploads,
    last_exchange: AtomicU64,
    pub clients: Arc<Clients>,
}

/// Where a posted message goes.
enum Route {
    NewSession,
    Session(String),
    Stateless,
}

impl Endpoint {
    pub fn new(site: Site, tokens: Tokens, clients: Arc<Clients>) -> Self {
        Self { site, tokens, uploads: Uploads::new(), last_exchange: AtomicU64::new(0), clients }
    }

    pub async fn respond(&self, request: Request<Incoming>, connection: &Connection) -> Response {
        let (head, body) = request.into_parts();
        if let Err(foreign) = self.site.admit(&head.headers) {
            return Rejection::new(StatusCode::FORBIDDEN, explain(foreign)).into();
        }
        let mut response = if head.uri.path().trim_end_matches('/') != PATH {
            Rejection::new(StatusCode::NOT_FOUND, format_args!("MCP is served at {PATH}")).into()
        } else if head.method == Method::OPTIONS && head.headers.contains_key(header::ORIGIN) {
            preflight(&head.headers)
        } else if let Some(actor) =
            Token::offered(&head.headers).and_then(|token| self.tokens.owner_of(&token))
        {
            connection.trust();
            self.serve(&head.method, &head.headers, body, actor, connection).await.unwrap_or_else(Into::into)
        } else {
            unauthorised(head.headers.contains_key(header::AUTHORIZATION))
        };
        if let Some(origin) = head.headers.get(header::ORIGIN) {
            response.headers_mut().extend([
                (header::ACCESS_CONTROL_ALLOW_ORIGIN, origin.clone()),
                (header::ACCESS_CONTROL_EXPOSE_HEADERS, HeaderValue::from_static(SESSION)),
                (header::VARY, header::ORIGIN.into()),
            ]);
        }
        response
    }

    async fn serve(
        &self,
        method: &Method,
        headers: &HeaderMap,
        body: Incoming,
        actor: &ActorId,
        connection: &Connection,
    ) -> Result<Response, Rejection> {
        let session = session_id(headers).map(|id| Key { actor: actor.clone(), era: Era::Legacy(id) });
        match (method, session) {
            (&Method::POST, _) => self.post(headers, body, actor.clone(), connection).await,
            (&Method::GET, Some(key)) => self.watch(headers, &key, connection),
            (&Method::DELETE, Some(key)) => {
                self.clients.close(&key).then(|| reply::empty(StatusCode::OK)).ok_or_else(unknown_session)
            }
            _ => {
                let reason =
                    "send messages by POST; GET and DELETE are for a session, with its Mcp-Session-Id";
                let mut response = Response::from(Rejection::new(StatusCode::METHOD_NOT_ALLOWED, reason));
                response.headers_mut().insert(header::ALLOW, METHODS);
                Ok(response)
            }
        }
    }

    async fn post(
        &self,
        headers: &HeaderMap,
        body: Incoming,
        actor: ActorId,
        connection: &Connection,
    ) -> Result<Response, Rejection> {
        let (accepts, name) = (accepts(headers), conversation(headers)?);
        if !accepts.json && !accepts.events {
            return Err(Rejection::new(
                StatusCode::NOT_ACCEPTABLE,
                format_args!("accept {JSON} and {EVENTS}"),
            ));
        }
        if !media_types(headers, header::CONTENT_TYPE).any(|media| media.eq_ignore_ascii_case(JSON)) {
            let reason = format_args!("send the message with Content-Type: {JSON}");
            return Err(Rejection::new(StatusCode::UNSUPPORTED_MEDIA_TYPE, reason));
        }
        let Upload { message, room } = self.uploads.read(body).await?;
        let mirrored = mirrored(headers);
        let route = match route(headers, &mirrored, &message) {
            Ok(Some(route)) => route,
            Ok(None) => return Ok(unroutable(&message)),
            Err(error) => return Ok(reply::error(StatusCode::BAD_REQUEST, &error)),
        };
        let (id, is_request) = match &message {
            Parsed::One(Ok(Message::Request { id, .. })) => (Some(id.clone()), true),
            Parsed::Batch(all) => (None, all.iter().any(|one| matches!(one, Ok(Message::Request { .. })))),
            _ => (None, false),
        };
        let (exchange, (outlet, pieces)) = (self.next_exchange(), Outlet::new(&connection.meter));
        let waiter = Waiter { outlet, request: id.clone(), streams: is_request && accepts.events };
        let letter = ToClient::Post(Posted { exchange, headers: mirrored, message }, waiter, room);
        let (era, starts, new_id) = match route {
            Route::Session(id) => (Era::Legacy(id), false, None),
            Route::Stateless => (Era::Stateless(name.clone()), true, None),
            Route::NewSession => {
                let id = Token::random().reveal().to_owned();
                (Era::Legacy(id.clone()), true, HeaderValue::try_from(id).ok())
            }
        };
        let client = if starts {
            let sent = self.clients.send_or_start(Key { actor, era }, name, exchange, letter);
            sent.map_err(|error| Rejection::new(StatusCode::SERVICE_UNAVAILABLE, error))
        } else {
            self.clients.send(&Key { actor, era }, letter).ok_or_else(unknown_session)
        };
        let client = client.map_err(|rejection| Rejection { id, ..rejection })?;
        let mut response = Pending::new(exchange, client, pieces).respond(accepts, is_request).await;
        if let Some(id) = new_id.filter(|_| response.status().is_success()) {
            response.headers_mut().insert(SESSION, id);
        }
        Ok(response)
    }

    fn watch(&self, headers: &HeaderMap, key: &Key, connection: &Connection) -> Result<Response, Rejection> {
        if !accepts(headers).events {
            return Err(Rejection::new(StatusCode::NOT_ACCEPTABLE, format_args!("accept {EVENTS}")));
        }
        let (exchange, (outlet, pieces)) = (self.next_exchange(), Outlet::new(&connection.meter));
        let client = self.clients.send(key, ToClient::Watch(exchange, outlet)).ok_or_else(unknown_session)?;
        Ok(Pending::new(exchange, client, pieces).watch())
    }

    fn next_exchange(&self) -> Exchange {
        Exchange(self.last_exchange.fetch_add(1, Ordering::Relaxed))
    }
}

/// Nothing is started for a message that no relay could serve.
fn route(headers: &HeaderMap, mirrored: &Headers, message: &Parsed) -> Result<Option<Route>, Frame> {
    let session = session_id(headers).map(Route::Session);
    let (id, method, params) = match message {
        Parsed::One(Ok(Message::Request { id, method, params })) => {
            (id, method, params.clone().unwrap_or_default())
        }
        Parsed::One(Ok(_)) if is_stateless(headers) => return Ok(Some(Route::Stateless)),
        _ => return Ok(session),
    };
    if stated_era(method, &params, Some(mirrored), session.is_some()) == Some(handshake::Era::Stateless) {
        return check_stateless(id, method, &params, Some(mirrored)).map(|()| Some(Route::Stateless));
    }
    Ok(if method == "initialize" { Some(Route::NewSession) } else { session })
}

fn unroutable(message: &Parsed) -> Response {
    let id = match message {
        Parsed::One(Err(invalid)) => {
            let error = Frame::error(invalid.salvage.id(), invalid.code, &invalid.reason, None);
            return reply::error(StatusCode::BAD_REQUEST, &error);
        }
        Parsed::One(Ok(Message::Request { id, .. })) => Some(id.clone()),
        _ => None,
    };
    let reason =
        "send `initialize` first and then its Mcp-Session-Id, or state a protocol version in `_meta`";
    Rejection { id, ..Rejection::new(StatusCode::BAD_REQUEST, reason) }.into()
}

fn is_stateless(headers: &HeaderMap) -> bool {
    headers.get(mirror::VERSION).is_some_and(|version| version == handshake::STATELESS)
}

/// The stateless protocol has no sessions, and ignores the header.
fn session_id(headers: &HeaderMap) -> Option<String> {
    headers.get(SESSION).filter(|_| !is_stateless(headers)).map(text)
}

fn conversation(headers: &HeaderMap) -> Result<Option<SessionId>, Rejection> {
    let invalid = |error| Rejection::new(StatusCode::BAD_REQUEST, format_args!("Lodestar-Session: {error}"));
    headers.get(CONVERSATION).map(|name| text(name).parse().map_err(invalid)).transpose()
}

fn mirrored(headers: &HeaderMap) -> Headers {
    let own = headers.iter().filter(|(name, _)| name.as_str().starts_with("mcp-") && *name != SESSION);
    own.map(|(name, value)| (name.as_str().to_owned(), text(value))).collect()
}

fn text(value: &HeaderValue) -> String {
    String::from_utf8_lossy(value.as_bytes()).into_owned()
}

fn accepts(headers: &HeaderMap) -> Accepts {
    let allows = |names: [&str; 3]| {
        let is_named = |media: &str| names.iter().any(|name| name.eq_ignore_ascii_case(media));
        !headers.contains_key(header::ACCEPT) || media_types(headers, header::ACCEPT).any(is_named)
    };
    Accepts { json: allows([JSON, "application/*", "*/*"]), events: allows([EVENTS, "text/*", "*/*"]) }
}

fn media_types(headers: &HeaderMap, name: header::HeaderName) -> impl Iterator<Item = &str> {
    let lists = headers.get_all(name).into_iter().filter_map(|value| value.to_str().ok());
    lists.flat_map(|list| list.split(',')).filter_map(|media| media.split(';').next()).map(str::trim)
}

/// Another actor's session gets the same answer as one that never was.
fn unknown_session() -> Rejection {
    Rejection::new(StatusCode::NOT_FOUND, "the session has ended; send `initialize` again")
}

fn explain(foreign: Foreign) -> &'static str {
    match foreign {
        Foreign::Host => "this Host is not a loopback name; behind a reverse proxy, start with --behind-tls",
        Foreign::Origin => "this Origin is not in `listen.allowed_origins`",
    }
}

fn unauthorised(has_tried: bool) -> Response {
    let (reason, challenge) = if has_tried {
        ("the proxy does not know this token", r#"Bearer error="invalid_token""#)
    } else {
        ("send the proxy's token as `Authorization: Bearer TOKEN`", "Bearer")
    };
    let mut response = Response::from(Rejection::new(StatusCode::UNAUTHORIZED, reason));
    response.headers_mut().insert(header::WWW_AUTHENTICATE, HeaderValue::from_static(challenge));
    response
}

/// A browser asks this, with no token, before an allowed page may send one.
fn preflight(headers: &HeaderMap) -> Response {
    let mut response = reply::empty(StatusCode::NO_CONTENT);
    let asked = headers.get(header::ACCESS_CONTROL_REQUEST_HEADERS).cloned();
    response.headers_mut().extend(asked.map(|asked| (header::ACCESS_CONTROL_ALLOW_HEADERS, asked)));
    response.headers_mut().insert(header::ACCESS_CONTROL_ALLOW_METHODS, METHODS);
    response
}
