//! What every kind of pattern is built from. Nothing here compiles anything: a hook is a fresh
//! process on each call.

mod list;
mod sketch;

use std::borrow::Cow;

use unicode_normalization::UnicodeNormalization as _;

pub use list::List;
pub use sketch::Sketch;

use super::text;

/// Which way a doubtful match goes. Either way, doubt makes the verdict stricter.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lean {
    /// For what denies or holds: any one value is enough, in any spelling.
    Wide,
    /// For what allows: every value must fit, exactly.
    Narrow,
}

impl Lean {
    /// The lean of what stands under a negation.
    pub fn flipped(self) -> Self {
        match self {
            Self::Wide => Self::Narrow,
            Self::Narrow => Self::Wide,
        }
    }

    /// Whether any of `items` fits or, leaning narrow, whether there are some and all do.
    pub fn holds<T>(self, items: impl IntoIterator<Item = T>, fits: impl FnMut(T) -> bool) -> bool {
        let mut items = items.into_iter().peekable();
        match self {
            Self::Wide => items.any(fits),
            Self::Narrow => items.peek().is_some() && items.all(fits),
        }
    }
}

#[derive(Debug, thiserror::Error)]
#[error("the pattern `{pattern}` {problem}")]
pub struct BadPattern {
    pattern: String,
    problem: String,
}

impl BadPattern {
    pub fn new(pattern: &str, problem: impl Into<String>) -> Self {
        Self { pattern: text::clip(pattern, 100).into_owned(), problem: problem.into() }
    }

    /// Refuses a glob with an open bracket or brace, which would match nothing without a word.
    pub fn check_glob(glob: &str, pattern: &str) -> Result<(), Self> {
        fast_glob::validate(glob).map_err(|error| Self::new(pattern, format!("is not a glob: {error}")))
    }
}

/// One spelling for all those that some file system or server takes for the same: letter case,
/// Unicode form and invisible characters are levelled.
pub fn levelled(text: &str) -> Cow<'_, str> {
    if !text.is_ascii() {
        let visible = text.chars().filter(|c| !text::is_invisible(*c));
        visible.nfd().flat_map(char::to_uppercase).flat_map(char::to_lowercase).nfc().collect()
    } else if text.bytes().fold(false, |found, byte| found | byte.is_ascii_uppercase()) {
        Cow::Owned(text.to_ascii_lowercase())
    } else {
        Cow::Borrowed(text)
    }
}

/// Whether `pattern`, in which `*` stands for any text at all, covers the whole of `text`.
pub fn stars(pattern: &str, text: &str) -> bool {
    let Some((head, rest)) = pattern.split_once('*') else { return pattern == text };
    let (middle, tail) = rest.rsplit_once('*').unwrap_or(("", rest));
    let between = text.strip_prefix(head).and_then(|text| text.strip_suffix(tail));
    let mut pieces = middle.split('*').filter(|piece| !piece.is_empty());
    between.and_then(|text| pieces.try_fold(text, |text, piece| Some(text.split_once(piece)?.1))).is_some()
}

/// Whether a [glob](fast_glob) has nothing but plain characters.
pub fn is_literal(glob: &str) -> bool {
    !glob.bytes().any(|byte| matches!(byte, b'*' | b'?' | b'[' | b'{' | b'\\'))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::core::testing::seeded;

    #[test]
    fn spellings_of_one_name_fold_alike() {
        assert_eq!(levelled("CAFE\u{301}"), levelled("café"));
        assert_eq!(levelled(".\u{17f}s\u{200c}H"), ".ssh");
        assert_ne!(levelled("cafe"), levelled("café"));
    }

    proptest! {
        #![proptest_config(seeded(300))]

        #[test]
        fn stars_agree_with_a_regex(pattern in "[ab*]{0,6}", text in "[ab\n]{0,7}") {
            let regex = regex::Regex::new(&format!("(?s)^{}$", pattern.replace('*', ".*"))).unwrap();
            prop_assert_eq!(stars(&pattern, &text), regex.is_match(&text));
        }

        #[test]
        fn a_sketch_never_rules_out_a_match(glob in "[abA*?{},\\[\\]]{0,9}", text in "[abA,]{0,7}") {
            if fast_glob::validate(&glob).is_ok() && fast_glob::glob_match(&glob, &text) {
                prop_assert!(Sketch::of(&levelled(&text)).has(&Sketch::of_glob(&levelled(&glob))));
            }
        }
    }
}
