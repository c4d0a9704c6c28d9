//! An update is by the same author, later, and passes its own probes.

use std::fs;
use std::io::Read as _;
use std::net::TcpListener;

use serde_json::json;

use super::{Draft, PASSING, fate, versions};
use crate::hooks::send;
use crate::rig::{Rig, eventually};

#[test]
fn an_update_is_taken_only_if_it_is_the_authors_is_later_and_passes_its_probes() {
    let rig = Rig::new();
    let (draft, _) = (Draft::new(&rig, "acme"), rig.keygen("stranger"));
    draft.version("1.9.0").sign().add("").ok();
    rig.run("pack update").exits(0, "is up to date");
    let is_kept = |draft: &Draft, words| {
        rig.run("pack update --yes").exits(1, words);
        assert_ne!(draft.add("--allow-unsigned").code, 0);
        assert_eq!(fate(&rig, "make tidy"), "denied");
    };
    draft.denying("make other");
    is_kept(draft.version("2.0.0"), "not signed by the key of author");
    is_kept(draft.sign_with("stranger"), "not made by the pinned key");
    is_kept(draft.version("1.9.0").sign(), "is not later than 1.9.0");
    is_kept(draft.version("1.9.0-rc.1").sign(), "is not later");
    let failing = "steps: [{call: {command: make tidy, expect: denied}}]";
    is_kept(
        draft.version("1.10.0").write("probe.yaml", failing).sign(),
        "does not pass its own probe `probe`",
    );
    assert!(rig.run("doctor").out.contains("was not updated: version 1.10.0 does not pass"));

    draft.write("probe.yaml", PASSING).sign();
    rig.run("pack update").exits(1, "add `--yes`");
    rig.run("pack update --yes").exits(0, "make other");
    assert_eq!([fate(&rig, "make tidy"), fate(&rig, "make other")], ["allowed", "denied"]);
    assert!(rig.run("pack list --json").json()[0]["update_failure"].is_null());
}

#[test]
fn an_automatic_update_comes_with_a_conversation_and_at_most_once_an_hour() {
    let rig = Rig::new();
    let (auto, manual) = (Draft::new(&rig, "auto"), Draft::new(&rig, "manual"));
    auto.sign().add("--auto-update").ok();
    auto.add("").exits(0, "in force already");
    manual.sign().add("").ok();
    auto.denying("make other").version("1.1.0").sign();
    manual.version("1.1.0").sign();
    let note = rig.home.join(".lodestar/packs/auto/last-update");
    assert_eq!((fate(&rig, "make other"), note.exists()), ("allowed", false));

    send(&rig, "SessionStart", json!({"source": "startup"})).ok();
    eventually("the update", || (fs::read(&note).ok()?.is_empty()).then_some(()));
    assert_eq!((versions(&rig), fate(&rig, "make other")), (vec!["1.1.0".into(), "1.0.0".into()], "denied"));
    let looked = note.metadata().unwrap().modified().unwrap();
    send(&rig, "UserPromptSubmit", json!({"prompt": "Go on."})).ok();
    assert_eq!(note.metadata().unwrap().modified().unwrap(), looked);
}

#[test]
fn no_call_waits_for_a_source_that_does_not_answer() {
    let rig = Rig::new();
    Draft::new(&rig, "acme").sign().add("--auto-update").ok();
    let (silent, file) =
        (TcpListener::bind("127.0.0.1:0").unwrap(), rig.home.join(".lodestar/packs/acme/lock.json"));
    let mut lock: serde_json::Value = serde_json::from_slice(&fs::read(&file).unwrap()).unwrap();
    lock["source"] = format!("git:git://{}/rules#main", silent.local_addr().unwrap()).into();
    rig.write(&file, lock);

    send(&rig, "SessionStart", json!({"source": "startup"})).ok();
    let (mut asking, _) = silent.accept().unwrap();
    asking.read_exact(&mut [0; 4]).unwrap();
    assert_eq!([fate(&rig, "ls"), fate(&rig, "make tidy")], ["allowed", "denied"]);
    drop(asking);
    eventually("the failure", || rig.run("pack list").err.contains("cannot fetch").then_some(()));
}

#[test]
#[ignore = "needs user namespaces and Landlock"]
fn an_executable_probe_runs_only_for_an_update_and_then_confined() {
    let rig = Rig::new();
    let (draft, mark) = (Draft::new(&rig, "acme"), rig.home.join("mark"));
    let release = |version, code| {
        draft.version(version).write("probe.sh", format!("touch {}; exit {code}", mark.display()));
        let manifest = fs::read_to_string(draft.folder.join("lodestar.probe-pack.json")).unwrap();
        draft.write("lodestar.probe-pack.json", manifest.replace("probe.yaml", "probe.sh")).sign();
    };
    release("1.0.0", 1);
    draft.add("").ok();
    release("1.1.0", 1);
    rig.run("pack update --yes").exits(1, "exited with status 1");
    release("1.1.0", 0);
    rig.run("pack update --yes").exits(0, "acme@1.1.0 is in force");
    rig.run("harness run --pack acme").exits(0, "1 passed");
    assert!(!mark.exists());
}
