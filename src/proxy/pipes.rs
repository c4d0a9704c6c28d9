//! Pipes that never make the loop wait.

use std::collections::VecDeque;
use std::io::{self, IoSlice};
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::time::Duration;

use rustix::buffer::spare_capacity;
use rustix::event::{PollFd, PollFlags, Timespec};
use rustix::io::Errno;

use crate::core::process;
use crate::proxy::wire::{Frame, Line, Lines};

/// What a pipe holds until it is widened.
const NARROW: usize = 64 << 10;
/// The most pieces in one write.
const MAX_SLICES: usize = 16;

pub struct Reader {
    file: OwnedFd,
    lines: Lines,
    is_wide: bool,
    pub ended: bool,
}

impl Reader {
    pub fn new(file: impl Into<OwnedFd>, limit: usize) -> Self {
        Self { file: file.into(), lines: Lines::new(limit), is_wide: false, ended: false }
    }

    /// The file to watch, unless it has ended.
    pub fn watched(&self) -> Option<BorrowedFd<'_>> {
        (!self.ended).then(|| self.file.as_fd())
    }

    /// Reads once, and says whether anything came. A failure is an end like any other.
    pub fn fill(&mut self) -> bool {
        match rustix::io::read(&self.file, spare_capacity(self.lines.room())) {
            Err(Errno::AGAIN | Errno::INTR) => false,
            Ok(0) | Err(_) => {
                self.lines.finish();
                !std::mem::replace(&mut self.ended, true)
            }
            Ok(count) => {
                if count >= NARROW && !std::mem::replace(&mut self.is_wide, true) {
                    process::widen_pipe(&self.file);
                }
                true
            }
        }
    }

    pub fn next_line(&mut self) -> Option<Line> {
        self.lines.next_line()
    }
}

pub struct Writer {
    file: OwnedFd,
    queue: VecDeque<Frame>,
    /// How much of the first frame has gone.
    written: usize,
    backlog: usize,
    is_wide: bool,
    pub broken: bool,
}

impl Writer {
    /// `file` must not block.
    pub fn new(file: impl Into<OwnedFd>) -> Self {
        Self {
            file: file.into(),
            queue: VecDeque::new(),
            written: 0,
            backlog: 0,
            is_wide: false,
            broken: false,
        }
    }

    /// The file to watch, while something waits to be written.
    pub fn watched(&self) -> Option<BorrowedFd<'_>> {
        (self.backlog > 0).then(|| self.file.as_fd())
    }

    /// The bytes that the other end has not taken.
    pub fn backlog(&self) -> usize {
        self.backlog
    }

    pub fn file(&self) -> BorrowedFd<'_> {
        self.file.as_fd()
    }

    pub fn send(&mut self, mut frame: Frame) {
        if self.broken {
            return;
        }
        let mut size = frame.text("\n").size();
        // Nearly every message is small and meets an empty pipe.
        if let Some(text) = frame.as_str().filter(|_| self.backlog == 0) {
            let count = rustix::io::write(&self.file, text.as_bytes()).unwrap_or(0);
            if count == size {
                return;
            }
            (self.written, size) = (count, size - count);
        }
        if size > NARROW && !std::mem::replace(&mut self.is_wide, true) {
            process::widen_pipe(&self.file);
        }
        self.backlog += size;
        self.queue.push_back(frame);
        if self.queue.len() == 1 {
            self.flush();
        }
    }

    /// Writes as much as the pipe takes.
    pub fn flush(&mut self) {
        while self.backlog > 0 {
            match self.write_once() {
                Ok((count, offered)) => {
                    self.advance(count);
                    if count < offered {
                        return;
                    }
                }
                Err(Errno::AGAIN | Errno::INTR) => return,
                Err(_) => (self.queue, self.backlog, self.broken) = (VecDeque::new(), 0, true),
            }
        }
    }

    fn write_once(&self) -> Result<(usize, usize), Errno> {
        let mut skip = self.written;
        let parts = self.queue.iter().flat_map(Frame::parts).filter_map(|part| {
            let (gone, rest) = part.as_bytes().split_at(skip.min(part.len()));
            skip -= gone.len();
            (!rest.is_empty()).then(|| IoSlice::new(rest))
        });
        let slices: Vec<_> = parts.take(MAX_SLICES).collect();
        Ok((rustix::io::writev(&self.file, &slices)?, slices.iter().map(|slice| slice.len()).sum()))
    }

    fn advance(&mut self, count: usize) {
        self.backlog -= count;
        self.written += count;
        while let Some(frame) = self.queue.pop_front_if(|frame| frame.size() <= self.written) {
            self.written -= frame.size();
        }
    }
}

/// Waits until one of the files is ready, `timeout` has passed or a signal has come, and adds the
/// tags of those that are ready to `ready`.
pub fn wait<'a, T>(
    files: impl IntoIterator<Item = (T, Option<BorrowedFd<'a>>, PollFlags)>,
    timeout: Option<Duration>,
    ready: &mut Vec<T>,
) -> io::Result<()> {
    let mut polled = Vec::with_capacity(8);
    ready.clear();
    for (tag, file, flags) in files {
        if let Some(file) = file {
            polled.push(PollFd::from_borrowed_fd(file, flags));
            ready.push(tag);
        }
    }
    let timeout = timeout.and_then(|timeout| Timespec::try_from(timeout).ok());
    match rustix::event::poll(&mut polled, timeout.as_ref()) {
        Ok(_) | Err(Errno::INTR) => {}
        Err(error) => return Err(error.into()),
    }
    let mut polled = polled.iter();
    ready.retain(|_| polled.next().is_some_and(|file| !file.revents().is_empty()));
    Ok(())
}
