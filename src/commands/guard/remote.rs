//! The remote server that `guard login` or `guard logout` names, and where its login is kept.

use crate::commands::{CommandError, Exit};
use crate::core::config::{ServerConfig, Setup};
use crate::core::model::ServerName;
use crate::core::util::text;
use crate::hooks::settings::remote_servers;
use crate::proxy::oauth::Store;
use crate::proxy::remote::{Endpoint, default_name};

/// The config's server, or else one in a client's settings, or else one that a proxy has met.
pub fn find(typed: &str, setup: &Setup) -> Result<ServerConfig, CommandError> {
    let is_named =
        |server: &ServerConfig| server.name.as_str() == typed || server.url.as_deref() == Some(typed);
    if let Some(server) = setup.config.downstream_servers.iter().find(|server| is_named(server)) {
        return Ok(server.clone());
    }
    let at = |name, url: &str| ServerConfig { url: Some(url.to_owned()), ..ServerConfig::named(name) };
    let records = Store::all(&setup.home).unwrap_or_default();
    let met: Vec<_> = records.into_iter().map(|record| at(record.server, record.url.as_str())).collect();
    let wrapped = remote_servers(&setup.places, &setup.config);
    // An address with a placeholder that only its client can fill in is known once a proxy has met it.
    let (usable, unusable): (Vec<_>, Vec<_>) =
        wrapped.iter().filter(|server| is_named(server)).partition(|server| Endpoint::of(server).is_ok());
    for found in [usable, met.iter().filter(|server| is_named(server)).collect(), unusable] {
        match found.as_slice() {
            [] => {}
            [first, others @ ..] if others.iter().all(|other| other.url == first.url) => {
                return Ok((*first).clone());
            }
            _ => {
                let cause = format_args!("several servers are named `{typed}`");
                return Err(
                    CommandError::new(Exit::Usage, cause).hint("give the URL of the one that you mean")
                );
            }
        }
    }
    if typed.contains("://") {
        return Ok(at(default_name(typed), typed));
    }
    let known = setup.config.downstream_servers.iter().chain(&wrapped).chain(&met);
    let hint = match text::closest(typed, known.map(|server| server.name.as_str())) {
        Some(name) => format!("did you mean `{name}`?"),
        None => "give its URL, or the config that lists it with `--config`".to_owned(),
    };
    Err(CommandError::new(Exit::NotFound, format_args!("there is no remote server named `{typed}`"))
        .hint(hint))
}

pub fn open(server: &ServerConfig) -> Result<(Endpoint, Store), CommandError> {
    let endpoint = Endpoint::of(server).map_err(|why| unusable(&server.name, &why))?;
    let why = match endpoint.url.scheme() == "http" && !crate::net::http::is_loopback(&endpoint.url) {
        true => "its token would cross the network in clear; use https",
        false => "its settings already authorise it; take that credential out first",
    };
    let store = endpoint.store().ok_or_else(|| unusable(&server.name, why))?.clone();
    Ok((endpoint, store))
}

pub fn unusable(server: &ServerName, why: &str) -> CommandError {
    CommandError::failed(format_args!("the server {server} can have no login: {why}"))
}
