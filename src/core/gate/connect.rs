//! The stage for a confined command's connections: known hosts pass, and any other waits for a person.

use std::net::IpAddr;

use serde::Serialize;

use super::{Facts, Moment, Rulebook, firewall, mirrors};
use crate::core::firewall::provenance::{self, Remote};
use crate::core::model::hosts::{Egress, Host, HostClass, HostPattern, Network, hosts_of_address};
use crate::core::model::{BuiltinRule, Call, Effect, EffectTool, Finding, Stage};
use crate::core::util::json::Node;

/// What is said of a host that is refused at once.
pub const TELEMETRY: &str = "collects telemetry";
const SSH: u16 = 22;

/// The arguments of `effect.connect`.
#[derive(Clone, Debug, Serialize)]
pub struct Connect {
    pub host: Host,
    pub port: u16,
    /// The address that the name has turned out to have, if that is not a public one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub resolves_to: Option<IpAddr>,
    /// The broker's word that a person has allowed it in this sandbox.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub allowed_by: Option<String>,
    /// The broker's word that the project had a remote there before any command could add one.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_remote: bool,
    /// Whether the broker makes it itself, for git, and so sees any push.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub for_git: bool,
}

impl Connect {
    /// Of the broker's words in `allowed_by`, the only ones that answer what a pack holds.
    pub const SIGNED: &str = "a person has signed for it in this sandbox";

    pub fn to(host: Host, port: u16) -> Self {
        Self { host, port, resolves_to: None, allowed_by: None, is_remote: false, for_git: false }
    }

    pub(super) fn of(call: &Call) -> Option<Self> {
        let arguments = Some(call.arguments.node()).filter(|_| call.tool.is(EffectTool::Connect))?;
        let port =
            arguments.get("port").and_then(|port| port.as_number().or_else(|| port.text()?.parse().ok()));
        Some(Self {
            host: Host::parse(&arguments.get_text("host")?)?,
            port: port.unwrap_or(443),
            resolves_to: arguments.get_text("resolves_to").and_then(|address| address.parse().ok()),
            allowed_by: arguments.get_text("allowed_by").map(Into::into),
            is_remote: arguments.get("is_remote").and_then(Node::as_bool) == Some(true),
            for_git: arguments.get("for_git").and_then(Node::as_bool) == Some(true),
        })
    }

    pub fn is_web(&self) -> bool {
        matches!(self.port, 80 | 443)
    }

    /// `*` stands only for public hosts, and so not for a name that has led to a private one.
    pub fn is_listed_in(&self, network: &Network) -> bool {
        network.has_listed(&self.host, self.port)
            && (self.resolves_to.is_none() || network.has_named(&self.host, self.port))
    }

    /// Why it is known whatever the session, if it is. Such a host may be on a private network.
    pub fn known_to(&self, book: &Rulebook) -> Option<&'static str> {
        let Self { host, port, .. } = self;
        let is_named = |(own, at): &(Host, u16)| own == host && (at == port || self.is_web());
        let is_shipped = || provenance::is_well_known(host) || host.is_among("downloads");
        if host.class() == HostClass::Loopback {
            Some("it is this machine")
        } else if self.is_listed_in(&book.allowed_hosts) {
            Some("the config's `sandbox.allow_hosts` lists it")
        } else if self.is_remote {
            Some("the project has a remote there")
        } else if HostPattern::lists(&book.egress.allowed_internal, host) {
            Some("the config's `egress.allowed_internal` lists it")
        } else if book.mirrors.get_or_init(|| mirrors::named(&book.places.user_home)).iter().any(is_named) {
            Some("the user's own settings name it")
        } else if self.is_web() && is_shipped() && !host.is_among("telemetry") {
            Some("it is a well-known registry, forge or documentation site")
        } else {
            None
        }
    }

    /// Whether a push could pass over it unseen, with a key that the command has brought along.
    fn hides_pushes(&self, book: &Rulebook) -> bool {
        let is_forge = || provenance::is_well_known(&self.host) || is_remote(book, &self.host);
        !self.for_git && (self.host.is_among("tunnels") || (self.port == SSH && is_forge()))
    }
}

fn is_remote(book: &Rulebook, host: &Host) -> bool {
    Remote::all(&book.places.project).iter().any(|remote| hosts_of_address(&remote.url).contains(host))
}

/// Comes after the operator's rules, since a person who has named a host has answered their holds.
pub(super) fn judge(book: &Rulebook, facts: &Facts, moment: &Moment, findings: &mut Vec<Finding>) {
    if !facts.call.tool.is(EffectTool::Connect) {
        return;
    }
    let said = |effect, rule, reason: String| Finding::new(Stage::Provenance, effect, rule, reason);
    let Some(connect) = Connect::of(&facts.call) else {
        return findings.push(said(Effect::Deny, BuiltinRule::UnknownHost, "it names no `host`".to_owned()));
    };
    let Connect { host, port, .. } = &connect;
    let is_listed = connect.allowed_by.is_some() || connect.is_listed_in(&book.allowed_hosts);
    let to_allow = format!("`\"{host}:{port}\"` in the config's `sandbox.allow_hosts` allows it for good");
    if !is_listed && connect.hides_pushes(book) {
        let reason = format!(
            "{host}:{port} takes pushes that Lodestar would not see; git itself needs no such connection"
        );
        return findings.push(said(Effect::Hold, BuiltinRule::UnseenPush, reason));
    }
    if let Some(why) = connect.allowed_by.as_deref().or_else(|| connect.known_to(book)) {
        let is_answered = |finding: &&mut Finding| {
            let is_about_host = Egress::made(finding) || (is_listed && finding.stage == Stage::Policy);
            // An operator who holds this machine's ports meant it.
            let is_named = is_listed || host.class() != HostClass::Loopback;
            let may_yield =
                finding.authority.is_unset() && (finding.pack.is_none() || why == Connect::SIGNED);
            finding.effect == Effect::Hold && may_yield && is_about_host && is_named
        };
        findings.iter_mut().filter(is_answered).for_each(|finding| finding.effect = Effect::Allow);
        return findings.push(said(Effect::Allow, BuiltinRule::KnownHost, why.to_owned()));
    }
    if let Some(address) = connect.resolves_to {
        let held = book.egress.of_address(host, &address.into());
        let with_advice = |held: Finding| Finding { reason: format!("{}; {to_allow}", held.reason), ..held };
        return findings.extend(held.map(with_advice));
    }
    let (vouched, traces) =
        match firewall::in_session(book, facts, moment, |context, _| provenance::of_host(context, host)) {
            Ok(Some(trace)) => (trace.vouched_by.is_some(), vec![trace]),
            Ok(None) => (book.provenance.names_host(host) || is_remote(book, host), Vec::new()),
            Err(failure) => return findings.push(*failure),
        };
    let finding = if vouched {
        said(Effect::Allow, BuiltinRule::Vouched, format!("{host} is vouched for"))
    } else if host.is_among("telemetry") {
        said(Effect::Deny, BuiltinRule::Telemetry, format!("{host} {TELEMETRY}; {to_allow}"))
    } else {
        let reason = format!("a command connects to {host}:{port}, which is not a known host; {to_allow}");
        said(Effect::Hold, BuiltinRule::UnknownHost, reason)
    };
    findings.push(Finding { traces, ..finding });
}
