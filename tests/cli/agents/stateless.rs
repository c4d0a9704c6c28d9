//! The real agents that open with the stateless protocol, in front of servers of both eras.

use std::fs;

use lodestar::hooks::Client;
use serde_json::json;

use super::model::Model;
use super::real::{Agent, isolated};
use super::story;
use crate::hooks::of_type;
use crate::mock::{Act, Mock};
use crate::proxy::peers::{Sdk, line_of};
use crate::proxy::{approvals, proxy};
use crate::rig::{Ran, Rig, grade};

#[test]
#[ignore = "needs the real Claude Code and the SDKs: run .ci/agents and .ci/peers"]
fn claude_code_stays_stateless_and_gives_a_legacy_server_its_roots() {
    isolated(|| {
        let (rig, files) = stays_stateless(Agent(Client::ClaudeCode));
        let root = format!("file://{}", rig.dir.display());
        let first =
            files.received().into_iter().find(|line| line.contains(&root) || line.contains("tools/call"));
        assert!(first.is_some_and(|line| line.contains(&root)), "{:?}", files.received());
    });
}

#[test]
#[ignore = "needs the real Codex and the SDKs: run .ci/agents and .ci/peers"]
fn codex_stays_stateless() {
    isolated(|| drop(stays_stateless(Agent(Client::Codex))));
}

/// Returns a legacy server that has asked for roots. With nobody at its terminal, the agent turns each question down.
fn stays_stateless(agent: Agent) -> (Rig, Mock) {
    let rig = Rig::new();
    Ran::of(rig.program("git").args(["init", "-q"]), "").ok();
    let mut settings = approvals(&rig);
    settings["tool_defaults"] = json!({"mcp.*": grade(0), "mcp.stateless.greet": grade(4)});
    let ask = Act::Line(r#"{"jsonrpc":"2.0","id":0,"method":"roots/list"}"#.into());
    let files = Mock::new(&rig.home, "fs").on("notifications/initialized", [ask]).says("read", "ok");
    let servers = [Sdk::Rust.server("legacy"), Sdk::Rust.server("stateless"), files.config()];
    let (command, wire) = (proxy(&rig, &servers, settings), rig.home.join("wire"));
    let tapped = ["sh", "-c", r#"tee -a "$0" | "$@""#, wire.to_str().unwrap()].map(String::from);
    let tools = ["legacy__greet", "stateless__greet", "fs__read"];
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
    (rig, files)
}
