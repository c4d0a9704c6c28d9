//! Which rules a door inside a sandbox gets, whatever config it names.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::core::config::{ConfigError, Project, Setup};
use crate::core::paths;
use crate::hooks::Client;
use crate::hooks::settings::{self, App};

/// The sandbox's own rules, and those that the operator named for a door inside it.
pub struct Rules {
    pub own: Setup,
    pub named: Vec<Setup>,
}

impl From<Setup> for Rules {
    fn from(own: Setup) -> Self {
        Self { own, named: Vec::new() }
    }
}

impl Rules {
    /// Takes in each config that the command line, or the agent's own settings, give to a door. Outside a
    /// sandbox those would be taken as they are, too. One that does not load is left for its door to refuse.
    pub fn for_command(own: Setup, command: &Command, client: Option<Client>) -> Self {
        let sources =
            client.map(|client| settings::sources(App::Agent(client), &own.places)).unwrap_or_default();
        let entries = sources.iter().flat_map(|source| source.read().unwrap_or_default());
        let of_servers = entries.filter_map(|entry| entry.proxy()?.config);
        let paths: Vec<_> = configs_in(command.get_args()).into_iter().chain(of_servers).collect();
        Self::with_named(own, &paths)
    }

    pub(super) fn with_named(own: Setup, paths: &[PathBuf]) -> Self {
        let project = Project::around(&own.cwd, &own.home);
        let project = Project { root: own.places.project.clone(), ..project };
        let load = |path: &PathBuf| Setup::named(own.home.clone(), project.clone(), path).ok();
        let named = paths.iter().filter_map(load).collect();
        Self { own, named }
    }

    pub(super) fn choose(&self, wanted: Option<&Path>) -> Result<Setup, ConfigError> {
        let real = wanted.map(|path| paths::real(&self.own.cwd.join(path)));
        let is_wanted = |setup: &&Setup| real.is_none() || setup.config_path().map(paths::real) == real;
        match ([&self.own].into_iter().chain(&self.named).find(is_wanted), wanted) {
            (None, Some(path)) => self.own.with_accepted(&paths::normal(&self.own.cwd.join(path))),
            (known, _) => known.unwrap_or(&self.own).reloaded(),
        }
    }
}

/// What follows `--config` after `guard`, in a command's arguments or in shell text among them.
fn configs_in<'a>(arguments: impl Iterator<Item = &'a OsStr>) -> Vec<PathBuf> {
    let words = |text: &str| {
        shlex::split(text).filter(|_| text.contains("guard ")).unwrap_or_else(|| vec![text.to_owned()])
    };
    let words: Vec<_> =
        arguments.filter_map(OsStr::to_str).flat_map(words).skip_while(|word| word != "guard").collect();
    let joined = words.iter().filter_map(|word| word.strip_prefix("--config="));
    let apart = words
        .iter()
        .zip(words.iter().skip(1))
        .filter(|(flag, _)| ["-c", "--config"].contains(&flag.as_str()));
    apart.map(|(_, file)| file.as_str()).chain(joined).map(|file| file.trim_end_matches(';').into()).collect()
}
