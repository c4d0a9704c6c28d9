use super::eras::{discovery, greeting};
use super::*;
use crate::proxy::probe::SILENCE;
use crate::proxy::wire::meta;

impl Bench {
    fn methods_sent(&self, server: usize) -> Vec<Value> {
        self.to_servers[server].iter().map(|line| parsed(line)["method"].take()).collect()
    }
}

#[test]
fn a_legacy_server_is_never_probed_for_a_legacy_agent_however_slow() {
    let mut bench = Bench::unstarted();
    bench.hello("2025-11-25");
    bench.pass(DEADLINE / 2);
    assert_eq!(bench.methods_sent(A), ["initialize"]);
}

#[test]
fn a_legacy_server_is_found_whatever_it_makes_of_the_probe() {
    let reactions: [fn(&mut Bench); 5] = [
        |bench| bench.fail(A, "server/discover", json!({"code": -32601})),
        |bench| bench.fail(A, "server/discover", json!({"code": -32602})),
        |bench| drop(bench.answer(A, "server/discover", json!({}))),
        |bench| bench.pass(SILENCE),
        |bench| bench.feed(Input::Lost(ServerId(A), "exited with status 1")),
    ];
    for react in reactions {
        let mut bench = Bench::unstarted();
        bench.ask(1, "tools/list", json!({}));
        bench.answer(B, "server/discover", discovery());
        react(&mut bench);
        let hello = bench.answer(A, "initialize", greeting());
        assert_eq!(hello["params"]["capabilities"]["sampling"], json!({}));
        [A, B].into_iter().for_each(|server| bench.list_tools(server, &["read"]));
        assert_eq!(bench.heard()["result"]["tools"], json!([{"name": "a__read"}, {"name": "b__read"}]));
    }
}

#[test]
fn a_slow_server_that_was_greeted_in_both_eras_keeps_to_the_last_that_it_accepted() {
    for accepts_initialize in [true, false] {
        let mut bench = Bench::unstarted();
        bench.ask(1, "tools/list", json!({}));
        bench.feed(Input::Failed(ServerId(B), 2, Failure::Unsent("is not there".into())));
        bench.pass(SILENCE);
        bench.answer(A, "server/discover", discovery());
        if accepts_initialize {
            bench.answer(A, "initialize", greeting());
        } else {
            bench.fail(A, "initialize", json!({"code": -32022}));
        }
        assert_eq!(bench.sent(A, "tools/list")["params"]["_meta"].is_null(), accepts_initialize);
    }
}

#[test]
fn a_configured_era_is_the_only_one_tried() {
    let mut bench = Bench::with_servers(Protocol::Legacy, false);
    bench.ask(1, "server/discover", json!({}));
    assert_eq!(bench.methods_sent(A), ["initialize"]);

    let mut bench = Bench::with_servers(Protocol::Stateless, false);
    bench.hello("2025-11-25");
    [A, B].into_iter().for_each(|server| bench.fail(server, "server/discover", json!({"code": -32601})));
    assert!(bench.to_servers[A].is_empty());
    assert!(bench.heard()["error"]["message"].as_str().unwrap().contains("to `server/discover` it answered"));
}

#[test]
fn an_agent_that_tires_of_its_probe_can_still_initialize() {
    let mut bench = Bench::unstarted();
    bench.ask(1, "server/discover", json!({}));
    bench.pass(SILENCE);
    bench.hello("2025-06-18");
    [A, B].into_iter().for_each(|server| drop(bench.answer(server, "initialize", greeting())));
    assert_eq!(bench.heard()["id"], 1);
    assert_eq!(bench.heard()["result"]["protocolVersion"], "2025-06-18");
    bench.request(2, "tools/list", json!({}));
    [A, B].into_iter().for_each(|server| bench.list_tools(server, &[]));
    assert_eq!(bench.heard()["result"], json!({"tools": []}));
}

#[test]
fn a_tool_keeps_its_pin_when_its_server_is_met_in_the_other_era() {
    for (items, listed) in [("string", 1), ("number", 0)] {
        let mut bench = Bench::unstarted();
        bench.hello("2025-11-25");
        bench.request(1, "tools/list", json!({}));
        [A, B].into_iter().for_each(|server| bench.greet(server));
        let result = json!({"type": "array", "items": {"type": "string"}});
        let wrapped = json!({"type": "object", "properties": {"result": result}, "required": ["result"]});
        bench.answer(A, "tools/list", json!({"tools": [{"name": "read", "outputSchema": wrapped}]}));
        bench.list_tools(B, &[]);

        bench.feed(Input::Lost(ServerId(A), "exited"));
        bench.pass(Duration::from_secs(1));
        bench.fail(A, "initialize", json!({"code": -32022}));
        bench.answer(A, "server/discover", discovery());
        let schema = json!({"type": "array", "items": {"type": items}});
        bench.answer(A, "tools/list", json!({"tools": [{"name": "read", "outputSchema": schema}]}));
        assert_eq!(bench.relay.ends.servers.shown_names(crate::proxy::pages::List::Tools).count(), listed);
    }
}

#[test]
fn a_legacy_server_learns_of_later_capabilities_unless_that_would_lose_its_work() {
    let declaring = |capabilities| json!({"name": "a__read", "_meta": {meta::CAPABILITIES: capabilities}});
    let mut bench = Bench::with_servers(Protocol::Legacy, false);
    bench.ask(1, "server/discover", declaring(json!({"elicitation": {}})));
    [A, B].into_iter().for_each(|server| drop(bench.answer(server, "initialize", greeting())));
    bench.ask(2, "tools/call", declaring(json!({"elicitation": {"url": {}}})));
    for server in [A, B] {
        let told = bench.answer(server, "initialize", greeting())["params"]["capabilities"].take();
        assert_eq!(told, json!({"elicitation": {"form": {}, "url": {}}}));
    }
    [A, B].into_iter().for_each(|server| bench.list_tools(server, &["read"]));
    bench.answer(A, "tools/call", json!({}));

    bench.ask(3, "tools/call", declaring(json!({})));
    assert_eq!(bench.starts, [2, 2]);
    bench.ask(4, "tools/call", declaring(json!({"sampling": {}})));
    assert_eq!((bench.starts, bench.calls_sent()), ([2, 3], 2));
}
