//! The user's own files, variables and programs. What a sandbox could have written is never among them, or an
//! agent could have a credential sent to its own host, or have its own program run outside.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::io::Read as _;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::OnceLock;
use std::time::{Duration, Instant};

use crate::core::config::{BaseUrl, CredentialConfig, Enclosure, Service, Setup};
use crate::core::util::document::Document;
use crate::core::util::paths::layout::Access;
use crate::core::util::paths::{self, Places};
use crate::core::util::process::{self, Group};

/// Time to unlock a keyring.
pub(super) const PATIENCE: Duration = Duration::from_secs(60);
const MAX_PRINTED: u64 = 64 << 10;

pub struct User {
    pub(super) places: Places,
    pub(super) variables: BTreeMap<String, String>,
    pub(super) credentials: BTreeMap<BaseUrl, CredentialConfig>,
    pub(super) services: BTreeMap<BaseUrl, Service>,
    /// A task's workers may install packages, and are lent no other login.
    pub(super) is_for_task: bool,
    pub(super) enclosure: OnceLock<Enclosure>,
}

impl User {
    pub fn of(setup: &Setup) -> Self {
        let text =
            |(name, value): (OsString, OsString)| name.into_string().ok().zip(value.into_string().ok());
        Self {
            places: setup.places.clone(),
            variables: std::env::vars_os().filter_map(text).collect(),
            credentials: setup.config.credentials.clone(),
            services: setup.config.services.clone(),
            is_for_task: setup.config.task_scope.is_some(),
            enclosure: OnceLock::new(),
        }
    }

    /// One that is blank counts as unset.
    pub fn variable(&self, name: &str) -> Option<&str> {
        self.variables.get(name).map(|value| value.trim()).filter(|value| !value.is_empty())
    }

    pub(super) fn first_variable(&self, names: &[&str]) -> Option<&str> {
        names.iter().find_map(|name| self.variable(name))
    }

    /// The file or folder that a variable names.
    pub fn path(&self, name: &str) -> Option<PathBuf> {
        std::path::absolute(self.variable(name)?).ok()
    }

    /// A path as a settings file gives it, from the home folder.
    pub(super) fn at_home(&self, path: &str) -> PathBuf {
        self.places.user_home.join(path.strip_prefix("~/").unwrap_or(path))
    }

    pub(super) fn settings_folder(&self) -> PathBuf {
        self.path("XDG_CONFIG_HOME").unwrap_or_else(|| self.at_home(".config"))
    }

    /// Empty if it cannot be read.
    pub(super) fn read(&self, path: &Path) -> String {
        Document::text_if_ordinary(path).filter(|_| !self.may_be_planted(path)).unwrap_or_default()
    }

    fn may_be_planted(&self, path: &Path) -> bool {
        [paths::normal(path), paths::real(path)].iter().any(|path| {
            let access = self.enclosure.get().map(|enclosure| enclosure.layout.access(path));
            path.starts_with(&self.places.project) || matches!(access, Some(Access::Write | Access::Shared))
        })
    }

    /// The first path in a command line that a sandbox could have written.
    pub(super) fn planted_in<'w>(&self, line: &'w str) -> Option<&'w str> {
        let words = line.split(|c: char| c.is_whitespace() || "!\"'=;|&<>()".contains(c));
        let mut paths = words.filter(|word| word.contains('/'));
        paths.find(|word| self.may_be_planted(&self.at_home(word.strip_prefix("$HOME/").unwrap_or(word))))
    }

    /// Where programs are looked for.
    pub(super) fn search(&self) -> Option<OsString> {
        self.enclosure.get()?;
        let folders = std::env::split_paths(self.variable("PATH").unwrap_or("/usr/bin:/bin"));
        std::env::join_paths(folders.filter(|it| it.is_absolute() && !self.may_be_planted(it))).ok()
    }

    /// What a program prints. Its complaints are dropped, since they may quote a secret.
    pub(super) fn printed(&self, words: &[String]) -> Result<String, String> {
        let (program, arguments) = words.split_first().ok_or("it has no command")?;
        if let Some(path) = words.iter().find_map(|word| self.planted_in(word)) {
            return Err(format!(
                "its command names {path}, which the sandbox can write to; move that elsewhere"
            ));
        }
        let mut command =
            Command::new(if program.contains('/') { self.at_home(program) } else { program.into() });
        command.args(arguments).current_dir(&self.places.user_home).env_clear();
        // A client may blank the way to the user's keyring, which a program finds by itself if it is unset.
        command.envs(self.variables.iter().filter(|(_, value)| !value.is_empty()));
        command.env("PATH", self.search().ok_or("the sandbox has not started")?);
        command.env("GLAB_CHECK_UPDATE", "false").env("GH_NO_UPDATE_NOTIFIER", "1");
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::null());
        let mut group =
            Group::spawn(&mut command).map_err(|error| format!("`{program}` cannot be run: {error}"))?;
        let (output, deadline) = (group.child.stdout.take(), Instant::now() + PATIENCE);
        while group.status().is_none() && Instant::now() < deadline {
            std::thread::sleep(Duration::from_millis(2));
        }
        let status = group.status().ok_or_else(|| format!("`{program}` did not answer in time"))?;
        let mut printed = Vec::new();
        if let Some(output) = output {
            // A daemon that it started may keep the pipe open.
            let _ = process::set_blocking(&output, false)
                .and_then(|_| output.take(MAX_PRINTED).read_to_end(&mut printed));
        }
        match String::from_utf8_lossy(&printed).trim() {
            _ if !status.success() => {
                Err(format!("`{program}` {}; sign in again, outside", process::describe(status)))
            }
            "" => Err(format!("`{program}` printed nothing; sign in again, outside")),
            secret => Ok(secret.to_owned()),
        }
    }

    /// The name and password that `.netrc` has for a host. Its `default` entry is for no host in particular.
    pub(super) fn netrc(&self, host: &str) -> Option<(String, String)> {
        let text = self.read(&self.path("NETRC").unwrap_or_else(|| self.at_home(".netrc")));
        in_netrc(&text, host)
    }
}

pub fn in_netrc(text: &str, host: &str) -> Option<(String, String)> {
    let lines = text.lines().filter(|line| !line.trim_start().starts_with('#'));
    let mut words = lines.flat_map(str::split_whitespace).map(|word| word.trim_matches('"'));
    let (mut is_wanted, mut name) = (false, "");
    let mut password = None;
    while let Some(word) = words.next() {
        match word {
            "machine" | "default" if is_wanted => break,
            "machine" => is_wanted = words.next()?.eq_ignore_ascii_case(host),
            "login" => name = words.next().filter(|_| is_wanted).unwrap_or(name),
            "password" => password = words.next().filter(|_| is_wanted).or(password),
            _ => {}
        }
    }
    Some((name.to_owned(), password?.to_owned()))
}
