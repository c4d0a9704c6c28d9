//! What a door adds to a call. Each module times one door beside its floor, in turns within one run,
//! so the ratios hold on a busy machine.
//!
//!     taskset -c 0 cargo bench --bench latency [-- MODULE]

mod echo;
mod export;
mod harness;
mod hook;
mod listen;
mod policy;
mod proxy;
mod report;
mod sandbox;
mod team;
mod work;

use std::error::Error;
use std::path::PathBuf;
use std::process::Command;
use std::time::Duration;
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
    ("report", report::run),
    ("export", export::run),
    ("sandbox", sandbox::run),
    ("team-calls", team::calls),
    ("team-load", team::load),
    ("team-scale", team::scale),
    ("harness", harness::run),
    ("work", work::run),
];

fn main() -> Outcome {
    let chosen = env::args().skip(1).find(|arg| !arg.starts_with("--"));
    match chosen.as_deref() {
        Some(echo::MODE) => return echo::serve(),
        Some(mode @ (bare::ECHO | bare::TO_PIPE | bare::TO_HTTP)) => return bare::serve(mode),
        _ => {}
    }
    let mut modules = MODULES.iter().filter(|(name, _)| chosen.as_ref().is_none_or(|chosen| chosen == name));
    modules.try_for_each(|(_, run)| run())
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

/// A line of what Linux says of a process's memory, such as `VmHWM`.
fn memory_of(process: u32, field: &str) -> String {
    let status = fs::read_to_string(format!("/proc/{process}/status")).unwrap_or_default();
    let size = status.lines().find_map(|line| line.strip_prefix(field)?.strip_prefix(':'));
    size.unwrap_or("unknown").trim().to_owned()
}

fn median_micros(times: &[Duration]) -> f64 {
    let mut sorted = times.to_vec();
    sorted.sort();
    sorted.get(sorted.len() / 2).map_or(f64::NAN, |time| time.as_secs_f64() * 1e6)
}
