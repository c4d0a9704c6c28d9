//! The dashboard's addresses. Only the empty page is served without the token.

use std::sync::Arc;

use askama::Template;
use axum::Router;
use axum::extract::{Path, Query, State};
use axum::http::header::{
    CACHE_CONTROL, CONTENT_SECURITY_POLICY, CONTENT_TYPE, REFERRER_POLICY, X_CONTENT_TYPE_OPTIONS,
};
use axum::http::{HeaderValue, StatusCode};
use axum::middleware::{from_fn, from_fn_with_state, map_response};
use axum::response::{Html, IntoResponse, Response};
use axum::routing::{get, post};
use serde::{Deserialize, Serialize};

use super::board::Board;
use super::{ViewError, access};
use crate::core::model::Effect;
use crate::net::access::Token;
use crate::report::html::{self, Assets};

const ASSETS: Assets = Assets {
    style: concat!(include_str!("../../templates/report.css"), include_str!("../../templates/view/view.css")),
    script: concat!(include_str!("../../templates/report.js"), include_str!("../../templates/view/view.js")),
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
    text: String,
    verdict: Option<Effect>,
}

pub fn router(board: Board, token: Token) -> Router {
    Router::new()
        .route("/api/sessions", get(|State(board): Shared| json(move || board.sessions(usize::MAX))))
        .route("/api/sessions/{key}", get(session))
        .route("/api/sessions/{key}/panels", get(panels))
        .route("/api/sessions/{key}/search", get(search))
        .route("/api/sessions/{key}/report", get(report))
        .route("/api/overview", get(|State(board): Shared| json(move || board.overview())))
        .route("/api/stop", post(|State(board): Shared| json(move || board.stop())))
        .layer(from_fn_with_state(token, access::require_token))
        .route("/", get(async || Html(html::finish(&Page { assets: ASSETS }))))
        .layer(from_fn(access::require_own_origin))
        .layer(map_response(confine))
        .with_state(Arc::new(board))
}

async fn session(State(board): Shared, Path(key): Path<String>) -> Response {
    json(move || board.report(&key, crate::report::ROWS_AT_EACH_END)).await
}

async fn panels(State(board): Shared, Path(key): Path<String>, Query(asked): Query<Asked>) -> Response {
    json(move || board.panels(&key, &asked.seen)).await
}

async fn search(State(board): Shared, Path(key): Path<String>, Query(asked): Query<Asked>) -> Response {
    json(move || board.search(&key, &asked.text, asked.verdict)).await
}

async fn report(State(board): Shared, Path(key): Path<String>) -> Response {
    answer(move || Ok(Html(html::report(&board.report(&key, html::ROWS_AT_EACH_END)?, &[])))).await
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
    let failed = |status: StatusCode, error: &dyn ToString| (status, error.to_string()).into_response();
    match tokio::task::spawn_blocking(|| work().map(IntoResponse::into_response)).await {
        Ok(Ok(response)) => response,
        Ok(Err(error @ ViewError::NoSession)) => failed(StatusCode::NOT_FOUND, &error),
        Ok(Err(error @ ViewError::Search(_))) => failed(StatusCode::BAD_REQUEST, &error),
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
