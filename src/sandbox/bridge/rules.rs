//! Which rules a door inside a sandbox gets, whatever config it names.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::core::config::{ConfigError, Setup};
use crate::core::util::paths;

/// The sandbox's own rules, and those that the operator named for a door inside it.
pub struct Setups {
    pub own: Setup,
    pub named: Vec<Setup>,
}

impl From<Setup> for Setups {
    fn from(own: Setup) -> Self {
        Self { own, named: Vec::new() }
    }
}

impl Setups {
    /// Takes in each config that the command line gives to a door. One that does not load is left for its
    /// door to refuse. An agent's settings do not count: a cloned repository can bring those, and a config
    /// can have a command run outside.
    pub fn for_command(own: Setup, command: &Command) -> Self {
        Self::with_named(own, &configs_in(command))
    }

    pub(super) fn with_named(own: Setup, paths: &[PathBuf]) -> Self {
        let mut project = own.project.clone();
        (project.root, project.cwd) = (own.places.project.clone(), own.cwd.clone());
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

/// What follows `--config` after `guard`, in a command's arguments or, for a shell, in its text.
fn configs_in(command: &Command) -> Vec<PathBuf> {
    let is_shell = command.get_program().as_encoded_bytes().ends_with(b"sh");
    let words =
        |text: &str| is_shell.then(|| shlex::split(text)).flatten().unwrap_or_else(|| vec![text.to_owned()]);
    let words = command.get_args().filter_map(OsStr::to_str).flat_map(words);
    let words: Vec<_> = words.skip_while(|word| word != "guard").collect();
    let joined = words.iter().filter_map(|word| word.strip_prefix("--config="));
    let apart = words
        .iter()
        .zip(words.iter().skip(1))
        .filter(|(flag, _)| ["-c", "--config"].contains(&flag.as_str()));
    apart.map(|(_, file)| file.as_str()).chain(joined).map(|file| file.trim_end_matches(';').into()).collect()
}
