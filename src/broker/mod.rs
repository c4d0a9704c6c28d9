//! The door for what confined commands do on the network. It runs outside the sandbox, sees each
//! connection, and has each effect judged by the gate under the action that caused it.

mod company;
mod connection;
mod credentials;
mod door;
pub mod git;
pub mod http;
mod local;
mod names;
mod once;
mod outlet;
mod proxy;
mod reach;
mod scanning;
pub mod services;
mod tls;
mod upstream;

use std::io;
use std::sync::Arc;

#[cfg(not(public_only))]
pub use self::{
    credentials::{in_netrc, ini},
    names::Names,
    proxy::read_request,
    tls::roots_in_java_store,
};
pub use connection::Connection;
pub use credentials::User;
pub use door::{Door, Passage};
pub use upstream::Upstream;

use crate::core::config::Setup;
use crate::core::model::hosts::Host;
use crate::sandbox::{Network, OuterEnd, Recorder, Sandbox, SandboxError, Serve, Serving};

/// What serves the permitted connections of one sandbox.
struct Broker {
    git: Option<Arc<git::Server>>,
    inspector: Option<Arc<http::Inspector>>,
}

/// Adds to a sandbox what its commands need of the broker, before it starts.
pub fn prepare(sandbox: &mut Sandbox, setup: &Setup) -> Result<Serve, SandboxError> {
    set_proxy_variables(sandbox);
    let remotes = sandbox.has_bridge.then(|| git::Remotes::open(setup)).transpose()?.map(Arc::new);
    // A task is lent nothing of the user's git.
    let lent = remotes.clone().filter(|_| setup.config.task_scope.is_none());
    let git = lent.map(|remotes| git::Server::prepare(sandbox, setup, remotes)).transpose()?;
    // A confined server or a probe is lent nothing, and its calls were judged already.
    let is_read = sandbox.has_bridge && sandbox.network.has_broker();
    let inspector = is_read.then(|| http::Inspector::prepare(sandbox, setup, git.clone())).transpose()?;
    if sandbox.has_bridge {
        credentials::replace_configured(sandbox, setup);
    }
    let (broker, has_host) = (Broker { git, inspector }, sandbox.takes_commands);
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
        let (gateway, own) = (outer_end.gateway.take(), vec![outer_end.enclosure.network.clone()]);
        let door = Door::new(recorder.clone(), gateway.as_ref().map_or(own, |it| it.networks.clone()));
        let door = remotes.iter().fold(door, Door::with_remotes).with_host(has_host);
        let git = self.git.as_ref().map(|git| git.serve(door.clone(), outer_end));
        self.inspector.iter().for_each(|inspector| inspector.lender.beware_of(&outer_end.enclosure));
        if let Some(gateway) = gateway {
            gateway.serve(Some(Arc::new(outlet::Exit { broker: self, door, names: Default::default() })))?;
        }
        Ok(Box::new((git, remotes)))
    }

    /// Whether connections to a host are read, rather than passed on.
    fn reads(&self, host: &Host, port: u16) -> bool {
        self.inspector.as_ref().is_some_and(|inspector| inspector.reads(host, port))
    }

    /// Hands a permitted connection to whatever reads its protocol, or else passes it on unread.
    fn carry(&self, connection: Connection) -> io::Result<()> {
        match self.inspector.as_ref().filter(|_| self.reads(&connection.host, connection.port)) {
            Some(inspector) => inspector.serve(connection),
            None => connection.tunnel(),
        }
    }
}
