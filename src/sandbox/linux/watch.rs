//! Frozen files that a mount alone does not hold. One that was not there at the start is set aside as
//! soon as it appears. One that is replaced from outside, as git does its config, loses its mount, and
//! is given another.

use std::collections::BTreeSet;
use std::os::fd::BorrowedFd;
use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::time::Duration;

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::fs::inotify::{self, CreateFlags, WatchFlags};

use super::mounts;
use crate::sandbox::channel;
use crate::sandbox::confined::{Plan, Report};
use crate::sandbox::leftovers::set_aside;

/// Closing an inotify instance takes the kernel milliseconds, so a short command never gets one.
const BEFORE_WATCHING: Duration = Duration::from_millis(50);

pub struct Watch<'a> {
    absent: &'a [PathBuf],
    frozen: Vec<&'a PathBuf>,
}

impl<'a> Watch<'a> {
    pub fn new(plan: &'a Plan) -> Self {
        let layouts = plan.within.iter().map(|outer| &outer.layout).chain([&plan.layout]);
        Self { absent: &plan.layout.absent, frozen: layouts.flat_map(|layout| &layout.frozen).collect() }
    }

    /// Watches until `ended` can be read, and reports each new name as it is given. It never waits for
    /// `control`, whose reader may be paused, and returns the names that there was no room for.
    pub fn until(&self, ended: BorrowedFd, control: &UnixStream) -> Vec<PathBuf> {
        let (mut moved, mut events) = (Vec::new(), None);
        let pause = Timespec::try_from(BEFORE_WATCHING).ok().filter(|_| self.paths().next().is_some());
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
                    self.paths().filter_map(|path| path.ancestors().skip(1).find(|folder| folder.is_dir()))
                {
                    let _ = inotify::add_watch(events, folder, WatchFlags::CREATE | WatchFlags::MOVED_TO);
                }
            }
            self.frozen.iter().for_each(|path| drop(mounts::freeze_again(path)));
            for path in self.sweep() {
                let has_room =
                    poll(&mut [PollFd::new(control, PollFlags::OUT)], Some(&Timespec::default())) == Ok(1);
                if !has_room || channel::send(control, &Report::SetAside(path.clone()), &[]).is_err() {
                    moved.push(path);
                }
            }
        }
    }

    fn paths(&self) -> impl Iterator<Item = &PathBuf> {
        self.absent.iter().chain(self.frozen.iter().copied())
    }

    /// No folder on the way to one of these paths was a link at the start. One that is now could lead
    /// somewhere else when it is followed from outside.
    pub fn sweep(&self) -> Vec<PathBuf> {
        let folders: BTreeSet<_> = self.absent.iter().flat_map(|path| path.ancestors().skip(1)).collect();
        let links = folders.into_iter().filter(|folder| folder.is_symlink());
        let files = self.absent.iter().map(PathBuf::as_path).filter(|path| path.symlink_metadata().is_ok());
        links.chain(files).filter_map(set_aside).collect()
    }
}
