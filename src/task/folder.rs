//! A task's folder, and removing what workers have left in it.

use std::fs::{self, Metadata, Permissions};
use std::os::unix::fs::{MetadataExt as _, PermissionsExt as _};
use std::path::{Path, PathBuf};

use super::Task;
use crate::core::home::Home;
use crate::core::log::{self, Place, Reader};
use crate::core::util::files::{self, At as _, FileError};

/// That of the task in a session. A log that came with a cloned repository could name any folder, so
/// only one that this user wrote has one.
pub fn of(place: &Place, home: &Home) -> Option<PathBuf> {
    let id = place.session.as_str();
    if !id.starts_with(Task::PREFIX) || !log::is_own(place, home) {
        return None;
    }
    let folder = Task::find(&mut Reader::open(place).ok()?).ok()??.folder;
    folder.file_name()?.to_string_lossy().starts_with(id).then_some(folder)
}

/// A worker, or Go, may leave a folder that its owner cannot enter or empty.
pub fn open_up(folder: &Path, meta: &Metadata) {
    if meta.mode() & 0o700 != 0o700 {
        // If this fails, so does whatever needed it.
        let _ = fs::set_permissions(folder, Permissions::from_mode(meta.mode() | 0o700));
    }
}

/// Removes whatever is at a path, following no link.
pub fn remove(path: &Path) -> Result<(), FileError> {
    match files::optional(path.symlink_metadata()).at("read", path)? {
        None => Ok(()),
        Some(meta) if !meta.is_dir() => files::remove(path).map(drop),
        Some(_) if fs::remove_dir_all(path).is_ok() => Ok(()),
        Some(meta) => {
            open_up(path, &meta);
            let items = files::optional(fs::read_dir(path)).at("list", path)?;
            items.into_iter().flatten().flatten().try_for_each(|item| remove(&item.path()))?;
            files::optional(fs::remove_dir(path)).map(drop).at("remove", path)
        }
    }
}
