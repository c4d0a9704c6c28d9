//! What an undo would write. Each step is reversed in turn, the latest first, against the tree as it is now
//! and as the plan has it so far. Whatever has changed since stays, or else is a conflict.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ops::Bound;
use std::path::{Path, PathBuf};

use super::git::reverse::{self, Index};
use super::git::{self, PACKED_REFS};
use super::history::{Action, without_holders};
use super::keep::LARGE;
use super::merge::merge;
use super::state::Stamp;
use super::{By, Change, Kind, Part, Result, State, Store, shown};

/// No larger file is merged.
const MAX_MERGED: u64 = 32 << 20;
const BUILT_ON: &str = "a later action has changed it again";
const CHANGED_SINCE: &str = "it has been changed since";

#[derive(Debug, Default, PartialEq)]
pub struct Plan {
    /// From what each path is now to what it will be, sorted.
    pub(super) writes: Vec<Change>,
    /// The files in which later changes stay.
    pub merged: BTreeSet<PathBuf>,
    /// With any of these, nothing is written.
    pub conflicts: BTreeMap<PathBuf, String>,
    /// What cannot be taken back, and why.
    pub left: BTreeMap<PathBuf, String>,
    /// The refs that are deleted from `packed-refs` alone, which no write names.
    unpacked: Vec<Change>,
}

impl Plan {
    /// For `actions`, of `all` those on record, but for the paths that are `spared`. The store must have just
    /// taken a thorough snapshot.
    pub fn of(store: &mut Store, all: &[Action], actions: &[&Action], spared: &[PathBuf]) -> Result<Self> {
        let steps: BTreeSet<_> = actions.iter().flat_map(|action| &action.steps).copied().collect();
        let (found, mut latest, mut orphans) = (store.states(|_| true)?, HashMap::new(), BTreeSet::new());
        for action in all.iter().filter(|it| it.author.by == By::Agent) {
            let is_relevant =
                |step: &&u64| !steps.contains(step) && (!action.stands() || steps.first() < Some(step));
            for step in action.steps.iter().rev().filter(is_relevant) {
                for Change { path, before, after, .. } in store.changes(*step)? {
                    if action.stands() {
                        latest.insert(path, *step);
                    } else if before.is_none() && after.is_some_and(|it| it.is_folder()) {
                        orphans.insert(path);
                    }
                }
            }
        }
        let mut planner = Planner {
            store,
            files: found.clone(),
            parts: HashMap::new(),
            packed: HashMap::new(),
            emptied: BTreeSet::new(),
            plan: Self::default(),
        };
        for step in steps.iter().rev() {
            let changes = planner.store.changes(*step)?;
            let moves_stash =
                |path: &Path| changes.iter().any(|it| stash_of(&it.path).as_deref() == Some(path));
            for change in
                changes.iter().rev().filter(|it| !(it.path.ends_with("refs/stash") && moves_stash(&it.path)))
            {
                match spared.iter().find(|path| Path::new(&shown(&change.path)).starts_with(path)) {
                    Some(path) => planner.leave(path, "`--except` names it"),
                    None => planner.reverse(change, latest.get(&change.path) > Some(step))?,
                }
            }
        }
        planner.remove_emptied(&orphans);
        planner.look_at_later_steps(&steps)?;
        planner.finish(&found)
    }

    /// The later actions, of `all`, that have changed what `actions` conflict in.
    pub fn in_the_way<'a>(
        &self,
        store: &Store,
        all: &'a [Action],
        actions: &[&Action],
    ) -> Result<Vec<&'a Action>> {
        let first = actions.iter().filter_map(|action| action.steps.last()).min();
        let later = all.iter().filter(|it| !self.conflicts.is_empty() && it.steps.first() > first);
        let mut found = Vec::new();
        for action in later.filter(|it| it.undone_by.is_none() && it.author.by != By::Undo) {
            let conflicts =
                |change: &Change| change.path.ancestors().any(|it| self.conflicts.contains_key(it));
            if actions.iter().all(|it| it.id() != action.id()) && action.changes(store)?.iter().any(conflicts)
            {
                found.push(action);
            }
        }
        Ok(found)
    }

    /// The writes that a person would call changes.
    pub fn changes(&self) -> Vec<Change> {
        let mut changes: Vec<_> =
            self.writes.iter().chain(&self.unpacked).filter(|it| it.matters()).cloned().collect();
        changes.sort_by(|one, other| one.path.cmp(&other.path));
        without_holders(changes)
    }
}

/// The ref whose reflog this is, if that is the stash.
fn stash_of(log: &Path) -> Option<PathBuf> {
    log.ancestors().nth(3).filter(|_| log.ends_with("logs/refs/stash")).map(|git| git.join("refs/stash"))
}

struct Planner<'a> {
    store: &'a mut Store,
    /// The tree as the plan leaves it.
    files: BTreeMap<PathBuf, State>,
    /// Each path that the plan has set.
    parts: HashMap<PathBuf, Part>,
    /// The packed refs of each git folder that has been asked about, less those that the plan deletes.
    packed: HashMap<PathBuf, BTreeMap<PathBuf, Vec<u8>>>,
    /// The git folders whose `HEAD` the plan takes away.
    emptied: BTreeSet<PathBuf>,
    plan: Plan,
}

impl Planner<'_> {
    /// If it `is_built_on`, a later action that stays has changed the same path. Should that have done the
    /// undo's work, undoing it in turn would bring this change back, so that is a conflict too.
    fn reverse(&mut self, change: &Change, is_built_on: bool) -> Result<()> {
        let Change { path, part, before, after } = change;
        let now = if *part == Part::Ref { self.value_of(path)? } else { self.files.get(path).copied() };
        let unkept = |state: &Option<State>| state.and_then(|it| it.kind.why_unkept());
        // Git's files keep no mode of note.
        let same = |one: Option<State>, other: Option<State>| match part {
            Part::File | Part::Setting => one == other,
            _ => one.map(|it| it.digest) == other.map(|it| it.digest),
        };
        match part {
            Part::Pushed => self.leave(path, "it records a push, which cannot be taken back"),
            Part::Elsewhere => self.leave(path, "a work tree outside the project is on that branch"),
            _ if same(now, *before) && is_built_on && change.matters() && unkept(before).is_none() => {
                self.conflict(path, BUILT_ON)
            }
            _ if same(now, *before) => {}
            _ if !change.matters() && (unkept(before).or(unkept(after)).or(unkept(&now))).is_some() => {}
            _ if let Some(why) = unkept(before).or(unkept(&now).filter(|_| before.is_none())) => {
                self.leave(path, &format!("it is in no snapshot, because {why}"));
            }
            _ if let Some(why) = unkept(&now) => {
                self.conflict(
                    path,
                    &format!("what is there now is in no snapshot, because {why}; move it away"),
                );
            }
            Part::File if self.is_dropped(*before) => {
                self.leave(path, "it is large, and that version has made room for later ones");
            }
            // Other work may have come to need an object, so one goes only with its whole repository.
            Part::Object | Part::Repacked
                if before.is_some() && now.is_some_and(|it| Some(it.size) == before.map(|it| it.size)) => {}
            Part::Repacked => {}
            Part::Object => self.set(path, *part, *before),
            Part::Index => self.index(change, now, is_built_on)?,
            Part::Reflog => self.reflog(change, now)?,
            _ if same(now, *after) || (now.is_none() && unkept(after).is_some()) => self.put_back(change)?,
            _ if self.was_stored_late(path, *after) => self.put_back(change)?,
            // An undo that was killed has removed the folder that this file replaces, or the other way round.
            _ if now.is_none()
                && !is_built_on
                && before.zip(*after).is_some_and(|(one, other)| one.is_folder() != other.is_folder()) =>
            {
                self.put_back(change)?;
            }
            Part::Scratch => {}
            Part::Ref => self.conflict(path, "it has been moved since"),
            Part::File | Part::Setting => self.merge(change, now)?,
        }
        Ok(())
    }

    /// Whether a file that could not be stored when an action left it, as on a full disk, is still as it was left.
    fn was_stored_late(&self, path: &Path, after: Option<State>) -> bool {
        let is_untouched = |left: State| {
            rustix::fs::lstat(self.store.tree.path(path))
                .is_ok_and(|it| Stamp::of(&it).digest() == left.digest)
        };
        !self.parts.contains_key(path) && after.filter(|it| !it.kind.is_kept()).is_some_and(is_untouched)
    }

    /// Whether the store has been tidied of a file's bytes, and has kept the rest of its step.
    fn is_dropped(&self, state: Option<State>) -> bool {
        let large = state.filter(|it| it.kind == Kind::File && it.size > LARGE && it.blob.is_none());
        large.is_some_and(|it| self.store.has(&it.digest, it.size).is_ok_and(|has| !has))
    }

    fn put_back(&mut self, Change { path, part, before, after }: &Change) -> Result<()> {
        if after.is_some_and(|it| it.is_folder()) && before.is_none() && self.has_contents(path) {
            // Later work is in it, or what no snapshot has.
            return Ok(());
        }
        if *part == Part::Setting
            && path.ends_with("HEAD")
            && before.is_none()
            && self.git_folder(path).as_deref() == path.parent()
        {
            self.emptied.extend(path.parent().map(Path::to_owned));
        }
        if *part == Part::Ref {
            return self.set_ref(path, *before);
        }
        self.set(path, *part, *before);
        Ok(())
    }

    /// The path has changed again since.
    fn merge(&mut self, Change { path, part, before, after }: &Change, now: Option<State>) -> Result<()> {
        let is_folder = |state: Option<State>| state.is_some_and(|it| it.is_folder());
        let [Some(before), Some(after), Some(now)] = [*before, *after, now] else {
            // A folder's own mode is not worth a conflict.
            if is_folder(*before) && after.is_none() && is_folder(now) {
                self.set(path, *part, *before);
            } else if ![*before, *after, now].into_iter().all(|it| it.is_none() || is_folder(it)) {
                self.conflict(path, if now.is_none() { "it has been removed since" } else { CHANGED_SINCE });
            }
            return Ok(());
        };
        if before.kind != after.kind || after.kind != now.kind {
            self.conflict(path, CHANGED_SINCE);
            return Ok(());
        }
        let mode = now.mode ^ ((before.mode ^ after.mode) & !(now.mode ^ after.mode));
        let is_text = now.kind == Kind::File
            && (*part == Part::File || path.ends_with("config") || path.ends_with("exclude"))
            && [before, after, now].iter().all(|it| it.size <= MAX_MERGED)
            && !self.is_dropped(Some(after));
        let state = if before.digest == after.digest || before.digest == now.digest {
            now
        } else if now.digest == after.digest {
            before
        } else if is_text
            && let Some(text) =
                merge(&self.store.bytes(&after)?, &self.store.bytes(&before)?, &self.store.bytes(&now)?)
        {
            self.plan.merged.insert(path.clone());
            self.store.add_bytes(&text, mode)?
        } else {
            self.conflict(path, "later changes overlap with it");
            return Ok(());
        };
        self.set(path, *part, Some(State { mode, ..state }));
        Ok(())
    }

    fn texts(&self, change: &Change, now: Option<State>) -> Result<[Vec<u8>; 3]> {
        let text = |state: Option<State>| {
            state.filter(|it| it.kind == Kind::File).map_or(Ok(Vec::new()), |it| self.store.bytes(&it))
        };
        Ok([text(change.before)?, text(change.after)?, text(now)?])
    }

    fn index(&mut self, change: &Change, now: Option<State>, is_built_on: bool) -> Result<()> {
        let (path, texts) = (&change.path, self.texts(change, now)?);
        match reverse::index(self.store, texts.each_ref().map(Vec::as_slice), is_built_on)? {
            Index::AsBefore => self.set(path, Part::Index, change.before),
            Index::AsItIs => {}
            Index::Merged(bytes) => {
                let state = self.store.add_bytes(&bytes, now.map_or(0o644, |it| it.mode))?;
                self.set(path, Part::Index, Some(state));
            }
            Index::Conflict(Some(file)) => {
                self.conflict(path, &format!("{file} has been staged differently since"))
            }
            Index::Conflict(None) => self.conflict(path, CHANGED_SINCE),
        }
        Ok(())
    }

    fn reflog(&mut self, change: &Change, now: Option<State>) -> Result<()> {
        let [before, after, text] = self.texts(change, now)?;
        let (state, text) = if text == after {
            (change.before, before)
        } else {
            let merged = reverse::reflog([&before, &after, &text]);
            (if merged.is_empty() { None } else { Some(self.store.add_bytes(&merged, 0o644)?) }, merged)
        };
        self.set(&change.path, Part::Reflog, state);
        let Some(stash) = stash_of(&change.path) else { return Ok(()) };
        let tip = reverse::tip_of(&text).map(|tip| self.store.add_bytes(&tip, 0o644)).transpose()?;
        self.set_ref(&stash, tip)
    }

    fn git_folder(&self, path: &Path) -> Option<PathBuf> {
        git::folder_of(path, |file| self.files.contains_key(file)).map(Path::to_owned)
    }

    /// The packed refs of a ref's git folder, and its name there.
    fn packed(&mut self, path: &Path) -> Result<(&mut BTreeMap<PathBuf, Vec<u8>>, PathBuf)> {
        let folder = self.git_folder(path).unwrap_or_default();
        let name = path.strip_prefix(&folder).unwrap_or(path).to_owned();
        let file = self
            .files
            .get(&folder.join(PACKED_REFS))
            .filter(|it| it.kind == Kind::File && !self.packed.contains_key(&folder));
        let text = file.map(|file| self.store.bytes(file)).transpose()?.unwrap_or_default();
        Ok((self.packed.entry(folder).or_insert_with(|| reverse::unpacked(&text)), name))
    }

    /// A ref's loose file, or what that would be.
    fn value_of(&mut self, path: &Path) -> Result<Option<State>> {
        if let Some(loose) = self.files.get(path).filter(|it| !it.is_folder()) {
            return Ok(Some(*loose));
        }
        let (packed, name) = self.packed(path)?;
        packed.get(&name).cloned().map(|text| self.store.add_bytes(&text, 0o644)).transpose()
    }

    fn set_ref(&mut self, path: &Path, value: Option<State>) -> Result<()> {
        if value.is_none() {
            let (before, is_loose) = (self.value_of(path)?, self.files.contains_key(path));
            let (packed, name) = self.packed(path)?;
            if packed.remove(&name).is_some() && !is_loose {
                self.plan.unpacked.push(Change {
                    path: path.to_owned(),
                    part: Part::Ref,
                    before,
                    after: None,
                });
            }
        }
        self.plan.unpacked.retain(|it| value.is_none() || it.path != path);
        if value.is_some() || self.files.get(path).is_some_and(|it| !it.is_folder()) {
            self.set(path, Part::Ref, value);
        }
        Ok(())
    }

    fn set(&mut self, path: &Path, part: Part, state: Option<State>) {
        self.parts.insert(path.to_owned(), part);
        match state {
            Some(state) => self.files.insert(path.to_owned(), state),
            None => self.files.remove(path),
        };
    }

    fn leave(&mut self, path: &Path, why: &str) {
        self.plan.left.insert(path.to_owned(), why.to_owned());
    }

    fn conflict(&mut self, path: &Path, why: &str) {
        self.plan.conflicts.entry(path.to_owned()).or_insert_with(|| why.to_owned());
    }

    fn contents<'a>(&'a self, folder: &'a Path) -> impl Iterator<Item = (&'a PathBuf, &'a State)> {
        let later = self.files.range::<Path, _>((Bound::Excluded(folder), Bound::Unbounded));
        later.take_while(move |(path, _)| path.starts_with(folder))
    }

    fn has_contents(&self, folder: &Path) -> bool {
        self.contents(folder).next().is_some()
    }

    /// An earlier undo may have left a folder only for the later work in it, which now goes too.
    fn remove_emptied(&mut self, orphans: &BTreeSet<PathBuf>) {
        let removed =
            self.parts.iter().filter(|(path, part)| **part == Part::File && !self.files.contains_key(*path));
        let mut holders: BTreeSet<_> =
            removed.filter_map(|(path, _)| Some(path.parent()?.to_owned())).collect();
        while let Some(folder) = holders.pop_last() {
            if orphans.contains(&folder)
                && self.files.get(&folder).is_some_and(State::is_folder)
                && !self.has_contents(&folder)
            {
                self.set(&folder, Part::File, None);
                holders.extend(folder.parent().map(Path::to_owned));
            }
        }
    }

    /// What comes back may name objects that git has dropped since, and what goes may be checked out now.
    fn look_at_later_steps(&mut self, reversed: &BTreeSet<u64>) -> Result<()> {
        let first = reversed.first().copied().unwrap_or(u64::MAX);
        let needs_objects = self
            .parts
            .values()
            .any(|part| matches!(part, Part::Ref | Part::Index | Part::Reflog | Part::Setting));
        for (step, _) in
            self.store.steps(|_| needs_objects)?.into_iter().take_while(|(step, _)| *step >= first)
        {
            for Change { path, part, before, after } in self.store.changes(step)? {
                let is_missing = |it: &State| it.kind.has_content() && !self.files.contains_key(&path);
                if matches!(part, Part::Object | Part::Repacked) && before.as_ref().is_some_and(is_missing) {
                    let has_repository =
                        self.git_folder(&path).is_some_and(|git| self.files.contains_key(&git.join("HEAD")));
                    if has_repository {
                        self.set(&path, Part::Repacked, before);
                    }
                } else if part == Part::Ref && path.ends_with("HEAD") && !reversed.contains(&step) {
                    let Some(head) =
                        after.filter(|it| it.kind == Kind::File && self.files.get(&path) == Some(it))
                    else {
                        continue;
                    };
                    let text = String::from_utf8_lossy(&self.store.bytes(&head)?).into_owned();
                    let branch = path.with_file_name(text.trim_end().trim_start_matches("ref: "));
                    let is_deleted = self.parts.contains_key(&branch)
                        || self.plan.unpacked.iter().any(|it| it.path == branch);
                    if is_deleted && self.value_of(&branch)?.is_none() {
                        self.conflict(&branch, "it has been checked out since");
                    }
                }
            }
        }
        Ok(())
    }

    fn finish(mut self, found: &BTreeMap<PathBuf, State>) -> Result<Plan> {
        for (folder, refs) in std::mem::take(&mut self.packed) {
            let path = folder.join(PACKED_REFS);
            let Some(file) = self
                .files
                .get(&path)
                .copied()
                .filter(|it| it.kind == Kind::File && found.get(&path) == Some(it))
            else {
                continue;
            };
            let text = reverse::without_refs(&self.store.bytes(&file)?, |name| !refs.contains_key(name));
            let state = self.store.add_bytes(&text, file.mode)?;
            self.set(&path, Part::Scratch, Some(state));
        }
        for folder in std::mem::take(&mut self.emptied).iter().rev().filter(|it| it.file_name().is_some()) {
            self.remove_repository(folder);
        }
        let mut set: Vec<_> = self.parts.iter().map(|(path, part)| (path.clone(), *part)).collect();
        set.sort_by(|one, other| one.0.cmp(&other.0));
        set.iter().for_each(|(path, part)| self.make_fit(path, *part));
        let write = |(path, part): (&PathBuf, &Part)| Change {
            before: found.get(path).copied(),
            after: self.files.get(path).copied(),
            path: path.clone(),
            part: *part,
        };
        self.plan.writes = self.parts.iter().map(write).filter(|it| it.before != it.after).collect();
        self.plan.writes.sort_by(|one, other| one.path.cmp(&other.path));
        Ok(self.plan)
    }

    /// Takes away what git has left lying about in a repository that is to go, unless it has later work.
    fn remove_repository(&mut self, folder: &Path) {
        if self.files.contains_key(&folder.join("HEAD")) {
            return;
        }
        let is_work = |(path, state): &(&PathBuf, &State)| {
            let name = path.strip_prefix(folder).unwrap_or(path);
            !state.is_folder()
                && (!state.kind.is_kept()
                    || ["refs", PACKED_REFS, "modules", "worktrees", "reftable"]
                        .iter()
                        .any(|it| name.starts_with(it)))
        };
        if self.contents(folder).any(|it| is_work(&it)) {
            return self.conflict(folder, "the repository has been worked in since it was made");
        }
        let left: Vec<_> = self.contents(folder).map(|(path, _)| path.clone()).collect();
        left.iter()
            .map(PathBuf::as_path)
            .chain([folder])
            .for_each(|path| self.set(path, Part::Scratch, None));
    }

    /// A file needs its folders, and cannot take the place of one that has something in it.
    fn make_fit(&mut self, path: &Path, part: Part) {
        let Some(state) = self.files.get(path).copied() else { return };
        if !state.is_folder() && self.has_contents(path) {
            return self.conflict(path, "it is now a folder, with later work in it");
        }
        for above in path.ancestors().skip(1).filter(|it| it.file_name().is_some()) {
            match self.files.get(above) {
                Some(state) if state.is_folder() => return,
                Some(_) if part == Part::Scratch => return self.set(path, part, None),
                Some(_) => return self.conflict(above, "it is no longer a folder that snapshots cover"),
                None => {
                    let part = if git::is_inside(above) { Part::Scratch } else { Part::File };
                    self.set(above, part, Some(State::bare(Kind::Folder, 0o755)));
                }
            }
        }
    }
}
