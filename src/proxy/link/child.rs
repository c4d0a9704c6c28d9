//! A server that is a child process: three pipes and a process group.

use std::os::fd::OwnedFd;
use std::task::Context;

use super::{Event, Link};
use crate::core::model::SessionId;
use crate::core::util::json::MAX_BYTES;
use crate::core::util::process::{self, Group, Leaving};
use crate::proxy::Launch;
use crate::proxy::pipes::{Reader, Writer};
use crate::proxy::wire::{Frame, Label, Line};

/// The longest line of a server's diagnostics.
const MAX_DIAGNOSTIC: usize = 256 << 10;

pub struct Child {
    input: Writer,
    output: Reader,
    diagnostics: Reader,
    group: Group,
}

impl Child {
    pub fn start(launch: &Launch, session: Option<&SessionId>) -> Result<Self, String> {
        let mut group = launch.spawn(session)?;
        let pipe = |end: Option<OwnedFd>| {
            let end = end.ok_or("could not be started: a pipe is missing")?;
            process::set_blocking(&end, false).map_err(|error| format!("could not be started: {error}"))?;
            Ok::<_, String>(end)
        };
        Ok(Self {
            input: Writer::new(pipe(group.child.stdin.take().map(Into::into))?),
            output: Reader::new(pipe(group.child.stdout.take().map(Into::into))?, MAX_BYTES),
            diagnostics: Reader::new(pipe(group.child.stderr.take().map(Into::into))?, MAX_DIAGNOSTIC),
            group,
        })
    }

    /// Every whole line so far, as one text, so that a secret of several lines is seen whole.
    fn diagnostics(&mut self) -> Option<String> {
        let lines = std::iter::from_fn(|| self.diagnostics.next_line()).map(|line| match line {
            Line::Whole(bytes) => String::from_utf8_lossy(&bytes).into_owned() + "\n",
            Line::Oversize(_) => "(a line of more than 256 KiB was left out)\n".to_owned(),
        });
        Some(lines.collect::<String>()).filter(|text| !text.is_empty())
    }
}

impl Link for Child {
    fn send(&mut self, frame: Frame, _: &dyn Fn(&Frame) -> Label) {
        self.input.send(frame);
    }

    fn backlog(&self) -> usize {
        self.input.backlog()
    }

    fn poll(&mut self, has_room: bool, context: &mut Context) -> bool {
        self.input.poll(context) | (has_room && self.output.poll(context)) | self.diagnostics.poll(context)
    }

    fn read_remains(&mut self) -> bool {
        self.output.fill() | self.diagnostics.fill()
    }

    fn next_event(&mut self) -> Option<Event> {
        self.output.next_line().map(Event::Line).or_else(|| self.diagnostics().map(Event::Diagnostics))
    }

    fn is_dying(&self) -> bool {
        self.output.ended || self.input.broken
    }

    fn status(&mut self) -> Option<String> {
        self.group.status().map(process::describe)
    }

    fn close(self: Box<Self>) -> Box<dyn Leaving> {
        Box::new(Closed { group: self.group, _open: [self.output, self.diagnostics] })
    }
}

/// Only the input is closed: a server that logs as it leaves must not die of a broken pipe.
struct Closed {
    group: Group,
    _open: [Reader; 2],
}

impl Leaving for Closed {
    fn has_left(&mut self) -> bool {
        self.group.has_left()
    }

    fn hurry(&self) {
        self.group.hurry();
    }
}
