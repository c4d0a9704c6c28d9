//! The dashboard's addresses. Only the empty page is served without the token, a link's key or an errand's secret.

use std::sync::Arc;

use askama::Template;
use axum::Router;
use axum::extract::{Path, Query, State};
use axum::http::header::{
    CACHE_CONTROL, CONTENT_SECURITY_POLICY, CONTENT_TYPE, REFERRER_POLICY, X_CONTENT_TYPE_OPTIONS,
};
use axum::http::{HeaderMap, HeaderValue, StatusCode};
use axum::middleware::{from_fn_with_state, map_response};
use axum::response::{Html, IntoResponse, Response};
use axum::routing::{get, post};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::board::Board;
use super::errand::Errand;
use super::overview::Wanted;
use super::{ViewError, access};
use crate::core::approval::OpenDashboard;
use crate::core::approval::signing::Origin;
use crate::core::home::Home;
use crate::core::model::RequestId;
use crate::core::util::text;
use crate::net::access::Token;
use crate::report::html::{self, Assets};
use crate::report::{Detail, Group};

const ASSETS: Assets = Assets {
    style: concat!(include_str!("../../templates/report.css"), include_str!("../../templates/view/view.css")),
    script: concat!(
        include_str!("../../templates/report.js"),
        include_str!("../../templates/view/page.js"),
        include_str!("../../templates/view/passkey.js"),
        include_str!("../../templates/view/view.js"),
    ),
};

#[derive(Template)]
#[template(path = "view/view.html")]
struct Page {
    assets: Assets,
}

type Shared = State<Arc<Board>>;

#[derive(Default, Deserialize)]
#[serde(default)]
struct Asked {
    /// The version of the panels that the page already has.
    seen: String,
    /// Where the page is, which decides the passkeys that it can use.
    origin: String,
    text: String,
    verdict: Option<Group>,
}

pub fn of_board(board: Board, token: Token, open: OpenDashboard) -> Router {
    let of_request = Router::new()
        .route("/api/requests/{id}", get(request))
        .route("/api/requests/{id}/draft", post(draft))
        .route("/api/requests/{id}/answer", post(leave))
        .route_layer(from_fn_with_state((token.clone(), open), access::require_token_or_key));
    Router::new()
        .route("/api/sessions", get(|State(board): Shared| json(move || board.sessions())))
        .route("/api/sessions/{key}", get(session))
        .route("/api/sessions/{key}/panels", get(panels))
        .route("/api/sessions/{key}/search", get(search))
        .route("/api/sessions/{key}/report", get(report))
        .route("/api/overview", get(overview))
        .route("/api/stop", post(|State(board): Shared| json(move || board.stop())))
        .route_layer(from_fn_with_state(token, access::require_token))
        .merge(of_request)
        .with_state(Arc::new(board))
}

/// `routes`, with the page and errands.
pub fn site(routes: Router, home: Home, public: Option<Origin>) -> Router {
    routes
        .route("/api/errand", get(errand).post(finish_errand).with_state(home))
        .route("/", get(async || Html(html::finish(&Page { assets: ASSETS }))))
        .layer(from_fn_with_state(public, access::require_own_origin))
        .layer(map_response(confine))
}

async fn overview(State(board): Shared, Query(wanted): Query<Wanted>) -> Response {
    json(move || board.overview(&wanted)).await
}

async fn request(State(board): Shared, Path(id): Path<RequestId>, Query(asked): Query<Asked>) -> Response {
    json(move || board.request(&id, &asked.origin, &asked.seen)).await
}

async fn draft(State(board): Shared, Path(id): Path<RequestId>, body: String) -> Response {
    json(move || board.draft(&id, parse(&body)?)).await
}

async fn leave(State(board): Shared, Path(id): Path<RequestId>, body: String) -> Response {
    json(move || board.answer(&id, parse(&body)?)).await
}

async fn errand(State(home): State<Home>, headers: HeaderMap) -> Response {
    json(move || Ok(Errand::find(&home, Token::offered(&headers).as_ref())?.0)).await
}

async fn finish_errand(State(home): State<Home>, headers: HeaderMap, body: String) -> Response {
    json(move || Errand::reply(&home, Token::offered(&headers).as_ref(), &body)).await
}

pub(super) fn parse<T: DeserializeOwned>(body: &str) -> Result<T, ViewError> {
    serde_json::from_str(body).map_err(|error| ViewError::Refused(format!("That cannot be read: {error}.")))
}

async fn session(State(board): Shared, Path(key): Path<String>) -> Response {
    json(move || board.report(&key, Detail::BRIEF)).await
}

async fn panels(State(board): Shared, Path(key): Path<String>, Query(asked): Query<Asked>) -> Response {
    json(move || board.panels(&key, &asked.seen)).await
}

async fn search(State(board): Shared, Path(key): Path<String>, Query(asked): Query<Asked>) -> Response {
    json(move || board.search(&key, &asked.text, asked.verdict)).await
}

async fn report(State(board): Shared, Path(key): Path<String>) -> Response {
    answer(move || Ok(Html(html::report(&board.report(&key, Detail::PAGE)?, &[])))).await
}

async fn json<T: Serialize>(work: impl FnOnce() -> Result<T, ViewError> + Send + 'static) -> Response {
    answer(move || {
        let body = serde_json::to_string(&work()?).map_err(std::io::Error::from)?;
        Ok(([(CONTENT_TYPE, "application/json")], body))
    })
    .await
}

/// Work is done on another thread, so that the kill switch never waits behind a long read.
async fn answer<T: IntoResponse>(work: impl FnOnce() -> Result<T, ViewError> + Send + 'static) -> Response {
    let failed = |status: StatusCode, error: &dyn ToString| {
        (status, text::one_line(&error.to_string()).into_owned()).into_response()
    };
    match tokio::task::spawn_blocking(|| work().map(IntoResponse::into_response)).await {
        Ok(Ok(response)) => response,
        Ok(Err(error @ ViewError::NoSession)) => failed(StatusCode::NOT_FOUND, &error),
        Ok(Err(error @ ViewError::Search(_))) => failed(StatusCode::BAD_REQUEST, &error),
        Ok(Err(error @ ViewError::Refused(_))) => failed(StatusCode::CONFLICT, &error),
        Ok(Err(error)) => failed(StatusCode::INTERNAL_SERVER_ERROR, &error),
        Err(panic) => failed(StatusCode::INTERNAL_SERVER_ERROR, &panic),
    }
}

/// No answer may be cached, framed, sniffed or made to load anything.
async fn confine(mut response: Response) -> Response {
    let policy = format!("{}; connect-src 'self'; frame-ancestors 'none'", ASSETS.policy());
    let policy = HeaderValue::try_from(policy).unwrap_or(HeaderValue::from_static("default-src 'none'"));
    response.headers_mut().extend([
        (CONTENT_SECURITY_POLICY, policy),
        (CACHE_CONTROL, HeaderValue::from_static("no-store")),
        (REFERRER_POLICY, HeaderValue::from_static("same-origin")),
        (X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff")),
    ]);
    response
}
