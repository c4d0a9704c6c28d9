//! Finding the hosts among a call's arguments.

use std::ops::Range;

use super::Host;
use crate::core::model::Grade;
use crate::core::util::arguments::Role;
use crate::core::util::json::{Escapes, Node};
use crate::core::util::paths::Touch;

/// Schemes that URL parsers accept with any number of slashes, leaning either way.
const WEB_SCHEMES: [&str; 5] = ["http", "https", "ws", "wss", "ftp"];
/// Other schemes whose authority is a host. In `s3://bucket` or `mem://notes` it is not.
const NETWORK_SCHEMES: [&str; 30] = [
    "ftps",
    "sftp",
    "scp",
    "ssh",
    "git",
    "svn",
    "rsync",
    "telnet",
    "gopher",
    "dict",
    "tftp",
    "tcp",
    "udp",
    "grpc",
    "ldap",
    "ldaps",
    "smb",
    "smtp",
    "smtps",
    "imap",
    "socks5",
    "socks5h",
    "postgres",
    "postgresql",
    "mysql",
    "mongodb",
    "redis",
    "rediss",
    "amqp",
    "mqtt",
];
const MAX_SCHEME: usize = 32;

/// A host that a call names.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Contact {
    pub host: Host,
    /// Whether it is only a link in text that is sent out, rather than where the call connects.
    pub mentioned: bool,
}

impl From<Host> for Contact {
    fn from(host: Host) -> Self {
        Self { host, mentioned: false }
    }
}

/// Every host in `arguments`, once. A link in a file's content, or in prose that stays in the
/// project, is only text.
pub fn contacts(arguments: Node<'_>, grade: &Grade, touches: &[Touch]) -> Vec<Contact> {
    let (mut found, mut last) = (Vec::new(), ("", Role::Other));
    arguments.for_each_string(&mut |leaf| {
        let Some((spelling, escapes)) = leaf.value.spelling() else { return };
        // The items of a list all have one key.
        let key = leaf.key.map_or("", Node::raw);
        if key != last.0 {
            last = (key, Role::under(leaf.key));
        }
        let role = last.1;
        let stays_here = match role {
            Role::Content => !grade.reaches_outside() || !touches.is_empty(),
            Role::Prose => !grade.reaches_outside(),
            _ => false,
        };
        let may_hold_url = || escapes == Escapes::Any || memchr::memchr(b':', spelling.as_bytes()).is_some();
        if stays_here || (role != Role::Address && !may_hold_url()) {
            return;
        }
        let text = leaf.value.text().unwrap_or_default();
        let mentioned = matches!(role, Role::Content | Role::Prose);
        let hosts = match role {
            Role::Address => hosts_of_address(&text),
            _ if !role.is_text() && is_one_url(&text) => hosts_of_address(&text),
            _ => urls_in(&text)
                .flat_map(|span| hosts_of_url(text.get(span).unwrap_or_default()))
                .flatten()
                .collect(),
        };
        found.extend(hosts.into_iter().map(|host| Contact { host, mentioned }));
    });
    found.sort();
    found.dedup_by(|later, first| later.host == first.host);
    found
}

/// The hosts that a tool may take an address to mean: a URL, `host/path`, `host:port` or
/// `user@host:path`. Parsers disagree on some URLs, so there can be several.
pub fn hosts_of_address(address: &str) -> Vec<Host> {
    let address = address.trim_matches(|c: char| c <= ' ').replace(['\t', '\n', '\r'], "");
    let address = address.strip_prefix("view-source:").unwrap_or(&address);
    let (scheme, rest) = address.split_once(':').unwrap_or_default();
    if is_web(scheme) || (rest.starts_with("//") && is_network(scheme)) {
        let listed = urls_in(address).skip(1).filter(|_| address.contains(' '));
        let urls = [address].into_iter().chain(listed.filter_map(|span| address.get(span)));
        let mut hosts: Vec<_> =
            urls.flat_map(hosts_of_url).map(|host| host.unwrap_or_else(Host::unreadable)).collect();
        hosts.dedup();
        return hosts;
    }
    let has_no_host = rest.starts_with("//") && !scheme.contains('/')
        || ["file", "data", "about", "mailto", "urn"].iter().any(|known| scheme.eq_ignore_ascii_case(known));
    let bare = address.strip_prefix("//").unwrap_or(address);
    // One word could be anything (`server: "main"`), unless it is a known name or comes with more.
    let is_meant = |host: &Host| {
        host.class() != super::HostClass::Private
            || bare.contains(['.', ':', '/'])
            || host.address().is_some()
    };
    hosts_of_authority(bare)
        .flatten()
        .filter(|host| !has_no_host && !bare.starts_with('.') && is_meant(host))
        .collect()
}

/// Where the URLs that name a host stand in free text.
pub fn urls_in(text: &str) -> impl Iterator<Item = Range<usize>> {
    let mut read = 0;
    memchr::memmem::find_iter(text.as_bytes(), "://").filter_map(move |colon| {
        let before = text.as_bytes().get(read..colon)?.iter().rev().take(MAX_SCHEME);
        let start = colon - before.take_while(|byte| byte.is_ascii_alphanumeric() || **byte == b'+').count();
        if !is_network(text.get(start..colon)?) {
            return None;
        }
        let rest = text.get(colon..)?;
        let length = rest.find(|c: char| c.is_whitespace() || "\"'<>`|".contains(c)).unwrap_or(rest.len());
        read = colon + length;
        let url =
            text.get(start..read)?.trim_end_matches(['.', ',', ';', ':', '!', '?', ')', '}', '*', '\\']);
        Some(start..start + url.len())
    })
}

fn is_one_url(text: &str) -> bool {
    let Some((scheme, rest)) = text.trim().split_once(':') else { return false };
    let is_remote = scheme.starts_with("git@");
    (is_remote || is_web(scheme) || rest.starts_with("//") && is_network(scheme))
        && !rest.contains([' ', '\n'])
}

fn is_web(scheme: &str) -> bool {
    WEB_SCHEMES.iter().any(|known| scheme.eq_ignore_ascii_case(known))
}

/// `git+ssh` and `mongodb+srv` count by either part.
fn is_network(scheme: &str) -> bool {
    scheme
        .split('+')
        .any(|part| is_web(part) || NETWORK_SCHEMES.iter().any(|known| part.eq_ignore_ascii_case(known)))
}

fn hosts_of_url(url: &str) -> impl Iterator<Item = Option<Host>> {
    hosts_of_authority(url.split_once(':').map_or(url, |(_, rest)| rest).trim_start_matches(['/', '\\']))
}

/// Browsers end the authority at a backslash, whereas curl and Python read on to the last `@`.
fn hosts_of_authority(text: &str) -> impl Iterator<Item = Option<Host>> {
    let long = text.split(['/', '?', '#']).next().unwrap_or_default();
    let short = long.split_once('\\').map(|(short, _)| short);
    let long = Some(long).filter(|long| short.is_none() || long.contains('@'));
    [short, long].into_iter().flatten().map(|authority| {
        let host = authority.rsplit('@').next().unwrap_or_default();
        // In code or Markdown, punctuation follows a host with no space between.
        Host::parse(host).or_else(|| Host::parse(host.split([')', ',', ';', '&', ']', ' ']).next()?))
    })
}
