//! Where a sandbox's traffic may go.

use std::fmt;
use std::str::FromStr;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Egress, Host, HostClass, HostPattern};
use crate::core::model::{Effect, Finding, Stage};

/// Whoever lists this means every name too, since a name stands for an address.
const EVERY_ADDRESS: &str = "0.0.0.0/0";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Network {
    /// Only a loopback of its own.
    None,
    /// As `None`, and these through the broker.
    Hosts(Vec<Destination>),
    /// Whatever the gate allows, through the broker. These need no signature.
    Brokered(Vec<Destination>),
    /// The machine's own.
    Open,
}

/// `example.com` with its subdomains, `*.example.com`, an address, a range or `*`, and perhaps a
/// `:port`. A leading `!` makes an exception.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "String", into = "String")]
#[schemars(with = "String", inline)]
pub struct Destination {
    host: HostPattern,
    port: Option<u16>,
}

impl Network {
    /// Every host that the rules do not deny.
    pub fn any_host() -> Self {
        Self::Brokered(["*", EVERY_ADDRESS, "::/0"].into_iter().filter_map(|all| all.parse().ok()).collect())
    }

    pub fn has_broker(&self) -> bool {
        matches!(self, Self::Hosts(_) | Self::Brokered(_))
    }

    /// Whether a person has listed a host. `*` lists only public ones.
    pub fn has_listed(&self, host: &Host, port: u16) -> bool {
        self.has_broker()
            && Self::Hosts(self.listed().to_vec()).objection(&Egress::default(), host, port).is_none()
    }

    /// Whether they have listed it by more than `*`.
    pub fn has_named(&self, host: &Host, port: u16) -> bool {
        names(&patterns(self.listed(), port), host)
    }

    /// Whether they have listed it with this very port.
    pub fn has_port_listed(&self, host: &Host, port: u16) -> bool {
        Self::Hosts(self.listed().iter().filter(|one| one.port.is_some()).cloned().collect())
            .has_listed(host, port)
    }

    fn listed(&self) -> &[Destination] {
        match self {
            Self::Hosts(all) | Self::Brokered(all) => all,
            Self::None | Self::Open => &[],
        }
    }

    /// Whether every port of this machine is listed.
    pub fn has_all_loopback(&self) -> bool {
        matches!(self, Self::Hosts(all) if all.iter().any(|one| one.port.is_none() && one.loopback().is_some()))
    }

    /// Why a name or an address may not be asked for, if it may not. Nothing is looked up.
    pub fn objection(&self, egress: &Egress, host: &Host, port: u16) -> Option<Finding> {
        let listed = match self {
            Self::Open => return None,
            // The gate judges the rest.
            Self::Brokered(_) => {
                let denial = egress.of_host(host).filter(|finding| finding.effect == Effect::Deny);
                return denial.filter(|_| host.class() == HostClass::Metadata);
            }
            Self::None => Vec::new(),
            Self::Hosts(all) => patterns(all, port),
        };
        if !listed.iter().any(|pattern| !pattern.is_exception()) || !HostPattern::lists(&listed, host) {
            return Some(denial(
                "unlisted",
                format!("{host}:{port} is not among the sandbox's allowed hosts"),
            ));
        }
        let is_named = names(&listed, host);
        if host.class() != HostClass::Public && !is_named {
            return Some(denial(
                "unlisted",
                format!("{host} is not a public host, and `*` stands only for those"),
            ));
        }
        // What the rules would hold, a person has allowed by naming it.
        egress.of_host(host).filter(|finding| finding.effect == Effect::Deny)
    }

    /// Why `address`, which the allowed `host` resolves to, may not be reached.
    pub fn objection_to_address(
        &self,
        egress: &Egress,
        host: &Host,
        address: &Host,
        port: u16,
    ) -> Option<Finding> {
        let denied = egress.of_address(host, address).filter(|finding| finding.effect == Effect::Deny);
        let Self::Hosts(all) = self else { return denied.filter(|_| self.has_broker()) };
        if denied.is_some() {
            return denied;
        }
        let (listed, class) = (patterns(all, port), address.class());
        let is_vouched = HostPattern::lists(&egress.allowed_internal, host);
        let exceptions: Vec<_> = listed.iter().filter(|pattern| pattern.is_exception()).cloned().collect();
        if !exceptions.is_empty() && !HostPattern::lists(&exceptions, address) {
            return Some(denial("unlisted", format!("{host} resolves to {address}, which is excepted")));
        }
        let is_meant = [HostClass::Public, host.class()].contains(&class)
            || is_vouched
            || names(&listed, address)
            || HostPattern::lists(&egress.allowed_internal, address);
        (!is_meant).then(|| {
            denial(
                "internal",
                format!("{host} resolves to {address}, which is not public; allow that address too"),
            )
        })
    }
}

fn patterns(all: &[Destination], port: u16) -> Vec<HostPattern> {
    all.iter().filter(|one| one.port.is_none_or(|own| own == port)).map(|one| one.host.clone()).collect()
}

/// Whether a host is listed by more than `*`.
fn names(listed: &[HostPattern], host: &Host) -> bool {
    let mut named = listed.iter().filter(|pattern| !pattern.is_exception() && pattern.as_str() != "*");
    named.any(|pattern| {
        pattern.as_str() == EVERY_ADDRESS || HostPattern::lists(std::slice::from_ref(pattern), host)
    })
}

fn denial(rule: &str, reason: String) -> Finding {
    Finding::named(Stage::Scan, Effect::Deny, format!("sandbox.{rule}"), reason)
}

impl Destination {
    fn loopback(&self) -> Option<Host> {
        Host::parse(self.host.as_str()).filter(|host| host.class() == HostClass::Loopback)
    }
}

impl FromStr for Destination {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let bad = || {
            format!(
                "`{text}` is not a host; write `example.com`, `*.example.com`, `10.0.0.0/8` or `localhost:8080`"
            )
        };
        let split = text.rsplit_once(':').filter(|(host, _)| !host.contains(':') || host.ends_with(']'));
        let port = split.map(|(_, port)| port.parse().ok().filter(|port| *port != 0).ok_or_else(bad));
        let host = split.map_or(text, |(host, _)| host).to_owned().try_into().map_err(|_| bad())?;
        Ok(Self { host, port: port.transpose()? })
    }
}

impl TryFrom<String> for Destination {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl From<Destination> for String {
    fn from(destination: Destination) -> Self {
        destination.to_string()
    }
}

impl fmt::Display for Destination {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.host.as_str())?;
        self.port.iter().try_for_each(|port| write!(f, ":{port}"))
    }
}

impl fmt::Display for Network {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::None => f.write_str("none"),
            Self::Open => f.write_str("open"),
            Self::Brokered(_) => f.write_str("brokered"),
            Self::Hosts(all) => {
                f.write_str(&all.iter().map(ToString::to_string).collect::<Vec<_>>().join(", "))
            }
        }
    }
}
