//! A 500 MB clone over HTTPS with the user's credential, through the broker and directly, and the broker's memory.

use std::io::{Write as _, stdout};
use std::process::Command;
use std::time::Duration;
use std::{env, fs};

use super::inspected::site::{self, Answer, Authority, Site};
use super::{Outcome, Scratch, lodestar, median_micros, memory_of, timed};

#[path = "../../tests/cli/git/backend.rs"]
#[expect(clippy::unwrap_used, reason = "it is the tests' server")]
mod backend;

const ROUNDS: usize = 3;
/// Timed from inside, since a conversation's sandbox is running already.
const CLONE: &str = "rm -rf copy; start=$(date +%s%N); git clone -q --bare $(git remote get-url origin) copy
                     echo $(($(date +%s%N) - start)) > took";

/// `LODESTAR_BENCH_SMALL` shrinks it a hundredfold.
pub fn run() -> Outcome {
    let megabytes = if env::var_os("LODESTAR_BENCH_SMALL").is_some() { 5 } else { 500 };
    let scratch = Scratch::new()?;
    let (served, authority) = (scratch.folder.path().to_owned(), Authority::new(scratch.folder.path()));
    let site = Site::tls(&authority, move |seen| match seen.header("authorization") {
        "" => Answer::new(401, "").with("WWW-Authenticate", "Basic"),
        _ => backend::answer(&served, seen),
    });
    let place = format!("localhost:{}", site.port);
    let prepare = format!(
        "git init -q; git remote add origin https://{place}/large/.git; git config --global credential.helper store
         echo https://alice:made-up-credential@{place} > ~/.git-credentials; git init -q ~/large; cd ~/large
         head -c {megabytes}000000 /dev/urandom | split -b 1000000; git config core.compression 0; git add .
         git -c user.name=a -c user.email=a@localhost commit -qm Large; git repack -qad --window=0"
    );
    timed(scratch.command("sh").args(["-ec", &prepare]))?;

    let (mut times, mut memory) = ([const { Vec::new() }; 2], String::new());
    let mut time = |command: &mut Command| -> Outcome<Duration> {
        let mut child = command.args(["sh", "-ec", CLONE]).env("GIT_SSL_CAINFO", &authority.file).spawn()?;
        let status = loop {
            let peak = memory_of(child.id(), "VmHWM");
            match child.try_wait()? {
                Some(status) => break status,
                None if peak != "unknown" => memory = peak,
                None => {}
            }
            std::thread::sleep(Duration::from_millis(20));
        };
        let took = status.success().then(|| fs::read_to_string(scratch.project.join("took")));
        Ok(Duration::from_nanos(took.ok_or("the clone failed")??.trim().parse()?))
    };
    for _ in 0..ROUNDS {
        times[0].push(time(&mut scratch.command("env"))?);
        times[1].push(time(scratch.command(lodestar()).args(["guard", "run", "-s", "--"]))?);
    }
    let [direct, broker] = times.map(|times| median_micros(&times) / 1e6);
    let figures = format!("direct {direct:.2} s, broker {broker:.2} s, {:.2} times", broker / direct);
    Ok(writeln!(stdout(), "clone, {megabytes} MB: {figures}; the broker's memory peaked at {memory}")?)
}
