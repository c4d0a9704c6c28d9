//! Where an answer goes: down the one stream, into a batch, or back on the HTTP exchange that
//! brought the request.

use super::Step;
use super::ends::{Ends, Outbox};
use crate::proxy::wire::{Frame, Headers, Parsed};

/// One HTTP request and its response. The driver numbers them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Exchange(pub u64);

/// A message that came on an exchange of its own.
#[derive(Debug)]
pub struct Posted {
    pub exchange: Exchange,
    /// Those whose names start with `mcp-`.
    pub headers: Headers,
    pub message: Parsed,
}

/// How a message came, and so how its answer leaves.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Channel {
    pub exchange: Option<Exchange>,
    pub batch: Option<u64>,
}

pub(super) struct Batch {
    pub unsettled: usize,
    pub answers: Vec<Frame>,
}

impl Ends {
    /// One message is dealt with. The answers to a batch go out together, after its last.
    pub(super) fn settle(&mut self, channel: Channel, mut answer: Option<Frame>) {
        if let Some((key, batch)) =
            channel.batch.and_then(|key| Some((key, self.agent.batches.get_mut(&key)?)))
        {
            batch.answers.extend(answer);
            batch.unsettled -= 1;
            if batch.unsettled > 0 {
                return;
            }
            let answers = self.agent.batches.remove(&key).map(|batch| batch.answers);
            answer = answers.filter(|answers| !answers.is_empty()).map(Frame::batch);
        }
        match channel.exchange {
            Some(exchange) => self.out.steps.push_back(Step::Settled(exchange, answer)),
            None => self.out.steps.extend(answer.map(Step::ToAgent)),
        }
    }
}

impl Outbox {
    /// Sends something that belongs to an open request, and is not its answer.
    pub(super) fn tell_on(&mut self, channel: Channel, frame: Frame) {
        self.steps.push_back(match channel.exchange {
            Some(exchange) => Step::OnExchange(exchange, frame),
            None => Step::ToAgent(frame),
        });
    }
}
