//! What a session asks of the snapshots.

use std::sync::OnceLock;
use std::time::Duration;

use super::calls::{Author, By, OpenCall, OpenCalls};
use super::lull::Lull;
use super::snapshot::{Extent, Occasion};
use super::{Result, Store, Tree, Watching, cover, history};
use crate::core::config::Setup;
use crate::core::gate::{Losses, Writes};
use crate::core::log::event::Changed;
use crate::core::model::{ActionId, Door, Time};
use crate::core::session::{Acting, Snapshots, take_snapshots_with};

/// A call that starts this soon after it was judged has not waited for a person.
const AT_ONCE: Duration = Duration::from_secs(1);

struct Service {
    watching: Watching,
    lull: Lull,
}

/// From now on, this process takes snapshots around the calls of agents.
pub fn serve(watching: Watching) {
    static SERVICE: OnceLock<Service> = OnceLock::new();
    take_snapshots_with(SERVICE.get_or_init(|| Service { watching, lull: Lull::default() }));
}

impl Snapshots for Service {
    fn serves(&self, door: Door) -> bool {
        matches!(door, Door::Hook | Door::Proxy | Door::Library | Door::Runtime)
    }

    fn cover(&self, setup: &Setup, losses: &Losses) -> Option<Result<(), String>> {
        let occasion = Occasion { watching: Some(self.watching), ..Occasion::default() };
        cover::check(setup, losses, |tree, targets| {
            let mut store = Store::open(tree.clone())?;
            store.tidy_if_due();
            store.snapshot(Extent::Thorough(targets), &occasion)
        })
    }

    fn before(&self, acting: &Acting, writes: &Writes, given_up: &[ActionId]) -> Result<(), String> {
        let paths: Vec<_> = writes.named.iter().chain(&writes.folders).collect();
        let is_plain = !acting.is_hooked && !writes.has_job;
        let within = |tree: &Tree| {
            paths.iter().all(|path| path.starts_with(&tree.root)).then(|| open_call(tree, acting, writes))
        };
        if is_plain && self.lull.start(acting.setup, within) {
            return Ok(());
        }
        let trees = Tree::reached(acting.setup, &paths);
        let may_lull = is_plain && trees.len() == 1;
        let begun = trees.into_iter().map(|tree| self.begin(tree, acting, writes, given_up, may_lull));
        begun.reduce(Result::and).unwrap_or(Ok(())).map_err(|error| error.to_string())
    }

    fn starting(&self, acting: &Acting, has_prepared: bool) -> Result<(), String> {
        trees_with(acting).into_iter().try_for_each(|tree| {
            // With no store, the call's record will say that no snapshot could be taken.
            let Ok(mut store) = Store::open(tree) else { return Ok(()) };
            let Ok(open) = OpenCalls::of(&store) else { return Ok(()) };
            let known = open.get(acting.action);
            // It has waited for so long that it was taken to be over.
            let call =
                known.cloned().unwrap_or_else(|| OpenCall::new(author(acting, acting.tool.to_string())));
            match start(&mut store, &open, &call, has_prepared || known.is_none()) {
                Err(error) if call.needs_snapshot => Err(error.to_string()),
                _ => Ok(()),
            }
        })
    }

    fn after(&self, acting: &Acting, is_reported: bool) -> Result<Option<Changed>, String> {
        if self.lull.end(acting.action) {
            return Ok(None);
        }
        let mut all = None::<Changed>;
        for (at, tree) in trees_with(acting).into_iter().enumerate() {
            let root = tree.root.clone();
            let ended = self
                .end(tree, acting, is_reported, at == 0 && !acting.is_hooked)
                .map_err(|error| error.to_string())?;
            let Some(mut changed) = ended else { continue };
            for file in changed.changes.files.iter_mut().filter(|_| at > 0) {
                file.path = root.join(&file.path).to_string_lossy().into_owned();
            }
            match &mut all {
                Some(all) => all.changes.add(changed.changes),
                None => all = Some(changed),
            }
        }
        Ok(all)
    }
}

impl Service {
    fn begin(
        &self,
        tree: Tree,
        acting: &Acting,
        writes: &Writes,
        given_up: &[ActionId],
        may_lull: bool,
    ) -> Result<()> {
        let mut store = Store::open(tree)?;
        let open = OpenCalls::of(&store)?;
        // A second door has seen the same call.
        if let Some(call) = open.get(acting.action) {
            return start(&mut store, &open, call, false);
        }
        store.tidy_if_due();
        let mut call = open_call(&store.tree, acting, writes);
        if !(call.is_exact && call.named.is_empty()) {
            let extent = if call.is_exact { Extent::Only(&call.named) } else { Extent::Changed };
            let occasion = Occasion {
                given_up,
                watching: Some(self.watching),
                is_lasting: may_lull,
                ..Occasion::default()
            };
            let taken = store.snapshot(extent, &occasion)?;
            if may_lull {
                self.lull.begin(acting.setup, &store.tree, taken.settled, Some(acting.action));
            }
        }
        // What that snapshot has filed is from before the call.
        call.author.started = Time::now();
        open.add(&call)
    }

    fn end(&self, tree: Tree, acting: &Acting, is_reported: bool, may_lull: bool) -> Result<Option<Changed>> {
        let mut store = Store::open(tree)?;
        let open = OpenCalls::of(&store)?;
        let call = match open.get(acting.action).filter(|call| !call.has_ended) {
            Some(call) if call.is_waiting && !is_reported => return open.end(call).map(|()| None),
            Some(call) => OpenCall { is_waiting: false, ..call.clone() },
            None if is_reported => OpenCall::new(author(acting, acting.tool.to_string())),
            None => return history::summary(&store, acting.action, Time::default()),
        };
        if call.is_exact && call.named.is_empty() {
            return open.end(&call).map(|()| None);
        }
        let extent = if call.is_exact { Extent::Only(&call.named) } else { Extent::Changed };
        let watching = Some(self.watching);
        let occasion = Occasion { ending: Some(&call), is_reported, watching, ..Occasion::default() };
        let taken = store.snapshot(extent, &occasion)?;
        if may_lull {
            self.lull.begin(acting.setup, &store.tree, taken.settled, None);
        }
        history::summary(&store, acting.action, call.author.started)
    }
}

/// The project's tree, and then each one beside it that the call was seen to reach.
fn trees_with(acting: &Acting) -> Vec<Tree> {
    let Some(own) = Tree::of(acting.setup) else { return Vec::new() };
    let beside = own.beside(acting.setup).into_iter().filter(|tree| OpenCalls::are_with(tree, acting.action));
    [own].into_iter().chain(beside).collect()
}

/// A call that was judged earlier starts now. What has changed while its client asked the user is none of its
/// work, and it may be about to destroy that.
fn start(store: &mut Store, open: &OpenCalls, call: &OpenCall, has_changed: bool) -> Result<()> {
    let mut call = OpenCall { is_waiting: true, ..call.clone() };
    if !call.has_ended && (has_changed || Time::now().since(call.author.started) > AT_ONCE) {
        open.add(&call)?;
        store.snapshot(Extent::Changed, &Occasion::default())?;
        call.author.started = Time::now();
    }
    open.add(&OpenCall { is_waiting: false, ..call })
}

fn open_call(tree: &Tree, acting: &Acting, writes: &Writes) -> OpenCall {
    let Writes { is_exact, has_job, needs_snapshot, is_confined: is_waiting, .. } = *writes;
    let keys = writes.named.iter().filter_map(|path| tree.key(path));
    let named = keys.filter(|key| is_exact || key.parent().is_some()).collect();
    let (process, call) =
        ((!acting.is_hooked).then(std::process::id), OpenCall::new(author(acting, writes.label.clone())));
    OpenCall { named, is_exact, has_job, process, is_waiting, needs_snapshot, ..call }
}

fn author(acting: &Acting, label: String) -> Author {
    let (action, session) = (acting.action.clone(), Some(acting.session.clone()));
    Author { action, by: By::Agent, session, label, started: Time::now() }
}
