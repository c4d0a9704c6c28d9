//! Matching a question against the words of a belief.

use std::borrow::Cow;
use std::collections::HashSet;

use memchr::memmem::Finder;
use unicode_normalization::UnicodeNormalization as _;

/// How much of a document can be searched.
const SEARCHED_BYTES: usize = 1 << 20;
/// A longer run of letters is an encoding, not a word.
const LONGEST_WORD: usize = 64;
/// From this length a word of the query also finds those that start with it.
const SHORTEST_STEM: usize = 4;
/// Scripts from here on put no spaces between words, so each character is one.
const UNSPACED_FROM: char = '\u{2e80}';
const FILLER: &str = "a about an and are as at be by did do does for from how i in is it me my of on or our \
                      that the this to was we what when where which who why with you";

/// The distinct words of some texts in lower case, with a space before and after each.
pub fn words_of<'a>(texts: impl IntoIterator<Item = &'a str>) -> String {
    let mut left = SEARCHED_BYTES;
    let searched = |text: &'a str| {
        let (text, _) = text.split_at(text.floor_char_boundary(left));
        left -= text.len();
        if text.is_ascii() { Cow::Borrowed(text) } else { text.nfc().collect() }
    };
    let texts: Vec<_> = texts.into_iter().map(searched).collect();
    let (mut seen, mut words) = (HashSet::new(), String::from(" "));
    let all = texts.iter().flat_map(|text| split(text));
    for word in all.filter(|word| word.len() <= LONGEST_WORD && seen.insert(*word)) {
        words.extend(word.chars().flat_map(char::to_lowercase).chain([' ']));
    }
    words
}

fn split(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric()).flat_map(|mut run| {
        std::iter::from_fn(move || {
            let first = run.chars().next()?;
            let end = if first >= UNSPACED_FROM {
                Some(first.len_utf8())
            } else {
                run.find(|c| c >= UNSPACED_FROM)
            };
            let (word, rest) = run.split_at(end.unwrap_or(run.len()));
            run = rest;
            Some(word)
        })
    })
}

/// What is being looked for. The default matches everything.
#[derive(Default)]
pub struct Query {
    /// A term such as `src/main.rs` is found only if all of its words are.
    terms: Vec<Vec<Finder<'static>>>,
}

impl Query {
    /// Words such as `the` are left out, unless there are no others.
    pub fn new(text: &str) -> Self {
        let terms: Vec<_> = text.split_whitespace().map(|term| words_of([term])).collect();
        let is_telling = |term: &&String| {
            !term.trim().is_empty() && !FILLER.split_whitespace().any(|filler| filler == term.trim())
        };
        let telling: Vec<_> = terms.iter().filter(is_telling).collect();
        let kept = if telling.is_empty() { terms.iter().collect() } else { telling };
        let finder = |word: &str| {
            let end = if word.chars().count() >= SHORTEST_STEM { "" } else { " " };
            Finder::new(&format!(" {word}{end}")).into_owned()
        };
        Self { terms: kept.iter().map(|term| term.split_whitespace().map(finder).collect()).collect() }
    }

    /// The texts that it looks for. Those that a belief's words have, joined, score as the words do.
    pub fn needles(&self) -> Vec<&str> {
        self.terms.iter().flatten().filter_map(|word| str::from_utf8(word.needle()).ok()).collect()
    }

    /// How many terms it has: the score of a belief that has them all.
    pub fn terms(&self) -> usize {
        self.terms.len()
    }

    /// How many terms are among a belief's `words`, if at least half are.
    pub fn score(&self, words: &[u8]) -> Option<usize> {
        let is_found =
            |term: &&Vec<Finder>| !term.is_empty() && term.iter().all(|word| word.find(words).is_some());
        let found = self.terms.iter().filter(is_found).count();
        (found * 2 >= self.terms.len()).then_some(found)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_question_finds_words_whatever_their_case_ending_or_script() {
        let words = words_of(["Deploys go to STAGING.example, see src/main.rs", "我喜欢绿茶", "cafe\u{301}"]);
        let score = |query| Query::new(query).score(words.as_bytes());
        assert_eq!(score("where do we deploy?"), Some(1));
        assert_eq!(score("staging.example src/main.rs"), Some(2));
        assert_eq!(score("绿茶"), Some(1));
        assert_eq!(score("CAFÉ"), Some(1));
        assert_eq!(score(""), Some(0));
        for miss in ["src/lib.rs", "se", "???", "deploy blue whales"] {
            assert_eq!(score(miss), None, "{miss}");
        }
    }
}
