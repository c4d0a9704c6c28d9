//! Keeping a runaway command from taking the machine down.
//!
//! Most users cannot make a cgroup, a limit on address space breaks every runtime that reserves much of it,
//! and the kernel's limit on processes counts threads and spares root. So the sandbox's first process, which
//! nothing inside can stop or kill, watches what is really used and kills the command that is past a limit.
//! For the moment between two looks, the kernel refuses threads past a higher number, and if memory runs
//! out it prefers to kill a command.

use std::fs::{self, File};
use std::io::{self, Write as _};
use std::os::fd::{AsFd as _, OwnedFd};
use std::os::unix::fs::{FileExt as _, MetadataExt as _, OpenOptionsExt as _};
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::fs::fstatvfs;
use rustix::process::{self, Pid, Resource, Rlimit, Signal};

use super::usage::{self, Process, Segment};
use super::{Step as _, reopen, sys};
use crate::core::log::event::Limits;
use crate::core::util::text::{count, one_line, size};
use crate::sandbox::limits::Figures;

/// The next look comes before anything that grows this fast could reach a limit.
const BYTES_A_MILLISECOND: u64 = 8 << 20;
const PROCESSES_A_MILLISECOND: u64 = 20;
const SHORTEST_PAUSE_MS: u64 = 10;
const LONGEST_PAUSE_MS: u64 = 100;
/// What has been killed takes time to give its memory back, and until then another would be blamed.
const LONGEST_DEATH: Duration = Duration::from_secs(10);
/// How long an exact measure, which is slow, serves to correct the rough one.
const EXACT_FOR: Duration = Duration::from_secs(2);
/// Where memory runs out, a command counts as holding half of the machine's more than it does.
const FIRST_TO_GO: i32 = 500;
/// The kernel's record of a file in memory.
const BYTES_A_FILE: u64 = 1024;
/// From this version each process namespace has its own `pid_max`. Before, root would set the machine's.
const OWN_PID_MAX: [u32; 2] = [6, 14];

pub struct Limiter {
    limits: Limits,
    /// This process's `oom_score_adj`, which a command inherits, and its usual value.
    score: Option<(File, i32)>,
    /// The file system of the private folders.
    private: Option<OwnedFd>,
    was_full: bool,
    next: Instant,
    dying: (Vec<u64>, Instant),
    /// By how much the rough measure of memory was too high, and when.
    excess: (u64, Instant),
}

/// A limit was met.
pub struct Notice {
    /// The processes that were killed for it.
    killed: Vec<u64>,
    /// Whether no one command is known to be the cause.
    is_for_all: bool,
    pub text: String,
    /// Where their errors went.
    errors: Option<File>,
}

#[derive(Clone, Copy, PartialEq)]
enum Met {
    Processes,
    Threads,
    Memory,
    /// Other programs have left less than the limit.
    MachineMemory,
}

/// The options of the private folders' file system. Killing a command frees no file, so files get only half.
pub fn private_room(limits: &Limits) -> io::Result<std::ffi::CString> {
    let bytes = (limits.memory / 2).max(16 << 20);
    Ok(std::ffi::CString::new(format!("size={bytes},nr_inodes={}", bytes / BYTES_A_FILE / 2))?)
}

impl Limiter {
    /// For the first process, while it has its privileges and the machine's `/proc`.
    pub fn new(limits: Limits) -> io::Result<Self> {
        let ceiling = limits.threads + limits.threads / 4;
        let is_capped = limit_threads(ceiling)? || limit_ids(ceiling);
        let path = "/proc/self/oom_score_adj";
        let usual = fs::read_to_string(path).ok().and_then(|text| text.trim().parse().ok());
        let now = Instant::now();
        Ok(Self {
            limits: Limits { kernel_threads: is_capped.then_some(ceiling), ..limits },
            score: reopen::apart(path.as_ref(), true).ok().zip(usual),
            private: None,
            was_full: false,
            next: now + Duration::from_millis(SHORTEST_PAUSE_MS),
            dying: (Vec::new(), now),
            excess: (0, now),
        })
    }

    /// Returns the limits in force, once it has tried that it can see all that counts. `private` is any of
    /// the private folders.
    pub fn watch(&mut self, private: OwnedFd) -> io::Result<Limits> {
        fstatvfs(&private).step("measure the private folders")?;
        let is_measured = Process::of(1).is_some_and(|own| own.private > 0);
        is_measured.then_some(()).ok_or("/proc does not give it").step("measure memory")?;
        self.private = Some(private);
        Ok(self.limits)
    }

    /// Has the kernel, if memory runs out, kill what `start` starts before this process or the user's others.
    pub fn starting<T>(&self, start: impl FnOnce() -> T) -> T {
        let set = |more: i32| {
            if let Some((file, usual)) = &self.score {
                let _ = file.write_at((usual + more).min(1000).to_string().as_bytes(), 0);
            }
        };
        set(FIRST_TO_GO);
        let started = start();
        set(0);
        started
    }

    /// How long until [`Limiter::look`] is due.
    pub fn pause(&self) -> Timespec {
        self.next.saturating_duration_since(Instant::now()).try_into().unwrap_or_default()
    }

    /// It can be called at any time. `first` is the command that the sandbox was started for.
    pub fn look(&mut self, first: Option<Pid>) -> Option<Notice> {
        let room = self.private.as_ref().and_then(|folder| fstatvfs(folder).ok())?;
        let in_files =
            (room.f_blocks - room.f_bfree) * room.f_frsize + (room.f_files - room.f_ffree) * BYTES_A_FILE;
        let was_full = std::mem::replace(&mut self.was_full, room.f_bfree == 0 || room.f_ffree == 0);
        if self.was_full && !was_full {
            let text = format!(
                "lodestar: the sandbox's private folders are full. They are in memory, and get half of its limit of \
                 {}; remove what is not needed, or ask the user to raise `sandbox.max_memory`",
                size(self.limits.memory)
            );
            return Some(Notice { killed: Vec::new(), is_for_all: true, text, errors: None });
        }
        let now = Instant::now();
        if now < self.next {
            return None;
        }
        self.next = now + Duration::from_millis(SHORTEST_PAUSE_MS);
        let (dying, since) = &mut self.dying;
        while dying.last().is_some_and(|id| Process::of(*id).is_none_or(|process| process.has_ended)) {
            dying.pop();
        }
        if !dying.is_empty() && since.elapsed() < LONGEST_DEATH {
            return None;
        }
        let first = first.map(|pid| pid.as_raw_pid().unsigned_abs().into());
        let notice = match self.survey(in_files)? {
            (met @ (Met::Processes | Met::Threads), _) => self.end_many(met, first),
            (met, processes) => self.end(met, &processes, first),
        }?;
        self.dying = (notice.killed.clone(), Instant::now());
        Some(notice)
    }

    /// Finds the limit that is passed, at the least cost: while the whole machine is within one, so is the
    /// sandbox. If none is, it sets the time of the next look.
    fn survey(&mut self, in_files: u64) -> Option<(Met, Vec<Process>)> {
        let Limits { processes: most, threads, memory, .. } = self.limits;
        let ids: Vec<_> = usage::ids().take(most as usize + 1).collect();
        let Some(more_processes) = most.checked_sub(ids.len() as u64) else {
            return Some((Met::Processes, Vec::new()));
        };
        let machine = Machine::now()?;
        let mut used = machine.private + machine.shared;
        if used > memory || machine.spare == 0 || machine.threads > threads {
            let mut processes: Vec<_> = ids.into_iter().filter_map(Process::of).collect();
            if processes.iter().map(|process| process.threads).sum::<u64>() > threads {
                return Some((Met::Threads, processes));
            }
            let allowed = if machine.spare == 0 { memory.min(machine.total / 4) } else { memory };
            let private = |all: &[Process]| all.iter().map(|process| process.private).sum::<u64>();
            let rough = private(&processes) + machine.shared.max(in_files);
            used = rough.saturating_sub(if self.excess.1.elapsed() < EXACT_FOR { self.excess.0 } else { 0 });
            if used > allowed {
                let unmapped = in_files + usage::measure_exactly(&mut processes);
                // A file that is mapped is in both.
                used = private(&processes) + unmapped.max(processes.iter().map(|it| it.shared).sum());
                self.excess = (rough.saturating_sub(used), Instant::now());
            }
            if used > allowed {
                self.excess.0 = 0;
                return Some((if used > memory { Met::Memory } else { Met::MachineMemory }, processes));
            }
        }
        let more_bytes = memory.saturating_sub(used).min(machine.spare);
        let pause = (more_bytes / BYTES_A_MILLISECOND).min(more_processes / PROCESSES_A_MILLISECOND);
        self.next = Instant::now() + Duration::from_millis(pause.clamp(SHORTEST_PAUSE_MS, LONGEST_PAUSE_MS));
        None
    }

    /// Processes that multiply would outrun a search for them, and leave it no time on a processor. So all
    /// are stopped at one stroke first.
    fn end_many(&self, met: Met, first: Option<u64>) -> Option<Notice> {
        sys::signal_all(Signal::STOP);
        let notice = self.end(met, &usage::ids().filter_map(Process::of).collect::<Vec<_>>(), first);
        sys::signal_all(Signal::CONT);
        notice
    }

    fn end(&self, met: Met, processes: &[Process], first: Option<u64>) -> Option<Notice> {
        let Limits { processes: most, threads, memory, .. } = self.limits;
        let share = |process: &Process| match met {
            Met::Processes => 1,
            Met::Threads => process.threads,
            Met::Memory | Met::MachineMemory => process.private + process.shared,
        };
        let weight = |command: &[&Process]| command.iter().copied().map(share).sum::<u64>();
        let (commands, total) = (usage::commands(processes, first), processes.iter().map(share).sum::<u64>());
        let heaviest = commands.iter().max_by_key(|command| weight(command))?;
        let (limit, passed) = match met {
            Met::Processes => (most, format!("its limit of {most} processes")),
            Met::Threads => (threads, format!("its limit of {}", count(threads, "thread"))),
            Met::Memory => (0, format!("its limit of {} of memory", size(memory))),
            Met::MachineMemory => (0, "the memory that this machine has left".to_owned()),
        };
        let (mut victims, is_for_all) = (heaviest.clone(), limit > 0 && weight(heaviest) <= total / 2);
        if total <= limit {
            return None;
        } else if is_for_all {
            // Each of them has left its group and its parent, so only their age tells them from the others.
            let mut kept = 0;
            let newest = commands.iter().skip_while(|command| {
                kept += weight(command);
                kept <= limit / 8
            });
            victims = newest.flatten().copied().collect();
        }
        let name = one_line(&victims.iter().max_by_key(|process| share(process))?.name).into_owned();
        let errors = victims.iter().find_map(|process| errors_of(process.id));
        let killed: Vec<_> = victims.iter().map(|process| process.id).collect();
        for pid in killed.iter().filter_map(|id| Pid::from_raw((*id).try_into().ok()?)) {
            let _ = process::kill_process(pid, Signal::KILL);
        }
        let is_left =
            |segment: &Segment| killed.contains(&segment.maker) || Process::of(segment.maker).is_none();
        Segment::all().into_iter().filter(is_left).for_each(|segment| sys::remove_segment(segment.id));
        let advice = match met {
            Met::Processes | Met::Threads => "If it needs more, the user can raise `sandbox.max_processes`",
            Met::Memory => "If it needs more, the user can raise `sandbox.max_memory`",
            Met::MachineMemory => "Run less at once",
        };
        let outcome = match is_for_all {
            true => format!("its newest commands, such as `{name}`, were killed"),
            false => format!("the command that ran `{name}` was killed"),
        };
        let text = format!("lodestar: the sandbox went past {passed}, so {outcome}. {advice}");
        Some(Notice { killed, is_for_all, text, errors })
    }
}

impl Notice {
    pub fn concerns(&self, command: Pid) -> bool {
        self.is_for_all || self.killed.contains(&command.as_raw_pid().unsigned_abs().into())
    }

    /// Writes it where the command's errors went, or else where the sandbox's own do. It never waits.
    pub fn print(self) {
        let own = || io::stderr().as_fd().try_clone_to_owned().ok().map(File::from);
        let has_room =
            |file: &File| poll(&mut [PollFd::new(file, PollFlags::OUT)], Some(&Timespec::default())) == Ok(1);
        if let Some(mut file) = self.errors.or_else(own).filter(has_room) {
            let _ = file.write_all(format!("{}\n", self.text).as_bytes());
        }
    }
}

/// A process's standard error, unless that is this process's too, or leads nowhere.
fn errors_of(id: u64) -> Option<File> {
    let identity = |path: &str| fs::metadata(path).ok().map(|meta| (meta.dev(), meta.ino()));
    let path = format!("/proc/{id}/fd/2");
    let is_other = ![identity("/proc/self/fd/2"), identity("/dev/null")].contains(&identity(&path));
    File::options()
        .append(true)
        .custom_flags(libc::O_NONBLOCK | libc::O_NOCTTY)
        .open(path)
        .ok()
        .filter(|_| is_other)
}

/// What all programs together hold, the sandbox's among them.
struct Machine {
    total: u64,
    private: u64,
    shared: u64,
    /// What can still be had before the last fiftieth.
    spare: u64,
    threads: u64,
}

impl Machine {
    fn now() -> Option<Self> {
        let (memory, load) = (Figures::read("/proc/meminfo")?, fs::read_to_string("/proc/loadavg").ok()?);
        let (total, free_swap) = (memory.bytes(&["MemTotal"]), memory.bytes(&["SwapFree"]));
        Some(Self {
            total,
            private: memory.bytes(&["AnonPages", "PageTables", "SwapTotal"]).saturating_sub(free_swap),
            shared: memory.bytes(&["Shmem"]),
            spare: (memory.bytes(&["MemAvailable"]) + free_swap).saturating_sub(total / 50),
            threads: load.split_once('/')?.1.split(' ').next()?.parse().ok()?,
        })
    }
}

/// The kernel counts each user namespace's threads apart, so the user's other programs are not affected.
/// Returns whether it holds this user to the limit, which is found by trying.
fn limit_threads(ceiling: u64) -> io::Result<bool> {
    let Rlimit { current, maximum } = process::getrlimit(Resource::Nproc);
    let lowered = |limit: Option<u64>| Some(limit.map_or(ceiling, |limit| limit.min(ceiling)));
    let set = |current| process::setrlimit(Resource::Nproc, Rlimit { current, maximum: lowered(maximum) });
    set(Some(0)).step("limit threads")?;
    let is_refused = std::thread::Builder::new().spawn(|| ()).map(|thread| thread.join()).is_err();
    set(lowered(current)).step("limit threads").map(|()| is_refused)
}

/// Root's threads can be limited only by the numbers that there are for them.
fn limit_ids(ceiling: u64) -> bool {
    let kernel = rustix::system::uname();
    let release = kernel.release().to_string_lossy();
    let version = release.split(|c: char| !c.is_ascii_digit()).take(2).map(|part| part.parse().unwrap_or(0));
    version.ge(OWN_PID_MAX)
        && process::getpid().is_init()
        && fs::write("/proc/sys/kernel/pid_max", ceiling.to_string()).is_ok()
}
