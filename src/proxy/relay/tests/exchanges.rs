//! What HTTP asks of the relay, on either face.

use super::eras::{MODERN, discovery, greeting, stateless, text};
use super::*;
use crate::proxy::handshake::STATELESS;

impl Bench {
    /// Posts a stateless call whose id and progress token are always the same.
    fn post_call(&mut self, exchange: u64, tool: &str, arguments: Value, headers: &[(&str, &str)]) {
        let params =
            stateless(json!({"name": tool, "arguments": arguments, "_meta": {"progressToken": "p"}}));
        let usual = [("mcp-protocol-version", STATELESS), ("mcp-method", "tools/call"), ("mcp-name", tool)];
        let headers: BTreeMap<_, _> = usual.iter().chain(headers).copied().collect();
        self.feed(Input::Posted(Posted {
            exchange: Exchange(exchange),
            headers: headers.into_iter().map(|(name, value)| (name.to_owned(), value.to_owned())).collect(),
            message: wire::parse(Line::Whole(request(1, "tools/call", params).to_string().into())),
        }));
    }

    /// A legacy agent, whose remote legacy servers have listed `read`.
    fn with_remote_servers() -> Self {
        let mut bench = Self::with_servers(Protocol::Auto, true);
        bench.hello("2025-11-25");
        bench.request(0, "tools/list", json!({}));
        [A, B].into_iter().for_each(|server| bench.greet(server));
        [A, B].into_iter().for_each(|server| bench.list_tools(server, &["read"]));
        bench.to_agent.clear();
        bench
    }

    fn fail_in_transport(&mut self, method: &str, failure: Failure) {
        let id = self.sent(A, method)["id"].as_u64().unwrap();
        self.feed(Input::Failed(ServerId(A), id, failure));
    }
}

#[test]
fn exchanges_with_one_id_and_one_token_are_kept_apart() {
    let mut bench = Bench::with_stateless_agent();
    (1..=2).for_each(|exchange| bench.post_call(exchange, "b__read", json!({}), &[]));
    let [first, second] = [(); 2].map(|()| bench.sent(MODERN, "tools/call"));
    let token = &second["params"]["_meta"]["progressToken"];
    bench.server_says(MODERN, notification("progress", json!({"progressToken": token, "progress": 1})));
    bench.agent_says(notification("cancelled", json!({"requestId": 1})));
    bench.feed(Input::HungUp(Exchange(1)));
    assert_eq!(bench.sent(MODERN, "notifications/cancelled")["params"]["requestId"], first["id"]);
    [first, second].iter().for_each(|sent| bench.server_says(MODERN, response(&sent["id"], json!({}))));
    assert_eq!(
        bench.on_exchanges,
        [
            (2, notification("progress", json!({"progressToken": "p", "progress": 1})), None),
            (1, Value::Null, Some(202)),
            (2, response(&json!(1), json!({"resultType": "complete"})), Some(200)),
        ]
    );
}

#[test]
fn a_held_call_whose_exchange_is_closed_never_runs() {
    for (closed, calls) in [(1, 0), (2, 1)] {
        let mut bench = Bench::with_stateless_agent();
        bench.post_call(1, "b__push", json!({}), &[]);
        bench.feed(Input::HungUp(Exchange(closed)));
        bench.grant();
        assert_eq!(bench.calls_sent(), calls);
    }
}

#[test]
fn a_call_whose_headers_disagree_with_its_body_reaches_no_server() {
    let mut bench = Bench::with_stateless_agent();
    let (arguments, region) = (json!({"region": "é"}), ("mcp-param-region", "=?base64?w6k=?="));
    for headers in [
        &[][..],
        &[("mcp-param-region", "e")],
        &[region, ("mcp-name", "b__wipe")],
        &[region, ("mcp-method", "x")],
    ] {
        bench.post_call(1, "b__read", arguments.clone(), headers);
        let (_, answer, status) = bench.on_exchanges.pop().unwrap();
        assert_eq!((&answer["error"]["code"], status, bench.calls_sent()), (&json!(-32020), Some(400), 0));
    }
    bench.post_call(1, "b__read", arguments, &[region]);
    let mut frame = Frame::default();
    frame.text(bench.to_servers[MODERN].back().unwrap());
    let headers = bench.relay.label(ServerId(MODERN), &frame).headers;
    let headers: Vec<_> = headers.iter().map(|(name, value)| (name.as_str(), value.as_str())).collect();
    assert_eq!(headers[1..], [("mcp-method", "tools/call"), ("mcp-name", "read"), region]);
}

#[test]
fn a_remote_tool_whose_headers_cannot_be_made_is_left_out() {
    let mut bench = Bench::with_servers(Protocol::Stateless, true);
    bench.ask(1, "tools/list", json!({}));
    [A, B].into_iter().for_each(|server| drop(bench.answer(server, "server/discover", discovery())));
    let marked = |name, kind| json!({"type": kind, "x-mcp-header": name});
    let schemas = [
        json!({"x": {"properties": {"y": marked("Y", "integer")}}}),
        json!({"x": marked("a b", "string")}),
        json!({"x": marked("X", "number")}),
        json!({"x": marked("X", "string"), "y": marked("x", "string")}),
        json!({"x": {"items": marked("X", "string")}}),
    ];
    let tools = schemas
        .iter()
        .enumerate()
        .map(|(at, it)| json!({"name": at.to_string(), "inputSchema": {"properties": it}}));
    bench.answer(A, "tools/list", json!({"tools": tools.collect::<Value>()}));
    bench.list_tools(B, &[]);
    let tools = bench.heard()["result"]["tools"].take();
    assert_eq!((tools.as_array().unwrap().len(), &tools[0]["name"]), (1, &json!("a__0")));
}

#[test]
fn calls_that_an_expired_session_turned_away_are_sent_once_more_after_one_new_handshake() {
    let mut bench = Bench::with_remote_servers();
    (1..=2).for_each(|id| bench.call(id, "a__read"));
    bench.fail_in_transport("tools/call", Failure::Expired);
    bench.greet(A);
    bench.fail_in_transport("tools/call", Failure::Expired);
    bench.pass(Duration::from_millis(50));
    assert_eq!(bench.calls_sent(), 0);
    bench.list_tools(A, &["read"]);
    bench.pass(Duration::from_millis(50));
    assert!(!bench.to_servers[A].iter().any(|line| line.contains(r#""initialize""#)));
    bench.answer(A, "tools/call", text("done"));
    assert_eq!(bench.heard()["result"], text("done"));
    bench.fail_in_transport("tools/call", Failure::Expired);
    assert_eq!(bench.heard_refusal(), "execution_failed");
    assert_eq!([bench.records("action.decided").len(), bench.records("action.resumed").len()], [2, 2]);
}

#[test]
fn a_call_that_may_have_run_is_not_sent_again_and_one_that_never_left_says_so() {
    let mut bench = Bench::with_remote_servers();
    for (failure, words) in [
        (Failure::Broken("closed the stream".into()), "may or may not"),
        (Failure::Status(502, Vec::new()), "HTTP 502. The call was sent"),
        (Failure::Unsent("refused the connection".into()), "was not sent"),
    ] {
        bench.call(1, "a__read");
        bench.fail_in_transport("tools/call", failure);
        bench.pass(Duration::from_secs(1));
        assert!(bench.heard().to_string().contains(words) && bench.calls_sent() == 0);
    }
}

#[test]
fn a_remote_server_that_was_out_of_reach_at_the_start_joins_later() {
    let mut bench = Bench::with_servers(Protocol::Auto, true);
    bench.hello("2025-11-25");
    bench.fail_in_transport("initialize", Failure::Unsent("needs a login".into()));
    bench.greet(B);
    bench.pass(Duration::from_secs(1));
    bench.request(1, "tools/list", json!({}));
    bench.list_tools(B, &["read"]);
    assert_eq!(bench.to_agent.drain(..).count(), 2);
    bench.greet(A);
    assert_eq!(bench.heard()["method"], "notifications/tools/list_changed");
}

#[test]
fn the_answer_to_a_question_of_an_expired_session_does_not_reach_the_next() {
    let mut bench = Bench::with_remote_servers();
    let ask = |bench: &mut Bench| {
        bench.server_says(A, request(0, "sampling/createMessage", json!({})));
        parsed(&bench.to_agent.pop_back().unwrap())["id"].take()
    };
    let old = ask(&mut bench);
    bench.feed(Input::Expired(ServerId(A)));
    assert_eq!(bench.heard()["params"]["requestId"], old);
    bench.greet(A);
    for (id, model) in [(old, "stale"), (ask(&mut bench), "fresh")] {
        bench.agent_says(response(&id, json!({"model": model})));
        assert_eq!(bench.to_servers[A].iter().any(|line| line.contains(model)), model == "fresh");
    }
}

#[test]
fn a_server_that_is_rolled_back_is_probed_again_and_only_then_sent_the_call_once_more() {
    let refusal = || Failure::Status(400, br#"{"error":{"code":-32600,"message":"No session"}}"#.into());
    let mut bench = Bench::with_servers(Protocol::Auto, true);
    bench.ask(0, "tools/list", json!({}));
    for server in [A, B] {
        bench.answer(
            server,
            "server/discover",
            json!({"supportedVersions": [STATELESS], "capabilities": {"tools": {}}}),
        );
    }
    [A, B].into_iter().for_each(|server| bench.list_tools(server, &["read"]));
    bench.to_agent.clear();

    bench.ask(1, "tools/call", json!({"name": "a__read"}));
    bench.fail_in_transport("tools/call", refusal());
    bench.answer(A, "server/discover", discovery());
    bench.pass(Duration::from_secs(1));
    assert_eq!((bench.heard()["error"]["code"].take(), bench.calls_sent()), (json!(-32600), 0));

    (2..=3).for_each(|id| bench.ask(id, "tools/call", json!({"name": "a__read"})));
    for method in ["tools/call", "server/discover", "server/discover"] {
        bench.fail_in_transport(method, refusal());
    }
    bench.answer(A, "initialize", greeting());
    bench.fail_in_transport("tools/call", refusal());
    bench.list_tools(A, &["read"]);
    bench.pass(Duration::from_secs(1));
    for id in [2, 3] {
        assert_eq!(bench.answer(A, "tools/call", text("done"))["params"], json!({"name": "read"}));
        assert_eq!(bench.heard()["id"], id);
    }
    assert_eq!(bench.records("action.resumed").len(), 2);
}

#[test]
fn a_server_that_leaves_the_legacy_protocol_is_probed_again() {
    let mut bench = Bench::with_remote_servers();
    bench.call(1, "a__read");
    for method in ["tools/call", "tools/list", "initialize"] {
        bench.fail_in_transport(method, Failure::Status(400, br#"{"error":{"code":-32022}}"#.into()));
    }
    bench.answer(
        A,
        "server/discover",
        json!({"supportedVersions": [STATELESS], "capabilities": {"tools": {}}}),
    );
    bench.list_tools(A, &["read"]);
    bench.pass(Duration::from_secs(1));
    bench.answer(A, "tools/call", text("done"));
    assert_eq!(bench.heard()["result"], text("done"));
}
