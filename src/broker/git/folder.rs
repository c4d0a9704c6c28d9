//! A remote that is a folder on this machine, and that the sandbox cannot write to or cannot see.
//!
//! The threat: git's server runs a repository's hooks and obeys its config, and here it runs outside. The
//! project's own remotes are frozen inside, so what they name is the user's. Any other folder could have
//! been written by an earlier sandbox, so nothing that it names is run.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use super::job::{Ended, Service};
use super::programs::Caller;
use super::{Fault, Stop};
use crate::core::util::git::Git;
use crate::core::util::paths::layout::Access;
use crate::core::util::remote::Address;
use crate::core::util::{files, paths};

/// What keeps the server from starting a program that the config names, beside what [`Git`] always sets.
const INERT: [(&str, &str); 4] = [
    ("core.alternateRefsCommand", "true"),
    ("receive.denyCurrentBranch", "refuse"),
    ("receive.autogc", "false"),
    ("maintenance.auto", "false"),
];

/// The git folder that git's servers would take `path` for.
pub fn repository(path: &Path) -> Option<PathBuf> {
    let with = |ending: &str| {
        PathBuf::from([path.components().as_path().as_os_str(), ending.as_ref()].join(OsStr::new("")))
    };
    let found = ["/.git", "", ".git/.git", ".git"]
        .map(with)
        .into_iter()
        .find(|it| it.is_file() || it.join("HEAD").is_file())?;
    let found = paths::real(&found);
    if found.is_file() { crate::core::util::repository::shared_folder(&found) } else { Some(found) }
}

impl Caller<'_> {
    pub fn folder(&self, named: &OsStr, service: Service) -> Result<Ended, Stop> {
        self.door.check_running()?;
        let path = paths::real(&self.folder.join(named));
        let own = repository(&path).filter(|own| !self.enclosure.layout.access(own).hides());
        let is_projects = own.as_ref().is_some_and(|own| self.server.folders.contains(own));
        let Some(own) = own.filter(|_| is_projects || service == Service::Push) else {
            let errors = format!("fatal: '{}' does not appear to be a git repository\n", named.display());
            return Ok(Ended { code: 128, errors: errors.into(), ..Ended::default() });
        };
        if !matches!(self.enclosure.layout.access(&own), Access::Read | Access::Empty) {
            return Err(Fault::Unsupported(
                "serving a repository outside that the sandbox can write to".into(),
            )
            .into());
        }
        let hooks = files::list(&own.join("hooks"))?;
        if !is_projects && hooks.iter().any(|hook| hook.extension().is_none_or(|end| end != "sample")) {
            let what = "running the hooks of a repository that is not one of the project's remotes; \
                        end the command with `# outside-sandbox`";
            return Err(Fault::Unsupported(what.into()).into());
        }
        let server = if service == Service::Push { "receive-pack" } else { "upload-pack" };
        let command = || {
            let git = Git::users("/".as_ref()).search(&self.enclosure.safe_search());
            let mut git = match is_projects {
                true => self.program("git"),
                false => INERT.iter().fold(git, |git, (key, value)| git.set(key, value)).into_command(),
            };
            git.arg(server).arg(&own);
            git
        };
        Ok(self.connect(&Address::Folder(path), service, &command)?)
    }
}
