//! Finding out which era a server speaks. It is tried in the agent's own first, so two ends that
//! agree pay nothing, and in the other once it has refused that.

use std::time::{Duration, Instant};

use super::handshake::{self, Era};
use super::wire::{Answer, code};
use crate::core::config::Protocol;
use crate::core::util::json::{Json, Kind};

/// How long silence after `server/discover` is taken for a slow start.
pub const SILENCE: Duration = Duration::from_secs(2);

/// One attempt to greet a server.
#[derive(Debug)]
pub struct Probe {
    /// The era that has not been tried, if it may be.
    spare: Option<Era>,
    unanswered: u8,
    /// An answer to `server/discover` that came after `initialize` was sent as well.
    discovered: Option<Json>,
    has_repeated: bool,
    faults: Vec<String>,
    /// When to call [`Probe::hear_silence`].
    pub wake_at: Option<Instant>,
}

#[derive(Debug)]
pub enum Move {
    Open(Era),
    Wait,
    Settle(Era, Json),
    /// The text follows "could not be initialised: ".
    GiveUp(String),
}

impl Probe {
    /// A probe, and the era to open with. Silence after `initialize` says nothing, and some servers
    /// exit on a request that follows it too soon, so only `server/discover` is timed.
    pub fn start(protocol: Protocol, likely: Era, now: Instant) -> (Self, Era) {
        let (first, spare) = match (protocol, likely) {
            (Protocol::Legacy, _) => (Era::Legacy, None),
            (Protocol::Stateless, _) => (Era::Stateless, None),
            (Protocol::Auto, Era::Legacy) => (Era::Legacy, Some(Era::Stateless)),
            (Protocol::Auto, Era::Stateless) => (Era::Stateless, Some(Era::Legacy)),
        };
        let wake_at = (spare == Some(Era::Legacy)).then(|| now + SILENCE);
        (
            Self { spare, unanswered: 1, discovered: None, has_repeated: false, faults: Vec::new(), wake_at },
            first,
        )
    }

    /// An `Err` says why no answer will come, after "it ".
    pub fn hear(&mut self, era: Era, answer: Result<Answer, String>, now: Instant) -> Move {
        self.unanswered = self.unanswered.saturating_sub(1);
        let fault = match (era, answer) {
            (Era::Legacy, Ok(Answer::Result(greeting))) if greeting.node().kind() == Kind::Object => {
                return Move::Settle(era, greeting);
            }
            (Era::Stateless, Ok(Answer::Result(greeting)))
                if handshake::lists_stateless(greeting.node().get("supportedVersions")) =>
            {
                if self.unanswered == 0 {
                    return Move::Settle(era, greeting);
                }
                // A server of both eras that accepts the `initialize` may keep to that one from then on.
                (self.discovered, self.wake_at) = (Some(greeting), Some(now + SILENCE));
                return Move::Wait;
            }
            (Era::Stateless, Ok(Answer::Error(error))) if invites_repeat(&error) && !self.has_repeated => {
                self.has_repeated = true;
                return self.open(era);
            }
            (_, Ok(other)) => format!("answered {}", other.body().raw()),
            (_, Err(why)) => why,
        };
        let method = if era == Era::Legacy { "initialize" } else { handshake::DISCOVER };
        self.faults.push(format!("to `{method}` it {fault}"));
        match self.hear_silence() {
            Move::Wait if self.unanswered == 0 => Move::GiveUp(self.faults.join(", and ")),
            next => next,
        }
    }

    pub fn hear_silence(&mut self) -> Move {
        self.wake_at = None;
        match (self.discovered.take(), self.spare.take()) {
            (Some(greeting), _) => Move::Settle(Era::Stateless, greeting),
            (None, Some(era)) => self.open(era),
            (None, None) => Move::Wait,
        }
    }

    fn open(&mut self, era: Era) -> Move {
        self.unanswered += 1;
        Move::Open(era)
    }
}

/// The server refuses the version, and yet lists it.
fn invites_repeat(error: &Json) -> bool {
    let supported = error.node().get("data").and_then(|data| data.get("supported"));
    code::of(error) == Some(code::UNSUPPORTED_VERSION) && handshake::lists_stateless(supported)
}
