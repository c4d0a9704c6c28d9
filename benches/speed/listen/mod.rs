//! A tool call over HTTP: through a relay that only passes bodies on, and through `--listen`. Each
//! is timed in front of a server on stdio and of one on HTTP, less that server's own time.

pub mod bare;
pub mod caller;
pub mod load;

use std::io::{BufRead as _, BufReader, Write as _, stdout};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};
use std::{env, fs};

use lodestar::guard::{Grade, Level};
use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};

use self::caller::{Caller, Era, TOKEN};
use crate::{Outcome, Scratch, echo, lodestar, median_micros};

const ROUNDS: usize = 20;
/// A label, the bytes in each result, and the calls in a round.
const CASES: [(&str, usize, usize); 3] =
    [("100 B", 100, 200), ("4 KiB", 4 << 10, 200), ("64 KiB", 64 << 10, 40)];

pub fn run() -> Outcome {
    let scratch = Scratch::new()?;
    let own = |mode: &str| -> Outcome<Command> {
        let mut command = scratch.command(env::current_exe()?);
        command.arg(mode);
        Ok(command)
    };
    let mut piped = Served::spawn(&mut own(echo::MODE)?)?;
    let relay = Served::listening(&mut own(bare::TO_PIPE)?)?;
    compare("server on stdio", |bytes| piped.call(bytes), &relay, &Served::proxy(&scratch, on_stdio()?)?)?;

    let server = Served::listening(&mut own(bare::ECHO)?)?;
    let url = format!("http://{}/mcp", server.address);
    let relay = Served::listening(own(bare::TO_HTTP)?.arg(&url))?;
    let proxy = Served::proxy(&scratch, json!({"name": "s", "url": url}))?;
    let mut direct = Caller::connect(&server.address, Era::Unchecked)?;
    compare("server on HTTP", |bytes| direct.read(bytes), &relay, &proxy)
}

fn compare(
    title: &str,
    mut direct: impl FnMut(usize) -> Outcome<Duration>,
    relay: &Served,
    proxy: &Served,
) -> Outcome {
    let heads = ["direct", "+relay", "+legacy", "/ relay", "+stateless", "/ relay"];
    writeln!(
        stdout(),
        "\n{:28}{}",
        format!("median µs, {title}"),
        heads.map(|head| format!("{head:>11}")).concat()
    )?;
    let mut callers = [
        Caller::connect(&relay.address, Era::Unchecked)?,
        Caller::connect(&proxy.address, Era::Legacy)?,
        Caller::connect(&proxy.address, Era::Stateless(0))?,
    ];
    for (label, bytes, calls) in CASES {
        let (mut own, mut times) = (Vec::new(), [const { Vec::new() }; 3]);
        for _ in 0..ROUNDS {
            own.extend((0..calls).map(|_| direct(bytes)).collect::<Outcome<Vec<_>>>()?);
            for (caller, times) in callers.iter_mut().zip(&mut times) {
                times.extend((0..calls).map(|_| caller.read(bytes)).collect::<Outcome<Vec<_>>>()?);
            }
        }
        let own = median_micros(&own);
        let [relay, legacy, stateless] = times.map(|times| median_micros(&times) - own);
        let added = [legacy, stateless].map(|added| format!("{added:11.0}{:11.1}", added / relay)).concat();
        writeln!(stdout(), "{label:28}{own:11.0}{relay:11.0}{added}")?;
    }
    Ok(())
}

pub fn on_stdio() -> Outcome<Value> {
    Ok(json!({"name": "s", "command": env::current_exe()?, "args": [echo::MODE]}))
}

/// A process that is stopped when this is dropped.
pub struct Served {
    pub process: Child,
    output: BufReader<std::process::ChildStdout>,
    pub address: String,
}

impl Served {
    fn spawn(command: &mut Command) -> Outcome<Self> {
        let mut process =
            command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn()?;
        let output = BufReader::with_capacity(1 << 16, process.stdout.take().ok_or("no pipe")?);
        Ok(Self { process, output, address: String::new() })
    }

    /// Its first line ends in its URL.
    fn listening(command: &mut Command) -> Outcome<Self> {
        let (mut served, mut line) = (Self::spawn(command)?, String::new());
        served.output.read_line(&mut line)?;
        served.address = line.split('/').nth(2).ok_or("it did not start")?.to_owned();
        Ok(served)
    }

    pub fn proxy(scratch: &Scratch, server: Value) -> Outcome<Self> {
        let grades = json!({"mcp.s.*": Grade::usual(Level::L0)});
        let config =
            json!({"downstream_servers": [server], "tool_names": "original", "tool_defaults": grades});
        let mut file = tempfile::Builder::new().suffix(".json").tempfile_in(&scratch.project)?;
        file.disable_cleanup(true);
        fs::write(&file, config.to_string())?;
        let mut command = scratch.command(lodestar());
        command.args(["guard", "mcp-proxy", "--listen", "0", "--config"]).arg(file.path());
        Self::listening(command.env("LODESTAR_LISTEN_TOKEN", TOKEN))
    }

    /// A call on its standard streams.
    fn call(&mut self, bytes: usize) -> Outcome<Duration> {
        let (line, mut reply) = (caller::read_call(bytes, "0", "") + "\n", Vec::new());
        let since = Instant::now();
        self.process.stdin.as_mut().ok_or("no pipe")?.write_all(line.as_bytes())?;
        self.output.read_until(b'\n', &mut reply)?;
        Ok(since.elapsed())
    }
}

impl Drop for Served {
    fn drop(&mut self) {
        let _ = kill_process(Pid::from_child(&self.process), Signal::TERM);
        let _ = self.process.wait();
    }
}
