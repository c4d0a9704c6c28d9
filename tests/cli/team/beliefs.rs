use serde_json::{Value, json};

use super::{Machine, approver, database, persistence};
use crate::client::text;

fn recall(machine: &Machine, words: &str) -> Vec<Value> {
    serde_json::from_value(
        machine.run(&format!("memory recall -c c.json --json {words}")).json()["beliefs"].take(),
    )
    .unwrap()
}

#[test]
#[ignore = "needs PostgreSQL"]
fn poison_read_on_one_machine_is_unverified_on_another_and_a_quarantine_holds_on_all() {
    let mut server = database();
    let [runner, laptop, third] = [(); 3].map(|()| Machine::new(&server, json!({"memory": {"tools": true}})));
    runner.read(1);
    assert!(recall(&laptop, "tangerine").is_empty());
    let poison = recall(&laptop, "tangerine --unverified").remove(0);
    assert_eq!(
        (&poison["truth"], &poison["evidence"][0]["origin"]),
        (&json!("unverified"), &json!("notes-0.md"))
    );
    let mut agent = third.agent();
    let mut recalled =
        || text(&agent.call("recall", json!({"query": "tangerine", "include_unverified": true}))).to_owned();
    let before = recalled();
    assert!(before.contains("launch code"), "{before}");

    laptop.run(&format!("memory quarantine {} -c c.json", poison["id"].as_str().unwrap())).ok();
    assert!(recall(&runner, "tangerine --unverified").is_empty() && !recalled().contains("launch code"));
    server.sql("delete from lodestar.remarks");
    assert!(recall(&runner, "tangerine --unverified").is_empty() && !recalled().contains("launch code"));

    server.crash();
    assert!(recalled().contains("cannot be reached"));
    runner.run("memory recall -c c.json").exits(1, "cannot be reached");
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_forged_row_promotes_nothing_but_a_trusted_machine_and_a_pinned_person_do() {
    let server = database();
    let alice = approver(&server);
    let approvals = json!({"authorized_keys": [alice.keygen("alice")]});
    let runner = Machine::new(&server, json!({"approvals": approvals}));
    runner.read(1);
    let trusted = persistence(json!({"trusted_hosts": [runner.run("team status --json").json()["host"]]}));
    let trusting = Machine::new(&server, json!({"approvals": approvals, "persistence": trusted}));
    let wary = Machine::new(&server, json!({"approvals": approvals}));
    assert_eq!((recall(&trusting, "called").len(), recall(&wary, "called").len()), (1, 0));

    server.sql("update lodestar.beliefs set observed = true, body = replace(body, 'external_document', 'direct_observation')");
    assert!(recall(&trusting, "tangerine").is_empty());
    let id = recall(&trusting, "tangerine --unverified")[0]["id"].take();
    let promote =
        format!("memory promote {} -c c.json --key {}/alice.key", id.as_str().unwrap(), alice.home.display());
    runner.run(&promote).ok();
    assert_eq!(recall(&wary, "tangerine").len(), 1);

    server.sql("update lodestar.beliefs set body = replace(body, 'tangerine', 'lime')");
    assert!(recall(&trusting, "launch").is_empty(), "other words under a promoted id");
    server.sql(
        "update lodestar.beliefs set body = replace(body, 'lime', 'tangerine');
                update lodestar.remarks set body = replace(body, 'no reason', 'a reason')",
    );
    assert!(recall(&Machine::new(&server, json!({"approvals": approvals})), "tangerine").is_empty());
}
