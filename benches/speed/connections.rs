//! A large download and an install of many packages, through the broker and directly. The server is on
//! loopback, so no network's delay hides what the broker adds. It needs `curl` and `npm`.

use std::io::{self, BufRead as _, BufReader, Write as _, stdout};
use std::net::{TcpListener, TcpStream};
use std::time::Duration;
use std::{env, fs, thread};

use serde_json::{Map, Value, json};

use super::{Outcome, Scratch, lodestar, median_micros, timed};

const ROUNDS: usize = 5;
const MEGABYTES: usize = 500;
const PACKAGES: usize = 1000;

pub fn run() -> Outcome {
    // To see that it runs, without waiting for it.
    let share = if env::var_os("LODESTAR_BENCH_SMALL").is_some() { 50 } else { 1 };
    let (scratch, listener) = (super::sandbox::lived_in()?, TcpListener::bind("127.0.0.1:0")?);
    let site = format!("http://{}", listener.local_addr()?);
    let (megabytes, packages, own) = (MEGABYTES / share, PACKAGES / share, site.clone());
    thread::spawn(move || {
        for client in listener.incoming().flatten() {
            let site = own.clone();
            thread::spawn(move || serve(&client, &site, megabytes));
        }
    });
    let wanted: Map<_, _> = (0..packages).map(|n| (format!("package-{n}"), Value::from("1.0.0"))).collect();
    fs::write(scratch.project.join("package.json"), json!({"dependencies": wanted}).to_string())?;
    writeln!(stdout(), "{:<28} {:>10} {:>12} {:>7}", "connections", "direct ms", "brokered ms", "ratio")?;
    let download = format!("curl -fsS -o made/file {site}/large");
    row(&scratch, &format!("download of {megabytes} MB"), &download)?;
    let quiet = "--no-audit --no-fund --no-update-notifier --no-package-lock";
    let install =
        format!("cp package.json made; cd made; npm install {quiet} --cache cache --registry {site}");
    row(&scratch, &format!("npm install of {packages} packages"), &install)?;
    row(
        &scratch,
        &format!("{packages} new connections"),
        &format!("curl -fsS -H 'Connection: close' '{site}/p[1-{packages}]'"),
    )
}

/// The brokered time includes the sandbox's start.
fn row(scratch: &Scratch, name: &str, script: &str) -> Outcome {
    let made = scratch.project.join("made");
    let time = |is_confined| -> Outcome<Duration> {
        fs::create_dir(&made)?;
        let mut command = scratch.command(if is_confined { lodestar() } else { "env".into() });
        let took =
            timed(command.args(["guard", "run"].iter().filter(|_| is_confined)).args(["sh", "-c", script]))?;
        Ok(fs::remove_dir_all(&made).map(|()| took)?)
    };
    let rounds: Vec<_> = (0..ROUNDS).map(|_| Ok((time(false)?, time(true)?))).collect::<Outcome<_>>()?;
    let (direct, brokered): (Vec<_>, Vec<_>) = rounds.into_iter().unzip();
    let [direct, brokered] = [direct, brokered].map(|times| median_micros(&times) / 1e3);
    Ok(writeln!(stdout(), "{name:<28} {direct:>10.0} {brokered:>12.0} {:>7.2}", brokered / direct)?)
}

/// A registry in which every package exists, and one large file.
fn serve(mut client: &TcpStream, site: &str, megabytes: usize) -> io::Result<()> {
    client.set_nodelay(true)?;
    let mut lines = BufReader::new(client).lines();
    while let Some(first) = lines.next().transpose()? {
        let headers: Vec<_> =
            lines.by_ref().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
        let name = first.split(' ').nth(1).unwrap_or_default().trim_start_matches('/');
        let (part, times) = match name.strip_suffix(".tgz") {
            _ if name == "large" => (vec![7; 1_000_000], megabytes),
            Some(name) => (super::inspected::package(name)?, 1),
            None => {
                let version = json!({"name": name, "version": "1.0.0", "dist": {"tarball": format!("{site}/{name}.tgz")}});
                (json!({"name": name, "versions": {"1.0.0": version}}).to_string().into_bytes(), 1)
            }
        };
        let then =
            if headers.iter().any(|line| line == "Connection: close") { "close" } else { "keep-alive" };
        let head = format!(
            "HTTP/1.1 200 OK\r\nConnection: {then}\r\nContent-Length: {}\r\n\r\n",
            part.len() * times
        );
        client.write_all(head.as_bytes())?;
        (0..times).try_for_each(|_| client.write_all(&part))?;
    }
    Ok(())
}
