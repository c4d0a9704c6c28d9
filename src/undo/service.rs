//! What a session asks of the snapshots.

use std::collections::BTreeSet;
use std::sync::OnceLock;

use super::calls::{Author, By, OpenCall, OpenCalls};
use super::snapshot::{Extent, Occasion};
use super::{Result, Store, Tree, Watching, cover, history};
use crate::core::config::Setup;
use crate::core::gate::{Losses, Writes};
use crate::core::log::event::Changed;
use crate::core::model::{ActionId, Door, Time};
use crate::core::session::{Acting, Snapshots, take_snapshots_with};

struct Service(Watching);

/// From now on, this process takes snapshots around the calls of agents.
pub fn serve(watching: Watching) {
    static SERVICE: OnceLock<Service> = OnceLock::new();
    take_snapshots_with(SERVICE.get_or_init(|| Service(watching)));
}

impl Snapshots for Service {
    fn serves(&self, door: Door) -> bool {
        matches!(door, Door::Hook | Door::Proxy | Door::Library)
    }

    fn cover(&self, setup: &Setup, losses: &Losses) -> Option<Result<(), String>> {
        let occasion = Occasion { watching: Some(self.0), ..Occasion::default() };
        cover::check(setup, losses, |tree, targets| {
            let mut store = Store::open(tree.clone())?;
            store.tidy_if_due();
            store.snapshot(Extent::Thorough(targets), &occasion)
        })
    }

    fn before(&self, acting: &Acting, writes: &Writes, given_up: &[ActionId]) -> Result<(), String> {
        let Some(tree) = Tree::of(acting.setup) else { return Ok(()) };
        let keys = writes.named.iter().filter_map(|path| tree.key(path));
        let named: BTreeSet<_> = keys.filter(|key| writes.is_exact || key.parent().is_some()).collect();
        let start = || -> Result<()> {
            let mut store = Store::open(tree)?;
            let open = OpenCalls::of(&store)?;
            // A second door has seen the same call.
            if open.get(acting.action).is_some() {
                return Ok(());
            }
            store.tidy_if_due();
            if !(writes.is_exact && named.is_empty()) {
                let extent = if writes.is_exact { Extent::Only(&named) } else { Extent::Changed };
                store.snapshot(
                    extent,
                    &Occasion { given_up, watching: Some(self.0), ..Occasion::default() },
                )?;
            }
            let process = (!acting.is_hooked).then(std::process::id);
            let call = OpenCall::new(author(acting, writes.label.clone()));
            open.add(&OpenCall { named, is_exact: writes.is_exact, has_job: writes.has_job, process, ..call })
        };
        start().map_err(|error| error.to_string())
    }

    fn after(&self, acting: &Acting, is_reported: bool) -> Result<Option<Changed>, String> {
        let Some(tree) = Tree::of(acting.setup) else { return Ok(None) };
        let end = || -> Result<Option<Changed>> {
            let mut store = Store::open(tree)?;
            let open = OpenCalls::of(&store)?;
            let call = match open.get(acting.action).filter(|call| !call.has_ended) {
                Some(call) => call.clone(),
                None if is_reported => OpenCall::new(author(acting, acting.tool.to_string())),
                None => return history::summary(&store, acting.action, Time::default()),
            };
            if call.is_exact && call.named.is_empty() {
                return open.end(&call).map(|()| None);
            }
            let extent = if call.is_exact { Extent::Only(&call.named) } else { Extent::Changed };
            let watching = Some(self.0);
            store.snapshot(
                extent,
                &Occasion { ending: Some(&call), is_reported, watching, ..Occasion::default() },
            )?;
            history::summary(&store, acting.action, call.author.started)
        };
        end().map_err(|error| error.to_string())
    }
}

fn author(acting: &Acting, label: String) -> Author {
    let (action, session) = (acting.action.clone(), Some(acting.session.clone()));
    Author { action, by: By::Agent, session, label, started: Time::now() }
}
