//! The store's steps, by action.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::PathBuf;
use std::time::Duration;

use super::calls::{Author, By, Step};
use super::snapshot::{Extent, Occasion, everything};
use super::{Change, Result, Store, Tree, shown};
use crate::core::config::Setup;
use crate::core::log::event::{Changed, ChangedFile, Changes, How};
use crate::core::model::{ActionId, Time};
use crate::core::util::text::duration;

/// All that one call, or one undo, changed; or what changed between two calls.
#[derive(Debug)]
pub struct Action {
    pub author: Author,
    /// Whether any of its changes [matters](Change::matters).
    pub matters: bool,
    pub undoes: Vec<ActionId>,
    pub undone_by: Option<ActionId>,
    /// The other calls that may have made some of its changes.
    pub others: BTreeSet<ActionId>,
    has_ended: bool,
    lacks_before: bool,
    open_for: Option<Duration>,
    /// The latest first.
    pub(super) steps: Vec<u64>,
}

impl Action {
    pub fn id(&self) -> &ActionId {
        &self.author.action
    }

    /// Whether it is an agent's, and has not been taken back.
    pub fn stands(&self) -> bool {
        self.author.by == By::Agent && self.undone_by.is_none()
    }

    /// Why some of its changes may be another's.
    pub fn doubt(&self) -> Option<String> {
        let others = self.others.iter().map(ActionId::as_str).collect::<Vec<_>>().join(", ");
        let why_yours = match self.open_for {
            _ if self.author.by != By::Agent => None,
            _ if !self.has_ended => Some("its end was not reported".to_owned()),
            _ if self.lacks_before => Some("no snapshot was taken as it started".to_owned()),
            time => time.map(|time| format!("it took {}", duration(time))),
        };
        let doubts = [
            (!others.is_empty()).then(|| format!("some of this may be the work of {others}, which ran at the same time or left a job running")),
            (!self.has_ended && self.author.by == By::Undo).then(|| "it was cut short".to_owned()),
            why_yours.map(|why| format!("{why}, so some of this may be your own work")),
        ];
        doubts.into_iter().flatten().reduce(|all, next| format!("{all}; {next}"))
    }

    /// What a person would say that it changed. A folder that came or went with its files goes unsaid.
    pub fn changes(&self, store: &Store) -> Result<Vec<Change>> {
        let mut net = BTreeMap::<_, Change>::new();
        for step in &self.steps {
            for change in store.changes(*step)? {
                net.entry(change.path.clone())
                    .and_modify(|later| later.before = change.before)
                    .or_insert(change);
            }
        }
        Ok(without_holders(net.into_values().filter(|it| it.before != it.after && it.matters()).collect()))
    }
}

/// Sorted changes, less the folders that came or went with what is in them.
pub fn without_holders(changes: Vec<Change>) -> Vec<Change> {
    let mut kept = Vec::<Change>::new();
    for change in changes {
        kept.pop_if(|last| last.before.xor(last.after).is_some() && change.path.starts_with(&last.path));
        kept.push(change);
    }
    kept
}

/// Every action on record, the earliest first, once the store knows the tree as it is now.
pub fn actions(store: &mut Store) -> Result<Vec<Action>> {
    store.snapshot(Extent::Thorough(&everything()), &Occasion::default())?;
    Ok(gather(store.steps(|_| true)?))
}

/// The roots of the work trees beside the project's in which an agent has changed something `since` then.
pub fn changed_beside(setup: &Setup, since: Time) -> Vec<PathBuf> {
    let has_changed = |tree: &Tree| {
        let steps = Store::peek(tree.clone()).and_then(|store| store.steps(|step| step.at >= since));
        gather(steps.unwrap_or_default()).iter().any(|action| action.matters && action.stands())
    };
    let beside = Tree::nearest(setup).into_iter().flat_map(|own| own.beside(setup));
    beside.filter(has_changed).map(|tree| tree.root).collect()
}

/// `steps` are the latest first.
fn gather(steps: Vec<(u64, Step)>) -> Vec<Action> {
    let (mut actions, mut undone) = (HashMap::<ActionId, Action>::new(), HashMap::new());
    for (number, Step { author, matters, is_last, lacks_before, others, open_for, undoes, at: _ }) in steps {
        let undone_by = undone.get(&author.action).cloned();
        if undone_by.is_none() {
            undone.extend(undoes.iter().map(|action| (action.clone(), author.action.clone())));
        }
        let action = actions.entry(author.action.clone()).or_insert(Action {
            author,
            matters,
            undoes,
            undone_by,
            others: BTreeSet::new(),
            has_ended: is_last,
            lacks_before,
            open_for,
            steps: Vec::new(),
        });
        action.matters |= matters;
        action.open_for = action.open_for.or(open_for);
        action.others.extend(others);
        action.steps.push(number);
    }
    let mut actions: Vec<_> = actions.into_values().collect();
    actions.sort_by_key(|action| action.steps.first().copied());
    actions
}

/// What an action has changed `since` it started, for the log. It is not masked yet.
pub(super) fn summary(store: &Store, action: &ActionId, since: Time) -> Result<Option<Changed>> {
    let mut steps = store.steps(|step| step.at >= since)?;
    steps.retain(|(_, step)| step.author.action == *action);
    let Some(action) = gather(steps).pop() else { return Ok(None) };
    let changes = action.changes(store)?;
    let file = |change: &Change| ChangedFile { path: shown(&change.path), how: how(change) };
    let changed = Changed {
        changes: Changes {
            total: changes.len() as u64,
            files: changes.iter().take(Changes::MAX_FILES).map(file).collect(),
            doubt: action.doubt(),
        },
        undoes: action.undoes,
        action: action.author.action,
    };
    Ok((!changes.is_empty() || !changed.undoes.is_empty()).then_some(changed))
}

pub fn how(change: &Change) -> How {
    match (change.before, change.after) {
        (None, _) => How::Added,
        (_, None) => How::Removed,
        _ => How::Modified,
    }
}
