//! Other projects' `.env` files, which a command has no more need of than of the user's keys.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use super::{Sandbox, SandboxError};
use crate::core::config::{ProjectRecord, Setup};
use crate::core::gate::protect::Protected;
use crate::core::scan::is_dotenv;
use crate::core::util::paths::Access;
use crate::core::util::{files, repository};

/// How many folders of each kind are looked into, and how many names in each.
const MAX_FOLDERS: usize = 128;
const MAX_NAMES: usize = 1000;

impl Sandbox {
    /// Looks at the top of the folders beside the project, and of the projects that agents have worked in.
    pub(super) fn hide_neighbours_secrets(&mut self, setup: &Setup) -> Result<(), SandboxError> {
        let (places, protected) = (&setup.places, Protected::new(setup)?);
        let Some(parent) = places.project.parent().filter(|_| places.has_project()) else { return Ok(()) };
        let known = latest_in(&setup.home.projects(), fs::Metadata::is_file);
        let known =
            known.iter().filter_map(|file| files::read_json(file).ok()?).map(ProjectRecord::into_folder);
        let folders: BTreeSet<_> = latest_in(parent, fs::Metadata::is_dir).into_iter().chain(known).collect();
        let own = repository::main_folder(&places.project);
        for folder in folders {
            let entries = fs::read_dir(&folder).into_iter().flatten().flatten().take(MAX_NAMES);
            let is_secret = |file: &PathBuf| {
                let touch = places.touch(&file.to_string_lossy(), &folder, Access::Read);
                file.is_file() && !touch.real.starts_with(&places.project) && protected.guards(places, &touch)
            };
            // One that the project's own `.env` is a link to is the project's.
            let is_linked =
                |file: &PathBuf| same_file(file, &places.project.join(file.file_name().unwrap_or_default()));
            let is_own = || places.project.starts_with(&folder) || repository::main_folder(&folder) == own;
            let named = entries.map(|entry| entry.path()).filter(|file| is_dotenv(file));
            for file in named.filter(|file| is_secret(file) && !is_linked(file) && !is_own()) {
                self.hide(file);
            }
        }
        Ok(())
    }
}

/// The entries of one kind that were changed last.
fn latest_in(folder: &Path, is_of_kind: fn(&fs::Metadata) -> bool) -> Vec<PathBuf> {
    let changed = |path: PathBuf| {
        Some((Reverse(path.symlink_metadata().ok().filter(is_of_kind)?.modified().ok()?), path))
    };
    let mut all: Vec<_> = files::list(folder).unwrap_or_default().into_iter().filter_map(changed).collect();
    all.sort();
    all.into_iter().take(MAX_FOLDERS).map(|(_, path)| path).collect()
}

fn same_file(one: &Path, other: &Path) -> bool {
    one.canonicalize().is_ok_and(|one| other.canonicalize().is_ok_and(|other| one == other))
}
