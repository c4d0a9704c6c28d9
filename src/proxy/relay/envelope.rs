//! Which era a request belongs to, and whether a stateless one says all that it must.

use serde_json::json;

use super::ends::Ends;
use super::exchange::Channel;
use super::logging::severity;
use super::request::{AgentRequest, Method, status_of};
use crate::core::model::RefusalKind;
use crate::core::util::json::{Json, Kind, Node};
use crate::core::util::text::clip;
use crate::proxy::handshake::{self, Era};
use crate::proxy::wire::{Frame, Headers, Id, code, meta, mirror};

impl Ends {
    /// A request as the relay works with it, or the error that answers it.
    pub(super) fn open_envelope(
        &mut self,
        (id, method, params): (Id, &str, Json),
        channel: Channel,
        headers: Option<Headers>,
    ) -> Result<AgentRequest, Frame> {
        let era = self.era_of(method, &params, headers.as_ref());
        match era {
            Era::Stateless => check_stateless(&id, method, &params, headers.as_ref())?,
            Era::Legacy => {}
        }
        let Some(known) = Method::named(method, era) else {
            // An unknown method might do what a call does, so it is never passed on.
            let reason = format!("Lodestar does not relay the method {method}");
            self.session.refuse(None, RefusalKind::InvalidRequest, &reason);
            let error = Frame::error(Some(&id), code::METHOD_NOT_FOUND, &reason, None);
            return Err(if era == Era::Stateless {
                error.with_status(status_of(code::METHOD_NOT_FOUND))
            } else {
                error
            });
        };
        let headers = headers.filter(|_| era == Era::Stateless);
        Ok(AgentRequest { headers, ..AgentRequest::new(id, known, params, channel, era) })
    }

    fn era_of(&self, method: &str, params: &Json, headers: Option<&Headers>) -> Era {
        let is_initialised = self.agent.hello.is_some() && self.agent.era == Era::Legacy;
        let usual = if method == "ping" { Era::Legacy } else { self.agent.era };
        stated_era(method, params, headers, is_initialised).unwrap_or(usual)
    }
}

/// The era that a request shows by itself. `is_initialised` says that it came in a legacy connection.
pub fn stated_era(
    method: &str,
    params: &Json,
    headers: Option<&Headers>,
    is_initialised: bool,
) -> Option<Era> {
    let in_body = meta::get(params.node(), meta::VERSION).map(|version| version.text().unwrap_or_default());
    let in_header = headers.into_iter().flatten().find(|(name, _)| name == mirror::VERSION);
    let is_opening = method == "initialize";
    match (in_body, in_header) {
        (Some(version), _) if handshake::is_legacy(&version) && (is_initialised || is_opening) => {
            Some(Era::Legacy)
        }
        (Some(_), _) => Some(Era::Stateless),
        (None, _) if is_opening => Some(Era::Legacy),
        (None, Some((_, version))) if !handshake::is_legacy(version) => Some(Era::Stateless),
        (None, _) => (method == handshake::DISCOVER).then_some(Era::Stateless),
    }
}

/// Refuses a stateless request whose `_meta` or headers are not in order. It needs no server.
pub fn check_stateless(id: &Id, method: &str, params: &Json, headers: Option<&Headers>) -> Result<(), Frame> {
    let error = |code, reason: &str, data| Frame::error(Some(id), code, reason, data).with_status(400);
    let member = |key, kind| meta::get(params.node(), key).filter(|value| value.kind() == kind);
    let version = member(meta::VERSION, Kind::String).and_then(Node::text);
    let Some(version) = version.filter(|_| member(meta::CAPABILITIES, Kind::Object).is_some()) else {
        let reason = format!(
            "the request's _meta needs {} and {}; or else send `initialize` first",
            meta::VERSION,
            meta::CAPABILITIES
        );
        return Err(error(code::INVALID_PARAMS, &reason, None));
    };
    if let Some(Err(reason)) = headers.map(|headers| mirror::check_standard(headers, method, params.node())) {
        return Err(error(code::HEADER_MISMATCH, &reason, None));
    }
    if version != handshake::STATELESS {
        let reason = format!("a request without `initialize` must be of revision {}", handshake::STATELESS);
        let data = json!({"supported": handshake::supported(), "requested": clip(&version, 64)});
        return Err(error(code::UNSUPPORTED_VERSION, &reason, Some(data)));
    }
    match meta::get(params.node(), meta::LOG_LEVEL).map(severity) {
        Some(Err(reason)) => Err(error(code::INVALID_PARAMS, &reason, None)),
        Some(Ok(_)) | None => Ok(()),
    }
}
