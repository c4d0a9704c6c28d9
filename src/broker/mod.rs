//! The door for what confined commands do on the network. It runs outside the sandbox, sees each
//! connection, and has each effect judged by the gate under the action that caused it.

mod company;
mod connection;
mod door;
pub mod git;
mod local;
mod names;
mod once;
mod outlet;
mod proxy;
mod reach;
mod upstream;

use std::io;
use std::sync::Arc;

#[cfg(not(public_only))]
pub use self::{names::Names, proxy::read_request};
pub use connection::Connection;
pub use door::{Door, Passage};
pub use upstream::Upstream;

use crate::core::config::Setup;
use crate::core::model::hosts::Host;
use crate::sandbox::{Network, OuterEnd, Recorder, Sandbox, SandboxError, Serve, Serving};

/// What serves the permitted connections of one sandbox.
struct Broker {}

/// Adds to a sandbox what its commands need of the broker, before it starts.
pub fn prepare(sandbox: &mut Sandbox, setup: &Setup) -> Result<Serve, SandboxError> {
    set_proxy_variables(sandbox);
    let remotes = sandbox.has_bridge.then(|| git::Remotes::open(setup)).transpose()?.map(Arc::new);
    let (broker, has_host) = (Broker {}, sandbox.takes_commands);
    Ok(Box::new(move |recorder, outer_end| broker.serve(recorder, outer_end, remotes, has_host)))
}

/// The user's own proxy is used from outside. With a list of hosts the broker is named as one, so that a refusal
/// can be a 403 with its reason.
fn set_proxy_variables(sandbox: &mut Sandbox) {
    let (is_listed, has_broker) =
        (matches!(sandbox.network, Network::Hosts(_)), sandbox.network.has_broker());
    let proxies = company::VARIABLES.map(|name| (name, format!("http://{}", outlet::PROXY)));
    for (name, value) in proxies.into_iter().chain([("NO_PROXY", "localhost,127.0.0.1,::1".to_owned())]) {
        for name in [name.to_owned(), name.to_lowercase()].iter().filter(|_| has_broker) {
            if is_listed { sandbox.set(name, &value) } else { sandbox.unset(name) }
        }
    }
}

impl Broker {
    fn serve(
        self,
        recorder: &Recorder,
        outer_end: &mut OuterEnd,
        remotes: Option<Arc<git::Remotes>>,
        has_host: bool,
    ) -> io::Result<Serving> {
        if let Some(gateway) = outer_end.gateway.take() {
            let door = Door::new(recorder.clone(), gateway.networks.clone());
            let door = remotes.iter().fold(door, Door::with_remotes).with_host(has_host);
            gateway.serve(Some(Arc::new(outlet::Exit { broker: self, door, names: Default::default() })))?;
        }
        Ok(Box::new(remotes))
    }

    /// Whether connections to a host are read, rather than passed on.
    fn reads(&self, _host: &Host, _port: u16) -> bool {
        false
    }

    /// Hands a permitted connection to whatever reads its protocol, or else passes it on unread.
    fn carry(&self, connection: Connection) -> io::Result<()> {
        connection.tunnel()
    }
}
