//! The door for what confined commands do on the network. It runs outside the sandbox, sees each
//! connection, and has each effect judged by the gate under the action that caused it.

mod connection;
mod door;
pub mod git;
mod proxy;
mod upstream;

use std::io;
use std::net::TcpStream;
use std::sync::Arc;

pub use connection::Connection;
pub use door::{Door, Passage};
pub use upstream::Upstream;

use crate::core::config::Setup;
use crate::sandbox::{Acceptor, OuterEnd, Recorder, Sandbox, SandboxError, Serve, Serving};

/// What serves the permitted connections of one sandbox.
struct Broker {}

/// Adds to a sandbox what its commands need of the broker, before it starts.
pub fn prepare(_sandbox: &mut Sandbox, _setup: &Setup) -> Result<Serve, SandboxError> {
    let broker = Arc::new(Broker {});
    Ok(Box::new(move |recorder, outer_end| broker.serve(recorder, outer_end)))
}

impl Broker {
    fn serve(self: Arc<Self>, recorder: &Recorder, outer_end: &mut OuterEnd) -> io::Result<Serving> {
        let Some(gateway) = outer_end.gateway.take() else { return Ok(Box::new(())) };
        let door = Door::new(recorder.clone(), gateway.networks);
        let mut acceptors = Vec::new();
        for (listener, fixed) in gateway.listeners {
            let (broker, door) = (Arc::clone(&self), door.clone());
            let serve = move |client: TcpStream| {
                let door = door.for_caller(&client, None)?;
                let connection = match &fixed {
                    Some((host, port)) => Connection::open(client, host, *port, door),
                    None => proxy::accept(client, door)?,
                };
                connection.map_or(Ok(()), |connection| broker.carry(connection))
            };
            // A client that has gone needs no answer.
            acceptors.push(Acceptor::start(listener.into(), move |client| drop(serve(client.into())))?);
        }
        Ok(Box::new(acceptors))
    }

    /// Hands a permitted connection to whatever reads its protocol, or else passes it on unread.
    fn carry(&self, connection: Connection) -> io::Result<()> {
        connection.tunnel()
    }
}
