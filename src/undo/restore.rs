//! Carrying out a plan. Whatever it replaces is in the store already, and every new file is written out
//! beside its place before the first one is moved there. So a full disk stops an undo before it has changed
//! anything, and one that is killed leaves each file whole, and can be run again.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{File, Permissions};
use std::io;
use std::os::unix::fs::PermissionsExt as _;
use std::path::{Path, PathBuf};
use std::time::{Duration, UNIX_EPOCH};

use rustix::fs::{Access, AtFlags, Mode, OFlags, accessat, mkdirat, openat, renameat, symlinkat};

use super::calls::{Author, By, OpenCall, OpenCalls};
use super::contents::Content;
use super::history::{self, Action};
use super::plan::Plan;
use super::snapshot::{Extent, Occasion, everything};
use super::state::mode_of;
use super::tree::Opener;
use super::walk::STAGED;
use super::{Change, Kind, Part, Result, State, Store, Tree, UndoError, git};
use crate::core::log::event::Changed;
use crate::core::model::{ActionId, Time};
use crate::core::util::files::{At as _, FileError};

/// Past this many files, one sync of the disk is quicker than one of each.
const MANY: usize = 64;

/// Takes `actions` back as `plan` says, and returns the record of that. `plan` must have no conflict.
pub fn restore(store: &mut Store, plan: &Plan, actions: &[&Action]) -> Result<Option<Changed>> {
    let (tree, id) = (store.tree.clone(), ActionId::random());
    let is_locked =
        |it: &&Change| git::is_inside(&it.path) && tree.path(&it.path).with_added_extension("lock").exists();
    if let Some(locked) = plan.writes.iter().filter(|it| it.part != Part::Object).find(is_locked) {
        return Err(UndoError::GitAtWork(locked.path.clone()));
    }
    let mut restorer =
        Restorer { tree: &tree, opener: Opener::new(&tree), writes: &plan.writes, staged: BTreeMap::new() };
    let (files, states): (Vec<_>, Vec<_>) =
        plan.writes.iter().filter_map(|it| Some((it, it.after.filter(|it| it.kind.has_content())?))).unzip();
    store.each_content(&states, |at, content| {
        let Some(change) = files.get(at) else { return Ok(()) };
        Ok(restorer
            .stage(change, &format!("{STAGED}{id}-{at}"), content)
            .at("restore", &tree.path(&change.path))?)
    })?;
    restorer.sync().at("sync", &tree.root)?;
    let named: BTreeSet<_> = plan.writes.iter().map(|it| it.path.clone()).collect();
    if let Some(changed) = store.snapshot(Extent::Only(&named), &Occasion::default())?.changed {
        return Err(UndoError::Overtaken(changed));
    }
    let undoes: Vec<_> = actions.iter().map(|action| action.id().clone()).collect();
    let session = actions.iter().rev().find_map(|action| action.author.session.clone());
    let author =
        Author { action: id.clone(), by: By::Undo, session, label: "undo".to_owned(), started: Time::now() };
    // A ref that is only packed has no file of its own to write.
    let named = named.into_iter().chain(plan.changes().into_iter().map(|it| it.path)).collect();
    let call = OpenCall { named, is_exact: true, process: Some(std::process::id()), ..OpenCall::new(author) };
    OpenCalls::of(store)?.add(&call)?;
    let moved = restorer.apply();
    drop(restorer);
    let occasion = Occasion {
        ending: Some(&call),
        is_reported: moved.is_ok(),
        undoes: if moved.is_ok() { &undoes } else { &[] },
        ..Occasion::default()
    };
    let taken = store.snapshot(Extent::Thorough(&everything()), &occasion);
    moved?;
    taken?;
    history::summary(store, &id, call.author.started)
}

struct Restorer<'a> {
    tree: &'a Tree,
    opener: Opener<'a>,
    writes: &'a [Change],
    /// Where each file waits.
    staged: BTreeMap<&'a Path, PathBuf>,
}

impl<'a> Restorer<'a> {
    /// Writes a file in the nearest folder to its place that is there, stays, and can be written in.
    fn stage(&mut self, change: &'a Change, name: &str, content: Content) -> io::Result<()> {
        let Some(state) = change.after else { return Ok(()) };
        let (writes, opener) = (self.writes, &mut self.opener);
        let near = change.path.ancestors().skip(1).find(|above| {
            writes.binary_search_by(|it| it.path.as_path().cmp(above)).is_err()
                && opener
                    .folder(above)
                    .is_ok_and(|it| accessat(it, ".", Access::WRITE_OK, AtFlags::empty()).is_ok())
        });
        let near = near.ok_or(io::ErrorKind::PermissionDenied)?;
        self.staged.insert(&change.path, near.join(name));
        let folder = self.opener.folder(near)?;
        if state.kind == Kind::Link {
            let mut target = Vec::new();
            content.write_to(&mut target)?;
            return Ok(symlinkat(target, folder, name)?);
        }
        let flags = OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL | OFlags::CLOEXEC;
        let file = File::from(openat(folder, name, flags, Mode::RUSR | Mode::WUSR)?);
        content.write_to(&file)?;
        if change.part == Part::Index {
            // Git trusts an index's stamps of files that are older than it. These may be out of date.
            file.set_modified(UNIX_EPOCH + Duration::from_secs(1))?;
        }
        file.set_permissions(Permissions::from_mode(state.mode))?;
        if cfg!(target_os = "linux") && self.staged.len() > MANY { Ok(()) } else { file.sync_data() }
    }

    fn sync(&mut self) -> io::Result<()> {
        #[cfg(target_os = "linux")]
        for (root, _) in self.tree.roots().filter(|_| self.staged.len() > MANY) {
            rustix::fs::syncfs(self.opener.folder(root)?)?;
        }
        Ok(())
    }

    fn apply(&mut self) -> Result<()> {
        let (tree, mut modes) = (self.tree, self.open_up());
        let moved = self.move_into_place();
        for Change { path, after, .. } in self.writes {
            match after.filter(State::is_folder) {
                Some(folder) => modes.insert(path, folder.mode),
                None => modes.remove(path.as_path()),
            };
        }
        let mut closed = modes.iter().rev();
        let closed =
            closed.try_for_each(|(path, mode)| self.set_mode(path, *mode).at("restore", &tree.path(path)));
        Ok(moved.and(closed)?)
    }

    fn move_into_place(&mut self) -> Result<(), FileError> {
        let (tree, writes) = (self.tree, self.writes);
        let is_folder = |state: &Option<State>| state.is_some_and(|it| it.is_folder());
        for Change { path, before, after, .. } in writes.iter().rev() {
            if before.is_some() && (after.is_none() || is_folder(before) != is_folder(after)) {
                self.opener.remove(path, is_folder(before)).at("remove", &tree.path(path))?;
            }
        }
        for Change { path, .. } in writes.iter().filter(|it| is_folder(&it.after) && !is_folder(&it.before)) {
            self.make_folder(path).at("create", &tree.path(path))?;
        }
        let mut files: Vec<_> = writes.iter().filter(|it| self.staged.contains_key(&*it.path)).collect();
        // No ref names an object that is not there yet.
        files.sort_by_key(|it| !matches!(it.part, Part::Object | Part::Repacked));
        files.into_iter().try_for_each(|it| self.place(&it.path).at("restore", &tree.path(&it.path)))
    }

    /// Makes the folders writable that must be written in, and returns the modes that they had.
    fn open_up(&mut self) -> BTreeMap<&'a Path, u32> {
        let folders: BTreeSet<_> = self.writes.iter().filter_map(|it| it.path.parent()).collect();
        let opened = folders.into_iter().filter_map(|path| {
            let mode = mode_of(&rustix::fs::fstat(self.opener.folder(path).ok()?).ok()?);
            (mode & 0o700 != 0o700 && self.set_mode(path, mode | 0o700).is_ok()).then_some((path, mode))
        });
        let opened = opened.collect();
        self.opener = Opener::new(self.tree);
        opened
    }

    fn set_mode(&mut self, folder: &Path, mode: u32) -> io::Result<()> {
        File::from(self.opener.folder(folder)?.try_clone_to_owned()?)
            .set_permissions(Permissions::from_mode(mode))
    }

    fn make_folder(&mut self, path: &Path) -> io::Result<()> {
        let (folder, name) = self.opener.holder(path)?;
        Ok(mkdirat(folder, name, Mode::RWXU)?)
    }

    fn place(&mut self, path: &Path) -> io::Result<()> {
        let mut source = Opener::new(self.tree);
        let (from, staged) = source.holder(self.staged.get(path).ok_or(io::ErrorKind::NotFound)?)?;
        let (to, name) = self.opener.holder(path)?;
        renameat(from, staged, to, name)?;
        self.staged.remove(path);
        Ok(())
    }
}

impl Drop for Restorer<'_> {
    fn drop(&mut self) {
        self.staged.values().for_each(|path| drop(self.opener.remove(path, false)));
    }
}
