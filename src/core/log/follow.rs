//! Keeping something outside the process up to date with a door's logs, on a thread of its own. The
//! file is the queue: a door only says which logs it writes, so nothing that happens here can slow a
//! call, and an outage uses no memory.

use std::io;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use super::{Event, Place, Tap};

/// Where logs are sent. It keeps its own place in each.
pub trait Sink: Send + 'static {
    /// Sends whatever the log has gained, from any process. An error says when to try again.
    fn catch_up(&mut self, place: &Place) -> Result<(), Duration>;

    /// This process has finished with the log, and all of it has been sent.
    fn forget(&mut self, place: &Place);
}

/// The thread that feeds a sink. Dropping it asks for a last pass, and does not wait for that.
pub struct Follower(Arc<Shared>);

#[derive(Default)]
struct Shared {
    state: Mutex<State>,
    changed: Condvar,
}

#[derive(Default)]
struct State {
    logs: Vec<Followed>,
    is_closing: bool,
    /// Whether the last pass sent everything, once it is over.
    outcome: Option<bool>,
}

#[derive(Clone, PartialEq)]
struct Followed {
    place: Place,
    /// The record with which this process left the session, if that is the last that it wrote.
    ended: Option<u64>,
}

impl Follower {
    /// Starts a thread called `name`, which has `sink` catch up every `period`.
    pub fn start(name: &str, period: Duration, mut sink: impl Sink) -> io::Result<Self> {
        let shared = Arc::new(Shared::default());
        let own = Arc::clone(&shared);
        std::thread::Builder::new().name(name.to_owned()).spawn(move || own.feed(&mut sink, period))?;
        Ok(Self(shared))
    }

    /// For the door's [`Setup`](crate::core::config::Setup). It makes no system call.
    pub fn tap(&self) -> Tap {
        let shared = Arc::clone(&self.0);
        Arc::new(move |place, record| {
            // A door seals its log after it has ended.
            if matches!(record.event, Event::Checkpoint(_)) {
                return;
            }
            let ended = matches!(record.event, Event::Ended(_)).then_some(record.seq);
            let mut state = shared.lock();
            match state.logs.iter_mut().find(|log| log.place.session == place.session && log.place == *place)
            {
                Some(log) => log.ended = ended,
                None => state.logs.push(Followed { place: place.clone(), ended }),
            }
        })
    }

    /// Waits up to `patience` for a last pass, and says whether that sent everything.
    pub fn finish(self, patience: Duration) -> bool {
        self.close();
        let waited =
            self.0.changed.wait_timeout_while(self.0.lock(), patience, |state| state.outcome.is_none());
        waited.unwrap_or_else(PoisonError::into_inner).0.outcome.unwrap_or(false)
    }

    fn close(&self) {
        self.0.lock().is_closing = true;
        self.0.changed.notify_all();
    }
}

impl Drop for Follower {
    fn drop(&mut self) {
        self.close();
    }
}

impl Shared {
    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn feed(&self, sink: &mut impl Sink, period: Duration) {
        let mut retry_after = None;
        loop {
            let (logs, is_last) = self.wait(retry_after.unwrap_or(period));
            let delays: Vec<_> = logs.iter().map(|log| sink.catch_up(&log.place).err()).collect();
            retry_after = delays.iter().flatten().max().copied();
            if is_last {
                self.lock().outcome = Some(retry_after.is_none());
                return self.changed.notify_all();
            }
            let sent =
                logs.into_iter().zip(delays).filter(|(log, delay)| log.ended.is_some() && delay.is_none());
            let done: Vec<_> = sent.map(|(log, _)| log).collect();
            self.lock().logs.retain(|log| !done.contains(log));
            done.iter().for_each(|log| sink.forget(&log.place));
        }
    }

    /// The logs to look at next, and whether for the last time.
    fn wait(&self, pause: Duration) -> (Vec<Followed>, bool) {
        let waited = self.changed.wait_timeout_while(self.lock(), pause, |state| !state.is_closing);
        let state = waited.unwrap_or_else(PoisonError::into_inner).0;
        (state.logs.clone(), state.is_closing)
    }
}
