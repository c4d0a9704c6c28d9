//! An MCP server that does as little as it can. It is this benchmark, started with [`MODE`].

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, BufRead as _, BufReader, Write as _};
use std::os::fd::AsFd as _;

use lodestar::core::json::{Json, quote};
use serde_json::json;

use crate::Outcome;

pub const MODE: &str = "echo-server";

/// Real source code, as a JSON string of about `bytes` bytes of text.
pub fn source(bytes: usize) -> String {
    const SAMPLE: &str = concat!(include_str!("../../src/core/json/node.rs"), include_str!("../../LICENSE"));
    quote(&SAMPLE.chars().cycle().take(bytes).collect::<String>())
}

pub fn serve() -> Outcome {
    let mut output = File::from(io::stdout().as_fd().try_clone_to_owned()?);
    let (mut texts, mut reply) = (HashMap::new(), Vec::new());
    for line in BufReader::with_capacity(1 << 16, io::stdin()).lines() {
        let request = Json::parse(line?)?;
        let (Some(id), Some(method)) = (request.node().get("id"), request.node().get_text("method")) else {
            continue;
        };
        reply.clear();
        write!(reply, r#"{{"jsonrpc":"2.0","id":{},"result":"#, id.raw())?;
        match &*method {
            "initialize" => {
                write!(reply, r#"{{"protocolVersion":"2025-11-25","capabilities":{{"tools":{{}}}}}}"#)?
            }
            "tools/list" => write!(
                reply,
                "{}",
                json!({"tools": [{"name": "read"}, {"name": "write"}, {"name": "push"}]})
            )?,
            _ => {
                let bytes = request
                    .node()
                    .get("params")
                    .and_then(|params| params.get("arguments")?.get("bytes")?.as_number());
                let text = texts.entry(bytes).or_insert_with(|| source(bytes.unwrap_or(10)));
                // No two results are the same, so nothing is gained by remembering one.
                write!(
                    reply,
                    r#"{{"content":[{{"type":"text","text":"{}{}}}]}}"#,
                    id.raw(),
                    text.split_at(1).1
                )?;
            }
        }
        reply.extend(b"}\n");
        output.write_all(&reply)?;
    }
    Ok(())
}
