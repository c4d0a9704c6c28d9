//! The one host classifier.

use std::fmt;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use crate::core::util::words;

/// A name or an address, in one spelling whichever it was written in.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Host {
    name: String,
    address: Option<IpAddr>,
}

words!(HostClass {
    Public = "public",
    /// This machine.
    Loopback = "loopback",
    Private = "private",
    LinkLocal = "link_local",
    /// The service that hands a cloud machine its credentials.
    Metadata = "metadata",
});

const METADATA_NAMES: [&str; 6] = [
    "metadata",
    "metadata.google.internal",
    "metadata.goog",
    "metadata.tencentyun.com",
    "instance-data",
    "instance-data.ec2.internal",
];
const LOOPBACK_DOMAINS: [&str; 6] =
    ["localhost", "localhost.localdomain", "ip6-localhost", "ip6-loopback", "localtest.me", "lvh.me"];
const PRIVATE_DOMAINS: [&str; 5] = ["internal", "local", "lan", "localdomain", "home.arpa"];
/// Public DNS services that answer with whatever address is spelt in the name.
const ECHO_DOMAINS: [&str; 4] = ["nip.io", "sslip.io", "xip.io", "traefik.me"];

impl Host {
    /// Reads `host`, `host:port` or `[address]:port`. An address may be decimal, octal, hex,
    /// shortened, percent-encoded, full-width, or IPv4 inside IPv6.
    pub fn parse(text: &str) -> Option<Self> {
        let text = text.trim();
        if let Some(bracketed) = text.strip_prefix('[') {
            return Self::parse_v6(bracketed.split_once(']')?.0);
        }
        if let Some(host) = Self::parse_v6(text) {
            return Some(host);
        }
        let name = text.split_once(':').map_or(text, |(name, _port)| name);
        match url::Host::parse(name).ok()? {
            url::Host::Ipv4(address) => Some(IpAddr::V4(address).into()),
            url::Host::Ipv6(address) => Some(IpAddr::V6(address).into()),
            url::Host::Domain(mut name) => {
                name.truncate(name.trim_end_matches('.').len());
                let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"-._".contains(&byte);
                let address = name.parse().ok().or_else(|| echoed(&name));
                (!name.is_empty() && name.bytes().all(is_plain)).then_some(Self { name, address })
            }
        }
    }

    fn parse_v6(text: &str) -> Option<Self> {
        let address = text.split_once('%').map_or(text, |(address, _zone)| address);
        Some(IpAddr::V6(address.parse().ok()?).into())
    }

    /// Stands for a host that could not be read, so that no list of allowed hosts holds it.
    pub(super) fn unreadable() -> Self {
        Self { name: "(unreadable host)".to_owned(), address: None }
    }

    /// Those of a URL, whose scheme may come after another, as in `sparse+https`.
    pub fn and_port_of(url: &str) -> Option<(Self, u16)> {
        let (scheme, rest) = url.split_once("://")?;
        let url = url::Url::parse(&format!("{}://{rest}", scheme.rsplit('+').next()?)).ok()?;
        Some((Self::parse(url.host_str()?)?, url.port_or_known_default()?))
    }

    /// As a URL has them.
    pub fn with_port(&self, port: u16) -> String {
        if self.name.contains(':') { format!("[{self}]:{port}") } else { format!("{self}:{port}") }
    }

    pub fn as_str(&self) -> &str {
        &self.name
    }

    /// The address that this is, or that its name spells out.
    pub fn address(&self) -> Option<IpAddr> {
        self.address
    }

    /// Whether this is `domain` or a name under it.
    pub fn is_within(&self, domain: &str) -> bool {
        self.name.strip_suffix(domain).is_some_and(|head| head.is_empty() || head.ends_with('.'))
    }

    pub fn class(&self) -> HostClass {
        let within = |domains: &[&str]| domains.iter().any(|domain| self.is_within(domain));
        match self.address {
            Some(IpAddr::V4(address)) => class_v4(address),
            Some(IpAddr::V6(address)) => class_v6(address),
            None if METADATA_NAMES.contains(&self.as_str()) => HostClass::Metadata,
            None if within(&LOOPBACK_DOMAINS) => HostClass::Loopback,
            None if within(&PRIVATE_DOMAINS) || !self.name.contains(['.', '(']) => HostClass::Private,
            None => HostClass::Public,
        }
    }
}

impl From<IpAddr> for Host {
    fn from(address: IpAddr) -> Self {
        let address = unwrapped(address);
        Self { name: address.to_string(), address: Some(address) }
    }
}

impl serde::Serialize for Host {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&self.name)
    }
}

impl fmt::Display for Host {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.name)
    }
}

/// The IPv4 address inside a mapped, compatible, translated, NAT64 or 6to4 one.
fn unwrapped(address: IpAddr) -> IpAddr {
    let IpAddr::V6(v6) = address else { return address };
    match v6.segments() {
        [0, 0, 0, 0, 0, 0, 0, 0 | 1] => address,
        [0, 0, 0, 0, 0, 0 | 0xffff, high, low]
        | [0, 0, 0, 0, 0xffff, 0, high, low]
        | [0x64, 0xff9b, 0 | 1, 0, 0, 0, high, low]
        | [0x2002, high, low, ..] => IpAddr::V4((u32::from(high) << 16 | u32::from(low)).into()),
        _ => address,
    }
}

/// The address in a name such as `app.10.0.0.1.nip.io`, `10-0-0-1.nip.io` or `0a000001.nip.io`.
fn echoed(name: &str) -> Option<IpAddr> {
    let head = ECHO_DOMAINS.iter().find_map(|domain| name.strip_suffix(domain)?.strip_suffix('.'))?;
    let parts: Vec<_> = head.split(['.', '-']).collect();
    let dotted = parts.windows(4).rev().find_map(|four| four.join(".").parse().ok());
    let hex =
        parts.iter().rev().filter(|part| part.len() == 8).find_map(|part| u32::from_str_radix(part, 16).ok());
    let v6 = || head.rsplit('.').next()?.replace('-', ":").parse().ok();
    dotted.or(hex.map(|bits| IpAddr::V4(bits.into()))).or_else(v6).map(unwrapped)
}

fn class_v4(address: Ipv4Addr) -> HostClass {
    match address.octets() {
        // AWS, Azure and Google; ECS and EKS; Tencent; Alibaba; Azure's wire server; Oracle.
        [169, 254, 169, 254]
        | [169, 254, 170, 2 | 23]
        | [169, 254, 0, 23]
        | [100, 100, 100, 200]
        | [168, 63, 129, 16]
        | [192, 0, 0, 192] => HostClass::Metadata,
        [127, ..] | [0, 0, 0, 0] => HostClass::Loopback,
        [169, 254, ..] => HostClass::LinkLocal,
        [0 | 10, ..] | [172, 16..=31, ..] | [192, 168, ..] | [100, 64..=127, ..] | [198, 18 | 19, ..] => {
            HostClass::Private
        }
        _ => HostClass::Public,
    }
}

fn class_v6(address: Ipv6Addr) -> HostClass {
    match address.segments() {
        [0xfd00, 0xec2, 0, 0, 0, 0, 0, 0x254 | 0x23] | [0xfd20, 0xce, 0, 0, 0, 0, 0, 0x254] => {
            HostClass::Metadata
        }
        [0, 0, 0, 0, 0, 0, 0, 0 | 1] => HostClass::Loopback,
        [0xfe80..=0xfebf, ..] => HostClass::LinkLocal,
        [0xfc00..=0xfdff | 0xfec0..=0xfeff, ..] => HostClass::Private,
        _ => HostClass::Public,
    }
}
