//! Frozen files that a mount alone does not hold: those that are not there at the start, and those that are
//! replaced from outside, as git does its config, and so lose their mounts.
//!
//! A mounted file cannot be replaced or removed from inside, so that was done outside, and the new one is
//! frozen. A file that appears is frozen too if nothing inside has run meanwhile, if all that it says is
//! harmless, or if a person has signed for it. Any other is set aside.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::io::{self, Read as _, Write as _};
use std::os::fd::{AsFd as _, BorrowedFd, OwnedFd};
use std::os::unix::fs::MetadataExt as _;
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::fs::inotify::{self, CreateFlags, WatchFlags};

use super::activity::Sleepers;
use super::copies::{self, ConfigCopy};
use super::{mounts, sys};
use crate::core::model::Digest;
use crate::core::util::paths::layout::{Access, Layout};
use crate::sandbox::confined::{Plan, Report};
use crate::sandbox::leftovers::{Leftover, MAX_SET_ASIDE, set_aside};
use crate::sandbox::{channel, kept, places};

/// Closing an inotify instance takes the kernel milliseconds, so a short command never gets one. It is also
/// how often the threads inside are looked at, while there are any.
const PAUSE: Duration = Duration::from_millis(50);
/// Git and some editors replace a file by removing it, and then writing another.
const REPLACING: Duration = Duration::from_millis(250);
/// How long the writer of a new file has to finish it.
const WRITING: Duration = Duration::from_millis(50);

/// How a sandbox's first process tells the keeper of the commands that it starts.
pub struct Settler(UnixStream);

const STARTING: u8 = 0;
const STARTED: u8 = 1;
const ENDED: u8 = 2;

impl Settler {
    /// Whatever was changed outside is taken in before the command starts.
    pub fn starting<T>(&self, start: impl FnOnce() -> T) -> T {
        self.settle(STARTING);
        let started = start();
        let _ = (&self.0).write_all(&[STARTED]);
        started
    }

    /// Returns once what a command has left has been dealt with.
    pub fn ended(&self) {
        self.settle(ENDED);
    }

    fn settle(&self, word: u8) {
        let _ = (&self.0).write_all(&[word]).and_then(|()| (&self.0).read_exact(&mut [0]));
    }
}

#[derive(Clone, Copy, PartialEq)]
enum State {
    Frozen,
    /// Frozen for what it says, which has this digest. A command that had it open before then can open it again
    /// for writing, through `/proc`.
    Accepted(Option<Digest>),
    /// Since then, if it was removed from outside.
    Absent(Option<Instant>),
    /// A folder of hooks that was absent, and that git has not been told to run.
    Unused,
}

pub struct Watch<'a> {
    plan: &'a Plan,
    paths: BTreeMap<&'a Path, State>,
    copies: Vec<ConfigCopy>,
    /// The folder of [`kept`]'s marks, which the sandbox hides.
    marks: Option<File>,
    first_process: UnixStream,
    /// The threads inside when the files were last looked at, if they all slept.
    sleepers: Option<Sleepers>,
    /// Set while a command is being started, which may not be among the threads yet.
    is_starting: bool,
    /// Can be read once another sandbox has joined this one. Its threads are not seen from here.
    guests: OwnedFd,
    /// How many files have been set aside since a command last started.
    set_aside: usize,
    untold: Vec<Leftover>,
}

impl<'a> Watch<'a> {
    /// Before anything is mounted.
    pub fn new(plan: &'a Plan) -> io::Result<(Self, Settler)> {
        let layouts = plan.within.iter().map(|outer| &outer.layout).chain([&plan.layout]);
        let frozen = layouts.flat_map(|layout| &layout.frozen).map(|path| (path.as_path(), State::Frozen));
        let first = |path| if plan.unused_hooks.contains(path) { State::Unused } else { State::Absent(None) };
        let absent = plan.layout.absent.iter().map(|path| (path.as_path(), first(path)));
        let copies = plan.layout.copied.iter().enumerate();
        let (first_process, far) = UnixStream::pair()?;
        let watch = Self {
            plan,
            paths: absent.chain(frozen).collect(),
            copies: copies.filter_map(|(number, path)| ConfigCopy::open(number, path)).collect(),
            marks: plan.marks.as_ref().and_then(|folder| File::open(folder).ok()),
            first_process,
            sleepers: None,
            is_starting: false,
            guests: sys::child_signals()?,
            set_aside: 0,
            untold: Vec::new(),
        };
        Ok((watch, Settler(far)))
    }

    /// Watches until `ended` can be read, and returns false if the sandbox must be ended before that. It never
    /// waits for `control`, whose reader may be paused.
    pub fn until(&mut self, ended: BorrowedFd, control: &UnixStream) -> bool {
        let mut events: Option<OwnedFd> = None;
        self.sleepers = self.sleepers_now();
        loop {
            let has_threads =
                self.plan.takes_commands && !self.sleepers.as_ref().is_some_and(Sleepers::is_empty);
            let is_timed = !self.paths.is_empty() && (events.is_none() || has_threads);
            let files =
                [ended, self.first_process.as_fd()].into_iter().chain(events.as_ref().map(OwnedFd::as_fd));
            let mut files: Vec<_> = files.map(|file| PollFd::from_borrowed_fd(file, PollFlags::IN)).collect();
            let _ = poll(&mut files, Timespec::try_from(PAUSE).ok().filter(|_| is_timed).as_ref());
            let ready: Vec<_> = files.iter().map(|file| !file.revents().is_empty()).collect();
            let mut word = [u8::MAX];
            match ready.as_slice() {
                [true, ..] => return true,
                [_, true, ..] if (&self.first_process).read_exact(&mut word).is_err() => return true,
                _ => {}
            }
            if word == [STARTED] {
                self.is_starting = false;
                continue;
            }
            // Not while a command waits.
            if word == [u8::MAX] {
                events = events.or_else(|| inotify::init(CreateFlags::CLOEXEC | CreateFlags::NONBLOCK).ok());
                events.iter().for_each(|events| self.listen(events));
            }
            self.look();
            self.tell(control, false);
            if word == [STARTING] {
                (self.sleepers, self.is_starting, self.set_aside) = (None, true, 0);
                self.layout().paths(|access| *access == Access::Scratch).for_each(mounts::refresh);
                // Only now, so that nothing is made in a project which its user is removing.
                for (number, config) in self.layout().copied.iter().enumerate() {
                    let _ = copies::show_beside(number, config);
                }
            }
            if self.plan.takes_commands && self.set_aside >= MAX_SET_ASIDE {
                return false;
            }
            if word != [u8::MAX] {
                let _ = (&self.first_process).write_all(&word);
            }
        }
    }

    /// Once nothing is left inside.
    pub fn finish(mut self, control: &UnixStream) {
        self.look();
        self.tell(control, true);
    }

    fn tell(&mut self, control: &UnixStream, may_wait: bool) {
        let has_room =
            || poll(&mut [PollFd::new(control, PollFlags::OUT)], Some(&Timespec::default())) == Ok(1);
        self.untold.retain(|left| {
            !(may_wait || has_room()) || channel::send(control, &Report::Left(left.clone()), &[]).is_err()
        });
    }

    fn listen(&self, events: &OwnedFd) {
        while rustix::io::read(events, &mut [0; 4096]).is_ok() {}
        let around =
            self.paths.keys().filter_map(|path| path.ancestors().skip(1).find(|folder| folder.is_dir()));
        // A shared folder changes all the time, and the timer serves for it.
        let around = around.filter(|folder| self.layout().is_opened(folder) || !self.plan.takes_commands);
        let copies: Vec<_> = (0..self.layout().copied.len()).map(copies::folder).collect();
        for folder in around.chain(copies.iter().map(PathBuf::as_path)).collect::<BTreeSet<_>>() {
            let _ = inotify::add_watch(
                events,
                folder,
                WatchFlags::CREATE | WatchFlags::MOVED_TO | WatchFlags::DELETE,
            );
        }
    }

    fn layout(&self) -> &'a Layout {
        &self.plan.layout
    }

    fn sleepers_now(&self) -> Option<Sleepers> {
        let has_guests =
            || poll(&mut [PollFd::new(&self.guests, PollFlags::IN)], Some(&Timespec::default())) != Ok(0);
        (self.plan.takes_commands && !self.is_starting).then(Sleepers::now)?.filter(|_| !has_guests())
    }

    fn look(&mut self) {
        // Whatever is absent below appears after this.
        let before = self.sleepers_now();
        let (layout, mut links) = (self.layout(), BTreeMap::new());
        self.untold.extend(self.copies.iter_mut().flat_map(|copy| copy.reconcile(layout)));
        for (path, state) in self.paths.clone() {
            // No folder on the way was a link at the start. One that is now could lead anywhere from outside.
            let mut folders = path.ancestors().skip(1).take_while(|folder| !self.is_opened(folder));
            let link = folders.find(|folder| *links.entry(*folder).or_insert_with(|| folder.is_symlink()));
            let state = self.settle(link.unwrap_or(path), state);
            self.paths.insert(path, state);
        }
        self.sleepers = before;
    }

    /// Whether it is the project, or another folder that was opened by name.
    fn is_opened(&self, folder: &Path) -> bool {
        self.layout().sockets.iter().any(|opened| opened.as_os_str() == folder.as_os_str())
    }

    fn settle(&mut self, path: &Path, state: State) -> State {
        let is_unused = state == State::Unused && !self.copies.iter().any(ConfigCopy::names_hooks);
        match (mounts::is_held(path), state) {
            (Ok(true), State::Accepted(said)) if said.is_some() && said == digest_of(path) => return state,
            (Ok(true), State::Accepted(_)) if mounts::uncover(path).is_ok() => {
                return self.settle(path, State::Absent(None));
            }
            (Ok(true), _) => return State::Frozen,
            (Err(_), State::Unused) if !is_unused => return State::Absent(None),
            (Ok(false), State::Unused) if is_unused && is_folder(path) => return state,
            // A server runs beside the user, whose files must stay where they are put.
            (Err(_), State::Frozen | State::Accepted(_)) if self.plan.has_bridge => {
                return State::Absent(Some(Instant::now()));
            }
            (Err(_), same) => return same,
            (Ok(false), _) => {}
        }
        let copy = self.layout().copied.iter().position(|config| config == path);
        // It is frozen before it is judged, so that what is judged is what stays.
        let is_frozen = copy.is_some_and(|number| copies::lead_to_copy(number, path).is_ok())
            || mounts::cover(path, path, mounts::READ_ONLY).is_ok();
        let is_users = match state {
            State::Frozen | State::Accepted(_) => true,
            State::Unused => is_frozen && is_folder(path),
            State::Absent(removed) => {
                removed.is_some_and(|at| at.elapsed() < REPLACING)
                    || (self.sleepers.is_some() && self.sleepers == self.sleepers_now())
            }
        };
        // Taken first, so that a change while it is judged shows at the next look.
        let said = (!is_users).then(|| digest_of(path)).flatten();
        if is_users || (is_frozen && (is_harmless(path) || self.is_signed(path))) {
            mounts::pin_folders_of(path);
            return if is_users { State::Frozen } else { State::Accepted(said) };
        }
        let _ = is_frozen.then(|| mounts::uncover(path));
        self.set_aside += 1;
        self.untold.extend(set_aside(path).map(Leftover::SetAside));
        State::Absent(None)
    }

    fn is_signed(&self, path: &Path) -> bool {
        let texts = || kept::texts(path, &|file| !sys::has_writer(file));
        self.marks
            .as_ref()
            .is_some_and(|marks| texts().is_some_and(|texts| kept::is_marked(marks, path, &texts)))
    }
}

fn digest_of(path: &Path) -> Option<Digest> {
    kept::texts(path, &|_| true).map(|texts| kept::digest(path, &texts))
}

fn is_folder(path: &Path) -> bool {
    path.symlink_metadata().is_ok_and(|meta| meta.is_dir())
}

/// Whether a frozen file says only what is harmless, and can no longer be changed by another name, or through
/// a descriptor that was opened earlier.
fn is_harmless(path: &Path) -> bool {
    let started = Instant::now();
    loop {
        let is_alone = path.symlink_metadata().is_ok_and(|meta| meta.is_file() && meta.nlink() == 1);
        let is_finished = is_alone && File::open(path).is_ok_and(|file| !sys::has_writer(&file));
        if !is_alone || !places::says_only_what_is_harmless(path) || started.elapsed() > WRITING {
            return false;
        }
        if is_finished {
            return true;
        }
        std::thread::sleep(Duration::from_millis(1));
    }
}
