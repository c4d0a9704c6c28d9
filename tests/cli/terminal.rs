//! A command in a real pseudo-terminal.

use std::io::{Read as _, Write as _};
use std::process::{Child, Command};
use std::sync::{Arc, Mutex};

use pty_process::blocking::Pty;

use crate::rig::eventually;

pub struct Terminal {
    pub child: Child,
    pty: Arc<Pty>,
    screen: Arc<Mutex<Vec<u8>>>,
    /// How much of the screen has been waited for.
    read: usize,
}

impl Terminal {
    /// Starts `command` with the terminal as its three streams and its controlling terminal.
    pub fn start(command: &Command) -> Self {
        Self::start_with(command, |on_terminal| on_terminal)
    }

    /// As [`Terminal::start`], after `adjust` has redirected some of its streams.
    pub fn start_with(
        command: &Command,
        adjust: impl FnOnce(pty_process::blocking::Command) -> pty_process::blocking::Command,
    ) -> Self {
        // A test run in the background, or under `nohup`, ignores these signals, and its children would too.
        for signal in [signal_hook::consts::SIGINT, signal_hook::consts::SIGHUP] {
            signal_hook::flag::register_conditional_default(signal, Arc::new(true.into())).unwrap();
        }
        let (pty, pts) = pty_process::blocking::open().unwrap();
        pty.resize(pty_process::Size::new(50, 120)).unwrap();
        let on_terminal = pty_process::blocking::Command::new(command.get_program())
            .args(command.get_args())
            .current_dir(command.get_current_dir().unwrap())
            .env_clear()
            .env("TERM", "xterm")
            .envs(command.get_envs().filter_map(|(name, value)| Some((name, value?))));
        let child = adjust(on_terminal).spawn(pts).unwrap();
        let (pty, screen) = (Arc::new(pty), Arc::new(Mutex::new(Vec::new())));
        let (from, to) = (Arc::clone(&pty), Arc::clone(&screen));
        std::thread::spawn(move || {
            let mut bytes = [0; 4096];
            while let Ok(length @ 1..) = (&*from).read(&mut bytes) {
                to.lock().unwrap().extend(&bytes[..length]);
            }
        });
        Self { child, pty, screen, read: 0 }
    }

    pub fn press(&mut self, keys: &str) {
        (&*self.pty).write_all(keys.as_bytes()).unwrap();
    }

    /// Waits for `words`, and returns all that was shown since the last wait.
    #[track_caller]
    pub fn shows(&mut self, words: &str) -> String {
        let shown = eventually(words, || {
            let fresh = String::from_utf8_lossy(&self.screen.lock().unwrap()[self.read..]).into_owned();
            Some(fresh[..fresh.find(words)? + words.len()].to_owned())
        });
        self.read += shown.len();
        shown
    }

    /// Types a line once the program has turned echo off, since that discards earlier input.
    pub fn type_secret(&mut self, secret: &str) {
        let echoes = || {
            rustix::termios::tcgetattr(&*self.pty)
                .unwrap()
                .local_modes
                .contains(rustix::termios::LocalModes::ECHO)
        };
        eventually("echo to go off", || (!echoes()).then_some(()));
        self.press(&format!("{secret}\n"));
    }

    /// Waits until no process has the terminal open. Its reader then lets go of it.
    #[cfg(target_os = "linux")]
    pub fn wait_until_deserted(&self) {
        eventually("every process to leave the terminal", || {
            (Arc::strong_count(&self.pty) == 1).then_some(())
        });
    }

    pub fn exit_code(&mut self) -> Option<i32> {
        eventually("the command to end", || self.child.try_wait().unwrap()).code()
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
