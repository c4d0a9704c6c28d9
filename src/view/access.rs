//! The dashboard's answers to those who may not ask.

use axum::extract::{Request, State};
use axum::http::StatusCode;
use axum::http::header::WWW_AUTHENTICATE;
use axum::middleware::Next;
use axum::response::{IntoResponse as _, Response};

use crate::net::access::{Site, Token};

/// Refuses a page on another origin, and one whose own name has been pointed at loopback.
pub async fn require_own_origin(request: Request, next: Next) -> Response {
    if Site::default().admit(request.headers()).is_ok() {
        return next.run(request).await;
    }
    (StatusCode::FORBIDDEN, "the dashboard answers only its own page, on 127.0.0.1 or localhost")
        .into_response()
}

pub async fn require_token(State(token): State<Token>, request: Request, next: Next) -> Response {
    let in_query =
        request.uri().query().and_then(|query| query.split('&').find_map(|pair| pair.strip_prefix("token=")));
    let offered = Token::offered(request.headers()).or(in_query.map(|text| Token::new(text.to_owned())));
    if offered.is_some_and(|offered| token.is(&offered)) {
        return next.run(request).await;
    }
    let advice = "Open the address that Lodestar printed: its token is new on every run.";
    (StatusCode::UNAUTHORIZED, [(WWW_AUTHENTICATE, "Bearer")], advice).into_response()
}
