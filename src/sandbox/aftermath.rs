//! What commands have left that does not hold outside: the keeper's findings, and those in repositories.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use super::git::Repositories;
use super::leftovers::Leftover;
use crate::core::config::Enclosure;

/// Shared by the thread that waits for a sandbox, and those that see its commands through.
#[derive(Clone)]
pub struct Aftermath(Arc<Mutex<State>>);

struct State {
    enclosure: Enclosure,
    /// Nothing obeys a task's copy, and its controller must find the files as they were left. It has none.
    repositories: Option<Repositories>,
    /// The commands that have been announced, and have not ended.
    running: usize,
    /// Whether nothing has run since the repositories were last tamed. What changes then is the user's.
    is_idle: bool,
    /// How many files of repositories have been set aside since a command last started.
    planted: usize,
    set_aside: Vec<PathBuf>,
    untold: Vec<Leftover>,
    /// What the user has not been asked about.
    unasked: Vec<Leftover>,
}

/// A command that is to run in a sandbox which takes commands. Dropping this says that it has ended.
pub struct Announced(Aftermath);

impl Aftermath {
    pub fn new(enclosure: &Enclosure, mut repositories: Option<Repositories>, takes_commands: bool) -> Self {
        repositories.iter_mut().for_each(|all| all.search = enclosure.safe_search());
        let (enclosure, running, (set_aside, untold)) =
            (enclosure.clone(), (!takes_commands).into(), Default::default());
        let state = State {
            enclosure,
            repositories,
            running,
            is_idle: takes_commands,
            planted: 0,
            set_aside,
            untold,
            unasked: Vec::new(),
        };
        Self(Arc::new(state.into()))
    }

    pub fn announce(&self) -> Announced {
        let state = &mut *self.lock();
        state.repositories.iter_mut().filter(|_| state.is_idle).for_each(Repositories::accept);
        (state.running, state.is_idle, state.planted) = (state.running + 1, false, 0);
        Announced(self.clone())
    }

    /// Whether nothing runs inside, and nothing is about to.
    pub fn is_idle(&self) -> bool {
        self.tame();
        self.lock().is_idle
    }

    /// Returns how many files of repositories have been set aside since a command last started.
    pub(super) fn tame(&self) -> usize {
        let state = &mut *self.lock();
        if !state.is_idle {
            state.is_idle = state.running == 0 && !has_processes(&state.enclosure);
            let tame = if state.is_idle { Repositories::tame_all } else { Repositories::tame_listed };
            let moved =
                state.repositories.as_mut().map(|all| tame(all, &state.enclosure.layout)).unwrap_or_default();
            state.planted += moved.len();
            moved.into_iter().for_each(|path| state.add(Leftover::SetAside(path)));
        }
        state.planted
    }

    /// Once the sandbox has ended. Returns the new names of all that was set aside.
    pub(super) fn finish(&self) -> Vec<PathBuf> {
        let state = &mut *self.lock();
        let tamed = state.repositories.take().filter(|_| !state.is_idle);
        let moved = tamed.map(|mut all| all.tame_all(&state.enclosure.layout)).unwrap_or_default();
        moved.into_iter().for_each(|path| state.add(Leftover::SetAside(path)));
        state.set_aside.clone()
    }

    pub(super) fn add(&self, left: Leftover) {
        let state = &mut *self.lock();
        state.unasked.push(left.clone());
        state.add(left);
    }

    /// Takes over what an earlier sandbox left, and has on its own record.
    pub fn pass_on(&self, left: Leftover) {
        self.lock().untold.push(left);
    }

    /// What has been found since this was last called.
    pub fn take(&self) -> Vec<Leftover> {
        std::mem::take(&mut self.lock().untold)
    }

    /// What the keeper has found since this was last called, which the user may want to keep.
    pub fn take_unasked(&self) -> Vec<Leftover> {
        std::mem::take(&mut self.lock().unasked)
    }

    /// A path as commands see it. A link on the way is followed as it would be outside.
    pub fn inside(&self, path: &Path) -> PathBuf {
        inside(&self.lock().enclosure, path)
    }

    fn lock(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl State {
    fn add(&mut self, left: Leftover) {
        if let Leftover::SetAside(path) = &left {
            self.set_aside.push(path.clone());
        }
        self.untold.push(left);
    }
}

impl Drop for Announced {
    fn drop(&mut self) {
        self.0.lock().running -= 1;
        self.0.tame();
    }
}

fn inside(enclosure: &Enclosure, path: &Path) -> PathBuf {
    Path::new(&format!("/proc/{}/root", enclosure.keeper.pid)).join(path.strip_prefix("/").unwrap_or(path))
}

/// Whether any but its first is there. If that cannot be told, there may be.
fn has_processes(enclosure: &Enclosure) -> bool {
    let listing = inside(enclosure, "/proc".as_ref()).read_dir();
    let is_other = |name: &str| name != "1" && name.starts_with(|c: char| c.is_ascii_digit());
    listing.map_or(true, |all| all.flatten().any(|entry| entry.file_name().to_str().is_some_and(is_other)))
}
