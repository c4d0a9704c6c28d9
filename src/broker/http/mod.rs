//! Reading the requests to forges, registries and hosts that have a credential. The broker answers in the
//! host's place, and sends on what may go as a request of its own making, so the host cannot read it otherwise.

mod body;
mod echo;
mod exchange;
mod heads;
mod reply;
mod request;
mod send;
mod serve;

use std::io::{self, Read as _};
use std::net::Shutdown;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

#[cfg(not(public_only))]
pub use echo::{Mask, masked_in_pieces};
pub use exchange::{Exchange, Lend};
#[cfg(not(public_only))]
pub use heads::check as check_head;
pub use reply::Reply;
pub use request::{Carried, normal_url};
use tokio::runtime::Handle;
use tokio::sync::oneshot;

use super::credentials::{Lender, User};
use super::services::{NO_TELEMETRY, Sites};
use super::tls::{Authority, Trust};
use super::{Connection, git};
use crate::core::config::Setup;
use crate::core::model::hosts::Host;
use crate::sandbox::Sandbox;

/// Closing with some of a request unread would reset the connection, and lose the refusal.
const LINGER: Duration = Duration::from_secs(2);
const MAX_UNREAD: u64 = 64 << 20;

/// What reads the requests of one sandbox.
pub struct Inspector {
    sites: Sites,
    git: Option<Arc<git::Server>>,
    pub(super) lender: Lender,
    authority: Authority,
    trust: Trust,
    origins: send::Origins,
    /// Started by the first connection. It ends when the sender is dropped.
    runtime: OnceLock<io::Result<(Handle, oneshot::Sender<()>)>>,
}

impl Inspector {
    /// Gives `sandbox` the authority's certificate, and a stand-in for each credential.
    pub fn prepare(
        sandbox: &mut Sandbox,
        setup: &Setup,
        git: Option<Arc<git::Server>>,
    ) -> io::Result<Arc<Self>> {
        let user = User::of(setup);
        let (found, authority) = (user.find(), Authority::new()?);
        let trust = Trust::of(&user, &found.roots);
        trust.give(&authority, &user, sandbox);
        found.give_stand_ins(sandbox, setup);
        NO_TELEMETRY.into_iter().for_each(|(name, value)| sandbox.set(name, value));
        let sites = Sites::new(&setup.config, &found.sites);
        let (origins, runtime) = Default::default();
        Ok(Arc::new(Self {
            sites,
            git,
            lender: Lender::new(user, found),
            authority,
            trust,
            origins,
            runtime,
        }))
    }

    /// Whether connections there are read, rather than passed on unread.
    pub fn reads(&self, host: &Host, port: u16) -> bool {
        self.sites.has(host, port) || self.git.as_ref().is_some_and(|git| git.reads(host, port))
    }

    pub fn note_shown(&self, port: u16) {
        self.git.iter().for_each(|git| git.note_shown(port));
    }

    /// Serves a connection until it ends.
    pub fn serve(self: &Arc<Self>, connection: Connection) -> io::Result<()> {
        let runtime = self.runtime.get_or_init(start).as_ref();
        let (runtime, _) = runtime.map_err(|error| io::Error::other(error.to_string()))?;
        let client = connection.client.try_clone()?;
        runtime.block_on(runtime.spawn(serve::connection(Arc::clone(self), connection)))??;
        client.set_nonblocking(false)?;
        client.set_read_timeout(Some(LINGER))?;
        let _ = client.shutdown(Shutdown::Write);
        io::copy(&mut client.take(MAX_UNREAD), &mut io::sink()).map(drop)
    }
}

/// One thread moves all the bytes, so that connections to a host can be shared. Judging is done on others.
fn start() -> io::Result<(Handle, oneshot::Sender<()>)> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let (handle, (keep, ended)) = (runtime.handle().clone(), oneshot::channel());
    std::thread::Builder::new().spawn(move || drop(runtime.block_on(ended)))?;
    Ok((handle, keep))
}
