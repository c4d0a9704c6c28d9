//! What a client inside is answered.

use std::io;

use futures_util::{StreamExt as _, stream};
use http_body_util::{BodyExt as _, BodyStream, StreamBody};
use hyper::body::{Bytes, Frame};
use hyper::ext::ReasonPhrase;
use hyper::header::{CONTENT_TYPE, HeaderValue};
use hyper::{HeaderMap, Response, StatusCode};
use tokio::runtime::Handle;

use super::body::{self, Body};
use crate::core::model::Status;
use crate::core::util::text;

const MAX_PHRASE: usize = 400;

/// A host's answer, with no lent credential in it, or the broker's own.
pub struct Reply {
    pub(super) response: Response<Body>,
    /// Whether the request may have been acted on, though no answer came.
    pub(super) is_lost: bool,
}

impl Reply {
    pub fn own(status: StatusCode, content_type: &'static str, bytes: impl Into<Bytes>) -> Self {
        let mut response = Response::new(body::whole(bytes));
        *response.status_mut() = status;
        response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static(content_type));
        Self { response, is_lost: false }
    }

    /// As plain text, which git shows.
    pub fn refusal(status: StatusCode, reason: impl ToString) -> Self {
        let reason = reason.to_string();
        Self::own(status, "text/plain; charset=utf-8", format!("{reason}\n")).with_phrase(&reason)
    }

    /// As JSON, under the keys that `gh` and `glab`, npm, and Cargo show.
    pub fn api_refusal(status: StatusCode, reason: impl ToString) -> Self {
        let reason = reason.to_string();
        let json = serde_json::json!({"message": reason, "error": reason, "errors": [{"detail": reason}]});
        Self::own(status, "application/json", format!("{json}\n")).with_phrase(&reason)
    }

    /// Some programs show only the status line.
    fn with_phrase(mut self, reason: &str) -> Self {
        let phrase = reason.lines().next().unwrap_or_default().replace(|c: char| !c.is_ascii_graphic(), " ");
        if let Ok(phrase) = ReasonPhrase::try_from(text::clip(&phrase, MAX_PHRASE).replace('…', "...")) {
            self.response.extensions_mut().insert(phrase);
        }
        self
    }

    pub fn status(&self) -> StatusCode {
        self.response.status()
    }

    pub fn headers(&self) -> &HeaderMap {
        self.response.headers()
    }

    /// How the request ended, as far as the status line tells.
    pub fn outcome(&self) -> Status {
        match self.status() {
            _ if self.is_lost => Status::Unknown,
            status if status.is_success() => Status::Success,
            _ => Status::Failure,
        }
    }

    /// Reads the body, or at least `limit` bytes of it, and keeps all of it to be passed on. It blocks.
    pub fn buffered(self, limit: usize) -> (Self, Bytes) {
        let (head, mut rest) = self.response.into_parts();
        let (mut start, mut failure): (Vec<u8>, Option<io::Error>) = (Vec::new(), None);
        while start.len() < limit && failure.is_none() {
            match Handle::current().block_on(rest.frame()) {
                Some(Ok(frame)) => start.extend_from_slice(&frame.into_data().unwrap_or_default()),
                Some(Err(error)) => failure = Some(error),
                None => break,
            }
        }
        let start = Bytes::from(start);
        let read = [Ok(Frame::data(start.clone()))].into_iter().chain(failure.map(Err));
        let body = StreamBody::new(stream::iter(read).chain(BodyStream::new(rest))).boxed_unsync();
        (Self { response: Response::from_parts(head, body), ..self }, start)
    }
}
