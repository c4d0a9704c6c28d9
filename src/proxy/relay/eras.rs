//! A request's `_meta` and an answer's trimmings, refitted for the era of whoever gets them. Between
//! two legacy ends nothing changes.

use serde_json::json;

use super::ends::Ends;
use super::request::{AgentRequest, Caller, Method, Routed, status_of};
use super::{Face, ServerId};
use crate::core::util::json::{Edit, Json, Kind, Node, quote};
use crate::proxy::handshake::{self, Era};
use crate::proxy::wire::{Answer, Frame, Id, applied, code, merged, meta, remove_members, replace, rewrite};

/// The lists that the agent sees depend on its rules, and a read was judged for it alone.
pub(super) const PRIVATE: &str = r#""private""#;

impl Ends {
    /// The `_meta` for a server, where that is not the request's own. `token` is for its progress.
    pub(super) fn meta_for(
        &self,
        server: ServerId,
        request: &AgentRequest,
        token: Option<&Id>,
        takes_tasks: bool,
    ) -> Option<String> {
        let (own, caller) = (&self.servers[server], &request.caller);
        let token = token.filter(|&token| Some(token) != caller.progress_token.as_ref());
        let mut set: Vec<_> = token.map(|token| ("progressToken", token.to_string())).into_iter().collect();
        if caller.era() == own.era {
            return (!set.is_empty()).then(|| meta::edited(request.meta(), |_| false, &set));
        }
        if own.era == Era::Stateless {
            set.extend(handshake::stateless_members(self.agent.hello.as_ref()?, takes_tasks));
            // A legacy agent that sets no level leaves it to the server, and a stateless one would send none.
            let level = self.agent.log_level.map(|level| level.1).or(own.offers("logging").then_some("info"));
            set.extend(level.map(|level| (meta::LOG_LEVEL, quote(level))));
        }
        Some(meta::edited(request.meta(), meta::is_per_request, &set))
    }

    /// The params of a request that the proxy makes for itself.
    pub(super) fn own_params(&self, server: ServerId, plain: &str) -> String {
        handshake::own_params(self.servers[server].era, &self.agent.hello.clone().unwrap_or_default(), plain)
    }

    /// An answer that was given in the era `from`, with `edits`, as `caller` expects it.
    pub(super) fn translated(&self, caller: &Caller, from: Era, answer: &Answer, edits: Vec<Edit>) -> Frame {
        let to = caller.era();
        if (from, to) == (Era::Legacy, Era::Legacy) {
            return Frame::answer(&caller.id, answer, &edits);
        }
        let body = answer.body().node();
        let (fittings, status) = match (answer, to) {
            (Answer::Result(_), Era::Stateless) => (for_stateless(caller.method, from, body), 200),
            (Answer::Result(_), Era::Legacy) => (for_legacy(body), 200),
            (Answer::Error(error), _) => {
                let code = code_for(caller, from, error);
                let edit = body.get("code").zip(code).map(|(old, new)| replace(old, new.to_string()));
                (edit.into_iter().collect(), code.filter(|_| to == Era::Stateless).map_or(200, status_of))
            }
        };
        let identity = meta::get(body, meta::SERVER).filter(|_| self.face != Face::Transparent);
        let identity = identity.map(|identity| replace(identity, handshake::own_identity().to_string()));
        let edits = merged(edits, fittings.into_iter().chain(identity));
        Frame::answer(&caller.id, answer, &edits).with_status(status)
    }
}

/// How long a result says that it may be kept. One that says nothing may not be.
pub(super) fn time_to_live(result: Node) -> u64 {
    result.get("ttlMs").and_then(Node::as_number).unwrap_or(0)
}

pub(super) fn is_stateless_member(key: Node) -> bool {
    key.is("resultType") || key.is("ttlMs") || key.is("cacheScope")
}

fn for_stateless(method: Method, from: Era, result: Node) -> Vec<Edit> {
    let mut set = Vec::new();
    if from == Era::Legacy || result.get("resultType").is_none() {
        set.push(("resultType", r#""complete""#.to_owned()));
    }
    if matches!(method, Method::Discover | Method::Routed(Routed::ReadResource)) {
        set.extend([("ttlMs", time_to_live(result).to_string()), ("cacheScope", PRIVATE.to_owned())]);
    }
    rewrite(result, |_| false, &set)
}

/// Structured content that is no object has no legacy form. The text that repeats it stays.
fn for_legacy(result: Node) -> Vec<Edit> {
    let is_odd = result.get("structuredContent").is_some_and(|content| content.kind() != Kind::Object);
    remove_members(result, |key| is_stateless_member(key) || (is_odd && key.is("structuredContent")))
}

/// A result whose only content is of that kind, with that content as text.
pub(super) fn with_text_for_legacy(result: &Json) -> Option<Json> {
    let node = result.node();
    let odd = node.get("structuredContent").filter(|content| content.kind() != Kind::Object)?;
    node.get("content").is_none_or(|content| content.items().next().is_none()).then_some(())?;
    let content = json!([{"type": "text", "text": odd.raw()}]).to_string();
    Json::parse(node.edited(&rewrite(node, |_| false, &[("content", content)]))).ok()
}

/// A tool's definition for an agent of the other era: `execution` is legacy, and a legacy schema
/// of results can describe only an object.
pub(super) fn foreign_members(tool: Node, to: Era) -> Vec<Edit> {
    let is_odd = odd_schema(tool).is_some();
    remove_members(tool, |key| key.is("execution") || (to == Era::Legacy && is_odd && key.is("outputSchema")))
}

/// A tool has one pin in both eras. A schema of results that are no object is pinned as the official
/// SDK states it to a legacy client: as that of the member `result`.
pub(super) fn as_pinned(tool: &Json, era: Era) -> Json {
    let Some(schema) = odd_schema(tool.node()).filter(|_| era == Era::Stateless) else { return tool.clone() };
    let dialect = schema.get("$schema").map(|it| format!(r#""$schema":{},"#, it.raw())).unwrap_or_default();
    let (members, inner) = (r#""type":"object","required":["result"]"#, schema.raw());
    let wrapped = format!(r#"{{{dialect}{members},"properties":{{"result":{inner}}}}}"#);
    applied(tool.node(), &[replace(schema, wrapped)]).unwrap_or_else(|_| tool.clone())
}

fn odd_schema(tool: Node) -> Option<Node> {
    tool.get("outputSchema").filter(|schema| !schema.get("type").is_some_and(|kind| kind.is("object")))
}

fn code_for(caller: &Caller, from: Era, error: &Json) -> Option<i32> {
    let names_uri = error.node().get("data").is_some_and(|data| data.get("uri").is_some());
    Some(match (code::of(error)?, from, caller.era()) {
        (code::RESOURCE_NOT_FOUND, Era::Legacy, Era::Stateless) => code::INVALID_PARAMS,
        (code::URL_ELICITATION_REQUIRED, Era::Legacy, Era::Stateless) => code::INTERNAL,
        (code::INVALID_PARAMS, Era::Stateless, Era::Legacy) if names_uri => code::RESOURCE_NOT_FOUND,
        (code, ..) => code,
    })
}
