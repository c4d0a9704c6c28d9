//! Keeping the store within its age and size.

use std::collections::HashSet;
use std::fs::{self, File};
use std::os::unix::fs::MetadataExt as _;
use std::path::Path;
use std::time::{Duration, SystemTime};

use super::contents::{FILES, weight};
use super::keep::LARGE;
use super::store::{Forgotten, LOCK, Usage};
use super::{Change, Kind, Part, Result, State, Store, Tree};
use crate::core::config::Setup;
use crate::core::model::{Digest, Time};
use crate::core::util::files::{self, At as _};

const DAY: Duration = Duration::from_secs(24 * 60 * 60);
/// What a change takes of the disk, beside its contents.
const CHANGE_BYTES: u64 = 200;

/// The contents that are still wanted.
#[derive(Default)]
struct Wanted {
    digests: HashSet<Digest>,
    bytes: u64,
    borrows: bool,
}

impl Wanted {
    /// A file that is still the repository's too takes no room.
    fn weight(&self, store: &Store, state: &State) -> u64 {
        match state.kind {
            _ if self.digests.contains(&state.digest) || state.blob.is_some() => 0,
            Kind::Object => store
                .large_content(&state.digest)
                .metadata()
                .map_or(0, |it| if it.nlink() > 1 { 0 } else { it.len() }),
            Kind::File | Kind::Link => weight(state.size),
            _ => 0,
        }
    }

    fn add(&mut self, store: &Store, state: &State) {
        self.bytes += self.weight(store, state);
        self.borrows |= state.blob.is_some();
        self.digests.extend((state.kind.has_content() && state.blob.is_none()).then_some(state.digest));
    }
}

impl Store {
    /// Once a day, and whenever a store that is filling up has grown. A store that cannot be tidied is still
    /// bounded, since it then finds no room.
    pub(super) fn tidy_if_due(&mut self) {
        let (Ok(usage), limit, now) = (self.usage(), self.tree.config.max_size.bytes(), Time::now()) else {
            return;
        };
        let is_filling = usage.bytes > limit / 8 * 5 && usage.bytes > usage.bytes_when_tidied + limit / 16;
        if is_filling || now.since(usage.tidied) > DAY || usage.tidied.is_ahead_of(now) {
            let _ = self.tidy(now);
        }
    }

    fn tidy(&mut self, now: Time) -> Result<()> {
        let (limit, max_age) = (self.tree.config.max_size.bytes(), DAY * self.tree.config.max_age_days);
        // The lock's time says until when the store is wanted, by its own project's rules.
        let lock = self.tree.store.join(LOCK);
        File::open(&lock).and_then(|lock| lock.set_modified(now.plus(max_age).into())).at("write", &lock)?;
        self.tree.store.parent().into_iter().for_each(remove_unused);
        let states = self.states(|_| true)?;
        if states.is_empty() {
            return Ok(());
        }
        let mut wanted = Wanted::default();
        states.values().for_each(|state| wanted.add(self, state));
        let allowed = wanted.bytes + (limit / 2).saturating_sub(wanted.bytes).max(limit / 8);
        let (steps, mut first, mut has_one) = (self.steps(|_| true)?, u64::MAX, false);
        let mut large = Vec::new();
        for (number, step) in steps.iter().take_while(|(_, step)| now.since(step.at) <= max_age) {
            let mut changes = self.changes(*number)?;
            let own = changes.len() as u64 * CHANGE_BYTES;
            let set_aside: Vec<_> = changes.extract_if(.., |it| has_one && is_large(it)).collect();
            let states = || {
                changes
                    .iter()
                    .flat_map(Change::states)
                    .chain(set_aside.iter().flat_map(Change::states).filter(|it| it.size <= LARGE))
            };
            // The latest change can be taken back, whatever its size.
            if has_one
                && wanted.bytes + own + states().map(|it| wanted.weight(self, it)).sum::<u64>() > allowed
            {
                break;
            }
            states().for_each(|state| wanted.add(self, state));
            large.extend(set_aside);
            (first, has_one, wanted.bytes) = (*number, has_one || step.matters, wanted.bytes + own);
        }
        // A log or a database that changes all the time must not push out the history of everything else. Large
        // files get the room that is left: those that were deleted, and then the latest versions.
        large.sort_by_key(|change| change.after.is_some());
        for state in large.iter().flat_map(Change::states) {
            if wanted.weight(self, state) <= allowed.saturating_sub(wanted.bytes) {
                wanted.add(self, state);
            }
        }
        if wanted.borrows {
            self.lenders()?.iter().flat_map(|it| &it.before).for_each(|state| wanted.add(self, state));
        }
        let newest_gone = steps.iter().find(|(number, _)| *number < first).map(|(_, step)| step.at);
        let forgotten =
            newest_gone.map(|until| Forgotten { at: now, until, was_for_size: now.since(until) <= max_age });
        self.write(|writer| {
            let (bytes, forgotten) = (wanted.bytes, forgotten.or(writer.usage.forgotten));
            writer.usage = Usage { bytes, tidied: now, bytes_when_tidied: bytes, forgotten };
            writer.retain(first, |digest| wanted.digests.contains(&digest))?;
            if wanted.borrows { Ok(()) } else { writer.set_lenders(&[]) }
        })?;
        let folder = self.tree.store.join(FILES);
        for entry in
            files::optional(fs::read_dir(&folder)).at("list", &folder)?.into_iter().flatten().flatten()
        {
            let digest = entry.file_name().to_str().and_then(|name| name.parse().ok());
            if digest.is_none_or(|digest: Digest| !wanted.digests.contains(&digest)) {
                files::remove(&entry.path())?;
            }
        }
        if newest_gone.is_some() { self.compact() } else { Ok(()) }
    }
}

/// What the working folder's store last let go, in words.
pub fn forgotten(setup: &Setup) -> Option<String> {
    let Forgotten { at, until, was_for_size } = Store::peek(Tree::of(setup)?).ok()?.usage().ok()?.forgotten?;
    let key = if was_for_size { "max_size" } else { "max_age_days" };
    let [at, until] = [at, until].map(|time| time.timestamp().strftime("%F %R UTC").to_string());
    Some(format!(
        "changes up to {until} can no longer be undone: their snapshots went at {at}, by `undo.{key}`"
    ))
}

fn is_large(change: &Change) -> bool {
    change.part == Part::File && change.states().any(|it| it.size > LARGE && it.blob.is_none())
}

/// Removes the stores of projects that no agent has changed for longer than their snapshots are kept.
fn remove_unused(all: &Path) {
    let (links, stores): (Vec<_>, Vec<_>) =
        files::list(all).unwrap_or_default().into_iter().partition(|it| it.is_symlink());
    for store in stores {
        let Ok(lock) = File::open(store.join(LOCK)) else { continue };
        let until = lock.metadata().and_then(|meta| meta.modified());
        if until.is_ok_and(|until| until + DAY < SystemTime::now()) && lock.try_lock().is_ok() {
            let _ = fs::remove_dir_all(store);
        }
    }
    links.iter().filter(|link| !link.exists()).for_each(|link| drop(fs::remove_file(link)));
}
