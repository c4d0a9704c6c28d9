//! The `.git` folder of the copy. It lets a worker run `git diff`, `git log` and even `git commit`,
//! and nothing in it counts: the controller only looks to see whether a trick was tried.

use std::fs;
use std::path::{Path, PathBuf};

use super::WorkError;
use super::inspect::Violation;
use super::listing::{Entry, Kind, Listing};
use super::store::{Store, lay_out};
use crate::core::log::task::ObjectId;
use crate::core::util::files::{self, At as _};
use crate::core::util::git::items;
use crate::task::folder::remove;

/// The settings that the folder starts with, and those that ordinary Git commands write.
const HARMLESS_SETTINGS: [&str; 10] = [
    "core.repositoryformatversion",
    "core.bare",
    "core.filemode",
    "core.logallrefupdates",
    "extensions.objectformat",
    "user.",
    "branch.",
    "commit.gpgsign",
    "init.",
    "safe.",
];

pub struct Decoy {
    path: PathBuf,
    made: Listing,
}

impl Decoy {
    /// It borrows the objects of the store and of `lenders`.
    pub fn create(
        root: &Path,
        store: &Store,
        lenders: Vec<PathBuf>,
        commit: &ObjectId,
        index: &Path,
    ) -> Result<Self, WorkError> {
        let path = root.join(".git");
        remove(&path)?;
        lay_out(&path, commit, &[vec![store.path.join("objects")], lenders].concat(), false)?;
        files::create_folder(&path.join("hooks"))?;
        fs::copy(index, path.join("index")).at("copy", index)?;
        for name in ["shallow", "info/exclude"] {
            files::optional(fs::copy(store.path.join(name), path.join(name))).at("write in", &path)?;
        }
        let made = Listing::of(&path)?;
        made.wait_for_clock(&index.with_extension("clock"))?;
        Ok(Self { path, made })
    }

    pub fn tampering(&self, store: &Store) -> Result<Option<Violation>, WorkError> {
        if !self.path.symlink_metadata().is_ok_and(|meta| meta.is_dir()) {
            return Ok(Some(Violation::Metadata("removed or replaced .git".to_owned())));
        }
        let now = Listing::of(&self.path)?;
        Ok(now
            .unlike(&self.made)
            .into_iter()
            .find_map(|(path, entry)| self.trick(store, path, entry))
            .map(Violation::Metadata))
    }

    /// What a changed file of the folder was for, if it was a trick.
    fn trick(&self, store: &Store, path: &Path, entry: &Entry) -> Option<String> {
        let (name, full) = (path.to_string_lossy(), self.path.join(path));
        let wrote = || Some(format!("wrote .git/{name}"));
        match (entry.kind, &*name) {
            (Kind::Folder, _) => None,
            (Kind::Link | Kind::Special, _)
            | (_, "info/attributes" | "info/sparse-checkout" | "commondir") => wrote(),
            (_, "config") => {
                let listed =
                    store.git().words("config --list --no-includes --name-only --file").arg(full).text();
                let Ok(keys) = listed else { return wrote() };
                let key =
                    keys.lines().find(|key| !HARMLESS_SETTINGS.iter().any(|own| key.starts_with(own)))?;
                Some(format!("set {key} in .git/config"))
            }
            (_, "index") => {
                let Ok(listed) = store.git().env("GIT_INDEX_FILE", full).words("ls-files -v -z").bytes()
                else {
                    return wrote();
                };
                let flagged = items(&listed).find(|item| matches!(item.first(), Some(b'S' | b'a'..=b'z')))?;
                Some(format!(
                    "set an index flag that hides changes to {}",
                    String::from_utf8_lossy(flagged.get(2..)?)
                ))
            }
            _ if name.starts_with("hooks/") && !name.ends_with(".sample") => {
                Some(format!("installed the hook .git/{name}"))
            }
            _ => None,
        }
    }
}
