//! A project's linked work trees are part of it, and so is one that a command is about to add beside it.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use crate::core::shell;
use crate::core::util::{paths, repository};
use crate::sandbox::leftovers::Reserved;
use crate::sandbox::{Sandbox, SandboxError};

/// Tools look for programs or packages in a folder of such a name, in the home or above a project.
const SEARCHED: [&str; 8] = ["bin", "go", "include", "lib", "node_modules", "sbin", "sdk", "snap"];
/// The options of `git worktree add` that take the next word.
const WITH_VALUE: [&str; 3] = ["-b", "-B", "--reason"];

impl Sandbox {
    pub(in crate::sandbox) fn open_linked_trees(&mut self, root: &Path) -> Result<(), SandboxError> {
        for tree in repository::trees_beside(root, &self.places.user_home) {
            if !self.is_key(&tree) && !self.records.iter().any(|record| tree.starts_with(record)) {
                self.allow_write(&tree)?;
            }
        }
        Ok(())
    }

    /// Makes the folders of the work trees that a command will add, for git to fill.
    pub fn make_room(&mut self, trees: &[PathBuf]) -> Vec<Reserved> {
        let made: Vec<_> = trees.iter().filter_map(|tree| Reserved::folder(tree)).collect();
        for tree in trees.iter().filter(|tree| is_empty(tree)) {
            self.write(tree);
        }
        made
    }
}

/// The work trees that a command line would add beside the project, where nothing is yet.
///
/// The line need not do what it says, so it gains no more than an empty folder that nothing looks in.
pub(in crate::sandbox) fn coming_trees(root: &Path, script: &shell::Script) -> Vec<PathBuf> {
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
