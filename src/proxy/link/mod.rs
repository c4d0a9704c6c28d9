//! The way to one server, whatever carries it. A link never makes the loop wait: it names the files
//! to watch, and is told when one is ready.

mod child;

use std::os::fd::BorrowedFd;

use rustix::event::PollFlags;

use super::Launch;
use super::wire::{Frame, Line};
use crate::core::process::Leaving;

/// What a link may wait for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Port {
    /// The server can take more.
    Input,
    /// The server has said something. It is not watched while the agent does not read.
    Output,
    Diagnostics,
}

impl Port {
    pub const ALL: [Self; 3] = [Self::Input, Self::Output, Self::Diagnostics];

    pub fn flags(self) -> PollFlags {
        match self {
            Self::Input => PollFlags::OUT,
            Self::Output | Self::Diagnostics => PollFlags::IN,
        }
    }
}

pub enum Event {
    Line(Line),
    /// Whole lines of the server's own diagnostics.
    Diagnostics(String),
}

/// Dropping a link ends it at once.
pub trait Link {
    fn send(&mut self, frame: Frame);

    /// The bytes that the server has not taken.
    fn backlog(&self) -> usize;

    fn watched(&self, port: Port) -> Option<BorrowedFd<'_>>;

    /// For when the port's file is ready, or may be. Says whether anything came.
    fn serve(&mut self, port: Port) -> bool;

    fn next_event(&mut self) -> Option<Event>;

    /// Whether it is of no more use, though its [`Link::status`] may not be known yet.
    fn is_dying(&self) -> bool {
        false
    }

    /// How the server ended, if it has. The text follows "the server ".
    fn status(&mut self) -> Option<String> {
        None
    }

    /// Begins an orderly end.
    fn close(self: Box<Self>) -> Box<dyn Leaving>;
}

/// An error follows "the server ".
pub fn start(launch: &Launch) -> Result<Box<dyn Link>, String> {
    Ok(Box::new(child::Child::start(launch)?))
}
