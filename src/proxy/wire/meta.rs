//! The keys of `_meta` in which the stateless protocol says what `initialize` used to.

use crate::core::json::Node;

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
