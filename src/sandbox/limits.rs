//! How much of the machine one sandbox may take.

use std::fs;
use std::num::NonZeroU32;
use std::path::Path;

use rustix::process::{Resource, getrlimit};

use crate::core::config::{Setup, Size};
use crate::core::log::event::Limits;

const USUAL_PROCESSES: u64 = 2048;
/// A JVM or a browser has dozens of threads in each process, so threads have a limit of their own.
const THREADS_PER_PROCESS: u64 = 32;
const FEWEST_THREADS: u64 = 1024;
const MOST_THREADS: u64 = 16_384;

/// What the config says.
#[derive(Clone, Copy, Debug, Default)]
pub struct Wanted {
    processes: Option<NonZeroU32>,
    memory: Option<Size>,
}

impl Wanted {
    pub fn of(setup: &Setup) -> Self {
        Self { processes: setup.config.sandbox.max_processes, memory: setup.config.sandbox.max_memory }
    }

    /// Where it says nothing, a share of what this machine has.
    pub fn or_usual(self) -> Limits {
        let users = getrlimit(Resource::Nproc).current.map(|limit| limit.saturating_mul(2));
        let kernels =
            ["threads-max", "pid_max"].map(|name| number_in(&Path::new("/proc/sys/kernel").join(name)));
        let share = kernels.into_iter().chain([users]).flatten().min().map_or(MOST_THREADS, |all| all / 3);
        let processes = self.processes.map_or(USUAL_PROCESSES.min(share / 2), |limit| limit.get().into());
        let threads = (processes * THREADS_PER_PROCESS).clamp(FEWEST_THREADS, MOST_THREADS).min(share);
        Limits {
            processes,
            threads: threads.max(2 * processes),
            memory: self.memory.map_or_else(|| usable_memory() / 4 * 3, Size::bytes),
            kernel_threads: None,
        }
    }
}

/// The machine's, or less in a container or a service that has a limit.
fn usable_memory() -> u64 {
    let own = fs::read_to_string("/proc/self/cgroup").unwrap_or_default();
    let of_groups = own.lines().filter_map(|line| match line.split_once(':')?.1.split_once(":/")? {
        ("", group) => Some((Path::new("/sys/fs/cgroup"), group, "memory.max")),
        ("memory", group) => Some((Path::new("/sys/fs/cgroup/memory"), group, "memory.limit_in_bytes")),
        _ => None,
    });
    let of_groups = of_groups.flat_map(|(root, group, file)| {
        Path::new(group).ancestors().filter_map(move |group| number_in(&root.join(group).join(file)))
    });
    let of_machine = Figures::read("/proc/meminfo").map(|machine| machine.bytes(&["MemTotal"]));
    of_groups.chain(of_machine).min().unwrap_or(u64::MAX)
}

fn number_in(path: &Path) -> Option<u64> {
    fs::read_to_string(path).ok()?.trim().parse().ok()
}

/// A file of `/proc` whose lines are a name, a colon and a value.
pub struct Figures(String);

impl Figures {
    pub fn read(path: &str) -> Option<Self> {
        fs::read(path).ok().map(|bytes| Self(String::from_utf8_lossy(&bytes).into_owned()))
    }

    pub fn text(&self, name: &str) -> &str {
        self.0.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(':')).unwrap_or_default().trim()
    }

    pub fn number(&self, name: &str) -> u64 {
        self.text(name).split_whitespace().next().and_then(|word| word.parse().ok()).unwrap_or(0)
    }

    /// The sum of some sizes, which the kernel gives in KiB.
    pub fn bytes(&self, names: &[&str]) -> u64 {
        names.iter().map(|name| self.number(name) << 10).sum()
    }
}
