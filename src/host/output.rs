//! A command's output on its way to the client. It is masked here, so what a client does with a failed
//! command, or one that is still running, makes no difference.

use std::fs::File;
use std::io::{self, Read as _, Write as _};
use std::os::fd::{AsFd as _, BorrowedFd, OwnedFd};
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec, poll};

use super::transcript::Transcript;
use crate::core::model::Handling;
use crate::core::scan::{Scanner, Stream, Upto};
use crate::core::util::process;

const PIECE: usize = 64 << 10;
/// After these pauses, part of a line is passed on: first all but a word that may be unfinished, then that.
const PAUSES: [(Duration, Upto); 2] =
    [(Duration::from_millis(10), Upto::LastWord), (Duration::from_millis(300), Upto::End)];
/// More than a pipe holds. A job in the background could keep one full for ever.
const MAX_LEFT: usize = 2 << 20;

pub struct Output<'a> {
    scanner: &'a Scanner,
    pub transcript: Transcript<'a>,
    outlets: Vec<Outlet>,
    piece: Vec<u8>,
}

struct Outlet {
    from: File,
    to: File,
    stream: Stream,
    last_read: Instant,
    /// How many of [`PAUSES`] have been acted on since.
    pauses: usize,
    is_open: bool,
}

impl<'a> Output<'a> {
    /// `files` are as in [`Message::Relay`](super::Message::Relay).
    pub fn new(
        scanner: &'a Scanner,
        handling: &Handling,
        transcript: Transcript<'a>,
        files: Vec<OwnedFd>,
    ) -> Self {
        let (mut files, last_read) = (files.into_iter().map(File::from), Instant::now());
        let outlets = std::iter::from_fn(|| {
            let (from, to) = files.next().zip(files.next())?;
            Some(Outlet {
                from,
                to,
                stream: Stream::with(scanner.care(handling)),
                last_read,
                pauses: 0,
                is_open: true,
            })
        });
        Self { scanner, transcript, outlets: outlets.collect(), piece: vec![0; PIECE] }
    }

    /// Passes output on until `awaited` can be read or, with none, until nothing can write any more.
    pub fn relay(&mut self, awaited: Option<BorrowedFd>) -> io::Result<()> {
        while awaited.is_some() || !self.outlets.is_empty() {
            let due =
                self.outlets.iter().filter_map(Outlet::due).map(|(at, _)| at).chain(self.transcript.due());
            let patience = due.min().map(|at| at.saturating_duration_since(Instant::now()));
            if self.step(awaited, patience)?.1 {
                break;
            }
            self.transcript.record_if_due();
        }
        Ok(())
    }

    /// Passes on all that has been written so far.
    pub fn drain(&mut self) -> io::Result<()> {
        let mut passed = 0;
        while let (read @ 1.., _) = self.step(None, Some(Duration::ZERO))? {
            passed += read;
            if passed > MAX_LEFT {
                break;
            }
        }
        for outlet in &mut self.outlets {
            outlet.pass_on(self.scanner, &mut self.transcript, &[], Upto::End);
        }
        Ok(())
    }

    /// Returns how much was read, and whether `awaited` is ready.
    fn step(&mut self, awaited: Option<BorrowedFd>, patience: Option<Duration>) -> io::Result<(usize, bool)> {
        let files = self.outlets.iter().map(|outlet| outlet.from.as_fd()).chain(awaited);
        let mut files: Vec<_> = files.map(|file| PollFd::from_borrowed_fd(file, PollFlags::IN)).collect();
        let patience = patience.and_then(|time| Timespec::try_from(time).ok());
        rustix::io::retry_on_intr(|| poll(&mut files, patience.as_ref()))?;
        let ready: Vec<_> = files.iter().map(|file| !file.revents().is_empty()).collect();
        let (mut ready, mut total) = (ready.into_iter(), 0);
        for (outlet, is_ready) in self.outlets.iter_mut().zip(&mut ready) {
            if is_ready {
                // A terminal that nothing has open any more gives an error.
                let read = outlet.from.read(&mut self.piece).unwrap_or_default();
                if read == PIECE {
                    process::widen_pipe(&outlet.from);
                }
                (outlet.last_read, outlet.pauses, outlet.is_open) = (Instant::now(), 0, read > 0);
                let upto = if read > 0 { Upto::LastLine } else { Upto::End };
                outlet.pass_on(self.scanner, &mut self.transcript, self.piece.split_at(read).0, upto);
                total += read;
            } else if let Some((_, upto)) = outlet.due().filter(|(at, _)| *at <= Instant::now()) {
                outlet.pauses += 1;
                outlet.pass_on(self.scanner, &mut self.transcript, &[], upto);
            }
        }
        self.outlets.retain(|outlet| outlet.is_open);
        Ok((total, ready.next() == Some(true)))
    }
}

impl Outlet {
    fn due(&self) -> Option<(Instant, Upto)> {
        let (pause, upto) = PAUSES.get(self.pauses).filter(|_| self.stream.has_rest())?;
        Some((self.last_read + *pause, *upto))
    }

    /// If the client has stopped reading, the outlet closes, and the command finds that out as it would have.
    fn pass_on(&mut self, scanner: &Scanner, transcript: &mut Transcript, bytes: &[u8], upto: Upto) {
        let shown = scanner.screen_stream(&mut self.stream, bytes, upto);
        transcript.add(&shown, std::mem::take(&mut self.stream.scanned));
        self.is_open &= write_all(&self.to, &shown).is_ok();
    }
}

/// The client may have made the file one that does not wait.
fn write_all(mut file: &File, mut bytes: &[u8]) -> io::Result<()> {
    while !bytes.is_empty() {
        match file.write(bytes) {
            Ok(written) => bytes = bytes.split_at(written).1,
            Err(error) if matches!(error.kind(), io::ErrorKind::WouldBlock | io::ErrorKind::Interrupted) => {
                rustix::io::retry_on_intr(|| poll(&mut [PollFd::new(file, PollFlags::OUT)], None))?;
            }
            Err(error) => return Err(error),
        }
    }
    Ok(())
}
