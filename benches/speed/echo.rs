//! An MCP server that does as little as it can. It is this benchmark, started with [`MODE`].

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, BufRead as _, BufReader, Write as _};
use std::os::fd::AsFd as _;

use lodestar::internals::{Json, Node, quote};
use serde_json::json;

use crate::Outcome;

pub const MODE: &str = "echo-server";

/// Real source code, as a JSON string of about `bytes` bytes of text.
pub fn source(bytes: usize) -> String {
    const SAMPLE: &str =
        concat!(include_str!("../../src/core/util/json/node.rs"), include_str!("../../LICENSE"));
    quote(&SAMPLE.chars().cycle().take(bytes).collect::<String>())
}

pub fn serve() -> Outcome {
    let mut output = File::from(io::stdout().as_fd().try_clone_to_owned()?);
    let (mut echo, mut reply) = (Echo::default(), Vec::new());
    for line in BufReader::with_capacity(1 << 16, io::stdin()).lines() {
        reply.clear();
        echo.answer(line?, &mut reply)?;
        output.write_all(&reply)?;
    }
    Ok(())
}

/// The results that it has made, by their size.
#[derive(Default)]
pub struct Echo(HashMap<usize, String>);

impl Echo {
    /// Writes a line, unless the message is no request.
    pub fn answer(&mut self, message: String, reply: &mut Vec<u8>) -> Outcome {
        let request = Json::parse(message)?;
        let (Some(id), Some(method)) = (request.node().get("id"), request.node().get_text("method")) else {
            return Ok(());
        };
        write!(reply, r#"{{"jsonrpc":"2.0","id":{},"#, id.raw())?;
        let argument = |name| request.node().get("params")?.get("arguments")?.get(name);
        match &*method {
            "initialize" => write!(
                reply,
                r#""result":{{"protocolVersion":"2025-11-25","capabilities":{{"tools":{{}}}}}}"#
            )?,
            "tools/list" => {
                let tools = json!(["read", "write", "push"].map(
                    |name| json!({"name": name, "description": name, "inputSchema": {"type": "object"}})
                ));
                write!(reply, r#""result":{{"tools":{tools}}}"#)?
            }
            "tools/call" if let Some(file) = argument("result").and_then(Node::text) => {
                let value = std::fs::read_to_string(&*file)?;
                write!(reply, r#""result":{{"content":[],"structuredContent":{{"value":{value}}}}}"#)?;
            }
            "tools/call" => {
                let bytes = argument("bytes").and_then(Node::as_number).unwrap_or(10);
                if let Some((path, content)) =
                    argument("save").and(argument("path")).and_then(Node::text).zip(argument("content"))
                {
                    std::fs::write(&*path, [id.raw(), content.raw()].concat())?;
                }
                let text = self.0.entry(bytes).or_insert_with(|| source(bytes)).split_at(1).1;
                // No two results are the same, so nothing is gained by remembering one.
                let mark = argument("mark").and_then(Node::text).unwrap_or(id.raw().into());
                write!(reply, r#""result":{{"content":[{{"type":"text","text":"{mark}{text}}}]}}"#)?;
            }
            _ => write!(reply, r#""error":{{"code":-32601,"message":"unknown"}}"#)?,
        }
        reply.extend(b"}\n");
        Ok(())
    }
}
