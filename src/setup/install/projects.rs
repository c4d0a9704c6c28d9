//! Taking Lodestar out of projects: its lines from their files, and its logs from their work trees.
//! There a git command could remove either, and the lines name one machine's binary.

use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::{DEFAULT_HOLD, InstallError, Journal, Plan};
use crate::core::config::{PROJECT_LOG_ROOT, Project};
use crate::core::home::Home;
use crate::core::log;
use crate::core::util::files::{self, At as _, FileError};
use crate::core::util::paths::Places;
use crate::hooks::Client;
use crate::hooks::files::{OWN_WORDS, has_hooks, plugin_command, project_files, user_file};
use crate::hooks::settings::{App, read_text};

/// What is to be taken out of projects, beyond the changes to files.
#[derive(Default)]
pub struct Removal {
    /// The clients that are governed there, and must stay so.
    pub apps: Vec<App>,
    /// Log roots, each with the one in the home that it moves to.
    pub logs: Vec<(PathBuf, PathBuf)>,
    /// Why a file keeps its lines.
    pub failures: Vec<String>,
}

impl Removal {
    /// Of every project that the journal knows, and of the one at `here`.
    pub fn plan(
        home: &Home,
        here: &Places,
        journal: &mut Journal,
        plan: &mut Plan,
    ) -> Result<Self, FileError> {
        let mut removal = Self::default();
        follow_move(journal, &here.project);
        // One that is gone may only have moved, and is taken up when `init` is run there.
        let in_projects =
            journal.files.iter().filter(|(_, written)| written.projects.iter().any(|it| it.exists()));
        // A config with a hold of the user's choosing says something that would be lost.
        let is_usual = |hold_ms: u64| u128::from(hold_ms) == DEFAULT_HOLD.as_millis();
        let mut has_found = false;
        for (path, written) in in_projects {
            has_found = true;
            let is_governed = |app: &App| matches!(app, App::Agent(client) if names(&written.after, *client));
            removal.apps.extend(App::ALL.into_iter().filter(is_governed));
            let planned = match written.hold_ms() {
                Some(hold_ms) if !is_usual(hold_ms) || *path == home.config() => plan.keep(path),
                _ => written.plan_undo(path, plan),
            };
            removal.failures.extend(planned.err().map(|error| error.to_string()));
        }
        if has_found {
            removal.apps.extend(App::ALL.into_iter().filter(|app| app.is_present(here)));
        }
        for app in App::ALL {
            let App::Agent(client) = app else { continue };
            let own = user_file(client, here);
            for path in project_files(client, &here.project).iter().filter(|it| **it != own && has_hooks(it))
            {
                has_found = true;
                removal.apps.push(app);
                removal.failures.extend(remove_hooks(path, plan).err().map(|error| error.to_string()));
            }
        }
        if has_found || !home.logs().exists() {
            removal.logs = logs_in_projects(home, &here.project)?;
        }
        Ok(removal)
    }

    /// A link stays in the place of each root, for whatever reads or writes there.
    pub fn move_logs(&self, home: &Home) -> Result<(), FileError> {
        for (from, to) in &self.logs {
            if log::move_root(home, from, to)? {
                ignore_link(from)?;
                symlink(to, from).at("link", from)?;
            }
        }
        // The user's home may itself be a work tree.
        let ignore = home.root().join(".gitignore");
        if !ignore.exists() {
            files::replace(&ignore, b"*\n")?;
        }
        files::create_folder(&home.logs())
    }
}

/// Whether text that `init` wrote runs the hook of `client`, as a shell line or a plugin.
fn names(text: &str, client: Client) -> bool {
    text.contains(&format!("{OWN_WORDS}{client}"))
        || plugin_command(text).is_some_and(|words| words.iter().any(|word| word == client.name()))
}

/// Has the journal know a project that has been moved to `here` by the files that are as it wrote them.
pub(super) fn follow_move(journal: &mut Journal, here: &Path) {
    let moved = journal.files.iter().filter_map(|(path, written)| {
        let gone = written.projects.iter().find(|project| path.starts_with(project) && !project.exists())?;
        let now = here.join(path.strip_prefix(gone).ok()?);
        let is_same = read_text(&now).is_ok_and(|file| file.text == written.after);
        (is_same && !journal.files.contains_key(&now)).then(|| (path.clone(), now))
    });
    for (path, now) in moved.collect::<Vec<_>>() {
        if let Some(mut written) = journal.files.remove(&path) {
            written.projects = [here.to_owned()].into();
            journal.folders.extend(now.ancestors().skip(1).take_while(|it| *it != here).map(Path::to_owned));
            journal.files.insert(now, written);
        }
    }
}

/// From a file that the journal does not know, such as one that a teammate committed.
fn remove_hooks(path: &Path, plan: &mut Plan) -> Result<(), InstallError> {
    if plugin_command(&plan.text(path)?).is_some() {
        return plan.restore(path, None);
    }
    let mut file = plan.settings(path)?;
    let before = file.value.clone();
    if let Some(events) = file.value.get_mut("hooks").and_then(Value::as_object_mut) {
        events.retain(|_, groups| {
            let Some(groups) = groups.as_array_mut().filter(|groups| !groups.is_empty()) else { return true };
            super::hooks::remove_ours(groups);
            !groups.is_empty()
        });
    }
    if file.value == before { Ok(()) } else { plan.restore(path, Some(file.text()?.into_bytes())) }
}

/// Those that this user's doors have written in work trees. The ones at `here` count even if the
/// project has been moved since.
fn logs_in_projects(home: &Home, here: &Path) -> Result<Vec<(PathBuf, PathBuf)>, FileError> {
    let mut roots = home.log_roots().all()?;
    let local = log::Logs { roots: vec![here.join(PROJECT_LOG_ROOT)], project: None };
    if local.sessions().unwrap_or_default().iter().any(|place| log::is_own(place, home)) {
        roots.extend(local.roots);
    }
    roots.sort();
    roots.dedup();
    let is_in_project = |root: &PathBuf| {
        root.ends_with(PROJECT_LOG_ROOT)
            && !root.starts_with(home.root())
            && root.symlink_metadata().is_ok_and(|meta| meta.is_dir())
    };
    let with_destination = |root: PathBuf| {
        let project = Project::around(root.ancestors().nth(2)?, home);
        project.identity.remember(home).ok()?;
        Some((root, project.logs_in_home(home)))
    };
    Ok(roots.into_iter().filter(is_in_project).filter_map(with_destination).collect())
}

/// The logs kept themselves from git's sight, and so must the link.
fn ignore_link(link: &Path) -> Result<(), FileError> {
    let (file, name) = (link.with_file_name(".gitignore"), link.file_name().unwrap_or_default().display());
    let text = files::ordinary_text(&file).unwrap_or_else(|| "/.gitignore\n".to_owned());
    files::rewrite(&file, format!("{}\n/{name}\n", text.trim_end()).as_bytes())
}
