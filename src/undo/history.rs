//! The store's steps, by action.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::PathBuf;
use std::time::Duration;

use super::calls::{Author, By, Step};
use super::snapshot::{Extent, Occasion, everything};
use super::{Change, Result, Store, Tree, git, shown};
use crate::core::config::Setup;
use crate::core::log::event::{Changed, ChangedFile, Changes, How};
use crate::core::model::{ActionId, SessionId, Time};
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
        Ok(worth_telling(self.net(store)?))
    }

    /// Sorted by path.
    fn net(&self, store: &Store) -> Result<Vec<Change>> {
        let mut net = BTreeMap::<_, Change>::new();
        for step in &self.steps {
            for change in store.changes(*step)? {
                net.entry(change.path.clone())
                    .and_modify(|later| later.before = change.before)
                    .or_insert(change);
            }
        }
        Ok(net.into_values().collect())
    }
}

fn worth_telling(mut changes: Vec<Change>) -> Vec<Change> {
    changes.retain(|it| it.before != it.after && it.matters());
    without_holders(changes)
}

/// Sorted changes, less the folders that came or went with what is in them.
pub fn without_holders(changes: Vec<Change>) -> Vec<Change> {
    let mut kept = Vec::<Change>::new();
    for change in changes {
        let is_within = |last: &Change| change.path != last.path && change.path.starts_with(&last.path);
        kept.pop_if(|last| last.before.xor(last.after).is_some() && is_within(last));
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

/// What a session's calls have come to.
pub struct Net {
    pub store: Store,
    /// Sorted by path. A file is there twice if something else changed it between two of the calls.
    pub changes: Vec<Change>,
    /// Every path that they changed, even if it was changed back or undone.
    pub touched: BTreeSet<PathBuf>,
}

/// It takes no snapshot, and writes nothing.
pub fn of_session(tree: Tree, session: &SessionId, since: Time) -> Result<Net> {
    let store = Store::peek(tree)?;
    let (mut runs, mut touched) = (BTreeMap::<PathBuf, Vec<Change>>::new(), BTreeSet::new());
    let is_own =
        |action: &&Action| action.author.by == By::Agent && action.author.session.as_ref() == Some(session);
    for action in gather(store.steps(|step| step.at >= since)?).iter().filter(is_own) {
        for change in action.net(&store)? {
            touched.insert(change.path.clone());
            let run = runs.entry(change.path.clone()).or_default();
            match run.last_mut().filter(|last| last.after == change.before) {
                _ if !action.stands() => {}
                Some(last) => last.after = change.after,
                None => run.push(change),
            }
        }
    }
    Ok(Net { store, changes: worth_telling(runs.into_values().flatten().collect()), touched })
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
    let net = action.net(store)?;
    let commits = if action.author.by == By::Agent { git::commits::made_in(store, &net) } else { Vec::new() };
    let changes = worth_telling(net);
    let file = |change: &Change| ChangedFile { path: shown(&change.path), how: how(change) };
    let changed = Changed {
        changes: Changes {
            total: changes.len() as u64,
            files: changes.iter().take(Changes::MAX_FILES).map(file).collect(),
            commits,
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
