use super::eras::{LEGACY, MODERN, text};
use super::*;
use crate::core::home::stop::Stop;
use crate::proxy::wire::meta;

pub(super) fn form(message: &str) -> Value {
    json!({"method": "elicitation/create", "params": {"message": message, "requestedSchema": {}}})
}

fn question(message: &str) -> Value {
    json!({"resultType": "input_required", "inputRequests": {"who": form(message)}, "requestState": "theirs"})
}

pub(super) fn accept(name: &str) -> Value {
    json!({"action": "accept", "content": {"name": name}})
}

/// `call` again, with the state of `asked` and one answer to all its questions.
fn retry(mut call: Value, asked: &Value, answer: &Value) -> Value {
    let keys = asked["inputRequests"].as_object().into_iter().flat_map(|requests| requests.keys());
    call["inputResponses"] = keys.map(|key| (key.clone(), answer.clone())).collect();
    call["requestState"] = asked["requestState"].clone();
    call
}

impl Bench {
    /// Makes an approved call of a stateless agent's, and returns it with its server's question.
    fn asked_by(&mut self, server: usize) -> (Value, Value) {
        let call = json!({"name": (["a__push", "b__push"][server]), "arguments": {"branch": "main"}});
        self.ask(1, "tools/call", call.clone());
        self.grant();
        if server == MODERN {
            self.answer(MODERN, "tools/call", question("Who?"));
        } else {
            self.server_says(LEGACY, request("q", "elicitation/create", form("Who?")["params"].take()));
        }
        let asked = self.heard()["result"].take();
        assert_eq!(asked["resultType"], "input_required");
        (call, asked)
    }

    fn is_one_approved_action(&self) -> bool {
        let kinds = ["action.decided", "approval.requested", "action.resumed", "action.completed"];
        kinds.map(|kind| self.records(kind).len()) == [1; 4]
    }

    fn has_been_told(&self, server: usize, words: &str) -> bool {
        self.to_servers[server].iter().any(|line| line.contains(words))
    }
}

#[test]
fn a_retry_is_the_same_action_and_brings_back_the_servers_own_state() {
    let mut bench = Bench::with_stateless_agent();
    let (call, asked) = bench.asked_by(MODERN);
    assert_ne!(asked["requestState"], "theirs");
    assert_eq!(asked["inputRequests"]["who"]["params"]["message"], "[b] Who?");
    assert_eq!(bench.records("content.observed")[0]["source"], "server.b");

    bench.ask(2, "tools/call", retry(call, &asked, &accept("alice")));
    let sent = bench.answer(MODERN, "tools/call", text("done"))["params"].take();
    assert_eq!(
        (&sent["requestState"], &sent["inputResponses"]),
        (&json!("theirs"), &json!({"who": accept("alice")}))
    );
    assert_eq!(bench.heard()["id"], 2);
    assert!(bench.is_one_approved_action(), "{}", bench.log());
}

#[test]
fn a_legacy_servers_question_travels_as_a_retry_while_its_call_stays_open() {
    let mut bench = Bench::with_stateless_agent();
    let (call, asked) = bench.asked_by(LEGACY);
    bench.ask(2, "tools/call", retry(call, &asked, &accept("alice")));
    assert_eq!(parsed(bench.to_servers[LEGACY].back().unwrap()), response(&json!("q"), accept("alice")));
    assert_eq!(bench.calls_sent(), 1);
    bench.answer(LEGACY, "tools/call", text("done"));
    assert_eq!(bench.heard()["id"], 2);
    assert!(bench.is_one_approved_action(), "{}", bench.log());
}

#[test]
fn a_state_serves_only_the_call_that_it_was_given_for_and_only_once() {
    for server in [LEGACY, MODERN] {
        let mut bench = Bench::with_stateless_agent();
        let (call, asked) = bench.asked_by(server);
        let honest = retry(call, &asked, &accept("alice"));
        for (key, value) in [
            ("arguments", json!({"branch": "release"})),
            ("name", json!("b__read")),
            ("novel", json!(true)),
            ("requestState", json!("theirs")),
        ] {
            let mut changed = honest.clone();
            changed[key] = value;
            bench.ask(2, "tools/call", changed);
            assert_eq!(bench.heard()["error"]["code"], -32602);
            assert!(!bench.has_been_told(server, "alice") && !bench.has_been_told(MODERN, "tools/call"));
        }
        bench.ask(3, "tools/call", honest.clone());
        assert!(bench.has_been_told(server, "alice"));
        bench.ask(4, "tools/call", honest);
        assert_eq!(bench.heard()["error"]["code"], -32602);
    }
}

#[test]
fn a_retry_is_judged_again() {
    for server in [LEGACY, MODERN] {
        let mut bench = Bench::with_stateless_agent();
        let (call, asked) = bench.asked_by(server);
        Stop::throw(&bench.world.home, None).unwrap();
        bench.ask(2, "tools/call", retry(call, &asked, &accept("alice")));
        assert_eq!(bench.heard_refusal(), "kill_switch");
        assert!(!bench.has_been_told(server, "alice"));
        assert_eq!(bench.records("action.completed")[0]["status"], "unknown");
    }
}

#[test]
fn secrets_are_masked_in_a_question_and_in_its_answer() {
    let mut bench = Bench::with_stateless_agent();
    let call = json!({"name": "b__read"});
    bench.ask(1, "tools/call", call.clone());
    bench.answer(MODERN, "tools/call", question(&secret()));
    let asked = bench.heard()["result"].take();
    bench.ask(2, "tools/call", retry(call, &asked, &accept(&secret())));
    assert!(bench.has_been_told(MODERN, "REDACTED") && !bench.has_been_told(MODERN, &secret()));
    assert!(!asked.to_string().contains(&secret()) && !bench.log().contains(&secret()));
    assert_eq!(bench.records("content.answered")[0]["recipient"], "server.b");
}

#[test]
fn a_question_that_the_request_did_not_allow_for_is_not_put() {
    let mut bench = Bench::with_stateless_agent();
    let plain = json!({meta::CAPABILITIES: {"sampling": {}}});
    for name in ["a__read", "b__read"] {
        bench.ask(1, "tools/call", json!({"name": name, "_meta": plain}));
    }
    bench.server_says(LEGACY, request("q", "elicitation/create", json!({})));
    assert_eq!(parsed(bench.to_servers[LEGACY].back().unwrap())["error"]["code"], -32601);
    bench.answer(MODERN, "tools/call", question("Who?"));
    let error = bench.heard()["error"].take();
    assert_eq!(
        (&error["code"], &error["data"]["requiredCapabilities"]),
        (&json!(-32021), &json!({"elicitation": {}}))
    );
}

#[test]
fn one_server_is_not_given_the_context_of_others() {
    let mut bench = Bench::with_legacy_agent();
    bench.server_says(LEGACY, request(0, "sampling/createMessage", json!({"includeContext": "allServers"})));
    assert_eq!(
        bench.heard()["params"],
        json!({"includeContext": "none", "_meta": {"_lodestar": {"server": "a"}}})
    );
}

#[test]
fn a_result_that_comes_before_the_retry_is_kept_for_it() {
    let mut bench = Bench::with_stateless_agent();
    let (call, asked) = bench.asked_by(LEGACY);
    bench.answer(LEGACY, "tools/call", text("gave up"));
    assert!(bench.to_agent.is_empty());
    bench.ask(2, "tools/call", retry(call, &asked, &accept("alice")));
    assert_eq!(bench.heard()["result"]["content"][0]["text"], "gave up");
}

#[test]
fn a_call_that_is_never_retried_is_cancelled_and_has_an_outcome() {
    let mut bench = Bench::with_stateless_agent();
    bench.asked_by(LEGACY);
    assert!(
        bench.relay.rounds.has_open_action(&bench.relay.tasks, &bench.relay.holds, &bench.relay.ends)
            && !bench.relay.is_busy()
    );
    bench.pass(Duration::from_secs(3600));
    assert_eq!(
        bench.sent(LEGACY, "notifications/cancelled")["params"]["requestId"],
        bench.sent(LEGACY, "tools/call")["id"]
    );
    assert_eq!(bench.records("action.completed")[0]["status"], "unknown");
    assert!(
        !bench.relay.rounds.has_open_action(&bench.relay.tasks, &bench.relay.holds, &bench.relay.ends)
            && bench.to_agent.is_empty()
    );
}

#[test]
fn a_legacy_server_that_wanted_roots_gets_them_before_the_first_call() {
    for has_given_up in [false, true] {
        let mut bench = Bench::with_stateless_agent();
        bench.server_says(LEGACY, request("r", "roots/list", json!({})));
        if has_given_up {
            bench.server_says(LEGACY, notification("cancelled", json!({"requestId": "r"})));
        }
        let (call, roots) = (json!({"name": "a__read"}), json!({"roots": [{"uri": "file:///app"}]}));
        bench.ask(1, "tools/call", call.clone());
        let asked = bench.heard()["result"].take();
        bench.ask(2, "tools/call", retry(call, &asked, &roots));
        if has_given_up {
            bench.sent(LEGACY, "notifications/roots/list_changed");
            bench.server_says(LEGACY, request("r", "roots/list", json!({})));
        }
        assert_eq!(parsed(bench.to_servers[LEGACY].back().unwrap()), response(&json!("r"), roots));
        bench.pass(Duration::from_millis(100));
        assert_eq!(bench.sent(LEGACY, "tools/call")["params"], json!({"name": "read"}));
    }
}

#[test]
fn a_page_that_a_legacy_server_wants_visited_becomes_a_question() {
    for (action, calls) in [("accept", 1), ("decline", 0)] {
        let mut bench = Bench::with_stateless_agent();
        let (call, page) =
            (json!({"name": "a__read"}), json!({"mode": "url", "url": "https://example.com/in"}));
        bench.ask(1, "tools/call", call.clone());
        bench.fail(LEGACY, "tools/call", json!({"code": -32042, "data": {"elicitations": [page]}}));
        let asked = bench.heard()["result"].take();
        assert_eq!(asked["inputRequests"]["0"]["params"]["url"], page["url"]);
        bench.ask(2, "tools/call", retry(call, &asked, &json!({"action": action})));
        assert_eq!(bench.calls_sent(), calls);
    }
}

#[test]
fn a_legacy_agent_is_sent_a_stateless_servers_questions_as_requests() {
    let mut bench = Bench::with_legacy_agent();
    bench.request(1, "tools/call", json!({"name": "b__push"}));
    bench.grant();
    let mut both = question("Who?");
    both["inputRequests"]["where"] = json!({"method": "roots/list"});
    bench.answer(MODERN, "tools/call", both);
    for _ in 0..2 {
        assert_eq!(bench.calls_sent(), 0);
        let asked = bench.heard();
        bench.agent_says(response(&asked["id"], json!({"for": asked["method"]})));
    }
    let sent = bench.answer(MODERN, "tools/call", text("done"))["params"].take();
    assert_eq!(
        sent["inputResponses"],
        json!({"who": {"for": "elicitation/create"}, "where": {"for": "roots/list"}})
    );
    assert_eq!(bench.heard(), response(&json!(1), text("done")));
    assert!(bench.is_one_approved_action());
}

#[test]
fn a_call_that_is_cancelled_while_its_question_is_open_goes_no_further() {
    let mut bench = Bench::with_legacy_agent();
    bench.request(1, "tools/call", json!({"name": "b__read"}));
    bench.answer(MODERN, "tools/call", question("Who?"));
    let asked = bench.heard()["id"].take();
    bench.agent_says(notification("cancelled", json!({"requestId": 1})));
    assert_eq!(bench.heard()["params"]["requestId"], asked);
    bench.agent_says(response(&asked, accept("alice")));
    assert!(bench.calls_sent() == 0 && bench.to_agent.is_empty() && !bench.relay.is_busy());
}

#[test]
fn a_server_cannot_keep_a_call_going_round_for_ever() {
    let mut bench = Bench::with_legacy_agent();
    bench.request(1, "tools/call", json!({"name": "b__read"}));
    for _ in 0..100 {
        bench.answer(MODERN, "tools/call", json!({"resultType": "input_required", "requestState": "again"}));
        assert_eq!(bench.calls_sent(), 0);
        bench.pass(Duration::from_secs(1));
    }
    assert_eq!(bench.heard_refusal(), "execution_failed");
}
