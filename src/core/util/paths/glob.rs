//! The files that a search's glob picks out.

use std::collections::VecDeque;
use std::path::{Path, PathBuf};

/// How many of a glob's alternatives, and how many entries of folders, are looked at.
const MAX_ALTERNATIVES: usize = 64;
const MAX_ENTRIES: usize = 2000;
const NEVER_ENTERED: [&str; 5] = [".git", "node_modules", "target", ".venv", "venv"];

/// The files beneath `root` that `globs` are aimed at: each one as it is spelt, less its stars, and the
/// nearest files whose names it matches. A list may be set apart by commas or spaces.
pub fn aimed_at(globs: &str, root: &Path) -> Vec<PathBuf> {
    let alternatives = alternatives(globs);
    let globs = alternatives.iter().flat_map(|list| list.split([',', ' ']));
    let globs: Vec<_> = globs.filter(|glob| !glob.is_empty() && !glob.starts_with('!')).collect();
    let mut found: Vec<_> =
        globs.iter().map(|glob| root.join(glob.replace("**/", "").replace('*', ""))).collect();
    let names: Vec<_> = globs.iter().filter_map(|glob| glob.rsplit('/').next()).collect();
    // A name or an ending says all that there is to say, so no deeper folder is read for it.
    let is_vague = names
        .iter()
        .any(|name| name.trim_start_matches('*').contains(['*', '?', '[']) || name.ends_with('*'));
    let (mut folders, mut room) = (VecDeque::from([root.to_owned()]), MAX_ENTRIES);
    while let Some(folder) = folders.pop_front() {
        for entry in folder.read_dir().into_iter().flatten().flatten().take(room) {
            room -= 1;
            let name = entry.file_name();
            if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                folders
                    .extend((is_vague && !NEVER_ENTERED.iter().any(|it| name == *it)).then(|| entry.path()));
            } else if names.iter().any(|glob| fast_glob::glob_match(glob, name.as_encoded_bytes())) {
                found.push(entry.path());
            }
        }
    }
    found
}

/// `*.{a,b}` as `*.a` and `*.b`.
pub fn alternatives(glob: &str) -> Vec<String> {
    let (mut open, mut done) = (vec![glob.to_owned()], Vec::new());
    while let Some(glob) = open.pop().filter(|_| done.len() < MAX_ALTERNATIVES) {
        let innermost =
            glob.split_once('}').and_then(|(start, after)| Some((start.rsplit_once('{')?, after)));
        match innermost.filter(|_| open.len() < MAX_ALTERNATIVES) {
            Some(((before, choices), after)) => {
                open.extend(
                    choices
                        .split(',')
                        .take(MAX_ALTERNATIVES)
                        .map(|choice| format!("{before}{choice}{after}")),
                );
            }
            None => done.push(glob),
        }
    }
    done
}
