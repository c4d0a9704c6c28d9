use std::fs;

use hmac::{Hmac, KeyInit as _, Mac as _};
use serde_json::{Value, json};

use super::server;
use crate::client::{Client, refusal};
use crate::proxy::wrap;
use crate::rig::{Ran, Rig};

const RULES: &str = "version: 1
defaultAction: allow
security: {signing: true, signingKey: example-only, killSwitch: {killFileNames: [.halt]}}
rules:
  - {name: no-ledgers, tool: '*', match: {arguments: {path: '*.ledger'}}, action: deny}
  - {name: ask, tool: 'write_*', action: prompt}
";

#[test]
fn a_found_file_only_tightens_until_it_is_accepted() {
    let rig = Rig::new();
    let mock = server(&rig);
    rig.write("agent-wall.yaml", RULES);
    let mut agent = Client::connect(&mut wrap(&rig, &[], &mock));
    assert_eq!(refusal(&agent.call("read_file", json!({"path": "b.ledger"}))), Some("policy_denied"));
    assert_eq!(refusal(&agent.call("read_file", json!({"path": "a"}))), Some("approval_required"));
    assert!(agent.finish().1.contains("lodestar policy trust"));
    rig.run("policy trust").ok();
    rig.run("policy check").exits(0, "no problems");
    let mut agent = Client::connect(&mut wrap(&rig, &[], &mock));
    assert_eq!(
        refusal(&agent.call("read_file", json!({"source": "a", "destination": "b.ledger"}))),
        Some("policy_denied")
    );
    assert_eq!(refusal(&agent.call("write_file", json!({"path": "a"}))), Some("approval_required"));
    agent.call("read_file", json!({"path": "a"}));
    rig.write(".halt", "");
    assert_eq!(refusal(&agent.call("read_file", json!({"path": "a"}))), Some("kill_switch"));
    assert_eq!(mock.calls(), ["read_file"]);
    assert!(agent.finish().1.contains("1 allowed, 1 held, 2 denied"));
}

#[test]
fn the_audit_file_has_every_verdict_and_one_chain_across_restarts() {
    let rig = Rig::new();
    let mock = server(&rig);
    rig.write("rules.conf", RULES);
    let mut by_flags = wrap(&rig, &["-s", "-c", "rules.conf", "-l", "logs/audit.log"], &mock);
    let mut by_variables = wrap(&rig, &["--silent"], &mock);
    by_variables.env("AGENT_WALL_CONFIG", "rules.conf").env("AGENT_WALL_LOG", "logs/audit.log");
    for (command, tool) in [(&mut by_flags, "read_file"), (&mut by_variables, "write_file")] {
        let mut agent = Client::connect(command);
        agent.call(tool, json!({"path": "a"}));
        assert_eq!(agent.finish().1, "");
    }
    let (mut previous, mut verdicts) = ("genesis".to_owned(), Vec::new());
    for line in fs::read_to_string(rig.dir.join("logs/audit.log")).unwrap().lines() {
        let entry: Value = serde_json::from_str(line).unwrap();
        let mut mac = Hmac::<sha2::Sha256>::new_from_slice(b"example-only").unwrap();
        mac.update(format!("{}}}|{previous}", line.split_once(",\"_seq\"").unwrap().0).as_bytes());
        previous = hex::encode(mac.finalize().into_bytes());
        assert_eq!(entry["_sig"], previous);
        verdicts.push(json!([
            entry["_seq"],
            entry["tool"],
            entry["arguments"]["path"],
            entry["verdict"]["action"]
        ]));
    }
    let expected = json!([
        [1, "read_file", "a", "allow"],
        [2, "write_file", "a", "prompt"],
        [3, "write_file", "a", "deny"]
    ]);
    assert_eq!(json!(verdicts), expected);
}

#[test]
fn a_dry_run_lists_the_rules_and_starts_nothing() {
    let rig = Rig::new();
    let mock = server(&rig);
    rig.write("a.yaml", RULES);
    Ran::of(&mut wrap(&rig, &["-c", "a.yaml", "--dry-run"], &mock), "").exits(0, "ask\thold\twrite_*");
    assert_eq!(mock.received(), [""; 0]);
}

#[test]
fn an_allow_does_not_lift_self_protection() {
    let rig = Rig::new();
    rig.write("agent-wall.yaml", RULES);
    rig.run("policy explain -t edit -a path=agent-wall.yaml").exits(0, "deny by `governance`");
    rig.run("policy explain -t edit -a path=a.yaml").exits(0, "allow by `default-action`");
}

#[test]
fn no_call_changes_the_audit_file() {
    let rig = Rig::new();
    let mock = server(&rig);
    rig.write("rules.yaml", "version: 1\ndefaultAction: allow\nrules: []\n");
    let mut agent = Client::connect(&mut wrap(&rig, &["-c", "rules.yaml", "-l", "logs/audit.log"], &mock));
    assert_eq!(refusal(&agent.call("write_file", json!({"path": "logs/audit.log"}))), Some("policy_denied"));
    assert_eq!(mock.calls(), [""; 0]);
    agent.call("write_file", json!({"path": "logs/other.log"}));
    assert_eq!(mock.calls(), ["write_file"]);
}
