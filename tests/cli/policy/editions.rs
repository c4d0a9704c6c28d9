//! Which signed policy is in force.

use std::fs;

use serde_json::json;

use super::server;
use crate::client::{Client, refusal};
use crate::hooks::{before, shell};
use crate::proxy::proxy;
use crate::rig::Rig;

const POLICY: &str = ".lodestar/policy.json";

fn user() -> Rig {
    let rig = Rig::new();
    rig.run("approve keygen --approver alice").ok();
    rig.write(".lodestar/config.json", json!({"policy": {"file": "policy.json"}}));
    rig
}

/// Writes and signs a policy that does one thing to every call, and returns its text.
fn sign(rig: &Rig, id: &str, version: &str, effect: &str) -> String {
    let rules = json!([{"match": {}, "effect": effect, "reason": "r"}]);
    let path = rig.write(POLICY, json!({"id": id, "version": version, "rules": rules}));
    rig.run("policy sign").ok();
    fs::read_to_string(path).unwrap()
}

fn may_list(rig: &Rig) -> bool {
    before(rig, &shell(&rand::random::<u64>().to_string(), "ls")).code == 0
}

#[test]
fn a_signed_policy_that_was_replaced_comes_back_only_if_a_person_accepts_it() {
    let rig = user();
    let loose = sign(&rig, "p", "1", "allow");
    rig.run("policy trust").ok();
    assert!(may_list(&rig));
    sign(&rig, "p", "1", "deny");
    assert!(!may_list(&rig));
    for text in [loose.as_str(), "broken", loose.as_str()] {
        rig.write(POLICY, text);
        assert!(!may_list(&rig), "{text}");
    }
    rig.run("policy sign").exits(0, "not in force until `lodestar policy trust`");
    rig.run("policy trust").ok();
    assert!(may_list(&rig));
}

#[test]
fn a_signature_brings_in_neither_a_lower_version_nor_another_policy() {
    let rig = user();
    sign(&rig, "p", "1.10", "deny");
    rig.run("policy trust").ok();
    for (id, version, is_taken) in [("p", "1.9", false), ("other", "2", false), ("p", "1.11", true)] {
        sign(&rig, id, version, "allow");
        assert_eq!(may_list(&rig), is_taken, "{id}@{version}");
    }
}

#[test]
fn a_running_door_with_a_named_config_does_not_go_back_either() {
    let rig = user();
    let (mock, loose) = (server(&rig), sign(&rig, "p", "1", "allow"));
    let mut agent = Client::connect(&mut proxy(&rig, &[mock.config()], json!({"policy": {"file": POLICY}})));
    assert_eq!(refusal(&agent.call("s__fetch", json!({}))), None);
    sign(&rig, "p", "1", "deny");
    assert_eq!(refusal(&agent.call("s__fetch", json!({}))), Some("policy_denied"));
    rig.write(POLICY, loose);
    rig.run("policy verify").ok();
    assert_eq!(refusal(&agent.call("s__fetch", json!({}))), Some("policy_denied"));
    assert_eq!(mock.calls(), ["fetch"]);
}
