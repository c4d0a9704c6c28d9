//! The proxy's own standard streams and signals.

use std::collections::VecDeque;
use std::io::{self, IsTerminal as _, Read as _};
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::net::UnixStream;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use signal_hook::consts::{SIGCHLD, SIGHUP, SIGINT, SIGTERM};

use crate::core::json::MAX_BYTES;
use crate::core::process;
use crate::proxy::driver::MAX_UNREAD_NOTES;
use crate::proxy::pipes::{Reader, Writer};

/// What a pipe that is ready for writing takes without waiting, on every system.
const SAFE_WRITE: usize = 512;

pub struct Console {
    pub input: Reader,
    pub output: Writer,
    /// Whether stdout was made not to block, which others who share it would not expect.
    restores_blocking: bool,
    /// Stderr is often the user's terminal, so it is left blocking and written a little at a time.
    stderr: io::Stderr,
    notes: VecDeque<u8>,
    signals: UnixStream,
    told_to_stop: Arc<AtomicBool>,
}

impl Console {
    pub fn take() -> io::Result<Self> {
        let (signals, bell) = UnixStream::pair()?;
        signals.set_nonblocking(true)?;
        let told_to_stop = Arc::default();
        for signal in [SIGINT, SIGTERM, SIGHUP] {
            signal_hook::flag::register(signal, Arc::clone(&told_to_stop))?;
        }
        for signal in [SIGINT, SIGTERM, SIGHUP, SIGCHLD] {
            signal_hook::low_level::pipe::register(signal, bell.try_clone()?)?;
        }
        Ok(Self {
            input: Reader::new(io::stdin().as_fd().try_clone_to_owned()?, MAX_BYTES),
            output: Writer::new(io::stdout().as_fd().try_clone_to_owned()?),
            restores_blocking: !io::stdout().is_terminal() && process::set_blocking(io::stdout(), false)?,
            stderr: io::stderr(),
            notes: VecDeque::new(),
            signals,
            told_to_stop,
        })
    }

    pub fn signals(&self) -> BorrowedFd<'_> {
        self.signals.as_fd()
    }

    /// Takes the signals that have come. Any that are left only wake the loop again.
    pub fn clear_signals(&mut self) {
        let _ = self.signals.read(&mut [0; 64]);
    }

    pub fn is_told_to_stop(&self) -> bool {
        self.told_to_stop.load(Ordering::Relaxed)
    }

    pub fn note(&mut self, note: &str) {
        if self.notes.len() < MAX_UNREAD_NOTES {
            self.notes.extend(note.as_bytes());
        }
    }

    /// Stderr, while a note waits to be written.
    pub fn watched_notes(&self) -> Option<BorrowedFd<'_>> {
        (!self.notes.is_empty()).then(|| self.stderr.as_fd())
    }

    /// For when stderr is ready.
    pub fn write_notes(&mut self) {
        let (front, _) = self.notes.as_slices();
        match rustix::io::write(&self.stderr, front.split_at(front.len().min(SAFE_WRITE)).0) {
            Ok(count) => drop(self.notes.drain(..count)),
            Err(rustix::io::Errno::AGAIN | rustix::io::Errno::INTR) => {}
            Err(_) => self.notes.clear(),
        }
    }
}

impl Drop for Console {
    fn drop(&mut self) {
        if self.restores_blocking {
            let _ = process::set_blocking(io::stdout(), true);
        }
    }
}
