//! Git's folders are walked and kept like any others, with no help from git, so no hook or filter runs.
//! This says what their files mean.

pub mod commits;
pub mod index;
mod meaning;
#[cfg(feature = "cli")]
pub mod reverse;

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt as _;
use std::path::Path;

pub use meaning::{folder_of, interpret};

use super::{Result, Store};
use crate::core::util::files::At as _;
use crate::core::util::git::Git;

pub const PACKED_REFS: &str = "packed-refs";

/// Whether a key is a git folder, or in one.
pub fn is_inside(key: &Path) -> bool {
    let bytes = key.as_os_str().as_bytes();
    bytes.starts_with(b"/") || bytes.split(|byte| *byte == b'/').any(|name| name == b".git")
}

/// Whether a key is a file that git names for its content: a loose object, part of a pack, or Git LFS's.
pub fn is_object(key: &Path) -> bool {
    let mut names = key.as_os_str().as_bytes().rsplit(|byte| *byte == b'/');
    let (name, folder) = (names.next().unwrap_or_default(), names.next().unwrap_or_default());
    let is_hex = |name: &[u8]| name.iter().all(u8::is_ascii_hexdigit);
    let is_named_so = match folder {
        b"pack" => {
            [".pack", ".idx", ".promisor"].iter().any(|end| name.ends_with(end.as_bytes()))
                && !name.starts_with(b".")
        }
        _ => folder.len() == 2 && name.len() >= 38 && is_hex(folder) && is_hex(name),
    };
    is_named_so && names.take(2).any(|name| name == b"objects") && is_inside(key)
}

/// Whether a key is a file that git has only while it works.
pub fn is_transient(key: &Path) -> bool {
    let name = key.file_name().unwrap_or_default().as_bytes();
    let is_staged = || key.iter().any(|name| name == "objects") && key.iter().all(|name| name != "refs");
    (name.ends_with(b".lock")
        || name == b"gc.pid"
        || ((name.starts_with(b"tmp_") || name.starts_with(b".tmp")) && is_staged()))
        && is_inside(key)
}

/// Each ref in a `packed-refs` file, with the object that it names.
fn packed_refs(text: &[u8]) -> BTreeMap<&Path, &[u8]> {
    let refs = text.split(|byte| *byte == b'\n').filter_map(|line| {
        let (object, name) = line.split_at(memchr::memchr(b' ', line)?);
        let name = Path::new(OsStr::from_bytes(name.get(1..)?));
        // The file is the agent's to write, and these names become paths.
        let is_plain = name.components().all(|part| matches!(part, std::path::Component::Normal(_)));
        (name.starts_with("refs") && is_plain).then_some((name, object))
    });
    refs.collect()
}

/// An empty repository in the store's folder, in which git can work on the store's files with nobody's settings.
pub struct Scratch(tempfile::TempDir);

impl Scratch {
    /// For objects whose names are this many bytes long.
    pub fn new(store: &Store, name_length: usize) -> Result<Self> {
        let format = if name_length == 32 { "sha256" } else { "sha1" };
        let config = format!("[core]\nrepositoryformatversion = 1\n[extensions]\nobjectformat = {format}\n");
        let make = || {
            let folder = tempfile::tempdir_in(&store.tree.store)?;
            ["objects", "refs", "tree"]
                .iter()
                .try_for_each(|name| fs::create_dir(folder.path().join(name)))?;
            fs::write(folder.path().join("HEAD"), "ref: refs/heads/main\n")?;
            fs::write(folder.path().join("config"), config).map(|()| Self(folder))
        };
        Ok(make().at("write in", &store.tree.store)?)
    }

    pub fn path(&self) -> &Path {
        self.0.path()
    }

    pub fn git(&self) -> Git {
        Git::sealed(self.path()).within(&self.path().join("tree"))
    }
}
