//! The way to one server, whatever carries it. A link never makes the loop wait.

mod child;

use std::task::Context;

use tokio::runtime::Handle;

use super::relay::Failure;
use super::remote::{Credential, Remote};
use super::wire::{Frame, Label, Line};
use super::{Launch, confine};
use crate::core::model::SessionId;
use crate::core::util::process::Leaving;

pub enum Event {
    Line(Line),
    /// Whole lines of the server's own diagnostics.
    Diagnostics(String),
    /// A line that came in the response to this request.
    Streamed(u64, Line),
    /// This request will get no answer, unless it has had one.
    Failed(u64, Failure),
    /// The server has forgotten the session.
    Expired,
    /// The link is of no more use. The text follows "the server ".
    Lost(String),
    Credential(Credential),
}

/// Dropping a link ends it at once.
pub trait Link {
    /// `label` describes the frame, for a link that needs that.
    fn send(&mut self, frame: Frame, label: &dyn Fn(&Frame) -> Label);

    /// The bytes that the server has not taken.
    fn backlog(&self) -> usize;

    /// Moves what bytes it can, and says whether any moved. Without `has_room`, it takes no messages.
    fn poll(&mut self, has_room: bool, context: &mut Context) -> bool;

    /// Reads some of what a server that has ended left behind, and says whether there was any.
    fn read_remains(&mut self) -> bool {
        false
    }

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
pub fn start(
    launch: &Launch,
    session: Option<&SessionId>,
    runtime: &Handle,
) -> Result<Box<dyn Link>, String> {
    Ok(match &launch.remote {
        None => Box::new(child::Child::start(launch, session)?),
        Some(Ok(endpoint)) => {
            confine::admit(endpoint, &launch.setup, session)
                .map_err(|why| format!("cannot be used: {why}"))?;
            Box::new(Remote::start(endpoint, runtime))
        }
        Some(Err(why)) => return Err(format!("cannot be used: {why}")),
    })
}
