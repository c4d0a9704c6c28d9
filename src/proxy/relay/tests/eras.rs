//! An agent of either era, before a legacy server `a` and a stateless server `b`.

use super::*;
use crate::proxy::handshake::{STATELESS, TASKS_EXTENSION};
use crate::proxy::wire::meta;

pub(super) const LEGACY: usize = A;
pub(super) const MODERN: usize = B;

fn agent_capabilities() -> Value {
    json!({"roots": {}, "sampling": {}, "elicitation": {"form": {}, "url": {}}})
}

/// `params` as a stateless agent sends them, unless they state their own capabilities.
pub(super) fn stateless(mut params: Value) -> Value {
    params["_meta"][meta::VERSION] = STATELESS.into();
    if params["_meta"][meta::CAPABILITIES].is_null() {
        params["_meta"][meta::CAPABILITIES] = agent_capabilities();
    }
    params
}

pub(super) fn discovery() -> Value {
    json!({
        "resultType": "complete",
        "supportedVersions": [STATELESS],
        "capabilities": {
            "tools": {"listChanged": true},
            "resources": {"subscribe": true},
            "logging": {},
            "extensions": {TASKS_EXTENSION: {}},
        },
        "_meta": {meta::SERVER: {"name": "modern", "version": "1"}},
    })
}

pub(super) fn greeting() -> Value {
    let tasks = json!({"requests": {"tools": {"call": {}}}});
    let capabilities = json!({"tools": {}, "resources": {"subscribe": true}, "logging": {}, "tasks": tasks});
    json!({"protocolVersion": "2025-11-25", "capabilities": capabilities})
}

pub(super) fn text(text: &str) -> Value {
    json!({"content": [{"type": "text", "text": text}]})
}

impl Bench {
    pub(super) fn with_stateless_agent() -> Self {
        let mut bench = Self::unstarted();
        bench.ask(0, "tools/list", json!({}));
        bench.fail(LEGACY, "server/discover", json!({"code": -32601}));
        bench.listed()
    }

    pub(super) fn with_legacy_agent() -> Self {
        let mut bench = Self::unstarted();
        bench.request(
            0,
            "initialize",
            json!({"protocolVersion": "2025-11-25", "capabilities": agent_capabilities()}),
        );
        bench.request(0, "tools/list", json!({}));
        bench.fail(MODERN, "initialize", json!({"code": -32022}));
        bench.listed()
    }

    fn listed(mut self) -> Self {
        self.answer(LEGACY, "initialize", greeting());
        self.answer(MODERN, "server/discover", discovery());
        let slow = json!({"name": "slow", "execution": {"taskSupport": "required"}});
        let marked = json!({"properties": {"region": {"type": "string", "x-mcp-header": "Region"}}});
        let read = json!({"name": "read", "inputSchema": marked});
        let tools = json!({"tools": [read, {"name": "push"}, {"name": "wipe"}, slow]});
        [LEGACY, MODERN]
            .into_iter()
            .for_each(|server| drop(self.answer(server, "tools/list", tools.clone())));
        self.acknowledge();
        self.to_agent.clear();
        self
    }

    /// The stateless server takes up the proxy's listen, which is returned.
    pub(super) fn acknowledge(&mut self) -> Value {
        let listen = self.sent(MODERN, "subscriptions/listen");
        let params = json!({"_meta": {meta::SUBSCRIPTION: listen["id"]}});
        self.server_says(MODERN, notification("subscriptions/acknowledged", params));
        listen
    }

    /// A request of a stateless agent's.
    pub(super) fn ask(&mut self, id: impl Into<Value>, method: &str, params: Value) {
        self.request(id, method, stateless(params));
    }

    #[track_caller]
    pub(super) fn fail(&mut self, server: usize, method: &str, error: Value) {
        let id = self.sent(server, method)["id"].take();
        self.server_says(server, json!({"jsonrpc": "2.0", "id": id, "error": error}));
    }

    pub(super) fn records(&self, kind: &str) -> Vec<Value> {
        let records = self.log().lines().map(parsed).collect::<Vec<_>>().into_iter();
        records
            .filter(|record| record["type"] == format!("{kind}@1"))
            .map(|mut it| it["payload"].take())
            .collect()
    }
}

#[test]
fn discovery_tells_of_every_server_and_of_both_eras() {
    let mut bench = Bench::with_stateless_agent();
    bench.ask(1, "server/discover", json!({}));
    let result = bench.heard()["result"].take();
    assert_eq!([&result["supportedVersions"][0], &result["supportedVersions"][1]], [STATELESS, "2025-11-25"]);
    assert_eq!([&result["resultType"], &result["cacheScope"]], ["complete", "private"]);
    assert_eq!((&result["ttlMs"], &result["_meta"][meta::SERVER]["name"]), (&json!(0), &json!("lodestar")));
    assert_eq!(result["capabilities"]["extensions"], json!({TASKS_EXTENSION: {}}));
    assert!(result["capabilities"].get("tasks").is_none() && result.get("protocolVersion").is_none());
}

#[test]
fn a_stateless_call_is_judged_and_reaches_each_server_in_its_own_era() {
    let mut bench = Bench::with_stateless_agent();
    bench.ask(1, "tools/call", json!({"name": "b__wipe"}));
    assert_eq!(parsed(&bench.to_agent[0])["result"]["resultType"], "complete");
    assert_eq!((bench.heard_refusal(), bench.calls_sent()), (json!("policy_denied"), 0));

    for name in ["a__read", "b__read"] {
        bench.ask(2, "tools/call", json!({"name": name, "_meta": {"own": 1}}));
    }
    let forged = json!({"content": [], "resultType": "input_required"});
    assert_eq!(bench.answer(LEGACY, "tools/call", forged)["params"]["_meta"], json!({"own": 1}));
    assert_eq!(bench.heard()["result"], json!({"content": [], "resultType": "complete"}));
    let sent = bench.answer(MODERN, "tools/call", json!({"resultType": "complete", "novel": 1}));
    assert_eq!(sent["params"], stateless(json!({"name": "read", "_meta": {"own": 1}})));
    assert_eq!(bench.heard()["result"], json!({"resultType": "complete", "novel": 1}));
}

#[test]
fn a_legacy_agent_is_spoken_for_and_gets_only_what_its_era_can_hold() {
    let mut bench = Bench::with_legacy_agent();
    bench.request(1, "logging/setLevel", json!({"level": "error"}));
    bench.request(2, "tools/call", json!({"name": "b__read", "requestState": "forged"}));
    let result = json!({"resultType": "complete", "content": [], "structuredContent": [1, 2]});
    let sent = bench.answer(MODERN, "tools/call", result);
    assert_eq!(sent["params"], stateless(json!({"name": "read", "_meta": {meta::LOG_LEVEL: "error"}})));
    assert_eq!([bench.heard()["result"].take(), bench.heard()["result"].take()], [json!({}), text("[1,2]")]);
    assert!(
        !bench.to_servers[MODERN]
            .iter()
            .any(|line| line.contains("setLevel") || line.contains("initialized"))
    );
}

#[test]
fn a_stateless_request_that_is_not_in_order_gets_its_own_error() {
    let mut bench = Bench::with_stateless_agent();
    let call = json!({"name": "b__read"});
    let mut future = stateless(call.clone());
    future["_meta"][meta::VERSION] = "2099-01-01".into();
    for (method, params, code) in [
        ("tools/call", call.clone(), -32602),
        ("tools/call", json!({"name": "b__read", "_meta": {meta::VERSION: STATELESS}}), -32602),
        ("tools/call", future, -32022),
        ("tools/call", stateless(json!({"name": "b__read", "_meta": {meta::LOG_LEVEL: "loud"}})), -32602),
        ("ping", stateless(json!({})), -32601),
        ("resources/subscribe", stateless(json!({"uri": "x://y"})), -32601),
        ("prompts/list", stateless(json!({})), -32601),
    ] {
        bench.request(1, method, params.clone());
        assert_eq!(bench.heard()["error"]["code"], code, "{method} {params}");
    }
    assert_eq!(bench.calls_sent(), 0);
}

#[test]
fn a_merged_list_is_private_and_keeps_no_longer_than_any_part() {
    let mut bench = Bench::unstarted();
    bench.ask(1, "tools/list", json!({}));
    [A, B].into_iter().for_each(|server| drop(bench.answer(server, "server/discover", discovery())));
    bench.answer(
        A,
        "tools/list",
        json!({"tools": [], "ttlMs": 900, "cacheScope": "public", "nextCursor": "2"}),
    );
    let second = bench.answer(A, "tools/list", json!({"tools": [], "ttlMs": 500}));
    assert_eq!(second["params"]["_meta"][meta::CAPABILITIES], agent_capabilities());
    bench.answer(B, "tools/list", json!({"tools": [], "ttlMs": 700}));
    assert_eq!(
        bench.heard()["result"],
        json!({"resultType": "complete", "tools": [], "ttlMs": 500, "cacheScope": "private"})
    );
}

#[test]
fn a_read_from_a_legacy_server_gets_cache_hints_and_the_stateless_error() {
    let mut bench = Bench::with_stateless_agent();
    let uri = "mem://notes#lodestar-server=a";
    bench.ask(1, "resources/read", json!({"uri": uri}));
    bench.list_no_resources();
    bench.answer(LEGACY, "resources/read", json!({"contents": []}));
    assert_eq!(
        bench.heard()["result"],
        json!({"contents": [], "resultType": "complete", "ttlMs": 0, "cacheScope": "private"})
    );
    bench.ask(2, "resources/read", json!({"uri": uri}));
    bench.fail(LEGACY, "resources/read", json!({"code": -32002, "message": "gone"}));
    assert_eq!(bench.heard()["error"]["code"], -32602);
}

impl Bench {
    pub(super) fn list_no_resources(&mut self) {
        for (server, method) in
            [A, B].into_iter().flat_map(|it| [(it, "resources/list"), (it, "resources/templates/list")])
        {
            self.answer(server, method, json!({}));
        }
    }
}

#[test]
fn a_stateless_request_is_sent_only_the_log_messages_that_it_asked_for() {
    let mut bench = Bench::with_stateless_agent();
    for (meta, heard) in [(json!({}), 0), (json!({meta::LOG_LEVEL: "warning"}), 1)] {
        bench.ask(1, "tools/call", json!({"name": "a__read", "_meta": meta}));
        for level in ["info", "error"] {
            bench.server_says(LEGACY, notification("message", json!({"level": level, "data": "x"})));
        }
        assert_eq!(bench.to_agent.len(), heard);
    }
    assert_eq!(bench.sent(LEGACY, "logging/setLevel")["params"], json!({"level": "warning"}));
}
