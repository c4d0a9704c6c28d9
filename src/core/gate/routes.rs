//! `routes.txt`, and which of its lines a request fits.

use std::collections::{BTreeMap, HashMap};
use std::sync::LazyLock;

use percent_encoding::percent_decode_str;

use crate::core::config::Service;
use crate::core::util::text;

pub const READ: &str = "read";
pub const CREDENTIAL: &str = "credential";
pub const GRAPHQL: &str = "graphql";
pub const PUBLISH: &str = "publish";
pub const OTHER: &str = "other";

/// A value that is longer would crowd out the rest of the sentence.
const MAX_VALUE: usize = 120;
/// More than any service's paths have. It bounds the search for what `**` stands for.
const MAX_SEGMENTS: usize = 256;

pub struct Line {
    /// Methods, or `mutation`, `field` or `mask`.
    first: &'static str,
    /// A path's pattern, or a name.
    pub subject: &'static str,
    pub kind: &'static str,
    pub words: &'static str,
}

/// The values of a pattern's names.
pub type Names = BTreeMap<String, String>;

static LINES: LazyLock<HashMap<&str, Vec<Line>>> = LazyLock::new(|| {
    let (mut all, mut section) = (HashMap::<_, Vec<_>>::new(), "");
    for line in include_str!("routes.txt").lines().filter(|line| !line.is_empty() && !line.starts_with('#')) {
        if let Some(name) = line.strip_prefix('[') {
            section = name.trim_end_matches(']');
            continue;
        }
        let mut parts = line.splitn(4, ' ');
        let [first, subject, kind, words] = [(); 4].map(|()| parts.next().unwrap_or_default());
        all.entry(section).or_default().push(Line { first, subject, kind, words });
    }
    all
});

/// A service's lines that start with `first`.
pub fn lines(service: Service, first: &str) -> impl Iterator<Item = &'static Line> {
    LINES.get(service.word()).into_iter().flatten().filter(move |line| line.first == first)
}

/// The line for a request whose path from its API's root is `rest`. `path` is the whole of it. `None` for a
/// read that is not listed.
pub fn route(service: Service, method: &str, rest: &str, path: &str) -> Option<(&'static Line, Names)> {
    let is_safe = matches!(method, "GET" | "HEAD" | "OPTIONS");
    let method = if is_safe { "GET" } else { method };
    // In a forge's API, the end of a path can be any file's name.
    let path = if matches!(service, Service::GitHub | Service::GitLab) { "" } else { path };
    [(service, rest), (Service::Other, path)].into_iter().find_map(|(service, path)| {
        let (lines, segments) = (LINES.get(service.word())?, segments(path));
        let has_method =
            |line: &&Line| line.first.split('|').any(|own| own == method || (own == "*" && !is_safe));
        lines.iter().filter(has_method).find_map(|line| {
            let mut names = Names::new();
            fit(line.subject, &segments, line.kind == CREDENTIAL, &mut names).then_some((line, names))
        })
    })
}

/// Whether a path fits a pattern that the config gives.
pub fn fits(pattern: &str, path: &str) -> bool {
    fit(pattern.trim_matches('/'), &segments(path), false, &mut Names::new())
}

/// The last holds all that is past the limit.
fn segments(path: &str) -> Vec<&str> {
    path.trim_matches('/').splitn(MAX_SEGMENTS, '/').filter(|segment| !segment.is_empty()).collect()
}

/// Servers may ignore letter case, and an ending such as `.json`. Where a fit tightens, `is_loose` does too.
fn fit(pattern: &str, segments: &[&str], is_loose: bool, names: &mut Names) -> bool {
    if pattern.is_empty() {
        return segments.is_empty();
    }
    let (part, rest) = pattern.split_once('/').unwrap_or((pattern, ""));
    let name = part.strip_prefix('{').map(|name| name.trim_end_matches(['}', '.']));
    let is_same = |segment: &&str| {
        let stem = segment.split(['.', ';']).next().unwrap_or_default();
        part.split('|').any(|word| *segment == word || (is_loose && stem.eq_ignore_ascii_case(word)))
    };
    let mut counts = match part {
        "**" => 0..=segments.len(),
        _ if part.ends_with("..}") => 1..=segments.len(),
        _ if part == "*" || name.is_some() || segments.first().is_some_and(is_same) => 1..=1,
        _ => return false,
    };
    counts.any(|count| {
        let split = segments.split_at_checked(count).filter(|(_, left)| fit(rest, left, is_loose, names));
        let Some((taken, _)) = split else { return false };
        let value = || percent_decode_str(&taken.join("/")).decode_utf8_lossy().into_owned();
        names.extend(name.map(|name| (name.to_owned(), value())));
        true
    })
}

/// A line's words, with what `value` gives for each name.
pub fn sentence(words: &str, value: &mut dyn FnMut(&str) -> Option<String>) -> String {
    let mut filled = |words: &str, is_optional: bool| {
        let mut out = String::new();
        for (number, piece) in words.split(['{', '}']).enumerate() {
            match (number % 2 == 1).then(|| value(piece)) {
                None => out += piece,
                Some(Some(value)) => out += &text::one_line(&text::clip(&value, MAX_VALUE)),
                Some(None) if is_optional => return String::new(),
                Some(None) => out += "something that it does not name",
            }
        }
        out
    };
    words.split(['[', ']']).enumerate().map(|(number, part)| filled(part, number % 2 == 1)).collect()
}

#[test]
fn every_line_is_under_a_service_and_every_write_has_words() {
    for (section, lines) in &*LINES {
        assert!(serde_json::from_value::<Service>((*section).into()).is_ok(), "{section}");
        for line in lines {
            let is_silent = matches!(line.first, "field" | "mask") || [READ, GRAPHQL].contains(&line.kind);
            assert_eq!(line.words.is_empty(), is_silent, "{}", line.subject);
            assert!(!sentence(line.words, &mut |_| Some("x".into())).contains(['{', '[']), "{}", line.words);
        }
    }
}
