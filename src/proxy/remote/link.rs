//! A remote server as the loop sees it. Its requests are tasks on the loop's own thread.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::task::{Context, Poll};
use std::time::Duration;

use hyper::body::Bytes;
use reqwest::header::HeaderMap;
use tokio::runtime::Handle;
use tokio::sync::{Semaphore, mpsc, oneshot};
use tokio::task::{AbortHandle, JoinHandle, JoinSet};
use tokio::time::timeout;

use super::connection::{Connection, QueuedEvent};
use super::streamable::{self, Post};
use super::{Endpoint, split};
use crate::core::util::process::Leaving;
use crate::proxy::link::{Event, Link};
use crate::proxy::relay::Failure;
use crate::proxy::wire::{Frame, Label};

/// Each takes a connection. More wait their turn.
const MAX_REQUESTS: usize = 128;
/// Answers and notifications have turns of their own, since open requests may be waiting for them.
const MAX_NOTICES: usize = 16;
/// How long a server has to take one of those.
const NOTICE: Duration = Duration::from_secs(30);
/// How long the first requests wait for the stream on which the server might ask something back.
const OPENING: Duration = Duration::from_millis(500);

pub struct Remote {
    orders: mpsc::UnboundedSender<Order>,
    backlog: Arc<AtomicUsize>,
    mailbox: mpsc::UnboundedReceiver<QueuedEvent>,
    heard: VecDeque<QueuedEvent>,
    task: Task,
}

struct Order {
    label: Label,
    body: Bytes,
    weight: Weight,
}

/// A message's part of the backlog, until it has its turn.
struct Weight(Arc<AtomicUsize>, usize);

struct Task(JoinHandle<()>);

impl Remote {
    pub fn start(endpoint: &Arc<Endpoint>, runtime: &Handle) -> Self {
        let (mail, mailbox) = mpsc::unbounded_channel();
        let (orders, queue) = mpsc::unbounded_channel();
        let dispatcher = Dispatcher {
            connection: Arc::new(Connection::new(Arc::clone(endpoint), mail)),
            tasks: JoinSet::new(),
            open: HashMap::new(),
            of_session: Vec::new(),
            session: HeaderMap::new(),
            requests: Arc::new(Semaphore::new(MAX_REQUESTS)),
            notices: Arc::new(Semaphore::new(MAX_NOTICES)),
        };
        let task = Task(runtime.spawn(dispatcher.run(queue)));
        Self { orders, backlog: Arc::default(), mailbox, heard: VecDeque::new(), task }
    }
}

impl Link for Remote {
    fn send(&mut self, frame: Frame, label: &dyn Fn(&Frame) -> Label) {
        let body = Bytes::from(frame.parts().collect::<String>());
        self.backlog.fetch_add(body.len(), Ordering::Relaxed);
        let weight = Weight(Arc::clone(&self.backlog), body.len());
        let _ = self.orders.send(Order { label: label(&frame), body, weight });
    }

    fn backlog(&self) -> usize {
        self.backlog.load(Ordering::Relaxed)
    }

    fn poll(&mut self, has_room: bool, context: &mut Context) -> bool {
        while has_room && let Poll::Ready(Some(letter)) = self.mailbox.poll_recv(context) {
            self.heard.push_back(letter);
        }
        !self.heard.is_empty()
    }

    fn next_event(&mut self) -> Option<Event> {
        self.heard.pop_front().map(|(event, _share)| event)
    }

    fn close(self: Box<Self>) -> Box<dyn Leaving> {
        Box::new(self.task)
    }
}

impl Drop for Weight {
    fn drop(&mut self) {
        self.0.fetch_sub(self.1, Ordering::Relaxed);
    }
}

impl Leaving for Task {
    fn has_left(&mut self) -> bool {
        self.0.is_finished()
    }
}

impl Drop for Task {
    fn drop(&mut self) {
        self.0.abort();
    }
}

/// Starts each message on its way, in the order that the protocol needs.
struct Dispatcher {
    connection: Arc<Connection>,
    /// Each gives the request that it carried.
    tasks: JoinSet<Option<u64>>,
    open: HashMap<u64, AbortHandle>,
    /// The streams that end with the session.
    of_session: Vec<AbortHandle>,
    session: HeaderMap,
    requests: Arc<Semaphore>,
    notices: Arc<Semaphore>,
}

impl Dispatcher {
    async fn run(mut self, mut queue: mpsc::UnboundedReceiver<Order>) {
        while let Some(order) = queue.recv().await {
            while let Some(ended) = self.tasks.try_join_next() {
                ended.ok().flatten().and_then(|request| self.open.remove(&request));
            }
            self.dispatch(order).await;
        }
        self.tasks.abort_all();
        streamable::end_session(&self.connection, self.session).await;
    }

    async fn dispatch(&mut self, Order { label, body, weight }: Order) {
        if let Some(request) = label.cancels {
            self.open.remove(&request).iter().for_each(AbortHandle::abort);
            self.connection.state().owed.remove(&request);
        }
        if label.cancels.is_some() && label.stateless {
            return;
        }
        if label.method.as_deref() == Some("initialize") {
            self.of_session.drain(..).for_each(|stream| stream.abort());
            split::abandon(&self.connection).await;
            let mut state = self.connection.state();
            (state.session, state.postbox) = (None, None);
        }
        let post = Post::new(&self.connection, label, body);
        self.session = post.session();
        if post.is("notifications/initialized") {
            return self.begin_session(post).await;
        }
        let (request, is_greeting) = (post.label.request, post.is("initialize"));
        let turns = Arc::clone(if request.is_some() { &self.requests } else { &self.notices });
        let connection = Arc::clone(&self.connection);
        let task = self.tasks.spawn(async move {
            let _turn = turns.acquire().await;
            drop(weight);
            deliver(&connection, post).await;
            request
        });
        match request {
            Some(_) if is_greeting => self.of_session.push(task),
            Some(request) => drop(self.open.insert(request, task)),
            None => {}
        }
    }

    /// Nothing else is sent meanwhile: on another connection it could overtake `initialized`.
    async fn begin_session(&mut self, post: Post) {
        let (session, is_split) = (post.session(), post.request.to.is_some());
        deliver(&self.connection, post).await;
        if !is_split {
            let (connection, (opened, is_open)) = (Arc::clone(&self.connection), oneshot::channel());
            self.of_session.push(self.tasks.spawn(async move {
                streamable::listen(&connection, session, opened).await;
                None
            }));
            let _ = timeout(OPENING, is_open).await;
        }
    }
}

/// Each request's future is copied several times as it starts, so its rare turns are boxed, here and below.
async fn deliver(connection: &Connection, post: Post) {
    let Some(request) = post.label.request else {
        let what = post.label.method.as_deref().unwrap_or("an answer");
        return match Box::pin(timeout(NOTICE, streamable::exchange(connection, &post))).await {
            // The next request finds that out, and recovers.
            Ok(Ok(()) | Err(Failure::Expired)) => {}
            Ok(Err(_)) | Err(_) => connection.remark(&format!("did not take {what}")).await,
        };
    };
    let outcome = match post.is("initialize") {
        true => Box::pin(split::greet(connection, post)).await,
        false if post.request.to.is_some() => Box::pin(split::ask(connection, &post, request)).await,
        false => streamable::exchange(connection, &post).await,
    };
    if let Err(failure) = outcome {
        connection.tell(Event::Failed(request, failure)).await;
    }
}
