//! One snapshot: walk, keep what is new, and file each change under whoever made it, in one transaction.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime};

use super::calls::{Author, By, OpenCall, OpenCalls, Step};
use super::left_out::{LeftOut, without_placeholders};
use super::state::Stamp;
use super::store::{Entry, Listing, Writer};
use super::tree::Opener;
use super::walk::{Found, Seen, walk};
use super::watcher::{self, Answer, Settled};
use super::{Change, Kind, Part, Result, Store, Watching, git, keep};
use crate::core::model::{ActionId, Time};

/// What a snapshot has not reached by then is left for the next. A client waits only so long for its hook.
const PATIENCE: Duration = Duration::from_secs(10);
/// From this many names, asking a watcher is quicker than a walk.
const WORTH_WATCHING: usize = 300;
/// Stamps that have settled are not worth a write, unless they save the next walk this much reading.
const WORTH_WRITING: u64 = 1 << 20;
/// What looking again at a file or a folder costs, as bytes.
const LOOKING: u64 = 16 << 10;

/// How much of the tree a snapshot looks at.
#[derive(Clone, Copy)]
pub enum Extent<'a> {
    /// These keys, and all beneath them.
    Only(&'a BTreeSet<PathBuf>),
    /// Whatever has changed, by a watcher's word if there is one.
    Changed,
    /// Every file at or beneath these keys, whatever a watcher says. What is not kept is tried again.
    Thorough(&'a BTreeSet<PathBuf>),
}

/// The key of the whole tree.
pub fn everything() -> BTreeSet<PathBuf> {
    [PathBuf::new()].into()
}

/// Why a snapshot is taken.
#[derive(Default)]
pub struct Occasion<'a> {
    /// The call that has just ended.
    pub ending: Option<&'a OpenCall>,
    /// Whether its end was reported.
    pub is_reported: bool,
    pub undoes: &'a [ActionId],
    /// Calls whose client has moved on.
    pub given_up: &'a [ActionId],
    /// Where a watcher is to be started, if one is called for.
    pub watching: Option<Watching>,
    /// Whether this process will see the call's end, and other calls after it.
    pub is_lasting: bool,
}

/// What a snapshot came across.
pub struct Taken {
    /// What is not kept, of all that was looked at.
    pub unkept: Vec<(PathBuf, Kind)>,
    pub changed: Option<PathBuf>,
    /// Set if a watcher knows that the store has all that has changed.
    pub settled: Option<Settled>,
}

impl Taken {
    fn of(found: Found) -> Self {
        let changed = found.seen.iter().find(|it| it.is_change()).map(|it| it.path.clone());
        let unkept = found.seen.into_iter().filter_map(|it| Some((it.path, it.after?.kind)));
        Self { unkept: unkept.filter(|(_, kind)| !kind.is_kept()).collect(), changed, settled: None }
    }
}

impl Store {
    /// What a thorough snapshot would come across. Nothing is stored.
    pub(super) fn survey(&mut self, targets: &BTreeSet<PathBuf>) -> Result<Taken> {
        let deadline = Instant::now() + PATIENCE;
        let mut found = walk(self, targets, true, deadline)?;
        keep::keep(self, &mut found.seen, false, true, deadline)?;
        Ok(Taken::of(found))
    }

    pub(super) fn snapshot(&mut self, extent: Extent, occasion: &Occasion) -> Result<Taken> {
        let (started, deadline) = (SystemTime::now(), Instant::now() + PATIENCE);
        let is_first = self.listing(Path::new(""))?.is_none();
        let answer = if matches!(extent, Extent::Only(_)) { None } else { Answer::ask(&self.tree) };
        let mut targets = match extent {
            Extent::Changed if answer.is_none() => everything(),
            Extent::Changed => BTreeSet::new(),
            Extent::Only(keys) | Extent::Thorough(keys) => keys.clone(),
        };
        targets.extend(answer.iter().flat_map(|answer| answer.changed(&self.tree)));
        let is_whole = answer.is_some() || targets.contains(Path::new(""));
        let is_thorough = matches!(extent, Extent::Thorough(_));
        let mut found = walk(self, &targets, is_thorough, deadline)?;
        let tracked = self.newly_tracked(&found)?;
        if !tracked.is_empty() {
            targets.extend(tracked);
            found = walk(self, &targets, is_thorough, deadline)?;
        }
        // An undo takes a snapshot of its own paths while its files wait. No other undo has the lock.
        let mut opener = Opener::new(&self.tree);
        found.litter.retain(|path| !is_whole || opener.remove(path, false).is_err());
        let kept = keep::keep(self, &mut found.seen, is_first, false, deadline)?;
        let open = OpenCalls::of(self)?;
        let steps = self.file(&found.seen, &open, occasion)?;
        if !steps.is_empty() || is_first || is_worth_writing(&found, started) {
            self.write(|writer| {
                update(writer, &found, started)?;
                if is_first {
                    writer.usage.tidied = Time::now();
                }
                steps.iter().try_for_each(|(step, changes)| writer.add_step(step, changes))?;
                if kept.lenders.is_empty() { Ok(()) } else { writer.set_lenders(&kept.lenders) }
            })?;
        }
        if is_whole {
            open.end_overdue(occasion.given_up)?;
        }
        occasion.ending.map_or(Ok(()), |call| open.end(call))?;
        let is_late = found.seen.iter().any(|it| it.after.is_some_and(|state| state.kind == Kind::NoTime));
        let settled = match (answer, occasion.watching) {
            (Some(answer), _) if !is_late => {
                answer.settle(found.folders.iter().map(|(key, _)| self.tree.path(key)))
            }
            (None, Some(watching)) => {
                let walks_often = is_whole && occasion.is_lasting;
                if walks_often || found.names >= WORTH_WATCHING || kept.has_linked {
                    watcher::start(&self.tree, watching);
                }
                None
            }
            _ => None,
        };
        Ok(Taken { settled, ..Taken::of(found) })
    }

    /// The folders that were left out, and in which git has come to track a file.
    fn newly_tracked(&self, found: &Found) -> Result<Vec<PathBuf>> {
        let is_index = |it: &Seen| it.path.ends_with("index") && git::is_inside(&it.path);
        if !found.seen.iter().any(|it| it.is_unread && !it.is_quiet && is_index(it)) {
            return Ok(Vec::new());
        }
        let mut left_out = LeftOut::new(&self.tree);
        let all = self.states(|state| state.kind == Kind::LeftOut)?;
        Ok(all.into_keys().filter(|key| left_out.is_tracked(key)).collect())
    }

    /// Sorts the changes by author.
    fn file(
        &mut self,
        seen: &[Seen],
        open: &OpenCalls,
        occasion: &Occasion,
    ) -> Result<Vec<(Step, Vec<Change>)>> {
        let changed = || seen.iter().filter(|it| it.is_change());
        let when: HashMap<_, _> = changed().map(|it| (it.path.as_os_str(), it.when())).collect();
        let plain = |it: &Seen| Change {
            path: it.path.clone(),
            part: Part::File,
            before: it.before,
            after: it.after,
        };
        let changes = without_placeholders(self, changed().map(plain).collect());
        let changes = git::interpret(self, changes)?;
        let (now, mut steps) =
            (Time::now(), BTreeMap::<Option<(Time, &ActionId)>, (Step, Vec<Change>)>::new());
        let ending = occasion.ending.map(|call| &call.author.action);
        let new_step = |call: Option<&OpenCall>| {
            let nobody = || Author {
                action: ActionId::random(),
                by: By::Other,
                session: None,
                label: String::new(),
                started: now,
            };
            let author = call.map_or_else(nobody, |call| call.author.clone());
            let is_ending = ending == Some(&author.action);
            let step = Step {
                at: now,
                matters: false,
                is_last: call.is_none() || (is_ending && occasion.is_reported),
                lacks_before: is_ending && open.get(&author.action).is_none(),
                others: BTreeSet::new(),
                open_for: None,
                undoes: if is_ending { occasion.undoes.to_vec() } else { Vec::new() },
                author,
            };
            (step, Vec::new())
        };
        for change in changes {
            let when = when.get(change.path.as_os_str()).or_else(|| when.values().next()).copied();
            let (call, others) = open.author_of(&change.path, when.unwrap_or(now.into()), occasion.ending);
            let order = call.map(|call| (call.author.started, &call.author.action));
            let (step, changes) = steps.entry(order).or_insert_with(|| new_step(call));
            if change.matters() {
                step.matters = true;
                step.others.extend(others.into_iter().cloned());
                step.open_for = step.open_for.or_else(|| call?.open_for(&change.path, now));
            }
            changes.push(change);
        }
        // A call whose changes were all filed earlier still needs its end on record.
        if let Some(call @ OpenCall { author, .. }) = occasion.ending.filter(|_| occasion.is_reported) {
            let earlier = self.steps(|step| step.at >= author.started)?;
            if author.by == By::Undo || earlier.iter().any(|(_, step)| step.author.action == author.action) {
                steps.entry(Some((author.started, &author.action))).or_insert_with(|| new_step(Some(call)));
            }
        }
        Ok(steps.into_values().collect())
    }
}

fn is_worth_writing(found: &Found, started: SystemTime) -> bool {
    let is_settled = |stamp: Stamp| stamp.if_settled(started) == stamp;
    let files = found
        .seen
        .iter()
        .filter(|it| is_settled(it.stamp))
        .filter_map(|it| it.after.filter(|it| it.kind.has_content()));
    let folders = found.folders.iter().filter(|(_, stamp)| stamp.is_some_and(is_settled)).count() as u64;
    found.seen.iter().any(|it| it.before != it.after)
        || files.map(|state| state.size + LOOKING).sum::<u64>() + folders * LOOKING > WORTH_WRITING
}

/// Makes the store's listings say what was found.
fn update(writer: &mut Writer, found: &Found, started: SystemTime) -> Result<(), redb::Error> {
    let mut folders = HashMap::<&std::ffi::OsStr, (Option<Stamp>, Vec<&Seen>)>::new();
    for (key, stamp) in found.folders.iter().filter(|(_, stamp)| stamp.is_some()) {
        folders.entry(key.as_os_str()).or_default().0 = *stamp;
    }
    // It will be listed again until it is clean.
    for folder in found.litter.iter().filter_map(|path| path.parent()) {
        folders.entry(folder.as_os_str()).or_default().0 = Some(Stamp::default());
    }
    for seen in &found.seen {
        folders.entry(seen.path.parent().unwrap_or(&seen.path).as_os_str()).or_default().1.push(seen);
    }
    for (key, (stamp, seen)) in folders {
        let old = writer.listing(key.as_ref())?;
        let mut entries: BTreeMap<_, _> =
            old.entries.into_iter().map(|it| (it.name, (it.stamp, it.state))).collect();
        for Seen { path, after, stamp, .. } in seen {
            let name = path.file_name().unwrap_or_default();
            match after {
                Some(state) => entries.insert(name.to_owned(), (stamp.if_settled(started), *state)),
                None => entries.remove(name),
            };
        }
        let entries =
            entries.into_iter().map(|(name, (stamp, state))| Entry { name, stamp, state }).collect();
        let stamp = stamp.map_or(old.stamp, |stamp| stamp.if_settled(started));
        writer.set_listing(key.as_ref(), &Listing { stamp, entries })?;
    }
    let is_folder = |state: Option<super::State>| state.is_some_and(|it| it.is_folder());
    let mut gone = found.seen.iter().filter(|it| is_folder(it.before) && !is_folder(it.after));
    gone.try_for_each(|seen| writer.forget(&seen.path))
}
