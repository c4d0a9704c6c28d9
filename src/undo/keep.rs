//! Putting what a walk has found into the store, as far as there is room and time.

use std::io::{self, Read as _, Seek as _};
use std::os::fd::OwnedFd;
use std::path::Path;
use std::time::Instant;

use rustix::fs::{Access, AtFlags, CWD, FileType, accessat, fstat, linkat, readlinkat, statvfs};
use rustix::io::Errno;

#[cfg(feature = "cli")]
use super::borrow::Lent;
use super::contents::{FILES, copy, weight};
use super::state::{Stamp, mode_of};
use super::tree::{Opener, open_file, open_folder};
use super::walk::Seen;
use super::{Change, Kind, Result, State, Store, Tree, UndoError, git};
use crate::core::model::Digest;
use crate::core::util::files::{self, At as _};

/// Files above this are kept last, and only while a quarter of the store stays free for the others.
pub const LARGE: u64 = 1 << 20;
/// No larger file is read whole, to see whether git has it.
const BORROWABLE: u64 = 16 << 20;
/// With this many paths, a first snapshot links git's objects rather than copy them.
const MANY: usize = 300;
/// How much is held in memory before it is written.
const FRESH_BYTES: u64 = 64 << 20;
/// What the store leaves free on its disk, or else a twentieth of that.
const SPARE_BYTES: u64 = 128 << 20;

/// A file in the store's folder which says that some of its files are also the repository's.
pub const SHARED: &str = "shared";

/// How many more bytes the disk at `folder` can spare.
pub fn spare_room(folder: &Path) -> u64 {
    let disk = folder.ancestors().find_map(|folder| statvfs(folder).ok());
    disk.map_or(u64::MAX, |disk| {
        let [free, all] = [disk.f_bavail, disk.f_blocks].map(|blocks| blocks.saturating_mul(disk.f_frsize));
        free.saturating_sub(SPARE_BYTES.min(all / 20))
    })
}

#[derive(Default)]
pub struct Kept {
    /// The object files from which contents were borrowed.
    pub lenders: Vec<Change>,
    pub has_linked: bool,
}

/// Reads each path that `is_unread`, and says in its `after` what became of it. A dry run stores nothing.
pub fn keep(
    store: &mut Store,
    seen: &mut [Seen],
    is_first: bool,
    is_dry: bool,
    deadline: Instant,
) -> Result<Kept> {
    if seen.iter().all(|it| !it.is_unread) {
        return Ok(Kept::default());
    }
    let tree = store.tree.clone();
    let (limit, used) = (tree.config.max_size.bytes(), store.usage()?.bytes);
    let mut keeper = Keeper {
        opener: Opener::new(&tree),
        room: limit.saturating_sub(used).min(spare_room(&tree.store)),
        room_for_large: (limit - limit / 4).saturating_sub(used),
        links_all: is_first && seen.len() >= MANY,
        #[cfg(feature = "cli")]
        lent: Lent::default(),
        files: None,
        tree: &tree,
        store,
        is_dry,
        deadline,
    };
    let mut kept = Kept::default();
    for object in seen.iter_mut().filter(|it| it.is_unread && git::is_object(&it.path)) {
        kept.has_linked |= keeper.link(object)?;
    }
    #[cfg(feature = "cli")]
    if let Some(lent) = (kept.has_linked && is_first).then(|| Lent::of(&tree, seen)).flatten() {
        (keeper.lent, kept.lenders) = lent;
    }
    let mut unread: Vec<_> = seen.iter_mut().filter(|it| it.is_unread).collect();
    unread.sort_by_key(|it| it.after.map(|state| state.size.max(LARGE)));
    unread.into_iter().try_for_each(|file| keeper.keep(file))?;
    Ok(kept)
}

struct Keeper<'a> {
    store: &'a mut Store,
    tree: &'a Tree,
    opener: Opener<'a>,
    room: u64,
    room_for_large: u64,
    links_all: bool,
    #[cfg(feature = "cli")]
    lent: Lent,
    /// The folder of large contents, once something has been linked into it.
    files: Option<OwnedFd>,
    is_dry: bool,
    deadline: Instant,
}

/// Why one file is not kept.
enum Miss {
    Gone,
    Because(Kind),
    Store(UndoError),
}

impl From<io::Error> for Miss {
    fn from(error: io::Error) -> Self {
        if error.kind() == io::ErrorKind::NotFound { Self::Gone } else { Self::Because(Kind::Unreadable) }
    }
}

impl From<Errno> for Miss {
    fn from(error: Errno) -> Self {
        io::Error::from(error).into()
    }
}

impl From<UndoError> for Miss {
    fn from(error: UndoError) -> Self {
        Self::Store(error)
    }
}

impl Keeper<'_> {
    /// Git never changes an object's file, so a second name for it is as good as a copy until the watcher
    /// has made one. Where there is no watcher, or the disk is another, it is read like any file.
    fn link(&mut self, seen: &mut Seen) -> Result<bool> {
        let is_wanted = |it: &State| it.kind == Kind::File && (self.links_all || it.size > LARGE);
        let Some(state) = seen.after.filter(is_wanted).filter(|_| cfg!(target_os = "linux")) else {
            return Ok(false);
        };
        if self.is_dry {
            return Ok(false);
        }
        let digest = Digest::of(format!("{} {}", seen.path.display(), state.size));
        let files = match self.files.take() {
            Some(files) => files,
            None => {
                let (folder, mark) = (self.tree.store.join(FILES), self.tree.store.join(SHARED));
                files::create_folder(&folder)?;
                files::private().write(true).open(&mark).at("write", &mark)?;
                open_folder(CWD, &folder).at("open", &folder)?
            }
        };
        let files = &*self.files.insert(files);
        let holder = self.opener.holder(&seen.path);
        let linked =
            holder.map(|(folder, name)| linkat(folder, name, files, digest.to_string(), AtFlags::empty()));
        let is_linked = matches!(linked, Ok(Ok(()) | Err(Errno::EXIST)));
        if is_linked {
            (seen.after, seen.is_unread) = (Some(State { kind: Kind::Object, digest, ..state }), false);
            self.store.has_new_files = true;
        }
        Ok(is_linked)
    }

    fn keep(&mut self, seen: &mut Seen) -> Result<()> {
        let Some(found) = seen.after else { return Ok(()) };
        seen.after = match self.read(seen, found) {
            Ok(state) => Some(state),
            Err(Miss::Gone) => None,
            Err(Miss::Because(kind)) => Some(State { kind, digest: seen.stamp.digest(), ..found }),
            Err(Miss::Store(error)) => return Err(error),
        };
        if self.store.grown > FRESH_BYTES {
            self.store.write(|_| Ok(()))?;
        }
        Ok(())
    }

    fn read(&mut self, seen: &mut Seen, found: State) -> Result<State, Miss> {
        if found.size > self.tree.config.max_file_size.bytes() && !git::is_inside(&seen.path) {
            return Err(Miss::Because(Kind::TooLarge));
        }
        // A few small files take no time, and may be all that a late call changed.
        if Instant::now() > self.deadline
            && (found.size > LARGE || seen.before.is_none_or(|it| !it.kind.is_kept()))
        {
            return Err(Miss::Because(Kind::NoTime));
        }
        let (folder, name) = self.opener.holder(&seen.path)?;
        if found.kind == Kind::Link {
            let target = readlinkat(folder, name, Vec::new())?.into_bytes();
            return self.keep_bytes(seen, found, target);
        }
        if self.is_dry {
            accessat(folder, name, Access::READ_OK, AtFlags::empty())?;
            let is_free = git::is_object(&seen.path)
                || seen.before.is_some_and(|it| it.size == found.size && it.kind.is_kept());
            return if is_free { Ok(found) } else { self.take_room(found.size).map(|()| found) };
        }
        let mut file = open_file(folder, name)?;
        let stat = fstat(&file)?;
        if FileType::from_raw_mode(stat.st_mode) != FileType::RegularFile {
            return Err(Miss::Gone);
        }
        // What is written from here on changes the stamp, so the next snapshot sees it.
        seen.stamp = Stamp::of(&stat);
        let found = State { mode: mode_of(&stat), ..found };
        if found.size <= BORROWABLE {
            let mut bytes = Vec::with_capacity(found.size as usize);
            file.take(found.size).read_to_end(&mut bytes)?;
            return self.keep_bytes(seen, found, bytes);
        }
        let (mut digest, mut size) = copy(file.by_ref().take(found.size), io::sink())?;
        if !self.store.has(&digest, size)? {
            self.take_room(size)?;
            file.rewind()?;
            (digest, size) = self.store.add_large(file.take(found.size))?;
        }
        Ok(State { digest, size, ..found })
    }

    fn keep_bytes(&mut self, seen: &Seen, found: State, bytes: Vec<u8>) -> Result<State, Miss> {
        let state = State { digest: Digest::of(&bytes), size: bytes.len() as u64, ..found };
        if let Some(before) = seen.before.filter(|it| it.kind.has_content() && it.digest == state.digest) {
            return Ok(State { blob: before.blob, ..state });
        }
        #[cfg(feature = "cli")]
        let state =
            if git::is_inside(&seen.path) { state } else { State { blob: self.lent.find(&bytes), ..state } };
        if state.blob.is_none() && !self.is_dry && !self.store.has(&state.digest, state.size)? {
            self.take_room(state.size)?;
            self.store.add(state.digest, bytes)?;
        }
        Ok(state)
    }

    fn take_room(&mut self, size: u64) -> Result<(), Miss> {
        let weight = weight(size);
        if weight > self.room || (size > LARGE && weight > self.room_for_large) {
            return Err(Miss::Because(Kind::NoRoom));
        }
        (self.room, self.room_for_large) = (self.room - weight, self.room_for_large.saturating_sub(weight));
        Ok(())
    }
}
