//! A call through a proxy that exports beside one that does not, and exporting and pruning a long
//! session beside verifying it.

use std::fs;
use std::io::{self, BufRead as _, BufReader, Read as _, Write as _, stdout};
use std::net::{TcpListener, TcpStream};
use std::process::Stdio;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use serde_json::{Map, json};

use crate::corpus::Corpus;
use crate::proxy::{Peer, configure};
use crate::{Outcome, Scratch, lodestar, median_micros, timed};

const ROUNDS: usize = 40;
const CALLS: usize = 250;

static BYTES_RECEIVED: AtomicU64 = AtomicU64::new(0);

pub fn run() -> Outcome {
    let (up, stalled) = (TcpListener::bind("127.0.0.1:0")?, TcpListener::bind("127.0.0.1:0")?);
    let ports = [up.local_addr()?.port(), stalled.local_addr()?.port()];
    std::thread::spawn(move || up.incoming().flatten().for_each(|stream| drop(accept_all(&stream))));
    calls(ports)?;
    [2000, 20_000].into_iter().try_for_each(|calls| commands(calls, ports[0]))
}

/// The proxies take turns, and live long enough to export many times.
fn calls([up, stalled]: [u16; 2]) -> Outcome {
    let ways = [("not exporting", None), ("exporting", Some(up)), ("collector stalled", Some(stalled))];
    let mut peers =
        ways.iter().map(|(_, port)| Ok((proxy(*port)?, Vec::new()))).collect::<Outcome<Vec<_>>>()?;
    for _ in 0..ROUNDS {
        for (peer, times) in &mut peers {
            times.extend(peer.calls(4 << 10, 0, CALLS)?);
        }
    }
    writeln!(stdout(), "{:20}{:>9}{:>9}{:>8}", "4 KiB call, µs", "p50", "p99", "ratio")?;
    let floor = peers.first().map_or(f64::NAN, |(_, times)| median_micros(times));
    for ((label, _), (_, mut times)) in ways.iter().zip(peers) {
        times.sort();
        let (p50, p99) =
            (median_micros(&times), times.get(times.len() * 99 / 100).map_or(0, Duration::as_micros));
        writeln!(stdout(), "{label:20}{p50:9.0}{p99:9}{:8.2}", p50 / floor)?;
    }
    Ok(writeln!(stdout(), "the collector received {} MiB", BYTES_RECEIVED.load(Ordering::Relaxed) >> 20)?)
}

fn proxy(collector_port: Option<u16>) -> Outcome<Peer> {
    let scratch = Scratch::new()?;
    configure(&scratch)?;
    let path = scratch.project.join("c.json");
    let mut config: Map<_, _> = serde_json::from_slice(&fs::read(&path)?)?;
    let export = |port| ("export".to_owned(), json!({"endpoint": format!("http://127.0.0.1:{port}")}));
    config.extend(collector_port.map(export));
    fs::write(path, serde_json::to_vec(&config)?)?;
    Peer::governed(scratch)
}

fn commands(calls: usize, port: u16) -> Outcome {
    let scratch = Scratch::new()?;
    let folder = Corpus::load()?.record(&scratch, "long", calls)?.folder();
    let stored = || folder.read_dir()?.map(|file| Ok(file?.metadata()?.len())).sum::<io::Result<u64>>();
    let time = |line: &str| -> Outcome<f64> {
        Ok(timed(scratch.command(lodestar()).args(line.split(' ')).stdout(Stdio::null()))?.as_secs_f64()
            * 1e3)
    };
    let (floor, before) = (time("log verify")?.min(time("log verify")?), stored()?);
    writeln!(stdout(), "\n{calls} calls: ms, and over `log verify` ({floor:.0} ms)")?;
    let post = format!("log export -e http://127.0.0.1:{port}");
    for line in ["log export", "log export -f ndjson", &post, "log prune --older-than 0s -y"] {
        let own = time(line)?;
        writeln!(stdout(), "  {line:40}{own:8.0}{:8.1}", own / floor)?;
    }
    if stored()? >= before {
        return Err("the session was not pruned".into());
    }
    Ok(writeln!(
        stdout(),
        "  pruning left {:.1}% of {} MiB",
        stored()? as f64 * 100.0 / before as f64,
        before >> 20
    )?)
}

/// Answers every request on a connection with success.
fn accept_all(mut stream: &TcpStream) -> Outcome {
    let mut input = BufReader::new(stream);
    loop {
        let head = input.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty());
        let length = head.filter_map(|line| line.strip_prefix("content-length: ")?.parse().ok()).last();
        let body = &mut input.by_ref().take(length.ok_or("the connection closed")?);
        BYTES_RECEIVED.fetch_add(io::copy(body, &mut io::sink())?, Ordering::Relaxed);
        stream.write_all(b"HTTP/1.1 200 OK\r\ncontent-length: 0\r\n\r\n")?;
    }
}
