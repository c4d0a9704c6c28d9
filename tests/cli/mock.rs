//! A scripted MCP server. It is this test binary, started again with one test selected, so it is
//! always built with the tests and never shipped.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, BufRead as _, Write as _};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use lodestar::internals::Json;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

/// The test harness prints to stdout, so the protocol moves to another descriptor.
const LAUNCH: &str =
    r#"MOCK_SCRIPT="$1" exec "$0" --exact mock::the_mock_follows_its_script --nocapture 3>&1 >/dev/null"#;

/// One thing that the server does on a message.
#[derive(Clone, Serialize, Deserialize)]
pub enum Act {
    /// Answers with a text result.
    Text(String),
    /// Answers with a text result of this many bytes, writing the id last.
    Large(usize),
    Result(Value),
    /// Answers with its own environment, as `structuredContent`.
    Environment,
    /// Writes a line as it is, but for `$id` and `$token`, the request's progress token.
    Line(String),
    Stderr(String),
    /// Waits, while other messages are served.
    Sleep(u64),
    Exit(i32),
    /// Starts a process that ignores both end of input and SIGTERM, and answers with its id and the server's.
    StubbornChild,
    /// Answers, and reads nothing more.
    StopReading,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Mock {
    name: String,
    script: PathBuf,
    journal: PathBuf,
    tools: Vec<Value>,
    /// By method, or by `tools/call NAME`.
    acts: BTreeMap<String, Vec<Act>>,
}

impl Mock {
    /// A server with no tools yet, which keeps its files in `folder`.
    pub fn new(folder: &Path, name: &str) -> Self {
        let file = |extension| folder.join(format!("mock-{name}.{extension}"));
        let mock = Self {
            name: name.into(),
            script: file("json"),
            journal: file("journal"),
            tools: vec![],
            acts: BTreeMap::new(),
        };
        let greeting = json!({
            "protocolVersion": "2025-11-25",
            "capabilities": {"tools": {"listChanged": true}},
            "serverInfo": {"name": format!("mock-{name}"), "version": "1"},
        });
        mock.on("initialize", [Act::Result(greeting)])
    }

    /// Adds a tool that answers with `text`.
    pub fn says(self, tool: &str, text: &str) -> Self {
        self.tool(tool, [Act::Text(text.into())])
    }

    pub fn tool(self, tool: &str, acts: impl IntoIterator<Item = Act>) -> Self {
        self.defines(
            json!({"name": tool, "description": "A mock tool.", "inputSchema": {"type": "object"}}),
            acts,
        )
    }

    pub fn defines(mut self, definition: Value, acts: impl IntoIterator<Item = Act>) -> Self {
        let call = format!("tools/call {}", definition["name"].as_str().unwrap());
        self.tools.push(definition);
        self.on(&call, acts)
    }

    /// Sets what a method does. With no acts, it is never answered.
    pub fn on(mut self, method: &str, acts: impl IntoIterator<Item = Act>) -> Self {
        self.acts.insert(method.into(), acts.into_iter().collect());
        self
    }

    /// The command line that starts it, as it is scripted now.
    pub fn command(&self) -> Vec<String> {
        fs::write(&self.script, serde_json::to_vec(self).unwrap()).unwrap();
        let binary = std::env::current_exe().unwrap();
        ["sh", "-c", LAUNCH, binary.to_str().unwrap(), self.script.to_str().unwrap()].map(String::from).into()
    }

    /// Its entry for `downstream_servers`.
    pub fn config(&self) -> Value {
        let command = self.command();
        json!({"name": self.name, "command": command[0], "args": command[1..]})
    }

    /// Every line that it has read, across restarts.
    pub fn received(&self) -> Vec<String> {
        fs::read_to_string(&self.journal).unwrap_or_default().lines().map(String::from).collect()
    }

    /// The name of each tool that was called, in order.
    pub fn calls(&self) -> Vec<String> {
        self.received().iter().filter_map(|line| called_tool(&Json::parse(line).ok()?)).collect()
    }

    fn serve(&self) -> ! {
        let output = Arc::new(Mutex::new(File::options().write(true).open("/dev/fd/3").unwrap()));
        let mut journal = File::options().create(true).append(true).open(&self.journal).unwrap();
        for line in io::stdin().lock().lines().map(Result::unwrap) {
            journal.write_all(format!("{line}\n").as_bytes()).unwrap();
            let message = Json::parse(line).unwrap();
            let (acts, output) = (self.acts_for(&message), Arc::clone(&output));
            let waits = acts.iter().any(|act| matches!(act, Act::Sleep(_)));
            let perform = move || acts.iter().for_each(|act| act.perform(&message, &output));
            if waits { drop(std::thread::spawn(perform)) } else { perform() }
        }
        std::process::exit(0)
    }

    fn acts_for(&self, message: &Json) -> Vec<Act> {
        let Some(method) = message.node().get_text("method") else { return vec![] };
        let key = called_tool(message).map_or(method.to_string(), |tool| format!("tools/call {tool}"));
        match self.acts.get(&key) {
            Some(acts) => acts.clone(),
            None if method == "tools/list" => vec![Act::Result(json!({"tools": self.tools}))],
            None if message.node().get("id").is_none() => vec![],
            None => vec![Act::Line(
                r#"{"jsonrpc":"2.0","id":$id,"error":{"code":-32601,"message":"unknown"}}"#.into(),
            )],
        }
    }
}

fn called_tool(message: &Json) -> Option<String> {
    message.node().get("method").filter(|method| method.is("tools/call"))?;
    Some(message.node().get("params")?.get_text("name")?.into_owned())
}

impl Act {
    fn perform(&self, message: &Json, output: &Mutex<File>) {
        let id = message.node().get("id").map_or("null", |id| id.raw());
        let write = |line: String| drop(output.lock().unwrap().write_all((line + "\n").as_bytes()));
        let answer = |result: String| write(format!(r#"{{"result":{result},"jsonrpc":"2.0","id":{id}}}"#));
        let say = |quoted: String| answer(format!(r#"{{"content":[{{"type":"text","text":{quoted}}}]}}"#));
        match self {
            Self::Text(text) => say(json!(text).to_string()),
            Self::Large(bytes) => say(format!("\"{}\"", "word ".repeat(bytes / 5))),
            Self::Result(result) => answer(result.to_string()),
            Self::Environment => {
                let variables: BTreeMap<_, _> = std::env::vars().collect();
                answer(json!({"content": [], "structuredContent": variables}).to_string());
            }
            Self::Line(line) => {
                let token =
                    message.node().get("params").and_then(|params| params.get("_meta")?.get("progressToken"));
                write(line.replace("$id", id).replace("$token", token.map_or("null", |token| token.raw())));
            }
            Self::Stderr(text) => io::stderr().write_all(format!("{text}\n").as_bytes()).unwrap(),
            Self::Sleep(ms) => std::thread::sleep(Duration::from_millis(*ms)),
            Self::Exit(code) => std::process::exit(*code),
            Self::StubbornChild => {
                let script = "trap '' TERM; sleep 60 >/dev/null & echo $!";
                let started = Command::new("sh")
                    .args(["-c", script])
                    .stdin(Stdio::null())
                    .stderr(Stdio::null())
                    .output();
                let child = String::from_utf8(started.unwrap().stdout).unwrap();
                say(format!("\"{} {}\"", child.trim(), std::process::id()));
            }
            Self::StopReading => {
                say("\"stopped\"".into());
                std::thread::sleep(Duration::from_secs(60));
            }
        }
    }
}

/// With `MOCK_SCRIPT` set, this is the server's `main`.
#[test]
fn the_mock_follows_its_script() {
    if let Some(script) = std::env::var_os("MOCK_SCRIPT") {
        serde_json::from_slice::<Mock>(&fs::read(script).unwrap()).unwrap().serve();
    }
    let folder = tempfile::tempdir().unwrap();
    let mock = Mock::new(folder.path(), "m").says("greet", "hello");
    let command = mock.command();
    let mut server = Command::new(&command[0])
        .args(&command[1..])
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let call = json!({"jsonrpc": "2.0", "id": 7, "method": "tools/call", "params": {"name": "greet"}});
    writeln!(server.stdin.take().unwrap(), "{call}").unwrap();
    let answer: Value = serde_json::from_slice(&server.wait_with_output().unwrap().stdout).unwrap();
    assert_eq!(answer["result"]["content"][0]["text"], "hello");
    assert_eq!(mock.calls(), ["greet"]);
}
