//! Machines around one real PostgreSQL. Each has a home of its own, and so a mirror of its own.

#[path = "../../tests/cli/team/server.rs"]
#[allow(dead_code, clippy::unwrap_used, clippy::expect_used, reason = "it is the tests' server")]
mod server;

use std::io::{Write as _, stdout};
use std::process::Command;
use std::time::{Duration, Instant};
use std::{fs, thread};

use serde_json::{Value, json};

use crate::proxy::{Peer, configure};
use crate::{Outcome, Scratch, lodestar, median_micros};
use server::Server;

const MACHINES: usize = 32;
const EVENTS_A_SECOND: usize = 5_000;
const STORED: usize = 1_000_000;

/// What sharing adds to a call, and how long a grant from elsewhere takes.
pub fn calls() -> Outcome {
    // The database gets one core. Agent, proxy, server and mirror share the other.
    pin("1")?;
    let server = database()?;
    pin("0")?;
    let (mut alone, mut shared) = (Peer::governed(configured(false)?)?, machine(&server)?);
    for (label, bytes) in [("100 B", 100), ("4 KiB", 4 << 10)] {
        let (mut before, mut after) = (Vec::new(), Vec::new());
        for _ in 0..8 {
            before.extend(alone.calls(bytes, 0, 2000)?);
            after.extend(shared.calls(bytes, 0, 2000)?);
            run(&shared.scratch, "team sync")?;
        }
        let (before, after) = (median_micros(&before), median_micros(&after));
        writeln!(
            stdout(),
            "p50 of a {label} call: {before:.1} µs alone, {after:.1} µs mirrored, ratio {:.3}",
            after / before
        )?;
    }
    drop((alone, shared));
    pin("0-1")?;
    let (mut runner, laptop, mut times) =
        (machine(&server)?, joined(Scratch::new()?, &server, "approver")?, Vec::new());
    // The runner pinned alice when it was set up, and the laptop is hers.
    for file in ["keys/alice.key", "approvers.json"] {
        let [from, to] =
            [&runner.scratch, &laptop].map(|scratch| scratch.folder.path().join(".lodestar").join(file));
        to.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| fs::copy(from, to))?;
    }
    for round in 0..15 {
        let request = hold(&mut runner, &laptop, round)?;
        let since = Instant::now();
        run(&laptop, &format!("approve grant {request}"))?;
        runner.receive()?;
        times.push(since.elapsed());
        runner.check()?;
    }
    Ok(writeln!(
        stdout(),
        "from starting `approve grant` elsewhere to the result: {:.1} ms",
        median_micros(&times) / 1e3
    )?)
}

/// Many machines at a steady rate, first undisturbed, and then while the database and the mirrors are killed.
pub fn load() -> Outcome {
    let mut server = database()?;
    let mut peers = (0..MACHINES).map(|_| machine(&server)).collect::<Outcome<Vec<_>>>()?;
    for bytes in [100, 4 << 10] {
        let rate = drive(&mut peers, bytes, 10)?;
        let lag = wait_for_all(&server, &peers)?.1.as_secs_f64();
        writeln!(
            stdout(),
            "{MACHINES} machines, {bytes} B results, {rate:.0} events a second: all there {lag:.2} s after the last"
        )?;
    }
    let mirrors =
        peers.iter().map(|peer| Ok(json_of(&peer.scratch, "team status --json")?.get("mirror_pid").cloned()));
    let mirrors: Vec<_> =
        mirrors.collect::<Outcome<Vec<_>>>()?.into_iter().flatten().map(|pid| pid.to_string()).collect();
    thread::scope(|scope| {
        scope.spawn(|| {
            for (index, pid) in mirrors.iter().enumerate() {
                thread::sleep(Duration::from_millis(130));
                let _ = Command::new("sh").args(["-c", "kill -s KILL $0", pid]).status();
                if index % 16 == 8 {
                    server.crash();
                    server.restart();
                }
            }
        });
        drive(&mut peers, 100, 8)
    })?;
    // A proxy starts a new mirror when it next falls quiet.
    thread::sleep(Duration::from_secs(1));
    drive(&mut peers, 100, 1)?;
    let (records, _) = wait_for_all(&server, &peers)?;
    let verified = json_of(&joined(Scratch::new()?, &server, "approver")?, "log verify --json")?;
    let verified = verified.as_array().filter(|logs| logs.len() == MACHINES).ok_or("a log is missing")?;
    Ok(writeln!(
        stdout(),
        "{} mirrors and the database twice killed: {records} events each once, {} chains verify",
        mirrors.len(),
        verified.len()
    )?)
}

/// One sender's rate, and then reading from among a million events.
pub fn scale() -> Outcome {
    let server = database()?;
    for (bytes, calls) in [(4 << 10, 10_000), (100, 20_000)] {
        let mut peer = Peer::governed(configured(false)?)?;
        peer.calls(bytes, 0, calls)?;
        share(&peer.scratch)?;
        run_with(&peer.scratch, &server.url("host"), "team join -c c.json")?;
        let size = || {
            Ok::<f64, Box<dyn std::error::Error>>(server.sql("select pg_database_size('lodestar')").parse()?)
        };
        let (before, events) = (size()?, 2.0 * calls as f64);
        let rate = events / run(&peer.scratch, "team sync --all -c c.json")?.as_secs_f64();
        let each = (size()? - before) / events;
        writeln!(
            stdout(),
            "one sender, {bytes} B results, with beliefs: {rate:.0} events a second, {each:.0} bytes stored each"
        )?;
    }
    server.sql("truncate lodestar.logs, lodestar.events, lodestar.beliefs");
    let (mut runner, laptop) = (machine(&server)?, joined(Scratch::new()?, &server, "approver")?);
    runner.calls(100, 0, 100)?;
    let request = hold(&mut runner, &laptop, 0)?;
    run(&runner.scratch, "team sync")?;
    let session = server.sql("select session from lodestar.logs");
    server.sql(&format!(
        "insert into lodestar.logs (host, genesis, project, session, records, head, signature, updated)
         select host, n, project, md5(n::text), records, head, signature, updated - n * interval '1 minute'
         from lodestar.logs, generate_series(1, {STORED} / 200) n;
         insert into lodestar.events select l.id, seq, left(md5(l.id || name), 16), line, content
         from lodestar.events, lodestar.logs l where l.id <> log;
         insert into lodestar.beliefs select b.project, decode(md5(l.id || encode(belief, 'hex')), 'hex'), l.id, l.id, b.host,
             topic, observed, last_seen, words, body, b.signature from lodestar.beliefs b, lodestar.logs l;
         analyze"
    ));
    writeln!(stdout(), "{} stored:", server.sql("select (select count(*) from lodestar.events) || ' events and ' || count(*) || ' beliefs' from lodestar.beliefs"))?;
    let scans = || {
        // A connection reports what it read as it ends.
        thread::sleep(Duration::from_millis(1200));
        server.sql("select sum(seq_scan) from pg_stat_user_tables where n_live_tup > 1000").parse::<u64>()
    };
    for line in [
        "approve list",
        &format!("report {session}"),
        &format!("why {request}"),
        "log list",
        "memory recall absent --unverified -c c.json",
    ] {
        let (laptop, before) = (joined(configured(true)?, &server, "approver")?, scans()?);
        let millis = run(&laptop, line)?.as_secs_f64() * 1e3;
        writeln!(
            stdout(),
            "  {line:<22.14} {millis:7.1} ms on a new machine, {} table scans",
            scans()? - before
        )?;
    }
    Ok(())
}

fn pin(cores: &str) -> Outcome {
    Ok(Command::new("taskset").args(["-pc", cores, &std::process::id().to_string()]).output().map(drop)?)
}

fn database() -> Outcome<Server> {
    let server = Server::start();
    joined(Scratch::new()?, &server, "owner")?;
    server.grant();
    Ok(server)
}

fn configured(is_shared: bool) -> Outcome<Scratch> {
    let scratch = Scratch::new()?;
    configure(&scratch)?;
    if is_shared {
        share(&scratch)?;
    }
    Ok(scratch)
}

fn share(scratch: &Scratch) -> Outcome {
    let path = scratch.project.join("c.json");
    let mut config: serde_json::Map<_, _> = serde_json::from_slice(&fs::read(&path)?)?;
    config.insert("persistence".into(), json!({"backend": "postgres", "connection_string_env": "TEAM_DB"}));
    Ok(fs::write(path, serde_json::to_vec(&config)?)?)
}

fn joined(scratch: Scratch, server: &Server, role: &str) -> Outcome<Scratch> {
    run_with(&scratch, &server.url(role), "team join --url-env TEAM_DB").map(|_| scratch)
}

fn machine(server: &Server) -> Outcome<Peer> {
    Peer::governed(joined(configured(true)?, server, "host")?)
}

/// Makes a call that is held, and returns its request once the laptop can see it.
fn hold(runner: &mut Peer, laptop: &Scratch, round: usize) -> Outcome<String> {
    runner.send("tools/call", &json!({"name": "push", "arguments": {"round": round}}).to_string())?;
    loop {
        if let Some(request) =
            json_of(laptop, "approve list --json")?.pointer("/0/request_id").and_then(Value::as_str)
        {
            return Ok(request.to_owned());
        }
    }
}

/// Calls each proxy in turn, on a schedule, and returns the events a second that it reached.
fn drive(peers: &mut [Peer], bytes: usize, seconds: usize) -> Outcome<f64> {
    const CALLS_A_TURN: usize = 4;
    let (since, each) = (Instant::now(), 2 * CALLS_A_TURN * peers.len());
    let rounds = (seconds * EVENTS_A_SECOND).div_ceil(each);
    for round in 0..rounds {
        let due = Duration::from_secs_f64((round * each) as f64 / EVENTS_A_SECOND as f64);
        thread::sleep(due.saturating_sub(since.elapsed()));
        peers.iter_mut().try_for_each(|peer| peer.calls(bytes, 0, CALLS_A_TURN).map(drop))?;
    }
    Ok((rounds * each) as f64 / since.elapsed().as_secs_f64())
}

/// Waits until the database has every call and its belief, and exactly as many events as the logs have.
fn wait_for_all(server: &Server, peers: &[Peer]) -> Outcome<(u64, Duration)> {
    let calls: usize = peers.iter().map(|peer| peer.last_id - 2).sum();
    let since = Instant::now();
    while since.elapsed() < Duration::from_secs(120) {
        let sent = "select sum((head::json #>> '{tally,calls}')::int), sum(records) = (select sum(records) from lodestar.cursors) from lodestar.logs where records > 0";
        if server.sql(sent) == format!("{calls}|t") {
            let waited = since.elapsed();
            let stored: u64 = server.sql("select count(*) from lodestar.events").parse()?;
            let records = |peer: &Peer| {
                Ok(json_of(&peer.scratch, "log list --json -l .lodestar/events")?
                    .pointer("/0/records")
                    .and_then(Value::as_u64))
            };
            if peers.iter().map(records).sum::<Outcome<Option<u64>>>()? == Some(stored) {
                return Ok((stored, waited));
            }
        }
        thread::sleep(Duration::from_millis(50));
    }
    Err("the mirrors did not catch up".into())
}

fn json_of(scratch: &Scratch, line: &str) -> Outcome<Value> {
    Ok(serde_json::from_slice(&run_with(scratch, "", line)?)?)
}

fn run(scratch: &Scratch, line: &str) -> Outcome<Duration> {
    let since = Instant::now();
    run_with(scratch, "", line).map(|_| since.elapsed())
}

fn run_with(scratch: &Scratch, connection: &str, line: &str) -> Outcome<Vec<u8>> {
    let output = scratch.command(lodestar()).args(line.split(' ')).env("TEAM_DB", connection).output()?;
    if !output.status.success() {
        return Err(format!("`{line}`: {}", String::from_utf8_lossy(&output.stderr)).into());
    }
    Ok(output.stdout)
}
