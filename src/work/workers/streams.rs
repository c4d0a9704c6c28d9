//! A worker's input and output. However much it prints, only the end is kept.

use std::io::{self, PipeWriter, Read as _, Write as _};
use std::process::Stdio;
use std::thread::{self, JoinHandle};

const KEPT_BYTES: usize = 16 << 20;

/// The threads end when the last process that holds a pipe does.
pub struct Streams {
    out: JoinHandle<Vec<u8>>,
    err: Option<JoinHandle<Vec<u8>>>,
}

impl Streams {
    /// With `is_merged`, errors go where the output does, in the order written.
    pub fn open(input: String, is_merged: bool) -> io::Result<(Self, [Stdio; 3])> {
        let (stdin, mut feed) = io::pipe()?;
        // A worker need not read its input.
        thread::Builder::new().spawn(move || feed.write_all(input.as_bytes()))?;
        let (out, stdout) = drained()?;
        let (err, stderr) = if is_merged {
            (None, stdout.try_clone()?)
        } else {
            drained().map(|(err, end)| (Some(err), end))?
        };
        Ok((Self { out, err }, [stdin.into(), stdout.into(), stderr.into()]))
    }

    pub fn finish(self) -> (String, String) {
        let text = |thread: JoinHandle<Vec<u8>>| {
            String::from_utf8_lossy(&thread.join().unwrap_or_default()).into_owned()
        };
        (text(self.out), self.err.map(text).unwrap_or_default())
    }
}

fn drained() -> io::Result<(JoinHandle<Vec<u8>>, PipeWriter)> {
    let (reader, writer) = io::pipe()?;
    let thread = thread::Builder::new().spawn(move || {
        let mut kept = Vec::new();
        while (&reader).take(KEPT_BYTES as u64).read_to_end(&mut kept).is_ok_and(|read| read > 0) {
            kept.drain(..kept.len().saturating_sub(KEPT_BYTES));
        }
        kept
    })?;
    Ok((thread, writer))
}
