//! A real agent at a terminal, where it asks its user. tmux draws the screen.

use std::path::PathBuf;
use std::process::Command;

use crate::rig::Ran;

pub struct Screen {
    socket: PathBuf,
}

impl Screen {
    /// `tmux` has the folder and the variables for the agent, and `words` start it.
    pub fn start(mut tmux: Command, socket: PathBuf, words: &[&str]) -> Self {
        tmux.env("LANG", "C.UTF-8").arg("-S").arg(&socket).args(["-f", "/dev/null", "new-session", "-d"]);
        tmux.args(["-x", "220", "-y", "50", "timeout", "--foreground", "400"]).args(words);
        assert!(tmux.status().expect("this test needs tmux: run .ci/debian").success());
        Self { socket }
    }

    fn tmux(&self, words: &[&str]) -> Ran {
        Ran::of(Command::new("tmux").arg("-S").arg(&self.socket).args(words), "")
    }

    pub fn text(&self) -> String {
        self.tmux(&["capture-pane", "-p"]).ok()
    }

    pub fn press(&self, key: &str) {
        self.tmux(&["send-keys", key]).ok();
    }
}

impl Drop for Screen {
    fn drop(&mut self) {
        self.tmux(&["kill-server"]);
    }
}
