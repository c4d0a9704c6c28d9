//! Files that the sandbox could not keep from being made, and that something outside would obey. They
//! are renamed, so that nothing is lost and nothing is run.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::os::unix::fs::MetadataExt as _;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use super::git::OBEYED;
use crate::core::util::git::{Git, outside_of};
use crate::core::util::{files, paths};

/// What `git init`, `git clone` and naming oneself put in a config. None of it starts a program.
const HARMLESS: [&str; 14] = [
    "repositoryformatversion",
    "filemode",
    "bare",
    "logallrefupdates",
    "ignorecase",
    "symlinks",
    "objectformat",
    "refstorage",
    "name",
    "email",
    "url",
    "fetch",
    "remote",
    "merge",
];

/// What an index that lists a repository has in it: that mode, or the mark of being split or sparse.
const SIGNS: [&[u8]; 3] = [b"\0\0\xe0\0", b"link\0\0", b"sdir\0\0"];

/// Renames a file or folder, and returns its new name.
pub fn set_aside(path: &Path) -> Option<PathBuf> {
    let mut name = path.as_os_str().to_owned();
    name.push(format!(".{:08x}.from-sandbox", rand::random::<u32>()));
    std::fs::rename(path, &name).ok().map(|()| name.into())
}

/// Git enters every repository that its index lists, and obeys the config there.
#[derive(Debug)]
pub struct Repositories {
    root: PathBuf,
    had_own: bool,
    /// Those that were listed, and there.
    known: BTreeSet<PathBuf>,
    since: (i64, i64),
}

impl Repositories {
    pub fn before(root: &Path) -> Self {
        let (had_own, mut known) = (root.join(".git").exists(), BTreeSet::new());
        walk(root, &outside_of(root), &mut known, &mut |_| {});
        // Files are stamped by a coarser clock, so one that is changed from now on can seem this old.
        let since =
            (SystemTime::now() - Duration::from_millis(10)).duration_since(UNIX_EPOCH).unwrap_or_default();
        Self {
            root: root.to_owned(),
            had_own,
            known,
            since: (since.as_secs() as i64, since.subsec_nanos().into()),
        }
    }

    /// Sets aside whatever could start a program in a repository that was made or listed meanwhile, and
    /// whatever was changed so in another. Git is looked for on `search`.
    pub fn tame(&self, search: &OsStr) -> Vec<PathBuf> {
        let mut moved = if self.had_own { Vec::new() } else { tame(&self.root.join(".git"), &|_| true) };
        walk(&self.root, search, &mut BTreeSet::new(), &mut |tree| {
            let is_known = self.known.contains(tree);
            moved.extend(tame(&tree.join(".git"), &|path| !is_known || self.is_new(path)));
        });
        moved
    }

    fn is_new(&self, path: &Path) -> bool {
        let is_new = |path: &PathBuf| {
            path.symlink_metadata().is_ok_and(|meta| (meta.ctime(), meta.ctime_nsec()) >= self.since)
        };
        files::list(path).unwrap_or_default().iter().chain([&path.to_owned()]).any(is_new)
    }
}

/// Visits each repository within `tree` that git would enter, before git is run in it.
fn walk(tree: &Path, search: &OsStr, seen: &mut BTreeSet<PathBuf>, visit: &mut dyn FnMut(&Path)) {
    for nested in listed_repositories(tree, search).iter().map(|path| paths::real(path)) {
        let is_there =
            nested.starts_with(tree) && nested != tree && nested.join(".git").symlink_metadata().is_ok();
        if is_there && seen.insert(nested.clone()) {
            visit(&nested);
            walk(&nested, search, seen, visit);
        }
    }
}

/// The folders that the index of `tree`'s repository lists as repositories. Git is asked only if it may.
fn listed_repositories(tree: &Path, search: &OsStr) -> Vec<PathBuf> {
    let entry = tree.join(".git");
    let index =
        Some(entry.join("index")).filter(|index| index.is_file()).and_then(|index| std::fs::read(index).ok());
    let has = |index: &[u8], bytes: &[u8]| memchr::memmem::find(index, bytes).is_some();
    if !entry.is_file() && !index.is_some_and(|index| SIGNS.iter().any(|sign| has(&index, sign))) {
        return Vec::new();
    }
    let names = Git::users(tree).search(search).submodules().unwrap_or_default();
    names.iter().map(|name| tree.join(name)).collect()
}

/// `entry` is a `.git`. One that is not a folder could lead to any other.
fn tame(entry: &Path, is_suspect: &dyn Fn(&Path) -> bool) -> Vec<PathBuf> {
    if !entry.symlink_metadata().is_ok_and(|meta| meta.is_dir()) {
        return is_suspect(entry).then(|| set_aside(entry)).flatten().into_iter().collect();
    }
    let is_harmless = |path: &PathBuf| match path.file_name().and_then(OsStr::to_str) {
        _ if path.is_symlink() => false,
        Some("hooks") => files::list(path)
            .is_ok_and(|all| all.iter().all(|hook| hook.extension() == Some("sample".as_ref()))),
        Some("config") => {
            path.is_file() && std::fs::read_to_string(path).is_ok_and(|text| text.lines().all(is_harmless))
        }
        _ => false,
    };
    OBEYED
        .iter()
        .map(|name| entry.join(name))
        .filter(|path| is_suspect(path) && !is_harmless(path))
        .filter_map(|path| set_aside(&path))
        .collect()
}

/// A setting may follow a section's name on its line, and a value may go on to the next.
fn is_harmless(line: &str) -> bool {
    let line = line.trim();
    let is_section = line.starts_with('[') && line.find(']') == Some(line.len() - 1);
    let is_known =
        line.split_once(" = ").is_some_and(|(key, value)| HARMLESS.contains(&key) && !value.contains("::"));
    !line.contains(['\\', '\r']) && (line.is_empty() || is_section || is_known)
}
