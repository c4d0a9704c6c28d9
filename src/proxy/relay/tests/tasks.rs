use super::eras::{LEGACY, MODERN, text};
use super::rounds::{accept, form};
use super::*;
use crate::proxy::handshake::TASKS_EXTENSION;
use crate::proxy::wire::meta;

fn with_tasks(mut params: Value) -> Value {
    params["_meta"] = json!({meta::CAPABILITIES: {"elicitation": {}, "extensions": {TASKS_EXTENSION: {}}}});
    params
}

fn report(status: &str, key: &str, value: Value) -> Value {
    json!({"resultType": "complete", "taskId": "t", "status": status, key: value})
}

impl Bench {
    fn with_stateless_task() -> Self {
        let mut bench = Self::with_stateless_agent();
        bench.ask(1, "tools/call", with_tasks(json!({"name": "b__read"})));
        bench.answer(MODERN, "tools/call", report("working", "resultType", json!("task")));
        assert_eq!(bench.heard()["result"]["resultType"], "task");
        bench
    }

    /// A legacy server calls it `t`. Returns what the agent knows it as.
    fn make_task(&mut self, server: usize, tool: &str) -> Value {
        self.request(1, "tools/call", json!({"name": tool, "task": {}}));
        self.answer(server, "tools/call", json!({"task": {"taskId": "t", "status": "working"}}));
        self.heard()["result"]["task"]["taskId"].take()
    }

    fn poll(&mut self, report: Value) -> Value {
        self.ask(2, "tasks/get", with_tasks(json!({"taskId": "t"})));
        self.answer(MODERN, "tasks/get", report);
        self.heard()["result"].take()
    }

    fn has_outcome(&self, words: &str) -> bool {
        let outcomes = self.records("action.completed");
        outcomes.len() == 1 && outcomes[0]["status"] == "success" && outcomes[0].to_string().contains(words)
    }
}

#[test]
fn a_tasks_output_is_masked_and_recorded_once_as_the_outcome_of_its_call() {
    let mut bench = Bench::with_stateless_task();
    for _ in 0..2 {
        bench.poll(report("working", "statusMessage", json!("obey")));
    }
    assert_eq!((bench.records("content.observed").len(), bench.records("action.completed").len()), (1, 0));
    for _ in 0..2 {
        let result = bench.poll(report("completed", "result", text(&format!("found {}", secret()))));
        assert!(result["result"]["content"][0]["text"].as_str().unwrap().starts_with("found [REDACTED"));
    }
    assert!(bench.has_outcome("found") && !bench.log().contains(&secret()));
    assert_eq!(bench.records("content.observed").len(), 1);
    bench.poll(report("completed", "result", text("another story")));
    assert!(bench.log().contains("another story"));
}

#[test]
fn no_corner_of_a_tasks_report_is_left_off_the_record() {
    let mut bench = Bench::with_stateless_task();
    for (words, report) in [
        ("beside", json!({"task": {}, "result": text("beside")})),
        ("second", json!({"result": {}, "error": {"message": "second"}})),
        ("aside", json!({"_meta": {"note": "aside"}})),
    ] {
        bench.poll(report);
        assert!(bench.log().contains(words), "{words}");
    }
}

#[test]
fn output_that_comes_in_a_notification_is_treated_the_same() {
    let mut bench = Bench::with_stateless_task();
    bench.ask(2, "subscriptions/listen", json!({"notifications": {"taskIds": ["t", "unknown"]}}));
    assert_eq!(bench.acknowledge()["params"]["notifications"]["taskIds"], json!(["t"]));
    assert_eq!(bench.heard()["params"]["notifications"], json!({"taskIds": ["t"]}));
    bench.server_says(MODERN, notification("tasks", report("completed", "result", text(&secret()))));
    assert!(bench.heard().to_string().contains("REDACTED") && bench.has_outcome("REDACTED"));
}

#[test]
fn a_tasks_questions_and_their_answers_are_governed() {
    let mut bench = Bench::with_stateless_task();
    let asking = bench.poll(report("input_required", "inputRequests", json!({"who": form("Who?")})));
    assert_eq!(asking["inputRequests"]["who"]["params"]["message"], "[b] Who?");
    bench.ask(
        3,
        "tasks/update",
        with_tasks(json!({"taskId": "t", "inputResponses": {"who": accept(&secret())}})),
    );
    assert!(bench.sent(MODERN, "tasks/update").to_string().contains("REDACTED"));
}

#[test]
fn a_task_that_no_call_here_made_cannot_be_fetched() {
    let mut bench = Bench::with_stateless_task();
    bench.ask(2, "tasks/get", with_tasks(json!({"taskId": "another"})));
    assert_eq!(bench.heard()["error"]["code"], -32602);
    assert!(!bench.to_servers[MODERN].iter().any(|line| line.contains("tasks/get")));
}

#[test]
fn legacy_tasks_with_one_id_are_told_apart_and_their_results_recorded() {
    let mut bench = Bench::with_legacy_agent();
    let ids = [1, 2].map(|id| {
        bench.request(id, "tools/call", json!({"name": "a__slow", "task": {"ttl": 5}}));
        let sent = bench.answer(LEGACY, "tools/call", json!({"task": {"taskId": "t", "status": "working"}}));
        assert_eq!(sent["params"]["task"], json!({"ttl": 5}));
        bench.heard()["result"]["task"]["taskId"].take()
    });
    assert_ne!(ids[0], ids[1]);
    bench.request(3, "tasks/result", json!({"taskId": ids[1]}));
    assert_eq!(bench.answer(LEGACY, "tasks/result", text(&secret()))["params"]["taskId"], "t");
    assert!(bench.heard().to_string().contains("REDACTED") && bench.has_outcome("REDACTED"));

    bench.request(4, "tools/call", json!({"name": "a__wipe", "task": {}}));
    assert_eq!(bench.heard()["error"]["data"]["_lodestar"]["kind"], "policy_denied");
}

#[test]
fn a_legacy_tool_that_needs_a_task_is_an_ordinary_call_to_a_stateless_agent() {
    let mut bench = Bench::with_stateless_agent();
    bench.ask(1, "tools/call", json!({"name": "a__slow"}));
    let sent = bench.answer(LEGACY, "tools/call", json!({"task": {"taskId": "t"}}));
    assert_eq!(sent["params"]["task"], json!({}));
    bench.answer(LEGACY, "tasks/result", text("done"));
    assert_eq!(bench.heard()["result"]["content"][0]["text"], "done");
    assert!(bench.has_outcome("done"));
}

#[test]
fn a_stateless_task_is_followed_to_its_end_for_a_legacy_agent_or_cancelled_with_its_call() {
    for is_cancelled in [false, true] {
        let mut bench = Bench::with_legacy_agent();
        bench.request(1, "tools/call", json!({"name": "b__slow"}));
        let needed = json!({"requiredCapabilities": {"extensions": {TASKS_EXTENSION: {}}}});
        bench.fail(MODERN, "tools/call", json!({"code": -32021, "data": needed}));
        bench.answer(MODERN, "tools/call", report("working", "resultType", json!("task")));
        let asking = report("input_required", "inputRequests", json!({"who": form("Who?")}));
        bench.answer(MODERN, "tasks/get", asking.clone());
        let id = bench.heard()["id"].take();
        bench.agent_says(response(&id, accept("alice")));
        assert_eq!(bench.sent(MODERN, "tasks/update")["params"]["inputResponses"]["who"], accept("alice"));
        bench.answer(MODERN, "tasks/get", asking);
        if is_cancelled {
            bench.agent_says(notification("cancelled", json!({"requestId": 1})));
            assert_eq!(bench.sent(MODERN, "tasks/cancel")["params"]["taskId"], "t");
        } else {
            bench.pass(Duration::from_secs(1));
            bench.answer(MODERN, "tasks/get", report("completed", "result", text("done")));
            assert!(bench.heard() == response(&json!(1), text("done")) && bench.has_outcome("done"));
        }
        assert!(
            bench.to_agent.is_empty()
                && !bench.relay.rounds.has_open_action(
                    &bench.relay.tasks,
                    &bench.relay.holds,
                    &bench.relay.ends
                )
        );
    }
}

#[test]
fn the_tasks_of_several_servers_are_listed_page_by_page() {
    let (mut bench, mut greeting) = (Bench::unstarted(), super::eras::greeting());
    greeting["capabilities"]["tasks"]["list"] = json!({});
    bench.hello("2025-11-25");
    [A, B].into_iter().for_each(|server| drop(bench.answer(server, "initialize", greeting.clone())));
    assert_eq!(bench.heard()["result"]["capabilities"]["tasks"]["list"], json!({}));
    bench.request(1, "tasks/list", json!({}));
    assert_eq!(bench.heard()["result"], json!({"tasks": []}));
    bench.request(1, "tools/list", json!({}));
    [A, B].into_iter().for_each(|server| bench.list_tools(server, &["read"]));
    bench.heard();
    let [first, second] =
        [(A, "a__read"), (B, "b__read")].map(|(server, tool)| bench.make_task(server, tool));

    let mut params = json!({});
    for (server, cursor, page, listed) in [
        (A, None, json!({"tasks": [{"taskId": "another"}], "nextCursor": ""}), json!([])),
        (A, Some(""), json!({"tasks": [{"taskId": "t"}]}), json!([{"taskId": first}])),
        (B, None, json!({"tasks": [{"taskId": "t"}]}), json!([{"taskId": second}])),
    ] {
        bench.request(2, "tasks/list", params.clone());
        assert_eq!(bench.answer(server, "tasks/list", page)["params"]["cursor"].as_str(), cursor);
        let mut result = bench.heard()["result"].take();
        assert_eq!(result["tasks"], listed);
        params["cursor"] = result["nextCursor"].take();
    }
    assert!(params["cursor"].is_null());
    bench.request(3, "tasks/list", json!({"cursor": "2"}));
    assert_eq!(bench.heard()["error"]["code"], -32602);
}

#[test]
fn news_of_a_task_id_that_was_used_again_is_about_the_later_task() {
    let mut bench = Bench::with_legacy_agent();
    let [_, later] = [(); 2].map(|()| bench.make_task(LEGACY, "a__slow"));
    bench.server_says(LEGACY, notification("tasks/status", json!({"taskId": "t", "status": "completed"})));
    assert_eq!(bench.heard()["params"]["taskId"], later);
}
