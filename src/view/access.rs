//! Who may ask. Loopback is open to every user of the machine and, through the browser, to every
//! web page, so an address on it is no protection.

use axum::extract::{Request, State};
use axum::http::header::{AUTHORIZATION, HOST, ORIGIN, WWW_AUTHENTICATE};
use axum::http::uri::Authority;
use axum::http::{HeaderMap, StatusCode};
use axum::middleware::Next;
use axum::response::{IntoResponse as _, Response};

use crate::core::model::Digest;

/// Good for one run. It is never a cookie, which every other port of this host would be sent.
#[derive(Clone)]
pub struct Token(String);

impl Token {
    pub fn random() -> Self {
        Self(hex::encode(rand::random::<[u8; 24]>()))
    }

    pub fn reveal(&self) -> &str {
        &self.0
    }

    /// Hashes are compared, so that the time taken says nothing of the token.
    fn is(&self, offered: &str) -> bool {
        Digest::of(offered) == Digest::of(&self.0)
    }
}

/// Refuses a page on another origin, and one whose own name has been pointed at loopback.
pub async fn require_own_origin(request: Request, next: Next) -> Response {
    if is_own_origin(request.headers()) {
        return next.run(request).await;
    }
    (StatusCode::FORBIDDEN, "the dashboard answers only its own page, on 127.0.0.1 or localhost")
        .into_response()
}

/// Any port will do in `Host`, so that a forwarded one works.
fn is_own_origin(headers: &HeaderMap) -> bool {
    let host = headers.get(HOST).and_then(|host| Authority::try_from(host.as_bytes()).ok());
    host.is_some_and(|host| {
        ["127.0.0.1", "localhost"].contains(&host.host())
            && headers.get_all(ORIGIN).iter().all(|origin| *origin == format!("http://{host}"))
    })
}

pub async fn require_token(State(token): State<Token>, request: Request, next: Next) -> Response {
    let in_header =
        request.headers().get(AUTHORIZATION).and_then(|value| value.to_str().ok()?.strip_prefix("Bearer "));
    let in_query =
        request.uri().query().and_then(|query| query.split('&').find_map(|pair| pair.strip_prefix("token=")));
    if in_header.or(in_query).is_some_and(|offered| token.is(offered)) {
        return next.run(request).await;
    }
    let advice = "Open the address that Lodestar printed: its token is new on every run.";
    (StatusCode::UNAUTHORIZED, [(WWW_AUTHENTICATE, "Bearer")], advice).into_response()
}
