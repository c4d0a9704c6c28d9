//! The files as a task's programs see them.
//!
//! The user's work tree is hidden, and the copy is shown in its place. So whatever names that path, as an
//! editable install, a script's first line or a link does, leads to the copy and can lead nowhere else.

use std::fs::Permissions;
use std::os::unix::fs::PermissionsExt as _;
use std::path::{Path, PathBuf};

use super::Site;
use crate::core::log::task::Role;
use crate::core::util::{files, paths};
use crate::hooks::settings::find_program;
use crate::sandbox::Sandbox;
use crate::work::cleaner::Cleaner;
use crate::work::store::Store;
use crate::work::{WorkError, installed};

impl Site<'_> {
    /// Returns the folder in which the program starts.
    pub(super) fn lay_out(
        &self,
        sandbox: &mut Sandbox,
        role: Role,
        words: &[String],
    ) -> Result<PathBuf, WorkError> {
        let (root, folder, copy) = (&self.source.root, &self.task.folder, &self.copy.root);
        sandbox.hide(folder.parent().unwrap_or(folder)).read(Store::of(folder).path.join("objects"));
        // A work tree that holds the home is partly covered with it, and the toolchains there must stay.
        let holds_home = self.setup.home.user().starts_with(root);
        if !holds_home {
            sandbox.hide(root);
        }
        if !self.source.git_folder().starts_with(root) {
            sandbox.hide(self.source.git_folder());
        }
        for (objects, borrowed) in &self.copy.borrowed {
            files::create_folder(borrowed)?;
            sandbox.read(objects).read(borrowed).alias(objects, borrowed);
        }
        let opened = [self.programs(words), self.task.spec.reach.read.clone()].concat();
        for path in self.programs(words) {
            sandbox.read(path);
        }
        for path in &self.task.spec.reach.read {
            sandbox.allow_read(path)?;
        }
        if let Some(path) = self.python() {
            sandbox.keep(path);
        }
        for path in self.copy.installed.iter().map(|path| root.join(path)) {
            match paths::real(&path) {
                // A link to packages elsewhere is copied as a link.
                real if real != path && installed::is_made_by_installer(&real) => drop(sandbox.keep(real)),
                // A reviewer's own code is the user's, and so are the packages which that code loads.
                real if real == path && role == Role::Reviewer => drop(sandbox.read(real)),
                _ => {}
            }
        }
        if role == Role::Reviewer {
            sandbox.read(copy);
            return Ok(copy.clone());
        }
        sandbox.write(copy);
        for path in self.untracked_among(&opened) {
            sandbox.alias(root.join(path), copy.join(path));
        }
        for at in self.plain_path.into_iter().chain((!holds_home).then_some(root.as_path())) {
            sandbox.alias(copy, at);
        }
        // The gate reads a builder's calls from outside, where the work tree's path means the user's files.
        let is_elsewhere = role == Role::Builder || holds_home || has_hidden_folder(root);
        Ok(if is_elsewhere { self.plain_path.unwrap_or(copy) } else { root }.to_owned())
    }

    /// The installation that the user's virtual environment was made from, which may be in their home.
    fn python(&self) -> Option<PathBuf> {
        let environment = installed::python_environment(&self.source.root, &self.source.root)?;
        let prefix = paths::real(&environment.join("bin/python")).ancestors().nth(2)?.to_owned();
        Some(prefix).filter(|prefix| !self.setup.home.user().join(".local").starts_with(prefix))
    }

    /// Of the paths that are opened, the parts that the user's work tree has and the copy cannot.
    fn untracked_among<'a>(&'a self, opened: &'a [PathBuf]) -> Vec<&'a Path> {
        let mut found = Vec::new();
        for path in opened.iter().filter(|path| path.exists()) {
            let Ok(own) = path.strip_prefix(&self.source.root) else { continue };
            let untracked = self.untracked.iter().map(PathBuf::as_path);
            found.extend(untracked.clone().any(|folder| own.starts_with(folder)).then_some(own));
            found.extend(untracked.filter(|part| part.starts_with(own) && *part != own));
        }
        found.retain(|path| {
            !self.copy.installed.iter().any(|folder| path.starts_with(folder))
                && !self.source.root.join(path).is_symlink()
        });
        found
    }

    /// What a command needs that may be out of sight: its program, the script that the program is
    /// given, and the repository's folders on the `PATH`. Naming a key or a dotfile opens nothing.
    fn programs(&self, words: &[String]) -> Vec<PathBuf> {
        let (home, search) = (&self.setup.home, std::env::var_os("PATH").unwrap_or_default());
        let root = &self.source.root;
        let folders =
            std::env::split_paths(&search).filter(|folder| folder.starts_with(root) && folder != root);
        let script = words.iter().skip(1).map(Path::new).find(|path| path.is_absolute() && path.is_file());
        let is_dotfile = |path: &PathBuf| {
            path.strip_prefix(home.user()).is_ok_and(|own| own.to_string_lossy().starts_with('.'))
        };
        let script = script.map(paths::real).filter(|path| !is_dotfile(path));
        let program = words.first().and_then(|word| find_program(word));
        let keys = home.outside_keys().all().unwrap_or_default();
        let is_key = |path: &PathBuf| path.starts_with(home.root()) || keys.contains(path);
        folders.chain(script).chain(program).filter(|path| !is_key(&paths::real(path))).collect()
    }
}

/// Many programs pass over, or refuse to serve, whatever is beneath a hidden folder, and the copy usually is.
/// So it gets a plain path too: in a sandbox that is the copy itself, and for the gate outside, this link.
pub fn plain_link(copy: &Path, repository: &Path) -> Option<(PathBuf, Cleaner)> {
    has_hidden_folder(copy).then_some(())?;
    let mut making = tempfile::Builder::new();
    let folder =
        making.prefix("lodestar-").permissions(Permissions::from_mode(0o700)).tempdir_in("/var/tmp").ok()?;
    let link = folder.path().join(repository.file_name()?.to_str()?.trim_start_matches('.'));
    std::os::unix::fs::symlink(copy, &link).ok()?;
    let cleaner = Cleaner::removing(folder.path()).ok()?;
    drop(folder.keep());
    Some((link, cleaner))
}

fn has_hidden_folder(path: &Path) -> bool {
    path.iter().any(|name| name.as_encoded_bytes().starts_with(b"."))
}
