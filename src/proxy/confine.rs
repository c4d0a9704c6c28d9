//! Starting a server in a sandbox: its own, that of the agent that it serves, or both.

use std::process::{Command, Stdio};

use super::remote::Endpoint;
use crate::broker::{self, Door};
use crate::core::config::{ServerConfig, Setup};
use crate::core::log::event::Occupant;
use crate::core::model::SessionId;
use crate::core::model::hosts::Host;
use crate::core::util::process::Group;
use crate::sandbox::{Network, Recorder, Sandbox};

/// What was enforced, and each connection, goes on record in `session`. A survey has none, and gets one
/// only if there are connections to record.
pub(super) fn spawn(
    server: &ServerConfig,
    command: &Command,
    setup: &Setup,
    session: Option<&SessionId>,
) -> Result<Group, Box<dyn std::error::Error>> {
    let mut sandbox = Sandbox::for_server(setup, server, command.get_current_dir().unwrap_or(&setup.cwd))?;
    let serve = broker::prepare(&mut sandbox, setup)?;
    let (mut group, mut outer_end) = sandbox.spawn_group(command, [(); 3].map(|()| Stdio::piped()))?;
    let mut serving = None;
    if let Some(id) = session.cloned().or_else(|| outer_end.gateway.as_ref().map(|_| SessionId::random())) {
        let recorder = Recorder::open(setup.clone(), id)?;
        let occupant = Some(Occupant::Server(server.name.clone()));
        serving = Some(recorder.entered(command, occupant, &mut outer_end, serve)?);
        recorder.seal();
    }
    group.keeps = Some(Box::new((outer_end, serving)));
    Ok(group)
}

/// A remote server is reached from outside a sandbox, so only if it could be reached from inside.
pub(super) fn admit(endpoint: &Endpoint, setup: &Setup, session: Option<&SessionId>) -> Result<(), String> {
    let network = setup.guest.as_ref().map_or(&Network::Open, |guest| &guest.enclosure.network);
    if *network == Network::Open {
        return Ok(());
    }
    let place = endpoint.url.host_str().and_then(Host::parse).zip(endpoint.url.port_or_known_default());
    let (host, port) = place.ok_or("its `url` names no host")?;
    let recorder = Recorder::open(setup.clone(), session.cloned().unwrap_or_else(SessionId::random));
    let door = Door::new(recorder.map_err(|error| error.to_string())?, vec![network.clone()]);
    let upstream = door.connect(&host, port).map_err(|refusal| refusal.reason)?;
    if upstream.addresses().is_empty() && !upstream.is_proxied() {
        return Err(format!("{host} has no address"));
    }
    endpoint.pin(upstream.addresses());
    Ok(())
}
