//! The four doors behind one face, all on the session `s`. Each notes the calls that reach a tool.

use std::fs::{self, File};
use std::io::{BufRead as _, BufReader, Read as _, Write as _};
use std::os::unix::process::ExitStatusExt as _;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Duration;

use lodestar::guard::{
    self, Grade, Guard, Level, NoPreconditions, Output, Policy, Required, Scope, ScopeLevel, Sensitivity,
    Tool,
};
use serde_json::{Value, json};

use crate::mock::Mock;
use crate::rig::{Rig, grade};

const CONFIG: &str = "config.json";
/// What the tools of the hook, the library and the runtime gate were given. The mock server keeps a journal of its own.
const JOURNAL: &str = "reached";
/// Every tool's result.
pub const RESULT: &str = "the tool's words";

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Door {
    Proxy,
    Hook,
    Library,
    Runtime,
}

pub const DOORS: [Door; 4] = [Door::Proxy, Door::Hook, Door::Library, Door::Runtime];

/// A call is given as its one argument. `push` goes to an L4 tool, and any other to an L0 tool.
pub const PUSH: &str = "push";

pub struct Site {
    pub rig: Rig,
    server: Mock,
}

/// One process of a door.
pub struct Life {
    pub was_killed: bool,
    /// Its stdout and stderr.
    pub said: String,
    passed: bool,
}

impl Site {
    pub fn new(settings: Value) -> Self {
        let rig = Rig::new();
        let server = Mock::new(&rig.dir, "m").says("read", RESULT).says(PUSH, RESULT);
        let mut config = json!({
            "session_id": "s",
            "log_root": "logs",
            "approval_timeout_ms": 0,
            "approvals": {"authorized_keys": [rig.keygen("alice")]},
            "downstream_servers": [server.config()],
            "tool_defaults": {"mcp.m.read": grade(0), "mcp.m.push": grade(4)},
        });
        config.as_object_mut().unwrap().extend(settings.as_object().unwrap().clone());
        rig.write(CONFIG, config);
        Self { rig, server }
    }

    pub fn log_root(&self) -> PathBuf {
        self.rig.dir.join("logs")
    }

    pub fn log(&self) -> PathBuf {
        self.log_root().join("app/s.ndjson")
    }

    /// Makes the calls, and returns all that the door said.
    pub fn call(&self, door: Door, calls: &[String]) -> String {
        self.lives(door, calls, None).into_iter().map(|life| life.said).collect()
    }

    /// Makes the calls, with SIGKILL for each process that lives longer than `limit`.
    pub fn lives(&self, door: Door, calls: &[String], limit: Option<Duration>) -> Vec<Life> {
        match door {
            Door::Proxy => {
                let request = |(call, id): (&String, u32)| {
                    let params = json!({"name": format!("m__{}", tool(call)), "arguments": {"text": call}});
                    format!(
                        "{}\n",
                        json!({"jsonrpc": "2.0", "id": id, "method": "tools/call", "params": params})
                    )
                };
                let hello = format!("{}\n", json!({"jsonrpc": "2.0", "id": 0, "method": "initialize"}));
                let input = hello + &calls.iter().zip(1..).map(request).collect::<String>();
                let mut proxy = self.rig.command(&["guard", "mcp-proxy", "--config", CONFIG]);
                vec![live(&mut proxy, &input, calls.len() + 1, limit)]
            }
            Door::Hook => calls.iter().flat_map(|call| self.hooks(call, limit)).collect(),
            Door::Library => {
                let mut program = self.rig.program(std::env::current_exe().unwrap());
                program.args([
                    "--exact",
                    "faults::doors::each_door_notes_what_reaches_a_tool",
                    "--nocapture",
                ]);
                vec![live(program.env("LIBRARY_USER", "1"), &calls.join("\n"), 0, limit)]
            }
            Door::Runtime => vec![self.runtime(calls, limit)],
        }
    }

    /// Acts as the client, which runs a call only when it is told to.
    fn runtime(&self, calls: &[String], limit: Option<Duration>) -> Life {
        let register = ["read", PUSH]
            .map(|tool| json!({"type": "register_tool", "id": tool, "name": format!("mcp.m.{tool}")}));
        let govern = calls.iter().zip(1..).map(|(call, id)| {
            json!({"type": "govern", "id": id, "tool": format!("mcp.m.{}", tool(call)), "args": {"text": call}})
        });
        let input: String = register.into_iter().chain(govern).map(|line| format!("{line}\n")).collect();
        let run = |line: &str| {
            let asked =
                serde_json::from_str::<Value>(line).ok().filter(|asked| asked["type"] == "run_tool")?;
            note(&self.rig.dir, asked["args"]["text"].as_str()?);
            Some(json!({"type": "tool_result", "id": asked["id"], "output": RESULT}))
        };
        converse(
            &mut self.rig.command(&["runtime", "gate", "--config", CONFIG]),
            (&input, run),
            calls.len() + 3,
            limit,
        )
    }

    /// Acts as the client, which runs a call only if its hook exits 0.
    fn hooks(&self, call: &str, limit: Option<Duration>) -> Vec<Life> {
        let hook = |event| live(&mut self.hook(), &payload(event, call), 0, limit);
        let before = hook("PreToolUse");
        let after = before.passed.then(|| {
            note(&self.rig.dir, call);
            hook("PostToolUse")
        });
        [before].into_iter().chain(after).collect()
    }

    pub fn hook(&self) -> Command {
        self.rig.command(&["guard", "hook", "claude-code", "--config", CONFIG])
    }

    /// The name of every call that has reached a tool.
    pub fn reached(&self) -> Vec<String> {
        let served = self.server.received().into_iter().filter_map(|line| {
            serde_json::from_str::<Value>(&line).ok()?["params"]["arguments"]["text"].as_str().map(name)
        });
        let noted = fs::read_to_string(self.rig.dir.join(JOURNAL)).unwrap_or_default();
        served.chain(noted.split_whitespace().map(String::from)).collect()
    }

    /// So that a call which reaches its tool can be noted on a full disk.
    #[cfg(target_os = "linux")]
    pub fn keep_room_for_journal(&self) {
        note(&self.rig.dir, "");
    }

    pub fn pushes(&self) -> usize {
        self.reached().iter().filter(|call| *call == PUSH).count()
    }

    /// Grants what is waiting, and says how many grants that took.
    pub fn grant(&self) -> usize {
        let pending = self.rig.run("approve list --json").json();
        let pending = pending.as_array().unwrap();
        for held in pending {
            self.rig.answer("grant", held["request_id"].as_str().unwrap(), "alice").ok();
        }
        pending.len()
    }

    /// The log verifies, and has let through each call at least as often as it reached a tool.
    #[track_caller]
    pub fn assert_all_recorded(&self) {
        self.rig.run("log verify --log-root logs").ok();
        let content = fs::read(self.log().with_extension("content")).unwrap_or_default();
        let text = |arguments: &Value| {
            let stored = |key: &str| Some(arguments["stored"][key].as_u64()? as usize);
            let whole =
                stored("offset").zip(stored("length")).map_or(arguments["inline"].clone(), |(at, length)| {
                    serde_json::from_slice(&content[at..at + length]).unwrap()
                });
            name(whole["text"].as_str().unwrap())
        };
        let (log, mut permitted) = (fs::read(self.log()).unwrap(), Vec::new());
        for line in log.split_inclusive(|byte| *byte == b'\n').filter(|line| line.ends_with(b"\n")) {
            let record: Value = serde_json::from_slice(line).unwrap();
            match record["type"].as_str().unwrap() {
                "action.decided@1" | "action.joined@1" if record["payload"]["verdict"] == "allow" => {
                    permitted.push(text(&record["payload"]["arguments"]));
                }
                "action.released@1" => permitted.push(PUSH.to_owned()),
                _ => {}
            }
        }
        for call in self.reached() {
            let at = permitted.iter().position(|own| *own == call);
            permitted.remove(at.unwrap_or_else(|| panic!("{call} ran unrecorded")));
        }
    }
}

/// Calls that differ from all others. Every other one is too large for a log line.
pub fn reads(count: usize) -> Vec<String> {
    (0..count).map(|at| format!("{}{}", rand::random::<u32>(), " word".repeat(at % 2 * 1000))).collect()
}

pub fn payload(event: &str, call: &str) -> String {
    let tool = format!("mcp__m__{}", tool(call));
    json!({"session_id": "s", "hook_event_name": event, "tool_name": tool, "tool_input": {"text": call}, "tool_response": RESULT})
        .to_string()
}

fn tool(call: &str) -> &str {
    if call == PUSH { PUSH } else { "read" }
}

fn note(project: &Path, call: &str) {
    let mut journal = File::options().create(true).append(true).open(project.join(JOURNAL)).unwrap();
    journal.write_all(format!("{}\n", name(call)).as_bytes()).unwrap();
}

/// A call without its padding.
fn name(call: &str) -> String {
    call.split(' ').next().unwrap().to_owned()
}

/// Its input stays open until it has written `answers` lines.
fn live(command: &mut Command, input: &str, answers: usize, limit: Option<Duration>) -> Life {
    converse(command, (input, |_| None), answers, limit)
}

/// A line to which `reply` has something to say is no answer.
fn converse(
    command: &mut Command,
    (input, reply): (&str, impl Fn(&str) -> Option<Value> + Send),
    answers: usize,
    limit: Option<Duration>,
) -> Life {
    let mut child =
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let (mut stdin, stdout) = (child.stdin.take().unwrap(), child.stdout.take().unwrap());
    let said = std::thread::scope(|scope| {
        let talk = scope.spawn(move || {
            let _ = stdin.write_all(input.as_bytes());
            let mut lines = BufReader::new(stdout).lines().map_while(Result::ok);
            let is_answer = |line: &String| {
                reply(line).map(|reply| stdin.write_all(format!("{reply}\n").as_bytes())).is_none()
            };
            let early: Vec<_> = lines.by_ref().filter(is_answer).take(answers).collect();
            drop(stdin);
            early.into_iter().chain(lines).collect::<Vec<_>>().join("\n")
        });
        if let Some(limit) = limit {
            std::thread::sleep(limit);
            child.kill().unwrap();
        }
        talk.join().unwrap()
    });
    let output = child.wait_with_output().unwrap();
    let said = said + &String::from_utf8_lossy(&output.stderr);
    Life { was_killed: output.status.signal() == Some(9), passed: output.status.success(), said }
}

/// A program that makes the calls on its stdin through the library.
fn library_user() -> Result<(), guard::BoxError> {
    let noting = |name: &str, level| {
        Tool::new(format!("mcp.m.{name}"), Grade::usual(level), |call| {
            note(&call.root, call.text("text")?);
            Ok(Output::new(RESULT))
        })
    };
    let required = Required {
        project: "app".parse()?,
        actor: "agent".parse()?,
        scope: Scope { level: ScopeLevel::Project, identifier: "app".into() },
        sensitivity: Sensitivity::Internal,
        policy: Policy::Config(CONFIG.into()),
        preconditions: Box::new(NoPreconditions),
    };
    let mut calls = String::new();
    std::io::stdin().read_to_string(&mut calls)?;
    let guard = Guard::new(required).tool(noting("read", Level::L0)).tool(noting(PUSH, Level::L4));
    let agent = |context: &guard::Context| {
        calls.lines().try_for_each(|call| -> Result<(), guard::BoxError> {
            let reply = context.call_tool(&format!("mcp.m.{}", tool(call)), json!({"text": call}));
            Ok(writeln!(
                std::io::stdout(),
                "{}",
                reply.map_or_else(|error| error.to_string(), |reply| reply.content.to_string())
            )?)
        })
    };
    guard::wrap(guard, agent).map(drop)
}

/// With `LIBRARY_USER` set, this is that program's `main`.
#[test]
fn each_door_notes_what_reaches_a_tool() {
    if std::env::var_os("LIBRARY_USER").is_some() {
        return library_user().unwrap_or_else(|error| panic!("{error}"));
    }
    for door in DOORS {
        let (site, calls) = (Site::new(json!({})), reads(2));
        site.call(door, &[&calls[..], &[PUSH.into()]].concat());
        assert_eq!(site.reached(), [name(&calls[0]), name(&calls[1])], "{door:?}");
    }
}
