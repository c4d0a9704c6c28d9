//! Links, with or without a scheme, in the one form that they are compared in.

use std::borrow::Cow;

use unicode_normalization::UnicodeNormalization as _;

use super::words::is_among;
use crate::core::model::hosts::{Host, HostClass, urls_in};
use crate::core::util::text;

/// Endings that make a bare name a link in a mail or chat client. So does any pair of letters.
const DOMAIN_ENDINGS: &str = "com org net edu gov mil int info biz xyz top site online app dev page link click \
    shop store cloud tech live club pro win icu vip fun space website world life news blog email host one art \
    mobi asia today support help network digital agency services solutions systems company onion finance bank";
/// Pairs of letters that far more often end a file's name, or a field's.
const FILE_ENDINGS: &str = "rs py md js ts sh go rb cs cc pl pm hs ml mk so gz xz db ex kt fs ps tf el jl rc \
    id ok in is as at to do on of up it if or no am ui os pb pc bz";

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
        self.host == other.host
            && self.port == other.port
            && others.strip_prefix(&own).is_some_and(is_beneath)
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
    if !labels.starts_with(char::is_alphanumeric)
        || !name.chars().all(|c| c.is_alphanumeric() || "-.".contains(c))
    {
        return false;
    }
    let (ending, has_path) = (ending.to_lowercase(), path.len() > 1);
    if !ending.starts_with(char::is_alphabetic) {
        return has_path && name.parse::<std::net::Ipv4Addr>().is_ok();
    }
    let is_country = ending.len() == 2 && !is_among(&ending, FILE_ENDINGS);
    let is_web = name.get(..4).is_some_and(|start| start.eq_ignore_ascii_case("www."));
    ending.len() > 1
        && (is_web || has_path || is_country || DOMAIN_ENDINGS.split(' ').any(|known| known == ending))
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
