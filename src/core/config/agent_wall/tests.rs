use serde_json::{Value, json};

use super::*;
use crate::core::model::Effect;
use crate::core::policy::Policy;
use crate::core::policy::tests::{finding, places};
use crate::core::scan::{Oversize, ScanAction};

fn translate(text: &str) -> Result<AgentWall, String> {
    let document = Document { path: "agent-wall.yaml".into(), text: format!("version: 1\n{text}") };
    AgentWall::translate(&document).map_err(|error| error.to_string())
}

fn effect(text: &str, tool: &str, arguments: &Value) -> Effect {
    finding(&Policy::new(translate(text).unwrap().remainder.policy, &places()), tool, None, arguments).effect
}

/// Whether a rule with one argument pattern decides the call. The default is to prompt.
fn applies(action: &str, key: &str, pattern: &str, arguments: Value) -> bool {
    let rule = json!({"name": "it", "tool": "*", "match": {"arguments": {key: pattern}}, "action": action});
    effect(&format!("rules: [{rule}]"), "mcp.s.t", &arguments) != Effect::Hold
}

#[test]
fn rules_match_bare_names_and_prompt_is_a_hold() {
    let text = "defaultAction: allow\nrules:\n- {name: a, tool: 'send_* | {ls,rm}', action: prompt}\n";
    let effects = ["send_mail", "send_a/b", "rm", "resend_mail", "x.rm"]
        .map(|tool| effect(text, &format!("mcp.s.{tool}"), &json!({})));
    assert_eq!(effects, [Effect::Hold, Effect::Hold, Effect::Hold, Effect::Allow, Effect::Allow]);
    assert_eq!(effect(&format!("mode: strict\n{text}"), "mcp.s.t", &json!({})), Effect::Deny);
    assert_eq!(effect("defaultAction: deny\nrules: []", "resource.s", &json!({})), Effect::Allow);
}

#[test]
fn a_path_deny_sees_every_path_argument_resolved() {
    for arguments in [
        json!({"file": "/srv/Payroll/may"}),
        json!({"source": "a", "destination": "payroll/a"}),
        json!({"paths": ["a", "b.ledger"]}),
        json!({"path": "../.aws/credentials"}),
        json!({"url": "https://a.example/payroll/may"}),
        json!({"path": "x/my.env.local"}),
    ] {
        assert!(
            applies("deny", "path", "**/payroll/**|*.ledger|~/.aws/*|.env", arguments.clone()),
            "{arguments}"
        );
    }
    assert!(!applies(
        "deny",
        "path",
        "**/payroll/**|*.ledger|.env",
        json!({"path": "payroll.md", "content": ".env"})
    ));
}

#[test]
fn a_path_allow_cannot_be_left_by_a_second_path_or_dots() {
    let allows = |arguments| applies("allow", "path", "/work/*", arguments);
    assert!(allows(json!({"path": "/work/a/b.txt"})));
    assert!(!allows(json!({"path": "/work/../etc/passwd"})));
    assert!(!allows(json!({"source": "/work/a", "destination": "/etc/a"})));
    assert!(applies("allow", "url", "https://a.example/*", json!({"url": "https://a.example/x"})));
    assert!(!applies("allow", "url", "https://a.example/*", json!({"url": "https://b.example/x"})));
}

#[test]
fn a_program_is_matched_as_a_word() {
    let denies = |command: &str| applies("deny", "command", "*nc *|*host *", json!({"cmd": command}));
    assert!(denies("nc a 1") && denies("true\n/bin/NC a 1") && denies("x|host a"));
    assert!(!denies("rsync a b") && !denies("serve --host a"));
    assert!(!applies("allow", "command", "git status*", json!({"command": "git status\nrm x"})));
}

#[test]
fn globs_substrings_and_negation_keep_their_meaning() {
    assert!(applies("deny", "Query", "drop table", json!({"query": "x; DROP TABLE y"})));
    assert!(applies("deny", "env", "{prod,stag?ng}-[0-9]", json!({"env": "staging-1"})));
    assert!(applies("deny", "path", "!*.md", json!({"path": "a.rs"})));
    assert!(!applies("deny", "path", "!*.md", json!({"path": "a.md"})));
    assert!(!applies("deny", "path", "!*.md", json!({})));
    assert_eq!(
        effect("rules: []", "mcp.s.t", &json!({"url": "http://a.example/latest/meta-data/"})),
        Effect::Deny
    );
}

#[test]
fn every_setting_arrives() {
    let wall = translate(
        "rules: [{name: a, tool: a, action: allow, rateLimit: {maxCalls: 5, windowSeconds: 1.5}}]
globalRateLimit: {maxCalls: 90, windowSeconds: 30}
responseScanning:
  {maxResponseSize: 9, oversizeAction: block, detectPII: true, base64Action: redact, maxPatterns: 1,
   patterns: [{name: badge, pattern: 'B-[0-9]+', flags: g, action: redact, message: m, category: hr}]}
security:
  injectionDetection: {sensitivity: high, customPatterns: [obey], excludeTools: [draft]}
  egressControl: {allowedDomains: [example.org], blockPrivateIPs: false, excludeTools: [preview]}
  killSwitch: {enabled: true, checkFile: true, killFileNames: [.halt], pollIntervalMs: 250}
  chainDetection: {enabled: false, windowSize: 8}
  signing: true
  signingKey: k",
    )
    .unwrap();
    assert_eq!(wall.limits[0].to_string(), "90 calls in 30 s");
    assert_eq!(wall.remainder.policy.rules[1].limit.0[0].to_string(), "5 calls in 1.5 s");
    assert_eq!((wall.egress.private, wall.egress.metadata), (Effect::Allow, Effect::Deny));
    assert_eq!((wall.kill_files, wall.remainder.signing_key), (vec![".halt".into()], Some("k".into())));
    assert_eq!((wall.sentinels.len(), wall.sequences.window_calls.get()), (2, 8));
    let scanning = wall.scanning;
    assert_eq!((scanning.max_result_bytes, scanning.oversize), (9, Oversize::Block));
    assert_eq!((scanning.personal_data, scanning.rules["us-ssn"]), (ScanAction::Redact, ScanAction::Block));
    assert_eq!(scanning.patterns[0].name, "hr-badge");
    assert_eq!(scanning.argument_injection.unwrap().exclude_tools, ["draft"]);
}

#[test]
fn what_would_be_dropped_in_silence_is_an_error_at_its_line() {
    for (text, expected) in [
        ("defaultaction: deny", "did you mean `defaultAction`?"),
        ("responseScanning: {patterns: [{name: look, pattern: '(?=a)', action: block}]}", "look-around"),
    ] {
        let error = translate(&format!("rules: []\n{text}")).unwrap_err();
        assert!(error.starts_with("agent-wall.yaml:3:") && error.contains(expected), "{error}");
    }
}
