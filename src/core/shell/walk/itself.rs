//! Knowing this program under another name.

use std::fs::{self, File};
use std::io::Read as _;
use std::path::{Path, PathBuf};

use super::{Site, Walker};
use crate::core::shell::syntax::HOLE;

/// How each of Lodestar's commands that only the user may run starts. No other is worth a look at the disk.
const CHANGING: [&[&str]; 19] = [
    &["approve"],
    &["changes"],
    &["completions"],
    &["demo"],
    &["guard"],
    &["harness"],
    &["init"],
    &["log", "export"],
    &["log", "prune"],
    &["man"],
    &["memory"],
    &["pack"],
    &["policy"],
    &["report"],
    &["runtime"],
    &["team"],
    &["undo"],
    &["view"],
    &["work"],
];

/// A program's headers, with the id of its build, are in this much of it.
const HEAD: u64 = 4096;

impl Walker<'_> {
    /// Whether `file`, run with these words, is this program, a link to it or a copy of it.
    pub(super) fn is_lodestar(&mut self, file: &str, words: &[String]) -> bool {
        let is_unknown = file.contains('/') && words.first().is_some_and(|first| first.contains(HOLE));
        let starts = |command: &[&str]| {
            command.first().is_some_and(|first| words.first().is_some_and(|own| own == first))
                && command.iter().all(|word| words.iter().any(|own| own == word))
        };
        if self.site != Site::Here || !(is_unknown || CHANGING.into_iter().any(starts)) {
            return false;
        }
        let mut places: Vec<_> = self.absolute(file).into_iter().map(PathBuf::from).collect();
        if !file.contains('/') {
            let set = self.variables.get("PATH").unwrap_or_default().concat();
            let folders =
                set.split(':').filter(|folder| !folder.is_empty()).flat_map(|folder| self.absolute(folder));
            let inherited = std::env::var_os("PATH").unwrap_or_default();
            let folders = folders.map(PathBuf::from).chain(std::env::split_paths(&inherited));
            places.extend(folders.map(|folder| folder.join(file)));
        }
        let Ok(own) = std::env::current_exe() else { return false };
        self.spend(128 * places.len()) && places.iter().any(|place| is_copy(place, &own))
    }
}

fn is_copy(file: &Path, of: &Path) -> bool {
    let length = |path| fs::metadata(path).ok().filter(fs::Metadata::is_file).map(|about| about.len());
    let head = |path| {
        let mut bytes = Vec::new();
        File::open(path).and_then(|file| file.take(HEAD).read_to_end(&mut bytes)).ok().map(|_| bytes)
    };
    length(file).is_some_and(|own| Some(own) == length(of)) && head(file) == head(of)
}
