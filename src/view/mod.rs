//! The live dashboard. It reads logs and can throw the kill switch; it has no route that resumes or
//! approves, and it loads no approver's key. It does nothing between requests, so a closed tab costs nothing.

mod access;
mod board;
mod routes;
mod watch;

use std::io;
use std::net::{Ipv4Addr, TcpListener};

use board::Board;
pub use board::{FindLogs, FindStore};

use crate::core::home::Home;
use crate::core::log::{LogError, Place};
use crate::net::access::Token;
use crate::net::own_ports::OwnPort;

pub const DEFAULT_PORT: u16 = 61100;

#[derive(Debug, thiserror::Error)]
pub enum ViewError {
    #[error("cannot listen on 127.0.0.1:{port}: {cause}")]
    Listen { port: u16, cause: io::Error },
    #[error("the dashboard stopped: {0}")]
    Serve(#[from] io::Error),
    #[error(transparent)]
    Log(#[from] LogError),
    #[error("cannot find the logs: {0}")]
    Find(String),
    #[error("this session's log is gone; `lodestar log verify` says more")]
    NoSession,
    #[error("that is too long to search for")]
    Search(#[from] regex::Error),
}

pub struct Dashboard {
    listener: TcpListener,
    port: u16,
    token: Token,
    _own: OwnPort,
}

impl Dashboard {
    /// With no port named it takes the usual one or, since several may run at once, any.
    pub fn bind(named: Option<u16>) -> Result<Self, ViewError> {
        let listen = |port| {
            TcpListener::bind((Ipv4Addr::LOCALHOST, port)).map_err(|cause| ViewError::Listen { port, cause })
        };
        let listener = named.map_or_else(|| listen(DEFAULT_PORT).or_else(|_| listen(0)), listen)?;
        let port = listener.local_addr()?.port();
        Ok(Self { port, listener, token: Token::random(), _own: OwnPort::mark(port) })
    }

    /// The address to open, which shows `session` or else the latest. Whoever has it can read the logs.
    pub fn url(&self, session: Option<&Place>) -> String {
        let chosen = session.map(|place| format!("#{}", board::key_of(place))).unwrap_or_default();
        format!("http://127.0.0.1:{}/?token={}{chosen}", self.port, self.token.reveal())
    }

    /// Answers requests until the process ends.
    pub fn serve(self, home: Home, find_logs: FindLogs, find_store: FindStore) -> Result<(), ViewError> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        self.listener.set_nonblocking(true)?;
        let router = routes::router(Board::new(home, find_logs, find_store), self.token);
        Ok(runtime.block_on(async {
            axum::serve(tokio::net::TcpListener::from_std(self.listener)?, router).await
        })?)
    }
}
