//! Which process a report came from. An agent's own command can start a hook too, and what it
//! reports must not pass for the client's word.

use std::collections::HashSet;

use serde::{Deserialize, Serialize};

/// How many shells a client may put between itself and the hook that it starts.
const MAX_SHELLS: usize = 3;

/// A process. Its start time tells it from a later one with the same number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Process {
    pub pid: u32,
    pub started: u64,
}

impl Process {
    /// `None` on a system without `/proc`.
    pub fn of(pid: u32) -> Option<Self> {
        Some(Self { pid, started: Status::of(pid)?.started })
    }

    /// The process that started this one, past any shell whose `-c` text has `words` in it.
    pub fn starter(words: &str) -> Option<Self> {
        let mut pid = std::os::unix::process::parent_id();
        for _ in 0..MAX_SHELLS {
            if is_shell_running(pid, words) {
                pid = Status::of(pid)?.parent;
            }
        }
        Self::of(pid)
    }

    /// The program that this one serves: its nearest ancestor that is no launcher, such as a shell or
    /// `npx`, with one of `commands` in its own command line. Without `/proc` it is taken to be the
    /// leader of the process group, which launchers pass on, or else the parent.
    pub fn client(commands: &[&str]) -> Self {
        let parent = std::os::unix::process::parent_id();
        let is_launcher = |process: &Self| {
            let line = read(process.pid, "cmdline").unwrap_or_default().replace('\0', " ");
            commands.iter().any(|command| line.contains(command))
        };
        let mut ancestors = std::iter::successors(Self::of(parent), |process| process.parent());
        ancestors.find(|process| !is_launcher(process)).unwrap_or_else(|| {
            let group = rustix::process::getpgrp().as_raw_nonzero().get().unsigned_abs();
            Self { pid: if group == std::process::id() { parent } else { group }, started: 0 }
        })
    }

    /// The processes in the session that `leader` leads, and all that descend from those.
    pub fn family(leader: u32) -> Vec<u32> {
        let numbers = std::fs::read_dir("/proc").into_iter().flatten().flatten();
        let numbers = numbers.filter_map(|entry| entry.file_name().to_str()?.parse().ok());
        let mut others: Vec<_> = numbers.filter_map(|pid| Some((pid, Status::of(pid)?))).collect();
        let mut family = HashSet::new();
        loop {
            let is_kin = |(_, it): &mut (u32, Status)| it.session == leader || family.contains(&it.parent);
            let kin: Vec<_> = others.extract_if(.., is_kin).map(|(pid, _)| pid).collect();
            if kin.is_empty() {
                return family.into_iter().collect();
            }
            family.extend(kin);
        }
    }

    /// The number of the process that started its session, which a job keeps when that has ended.
    pub fn session(self) -> Option<u32> {
        Some(Status::of(self.pid)?.session)
    }

    /// Its command line. It is empty if that cannot be read.
    pub fn words(self) -> Vec<String> {
        read(self.pid, "cmdline").unwrap_or_default().split_terminator('\0').map(str::to_owned).collect()
    }

    /// Whether any process has this number, on any system.
    pub fn exists(pid: u32) -> bool {
        let pid = i32::try_from(pid).ok().and_then(rustix::process::Pid::from_raw);
        pid.is_some_and(|pid| rustix::process::test_kill_process(pid) != Err(rustix::io::Errno::SRCH))
    }

    /// The outermost of the shells that [`Process::starter`] would pass, or else this process.
    pub fn with_shells(self, words: &str) -> Self {
        let shell = |process: &Self| process.parent().filter(|parent| is_shell_running(parent.pid, words));
        std::iter::successors(Some(self), shell).take(MAX_SHELLS + 1).last().unwrap_or(self)
    }

    /// `None` once this process has ended.
    pub fn parent(self) -> Option<Self> {
        Self::of(
            Status::of(self.pid).filter(|status| status.started == self.started && !status.is_zombie)?.parent,
        )
    }

    /// Numbers rise within the hundredth of a second that a start time stands for.
    pub fn is_younger_than(self, other: Self) -> bool {
        (self.started, self.pid) > (other.started, other.pid)
    }

    pub fn this() -> Self {
        let pid = std::process::id();
        Self { pid, started: Status::of(pid).map_or(0, |status| status.started) }
    }

    pub fn is_alive(self) -> bool {
        Status::of(self.pid).is_some_and(|status| status.started == self.started && !status.is_zombie)
    }
}

struct Status {
    is_zombie: bool,
    parent: u32,
    session: u32,
    started: u64,
}

impl Status {
    fn of(pid: u32) -> Option<Self> {
        let stat = read(pid, "stat")?;
        // The program's name comes before these, in brackets, and may hold anything.
        let fields: Vec<_> = stat.rsplit_once(')')?.1.split_whitespace().collect();
        Some(Self {
            is_zombie: *fields.first()? == "Z",
            parent: fields.get(1)?.parse().ok()?,
            session: fields.get(3)?.parse().ok()?,
            started: fields.get(19)?.parse().ok()?,
        })
    }
}

fn is_shell_running(pid: u32, words: &str) -> bool {
    let line = read(pid, "cmdline").unwrap_or_default();
    let mut arguments = line.split('\0');
    arguments.next().is_some_and(|program| program.ends_with("sh"))
        && arguments.any(|argument| argument.contains(words))
}

fn read(pid: u32, file: &str) -> Option<String> {
    let bytes = std::fs::read(format!("/proc/{pid}/{file}")).ok()?;
    Some(String::from_utf8_lossy(&bytes).into_owned())
}
