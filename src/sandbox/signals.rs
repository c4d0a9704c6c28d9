//! The signals that a process passes on to the confined command that it stands for.

use std::io;

use signal_hook::consts::{SIGCONT, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGTSTP, SIGUSR1, SIGUSR2, SIGWINCH};
use signal_hook::iterator::SignalsInfo;
use signal_hook::iterator::exfiltrator::WithRawSiginfo;

const PASSED_ON: [i32; 9] = [SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGTSTP, SIGCONT, SIGWINCH];

/// From now on they wait to be passed on.
pub fn catch_signals() -> io::Result<SignalsInfo<WithRawSiginfo>> {
    SignalsInfo::new(PASSED_ON.into_iter().filter(|signal| !super::system::is_ignored(*signal)))
}
