//! The two eras of the protocol, over real pipes.

use serde_json::{Value, json};

use super::wrap;
use crate::client::{Client, text};
use crate::mock::{Act, Mock};
use crate::rig::{Rig, grade};

pub fn stateless(mut params: Value) -> Value {
    params["_meta"] = json!({
        "io.modelcontextprotocol/protocolVersion": "2026-07-28",
        "io.modelcontextprotocol/clientCapabilities": {},
    });
    params
}

fn start(rig: &Rig, options: &[&str], mock: &Mock) -> Client {
    rig.write("c.json", json!({"tool_defaults": {"mcp.*": grade(0)}}));
    Client::start(&mut wrap(rig, &[&["-c", "c.json", "--name", "m"], options].concat(), mock))
}

#[test]
fn a_legacy_server_that_exits_on_the_probe_still_serves_a_stateless_agent_as_itself() {
    for (options, probes) in [(&[][..], 1), (&["--protocol", "legacy"], 0)] {
        let rig = Rig::new();
        let mock = Mock::new(&rig.dir, "m").on("server/discover", [Act::Exit(1)]).says("read", "ok");
        let mut client = start(&rig, options, &mock);
        let found = client.request("server/discover", stateless(json!({})))["result"].take();
        assert_eq!(found["_meta"]["io.modelcontextprotocol/serverInfo"]["name"], "mock-m");
        assert_eq!(text(&client.request("tools/call", stateless(json!({"name": "read"})))["result"]), "ok");
        assert_eq!(mock.received().iter().filter(|line| line.contains("server/discover")).count(), probes);
        assert_eq!(client.finish().1.matches("--protocol legacy").count(), probes);
    }
}

#[test]
fn a_stateless_server_serves_a_legacy_agent_as_itself() {
    let rig = Rig::new();
    let refusal = r#"{"jsonrpc":"2.0","id":$id,"error":{"code":-32022,"message":"unsupported"}}"#;
    let identity = json!({"name": "notes", "version": "3"});
    let found = json!({
        "resultType": "complete",
        "supportedVersions": ["2026-07-28"],
        "capabilities": {"tools": {}},
        "instructions": "Search first.",
        "_meta": {"io.modelcontextprotocol/serverInfo": identity},
    });
    let mock = Mock::new(&rig.dir, "m").says("read", "ok").on("initialize", [Act::Line(refusal.into())]);
    let mut client = start(&rig, &[], &mock.on("server/discover", [Act::Result(found)]));
    let greeting = client.initialize()["result"].take();
    assert_eq!([&greeting["protocolVersion"], &greeting["instructions"]], ["2025-11-25", "Search first."]);
    assert_eq!(greeting["serverInfo"], identity);
    assert_eq!(text(&client.call("read", json!({}))), "ok");
}
