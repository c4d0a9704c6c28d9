//! The TypeScript Lodestar's Python adapters as they were published, each with its real framework.

use std::fs;
use std::path::Path;

use serde_json::{Value, json};

use crate::rig::{LODESTAR, Ran, Rig, grade};

/// `environment` is the one that has the framework.
fn reads_is_held_is_granted_and_is_denied(framework: &str, environment: &str) {
    let (rig, root) = (Rig::new(), Path::new(env!("CARGO_MANIFEST_DIR")));
    let config = json!({
        "project_id": "app",
        "actor_id": "agent:runtime",
        "session_id": "auto",
        "log_root": ".lodestar/events",
        "default_scope": {"level": "project", "identifier": "app"},
        "default_sensitivity": "internal",
        "auto_approve_ceiling": 3,
        "approval_timeout_ms": 60_000,
        "tool_exec_timeout_ms": 120_000,
        "approvals": {"authorized_keys": [rig.keygen("alice")]},
        "tool_defaults": {"read_note": grade(0), "send": grade(4), "wipe": grade(5)},
    });
    rig.write("runtime-gate.config.json", config);
    let tools = root.join("target/ci-tools");
    let mut program = rig.program(tools.join(environment).join("bin/python"));
    program.arg(root.join("tests/peers/published.py")).arg(framework);
    let path =
        format!("{}:{}", Path::new(LODESTAR).parent().unwrap().display(), std::env::var("PATH").unwrap());
    program.env("PYTHONPATH", tools.join("published/adapters")).env("PATH", path);

    let said = std::thread::scope(|scope| {
        let agent = scope.spawn(|| Ran::of(&mut program, "").ok());
        let request = crate::rig::eventually("a held call", || {
            let pending = rig.run("approve list --json").out;
            let request = serde_json::from_str::<Value>(&pending)
                .ok()
                .and_then(|all| Some(all.get(0)?["request_id"].as_str()?.to_owned()));
            if agent.is_finished() { Some(None) } else { request.map(Some) }
        });
        if let Some(request) = request {
            assert_eq!(fs::read_to_string(rig.dir.join("reached")).unwrap(), "read_note\n");
            rig.answer("grant", &request, "alice").ok();
        }
        agent.join().unwrap()
    });
    assert_eq!(fs::read_to_string(rig.dir.join("reached")).unwrap(), "read_note\nsend\n");
    for words in
        ["The token is", "sent to ann@home.example", "denied: policy_denied", "denied: unregistered_tool"]
    {
        assert!(said.contains(words), "{words}: {said}");
    }
    assert!(!said.contains(super::SECRET), "{said}");
    assert_eq!(super::recorded(&rig, "content.observed").len(), 1);
    rig.run("log verify").ok();
}

#[test]
#[ignore = "needs .ci/frameworks and .ci/published"]
fn lodestar_langgraph_works_unchanged() {
    reads_is_held_is_granted_and_is_denied("langgraph", "frameworks/python");
}

#[test]
#[ignore = "needs .ci/frameworks and .ci/published"]
fn lodestar_crewai_works_unchanged() {
    reads_is_held_is_granted_and_is_denied("crewai", "frameworks/crewai");
}

#[test]
#[ignore = "needs .ci/published"]
fn lodestar_autogen_works_unchanged() {
    reads_is_held_is_granted_and_is_denied("autogen", "published/autogen");
}
