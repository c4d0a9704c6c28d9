//! Remote servers and their logins, against servers on loopback that each test starts.

mod agents;
mod issuer;
mod login;
mod real;
mod sample;
mod site;
mod transport;
mod wiring;

use std::path::Path;
use std::process::Command;

use serde_json::{Value, json};

use self::site::{Reply, Request};
use crate::rig::{Rig, grade};

/// Nothing about it looks like a secret, so only knowing it can mask it.
const KEY: &str = "plain-words-of-a-key";

/// `guard wrap --url` for a server named `far`, whose tools all run.
fn wrap(rig: &Rig, url: &str) -> Command {
    rig.write("c.json", json!({"tool_defaults": {"mcp.*": grade(0)}}));
    rig.command(&["guard", "wrap", "-c", "c.json", "--name", "far", "--url", url])
}

/// What a legacy server with one tool answers to a request. `echo` repeats the `Authorization` header.
fn answer(request: &Request) -> Option<Value> {
    let message = request.json();
    let id = message.get("id").filter(|_| message.get("method").is_some())?;
    let result = match request.rpc().as_str() {
        "initialize" => json!({
            "protocolVersion": "2025-11-25",
            "capabilities": {"tools": {"listChanged": true}},
            "serverInfo": {"name": "far", "version": "1"},
        }),
        "tools/list" => json!({"tools": [{"name": "echo", "inputSchema": {"type": "object"}}]}),
        "tools/call" => {
            let seen = request.header("authorization").and_then(|value| value.rsplit(' ').next());
            json!({"content": [{"type": "text", "text": format!("saw {}", seen.unwrap_or("nothing"))}]})
        }
        _ => return Some(json!({"jsonrpc": "2.0", "id": id, "error": {"code": -32601, "message": "no"}})),
    };
    Some(json!({"jsonrpc": "2.0", "id": id, "result": result}))
}

/// The same over Streamable HTTP, with no session and no stream.
fn plain(request: &Request) -> Reply {
    match answer(request) {
        _ if request.method != "POST" => Reply::status(405),
        Some(answer) => Reply::json(200, &answer),
        None => Reply::status(202),
    }
}

/// Whether any file under `folder` holds `text`.
fn is_written_under(folder: &Path, text: &str) -> bool {
    std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).any(|path| match path.is_dir() {
        true => is_written_under(&path, text),
        false => String::from_utf8_lossy(&std::fs::read(path).unwrap()).contains(text),
    })
}
