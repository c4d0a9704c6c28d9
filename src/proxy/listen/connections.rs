//! Accepting connections, and closing those that cost too much.

use std::collections::BTreeMap;
use std::convert::Infallible;
use std::io::Write as _;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::oneshot;
use tokio::task::{self, AbortHandle, JoinSet};
use tokio::time::{self, Instant, MissedTickBehavior};

use super::endpoint::Endpoint;
use super::outlet::Meter;
use crate::proxy::driver::LAST_WRITES;

pub const MAX_CONNECTIONS: usize = 1024;
/// The most of a request's headers, and of a body in one read.
const MAX_BUFFER: usize = 128 << 10;
/// How long a connection may take to begin its next request. Clients give one up sooner.
const IDLE: Duration = Duration::from_secs(120);
/// How long a message may stay unread.
const UNREAD: Duration = Duration::from_secs(300);
/// The same, while memory is short.
const UNREAD_WHEN_SHORT: Duration = Duration::from_secs(2);
const SWEEP: Duration = Duration::from_secs(1);
/// How long to leave accepting, after it fails for want of files.
const RESPITE: Duration = Duration::from_millis(50);

/// What a connection's requests share.
pub struct Connection {
    pub meter: Arc<Meter>,
    is_trusted: AtomicBool,
}

impl Connection {
    /// It has shown a token.
    pub fn trust(&self) {
        self.is_trusted.store(true, Ordering::Relaxed);
    }
}

struct Watched {
    connection: Arc<Connection>,
    task: AbortHandle,
    opened: Instant,
    /// How much it had been given, the last time that it had read all that came before.
    mark: (usize, Instant),
}

struct Connections {
    endpoint: Arc<Endpoint>,
    tasks: JoinSet<()>,
    open: BTreeMap<task::Id, Watched>,
}

pub async fn serve(socket: TcpListener, endpoint: Arc<Endpoint>, mut stopped: oneshot::Receiver<()>) {
    let mut all = Connections { endpoint, tasks: JoinSet::new(), open: BTreeMap::new() };
    let mut sweeps = time::interval(SWEEP);
    sweeps.set_missed_tick_behavior(MissedTickBehavior::Delay);
    loop {
        tokio::select! {
            accepted = socket.accept() => match accepted {
                Ok((stream, _)) => all.admit(stream),
                Err(_) => time::sleep(RESPITE).await,
            },
            Some(ended) = all.tasks.join_next_with_id() => {
                all.open.remove(&ended.map_or_else(|error| error.id(), |(id, ())| id));
            }
            _ = sweeps.tick(), if !all.open.is_empty() => all.sweep(),
            _ = &mut stopped => return time::sleep(LAST_WRITES).await,
        }
    }
}

impl Connections {
    fn admit(&mut self, stream: TcpStream) {
        if self.open.len() >= MAX_CONNECTIONS && !self.evict_stranger() {
            return turn_away(stream);
        }
        let _ = stream.set_nodelay(true);
        let connection = Arc::new(Connection { meter: Arc::default(), is_trusted: false.into() });
        let task = self.tasks.spawn(converse(stream, Arc::clone(&self.endpoint), Arc::clone(&connection)));
        let now = Instant::now();
        self.open.insert(task.id(), Watched { connection, task, opened: now, mark: (0, now) });
    }

    /// Those who have no token cannot keep out those who have.
    fn evict_stranger(&mut self) -> bool {
        let strangers =
            self.open.iter().filter(|(_, one)| !one.connection.is_trusted.load(Ordering::Relaxed));
        let oldest = strangers.min_by_key(|(_, one)| one.opened).map(|(id, _)| *id);
        oldest.and_then(|id| self.open.remove(&id)).map(|one| one.task.abort()).is_some()
    }

    fn sweep(&mut self) {
        let (now, clients) = (Instant::now(), &self.endpoint.clients);
        let patience = if clients.unread.is_overfull() { UNREAD_WHEN_SHORT } else { UNREAD };
        for Watched { connection, task, mark, .. } in self.open.values_mut() {
            if connection.meter.taken() >= mark.0 {
                *mark = (connection.meter.given(), now);
            } else if now >= mark.1 + patience {
                task.abort();
                let seconds = (now - mark.1).as_secs();
                clients.notes.say(&format!("closed a connection that left a message unread for {seconds} s"));
            }
        }
    }
}

async fn converse(stream: TcpStream, endpoint: Arc<Endpoint>, connection: Arc<Connection>) {
    let (endpoint, connection) = (&*endpoint, &*connection);
    let service =
        service_fn(
            move |request| async move { Ok::<_, Infallible>(endpoint.respond(request, connection).await) },
        );
    let mut builder = http1::Builder::new();
    builder.timer(TokioTimer::new()).header_read_timeout(IDLE).max_buf_size(MAX_BUFFER);
    // How a connection ended is of no use to anyone: its open exchange has told its client.
    let _ = builder.serve_connection(TokioIo::new(stream), service).await;
}

/// A new socket takes this much without waiting.
fn turn_away(stream: TcpStream) {
    let reason = format!("past the limit of {MAX_CONNECTIONS} connections; try again\n");
    let head = "HTTP/1.1 503 Service Unavailable\r\nconnection: close\r\nretry-after: 1";
    let response = format!("{head}\r\ncontent-length: {}\r\n\r\n{reason}", reason.len());
    let _ = stream.into_std().and_then(|mut stream| stream.write_all(response.as_bytes()));
}
