//! Changes to files, gathered so that all can be shown before any is made.

use std::collections::BTreeMap;
use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt as _;
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::{InstallError, Shape};
use crate::core::util::document::Document;
use crate::core::util::files::{self, At as _, FileError};
use crate::hooks::settings::{SettingsFile, read_text};

/// Every file that the wiring relies on, whether or not it needs changing.
#[derive(Default)]
pub struct Plan {
    files: BTreeMap<PathBuf, Change>,
    /// Whether every user may enter the folders that are made for them.
    is_public: bool,
}

/// A file's bytes now, and as they are to be. `None` is no file.
pub struct Change {
    pub old: Option<Vec<u8>>,
    pub new: Option<Vec<u8>>,
    /// What it is with nothing of Lodestar's in it, if the plan has put it back to that.
    pub(super) restored: Option<Option<Vec<u8>>>,
}

impl Plan {
    pub fn for_everyone() -> Self {
        Self { is_public: true, ..Self::default() }
    }

    pub fn paths(&self) -> impl Iterator<Item = &Path> {
        self.files.keys().map(PathBuf::as_path)
    }

    pub fn changes(&self) -> impl Iterator<Item = (&Path, &Change)> {
        self.files().filter(|(_, change)| change.old != change.new)
    }

    pub(super) fn files(&self) -> impl Iterator<Item = (&Path, &Change)> {
        self.files.iter().map(|(path, change)| (path.as_path(), change))
    }

    /// A file's text as it is planned to be; empty for no file.
    pub fn text(&mut self, path: &Path) -> Result<String, InstallError> {
        Ok(Change::text(self.change(path)?.new.as_deref()))
    }

    pub fn put(&mut self, path: &Path, bytes: Option<Vec<u8>>) -> Result<(), InstallError> {
        self.change(path)?.new = bytes;
        Ok(())
    }

    /// Takes `bytes` for what the file is with nothing of Lodestar's in it.
    pub fn restore(&mut self, path: &Path, bytes: Option<Vec<u8>>) -> Result<(), InstallError> {
        let change = self.change(path)?;
        (change.restored, change.new) = (Some(bytes.clone()), bytes);
        Ok(())
    }

    /// Takes a file as it stands for the user's own.
    pub(super) fn keep(&mut self, path: &Path) -> Result<(), InstallError> {
        let bytes = self.change(path)?.new.clone();
        self.restore(path, bytes)
    }

    pub(super) fn settings(&mut self, path: &Path) -> Result<SettingsFile, InstallError> {
        Ok(SettingsFile::parse(Document { path: path.to_owned(), text: self.text(path)? })?)
    }

    pub(super) fn edit(
        &mut self,
        path: &Path,
        edit: impl FnOnce(&mut Value) -> Result<(), Shape>,
    ) -> Result<(), InstallError> {
        let mut file = self.settings(path)?;
        let before = file.value.clone();
        edit(&mut file.value).map_err(|shape| InstallError::Shape { path: path.to_owned(), shape })?;
        if file.value == before { Ok(()) } else { self.put(path, Some(file.text()?.into_bytes())) }
    }

    pub(super) fn change(&mut self, path: &Path) -> Result<&mut Change, InstallError> {
        let mut old = None;
        if !self.files.contains_key(path) && path.exists() {
            // What is not text, or is too large, is refused as any other settings file would be.
            read_text(path)?;
            old = read(path)?;
        }
        Ok(self.files.entry(path.to_owned()).or_insert_with(|| Change {
            new: old.clone(),
            old,
            restored: None,
        }))
    }

    /// A client may have rewritten one of its files while a person read the plan.
    pub(super) fn check_unchanged(&self) -> Result<(), InstallError> {
        for (path, change) in self.changes() {
            if read(path)? != change.old {
                return Err(InstallError::Changed(path.to_owned()));
            }
        }
        Ok(())
    }

    pub(super) fn write(&self) -> Result<(), FileError> {
        self.changes().try_for_each(|(path, change)| match &change.new {
            Some(bytes) => {
                path.parent().filter(|_| self.is_public).map_or(Ok(()), create_public_folder)?;
                write(path, bytes)
            }
            None => files::remove(path).map(drop),
        })
    }
}

impl Change {
    /// Whether something of Lodestar's is put in the file.
    pub fn is_wired(&self) -> bool {
        self.new != *self.restored.as_ref().unwrap_or(&self.old)
    }

    pub fn text(bytes: Option<&[u8]>) -> String {
        encoding_rs::UTF_8.decode(bytes.unwrap_or_default()).0.into_owned()
    }
}

/// Whatever the umask is. Folders that are there stay as they are.
pub fn create_public_folder(path: &Path) -> Result<(), FileError> {
    let missing: Vec<_> = path.ancestors().take_while(|folder| !folder.exists()).collect();
    files::create_folder(path)?;
    missing
        .into_iter()
        .try_for_each(|it| fs::set_permissions(it, Permissions::from_mode(0o755)).at("create", it))
}

fn read(path: &Path) -> Result<Option<Vec<u8>>, FileError> {
    files::optional(fs::read(path)).at("read", path)
}

/// A new file can be read by others, as the client would have made it, and a script can be run.
fn write(path: &Path, bytes: &[u8]) -> Result<(), FileError> {
    let mode = if bytes.starts_with(b"#!") { Some(0o755) } else { (!path.exists()).then_some(0o644) };
    files::rewrite(path, bytes)?;
    mode.map_or(Ok(()), |mode| fs::set_permissions(path, Permissions::from_mode(mode)).at("write", path))
}
