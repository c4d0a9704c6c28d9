//! Clearing up after a run however the controller ends, `kill -9` included.

use std::ffi::OsStr;
use std::io;
use std::os::unix::process::CommandExt as _;
use std::path::Path;
use std::process::{Child, Command, Stdio};

/// The workers' home goes first, since it has a copy of the user's sign-in.
const REMOVE: &str = r#"rm -rf -- "$1/home" "$1" || { chmod -R u+rwx -- "$1"; rm -rf -- "$1"; }"#;

/// A process that waits for this value to be dropped, or for this process to die, and then does its job.
pub struct Cleaner(Option<Child>);

impl Cleaner {
    pub fn running(command: impl IntoIterator<Item = impl AsRef<OsStr>>) -> io::Result<Self> {
        let mut waiter = Command::new("/bin/sh");
        waiter.args(["-c", r#"read -r _; exec "$@""#, "lodestar-cleaner"]).args(command).process_group(0);
        waiter.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
        waiter.spawn().map(Some).map(Self)
    }

    pub fn removing(run_folder: &Path) -> io::Result<Self> {
        Self::running(
            ["/bin/sh", "-c", REMOVE, "lodestar-cleaner"].map(Path::new).into_iter().chain([run_folder]),
        )
    }

    /// Has it start now, and does not wait for it.
    pub fn dismiss(&mut self) {
        if let Some(mut child) = self.0.take() {
            child.stdin = None;
            let _ = std::thread::Builder::new().spawn(move || child.wait());
        }
    }
}

impl Drop for Cleaner {
    fn drop(&mut self) {
        // Waiting closes its input first.
        let _ = self.0.as_mut().map(Child::wait);
    }
}
