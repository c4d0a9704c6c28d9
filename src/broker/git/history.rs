//! The commits that an update adds to a ref, and those that it drops.

use std::collections::{BinaryHeap, HashMap};

use super::Fault;
use super::id::Id;
use super::object::Commit;
use super::store::Store;

const FROM_NEW: u8 = 1;
const FROM_OLD: u8 = 2;

#[derive(Default)]
pub struct History {
    /// The latest first.
    pub added: Vec<(Id, Commit)>,
    pub dropped: usize,
    /// Whether a line of parents was followed from the new commit to the old one.
    pub is_fast_forward: bool,
    /// The first earlier commit that it builds on.
    pub base: Option<Id>,
}

struct Walk<'a> {
    store: &'a mut Store,
    /// From which ends each commit has been reached.
    known: HashMap<Id, (u8, Option<Commit>)>,
    /// With whether the commit had been reached from one end only.
    unread: BinaryHeap<(i64, Id, bool)>,
    /// How many of `unread` were.
    unsettled: usize,
}

/// Walks back from both commits, the latest first, until all that is left is common to both. A false date
/// can only make a commit seem new that is not. With no old commit to compare with, what is sent is new.
pub fn between(store: &mut Store, old: Id, new: Id) -> Result<History, Fault> {
    let mut walk = Walk { store, known: HashMap::new(), unread: BinaryHeap::new(), unsettled: 0 };
    let (mut history, mut order) = (History::default(), Vec::new());
    let has_old = !old.is_zero() && walk.reach(old, FROM_OLD)?;
    walk.reach(new, FROM_NEW)?;
    while let Some((_, id, was_unsettled)) = (walk.unsettled > 0).then(|| walk.unread.pop()).flatten() {
        walk.unsettled -= usize::from(was_unsettled);
        let Some((ends, Some(commit))) = walk.known.get(&id).cloned() else { continue };
        if has_old || walk.store.sent.contains(&id) {
            order.push(id);
            commit.parents.iter().try_for_each(|parent| walk.reach(*parent, ends).map(drop))?;
        }
    }
    history.is_fast_forward = walk.known.get(&old).is_some_and(|(ends, _)| ends & FROM_NEW != 0);
    for id in order {
        match walk.known.remove(&id) {
            Some((FROM_NEW, Some(commit))) => history.added.push((id, commit)),
            Some((FROM_OLD, _)) => history.dropped += 1,
            _ => {}
        }
    }
    let first_parents: HashMap<_, _> =
        history.added.iter().map(|(id, commit)| (*id, commit.parents.first().copied())).collect();
    history.base = Some(if has_old { old } else { new });
    while let Some(parent) = history.base.and_then(|id| first_parents.get(&id)) {
        history.base = *parent;
    }
    Ok(history)
}

impl Walk<'_> {
    /// Returns whether the commit could be read.
    fn reach(&mut self, id: Id, from: u8) -> Result<bool, Fault> {
        if !self.known.contains_key(&id) {
            let commit = self.store.commit(id)?.filter(|(found, _)| *found == id);
            self.known.insert(id, (0, commit.map(|(_, commit)| commit)));
        }
        let Some((ends, commit)) = self.known.get_mut(&id) else { return Ok(false) };
        let is_news = *ends & from != from;
        *ends |= from;
        if let Some(commit) = commit.as_ref().filter(|_| is_news) {
            let is_unsettled = *ends != FROM_NEW | FROM_OLD;
            self.unsettled += usize::from(is_unsettled);
            self.unread.push((commit.time, id, is_unsettled));
        }
        Ok(commit.is_some())
    }
}
