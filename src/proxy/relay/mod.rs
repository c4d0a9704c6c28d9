//! The protocol, with no transport in it. Lines and the time go in, steps come out, and a driver
//! owns the pipes: so timeouts, cancellation and crashes are tested with no sleeps, and every
//! transport shares one set of rules.

mod agent;
mod asks;
mod bridge;
mod calls;
mod capabilities;
mod catalogue;
mod conversation;
mod envelope;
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

use std::collections::{BTreeMap, VecDeque};
use std::time::{Duration, Instant};

use self::agent::Agent;
use self::asks::Ask;
use self::calls::Hold;
use self::catalogue::Catalogue;
use self::conversation::Conversation;
pub use self::envelope::{check_stateless, stated_era};
pub use self::exchange::{Exchange, Posted};
use self::listens::Listen;
use self::parked::Parked;
use self::request::Request;
use self::servers::Servers;
use self::tasks::Tasks;
pub use self::transport::{Failure, error_in};
use super::wire::{self, Frame, Line};
use crate::core::config::{Protocol, ServerConfig, Setup, ToolNames};
use crate::core::model::{RefusalKind, ServerName, SessionId};
use crate::core::session::{Session, SessionError};
use crate::core::util::text;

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
    ToServer(ServerId, Frame),
    Start(ServerId),
    /// End the server, and report nothing more from it.
    Stop(ServerId),
    /// Text for the operator, redacted and safe for a terminal.
    Note(String),
}

/// One agent's connection to its servers.
pub struct Relay {
    face: Face,
    session: Session,
    conversation: Conversation,
    agent: Agent,
    servers: Servers,
    catalogue: Catalogue,
    /// Requests that wait for a server to start or to give a list. None has been judged yet.
    waiting: Vec<Request>,
    holds: Vec<Hold>,
    /// Servers' questions that the agent has not answered, by the id that it knows them by.
    asks: BTreeMap<u64, Ask>,
    /// Calls between two rounds. One that its server has open is under that request's id.
    parked: BTreeMap<u64, Parked>,
    listens: Vec<Listen>,
    tasks: Tasks,
    last_id: u64,
    steps: VecDeque<Step>,
    now: Instant,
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
        let mut relay = Self {
            face,
            session,
            conversation,
            agent: Agent::default(),
            servers,
            catalogue: Catalogue::default(),
            waiting: Vec::new(),
            holds: Vec::new(),
            asks: BTreeMap::new(),
            parked: BTreeMap::new(),
            listens: Vec::new(),
            tasks: Tasks::new(),
            last_id: 0,
            steps,
            now,
            seal_at: None,
        };
        relay.announce_session();
        relay.pass_on_notice();
        Ok(relay)
    }

    pub fn handle(&mut self, input: Input, now: Instant) {
        self.now = now;
        let before = self.steps.len();
        let is_tick = matches!(input, Input::Tick);
        match input {
            Input::Agent(line) => self.read_agent(wire::parse(line), None),
            Input::Posted(posted) => self.read_agent(posted.message, Some((posted.exchange, posted.headers))),
            Input::HungUp(exchange) => self.hang_up(exchange),
            Input::Failed(server, request, failure) => self.hear_failure(server, request, failure),
            Input::Expired(server) => self.hear_expiry(server),
            Input::AgentDone => self.agent_done(),
            Input::Server(server, line) => self.read_server(server, None, line),
            Input::Streamed(server, request, line) => self.read_server(server, Some(request), line),
            Input::Diagnostics(server, text) => self.pass_on_diagnostics(server, text),
            Input::Congested(server, congested) => self.servers[server].congested = congested,
            Input::Lost(server, _) if self.restart_after_probe(server) => {}
            Input::Lost(server, why) => self.lose(server, why),
            Input::Tick => self.tick(),
        }
        if !is_tick || self.steps.len() > before {
            self.seal_at = Some(now + QUIET);
        }
        self.pass_on_notice();
    }

    pub fn next_step(&mut self) -> Option<Step> {
        self.steps.pop_front()
    }

    /// When the relay next needs an [`Input::Tick`]. An idle one never does.
    pub fn wake_at(&self) -> Option<Instant> {
        let servers = self.servers.iter().filter_map(|(_, server)| server.next_change(self.now));
        servers
            .chain(self.holds.iter().map(|hold| hold.poll_at))
            .chain(self.parked.values().map(|parked| parked.until))
            .chain(self.seal_at)
            .chain(self.catalogue.review_at)
            .min()
    }

    /// Whether the agent waits for its first answer.
    pub fn is_starting(&self) -> bool {
        self.agent.hello.is_some() && !self.agent.greeted
    }

    /// Whether the agent waits for any answer.
    pub fn is_busy(&self) -> bool {
        let is_working = self
            .servers
            .iter()
            .any(|(_, server)| server.relayed().next().is_some() || !server.watch.subscribers.is_empty());
        is_working
            || !self.waiting.is_empty()
            || !self.holds.is_empty()
            || self.parked.values().any(Parked::is_awaited)
    }

    fn has_open_action(&self) -> bool {
        self.servers.iter().any(|(_, server)| server.calls().next().is_some())
            || !self.holds.is_empty()
            || !self.parked.is_empty()
            || self.tasks.values().any(|task| task.is_running())
    }

    /// Why there is nothing to serve, once no server could be started.
    pub fn failure(&self) -> Option<String> {
        let reasons = self.servers.iter().map(|(_, server)| server.never_started());
        Some(reasons.collect::<Option<Vec<_>>>()?.join("; "))
    }

    /// Ends every open call on the record and seals the log. Returns the last steps.
    pub fn close(mut self) -> impl Iterator<Item = Step> {
        self.withdraw_holds();
        for Request { caller, .. } in std::mem::take(&mut self.waiting) {
            self.refuse(
                caller,
                None,
                RefusalKind::ExecutionFailed,
                "the proxy stopped, so this was not sent",
            );
        }
        for server in self.servers.ids() {
            self.fail_open_requests(server, "was stopped with the proxy");
        }
        self.end_all_parked("the proxy stopped before the call had ended");
        self.end_tasks(|_| true);
        self.end_listens();
        self.session.close();
        self.steps.into_iter()
    }

    fn tick(&mut self) {
        self.tend_servers();
        if self.catalogue.review_at.is_some_and(|at| at <= self.now) {
            self.review_withheld();
        }
        self.resume();
        self.poll_holds();
        self.tend_parked();
        if self.seal_at.take_if(|at| *at <= self.now).is_some() {
            self.session.idle();
        }
    }

    /// An id that was never used on any hop, so a reply from before a restart matches nothing.
    fn mint(&mut self) -> u64 {
        self.last_id += 1;
        self.last_id
    }

    fn tell_agent(&mut self, frame: Frame) {
        self.steps.push_back(Step::ToAgent(frame));
    }

    fn tell_server(&mut self, server: ServerId, frame: Frame) {
        self.steps.push_back(Step::ToServer(server, frame));
    }

    fn note(&mut self, note: &str) {
        let note = self.session.screen().text(note);
        self.steps.push_back(Step::Note(format!("lodestar: {}\n", text::one_line(&note))));
    }

    fn pass_on_notice(&mut self) {
        while let Some(notice) = self.session.take_notice() {
            self.note(&notice);
        }
    }

    fn pass_on_diagnostics(&mut self, server: ServerId, diagnostics: &str) {
        let label = match self.face {
            Face::Joint(_) => format!("[{}] ", self.servers[server].name),
            Face::Transparent => String::new(),
        };
        let screened = self.session.screen().lines(&mut self.servers[server].diagnostics, diagnostics);
        let lines = screened.lines().map(|line| format!("{label}{}\n", text::lines(line)));
        self.steps.push_back(Step::Note(lines.collect()));
    }
}
