//! HTTP responses: one JSON message where that is all there is, and otherwise a stream of events.

use std::convert::Infallible;
use std::fmt::Display;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use http_body_util::{Either, Full};
use hyper::StatusCode;
use hyper::body::{self, Bytes};
use hyper::header::{CACHE_CONTROL, CONTENT_TYPE, HeaderName, HeaderValue};
use tokio::sync::mpsc::UnboundedReceiver;
use tokio::time::{Instant, Interval, MissedTickBehavior};

use super::client::ToClient;
use super::clients::Address;
use super::outlet::Piece;
use crate::proxy::relay::Exchange;
use crate::proxy::wire::{Frame, Id, code};

pub const JSON: &str = "application/json";
pub const EVENTS: &str = "text/event-stream";
/// Whatever stands in front may close a silent connection, and only a write finds a dead one.
const KEEP_ALIVE: Duration = Duration::from_secs(15);
const COMMENT: Bytes = Bytes::from_static(b":\n\n");

pub type Response = hyper::Response<Either<Full<Bytes>, Events>>;

/// What a request's `Accept` allows.
#[derive(Clone, Copy)]
pub struct Accepts {
    pub json: bool,
    pub events: bool,
}

/// A request that reaches no relay.
pub struct Rejection {
    pub status: StatusCode,
    pub reason: String,
    /// The request's id, if its body has been read.
    pub id: Option<Id>,
}

impl Rejection {
    pub fn new(status: StatusCode, reason: impl Display) -> Self {
        Self { status, reason: reason.to_string(), id: None }
    }
}

impl From<Rejection> for Response {
    fn from(Rejection { status, reason, id }: Rejection) -> Self {
        let code = if status.is_server_error() { code::INTERNAL } else { code::INVALID_REQUEST };
        error(status, &Frame::error(id.as_ref(), code, &reason, None))
    }
}

pub fn error(status: StatusCode, frame: &Frame) -> Response {
    json(status, frame.parts().collect::<String>().into())
}

pub fn empty(status: StatusCode) -> Response {
    whole(status, Bytes::new())
}

fn json(status: StatusCode, text: Bytes) -> Response {
    let mut response = whole(status, text);
    response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static(JSON));
    response
}

fn whole(status: StatusCode, body: Bytes) -> Response {
    let mut response = Response::new(Either::Left(Full::new(body)));
    *response.status_mut() = status;
    response
}

/// An exchange that a client's thread has yet to settle. Dropped before that, it tells the thread
/// that the caller hung up.
pub struct Pending {
    exchange: Exchange,
    client: Option<Arc<Address>>,
    pieces: UnboundedReceiver<Piece>,
}

impl Pending {
    pub fn new(exchange: Exchange, client: Arc<Address>, pieces: UnboundedReceiver<Piece>) -> Self {
        Self { exchange, client: Some(client), pieces }
    }

    /// Waits for the first piece, which decides the status and the form.
    pub async fn respond(mut self, accepts: Accepts, is_request: bool) -> Response {
        let next = std::future::poll_fn(|context| self.poll_piece(context));
        let first =
            if accepts.events { tokio::time::timeout(KEEP_ALIVE, next).await } else { Ok(next.await) };
        match first {
            Ok(Some(Piece::Answer(status, unwritten))) if accepts.json || !status.is_success() => {
                json(status, unwritten.into_json())
            }
            Ok(Some(Piece::Answer(_, unwritten) | Piece::Event(unwritten))) => {
                self.stream(unwritten.into_event())
            }
            Ok(Some(Piece::End)) if !is_request || !accepts.events => empty(StatusCode::ACCEPTED),
            Ok(Some(Piece::End)) | Err(_) => self.watch(),
            Ok(None) => {
                Rejection::new(StatusCode::INTERNAL_SERVER_ERROR, "Lodestar hit a bug; please report it")
                    .into()
            }
        }
    }

    /// Opens the stream at once. Some clients report no headers until a body has begun.
    pub fn watch(self) -> Response {
        self.stream(COMMENT)
    }

    fn stream(self, first: Bytes) -> Response {
        let mut pulse = tokio::time::interval_at(Instant::now() + KEEP_ALIVE, KEEP_ALIVE);
        pulse.set_missed_tick_behavior(MissedTickBehavior::Delay);
        let mut response = Response::new(Either::Right(Events { first: Some(first), pending: self, pulse }));
        response.headers_mut().extend([
            (CONTENT_TYPE, HeaderValue::from_static(EVENTS)),
            (CACHE_CONTROL, HeaderValue::from_static("no-cache, no-transform")),
            (HeaderName::from_static("x-accel-buffering"), HeaderValue::from_static("no")),
        ]);
        response
    }

    fn poll_piece(&mut self, context: &mut Context) -> Poll<Option<Piece>> {
        let piece = ready!(self.pieces.poll_recv(context));
        if !matches!(piece, Some(Piece::Event(_))) {
            self.client = None;
        }
        Poll::Ready(piece)
    }
}

impl Drop for Pending {
    fn drop(&mut self) {
        if let Some(client) = &self.client {
            client.send(ToClient::HungUp(self.exchange));
        }
    }
}

pub struct Events {
    first: Option<Bytes>,
    pending: Pending,
    pulse: Interval,
}

impl body::Body for Events {
    type Data = Bytes;
    type Error = Infallible;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        context: &mut Context,
    ) -> Poll<Option<Result<body::Frame<Bytes>, Infallible>>> {
        let next = self.first.take().map(Some).map_or_else(|| self.poll_event(context), Poll::Ready);
        next.map(|bytes| bytes.map(|bytes| Ok(body::Frame::data(bytes))))
    }
}

impl Events {
    fn poll_event(&mut self, context: &mut Context) -> Poll<Option<Bytes>> {
        match self.pending.poll_piece(context) {
            Poll::Ready(Some(Piece::Event(unwritten) | Piece::Answer(_, unwritten))) => {
                Poll::Ready(Some(unwritten.into_event()))
            }
            Poll::Ready(Some(Piece::End) | None) => Poll::Ready(None),
            Poll::Pending => self.pulse.poll_tick(context).map(|_| Some(COMMENT)),
        }
    }
}
