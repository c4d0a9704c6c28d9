//! A project's linked work trees are part of it, and so is one that a command is about to add beside it.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use crate::core::config::Setup;
use crate::core::shell;
use crate::core::util::paths::{self, Places};
use crate::core::util::{files, repository};
use crate::sandbox::leftovers::Reserved;
use crate::sandbox::{Sandbox, SandboxError};

/// Tools look for programs or packages in a folder of such a name, in the home or above a project.
const SEARCHED: [&str; 8] = ["bin", "go", "include", "lib", "node_modules", "sbin", "sdk", "snap"];
/// The options of `git worktree add` that take the next word.
const WITH_VALUE: [&str; 3] = ["-b", "-B", "--reason"];

impl Sandbox {
    pub(in crate::sandbox) fn open_linked_trees(&mut self, root: &Path) -> Result<(), SandboxError> {
        for tree in linked_trees(&self.places, root) {
            if !self.is_key(&tree) && !self.records.iter().any(|record| tree.starts_with(record)) {
                self.allow_write(&tree)?;
            }
        }
        Ok(())
    }

    /// Makes the folders of [`coming_trees`], for git to fill.
    pub fn make_room(&mut self, trees: &[PathBuf]) -> Vec<Reserved> {
        let made: Vec<_> = trees.iter().filter_map(|tree| Reserved::folder(tree)).collect();
        for tree in trees.iter().filter(|tree| is_empty(tree)) {
            self.write(tree);
        }
        made
    }
}

/// The folder that lists the linked work trees of the repository at `root`.
pub fn register(root: &Path) -> PathBuf {
    let entry = root.join(".git");
    let shared = entry.is_file().then(|| repository::shared_folder(&entry)).flatten();
    shared.unwrap_or(entry).join("worktrees")
}

/// Those outside `root`. A command could list any folder, so one counts only if it names the list in turn.
pub fn linked_trees(places: &Places, root: &Path) -> Vec<PathBuf> {
    let listed = files::list(&register(root)).unwrap_or_default();
    let tree_of = |own: &PathBuf| {
        repository::linked_tree(own).filter(|tree| repository::git_folder(tree) == Some(paths::real(own)))
    };
    let is_other = |tree: &PathBuf| {
        let is_setting =
            tree.strip_prefix(&places.user_home).is_ok_and(|rest| rest.iter().next().is_some_and(is_hidden));
        !tree.starts_with(root)
            && !root.starts_with(tree)
            && !places.user_home.starts_with(tree)
            && !is_setting
    };
    listed.iter().filter_map(tree_of).filter(is_other).collect()
}

/// The work trees that a command line would add beside the project, where nothing is yet.
///
/// The line need not do what it says, so it gains no more than an empty folder that nothing looks in.
pub fn coming_trees(setup: &Setup, words: &[&OsStr], cwd: &Path) -> Vec<PathBuf> {
    let (root, words) =
        (&setup.places.project, words.iter().map(|word| word.to_string_lossy()).collect::<Vec<_>>());
    if !words.iter().any(|word| word.contains("worktree")) || !root.join(".git").exists() {
        return Vec::new();
    }
    let line = shlex::try_join(words.iter().map(AsRef::as_ref)).unwrap_or_default();
    let script = shell::analyse(&line, cwd, &setup.places, &setup.config.programs);
    let search = std::env::var_os("PATH").unwrap_or_default();
    let is_beside = |tree: &PathBuf| {
        let Some(rest) = root.parent().and_then(|around| tree.strip_prefix(around).ok()) else {
            return false;
        };
        let is_plain = |name: &OsStr| !is_hidden(name) && !SEARCHED.iter().any(|searched| name == *searched);
        // Deeper down it could lie in another project, or in one of the user's own folders.
        let is_for_trees =
            |name: &OsStr| name.to_string_lossy().ends_with("trees") || !root.with_file_name(name).exists();
        let is_near = match rest.iter().collect::<Vec<_>>().as_slice() {
            [_] => true,
            [folder, .., _] => is_for_trees(folder) && repository::tree_around(tree).is_none(),
            [] => false,
        };
        is_near
            && rest.iter().all(is_plain)
            && (tree.symlink_metadata().is_err() || is_empty(tree))
            && !std::env::split_paths(&search).any(|folder| folder.starts_with(tree))
    };
    script.commands.iter().filter_map(added_by).filter(is_beside).collect()
}

fn added_by(command: &shell::Command) -> Option<PathBuf> {
    let mut words = command.words.strip_prefix(&["git", "worktree", "add"].map(str::to_owned))?.iter();
    let named = loop {
        match words.next()?.as_str() {
            option if WITH_VALUE.contains(&option) => drop(words.next()),
            option if option.starts_with('-') => {}
            path => break path,
        }
    };
    Some(paths::real(&command.git_folder()?.join(named)))
        .filter(|tree| !tree.to_string_lossy().contains(shell::UNKNOWN))
}

fn is_hidden(name: &OsStr) -> bool {
    name.as_encoded_bytes().starts_with(b".")
}

fn is_empty(folder: &Path) -> bool {
    !folder.is_symlink() && folder.read_dir().is_ok_and(|mut entries| entries.next().is_none())
}
