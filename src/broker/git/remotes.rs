//! The project's remotes and submodules: the repositories that a command may read with the user's
//! credential, unasked.
//!
//! The threat: a command adds one of the user's other private repositories as a remote or a submodule,
//! and reads it, now or in the next conversation. So an address that appears while a sandbox runs is
//! noted under the home, and does not count until a person has signed for reading it.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io::Write as _;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::time::{Duration, Instant};

use crate::core::config::Setup;
use crate::core::model::{Digest, SessionId};
use crate::core::util::files::{self, At as _, FileError};
use crate::core::util::git::{self, Git};
use crate::core::util::remote::{Address, rewritten};
use crate::core::util::repository::shared;
use crate::sandbox::{self, GitConfig};

const PATIENCE: Duration = Duration::from_secs(5);
/// Deeper than submodules are nested.
const MAX_DEPTH: usize = 8;

pub struct Remote {
    /// What the project calls it, unless it is a submodule's.
    pub name: Option<String>,
    pub address: Address,
}

pub struct Remotes {
    project: PathBuf,
    notes: PathBuf,
    at_start: Vec<Entry>,
    /// It lists what was there at the start, and is locked while this lives. One that a killed process
    /// left is settled by the next to start.
    running: (PathBuf, File),
    own: OnceLock<Vec<Remote>>,
}

/// An address as the project's files give it.
struct Entry {
    name: Option<String>,
    text: String,
}

impl Remotes {
    pub fn open(setup: &Setup) -> Result<Self, FileError> {
        let (project, notes) = (setup.places.project.clone(), setup.home.remotes(&setup.project.key()));
        let (mut at_start, running) = (entries(&project), notes.join("running"));
        for other in files::list(&running)? {
            let Some(listed) = files::ordinary_text(&other) else { continue };
            note_added(&notes, &at_start, &listed)?;
            if File::open(&other).is_ok_and(|file| file.try_lock().is_ok()) {
                files::remove(&other)?;
            }
        }
        files::create_folder(&running)?;
        let mut staged = tempfile::NamedTempFile::new_in(&running).at("write in", &running)?;
        let listed: String = at_start.iter().map(|entry| entry.mark() + "\n").collect();
        staged
            .write_all(listed.as_bytes())
            .and_then(|()| staged.as_file().lock())
            .at("write in", &running)?;
        let path = running.join(SessionId::random().as_str());
        let file = staged.persist(&path).at("write", &path)?;
        let is_noted = |kind, entry: &Entry| notes.join(kind).join(entry.mark()).exists();
        at_start.retain(|entry| !is_noted("added", entry) || is_noted("signed", entry));
        Ok(Self { project, notes, at_start, running: (path, file), own: OnceLock::new() })
    }

    /// After the user's `insteadOf` settings, for which git is asked the first time.
    pub fn all(&self) -> &[Remote] {
        self.own.get_or_init(|| {
            let settings = self.rewrites();
            self.at_start.iter().flat_map(|entry| entry.remotes(&self.project, &settings)).collect()
        })
    }

    pub fn find(&self, address: &Address) -> Option<&Remote> {
        let exact = self.all().iter().find(|own| own.address == *address);
        exact.or_else(|| self.all().iter().find(|own| own.address.is_same_repository(address)))
    }

    /// What the project's config has at this moment, whoever put it there.
    pub(super) fn listed_now(&self) -> impl Iterator<Item = Address> {
        let entries = in_config(&shared(&self.project)).into_iter();
        entries.filter_map(|entry| Address::parse(&entry.text, &self.project))
    }

    /// Those that are folders on this machine. Git is not asked.
    pub(super) fn folders(&self) -> impl Iterator<Item = PathBuf> {
        let remotes = self.at_start.iter().flat_map(|entry| entry.remotes(&self.project, &[]));
        remotes
            .filter_map(|remote| if let Address::Folder(path) = remote.address { Some(path) } else { None })
    }

    /// A person has signed for reading `address`. If the project lists it, it counts in later sandboxes.
    /// If that cannot be noted, they are asked again.
    pub(super) fn accept(&self, address: &Address) {
        let settings = self.rewrites();
        for entry in entries(&self.project) {
            if entry.remotes(&self.project, &settings).iter().any(|it| it.address.is_same_repository(address))
            {
                let _ = files::replace(&self.notes.join("signed").join(entry.mark()), b"");
            }
        }
    }

    /// Notes what has appeared since it was opened.
    pub(super) fn close(&self) {
        let (path, _locked) = &self.running;
        let Some(listed) = files::ordinary_text(path) else { return };
        if note_added(&self.notes, &entries(&self.project), &listed).is_ok() {
            let _ = fs::remove_file(path);
        }
    }

    fn rewrites(&self) -> Vec<(String, String)> {
        let git = || Git::users(&self.project).by(Instant::now() + PATIENCE);
        let asked = (!self.at_start.is_empty()).then(|| git().users_settings(r"^url\.").ok());
        asked.flatten().unwrap_or_default()
    }
}

impl Drop for Remotes {
    fn drop(&mut self) {
        self.close();
    }
}

impl Entry {
    /// An address may hold a token, so only its digest is stored.
    fn mark(&self) -> String {
        Digest::of(&self.text).to_string()
    }

    /// Where it is fetched from, and where it is pushed to if that differs.
    fn remotes(&self, project: &Path, settings: &[(String, String)]) -> Vec<Remote> {
        let fetched = rewritten(&self.text, "insteadof", settings).unwrap_or_else(|| self.text.clone());
        let texts = [Some(fetched), rewritten(&self.text, "pushinsteadof", settings)];
        let addresses = texts.into_iter().flatten().filter_map(|text| Address::parse(&text, project));
        addresses.map(|address| Remote { name: self.name.clone(), address }).collect()
    }
}

fn note_added(notes: &Path, now: &[Entry], before: &str) -> Result<(), FileError> {
    let before: HashSet<_> = before.lines().collect();
    let added = now.iter().map(Entry::mark).filter(|mark| !before.contains(mark.as_str()));
    let mut unnoted = added.map(|mark| notes.join("added").join(mark)).filter(|note| !note.exists());
    unnoted.try_for_each(|note| files::replace(&note, b""))
}

fn entries(project: &Path) -> Vec<Entry> {
    let folder = shared(project);
    let mut found = in_config(&folder);
    let origin = found.iter().find(|entry| entry.name.as_deref() == Some("origin")).or(found.first());
    let origin = origin.map_or_else(|| project.to_string_lossy().into_owned(), |entry| entry.text.clone());
    // The committed list, since an agent's file tools can write the other before any sandbox runs.
    if project.join(".gitmodules").exists() {
        let git = Git::users(project).by(Instant::now() + PATIENCE);
        let listed =
            git.words(r"config -z --blob HEAD:.gitmodules --get-regexp ^submodule\..*\.url$").bytes();
        let texts = git::items(listed.as_deref().unwrap_or_default()).map(|item| git::setting(item).1);
        found.extend(texts.map(|text| Entry { name: None, text: relative_to(&origin, &text) }));
    }
    let modules = modules(&folder).into_iter().flat_map(|module| in_config(&module));
    found.extend(modules.map(|entry| Entry { name: None, ..entry }));
    found
}

/// The git folders of the submodules that have been fetched into a git folder, at any depth.
pub(super) fn modules(folder: &Path) -> Vec<PathBuf> {
    let deeper = |level: &Vec<PathBuf>| Some(level.iter().flat_map(|it| sandbox::git_modules(it)).collect());
    std::iter::successors(Some(vec![folder.to_owned()]), deeper).skip(1).take(MAX_DEPTH).flatten().collect()
}

/// Starting git would slow every sandbox down. What is in a file that the config includes does not count.
fn config(folder: &Path) -> Option<GitConfig> {
    files::ordinary_text(&folder.join("config")).and_then(|text| GitConfig::parse(&text))
}

/// The `lfs.URL.access` keys of the project and its submodules that can be quoted as they are.
pub(super) fn lfs_logins(project: &Path) -> Vec<String> {
    let own = shared(project);
    let configs: Vec<_> = modules(&own).iter().chain([&own]).filter_map(|folder| config(folder)).collect();
    let keys = configs.iter().flat_map(GitConfig::entries).map(|(key, _)| key);
    let is_plain = |key: &str| key.bytes().all(|byte| byte.is_ascii_graphic() && !b"'=".contains(&byte));
    keys.filter(|key| key.starts_with("lfs.http") && key.ends_with(".access") && is_plain(key))
        .map(str::to_owned)
        .collect()
}

fn in_config(folder: &Path) -> Vec<Entry> {
    let entry = |(key, value): (&str, Option<&str>)| {
        let section = key.strip_suffix(".url").or(key.strip_suffix(".pushurl"))?;
        let name = section.strip_prefix("remote.").map(str::to_owned);
        (name.is_some() || section.starts_with("submodule."))
            .then_some(Entry { name, text: value?.to_owned() })
    };
    config(folder).iter().flat_map(GitConfig::entries).filter_map(entry).collect()
}

/// A submodule's address may start from its parent's.
fn relative_to(parent: &str, mut text: &str) -> String {
    if !text.starts_with("./") && !text.starts_with("../") {
        return text.to_owned();
    }
    let mut base = format!("{}/", parent.trim_end_matches('/'));
    while let Some((step @ ("." | ".."), rest)) = text.split_once('/') {
        if step == ".." {
            base.truncate(base.trim_end_matches('/').rfind(['/', ':']).map_or(0, |at| at + 1));
        }
        text = rest;
    }
    base + text
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::core::testing::World;

    const OWN: &str = "[remote \"origin\"]\r\n\turl = https://me:token@forge.invalid/a/app.git\r\n";
    const ADDED: &str = "[submodule \"x\"]\n url = \"git@forge.invalid:a/other.git\"\n";

    fn other() -> Address {
        Address::parse("git@forge.invalid:a/other.git", "/".as_ref()).unwrap()
    }

    fn counts(world: &World) -> bool {
        Remotes::open(&world.builtin()).unwrap().find(&other()).is_some()
    }

    fn world() -> World {
        let world = World::new();
        world.write(".git/config", OWN);
        world
    }

    #[test]
    fn a_remote_that_the_user_adds_between_sandboxes_counts() {
        let world = world();
        assert!(!counts(&world));
        world.write(".git/config", [OWN, ADDED].concat());
        assert!(counts(&world));
    }

    #[test]
    fn one_that_appears_while_a_sandbox_runs_counts_only_once_it_is_signed_for() {
        let world = world();
        let running = Remotes::open(&world.builtin()).unwrap();
        world.write(".git/config", [OWN, ADDED].concat());
        assert!(running.find(&other()).is_none());
        assert_eq!(running.all()[0].address.to_string(), "https://forge.invalid/a/app.git");
        drop(running);
        assert!(!counts(&world));
        Remotes::open(&world.builtin()).unwrap().accept(&other());
        assert!(counts(&world));
    }

    #[test]
    fn killing_the_sandbox_does_not_make_it_count() {
        let world = world();
        let running = Remotes::open(&world.builtin()).unwrap();
        running.running.1.unlock().unwrap();
        std::mem::forget(running);
        world.write(".git/config", [OWN, ADDED].concat());
        assert!(!counts(&world) && !counts(&world));
    }

    #[test]
    fn a_submodule_may_be_named_from_its_parent() {
        assert_eq!(relative_to("git@h:a/app.git", "../lib.git"), "git@h:a/lib.git");
        assert_eq!(relative_to("git@h:a/app.git", "../../b/lib"), "git@h:b/lib");
        assert_eq!(relative_to("https://h/a/app/", "./lib"), "https://h/a/app/lib");
    }
}
