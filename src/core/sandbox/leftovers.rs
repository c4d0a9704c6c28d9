//! Files that the sandbox could not keep from being made, and that something outside would obey. They
//! are renamed, so that nothing is lost and nothing is run.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt as _;
use std::os::unix::fs::MetadataExt as _;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use super::git::OBEYED;
use crate::core::files::{self, Stamp};

/// What `git init`, `git clone` and naming oneself put in a config. None of it starts a program.
const HARMLESS: [&str; 13] = [
    "repositoryformatversion",
    "filemode",
    "bare",
    "logallrefupdates",
    "ignorecase",
    "symlinks",
    "objectformat",
    "name",
    "email",
    "url",
    "fetch",
    "remote",
    "merge",
];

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
    index: Stamp,
    since: std::time::SystemTime,
}

impl Repositories {
    pub fn before(root: &Path) -> Self {
        let entry = root.join(".git");
        let (had_own, index) = (entry.exists(), Stamp::of(&entry.join("index")));
        Self { root: root.to_owned(), had_own, index, since: std::time::SystemTime::now() }
    }

    /// Sets aside whatever could start a program in the repositories that were made meanwhile.
    /// Git is looked for on `search`.
    pub fn tame(&self, search: &OsStr) -> Vec<PathBuf> {
        let entry = self.root.join(".git");
        let mut moved = if self.had_own { Vec::new() } else { tame(&entry) };
        if entry.is_file() || Stamp::of(&entry.join("index")) != self.index {
            self.tame_nested(&self.root, search, &mut BTreeSet::new(), &mut moved);
        }
        moved
    }

    fn tame_nested(
        &self,
        tree: &Path,
        search: &OsStr,
        seen: &mut BTreeSet<PathBuf>,
        moved: &mut Vec<PathBuf>,
    ) {
        for nested in listed_repositories(tree, search) {
            let nested = crate::core::paths::real(&nested);
            if nested.starts_with(&self.root) && nested.join(".git").exists() && seen.insert(nested.clone()) {
                let entry = nested.join(".git");
                if OBEYED
                    .iter()
                    .map(|name| entry.join(name))
                    .chain([entry.clone()])
                    .any(|path| self.is_new(&path))
                {
                    moved.extend(tame(&entry));
                }
                self.tame_nested(&nested, search, seen, moved);
            }
        }
    }

    fn is_new(&self, path: &Path) -> bool {
        let since = self.since.duration_since(std::time::UNIX_EPOCH).unwrap_or_default().as_secs() as i64;
        path.symlink_metadata().is_ok_and(|meta| meta.ctime() >= since)
    }
}

/// The folders that the index of `tree`'s repository lists as repositories.
fn listed_repositories(tree: &Path, search: &OsStr) -> Vec<PathBuf> {
    let mut git = Command::new("git");
    git.args(["-c", "core.fsmonitor=false", "ls-files", "--stage", "-z"])
        .current_dir(tree)
        .env("PATH", search);
    let listing =
        git.stdin(Stdio::null()).stderr(Stdio::null()).output().map(|ran| ran.stdout).unwrap_or_default();
    let entries = listing.split(|&byte| byte == 0).filter(|entry| entry.starts_with(b"160000 "));
    let names = entries.filter_map(|entry| entry.splitn(2, |&byte| byte == b'\t').nth(1));
    names.map(|name| tree.join(OsStr::from_bytes(name))).collect()
}

/// `entry` is a `.git`. One that is not a folder could lead to any other.
fn tame(entry: &Path) -> Vec<PathBuf> {
    if !entry.symlink_metadata().is_ok_and(|meta| meta.is_dir()) {
        return set_aside(entry).into_iter().collect();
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
        .filter(|path| !is_harmless(path))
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
