//! The keys of `_meta` in which the stateless protocol says what `initialize` used to.

use super::rewrite;
use crate::core::util::json::{Edit, Json, Kind, Node};

/// The revision in which each request states its [`VERSION`].
pub const STATELESS: &str = "2026-07-28";
pub const VERSION: &str = "io.modelcontextprotocol/protocolVersion";
pub const CAPABILITIES: &str = "io.modelcontextprotocol/clientCapabilities";
pub const CLIENT: &str = "io.modelcontextprotocol/clientInfo";
pub const LOG_LEVEL: &str = "io.modelcontextprotocol/logLevel";
pub const SERVER: &str = "io.modelcontextprotocol/serverInfo";
pub const SUBSCRIPTION: &str = "io.modelcontextprotocol/subscriptionId";

/// A member of the `_meta` of params or of a result.
pub fn get<'a>(holder: Node<'a>, key: &str) -> Option<Node<'a>> {
    holder.get("_meta")?.get(key)
}

/// Whether a key of `_meta` is one that only a stateless request has.
pub fn is_per_request(key: Node) -> bool {
    [VERSION, CAPABILITIES, CLIENT, LOG_LEVEL].iter().any(|name| key.is(name))
}

/// An object, or else an empty one, less its `unwanted` members and with those of `set`.
pub fn edited(
    object: Option<Node>,
    unwanted: impl Fn(Node) -> bool,
    set: &[(&str, impl AsRef<str>)],
) -> String {
    let empty = Json::default();
    let object = object.filter(|object| object.kind() == Kind::Object).unwrap_or(empty.node());
    object.edited(&rewrite(object, unwanted, set))
}

/// The edits that do the same to the `_meta` of `holder`, and leave none that would be empty.
pub fn rewritten(
    holder: Node,
    unwanted: impl Fn(Node) -> bool,
    set: &[(&str, impl AsRef<str>)],
) -> Vec<Edit> {
    let meta = [("_meta", edited(holder.get("_meta"), unwanted, set))];
    let kept = if meta.iter().all(|(_, text)| text == "{}") { &[] } else { meta.as_slice() };
    rewrite(holder, |key| key.is("_meta"), kept)
}
