//! What is left out of snapshots on purpose.

use std::collections::HashMap;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt as _;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use super::git::{self, index};
use super::{Change, Kind, State, Store, Tree};
use crate::core::config::PROJECT_LOG_ROOT;
use crate::core::model::Digest;
use crate::core::util::git::{Git, outside_of};
use crate::core::util::paths::{Access, Manner, Touch};
use crate::core::util::repository;

const PATIENCE: Duration = Duration::from_secs(2);

/// The heading that each name is listed under.
static LISTED: LazyLock<HashMap<&OsStr, &str>> = LazyLock::new(|| {
    let lines = include_str!("left-out.txt").lines().filter(|line| !line.starts_with('#'));
    let lines = lines.filter_map(|line| line.split_once(": "));
    lines.flat_map(|(how, names)| names.split(' ').map(move |name| (name.as_ref(), how))).collect()
});

/// `changes`, less each placeholder that has come or gone, a folder that has only done so with it, and the line
/// that has git ignore it.
pub fn without_placeholders(store: &Store, mut changes: Vec<Change>) -> Vec<Change> {
    changes.retain(|change| !only_ignores_placeholder(store, change));
    let is_placeholder = |change: &mut Change| {
        change.before.xor(change.after).is_some_and(|it| it.size == 3 && it.digest == Digest::of("{}\n"))
            && LISTED.iter().any(|(name, how)| *how == "placeholder" && change.path.ends_with(name))
    };
    let placeholders: Vec<_> = changes.extract_if(.., is_placeholder).collect();
    for folder in placeholders.iter().filter_map(|it| it.path.parent()) {
        if changes.iter().all(|it| it.path.parent() != Some(folder)) {
            changes.retain(|it| {
                it.path != folder || !it.before.xor(it.after).as_ref().is_some_and(State::is_folder)
            });
        }
    }
    changes
}

fn only_ignores_placeholder(store: &Store, Change { path, before, after, .. }: &Change) -> bool {
    let is_placeholders = |line: &&str| {
        line.strip_prefix("**/").is_some_and(|name| LISTED.get(OsStr::new(name)) == Some(&"placeholder"))
    };
    let other_lines = |state: &Option<State>| {
        let text = String::from_utf8(state.map_or(Ok(Vec::new()), |it| store.bytes(&it)).ok()?).ok()?;
        Some(text.lines().filter(|line| !is_placeholders(line)).map(str::to_owned).collect::<Vec<_>>())
    };
    path.ends_with("info/exclude")
        && git::is_inside(path)
        && after.is_some_and(|it| it.kind == Kind::File && it.size > before.map_or(0, |it| it.size))
        && other_lines(before).is_some_and(|lines| Some(lines) == other_lines(after))
}

pub struct LeftOut<'a> {
    tree: &'a Tree,
    /// The sorted paths in each work tree's index, unless that cannot be read.
    tracked: HashMap<PathBuf, Option<Vec<Vec<u8>>>>,
}

impl<'a> LeftOut<'a> {
    pub fn new(tree: &'a Tree) -> Self {
        Self { tree, tracked: HashMap::new() }
    }

    /// Whether it is Lodestar's own, or the user has listed it.
    pub fn by_path(&mut self, key: &Path) -> Option<Kind> {
        if key.ends_with(PROJECT_LOG_ROOT) || self.tree.own.iter().any(|own| own == key) {
            return Some(Kind::Own);
        }
        let Tree { config, places, .. } = self.tree;
        let is_listed = !config.leave_out.is_empty() && !git::is_inside(key) && {
            let (named, real) = (self.tree.path(key), self.tree.path(key));
            let touch =
                Touch { named, real, access: Access::Read, recursive: false, manner: Manner::Changes };
            config.leave_out.covers(&places.locate(&touch))
        };
        (is_listed && !self.is_tracked(key)).then_some(Kind::LeftOut)
    }

    /// Whether a folder's name shows it to be build output or dependencies.
    pub fn by_name(&mut self, key: &Path) -> bool {
        match key.file_name().and_then(|name| LISTED.get(name)).filter(|_| !git::is_inside(key)) {
            Some(&"named") => !self.is_tracked(key),
            Some(&"ignored") => !self.is_tracked(key) && !self.has_repository(key) && self.is_ignored(key),
            _ => false,
        }
    }

    /// Whether the `names` in it do.
    pub fn by_contents(&mut self, key: &Path, names: &[OsString]) -> bool {
        let heading = |name: &OsString| LISTED.get(name.as_os_str()).copied();
        let is_venv_alone =
            || names.iter().all(|name| matches!(heading(name), Some("venv" | "holding" | "named")));
        names.iter().any(|name| heading(name) == Some("holding"))
            && (names.iter().all(|name| name != "pyvenv.cfg") || is_venv_alone())
            && names.iter().all(|name| name != ".git")
            && !git::is_inside(key)
            && !self.is_tracked(key)
    }

    /// Whether git ignores a folder, and tracks nothing in it.
    pub fn is_ignored(&self, key: &Path) -> bool {
        self.repository(key).is_some_and(|(top, within)| {
            let git = Git::users(&top).search(&outside_of(&self.tree.root)).by(Instant::now() + PATIENCE);
            git.words("check-ignore --").arg(Path::new(".").join(within)).answer().is_some()
        })
    }

    /// Whether a folder, or one in it, is a repository. That may have commits which are nowhere else.
    fn has_repository(&self, key: &Path) -> bool {
        let mut entries = self.tree.path(key).read_dir().into_iter().flatten().flatten();
        entries.any(|it| {
            it.file_name() == ".git"
                || (it.file_type().is_ok_and(|it| it.is_dir()) && it.path().join(".git").exists())
        })
    }

    pub fn is_tracked(&mut self, key: &Path) -> bool {
        let Some((top, within)) = self.repository(key) else { return false };
        let tracked = self.tracked.entry(top).or_insert_with_key(|top| {
            let bytes = repository::git_folder(top)
                .and_then(|git| index::read(&git.join("index")))
                .unwrap_or_default();
            Some(index::entries(&bytes)?.into_iter().map(|entry| entry.path.into_owned()).collect())
        });
        let Some(tracked) = tracked else { return !self.is_ignored(key) };
        let name = within.as_os_str().as_bytes();
        let folder = [name, b"/"].concat();
        tracked.binary_search_by(|path| path.as_slice().cmp(name)).is_ok()
            || tracked
                .get(tracked.partition_point(|path| *path < folder))
                .is_some_and(|it| it.starts_with(&folder))
    }

    /// The work tree that has `key` in it, and its path there.
    fn repository(&self, key: &Path) -> Option<(PathBuf, PathBuf)> {
        let path = self.tree.path(key);
        let top = repository::tree_around(path.parent()?).filter(|top| top.starts_with(&self.tree.root))?;
        Some((top.to_owned(), path.strip_prefix(top).ok()?.to_owned()))
    }
}
