//! Which project a folder belongs to, so that its logs, pins, grants and memory follow it into other
//! work trees and through moves and renames. Nothing is written in the project: the user's home has a
//! record of each, and links to it named for what the project is recognised by.

use std::os::unix::fs::MetadataExt as _;
use std::path::{Path, PathBuf};
use std::time::UNIX_EPOCH;

use serde::{Deserialize, Serialize};

use crate::core::home::Home;
use crate::core::model::{Digest, ProjectId};
use crate::core::util::files::{self, FileError, Format};
use crate::core::util::repository;

/// More work trees than have a config of their own accepted at one time.
const MAX_TREES: usize = 8;

#[derive(Clone, Debug)]
pub struct Identity {
    /// Names the project's folders in the home: its name, `-`, and a digest. It never changes.
    key: String,
    /// The work tree in use.
    tree: PathBuf,
    record: ProjectRecord,
    is_saved: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ProjectRecord {
    format: Format<1>,
    /// Where the project was last seen: the folder that its work trees have in common.
    folder: PathBuf,
    /// Where it was first seen.
    first: PathBuf,
    /// `folder`'s inode and time of creation, which a move within one file system keeps.
    birth: Option<String>,
    /// The other folders under whose names its configs may have been accepted, the latest first.
    trees: Vec<PathBuf>,
}

impl Identity {
    /// Of the project whose work tree, or plain folder, is `tree`. This only reads.
    pub fn of(home: &Home, tree: &Path) -> Self {
        let folder = repository::main_folder(tree);
        let (birth, first) = (birth(&folder), folder.clone());
        let now = ProjectRecord { format: Format, birth, first, folder, trees: Vec::new() };
        let (key, known) = now.recognise(home).unwrap_or_else(|| (now.new_key(home), None));
        let is_saved = known.as_ref().is_some_and(|known| known.is_of_same_folder(&now));
        let record = known.map_or(now.clone(), |known| {
            let moved_from = (known.folder != now.folder).then_some(known.folder);
            let trees = moved_from.into_iter().chain(known.trees).take(MAX_TREES).collect();
            ProjectRecord { first: known.first, trees, ..now }
        });
        Self { key, tree: tree.to_owned(), record, is_saved }
    }

    pub fn key(&self) -> &str {
        &self.key
    }

    /// The name that its folder had when it was first seen.
    pub fn name(&self) -> ProjectId {
        ProjectId::lossy(self.key.rsplit_once('-').map_or(&self.key, |(name, _)| name))
    }

    /// A path in the work tree as it would be where the project was first seen, which is the same in
    /// every work tree and after any move. Any other path is left as it is.
    pub fn lasting(&self, path: &Path) -> PathBuf {
        let within = path.strip_prefix(&self.tree).ok();
        within.map_or_else(|| path.to_owned(), |within| self.record.first.iter().chain(within).collect())
    }

    /// Writes down a project that is new or has moved.
    pub fn remember(&self, home: &Home) -> Result<(), FileError> {
        if self.is_saved { Ok(()) } else { self.save(home, &self.record) }
    }

    /// Notes that a config has been accepted in this work tree, so that the others find it.
    pub(super) fn remember_tree(&self, home: &Home) -> Result<(), FileError> {
        let others = self.record.trees.iter().filter(|tree| **tree != self.tree);
        let trees = std::iter::once(&self.tree).chain(others).take(MAX_TREES).cloned().collect();
        self.save(home, &ProjectRecord { trees, ..self.record.clone() })
    }

    pub(super) fn holds(&self, path: &Path) -> bool {
        path.starts_with(&self.tree)
    }

    /// `path`, and the same file in each other place where the project is or was.
    pub(super) fn spellings(&self, path: &Path) -> Vec<PathBuf> {
        let mut all = vec![path.to_owned()];
        if let Ok(within) = path.strip_prefix(&self.tree) {
            for other in self.record.trees.iter().chain([&self.record.folder]).map(|tree| tree.join(within)) {
                all.extend((!all.contains(&other)).then_some(other));
            }
        }
        all
    }

    fn save(&self, home: &Home, record: &ProjectRecord) -> Result<(), FileError> {
        let file = home.project(&self.key);
        // One that is damaged or newer may name accepted configs, so it is not written over.
        files::read_json::<ProjectRecord>(&file)?;
        let origin = repository::origin(&record.folder);
        let signs = [record.by_birth(), Some(record.by_place(origin.as_deref())), origin];
        for sign in signs.iter().flatten() {
            files::link(&home.project_sign(sign), Path::new(&self.key))?;
        }
        // JSON has no way to say a name that is not UTF-8. Such a folder is still known by its birth.
        let text = |path: &PathBuf| PathBuf::from(&*path.to_string_lossy());
        let (folder, first, trees) =
            (text(&record.folder), text(&record.first), record.trees.iter().map(text));
        files::write_json(&file, &ProjectRecord { folder, first, trees: trees.collect(), ..record.clone() })
    }
}

impl ProjectRecord {
    /// Where the project was last seen.
    pub fn into_folder(self) -> PathBuf {
        self.folder
    }

    /// The key of the project that this folder is, and its record if that can be read.
    fn recognise(&self, home: &Home) -> Option<(String, Option<Self>)> {
        let find = |sign: &str, fits: &dyn Fn(&Self) -> bool| {
            let key = home.project_sign(sign).read_link().ok()?.into_os_string().into_string().ok()?;
            let known = files::read_json(&home.project(&key)).ok().flatten();
            known.as_ref().is_none_or(fits).then_some((key, known))
        };
        self.by_birth().and_then(|sign| find(&sign, &|_| true)).or_else(|| {
            // Made again where it was, or moved to another file system.
            let origin = repository::origin(&self.folder);
            find(&self.by_place(origin.as_deref()), &|known| known.folder == self.folder)
                .or_else(|| find(&origin?, &|known| !known.folder.exists()))
        })
    }

    fn new_key(&self, home: &Home) -> String {
        let key = key_for(&self.folder, "");
        match files::read_json::<Self>(&home.project(&key)) {
            Ok(Some(other)) if !other.is_of_same_folder(self) => {
                key_for(&self.folder, self.birth.as_deref().unwrap_or("again"))
            }
            _ => key,
        }
    }

    fn is_of_same_folder(&self, other: &Self) -> bool {
        (self.folder.to_string_lossy(), &self.birth) == (other.folder.to_string_lossy(), &other.birth)
    }

    fn by_birth(&self) -> Option<String> {
        self.birth.as_ref().map(|birth| format!("\0{birth}"))
    }

    /// Where the file system keeps no time of creation, this is all that tells a project from day to
    /// day, so it must not change with the repository's remotes.
    fn by_place(&self, origin: Option<&str>) -> String {
        format!("{}\0{}", self.folder.display(), origin.filter(|_| self.birth.is_some()).unwrap_or_default())
    }
}

/// A folder's own name as a project's.
pub fn name_of(folder: &Path) -> ProjectId {
    ProjectId::lossy(&folder.file_name().map_or("default".into(), |name| name.to_string_lossy()))
}

/// Two folders of one name are two projects.
pub(super) fn key_for(folder: &Path, salt: &str) -> String {
    let digest = Digest::of([folder.as_os_str().as_encoded_bytes(), salt.as_bytes()].concat());
    format!("{}-{}", name_of(folder), digest.short())
}

/// An inode alone would not do: a deleted folder's is given to the next one.
pub fn birth(folder: &Path) -> Option<String> {
    let meta = folder.metadata().ok()?;
    let created = meta.created().ok()?.duration_since(UNIX_EPOCH).ok().filter(|since| since.as_secs() > 1)?;
    Some(format!("{}@{}", meta.ino(), created.as_nanos()))
}
