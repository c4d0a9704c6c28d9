//! Lending the terminal and the signals to a confined command.

use std::fs::File;
use std::io;

use rustix::termios::{self, OptionalActions, Termios};
use signal_hook::consts::SIGHUP;
use signal_hook::iterator::SignalsInfo;
use signal_hook::iterator::exfiltrator::WithRawSiginfo;

use crate::sandbox::{self, Signaller};

/// This process outlasts every signal that the command could, and ends when the command does.
pub fn pass_signals_on(mut signals: SignalsInfo<WithRawSiginfo>, mut command: Signaller) -> io::Result<()> {
    std::thread::Builder::new().spawn(move || {
        // When a terminal closes, only the leader of its session is told.
        let is_news =
            |signal: &libc::siginfo_t| signal.si_signo == SIGHUP || !sandbox::is_from_terminal(signal);
        signals.forever().filter(is_news).for_each(|signal| command.send(signal.si_signo));
    })?;
    Ok(())
}

/// The terminal, as it was before the command had it.
pub struct Terminal(File, Termios);

impl Terminal {
    /// `None` unless this process is in its foreground.
    pub fn held() -> Option<Self> {
        let file = File::open("/dev/tty").ok()?;
        let modes = termios::tcgetattr(&file).ok()?;
        (termios::tcgetpgrp(&file).ok()? == rustix::process::getpgrp()).then_some(Self(file, modes))
    }

    /// A command that was killed had no chance to restore the modes.
    pub fn take_back(self, was_killed: bool) {
        let Ok(group) = termios::tcgetpgrp(&self.0) else { return };
        if rustix::process::test_kill_process_group(group).is_err() {
            sandbox::take_terminal(&self.0);
        }
        if was_killed && termios::tcgetpgrp(&self.0) == Ok(rustix::process::getpgrp()) {
            let _ = termios::tcsetattr(&self.0, OptionalActions::Now, &self.1);
        }
    }
}
