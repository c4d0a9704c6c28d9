//! From changes to git's files to what they mean. Packing a ref changes nothing, and nor does refreshing
//! the index.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt as _;
use std::path::{Path, PathBuf};

use super::{PACKED_REFS, index, is_inside, is_object, packed_refs};
use crate::core::util::{paths, repository};
use crate::undo::{Change, Kind, Part, Result, State, Store};

/// What git writes in passing, or can make again.
const SCRATCH: [&str; 12] = [
    repository::CONFIG_MOUNT,
    "ORIG_HEAD",
    "FETCH_HEAD",
    "AUTO_MERGE",
    "COMMIT_EDITMSG",
    "TAG_EDITMSG",
    "gc.log",
    "info/refs",
    "objects",
    "rr-cache",
    "lfs",
    "fsmonitor--daemon",
];
/// What all of a repository's work trees have in common.
const COMMON: [&str; 9] =
    ["refs", "logs/refs", PACKED_REFS, "objects", "config", "hooks", "info", "lfs", "reftable"];

/// The git folder that has `key` in it: a repository's, a submodule's or a linked work tree's. `exists` is
/// asked about files, since a submodule's name may have slashes.
pub fn folder_of(key: &Path, exists: impl Fn(&Path) -> bool) -> Option<&Path> {
    let mut above: Vec<_> = key.ancestors().skip(1).collect();
    let mut folder =
        std::iter::from_fn(|| above.pop()).find(|it| it.ends_with(".git") || *it == Path::new("/"))?;
    while let Some(group) = above.pop() {
        let mut inner = std::iter::from_fn(|| above.pop());
        let found = match group.file_name().and_then(OsStr::to_str) {
            Some("worktrees") => inner.next(),
            Some("modules") => inner.find(|it| exists(&it.join("HEAD"))),
            _ => None,
        };
        let Some(found) = found else { break };
        folder = found;
    }
    Some(folder)
}

/// Gives each change its [`Part`], and drops those that mean nothing. The store must not have them yet.
pub fn interpret(store: &mut Store, changes: Vec<Change>) -> Result<Vec<Change>> {
    let (in_git, mut all): (Vec<_>, Vec<_>) =
        changes.into_iter().partition(|it| it.path.parent().is_some_and(is_inside));
    let raw: BTreeMap<_, _> = in_git.iter().map(|it| (it.path.as_path(), it)).collect();
    let mut folders = BTreeMap::<_, Vec<_>>::new();
    for change in &in_git {
        let exists = |path: &Path| raw.contains_key(path) || store.state(path).is_ok_and(|it| it.is_some());
        folders.entry(folder_of(&change.path, exists).unwrap_or(&change.path)).or_default().push(change);
    }
    for (folder, changes) in folders {
        all.extend(Repository { store, raw: &raw, folder }.interpret(&changes)?);
    }
    all.sort_by(|one, other| one.path.cmp(&other.path));
    Ok(all)
}

struct Repository<'a> {
    store: &'a mut Store,
    raw: &'a BTreeMap<&'a Path, &'a Change>,
    folder: &'a Path,
}

impl Repository<'_> {
    fn interpret(&mut self, changes: &[&Change]) -> Result<Vec<Change>> {
        let comes_or_goes = |folder: &Path| {
            self.raw.get(&*folder.join("HEAD")).is_some_and(|it| it.before.is_none() || it.after.is_none())
        };
        // A whole repository is put back, or taken away, file by file.
        let is_whole = comes_or_goes(self.folder);
        if !self.folder.ancestors().skip(1).any(comes_or_goes) && self.is_anothers(self.folder)? {
            return Ok(Vec::new());
        }
        let is_linked = self.folder == Path::new("/") && self.is_main_elsewhere();
        let is_repack =
            changes.iter().any(|it| it.before.is_none() && it.path.extension() == Some("pack".as_ref()));
        let (mut all, mut refs) = (Vec::new(), BTreeSet::new());
        for &change in changes {
            let name = change.path.strip_prefix(self.folder).unwrap_or(&change.path);
            let is_any = |names: &[&str]| names.iter().any(|listed| name.starts_with(listed));
            let is_folder = change.before.iter().chain(&change.after).all(State::is_folder);
            let part = match name.to_str().unwrap_or_default() {
                _ if is_linked && !is_any(&COMMON) => continue,
                _ if is_object(&change.path) => match change.before {
                    None if !is_whole => continue,
                    Some(_) if is_repack && change.after.is_none() => Part::Repacked,
                    _ => Part::Object,
                },
                "objects/info/alternates" => Part::Setting,
                _ if is_any(&SCRATCH) || name.as_os_str().as_bytes().starts_with(b"sharedindex.") => {
                    Part::Scratch
                }
                _ if is_folder && is_any(&["refs", "logs", "worktrees", "modules"]) => Part::Scratch,
                "index" if !is_whole && self.has_same_entries(change) => continue,
                "index" => Part::Index,
                _ if is_any(&["logs"]) => Part::Reflog,
                _ if is_whole => Part::Setting,
                "HEAD" => Part::Ref,
                PACKED_REFS => continue,
                _ if is_any(&["refs"]) => {
                    refs.insert(name.to_owned());
                    continue;
                }
                _ => Part::Setting,
            };
            let is_new_folder = part == Part::Scratch && is_folder && change.before.is_none() && !is_whole;
            all.extend((!is_new_folder).then(|| Change { part, ..change.clone() }));
        }
        if !is_whole {
            let moved = self.moved_refs(refs)?;
            for kept in moved.iter().filter(|it| it.part != Part::Ref) {
                let log =
                    self.folder.join("logs").join(kept.path.strip_prefix(self.folder).unwrap_or(&kept.path));
                all.retain(|change| change.path != log);
            }
            all.extend(moved);
        }
        Ok(all)
    }

    /// What a file was, and what it is.
    fn states(&self, key: &Path) -> Result<[Option<State>; 2]> {
        let states = match self.raw.get(key) {
            Some(change) => [change.before, change.after],
            None => [self.store.state(key)?; 2],
        };
        Ok(states.map(|state| state.filter(|it| !it.is_folder())))
    }

    /// Nothing for a file that is not there, or not kept.
    fn text(&self, state: Option<State>) -> Vec<u8> {
        state.filter(|it| it.kind == Kind::File).and_then(|it| self.store.bytes(&it).ok()).unwrap_or_default()
    }

    fn has_same_entries(&self, change: &Change) -> bool {
        let [before, after] = [change.before, change.after].map(|state| self.text(state));
        change.before.iter().chain(&change.after).all(|it| it.kind == Kind::File)
            && index::entries(&before).is_some_and(|before| Some(before) == index::entries(&after))
    }

    /// The refs whose value has changed, of those whose loose files have and those that are packed.
    fn moved_refs(&mut self, mut names: BTreeSet<PathBuf>) -> Result<Vec<Change>> {
        let packed = self.states(&self.folder.join(PACKED_REFS))?;
        if names.is_empty() && packed[0] == packed[1] {
            return Ok(Vec::new());
        }
        let texts = packed.map(|state| self.text(state));
        let packed = [packed_refs(&texts[0]), packed_refs(&texts[1])];
        let differing =
            packed.iter().flat_map(BTreeMap::keys).filter(|it| packed[0].get(*it) != packed[1].get(*it));
        names.extend(differing.map(|name| name.to_path_buf()));
        let (elsewhere, mut moved) = (self.checked_out_elsewhere()?, Vec::new());
        for name in names {
            let (path, mut values) = (self.folder.join(&name), [None; 2]);
            for ((value, loose), packed) in values.iter_mut().zip(self.states(&path)?).zip(&packed) {
                *value = match (loose, packed.get(&*name)) {
                    (None, Some(object)) => {
                        Some(self.store.add_bytes(&[object, &b"\n"[..]].concat(), 0o644)?)
                    }
                    _ => loose,
                };
            }
            let [before, after] = values;
            if before.map(|it| it.digest) == after.map(|it| it.digest) {
                continue;
            }
            let log = self.raw.get(&*self.folder.join("logs").join(&name)).and_then(|log| log.after);
            let part = if name.starts_with("refs/remotes") && self.text(log).ends_with(b"\tupdate by push\n")
            {
                Part::Pushed
            } else if elsewhere.contains(&[b"ref: ", name.as_os_str().as_bytes(), b"\n"].concat()) {
                Part::Elsewhere
            } else {
                Part::Ref
            };
            moved.push(Change { path, part, before, after });
        }
        Ok(moved)
    }

    /// Whether the tree is a linked work tree, so that the git folder's own `HEAD` and index are another's.
    fn is_main_elsewhere(&self) -> bool {
        let tree = &self.store.tree;
        repository::git_folder(&tree.root) != tree.git
    }

    /// Whether a git folder is that of a work tree outside the project.
    fn is_anothers(&self, folder: &Path) -> Result<bool> {
        if !folder.parent().is_some_and(|group| group.ends_with("worktrees")) {
            return Ok(false);
        }
        let ([before, after], tree) = (self.states(&folder.join("gitdir"))?, &self.store.tree);
        let named = self.text(after.or(before));
        Ok(!paths::real(&tree.path(folder).join(OsStr::from_bytes(named.trim_ascii_end())))
            .starts_with(&tree.root))
    }

    /// What the `HEAD` of each work tree outside the project says.
    fn checked_out_elsewhere(&self) -> Result<Vec<Vec<u8>>> {
        let group = self.folder.join("worktrees");
        let known =
            self.store.listing(&group)?.unwrap_or_default().entries.into_iter().map(|it| group.join(it.name));
        let new = self.raw.keys().filter(|key| key.parent() == Some(&group)).map(|key| key.to_path_buf());
        let mut others = Vec::new();
        for folder in known.chain(new) {
            others.extend(self.is_anothers(&folder)?.then_some(folder));
        }
        others.extend(
            (self.folder == Path::new("/") && self.is_main_elsewhere()).then(|| self.folder.to_owned()),
        );
        others.iter().map(|folder| Ok(self.text(self.states(&folder.join("HEAD"))?[1]))).collect()
    }
}
