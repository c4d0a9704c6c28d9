//! Finding what differs between the disk and the store, by stamps alone. No file is read here.

use std::collections::BTreeSet;
use std::ffi::{OsStr, OsString};
use std::io;
use std::ops::Bound;
use std::os::fd::{AsFd as _, BorrowedFd};
use std::os::unix::ffi::OsStrExt as _;
use std::path::{Path, PathBuf};
use std::time::{Instant, SystemTime};

use rustix::fs::{AtFlags, CWD, Dir, FileType, Stat, fstat, statat};
use rustix::io::Errno;

use super::left_out::LeftOut;
use super::state::{Stamp, mode_of};
use super::store::{Entry, Listing};
use super::tree::{has_within, open_folder};
use super::{Kind, Result, State, Store, git};
use crate::core::util::files::At as _;

/// A new folder that git ignores is not kept if it has more files, or more of the store's size, than this.
const IGNORED_FILES: u64 = 20_000;
const IGNORED_SHARE: u64 = 8;
/// Once one walk has found this many new files, it enters no more new folders.
const MAX_NEW_FILES: u64 = 500_000;
const MAX_DEPTH: usize = 128;

/// How the names of the files start that an undo is about to move into place.
pub const STAGED: &str = ".lodestar-undo-";

/// A path that may have changed.
pub struct Seen {
    pub path: PathBuf,
    pub before: Option<State>,
    pub after: Option<State>,
    /// For a path that is gone, its folder's.
    pub stamp: Stamp,
    /// Whether it has yet to be read, so that `after` has no digest.
    pub is_unread: bool,
    /// Whether the store is only learning of it, or forgetting it, while it stays as it was.
    pub is_quiet: bool,
}

#[derive(Default)]
pub struct Found {
    pub seen: Vec<Seen>,
    /// The folders that were looked through, each with its stamp if that is new.
    pub folders: Vec<(PathBuf, Option<Stamp>)>,
    /// How many names were looked at.
    pub names: usize,
    /// What an undo that was killed has left behind.
    pub litter: Vec<PathBuf>,
}

/// Looks at `targets` and all beneath them. If it `is_thorough`, it also tries again whatever is not kept.
pub fn walk(
    store: &Store,
    targets: &BTreeSet<PathBuf>,
    is_thorough: bool,
    deadline: Instant,
) -> Result<Found> {
    let mut walk = Walk {
        store,
        left_out: LeftOut::new(&store.tree),
        targets,
        is_thorough,
        deadline,
        found: Found::default(),
        new: (0, 0),
        new_folders: Vec::new(),
        given_up: None,
    };
    for (key, root) in store.tree.roots() {
        let (folder, old) = (open_folder(CWD, root).at("open", root)?, store.listing(key)?);
        let stamp = Stamp::of(&fstat(&folder).at("open", root)?);
        let is_whole = old.is_none() || targets.contains(key) || targets.contains(Path::new(""));
        let place = Place { key, folder: folder.as_fd(), stamp, is_whole, is_quiet: old.is_none(), depth: 0 };
        let names = walk.names(&place, old.as_ref()).at("list", root)?;
        walk.folder(&place, old.unwrap_or_default(), names)?;
    }
    Ok(walk.found)
}

struct Walk<'a> {
    store: &'a Store,
    left_out: LeftOut<'a>,
    targets: &'a BTreeSet<PathBuf>,
    is_thorough: bool,
    deadline: Instant,
    found: Found,
    /// How many files and bytes are to be read.
    new: (u64, u64),
    /// The new folders that the walk is in, each with `new` as it was on entering, until git is asked of it.
    new_folders: Vec<(PathBuf, Option<(u64, u64)>)>,
    /// Which of those has turned out too large.
    given_up: Option<usize>,
}

/// A folder that is being looked through.
struct Place<'a> {
    key: &'a Path,
    folder: BorrowedFd<'a>,
    stamp: Stamp,
    /// Whether all of it is, rather than the targets in it.
    is_whole: bool,
    is_quiet: bool,
    depth: usize,
}

impl Walk<'_> {
    /// The sorted names to look at, or `None` for those that the store has.
    fn names(&self, place: &Place, old: Option<&Listing>) -> io::Result<Option<Vec<OsString>>> {
        let mut names = Vec::new();
        if !place.is_whole {
            let later = self.targets.range::<Path, _>((Bound::Excluded(place.key), Bound::Unbounded));
            let within = later.map_while(|target| target.strip_prefix(place.key).ok());
            names.extend(
                within.filter(|rest| !rest.has_root()).filter_map(|rest| Some(rest.iter().next()?.into())),
            );
        } else if old.is_some_and(|old| old.stamp == place.stamp) {
            return Ok(None);
        } else {
            for entry in Dir::read_from(place.folder)? {
                names.push(OsStr::from_bytes(entry?.file_name().to_bytes()).to_owned());
            }
            names.retain(|name| name != "." && name != "..");
            names.extend(old.iter().flat_map(|old| &old.entries).map(|entry| entry.name.clone()));
        }
        names.sort_unstable();
        names.dedup();
        Ok(Some(names))
    }

    fn folder(&mut self, place: &Place, old: Listing, names: Option<Vec<OsString>>) -> Result<()> {
        if place.is_whole {
            self.found.folders.push((place.key.to_owned(), names.is_some().then_some(place.stamp)));
        }
        let Some(names) = names else {
            // Git never changes an object's file, and there may be very many.
            let is_fixed = !self.is_thorough
                && old.entries.first().is_some_and(|first| git::is_object(&place.key.join(&first.name)));
            let mut changing = old.entries.iter().filter(|it| !(is_fixed && it.state.kind.has_content()));
            return changing.try_for_each(|entry| self.name(place, &entry.name, Some(entry)));
        };
        for name in names {
            if self.given_up.is_none() {
                self.name(place, &name, old.get(&name))?;
            }
        }
        Ok(())
    }

    fn name(&mut self, place: &Place, name: &OsStr, old: Option<&Entry>) -> Result<()> {
        self.found.names += 1;
        let stat = statat(place.folder, name, AtFlags::SYMLINK_NOFOLLOW);
        let kind = stat.as_ref().ok().map(|stat| FileType::from_raw_mode(stat.st_mode));
        if let (Some(old), Ok(stat)) = (old, &stat)
            && old.state.kind.has_content()
            && (old.stamp, old.state.size) == (Stamp::of(stat), stat.st_size as u64)
        {
            return Ok(());
        }
        let (path, before) = (place.key.join(name), old.map(|old| old.state));
        let mut seen = Seen {
            path,
            before,
            after: None,
            stamp: place.stamp,
            is_unread: false,
            is_quiet: place.is_quiet,
        };
        match (stat, kind) {
            _ if name.as_bytes().starts_with(STAGED.as_bytes()) => self.found.litter.push(seen.path.clone()),
            _ if before.is_some_and(|it| it.kind == Kind::Own) && kind.is_some() => seen.after = before,
            (Ok(stat), Some(FileType::Directory)) => return self.inner(place, seen, &stat),
            (Ok(_), _) if git::is_transient(&seen.path) => {}
            (Ok(stat), Some(FileType::RegularFile)) => self.file(&mut seen, &stat, Kind::File),
            (Ok(stat), Some(FileType::Symlink)) => self.file(&mut seen, &stat, Kind::Link),
            (Ok(_) | Err(Errno::NOENT | Errno::NAMETOOLONG), _) => {}
            (Err(_), _) => (seen.after, seen.is_quiet) = (Some(State::bare(Kind::Unreadable, 0)), true),
        }
        if before.is_some_and(|it| it.is_folder()) && !seen.is_quiet {
            self.removed(&seen.path, place.stamp)?;
        }
        self.found.seen.extend((before.is_some() || seen.after.is_some()).then_some(seen));
        Ok(())
    }

    fn file(&mut self, seen: &mut Seen, stat: &Stat, kind: Kind) {
        let (size, stamp) = (stat.st_size as u64, Stamp::of(stat));
        let unkept = seen.before.filter(|it| !it.kind.is_kept());
        let is_same = unkept.is_some_and(|it| it.digest == stamp.digest() || it.digest == Default::default());
        (seen.stamp, seen.is_quiet) = (stamp, seen.is_quiet || is_same);
        let is_same_object = |it: &State| it.kind != Kind::Link && it.kind.has_content() && it.size == size;
        seen.after = if let Some(kind) = self.left_out.by_path(&seen.path) {
            seen.is_quiet |= seen.before.is_some();
            Some(State::bare(kind, 0))
        } else if unkept.is_some_and(|it| is_same && !self.tries_again(it.kind))
            || (seen.before.as_ref().is_some_and(is_same_object) && git::is_object(&seen.path))
        {
            seen.before
        } else {
            (seen.is_unread, self.new) = (true, (self.new.0 + 1, self.new.1.saturating_add(size)));
            self.check_size();
            Some(State { size, ..State::bare(kind, if kind == Kind::Link { 0 } else { mode_of(stat) }) })
        };
    }

    fn tries_again(&self, kind: Kind) -> bool {
        self.is_thorough || kind == Kind::NoTime
    }

    fn inner(&mut self, outer: &Place, mut seen: Seen, stat: &Stat) -> Result<()> {
        let was_folder = seen.before.is_some_and(|it| it.is_folder());
        // Only a file that is not kept has a digest.
        let unkept = seen.before.filter(|it| !it.kind.is_kept() && it.digest == Default::default());
        (seen.stamp, seen.is_quiet) = (Stamp::of(stat), seen.is_quiet || unkept.is_some());
        // What made it build output may no longer hold.
        let is_aimed_at = |kind| kind == Kind::LeftOut && has_within(self.targets, &seen.path);
        let kind = match unkept.filter(|it| !self.tries_again(it.kind) && !is_aimed_at(it.kind)) {
            Some(unkept) => unkept.kind,
            None => self.enter(outer, &seen, was_folder)?,
        };
        let mode = if kind == Kind::Folder { mode_of(stat) } else { 0 };
        seen.after = Some(State::bare(kind, mode));
        seen.is_quiet |= was_folder && kind != Kind::Folder;
        self.found.seen.extend((seen.after != seen.before || !kind.is_kept()).then_some(seen));
        Ok(())
    }

    /// Looks through a folder, unless it is not to be kept. A folder that is kept stays so whatever is put
    /// in it, or an agent could take one out of the snapshots by marking it as a cache.
    fn enter(&mut self, outer: &Place, seen: &Seen, was_folder: bool) -> Result<Kind> {
        let key = seen.path.as_path();
        if let Some(kind) = (!was_folder || self.is_thorough).then(|| self.left_out.by_path(key)).flatten() {
            return Ok(kind);
        }
        match was_folder {
            false if self.left_out.by_name(key) => return Ok(Kind::LeftOut),
            false if outer.depth >= MAX_DEPTH || self.new.0 > MAX_NEW_FILES => return Ok(Kind::TooLarge),
            false if Instant::now() > self.deadline => return Ok(Kind::NoTime),
            _ => {}
        }
        let Ok(folder) = open_folder(outer.folder, key.file_name().unwrap_or_default().as_ref()) else {
            return Ok(Kind::Unreadable);
        };
        let old = if was_folder { self.store.listing(key)? } else { None };
        let is_whole = outer.is_whole || old.is_none() || self.targets.contains(key);
        let (stamp, is_quiet, depth) = (seen.stamp, seen.is_quiet, outer.depth + 1);
        let place = Place { key, folder: folder.as_fd(), stamp, is_whole, is_quiet, depth };
        let Ok(names) = self.names(&place, old.as_ref()) else { return Ok(Kind::Unreadable) };
        if let Some(old) = old {
            return self.folder(&place, old, names).map(|()| Kind::Folder);
        }
        if self.left_out.by_contents(key, names.as_deref().unwrap_or_default()) {
            return Ok(Kind::LeftOut);
        }
        let (seen, folders, new) = (self.found.seen.len(), self.found.folders.len(), self.new);
        self.new_folders.push((key.to_owned(), Some(new)));
        self.folder(&place, Listing::default(), names)?;
        self.new_folders.pop();
        if self.given_up.take_if(|at| *at == self.new_folders.len()).is_none() {
            return Ok(Kind::Folder);
        }
        self.found.seen.truncate(seen);
        self.found.folders.truncate(folders);
        self.new = new;
        Ok(Kind::TooLarge)
    }

    /// Gives up the innermost new folder that has grown too large, if git ignores it.
    fn check_size(&mut self) {
        let (files, bytes) = self.new;
        let limit = self.store.tree.config.max_size.bytes() / IGNORED_SHARE;
        for (at, (key, start)) in self.new_folders.iter_mut().enumerate().rev() {
            if start.take_if(|(then, size)| files - *then > IGNORED_FILES || bytes - *size > limit).is_some()
                && !git::is_inside(key)
                && self.left_out.is_ignored(key)
            {
                self.given_up = Some(at);
                return;
            }
        }
    }

    /// Notes all that was in a folder which is gone.
    fn removed(&mut self, folder: &Path, stamp: Stamp) -> Result<()> {
        for Entry { name, state, .. } in self.store.listing(folder)?.unwrap_or_default().entries {
            let (path, before) = (folder.join(name), Some(state));
            if state.is_folder() {
                self.removed(&path, stamp)?;
            }
            self.found.seen.push(Seen {
                path,
                before,
                after: None,
                stamp,
                is_unread: false,
                is_quiet: false,
            });
        }
        Ok(())
    }
}

impl Seen {
    pub fn is_change(&self) -> bool {
        !self.is_quiet && self.before != self.after
    }

    /// About when it changed.
    pub fn when(&self) -> SystemTime {
        self.stamp.changed()
    }
}
