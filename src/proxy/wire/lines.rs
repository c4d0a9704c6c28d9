//! Cuts a byte stream into lines without letting one line take unbounded memory.

use super::Salvage;

/// The room that a read is given at the least.
const ROOM: usize = 64 << 10;
/// A line this long takes the buffer with it rather than being copied out.
const LARGE: usize = 32 << 10;
/// The most room that is set aside in the hope that the next line is as long as the last.
const MAX_SPARE: usize = 4 << 20;

#[derive(Debug)]
pub enum Line {
    /// The bytes of a line, without its ending.
    Whole(Vec<u8>),
    /// All that was kept of a line past the limit.
    Oversize(Salvage),
}

impl Line {
    /// An HTTP body as one line. A line break inside a string is not JSON, and stays an error.
    pub fn of_body(mut body: Vec<u8>) -> Self {
        let mut rest = body.as_mut_slice();
        while let Some(at) = memchr::memchr2(b'\n', b'\r', rest) {
            let Some((line_break, after)) = rest.split_at_mut(at).1.split_first_mut() else { break };
            (*line_break, rest) = (b'\t', after);
        }
        Self::Whole(body)
    }
}

pub struct Lines {
    limit: usize,
    buffer: Vec<u8>,
    /// Where the next line starts.
    start: usize,
    /// How far the buffer is known to hold no line break.
    searched: usize,
    oversize: Option<Salvage>,
}

impl Lines {
    pub fn new(limit: usize) -> Self {
        Self { limit, buffer: Vec::new(), start: 0, searched: 0, oversize: None }
    }

    /// The buffer, with spare capacity for the caller to append to.
    pub fn room(&mut self) -> &mut Vec<u8> {
        self.buffer.drain(..self.start);
        self.searched -= std::mem::take(&mut self.start);
        self.buffer.reserve(ROOM);
        &mut self.buffer
    }

    /// The stream has ended: a last line needs no line break.
    pub fn finish(&mut self) {
        if self.start < self.buffer.len() || self.oversize.is_some() {
            self.buffer.push(b'\n');
        }
    }

    pub fn next_line(&mut self) -> Option<Line> {
        let fresh = self.buffer.get(self.searched..)?;
        let found = memchr::memchr(b'\n', fresh).map(|at| self.searched + at);
        let end = found.unwrap_or(self.buffer.len());
        self.searched = found.map_or(end, |at| at + 1);
        let line = self.buffer.get(self.start..end)?;
        let length = line.strip_suffix(b"\r").unwrap_or(line).len();
        if self.oversize.is_some() || length > self.limit {
            self.oversize.get_or_insert_default().feed(line);
            (self.buffer, self.start, self.searched) = (self.buffer.split_off(self.searched), 0, 0);
            return found.and_then(|_| self.oversize.take()).map(Line::Oversize);
        }
        found.map(|_| Line::Whole(self.take(length)))
    }

    fn take(&mut self, length: usize) -> Vec<u8> {
        let rest = self.buffer.get(self.searched..).unwrap_or_default();
        if self.start > 0 || length < LARGE || rest.len() > length {
            let start = std::mem::replace(&mut self.start, self.searched);
            return self.buffer.get(start..start + length).unwrap_or_default().to_vec();
        }
        let mut next = Vec::with_capacity(length.min(MAX_SPARE) + 2 * ROOM);
        next.extend_from_slice(rest);
        self.searched = 0;
        let mut line = std::mem::replace(&mut self.buffer, next);
        line.truncate(length);
        line
    }
}
