//! What the processes of a sandbox hold, as its own `/proc` shows them.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::fs;
use std::os::unix::fs::MetadataExt as _;

use crate::sandbox::limits::Figures;

const INIT: u64 = 1;

pub struct Process {
    pub id: u64,
    pub name: String,
    parent: u64,
    group: u64,
    pub has_ended: bool,
    pub threads: u64,
    /// The memory that it has written to. Address space that is only reserved is none of it, and
    /// neither are pages of files on disk, which the kernel can drop.
    pub private: u64,
    /// Its part of the memory that can outlast it, or be another's too.
    pub shared: u64,
}

/// Every process but the first.
pub fn ids() -> impl Iterator<Item = u64> {
    let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
    entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok()).filter(|id| *id != INIT)
}

impl Process {
    /// A page that several processes share counts in full for each. `None` once it is gone, or all but.
    pub fn of(id: u64) -> Option<Self> {
        let status = Figures::read(&format!("/proc/{id}/status"))?;
        let (parent, threads) = (status.number("PPid"), status.number("Threads"));
        let has_ended = status.text("State").starts_with(['Z', 'X']) && threads <= 1;
        (!has_ended || parent != INIT).then(|| Self {
            id,
            name: status.text("Name").to_owned(),
            parent,
            group: status.number("NSpgid"),
            has_ended,
            threads,
            private: status.bytes(&["RssAnon", "VmSwap", "VmPTE"]),
            shared: status.bytes(&["RssShmem"]),
        })
    }
}

/// Counts each page once, which takes far longer. Returns the size of what has no name in any folder, and
/// need not be mapped: files made with `memfd_create`, and System V segments.
pub fn measure_exactly(processes: &mut [Process]) -> u64 {
    let (segments, mut seen) = (Segment::all(), HashSet::new());
    let mut unnamed: u64 = segments.iter().map(|segment| segment.bytes).sum();
    for process in processes {
        let id = process.id;
        if let Some(pages) = Figures::read(&format!("/proc/{id}/smaps_rollup")) {
            process.private = pages.bytes(&["Pss_Anon", "SwapPss"]);
            process.shared = pages.bytes(&["Pss_Shmem"]);
        }
        let open = fs::read_dir(format!("/proc/{id}/fd")).into_iter().flatten().flatten().map(|it| it.path());
        let in_memory = open
            .filter(|file| file.read_link().is_ok_and(|name| name.to_string_lossy().starts_with("/memfd:")))
            .filter_map(|file| file.metadata().ok().filter(|meta| seen.insert(meta.ino())));
        let in_memory: u64 = in_memory.map(|meta| meta.blocks() * 512).sum();
        let made: u64 = segments.iter().filter(|it| it.maker == id).map(|it| it.bytes).sum();
        process.shared = process.shared.max(in_memory + made);
        unnamed += in_memory;
    }
    unnamed
}

/// System V shared memory, which stays when its maker has gone.
pub struct Segment {
    pub id: u64,
    pub maker: u64,
    bytes: u64,
}

impl Segment {
    pub fn all() -> Vec<Self> {
        let table = fs::read_to_string("/proc/sysvipc/shm").unwrap_or_default();
        let segment = |line: &str| {
            let column = |at| line.split_whitespace().nth(at)?.parse::<u64>().ok();
            Some(Self { id: column(1)?, maker: column(4)?, bytes: column(14)? + column(15)? })
        };
        table.lines().filter_map(segment).collect()
    }
}

/// Sorts processes into commands, oldest first. A command is a process group with all that descends from
/// it. The sandbox's `first` command is an agent or a shell as a rule, so a group that it starts is another.
pub fn commands(processes: &[Process], first: Option<u64>) -> Vec<Vec<&Process>> {
    let by_id: HashMap<_, _> = processes.iter().map(|process| (process.id, process)).collect();
    let first_group = first.and_then(|id| by_id.get(&id)).map(|process| process.group);
    let mut found = BTreeMap::<u64, Vec<_>>::new();
    for process in processes {
        let above =
            |one: &&Process| by_id.get(&one.parent).copied().filter(|it| Some(it.group) != first_group);
        // Processes were read one by one, so a number that was used again could close a circle.
        let top = std::iter::successors(Some(process), above).take(processes.len()).last();
        found.entry(top.unwrap_or(process).group).or_default().push(process);
    }
    found.into_values().collect()
}

#[test]
fn a_command_is_a_group_with_its_descendants_and_not_the_agent_that_started_it() {
    let process = |(id, parent, group)| Process {
        id,
        parent,
        group,
        name: String::new(),
        has_ended: false,
        threads: 1,
        private: 0,
        shared: 0,
    };
    let [agent, its_server, shell, in_own_session, orphan, other] =
        [(2, 1, 0), (3, 2, 0), (4, 2, 4), (5, 4, 5), (6, 1, 4), (7, 2, 7)];
    let all = [agent, its_server, shell, in_own_session, orphan, other].map(process);
    let ids = |command: &Vec<&Process>| command.iter().map(|process| process.id).collect::<Vec<_>>();
    assert_eq!(commands(&all, Some(2)).iter().map(ids).collect::<Vec<_>>(), [&[2, 3][..], &[4, 5, 6], &[7]]);
}
