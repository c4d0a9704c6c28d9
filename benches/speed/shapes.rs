//! Each shape of JSON beside text of the same size, through each door: CPU time and peak memory, as ratios.

use std::io::{BufRead as _, BufReader, Write as _, stdout};
use std::process::{Child, ChildStdout, Command, Stdio};
use std::sync::Mutex;
use std::time::{Duration, Instant};
use std::{fs, thread};

use lodestar::guard::{self, Grade, Level, Output, Tool};
use lodestar::internals::Json;
use serde_json::{Value, json};

use crate::listen::caller::{Caller, Era};
use crate::listen::{Served, on_stdio};
use crate::{Outcome, Scratch, echo, library, lodestar, memory_of};

/// A label, whether the value is a result, and its bytes. The densest arguments that are taken are 500 kB.
const CASES: [(&str, bool, usize); 3] = [
    ("a result of 16 MB", true, 16_000_000),
    ("arguments of 16 MB", false, 16_000_000),
    ("arguments of 480 kB", false, 480_000),
];
const RUNS: usize = 3;
/// The echo server answers with this file's JSON.
const RESULT_FILE: &str = "result.json";

type Door = fn(&Scratch, &str, &str) -> Outcome<Cost>;
const DOORS: [(&str, Door); 5] =
    [("hook", hook), ("proxy", proxy), ("--listen", listen), ("runtime", runtime), ("library", in_library)];

#[derive(Clone, Copy)]
struct Cost {
    time: Duration,
    peak_kib: Option<u64>,
    was_refused: bool,
}

pub fn run() -> Outcome {
    for (label, is_result, bytes) in CASES {
        let heads = DOORS.map(|(name, _)| format!("{name:>17}")).concat();
        writeln!(stdout(), "\n{label}: time and memory over text's; * is refused\n{:10}{heads}", "")?;
        let mut texts = Vec::new();
        for (name, value) in shapes(bytes) {
            let (arguments, result) = if is_result { ("0", &*value) } else { (&*value, "0") };
            let mut row = String::new();
            for (at, (_, door)) in DOORS.iter().enumerate() {
                let runs = (0..RUNS).map(|_| door(&configured(result)?, arguments, result));
                let runs = runs.collect::<Outcome<Vec<_>>>()?;
                let cost = runs.into_iter().min_by_key(|cost| cost.time).ok_or("no run")?;
                let cell = texts.get(at).map_or_else(|| cost.to_string(), |text| cost.over(text));
                texts.extend((texts.len() == at).then_some(cost));
                row += &format!("{cell:>17}");
            }
            writeln!(stdout(), "{name:10}{row}")?;
        }
    }
    Ok(())
}

/// Text comes first.
fn shapes(bytes: usize) -> [(&'static str, String); 9] {
    let joined = |item: &dyn Fn(usize) -> String| {
        let mut text = item(0);
        for number in 1.. {
            if text.len() >= bytes {
                break;
            }
            text.extend([",", &item(number)]);
        }
        text
    };
    let list = |item: &str| format!("[{}]", joined(&|_| item.to_owned()));
    let row = |at| format!(r#"{{"id":{at},"name":"user {at}","city":"Lyon","score":7.5,"active":true}}"#);
    [
        ("text", echo::source(bytes)),
        ("numbers", list("0")),
        ("arrays", list("[]")),
        ("objects", list("{}")),
        ("keys", format!("{{{}}}", joined(&|at| format!(r#""k{at:x}":0"#)))),
        ("deep", list(&("[".repeat(100) + &"]".repeat(100)))),
        ("escapes", format!(r#""{}""#, r"\u00e9\n".repeat(bytes / 8))),
        ("strings", list(r#""ab""#)),
        ("rows", format!("[{}]", joined(&row))),
    ]
}

impl Cost {
    /// What a process has used so far.
    fn of(process: u32, answer: &[u8]) -> Outcome<Self> {
        let mut time = Duration::ZERO;
        for thread in fs::read_dir(format!("/proc/{process}/task"))? {
            let counts = fs::read_to_string(thread?.path().join("schedstat")).unwrap_or_default();
            time += Duration::from_nanos(counts.split(' ').next().unwrap_or_default().parse().unwrap_or(0));
        }
        let start = String::from_utf8_lossy(answer.get(..1000).unwrap_or(answer));
        let was_refused = start.contains("past the limit");
        if start.contains("Lodestar stopped") && !was_refused {
            return Err(start.into());
        }
        Ok(Self { time, peak_kib: peak_kib(process), was_refused })
    }

    fn over(self, text: &Self) -> String {
        let memory =
            self.peak_kib.zip(text.peak_kib).map(|(own, text)| format!("{:.1}", own as f64 / text as f64));
        let (time, mark) = (self.time.div_duration_f64(text.time), if self.was_refused { "*" } else { " " });
        format!("{time:.1} {:>5}{mark}", memory.unwrap_or_default())
    }
}

impl std::fmt::Display for Cost {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} ms ", self.time.as_millis())?;
        self.peak_kib.map_or(Ok(()), |kib| write!(f, "{} MiB ", kib >> 10))
    }
}

fn peak_kib(process: u32) -> Option<u64> {
    memory_of(process, "VmHWM").trim_end_matches(" kB").parse().ok()
}

fn configured(result: &str) -> Outcome<Scratch> {
    let scratch = Scratch::new()?;
    let grades = json!({"mcp.s.*": Grade::usual(Level::L0)});
    let config =
        json!({"downstream_servers": [on_stdio()?], "tool_names": "original", "tool_defaults": grades});
    fs::write(scratch.project.join("c.json"), config.to_string())?;
    fs::write(scratch.project.join(RESULT_FILE), result)?;
    Ok(scratch)
}

fn door(scratch: &Scratch, words: &str) -> Command {
    let mut command = scratch.command(lodestar());
    command.args(words.split(' ')).args(["--config", "c.json"]).stdin(Stdio::piped()).stdout(Stdio::piped());
    command
}

/// The dearer of the hooks before and after the call.
fn hook(scratch: &Scratch, arguments: &str, result: &str) -> Outcome<Cost> {
    let run = |event: &str, more: &str| -> Outcome<Cost> {
        let mut process = door(scratch, "guard hook claude-code").stderr(Stdio::piped()).spawn()?;
        let call = format!(r#""tool_name":"mcp__s__read","tool_input":{{"value":{arguments}}}"#);
        let payload = format!(r#"{{"session_id":"s","hook_event_name":"{event}",{call}{more}}}"#);
        process.stdin.take().ok_or("no pipe")?.write_all(payload.as_bytes())?;
        // A process that has ended still shows its time, but not its memory.
        let mut peak = None;
        while let seen @ Some(_) = peak_kib(process.id()) {
            peak = seen;
            thread::sleep(Duration::from_micros(500));
        }
        let said = std::io::read_to_string(process.stderr.take().ok_or("no pipe")?)?;
        let cost = Cost::of(process.id(), said.as_bytes());
        process.wait()?;
        Ok(Cost { peak_kib: peak, ..cost? })
    };
    let before = run("PreToolUse", "")?;
    if result.len() < arguments.len() {
        return Ok(before);
    }
    run("PostToolUse", &format!(r#","tool_response":{{"value":{result}}}"#))
}

fn tool_call(arguments: &str) -> String {
    let params = format!(r#"{{"name":"read","arguments":{{"result":"{RESULT_FILE}","value":{arguments}}}}}"#);
    format!(r#"{{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{params}}}"#)
}

fn proxy(scratch: &Scratch, arguments: &str, _: &str) -> Outcome<Cost> {
    let mut proxy = Lines::start(&mut door(scratch, "guard mcp-proxy"))?;
    proxy.ask(r#"{"jsonrpc":"2.0","id":0,"method":"initialize"}"#)?;
    let answer = proxy.ask(&tool_call(arguments))?;
    proxy.finish(&answer)
}

fn listen(scratch: &Scratch, arguments: &str, _: &str) -> Outcome<Cost> {
    let proxy = Served::proxy(scratch, on_stdio()?)?;
    let mut caller = Caller::connect(&proxy.address, Era::Legacy)?;
    Cost::of(proxy.process.id(), caller.exchange(&tool_call(arguments))?)
}

fn runtime(scratch: &Scratch, arguments: &str, result: &str) -> Outcome<Cost> {
    let mut gate = Lines::start(&mut door(scratch, "runtime gate"))?;
    gate.receive()?;
    gate.ask(r#"{"type":"register_tool","id":0,"name":"mcp.s.read"}"#)?;
    let mut answer = gate
        .ask(&format!(r#"{{"type":"govern","id":1,"tool":"mcp.s.read","args":{{"value":{arguments}}}}}"#))?;
    if answer.starts_with(r#"{"type":"run_tool""#) {
        let asked = Json::parse(answer)?;
        let id = asked.node().get("id").ok_or("no id")?.raw();
        answer = gate.ask(&format!(r#"{{"type":"tool_result","id":{id},"output":{result}}}"#))?;
    }
    gate.finish(&answer)
}

/// Only its time is known: its memory cannot be told from the program's own values.
fn in_library(scratch: &Scratch, arguments: &str, result: &str) -> Outcome<Cost> {
    let arguments = Value::from_iter([("value", serde_json::from_str::<Value>(arguments)?)]);
    let result = Mutex::new(serde_json::from_str::<Value>(result)?);
    let read = Tool::new("read", Grade::usual(Level::L0), move |_| {
        Ok(Output::new(result.lock().map_err(|_| "poisoned")?.take()))
    });
    let measure = |context: &guard::Context| {
        let since = Instant::now();
        let reply = context.call_tool("read", arguments);
        Ok::<_, guard::BoxError>(Cost { time: since.elapsed(), peak_kib: None, was_refused: reply.is_err() })
    };
    let run = library::guard_in(scratch).and_then(|guard| guard::wrap(guard.tool(read), measure));
    Ok(run.map_err(|error| error.to_string())?.result)
}

/// A door that answers each line with one.
struct Lines {
    process: Child,
    output: BufReader<ChildStdout>,
}

impl Lines {
    fn start(command: &mut Command) -> Outcome<Self> {
        let mut process = command.stderr(Stdio::null()).spawn()?;
        Ok(Self { output: BufReader::new(process.stdout.take().ok_or("no pipe")?), process })
    }

    fn ask(&mut self, line: &str) -> Outcome<String> {
        writeln!(self.process.stdin.as_mut().ok_or("no pipe")?, "{line}")?;
        self.receive()
    }

    fn receive(&mut self) -> Outcome<String> {
        let mut line = String::new();
        self.output.read_line(&mut line)?;
        Ok(line)
    }

    fn finish(mut self, answer: &str) -> Outcome<Cost> {
        let cost = Cost::of(self.process.id(), answer.as_bytes());
        self.process.wait()?;
        cost
    }
}
