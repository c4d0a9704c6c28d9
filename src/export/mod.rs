//! A session for other people's tools: OpenTelemetry traces, or its records as NDJSON. The same log
//! gives the same spans, whether they are sent as it grows or afterwards.

mod attributes;
mod endpoint;
mod live;
mod ndjson;
mod otlp;
mod post;
mod spans;
mod stories;
mod traces;
mod variables;

pub use endpoint::{Endpoint, Header, Wanted};
pub use live::follow;
pub use ndjson::Lines;
pub use otlp::ExportRequest;
pub use post::{Accepted, Backoff, Body, Failure, Poster};
pub use traces::{Options, Traces};
pub use variables::Variables;

use crate::net::http::HttpError;

/// A batch closes once it is this large, which is within every common receiver's limit.
const BATCH_BYTES: usize = 512 << 10;

/// Settings with which nothing can be sent.
#[derive(Debug, thiserror::Error)]
pub enum ExportError {
    #[error("{from} is not valid: {why}")]
    Invalid { from: String, why: String },
    #[error("the credential in {what} would cross the network in clear; give {origin} an https:// address")]
    InClear { what: String, origin: String },
    #[error("cannot start exporting: {0}")]
    Http(#[from] HttpError),
    #[error("cannot start exporting: {0}")]
    Thread(#[from] std::io::Error),
}

impl ExportError {
    fn invalid(from: impl ToString, why: impl ToString) -> Self {
        Self::Invalid { from: from.to_string(), why: why.to_string() }
    }
}
