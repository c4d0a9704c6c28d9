//! The dashboard's answers to those who may not ask.

use axum::extract::{Path, Request, State};
use axum::http::StatusCode;
use axum::http::header::{HOST, ORIGIN, WWW_AUTHENTICATE};
use axum::middleware::Next;
use axum::response::{IntoResponse as _, Response};

use crate::core::approval::OpenDashboard;
use crate::core::approval::signing::Origin;
use crate::net::access::{Site, Token};

/// Refuses a page on another origin, and one whose own name has been pointed at loopback. A proxy in front
/// may pass on the public name, or put its own in its place.
pub async fn require_own_origin(
    State(public): State<Option<Origin>>,
    request: Request,
    next: Next,
) -> Response {
    let (headers, friends) = (request.headers(), public.iter().map(Origin::to_string).collect::<Vec<_>>());
    let host = headers.get(HOST).and_then(|host| host.to_str().ok()?.split(':').next());
    let is_public = public.zip(host).is_some_and(|(public, host)| host.eq_ignore_ascii_case(public.host()))
        && headers.get_all(ORIGIN).iter().all(|origin| friends.iter().any(|friend| origin == friend));
    if is_public || (Site { friends, ..Site::default() }).admit(headers).is_ok() {
        return next.run(request).await;
    }
    (StatusCode::FORBIDDEN, "The dashboard answers only its own page, on localhost or at its --public-url.")
        .into_response()
}

pub async fn require_token(State(token): State<Token>, request: Request, next: Next) -> Response {
    let advice = "Open the address that `lodestar view` printed: its token is new on every run.";
    require(&[token], advice, request, next).await
}

/// The key in a link opens the request that it was made for.
pub async fn require_token_or_key(
    State((token, open)): State<(Token, OpenDashboard)>,
    Path(id): Path<String>,
    request: Request,
    next: Next,
) -> Response {
    let good: Vec<_> = open.key(&id).map(Token::new).into_iter().chain([token]).collect();
    let advice =
        "This link is from an earlier run of the dashboard. Open the address that `lodestar view` printed.";
    require(&good, advice, request, next).await
}

async fn require(good: &[Token], advice: &'static str, request: Request, next: Next) -> Response {
    let in_query =
        request.uri().query().and_then(|query| query.split('&').find_map(|pair| pair.strip_prefix("token=")));
    let offered = Token::offered(request.headers()).or(in_query.map(|text| Token::new(text.to_owned())));
    if offered.is_some_and(|offered| good.iter().any(|token| token.is(&offered))) {
        return next.run(request).await;
    }
    (StatusCode::UNAUTHORIZED, [(WWW_AUTHENTICATE, "Bearer")], advice).into_response()
}
