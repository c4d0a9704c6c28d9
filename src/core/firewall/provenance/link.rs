//! Links, with or without a scheme, in the one form that they are compared in.

use std::borrow::Cow;

use unicode_normalization::UnicodeNormalization as _;

use super::words::is_among;
use crate::core::firewall::lists::{DOMAIN_ENDINGS, FILE_ENDINGS, PAGE_KEYS, PAGE_SIZES, is_listed};
use crate::core::model::hosts::{self, Host, HostClass, urls_in};
use crate::core::util::text;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Link {
    /// Without a leading `www.`.
    pub host: Host,
    port: Option<u16>,
    /// A user name and password go to the server like any other part.
    login: String,
    /// The path and the query.
    rest: String,
}

impl Link {
    /// Reads a URL, `host/path` or `user@host:path`. `None` also where parsers would disagree.
    pub fn parse(text: &str) -> Option<Self> {
        let text = text.trim();
        if text.contains(|c: char| c == '\\' || c.is_whitespace()) {
            return None;
        }
        let whole = match (text.split_once("://"), text.split_once(':')) {
            (Some((scheme, rest)), _) if !scheme.contains(['/', '.', '?']) => format!("https://{rest}"),
            (_, Some((login, path))) if login.contains('@') && !login.contains('/') => {
                format!("https://{login}/{path}")
            }
            _ => format!("https://{}", text.trim_start_matches("//")),
        };
        let url = url::Url::parse(&whole).ok()?;
        let name = url.host_str()?;
        let host = Host::parse(name.strip_prefix("www.").filter(|rest| rest.contains('.')).unwrap_or(name))?;
        let query = url.query().map(|query| format!("?{query}")).unwrap_or_default();
        Some(Self {
            host,
            port: url.port(),
            login: [url.username(), url.password().unwrap_or_default()].concat(),
            rest: format!("{}{query}", url.path().trim_end_matches('/').trim_end_matches(".git")),
        })
    }

    /// Whether `other` is this link or lies beneath it. Naming one repository on a forge does not
    /// name a stranger's.
    pub fn covers(&self, other: &Self) -> bool {
        let (own, others) = (self.rest.to_lowercase(), other.rest.to_lowercase());
        let is_beneath = |more: &str| more.is_empty() || (more.starts_with(['/', '?']) && !own.contains('?'));
        self.is_on_server_of(other) && others.strip_prefix(&own).is_some_and(is_beneath)
    }

    /// Where a reference on the page at `base` leads. The server may have added a slash to that address.
    pub fn resolved(base: &str, reference: &str) -> impl Iterator<Item = Self> {
        let base = if base.contains("://") { base.to_owned() } else { format!("https://{base}") };
        let reference = reference.replace("&amp;", "&");
        let join =
            move |base: String| Self::parse(url::Url::parse(&base).ok()?.join(&reference).ok()?.as_str());
        [format!("{base}/"), base].into_iter().filter_map(join)
    }

    /// Whether this is `earlier` with one counter moved on by one step. It says only that the agent wants more,
    /// as asking for the same link again could.
    pub fn is_next_after(&self, earlier: &Self) -> bool {
        let runs = |rest: &str| -> Vec<String> {
            let runs = rest.as_bytes().chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit());
            runs.map(|run| String::from_utf8_lossy(run).into_owned()).collect()
        };
        let is_step = |new: &str, old: &str| {
            let steps = PAGE_SIZES.split_ascii_whitespace().filter(|_| self.rest.contains('?')).chain(["1"]);
            let mut next = steps.filter_map(|step| old.parse::<u64>().ok()?.checked_add(step.parse().ok()?));
            next.any(|next| format!("{next:0width$}", width = old.len()) == new)
        };
        let (own, others) = (runs(&self.rest), runs(&earlier.rest));
        let mut changes = own.iter().zip(&others).filter(|(new, old)| new != old);
        let moves_on = own.len() == others.len()
            && changes.next().is_some_and(|(new, old)| is_step(new, old))
            && changes.next().is_none();
        // A first page often has no counter.
        let starts = self.rest.strip_prefix(&earlier.rest).is_some_and(|more| {
            let more = more.strip_prefix('/').filter(|query| query.starts_with('?')).unwrap_or(more);
            let counter = more.strip_prefix(['?', '&', '/']).and_then(|it| it.split_once(['=', '/']));
            counter.is_some_and(|(key, n)| is_listed(key, &PAGE_KEYS) && (n == "2" || is_step(n, "0")))
        });
        self.is_on_server_of(earlier) && self.login == earlier.login && (moves_on || starts)
    }

    pub fn is_on_server_of(&self, other: &Self) -> bool {
        self.host == other.host && self.port == other.port
    }

    /// The host's labels that its owner is free to choose, and the name that they had to register.
    pub fn site(&self) -> (&str, &str) {
        let host = self.host.as_str();
        let registry = hosts::domains("shared").find(|domain| self.host.is_within(domain));
        let labels = registry.map_or(1, |domain| domain.split('.').count());
        let dot = host.rmatch_indices('.').nth(labels).and_then(|(at, _)| host.split_at_checked(at));
        dot.map_or(("", host), |(subdomain, name)| (subdomain, name.trim_start_matches('.')))
    }

    /// Whether it leads to a public name, at the usual port.
    pub fn is_ordinary(&self) -> bool {
        self.port.is_none() && self.host.address().is_none() && self.host.class() == HostClass::Public
    }

    pub fn has_login(&self) -> bool {
        !self.login.is_empty()
    }

    pub fn segments(&self) -> Vec<&str> {
        let path = self.rest.split('?').next().unwrap_or_default();
        path.strip_suffix('/').unwrap_or(path).split('/').skip(1).collect()
    }

    /// Each `key=value` of the query.
    pub fn pairs(&self) -> impl Iterator<Item = &str> {
        self.rest.split_once('?').into_iter().flat_map(|(_, query)| query.split('&'))
    }

    pub fn path(&self) -> &str {
        self.rest.trim_start_matches('/')
    }

    pub fn is_local(&self) -> bool {
        self.host.class() == HostClass::Loopback
    }
}

/// Whether a word is something that a reader could follow.
pub fn looks_like_link(word: &str) -> bool {
    if let Some((scheme, _)) = word.split_once("://") {
        return urls_in(word).next().is_some_and(|span| span.start == 0) && !scheme.is_empty();
    }
    let (authority, path) = word.split_at(word.find(['/', '?']).unwrap_or(word.len()));
    let name = authority.split(':').next().unwrap_or_default();
    let Some((labels, ending)) = name.rsplit_once('.') else { return false };
    let is_web = name.get(..4).is_some_and(|start| start.eq_ignore_ascii_case("www."));
    // Browsers take an underscore in a host, but far more often it is in a program's name.
    let is_in_host = |c: char| c.is_alphanumeric() || "-.".contains(c) || (is_web && c == '_');
    if !labels.starts_with(char::is_alphanumeric) || !name.chars().all(is_in_host) {
        return false;
    }
    let (ending, has_path) = (ending.to_lowercase(), path.len() > 1);
    if !ending.starts_with(char::is_alphabetic) {
        return has_path && name.parse::<std::net::Ipv4Addr>().is_ok();
    }
    let is_country = ending.len() == 2 && !is_among(&ending, &FILE_ENDINGS);
    ending.len() > 1 && (is_web || has_path || is_country || is_listed(&ending, &DOMAIN_ENDINGS))
}

/// Every link in free text, as a mail or chat client would find them.
pub fn links_in(text: &str) -> Vec<String> {
    let text = plain(text);
    let mut found: Vec<String> = Vec::new();
    let mut read = 0;
    for span in urls_in(&text).chain(std::iter::once(text.len()..text.len())) {
        found.extend(bare_links(text.get(read..span.start).unwrap_or_default()).map(str::to_owned));
        let url = text.get(span.clone()).unwrap_or_default();
        // In `[https://shown](https://followed)` each is a link.
        found.extend(
            url.split("](")
                .map(|url| url.trim_end_matches(']'))
                .filter(|url| !url.is_empty())
                .map(str::to_owned),
        );
        read = span.end;
    }
    found
}

/// Only the words around a dot that joins two letters are looked at, so prose costs one quick pass.
fn bare_links(text: &str) -> impl Iterator<Item = &str> {
    let ends_word = |c: char| c.is_whitespace() || "\"'<>`|()[]{},;*".contains(c);
    let mut read = 0;
    memchr::memchr_iter(b'.', text.as_bytes()).filter_map(move |dot| {
        let (before, after) = (text.get(read..dot)?, text.get(dot + 1..)?);
        if !after.starts_with(char::is_alphanumeric) {
            return None;
        }
        let start = read + before.trim_end_matches(|c| !ends_word(c)).len();
        read = dot + 1 + after.find(ends_word).unwrap_or(after.len());
        let word = text.get(start..read)?.trim_end_matches(['.', ':', '!', '?', '_', '~']);
        let label = word.get(..dot - start).unwrap_or_default().rfind([':', '=']).map_or(0, |at| at + 1);
        let word = word.get(label..)?.trim_start_matches("//").trim_start_matches(['_', '~', '-']);
        looks_like_link(word).then_some(word)
    })
}

/// The text as a browser would take it: full-width forms narrowed and invisible marks dropped.
fn plain(text: &str) -> Cow<'_, str> {
    if text.is_ascii() {
        return text.into();
    }
    let is_dot = |at: usize, c: char| {
        c == '。'
            && text
                .get(at + c.len_utf8()..)
                .is_some_and(|rest| rest.starts_with(|c: char| c.is_ascii_lowercase()))
    };
    let visible = text.char_indices().filter(|(_, c)| !text::is_invisible(*c));
    visible
        .map(|(at, c)| {
            if is_dot(at, c) {
                '.'
            } else if c == '。' {
                ' '
            } else {
                c
            }
        })
        .nfkc()
        .collect()
}
