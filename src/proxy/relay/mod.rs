//! The protocol, with no transport in it. Lines and the time go in, steps come out, and a driver
//! owns the pipes: so timeouts, cancellation and crashes are tested with no sleeps, and every
//! transport shares one set of rules.

mod agent;
mod asks;
mod calls;
mod capabilities;
mod catalogue;
mod conversation;
mod ends;
mod envelope;
mod eras;
mod exchange;
mod follow;
mod greeting;
mod inbound;
mod listens;
mod logging;
mod memory;
mod parked;
mod pins;
mod questions;
mod request;
mod resources;
mod results;
mod rounds;
mod route;
mod sending;
mod servers;
mod task_list;
mod tasks;
#[cfg(test)]
mod tests;
mod transport;
mod watch;

use std::time::{Duration, Instant};

use self::agent::{Agent, Waiting};
use self::calls::Holds;
use self::catalogue::Catalogue;
use self::conversation::Conversation;
use self::ends::{Ends, Outbox};
pub use self::envelope::{check_stateless, stated_era};
pub use self::exchange::{Exchange, Posted};
use self::listens::Listens;
use self::parked::Parked;
use self::request::AgentRequest;
use self::rounds::Rounds;
use self::servers::Servers;
use self::tasks::Tasks;
pub use self::transport::{Failure, error_in};
use super::wire::{self, Frame, Line, ServerFrame};
use crate::core::config::{Protocol, ServerConfig, Setup, ToolNames};
use crate::core::model::{RefusalKind, ServerName, SessionId};
use crate::core::session::SessionError;

/// How long a slow server may keep the agent from the others.
const PATIENCE: Duration = Duration::from_secs(5);
/// How long a server has to answer `initialize` or to give a whole list. The first start of many
/// includes a download.
pub const DEADLINE: Duration = Duration::from_secs(120);
/// The log is sealed after this much quiet.
const QUIET: Duration = Duration::from_millis(200);

/// A server's place in the list that the relay was made with.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ServerId(pub usize);

/// What the relay is told of a server.
#[derive(Clone, Debug)]
pub struct Peer {
    pub name: ServerName,
    pub protocol: Protocol,
    /// It is reached over HTTP.
    pub is_remote: bool,
}

impl From<&ServerConfig> for Peer {
    fn from(config: &ServerConfig) -> Self {
        Self { name: config.name.clone(), protocol: config.protocol, is_remote: config.url.is_some() }
    }
}

/// Whom the agent takes itself to be talking to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Face {
    /// Lodestar, with the tools of all its servers.
    Joint(ToolNames),
    /// The one server, under its own identity and names.
    Transparent,
}

#[derive(Debug)]
pub enum Input<'a> {
    Agent(Line),
    Posted(Posted),
    /// The agent closed an exchange before it was settled.
    HungUp(Exchange),
    /// The agent will send nothing more, though it may still read.
    AgentDone,
    Server(ServerId, Line),
    /// A message that came on the response to this request.
    Streamed(ServerId, u64, Line),
    /// This request will get no answer. One that has had its answer is not affected.
    Failed(ServerId, u64, Failure),
    /// A server no longer knows the session.
    Expired(ServerId),
    /// Whole lines of a server's own diagnostics.
    Diagnostics(ServerId, &'a str),
    /// Whether a server has left so much unread that it should be sent no more work.
    Congested(ServerId, bool),
    /// A server is gone or could not be started. The text follows "the server ".
    Lost(ServerId, &'a str),
    /// The time of [`Relay::wake_at`] has come.
    Tick,
}

#[derive(Debug)]
pub enum Step {
    ToAgent(Frame),
    /// Something that belongs to an exchange's request, ahead of its answer.
    OnExchange(Exchange, Frame),
    /// The last step for an exchange, with its answer if it has one.
    Settled(Exchange, Option<Frame>),
    ToServer(ServerId, ServerFrame),
    Start(ServerId),
    /// End the server, and report nothing more from it.
    Stop(ServerId),
    /// Text for the operator, redacted and safe for a terminal.
    Note(String),
}

/// One agent's connection to its servers. It hands each input to the part that owns the state in question.
/// A part is given the others that it needs, so its signature says what it can change.
pub struct Relay {
    ends: Ends,
    conversation: Conversation,
    catalogue: Catalogue,
    waiting: Waiting,
    holds: Holds,
    rounds: Rounds,
    listens: Listens,
    tasks: Tasks,
    seal_at: Option<Instant>,
}

impl Relay {
    /// Opens the session. `conversation` is the client's name for it, if it gave one at start-up.
    pub fn open(
        setup: Setup,
        face: Face,
        peers: Vec<Peer>,
        conversation: Option<SessionId>,
        now: Instant,
    ) -> Result<Self, SessionError> {
        let (conversation, session) = Conversation::open(setup, conversation)?;
        let servers = Servers::new(peers);
        let steps = servers.ids().map(Step::Start).collect();
        let out = Outbox { steps, last_id: 0 };
        let mut relay = Self {
            ends: Ends { face, session, agent: Agent::default(), servers, out, now },
            conversation,
            catalogue: Catalogue::default(),
            waiting: Waiting::default(),
            holds: Holds::default(),
            rounds: Rounds::default(),
            listens: Listens::default(),
            tasks: Tasks::default(),
            seal_at: None,
        };
        relay.ends.announce_session();
        relay.ends.pass_on_notice();
        Ok(relay)
    }

    pub fn handle(&mut self, input: Input, now: Instant) {
        self.ends.now = now;
        let before = self.ends.out.steps.len();
        let is_tick = matches!(input, Input::Tick);
        match input {
            Input::Agent(line) => self.read_agent(wire::parse(line), None),
            Input::Posted(posted) => self.read_agent(posted.message, Some((posted.exchange, posted.headers))),
            Input::HungUp(exchange) => self.hang_up(exchange),
            Input::Failed(server, request, failure) => self.hear_failure(server, request, failure),
            Input::Expired(server) => self.hear_expiry(server),
            Input::AgentDone => self.holds.agent_done(&mut self.ends),
            Input::Server(server, line) => self.read_server(server, None, line),
            Input::Streamed(server, request, line) => self.read_server(server, Some(request), line),
            Input::Diagnostics(server, text) => self.ends.pass_on_diagnostics(server, text),
            Input::Congested(server, congested) => self.ends.servers[server].congested = congested,
            Input::Lost(server, _) if self.restart_after_probe(server) => {}
            Input::Lost(server, why) => self.lose(server, why),
            Input::Tick => self.tick(),
        }
        if !is_tick || self.ends.out.steps.len() > before {
            self.seal_at = Some(now + QUIET);
        }
        self.ends.pass_on_notice();
    }

    pub fn next_step(&mut self) -> Option<Step> {
        self.ends.out.steps.pop_front()
    }

    /// When the relay next needs an [`Input::Tick`]. An idle one never does.
    pub fn wake_at(&self) -> Option<Instant> {
        let servers = self.ends.servers.iter().filter_map(|(_, server)| server.next_change(self.ends.now));
        servers
            .chain(self.holds.open.iter().map(|hold| hold.poll_at))
            .chain(self.rounds.parked.values().map(|parked| parked.until))
            .chain(self.seal_at)
            .chain(self.catalogue.review_at)
            .min()
    }

    /// Whether the agent waits for its first answer.
    pub fn is_starting(&self) -> bool {
        self.ends.agent.hello.is_some() && !self.ends.agent.greeted
    }

    /// Whether the agent waits for any answer.
    pub fn is_busy(&self) -> bool {
        let is_working = self
            .ends
            .servers
            .iter()
            .any(|(_, server)| server.relayed().next().is_some() || !server.watch.subscribers.is_empty());
        is_working
            || !self.waiting.requests.is_empty()
            || !self.holds.open.is_empty()
            || self.rounds.parked.values().any(Parked::is_awaited)
    }

    /// Why there is nothing to serve, once no server could be started.
    pub fn failure(&self) -> Option<String> {
        let reasons = self.ends.servers.iter().map(|(_, server)| server.never_started());
        Some(reasons.collect::<Option<Vec<_>>>()?.join("; "))
    }

    /// Ends every open call on the record and seals the log. Returns the last steps.
    pub fn close(mut self) -> impl Iterator<Item = Step> {
        self.holds.withdraw_holds(&mut self.ends);
        for AgentRequest { caller, .. } in std::mem::take(&mut self.waiting.requests) {
            self.ends.refuse(
                caller,
                None,
                RefusalKind::ExecutionFailed,
                "the proxy stopped, so this was not sent",
            );
        }
        for server in self.ends.servers.ids() {
            self.rounds.fail_open_requests(server, "was stopped with the proxy", &mut self.ends);
        }
        self.rounds.end_all_parked("the proxy stopped before the call had ended", &mut self.ends);
        self.tasks.end_tasks(|_| true, &mut self.ends);
        self.listens.end_listens(&mut self.ends);
        self.ends.session.close();
        self.ends.out.steps.into_iter()
    }

    fn tick(&mut self) {
        self.tend_servers();
        if self.catalogue.review_at.is_some_and(|at| at <= self.ends.now) {
            self.catalogue.review_withheld(&mut self.ends);
        }
        self.resume();
        self.poll_holds();
        self.rounds.tend_parked(&mut self.catalogue, &mut self.ends);
        if self.seal_at.take_if(|at| *at <= self.ends.now).is_some() {
            self.ends.session.idle();
        }
    }
}

impl Rounds {
    pub(super) fn has_open_action(&self, tasks: &Tasks, holds: &Holds, ends: &Ends) -> bool {
        ends.servers.iter().any(|(_, server)| server.calls().next().is_some())
            || !holds.open.is_empty()
            || !self.parked.is_empty()
            || tasks.known.values().any(|task| task.is_running())
    }
}
