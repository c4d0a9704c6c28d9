//! Starting a command whose output someone else reads. It gets new pipes, or a new terminal, in the place
//! of its caller's, so that nothing it writes reaches the caller unread.

use std::ffi::OsString;
use std::io::{self, IsTerminal as _};
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::path::PathBuf;
use std::process::{Child, Command};

use serde::{Deserialize, Serialize};

use super::system;

/// A command for a sandbox that is already running. With it come the socket on which its caller hears of
/// its [`Progress`] and sends signals, the caller's standard input, and the caller's terminal if it has one.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Launch {
    pub program: OsString,
    pub arguments: Vec<OsString>,
    /// What to set in the sandbox's environment, or remove from it.
    pub variables: Vec<(OsString, Option<OsString>)>,
    pub cwd: PathBuf,
    pub streams: Streams,
}

#[derive(Debug, Serialize, Deserialize)]
pub enum Progress {
    /// With the files from which its output is read, in the order of [`Streams::outputs`], and last a
    /// descriptor of its process.
    Started,
    NotStarted {
        is_missing: bool,
        why: String,
    },
    /// Which limit it met, for its caller to say at its end.
    Notice(String),
    /// As `wait` gives it.
    Ended(i32),
}

/// What a caller's three standard streams are like.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Streams {
    is_terminal: [bool; 3],
    /// Whether output and errors go to one place, where their order matters.
    are_joined: bool,
}

impl Streams {
    pub fn of(streams: [BorrowedFd; 3]) -> Self {
        let identity = |file| rustix::fs::fstat(file).ok().map(|stat| (stat.st_dev, stat.st_ino));
        let [_, output, errors] = streams;
        let is_terminal = streams.map(|stream| stream.is_terminal());
        Self { is_terminal, are_joined: identity(output) == identity(errors) }
    }

    /// The number of a stream that is a terminal.
    pub fn terminal(self) -> Option<usize> {
        self.is_terminal.iter().rposition(|is_terminal| *is_terminal)
    }

    pub fn reads_terminal(self) -> bool {
        self.is_terminal[0]
    }

    /// For each file from which a command's output is read, the caller's stream that it is for. The
    /// terminal's comes first.
    pub fn outputs(self) -> impl Iterator<Item = usize> {
        let [_, output, errors] = self.is_terminal;
        self.terminal()
            .into_iter()
            .chain((!output).then_some(1))
            .chain((!errors && !self.are_joined).then_some(2))
    }

    /// Returns the files from which its output is read. With a terminal, it leads a new session.
    pub fn start(
        self,
        mut command: Command,
        input: impl AsFd,
        terminal: Option<BorrowedFd>,
    ) -> io::Result<(Child, Vec<OwnedFd>)> {
        let (near, far) = terminal.map(system::open_terminal).transpose()?.unzip();
        let mut outputs: Vec<_> = near.into_iter().collect();
        let [typed, shown, errors] = self.is_terminal.map(|is_terminal| far.as_ref().filter(|_| is_terminal));
        let mut pipe = || {
            let (reader, writer) = io::pipe()?;
            outputs.push(reader.into());
            Ok(writer.into())
        };
        let output = shown.map_or_else(&mut pipe, OwnedFd::try_clone)?;
        let errors = errors.or(self.are_joined.then_some(&output)).map_or_else(pipe, OwnedFd::try_clone)?;
        command
            .stdin(typed.map_or(input.as_fd(), AsFd::as_fd).try_clone_to_owned()?)
            .stdout(output)
            .stderr(errors);
        if far.is_some() {
            system::lead_session(&mut command, far);
        }
        Ok((command.spawn()?, outputs))
    }
}
