//! What a command line shows that it needs of a sandbox, which is laid out before the line runs.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use super::git::worktrees::coming_trees;
use crate::core::config::Setup;
use crate::core::{gate, shell};

/// A line with none of these is not parsed.
const SIGNS: [&str; 5] = ["worktree", "clean", "stash", "pull", "fetch"];

#[derive(Default)]
pub struct Intent {
    /// The work trees that it would add beside the project.
    pub trees: Vec<PathBuf>,
    /// Whether it has git remove ignored files, which fails on one that a sandbox has reserved.
    pub removes_ignored: bool,
    /// The line, if it checks out what it has yet to fetch, which may change a frozen file.
    pub fetching: Option<shell::Script>,
}

impl Intent {
    pub fn of(setup: &Setup, words: &[&OsStr], cwd: &Path) -> Self {
        let (root, words) =
            (&setup.places.project, words.iter().map(|word| word.to_string_lossy()).collect::<Vec<_>>());
        let has_sign = words.iter().any(|word| SIGNS.iter().any(|sign| word.contains(sign)));
        if !has_sign || !root.join(".git").exists() {
            return Self::default();
        }
        let line = shlex::try_join(words.iter().map(AsRef::as_ref)).unwrap_or_default();
        let script = shell::analyse(&line, cwd, &setup.places, &setup.config.programs);
        let removes_ignored = script.commands.iter().flat_map(|it| &it.sweeps).any(|sweep| sweep.ignored);
        let trees = coming_trees(root, &script);
        Self { trees, removes_ignored, fetching: Some(script).filter(|it| gate::is_unforeseen(root, it)) }
    }
}
