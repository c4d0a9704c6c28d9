//! A first snapshot writes no second copy of what the repository has. The store has just taken its own
//! links to the repository's object files, so a file whose very bytes are an object is kept by that name.
//! The bytes are hashed as they are on disk, so filters and line endings cannot mislead.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::fs;
use std::os::unix::fs::symlink;
use std::path::Path;

use sha1::{Digest as _, Sha1};

use super::git::{self, index};
use super::state::Stamp;
use super::tree::OUTER_GIT;
use super::walk::Seen;
use super::{Change, Kind, Part, Result, Store, Tree, UndoError};
use crate::core::util::files::{self, At as _};
use crate::core::util::repository;

/// The objects that a tree's index names.
#[derive(Default)]
pub struct Lent(HashSet<[u8; 20]>);

impl Lent {
    /// With the files that hold them. Nothing is lent unless the store has every one of those.
    pub fn of(tree: &Tree, seen: &[Seen]) -> Option<(Self, Vec<Change>)> {
        let objects = Path::new(if tree.git.is_some() { OUTER_GIT } else { ".git" }).join("objects");
        let mut lenders = Vec::new();
        for file in seen.iter().filter(|it| git::is_object(&it.path) && it.path.starts_with(&objects)) {
            let before = file.after.filter(|state| state.kind == Kind::Object)?;
            let path = file.path.strip_prefix(&objects).ok()?.to_owned();
            lenders.push(Change { path, part: Part::Object, before: Some(before), after: None });
        }
        let path = repository::git_folder(&tree.root)?.join("index");
        let (key, bytes) = (tree.key(&path)?, index::read(&path)?);
        // Git may have been at work during the walk, or may keep objects elsewhere.
        let walked = seen.iter().find(|it| it.path == key)?.stamp;
        let objects = tree.path(&objects);
        let is_known = |pack: &Path| lenders.iter().any(|it| pack.ends_with(&it.path));
        let packs = files::list(&objects.join("pack")).ok()?;
        if Stamp::of(&rustix::fs::stat(&path).ok()?) != walked
            || packs.iter().any(|pack| pack.extension() == Some("pack".as_ref()) && !is_known(pack))
            || objects.join("info/alternates").exists()
        {
            return None;
        }
        let entries = index::entries(&bytes)?;
        let ids = entries.iter().filter(|it| it.is_plain).filter_map(|it| it.object.try_into().ok());
        Some((Self(ids.collect()), lenders))
    }

    /// The object that has these bytes.
    pub fn find(&self, bytes: &[u8]) -> Option<[u8; 20]> {
        if self.0.is_empty() || bytes.is_empty() {
            return None;
        }
        let id = Sha1::new().chain_update(format!("blob {}\0", bytes.len())).chain_update(bytes).finalize();
        self.0.get(id.as_slice()).copied()
    }
}

impl Store {
    /// Has git read objects from the store's own files.
    pub(super) fn borrowed(&self, blobs: &[[u8; 20]]) -> Result<Vec<Vec<u8>>> {
        let (names, scratch): (Vec<_>, _) =
            (blobs.iter().map(hex::encode).collect(), git::Scratch::new(self, 20)?);
        let wanted: HashSet<_> = names.iter().map(OsStr::new).collect();
        for Change { path, before, .. } in self.lenders()? {
            let name: std::ffi::OsString = path.iter().collect();
            if let Some(state) = before.filter(|_| path.starts_with("pack") || wanted.contains(&*name)) {
                let link = scratch.path().join("objects").join(path);
                let made = link.parent().map_or(Ok(()), fs::create_dir_all);
                made.and_then(|()| symlink(self.large_content(&state.digest), &link)).at("write", &link)?;
            }
        }
        let git = scratch.git().words("cat-file --batch=%(objectsize) --buffer");
        let printed = git.fed(&[0], |input| names.iter().try_for_each(|name| writeln!(input, "{name}")))?;
        let mut rest = printed.as_slice();
        let mut next = || {
            let (size, after) = rest.split_at(memchr::memchr(b'\n', rest)?);
            let (content, after) =
                after.get(1..)?.split_at_checked(str::from_utf8(size).ok()?.parse().ok()?)?;
            rest = after.get(1..)?;
            Some(content.to_owned())
        };
        blobs.iter().map(|_| next().ok_or(UndoError::Lost)).collect()
    }
}
