//! A connection that serves one client alone moves to that client's thread, so that a call passes
//! between no threads. It goes back to the HTTP thread for a stream, which the client's could fill
//! faster than it empties it, and for good once it carries another's request. That one request may
//! have waited for the first client.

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
pub struct Lodging(Mutex<History>);

#[derive(Default)]
struct History {
    client: Weak<Address>,
    requests: usize,
    is_shared: bool,
    should_move: bool,
}

impl History {
    fn is_loyal(&self) -> bool {
        self.requests >= LOYALTY && !self.is_shared
    }
}

impl Lodging {
    /// A reverse proxy's connections are shared from the start.
    pub fn new(is_shared: bool) -> Self {
        Self(Mutex::new(History { is_shared, ..History::default() }))
    }

    /// The connection has carried a request to this client.
    pub fn note(&self, client: &Arc<Address>) {
        self.change(|history| {
            if history.client.as_ptr() != Arc::as_ptr(client) {
                history.is_shared |= history.client.strong_count() > 0;
                (history.client, history.requests) = (Arc::downgrade(client), 0);
            }
            history.requests += 1;
        });
    }

    /// Its response is a stream.
    pub fn note_stream(&self) {
        self.change(|history| history.requests = 0);
    }

    fn change(&self, change: impl FnOnce(&mut History)) {
        let mut history = locked(&self.0);
        let was_loyal = history.is_loyal();
        change(&mut history);
        history.should_move |= history.is_loyal() != was_loyal;
    }

    fn should_move(&self) -> bool {
        std::mem::take(&mut locked(&self.0).should_move)
    }

    fn host(&self) -> Option<Handle> {
        let history = locked(&self.0);
        history.client.upgrade().filter(|_| history.is_loyal()).map(|client| client.runtime.clone())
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

#[cfg(test)]
mod tests {
    use super::*;

    /// Whether it is asked to move, and whether it then has a host.
    fn after(lodging: &Lodging, client: &Arc<Address>, requests: usize) -> (bool, bool) {
        (0..requests).for_each(|_| lodging.note(client));
        (lodging.should_move(), lodging.host().is_some())
    }

    #[test]
    fn a_connection_lodges_only_while_it_carries_one_clients_plain_requests() {
        let runtime = tokio::runtime::Builder::new_current_thread().build().unwrap();
        let [one, other] = [(); 2].map(|()| Address::new(runtime.handle()).0);
        let lodging = Lodging::new(false);
        assert_eq!(after(&lodging, &one, LOYALTY - 1), (false, false));
        assert_eq!(after(&lodging, &one, 1), (true, true));
        lodging.note_stream();
        assert_eq!(after(&lodging, &one, 1), (true, false));
        assert_eq!(after(&lodging, &one, LOYALTY), (true, true));
        assert_eq!(after(&lodging, &other, 1), (true, false));
        assert_eq!(after(&lodging, &other, LOYALTY), (false, false));
        assert_eq!(after(&Lodging::new(true), &one, LOYALTY), (false, false));
    }
}
