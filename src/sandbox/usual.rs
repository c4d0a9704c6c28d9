//! The sandbox of a project's commands: the usual one, and what the config adds to it.

use std::path::{Path, PathBuf};

use super::{Access, Network, Sandbox, SandboxError};
use crate::core::config::{Reach, Setup};
use crate::core::util::paths;

impl Sandbox {
    /// The project is writable, and the config's `sandbox` section applies.
    pub fn for_project(setup: &Setup) -> Result<Self, SandboxError> {
        Self::with_settings(setup, |sandbox| {
            sandbox.project(&setup.places.project, &setup.cwd)?.open_linked_trees(&setup.places.project)
        })
    }

    /// For a client's commands, which share the temporary folders with its other tools. A client that was
    /// started outside any project can write to the `repository` that it works in.
    pub fn for_conversation(setup: &Setup, repository: Option<&Path>) -> Result<Self, SandboxError> {
        let mut sandbox = match (setup.places.has_project(), repository) {
            (true, _) => Self::for_project(setup),
            (false, Some(root)) => {
                Self::with_settings(setup, |sandbox| sandbox.project(root, root)?.open_linked_trees(root))
            }
            (false, None) => Self::with_settings(setup, |_| Ok(())),
        }?;
        sandbox.share_temporary().takes_commands = true;
        Ok(sandbox)
    }

    fn with_settings(
        setup: &Setup,
        open_project: impl FnOnce(&mut Self) -> Result<(), SandboxError>,
    ) -> Result<Self, SandboxError> {
        let (saved, mut sandbox) = (&setup.config.sandbox, Self::new(setup)?);
        sandbox.network = match (saved.network, saved.allow_hosts.is_empty()) {
            (Some(Reach::Open), _) => Network::Open,
            (Some(Reach::Brokered) | None, _) => Network::Brokered(saved.allow_hosts.clone()),
            (Some(Reach::None), true) => Network::None,
            (Some(Reach::None), false) => Network::Hosts(saved.allow_hosts.clone()),
        };
        sandbox.shows_ports = true;
        sandbox.keep_caches_in(setup.home.caches().join(setup.project.key()));
        open_project(&mut sandbox)?;
        sandbox.name_stores();
        // One config serves many projects and machines, so a path that is not here is passed over.
        let present = |texts: &[String]| -> Vec<PathBuf> {
            let paths = texts.iter().map(|text| sandbox.saved_path(text));
            paths.filter(|path| path.exists() && !sandbox.is_sealed(path)).collect()
        };
        let (read, written) = (present(&saved.allow_read), present(&saved.allow_write));
        read.iter().try_for_each(|path| sandbox.allow_read(path).map(drop))?;
        written.iter().try_for_each(|path| sandbox.allow_write(path).map(drop))?;
        sandbox.freeze_started(setup);
        sandbox.allow_variables(&saved.allow_env)?;
        Ok(sandbox)
    }

    /// A path as a config gives it.
    pub(super) fn saved_path(&self, text: &str) -> PathBuf {
        self.places.touch(text, &self.places.project, paths::Access::Read).named
    }

    /// Makes the temporary folders the real ones, and writable. A home folder, a toolchain or a secret in
    /// one stays as it would be anywhere else, and so does a socket that a program outside listens on.
    pub fn share_temporary(&mut self) -> &mut Self {
        let named =
            |variable| std::env::var_os(variable).map(PathBuf::from).filter(|path| path.is_absolute());
        // The runtime folder holds units that systemd obeys.
        let others = [Some(self.places.user_home.clone()), Some("/".into()), named("XDG_RUNTIME_DIR")];
        let is_temporary = |path: &PathBuf| {
            let real = paths::real(path);
            !others.iter().flatten().any(|other| paths::real(other) == real) && !self.is_key(path)
        };
        let usual = ["/tmp", "/var/tmp"].map(Path::new).map(Path::to_owned);
        for folder in usual.into_iter().chain(named("TMPDIR")).filter(is_temporary).collect::<Vec<_>>() {
            // Git would obey a repository here from every temporary folder.
            if !folder.join(".git").exists() && folder != self.places.project {
                self.freeze(folder.join(".git"));
            }
            self.add(folder, Access::Shared);
        }
        self
    }
}
