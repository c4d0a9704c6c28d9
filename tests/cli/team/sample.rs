//! A team's tables, and what a machine keeps of it.

use std::fs;
use std::path::{Path, PathBuf};

use lodestar::guard::Sensitivity;
use lodestar::internals::{Address, Joined, Team};
use serde_json::{Value, json};

use super::holds::runner_and_laptop;
use super::orders::{order, runs};
use super::server::Server;
use super::{Machine, VARIABLE, approver, database, wait_for, with_string};
use crate::formats::{HOME, REFUSAL, check_part, copy, entries, home, make_newer};
use crate::hooks::{before, shell};
use crate::rig::Rig;

fn record(sample: &Path) {
    let server = database();
    let machine = Machine::new(&server, json!({}));
    machine.read(1);
    let found = machine.run("memory recall tangerine --unverified -c c.json --json").json();
    machine.run(&format!("memory quarantine {} -c c.json", found["beliefs"][0]["id"].as_str().unwrap())).ok();
    fs::write(sample.join("tables.sql"), server.dump()).unwrap();
    copy(&home(&machine).team(), &sample.join("home/team"), &|path| path.iter().any(|name| name == "joined"));
}

fn open(sample: &Path) {
    let server = Server::start();
    server.sql(&fs::read_to_string(sample.join("tables.sql")).unwrap());
    // The rights that the manual gave for the first version. The migration extends them to its tables.
    server.sql(
        "set role lodestar_owner;
         grant usage on schema lodestar to lodestar_host, lodestar_approver;
         grant select on all tables in schema lodestar to lodestar_host, lodestar_approver;
         grant insert on lodestar.answers to lodestar_host, lodestar_approver;
         grant insert on lodestar.events, lodestar.readings, lodestar.remarks to lodestar_host;
         grant insert, update on lodestar.logs, lodestar.beliefs, lodestar.cursors to lodestar_host;
         grant update (delivered) on lodestar.answers to lodestar_host",
    );
    let status = |role| with_string(&Rig::new(), &server.url(role), "team status --url-env TEAM_DB --json");
    if server.sql("select max(version) from lodestar.migrations") == "1" {
        status("host").exits(1, "as the database's owner");
        let old = status("owner").json()["members"][0].take();
        assert!(old["machine"].is_string() && old["last_seen"].is_string(), "{old}");
        assert!(["person", "version", "packs", "confined"].iter().all(|key| old[key].is_null()), "{old}");
        let migrated = server.rights();
        server.grant();
        assert_eq!(migrated, server.rights());
    }
    status("owner").ok();
    server.grant();
    let machine = Machine::new(&server, json!({}));
    let belief = machine.run("memory recall tangerine --audit -c c.json --json").json()["beliefs"][0].take();
    assert_eq!([&belief["security"], &belief["evidence"][0]["origin"]], ["quarantined", "notes-0.md"]);
    assert_eq!(machine.run("report --check --json").json()["calls"]["allowed"], 1);

    let rig = Rig::new();
    copy(&sample.join("home"), &rig.home.join(HOME), &|_| true);
    assert_eq!(Address::find(VARIABLE, &home(&rig)).unwrap().password(), Some("host-password"));
}

#[test]
#[ignore = "needs PostgreSQL"]
fn every_sample_of_a_teams_tables_opens_whole() {
    check_part("team", record, open);
}

/// A team that has been stopped, and what one of its machines has heard of that.
fn record_orders(sample: &Path) {
    let server = database();
    let (runner, laptop) = runner_and_laptop(&server, json!({}));
    assert!(runs(&runner));
    order(&laptop, "guard stop --reason drill", "alice");
    assert!(!runs(&runner));
    runner.run("team sync -c c.json").ok();
    fs::write(sample.join("tables.sql"), server.dump()).unwrap();
    let config: Value = serde_json::from_slice(&fs::read(runner.dir.join("c.json")).unwrap()).unwrap();
    fs::write(sample.join("approvals.json"), config["approvals"].to_string()).unwrap();
    let is_kept = |path: &Path| path.extension() == Some("json".as_ref()) || path.is_dir();
    copy(&home(&runner).team(), &sample.join("home/team"), &is_kept);
    copy(&home(&runner).team_stops(), &sample.join("home/stopped-by-team"), &|_| true);
}

fn orders_hold(sample: &Path) {
    let server = Server::start();
    server.sql(&fs::read_to_string(sample.join("tables.sql")).unwrap());
    let status =
        with_string(&Rig::new(), &server.url("owner"), "team status --url-env TEAM_DB --json").json();
    assert!(status["members"][0]["version"].is_string(), "{status}");
    server.grant();
    let approvals: Value = serde_json::from_slice(&fs::read(sample.join("approvals.json")).unwrap()).unwrap();
    assert!(!runs(&Machine::new(&server, json!({"approvals": approvals}))));
    assert!(runs(&Machine::new(&server, json!({}))));

    let rig = Rig::new();
    copy(&sample.join("home"), &rig.home.join(HOME), &|_| true);
    assert!(team_of(&rig).heard().unwrap().stop().is_some());
    before(&rig, &shell("1", "ls")).exits(2, "alice: drill");
}

#[test]
#[ignore = "needs PostgreSQL"]
fn every_sample_of_a_teams_orders_still_stops_its_machines() {
    check_part("orders", record_orders, orders_hold);
}

/// What a laptop keeps once it has read a runner's session, and has one of its own to send.
fn record_files(sample: &Path) {
    let server = database();
    let laptop = approver(&server);
    Machine::new(&server, json!({"session_id": "ci"})).read(1);
    laptop.run("log verify ci").ok();
    let unsent = laptop.session("unsent", json!({"project_id": "shop"}));
    team_of(&laptop).enrol(unsent.place()).unwrap();
    let is_kept = |path: &Path| !path.file_name().unwrap().to_string_lossy().starts_with('.');
    copy(&home(&laptop).team(), &sample.join("team"), &is_kept);
}

/// This does not connect.
fn team_of(rig: &Rig) -> std::sync::Arc<Team> {
    Team::of(&Joined::latest(&home(rig)).unwrap().unwrap().config, &home(rig), Team::BRIEF).unwrap()
}

/// A user with a sample's files, and the folder that they have for its database.
fn restore(sample: &Path) -> (Rig, PathBuf) {
    let rig = Rig::new();
    copy(&sample.join("team"), &home(&rig).team(), &|_| true);
    let folder = entries(&home(&rig).team()).into_iter().find(|folder| !folder.ends_with("joined")).unwrap();
    (rig, folder)
}

fn files_open_whole(sample: &Path) {
    let (rig, folder) = restore(sample);
    let team = team_of(&rig);
    assert_eq!((team.config.variable(), team.address.password()), ("TEAM_DB", Some("approver-password")));
    let unsent = team.outbox().unwrap().remove(0);
    assert_eq!((unsent.place.session.as_str(), unsent.ceiling), ("unsent", Sensitivity::Internal));
    let fetched = entries(&folder.join("copies")).remove(0);
    rig.run(&format!("log verify ci --log-root {}", fetched.display())).exits(0, "mirrored from");
}

#[test]
#[ignore = "needs PostgreSQL"]
fn every_sample_of_a_machines_outbox_and_fetched_sessions_opens_whole() {
    check_part("member", record_files, files_open_whole);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn files_in_a_later_format_are_refused_by_name_and_left_as_they_are() {
    let server = database();
    let machine = Machine::new(&server, json!({}));
    let unsent = machine.session("unsent", json!({"project_id": "shop"}));
    let entry = team_of(&machine).enrol(unsent.place()).unwrap().0.path;
    let joined = home(&machine).team().join("joined/TEAM_DB.json");
    make_newer(&entry);
    machine.run("team sync").exits(1, REFUSAL);
    // It keeps no other session back.
    machine.read(1);
    wait_for(&server, "count(*) = 1 from lodestar.logs where records > 0");
    make_newer(&joined);
    with_string(&machine, &server.url("host"), "team join -c c.json").exits(1, REFUSAL);
    assert!([entry, joined].iter().all(|file| fs::read_to_string(file).unwrap().contains("aardvark")));

    // Otherwise the mirror would sign a new head.
    server.sql("revoke update on lodestar.logs from lodestar_host");
    server.sql(r#"update lodestar.logs set head = '{"format": 99}'"#);
    approver(&server).run("log verify").exits(1, REFUSAL);
}
