//! Whether a command may connect to a host: the sandbox's own limits, then the gate, and then each address
//! that the name turns out to have. A name is looked up only once it is allowed.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, ToSocketAddrs as _};
use std::sync::Mutex;
use std::time::{Duration, Instant};

use super::company::Company;
use super::{Door, Passage, Upstream, local};
use crate::core::config::Mode;
use crate::core::gate::Connect;
use crate::core::log::Event;
use crate::core::log::event::Connection;
use crate::core::model::hosts::{Egress, Host, HostClass, hosts_file};
use crate::core::model::{
    ActionId, BuiltinRule, Effect, EffectTool, Finding, Refusal, RefusalKind, Stage, Status,
};
use crate::core::util::locked;
use crate::core::util::remote::Address;
use crate::net::own_ports::OwnPort;
use crate::sandbox::Network;

const DNS: u16 = 53;
const ADDRESSES_KEPT: Duration = Duration::from_secs(30);
/// Past this, what is remembered is forgotten, and so is looked up or recorded again.
const MAX_REMEMBERED: usize = 4096;

/// What a person has signed for, as [`subject`] gives it. One process serves one conversation or one run, and
/// may replace its sandbox on the way.
static GRANTED: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());

/// What spares a sandbox's many connections to one host from repeating work.
#[derive(Default)]
pub struct Reached {
    addresses: HashMap<Host, (Instant, Vec<IpAddr>)>,
    /// The refusals on record, by their causes.
    refused: HashSet<(Option<ActionId>, String)>,
    /// The ports of this machine that have been found open.
    open: HashSet<u16>,
}

impl Door {
    /// Has a connection judged and recorded, and blocks while it is held.
    pub fn connect(&self, host: &Host, port: u16) -> Result<Upstream, Box<Refusal>> {
        self.admit(Connect::to(host.clone(), port), None)
    }

    /// As [`Door::connect`], for the broker's own git, once the gate has let it read the repository.
    pub fn connect_for_git(&self, host: &Host, port: u16) -> Result<Upstream, Box<Refusal>> {
        self.admit(Connect { for_git: true, ..Connect::to(host.clone(), port) }, None)
    }

    /// Whether the sandbox's lists of hosts leave it to the rules.
    pub(super) fn may_ask_for(&self, host: &Host, port: u16) -> bool {
        self.networks().iter().all(|network| network.objection(&Egress::default(), host, port).is_none())
    }

    pub(super) fn is_open_here(&self, port: u16) -> bool {
        let is_known = self.reached().open.contains(&port);
        let is_open = is_known || local::is_listened_on(port);
        self.reached().open.extend(is_open.then_some(port));
        is_open
    }

    /// With the `address` that the program gave, if the name is only what this machine is called.
    pub(super) fn admit(&self, connect: Connect, address: Option<IpAddr>) -> Result<Upstream, Box<Refusal>> {
        let connect = Connect { is_remote: connect.for_git || self.is_remote(&connect), ..connect };
        let Connect { host, port, .. } = connect.clone();
        let egress = self.limits()?;
        let objection = self.networks().iter().find_map(|network| network.objection(&egress, &host, port));
        objection.map_or(Ok(()), |finding| Err(self.refused(&connect, Vec::new(), finding)))?;
        let passage = self.ask_for(&connect)?;
        let company = Company::serving(&host, port);
        let addresses = match address.or(host.address()) {
            _ if company.is_some() && connect.is_web() => Vec::new(),
            Some(address) => vec![address],
            None if host.class() == HostClass::Loopback => {
                vec![Ipv4Addr::LOCALHOST.into(), Ipv6Addr::LOCALHOST.into()]
            }
            None => self.look_up(&host),
        };
        let checked = addresses.iter().try_for_each(|address| self.check(&connect, &egress, *address));
        let recorded = || passage.iter().try_for_each(|_| self.record(&connect, addresses.clone(), None));
        match checked.and_then(|()| recorded()) {
            Ok(()) => Ok(Upstream::new((host, port), addresses, company, (self.without_caller(), passage))),
            Err(refusal) => {
                passage.into_iter().for_each(|passage| passage.finish(Status::Failure));
                Err(refusal)
            }
        }
    }

    /// A remote's port for SSH is known only to the broker's own git, which sees what is pushed.
    fn is_remote(&self, connect: &Connect) -> bool {
        let is_there = |address: &Address| {
            let is_its_port = address.port() == Some(connect.port) && !matches!(address, Address::Ssh(_));
            address.host().and_then(Host::parse).as_ref() == Some(&connect.host)
                && (connect.is_web() || is_its_port)
        };
        connect.host.class() != HostClass::Loopback
            && self
                .remotes()
                .is_some_and(|remotes| remotes.all().iter().any(|remote| is_there(&remote.address)))
    }

    /// The egress rules that no mode waives. A list of hosts is a limit that a person set, so all apply to it.
    fn limits(&self) -> Result<Egress, Box<Refusal>> {
        let is_listed = self.has_list();
        self.rules(|book| match book.mode == Mode::Observe && !is_listed {
            true => Egress {
                metadata: book.egress.metadata,
                link_local: book.egress.link_local,
                ..Egress::default()
            },
            false => book.egress.clone(),
        })
    }

    fn has_list(&self) -> bool {
        self.networks().iter().any(|network| matches!(network, Network::Hosts(_)))
    }

    /// `None` if the command has been allowed it already.
    fn ask_for(&self, connect: &Connect) -> Result<Option<Passage>, Box<Refusal>> {
        let subject = subject(connect);
        let arguments = || Connect { allowed_by: self.allowed_by(connect, &subject), ..connect.clone() };
        let keep_grant = |passage: &Passage| {
            locked(&GRANTED).extend(passage.call.was_signed().then(|| subject.clone()));
        };
        let asked = self.once(EffectTool::Connect, (&subject, connect.port), arguments, keep_grant);
        if let Some(refusal) = asked.as_ref().err().filter(|_| self.has_list()) {
            let stage =
                if refusal.kind == RefusalKind::KillSwitch { Stage::KillSwitch } else { Stage::Policy };
            let finding = Finding::new(stage, Effect::Deny, BuiltinRule::SandboxStopped, &refusal.reason);
            self.record_refusal(connect, Vec::new(), finding);
        }
        asked
    }

    fn allowed_by(&self, connect: &Connect, subject: &str) -> Option<String> {
        let host = &connect.host;
        let is_here = |(address, name): &(IpAddr, Host)| address.is_loopback() && name == host;
        let why = if self.has_list() || self.networks().iter().any(|network| connect.is_listed_in(network)) {
            "the sandbox was started with it among its hosts"
        } else if locked(&GRANTED).contains(subject) {
            Connect::SIGNED
        } else if host.class() != HostClass::Loopback && hosts_file().iter().any(is_here) {
            "/etc/hosts says that it is this machine"
        } else {
            return None;
        };
        Some(why.to_owned())
    }

    fn look_up(&self, host: &Host) -> Vec<IpAddr> {
        let known =
            self.reached().addresses.get(host).filter(|(since, _)| since.elapsed() < ADDRESSES_KEPT).cloned();
        if let Some((_, addresses)) = known {
            return addresses;
        }
        let found: Vec<_> =
            (host.as_str(), 0).to_socket_addrs().into_iter().flatten().map(|it| it.ip()).collect();
        let addresses = &mut self.reached().addresses;
        if addresses.len() >= MAX_REMEMBERED {
            addresses.clear();
        }
        addresses.extend((!found.is_empty()).then(|| (host.clone(), (Instant::now(), found.clone()))));
        found
    }

    /// Whoever owns a name chooses its addresses, and could choose one on the user's own network.
    fn check(&self, connect: &Connect, egress: &Egress, address: IpAddr) -> Result<(), Box<Refusal>> {
        let (Connect { host, port, .. }, at) = (connect, Host::from(address));
        let refused = |finding| Err(self.refused(connect, vec![address], finding));
        let objection = |network: &Network| network.objection_to_address(egress, host, &at, *port);
        if let Some(finding) = self.networks().iter().find_map(objection) {
            return refused(finding);
        }
        let is_named = self.networks().iter().any(|network| network.has_port_listed(host, *port));
        let closed = match port {
            _ if is_named => None,
            &DNS => Some("is this machine's resolver, whose queries could carry anything out"),
            _ => OwnPort::is_marked(*port)
                .then_some("is one of Lodestar's own, which no confined command may reach"),
        };
        if let Some(why) = closed.filter(|_| local::is_own(address)) {
            let reason = format!("port {port} {why}");
            return refused(Finding::new(Stage::SelfProtection, Effect::Deny, BuiltinRule::OwnPort, reason));
        }
        let connect = &Connect { resolves_to: Some(address), ..connect.clone() };
        let is_meant = self.has_list() || at.class() == host.class() || at.class() == HostClass::Public;
        if is_meant
            || self.rules(|book| {
                book.egress.of_address(host, &at).is_none() || connect.known_to(book).is_some()
            })?
        {
            return Ok(());
        }
        let passage = self.ask_for(connect)?;
        passage.into_iter().for_each(|passage| passage.finish(Status::Success));
        Ok(())
    }

    /// For what the sandbox's own limits refuse.
    fn refused(&self, connect: &Connect, addresses: Vec<IpAddr>, finding: Finding) -> Box<Refusal> {
        let refusal = Refusal::new(RefusalKind::PolicyDenied, self.masked(&finding.reason));
        let refusal = Refusal { tool: Some(EffectTool::Connect.into()), ..refusal };
        let is_news = self.record_refusal(connect, addresses, finding) && !connect.host.is_among("telemetry");
        if is_news { self.told(refusal) } else { Box::new(refusal) }
    }

    /// Once for a command, however often it tries, and says whether this was that once. The connection is
    /// refused whether or not that can be recorded.
    fn record_refusal(&self, connect: &Connect, addresses: Vec<IpAddr>, finding: Finding) -> bool {
        let mut reached = self.reached();
        if reached.refused.len() >= MAX_REMEMBERED {
            reached.refused.clear();
        }
        let is_first =
            reached.refused.insert((self.cause().cloned(), format!("{} {}", connect.port, finding.reason)));
        drop(reached);
        if is_first {
            let _ = self.record(connect, addresses, Some(finding));
            self.seal();
        }
        is_first
    }

    /// A name can carry a secret out, so it is masked like any other text.
    fn record(
        &self,
        connect: &Connect,
        addresses: Vec<IpAddr>,
        finding: Option<Finding>,
    ) -> Result<(), Box<Refusal>> {
        let finding = finding.map(|finding| Finding { reason: self.masked(&finding.reason), ..finding });
        let verdict = if finding.is_some() { Effect::Deny } else { Effect::Allow };
        let (host, port) = (self.masked(connect.host.as_str()), connect.port);
        self.note(Event::Connection(Box::new(Connection { host, port, addresses, verdict, finding })))
    }
}

/// What one answer is for. A site that is allowed is allowed by HTTP and by HTTPS.
fn subject(connect: &Connect) -> String {
    let port = (!connect.is_web()).then_some(connect.port);
    format!("{} {port:?} {} {}", connect.host, connect.resolves_to.is_some(), connect.for_git)
}
