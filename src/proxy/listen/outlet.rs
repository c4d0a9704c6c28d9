//! The way from a client's thread to one HTTP response. Sending never waits: what has not been read
//! is counted instead, so that whoever leaves too much is paused, and then cut off.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use hyper::StatusCode;
use hyper::body::Bytes;
use tokio::sync::mpsc;

use crate::proxy::driver::MAX_BACKLOG;
use crate::proxy::wire::Frame;

/// With this much unread over all connections, memory is short.
const MAX_UNREAD: usize = 256 << 20;
const EVENT: (&str, &str) = ("event: message\ndata: ", "\n\n");

/// The bytes on their way to a connection, to a client, or to all of them.
#[derive(Default)]
pub struct Meter {
    given: AtomicUsize,
    taken: AtomicUsize,
}

impl Meter {
    pub fn given(&self) -> usize {
        self.given.load(Ordering::Relaxed)
    }

    pub fn taken(&self) -> usize {
        self.taken.load(Ordering::Relaxed)
    }

    fn unread(&self) -> usize {
        self.given().saturating_sub(self.taken())
    }

    pub fn is_overfull(&self) -> bool {
        self.unread() > MAX_UNREAD
    }
}

/// One client's share of what is unread.
pub struct Account {
    pub own: Arc<Meter>,
    pub all: Arc<Meter>,
}

impl Account {
    pub fn is_behind(&self) -> bool {
        self.own.unread() >= MAX_BACKLOG
    }

    /// A client that reads is never paused for the sake of one that does not.
    pub fn has_room(&self) -> bool {
        !self.is_behind() || !self.all.is_overfull()
    }
}

pub enum Piece {
    /// Something that comes ahead of the answer.
    Event(Unwritten),
    Answer(StatusCode, Unwritten),
    /// There is no answer.
    End,
}

/// One message, counted as unread until the last of it has been written.
pub struct Unwritten(Bytes);

impl Unwritten {
    pub fn into_event(self) -> Bytes {
        self.0
    }

    pub fn into_json(self) -> Bytes {
        self.0.slice(EVENT.0.len()..self.0.len() - EVENT.1.len())
    }
}

struct Counted {
    text: String,
    meters: [Arc<Meter>; 3],
}

impl AsRef<[u8]> for Counted {
    fn as_ref(&self) -> &[u8] {
        self.text.as_bytes()
    }
}

impl Drop for Counted {
    fn drop(&mut self) {
        for meter in &self.meters {
            meter.taken.fetch_add(self.text.len(), Ordering::Relaxed);
        }
    }
}

pub struct Outlet {
    pieces: mpsc::UnboundedSender<Piece>,
    connection: Arc<Meter>,
}

impl Outlet {
    pub fn new(connection: &Arc<Meter>) -> (Self, mpsc::UnboundedReceiver<Piece>) {
        let (pieces, receiver) = mpsc::unbounded_channel();
        (Self { pieces, connection: Arc::clone(connection) }, receiver)
    }

    pub fn tell(&self, frame: &Frame, account: &Account) {
        let _ = self.pieces.send(Piece::Event(self.wrap(frame, account)));
    }

    pub fn settle(self, answer: Option<&Frame>, account: &Account) {
        let _ = self.pieces.send(answer.map_or(Piece::End, |frame| {
            let status = StatusCode::from_u16(frame.status()).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR);
            Piece::Answer(status, self.wrap(frame, account))
        }));
    }

    /// A frame has no line break, so it is one line of an event as it stands.
    fn wrap(&self, frame: &Frame, account: &Account) -> Unwritten {
        let mut text = String::with_capacity(EVENT.0.len() + frame.size() + EVENT.1.len());
        text.extend([EVENT.0].into_iter().chain(frame.parts()).chain([EVENT.1]));
        let meters = [&self.connection, &account.own, &account.all].map(Arc::clone);
        for meter in &meters {
            meter.given.fetch_add(text.len(), Ordering::Relaxed);
        }
        Unwritten(Bytes::from_owner(Counted { text, meters }))
    }
}
