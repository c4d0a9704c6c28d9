use super::*;

#[test]
fn a_call_and_its_result_arrive_as_they_were_spelt() {
    let mut bench = Bench::new();
    let rest = r#""arguments":{"row":9007199254740993, "x":1.0e2},"_meta":{"a/b":[1]},"novel":true}}"#;
    bench.agent_says(format!(
        r#"{{"jsonrpc":"2.0","id":"1","method":"tools/call","params":{{"task":{{}},"name":"b__read",{rest}"#
    ));
    assert!(bench.to_servers[B].back().unwrap().ends_with(&format!(r#""params":{{"name":"read",{rest}"#)));
    assert!(bench.log().contains("9007199254740993"));

    let result =
        r#"{"content":[{"type":"novel","text":"cut \ud83d"}],"structuredContent":{"n":1},"extra":true}"#;
    let id = bench.sent(B, "tools/call")["id"].take();
    bench.server_says(B, format!(r#"{{"result":{result},"id":{id},"jsonrpc":"2.0"}}"#));
    assert_eq!(bench.to_agent, [format!(r#"{{"jsonrpc":"2.0","id":"1","result":{result}}}"#)]);
}

#[test]
fn nothing_reaches_a_server_unjudged() {
    let mut bench = Bench::new();
    let before = bench.to_servers.clone();
    let wipe = json!({"name": "a__wipe"});
    for line in [
        request(1, "tools/call", wipe.clone()).to_string(),
        json!([request(1, "tools/call", wipe.clone())]).to_string(),
        request(1, "Tools/Call", wipe.clone()).to_string(),
        request(1, "tasks/result", wipe.clone()).to_string(),
        request(1, "tools/call", json!({"name": "a__read", "Name": "wipe"})).to_string(),
        request(1, "tools/call", json!({"name": "a__read", "arguments": "{}"})).to_string(),
        request(1, "tools/call", json!({"name": "a__read", "arguments": {"path": "a", "PATH": "b"}}))
            .to_string(),
        request(1, "tools/call", json!({"name": "wipe"})).to_string(),
        request(1, "tools/call", json!({"name": ["a__read"]})).to_string(),
        request(Value::Null, "tools/call", wipe.clone()).to_string(),
        json!({"jsonrpc": "2.0", "method": "tools/call", "params": wipe}).to_string(),
        r#"{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"a__read","name":"a__wipe"}}"#
            .to_owned(),
    ] {
        let records = bench.log().lines().count();
        bench.agent_says(&line);
        assert!(bench.to_servers == before && bench.log().lines().count() > records, "{line}");
    }
    assert_eq!(bench.to_agent.len(), 10);
    bench.call(1, "a__read");
    assert_eq!(bench.calls_sent(), 1);
}

#[test]
fn a_refusal_is_a_tool_result_that_does_not_repeat_the_arguments() {
    let mut bench = Bench::new();
    bench.request(1, "tools/call", json!({"name": "a__wipe", "arguments": {"password": "hunter2"}}));
    let result = bench.heard()["result"].take();
    let details = &result["_meta"]["_lodestar"];
    assert_eq!(
        [&result["isError"], &details["kind"], &details["tool_name"]],
        [&json!(true), &json!("policy_denied"), &json!("mcp.a.wipe")]
    );
    assert!(result["content"][0]["text"].as_str().unwrap().contains(details["action_id"].as_str().unwrap()));
    assert!(!result.to_string().contains("hunter2"));
}

#[test]
fn each_member_of_a_batch_is_judged_in_the_revision_that_has_batches() {
    let mut bench = Bench::speaking("2025-03-26");
    let call = |id: u8, name: &str| request(id, "tools/call", json!({"name": name}));
    bench.agent_says(json!([call(1, "a__wipe"), call(2, "a__read"), notification("initialized", json!({}))]));
    assert!(bench.calls_sent() == 1 && bench.to_agent.is_empty());
    bench.answer(A, "tools/call", json!({"content": []}));
    let answers = bench.heard();
    assert_eq!(
        (&answers[0]["result"]["isError"], &answers[1]),
        (&json!(true), &response(&json!(2), json!({"content": []})))
    );
}

#[test]
fn calls_that_share_an_id_each_get_an_answer_and_only_from_their_server() {
    let mut bench = Bench::new();
    bench.call(1, "a__read");
    bench.call(1, "a__read");
    let [first, second] = [(); 2].map(|()| bench.sent(A, "tools/call")["id"].take());
    bench.server_says(B, response(&first, json!({"from": "b"})));
    for id in [&second, &first, &first] {
        bench.server_says(A, response(id, json!({"for": id})));
    }
    assert_eq!(
        [bench.heard(), bench.heard()],
        [second, first].map(|id| response(&json!(1), json!({"for": id})))
    );
    assert!(bench.to_agent.is_empty());
}

#[test]
fn a_cancel_reaches_only_its_server_and_a_late_result_is_recorded_but_not_delivered() {
    let mut bench = Bench::new();
    bench.call(50, "b__read");
    bench.call("50", "a__read");
    bench.agent_says(notification("cancelled", json!({"requestId": 50, "reason": "slow"})));
    let id = bench.sent(B, "tools/call")["id"].take();
    assert_eq!(
        bench.sent(B, "notifications/cancelled")["params"],
        json!({"requestId": id, "reason": "slow"})
    );
    assert!(!bench.to_servers[A].iter().any(|line| line.contains("cancelled")));
    bench.server_says(B, response(&id, json!({"content": "late"})));
    assert!(bench.to_agent.is_empty() && bench.log().contains("late_reply"));
}

#[test]
fn a_held_call_that_is_cancelled_or_left_never_runs_whatever_is_granted() {
    let cancel = |bench: &mut Bench| bench.agent_says(notification("cancelled", json!({"requestId": 1})));
    let leave = |bench: &mut Bench| bench.feed(Input::AgentDone);
    for (end, calls) in [(cancel as fn(&mut Bench), 0), (leave, 0), (|_| {}, 1)] {
        let mut bench = Bench::new();
        bench.call(1, "a__push");
        end(&mut bench);
        bench.grant();
        assert_eq!(bench.calls_sent(), calls);
    }
}

#[test]
fn progress_keeps_rising_from_a_hold_into_the_servers_own() {
    let mut bench = Bench::new();
    bench.call(1, "a__push");
    bench.pass(Duration::from_secs(3));
    bench.grant();
    let report = notification("progress", json!({"progressToken": "p", "progress": 0, "total": 2}));
    bench.server_says(B, &report);
    bench.server_says(A, &report);
    bench.answer(A, "tools/call", json!({}));
    bench.server_says(A, &report);
    let reports = [(); 3].map(|()| bench.heard()["params"].take());
    assert_eq!(reports.each_ref().map(|report| &report["progress"]), [0, 1, 2]);
    assert!(reports[2]["total"] == 4 && bench.heard()["id"] == 1 && bench.to_agent.is_empty());
}

#[test]
fn a_grant_waits_out_a_restart_and_is_not_spent_on_a_tool_that_is_gone() {
    for (tools, calls) in [(["push"], 1), (["other"], 0)] {
        let mut bench = Bench::new();
        bench.call(1, "a__push");
        bench.feed(Input::Lost(ServerId(A), "exited"));
        bench.grant();
        bench.pass(Duration::from_secs(1));
        bench.greet(A);
        bench.list_tools(A, &tools);
        bench.pass(Duration::from_millis(10));
        assert_eq!(bench.calls_sent(), calls);
    }
}

#[test]
fn a_server_that_keeps_crashing_is_restarted_ever_more_slowly_and_its_calls_fail_at_once() {
    let mut bench = Bench::new();
    for _ in 0..600 {
        bench.feed(Input::Lost(ServerId(A), "exited with status 1"));
        bench.pass(Duration::from_millis(100));
    }
    assert_eq!(bench.starts, [10, 1]);
    bench.call(1, "a__read");
    assert_eq!(bench.heard_refusal(), "execution_failed");
}

#[test]
fn an_idle_relay_seals_its_log_and_then_never_wakes() {
    let mut bench = Bench::new();
    bench.pass(QUIET);
    assert!(bench.log().contains("log.checkpoint") && bench.relay.wake_at().is_none());
}

#[test]
fn a_call_from_codex_joins_its_conversations_session_under_its_own_id() {
    let mut bench = Bench::new();
    bench.request(
        1,
        "tools/call",
        json!({"name": "a__read", "_meta": {"callId": "call_7", "sessionId": "talk-1"}}),
    );
    bench.list_tools(A, &["read"]);
    assert_eq!((bench.relay.ends.session.place().session.as_str(), bench.calls_sent()), ("talk-1", 1));
    assert!(bench.log().contains("call_7"));
}
