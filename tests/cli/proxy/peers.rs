//! The official TypeScript, Python and Rust SDKs on both sides of the proxy. Each program in
//! `tests/peers` takes `server ERA` or `client ERA JOB`. Its server's `greet` asks who is there, in the
//! way of its era, and its client answers "alice" and prints what it was asked and what it got.

use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::{Value, json};

use super::{approvals, proxy};
use crate::client::text;
use crate::hooks::of_type;
use crate::listen::http::{Proxy, TOKEN};
use crate::rig::{Ran, Rig, grade};

#[derive(Clone, Copy)]
pub enum Sdk {
    TypeScript,
    Python,
    Rust,
}

impl Sdk {
    fn line(self, role: &str, era: &str) -> Vec<String> {
        let root = Path::new(env!("CARGO_MANIFEST_DIR"));
        let tools = root.join("target/ci-tools/sdks");
        let program: &[PathBuf] = match self {
            Self::TypeScript => &["node".into(), tools.join("peer.mjs")],
            Self::Python => &[tools.join("python/bin/python"), root.join("tests/peers/peer.py")],
            Self::Rust => &[tools.join("rmcp/debug/rmcp-peer")],
        };
        assert!(program.iter().all(|part| part.is_relative() || part.exists()), "run .ci/sdks and .ci/peers");
        program.iter().map(|part| part.display().to_string()).chain([role.into(), era.into()]).collect()
    }

    /// A server named after its era. The TypeScript one speaks no other, and is left to the probe.
    pub fn server(self, era: &str) -> Value {
        let line = self.line("server", era);
        let protocol = if matches!(self, Self::TypeScript) { "auto" } else { era };
        json!({"name": era, "command": line[0], "args": line[1..], "protocol": protocol})
    }

    fn drive(self, rig: &Rig, era: &str, job: &Value) -> Value {
        let line = self.line("client", era);
        // A client waits for its tools, since a server may be slow to start.
        Ran::of(rig.program("timeout").arg("120").args(line).arg(job.to_string()), "").json()
    }
}

pub fn line_of(command: &Command) -> Vec<String> {
    let words = [command.get_program()].into_iter().chain(command.get_args());
    words.map(|word| word.to_string_lossy().into_owned()).collect()
}

/// The client calls a legacy and a stateless server, and each call waits for one approval.
fn is_bridged(client: Sdk, [legacy, stateless]: [Sdk; 2]) {
    for era in ["legacy", "stateless"] {
        let rig = Rig::new();
        let mut settings = approvals(&rig);
        settings["tool_defaults"] = json!({"mcp.*": grade(4)});
        let command = proxy(&rig, &[legacy.server("legacy"), stateless.server("stateless")], settings);
        let job = json!({"command": line_of(&command), "tools": ["legacy__greet", "stateless__greet"]});
        let seen = std::thread::scope(|scope| {
            let agent = scope.spawn(|| client.drive(&rig, era, &job));
            (0..2).for_each(|_| drop(rig.answer("grant", &rig.request(), "alice").ok()));
            agent.join().unwrap()
        });
        has_greeted(&seen);
        let records = rig.records();
        let kinds = ["action.decided", "approval.requested", "content.observed", "action.completed"];
        assert_eq!(kinds.map(|kind| of_type(&records, kind).len()), [2; 4], "{era}");
    }
}

fn has_greeted(seen: &Value) {
    assert_eq!(
        [0, 1].map(|at| text(&seen["results"][at])),
        ["hello alice in legacy", "hello alice in stateless"]
    );
    assert_eq!(seen["asked"], json!(["[legacy] Who?", "[stateless] Who?"]));
}

#[test]
#[ignore = "needs the SDKs: run .ci/sdks and .ci/peers"]
fn the_typescript_client_of_either_era_reaches_servers_of_both() {
    is_bridged(Sdk::TypeScript, [Sdk::Python, Sdk::Rust]);
}

#[test]
#[ignore = "needs the SDKs: run .ci/sdks and .ci/peers"]
fn the_python_client_of_either_era_reaches_servers_of_both() {
    is_bridged(Sdk::Python, [Sdk::Rust, Sdk::TypeScript]);
}

#[test]
#[ignore = "needs the SDKs: run .ci/sdks and .ci/peers"]
fn the_rust_client_of_either_era_reaches_servers_of_both() {
    is_bridged(Sdk::Rust, [Sdk::TypeScript, Sdk::Python]);
}

#[test]
#[ignore = "needs the SDKs: run .ci/sdks and .ci/peers"]
fn tasks_and_list_changes_reach_the_typescript_client_of_either_era() {
    for era in ["legacy", "stateless"] {
        let rig = Rig::new();
        let mut server = Sdk::TypeScript.server("stateless");
        server["protocol"] = "stateless".into();
        let command = proxy(&rig, &[server], json!({"tool_names": "original"}));
        let job = json!({"command": line_of(&command), "tools": ["work", "grow", "grown"]});
        let seen = Sdk::TypeScript.drive(&rig, era, &job);
        assert_eq!([0, 1, 2].map(|at| text(&seen["results"][at])), ["worked", "grew", "new"], "{era}");
        assert!(of_type(&rig.records(), "action.completed")[0].to_string().contains("worked"));
    }
}

#[test]
#[ignore = "needs the SDKs: run .ci/sdks and .ci/peers"]
fn the_typescript_and_python_clients_of_either_era_are_served_over_http() {
    let rig = Rig::new();
    let listener =
        Proxy::start(&rig, &[Sdk::Rust.server("legacy"), Sdk::Rust.server("stateless")], json!({}));
    let job = json!({"url": listener.announced["url"], "token": TOKEN, "tools": ["legacy__greet", "stateless__greet"]});
    for era in ["legacy", "stateless"] {
        [Sdk::TypeScript, Sdk::Python]
            .map(|client| client.drive(&rig, era, &job))
            .iter()
            .for_each(has_greeted);
    }
    listener.stop();
}
