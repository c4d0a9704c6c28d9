//! The real agents that open with the stateless protocol, in front of servers of both eras.

use std::fs;

use lodestar::hooks::Client;
use serde_json::json;

use super::model::Model;
use super::real::{Agent, isolated};
use super::story;
use crate::hooks::of_type;
use crate::proxy::peers::{Sdk, line_of};
use crate::proxy::real::server;
use crate::proxy::{approvals, proxy};
use crate::rig::{Ran, Rig, grade};

#[test]
#[ignore = "needs the real Claude Code and the SDKs: run .ci/agents, .ci/mcp-tools and .ci/peers"]
fn claude_code_stays_stateless_and_gives_a_legacy_server_its_roots() {
    isolated(|| {
        let (rig, shown) = stays_stateless(Agent(Client::ClaudeCode));
        assert!(
            shown.contains(&format!("Allowed directories:\\\\n{}", rig.dir.display())),
            "{}",
            story(&rig)
        );
    });
}

#[test]
#[ignore = "needs the real Codex and the SDKs: run .ci/agents, .ci/mcp-tools and .ci/peers"]
fn codex_stays_stateless() {
    isolated(|| drop(stays_stateless(Agent(Client::Codex))));
}

/// Returns what the model was shown. With nobody at its terminal, the agent turns each question down.
fn stays_stateless(agent: Agent) -> (Rig, String) {
    let rig = Rig::new();
    Ran::of(rig.program("git").args(["init", "-q"]), "").ok();
    let mut settings = approvals(&rig);
    settings["tool_defaults"] = json!({"mcp.*": grade(0), "mcp.stateless.greet": grade(4)});
    let files = json!({"name": "fs", "command": "node", "args": [server("server-filesystem"), rig.home]});
    let servers = [Sdk::Rust.server("legacy"), Sdk::Rust.server("stateless"), files];
    let (command, wire) = (proxy(&rig, &servers, settings), rig.home.join("wire"));
    let tapped = ["sh", "-c", r#"tee -a "$0" | "$@""#, wire.to_str().unwrap()].map(String::from);
    let tools = ["legacy__greet", "stateless__greet", "fs__list_allowed_directories"];
    let model = Model::start(tools.map(|tool| agent.mail(tool, json!({}))).into());
    agent.configure(&rig, &model, &[&tapped[..], &line_of(&command)].concat());

    let mut running = agent.start(&rig, &model, "Greet everybody");
    rig.answer("grant", &super::held(&rig, &mut running, ""), "alice").ok();
    assert!(running.wait().unwrap().success(), "{}", story(&rig));

    let (wire, shown, records) = (fs::read_to_string(wire).unwrap(), model.shown(), rig.records());
    assert!(wire.contains("inputResponses") && !wire.contains(r#""initialize""#), "{wire}");
    assert!(shown.contains("in legacy") && shown.contains("in stateless"), "{}", story(&rig));
    let kinds = ["action.decided", "approval.requested", "action.resumed", "action.completed"];
    assert_eq!(kinds.map(|kind| of_type(&records, kind).len()), [3, 1, 2, 3], "{}", story(&rig));
    (rig, shown)
}
