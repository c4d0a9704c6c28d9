//! The demo's MCP client.

use std::io::{BufRead as _, BufReader, Lines, Write as _};
use std::process::{Child, ChildStdin, ChildStdout, Command, Stdio};

use serde_json::{Value, json};

use crate::commands::CommandError;

pub struct Agent {
    proxy: Child,
    input: ChildStdin,
    output: Lines<BufReader<ChildStdout>>,
    sent: u64,
}

/// What a tool call came back with.
pub struct Reply {
    pub text: String,
    /// The kind of refusal, if Lodestar stopped it.
    pub refusal: Option<String>,
}

impl Agent {
    pub fn connect(proxy: &mut Command) -> Result<Self, CommandError> {
        let mut proxy = proxy.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn()?;
        let (input, output) = proxy.stdin.take().zip(proxy.stdout.take()).ok_or_else(gone)?;
        let mut agent = Self { proxy, input, output: BufReader::new(output).lines(), sent: 0 };
        let client = json!({"name": "demo-agent", "version": "1"});
        agent.request(
            "initialize",
            &json!({"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": client}),
        )?;
        agent.result()?;
        writeln!(agent.input, r#"{{"jsonrpc":"2.0","method":"notifications/initialized"}}"#)?;
        agent.request("tools/list", &json!({}))?;
        agent.result()?;
        Ok(agent)
    }

    /// Sends a call without waiting for its [reply](Self::reply).
    pub fn call(&mut self, tool: &str, arguments: &Value) -> Result<(), CommandError> {
        self.request("tools/call", &json!({"name": format!("repo__{tool}"), "arguments": arguments}))
    }

    pub fn reply(&mut self) -> Result<Reply, CommandError> {
        let result = self.result()?;
        let at = |pointer| result.pointer(pointer).and_then(Value::as_str).map(str::to_owned);
        Ok(Reply { text: at("/content/0/text").unwrap_or_default(), refusal: at("/_meta/_lodestar/kind") })
    }

    /// Ends the conversation, and waits until the proxy has sealed its log.
    pub fn leave(mut self) -> Result<(), CommandError> {
        drop(self.input);
        Ok(self.proxy.wait().map(drop)?)
    }

    fn request(&mut self, method: &str, params: &Value) -> Result<(), CommandError> {
        self.sent += 1;
        writeln!(
            self.input,
            "{}",
            json!({"jsonrpc": "2.0", "id": self.sent, "method": method, "params": params})
        )
        .map_err(|_| gone())
    }

    fn result(&mut self) -> Result<Value, CommandError> {
        loop {
            let message: Value =
                serde_json::from_str(&self.output.next().ok_or_else(gone)??).map_err(CommandError::failed)?;
            if message.get("method").is_none() {
                return message.get("result").cloned().ok_or_else(|| CommandError::failed(&message));
            }
        }
    }
}

fn gone() -> CommandError {
    CommandError::failed("the demo's proxy ended early")
}
