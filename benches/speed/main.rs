//! Every feature, through each interface that users call. A module times one beside its floor, in turns
//! within one run, so the ratios hold on a busy machine.
//!
//!     taskset -c 0 cargo bench [-- MODULE]

mod clone;
mod connections;
mod conversation;
mod corpus;
mod echo;
mod export;
mod harness;
mod hook;
mod idle;
mod inspected;
mod library;
mod listen;
mod memory;
mod packs;
mod page;
mod policy;
mod provenance;
mod proxy;
mod reading;
mod sandbox;
mod scan;
mod session;
mod shapes;
mod team;
mod undo;
mod view;
mod work;

use std::error::Error;
use std::path::PathBuf;
use std::process::Command;
use std::time::{Duration, Instant};
use std::{env, fs};

use listen::bare;

type Outcome<T = ()> = Result<T, Box<dyn Error>>;
type Module = fn() -> Outcome;

const MODULES: &[(&str, Module)] = &[
    ("proxy", proxy::run),
    ("listen", listen::run),
    ("listen-load", listen::load::run),
    ("policy", policy::run),
    ("hook", hook::run),
    ("packs", packs::run),
    ("library", library::run),
    ("scan", scan::run),
    ("shapes", shapes::run),
    ("provenance", provenance::run),
    ("long-session", reading::long),
    ("many-sessions", reading::many),
    ("view", view::run),
    ("page", page::run),
    ("idle", idle::run),
    ("memory", memory::run),
    ("export", export::run),
    ("sandbox", sandbox::run),
    ("connections", connections::run),
    ("conversation", conversation::run),
    ("session", session::run),
    ("inspected", inspected::run),
    ("clone", clone::run),
    ("team-calls", team::calls),
    ("team-load", team::load),
    ("team-scale", team::scale),
    ("undo", undo::run),
    ("harness", harness::run),
    ("work", work::run),
];

fn main() -> Outcome {
    let chosen = env::args().skip(1).find(|arg| !arg.starts_with("--"));
    match chosen.as_deref() {
        Some(echo::MODE) => return echo::serve(),
        Some(mode @ (bare::ECHO | bare::TO_PIPE | bare::TO_HTTP)) => return bare::serve(mode),
        Some("false-alarms") => return scan::false_alarms(),
        _ => {}
    }
    let Some(chosen) = chosen else { return MODULES.iter().try_for_each(|(_, run)| run()) };
    let names = || MODULES.iter().map(|(name, _)| *name).collect::<Vec<_>>().join(", ");
    let module = MODULES.iter().find(|(name, _)| *name == chosen);
    module.ok_or_else(|| format!("name one of {}", names()))?.1()
}

/// The binary to time: this build's, or the one that `LODESTAR_BENCH_BINARY` names.
fn lodestar() -> PathBuf {
    env::var_os("LODESTAR_BENCH_BINARY").unwrap_or_else(|| env!("CARGO_BIN_EXE_lodestar").into()).into()
}

/// A fresh home and project, on the same disk as the build.
struct Scratch {
    folder: tempfile::TempDir,
    project: PathBuf,
}

impl Scratch {
    fn new() -> Outcome<Self> {
        let folder = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR"))?;
        let project = folder.path().join("app");
        fs::create_dir_all(project.join(".git"))?;
        Ok(Self { folder, project })
    }

    fn command(&self, program: impl AsRef<std::ffi::OsStr>) -> Command {
        let mut command = Command::new(program);
        command.current_dir(&self.project).env_clear().env("HOME", self.folder.path());
        command.envs(env::var_os("PATH").map(|path| ("PATH", path)));
        command
    }
}

/// A whole run of a command, which must succeed.
fn timed(command: &mut Command) -> Outcome<Duration> {
    let (since, output) = (Instant::now(), command.output()?);
    if output.status.success() {
        return Ok(since.elapsed());
    }
    Err(format!("{command:?}: {}", String::from_utf8_lossy(&output.stderr)).into())
}

/// A line of what Linux says of a process's memory, such as `VmHWM`.
fn memory_of(process: u32, field: &str) -> String {
    let status = fs::read_to_string(format!("/proc/{process}/status")).unwrap_or_default();
    let size = status.lines().find_map(|line| line.strip_prefix(field)?.strip_prefix(':'));
    size.unwrap_or("unknown").trim().to_owned()
}

/// The median of the last tenth of the times, over that of the first.
fn growth(times: &[Duration]) -> f64 {
    let tenths: Vec<_> = times.chunks(times.len() / 10).map(median_micros).collect();
    tenths.last().zip(tenths.first()).map_or(f64::NAN, |(last, first)| last / first)
}

fn median_micros(times: &[Duration]) -> f64 {
    let mut sorted = times.to_vec();
    sorted.sort();
    sorted.get(sorted.len() / 2).map_or(f64::NAN, |time| time.as_secs_f64() * 1e6)
}
