//! The official conformance suite's server scenarios, through the proxy to a fixture server.

use std::io::{self, Read as _, Write as _};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::path::{Path, PathBuf};
use std::{fs, thread};

use serde_json::{Value, json};

use super::http::{Proxy, TOKEN};
use crate::rig::{Ran, Rig};

fn tools() -> PathBuf {
    let tools = Path::new(env!("CARGO_MANIFEST_DIR")).join("target/ci-tools/conformance/node_modules");
    assert!(tools.exists(), "the suite is not installed; run .ci/conformance");
    tools
}

/// The suite cannot send a token. This adds one to each request, and changes nothing else.
fn shim(proxy: &Proxy) -> String {
    const LINE: &[u8] = b" /mcp HTTP/1.1\r\n";
    let (socket, target) = (TcpListener::bind("127.0.0.1:0").unwrap(), proxy.address.clone());
    let url = format!("http://{}/mcp", socket.local_addr().unwrap());
    let add_token = |mut from: &TcpStream, mut to: &TcpStream| -> io::Result<()> {
        let mut buffer = vec![0; 1 << 16];
        while let count @ 1.. = from.read(&mut buffer)? {
            let mut bytes = buffer[..count].to_vec();
            if let Some(end) = memchr::memmem::find(&bytes, LINE).map(|start| start + LINE.len()) {
                bytes.splice(end..end, format!("authorization: Bearer {TOKEN}\r\n").into_bytes());
            }
            to.write_all(&bytes)?;
        }
        Ok(())
    };
    thread::spawn(move || {
        for front in socket.incoming().map(Result::unwrap) {
            let back = TcpStream::connect(&target).unwrap();
            [&front, &back].into_iter().for_each(|stream| stream.set_nodelay(true).unwrap());
            thread::spawn(move || {
                thread::scope(|scope| {
                    scope.spawn(|| (io::copy(&mut &back, &mut &front), front.shutdown(Shutdown::Both)));
                    let _ = (add_token(&front, &back), back.shutdown(Shutdown::Both));
                });
            });
        }
    });
    url
}

/// The server scenarios that the suite lists as required for a revision.
fn required(revision: &str) -> Vec<String> {
    let list = tools().join(format!("@modelcontextprotocol/conformance/requirements/{revision}.yaml"));
    let list = fs::read_to_string(list).unwrap();
    let lines = list.lines().skip_while(|line| *line != "server:").take_while(|line| *line != "client:");
    lines.filter_map(|line| line.strip_prefix("  - ")).map(String::from).collect()
}

/// Every check of the required scenarios, and of `extras`, passes with no warning.
fn passes(revision: &str, count: usize, extras: &[&str]) {
    let (rig, node) = (Rig::new(), tools().join(".bin/node"));
    let fixture = rig.write("fixture.mjs", include_str!("fixture.mjs"));
    let server = json!({"name": "fixture", "command": node, "args": [fixture]});
    let proxy = Proxy::start(&rig, &[server], json!({"tool_names": "original"}));
    let mut suite = rig.program(&node);
    suite.arg(tools().join(".bin/conformance")).args(["server", "--url", &shim(&proxy)]);
    let ran = Ran::of(suite.args(["--requirements", revision, "--output-dir", "results"]), "");

    let required = required(revision);
    assert_eq!(required.len(), count);
    let folders: Vec<_> =
        fs::read_dir(rig.dir.join("results")).unwrap().map(|one| one.unwrap().path()).collect();
    let mut faults = Vec::new();
    for scenario in required.iter().map(String::as_str).chain(extras.iter().copied()) {
        let is_its = |folder: &&PathBuf| folder.to_str().unwrap().contains(&format!("/server-{scenario}-2"));
        let folder =
            folders.iter().find(is_its).unwrap_or_else(|| panic!("{scenario} did not run: {ran:#?}"));
        let checks: Vec<Value> =
            serde_json::from_slice(&fs::read(folder.join("checks.json")).unwrap()).unwrap();
        let failed =
            checks.iter().filter(|check| check["status"] == "FAILURE" || check["status"] == "WARNING");
        faults.extend(failed.map(|check| format!("{scenario}: {}: {}", check["id"], check["errorMessage"])));
        if !checks.iter().any(|check| check["status"] == "SUCCESS") {
            faults.push(format!("{scenario}: no check passed"));
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
    ran.ok();

    // A refusal is a text result too, and some scenarios would pass on one.
    proxy.stop();
    let logs = super::logs(&rig);
    assert!(logs.contains("This is a simple text response") && logs.contains(r#""verdict":"allow""#));
    assert!(!logs.contains(r#""verdict":"deny""#) && !logs.contains(r#""verdict":"hold""#));
    rig.run("log verify").ok();
}

#[test]
#[ignore = "needs the suite and the Node that .ci/conformance installs"]
fn every_required_server_scenario_of_2025_11_25_passes() {
    passes("2025-11-25", 30, &["server-session-lifecycle", "json-schema-2020-12"]);
}

#[test]
#[ignore = "needs the suite and the Node that .ci/conformance installs"]
fn every_required_server_scenario_of_2026_07_28_passes() {
    let extras = ["json-schema-2020-12", "http-header-validation", "http-custom-header-server-validation"];
    passes("2026-07-28", 37, &extras);
}
