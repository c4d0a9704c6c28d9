//! `git stash`, `git clean` and `git reset` name no file, and yet can take away the settings that `init`
//! wrote, which are seldom committed. Git is asked whether they would.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt as _;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use super::protect::governing_files;
use crate::core::model::{BuiltinRule, Effect, Finding, Stage};
use crate::core::shell::{Script, Sweep};
use crate::core::util::document::Document;
use crate::core::util::git;
use crate::core::util::paths::{self, Places};

/// How long git has for all the questions about one call. A client that tires of its hook runs the call.
const PATIENCE: Duration = Duration::from_secs(5);

pub(super) fn judge(script: &Script, places: &Places) -> Option<Finding> {
    let mut sweeps =
        script.commands.iter().flat_map(|it| it.sweeps.iter().map(move |sweep| (it, sweep))).peekable();
    sweeps.peek()?;
    let wired = Some(wired(&places.project)).filter(|wired| !wired.is_empty())?;
    let repository = Repository { project: &places.project, wired, deadline: Instant::now() + PATIENCE };
    sweeps.find_map(|(command, sweep)| {
        let what = match repository.loses(sweep) {
            Ok(lost) => format!(
                "would take away uncommitted settings that govern this agent ({}); name the paths that it is meant for",
                lost?.strip_prefix(&places.project).ok()?.display()
            ),
            Err(Unanswered) => "may take away settings that govern this agent, and git did not say".to_owned(),
        };
        let reason = format!("{} {what}", command.label());
        Some(Finding::new(Stage::SelfProtection, Effect::Hold, BuiltinRule::UncommittedSettings, reason))
    })
}

/// Lodestar's folder in a project, and the files there in which a client is told to start Lodestar.
fn wired(project: &Path) -> BTreeSet<PathBuf> {
    let named = governing_files().filter(|name| !name.starts_with(['~', '/']));
    let paths = named.map(|name| project.join(name.trim_start_matches("**/").trim_start_matches("./")));
    let files = paths.flat_map(|path| match path.read_dir() {
        Ok(entries) if !path.ends_with(".lodestar") => entries.flatten().map(|entry| entry.path()).collect(),
        _ => vec![path],
    });
    files
        .filter(|path| {
            (path.ends_with(".lodestar") && path.is_dir())
                || !wiring(&Document::text_if_ordinary(path).unwrap_or_default()).is_empty()
        })
        .collect()
}

/// The lines that start a hook or a proxy.
fn wiring(text: &str) -> Vec<&str> {
    let starts =
        |line: &&str| [" guard hook ", "\"guard\"", "'guard'"].iter().any(|words| line.contains(words));
    text.lines().filter(starts).map(|line| line.trim().trim_end_matches(',')).collect()
}

struct Repository<'a> {
    project: &'a Path,
    wired: BTreeSet<PathBuf>,
    deadline: Instant,
}

struct Unanswered;

impl Repository<'_> {
    /// The first wired file that `sweep` would remove, or put back as it was before it was wired.
    fn loses(&self, sweep: &Sweep) -> Result<Option<PathBuf>, Unanswered> {
        let folder = paths::real(sweep.folder.ancestors().find(|it| it.is_dir()).unwrap_or(self.project));
        if !sweep.takes_files() || (!folder.starts_with(self.project) && !self.project.starts_with(&folder)) {
            return Ok(None);
        }
        let mut words = [vec!["ls-files", "-z", "-v"], sweep.listing(), vec!["--"]].concat();
        match sweep.pathspecs.as_slice() {
            [] => words.extend(self.wired.iter().filter_map(|path| path.to_str())),
            given => words.extend(given.iter().map(String::as_str)),
        }
        for entry in self.ask(&folder, &words)?.split(|&byte| byte == 0) {
            let [tag, b' ', name @ ..] = entry else { continue };
            let path = paths::normal(&folder.join(OsStr::from_bytes(name)));
            let is_wired = self.wired.iter().any(|wired| path.starts_with(wired));
            // Under any other tag, git has been told to leave the file alone.
            if is_wired && (*tag == b'?' || (*tag == b'H' && !self.is_committed(&path)?)) {
                return Ok(Some(path));
            }
        }
        Ok(None)
    }

    /// Other changes to a settings file may go, and so may those to a config, whose accepted copy stays.
    fn is_committed(&self, path: &Path) -> Result<bool, Unanswered> {
        let name = format!("HEAD:./{}", path.strip_prefix(self.project).unwrap_or(path).display());
        let committed = self.ask(self.project, &["cat-file", "blob", &name])?;
        let committed = encoding_rs::UTF_8.decode(&committed).0;
        Ok(!committed.is_empty()
            && (path.is_symlink()
                || wiring(&committed) == wiring(&Document::text_if_ordinary(path).unwrap_or_default())))
    }

    fn ask(&self, folder: &Path, words: &[&str]) -> Result<Vec<u8>, Unanswered> {
        git::ask_by(self.deadline, folder, &git::outside_of(self.project), words).ok_or(Unanswered)
    }
}
