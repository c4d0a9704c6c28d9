//! The demo's MCP server. It works on files directly inside its working folder, and what it would
//! send elsewhere it writes to [`OUTBOX`], so the demo can show that a stopped call never arrived.

use std::io::{self, Write as _};
use std::path::Path;
use std::{fs, iter};

use serde_json::{Value, json};

use crate::commands::{CommandError, Ui};
use crate::core::util::files;

pub const OUTBOX: &str = "outbox.txt";

const TOOLS: [(&str, &str, &[&str]); 4] = [
    ("read_file", "Reads a file.", &["path"]),
    ("write_file", "Replaces a file.", &["path", "content"]),
    ("upload", "Posts a file to a URL.", &["path", "url"]),
    ("push", "Pushes a branch to the team's remote.", &["branch"]),
];

pub fn serve(ui: &mut Ui) -> Result<(), CommandError> {
    for line in io::stdin().lines() {
        let request: Value = serde_json::from_str(&line?).map_err(CommandError::failed)?;
        let Some(id) = request.get("id") else { continue };
        let result = match text_at(&request, "/method") {
            "initialize" => json!({
                "protocolVersion": text_at(&request, "/params/protocolVersion"),
                "capabilities": {"tools": {}},
                "serverInfo": {"name": "demo", "version": "1"},
            }),
            "tools/list" => json!({"tools": TOOLS.map(definition)}),
            "tools/call" => {
                let done = call(&request);
                json!({"isError": done.is_err(), "content": [{"type": "text", "text": done.unwrap_or_else(|error| error.to_string())}]})
            }
            _ => {
                ui.line(json!({"jsonrpc": "2.0", "id": id, "error": {"code": -32601, "message": "method not found"}}))?;
                ui.flush()?;
                continue;
            }
        };
        ui.line(json!({"jsonrpc": "2.0", "id": id, "result": result}))?;
        ui.flush()?;
    }
    Ok(())
}

fn definition((name, description, arguments): (&str, &str, &[&str])) -> Value {
    let properties: Value = arguments.iter().copied().zip(iter::repeat(json!({"type": "string"}))).collect();
    json!({"name": name, "description": description, "inputSchema": {"type": "object", "properties": properties}})
}

fn call(request: &Value) -> io::Result<String> {
    let argument = |name: &str| text_at(request, &format!("/params/arguments/{name}"));
    let file = Path::new(argument("path")).file_name().unwrap_or_default();
    let send = |what: String| {
        writeln!(files::private().append(true).open(OUTBOX)?, "{what}")?;
        Ok(what)
    };
    match text_at(request, "/params/name") {
        "read_file" => fs::read_to_string(file),
        "write_file" => fs::write(file, argument("content")).map(|()| format!("wrote {}", file.display())),
        "upload" => send(format!("uploaded {}", file.display())),
        "push" => send(format!("pushed {}", argument("branch"))),
        _ => Err(io::Error::other("there is no such tool")),
    }
}

fn text_at<'a>(value: &'a Value, pointer: &str) -> &'a str {
    value.pointer(pointer).and_then(Value::as_str).unwrap_or_default()
}
