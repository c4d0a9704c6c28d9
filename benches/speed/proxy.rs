//! A tool call made directly, through a relay that only copies bytes, and through the proxy. If
//! `LODESTAR_BENCH_VEX` names the program `vex-mcp`, another proxy that keeps a log, it goes through that too.

use std::io::{BufRead as _, BufReader, Write as _, stdout};
use std::path::PathBuf;
use std::process::{Child, ChildStdout, Stdio};
use std::time::{Duration, Instant};
use std::{env, fs};

use lodestar::guard::{Grade, Level};
use serde_json::{Value, json};

use crate::{Outcome, Scratch, echo, growth, lodestar, median_micros, memory_of};

const STATELESS: &str = r#""_meta":{"io.modelcontextprotocol/protocolVersion":"2026-07-28","io.modelcontextprotocol/clientCapabilities":{}}"#;
const VEX_CONFIG: &str = r#"[server]
id = "s"
pin_store = "pins.json"
[policy]
default_action = "deny"
allowed_tools = ["read", "write"]
[audit]
path = "audit.log"
"#;
const ROUNDS: usize = 5;
const LONG_SESSION: usize = 20_000;
const GRANTS: usize = 15;
/// A label, the bytes read and written by each call, and the calls in a round.
const CASES: [(&str, usize, usize, usize); 5] = [
    ("100 B", 100, 0, 1000),
    ("4 KiB", 4 << 10, 0, 1000),
    ("64 KiB", 64 << 10, 0, 200),
    ("1 MiB", 1 << 20, 0, 20),
    ("64 KiB write", 0, 64 << 10, 200),
];

#[derive(Clone, Copy)]
enum Way {
    Direct,
    Relay,
    Vex,
    Proxy,
    /// The proxy, between a stateless agent and the same legacy server.
    Bridge,
}

pub fn run() -> Outcome {
    writeln!(stdout(), "median µs        direct   +relay +vex-mcp +lodestar  of vex-mcp  +bridged")?;
    for (label, read, written, calls) in CASES {
        compare(label, |peer| peer.calls(read, written, calls))?;
    }
    compare("the same, saved", Peer::saves)?;
    compare("start-up", |peer| Ok(vec![peer.start_up]))?;
    long_session()?;
    grants()
}

fn compare(label: &str, measure: impl Fn(&mut Peer) -> Outcome<Vec<Duration>>) -> Outcome {
    let mut times = [Way::Direct, Way::Relay, Way::Vex, Way::Proxy, Way::Bridge].map(|way| (way, Vec::new()));
    for _ in 0..ROUNDS {
        for (way, times) in times.iter_mut().filter(|(way, _)| !matches!(way, Way::Vex) || vex().is_some()) {
            times.extend(measure(&mut Peer::start(*way)?)?);
        }
    }
    let [direct, others @ ..] = times.map(|(_, times)| median_micros(&times));
    let [relay, vex, proxy, bridge] = others.map(|time| time - direct);
    let share = proxy / vex;
    Ok(writeln!(stdout(), "{label:15}{direct:8.0}{relay:9.0}{vex:9.0}{proxy:10.0}{share:12.2}{bridge:10.0}")?)
}

fn vex() -> Option<PathBuf> {
    env::var_os("LODESTAR_BENCH_VEX").and_then(|path| std::path::absolute(path).ok())
}

fn long_session() -> Outcome {
    let mut peer = Peer::start(Way::Proxy)?;
    let times = peer.calls(4 << 10, 0, LONG_SESSION)?;
    let growth = growth(&times);
    let peak = memory_of(peer.process.id(), "VmHWM");
    let files = fs::read_dir(peer.scratch.project.join(".lodestar/events/app"))?;
    let stored: u64 = files.map(|file| Ok(file?.metadata()?.len())).sum::<Outcome<_>>()?;
    let beyond = (stored as usize / LONG_SESSION).saturating_sub(echo::source(4 << 10).len());
    writeln!(
        stdout(),
        "\n{LONG_SESSION} calls of 4 KiB: last tenth / first {growth:.2}, peak memory {peak},"
    )?;
    Ok(writeln!(stdout(), "  {beyond} bytes stored a call beyond its content")?)
}

/// From starting `approve grant` until the agent has the held call's result.
fn grants() -> Outcome {
    let mut peer = Peer::start(Way::Proxy)?;
    let mut times = Vec::new();
    for round in 0..GRANTS {
        peer.send("tools/call", &json!({"name": "push", "arguments": {"round": round}}).to_string())?;
        let request = loop {
            let pending =
                peer.scratch.command(lodestar()).args(["approve", "list", "--json"]).output()?.stdout;
            if let Some(request) =
                serde_json::from_slice::<Value>(&pending)?.pointer("/0/request_id").and_then(Value::as_str)
            {
                break request.to_owned();
            }
        };
        let since = Instant::now();
        peer.scratch.command(lodestar()).args(["approve", "grant", &request]).output()?;
        peer.receive()?;
        times.push(since.elapsed());
        peer.check()?;
    }
    Ok(writeln!(
        stdout(),
        "from starting `approve grant` to the result: {:.1} ms",
        median_micros(&times) / 1e3
    )?)
}

pub struct Peer {
    process: Child,
    output: BufReader<ChildStdout>,
    way: Way,
    line: Vec<u8>,
    pub last_id: usize,
    /// From starting the process until its tools were listed.
    start_up: Duration,
    pub scratch: Scratch,
}

impl Peer {
    fn start(way: Way) -> Outcome<Self> {
        let scratch = Scratch::new()?;
        match way {
            Way::Proxy | Way::Bridge => configure(&scratch)?,
            Way::Vex => fs::write(scratch.project.join("vex.toml"), VEX_CONFIG)?,
            Way::Direct | Way::Relay => {}
        }
        Self::start_in(scratch, way)
    }

    /// The proxy, in a scratch folder that [`configure`] has set up.
    pub fn governed(scratch: Scratch) -> Outcome<Self> {
        Self::start_in(scratch, Way::Proxy)
    }

    fn start_in(scratch: Scratch, way: Way) -> Outcome<Self> {
        let server = env::current_exe()?;
        let mut command = scratch.command(match way {
            Way::Direct => server.clone(),
            Way::Relay => "sh".into(),
            Way::Vex => vex().unwrap_or_default(),
            Way::Proxy | Way::Bridge => lodestar(),
        });
        match way {
            Way::Direct => command.arg(echo::MODE),
            Way::Relay => command.args(["-c", r#"cat | "$0" "$1" | cat"#]).arg(&server).arg(echo::MODE),
            Way::Vex => command.arg(&server).arg(echo::MODE),
            Way::Proxy | Way::Bridge => command
                .args(["guard", "wrap", "-c", "c.json", "--name", "s", "--"])
                .arg(&server)
                .arg(echo::MODE),
        };
        let since = Instant::now();
        let mut process =
            command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn()?;
        let output = BufReader::with_capacity(1 << 16, process.stdout.take().ok_or("no pipe")?);
        let mut peer =
            Self { process, output, way, line: Vec::new(), last_id: 0, start_up: Duration::ZERO, scratch };
        for method in [if let Way::Bridge = way { "server/discover" } else { "initialize" }, "tools/list"] {
            peer.send(method, "{}")?;
            peer.receive()?;
        }
        peer.start_up = since.elapsed();
        Ok(peer)
    }

    pub fn calls(&mut self, read: usize, written: usize, count: usize) -> Outcome<Vec<Duration>> {
        let content = echo::source(written);
        let times = (0..count).map(|index| {
            let params = match written {
                0 => format!(r#"{{"name":"read","arguments":{{"path":"src/{index}.rs","bytes":{read}}}}}"#),
                _ => format!(
                    r#"{{"name":"write","arguments":{{"path":"src/{index}.rs","content":{content}}}}}"#
                ),
            };
            self.call(&params)
        });
        times.collect()
    }

    /// Writes that the server does put in a file, so that each has a change for the snapshots to keep.
    fn saves(&mut self) -> Outcome<Vec<Duration>> {
        let params = format!(
            r#"{{"name":"write","arguments":{{"path":"saved.rs","save":true,"content":{}}}}}"#,
            echo::source(64 << 10)
        );
        (0..50).map(|_| self.call(&params)).collect()
    }

    fn call(&mut self, params: &str) -> Outcome<Duration> {
        let since = self.send("tools/call", params)?;
        self.receive()?;
        let time = since.elapsed();
        self.check().map(|()| time)
    }

    /// Returns when the writing began.
    pub fn send(&mut self, method: &str, params: &str) -> Outcome<Instant> {
        self.last_id += 1;
        let params = match (self.way, params.strip_suffix('}')) {
            (Way::Bridge, Some("{")) => format!("{{{STATELESS}}}"),
            (Way::Bridge, Some(members)) => format!("{members},{STATELESS}}}"),
            _ => params.to_owned(),
        };
        let line =
            format!(r#"{{"jsonrpc":"2.0","id":{},"method":"{method}","params":{params}}}"#, self.last_id)
                + "\n";
        let since = Instant::now();
        self.process.stdin.as_mut().ok_or("no pipe")?.write_all(line.as_bytes())?;
        Ok(since)
    }

    pub fn receive(&mut self) -> Outcome {
        self.line.clear();
        self.output.read_until(b'\n', &mut self.line)?;
        Ok(())
    }

    /// A refusal is quick, and must not pass for a result.
    pub fn check(&self) -> Outcome {
        let start = format!(
            r#"{{"jsonrpc":"2.0","id":{0},"result":{{"content":[{{"type":"text","text":"#,
            self.last_id
        );
        if self.line.starts_with(start.as_bytes()) && !self.line.windows(9).any(|word| word == b"_lodestar") {
            return Ok(());
        }
        Err(format!("not the server's result: {:.300}", String::from_utf8_lossy(&self.line)).into())
    }
}

impl Drop for Peer {
    fn drop(&mut self) {
        let _ = self.process.wait();
    }
}

pub fn configure(scratch: &Scratch) -> Outcome {
    scratch.command(lodestar()).args(["approve", "keygen", "--approver", "alice"]).output()?;
    let [read, write, push] = [Level::L0, Level::L3, Level::L4].map(Grade::usual);
    let grades = json!({"mcp.s.read": read, "mcp.s.write": write, "mcp.s.push": push});
    let config = json!({"auto_approve_ceiling": 3, "approval_timeout_ms": 60_000, "tool_defaults": grades});
    Ok(fs::write(scratch.project.join("c.json"), config.to_string())?)
}
