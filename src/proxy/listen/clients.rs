//! Who the clients are, and the thread that each is served on.

use std::collections::HashMap;
use std::io;
use std::sync::{Arc, Mutex};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use tokio::sync::mpsc;

use super::client::{Client, ToClient};
use super::locked;
use super::notes::Notes;
use super::outlet::{Account, Meter};
use crate::core::config::Setup;
use crate::core::log::Place;
use crate::core::model::{ActorId, Digest, SessionId};
use crate::core::session::{Membership, Roster, SessionError};
use crate::net::access::Token;
use crate::proxy::reactor::Reactor;
use crate::proxy::relay::{Exchange, Face, Peer, Relay};
use crate::proxy::remote::Credential;
use crate::proxy::{Launch, ServeError, driver};

/// What the main thread has, on which the other doors judge calls.
const STACK: usize = 8 << 20;
/// The most of a session's name that is there for people to read.
const MAX_LABEL: usize = 100;

/// One actor can never name another's client.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Key {
    pub actor: ActorId,
    pub era: Era,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Era {
    /// With its `Mcp-Session-Id`.
    Legacy(String),
    /// With the name that it gave its conversation.
    Stateless(Option<SessionId>),
}

#[derive(Debug, thiserror::Error)]
pub enum NotAdmitted {
    #[error("past the limit of {0} clients for one token; end one, or raise `listen.max_clients`")]
    Full(usize),
    #[error("the proxy is stopping")]
    Stopping,
    #[error("the proxy cannot take another client: {0}")]
    System(#[from] io::Error),
}

pub struct Clients {
    /// As last reloaded, so that a new client never starts from rules that have been replaced.
    setup: Mutex<Setup>,
    launches: Vec<Launch>,
    tokens: Vec<Credential>,
    max_clients: usize,
    idle_timeout: Duration,
    /// Makes the names of this run's sessions its own.
    salt: Token,
    registry: Mutex<Registry>,
    pub unread: Arc<Meter>,
    pub notes: Notes,
}

/// The way to one client's thread.
pub struct Address {
    letters: mpsc::UnboundedSender<ToClient>,
}

impl Address {
    fn new() -> (Arc<Self>, mpsc::UnboundedReceiver<ToClient>) {
        let (letters, mailbox) = mpsc::unbounded_channel();
        (Arc::new(Self { letters }), mailbox)
    }

    /// Says whether the client is still there.
    pub fn send(&self, letter: ToClient) -> bool {
        self.letters.send(letter).is_ok()
    }
}

#[derive(Default)]
struct Registry {
    taken: HashMap<Key, Arc<Address>>,
    threads: Vec<JoinHandle<()>>,
    is_closed: bool,
}

impl Clients {
    pub fn new(setup: Setup, launches: Vec<Launch>, tokens: Vec<Credential>, notes: Notes) -> Self {
        Self {
            max_clients: setup.config.listen.max_clients.get(),
            idle_timeout: Duration::from_millis(setup.config.listen.idle_timeout_ms.get()),
            setup: Mutex::new(setup),
            launches,
            tokens,
            salt: Token::random(),
            registry: Mutex::default(),
            unread: Arc::default(),
            notes,
        }
    }

    /// Returns where to send a later letter about the same exchange, if there is such a client.
    pub fn send(&self, key: &Key, letter: ToClient) -> Option<Arc<Address>> {
        let address = locked(&self.registry).taken.get(key).filter(|address| address.send(letter)).cloned();
        if address.is_none() {
            // It is about to initialise again, however long it has been away.
            let (roster, place) = self.standing(key);
            if let Some(Err(error)) = place.records().exists().then(|| roster.enter(&place)) {
                self.notes.say(&format!("cannot note that a client of {} is back: {error}", key.actor));
            }
        }
        address
    }

    /// As [`Clients::send`], starting the client if need be. `name` is its own for its conversation.
    pub fn send_or_start(
        self: &Arc<Self>,
        key: Key,
        name: Option<SessionId>,
        exchange: Exchange,
        letter: ToClient,
    ) -> Result<Arc<Address>, NotAdmitted> {
        // Sending under the lock means that no letter reaches a client as it expires.
        let mut registry = locked(&self.registry);
        if let Some(address) = registry.taken.get(&key) {
            return address.send(letter).then(|| Arc::clone(address)).ok_or(NotAdmitted::Stopping);
        }
        if registry.is_closed {
            return Err(NotAdmitted::Stopping);
        }
        if registry.taken.keys().filter(|other| other.actor == key.actor).count() >= self.max_clients {
            return Err(NotAdmitted::Full(self.max_clients));
        }
        let reactor = Reactor::new()?;
        let (address, mailbox) = Address::new();
        address.send(letter);
        let (clients, own) = (Arc::clone(self), key.clone());
        let thread = thread::Builder::new().name("client".to_owned()).stack_size(STACK).spawn(move || {
            let mut registration = Registration {
                clients: Arc::clone(&clients),
                key: own.clone(),
                is_held: true,
                membership: None,
            };
            let greeting = registration.is_legacy().then_some(exchange);
            let relay = clients.open(&mut registration, name.as_ref());
            if let Err(error) = clients.serve(Client::new(registration, mailbox, greeting), relay, reactor) {
                clients.notes.say(&format!("cannot serve {}: {error}", own.actor));
            }
        })?;
        registry.threads.retain(|thread| !thread.is_finished());
        registry.threads.push(thread);
        registry.taken.insert(key, Arc::clone(&address));
        Ok(address)
    }

    /// Says whether there was such a client. It has ended its session, so no other inherits from it.
    pub fn close(&self, key: &Key) -> bool {
        let (roster, place) = self.standing(key);
        // If it stays listed, that only tightens.
        let _ = roster.remove(&place);
        locked(&self.registry).taken.remove(key).is_some_and(|address| address.send(ToClient::Close))
    }

    pub fn hear_signal(&self) {
        locked(&self.registry).taken.values().for_each(|address| _ = address.send(ToClient::Signal));
    }

    /// Waits until every client has sealed its log and stopped its servers.
    pub fn close_all(&self) {
        let registry = std::mem::replace(
            &mut *locked(&self.registry),
            Registry { is_closed: true, ..Registry::default() },
        );
        registry.taken.values().for_each(|address| _ = address.send(ToClient::Close));
        registry.threads.into_iter().for_each(|thread| drop(thread.join()));
    }

    fn serve(
        &self,
        mut client: Client,
        relay: Result<Relay, SessionError>,
        reactor: Reactor,
    ) -> Result<(), ServeError> {
        let relay = relay.inspect_err(|error| client.leave(Some(&error.to_string())))?;
        driver::drive(relay, client, &self.launches, reactor)
    }

    /// The session is fixed, so nothing that a client sends moves it into another's, with its grants.
    fn open(&self, registration: &mut Registration, name: Option<&SessionId>) -> Result<Relay, SessionError> {
        let key = &registration.key;
        let setup = {
            let mut latest = locked(&self.setup);
            *latest = latest.reloaded()?;
            latest.clone()
        };
        let (actor, session) = (key.actor.clone(), self.session_of(key, name, &setup));
        let setup = setup.adjusted(move |config| {
            (config.actor_id, config.session_id) = (Some(actor.clone()), Some(session.clone()));
        });
        let face = Face::Joint(setup.config.tool_names);
        let peers = self.launches.iter().map(|launch| Peer::from(&launch.config)).collect();
        let mut relay = Relay::open(setup, face, peers, None, Instant::now())?;
        self.tokens.iter().for_each(|token| relay.learn_credential(token));
        // A client that initialises again does not say who it was, and has forgotten nothing.
        if name.is_none() {
            let (roster, place) = self.standing(key);
            relay.session_mut().relatives().inherit_interrupted(&roster)?;
            registration.membership = Some(roster.enter(&place)?);
        }
        Ok(relay)
    }

    /// The roster of an actor's clients that name no conversation, and where this one's log is if it is one.
    fn standing(&self, key: &Key) -> (Roster, Place) {
        let setup = locked(&self.setup);
        let session = self.session_of(key, None, &setup);
        let place = Place { root: setup.log_root(), project: setup.project_id(), session };
        (Roster::named(&setup.home, &format!("{} {}", key.actor, place.folder().display())), place)
    }

    /// A stateless client cannot tell that it expired, and still has in mind all that it read. So it
    /// comes back to the same session, as does any client that names its conversation.
    fn session_of(&self, Key { actor, era }: &Key, name: Option<&SessionId>, setup: &Setup) -> SessionId {
        let identity = match (name, era) {
            (Some(name), _) => format!("{actor} named {name}"),
            (None, Era::Legacy(id)) => format!("{actor} legacy {id}"),
            (None, Era::Stateless(_)) => format!("{actor} stateless {}", self.salt.reveal()),
        };
        let label = name.cloned().or(setup.fixed_session()).map_or(actor.to_string(), |id| id.to_string());
        let label = label.split_at(label.floor_char_boundary(MAX_LABEL)).0;
        SessionId::lossy(&format!("{label}-{}", Digest::of(identity).short()))
    }
}

/// A client's place among the others. It is given up however the client's thread ends.
pub struct Registration {
    clients: Arc<Clients>,
    key: Key,
    /// Once it is given up, the key may be a successor's.
    is_held: bool,
    /// Let go with the registration, so that a client which comes straight back finds its session interrupted.
    membership: Option<Membership>,
}

impl Registration {
    pub fn is_legacy(&self) -> bool {
        matches!(self.key.era, Era::Legacy(_))
    }

    pub fn idle_timeout(&self) -> Duration {
        self.clients.idle_timeout
    }

    pub fn notes(&self) -> &Notes {
        &self.clients.notes
    }

    pub fn account(&self) -> Account {
        Account { own: Arc::default(), all: Arc::clone(&self.clients.unread) }
    }

    pub fn vacate(&mut self) {
        self.vacate_unless(|| false);
    }

    /// Says whether it is vacant. No letter can be sent while `is_wanted` is asked.
    pub fn vacate_unless(&mut self, is_wanted: impl FnOnce() -> bool) -> bool {
        let mut registry = locked(&self.clients.registry);
        if self.is_held && !is_wanted() {
            registry.taken.remove(&self.key);
            (self.is_held, self.membership) = (false, None);
        }
        !self.is_held
    }
}

impl Drop for Registration {
    fn drop(&mut self) {
        self.vacate();
    }
}
