//! From the files that a builder left to a candidate, or to the reason why there can be none.

use std::collections::HashMap;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt as _;
use std::path::{Path, PathBuf};

use super::copy::{Changes, Copy};
use super::listing::Kind;
use super::store::{Difference, Edits, Store};
use super::{WorkError, some_of};
use crate::core::gate::protect::governing_files;
use crate::core::log::task::{Change, ChangeKind, ObjectId, ScopePath, Spec};
use crate::core::util::git::items;
use crate::core::util::paths::{self, Access, Manner, PathSet, Places, Touch};
use crate::core::util::pattern::levelled;

/// Of the files that a builder wrote, together.
const MAX_WRITTEN_MIB: u64 = 256;
const MAX_DIFF_MIB: usize = 8;

/// A shorter value may be in a diff by chance.
const SHORTEST_CREDENTIAL: usize = 12;
/// They change what Git shows, stores or fetches for other files.
const STEERING_GIT: [&str; 3] = [".gitattributes", ".gitmodules", ".lfsconfig"];

/// It fails the task, with no retry.
#[derive(Debug, thiserror::Error)]
pub enum Violation {
    #[error("the builder changed what is outside the scope ({scope}): {}", some_of(.files))]
    OutOfScope { files: Vec<String>, scope: String },
    #[error("the link {} leads to {}, which is outside the scope", .0.display(), .1.display())]
    Link(PathBuf, PathBuf),
    #[error("{} is a hard link to a file outside the copy", .0.display())]
    HardLink(PathBuf),
    #[error("{} is a pipe, a socket or a device, which Git cannot hold", .0.display())]
    Special(PathBuf),
    #[error("{} belongs to a nested repository or a submodule", .0.display())]
    Nested(PathBuf),
    #[error("{0} steers Git's attributes or sources; a task changes it only with `--allow {0}`")]
    Attributes(String),
    #[error("{0} and {1} differ only in letter case or Unicode form, so some systems take them for one file")]
    Case(String, String),
    #[error("{} governs agents, so only a person may change it", .0.display())]
    Governance(PathBuf),
    #[error("the builder tampered with Git's metadata: it {0}")]
    Metadata(String),
    #[error("the change contains the value of {0}")]
    Credential(String),
    #[error("the builder changed nothing")]
    Empty,
    #[error(
        "the builder wrote more than the limit of {MAX_WRITTEN_MIB} MiB; have Git ignore what a build leaves"
    )]
    TooMuch,
    #[error(
        "the diff is larger than the limit of {MAX_DIFF_MIB} MiB, and could not be reviewed; split the task"
    )]
    TooLong,
}

pub struct Derived {
    pub commit: ObjectId,
    pub tree: ObjectId,
    pub files: Vec<Change>,
    pub diff: String,
}

/// Every process of the builder must have ended.
pub fn derive(spec: &Spec, store: &Store, copy: &mut Copy, message: &str) -> Result<Derived, WorkError> {
    let mut changes = copy.changes()?;
    copy.drop_set_up(spec, &mut changes);
    // Git would wait for ever on an ignore file that is a pipe.
    check_files(&changes, |path| path.ends_with(".gitignore"))?;
    copy.drop_ignored(store, &mut changes)?;
    check_files(&changes, |_| true)?;
    check_additions(spec, &copy.root, &changes)?;
    if let Some(trick) = copy.decoy().map(|decoy| decoy.tampering(store)).transpose()?.flatten() {
        return Err(trick.into());
    }

    let written: Vec<_> = changes.written().map(|(path, _)| path.clone()).collect();
    let start = copy.commit().unwrap_or(&spec.base);
    let edits = Edits { start, root: &copy.root, removed: &changes.removed, written: &written };
    let commit = store.commit(&edits, &spec.base, message)?;

    // What is judged is the commit itself, as it differs from the base.
    let differences = store.differences(&spec.base, &commit)?;
    let files: Vec<_> = differences.iter().filter(|one| !one.is_folder()).collect();
    check_scope(spec, files.iter().map(|one| one.path.as_path()))?;
    check_meaning(spec, &copy.root, &files)?;
    check_case(store, &commit, &differences)?;
    let diff = store.diff(&spec.base, &commit)?;
    match diff.len() {
        0 => Err(Violation::Empty.into()),
        length if length > MAX_DIFF_MIB << 20 => Err(Violation::TooLong.into()),
        _ => {
            let files =
                files.iter().map(|one| Change { path: one.path.display().to_string(), kind: one.kind });
            Ok(Derived { tree: store.tree_of(&commit)?, commit, files: files.collect(), diff })
        }
    }
}

/// `secrets` are those that the builder was given, each with what to call it.
pub fn check_secrets(derived: Derived, secrets: &[(String, String)]) -> Result<Derived, Violation> {
    let is_leaked = |value: &str| value.len() >= SHORTEST_CREDENTIAL && derived.diff.contains(value);
    match secrets.iter().find(|(_, value)| is_leaked(value)) {
        Some((name, _)) => Err(Violation::Credential(name.clone())),
        None => Ok(derived),
    }
}

fn check_files(changes: &Changes, is_wanted: impl Fn(&Path) -> bool) -> Result<(), Violation> {
    let written = || changes.written().filter(|(path, _)| is_wanted(path));
    if let Some((path, _)) = written().find(|(_, entry)| entry.kind == Kind::Special) {
        return Err(Violation::Special(path.clone()));
    }
    if let Some(path) = changes.shared.iter().find(|path| is_wanted(path)) {
        return Err(Violation::HardLink(path.clone()));
    }
    let bytes = written().fold(0, |sum, (_, entry)| entry.bytes.saturating_add(sum));
    if bytes > MAX_WRITTEN_MIB << 20 { Err(Violation::TooMuch) } else { Ok(()) }
}

fn check_additions(spec: &Spec, root: &Path, changes: &Changes) -> Result<(), Violation> {
    let is_nested = |path: &&PathBuf| {
        let has = |name: &str| root.join(path).with_file_name(name).exists();
        path.iter().any(|name| ScopePath::is_git(&name.to_string_lossy()))
            || (path.ends_with("HEAD") && ((has("objects") && has("refs")) || has("commondir")))
    };
    if let Some(path) = changes.added.iter().map(|(path, _)| path).find(is_nested) {
        return Err(Violation::Nested(path.clone()));
    }
    check_scope(spec, changes.added.iter().map(|(path, _)| path.as_path()))
}

fn check_scope<'a>(spec: &Spec, paths: impl Iterator<Item = &'a Path>) -> Result<(), Violation> {
    let files: Vec<_> =
        paths.filter(|path| !spec.allows(path)).map(|path| path.display().to_string()).collect();
    if files.is_empty() { Ok(()) } else { Err(Violation::OutOfScope { files, scope: spec.scope_text() }) }
}

/// Files in the scope that would reach beyond it.
fn check_meaning(spec: &Spec, root: &Path, files: &[&Difference]) -> Result<(), Violation> {
    let (governing, places) = (
        PathSet::new(governing_files()).unwrap_or_default(),
        Places { user_home: "/nonexistent".into(), project: root.to_owned() },
    );
    for file in files {
        let (path, full) = (&file.path, root.join(&file.path));
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let is_named = || spec.scope.iter().any(|allowed| path == Path::new(allowed.as_str()));
        let touch = Touch {
            named: full.clone(),
            real: full,
            access: Access::Write,
            recursive: false,
            manner: Manner::Changes,
        };
        if file.is_submodule() {
            return Err(Violation::Nested(path.clone()));
        } else if STEERING_GIT.contains(&&*levelled(&name)) && !is_named() {
            return Err(Violation::Attributes(path.display().to_string()));
        } else if governing.catches(&places.locate(&touch)).is_some() {
            return Err(Violation::Governance(path.clone()));
        } else if file.is_link() {
            check_link(spec, root, path)?;
        }
    }
    Ok(())
}

/// A link must stay inside at every step: one that leaves and comes back by the copy's own name
/// would lead elsewhere in any other checkout.
fn check_link(spec: &Spec, root: &Path, path: &Path) -> Result<(), Violation> {
    let full = root.join(path);
    let target = std::fs::read_link(&full).unwrap_or_default();
    let start = full.parent().unwrap_or(root).to_owned();
    let end = target
        .iter()
        .try_fold(start, |at, name| Some(paths::real(&at.join(name))).filter(|at| at.starts_with(root)));
    let inside = end.as_ref().and_then(|end| end.strip_prefix(root).ok());
    let is_allowed = inside.is_some_and(|end| {
        spec.allows(end) && !end.iter().any(|name| ScopePath::is_git(&name.to_string_lossy()))
    });
    if is_allowed { Ok(()) } else { Err(Violation::Link(path.to_owned(), target)) }
}

fn check_case(store: &Store, commit: &ObjectId, differences: &[Difference]) -> Result<(), WorkError> {
    let level = |path: &OsStr| levelled(&path.to_string_lossy()).into_owned();
    let added =
        differences.iter().filter(|one| one.kind == ChangeKind::Added).map(|one| one.path.as_os_str());
    let added: HashMap<_, _> = added.map(|path| (level(path), path)).collect();
    if added.is_empty() {
        return Ok(());
    }
    for path in items(&store.paths(commit)?).map(OsStr::from_bytes) {
        if let Some(twin) = added.get(&level(path)).filter(|twin| **twin != path) {
            return Err(Violation::Case(twin.display().to_string(), path.display().to_string()).into());
        }
    }
    Ok(())
}
