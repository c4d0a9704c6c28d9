//! One client's door: letters from its connections come in, and each frame leaves on the response
//! that it belongs to.

use std::collections::{BTreeMap, VecDeque};
use std::task::{Context, Poll};
use std::time::{Duration, Instant};

use tokio::sync::OwnedSemaphorePermit;
use tokio::sync::mpsc::UnboundedReceiver;

use super::clients::Registration;
use super::outlet::{Account, Outlet};
use crate::proxy::driver::{AgentSide, Heard};
use crate::proxy::reactor::Reactor;
use crate::proxy::relay::{Exchange, Input, Posted, Relay, Step};
use crate::proxy::wire::{Frame, Id, code};

/// The most that is kept for a client that has no stream open to take it.
const MAX_UNSENT: usize = 1 << 20;
/// How often a paused client looks whether it may go on.
const PAUSE: Duration = Duration::from_millis(20);

pub enum ToClient {
    /// The permit is the body's share of memory.
    Post(Posted, Waiter, Option<OwnedSemaphorePermit>),
    /// A legacy client opened its stream for what belongs to no request.
    Watch(Exchange, Outlet),
    HungUp(Exchange),
    /// A child of this process has ended.
    Signal,
    Close,
}

/// The response to a posted message.
pub struct Waiter {
    pub outlet: Outlet,
    /// The id, if the message is one request.
    pub request: Option<Id>,
    /// Whether it may be a stream, with other messages ahead of the answer.
    pub streams: bool,
}

pub struct Client {
    registration: Registration,
    mailbox: UnboundedReceiver<ToClient>,
    /// What has been taken from the mailbox, and not yet read.
    fetched: VecDeque<ToClient>,
    account: Account,
    waiters: BTreeMap<Exchange, Waiter>,
    watcher: Option<(Exchange, Outlet)>,
    /// What belongs to no request, while there is no watcher.
    unsent: VecDeque<Frame>,
    unsent_bytes: usize,
    /// The exchange of `initialize`. If that fails, nobody has the session's id.
    greeting: Option<Exchange>,
    /// When it last had anything open, unless it has now.
    idle_since: Option<Instant>,
    is_closed: bool,
}

impl Client {
    pub fn new(
        registration: Registration,
        mailbox: UnboundedReceiver<ToClient>,
        greeting: Option<Exchange>,
    ) -> Self {
        Self {
            account: registration.account(),
            registration,
            mailbox,
            fetched: VecDeque::new(),
            waiters: BTreeMap::new(),
            watcher: None,
            unsent: VecDeque::new(),
            unsent_bytes: 0,
            greeting,
            idle_since: None,
            is_closed: false,
        }
    }

    /// Gives up its registration, and answers whoever still waits. `failure` is why it could not serve.
    pub fn leave(&mut self, failure: Option<&str>) {
        self.registration.vacate();
        while let Some(letter) = self.fetched.pop_front().or_else(|| self.mailbox.try_recv().ok()) {
            if let ToClient::Post(posted, waiter, _) = letter {
                self.waiters.insert(posted.exchange, waiter);
            }
        }
        let (reason, status) = failure.map_or(("the session has ended", 404), |reason| (reason, 502));
        for Waiter { outlet, request, .. } in std::mem::take(&mut self.waiters).into_values() {
            let error = Frame::error(request.as_ref(), code::INTERNAL, reason, None).with_status(status);
            outlet.settle(Some(&error), &self.account);
        }
        self.watcher = None;
    }

    fn read(&mut self, letter: ToClient) -> Option<Heard> {
        match letter {
            ToClient::Post(posted, waiter, _room) => {
                self.idle_since = None;
                self.waiters.insert(posted.exchange, waiter);
                self.send_unsent();
                return Some(Heard::Input(Input::Posted(posted)));
            }
            // The earlier stream ends: the client may have lost it without a word reaching here.
            ToClient::Watch(exchange, outlet) => {
                (self.watcher, self.idle_since) = (Some((exchange, outlet)), None);
                self.send_unsent();
            }
            ToClient::HungUp(exchange) => {
                self.watcher.take_if(|(own, _)| *own == exchange);
                self.is_closed |= self.greeting == Some(exchange);
                return self.waiters.remove(&exchange).map(|_| Heard::Input(Input::HungUp(exchange)));
            }
            ToClient::Signal => return Some(Heard::Signal),
            ToClient::Close => self.is_closed = true,
        }
        None
    }

    fn send_unsent(&mut self) {
        self.unsent_bytes = 0;
        std::mem::take(&mut self.unsent).into_iter().for_each(|frame| self.send_aside(frame));
    }

    /// Sends what has no response of its own to go on. A server may wait for the answer to a request,
    /// so for a client that keeps no stream open, that rides on any response.
    fn send_aside(&mut self, frame: Frame) {
        // Stateless clients may share a relay, and are sent nothing that they did not ask for.
        if !self.registration.is_legacy() {
            return;
        }
        let carrier = || {
            let waiter = self.waiters.values().rev().find(|waiter| waiter.streams)?;
            frame.to_json().node().get("id").map(|_| &waiter.outlet)
        };
        if let Some(outlet) = self.watcher.as_ref().map(|(_, outlet)| outlet).or_else(carrier) {
            return outlet.tell(&frame, &self.account);
        }
        self.unsent_bytes += frame.size();
        self.unsent.push_back(frame);
        while let Some(oldest) = self.unsent.pop_front_if(|_| self.unsent_bytes > MAX_UNSENT) {
            self.unsent_bytes -= oldest.size();
        }
    }

    fn settle(&mut self, exchange: Exchange, answer: Option<Frame>) {
        if self.greeting.take_if(|greeting| *greeting == exchange).is_some() {
            self.is_closed |=
                answer.as_ref().is_none_or(|frame| frame.to_json().node().get("result").is_none());
        }
        if let Some(waiter) = self.waiters.remove(&exchange) {
            waiter.outlet.settle(answer.as_ref(), &self.account);
        }
    }

    fn expires_at(&self) -> Option<Instant> {
        self.idle_since?.checked_add(self.registration.idle_timeout())
    }
}

impl AgentSide for Client {
    fn poll(&mut self, context: &mut Context) -> bool {
        while let Poll::Ready(Some(letter)) = self.mailbox.poll_recv(context) {
            self.fetched.push_back(letter);
        }
        !self.fetched.is_empty()
    }

    fn next_event(&mut self) -> Option<Heard> {
        while !self.is_closed {
            let letter = self.fetched.pop_front()?;
            if let Some(heard) = self.read(letter) {
                return Some(heard);
            }
        }
        None
    }

    fn take(&mut self, step: Step) {
        match step {
            Step::Settled(exchange, answer) => self.settle(exchange, answer),
            Step::OnExchange(exchange, frame) => match self.waiters.get(&exchange) {
                Some(waiter) if waiter.streams => waiter.outlet.tell(&frame, &self.account),
                _ => self.send_aside(frame),
            },
            Step::ToAgent(frame) => self.send_aside(frame),
            Step::Note(note) => self.registration.notes().pass_on(note),
            _ => {}
        }
    }

    fn has_room(&self) -> bool {
        self.account.has_room()
    }

    fn is_over(&mut self, _: &Relay, now: Instant) -> bool {
        if self.waiters.is_empty() && self.watcher.is_none() {
            self.idle_since.get_or_insert(now);
        }
        if !self.is_closed && self.expires_at().is_some_and(|at| at <= now) {
            self.is_closed = self.registration.vacate_unless(|| !self.mailbox.is_empty());
        }
        self.is_closed
    }

    fn wake_at(&self) -> Option<Instant> {
        self.account.is_behind().then(|| Instant::now() + PAUSE).into_iter().chain(self.expires_at()).min()
    }

    fn finish(&mut self, failure: Option<&str>, _: &mut Reactor) {
        self.leave(failure);
    }
}
