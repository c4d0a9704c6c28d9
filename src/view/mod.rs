//! The live dashboard. It reads logs, can throw the kill switch, and passes on what a person signs with a
//! passkey. It holds no approver's key, and has no route that resumes. It does nothing between requests, so a
//! closed tab costs nothing.

mod access;
mod answer;
mod board;
mod card;
pub mod errand;
mod overview;
mod routes;
mod watch;

use std::io;
use std::net::{Ipv4Addr, Ipv6Addr, TcpListener};
use std::sync::Arc;

use axum::Router;
use board::Board;

use crate::core::approval::OpenDashboard;
use crate::core::approval::signing::{KeyError, Origin};
use crate::core::firewall::memory::store::Store;
use crate::core::home::Home;
use crate::core::home::live::LiveFile;
use crate::core::log::{LogError, Logs, Place};
use crate::core::util::files::FileError;
use crate::net::access::Token;
pub use crate::net::own_ports::DASHBOARD as DEFAULT_PORT;
use crate::net::own_ports::OwnPort;

#[derive(Debug, thiserror::Error)]
pub enum ViewError {
    #[error("cannot listen on localhost:{port}: {cause}")]
    Listen { port: u16, cause: io::Error },
    #[error("the dashboard stopped: {0}")]
    Serve(#[from] io::Error),
    #[error(transparent)]
    Log(#[from] LogError),
    #[error(transparent)]
    File(#[from] FileError),
    #[error(transparent)]
    Key(#[from] KeyError),
    #[error("cannot find the logs: {0}")]
    Find(String),
    #[error("this session's log is gone; `lodestar log verify` says more")]
    NoSession,
    #[error("that is too long to search for")]
    Search(#[from] regex::Error),
    /// What was asked for cannot be done, in words for the person.
    #[error("{0}")]
    Refused(String),
}

/// Where a dashboard's sessions come from.
pub trait Sources: Send + Sync + 'static {
    /// Asked afresh each time, since new log roots appear while the dashboard runs.
    fn logs(&self) -> Result<Logs, String>;

    /// Why other machines' sessions are out of date, if they are.
    fn outage(&self) -> Option<String> {
        None
    }

    /// The store of a session's beliefs, if that is not the embedded one.
    fn store(&self, _: &Place) -> Option<Arc<dyn Store>> {
        None
    }

    /// Passes on the answers in a session's mailbox, if it is another machine's.
    fn send_answers(&self, _: &Place) -> Result<(), String> {
        Ok(())
    }
}

impl Sources for Logs {
    fn logs(&self) -> Result<Logs, String> {
        Ok(self.clone())
    }
}

pub struct Dashboard {
    listeners: Vec<TcpListener>,
    token: Token,
    pub open: OpenDashboard,
    _own: OwnPort,
}

impl Dashboard {
    /// With no port named it takes the usual one or, since several may run at once, any. Whatever serves
    /// `public` passes requests to one port, so then no other will do.
    pub fn bind(named: Option<u16>, public: Option<Origin>) -> Result<Self, ViewError> {
        let named = named.or(public.as_ref().map(|_| DEFAULT_PORT));
        let (port, listeners) = named.map_or_else(|| listen(DEFAULT_PORT).or_else(|_| listen(0)), listen)?;
        let open = OpenDashboard::new(local_origin(port)?, public);
        Ok(Self { listeners, token: Token::random(), open, _own: OwnPort::mark(port) })
    }

    /// The address to open, which shows `session` or else the latest. Whoever has it can read the logs.
    pub fn url(&self, origin: &Origin, session: Option<&Place>) -> String {
        let chosen = session.map(|place| format!("#{}", board::key_of(place))).unwrap_or_default();
        format!("{origin}/?token={}{chosen}", self.token.reveal())
    }

    /// Has notifications link to this dashboard, until what it returns is dropped.
    pub fn publish(&self, home: &Home) -> Result<LiveFile, ViewError> {
        Ok(self.open.publish(home)?)
    }

    /// Answers requests until the process ends.
    pub fn serve(self, home: Home, sources: impl Sources) -> Result<(), ViewError> {
        let board = Board::new(home.clone(), Box::new(sources));
        let routes = routes::of_board(board, self.token.clone(), self.open.clone());
        self.serve_with(home, routes)
    }

    fn serve_with(self, home: Home, routes: Router) -> Result<(), ViewError> {
        let router = routes::site(routes, home, self.open.public.clone());
        let serve = async |listener: TcpListener| {
            listener.set_nonblocking(true)?;
            axum::serve(tokio::net::TcpListener::from_std(listener)?, router.clone()).await
        };
        let all = futures_util::future::try_join_all(self.listeners.into_iter().map(serve));
        Ok(tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(all).map(drop)?)
    }
}

/// A browser offers no passkey at an IP address, so the dashboard goes by this name.
pub fn local_origin(port: u16) -> Result<Origin, KeyError> {
    format!("http://localhost:{port}").parse()
}

/// On both addresses of `localhost`. Another program that had one of them could pass for the dashboard.
fn listen(asked: u16) -> Result<(u16, Vec<TcpListener>), ViewError> {
    let failed = |cause| ViewError::Listen { port: asked, cause };
    let first = TcpListener::bind((Ipv4Addr::LOCALHOST, asked)).map_err(failed)?;
    let port = first.local_addr()?.port();
    match TcpListener::bind((Ipv6Addr::LOCALHOST, port)) {
        Ok(second) => Ok((port, vec![first, second])),
        Err(cause) if cause.kind() != io::ErrorKind::AddrInUse => Ok((port, vec![first])),
        Err(_) if asked == 0 => listen(0),
        Err(cause) => Err(failed(cause)),
    }
}
