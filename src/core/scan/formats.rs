//! Credentials that their own shape gives away. The rules are in `formats.txt`.

use std::ops::Range;
use std::sync::OnceLock;

use regex::bytes::{Regex, RegexBuilder};

use super::words::{is_word_byte, starts_word};

/// Every format has at least this many bytes after an anchor.
const SHORTEST_TAIL: usize = 12;

pub(super) struct Format {
    pub name: &'static str,
    pub anchors: &'static str,
    /// The pattern, then the examples.
    rest: &'static str,
    compiled: OnceLock<Option<Box<Regex>>>,
}

impl Format {
    pub fn shipped() -> Vec<Self> {
        let read = |line: &'static str| {
            let (name, line) = line.split_once(' ')?;
            let (anchors, rest) = line.split_once(' ')?;
            Some(Self { name, anchors, rest, compiled: OnceLock::new() })
        };
        super::data_lines(include_str!("formats.txt")).filter_map(read).collect()
    }

    /// Whether the anchor at `span` is worth compiling the pattern for. Names in source code, such
    /// as `npm_config_cache` or `pathToFileURL`, are not.
    pub fn is_plausible(&self, text: &[u8], span: Range<usize>) -> bool {
        if self.rest.starts_with(r"\b") && !starts_word(text, span.start) {
            return false;
        }
        let after = text.get(span.end..).unwrap_or_default();
        let length = after.iter().take(32).take_while(|&&byte| is_word_byte(byte)).count();
        let tail = after.split_at(length).0;
        // A short anchor of letters alone starts many names, so it needs a long unbroken tail.
        let weak =
            span.len() == 3 && text.get(span).is_some_and(|own| own.iter().all(u8::is_ascii_alphanumeric));
        let unbroken = tail.iter().take_while(|byte| byte.is_ascii_alphanumeric()).count();
        length >= SHORTEST_TAIL && (!weak || unbroken >= 14 && length == 32) && !super::words::is_name(tail)
    }

    /// Where credentials of this format are in `word`.
    pub fn find_in<'a>(&'a self, word: &'a [u8]) -> impl Iterator<Item = Range<usize>> + 'a {
        let compile =
            || RegexBuilder::new(self.rest.split(' ').next()?).unicode(false).build().ok().map(Box::new);
        let matches = self.compiled.get_or_init(compile).iter().flat_map(|regex| regex.captures_iter(word));
        matches.filter_map(|groups| Some(groups.get(1).or(groups.get(0))?.range()))
    }

    #[cfg(test)]
    pub fn examples(&self) -> impl Iterator<Item = &'static str> {
        self.rest.split(' ').skip(1)
    }
}
