//! What the two ends are told about each other, in either era. A *hello* is the params of
//! `initialize`, and a *greeting* a server's answer to that or to `server/discover`.

use std::collections::BTreeSet;

use serde_json::{Value, json};

pub use super::wire::meta::STATELESS;
use super::wire::{Frame, Id, lenient_key, merged, meta, remove_members, replace, rewrite};
use crate::core::model::ServerName;
use crate::core::util::json::{Edit, Json, Node, quote};

/// The last revision with `initialize`.
pub const LATEST: &str = "2025-11-25";
const REVISIONS: [&str; 4] = ["2024-11-05", "2025-03-26", "2025-06-18", LATEST];
/// The only revision in which a receiver must take a batch.
pub const BATCHING: &str = "2025-03-26";
pub const TASKS_EXTENSION: &str = "io.modelcontextprotocol/tasks";
pub const DISCOVER: &str = "server/discover";

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Era {
    /// A connection opens with `initialize`, and either end may send requests.
    #[default]
    Legacy,
    /// Each request says who sends it, and a server asks its questions in a result.
    Stateless,
}

pub fn is_legacy(revision: &str) -> bool {
    REVISIONS.contains(&revision)
}

/// Every revision that the proxy speaks, the newest first.
pub fn supported() -> Value {
    [STATELESS].into_iter().chain(REVISIONS.into_iter().rev()).collect()
}

/// The legacy revision that a hello or a greeting names, if the proxy speaks it.
pub fn revision(side: &Json) -> Option<&'static str> {
    let named = side.node().get("protocolVersion")?;
    REVISIONS.into_iter().find(|revision| named.is(revision))
}

/// Whether a list of revisions has the stateless one.
pub fn lists_stateless(revisions: Option<Node>) -> bool {
    revisions.is_some_and(|revisions| revisions.items().any(|revision| revision.is(STATELESS)))
}

pub fn capability<'a>(side: &'a Json, name: &str) -> Option<Node<'a>> {
    declared(side.node(), &["capabilities", name])
}

/// What stands at `path`, unless that is a way of saying no.
pub fn declared<'a>(holder: Node<'a>, path: &[&str]) -> Option<Node<'a>> {
    path.iter()
        .try_fold(holder, |holder, key| holder.get(key))
        .filter(|it| !matches!(it.raw(), "null" | "false"))
}

pub fn identity(greeting: &Json) -> Option<Node<'_>> {
    meta::get(greeting.node(), meta::SERVER).or(greeting.node().get("serverInfo"))
}

pub fn own_identity() -> Value {
    json!({"name": "lodestar", "version": env!("CARGO_PKG_VERSION")})
}

/// The edits that take both designs of tasks out of a set of capabilities.
fn without_tasks(capabilities: Option<Node>) -> Vec<Edit> {
    let inner = ["extensions", "experimental"].map(|name| capabilities?.get(name));
    let is_tasks =
        |key: Node| key.text().is_some_and(|key| matches!(&*lenient_key(key), "tasks" | TASKS_EXTENSION));
    let holders = [capabilities].into_iter().chain(inner).flatten();
    merged(holders.flat_map(|holder| remove_members(holder, is_tasks)).collect(), [])
}

fn with_known_revision(side: &Json) -> Option<Edit> {
    let unknown = side.node().get("protocolVersion").filter(|_| revision(side).is_none());
    unknown.map(|version| replace(version, quote(LATEST)))
}

/// The hello that a stateless request's `_meta` amounts to. The proxy says when roots change.
pub fn hello_of(meta: Node) -> Json {
    let capabilities = meta.get(meta::CAPABILITIES).map_or("{}".to_owned(), |capabilities| {
        let roots = declared(capabilities, &["roots"]).map(|roots| replace(roots, r#"{"listChanged":true}"#));
        capabilities.edited(roots.as_slice())
    });
    let client = meta.get(meta::CLIENT).map_or(own_identity().to_string(), |client| client.raw().to_owned());
    let hello =
        format!(r#"{{"protocolVersion":"{LATEST}","capabilities":{capabilities},"clientInfo":{client}}}"#);
    Json::parse(hello).unwrap_or_default()
}

/// `hello` with every kind of question that `later` can take as well, if there is any that it lacks.
pub fn widened(hello: &Json, later: &Json) -> Option<Json> {
    let parts = |side, name| {
        let own = capability(side, name)?;
        let all = ["context", "form", "listChanged", "tools", "url"].into_iter();
        let mut parts: BTreeSet<_> = all.filter(|part| declared(own, &[part]).is_some()).collect();
        // With no mode, it stands for forms.
        parts.extend((name == "elicitation" && parts.is_empty()).then_some("form"));
        Some(parts)
    };
    let grown = ["roots", "sampling", "elicitation"].into_iter().filter_map(|name| {
        let (old, new) = (parts(hello, name), parts(later, name)?);
        let is_known = old.as_ref().is_some_and(|old| old.is_superset(&new));
        let value = |part| (part, if part == "listChanged" { json!(true) } else { json!({}) });
        let both: Value = old.into_iter().flatten().chain(new).map(value).collect();
        (!is_known).then(|| (name, both.to_string()))
    });
    let grown = Some(grown.collect::<Vec<_>>()).filter(|grown| !grown.is_empty())?;
    let capabilities = meta::edited(hello.node().get("capabilities"), |_| false, &grown);
    Json::parse(meta::edited(Some(hello.node()), |_| false, &[("capabilities", capabilities)])).ok()
}

/// What every request to a stateless server must say of the agent, as members of `_meta`.
pub fn stateless_members(hello: &Json, takes_tasks: bool) -> Vec<(&'static str, String)> {
    let own = hello.node().get("capabilities");
    let roots = capability(hello, "roots").map(|roots| replace(roots, "{}"));
    let mut capabilities =
        own.map_or("{}".to_owned(), |own| own.edited(&merged(without_tasks(Some(own)), roots)));
    if let Some(plain) = takes_tasks.then(|| Json::parse(&capabilities).ok()).flatten() {
        let tasks = [(TASKS_EXTENSION, "{}")];
        let extensions = meta::edited(plain.node().get("extensions"), |_| false, &tasks);
        capabilities = meta::edited(Some(plain.node()), |_| false, &[("extensions", extensions)]);
    }
    let client = hello.node().get("clientInfo").map(|client| (meta::CLIENT, client.raw().to_owned()));
    [(meta::VERSION, quote(STATELESS)), (meta::CAPABILITIES, capabilities)]
        .into_iter()
        .chain(client)
        .collect()
}

/// The params of a request that the proxy makes itself: `plain` and, if need be, a `_meta`.
pub fn own_params(era: Era, hello: &Json, plain: &str) -> String {
    let Some(plain) = (era == Era::Stateless).then(|| Json::parse(plain).ok()).flatten() else {
        return plain.to_owned();
    };
    plain.node().edited(&meta::rewritten(plain.node(), |_| false, &stateless_members(hello, false)))
}

/// The first request to a server. A server is never offered the agent's own tasks: what they
/// brought back would pass outside the answer to its question.
pub fn opening(era: Era, id: &Id, hello: &Json) -> Frame {
    match era {
        Era::Legacy => {
            let edits = merged(without_tasks(hello.node().get("capabilities")), with_known_revision(hello));
            Frame::relayed(Some(id), "initialize", Some(hello), &edits)
        }
        Era::Stateless => Frame::own(Some(id), DISCOVER, own_params(era, hello, "{}")),
    }
}

/// One server's greeting as the answer to `initialize`. `revision` replaces the server's own.
pub fn initialize_result(greeting: &Json, era: Era, revision: Option<&str>) -> String {
    let mut set: Vec<_> = revision.map(|revision| ("protocolVersion", quote(revision))).into_iter().collect();
    let node = greeting.node();
    if era == Era::Legacy {
        return node.edited(&merged(rewrite(node, |_| false, &set), with_known_revision(greeting)));
    }
    set.push(("serverInfo", identity(greeting).map_or(own_identity().to_string(), |it| it.raw().to_owned())));
    let is_stateless =
        |key: Node| ["supportedVersions", "resultType", "ttlMs", "cacheScope"].iter().any(|it| key.is(it));
    node.edited(&merged(rewrite(node, is_stateless, &set), without_tasks(node.get("capabilities"))))
}

/// A greeting as the answer to `server/discover`, less its cache hints.
pub fn discover_result(greeting: &Json, era: Era) -> String {
    let node = greeting.node();
    let identity = identity(greeting).map_or(own_identity().to_string(), |it| it.raw().to_owned());
    let meta = meta::edited(node.get("_meta"), |_| false, &[(meta::SERVER, identity)]);
    let set = [("supportedVersions", supported().to_string()), ("_meta", meta)];
    let is_legacy = |key: Node| key.is("protocolVersion") || key.is("serverInfo");
    let tasks = without_tasks(node.get("capabilities").filter(|_| era == Era::Legacy));
    node.edited(&merged(rewrite(node, is_legacy, &set), tasks))
}

/// A server that has answered.
pub struct Greeted<'a> {
    pub name: &'a ServerName,
    pub greeting: &'a Json,
    pub era: Era,
}

/// Whether a server can answer a call with a task, in the design of its own era.
pub fn has_tasks(greeting: &Json, era: Era) -> bool {
    let path: &[&str] = match era {
        Era::Legacy => &["capabilities", "tasks", "requests", "tools", "call"],
        Era::Stateless => &["capabilities", "extensions", TASKS_EXTENSION],
    };
    declared(greeting.node(), path).is_some()
}

pub fn takes_subscriptions(greeting: &Json) -> bool {
    declared(greeting.node(), &["capabilities", "resources", "subscribe"]).is_some()
}

/// The greeting of several servers as one, for an agent of this `era`. While one `may_join` later,
/// it could bring any list.
pub fn joint_greeting(hello: &Json, era: Era, servers: &[Greeted], may_join: bool) -> Json {
    let offered = |name| may_join || servers.iter().any(|it| capability(it.greeting, name).is_some());
    let mut capabilities = serde_json::Map::new();
    for name in ["tools", "prompts", "resources"].into_iter().filter(|name| *name == "tools" || offered(name))
    {
        capabilities.insert(name.to_owned(), json!({"listChanged": true}));
    }
    for name in ["completions", "logging"].into_iter().filter(|name| offered(name)) {
        capabilities.insert(name.to_owned(), json!({}));
    }
    if may_join || servers.iter().any(|it| takes_subscriptions(it.greeting)) {
        capabilities.insert("resources".to_owned(), json!({"listChanged": true, "subscribe": true}));
    }
    let with_tasks = || servers.iter().filter(|it| it.era == era && has_tasks(it.greeting, era));
    if with_tasks().next().is_some() {
        let all_list =
            with_tasks().all(|it| declared(it.greeting.node(), &["capabilities", "tasks", "list"]).is_some());
        let (name, value) = match era {
            Era::Legacy if all_list => {
                ("tasks", json!({"list": {}, "cancel": {}, "requests": {"tools": {"call": {}}}}))
            }
            Era::Legacy => ("tasks", json!({"cancel": {}, "requests": {"tools": {"call": {}}}})),
            Era::Stateless => ("extensions", json!({TASKS_EXTENSION: {}})),
        };
        capabilities.insert(name.to_owned(), value);
    }
    let mut result = json!({
        "protocolVersion": revision(hello).unwrap_or(LATEST),
        "capabilities": capabilities,
        "serverInfo": own_identity(),
    });
    if let (Some(members), Some(instructions)) = (result.as_object_mut(), joint_instructions(servers)) {
        members.insert("instructions".to_owned(), instructions.into());
    }
    Json::of(&result).unwrap_or_default()
}

fn joint_instructions(servers: &[Greeted]) -> Option<String> {
    let sections = servers.iter().filter_map(|Greeted { name, greeting, .. }| {
        let text = greeting.node().get_text("instructions")?;
        Some(if servers.len() == 1 { text.into_owned() } else { format!("# Server {name}\n\n{text}") })
    });
    Some(sections.collect::<Vec<_>>().join("\n\n")).filter(|text| !text.is_empty())
}
