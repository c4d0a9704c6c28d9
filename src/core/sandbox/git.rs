//! A repository that can be committed to from inside, and not made to run anything outside.

use std::path::{Path, PathBuf};

use super::Sandbox;
use crate::core::{files, paths};

/// What git obeys in its own folder. `commondir` names another folder whose config counts.
pub(super) const OBEYED: [&str; 4] = ["config", "config.worktree", "commondir", "hooks"];
/// Deeper than submodules are nested, and a bound on a walk that an earlier run could lengthen.
const MAX_DEPTH: usize = 8;

impl Sandbox {
    pub(super) fn add_repository(&mut self, root: &Path) {
        let entry = root.join(".git");
        if entry.is_dir() {
            self.freeze_repository(&entry, 0);
        } else if entry.exists() {
            self.freeze(&entry);
            if let Some(shared) = shared_folder(&entry) {
                self.freeze_repository(&shared, 0);
                self.write(shared);
            }
        } else if root.join("HEAD").is_file() && root.join("objects").is_dir() {
            self.freeze_repository(root, 0);
        }
    }

    fn freeze_repository(&mut self, folder: &Path, depth: usize) {
        let has_own_configs = text_of(&folder.join("config"))
            .is_some_and(|text| text.to_lowercase().contains("worktreeconfig"));
        let worktrees = files::list(&folder.join("worktrees")).unwrap_or_default();
        for folder in worktrees.iter().map(PathBuf::as_path).chain([folder]) {
            for name in OBEYED.into_iter().filter(|name| has_own_configs || *name != "config.worktree") {
                self.freeze(folder.join(name));
            }
        }
        if let Some(tree) = work_tree(folder) {
            self.freeze(tree.join(".git"));
        }
        self.freeze_modules(&folder.join("modules"), depth + 1);
    }

    /// A submodule's name may have slashes in it.
    fn freeze_modules(&mut self, folder: &Path, depth: usize) {
        let inside = files::list(folder).unwrap_or_default().into_iter();
        for folder in inside.filter(|folder| depth < MAX_DEPTH && !folder.is_symlink()) {
            if folder.join("HEAD").exists() {
                self.freeze_repository(&folder, depth);
            } else {
                self.freeze_modules(&folder, depth + 1);
            }
        }
    }
}

/// Where a linked work tree or a submodule keeps its objects. The `.git` file could name any folder,
/// so it is believed only if that folder names it in turn.
fn shared_folder(entry: &Path) -> Option<PathBuf> {
    let root = entry.parent()?;
    let own = named_in(entry, "gitdir: ", root)?;
    if work_tree(&own).is_some_and(|tree| tree == root) {
        return Some(own);
    }
    let common = own.parent().filter(|folder| folder.ends_with("worktrees"))?.parent()?;
    (named_in(&own.join("gitdir"), "", &own)? == entry).then(|| common.to_owned())
}

fn work_tree(folder: &Path) -> Option<PathBuf> {
    named_in(&folder.join("config"), "worktree = ", folder)
}

/// The path on the first line of `file` that starts with `key`.
fn named_in(file: &Path, key: &str, base: &Path) -> Option<PathBuf> {
    let text = text_of(file)?;
    Some(paths::real(&base.join(text.lines().find_map(|line| line.trim().strip_prefix(key))?)))
}

/// Opening a named pipe would wait for ever.
fn text_of(file: &Path) -> Option<String> {
    std::fs::read_to_string(Some(file).filter(|file| file.is_file())?).ok()
}
