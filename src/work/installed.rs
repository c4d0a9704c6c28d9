//! The packages that are installed in a work tree, such as `node_modules` and `.venv`. The copy gets its
//! own of the user's, so that set-up has only to add what is missing, and tools can write in them.

use std::fs::{self, File};
use std::io;
use std::os::fd::AsRawFd as _;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use crate::core::util::files::{At as _, FileError};
use crate::core::util::paths;

const FOLDERS: [&str; 4] = ["node_modules", "vendor", ".venv", "venv"];
const USUAL_ENVIRONMENTS: [&str; 3] = [".venv", "venv", "env"];
const OF_ENVIRONMENT: &str = "pyvenv.cfg";

/// The folders of packages among the `untracked` paths of the work tree at `root`.
pub fn among(root: &Path, untracked: &[PathBuf]) -> Vec<PathBuf> {
    let holds_packages = |path: &&Path| {
        FOLDERS.iter().any(|name| path.ends_with(name)) || root.join(path).join(OF_ENVIRONMENT).is_file()
    };
    let found = untracked.iter().map(PathBuf::as_path).filter(holds_packages);
    found.filter(|path| root.join(path).is_dir()).map(Path::to_owned).collect()
}

/// Whether a new folder is one that a package manager has made. A `vendor` may be meant to be committed.
pub fn is_made_by_installer(folder: &Path) -> bool {
    folder.ends_with("node_modules") || folder.join(OF_ENVIRONMENT).symlink_metadata().is_ok()
}

/// The project's virtual environment, as a path in the user's work tree, if `tree` has one there. `tree` is
/// that work tree or a copy of it. The one that is active counts, if any is.
pub fn python_environment(users: &Path, tree: &Path) -> Option<PathBuf> {
    let active = std::env::var_os("VIRTUAL_ENV").map(|path| paths::real(path.as_ref()));
    let names = match &active {
        Some(active) => vec![active.strip_prefix(users).ok()?],
        None => USUAL_ENVIRONMENTS.map(Path::new).into(),
    };
    names.into_iter().find(|name| tree.join(name).join(OF_ENVIRONMENT).is_file()).map(|name| users.join(name))
}

/// Copies whatever of the folder `from` is missing at `to`, which is in the copy. No link is followed on
/// either side: an agent may have made it, to have a file of the user's read or written from outside the sandbox.
pub fn fill(from: &Path, to: &Path) -> Result<(), FileError> {
    if !to.parent().is_some_and(|folder| folder.is_dir() && paths::real(folder) == folder) {
        return Ok(());
    }
    let mut unread = vec![(from.to_owned(), to.to_owned())];
    while let Some((from, to)) = unread.pop() {
        // What the user cannot read, or has just removed, is only missing.
        let Ok(kind) = from.symlink_metadata().map(|meta| meta.file_type()) else { continue };
        let is_folder = to.symlink_metadata().ok().map(|meta| meta.is_dir());
        if is_folder.is_none() {
            copy(&from, &to, kind).at("copy", &from)?;
        }
        if kind.is_dir() && is_folder != Some(false) {
            let entries = fs::read_dir(&from).into_iter().flatten().flatten();
            unread.extend(entries.map(|entry| (entry.path(), to.join(entry.file_name()))));
        }
    }
    Ok(())
}

/// A file keeps its time, by which Python and others tell that what they compiled from it is current.
fn copy(from: &Path, to: &Path, kind: fs::FileType) -> io::Result<()> {
    if kind.is_dir() {
        return fs::create_dir(to);
    } else if kind.is_symlink() {
        return symlink(from.read_link()?, to);
    }
    // A folder above it could have been swapped for a link since it was listed.
    let is_there =
        |file: &File| fs::read_link(format!("/proc/self/fd/{}", file.as_raw_fd())).is_ok_and(|at| at == from);
    let Some(mut original) = kind.is_file().then(|| File::open(from).ok()).flatten().filter(is_there) else {
        return Ok(());
    };
    let (meta, mut new) = (original.metadata()?, File::create_new(to)?);
    io::copy(&mut original, &mut new)?;
    new.set_permissions(meta.permissions())?;
    new.set_modified(meta.modified()?)
}
