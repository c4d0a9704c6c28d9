//! Pipes that never make the loop wait.

use std::collections::VecDeque;
use std::io::{IoSlice, IsTerminal as _};
use std::os::fd::{AsFd as _, OwnedFd};
use std::task::{Context, Poll};

use rustix::buffer::spare_capacity;
use rustix::io::Errno;

use super::watched::{Until, Watched};
use super::wire::{Frame, Line, Lines};
use crate::core::util::process;

/// What a pipe holds until it is widened.
const NARROW: usize = 64 << 10;
/// The most pieces in one write.
const MAX_SLICES: usize = 16;

pub struct Reader {
    file: Watched,
    lines: Lines,
    /// A terminal gives one line at a time. Anything else gives all that it has.
    is_terminal: bool,
    is_wide: bool,
    pub ended: bool,
}

impl Reader {
    pub fn new(file: impl Into<OwnedFd>, limit: usize) -> Self {
        let file = Watched::new(file);
        let is_terminal = file.as_fd().is_terminal();
        Self { file, lines: Lines::new(limit), is_terminal, is_wide: false, ended: false }
    }

    /// Reads once if it is ready, and says whether it was.
    pub fn poll(&mut self, context: &mut Context) -> bool {
        if self.ended {
            return false;
        }
        match self.file.poll(Until::Readable, context) {
            Poll::Ready(Ok(())) => drop(self.fill()),
            Poll::Ready(Err(_)) => drop(self.end()),
            Poll::Pending => return false,
        }
        true
    }

    /// Reads once, and says whether anything came. A failure is an end like any other.
    pub fn fill(&mut self) -> bool {
        let room = self.lines.room();
        match rustix::io::read(&self.file, spare_capacity(room)) {
            Err(Errno::AGAIN | Errno::INTR) => false,
            Ok(0) | Err(_) => self.end(),
            Ok(count) => {
                if room.len() < room.capacity() && !self.is_terminal {
                    self.file.mark_spent();
                }
                if count >= NARROW && !std::mem::replace(&mut self.is_wide, true) {
                    process::widen_pipe(&self.file);
                }
                true
            }
        }
    }

    fn end(&mut self) -> bool {
        self.lines.finish();
        !std::mem::replace(&mut self.ended, true)
    }

    pub fn next_line(&mut self) -> Option<Line> {
        self.lines.next_line()
    }
}

pub struct Writer {
    file: Watched,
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
            file: Watched::new(file),
            queue: VecDeque::new(),
            written: 0,
            backlog: 0,
            is_wide: false,
            broken: false,
        }
    }

    /// Writes if something waits and there is room, and says whether it did.
    pub fn poll(&mut self, context: &mut Context) -> bool {
        if self.backlog == 0 {
            return false;
        }
        match self.file.poll(Until::Writable, context) {
            Poll::Ready(Ok(())) => self.flush(),
            Poll::Ready(Err(_)) => self.give_up(),
            Poll::Pending => return false,
        }
        true
    }

    /// Finds out, with nothing to write, whether it is broken.
    pub fn poll_broken(&mut self, context: &mut Context) -> bool {
        self.broken |= self.backlog == 0 && self.file.poll(Until::Unread, context).is_ready();
        self.broken
    }

    /// The bytes that the other end has not taken.
    pub fn backlog(&self) -> usize {
        self.backlog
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
    fn flush(&mut self) {
        while self.backlog > 0 {
            match self.write_once() {
                Ok((count, offered)) => {
                    self.advance(count);
                    if count < offered {
                        return;
                    }
                }
                Err(Errno::AGAIN | Errno::INTR) => return,
                Err(_) => self.give_up(),
            }
        }
        self.file.unwatch();
    }

    fn give_up(&mut self) {
        (self.queue, self.backlog, self.broken) = (VecDeque::new(), 0, true);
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
