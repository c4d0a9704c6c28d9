//! While nothing in a tree changes, its latest snapshot serves as the one before and after each call. A door
//! that lasts then only says which of its calls are running, for the sake of other doors' snapshots.

use std::path::PathBuf;
use std::sync::{Mutex, MutexGuard, PoisonError};

use super::calls::{OpenCall, OpenCalls};
use super::watcher::{Calm, Settled};
use super::{Store, Tree};
use crate::core::config::Setup;
use crate::core::model::ActionId;

/// Of the project in which this process last took a snapshot.
#[derive(Default)]
pub struct Lull(Mutex<Option<Unchanged>>);

struct Unchanged {
    tree: Tree,
    home: PathBuf,
    calm: Calm,
    /// The running calls that have begun since.
    calls: Vec<ActionId>,
}

impl Lull {
    /// A snapshot has just been taken, perhaps as a call was `starting`.
    pub fn begin(&self, setup: &Setup, tree: &Tree, settled: Option<Settled>, starting: Option<&ActionId>) {
        let unchanged = settled.and_then(Settled::calm).map(|calm| Unchanged {
            tree: tree.clone(),
            home: setup.home.root().to_owned(),
            calm,
            calls: starting.into_iter().cloned().collect(),
        });
        *self.locked() = unchanged;
    }

    /// Notes a call as running, if it needs no snapshot first. `call` gives none for one that leaves the tree.
    pub fn start(&self, setup: &Setup, call: impl FnOnce(&Tree) -> Option<OpenCall>) -> bool {
        let mut lull = self.locked();
        let Some(Unchanged { tree, calls, .. }) = lull.as_mut().filter(|it| it.holds_for(setup)) else {
            return false;
        };
        let Some(call) = call(tree) else { return false };
        let is_noted =
            Store::lock(tree).is_ok_and(|lock| lock.is_some() && OpenCalls::add_to(tree, &call).is_ok());
        calls.extend(is_noted.then_some(call.author.action));
        is_noted
    }

    /// Notes a call as over, if nothing has changed since it began.
    pub fn end(&self, action: &ActionId) -> bool {
        let mut lull = self.locked();
        let Some(Unchanged { tree, calm, calls, .. }) = lull.as_mut() else { return false };
        let was_noted = calls.extract_if(.., |own| own == action).count() > 0;
        was_noted && calm.holds() && OpenCalls::remove_from(tree, action).is_ok()
    }

    fn locked(&self) -> MutexGuard<'_, Option<Unchanged>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Unchanged {
    fn holds_for(&self, setup: &Setup) -> bool {
        Tree::is_kept(setup)
            && (&*self.tree.places.project, &*self.home) == (&*setup.places.project, setup.home.root())
            && self.calm.holds()
    }
}
