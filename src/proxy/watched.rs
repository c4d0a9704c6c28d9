//! Tells when a file is ready. The runtime hears only of changes, and the file may be one that blocks,
//! so whenever it may have been left ready, the kernel is asked.

use std::io;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::sync::Arc;
use std::task::{Context, Poll};

use rustix::event::{PollFd, PollFlags, Timespec};
use tokio::io::Interest;
use tokio::io::unix::AsyncFd;

pub struct Watched {
    file: Arc<OwnedFd>,
    watch: Option<AsyncFd<Arc<OwnedFd>>>,
    is_spent: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Until {
    Readable,
    Writable,
    /// Nobody is left to read it.
    Unread,
}

impl Watched {
    pub fn new(file: impl Into<OwnedFd>) -> Self {
        Self { file: Arc::new(file.into()), watch: None, is_spent: false }
    }

    /// It is certainly not ready now.
    pub fn mark_spent(&mut self) {
        self.is_spent = true;
    }

    /// A socket that is watched for room wakes the thread whenever its peer reads.
    pub fn unwatch(&mut self) {
        (self.watch, self.is_spent) = (None, false);
    }

    /// One file is watched either for reading or for the rest.
    pub fn poll(&mut self, until: Until, context: &mut Context) -> Poll<io::Result<()>> {
        loop {
            let has_changed = match self.has_changed(until, context) {
                Ok(has_changed) => has_changed,
                // An ordinary file cannot be watched, and is always ready.
                Err(_) if self.is_ready(until) => return Poll::Ready(Ok(())),
                Err(_) if until == Until::Unread => return Poll::Pending,
                Err(error) => return Poll::Ready(Err(error)),
            };
            let is_ready =
                if self.is_spent && until != Until::Unread { has_changed } else { self.is_ready(until) };
            self.is_spent = !is_ready && until != Until::Unread;
            if is_ready {
                return Poll::Ready(Ok(()));
            }
            if !has_changed {
                return Poll::Pending;
            }
        }
    }

    fn has_changed(&mut self, until: Until, context: &mut Context) -> io::Result<bool> {
        let interest = if until == Until::Readable { Interest::READABLE } else { Interest::WRITABLE };
        let watch = match &mut self.watch {
            Some(watch) => watch,
            // SAFETY: the watch shares the ownership of the file, which stays open and the same for as long.
            #[expect(unsafe_code, reason = "the runtime cannot tell that an `OwnedFd` is one")]
            none => {
                none.insert(unsafe { AsyncFd::register_with_interest(Arc::clone(&self.file), interest) }?)
            }
        };
        let change = if until == Until::Readable {
            watch.poll_read_ready(context)
        } else {
            watch.poll_write_ready(context)
        };
        Ok(change?.map(|mut change| change.clear_ready()).is_ready())
    }

    fn is_ready(&self, until: Until) -> bool {
        let flags = match until {
            Until::Readable => PollFlags::IN,
            Until::Writable => PollFlags::OUT,
            Until::Unread => PollFlags::empty(),
        };
        let ask = || rustix::event::poll(&mut [PollFd::new(&self.file, flags)], Some(&Timespec::default()));
        rustix::io::retry_on_intr(ask) != Ok(0)
    }
}

impl AsFd for Watched {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.file.as_fd()
    }
}
