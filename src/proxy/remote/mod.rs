//! Servers that are reached over HTTP. This only carries messages: what they mean, and which era a
//! server speaks, is the relay's business.

mod bearer;
mod connection;
mod endpoint;
mod events;
mod flags;
mod link;
mod split;
mod streamable;

pub use endpoint::{Credential, Endpoint, is_public_url};
pub use flags::{RemoteFlags, default_name, header as typed_header};
pub use link::Remote;

pub(super) const JSON: &str = "application/json";
pub(super) const EVENTS: &str = "text/event-stream";
pub(super) const EITHER: &str = "application/json, text/event-stream";
