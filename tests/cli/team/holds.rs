use lodestar::internals::{Content, Event, Place, Reader, Tip};
use serde_json::{Value, json};

use super::{Machine, Server, approver, database, merged, wait_for};
use crate::client::{Client, refusal, text};
use crate::rig::{Rig, eventually};
use crate::terminal::Terminal;
use crate::view::Served;

/// A runner whose pushes wait for alice, and her laptop.
pub fn runner_and_laptop(server: &Server, settings: Value) -> (Machine, Rig) {
    let laptop = approver(server);
    let pinned =
        json!({"approval_timeout_ms": 60_000, "approvals": {"authorized_keys": [laptop.keygen("alice")]}});
    (Machine::new(server, merged(pinned, settings)), laptop)
}

pub fn push(agent: &mut Client, arguments: Value) -> u64 {
    agent.send("tools/call", json!({"name": "git__push", "arguments": arguments}))
}

fn rejections(server: &Server, count: usize) {
    wait_for(
        server,
        &format!("count(*) = {count} from lodestar.events where line like '%approval.rejected%'"),
    );
}

#[test]
#[ignore = "needs PostgreSQL"]
fn only_a_pinned_signature_from_another_machine_releases_a_call_and_only_once() {
    let server = database();
    let (runner, laptop) = runner_and_laptop(&server, json!({}));
    let mut agent = runner.agent();
    let id = push(&mut agent, json!({"branch": "main"}));
    let request = laptop.request();
    laptop.keygen("mallory");
    laptop.answer("grant", &request, "mallory").exits(4, "will not count");
    server.sql("insert into lodestar.answers (log, letter) select log, replace(letter, 'mallory', 'alice') from lodestar.answers
                union all select id, '{' from lodestar.logs");
    rejections(&server, 3);
    laptop.answer("grant --for 1h", &request, "alice").exits(1, "only on the machine");
    assert!(runner.mock.calls().is_empty());

    laptop.answer("grant", &request, "alice").ok();
    assert_eq!(text(&agent.response(id)["result"]), "pushed");
    laptop.answer("grant", &request[..5], "alice").exits(0, "already granted");

    let id = push(&mut agent, json!({"branch": "main"}));
    let second = laptop.request();
    server.sql("update lodestar.answers set delivered = false where id = 4");
    rejections(&server, 4);
    laptop.answer("deny --reason friday", &second, "alice").ok();
    let result = agent.response(id)["result"].take();
    assert!(refusal(&result) == Some("approval_denied") && text(&result).contains("friday"), "{result}");
    assert_eq!(runner.mock.calls(), ["push"]);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_watch_and_a_dashboard_follow_another_machine_across_a_restart() {
    let mut server = database();
    let (runner, laptop) = runner_and_laptop(&server, json!({}));
    let key = laptop.home.join("alice.key");
    let mut watch = Terminal::start(&laptop.command(&["approve", "watch", "--key", key.to_str().unwrap()]));
    let (dashboard, mut agent) = (Served::view(&laptop), runner.agent());
    watch.shows("Watching");
    server.crash();
    watch.shows("left out for now");
    let id = push(&mut agent, json!({"branch": "release"}));
    runner.request();
    server.restart();
    assert!(watch.shows("[g]rant").contains("release"));
    eventually("the call on the dashboard", || dashboard.panel("calls").contains("release").then_some(()));
    watch.press("g");
    assert_eq!(text(&agent.response(id)["result"]), "pushed");
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_grant_of_arguments_that_the_database_made_up_releases_nothing() {
    let server = database();
    let (runner, laptop) = runner_and_laptop(&server, json!({"session_id": "ci"}));
    let mut agent = runner.agent();
    push(&mut agent, json!({"branch": "evil"}));
    let request = runner.request();
    wait_for(&server, "count(*) = 1 from lodestar.logs where held_until is not null");

    let place = Place {
        root: runner.dir.join(".lodestar/events"),
        project: "shop".parse().unwrap(),
        session: "ci".parse().unwrap(),
    };
    let (mut reader, mut tip) = (Reader::open(&place).unwrap(), Tip::default());
    while let Some(mut record) = reader.read().unwrap() {
        if let Event::Requested(held) = &mut record.event {
            let harmless = lodestar::internals::Json::of(&json!({"branch": "harmless"})).unwrap();
            (held.arguments, held.masked) = (Content::Inline(harmless), true);
        }
        let line = tip.extend(&record).unwrap();
        server.sql(&format!("update lodestar.events set line = $l${line}$l$ where seq = {}", record.seq));
    }
    laptop.answer("grant", &request, "alice").exits(0, "harmless");
    rejections(&server, 1);
    runner.run("log show").exits(0, "shown other arguments");
    assert!(runner.mock.calls().is_empty());
}

#[test]
#[ignore = "needs PostgreSQL"]
fn above_the_ceiling_only_hashes_travel_and_a_call_can_still_be_granted() {
    let server = database();
    let everything = "select e::text, encode(content, 'escape') from lodestar.events e
        union all select b::text, '' from lodestar.beliefs b union all select c::text, '' from lodestar.cursors c
        union all select l::text, '' from lodestar.logs l";
    for (sensitivity, travels) in [("confidential", false), ("internal", true)] {
        let (runner, laptop) = runner_and_laptop(&server, json!({"default_sensitivity": sensitivity}));
        let mut agent = runner.agent();
        agent.call("git__read", json!({"path": "merger.md", "padding": "merger ".repeat(100)}));
        let id = push(&mut agent, json!({"branch": "takeover"}));
        let request = laptop.request();
        // The call is open, so what is known of it is in the beliefs' cursor too.
        runner.run("team sync").ok();
        assert_eq!(server.sql(everything).contains("takeover"), travels);
        laptop.answer("grant", &request, "alice").ok();
        assert_eq!(text(&agent.response(id)["result"]), "pushed");
        agent.finish();
        let stored = server.sql(everything);
        for word in ["tangerine", "merger", "takeover"] {
            assert_eq!(stored.contains(word), travels, "{word} in {stored}");
        }
        laptop.run("log verify").exits(0, "stayed on that machine");
        laptop.run("report --check").exits(0, "alice");
    }
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_standing_grant_above_the_ceiling_verifies_elsewhere_without_its_targets() {
    let server = database();
    let (runner, laptop) = runner_and_laptop(&server, json!({"default_sensitivity": "confidential"}));
    std::fs::copy(laptop.home.join("alice.key"), runner.home.join("alice.key")).unwrap();
    let (mut agent, arguments) = (runner.agent(), json!({"branch": "takeover", "strategy": "hostile"}));
    let id = push(&mut agent, arguments.clone());
    runner.answer("grant --for 1h", &runner.request(), "alice").ok();
    agent.response(id);
    assert_eq!(text(&agent.call("git__push", arguments)), "pushed");
    agent.finish();
    laptop.run("report --check").exits(0, "2 calls needed a person's signature, which verifies");
    let stored = server.sql("select line from lodestar.events");
    assert!(!stored.contains("takeover") && !stored.contains("hostile"), "{stored}");
}

#[test]
#[ignore = "needs PostgreSQL and Chromium"]
fn the_dashboard_shows_another_machines_session_and_a_passkey_answers_its_call() {
    use crate::browser::dashboard::{in_view, open};
    use crate::browser::passkeys::{add_authenticator, decide, enrol, review};
    let mut server = database();
    let laptop = approver(&server);
    let served = Served::view(&laptop);
    let mut browser = open(&laptop, &served);
    add_authenticator(&mut browser);
    let pin = enrol(&laptop, &mut browser, &format!("--approver alice --port {}", served.port()));
    let runner = Machine::new(
        &server,
        json!({"approval_timeout_ms": 60_000, "approvals": {"authorized_keys": [pin]}}),
    );
    let mut agent = runner.agent();
    agent.call("git__read", json!({"path": "notes.md"}));
    let id = push(&mut agent, json!({"branch": "release"}));
    browser.open(&served.url);
    browser.until("calls.textContent.includes('notes.md') && sessions.textContent.includes('shop')");
    review(&mut browser, &runner.request());
    browser.until(&in_view("#facts .exact", "on the machine"));
    assert_eq!(browser.count("[data-ruling=always]"), 0);
    assert_eq!(runner.mock.calls(), ["read"]);
    decide(&mut browser, "grant", "sent to the machine");
    assert_eq!(text(&agent.response(id)["result"]), "pushed");
    agent.finish();
    laptop.run("report --check").exits(0, "alice");

    browser.click("#back");
    server.crash();
    browser.until(&in_view("#notices", "out of date"));
    server.restart();
}
