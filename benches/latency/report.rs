//! Reading a long session, beside `sha256sum` over the same files.

use std::io::{BufRead as _, BufReader, Read as _, Write as _, stdout};
use std::net::TcpStream;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use lodestar::core::config::{Project, Setup};
use lodestar::core::home::Home;
use lodestar::core::json::Json;
use lodestar::core::log::Place;
use lodestar::core::model::{Call, SessionId, Status};
use lodestar::core::session::{Session, Verdict};
use serde_json::json;

use crate::{Outcome, Scratch, lodestar, median_micros};

pub fn run() -> Outcome {
    for (calls, result_bytes) in [(20_000, 4096), (100_000, 100)] {
        let scratch = Scratch::new()?;
        let place = record(&scratch, calls, result_bytes)?;
        writeln!(
            stdout(),
            "{calls} calls, {result_bytes} B results{:>12}{:>12}{:>8}",
            "ms",
            "sha256sum",
            "ratio"
        )?;
        let mut hash = scratch.command("sha256sum");
        hash.args([place.records(), place.content()].iter().filter(|file| file.exists()));
        for line in ["log verify", "report", "report -o report.html"] {
            let (mut own, mut floor) = (Vec::new(), Vec::new());
            for _ in 0..3 {
                own.push(time(scratch.command(lodestar()).args(line.split(' ')))?);
                floor.push(time(&mut hash)?);
            }
            let [own, floor] = [own, floor].map(|times| median_micros(&times) / 1e3);
            writeln!(stdout(), "  {line:26}{own:12.0}{floor:12.0}{:8.2}", own / floor)?;
        }
        writeln!(
            stdout(),
            "  the HTML report is {} kB",
            scratch.project.join("report.html").metadata()?.len() / 1000
        )?;
        dashboard(&scratch)?;
    }
    Ok(())
}

/// One call in fifty is denied.
pub fn record(scratch: &Scratch, calls: usize, result_bytes: usize) -> Outcome<Place> {
    let user = scratch.folder.path();
    let home = Home::new(&user.join(".lodestar"), user);
    let setup = Setup::builtin(home.clone(), Project::around(&scratch.project.canonicalize()?, &home));
    let mut session = Session::open(setup, SessionId::lossy("long"), "bench")?;
    for n in 0..calls {
        let path = if n % 50 == 49 { "~/.ssh/id_ed25519".to_owned() } else { format!("src/module_{n}.rs") };
        let text = format!("{n} {}", "let x = \"word\";\n".repeat(result_bytes / 16));
        let result = Json::of(&json!({"content": [{"type": "text", "text": text}]}))?;
        if let Verdict::Permit(permit) =
            session.propose(Call::new("builtin.read".into(), Json::of(&json!({"path": path}))?))
        {
            drop(session.complete(permit.spend().1, Status::Success, Some(result.node())));
        }
    }
    let place = session.place().clone();
    session.close();
    Ok(place)
}

fn time(command: &mut Command) -> Outcome<Duration> {
    let start = Instant::now();
    let output = command.output()?;
    if output.status.success() { Ok(start.elapsed()) } else { Err(format!("{command:?} failed").into()) }
}

/// Asks for what the page asks for, as it does.
fn dashboard(scratch: &Scratch) -> Outcome {
    let mut view = scratch.command(lodestar());
    let mut view = view.args(["view", "--port", "0"]).stdout(Stdio::piped()).stderr(Stdio::null()).spawn()?;
    let url: url::Url = BufReader::new(view.stdout.take().ok_or("no stdout")?)
        .lines()
        .next()
        .ok_or("no address")??
        .parse()?;
    let (host, token) = (url.authority(), url.query().unwrap_or_default());
    let get = |path: &str| -> Outcome<String> {
        let (mut stream, mut response) = (TcpStream::connect(host)?, String::new());
        stream.write_all(format!("GET {path}?{token} HTTP/1.0\r\nHost: {host}\r\n\r\n").as_bytes())?;
        stream.read_to_string(&mut response)?;
        Ok(response)
    };
    let panels = format!("/api/sessions/{}/panels", url.fragment().unwrap_or_default());
    let start = Instant::now();
    for path in ["/", "/api/overview", &panels] {
        get(path)?;
    }
    let first = start.elapsed();
    while !get(&panels)?.contains(r#""progress":null"#) {}
    let verified = start.elapsed();
    let status = std::fs::read_to_string(format!("/proc/{}/status", view.id())).unwrap_or_default();
    let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).unwrap_or("?").trim();
    view.kill().and_then(|()| view.wait())?;
    Ok(writeln!(
        stdout(),
        "  dashboard: first page {first:.0?}, verdict {verified:.1?}, peak memory {peak}\n"
    )?)
}
