//! Frozen files that were not there at the start. Nothing can be mounted on those, so each is set aside
//! as soon as it appears.

use std::os::fd::BorrowedFd;
use std::path::{Path, PathBuf};
use std::time::Duration;

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::fs::inotify::{self, CreateFlags, WatchFlags};

use crate::core::sandbox::leftovers::set_aside;

/// Closing an inotify instance takes the kernel milliseconds, so a short command never gets one.
const BEFORE_WATCHING: Duration = Duration::from_millis(50);

pub struct Watch<'a>(&'a [PathBuf]);

impl<'a> Watch<'a> {
    pub fn new(absent: &'a [PathBuf]) -> Self {
        Self(absent)
    }

    /// Watches until `ended` can be read, and returns the new names of what was set aside.
    pub fn until(&self, ended: BorrowedFd) -> Vec<PathBuf> {
        let (mut moved, mut events) = (Vec::new(), None);
        let pause = Timespec::try_from(BEFORE_WATCHING).ok().filter(|_| !self.0.is_empty());
        loop {
            let mut files = vec![PollFd::new(&ended, PollFlags::IN)];
            files.extend(events.iter().map(|events| PollFd::new(events, PollFlags::IN)));
            let _ = poll(&mut files, pause.as_ref().filter(|_| events.is_none()));
            if files.first().is_some_and(|file| !file.revents().is_empty()) {
                return moved;
            }
            events = events.or_else(|| inotify::init(CreateFlags::CLOEXEC | CreateFlags::NONBLOCK).ok());
            if let Some(events) = &events {
                while rustix::io::read(events, &mut [0; 4096]).is_ok() {}
                for folder in
                    self.0.iter().filter_map(|path| path.ancestors().skip(1).find(|folder| folder.is_dir()))
                {
                    let _ = inotify::add_watch(events, folder, WatchFlags::CREATE | WatchFlags::MOVED_TO);
                }
            }
            moved.extend(self.sweep());
        }
    }

    /// No folder on the way to one of these paths was a link at the start. One that is now could lead
    /// somewhere else when it is followed from outside.
    pub fn sweep(&self) -> Vec<PathBuf> {
        let appeared = |path: &'a PathBuf| -> Option<&'a Path> {
            let link = path.ancestors().skip(1).filter(|part| part.is_symlink()).last();
            link.or_else(|| path.symlink_metadata().is_ok().then_some(path))
        };
        self.0.iter().filter_map(appeared).filter_map(set_aside).collect()
    }
}
