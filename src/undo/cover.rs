//! Whether a snapshot covers all that a call would destroy.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt as _;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use super::snapshot::{Taken, everything};
use super::tree::overlaps;
use super::{Kind, Result, Store, Tree, git, shown};
use crate::core::config::Setup;
use crate::core::gate::Losses;
use crate::core::shell::Sweep;
use crate::core::util::git::{Git, GitError, items, outside_of};
use crate::core::util::paths;
use crate::core::util::text::{clip, one_line};

/// How long git has for all the questions about one call.
const PATIENCE: Duration = Duration::from_secs(5);
/// How many paths that are not kept are looked for in a commit.
const MAX_ASKED: usize = 200;
/// They point git at another repository than its folder's.
const REDIRECTING: [&str; 4] = ["GIT_DIR", "GIT_WORK_TREE", "GIT_COMMON_DIR", "GIT_INDEX_FILE"];

type Unkept = (PathBuf, Kind);

/// What a door would find if it took the snapshot now. Nothing is stored.
pub fn foresee(setup: &Setup, losses: &Losses) -> Option<Result<(), String>> {
    check(setup, losses, |tree, targets| Store::peek(tree.clone())?.survey(targets))
}

/// What the user should hear as a session starts, if a script could destroy something for good.
pub fn unprotected(setup: &Setup) -> Option<String> {
    if setup.config.undo.snapshots && !setup.places.has_project() {
        let why =
            "this folder is no project, so no snapshots are taken and `lodestar undo` can take nothing back";
        return Some(format!("{why}; for that, start the agent in a project's folder"));
    }
    let taken = match Store::peek(Tree::of(setup)?).and_then(|mut store| store.survey(&everything())) {
        Ok(taken) => taken,
        Err(error) => return Some(format!("`lodestar undo` may not work here, because {error}")),
    };
    let mut exposed = taken.unkept.iter().filter(|(_, kind)| !matches!(kind, Kind::LeftOut | Kind::Own));
    let first = describe(exposed.next()?);
    let more = match exposed.count() {
        0 => String::new(),
        more => format!("; nor are {more} more"),
    };
    Some(format!("{first}{more}. If a script destroys that, `lodestar undo` cannot bring it back"))
}

/// `None` if no snapshots are taken of what would be lost. `take` takes a thorough one of some keys.
pub(super) fn check(
    setup: &Setup,
    losses: &Losses,
    take: impl Fn(&Tree, &BTreeSet<PathBuf>) -> Result<Taken>,
) -> Option<Result<(), String>> {
    let trees = Tree::reached(setup, &losses.paths.iter().chain(&losses.searches).collect::<Vec<_>>());
    // Only a discard in the project's own tree is ever lifted.
    let sweeps = std::iter::once(&losses.sweeps[..]).chain(std::iter::repeat(&[][..]));
    trees
        .into_iter()
        .zip(sweeps)
        .filter_map(|(tree, sweeps)| check_in(tree, losses, sweeps, &take))
        .reduce(Result::and)
}

fn check_in(
    tree: Tree,
    losses: &Losses,
    sweeps: &[Sweep],
    take: impl Fn(&Tree, &BTreeSet<PathBuf>) -> Result<Taken>,
) -> Option<Result<(), String>> {
    let named: BTreeSet<_> = losses.paths.iter().filter_map(|path| tree.key(path)).collect();
    let searches: Vec<_> = losses.searches.iter().filter_map(|it| Search::of(&tree.key(it)?)).collect();
    if named.is_empty() && searches.is_empty() && sweeps.is_empty() {
        return None;
    }
    let asker = Asker { tree: &tree, deadline: Instant::now() + PATIENCE };
    let covered = || {
        let mut folders = Vec::new();
        for sweep in sweeps {
            folders.extend(asker.folders(sweep)?);
        }
        let reached = named.iter().chain(searches.iter().map(|search| &search.folder));
        let targets = if sweeps.is_empty() { reached.cloned().collect() } else { everything() };
        let taken = take(&tree, &targets).map_err(|error| format!("no snapshot can be stored: {error}"))?;
        let (left_out, unkept): (Vec<_>, Vec<_>) =
            taken.unkept.iter().partition(|(_, kind)| *kind == Kind::LeftOut);
        let asker = Asker { deadline: Instant::now() + PATIENCE, ..asker };
        let holds_one = |(key, _): &&&Unkept| folders.iter().any(|folder| folder.starts_with(key));
        let is_named = |(key, _): &&&Unkept| {
            named.iter().any(|path| overlap(path, key)) || searches.iter().any(|it| asker.may_find(it, key))
        };
        let mut lost =
            left_out.iter().chain(&unkept).find(holds_one).or(unkept.iter().find(is_named)).copied();
        for sweep in sweeps.iter().filter(|_| !unkept.is_empty()) {
            lost = lost.or(asker.swept(sweep, &unkept).map_err(|error| error.to_string())?);
        }
        lost.map_or(Ok(()), |lost| Err(describe(lost)))
    };
    Some(covered())
}

fn describe((key, kind): &Unkept) -> String {
    format!(
        "{} is in no snapshot, because {}",
        one_line(&clip(&shown(key), 120)),
        kind.why_unkept().unwrap_or_default()
    )
}

fn overlap(one: &Path, other: &Path) -> bool {
    one.starts_with(other) || other.starts_with(one)
}

/// A deletion of whatever has a name, anywhere beneath a folder.
struct Search {
    folder: PathBuf,
    /// A glob, in lower case since the search may ignore case.
    name: String,
}

impl Search {
    fn of(pattern: &Path) -> Option<Self> {
        let folder = pattern.iter().take_while(|name| !name.as_bytes().contains(&b'*')).collect();
        Some(Self { folder, name: pattern.file_name()?.to_string_lossy().to_lowercase() })
    }

    fn fits(&self, name: &OsStr) -> bool {
        fast_glob::glob_match(&self.name, name.to_string_lossy().to_lowercase())
    }
}

#[derive(Clone, Copy)]
struct Asker<'a> {
    tree: &'a Tree,
    deadline: Instant,
}

impl Asker<'_> {
    fn git(&self, sweep: &Sweep) -> Git {
        Git::users(&sweep.folder).search(&outside_of(&self.tree.root)).by(self.deadline)
    }

    /// Whether a search may find `key`, a folder above it, or anything in it.
    fn may_find(&self, search: &Search, key: &Path) -> bool {
        let mut folders = match key.strip_prefix(&search.folder) {
            Ok(rest) if rest.iter().any(|name| search.fits(name)) => return true,
            Ok(_) => vec![self.tree.path(key)],
            Err(_) if search.folder.starts_with(key) => vec![self.tree.path(&search.folder)],
            Err(_) => return false,
        };
        while let Some(folder) = folders.pop() {
            for entry in std::fs::read_dir(folder).into_iter().flatten().flatten() {
                if search.fits(&entry.file_name()) || Instant::now() > self.deadline {
                    return true;
                }
                folders.extend(entry.file_type().is_ok_and(|it| it.is_dir()).then(|| entry.path()));
            }
        }
        false
    }

    /// The keys of the work tree and the git folders that a command acts on. Git is asked, since a link or
    /// a setting can put them anywhere.
    fn folders(&self, sweep: &Sweep) -> Result<Vec<PathBuf>, String> {
        let outside = || "it is not known to act on a repository within the project".to_owned();
        if REDIRECTING.iter().any(|name| std::env::var_os(name).is_some()) {
            return Err(outside());
        }
        let asked = "rev-parse --path-format=absolute --show-toplevel --git-dir --git-common-dir";
        let printed = self.git(sweep).words(asked).bytes().map_err(|_| outside())?;
        let lines = printed.trim_ascii_end().split(|byte| *byte == b'\n');
        let keys = lines.map(|line| self.tree.key(&paths::real(OsStr::from_bytes(line).as_ref())));
        keys.collect::<Option<Vec<_>>>().filter(|keys| keys.len() == 3).ok_or_else(outside)
    }

    /// The first of `unkept` that a command may remove or overwrite.
    fn swept<'u>(&self, sweep: &Sweep, unkept: &[&'u Unkept]) -> Result<Option<&'u Unkept>, GitError> {
        if let Some(in_git) = unkept.iter().find(|(key, _)| git::is_inside(key)) {
            return Ok(Some(in_git));
        }
        if !sweep.takes_files() {
            return Ok(None);
        }
        let mut git = sweep.listing().iter().fold(self.git(sweep).words("ls-files -z --directory"), Git::arg);
        for pattern in sweep.spared.iter().filter(|_| sweep.untracked) {
            git = git.arg(format!("--exclude={pattern}"));
        }
        let whole = sweep.pathspecs.is_empty().then_some(":/");
        let mut listed =
            sweep.pathspecs.iter().map(String::as_str).chain(whole).fold(git.arg("--"), Git::arg).bytes()?;
        // Checking out a commit overwrites whatever is in the way of its files.
        for revision in sweep.revisions.iter().filter(|_| sweep.changes) {
            let Some(revision) = revision.as_ref().filter(|_| unkept.len() <= MAX_ASKED) else {
                return Ok(unkept.first().copied());
            };
            let git = self.git(sweep).env("GIT_LITERAL_PATHSPECS", "1").words("ls-tree -z --name-only");
            let git =
                unkept.iter().map(|(key, _)| self.tree.path(key)).fold(git.arg(revision).arg("--"), Git::arg);
            match git.bytes() {
                // The word was no commit.
                Err(GitError::Failed { .. }) => {}
                printed => listed.extend(printed?),
            }
        }
        let folder = paths::real(&sweep.folder);
        let keys = items(&listed)
            .filter_map(|name| self.tree.key(&paths::normal(&folder.join(OsStr::from_bytes(name)))));
        let swept: BTreeSet<_> = keys.collect();
        Ok(unkept.iter().find(|(key, _)| overlaps(&swept, key)).copied())
    }
}
