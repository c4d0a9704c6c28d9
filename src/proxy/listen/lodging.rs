//! A connection that serves one client alone moves to that client's thread, so that a call passes
//! between no threads. One that serves several, as a reverse proxy's does, stays on the HTTP thread,
//! where none of them can hold up the others.

use std::future::poll_fn;
use std::io::{self, IoSlice};
use std::pin::Pin;
use std::sync::{Arc, Mutex, Weak};
use std::task::{Context, Poll};

use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::net::TcpStream;
use tokio::runtime::Handle;
use tokio::task::JoinSet;

use super::clients::Address;
use super::locked;

/// How many requests in a row make a connection one client's.
const LOYALTY: usize = 4;

/// Where a connection belongs.
#[derive(Default)]
pub struct Lodging(Mutex<History>);

#[derive(Default)]
struct History {
    client: Weak<Address>,
    requests: usize,
    is_shared: bool,
    should_move: bool,
}

impl Lodging {
    /// The connection has carried a request to this client.
    pub fn note(&self, client: &Arc<Address>) {
        let mut history = locked(&self.0);
        if history.client.as_ptr() != Arc::as_ptr(client) {
            let is_shared = history.is_shared || history.client.strong_count() > 0;
            let should_move = history.requests >= LOYALTY && !history.is_shared;
            *history = History { client: Arc::downgrade(client), requests: 0, is_shared, should_move };
        }
        history.requests += 1;
        history.should_move |= history.requests == LOYALTY && !history.is_shared;
    }

    fn should_move(&self) -> bool {
        std::mem::take(&mut locked(&self.0).should_move)
    }

    fn host(&self) -> Option<Handle> {
        let history = locked(&self.0);
        let client = history.client.upgrade().filter(|_| history.requests >= LOYALTY && !history.is_shared);
        client.map(|client| client.runtime.clone())
    }
}

/// Runs the work of a connection to its end, wherever it belongs. Dropping this closes it.
pub async fn run<Work>(stream: TcpStream, lodging: Arc<Lodging>, work: impl FnOnce(Socket) -> Work)
where
    Work: Future<Output = ()> + Send + 'static,
{
    let socket = Socket(Arc::new(Mutex::new(Some(stream))));
    let work = Box::pin(work(socket.clone()));
    let lodger = Lodger { socket, work, lodging: Arc::clone(&lodging), home: Handle::current() };
    let lodger = Arc::new(tokio::sync::Mutex::new(lodger));
    while lodger.lock().await.stay().await == Stay::Moves {
        if let Some(host) = lodging.host() {
            let (mut visit, own) = (JoinSet::new(), Arc::clone(&lodger));
            visit.spawn_on(async move { own.lock().await.arrive().await }, &host);
            // The visit is cancelled when the client's thread ends.
            let left = visit.join_next().await.map(|end| end.map_err(|error| error.is_cancelled()));
            if !matches!(left, Some(Ok(Stay::Moves) | Err(true)))
                || lodger.lock().await.socket.fetch().is_err()
            {
                return;
            }
        }
    }
}

struct Lodger<Work> {
    socket: Socket,
    work: Pin<Box<Work>>,
    lodging: Arc<Lodging>,
    home: Handle,
}

#[derive(PartialEq, Eq)]
enum Stay {
    Moves,
    Ended,
}

impl<Work: Future<Output = ()>> Lodger<Work> {
    async fn arrive(&mut self) -> Stay {
        if self.socket.fetch().is_ok() { self.stay().await } else { Stay::Ended }
    }

    async fn stay(&mut self) -> Stay {
        poll_fn(|context| {
            // Its timers and tasks must outlast any client's thread.
            let _home = self.home.enter();
            match self.work.as_mut().poll(context) {
                Poll::Ready(()) => Poll::Ready(Stay::Ended),
                Poll::Pending if self.lodging.should_move() => Poll::Ready(Stay::Moves),
                Poll::Pending => Poll::Pending,
            }
        })
        .await
    }
}

/// A stream that can pass from one runtime to another while it is in use.
#[derive(Clone)]
pub struct Socket(Arc<Mutex<Option<TcpStream>>>);

impl Socket {
    /// From now on, this thread's runtime watches it.
    fn fetch(&self) -> io::Result<()> {
        let mut own = locked(&self.0);
        *own = own.take().map(|stream| TcpStream::from_std(stream.into_std()?)).transpose()?;
        Ok(())
    }

    fn with<T>(&self, act: impl FnOnce(Pin<&mut TcpStream>) -> Poll<io::Result<T>>) -> Poll<io::Result<T>> {
        let gone = || Poll::Ready(Err(io::ErrorKind::NotConnected.into()));
        locked(&self.0).as_mut().map_or_else(gone, |stream| act(Pin::new(stream)))
    }
}

impl AsyncRead for Socket {
    fn poll_read(self: Pin<&mut Self>, context: &mut Context, into: &mut ReadBuf) -> Poll<io::Result<()>> {
        self.with(|stream| stream.poll_read(context, into))
    }
}

impl AsyncWrite for Socket {
    fn poll_write(self: Pin<&mut Self>, context: &mut Context, bytes: &[u8]) -> Poll<io::Result<usize>> {
        self.with(|stream| stream.poll_write(context, bytes))
    }

    fn poll_write_vectored(
        self: Pin<&mut Self>,
        context: &mut Context,
        slices: &[IoSlice],
    ) -> Poll<io::Result<usize>> {
        self.with(|stream| stream.poll_write_vectored(context, slices))
    }

    fn is_write_vectored(&self) -> bool {
        true
    }

    fn poll_flush(self: Pin<&mut Self>, _: &mut Context) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }

    fn poll_shutdown(self: Pin<&mut Self>, context: &mut Context) -> Poll<io::Result<()>> {
        self.with(|stream| stream.poll_shutdown(context))
    }
}
