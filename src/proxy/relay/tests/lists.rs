use super::*;

fn keys(list: &Value, member: &str, key: &str) -> Vec<String> {
    list["result"][member]
        .as_array()
        .unwrap()
        .iter()
        .map(|entry| entry[key].as_str().unwrap().to_owned())
        .collect()
}

/// Both servers list `mem://notes`, and `b` has a template too. Returns the URIs that the agent sees.
fn with_resources(bench: &mut Bench) -> Vec<String> {
    bench.request(1, "resources/list", json!({}));
    bench.request(2, "resources/templates/list", json!({}));
    for (server, templates) in [(A, json!([])), (B, json!([{"uriTemplate": "db://{table}/rows"}]))] {
        bench.answer(server, "resources/list", json!({"resources": [{"uri": "mem://notes"}]}));
        bench.answer(server, "resources/templates/list", json!({"resourceTemplates": templates}));
    }
    let uris = keys(&bench.heard(), "resources", "uri");
    bench.to_agent.clear();
    uris
}

#[test]
fn a_silent_server_delays_the_others_only_so_long_and_joins_when_it_answers() {
    let mut bench = Bench::unstarted();
    bench.hello("2025-11-25");
    bench.greet(A);
    assert!(bench.to_agent.is_empty());
    bench.pass(PATIENCE);
    assert!(bench.heard()["result"]["capabilities"].get("tasks").is_none());
    bench.request(1, "tools/list", json!({}));
    bench.list_tools(A, &["read"]);
    assert_eq!(keys(&bench.heard(), "tools", "name"), ["a__read"]);
    bench.greet(B);
    assert_eq!(bench.heard()["method"], "notifications/tools/list_changed");
}

#[test]
fn initialize_fails_when_no_server_ever_answers() {
    let mut bench = Bench::unstarted();
    bench.hello("2025-11-25");
    bench.pass(DEADLINE);
    assert!(bench.heard()["error"]["message"].as_str().unwrap().contains("the server b did not answer"));
}

#[test]
fn pages_are_followed_through_an_empty_cursor_and_stop_at_a_repeated_one() {
    let mut bench = Bench::new();
    bench.request(1, "tools/list", json!({}));
    bench.answer(A, "tools/list", json!({"tools": [{"name": "one", "novel": 1}], "nextCursor": ""}));
    let asked = bench.answer(A, "tools/list", json!({"tools": [{"name": "two"}], "nextCursor": null}));
    assert_eq!(asked["params"]["cursor"], "");
    (0..2).for_each(|_| {
        drop(bench.answer(B, "tools/list", json!({"tools": [{"name": "loop"}], "nextCursor": "x"})))
    });
    let tools = json!([{"name": "a__one", "novel": 1}, {"name": "a__two"}, {"name": "b__loop"}]);
    assert_eq!(bench.heard()["result"], json!({"tools": tools}));
    bench.request(2, "tools/list", json!({"cursor": "x"}));
    assert_eq!(bench.heard()["error"]["code"], -32602);
}

#[test]
fn a_change_is_announced_and_enforced_even_if_the_agent_never_lists_again() {
    let mut bench = Bench::new();
    bench.server_says(A, notification("tools/list_changed", json!({})));
    assert_eq!(bench.heard()["method"], "notifications/tools/list_changed");
    bench.call(1, "a__read");
    bench.call(2, "b__read");
    assert_eq!(bench.calls_sent(), 1);
    bench.list_tools(A, &["fetch"]);
    assert_eq!(bench.heard_refusal(), "tool_not_advertised");
    bench.call(3, "a__fetch");
    assert_eq!(bench.calls_sent(), 2);
}

#[test]
fn a_busy_server_is_listed_as_it_last_was_and_holds_up_no_call() {
    let mut bench = Bench::new();
    bench.request(1, "tools/list", json!({}));
    bench.list_tools(A, &["read"]);
    bench.call(2, "b__read");
    assert_eq!(bench.calls_sent(), 1);
    bench.pass(PATIENCE);
    assert_eq!(keys(&bench.heard(), "tools", "name"), ["a__read", "b__read", "b__push", "b__wipe"]);
}

#[test]
fn a_read_reaches_the_owner_of_a_clashing_a_templated_and_an_unlisted_uri() {
    let mut bench = Bench::new();
    let uris = with_resources(&mut bench);
    assert_eq!(uris, ["mem://notes", "mem://notes#lodestar-server=b"]);
    bench.request(1, "tools/list", json!({}));
    bench.list_tools(A, &[]);
    bench.answer(
        B,
        "tools/list",
        json!({"tools": [{"name": "draw", "_meta": {"ui": {"resourceUri": "ui://card"}}}]}),
    );
    bench.to_agent.clear();
    let cases = [
        (&*uris[0], A, "mem://notes"),
        (&uris[1], B, "mem://notes"),
        ("db://t/rows", B, "db://t/rows"),
        ("ui://card", B, "ui://card"),
    ];
    for (shown, server, own) in cases {
        bench.request(2, "resources/read", json!({"uri": shown, "_meta": {"k": 1}}));
        let asked = bench.answer(server, "resources/read", json!({"contents": [{"uri": own}]}));
        assert_eq!(asked["params"], json!({"uri": own, "_meta": {"k": 1}}));
        assert_eq!(bench.heard()["result"]["contents"][0]["uri"], shown);
    }
    assert!(bench.log().contains("resource.b"));
    bench.request(3, "resources/read", json!({"uri": "nobody://x"}));
    assert_eq!(bench.heard()["error"]["code"], -32002);
}

#[test]
fn subscriptions_and_the_log_level_survive_a_restart() {
    let mut bench = Bench::new();
    let uri = with_resources(&mut bench).remove(1);
    bench.request(1, "logging/setLevel", json!({"level": "error"}));
    bench.request(2, "resources/subscribe", json!({"uri": uri}));
    bench.answer(B, "resources/subscribe", json!({}));
    bench.feed(Input::Lost(ServerId(B), "exited"));
    bench.to_servers[B].clear();
    bench.pass(Duration::from_secs(1));
    bench.greet(B);
    assert_eq!(bench.sent(B, "logging/setLevel")["params"]["level"], "error");
    let own = bench.sent(B, "resources/subscribe")["params"].take();
    bench.server_says(B, notification("resources/updated", own));
    assert_eq!(parsed(bench.to_agent.back().unwrap())["params"]["uri"], uri);
}

#[test]
fn a_prompt_is_judged_and_completed_under_its_servers_own_name() {
    let mut bench = Bench::new();
    bench.request(1, "prompts/get", json!({"name": "b__plan", "arguments": {"goal": "ship"}}));
    [A, B].into_iter().for_each(|server| {
        drop(bench.answer(server, "prompts/list", json!({"prompts": [{"name": "plan"}]})))
    });
    assert_eq!(
        bench.sent(B, "prompts/get")["params"],
        json!({"name": "plan", "arguments": {"goal": "ship"}})
    );
    assert!(bench.log().contains("prompt.b"));
    bench.request(2, "completion/complete", json!({"ref": {"type": "ref/prompt", "name": "a__plan"}}));
    assert_eq!(bench.sent(A, "completion/complete")["params"]["ref"]["name"], "plan");
}

#[test]
fn a_link_in_a_result_stays_as_it_is_and_leads_back_to_its_server() {
    let mut bench = Bench::new();
    with_resources(&mut bench);
    let result = json!({"content": [{"type": "resource_link", "uri": "mem://draft"}]});
    bench.call(1, "b__read");
    bench.answer(B, "tools/call", result.clone());
    assert_eq!(bench.heard()["result"], result);
    bench.request(2, "resources/read", json!({"uri": "mem://draft"}));
    assert_eq!(bench.sent(B, "resources/read")["params"]["uri"], "mem://draft");
}
