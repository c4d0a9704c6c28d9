//! Moving or removing logs together with their heads.

use std::fs::{self, File};
use std::io::ErrorKind;
use std::path::Path;

use super::Place;
use super::head::Head;
use crate::core::home::Home;
use crate::core::model::ProjectId;
use crate::core::util::files::{self, At as _, FileError};

/// Removes a session that was only a trial, and leaves no trace of it.
pub fn discard(place: &Place, home: &Home) -> Result<(), FileError> {
    let is_its = |path: &&std::path::PathBuf| path.file_prefix() == Some(place.session.as_str().as_ref());
    for path in [Head::folder(home, place)].iter().chain(files::list(&place.folder())?.iter().filter(is_its))
    {
        let removed = if path.is_dir() { fs::remove_dir_all(path) } else { fs::remove_file(path) };
        files::optional(removed).at("remove", path)?;
    }
    Ok(())
}

/// Moves what is in the log root `from` to `to`, and says whether `from` is gone. A file that has a
/// namesake there stays. Nothing is lost if this stops part-way.
pub fn move_root(home: &Home, from: &Path, to: &Path) -> Result<bool, FileError> {
    home.log_roots().add(to)?;
    let projects: Vec<ProjectId> =
        files::list(from)?.iter().filter_map(|it| it.file_name()?.to_str()?.parse().ok()).collect();
    let is_gone = merge(from, to)?;
    for project in &projects {
        for session in files::list(&home.heads(project))? {
            for path in files::list(&session)? {
                let Some(head) = Head::read(&path).ok().flatten().filter(|head| head.root == from) else {
                    continue;
                };
                let old =
                    Place { root: from.to_owned(), project: project.clone(), session: head.session.clone() };
                if !old.records().exists() {
                    Head { root: to.to_owned(), ..head }.write(&path)?;
                }
            }
        }
    }
    if is_gone {
        home.log_roots().remove(from)?;
    }
    Ok(is_gone)
}

fn merge(from: &Path, to: &Path) -> Result<bool, FileError> {
    let is_folder = from.symlink_metadata().at("read", from)?.is_dir();
    if to.symlink_metadata().is_err() {
        files::create_folder(to.parent().unwrap_or(to))?;
        match fs::rename(from, to) {
            Err(error) if error.kind() == ErrorKind::CrossesDevices && is_folder => files::create_folder(to)?,
            Err(error) if error.kind() == ErrorKind::CrossesDevices => copy(from, to)?,
            moved => return moved.map(|()| true).at("move", from),
        }
    }
    if !is_folder {
        // Either it has just been copied, or an earlier run stopped before it could remove it.
        let is_copied = fs::read(from).is_ok_and(|bytes| fs::read(to).is_ok_and(|copy| copy == bytes));
        return Ok(is_copied && files::remove(from)?);
    }
    for entry in fs::read_dir(from).at("list", from)? {
        let name = entry.at("list", from)?.file_name();
        merge(&from.join(&name), &to.join(&name))?;
    }
    Ok(fs::remove_dir(from).is_ok())
}

/// Sessions are ordered by when they were last written, so that time is kept.
fn copy(from: &Path, to: &Path) -> Result<(), FileError> {
    let modified = from.metadata().and_then(|meta| meta.modified()).at("read", from)?;
    files::create_new(to, &fs::read(from).at("read", from)?)?;
    File::open(to).and_then(|file| file.set_modified(modified)).at("write", to)
}
