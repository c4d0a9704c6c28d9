//! The demo's folder. Nothing of the user's own home or environment is used.

use std::path::PathBuf;
use std::process::{Command, Output};

use crate::commands::CommandError;
use crate::core::config::PROJECT_LOG_ROOT;
use crate::core::home::Home;
use crate::core::log::{Logs, Place};
use crate::core::util::files::{self, At as _};
use crate::core::util::paths;

pub struct Stage {
    folder: tempfile::TempDir,
    pub binary: PathBuf,
    pub project: PathBuf,
    pub home: Home,
}

impl Stage {
    pub fn new() -> Result<Self, CommandError> {
        let folder = tempfile::Builder::new()
            .prefix("lodestar-demo-")
            .tempdir()
            .at("create a folder in", &std::env::temp_dir())?;
        let root = paths::real(folder.path());
        let (user, project) = (root.join("home"), root.join("greeter"));
        files::create_folder(&user)?;
        // This marks the project's root, so that nothing above the temporary folder is taken for it.
        files::create_folder(&project.join(".git"))?;
        Ok(Self {
            folder,
            binary: std::env::current_exe()?,
            project,
            home: Home::scratch(&user.join(".lodestar"), &user),
        })
    }

    pub fn write(&self, path: &str, text: &str) -> Result<(), CommandError> {
        Ok(files::replace(&self.project.join(path), text.as_bytes())?)
    }

    /// `lodestar` with the words of `line`, in the project.
    pub fn command(&self, line: &str) -> Command {
        let mut command = Command::new(&self.binary);
        command.args(line.split(' ')).current_dir(&self.project).env_clear().env("HOME", self.home.user());
        command
    }

    pub fn run(&self, line: &str) -> Result<Output, CommandError> {
        Ok(self.command(line).output().at("run", &self.binary)?)
    }

    /// What a command that must succeed prints, as JSON.
    pub fn json(&self, line: &str) -> Result<serde_json::Value, CommandError> {
        let output = self.run(&format!("{line} --json"))?;
        let failed = || {
            CommandError::failed(format_args!(
                "`lodestar {line}` failed: {}",
                String::from_utf8_lossy(&output.stderr)
            ))
        };
        serde_json::from_slice(&output.stdout).ok().filter(|_| output.status.success()).ok_or_else(failed)
    }

    pub fn session(&self) -> Result<Place, CommandError> {
        Ok(Logs { roots: vec![self.project.join(PROJECT_LOG_ROOT)], project: None }.session(None)?)
    }

    /// Leaves the folder in place, and returns a command that reads its log.
    pub fn keep(self) -> String {
        let _ = self.folder.keep();
        format!("LODESTAR_HOME={} lodestar log show", self.home.root().display())
    }
}
