//! From what a sandbox asks of each path to the layers that are laid over the file system.

use std::collections::{BTreeSet, HashMap};
use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::resolve::{MAX_LINKS, real};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Access {
    Write,
    Read,
    /// Writable, and the changes are dropped.
    Scratch,
    /// As `Scratch`, but it is there even if it is missing outside, and the changes may be kept apart.
    Cache,
    /// A private folder in its place.
    Empty,
    /// A private folder with the harmless devices.
    Devices,
    Hidden,
    /// A file with this text in its place, for programs that fail on a file they cannot read.
    Blank(String),
    /// Read-only where it would be writable.
    Frozen,
    /// As `Frozen`, but commands see a copy that they can change. A file must be a config of git's.
    Copied,
    /// Readable where it would be lost with a folder that is made private.
    Kept,
    /// Writable, and used by programs outside too. Their sockets in it stay out of reach, and whatever
    /// would be `Kept` in it is frozen.
    Shared,
    /// A socket, or a folder of them, that can be connected to.
    Socket,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Rule {
    pub path: PathBuf,
    pub access: Access,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Layout {
    /// Outermost first, starting at `/`. Each path exists or is `made`, and no folder on the way to it is a
    /// link. None is `Cache`, `Copied`, `Frozen`, `Kept`, `Shared` or `Socket`.
    pub layers: Vec<Rule>,
    /// Hidden paths, whether or not they are there yet.
    pub secrets: Vec<PathBuf>,
    /// The frozen layers that lie in something writable.
    pub frozen: Vec<PathBuf>,
    /// Those of them that are files of which commands see copies. A copied folder is a scratch layer.
    pub copied: Vec<PathBuf>,
    /// Frozen paths that are not there, and could be made.
    pub absent: Vec<PathBuf>,
    /// Where a socket that a program outside listens on can be connected to.
    pub sockets: Vec<PathBuf>,
    /// The layers that are only there inside.
    pub made: Vec<PathBuf>,
    /// The scratch layers whose changes are kept in `cache_store`, if there is one.
    pub caches: Vec<PathBuf>,
    pub cache_store: Option<PathBuf>,
}

impl Access {
    pub fn hides(&self) -> bool {
        matches!(self, Self::Hidden | Self::Blank(_))
    }

    fn protects(&self) -> bool {
        self.hides() || matches!(self, Self::Frozen | Self::Copied)
    }
}

impl Layout {
    pub fn of(rules: &[Rule]) -> Self {
        let (mut layout, mut present, mut missing) = (Self::default(), Vec::new(), Vec::new());
        let mut known = HashMap::new();
        for Rule { path, access } in rules {
            let (found, exists) = look_up(path, &mut known);
            if found.as_os_str() != path.as_os_str() {
                let on_link = if access.protects() { Access::Frozen } else { Access::Kept };
                present.extend(links(path).into_iter().map(|path| Rule { path, access: on_link.clone() }));
            }
            layout.secrets.extend(access.hides().then(|| found.clone()));
            match (exists, access) {
                (true, _) => present.push(Rule { path: found, access: access.clone() }),
                (false, Access::Cache | Access::Blank(_)) => {
                    layout.made.push(found.clone());
                    present.push(Rule { path: found, access: access.clone() });
                }
                (false, Access::Frozen | Access::Copied) => missing.push(found),
                (false, _) => {}
            }
        }
        present.sort_by_cached_key(|rule| rule.path.components().count());
        present.into_iter().for_each(|rule| layout.lay(rule));
        missing.retain(|path| matches!(layout.access(path), Access::Write | Access::Scratch));
        let is_still_frozen = |path: &&PathBuf| matches!(layout.access(path), Access::Read | Access::Scratch);
        let frozen: Vec<_> = layout.frozen.iter().filter(is_still_frozen).cloned().collect();
        layout.copied.retain(|path| frozen.contains(path));
        layout.made.retain(|path| layout.layers.iter().any(|rule| rule.path == *path));
        missing.sort();
        missing.dedup();
        layout.layers.sort_by_cached_key(|rule| rule.path.components().count());
        Self { frozen, absent: missing, ..layout }
    }

    /// What applies to a path that is free of links.
    pub fn access(&self, path: &Path) -> &Access {
        self.around(path).map_or(&Access::Read, |rule| &rule.access)
    }

    /// Whether a socket that a program outside listens on is in sight, and is not meant to be used.
    pub fn shows_stray_socket(&self, path: &Path) -> bool {
        matches!(self.access(path), Access::Write | Access::Read | Access::Scratch) && !self.is_opened(path)
    }

    /// Whether it is in the project, or in something else that was opened by name.
    pub fn is_opened(&self, path: &Path) -> bool {
        self.sockets.iter().any(|opened| path.starts_with(opened))
    }

    /// The folders of the user's `home` that hold a secret, or a layer that is only there inside. Outermost first.
    pub fn snapshots(&self, home: &Path) -> BTreeSet<&Path> {
        let around = self.secrets.iter().chain(&self.made).flat_map(|inner| inner.ancestors().skip(1));
        let mut folders: BTreeSet<_> = around.filter(|folder| folder.starts_with(home)).collect();
        folders.retain(|folder| {
            home.parent().is_some() && *self.access(folder) == Access::Read && folder.is_dir()
        });
        folders
    }

    pub fn paths(&self, wanted: impl Fn(&Access) -> bool) -> impl Iterator<Item = &Path> {
        self.layers.iter().filter(move |rule| wanted(&rule.access)).map(|rule| rule.path.as_path())
    }

    fn around(&self, path: &Path) -> Option<&Rule> {
        let is_above = |rule: &&Rule| {
            path.as_os_str().as_encoded_bytes().starts_with(rule.path.as_os_str().as_encoded_bytes())
                && path.starts_with(&rule.path)
        };
        self.layers.iter().filter(is_above).max_by_key(|rule| rule.path.as_os_str().len())
    }

    fn lay(&mut self, Rule { path, access }: Rule) {
        self.sockets.extend(matches!(access, Access::Write | Access::Socket).then(|| path.clone()));
        let Some(around) = self.around(&path).cloned() else {
            return self.layers.push(Rule { path, access });
        };
        let access = match access {
            Access::Cache if around.access.hides() => return,
            Access::Cache => {
                self.caches.push(path.clone());
                Access::Scratch
            }
            Access::Copied if path.is_dir() => {
                self.lay(Rule { path: path.clone(), access: Access::Frozen });
                let is_frozen = self.frozen.iter().any(|frozen| path.starts_with(frozen));
                if is_frozen && *self.access(&path) == Access::Read {
                    self.layers.retain(|rule| rule.path != path);
                    self.layers.push(Rule { path, access: Access::Scratch });
                }
                return;
            }
            Access::Copied => {
                self.copied.extend((!self.copied.contains(&path)).then(|| path.clone()));
                Access::Frozen
            }
            Access::Shared => Access::Write,
            Access::Socket => Access::Kept,
            Access::Kept if around.access == Access::Write && !self.is_opened(&path) => Access::Frozen,
            other => other,
        };
        let laid = match (&access, &around.access) {
            (Access::Frozen, Access::Write | Access::Scratch) => Access::Read,
            (Access::Kept, Access::Empty) if around.path != path => Access::Read,
            (Access::Frozen | Access::Kept, _)
            | (Access::Read, Access::Read | Access::Write | Access::Scratch)
            | (Access::Hidden | Access::Blank(_), Access::Hidden)
                if around.path != path || !access.hides() =>
            {
                return;
            }
            (Access::Write, Access::Write) => return,
            _ => access.clone(),
        };
        if access.protects() && around.access == Access::Write {
            self.frozen.extend((access == Access::Frozen).then(|| path.clone()));
            // A folder above it could be moved away, and another made in its place. A layer cannot.
            let between = path.ancestors().skip(1).take_while(|folder| *folder != around.path);
            let pins = between.filter(|folder| folder.starts_with(&around.path));
            self.layers.extend(pins.map(|folder| Rule { path: folder.to_owned(), access: Access::Write }));
        }
        self.layers.retain(|rule| rule.path != path);
        self.layers.push(Rule { path, access: laid });
    }
}

/// Where a path really is, and whether anything is there. Most rules share their folders, so each of
/// those is asked about once.
fn look_up<'a>(path: &'a Path, known: &mut HashMap<&'a OsStr, (PathBuf, bool)>) -> (PathBuf, bool) {
    if let Some(found) = known.get(path.as_os_str()) {
        return found.clone();
    }
    let in_full = || (real(path), path.exists());
    let Some((folder, name)) = path.parent().zip(path.file_name()) else { return in_full() };
    let (folder, has_folder) = look_up(folder, known);
    let found = match has_folder.then(|| path.symlink_metadata().ok()).flatten() {
        Some(meta) if meta.is_symlink() => in_full(),
        meta => (folder.join(name), meta.is_some()),
    };
    known.insert(path.as_os_str(), found.clone());
    found
}

/// The links that are followed on the way to a path.
fn links(path: &Path) -> Vec<PathBuf> {
    let (mut found, mut path) = (Vec::new(), path.to_owned());
    while found.len() < MAX_LINKS {
        let first = path.ancestors().filter(|part| part.is_symlink()).last();
        let step = first.and_then(|link| {
            let (folder, rest) = (real(link.parent()?), path.strip_prefix(link).ok()?);
            let onward = folder.join(link.read_link().ok()?).join(rest).components().collect();
            Some((folder.join(link.file_name()?), onward))
        });
        let Some((link, onward)) = step else { break };
        found.push(link);
        path = onward;
    }
    found
}
