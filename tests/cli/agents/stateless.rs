//! The real agents that open with the stateless protocol, in front of servers of both eras.

use std::fs::{self, File};
use std::io::{BufRead as _, BufReader, Write as _};
use std::path::Path;
use std::process::{Child, Command};

use lodestar::internals::Client;
use serde_json::json;

use super::model::Model;
use super::real::{Agent, isolated};
use super::story;
use crate::hooks::of_type;
use crate::mock::{Act, Mock};
use crate::proxy::peers::Sdk;
use crate::proxy::{approvals, proxy};
use crate::rig::{Ran, Rig, eventually, grade};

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
    let [wire, input, output] = ["wire", "input", "output"].map(|name| rig.home.join(name));
    let tools = ["legacy__greet", "stateless__greet", "fs__read"];
    Ran::of(rig.program("mkfifo").args([&input, &output]), "").ok();
    let (mut started, open) = start_ahead(proxy(&rig, &servers, settings), [&input, &output], &tools);
    let tap = ["sh", "-c", r#"cat "$2" & tee -a "$0" > "$1"; kill $!"#].map(String::from);
    let paths = [&wire, &input, &output].map(|path| path.display().to_string());
    let model = Model::start(tools.map(|tool| agent.mail(tool, json!({}))).into());
    agent.configure(&rig, &model, &[tap, paths].concat());

    let mut running = agent.start(&rig, &model, "Greet everybody");
    rig.answer("grant", &super::held(&rig, &mut running, ""), "alice").ok();
    assert!(running.wait().unwrap().success(), "{}", story(&rig));

    drop(open);
    assert!(started.wait().unwrap().success());

    let (wire, shown, records) = (fs::read_to_string(wire).unwrap(), model.shown(), rig.records());
    assert!(wire.contains("inputResponses") && !wire.contains(r#""initialize""#), "{wire}");
    assert!(shown.contains("in legacy") && shown.contains("in stateless"), "{}", story(&rig));
    let kinds = ["action.decided", "approval.requested", "action.resumed", "action.completed"];
    assert_eq!(kinds.map(|kind| of_type(&records, kind).len()), [3, 1, 2, 3], "{}", story(&rig));
    (rig, files)
}

/// Starts the proxy between two named pipes, and waits until it has `tools`. Claude Code falls back to
/// `initialize` after 3 s, which a busy machine can take to start the servers. The file keeps the input open.
fn start_ahead(mut proxy: Command, pipes: [&Path; 2], tools: &[&str]) -> (Child, File) {
    let [input, output] = pipes.map(|pipe| File::options().read(true).write(true).open(pipe).unwrap());
    proxy.stdin(File::open(pipes[0]).unwrap()).stdout(output).stderr(std::process::Stdio::null());
    let mut answers = BufReader::new(File::open(pipes[1]).unwrap()).lines();
    let started = proxy.spawn().unwrap();
    drop(proxy);
    let meta = json!({
        "io.modelcontextprotocol/protocolVersion": "2026-07-28",
        "io.modelcontextprotocol/clientCapabilities": {"roots": {}, "elicitation": {"form": {}}},
    });
    let list = json!({"jsonrpc": "2.0", "id": 0, "method": "tools/list", "params": {"_meta": meta}});
    eventually("every tool", || {
        writeln!(&input, "{list}").unwrap();
        let answer = answers.next().unwrap().unwrap();
        tools.iter().all(|tool| answer.contains(tool)).then_some(())
    });
    (started, input)
}
