//! Requests that the broker reads and lends a credential to, beside a direct connection and mitmproxy. It needs
//! curl, Node and npm, and `mitmdump` on `PATH` for the last column.

use std::io::{Write as _, stdout};
use std::net::{TcpListener, TcpStream};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::time::{Duration, Instant};
use std::{env, fs};

use lodestar::internals::Group;
use serde_json::{Map, Value, json};

use super::{Outcome, Scratch, lodestar, median_micros, timed};

#[path = "../../tests/cli/effects/site.rs"]
#[expect(dead_code, clippy::unwrap_used, reason = "it is the tests' server")]
pub mod site;
use site::{Answer, Authority, Site};

const ROUNDS: usize = 5;
const SYSTEM_ROOTS: &str = "/etc/ssl/certs/ca-certificates.crt";
const TOKEN: &str = "made-up-credential";

/// A registry on loopback, a user who is logged in to it, and mitmproxy if it is installed.
struct Bench {
    scratch: Scratch,
    authority: Authority,
    origin: String,
    mitmproxy: Option<(Group, u16)>,
}

/// `LODESTAR_BENCH_SMALL` shrinks each job a hundredfold.
pub fn run() -> Outcome {
    let scale = if env::var_os("LODESTAR_BENCH_SMALL").is_some() { 100 } else { 1 };
    let (requests, packages, megabytes) = (2000 / scale, 1000 / scale, 500 / scale);
    let bench = Bench::new()?;
    let curl = format!("curl -sSf -H \"Authorization: Bearer $TOKEN\" {}", bench.origin);
    let versions: Map<_, _> = (0..packages).map(|number| (format!("p{number}"), "1.0.0".into())).collect();
    fs::write(bench.scratch.project.join("package.json"), json!({"dependencies": versions}).to_string())?;
    let jobs = [
        (format!("{requests} requests, one connection"), format!("{curl}/small?[1-{requests}]")),
        (
            format!("{} connections", requests / 10),
            format!("{curl}/small?[1-{}] -H 'Connection: close'", requests / 10),
        ),
        (format!("{megabytes} MB downloaded"), format!("{curl}/large?[1-{}]", megabytes / 5)),
        (
            format!("{packages} packages installed"),
            "npm install --no-audit --no-package-lock --fetch-retries 0 --cache cache".into(),
        ),
    ];
    let columns = ["direct ms", "broker ms", "× direct", "mitmproxy ms", "of what it adds"];
    writeln!(stdout(), "{:<32}{}", "inspected", columns.map(|name| format!("{name:>17}")).concat())?;
    for (name, script) in jobs {
        let mut times = [const { Vec::new() }; 3];
        for _ in 0..ROUNDS {
            for (times, command) in times.iter_mut().zip(bench.ways()?) {
                times.extend(command.map(|command| bench.time(command, &script)).transpose()?);
            }
        }
        let [direct, broker, other] = times.map(|times| median_micros(&times) / 1e3);
        let figures = [direct, broker, broker / direct, other, (broker - direct) / (other - direct)];
        writeln!(stdout(), "{name:<32}{}", figures.map(|figure| format!("{figure:>17.2}")).concat())?;
    }
    Ok(())
}

impl Bench {
    fn new() -> Outcome<Self> {
        let scratch = Scratch::new()?;
        let (home, authority) = (scratch.folder.path(), Authority::new(scratch.folder.path()));
        let large: Arc<Vec<u8>> = Arc::new((0..5_000_000).map(|_| rand::random()).collect());
        let site = Site::tls(&authority, move |seen| match seen.target.trim_start_matches('/') {
            _ if !seen.header("authorization").ends_with(TOKEN) => Answer::new(401, ""),
            path if path.starts_with("small") => Answer::json(200, &json!({"text": "a".repeat(1000)})),
            path if path.starts_with("large") => Answer::new(200, large.to_vec()),
            path if let Some(name) = path.strip_suffix(".tgz") => {
                Answer::new(200, package(name).unwrap_or_default())
            }
            name => Answer::json(200, &record(name, seen.header("host"))),
        });
        let place = format!("//localhost:{}", site.port);
        fs::write(
            home.join(".npmrc"),
            format!("registry=https:{place}\nupdate-notifier=false\n{place}/:_authToken={TOKEN}"),
        )?;
        let mut bench = Self { scratch, authority, origin: format!("https:{place}"), mitmproxy: None };
        bench.mitmproxy = bench.start_mitmproxy()?;
        Ok(bench)
    }

    fn start_mitmproxy(&self) -> Outcome<Option<(Group, u16)>> {
        let port = TcpListener::bind("127.0.0.1:0")?.local_addr()?.port();
        let mut command = self.scratch.command("mitmdump");
        command.args([
            "-q",
            "--listen-host",
            "127.0.0.1",
            "-p",
            &port.to_string(),
            "--set",
            "stream_large_bodies=1m",
        ]);
        command.args(["--set", &format!("ssl_verify_upstream_trusted_ca={}", self.authority.file.display())]);
        let Ok(mut started) = Group::spawn(command.stdout(Stdio::null())) else { return Ok(None) };
        let since = Instant::now();
        while !self.mitmproxy_root().exists() || TcpStream::connect(("127.0.0.1", port)).is_err() {
            if started.status().is_some() || since.elapsed() > Duration::from_secs(60) {
                return Err("mitmdump did not start".into());
            }
            std::thread::sleep(Duration::from_millis(50));
        }
        Ok(Some((started, port)))
    }

    fn mitmproxy_root(&self) -> PathBuf {
        self.scratch.folder.path().join(".mitmproxy/mitmproxy-ca-cert.pem")
    }

    /// What starts a program directly, in a sandbox, and behind mitmproxy.
    fn ways(&self) -> Outcome<[Option<Command>; 3]> {
        // curl parses its roots for each connection, so every way has the system's, as a user would.
        let trusting = |program: &Path, root: &Path| -> Outcome<Command> {
            let (mut command, all) = (self.scratch.command(program), root.with_extension("all"));
            fs::write(&all, [fs::read(root)?, fs::read(SYSTEM_ROOTS)?].concat())?;
            command.envs(["CURL_CA_BUNDLE", "npm_config_cafile"].map(|name| (name, &all)));
            Ok(command)
        };
        let (mut direct, mut confined) =
            (trusting("env".as_ref(), &self.authority.file)?, trusting(&lodestar(), &self.authority.file)?);
        direct.env("TOKEN", TOKEN);
        confined.args(["guard", "run", "-s", "--", "env", "TOKEN=lodestar-stand-in"]);
        let proxied = self.mitmproxy.as_ref().map(|(_, port)| -> Outcome<Command> {
            let mut command = trusting("env".as_ref(), &self.mitmproxy_root())?;
            command.env("TOKEN", TOKEN).env("https_proxy", format!("http://127.0.0.1:{port}"));
            Ok(command)
        });
        Ok([Some(direct), Some(confined), proxied.transpose()?])
    }

    /// Timed from inside, since a conversation's sandbox is running already.
    fn time(&self, mut command: Command, script: &str) -> Outcome<Duration> {
        let script = format!(
            "rm -rf node_modules cache; start=$(date +%s%N); {script} > /dev/null; echo $(($(date +%s%N) - start)) > took"
        );
        timed(command.args(["sh", "-efc", &script]))?;
        Ok(Duration::from_nanos(fs::read_to_string(self.scratch.project.join("took"))?.trim().parse()?))
    }
}

fn record(name: &str, host: &str) -> Value {
    let version =
        json!({"name": name, "version": "1.0.0", "dist": {"tarball": format!("https://{host}/{name}.tgz")}});
    json!({"name": name, "dist-tags": {"latest": "1.0.0"}, "versions": {"1.0.0": version}})
}

/// A manifest, and ten files of 2 kB.
pub fn package(name: &str) -> std::io::Result<Vec<u8>> {
    let mut archive =
        tar::Builder::new(flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::none()));
    let files = (0..10).map(|number| (format!("{number}.js"), "// a line\n".repeat(200)));
    for (file, text) in
        files.chain([("package.json".into(), json!({"name": name, "version": "1.0.0"}).to_string())])
    {
        let mut header = tar::Header::new_ustar();
        header.set_size(text.len() as u64);
        header.set_mode(0o644);
        archive.append_data(&mut header, format!("package/{file}"), text.as_bytes())?;
    }
    archive.into_inner()?.finish()
}
