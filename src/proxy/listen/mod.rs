//! The door for many agents, on Streamable HTTP.
//!
//! One thread accepts connections. Each client has a thread of its own, which runs the same loop as the
//! stdio door over its own relay, log and servers, so no client waits for another's scan or disk.

mod client;
mod clients;
mod connections;
mod endpoint;
mod notes;
mod outlet;
mod reply;
mod tokens;
mod upload;

use std::io;
use std::net::{Ipv4Addr, SocketAddr, TcpListener, ToSocketAddrs as _};
use std::sync::Arc;
use std::thread;

use signal_hook::consts::{SIGCHLD, SIGHUP, SIGINT, SIGTERM};
use signal_hook::iterator::Signals;

use self::clients::Clients;
use self::endpoint::Endpoint;
use self::notes::Notes;
use self::tokens::Tokens;
pub use self::tokens::{TOKEN_VARIABLE, TokenError};
use super::Launch;
use crate::core::config::{ListenConfig, Setup};
use crate::core::util::locked;
use crate::core::util::process;
use crate::net::access::{Site, Token};
use crate::net::own_ports::OwnPort;

#[derive(Debug, thiserror::Error)]
pub enum ListenError {
    #[error("{0:?} is not an address to listen on")]
    Address(String),
    #[error(
        "{0} can be reached from other machines, and plain HTTP would show them the token and every call"
    )]
    Exposed(SocketAddr),
    #[error("cannot listen on {address}: {cause}")]
    Bind { address: SocketAddr, cause: io::Error },
    #[error(transparent)]
    Token(#[from] TokenError),
    #[error("cannot serve: {0}")]
    Serve(#[from] io::Error),
}

pub struct Listener {
    socket: TcpListener,
    _own: OwnPort,
    address: SocketAddr,
    site: Site,
    tokens: Tokens,
    /// Taken before the address is announced, so that a signal sent at once ends it in good order.
    signals: Signals,
}

impl Listener {
    /// `address` is `HOST:PORT`, or a port on 127.0.0.1.
    pub fn bind(address: &str, is_behind_tls: bool, setup: &Setup) -> Result<Self, ListenError> {
        let address = resolve(address).ok_or_else(|| ListenError::Address(address.to_owned()))?;
        if !is_behind_tls && !address.ip().to_canonical().is_loopback() {
            return Err(ListenError::Exposed(address));
        }
        let ListenConfig { tokens, allowed_origins, .. } = &setup.config.listen;
        let tokens = Tokens::read(setup.actor_id(), tokens, is_behind_tls)?;
        let socket = open(address).map_err(|cause| ListenError::Bind { address, cause })?;
        let friends = allowed_origins.iter().map(|origin| origin.0.clone()).collect();
        Ok(Self {
            address: socket.local_addr()?,
            _own: OwnPort::mark(socket.local_addr()?.port()),
            socket,
            site: Site { is_behind_tls, friends },
            tokens,
            signals: Signals::new([SIGINT, SIGTERM, SIGHUP, SIGCHLD])?,
        })
    }

    pub fn url(&self) -> String {
        format!("http://{}{}", self.address, endpoint::PATH)
    }

    /// The token made for this run, if the operator gave none.
    pub fn made_token(&self) -> Option<&Token> {
        self.tokens.made()
    }

    /// Serves until a signal comes. Every log is sealed, and no server is left running.
    pub fn serve(mut self, setup: Setup, launches: &[Launch]) -> Result<(), ListenError> {
        process::allow_many_files();
        let notes = Notes::start()?;
        let clients =
            Arc::new(Clients::new(setup, launches.to_vec(), self.tokens.as_credentials(), notes.clone()));
        let endpoint = Arc::new(Endpoint::new(self.site, self.tokens, Arc::clone(&clients)));
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let socket = runtime.block_on(async { tokio::net::TcpListener::from_std(self.socket) })?;
        let (stop, stopped) = tokio::sync::oneshot::channel();
        let http = thread::Builder::new().name("http".to_owned());
        let http = http.spawn(move || runtime.block_on(connections::serve(socket, endpoint, stopped)))?;
        self.signals.forever().take_while(|&signal| signal == SIGCHLD).for_each(|_| clients.hear_signal());
        clients.close_all();
        let _ = stop.send(());
        let _ = http.join();
        notes.finish();
        Ok(())
    }
}

fn resolve(address: &str) -> Option<SocketAddr> {
    match address.strip_prefix(':').unwrap_or(address).parse() {
        Ok(port) => Some((Ipv4Addr::LOCALHOST, port).into()),
        Err(_) => address.to_socket_addrs().ok()?.min_by_key(SocketAddr::is_ipv6),
    }
}

fn open(address: SocketAddr) -> io::Result<TcpListener> {
    let socket = TcpListener::bind(address)?;
    // The usual queue of 128 would make some of a crowd that connects at once wait a second.
    rustix::net::listen(&socket, connections::MAX_CONNECTIONS as i32)?;
    socket.set_nonblocking(true)?;
    Ok(socket)
}
