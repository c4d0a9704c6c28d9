//! The client's terminal, while a command has one of its own. Keys go in as they are typed, and the inner
//! terminal makes lines and signals of them.

use std::fs::File;
use std::io;
use std::os::fd::{BorrowedFd, OwnedFd};
use std::sync::Arc;

use rustix::termios::{self, OptionalActions, Termios};

/// Dropping it gives the outer terminal its modes back.
pub struct Terminal {
    outer: Arc<File>,
    inner: Arc<File>,
    modes: Termios,
}

impl Terminal {
    pub fn join(outer: BorrowedFd, inner: &OwnedFd, is_typed_at: bool) -> io::Result<Self> {
        let (outer, inner) = (File::from(outer.try_clone_to_owned()?), File::from(inner.try_clone()?));
        let modes = termios::tcgetattr(&outer)?;
        let mut raw = modes.clone();
        match is_typed_at {
            true => raw.make_raw(),
            false => raw.output_modes -= termios::OutputModes::OPOST,
        }
        termios::tcsetattr(&outer, OptionalActions::Now, &raw)?;
        let terminal = Self { outer: outer.into(), inner: inner.into(), modes };
        if is_typed_at {
            let inner = Arc::clone(&terminal.inner);
            std::thread::Builder::new().spawn(move || io::copy(&mut io::stdin().lock(), &mut &*inner))?;
        }
        Ok(terminal)
    }

    /// Gives the inner terminal the outer one's size, whenever it is called.
    pub fn resizer(&self) -> impl Fn() + Send + use<> {
        let (outer, inner) = (Arc::clone(&self.outer), Arc::clone(&self.inner));
        move || {
            let _ = termios::tcgetwinsize(&outer).and_then(|size| termios::tcsetwinsize(&inner, size));
        }
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        let _ = termios::tcsetattr(&self.outer, OptionalActions::Drain, &self.modes);
    }
}
