//! One request to a receiver, and what OTLP says to make of each answer.

use std::io::{Read as _, Write as _};
use std::time::{Duration, SystemTime};

use flate2::Compression;
use flate2::write::GzEncoder;
use prost::Message as _;
use reqwest::header::{CONTENT_ENCODING, CONTENT_TYPE, HeaderMap, HeaderName, RETRY_AFTER};
use serde::de::DeserializeOwned;

use super::otlp::{ExportRequest, Problem, Response};
use super::{Endpoint, ExportError};
use crate::core::config::Encoding;
use crate::core::util::text::{clip, one_line};
use crate::net::http::{self, HttpError};

const PROTOBUF: &str = "application/x-protobuf";
const GRPC_PORT: u16 = 4317;
const RETRYABLE: [u16; 4] = [429, 502, 503, 504];
/// No more of an answer is read.
const ANSWER_BYTES: u64 = 64 << 10;
const QUOTED_CHARS: usize = 300;
const FIRST_DELAY: Duration = Duration::from_millis(500);
const LONGEST_DELAY: Duration = Duration::from_secs(30);
/// A longer `Retry-After` is cut to this.
const LONGEST_PAUSE: Duration = Duration::from_secs(60 * 60);

pub struct Poster {
    endpoint: Endpoint,
    client: reqwest::blocking::Client,
}

#[derive(Clone, Copy)]
pub enum Body<'a> {
    Traces(&'a ExportRequest),
    Lines(&'a str),
}

/// The receiver took the request. What it rejected of it must not be sent again.
#[derive(Debug, Default)]
pub struct Accepted {
    pub rejected: u64,
    /// Why, or a warning. It is safe to print.
    pub remark: String,
}

/// Its text is safe to print.
#[derive(Debug, thiserror::Error)]
pub enum Failure {
    #[error("{cause}")]
    Transient { cause: String, retry_after: Option<Duration> },
    #[error("{0}")]
    Permanent(String),
}

impl Poster {
    pub fn new(endpoint: Endpoint) -> Result<Self, ExportError> {
        let client = http::blocking_with(&endpoint.url, endpoint.certificates.tls()?)?;
        Ok(Self { endpoint, client })
    }

    pub fn endpoint(&self) -> &Endpoint {
        &self.endpoint
    }

    /// One attempt.
    pub fn post(&self, body: Body) -> Result<Accepted, Failure> {
        let Endpoint { url, headers, timeout, gzip, .. } = &self.endpoint;
        let (content_type, bytes) =
            self.encode(body).map_err(|error| Failure::Permanent(error.to_string()))?;
        let mut request = self.client.post(url.clone()).header(CONTENT_TYPE, content_type);
        if *gzip {
            request = request.header(CONTENT_ENCODING, "gzip");
        }
        let sent = request.headers(headers.clone()).timeout(*timeout).body(bytes).send();
        let hint = if url.port() == Some(GRPC_PORT) {
            "; that port is usually for gRPC, and 4318 for HTTP"
        } else {
            ""
        };
        let mut response = sent.map_err(|error| Failure::Transient {
            cause: quoted(&HttpError::from(error).to_string()) + hint,
            retry_after: None,
        })?;
        let mut answer = Vec::new();
        // The status has already said whether the request was taken.
        let _ = response.by_ref().take(ANSWER_BYTES).read_to_end(&mut answer);
        judge(response.status(), response.headers(), &answer, matches!(body, Body::Traces(_)))
    }

    fn encode(&self, body: Body) -> std::io::Result<(&'static str, Vec<u8>)> {
        let (content_type, bytes) = match (body, self.endpoint.protocol) {
            (Body::Traces(request), Encoding::Protobuf) => (PROTOBUF, request.encode_to_vec()),
            (Body::Traces(request), Encoding::Json) => ("application/json", serde_json::to_vec(request)?),
            (Body::Lines(lines), _) => ("application/x-ndjson", lines.into()),
        };
        if !self.endpoint.gzip {
            return Ok((content_type, bytes));
        }
        let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
        encoder.write_all(&bytes)?;
        Ok((content_type, encoder.finish()?))
    }
}

fn judge(
    status: reqwest::StatusCode,
    headers: &HeaderMap,
    answer: &[u8],
    is_otlp: bool,
) -> Result<Accepted, Failure> {
    let header =
        |name: HeaderName| headers.get(name).and_then(|value| value.to_str().ok()).unwrap_or_default();
    let content_type = header(CONTENT_TYPE);
    // A backend's own pages, or a sign-in in front of it, answer any address.
    if status.is_success()
        && content_type.starts_with("text/html")
        && is_otlp
        && answer.trim_ascii_start().starts_with(b"<")
    {
        let cause =
            format!("it answered {status} with a web page, so it is no collector; one usually has port 4318");
        return Err(Failure::Permanent(cause));
    }
    if status.is_success() {
        let partial = decode::<Response>(content_type, answer).and_then(|response| response.partial_success);
        let partial = partial.unwrap_or_default();
        let rejected = partial.rejected_spans.try_into().unwrap_or(0);
        return Ok(Accepted { rejected, remark: quoted(&partial.error_message) });
    }
    let said = decode::<Problem>(content_type, answer)
        .map(|problem| problem.message)
        .or_else(|| (!content_type.contains("html")).then(|| String::from_utf8_lossy(answer).into_owned()));
    let cause = match said.as_deref().map(quoted).filter(|said| !said.is_empty()) {
        _ if status.is_redirection() => format!("it answered {status}, and redirects are not followed"),
        Some(said) => format!("it answered {status}: {said}"),
        None => format!("it answered {status}"),
    };
    Err(if RETRYABLE.contains(&status.as_u16()) {
        Failure::Transient { cause, retry_after: pause(header(RETRY_AFTER), SystemTime::now()) }
    } else {
        Failure::Permanent(cause)
    })
}

fn decode<T: prost::Message + Default + DeserializeOwned>(content_type: &str, answer: &[u8]) -> Option<T> {
    if content_type.starts_with(PROTOBUF) {
        T::decode(answer).ok()
    } else {
        serde_json::from_slice(answer).ok()
    }
}

fn quoted(text: &str) -> String {
    one_line(&clip(text.trim(), QUOTED_CHARS)).into_owned()
}

/// What a `Retry-After` asks for: a number of seconds, or a date.
fn pause(retry_after: &str, now: SystemTime) -> Option<Duration> {
    let until = || httpdate::parse_http_date(retry_after).ok()?.duration_since(now).ok();
    retry_after.parse().ok().map(Duration::from_secs).or_else(until).map(|pause| pause.min(LONGEST_PAUSE))
}

/// The delays between attempts: doubling, and jittered so that many senders do not return together.
#[derive(Default)]
pub struct Backoff {
    failures: u32,
}

impl Backoff {
    /// How long to wait after one more failure. It is never less than the receiver asked for.
    pub fn next(&mut self, retry_after: Option<Duration>) -> Duration {
        let longest = FIRST_DELAY.saturating_mul(2u32.saturating_pow(self.failures)).min(LONGEST_DELAY);
        self.failures = self.failures.saturating_add(1);
        longest.mul_f64(rand::random_range(0.5..=1.0)).max(retry_after.unwrap_or_default())
    }

    pub fn has_failed(&self) -> bool {
        self.failures > 0
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_four_retryable_statuses_are_retried() {
        let is_retried = |code: &u16| {
            let judged = judge(reqwest::StatusCode::from_u16(*code).unwrap(), &HeaderMap::new(), b"", true);
            matches!(judged, Err(Failure::Transient { .. }))
        };
        assert_eq!((200..600).filter(is_retried).collect::<Vec<_>>(), [429, 502, 503, 504]);
    }

    #[test]
    fn delays_double_up_to_a_limit_and_honour_the_receiver() {
        let mut backoff = Backoff::default();
        let delays: Vec<_> = (0..40).map(|_| backoff.next(None)).collect();
        assert!(delays[0] <= FIRST_DELAY && delays[3] >= FIRST_DELAY * 4);
        assert!(delays.iter().all(|delay| *delay <= LONGEST_DELAY) && delays[38] != delays[39]);
        assert_eq!(backoff.next(Some(LONGEST_PAUSE)), LONGEST_PAUSE);

        let now = httpdate::parse_http_date("Fri, 01 Jan 2027 00:00:00 GMT").unwrap();
        let seconds = |text| pause(text, now).map(|pause| pause.as_secs());
        let asked = ["7", "Fri, 01 Jan 2027 00:01:00 GMT", "99999999999", "soon"];
        assert_eq!(asked.map(seconds), [Some(7), Some(60), Some(3600), None]);
    }
}
