//! How a git repository is laid out, read from its files without starting git.

use std::path::{Path, PathBuf};

use super::{files, paths};

/// The empty folder in a git folder on which a sandbox mounts its copy of the config.
pub const CONFIG_MOUNT: &str = "lodestar-config";

/// The nearest git work tree at or above `folder`.
pub fn tree_around(folder: &Path) -> Option<&Path> {
    folder.ancestors().find(|folder| folder.join(".git").exists())
}

/// The folder that all of a repository's work trees have in common: the first work tree or, if there
/// is none, the bare repository. Any other folder is its own.
pub fn main_folder(tree: &Path) -> PathBuf {
    let Some(common) = common_folder(&tree.join(".git"), |named| !named.exists()) else {
        return tree.to_owned();
    };
    let is_hidden = common.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."));
    let holder = common.parent().filter(|_| is_hidden).map(Path::to_owned);
    work_tree(&common).or(holder).unwrap_or(common)
}

/// Where a linked work tree or a submodule keeps its objects. The `.git` file could name any folder,
/// so it is believed only if that folder names it in turn.
pub fn shared_folder(entry: &Path) -> Option<PathBuf> {
    let root = entry.parent()?;
    let own = named_in(entry, "gitdir: ", root)?;
    if work_tree(&own).is_some_and(|tree| tree == root) { Some(own) } else { common_folder(entry, |_| false) }
}

/// The git folder of a linked work tree's repository. `has_moved` says whether the work tree that
/// this folder names instead may be taken for this one.
fn common_folder(entry: &Path, has_moved: impl Fn(&Path) -> bool) -> Option<PathBuf> {
    let own = named_in(entry, "gitdir: ", entry.parent()?)?;
    let common = own.parent().filter(|folder| folder.ends_with("worktrees"))?.parent()?;
    let named = named_in(&own.join("gitdir"), "", &own)?;
    (named == entry || has_moved(&named)).then(|| common.to_owned())
}

/// The git folder that git would use in `tree`, whoever says so.
pub fn git_folder(tree: &Path) -> Option<PathBuf> {
    let entry = tree.join(".git");
    if entry.is_dir() { Some(paths::real(&entry)) } else { named_in(&entry, "gitdir: ", tree) }
}

/// The work tree that one of a repository's `worktrees` folders says it is for.
pub fn linked_tree(own: &Path) -> Option<PathBuf> {
    Some(named_in(&own.join("gitdir"), "", own)?.parent()?.to_owned())
}

/// The git folder that all of a work tree's repository shares.
pub fn shared(tree: &Path) -> PathBuf {
    let entry = tree.join(".git");
    shared_folder(&entry).unwrap_or(entry)
}

/// The folder that lists the linked work trees of the repository at `root`.
pub fn register(root: &Path) -> PathBuf {
    shared(root).join("worktrees")
}

/// Those outside `root`, but for any among the settings in the user's `home`. A command could list any folder,
/// so one counts only if it names the list in turn.
pub fn trees_beside(root: &Path, home: &Path) -> Vec<PathBuf> {
    let listed = files::list(&register(root)).unwrap_or_default();
    let tree_of = |own: &PathBuf| linked_tree(own).filter(|tree| git_folder(tree) == Some(paths::real(own)));
    let is_other = |tree: &PathBuf| {
        let is_setting =
            tree.strip_prefix(home).is_ok_and(|rest| rest.as_os_str().as_encoded_bytes().starts_with(b"."));
        !tree.starts_with(root) && !root.starts_with(tree) && !home.starts_with(tree) && !is_setting
    };
    listed.iter().filter_map(tree_of).filter(is_other).collect()
}

/// The work tree that a git folder's config names, as a submodule's does.
pub fn work_tree(folder: &Path) -> Option<PathBuf> {
    named_in(&folder.join("config"), "worktree = ", folder)
}

/// Text that a copy of the repository in `main` has too: its first remote's address, or else the first
/// line of its reflog.
pub fn origin(main: &Path) -> Option<String> {
    let own = Some(main.join(".git")).filter(|own| own.is_dir()).unwrap_or_else(|| main.to_owned());
    line_after(&own.join("config"), "url = ").or_else(|| line_after(&own.join("logs/HEAD"), ""))
}

fn named_in(file: &Path, key: &str, base: &Path) -> Option<PathBuf> {
    Some(paths::real(&base.join(line_after(file, key)?)))
}

/// The rest of the first line of `file` that starts with `key`.
fn line_after(file: &Path, key: &str) -> Option<String> {
    files::ordinary_text(file)?.lines().find_map(|line| line.trim().strip_prefix(key)).map(str::to_owned)
}
