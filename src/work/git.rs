//! Running Git, either with nothing of anybody's configuration or as the user would.

use std::ffi::OsStr;
use std::io::{self, BufWriter, Write};
use std::path::Path;
use std::process::{Command, Stdio};

use super::WorkError;
use crate::core::task::ObjectId;

/// They tell Git how to reach and sign in to a remote, or where the user's settings are. Any other
/// `GIT_` variable could point it at another repository.
const USERS_VARIABLES: [&str; 5] =
    ["GIT_SSH", "GIT_ASKPASS", "GIT_SSL_", "GIT_CONFIG_", "GIT_TERMINAL_PROMPT"];

pub struct Git {
    command: Command,
    /// The subcommand, for an error.
    doing: String,
}

impl Git {
    /// In a repository of the controller's own.
    pub fn sealed(git_dir: &Path) -> Self {
        let mut command = Command::new("git");
        command.env_clear().envs(std::env::var_os("PATH").map(|path| ("PATH", path)));
        command.env("GIT_DIR", git_dir).env("GIT_CONFIG_GLOBAL", "/dev/null");
        command.envs(["GIT_CONFIG_NOSYSTEM", "GIT_ATTR_NOSYSTEM"].map(|name| (name, "1")));
        command.current_dir("/");
        Self::of(command)
    }

    /// With the user's settings, which say what is ignored and how to sign in, but not their hooks.
    pub fn users(folder: &Path) -> Self {
        let mut command = Command::new("git");
        for (name, _) in std::env::vars_os() {
            let text = name.to_string_lossy();
            if text.starts_with("GIT_") && !USERS_VARIABLES.iter().any(|own| text.starts_with(own)) {
                command.env_remove(&name);
            }
        }
        command.arg("-C").arg(folder);
        Self::of(command)
    }

    fn of(mut command: Command) -> Self {
        command.env("GIT_OPTIONAL_LOCKS", "0").env("GIT_NO_REPLACE_OBJECTS", "1");
        command.args(["-c", "core.hooksPath=/dev/null", "-c", "core.fsmonitor=false", "-c", "gc.auto=0"]);
        Self { command, doing: String::new() }
    }

    #[must_use]
    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.command.env(name, value);
        self
    }

    #[must_use]
    pub fn within(mut self, work_tree: &Path) -> Self {
        self.command.current_dir(work_tree);
        self.env("GIT_WORK_TREE", work_tree)
    }

    /// A setting, which must come before the subcommand.
    #[must_use]
    pub fn set(mut self, setting: &str) -> Self {
        self.command.args(["-c", setting]);
        self
    }

    /// The subcommand and its fixed options.
    #[must_use]
    pub fn words(mut self, words: &str) -> Self {
        words.split(' ').next().unwrap_or_default().clone_into(&mut self.doing);
        self.command.args(words.split(' '));
        self
    }

    #[must_use]
    pub fn arg(mut self, argument: impl AsRef<OsStr>) -> Self {
        self.command.arg(argument);
        self
    }

    pub fn bytes(self) -> Result<Vec<u8>, WorkError> {
        self.fed(&[0], |_| Ok(()))
    }

    /// What it prints, less the last line break.
    pub fn text(self) -> Result<String, WorkError> {
        Ok(String::from_utf8_lossy(&self.bytes()?).trim_end_matches('\n').to_owned())
    }

    /// For a question that Git answers "no" to by failing.
    pub fn answer(self) -> Option<String> {
        self.text().ok().filter(|text| !text.is_empty())
    }

    pub fn id(self) -> Result<ObjectId, WorkError> {
        let doing = self.doing.clone();
        self.text()?.parse().map_err(|said| WorkError::Git { doing, said })
    }

    /// Runs it on what `feed` writes. It must exit with one of `codes`.
    pub fn fed(
        mut self,
        codes: &[i32],
        feed: impl FnOnce(&mut dyn Write) -> io::Result<()> + Send,
    ) -> Result<Vec<u8>, WorkError> {
        let started =
            self.command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn();
        let mut child = started.map_err(WorkError::NoGit)?;
        let input = child.stdin.take().map(BufWriter::new);
        let (output, fed) = std::thread::scope(|scope| {
            let feeder = scope.spawn(move || {
                input.map_or(Ok(()), |mut input| feed(&mut input).and_then(|()| input.flush()))
            });
            (child.wait_with_output(), feeder.join().unwrap_or(Ok(())))
        });
        let output = output.map_err(WorkError::NoGit)?;
        let said = match fed {
            Err(error) if error.kind() != io::ErrorKind::BrokenPipe => error.to_string(),
            _ if output.status.code().is_some_and(|code| codes.contains(&code)) => return Ok(output.stdout),
            _ => String::from_utf8_lossy(&output.stderr).trim().to_owned(),
        };
        Err(WorkError::Git { doing: self.doing, said })
    }
}

/// The items of what `-z` makes Git print.
pub fn items(output: &[u8]) -> impl Iterator<Item = &[u8]> {
    output.split(|byte| *byte == 0).filter(|item| !item.is_empty())
}
