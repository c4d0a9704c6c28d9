//! Whether anything in a sandbox has run. The kernel does not say who made a file, but one that appears
//! while every thread inside sleeps was made outside.

use std::fs;
use std::path::PathBuf;

/// With more, a sandbox is taken to be running.
const MAX_THREADS: usize = 128;

/// The threads in a sandbox, but for its first process, each with how often it has been given a processor.
#[derive(PartialEq)]
pub struct Sleepers(Vec<(PathBuf, String)>);

impl Sleepers {
    /// `None` unless all of them sleep. `/proc` must be the sandbox's.
    pub fn now() -> Option<Self> {
        let sleeping = |thread: &PathBuf| {
            let status = fs::read(thread.join("status")).ok()?;
            let status = String::from_utf8_lossy(&status);
            let state = status.lines().find_map(|line| line.strip_prefix("State:\t"))?;
            let switches: String = status.lines().filter(|line| line.contains("ctxt_switches:")).collect();
            state.starts_with(['S', 'T', 'Z']).then(|| (thread.clone(), switches))
        };
        let listed = threads()?;
        let sleepers = listed.iter().map(sleeping).collect::<Option<_>>()?;
        // One could have started another, and then gone to sleep, since they were listed.
        (listed.is_empty() || threads()? == listed).then_some(Self(sleepers))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

fn threads() -> Option<Vec<PathBuf>> {
    let mut threads = Vec::new();
    for process in fs::read_dir("/proc").ok()? {
        let process = process.ok()?;
        if process.file_name().to_str().and_then(|name| name.parse::<u32>().ok()).is_some_and(|pid| pid != 1)
        {
            for thread in fs::read_dir(process.path().join("task")).ok()? {
                threads.push(thread.ok().filter(|_| threads.len() < MAX_THREADS)?.path());
            }
        }
    }
    Some(threads)
}
