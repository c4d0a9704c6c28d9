//! What is known of hosts before any session: the shipped lists, and this machine's own.

use std::net::IpAddr;

use super::Host;

/// The domains under a heading of `known.txt`.
pub fn domains(heading: &str) -> impl Iterator<Item = &'static str> {
    let lines = include_str!("known.txt").lines().filter(|line| !line.is_empty() && !line.starts_with('#'));
    let is_own =
        move |line: &&str| line.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')) == Some(heading);
    lines.skip_while(move |line| !is_own(line)).skip(1).take_while(|line| !line.starts_with('['))
}

impl Host {
    /// Whether it is within one of the [`domains`] under `heading`.
    pub fn is_among(&self, heading: &str) -> bool {
        domains(heading).any(|domain| self.is_within(domain))
    }
}

/// Each name in `/etc/hosts`, after its address. Those that are only blocked there, of which there can be
/// very many, are left out.
pub fn hosts_file() -> Vec<(IpAddr, Host)> {
    let text = std::fs::read("/etc/hosts").unwrap_or_default();
    let mut found = Vec::new();
    for line in String::from_utf8_lossy(&text).lines() {
        let mut words = line.split('#').next().unwrap_or_default().split_whitespace();
        let address =
            words.next().and_then(|word| word.parse().ok()).filter(|it: &IpAddr| !it.is_unspecified());
        found.extend(words.filter_map(|name| Some((address?, Host::parse(name)?))));
    }
    found
}
