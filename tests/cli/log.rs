use std::fs;
use std::path::PathBuf;

use serde_json::json;

use crate::rig::{Rig, call};

fn record(rig: &Rig, id: &str) -> PathBuf {
    let mut session = rig.session(id, json!({}));
    let _ = session.propose(call("builtin.read", json!({"path": "README.md"})));
    let path = session.place().records();
    session.close();
    path
}

#[test]
fn sessions_are_listed_and_found_by_prefix() {
    let rig = Rig::new();
    rig.run("log show").exits(3, "no session has been recorded");
    record(&rig, "session-abc");
    record(&rig, "session-abd");
    assert_eq!(rig.run("log list --json").json()[1]["calls"], 1);
    rig.run("log show abc").exits(0, "app / session-abc");
    rig.run("log show ab").exits(2, "more than one session");
    rig.run("log show x").exits(3, "log list");
}

#[test]
fn verify_checks_every_session_unless_given_one() {
    let rig = Rig::new();
    let (first, _) = (record(&rig, "first"), record(&rig, "second"));
    rig.run("log verify").ok();
    fs::write(&first, fs::read_to_string(&first).unwrap().replace("README", "LICENSE")).unwrap();
    rig.run("log verify").exits(1, "line 3: the payload does not match its hash");
    rig.run("log verify second").ok();
    fs::remove_file(first).unwrap();
    rig.run("log verify").exits(1, "has been deleted");
}

#[test]
fn git_ignores_the_log_without_being_told_to() {
    let rig = Rig::new();
    record(&rig, "s");
    let git = |args: &[&str]| crate::rig::Ran::of(rig.program("git").args(args), "").ok();
    git(&["init", "-q"]);
    assert_eq!(git(&["status", "--porcelain"]), "?? proxy.config.json\n");
}
