//! The folders that a project's snapshots cover, and reaching into them without following a link.

use std::collections::BTreeSet;
use std::io;
use std::ops::Bound;
use std::os::fd::{AsFd as _, BorrowedFd, OwnedFd};
use std::path::{Component, Path, PathBuf};

use rustix::fs::{AtFlags, CWD, Mode, OFlags, openat, unlinkat};
use rustix::io::Errno;

use crate::core::config::{Setup, UndoConfig, birth};
use crate::core::model::Digest;
use crate::core::util::files::{self, FileError};
use crate::core::util::paths::{self, Places};
use crate::core::util::repository;

/// The key of [`Tree::git`].
pub const OUTER_GIT: &str = "/";

/// A path in it has a *key*: the path from its root, or `/` and the path from its git folder.
#[derive(Clone)]
pub struct Tree {
    /// The work tree, or else the project's folder.
    pub root: PathBuf,
    /// Its repository's folder, if that is elsewhere, as for a linked work tree.
    pub(super) git: Option<PathBuf>,
    /// Where its snapshots are kept.
    pub(super) store: PathBuf,
    /// The keys of Lodestar's own files.
    pub(super) own: Vec<PathBuf>,
    pub(super) config: UndoConfig,
    pub(super) places: Places,
}

impl Tree {
    /// `None` where no snapshots are taken.
    pub fn of(setup: &Setup) -> Option<Self> {
        let places = &setup.places;
        let repository = repository::tree_around(&places.project);
        let root = repository.filter(|tree| !places.user_home.starts_with(tree)).unwrap_or(&places.project);
        Self::is_kept(setup).then(|| Self::at(root, setup))
    }

    /// Whether snapshots are taken. A task's workers change only a copy.
    pub(super) fn is_kept(Setup { config, places, .. }: &Setup) -> bool {
        config.undo.snapshots && places.has_project() && config.task_scope.is_none()
    }

    /// The linked work trees outside it. Commands can write them too, and each has snapshots of its own.
    pub fn beside(&self, setup: &Setup) -> Vec<Self> {
        let roots = repository::trees_beside(&self.root, &self.places.user_home);
        roots.iter().map(|root| Self::at(root, setup)).collect()
    }

    /// The project's, and then each one beside it that has one of `paths`.
    pub(super) fn reached(setup: &Setup, paths: &[&PathBuf]) -> Vec<Self> {
        let Some(own) = Self::of(setup) else { return Vec::new() };
        let leaves = paths.iter().any(|path| !path.starts_with(&own.root));
        let mut all = if leaves { own.beside(setup) } else { Vec::new() };
        all.retain(|tree| paths.iter().any(|path| path.starts_with(&tree.root)));
        all.insert(0, own);
        all
    }

    /// The nearest that has snapshots, from the working folder. A project may have lost what marked its root.
    pub fn nearest(setup: &Setup) -> Option<Self> {
        let repository = repository::tree_around(&setup.cwd);
        let folders = setup.cwd.ancestors().filter(|it| repository.is_none_or(|tree| it.starts_with(tree)));
        folders.map(|folder| Self::at(folder, setup)).find(|tree| tree.store.exists())
    }

    fn at(root: &Path, setup: &Setup) -> Self {
        let store = store_of(root, &setup.home.snapshots());
        let remembered =
            || store.join("git").read_link().ok().filter(|it| it.is_dir() && paths::real(it) == *it);
        let entry = root.join(".git");
        let git = repository::shared_folder(&entry).or_else(|| remembered().filter(|_| !entry.exists()));
        let own =
            [setup.home.root().to_owned(), setup.log_root()].into_iter().chain(setup.audit_file.clone());
        Self {
            own: own.filter_map(|path| Some(path.strip_prefix(root).ok()?.to_owned())).collect(),
            git: git.filter(|git| !git.starts_with(root)),
            root: root.to_owned(),
            store,
            config: setup.config.undo.clone(),
            places: setup.places.clone(),
        }
    }

    /// Notes in the store's folder where the tree is, so that it is known after a move or the loss of `.git`.
    pub(super) fn remember(&self) -> Result<(), FileError> {
        let by_birth = birth(&self.root).zip(self.store.parent()).map(|(birth, all)| birth_link(all, &birth));
        let links = [
            (Some(self.store.join("tree")), Some(&self.root)),
            (Some(self.store.join("git")), self.git.as_ref()),
            (by_birth, Some(&self.store)),
        ];
        let links = links.into_iter().filter_map(|(link, target)| link.zip(target));
        let mut stale = links.filter(|(link, target)| link.read_link().ok().as_ref() != Some(target));
        stale.try_for_each(|(link, target)| files::link(&link, target))
    }

    /// Each root's key, and where it is.
    pub(super) fn roots(&self) -> impl Iterator<Item = (&Path, &Path)> {
        let git = self.git.as_deref().map(|git| (Path::new(OUTER_GIT), git));
        [(Path::new(""), &*self.root)].into_iter().chain(git)
    }

    pub(super) fn key(&self, path: &Path) -> Option<PathBuf> {
        self.roots().find_map(|(key, root)| Some(key.iter().chain(path.strip_prefix(root).ok()?).collect()))
    }

    /// Only for asking about a key. Files are reached through an [`Opener`].
    pub(super) fn path(&self, key: &Path) -> PathBuf {
        match (key.strip_prefix(OUTER_GIT), &self.git) {
            (Ok(rest), Some(git)) => git.iter().chain(rest).collect(),
            (Ok(rest), None) => self.root.join(".git").join(rest),
            (Err(_), _) => self.root.iter().chain(key).collect(),
        }
    }
}

/// A store goes by its tree's path, and follows a tree that is moved within a file system.
fn store_of(root: &Path, all: &Path) -> PathBuf {
    let store = all.join(Digest::of(root.as_os_str().as_encoded_bytes()).short());
    if !store.exists()
        && let Some(earlier) = birth(root).and_then(|birth| birth_link(all, &birth).read_link().ok())
        && earlier.join("tree").read_link().is_ok_and(|then| birth(&then) != birth(root))
    {
        let _ = std::fs::rename(earlier, &store);
    }
    store
}

fn birth_link(all: &Path, birth: &str) -> PathBuf {
    all.join(Digest::of(birth).short()).with_extension("link")
}

/// Whether one of `keys` is `key`, or lies beneath it.
pub(super) fn has_within(keys: &BTreeSet<PathBuf>, key: &Path) -> bool {
    let mut later = keys.range::<Path, _>((Bound::Included(key), Bound::Unbounded));
    later.next().is_some_and(|next| next.starts_with(key))
}

/// As [`has_within`], or lies above it.
pub(super) fn overlaps(keys: &BTreeSet<PathBuf>, key: &Path) -> bool {
    has_within(keys, key) || key.ancestors().any(|above| keys.contains(above))
}

/// A key as people know it. It is outside text: escape it for display.
pub fn shown(key: &Path) -> String {
    match key.strip_prefix(OUTER_GIT) {
        Ok(rest) => Path::new(".git").join(rest).to_string_lossy().into_owned(),
        Err(_) if key.as_os_str().is_empty() => ".".to_owned(),
        Err(_) => key.to_string_lossy().into_owned(),
    }
}

/// Opens a tree's folders one name at a time. The threat: an agent turns a folder into a link, so that a
/// snapshot reads, or an undo writes, outside the project. No link is ever followed on the way.
pub struct Opener<'a> {
    tree: &'a Tree,
    last: Option<(PathBuf, OwnedFd)>,
}

impl<'a> Opener<'a> {
    pub fn new(tree: &'a Tree) -> Self {
        Self { tree, last: None }
    }

    pub fn folder(&mut self, key: &Path) -> io::Result<BorrowedFd<'_>> {
        let kept = self.last.take().filter(|(last, _)| last.as_os_str() == key.as_os_str());
        let opened = match kept {
            Some(opened) => opened,
            None => {
                let root = if key.has_root() { self.tree.git.as_ref() } else { Some(&self.tree.root) };
                let mut folder = open_folder(CWD, root.ok_or(io::ErrorKind::NotFound)?)?;
                for part in key.components().skip(key.has_root().into()) {
                    let Component::Normal(name) = part else {
                        return Err(io::ErrorKind::InvalidInput.into());
                    };
                    folder = open_folder(folder.as_fd(), name.as_ref())?;
                }
                (key.to_owned(), folder)
            }
        };
        Ok(self.last.insert(opened).1.as_fd())
    }

    /// The folder that holds `key`, and its name there.
    pub fn holder<'k>(&mut self, key: &'k Path) -> io::Result<(BorrowedFd<'_>, &'k Path)> {
        let (folder, name) = key.parent().zip(key.file_name()).ok_or(io::ErrorKind::InvalidInput)?;
        Ok((self.folder(folder)?, name.as_ref()))
    }

    /// A folder may still hold what no snapshot sees, such as a socket. It then stays.
    pub fn remove(&mut self, key: &Path, is_folder: bool) -> io::Result<()> {
        let (folder, name) = self.holder(key)?;
        match unlinkat(folder, name, if is_folder { AtFlags::REMOVEDIR } else { AtFlags::empty() }) {
            Err(Errno::NOTEMPTY | Errno::NOENT) => Ok(()),
            removed => Ok(removed?),
        }
    }
}

pub fn open_folder(within: BorrowedFd, name: &Path) -> io::Result<OwnedFd> {
    let flags = OFlags::RDONLY | OFlags::DIRECTORY | OFlags::NOFOLLOW | OFlags::CLOEXEC;
    Ok(openat(within, name, flags, Mode::empty())?)
}

/// It may have become a named pipe, so this does not wait.
pub fn open_file(within: BorrowedFd, name: &Path) -> io::Result<std::fs::File> {
    let flags = OFlags::RDONLY | OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::NOCTTY | OFlags::CLOEXEC;
    Ok(openat(within, name, flags, Mode::empty())?.into())
}
