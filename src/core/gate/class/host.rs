//! Reading from a host. A person who signs for one vouches for it, as by naming it in a prompt.

use super::{Case, Classed, Unclassed};
use crate::core::approval::Class;
use crate::core::firewall::provenance;
use crate::core::gate::Connect;
use crate::core::model::hosts::{Egress, Host, HostClass, hosts_of_address};
use crate::core::model::{Level, Stage};
use crate::core::shell::{Command, Target, UNKNOWN};

/// A finding lists no more targets than this, so one that lists so many may have left some out.
const MAX_TRACES: usize = 8;

pub(super) fn of_connection(case: &Case) -> Classed<Class> {
    let connect = Connect::of(&case.facts.call).ok_or(Unclassed::Kind)?;
    Ok(class(&connect.host, connect.port, connect.resolves_to.is_some()))
}

/// Whether it is a tool that only reads what its addresses lead to.
pub(super) fn is_fetch(case: &Case) -> bool {
    let facts = case.facts;
    facts.grade.level < Level::L4
        && facts.graded
        && !provenance::is_consequential(&facts.grade)
        && facts.hosts.iter().any(|contact| !contact.mentioned)
}

pub(super) fn of_fetch(case: &Case) -> Classed<Vec<Class>> {
    let mut links = Vec::new();
    case.facts.call.arguments.node().for_each_leaf(&mut |leaf| {
        links.extend(leaf.value.text().and_then(|text| Host::and_port_of(&text)));
    });
    let hosts = case.facts.hosts.iter().filter(|contact| !contact.mentioned).map(|contact| &contact.host);
    let read: Vec<_> = hosts.flat_map(|host| with_ports(host, &links)).collect();
    let is_ruled = case.holds().any(|hold| hold.stage == Stage::Policy);
    wanted(case, &read, &[], if is_ruled { &read } else { &[] })
}

/// A policy holds those that are `ruled`, and so each of them must only read.
pub(super) fn of_commands(case: &Case, commands: &[Command], ruled: &[&Command]) -> Classed<Vec<Class>> {
    let only_reads = |command: &Command| {
        command.level() < Level::L4
            && !command.targets.iter().any(|target| target.sends)
            && !command.words.iter().any(|word| word.contains(UNKNOWN))
    };
    let reached = |command: &Command| {
        let links: Vec<_> = command.targets.iter().filter_map(|it| Host::and_port_of(&it.value)).collect();
        let hosts = command.targets.iter().flat_map(Target::hosts);
        hosts.flat_map(|host| with_ports(&host, &links)).collect::<Vec<_>>()
    };
    if ruled.iter().any(|command| command.level() != Level::L1 || reached(command).is_empty()) {
        return Err(Unclassed::Kind);
    }
    let (reading, others): (Vec<_>, Vec<_>) = commands.iter().partition(|command| only_reads(command));
    let [read, sent, ruled] =
        [&reading[..], &others, ruled].map(|all| all.iter().flat_map(|it| reached(it)).collect::<Vec<_>>());
    wanted(case, &read, &sent, &ruled)
}

type Place = (Host, u16);

fn with_ports(host: &Host, links: &[Place]) -> Vec<Place> {
    let own: Vec<_> = links.iter().filter(|(other, _)| other == host).cloned().collect();
    if own.is_empty() { vec![(host.clone(), 443)] } else { own }
}

/// The classes of the hosts that the call is held for. Each must be `read`, and nothing `sent` to it.
fn wanted(case: &Case, read: &[Place], sent: &[Place], ruled: &[Place]) -> Classed<Vec<Class>> {
    let mut hosts: Vec<_> = ruled.iter().map(|(host, _)| host.clone()).collect();
    for hold in case.holds().filter(|hold| hold.stage == Stage::Provenance) {
        let named: Vec<_> = hold.traces.iter().map(|trace| hosts_of_address(&trace.value)).collect();
        if named.is_empty() || named.len() >= MAX_TRACES || named.iter().any(Vec::is_empty) {
            return Err(Unclassed::Unvouched);
        }
        hosts.extend(named.into_iter().flatten());
    }
    if case.holds().any(Egress::made) {
        let objected = |host: &&Host| case.book.egress.of_host(host).is_some();
        let before = hosts.len();
        hosts.extend(case.facts.hosts.iter().map(|contact| &contact.host).filter(objected).cloned());
        if hosts.len() == before {
            return Err(Unclassed::Kind);
        }
    }
    let is_among = |host: &Host, places: &[Place]| places.iter().any(|(other, _)| other == host);
    if hosts.iter().any(|host| !is_among(host, read) || is_among(host, sent)) {
        return Err(Unclassed::Unvouched);
    }
    Ok(read
        .iter()
        .filter(|(host, _)| hosts.contains(host))
        .map(|(host, port)| class(host, *port, false))
        .collect())
}

fn class(host: &Host, port: u16, leads_inward: bool) -> Class {
    let name = host.as_str();
    Class::Host {
        host: name.strip_prefix("www.").filter(|rest| rest.contains('.')).unwrap_or(name).to_owned(),
        port: Some(port).filter(|port| !matches!(port, 80 | 443)),
        is_private: leads_inward || host.class() == HostClass::Private,
    }
}
