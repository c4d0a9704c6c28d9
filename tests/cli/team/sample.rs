//! A team's tables, and the connection string that a machine keeps.

use std::fs;
use std::path::Path;

use lodestar::core::team::Address;
use serde_json::json;

use super::server::Server;
use super::{Machine, VARIABLE, database};
use crate::formats::{HOME, check_part, copy, home};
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
