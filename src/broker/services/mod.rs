//! Forges and registries: which of their requests are reads, and what each of the others would do.

mod contents;
mod describe;
mod dry_run;
mod fields;
mod form;
mod graphql;
mod publish;
mod sites;
mod spool;
#[cfg(test)]
mod tests;

use std::io::{self, Cursor};
use std::sync::Mutex;

use describe::{Described, Request, Surroundings, describe};
use hyper::header::{self, HeaderValue};
use hyper::{HeaderMap, Method, StatusCode};
use serde_json::{Value, json};
pub use sites::{Sites, api_bases, is_githubs_own};
use spool::{IN_MEMORY, MAX_BODY, Spool};
use url::Url;

use super::Door;
use super::http::{Carried, Exchange, Lend, Reply};
use crate::core::gate::writes::Login;
use crate::core::model::{EffectTool, Refusal, Status};
use crate::core::util::json::Json;
use crate::core::util::locked;

/// Set inside. `gh` and `glab` report each use to their forge, and that would be held as a write.
pub const NO_TELEMETRY: [(&str, &str); 2] = [("GH_TELEMETRY", "false"), ("GLAB_SEND_TELEMETRY", "false")];
/// How much of a reply is read, to learn from it.
const MAX_ANSWER: usize = 1 << 20;

/// Has a request judged by what its body says, and sends that very body if it may go.
pub fn serve(mut exchange: Exchange) -> Reply {
    judge_and_send(&mut exchange).unwrap_or_else(|(status, reason)| Reply::api_refusal(status, reason))
}

/// Has the gate judge that a command reads from a host with the user's credential.
pub fn ask_to_read(door: &Door, url: &Url) -> Result<(), Box<Refusal>> {
    door.ask_once(EffectTool::Read, &reading(url))
}

fn reading(url: &Url) -> Value {
    json!({"summary": format!("read from {} with your login", url.authority()), "host": url.authority()})
}

fn judge_and_send(exchange: &mut Exchange) -> Result<Reply, (StatusCode, String)> {
    let forbidden = |reason: String| (StatusCode::FORBIDDEN, reason);
    let login = match exchange.has_credential(Lend::Api).map_err(forbidden)? {
        true => Login::Users,
        false if exchange.carried() == Carried::Own => Login::Own,
        false => Login::None,
    };
    let described = read(exchange, login).and_then(|it| Ok(Described { body: it.body.rewound()?, ..it }));
    let Described { effect, body, content_type, is_graphql } = described.map_err(|error| {
        let is_too_large = error.kind() == io::ErrorKind::FileTooLarge;
        let reason = format!("a request to {} cannot be judged: {error}", exchange.url().authority());
        let refusal = exchange.door().refuse(EffectTool::Write, &reason).to_string();
        (if is_too_large { StatusCode::PAYLOAD_TOO_LARGE } else { StatusCode::BAD_REQUEST }, refusal)
    })?;
    exchange.describe_body(body.length(), content_type.and_then(|kind| HeaderValue::try_from(kind).ok()));
    let lend = if login == Login::Users { Lend::Api } else { Lend::Nothing };
    let Some((tool, effect)) = effect else {
        exchange.admit_read().map_err(forbidden)?;
        return Ok(exchange.forward(body, lend));
    };
    let passage = exchange.door().ask(tool, &effect).map_err(|refusal| forbidden(refusal.to_string()))?;
    let reply = exchange.forward(body, lend);
    // GraphQL tells of a failure in the body of a success.
    let (reply, answer) = reply.buffered(if is_graphql { MAX_ANSWER } else { 0 });
    let has_failed =
        parsed(&answer).is_some_and(|it| it.node().get("errors").is_some_and(|it| it.items().count() > 0));
    passage.finish(if has_failed { Status::Failure } else { reply.outcome() });
    Ok(reply)
}

fn read(exchange: &mut Exchange, login: Login) -> io::Result<Described> {
    /// A large body may be parsed in memory, so one is read at a time.
    static LARGE: Mutex<()> = Mutex::new(());
    let length = exchange.headers().get(header::CONTENT_LENGTH).and_then(|it| it.to_str().ok()?.parse().ok());
    if length.is_some_and(|length: u64| length > MAX_BODY) {
        return Err(spool::too_large());
    }
    let body = Spool::of(exchange.take_body())?;
    let _turn = (body.length() > IN_MEMORY).then(|| locked(&LARGE));
    let text = |name| exchange.headers().get(name).map(|value| value.to_str().unwrap_or("unreadable"));
    let request = Request {
        method: exchange.method(),
        url: exchange.url(),
        content_type: text(header::CONTENT_TYPE),
        content_encoding: text(header::CONTENT_ENCODING),
        login,
    };
    let around = Surroundings {
        scan: &|bytes| exchange.door().secrets_in(bytes),
        ask: &|url, query| ask(exchange, url, query),
        is_remote: &|repository| exchange.is_remote(repository),
    };
    describe(exchange.sites(), &request, body, &around)
}

fn ask(exchange: &Exchange, url: Url, query: Option<Value>) -> Option<Json> {
    exchange.admit_read().ok()?;
    let (mut headers, body) = (HeaderMap::new(), query.map(|query| query.to_string()));
    if let Some(body) = &body {
        headers.insert(header::CONTENT_TYPE, HeaderValue::from_static("application/json"));
        headers.insert(header::CONTENT_LENGTH, body.len().into());
    }
    let method = if body.is_some() { Method::POST } else { Method::GET };
    let reply = exchange.ask(method, url, headers, Cursor::new(body.unwrap_or_default()), Lend::Api);
    parsed(&reply.buffered(MAX_ANSWER).1)
}

fn parsed(bytes: &[u8]) -> Option<Json> {
    Json::parse(str::from_utf8(bytes).ok()?).ok()
}
