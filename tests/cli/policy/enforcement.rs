use serde_json::json;

use super::{governed, server};
use crate::client::{refusal, text};
use crate::rig::{Ran, Rig};

const NO_PAYROLL: &str = "- {name: no-payroll, match: {paths: payroll}, effect: deny, reason: off limits}";
const HIDE_WRITE: &str = "- {match: {tool: mcp.s.write_file}, effect: hide, reason: r}";

#[test]
fn a_path_rule_stops_a_call_through_a_link() {
    let rig = Rig::new();
    let mock = server(&rig);
    std::os::unix::fs::symlink("Payroll", rig.dir.join("notes")).unwrap();
    let mut agent = governed(&rig, &mock, NO_PAYROLL, json!({}));
    assert!(text(&agent.call("s__read_file", json!({"path": "notes/may"}))).contains("off limits"));
    assert_eq!(mock.calls(), [""; 0]);
    agent.call("s__read_file", json!({"path": "may"}));
    assert_eq!(mock.calls(), ["read_file"]);
}

#[test]
fn a_hidden_tool_is_neither_listed_nor_reached() {
    let rig = Rig::new();
    let mock = server(&rig);
    let mut agent = governed(&rig, &mock, HIDE_WRITE, json!({}));
    assert_eq!(agent.tool_names(), ["s__read_file", "s__fetch", "s__push"]);
    assert!(refusal(&agent.call("s__write_file", json!({}))).is_some());
    assert_eq!(mock.calls(), [""; 0]);
}

#[test]
fn a_rule_on_an_argument_hides_no_tool_and_stops_only_the_calls_that_it_fits() {
    let rig = Rig::new();
    let mock = server(&rig);
    let rule = "- {match: {tool: mcp.s.read_file, arguments: {head: {min: 100}}}, effect: deny, reason: r}";
    let mut agent = governed(&rig, &mock, rule, json!({}));
    assert_eq!(agent.tool_names(), ["s__read_file", "s__write_file", "s__fetch", "s__push"]);
    assert_eq!(refusal(&agent.call("s__read_file", json!({"head": 500}))), Some("policy_denied"));
    agent.call("s__read_file", json!({"head": 5}));
    assert_eq!(mock.calls(), ["read_file"]);
}

/// The mock contacts nothing, whatever it is given.
#[test]
fn egress_is_judged_whatever_the_policy_allows() {
    let rig = Rig::new();
    let mock = server(&rig);
    let mut agent = governed(&rig, &mock, "", json!({"egress": {"blocked_domains": ["paste.example"]}}));
    assert_eq!(
        refusal(&agent.call("s__fetch", json!({"url": "https://A.paste.example./x"}))),
        Some("policy_denied")
    );
    assert_eq!(mock.calls(), [""; 0]);
    agent.call("s__fetch", json!({"url": "https://docs.example/"}));
    assert_eq!(mock.calls(), ["fetch"]);
}

#[test]
fn limits_hold_across_the_processes_of_a_session() {
    let rig = Rig::new();
    let mock = server(&rig);
    let rule = "- {name: f, match: {tool: mcp.s.fetch}, effect: allow, reason: r, limit: {max_calls: 1, window_seconds: 3600}}";
    let settings = json!({"session_id": "shared", "limits": [{"max_calls": 2}]});
    let mut agents = [(); 2].map(|()| governed(&rig, &mock, rule, settings.clone()));
    agents[0].call("s__fetch", json!({}));
    assert!(text(&agents[1].call("s__fetch", json!({}))).contains("1 call in 3600 s is reached"));
    agents[1].call("s__read_file", json!({}));
    assert!(text(&agents[0].call("s__read_file", json!({}))).contains("2 calls a session is spent"));
    assert_eq!(mock.calls(), ["fetch", "read_file"]);
}

#[test]
fn observe_mode_waives_the_rules_and_nothing_else() {
    let rig = Rig::new();
    let mock = server(&rig);
    let mut agent = governed(&rig, &mock, &format!("{NO_PAYROLL}\n{HIDE_WRITE}"), json!({"mode": "observe"}));
    agent.call("s__read_file", json!({"path": "payroll/may"}));
    agent.call("s__write_file", json!({}));
    assert_eq!(refusal(&agent.call("s__push", json!({}))), Some("approval_required"));
    assert_eq!(refusal(&agent.call("s__read_file", json!({"path": "~/.lodestar/a"}))), Some("policy_denied"));
    rig.run("guard stop").ok();
    assert_eq!(refusal(&agent.call("s__fetch", json!({}))), Some("kill_switch"));
    assert_eq!(mock.calls(), ["read_file", "write_file"]);
    agent.finish();
    let report = rig.run("report");
    report.exits(0, "Observe mode was on");
    report.exits(0, "off limits");
}

#[test]
fn a_rule_that_fails_its_example_stops_the_door_from_starting() {
    let rig = Rig::new();
    let rule = "- {match: {paths: ./a}, effect: deny, reason: r, examples: [{tool: builtin.read, arguments: {path: b/a}}]}";
    rig.write("policy.yaml", format!("id: p\nversion: '1'\nrules:\n{rule}"));
    let settings = json!({"policy": {"file": "policy.yaml", "allow_unsigned": true}});
    let ran = Ran::of(&mut crate::proxy::proxy(&rig, &[server(&rig).config()], settings), "");
    ran.exits(1, "policy.yaml:4:3: `rule-1` does not match its example");
}

#[test]
fn a_relative_path_starts_where_the_filesystem_server_starts_it() {
    let rig = Rig::new();
    let server = json!({"name": "fs", "command": "x", "args": ["~"], "grades": "filesystem"});
    rig.write("c.json", json!({"downstream_servers": [server]}));
    let verdict = |path| {
        rig.run(&format!("policy explain -c c.json -t read_file -a path={path} --json")).json()["verdict"]
            .take()
    };
    assert_eq!([verdict(".ssh/config_key"), verdict("notes.txt")], ["deny", "allow"]);
}
