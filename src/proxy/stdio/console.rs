//! A door's own standard streams and signals.

use std::collections::VecDeque;
use std::io::{self, IsTerminal as _};
use std::os::fd::{AsFd as _, BorrowedFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::task::{Context, Poll};

use rustix::fs::{Mode, OFlags};
use signal_hook::consts::{SIGCHLD, SIGHUP, SIGINT, SIGTERM};

use crate::core::util::json::MAX_BYTES;
use crate::core::util::process;
use crate::proxy::driver::MAX_UNREAD_NOTES;
use crate::proxy::pipes::{Reader, Writer};
use crate::proxy::watched::{Until, Watched};

/// What a pipe that is ready for writing takes without waiting, on every system.
const SAFE_WRITE: usize = 512;

pub struct Console {
    pub input: Reader,
    pub output: Writer,
    /// Whether stdout was made not to block, which others who share it would not expect.
    restores_blocking: bool,
    /// Others write to stderr too, so it is left blocking and written a little at a time.
    stderr: Watched,
    notes: VecDeque<u8>,
    signals: Watched,
    told_to_stop: Arc<AtomicBool>,
}

impl Console {
    /// Unless it `heeds_interrupt`, SIGINT does nothing.
    pub fn take(heeds_interrupt: bool) -> io::Result<Self> {
        let (signals, bell) = UnixStream::pair()?;
        signals.set_nonblocking(true)?;
        let told_to_stop = Arc::default();
        for signal in [SIGTERM, SIGHUP].into_iter().chain(heeds_interrupt.then_some(SIGINT)) {
            signal_hook::flag::register(signal, Arc::clone(&told_to_stop))?;
        }
        for signal in [SIGINT, SIGTERM, SIGHUP, SIGCHLD] {
            signal_hook::low_level::pipe::register(signal, bell.try_clone()?)?;
        }
        Ok(Self {
            input: Reader::new(io::stdin().as_fd().try_clone_to_owned()?, MAX_BYTES),
            output: Writer::new(for_writing(io::stdout().as_fd())?),
            restores_blocking: !io::stdout().is_terminal() && process::set_blocking(io::stdout(), false)?,
            stderr: Watched::new(for_writing(io::stderr().as_fd())?),
            notes: VecDeque::new(),
            signals: Watched::new(signals),
            told_to_stop,
        })
    }

    /// Takes the signals that have come, and says whether any had.
    pub fn poll_signals(&mut self, context: &mut Context) -> bool {
        let has_come = self.signals.poll(Until::Readable, context).is_ready();
        if has_come {
            let _ = rustix::io::read(&self.signals, &mut [0; 64]);
        }
        has_come
    }

    pub fn is_told_to_stop(&self) -> bool {
        self.told_to_stop.load(Ordering::Relaxed)
    }

    pub fn note(&mut self, note: &str) {
        if self.notes.len() < MAX_UNREAD_NOTES {
            self.notes.extend(note.as_bytes());
        }
    }

    pub fn has_output(&self) -> bool {
        self.output.backlog() > 0 || !self.notes.is_empty()
    }

    /// Writes some of what waits, and says whether it could.
    pub fn poll_output(&mut self, context: &mut Context) -> bool {
        self.output.poll(context) | self.poll_notes(context)
    }

    fn poll_notes(&mut self, context: &mut Context) -> bool {
        if self.notes.is_empty() {
            return false;
        }
        let Poll::Ready(Ok(())) = self.stderr.poll(Until::Writable, context) else { return false };
        let (front, _) = self.notes.as_slices();
        match rustix::io::write(&self.stderr, front.split_at(front.len().min(SAFE_WRITE)).0) {
            Ok(count) => drop(self.notes.drain(..count)),
            Err(rustix::io::Errno::AGAIN | rustix::io::Errno::INTR) => {}
            Err(_) => self.notes.clear(),
        }
        if self.notes.is_empty() {
            self.stderr.unwatch();
        }
        true
    }
}

/// A terminal that is ready may take only a byte, and the user's shell needs it to block. So it is opened
/// afresh, where the user may do that.
fn for_writing(stream: BorrowedFd) -> io::Result<OwnedFd> {
    let flags = OFlags::WRONLY | OFlags::NONBLOCK | OFlags::NOCTTY | OFlags::CLOEXEC;
    let terminal =
        rustix::termios::ttyname(stream, []).and_then(|name| rustix::fs::open(name, flags, Mode::empty()));
    terminal.or_else(|_| stream.try_clone_to_owned())
}

impl Drop for Console {
    fn drop(&mut self) {
        if self.restores_blocking {
            let _ = process::set_blocking(io::stdout(), true);
        }
    }
}
