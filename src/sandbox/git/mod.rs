//! A repository that can be committed to from inside, and not made to run anything outside.

pub(super) mod config;
pub(super) mod harmless;
mod repositories;
pub mod worktrees;

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt as _;
use std::path::{Path, PathBuf};

pub use repositories::Repositories;

use super::{Access, Sandbox};
use crate::core::util::git::{Git, NO_HOOKS, outside_of};
use crate::core::util::repository::{shared_folder, work_tree};
use crate::core::util::{files, paths};

/// The settings whose values are files that git obeys.
const NAMING: &str = r"^(core\.hookspath|include\.path|includeif\..*\.path)$";
/// A distribution's git reads the first, and one built from source the second.
const SYSTEM_CONFIGS: [&str; 2] = ["/etc/gitconfig", "/usr/local/etc/gitconfig"];
/// The setting that names the folder of hooks, as [`config::Settings`] spells it.
pub const HOOKS_PATH: &str = "core.hookspath";
/// Deeper than submodules are nested, and a bound on a walk that an earlier run could lengthen.
const MAX_DEPTH: usize = 8;

impl Sandbox {
    pub(super) fn add_repository(&mut self, root: &Path) {
        let entry = root.join(".git");
        if entry.is_dir() {
            self.freeze_repository(&entry, 0);
            self.freeze_named(root, &entry);
        } else if entry.exists() {
            self.freeze(&entry);
            if let Some(shared) = shared_folder(&entry) {
                self.freeze_repository(&shared, 0);
                self.freeze_named(root, &shared);
                self.write(shared);
            }
        } else if root.join("HEAD").is_file() && root.join("objects").is_dir() {
            self.freeze_repository(root, 0);
        }
    }

    /// `commondir` names another folder whose config counts.
    fn freeze_repository(&mut self, folder: &Path, depth: usize) {
        let has_own_configs = files::ordinary_text(&folder.join("config"))
            .is_some_and(|text| text.to_lowercase().contains("worktreeconfig"));
        let worktrees = files::list(&folder.join("worktrees")).unwrap_or_default();
        for folder in worktrees.iter().map(PathBuf::as_path).chain([folder]) {
            for name in ["commondir"].into_iter().chain(has_own_configs.then_some("config.worktree")) {
                self.freeze(folder.join(name));
            }
        }
        self.add(folder.join("config"), Access::Copied);
        self.add(folder.join("hooks"), if depth == 0 { Access::Copied } else { Access::Frozen });
        self.freeze_linked(&folder.join("hooks"));
        if let Some(tree) = work_tree(folder).filter(|tree| tree.join(".git").exists()) {
            self.freeze_named(&tree, folder);
            self.freeze(tree.join(".git"));
        }
        for module in modules(folder).iter().filter(|_| depth < MAX_DEPTH) {
            self.freeze_repository(module, depth + 1);
        }
    }

    /// A hook is often a link to a script in the work tree.
    fn freeze_linked(&mut self, hooks: &Path) {
        for hook in files::list(hooks).unwrap_or_default().into_iter().filter(|hook| hook.is_symlink()) {
            self.freeze(hook);
        }
    }

    /// Git's settings can name another folder of hooks, and more files of settings. Git is asked only if
    /// they may.
    fn freeze_named(&mut self, tree: &Path, folder: &Path) {
        let named = ["GIT_CONFIG_GLOBAL", "GIT_CONFIG_SYSTEM"].into_iter().filter_map(std::env::var_os);
        let [home, xdg] = [".gitconfig", ".config/git/config"].map(|path| self.places.in_home(path));
        let usual = [folder.join("config"), home, xdg];
        let configs: Vec<_> =
            named.map(PathBuf::from).chain(usual).chain(SYSTEM_CONFIGS.map(PathBuf::from)).collect();
        let mut texts =
            configs.iter().filter_map(|file| files::ordinary_text(file)).map(|text| text.to_lowercase());
        let is_set_by_variables = std::env::var_os("GIT_CONFIG_COUNT").is_some();
        if !is_set_by_variables
            && !texts.any(|text| {
                ["hookspath", "[include", "worktreeconfig"].iter().any(|sign| text.contains(sign))
            })
        {
            return;
        }
        let git = Git::users(tree).search(&outside_of(&self.places.project));
        let question = git.words("config -z --show-origin --type=path --get-regexp").arg(NAMING);
        let listed = question.bytes().unwrap_or_default();
        let mut items = listed.split(|&byte| byte == 0);
        while let (Some(origin), Some(setting)) = (items.next(), items.next()) {
            let value =
                setting.splitn(2, |&byte| byte == b'\n').nth(1).map(OsStr::from_bytes).unwrap_or_default();
            // Hooks are found from the work tree, and an included file from the one that includes it.
            let (file, is_hooks) =
                (origin.strip_prefix(b"file:").unwrap_or_default(), setting.starts_with(b"core."));
            let including = tree.join(OsStr::from_bytes(file));
            let path = including.parent().filter(|_| !is_hooks).unwrap_or(tree).join(value);
            // Gemini CLI gives its commands an empty one.
            if is_hooks && value != NO_HOOKS && !value.is_empty() {
                self.unused_hooks.clear();
            }
            if value != NO_HOOKS && !tree.starts_with(paths::real(&path)) {
                self.freeze_linked(&path);
                self.freeze(path);
            }
        }
    }
}

/// The git folders of a repository's submodules, whose names may have slashes in them.
pub fn modules(folder: &Path) -> Vec<PathBuf> {
    let (mut found, mut level) = (Vec::new(), vec![folder.join("modules")]);
    for _ in 0..MAX_DEPTH {
        let inside = level.iter().flat_map(|folder| folder.read_dir().into_iter().flatten().flatten());
        level = inside.map(|entry| entry.path()).collect();
        found.extend(level.extract_if(.., |folder| folder.join("HEAD").exists()));
        level.retain(|folder| !folder.is_symlink());
    }
    found
}
