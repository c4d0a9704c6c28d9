//! What the two ends of `initialize` are told about each other.

use serde_json::{Value, json};

use super::wire::{Frame, Id, fold, merged, remove_members, replace};
use crate::core::json::{Edit, Json, Node, quote};
use crate::core::model::ServerName;

pub const LATEST: &str = "2025-11-25";
const REVISIONS: [&str; 4] = ["2024-11-05", "2025-03-26", "2025-06-18", LATEST];
/// The only revision in which a receiver must take a batch.
pub const BATCHING: &str = "2025-03-26";
const TASKS_EXTENSION: &str = "io.modelcontextprotocol/tasks";

/// The revision that `side`, the params or the result of `initialize`, names, if the proxy speaks it.
pub fn revision(side: &Json) -> Option<&'static str> {
    let named = side.node().get("protocolVersion")?;
    REVISIONS.into_iter().find(|revision| named.is(revision))
}

pub fn capability<'a>(side: &'a Json, name: &str) -> Option<Node<'a>> {
    side.node().get("capabilities")?.get(name).filter(|value| !matches!(value.raw(), "null" | "false"))
}

/// The edits that fit one side's words for the other. A task's output would arrive outside the reply
/// to the call that was judged, so neither side hears that the other knows tasks.
pub fn for_the_other_side(side: &Json) -> Vec<Edit> {
    let version = side.node().get("protocolVersion").filter(|_| revision(side).is_none());
    let capabilities = side.node().get("capabilities");
    let holders = [capabilities, capability(side, "extensions"), capability(side, "experimental")];
    let is_tasks = |key: Node| key.text().is_some_and(|key| matches!(&*fold(key), "tasks" | TASKS_EXTENSION));
    let removals = holders.into_iter().flatten().flat_map(|holder| remove_members(holder, is_tasks));
    merged(removals.collect(), version.map(|version| replace(version, quote(LATEST))))
}

/// The agent's `initialize`, for a server.
pub fn request(id: &Id, hello: &Json) -> Frame {
    Frame::relayed(Some(id), "initialize", Some(hello), &for_the_other_side(hello))
}

pub fn own_identity() -> Value {
    json!({"name": "lodestar", "version": env!("CARGO_PKG_VERSION")})
}

/// The answer of several servers as one. While one `may_join` later, it could bring any list.
pub fn joint_result(hello: &Json, greetings: &[(&ServerName, &Json)], may_join: bool) -> Value {
    let offered =
        |name| may_join || greetings.iter().any(|(_, greeting)| capability(greeting, name).is_some());
    let mut capabilities = serde_json::Map::new();
    for name in ["tools", "prompts", "resources"].into_iter().filter(|name| *name == "tools" || offered(name))
    {
        capabilities.insert(name.to_owned(), json!({"listChanged": true}));
    }
    for name in ["completions", "logging"].into_iter().filter(|name| offered(name)) {
        capabilities.insert(name.to_owned(), json!({}));
    }
    if may_join || greetings.iter().any(|(_, greeting)| takes_subscriptions(greeting)) {
        capabilities.insert("resources".to_owned(), json!({"listChanged": true, "subscribe": true}));
    }
    let mut result = json!({
        "protocolVersion": revision(hello).unwrap_or(LATEST),
        "capabilities": capabilities,
        "serverInfo": own_identity(),
    });
    if let (Some(members), Some(instructions)) = (result.as_object_mut(), joint_instructions(greetings)) {
        members.insert("instructions".to_owned(), instructions.into());
    }
    result
}

fn takes_subscriptions(greeting: &Json) -> bool {
    capability(greeting, "resources").and_then(|resources| resources.get("subscribe")?.as_bool())
        == Some(true)
}

fn joint_instructions(greetings: &[(&ServerName, &Json)]) -> Option<String> {
    let sections = greetings.iter().filter_map(|(name, greeting)| {
        let text = greeting.node().get_text("instructions")?;
        Some(if greetings.len() == 1 { text.into_owned() } else { format!("# Server {name}\n\n{text}") })
    });
    Some(sections.collect::<Vec<_>>().join("\n\n")).filter(|text| !text.is_empty())
}
