//! Answering a socket that lies inside a sandbox, from threads outside it.

use std::io;
use std::os::fd::OwnedFd;
use std::sync::Arc;
use std::thread::Builder;

use rustix::io::Errno;
use rustix::net::{Shutdown, shutdown};

/// Further connections are closed at once, so that code inside cannot use up the threads outside.
const MAX_CONNECTIONS: usize = 256;

/// Gives each connection a thread, until it is dropped.
#[derive(Debug)]
pub struct Acceptor(Arc<OwnedFd>);

impl Acceptor {
    pub fn start(listener: OwnedFd, serve: impl Fn(OwnedFd) + Send + Sync + 'static) -> io::Result<Self> {
        let (listener, serve) = (Arc::new(listener), Arc::new(serve));
        let acceptor = Self(Arc::clone(&listener));
        Builder::new().spawn(move || {
            loop {
                match super::system::accept(&listener) {
                    Ok(client) if Arc::strong_count(&serve) <= MAX_CONNECTIONS => {
                        let serve = Arc::clone(&serve);
                        let _ = Builder::new().spawn(move || serve(client));
                    }
                    Err(Errno::INVAL) => return,
                    Ok(_) | Err(_) => std::thread::sleep(std::time::Duration::from_millis(10)),
                }
            }
        })?;
        Ok(acceptor)
    }
}

impl Drop for Acceptor {
    fn drop(&mut self) {
        let _ = shutdown(&self.0, Shutdown::Both);
    }
}
