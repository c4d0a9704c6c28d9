//! Many clients at once for a minute, beside a few that never read. It fails if a reply is missing
//! or crossed, or if a log does not verify.

use std::io::{Write as _, stdout};
use std::sync::Barrier;
use std::thread;
use std::time::{Duration, Instant};

use super::caller::{Caller, Era};
use super::{Served, on_stdio};
use crate::{Outcome, Scratch, lodestar, median_micros, memory_of};

const CLIENTS: usize = 200;
const SECONDS: u64 = 60;
/// The result that a client who does not read asks for. No socket's buffers hold it.
const UNREAD: usize = 8 << 20;

pub fn run() -> Outcome {
    let scratch = Scratch::new()?;
    let proxy = Served::proxy(&scratch, on_stdio()?)?;
    let (address, process) = (proxy.address.as_str(), proxy.process.id());
    // One of these shares its session and its server with a quarter of the others.
    let mut stalled = [Caller::connect(address, Era::Legacy)?, Caller::connect(address, Era::Stateless(0))?];
    stalled.iter_mut().try_for_each(|caller| caller.ask(UNREAD).map(drop))?;

    let start = Barrier::new(CLIENTS + 1);
    let (outcomes, memory) = thread::scope(|scope| {
        let start = &start;
        let spawn =
            |number| scope.spawn(move || work(address, number, start).map_err(|error| error.to_string()));
        let clients: Vec<_> = (0..CLIENTS).map(spawn).collect();
        start.wait();
        let memory = [(); 4].map(|()| {
            thread::sleep(Duration::from_secs(SECONDS / 4));
            memory_of(process, "VmRSS")
        });
        (clients.into_iter().map(|client| client.join()).collect::<Vec<_>>(), memory)
    });
    let each = outcomes.into_iter().map(|outcome| Ok(outcome.map_err(|_| "a client panicked")??));
    let each = each.collect::<Outcome<Vec<_>>>()?;
    let fewest = |is_sharing: bool| {
        let kind = each.iter().enumerate().filter(|(number, _)| number.is_multiple_of(4) == is_sharing);
        kind.map(|(_, times)| times.len()).min().unwrap_or(0)
    };
    let (alone, sharing, mut times) = (fewest(false), fewest(true), each.concat());
    times.sort();
    let [slow, slowest] =
        [times.get(times.len() * 99 / 100), times.last()].map(|time| time.copied().unwrap_or_default());
    let median = median_micros(&times) / 1e3;
    writeln!(stdout(), "\n{CLIENTS} clients for {SECONDS} s: {} replies, each its caller's", times.len())?;
    writeln!(stdout(), "  at least {alone} a client, and {sharing} for each that shares a session")?;
    writeln!(stdout(), "  median {median:.1} ms, 99th percentile {slow:.1?}, slowest {slowest:.1?}")?;
    writeln!(stdout(), "  memory each quarter: {}; peak {}", memory.join(", "), memory_of(process, "VmHWM"))?;

    drop(proxy);
    let verified = scratch.command(lodestar()).args(["log", "verify"]).output()?;
    if !verified.status.success() {
        return Err(format!("the logs do not verify: {verified:?}").into());
    }
    Ok(writeln!(stdout(), "  {} logs verify", verified.stdout.split(|&byte| byte == b'\n').count() - 1)?)
}

/// Half are legacy, a quarter stateless by themselves, and a quarter stateless in one session.
fn work(address: &str, number: usize, start: &Barrier) -> Outcome<Vec<Duration>> {
    start.wait();
    let end = Instant::now() + Duration::from_secs(SECONDS);
    let era = match number % 4 {
        0 => Era::Stateless(0),
        1 => Era::Stateless(number),
        _ => Era::Legacy,
    };
    let mut caller = Caller::connect(address, era)?;
    std::iter::from_fn(|| (Instant::now() < end).then(|| caller.read(100))).collect()
}
