//! The life of each server: greeted, serving, lost, restarted.

use std::collections::{BTreeMap, VecDeque};
use std::time::{Duration, Instant};

use super::asks::{Asker, Roots};
use super::catalogue::Listing;
use super::ends::Ends;
use super::listens::Listens;
use super::rounds::Rounds;
use super::sending::Sent;
use super::watch::Watch;
use super::{DEADLINE, PATIENCE, Peer, Relay, ServerId, Step};
use crate::core::config::Protocol;
use crate::core::log::event::ServerEvent;
use crate::core::model::{ServerName, ToolName};
use crate::core::scan::Stream;
use crate::core::util::json::Json;
use crate::proxy::handshake::{self, Era};
use crate::proxy::pages::{List, PerList};
use crate::proxy::probe::Probe;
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
    pub protocol: Protocol,
    pub is_remote: bool,
    pub state: State,
    /// The era that it speaks or, until it has answered, that it was tried in first.
    pub era: Era,
    pub exits_on_probe: bool,
    /// The id of the last request that opened a connection with it.
    pub greeted_under: u64,
    /// That request told it all that the agent has declared.
    pub knows_agent: bool,
    /// It has been sent a call since then.
    pub has_worked: bool,
    /// Requests up to this id were written in this era, which it has stopped speaking.
    pub misspoken: (u64, Era),
    /// How many sessions in a row have expired before it answered anything.
    pub expiries: u32,
    /// Its answer to `initialize` or `server/discover`, kept across a restart.
    pub greeting: Option<Json>,
    pub diagnostics: Stream,
    pub lists: PerList<Listing>,
    /// What it has not answered, by the id that it was sent under.
    pub open: BTreeMap<u64, Open>,
    /// Cancelled calls, whose results may still come.
    pub abandoned: VecDeque<(u64, ToolName)>,
    /// The agent's URI for each one that it is subscribed to.
    pub subscriptions: BTreeMap<String, String>,
    pub watch: Watch,
    pub roots: Roots,
    /// Calls wait until then.
    pub settles_at: Option<Instant>,
    pub congested: bool,
    pub crashes: u32,
    lapses: u32,
}

pub(super) enum State {
    /// It is running, and the agent has sent nothing yet.
    Spawned,
    Greeting {
        since: Instant,
        probe: Probe,
    },
    /// It has answered, and the agent is not ready yet.
    Greeted,
    Serving {
        since: Instant,
    },
    /// Only a server that has worked before is started again, or a remote one beside others.
    Down {
        why: String,
        restart_at: Option<Instant>,
    },
}

pub(super) enum Open {
    Greeting(Era),
    Page(List),
    Sent(Sent),
    /// A call whose questions are with a stateless agent.
    Parked,
    /// A listen or a subscription of the proxy's own.
    Watch,
    /// A harmless request, to see whether it is turned away as this one was, with this answer.
    Check(u64, Result<Answer, String>),
}

impl Servers {
    pub fn new(peers: Vec<Peer>) -> Self {
        Self(peers.into_iter().map(Server::new).collect())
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
    fn new(Peer { name, protocol, is_remote }: Peer) -> Self {
        Self {
            name,
            protocol,
            is_remote,
            state: State::Spawned,
            era: Era::Legacy,
            exits_on_probe: false,
            greeted_under: 0,
            knows_agent: false,
            has_worked: false,
            misspoken: (0, Era::Legacy),
            expiries: 0,
            greeting: None,
            diagnostics: Stream::default(),
            lists: PerList::default(),
            open: BTreeMap::new(),
            abandoned: VecDeque::new(),
            subscriptions: BTreeMap::new(),
            watch: Watch::default(),
            roots: Roots::default(),
            settles_at: None,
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

    /// It has never answered, and still may.
    pub fn may_join(&self) -> bool {
        self.greeting.is_none() && !matches!(self.state, State::Down { restart_at: None, .. })
    }

    pub fn offers(&self, capability: &str) -> bool {
        self.greeting.as_ref().is_some_and(|greeting| handshake::capability(greeting, capability).is_some())
    }

    /// Whether it has tasks of this era's design.
    pub fn has_tasks(&self, era: Era) -> bool {
        self.era == era && self.greeting.as_ref().is_some_and(|greeting| handshake::has_tasks(greeting, era))
    }

    fn sent(&self) -> impl DoubleEndedIterator<Item = (u64, &Sent)> {
        self.open.iter().filter_map(|(id, open)| match open {
            Open::Sent(sent) => Some((*id, sent)),
            Open::Greeting(_) | Open::Page(_) | Open::Parked | Open::Watch | Open::Check(..) => None,
        })
    }

    pub fn relayed(&self) -> impl DoubleEndedIterator<Item = &Sent> {
        self.sent().map(|(_, sent)| sent)
    }

    /// The judged calls that it has open, and that the agent waits for.
    pub fn calls(&self) -> impl DoubleEndedIterator<Item = (u64, &Sent)> {
        self.sent().filter(|(_, sent)| sent.action.is_some())
    }

    /// The request that a message belongs to: the one on whose response it came, or else the latest.
    pub fn related(&self, during: Option<u64>) -> Option<&Sent> {
        self.sent().rev().find(|(id, _)| during.is_none_or(|during| during == *id)).map(|(_, sent)| sent)
    }

    pub fn never_started(&self) -> Option<&str> {
        match &self.state {
            State::Down { why, .. } if self.greeting.is_none() => Some(why),
            _ => None,
        }
    }

    /// When a wait for it next runs out.
    pub fn next_change(&self, now: Instant) -> Option<Instant> {
        let after = |since: Instant| if now < since + PATIENCE { since + PATIENCE } else { since + DEADLINE };
        match self.state {
            State::Spawned | State::Greeted => None,
            State::Greeting { since, ref probe } => probe.wake_at.into_iter().chain([after(since)]).min(),
            State::Serving { .. } => {
                let lists = List::ALL.iter().filter_map(|&list| self.lists[list].asked_at()).map(after);
                lists.chain(self.watch.wake_at()).chain(self.settles_at).min()
            }
            State::Down { restart_at, .. } => restart_at,
        }
    }
}

impl Relay {
    pub(super) fn tend_servers(&mut self) {
        for server in self.ends.servers.ids() {
            match self.ends.servers[server].state {
                State::Greeting { since, .. } if self.ends.now >= since + DEADLINE => {
                    self.give_up_on(
                        server,
                        &format!("did not answer its first request in {} s", DEADLINE.as_secs()),
                    );
                }
                State::Down { restart_at: Some(at), .. } if self.ends.now >= at => {
                    self.ends.servers[server].state = State::Spawned;
                    self.ends.out.steps.push_back(Step::Start(server));
                    self.greet_server(server);
                }
                _ => {
                    self.ends.servers[server].settles_at.take_if(|at| *at <= self.ends.now);
                    self.tend_probe(server);
                    self.listens.tend_watch(server, &mut self.catalogue, &mut self.tasks, &mut self.ends);
                    self.expire_lists_of(server);
                }
            }
        }
    }

    pub(super) fn give_up_on(&mut self, server: ServerId, why: &str) {
        self.ends.out.steps.push_back(Step::Stop(server));
        self.lose(server, why);
    }

    /// Whatever the server was doing fails, and is never sent again: it may have had its effect.
    pub(super) fn lose(&mut self, server: ServerId, what: &str) {
        let is_alone = self.ends.servers.is_alone();
        let own = &mut self.ends.servers[server];
        match own.state {
            State::Down { .. } => return,
            State::Serving { since } if self.ends.now >= since + STEADY => own.crashes = 0,
            _ => {}
        }
        let backoff = (own.greeting.is_some() || (own.is_remote && !is_alone))
            .then(|| MAX_BACKOFF.min(FIRST_BACKOFF * (1 << own.crashes.min(16))));
        let what = self.ends.session.screen().text(what);
        let why = format!("the server {} {what}", own.name);
        let event = if own.is_starting() { ServerEvent::Failed } else { ServerEvent::Exited };
        self.ends.session.contents().note_server(&own.name, event, &what);
        own.state =
            State::Down { why: why.clone(), restart_at: backoff.map(|backoff| self.ends.now + backoff) };
        (own.crashes, own.lapses, own.congested) = (own.crashes.saturating_add(1), 0, false);
        own.expiries = 0;
        match backoff {
            Some(backoff) => self.ends.note(&format!("{why}; starting it again in {backoff:?}")),
            None if self.failure().is_none() => self.ends.note(&format!("{why}; going on without it")),
            None => {}
        }
        self.rounds.fail_open_requests(server, &what, &mut self.ends);
        self.rounds.forget_connection(server, "the server stopped", &mut self.listens, &mut self.ends);
        if !self.ends.servers[server].is_remote {
            self.tasks.end_tasks(|task| task.server == server, &mut self.ends);
        }
        self.resume();
    }
}

impl Rounds {
    /// The next connection numbers its questions afresh, so a late answer must not reach it.
    pub(super) fn forget_connection(
        &mut self,
        server: ServerId,
        reason: &str,
        listens: &mut Listens,
        ends: &mut Ends,
    ) {
        let own = &mut ends.servers[server];
        own.roots = Roots::default();
        List::ALL.into_iter().for_each(|list| own.lists[list].interrupt());
        self.withdraw_asks(
            |ask| ask.server == server && matches!(ask.asker, Asker::Request(_)),
            reason,
            ends,
        );
        listens.reset_watch(server, ends);
    }
}

impl Ends {
    pub(super) fn expect_answer(&mut self, server: ServerId, open: Open) -> Id {
        let id = self.out.mint();
        self.servers[server].open.insert(id, open);
        id.into()
    }

    /// Tells every legacy server.
    pub(super) fn broadcast(&mut self, frame: &Frame) {
        for server in self.servers.ids() {
            if self.servers[server].is_serving() && self.servers[server].era == Era::Legacy {
                self.tell_server_if_reading(server, frame.clone());
            }
        }
    }

    /// For messages that nothing else bounds in number.
    pub(super) fn tell_server_if_reading(&mut self, server: ServerId, frame: Frame) {
        if !self.servers[server].congested {
            self.out.tell_server(server, frame);
        }
    }

    /// Whether an answer from all servers should wait for this one to start.
    pub(super) fn is_awaited(&self, server: ServerId) -> bool {
        let own = &self.servers[server];
        match own.state {
            State::Greeting { .. } if own.greeting.is_none() && own.crashes > 0 => false,
            State::Greeting { since, .. } => self.is_worth_waiting(server, since),
            State::Spawned | State::Greeted | State::Serving { .. } | State::Down { .. } => false,
        }
    }

    /// A slow server is waited for in full only when it keeps no other from the agent.
    pub(super) fn is_worth_waiting(&self, slow: ServerId, since: Instant) -> bool {
        let has_others = || self.servers.iter().any(|(id, server)| id != slow && server.greeting.is_some());
        self.now < since + PATIENCE || !has_others()
    }

    /// Puts something that a server should not have done on record, within bounds.
    pub(super) fn note_lapse(&mut self, server: ServerId, what: &str) {
        let own = &mut self.servers[server];
        if own.lapses < MAX_LAPSES {
            own.lapses += 1;
            self.session.contents().note_server(&own.name, ServerEvent::Misbehaved, what);
            let note = format!("the server {} {what}", own.name);
            self.note(&note);
        }
    }
}
