//! The dashboard and the report on the longest sessions, and what an open dashboard costs a proxy.

use std::io::{BufRead as _, BufReader, Read as _, Write as _, stdout};
use std::net::TcpStream;
use std::process::{Child, Stdio};
use std::thread;
use std::time::{Duration, Instant};

use serde_json::json;
use url::Url;

use crate::proxy::{self, Peer};
use crate::{Outcome, Scratch, corpus, lodestar, median_micros, memory_of, timed};

const CALLS: usize = 100_000;
const ROUNDS: usize = 10;

pub fn run() -> Outcome {
    let scratch = Scratch::new()?;
    let read =
        |number| ("builtin.read", json!({"path": format!("src/{number}.rs")}), format!("{number:100}"));
    corpus::record(&scratch, "long", (0..CALLS).map(read))?;
    let report = timed(scratch.command(lodestar()).args(["report", "-o", "report.html"]))?;
    let size = scratch.project.join("report.html").metadata()?.len() / 1000;
    writeln!(stdout(), "{CALLS} calls: the HTML report takes {report:.0?} and is {size} kB")?;

    let (dashboard, since) = (Dashboard::open(&scratch)?, Instant::now());
    let first = dashboard.first_page()?;
    while !dashboard.panels()?.contains(r#""progress":null"#) {}
    let (verdict, peak) = (since.elapsed(), memory_of(dashboard.process.id(), "VmHWM"));
    writeln!(stdout(), "the dashboard: first page {first:.0?}, verdict {verdict:.0?}, peak memory {peak}")?;
    watched()
}

/// Two proxies take turns. One has a page open on its session, which asks ten times a second.
fn watched() -> Outcome {
    let start = || -> Outcome<Peer> {
        let scratch = Scratch::new()?;
        proxy::configure(&scratch)?;
        let mut peer = Peer::governed(scratch)?;
        peer.calls(4 << 10, 0, 1).map(|_| peer)
    };
    let (mut alone, mut watched) = (start()?, start()?);
    let (dashboard, mut times) = (Dashboard::open(&watched.scratch)?, [Vec::new(), Vec::new()]);
    for _ in 0..ROUNDS {
        times[0].extend(alone.calls(4 << 10, 0, 5000)?);
        let calls = thread::scope(|scope| {
            let calls = scope.spawn(|| watched.calls(4 << 10, 0, 5000).map_err(|error| error.to_string()));
            while !calls.is_finished() && dashboard.panels().is_ok() {
                thread::sleep(Duration::from_millis(100));
            }
            calls.join()
        });
        times[1].extend(calls.map_err(|_| "the calls panicked")??);
    }
    let [alone, watched] = times.map(|times| median_micros(&times));
    Ok(writeln!(
        stdout(),
        "a 4 KiB call: {alone:.1} µs alone, {watched:.1} µs watched, {:.2}",
        watched / alone
    )?)
}

/// `lodestar view`, asked for what its page asks for.
pub struct Dashboard {
    pub process: Child,
    url: Url,
    since: Instant,
}

impl Dashboard {
    pub fn open(scratch: &Scratch) -> Outcome<Self> {
        let (mut view, since) = (scratch.command(lodestar()), Instant::now());
        let mut process =
            view.args(["view", "--port", "0"]).stdout(Stdio::piped()).stderr(Stdio::null()).spawn()?;
        let address = BufReader::new(process.stdout.take().ok_or("no stdout")?).lines().next();
        Ok(Self { url: address.ok_or("no address")??.parse()?, process, since })
    }

    /// The time since it was started.
    pub fn first_page(&self) -> Outcome<Duration> {
        self.get("/").and_then(|_| self.get("/api/overview")).and_then(|_| self.panels())?;
        Ok(self.since.elapsed())
    }

    /// What an open page asks for, twice a second, while nothing changes.
    pub fn poll(&self, seen: &mut String) -> Outcome {
        let session = self.url.fragment().unwrap_or_default();
        self.get("/api/overview")?;
        let panels = self.get(&format!("/api/sessions/{session}/panels?seen={seen}"))?;
        panels.split('"').skip_while(|word| *word != "version").nth(2).unwrap_or_default().clone_into(seen);
        Ok(())
    }

    fn panels(&self) -> Outcome<String> {
        self.get(&format!("/api/sessions/{}/panels", self.url.fragment().unwrap_or_default()))
    }

    fn get(&self, path: &str) -> Outcome<String> {
        let (host, token) = (self.url.authority(), self.url.query().unwrap_or_default());
        let (mut stream, mut response) = (TcpStream::connect(host)?, String::new());
        let joint = if path.contains('?') { '&' } else { '?' };
        stream.write_all(format!("GET {path}{joint}{token} HTTP/1.0\r\nHost: {host}\r\n\r\n").as_bytes())?;
        stream.read_to_string(&mut response)?;
        if response.starts_with("HTTP/1.0 200") {
            Ok(response)
        } else {
            Err(format!("{path}: {response:.200}").into())
        }
    }
}

impl Drop for Dashboard {
    fn drop(&mut self) {
        let _ = self.process.kill().and_then(|()| self.process.wait());
    }
}
