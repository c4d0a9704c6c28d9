//! The life of each server: greeted, serving, lost, restarted.

use std::collections::{BTreeMap, VecDeque};
use std::time::{Duration, Instant};

use super::calls::Sent;
use super::catalogue::Listing;
use super::{DEADLINE, PATIENCE, Peer, Relay, ServerId, Step};
use crate::core::json::{Json, Kind, quote};
use crate::core::log::event::ServerEvent;
use crate::core::model::{ServerName, ToolName};
use crate::core::scan::Stream;
use crate::proxy::handshake;
use crate::proxy::pages::{List, PerList};
use crate::proxy::wire::{Answer, Frame, Id};

const FIRST_BACKOFF: Duration = Duration::from_millis(100);
const MAX_BACKOFF: Duration = Duration::from_secs(60);
/// A server that lasted this long starts its backoff afresh.
const STEADY: Duration = Duration::from_secs(30);
/// The most lapses of one process that are put on record.
const MAX_LAPSES: u32 = 10;

pub(super) struct Servers(Vec<Server>);

pub(super) struct Server {
    pub name: ServerName,
    pub state: State,
    /// Its result for `initialize`, kept across a restart.
    pub greeting: Option<Json>,
    pub diagnostics: Stream,
    pub lists: PerList<Listing>,
    /// What it has not answered, by the id that it was sent under.
    pub open: BTreeMap<u64, Open>,
    /// Cancelled calls, whose results may still come.
    pub abandoned: VecDeque<(u64, ToolName)>,
    /// The agent's URI for each one that it is subscribed to.
    pub subscriptions: BTreeMap<String, String>,
    pub congested: bool,
    pub crashes: u32,
    lapses: u32,
}

pub(super) enum State {
    /// It is running, and the agent has not sent `initialize` yet.
    Spawned,
    Greeting {
        since: Instant,
    },
    /// It has answered `initialize`, and the agent is not ready yet.
    Greeted,
    Serving {
        since: Instant,
    },
    /// Only a server that has worked before is started again.
    Down {
        why: String,
        restart_at: Option<Instant>,
    },
}

pub(super) enum Open {
    Greeting,
    Page(List),
    Sent(Sent),
}

impl Servers {
    pub fn new(peers: Vec<Peer>) -> Self {
        Self(peers.into_iter().map(|peer| Server::new(peer.name)).collect())
    }

    pub fn ids(&self) -> impl Iterator<Item = ServerId> + use<> {
        (0..self.0.len()).map(ServerId)
    }

    pub fn iter(&self) -> impl Iterator<Item = (ServerId, &Server)> {
        self.ids().zip(&self.0)
    }

    pub fn is_alone(&self) -> bool {
        self.0.len() == 1
    }
}

#[expect(clippy::indexing_slicing, reason = "ids come from this list, which never changes")]
impl std::ops::Index<ServerId> for Servers {
    type Output = Server;

    fn index(&self, id: ServerId) -> &Server {
        &self.0[id.0]
    }
}

#[expect(clippy::indexing_slicing, reason = "ids come from this list, which never changes")]
impl std::ops::IndexMut<ServerId> for Servers {
    fn index_mut(&mut self, id: ServerId) -> &mut Server {
        &mut self.0[id.0]
    }
}

impl Server {
    fn new(name: ServerName) -> Self {
        Self {
            name,
            state: State::Spawned,
            greeting: None,
            diagnostics: Stream::default(),
            lists: PerList::default(),
            open: BTreeMap::new(),
            abandoned: VecDeque::new(),
            subscriptions: BTreeMap::new(),
            congested: false,
            crashes: 0,
            lapses: 0,
        }
    }

    pub fn is_serving(&self) -> bool {
        matches!(self.state, State::Serving { .. })
    }

    pub fn is_starting(&self) -> bool {
        matches!(self.state, State::Spawned | State::Greeting { .. })
    }

    pub fn offers(&self, capability: &str) -> bool {
        self.greeting.as_ref().is_some_and(|greeting| handshake::capability(greeting, capability).is_some())
    }

    pub fn relayed(&self) -> impl Iterator<Item = &Sent> {
        self.open.values().filter_map(|open| match open {
            Open::Sent(sent) => Some(sent),
            Open::Greeting | Open::Page(_) => None,
        })
    }

    pub fn never_started(&self) -> Option<&str> {
        match &self.state {
            State::Down { why, restart_at: None } => Some(why),
            _ => None,
        }
    }

    /// When a wait for it next runs out.
    pub fn next_change(&self, now: Instant) -> Option<Instant> {
        let after = |since: Instant| if now < since + PATIENCE { since + PATIENCE } else { since + DEADLINE };
        match self.state {
            State::Spawned | State::Greeted => None,
            State::Greeting { since } => Some(after(since)),
            State::Serving { .. } => {
                List::ALL.iter().filter_map(|&list| self.lists[list].asked_at()).map(after).min()
            }
            State::Down { restart_at, .. } => restart_at,
        }
    }
}

impl Relay {
    /// Every server is greeted with the agent's own words, so none is offered what the agent lacks.
    pub(super) fn hear_hello(&mut self, hello: &Json) {
        if self.agent.hello.is_none() {
            self.agent.hello = Some(hello.clone());
            self.servers.ids().for_each(|server| self.greet_server(server));
        }
    }

    fn greet_server(&mut self, server: ServerId) {
        let (State::Spawned, Some(hello)) = (&self.servers[server].state, self.agent.hello.clone()) else {
            return;
        };
        let id = self.expect_answer(server, Open::Greeting);
        self.servers[server].state = State::Greeting { since: self.now };
        self.tell_server(server, handshake::request(&id, &hello));
    }

    pub(super) fn expect_answer(&mut self, server: ServerId, open: Open) -> Id {
        let id = self.mint();
        self.servers[server].open.insert(id, open);
        id.into()
    }

    pub(super) fn hear_greeting(&mut self, server: ServerId, answer: Result<Answer, String>) {
        let greeting = match answer {
            Ok(Answer::Result(result)) if result.node().kind() == Kind::Object => {
                self.vetted_greeting(server, &result)
            }
            Ok(other) => Err(format!("it answered {}", other.body().raw())),
            Err(why) => Err(why),
        };
        let greeting = match greeting {
            Ok(greeting) => greeting,
            Err(why) => return self.give_up_on(server, &format!("could not be initialised: {why}")),
        };
        let identity = greeting.node().get("serverInfo").map_or("", |identity| identity.raw());
        let own = &mut self.servers[server];
        self.session.note_server(&own.name, ServerEvent::Started, identity);
        let is_new = own.greeting.replace(greeting).is_none();
        own.state = State::Greeted;
        self.admit_servers();
        if is_new && self.agent.greeted {
            self.announce_lists_of(server);
        }
        self.resume();
    }

    /// A server may send requests once it is told `initialized`, so that waits for the agent.
    pub(super) fn admit_servers(&mut self) {
        for server in self.servers.ids() {
            if self.agent.greeted && self.agent.ready && matches!(self.servers[server].state, State::Greeted)
            {
                self.servers[server].state = State::Serving { since: self.now };
                self.tell_server(server, Frame::relayed(None, "notifications/initialized", None, &[]));
                self.pass_on_log_level(server);
                self.subscribe_again(server);
                self.recheck_lists_of(server);
            }
        }
    }

    pub(super) fn pass_on_log_level(&mut self, server: ServerId) {
        let own = &self.servers[server];
        let takes_it = own.is_serving() && own.offers("logging") && !own.congested;
        if let Some(level) = self.agent.log_level.clone().filter(|_| takes_it) {
            let id = self.mint().into();
            self.tell_server(server, Frame::relayed(Some(&id), "logging/setLevel", Some(&level), &[]));
        }
    }

    fn subscribe_again(&mut self, server: ServerId) {
        for uri in self.servers[server].subscriptions.keys().map(|uri| quote(uri)).collect::<Vec<_>>() {
            let id = self.mint().into();
            self.tell_server(
                server,
                Frame::own(Some(&id), "resources/subscribe", format_args!(r#"{{"uri":{uri}}}"#)),
            );
        }
    }

    pub(super) fn broadcast(&mut self, frame: &Frame) {
        for server in self.servers.ids() {
            if self.servers[server].is_serving() {
                self.tell_server_if_reading(server, frame.clone());
            }
        }
    }

    /// For messages that nothing else bounds in number.
    pub(super) fn tell_server_if_reading(&mut self, server: ServerId, frame: Frame) {
        if !self.servers[server].congested {
            self.tell_server(server, frame);
        }
    }

    /// Whether an answer from all servers should wait for this one to start.
    pub(super) fn is_awaited(&self, server: ServerId) -> bool {
        match self.servers[server].state {
            State::Greeting { since } => self.is_worth_waiting(server, since),
            State::Spawned | State::Greeted | State::Serving { .. } | State::Down { .. } => false,
        }
    }

    /// A slow server is waited for in full only when it keeps no other from the agent.
    pub(super) fn is_worth_waiting(&self, slow: ServerId, since: Instant) -> bool {
        let has_others = || self.servers.iter().any(|(id, server)| id != slow && server.greeting.is_some());
        self.now < since + PATIENCE || !has_others()
    }

    pub(super) fn tend_servers(&mut self) {
        for server in self.servers.ids() {
            match self.servers[server].state {
                State::Greeting { since } if self.now >= since + DEADLINE => {
                    self.give_up_on(
                        server,
                        &format!("did not answer `initialize` in {} s", DEADLINE.as_secs()),
                    );
                }
                State::Down { restart_at: Some(at), .. } if self.now >= at => {
                    self.servers[server].state = State::Spawned;
                    self.steps.push_back(Step::Start(server));
                    self.greet_server(server);
                }
                _ => self.expire_lists_of(server),
            }
        }
    }

    pub(super) fn give_up_on(&mut self, server: ServerId, why: &str) {
        self.steps.push_back(Step::Stop(server));
        self.lose(server, why);
    }

    /// Whatever the server was doing fails, and is never sent again: it may have had its effect.
    pub(super) fn lose(&mut self, server: ServerId, what: &str) {
        let own = &mut self.servers[server];
        match own.state {
            State::Down { .. } => return,
            State::Serving { since } if self.now >= since + STEADY => own.crashes = 0,
            _ => {}
        }
        let backoff =
            own.greeting.as_ref().map(|_| MAX_BACKOFF.min(FIRST_BACKOFF * (1 << own.crashes.min(16))));
        let what = self.session.screen_text(what);
        let why = format!("the server {} {what}", own.name);
        let event = if own.is_starting() { ServerEvent::Failed } else { ServerEvent::Exited };
        self.session.note_server(&own.name, event, &what);
        own.state = State::Down { why: why.clone(), restart_at: backoff.map(|backoff| self.now + backoff) };
        (own.crashes, own.lapses, own.congested) = (own.crashes.saturating_add(1), 0, false);
        List::ALL.into_iter().for_each(|list| own.lists[list].interrupt());
        match backoff {
            Some(backoff) => self.note(&format!("{why}; starting it again in {backoff:?}")),
            None if self.failure().is_none() => self.note(&format!("{why}; going on without it")),
            None => {}
        }
        self.fail_open_requests(server, &what);
        self.cancel_asks_of(server);
        self.resume();
    }

    /// Puts something that a server should not have done on record, within bounds.
    pub(super) fn note_lapse(&mut self, server: ServerId, what: &str) {
        let own = &mut self.servers[server];
        if own.lapses < MAX_LAPSES {
            own.lapses += 1;
            self.session.note_server(&own.name, ServerEvent::Misbehaved, what);
            let note = format!("the server {} {what}", own.name);
            self.note(&note);
        }
    }
}
