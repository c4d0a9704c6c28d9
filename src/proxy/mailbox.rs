//! A channel from any thread into a poll loop: its receiving end is a file that can be watched.

use std::io::{self, Read as _, Write as _};
use std::os::fd::{AsFd as _, BorrowedFd};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, mpsc};

use crate::core::process;

/// It is not bounded: a sender that could outrun the loop puts a permit in what it sends.
pub fn channel<T>() -> io::Result<(Sender<T>, Mailbox<T>)> {
    let (clapper, striker) = io::pipe()?;
    process::set_blocking(&clapper, false)?;
    let bell = Arc::new(Bell { clapper, striker, is_ringing: AtomicBool::new(false) });
    let (sender, receiver) = mpsc::channel();
    Ok((Sender { letters: sender, bell: Arc::clone(&bell) }, Mailbox { letters: receiver, bell }))
}

/// Both ends live as long as any user of either, so that ringing neither fails nor waits.
struct Bell {
    clapper: io::PipeReader,
    striker: io::PipeWriter,
    is_ringing: AtomicBool,
}

pub struct Sender<T> {
    letters: mpsc::Sender<T>,
    bell: Arc<Bell>,
}

impl<T> Clone for Sender<T> {
    fn clone(&self) -> Self {
        Self { letters: self.letters.clone(), bell: Arc::clone(&self.bell) }
    }
}

impl<T> Sender<T> {
    /// Gives the letter back if the mailbox is gone.
    pub fn send(&self, letter: T) -> Result<(), T> {
        self.letters.send(letter).map_err(|returned| returned.0)?;
        if !self.bell.is_ringing.swap(true, Ordering::SeqCst) {
            let _ = (&self.bell.striker).write(&[0]);
        }
        Ok(())
    }
}

pub struct Mailbox<T> {
    letters: mpsc::Receiver<T>,
    bell: Arc<Bell>,
}

impl<T> Mailbox<T> {
    /// Readable when something has been sent since [`Mailbox::clear`].
    pub fn watched(&self) -> BorrowedFd<'_> {
        self.bell.clapper.as_fd()
    }

    /// Silences the bell. Call [`Mailbox::next`] afterwards, until nothing is left.
    pub fn clear(&self) {
        let _ = (&self.bell.clapper).read(&mut [0; 8]);
        self.bell.is_ringing.swap(false, Ordering::SeqCst);
    }

    /// Whether something has been sent since [`Mailbox::clear`].
    pub fn is_ringing(&self) -> bool {
        self.bell.is_ringing.load(Ordering::SeqCst)
    }

    pub fn next(&self) -> Option<T> {
        self.letters.try_recv().ok()
    }
}
