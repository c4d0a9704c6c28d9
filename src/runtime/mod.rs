//! The door for an agent loop in another language: `runtime gate`, on this process's standard streams.
//!
//! [`request`] reads a line and [`reply`] writes one. [`Gate`] turns lines and time into replies, and never
//! waits, so one thread serves every call.

mod authors;
mod beliefs;
mod calls;
mod gate;
mod holds;
mod reply;
mod request;

use std::io::{self, IsTerminal as _};
use std::time::Instant;

pub use gate::Gate;
#[cfg(not(public_only))]
pub use request::read as read_request;

use crate::proxy::Reactor;
use crate::proxy::stdio::Console;

/// Serves the client until it leaves, and closes the session.
pub fn serve(mut gate: Gate) -> io::Result<()> {
    // Ctrl-C reaches the client's whole process group, and the client may still have results to report.
    let (mut reactor, mut console) = (Reactor::new()?, Console::take(io::stdin().is_terminal())?);
    loop {
        while let Some(line) = console.input.next_line().filter(|_| !gate.is_over()) {
            gate.hear(line);
            pass_on(&mut gate, &mut console);
        }
        // This comes first, so that no grant is spent on a client that has gone.
        if gate.is_over() || console.input.ended || console.output.broken || console.is_told_to_stop() {
            break;
        }
        gate.tick(Instant::now());
        pass_on(&mut gate, &mut console);
        reactor.wait(gate.wake_at(), |context| {
            console.poll_output(context) | console.input.poll(context) | console.poll_signals(context)
        });
    }
    gate.close().into_iter().for_each(|frame| console.output.send(frame));
    while console.output.backlog() > 0 && !console.is_told_to_stop() {
        reactor.wait(None, |context| console.poll_output(context) | console.poll_signals(context));
    }
    // Nobody need be reading stderr, so this is all that the last notes get.
    reactor.wait(Some(Instant::now()), |context| console.poll_output(context) || !console.has_output());
    Ok(())
}

fn pass_on(gate: &mut Gate, console: &mut Console) {
    gate.replies().for_each(|frame| console.output.send(frame));
    while let Some(note) = gate.take_note() {
        console.note(&note);
    }
}
