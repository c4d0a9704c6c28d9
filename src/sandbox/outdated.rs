//! A sandbox is laid out once, and a conversation goes on for hours. This tells when a new one would show
//! more, or protect more.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::os::unix::fs::DirEntryExt as _;
use std::path::{Path, PathBuf};

use super::Sandbox;
use crate::core::util::files::Stamp;
use crate::core::util::paths::layout::{Access, Layout};
use crate::core::util::paths::{self, Places};
use crate::core::util::repository::{register, trees_beside};

/// Parts of the names of files that come and go, and that no command needs.
const PASSING: [&str; 9] = [".lock", ".tmp", ".swp", "history", "hst", "info", "cache.json", "-shm", "-wal"];

/// What a sandbox's layout rests on.
pub struct Grounds {
    places: Places,
    root: PathBuf,
    /// Files that must stay as they are.
    files: Vec<(PathBuf, Stamp)>,
    /// Folders that must gain no entry, but for those that are hidden or that have layers of their own.
    folders: Vec<(PathBuf, Stamp, Entries)>,
    passed_over: BTreeSet<PathBuf>,
    /// Paths that must not appear.
    missing: Vec<PathBuf>,
    trees: (Stamp, Vec<PathBuf>),
}

type Entries = BTreeSet<(OsString, u64)>;

impl Sandbox {
    /// To be called just before it is started. `root` is the project's.
    pub fn grounds(&self, root: &Path) -> Grounds {
        let (places, root) = (self.places.clone(), root.to_owned());
        let files =
            self.settings_files().into_iter().map(|(path, _)| (path.clone(), Stamp::of(&path))).collect();
        let trees = (Stamp::of(&register(&root)), trees_beside(&root, &places.user_home));
        let missing = Some(root.join(".git")).filter(|own| !own.exists()).into_iter().collect();
        Grounds { places, root, files, folders: Vec::new(), passed_over: BTreeSet::new(), missing, trees }
    }
}

impl Grounds {
    /// Adds what the sandbox has been given.
    pub fn laid_as(mut self, layout: &Layout) -> Self {
        let folders = layout.snapshots(&paths::real(&self.places.user_home)).into_iter().map(Path::to_owned);
        self.folders = folders.map(|folder| (folder.clone(), Stamp::of(&folder), entries(&folder))).collect();
        self.passed_over = layout.secrets.iter().cloned().collect();
        // One that appears has been frozen by itself, but not what it leads to.
        self.missing.extend(
            layout
                .absent
                .iter()
                .chain(layout.made.iter().filter(|path| layout.caches.contains(path)))
                .cloned(),
        );
        self
    }

    pub fn is_outdated(&mut self, layout: &Layout) -> bool {
        let Self { places, root, files, folders, passed_over, missing, trees } = self;
        let has_gained = |(folder, stamp, had): &mut (PathBuf, Stamp, Entries)| {
            let now = Stamp::of(folder);
            let counts = |(name, _): &(OsString, u64)| {
                !PASSING.iter().any(|part| name.to_string_lossy().contains(part))
                    && !passed_over.contains(&folder.join(name))
            };
            let has_gained = now != *stamp && entries(folder).difference(had).any(counts);
            *stamp = if has_gained { *stamp } else { now };
            has_gained
        };
        // One in a temporary folder can be used as it is, and freezing its files would keep it from being removed.
        let is_new = |tree: &PathBuf| {
            !trees.1.contains(tree)
                && (*layout.access(tree) != Access::Write || layout.sockets.contains(tree))
        };
        files.iter().any(|(path, stamp)| Stamp::of(path) != *stamp)
            || missing.iter().any(|path| path.exists())
            || folders.iter_mut().any(has_gained)
            || (Stamp::of(&register(root)) != trees.0
                && trees_beside(root, &places.user_home).iter().any(is_new))
    }
}

fn entries(folder: &Path) -> Entries {
    folder.read_dir().into_iter().flatten().flatten().map(|entry| (entry.file_name(), entry.ino())).collect()
}
