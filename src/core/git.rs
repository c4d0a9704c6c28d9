//! Questions to git about a repository that an agent can write to. None runs anything that it names.

use std::ffi::{OsStr, OsString};
use std::io::{Read as _, Seek as _};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

/// This process's `PATH`, less what an earlier run could have written to.
pub fn outside_of(root: &Path) -> OsString {
    let search = std::env::var_os("PATH").unwrap_or_default();
    let is_outside = |folder: &PathBuf| folder.is_absolute() && !folder.starts_with(root);
    std::env::join_paths(std::env::split_paths(&search).filter(is_outside).chain(["/usr/bin".into()]))
        .unwrap_or_default()
}

/// What git, looked for on `search`, prints in `tree`. Nothing, if it fails.
pub fn ask(tree: &Path, search: &OsStr, words: &[&str]) -> Vec<u8> {
    command(tree, search, words).output().map(|ran| ran.stdout).unwrap_or_default()
}

/// As [`ask`], but `None` if git cannot be started or has not ended by `deadline`.
pub fn ask_by(deadline: Instant, tree: &Path, search: &OsStr, words: &[&str]) -> Option<Vec<u8>> {
    let (mut output, mut printed) = (tempfile::tempfile().ok()?, Vec::new());
    let mut git = command(tree, search, words).stdout(output.try_clone().ok()?).spawn().ok()?;
    while git.try_wait().ok()?.is_none() {
        if Instant::now() > deadline {
            let _ = git.kill().and_then(|()| git.wait());
            return None;
        }
        std::thread::sleep(Duration::from_micros(200));
    }
    output.rewind().and_then(|()| output.read_to_end(&mut printed)).ok().map(|_| printed)
}

/// With no protocol allowed, a partial clone fetches nothing.
fn command(tree: &Path, search: &OsStr, words: &[&str]) -> Command {
    let mut git = Command::new("git");
    git.args(["-c", "core.fsmonitor=false"]).args(words).current_dir(tree);
    git.env("PATH", search).env("GIT_ALLOW_PROTOCOL", "").stdin(Stdio::null()).stderr(Stdio::null());
    git
}
