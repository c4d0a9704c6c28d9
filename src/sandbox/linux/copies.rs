//! Git's config, which commands may change and must not use to run a program outside.
//!
//! Inside, a link is mounted in its place, which leads to a private copy. Git follows the link, so it
//! replaces the copy as it likes. The keeper applies each change that is harmless to the real file, and each
//! change that is made outside to the copy.
//!
//! The link leads through a folder beside it, on which the copy's is mounted. So a copy or an archive of the
//! project gets a config of its own, and changing that one does not change the project's.

use std::fs::{self, File};
use std::io::{self, Read as _, Write as _};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::fs::FileExt as _;
use std::path::{Path, PathBuf};

use rustix::fs::{AtFlags, CWD, Mode, OFlags, openat, renameat, unlinkat};
use rustix::mount::{OpenTreeFlags, open_tree};

use super::mounts;
use crate::core::util::paths::layout::Layout;
use crate::core::util::repository::CONFIG_MOUNT;
use crate::sandbox::git::config::{GitConfig, Settings, changes};
use crate::sandbox::git::{HOOKS_PATH, harmless};
use crate::sandbox::leftovers::Leftover;

/// In a private folder.
pub const COPIES: &str = "/run/git-config";
const CONFIG: &str = "config";
const LOCK: &str = "config.lock";
/// A larger config is left as it is.
const MAX_BYTES: u64 = 4 << 20;

/// The folder that has the copy of a layout's config of this number.
pub fn folder(number: usize) -> PathBuf {
    Path::new(COPIES).join(number.to_string())
}

/// Makes the copy of the config at `path`, and has that lead to it.
pub fn make(number: usize, path: &Path) -> io::Result<()> {
    let folder = folder(number);
    fs::create_dir_all(&folder)?;
    let bytes = fs::read(path)?;
    fs::write(folder.join(CONFIG), without_logins(&bytes).map_or(bytes, String::into_bytes))?;
    std::os::unix::fs::symlink(Path::new(CONFIG_MOUNT).join(CONFIG), folder.with_extension("near"))?;
    std::os::unix::fs::symlink(folder.join(CONFIG), folder.with_extension("far"))?;
    lead_to_copy(number, path)
}

/// Where the copy of the config at `path` is mounted. Outside it is an empty folder, which stays, since other
/// sandboxes may be using it.
pub fn beside(path: &Path) -> PathBuf {
    path.with_file_name(CONFIG_MOUNT)
}

/// `None` if it has none.
fn without_logins(bytes: &[u8]) -> Option<String> {
    let config = GitConfig::parse(&String::from_utf8_lossy(bytes))?;
    let changed = Some(changes(&config.settings(), &config.without_logins())).filter(|it| !it.is_empty())?;
    Some(config.with(&changed).unwrap_or_default())
}

pub fn lead_to_copy(number: usize, path: &Path) -> io::Result<()> {
    let link = if show_beside(number, path).is_ok() { "near" } else { "far" };
    mounts::cover(&folder(number).with_extension(link), path, mounts::READ_ONLY)
}

/// Mounts the copy's folder, unless it is. Removing the empty one from outside takes the mount away.
pub fn show_beside(number: usize, path: &Path) -> io::Result<()> {
    let place = beside(path);
    if mounts::is_mounted_on(&place).unwrap_or(false) {
        return Ok(());
    }
    let _unless_it_is_there = fs::create_dir(&place);
    mounts::cover(&folder(number), &place, 0)
}

pub struct ConfigCopy {
    number: usize,
    /// The git folder, with none of the sandbox's mounts in it.
    real: OwnedFd,
    /// What the copy and the real file said when they were last brought together.
    inside: Settings,
    outside: Settings,
}

impl ConfigCopy {
    /// Before anything is mounted.
    pub fn open(number: usize, path: &Path) -> Option<Self> {
        let how =
            OpenTreeFlags::OPEN_TREE_CLONE | OpenTreeFlags::OPEN_TREE_CLOEXEC | OpenTreeFlags::AT_RECURSIVE;
        let real = open_tree(CWD, path.parent()?, how).ok()?;
        let outside = read(&real)?.without_logins();
        Some(Self { number, real, inside: outside.clone(), outside })
    }

    /// Whether the real config names a folder of hooks.
    pub fn names_hooks(&self) -> bool {
        self.outside.contains_key(HOOKS_PATH)
    }

    /// Returns the changes that stay inside. A file that is locked or broken is left for the next time.
    pub fn reconcile(&mut self, layout: &Layout) -> Vec<Leftover> {
        let flags = OFlags::PATH | OFlags::DIRECTORY | OFlags::CLOEXEC;
        let Ok(copy) = openat(CWD, folder(self.number), flags, Mode::empty()) else { return Vec::new() };
        let kept = self.carry_out(&copy, layout).unwrap_or_default();
        self.carry_in(&copy);
        let left = |(key, mut values): (String, Vec<Option<String>>)| match values.pop().flatten() {
            Some(folder) if key == HOOKS_PATH => Leftover::HooksPath { config: self.number, folder },
            _ => Leftover::KeptInside(key),
        };
        kept.into_iter().map(left).collect()
    }

    /// A mount keeps the real file from being replaced, so it is rewritten, under git's lock.
    fn carry_out(&mut self, copy: &OwnedFd, layout: &Layout) -> Option<Settings> {
        let inside = read(copy)?.settings();
        let changed = Some(changes(&self.inside, &inside)).filter(|changed| !changed.is_empty())?;
        let _lock = Lock::take(&self.real)?;
        let real = read(&self.real)?;
        let (mut all, mut kept) = (real.settings(), changed);
        kept.retain(|key, values| all.get(key).map_or(&[][..], Vec::as_slice) != values.as_slice());
        // Whether a branch's remote is harmless depends on the remotes, so those come first.
        let mut carried = Settings::new();
        for is_address in [true, false] {
            let is_carried = |key: &String, values: &mut Vec<_>| {
                key.ends_with(".url") == is_address && harmless::may_be_set(key, values, &all, layout)
            };
            carried.extend(kept.extract_if(.., is_carried));
            all.extend(carried.clone());
        }
        if !carried.is_empty() {
            overwrite(&open(&self.real, CONFIG, OFlags::WRONLY)?, &real.with(&carried)?).ok()?;
        }
        self.outside.extend(carried);
        self.outside.retain(|_, values| !values.is_empty());
        self.inside = inside;
        Some(kept)
    }

    fn carry_in(&mut self, copy: &OwnedFd) -> Option<()> {
        let outside = read(&self.real)?.without_logins();
        let changed = Some(changes(&self.outside, &outside)).filter(|changed| !changed.is_empty())?;
        let mut lock = Lock::take(copy)?;
        lock.file.write_all(read(copy)?.with(&changed)?.as_bytes()).ok()?;
        renameat(copy, LOCK, copy, CONFIG).ok()?;
        lock.folder = None;
        self.inside.extend(changed);
        self.inside.retain(|_, values| !values.is_empty());
        self.outside = outside;
        Some(())
    }
}

/// The file first grows by blank lines, and is cut last, so that a full disk or a kill leaves a whole config.
fn overwrite(file: &File, text: &str) -> io::Result<()> {
    let (old, new) = (file.metadata()?.len(), text.len() as u64);
    let blank = |count: u64| "\n".repeat(count as usize);
    file.write_all_at(blank(new.saturating_sub(old)).as_bytes(), old)
        .inspect_err(|_| drop(file.set_len(old)))?;
    file.write_all_at((text.to_owned() + &blank(old.saturating_sub(new))).as_bytes(), 0)?;
    file.set_len(new)
}

/// A command may have put anything under that name.
fn open(folder: impl AsFd, name: &str, flags: OFlags) -> Option<File> {
    let flags = flags | OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::CLOEXEC;
    let file = File::from(openat(folder, name, flags, Mode::from_raw_mode(0o644)).ok()?);
    file.metadata().ok().filter(|meta| meta.is_file() && meta.len() <= MAX_BYTES).map(|_| file)
}

fn read(folder: impl AsFd) -> Option<GitConfig> {
    let mut text = String::new();
    open(folder, CONFIG, OFlags::RDONLY)?.take(MAX_BYTES).read_to_string(&mut text).ok()?;
    GitConfig::parse(&text)
}

/// Git's own lock on a config.
struct Lock<'a> {
    file: File,
    /// Where it is to be removed from.
    folder: Option<&'a OwnedFd>,
}

impl<'a> Lock<'a> {
    fn take(folder: &'a OwnedFd) -> Option<Self> {
        Some(Self {
            file: open(folder, LOCK, OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL)?,
            folder: Some(folder),
        })
    }
}

impl Drop for Lock<'_> {
    fn drop(&mut self) {
        let _ = self.folder.map(|folder| unlinkat(folder, LOCK, AtFlags::empty()));
    }
}
