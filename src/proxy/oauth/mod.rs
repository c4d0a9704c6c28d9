//! OAuth for remote servers. A person logs in with one explicit command; a proxy only uses and renews
//! what that left, and never opens a browser.

mod callback;
mod challenge;
mod discovery;
mod fetch;
mod login;
mod registration;
mod store;
mod tokens;

pub use challenge::Challenge;
pub use login::{Flow, log_out};
pub use store::{Record, Standing, Store};
pub use tokens::{Tokens, renew};

use crate::core::util::files::FileError;

/// Its text may quote a server: escape it for display.
#[derive(Debug, thiserror::Error)]
pub enum OAuthError {
    #[error(transparent)]
    File(#[from] FileError),
    #[error("cannot reach {origin}: {cause}")]
    Unreachable { origin: String, cause: String },
    /// A server said something that a client must not go along with.
    #[error("{0}")]
    Unsafe(String),
    #[error("{0}")]
    Unusable(String),
    #[error("the authorization server refused: {code}{}", .description.as_ref().map(|text| format!(" ({text})")).unwrap_or_default())]
    Refused { code: String, description: Option<String> },
    #[error("the server does not ask for a login")]
    NotAsked,
    #[error("{0} does not register clients by itself")]
    NoClient(String),
    #[error("cannot listen on {address} for the browser's answer: {cause}")]
    Callback { address: String, cause: std::io::Error },
    #[error("nobody finished the login in time")]
    TimedOut,
}
