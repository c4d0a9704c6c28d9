//! The files of a commit's submodules, from the objects that the user's work tree has of them.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt as _;
use std::path::{Path, PathBuf};

use super::WorkError;
use super::source::Source;
use crate::core::log::task::ObjectId;
use crate::core::util::files;
use crate::core::util::git::{Git, items};

pub struct Submodule {
    /// From the root of the outermost work tree.
    pub path: PathBuf,
    /// Its commit, and its repository's folder of objects, unless the user has not fetched that.
    content: Option<(ObjectId, PathBuf)>,
}

impl Submodule {
    /// Those of `commit`, each before its own.
    pub fn all(source: &Source, commit: &ObjectId) -> Result<Vec<Self>, WorkError> {
        let mut found = Vec::new();
        if !source.root.join(".gitmodules").exists() {
            return Ok(found);
        }
        let listed = Git::users(&source.root).words("ls-tree -r -z").arg(commit.as_str()).bytes()?;
        for entry in items(&listed).filter_map(|entry| entry.strip_prefix(b"160000 commit ")) {
            let mut parts = entry.splitn(2, |byte| *byte == b'\t').map(OsStr::from_bytes);
            let Some((wanted, path)) = parts.next().and_then(OsStr::to_str).zip(parts.next()) else {
                continue;
            };
            let folder = source.root.join(path);
            let own = Source::around(&folder).ok().filter(|own| own.root == folder);
            let Some((commit, own)) = own.and_then(|own| Some((own.commit(wanted)?, own))) else {
                found.push(Self { path: path.into(), content: None });
                continue;
            };
            let inner = Self::all(&own, &commit)?.into_iter();
            found.push(Self { path: path.into(), content: Some((commit, own.git_folder().join("objects"))) });
            found.extend(inner.map(|inner| Self { path: Path::new(path).join(inner.path), ..inner }));
        }
        Ok(found)
    }

    pub fn is_missing(&self) -> bool {
        self.content.is_none()
    }

    /// Writes its files in the copy at `root`, which has a folder for it. `git` is the store's, so none of
    /// the submodule's own settings or filters apply.
    pub fn check_out(&self, git: Git, root: &Path) -> Result<(), WorkError> {
        let Some((commit, objects)) = &self.content else { return Ok(()) };
        let index = root.with_file_name("submodule-index");
        files::remove(&index)?;
        let git = git
            .within(&root.join(&self.path))
            .env("GIT_INDEX_FILE", index)
            .env("GIT_OBJECT_DIRECTORY", objects);
        Ok(git.words("read-tree --reset -u").arg(commit.as_str()).bytes().map(drop)?)
    }
}
