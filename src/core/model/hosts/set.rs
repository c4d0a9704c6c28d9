//! Patterns over hosts.

use ipnet::IpNet;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Host;
use crate::core::util::pattern::{BadPattern, Sketch};

/// `example.com` with its subdomains, `*.example.com` for the subdomains alone, an address, a range
/// such as `10.0.0.0/8`, or `*`. A leading `!` makes an exception.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "String", into = "String")]
#[schemars(with = "String", inline)]
pub struct HostPattern {
    written: String,
    kind: Kind,
}

#[derive(Clone, Debug, PartialEq)]
enum Kind {
    Any,
    Domain(Host),
    Subdomains(Host),
    Range(IpNet),
}

impl HostPattern {
    /// Whether `patterns` list `host` and make no exception of it. Exceptions alone list all else.
    pub fn lists(patterns: &[Self], host: &Host) -> bool {
        let mut listed = patterns.iter().filter(|pattern| !pattern.is_exception()).peekable();
        !patterns.is_empty()
            && (listed.peek().is_none() || listed.any(|pattern| pattern.fits(host)))
            && !patterns.iter().any(|pattern| pattern.is_exception() && pattern.fits(host))
    }

    /// Whether `wide` surely lists every host that `narrow` does.
    pub fn include(wide: &[Self], narrow: &[Self]) -> bool {
        let is_included = |one: &Self| wide.iter().any(|other| other.includes(one));
        let mut listed = narrow.iter().filter(|pattern| !pattern.is_exception()).peekable();
        wide == narrow
            || (!wide.iter().any(Self::is_exception) && listed.peek().is_some() && listed.all(is_included))
    }

    pub fn as_str(&self) -> &str {
        &self.written
    }

    pub fn is_exception(&self) -> bool {
        self.written.starts_with('!')
    }

    /// What the name of every host that fits has.
    pub fn needs(&self) -> Sketch {
        match &self.kind {
            Kind::Domain(domain) | Kind::Subdomains(domain) => Sketch::of_words([domain.as_str()]),
            Kind::Any | Kind::Range(_) => Sketch::default(),
        }
    }

    fn includes(&self, other: &Self) -> bool {
        match (&self.kind, &other.kind) {
            (Kind::Range(range), Kind::Range(part)) => range.contains(part),
            (_, Kind::Domain(host) | Kind::Subdomains(host)) => self.kind == other.kind || self.fits(host),
            (own, Kind::Any | Kind::Range(_)) => *own == Kind::Any,
        }
    }

    fn fits(&self, host: &Host) -> bool {
        match &self.kind {
            Kind::Any => true,
            Kind::Domain(domain) => host.is_within(domain.as_str()),
            Kind::Subdomains(domain) => host != domain && host.is_within(domain.as_str()),
            Kind::Range(range) => host.address().is_some_and(|address| range.contains(&address)),
        }
    }
}

impl TryFrom<String> for HostPattern {
    type Error = BadPattern;

    fn try_from(written: String) -> Result<Self, BadPattern> {
        let text = written.strip_prefix('!').unwrap_or(&written).trim();
        let subdomains = text.strip_prefix("*.").or(text.strip_prefix('.'));
        let has_port = text.matches(':').count() == 1 || text.contains("]:");
        let kind = match (text.parse(), Host::parse(subdomains.unwrap_or(text)).filter(|_| !has_port)) {
            _ if text == "*" => Kind::Any,
            (Ok(range), _) => Kind::Range(range),
            (_, Some(host)) if subdomains.is_some() => Kind::Subdomains(host),
            (_, Some(host)) => {
                host.address().map_or(Kind::Domain(host), |address| Kind::Range(address.into()))
            }
            (_, None) => {
                let problem = "is not a host; write `example.com`, `*.example.com` or `10.0.0.0/8`, \
                               with no scheme, port or path";
                return Err(BadPattern::new(&written, problem));
            }
        };
        Ok(Self { written, kind })
    }
}

impl From<HostPattern> for String {
    fn from(pattern: HostPattern) -> Self {
        pattern.written
    }
}
