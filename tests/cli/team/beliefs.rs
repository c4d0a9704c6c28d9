use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use lodestar::guard;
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

#[test]
#[ignore = "needs PostgreSQL"]
fn runners_with_one_key_one_path_and_one_session_id_see_each_other() {
    let server = database();
    let runner = Machine::new(&server, json!({"session_id": "ci"}));
    runner.read(1);
    let poison = recall(&runner, "tangerine --unverified").remove(0);
    assert_eq!(poison["evidence"][0]["times"], 1, "its own rows are not counted again");
    runner.run(&format!("memory quarantine {} -c c.json", poison["id"].as_str().unwrap())).ok();
    // The next runner has only the key and the connection string.
    std::fs::rename(runner.dir.join(".lodestar"), runner.dir.join("earlier")).unwrap();
    for kept in ["heads", "memory"] {
        std::fs::remove_dir_all(runner.home.join(".lodestar").join(kept)).unwrap();
    }
    runner.read(2);
    assert!(recall(&runner, "tangerine --unverified").is_empty());

    let laptop = approver(&server);
    for rig in [&*runner, &laptop] {
        let first = rig.run("log list --json").json()[0]["full_name"].as_str().unwrap().to_owned();
        let calls = |name: &str| rig.run(&format!("report {name} --json")).json()["calls"]["total"].take();
        assert_eq!([calls(&first), calls("ci")], [1, 2]);
        rig.run(&format!("log verify {first}")).exits(0, "intact");
    }
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_call_that_rests_on_beliefs_is_refused_on_record_while_they_cannot_be_had() {
    let mut server = database();
    let machine = Machine::new(&server, json!({}));
    let required = guard::Required {
        project: "shop".parse().unwrap(),
        actor: "agent".parse().unwrap(),
        scope: guard::Scope { level: guard::ScopeLevel::Project, identifier: "shop".into() },
        sensitivity: guard::Sensitivity::Internal,
        policy: guard::Policy::Config(machine.dir.join("c.json")),
        preconditions: Box::new(guard::NoPreconditions),
    };
    let runs = Arc::new(AtomicUsize::new(0));
    let counted = Arc::clone(&runs);
    let ship = guard::Tool::new("ship", guard::Grade::usual(guard::Level::L1), move |_| {
        Ok(guard::Output::new(counted.fetch_add(1, Ordering::SeqCst)))
    });
    let guard =
        guard::Guard::new(required).root(&machine.dir).home(machine.home.join(".lodestar")).tool(ship);
    let run = guard::wrap(guard, |context| {
        let green = guard::Observation::observed("ci", guard::Claim::fact("tests", "are", "green"));
        let decision = context.record_decision("Ship?", "yes", &context.ingest_observation(green)?.claims)?;
        let request = guard::Request::new("ship", json!({})).because(&decision);
        context.call(request.clone())?;
        server.crash();
        let refused = context.call(request).unwrap_err().to_string();
        assert!(refused.contains("cannot be reached"), "{refused}");
        Ok::<_, guard::Error>(())
    });
    assert!(run.is_ok() && runs.load(Ordering::SeqCst) == 1);
    machine.run("log show").exits(0, "cannot be reached");
}

#[test]
#[ignore = "needs PostgreSQL"]
fn nothing_above_the_ceiling_reaches_the_database_by_being_recalled_or_searched_for() {
    let server = database();
    Machine::reading(&server, "The canteen serves soup", json!({})).read(1);
    let vault = Machine::new(&server, json!({"default_sensitivity": "secret"}));
    vault.read(1);
    let config: Value = serde_json::from_slice(&std::fs::read(vault.dir.join("c.json")).unwrap()).unwrap();
    let memory = json!({"tools": true, "sensitivity_ceiling": "secret"});
    vault
        .write("c.json", super::merged(config, json!({"default_sensitivity": "internal", "memory": memory})));
    server.sql("alter database lodestar set log_statement = 'all'");

    let mut agent = vault.agent();
    let mut ask =
        |words| text(&agent.call("recall", json!({"query": words, "include_unverified": true}))).to_owned();
    assert!(ask("launch").contains("tangerine"));
    assert!(ask("canteen tangerine").contains("soup"));
    agent.call("remember", json!({"text": "It was tangerine"}));
    agent.call("git__read", json!({"path": "tangerine.md"}));
    agent.finish();
    vault.run("team sync").ok();

    let told = server.log();
    assert!(told.contains(" launch") && !told.contains("tangerine"), "{told}");
    let found = "select (select count(*) from lodestar.events where line || coalesce(encode(content, 'escape'), '') ~ 'tangerine')
                      + (select count(*) from lodestar.beliefs where words || body ~ 'tangerine')";
    assert_eq!(server.sql(found), "0");
    for line in ["log export", "report --json --sensitivity-ceiling internal"] {
        assert!(!vault.run(line).ok().contains("tangerine"), "{line}");
    }
    vault.run("log export --sensitivity-ceiling secret").exits(0, "tangerine");
}
