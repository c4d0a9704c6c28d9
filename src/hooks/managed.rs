//! Hooks that `init --system` has put in a client's managed settings, which only an administrator can change.

use std::os::unix::fs::MetadataExt as _;
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::Client;
use super::files::{PLUGIN_FILE, has_hooks};
use crate::core::home::account::Account;
use crate::core::home::{Home, NoHome, SYSTEM};
use crate::core::util::files;
use crate::core::util::lineage::Process;

/// How long it is remembered that a client runs them. One that runs for longer is noted again.
const REMEMBERED_FOR: Duration = Duration::from_hours(7 * 24);

/// Where a client looks for an administrator's settings, if it takes hooks from there.
pub fn folder(client: Client) -> Option<PathBuf> {
    let (linux, mac) = match client {
        Client::ClaudeCode => ("claude-code", Some("ClaudeCode")),
        Client::Codex => ("codex", None),
        Client::Gemini => ("gemini-cli", Some("GeminiCli")),
        Client::Opencode => ("opencode", Some("opencode")),
        Client::Cursor => ("cursor", Some("Cursor")),
        Client::Copilot => ("github-copilot", None),
        Client::VsCode => return None,
    };
    Some(match mac.filter(|_| cfg!(target_os = "macos")) {
        Some(name) => Path::new("/Library/Application Support").join(name),
        None => Path::new("/etc").join(linux),
    })
}

/// The file there that the hooks go in.
pub fn file(client: Client) -> Option<PathBuf> {
    Some(folder(client)?.join(match client {
        // Of these files, the last by name prevails.
        Client::ClaudeCode => "managed-settings.d/zz-lodestar.json",
        Client::Codex => "requirements.toml",
        Client::Gemini => "settings.json",
        Client::Opencode => PLUGIN_FILE,
        Client::Cursor | Client::VsCode => "hooks.json",
        Client::Copilot => "policy.d/lodestar.json",
    }))
}

/// That file, if the hooks are in it.
pub fn installed(client: Client) -> Option<PathBuf> {
    file(client).filter(|file| has_hooks(file))
}

/// The machine's folder, which is laid out as a user's is. It has the scripts, and what `init` changed.
pub fn site() -> Home {
    Home::new(SYSTEM.as_ref(), "/".as_ref())
}

/// Lodestar's folder for these hooks: the one in the account's own home, since settings can give a hook any
/// variable. `HOME` still says what `~` stands for, and serves for an account that has no home.
pub fn home() -> Result<Home, NoHome> {
    let is_own = |folder: &PathBuf| {
        folder.metadata().is_ok_and(|meta| meta.uid() == rustix::process::geteuid().as_raw())
    };
    let named = std::env::home_dir().filter(|path| path.is_absolute());
    let own = Account::current().map(|account| account.home).filter(is_own).or(named.clone());
    let own = own.ok_or(NoHome::Unset)?;
    Ok(Home::new(&own.join(".lodestar"), &named.unwrap_or(own)))
}

/// The note that a running client has called a managed hook. Any other hook of Lodestar's then stands back.
/// The settings alone would not do, since a client may have been started so as to skip them.
pub(super) struct Sign(PathBuf);

impl Sign {
    /// Where the client's process cannot be told, its group and its conversation stand for it.
    pub fn of(client: Client, process: Option<Process>, conversation: &str) -> Option<Self> {
        let which = match process {
            Some(Process { pid, started }) => format!("{pid}-{started}"),
            None => format!("{}-{conversation}", rustix::process::getpgrp().as_raw_nonzero()),
        };
        Some(Self(home().ok()?.managed_client(&format!("{client} {which}"))))
    }

    pub fn is_left(&self) -> bool {
        self.0.exists()
    }

    /// If it cannot be left, both hooks judge each call.
    pub fn leave(&self) {
        let Some(folder) = self.0.parent().filter(|_| !self.is_left()) else { return };
        let age = |path: &Path| path.metadata().ok()?.modified().ok()?.elapsed().ok();
        let others = files::list(folder).unwrap_or_default();
        others
            .iter()
            .filter(|path| age(path) > Some(REMEMBERED_FOR))
            .for_each(|path| drop(files::remove(path)));
        let _ = files::replace(&self.0, b"");
    }
}
