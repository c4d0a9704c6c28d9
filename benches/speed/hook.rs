//! A whole run of the hook, from start to exit, beside `cat` reading the same payload.

use std::fs;
use std::io::{Write as _, stdout};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use super::{Outcome, Scratch, lodestar, median_micros, timed};

const ROUNDS: usize = 300;
const LONG_SESSION: usize = 10_000;
const PROJECTS: usize = 1000;

pub fn run() -> Outcome {
    let mut agent = Agent::new()?;
    writeln!(stdout(), "{:<34} {:>9} {:>9} {:>6}", "hook", "cat µs", "hook µs", "ratio")?;
    agent.measure("new session")?;
    for kind in kinds().iter().cycle().take(LONG_SESSION - agent.calls) {
        let [before, after] = agent.call(kind);
        agent.hook(&before)?;
        agent.hook(&after)?;
    }
    agent.measure("10,000 calls in")?;

    let mut agent = Agent::new()?;
    agent.visit_projects()?;
    agent.measure("1,000 projects")
}

/// A name, then a tool's name, input and response.
pub type Kind = (&'static str, &'static str, Value, Value);

pub fn kinds() -> [Kind; 3] {
    let file = "The parser lives in src/parse.rs, and its tests beside it.\n".repeat(64);
    let command = "git diff --stat && cargo test -q 2>&1 | tail -n 20";
    [
        (
            "read",
            "Read",
            json!({"file_path": "notes.md"}),
            json!({"type": "text", "file": {"content": file}}),
        ),
        (
            "edit",
            "Edit",
            json!({"file_path": "notes.md", "old_string": "Notes", "new_string": "Plan"}),
            json!({}),
        ),
        (
            "shell",
            "Bash",
            json!({"command": command}),
            json!({"stdout": "test result: ok. 12 passed", "stderr": ""}),
        ),
    ]
}

pub struct Agent {
    pub scratch: Scratch,
    calls: usize,
}

impl Agent {
    pub fn new() -> Outcome<Self> {
        let scratch = Scratch::new()?;
        timed(scratch.command(lodestar()).args(["init", "--yes", "--client", "claude-code"]))?;
        fs::write(scratch.project.join("notes.md"), "# Notes\n")?;
        Ok(Self { scratch, calls: 0 })
    }

    /// The payloads before and after one more call.
    pub fn call(&mut self, (_, tool, input, response): &Kind) -> [String; 2] {
        self.calls += 1;
        [("PreToolUse", &Value::Null), ("PostToolUse", response)].map(|(event, response)| {
            json!({
                "session_id": "bench", "cwd": self.scratch.project, "hook_event_name": event, "tool_name": tool,
                "tool_use_id": format!("call-{}", self.calls), "tool_input": input, "tool_response": response,
            })
            .to_string()
        })
    }

    fn hook(&self, payload: &str) -> Outcome<Duration> {
        time(self.scratch.command(lodestar()).args(["guard", "hook", "claude-code"]), payload)
    }

    /// Makes a call in each of many other repositories, and gives its own a config.
    fn visit_projects(&self) -> Outcome {
        for n in 0..PROJECTS {
            let folder = self.scratch.project.with_file_name(format!("other-{n}"));
            fs::create_dir_all(folder.join(".git"))?;
            let call = json!({
                "session_id": format!("chat-{n}"), "cwd": folder, "hook_event_name": "PreToolUse",
                "tool_name": "Bash", "tool_input": {"command": "ls"},
            });
            self.hook(&call.to_string())?;
        }
        let init = ["init", "--yes", "--client", "claude-code", "--project"];
        timed(self.scratch.command(lodestar()).args(init)).map(drop)
    }

    fn measure(&mut self, when: &str) -> Outcome {
        for kind in kinds() {
            let (mut floor, mut before, mut after) = (Vec::new(), Vec::new(), Vec::new());
            for _ in 0..ROUNDS {
                let [call, result] = self.call(&kind);
                floor.push(time(&mut self.scratch.command("/bin/cat"), &call)?);
                before.push(self.hook(&call)?);
                after.push(self.hook(&result)?);
            }
            for (side, times) in [("call", before), ("result", after)] {
                let (name, cat, hook) =
                    (format!("{when}, {} {side}", kind.0), median_micros(&floor), median_micros(&times));
                writeln!(stdout(), "{name:<34} {cat:>9.0} {hook:>9.0} {:>6.2}", hook / cat)?;
            }
        }
        Ok(())
    }
}

pub fn time(command: &mut Command, payload: &str) -> Outcome<Duration> {
    let start = Instant::now();
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::null()).spawn()?;
    child.stdin.take().ok_or("no stdin")?.write_all(payload.as_bytes())?;
    if child.wait()?.success() {
        Ok(start.elapsed())
    } else {
        Err("the hook refused an ordinary call".into())
    }
}
