//! Stops and revocations that reach every machine.

use serde_json::{Value, json};

use super::holds::{push, runner_and_laptop};
use super::{Machine, Server, approver, database, wait_for, with_string};
use crate::client::{Client, refusal, text};
use crate::packs::Draft;
use crate::rig::{Ran, Rig, eventually};

pub fn order(laptop: &Rig, line: &str, name: &str) -> Ran {
    laptop.run(&format!("{line} --team --approver {name} --key {}/{name}.key", laptop.home.display()))
}

/// Another machine with the same approvers.
fn beside(server: &Server, runner: &Machine) -> Machine {
    let config: Value = serde_json::from_slice(&std::fs::read(runner.dir.join("c.json")).unwrap()).unwrap();
    Machine::new(server, json!({"approvals": config["approvals"], "approval_timeout_ms": 60_000}))
}

/// Whether a read reaches its server, once the machine has heard all that is posted.
pub fn runs(machine: &Machine) -> bool {
    machine.run("team sync -c c.json").ok();
    let before = machine.mock.calls().len();
    machine.read(1);
    machine.mock.calls().len() > before
}

fn read(agent: &mut Client) -> Value {
    agent.call("git__read", json!({}))
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_stop_reaches_running_idle_and_new_machines_and_holds_until_an_approver_ends_it() {
    let mut server = database();
    let (runner, laptop) = runner_and_laptop(&server, json!({}));
    let idle = beside(&server, &runner);
    assert!(runs(&idle));
    let mut agent = runner.agent();
    let held = push(&mut agent, json!({"branch": "main"}));
    wait_for(&server, "count(*) = 2 from lodestar.members");
    order(&laptop, "guard resume", "alice").exits(0, "was not on");

    order(&laptop, "guard stop --reason leak", "alice").exits(0, "on 2 of 2 machines");
    assert!(refusal(&agent.response(held)["result"]).is_some());
    let refused = read(&mut agent);
    assert!(refusal(&refused) == Some("kill_switch") && text(&refused).contains("alice: leak"), "{refused}");
    let new = beside(&server, &runner);
    new.read(1);
    assert!(!runs(&idle) && new.mock.calls().is_empty());
    eventually("three stopped machines", || {
        (laptop.run("team status").ok().matches("\tstopped\t").count() == 3).then_some(())
    });

    runner.run("guard resume").exits(1, "the team's kill switch is on");
    runner.run("team leave -c c.json").exits(4, "key");
    server.crash();
    assert_eq!(refusal(&read(&mut agent)), Some("kill_switch"));
    server.restart();
    assert!(runner.mock.calls().is_empty());

    order(&laptop, "guard resume", "alice").ok();
    eventually("a call to run", || refusal(&read(&mut agent)).is_none().then_some(()));
    assert!(runs(&idle) && runs(&new));
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_writer_without_a_pinned_key_can_neither_stop_nor_resume_nor_replay() {
    let server = database();
    let (runner, laptop) = runner_and_laptop(&server, json!({}));
    let post = |letter: &str, row: u32| {
        server.sql(&format!(
            "insert into lodestar.orders (letter) select {letter} from lodestar.orders where id = {row}"
        ))
    };
    let last = || server.sql("select max(id) from lodestar.orders").parse::<u32>().unwrap();
    assert!(runs(&runner));
    let mallory = approver(&server);
    let pin = mallory.keygen("mallory");
    order(&mallory, "guard stop", "mallory").exits(4, "no machine is known");
    assert_eq!(server.sql("select count(*) from lodestar.orders"), "0");
    // With a machine of her own that pins her key, her orders are posted.
    let hers = Machine::new(&server, json!({"approvals": {"authorized_keys": [pin]}}));
    assert!(runs(&hers));
    order(&mallory, "guard stop", "mallory").exits(0, "on 1 of 2 machines");
    post("replace(letter, 'mallory', 'alice')", 1);
    post("'{'", 1);
    assert!(runs(&runner));

    order(&laptop, "guard stop --reason first", "alice").ok();
    let stop = last();
    assert!(!runs(&runner));
    order(&mallory, "guard resume", "mallory").exits(0, "on 1 of 2 machines");
    post("replace(letter, 'mallory', 'alice')", last());
    assert!(!runs(&runner));
    order(&laptop, "guard resume", "alice").ok();
    let resumption = last();
    assert!(runs(&runner));

    post("letter", stop);
    post("replace(letter, 'first', 'other')", stop);
    server.sql(&format!("delete from lodestar.orders where id = {resumption}"));
    assert!(runs(&runner));
    // The runner has put the resumption back, so a new machine finds it too.
    assert!(runs(&beside(&server, &runner)));

    order(&laptop, "guard stop --reason second", "alice").ok();
    server.sql("insert into lodestar.orders (letter) select letter from lodestar.orders where letter like '%resume%'");
    assert!(!runs(&runner));
    server.sql("delete from lodestar.orders");
    assert!(!runs(&runner) && !runs(&beside(&server, &runner)));
}

#[test]
#[ignore = "needs PostgreSQL"]
fn an_order_for_one_team_is_no_good_in_another() {
    let (server, other) = (database(), database());
    let (runner, laptop) = runner_and_laptop(&server, json!({}));
    let stranger = beside(&other, &runner);
    assert!(runs(&runner) && runs(&stranger));
    order(&laptop, "guard stop", "alice").ok();
    let [letter, id] = ["letter from lodestar.orders", "id from lodestar.team"]
        .map(|it| server.sql(&format!("select {it}")));
    other.sql(&format!(
        "insert into lodestar.orders (letter) values ('{letter}'); update lodestar.team set id = '{id}'"
    ));
    assert!(!runs(&runner) && runs(&stranger));

    stranger.run("team status -c c.json").exits(1, "not the one that this machine first saw");
    with_string(&stranger, &other.url("host"), "team join -c c.json").ok();
    assert!(!runs(&stranger));
    stranger.run(&format!("team leave -c c.json --key {}/alice.key", laptop.home.display())).ok();
    stranger.run("guard resume").exits(0, "was not on");
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_revocation_ends_another_machines_grants_and_none_that_come_later() {
    let server = database();
    let (runner, laptop) = runner_and_laptop(&server, json!({"approval_timeout_ms": 0, "session_id": "ci"}));
    std::fs::copy(laptop.home.join("alice.key"), runner.home.join("alice.key")).unwrap();
    let pushes = |branch: &str| {
        runner.run("team sync -c c.json").ok();
        let (mut agent, before) = (runner.agent(), runner.mock.calls().len());
        agent.call("git__push", json!({"branch": branch}));
        agent.finish();
        runner.mock.calls().len() > before
    };
    let grant = |how: &str, branch: &str| {
        runner.run("approve revoke --stale").ok();
        assert!(!pushes(branch));
        let request = runner.request();
        runner.answer(how, &request, "alice").ok();
        request
    };
    let (one, _) = (grant("grant --for 1h", "one"), grant("grant --for 1h", "two"));
    assert!(pushes("one"));
    laptop.keygen("mallory");
    order(&laptop, &format!("approve revoke {one}"), "mallory").exits(4, "no machine is known");
    assert!(pushes("one"));
    order(&laptop, &format!("approve revoke {}", &one[..6]), "alice").exits(0, &one);
    assert!(!pushes("one") && pushes("two"));

    let unspent = grant("grant", "three");
    order(&laptop, &format!("approve revoke {unspent}"), "alice").ok();
    assert!(!pushes("three"));
    grant("grant", "four");
    order(&laptop, "approve revoke --all", "alice").ok();
    assert!(!pushes("two") && !pushes("four"));

    grant("grant --for 1h", "five");
    server.sql("insert into lodestar.orders (letter) select letter from lodestar.orders");
    assert!(pushes("five"));
    order(&laptop, "guard stop", "alice").ok();
    order(&laptop, "guard resume", "alice").ok();
    assert!(!pushes("five") && runs(&runner));
}

#[test]
#[ignore = "needs PostgreSQL"]
fn under_a_pack_only_its_approvers_give_orders_and_the_roster_has_its_version() {
    let server = database();
    let (runner, laptop) = runner_and_laptop(&server, json!({}));
    let rules = json!({"approvals": {"authorized_keys": [laptop.keygen("lead")]}});
    Draft::new(&runner, "acme").rules(rules).version("1.2.0").sign().add("").ok();
    assert!(runs(&runner));
    assert_eq!(laptop.run("team status --json").json()["members"][0]["packs"], json!(["acme@1.2.0"]));
    order(&laptop, "guard stop", "alice").exits(4, "no machine is known");
    assert!(runs(&runner));
    order(&laptop, "guard stop", "lead").ok();
    assert!(!runs(&runner));
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_mirror_that_outlives_a_leave_hears_no_order_until_the_team_is_joined_again() {
    let server = database();
    let (runner, laptop) = runner_and_laptop(&server, json!({}));
    let mut agent = runner.agent();
    read(&mut agent);
    wait_for(&server, "count(*) = 1 from lodestar.members");
    runner.run("team leave -c c.json").ok();
    order(&laptop, "guard stop", "alice").ok();
    // The mirror looks for orders before it sends records.
    for _ in 0..3 {
        let sent = server.sql("select count(*) from lodestar.events");
        assert_eq!(refusal(&read(&mut agent)), None);
        wait_for(&server, &format!("count(*) > {sent} from lodestar.events"));
    }
    runner.run("guard resume").exits(0, "was not on");
    with_string(&runner, &server.url("host"), "team join -c c.json").ok();
    assert_eq!(refusal(&read(&mut agent)), Some("kill_switch"));

    // Without the connection string, a leave still needs the key, and still ends the stop.
    std::fs::remove_dir_all(runner.home.join(".lodestar/team/joined")).unwrap();
    runner.run("team leave -c c.json").exits(4, "key");
    runner.run(&format!("team leave -c c.json --key {}/alice.key", laptop.home.display())).ok();
    assert_eq!(refusal(&read(&mut agent)), None);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn doctor_does_not_say_that_a_database_is_the_packs_team() {
    let server = database();
    let rig = approver(&server);
    Draft::new(&rig, "acme").rules(json!({"persistence": super::persistence(json!({}))})).sign().add("").ok();
    assert!(rig.run("doctor").out.contains("whether that is its team's database is unknown"));
}
