//! Where words begin and end, and whether a person or a generator made one.
//!
//! The same code reads plain text and the spelling of JSON strings, nested to any depth, so `\n`
//! written out is a line break here.

use std::ops::Range;

/// The bytes that credentials, and the URLs that hold them, are made of.
pub(super) fn is_word_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric()
        || matches!(byte, b'_' | b'-' | b'.' | b'+' | b'/' | b'=' | b':' | b'~' | b'%' | b'$' | b'@')
}

/// Whether no letter or digit comes just before `at`, other than as the end of an escape.
pub(super) fn starts_word(text: &[u8], at: usize) -> bool {
    match text.get(..at).unwrap_or_default() {
        [.., b'\\', b'n' | b'r' | b't' | b'f' | b'b'] | [.., b'\\', b'u', _, _, _, _] | [.., b'%', _, _] => {
            true
        }
        // The end of a colour code.
        [.., b'[' | b';', b'0'..=b'9', b'm']
        | [.., b'[' | b';', _, b'0'..=b'9', b'm']
        | [.., b'[', b'm' | b'K'] => true,
        before => !before.last().is_some_and(u8::is_ascii_alphanumeric),
    }
}

/// The word that `at` is in. An escape that may stand for part of it (`\/`, `\u002b`) belongs to it.
pub(super) fn word_around(text: &[u8], at: usize) -> Range<usize> {
    let belongs = |at: &usize| match text.get(*at..).unwrap_or_default() {
        [b'\\', rest @ ..] => matches!(rest.iter().take(8).find(|&&byte| byte != b'\\'), Some(b'u' | b'/')),
        rest => rest.first().copied().is_some_and(is_word_byte),
    };
    let start = (0..at).rev().take_while(belongs).last().unwrap_or(at);
    let end = (at..text.len()).find(|at| !belongs(at)).unwrap_or(text.len());
    // The end of an escape or of a colour code is not part of the word.
    let opening = text.get(start..at).unwrap_or_default();
    let digits = run(opening, 3, |byte| byte.is_ascii_digit()).len();
    let skipped = match (text.get(start.wrapping_sub(1)), opening.get(digits)) {
        (Some(b'\\'), Some(b'n' | b'r' | b't' | b'f' | b'b')) | (Some(b'[' | b';'), Some(b'm' | b'K')) => {
            digits + 1
        }
        _ => 0,
    };
    start + skipped..end
}

/// `text` past any white space, spelt out or not.
pub(super) fn skip_space(mut text: &[u8]) -> &[u8] {
    for _ in 0..64 {
        text = match text {
            [b' ' | b'\t' | b'\n' | b'\r', rest @ ..] => rest,
            [b'\\', ..] if let [b'n' | b'r' | b't', rest @ ..] = skip_backslashes(text) => rest,
            _ => break,
        };
    }
    text
}

/// `text` past the backslashes that up to four layers of JSON put before one character.
pub(super) fn skip_backslashes(text: &[u8]) -> &[u8] {
    text.split_at(text.iter().take(15).take_while(|&&byte| byte == b'\\').count()).1
}

/// Whether `text` is words in one letter case with separators between, as many names in a program are.
pub(super) fn is_name(text: &[u8]) -> bool {
    let is_one_case = !text.iter().any(u8::is_ascii_uppercase) || !text.iter().any(u8::is_ascii_lowercase);
    is_one_case
        && text.iter().any(|byte| matches!(byte, b'_' | b'-' | b'.' | b'/'))
        && share_in_words(text) >= 70
        && parts(text).all(|part| part.len() < 14)
}

/// The percentage of the letters and digits in `text` that are in parts one could pronounce.
pub(super) fn share_in_words(text: &[u8]) -> usize {
    let (mut all, mut in_words) = (0, 0);
    for part in parts(text) {
        all += part.len();
        in_words += if is_pronounceable(part) { part.len() } else { 0 };
    }
    (100 * in_words).checked_div(all).unwrap_or(0)
}

pub fn is_pronounceable(part: impl AsRef<[u8]>) -> bool {
    let part = part.as_ref();
    let is_vowel = |byte: &u8| matches!(byte.to_ascii_lowercase(), b'a' | b'e' | b'i' | b'o' | b'u' | b'y');
    let rare =
        part.iter().filter(|byte| matches!(byte.to_ascii_lowercase(), b'j' | b'q' | b'x' | b'z')).count();
    let changes_case = matches!(part, [_, b'A'..=b'Z', .., b'a'..=b'z']);
    part.len() >= 3
        && part.iter().any(is_vowel)
        && part.split(is_vowel).all(is_cluster)
        && 4 * rare <= part.len()
        && !(changes_case && part.len() < 6)
}

/// Up to three consonants, or four where the last two open a syllable, as in `subscription`.
fn is_cluster(consonants: &[u8]) -> bool {
    consonants.len() <= 3 || matches!(consonants, [_, _, b'c' | b'p' | b't', b'r'])
}

/// The runs of letters and of digits in `text`; a capital after a small letter starts a new one.
pub fn parts(text: &[u8]) -> impl DoubleEndedIterator<Item = &[u8]> {
    let together = |a: &u8, b: &u8| matches!((a, b), (b'A'..=b'Z', b'A'..=b'Z' | b'a'..=b'z') | (b'a'..=b'z', b'a'..=b'z') | (b'0'..=b'9', b'0'..=b'9'));
    text.chunk_by(together).filter(|part| part.first().is_some_and(u8::is_ascii_alphanumeric))
}

/// Whether `text` looks drawn at random: varied, and neither words nor an alphabet in order.
pub(super) fn is_random(text: &[u8]) -> bool {
    let distinct = text.iter().fold(0u128, |seen, byte| seen | 1 << (byte & 127)).count_ones();
    let in_order = text.array_windows().filter(|[a, b]| a.wrapping_add(1) == *b).count();
    let is_hex = text.iter().all(|byte| byte.is_ascii_hexdigit() || *byte == b'-');
    let has_digit = text.iter().any(u8::is_ascii_digit);
    distinct >= 8
        && 2 * in_order < text.len()
        && text.iter().any(u8::is_ascii_alphabetic)
        && (is_hex || share_in_words(text) < if has_digit { 66 } else { 50 })
}

/// Whether `word` is one of the space-separated `list`, in any letter case.
pub(super) fn is_one_of(word: &[u8], list: &str) -> bool {
    list.as_bytes().split(|&byte| byte == b' ').any(|listed| listed.eq_ignore_ascii_case(word))
}

/// `text` past `prefix`, in any letter case.
pub(super) fn after<'a>(text: &'a [u8], prefix: &str) -> Option<&'a [u8]> {
    let (head, rest) = text.split_at_checked(prefix.len())?;
    head.eq_ignore_ascii_case(prefix.as_bytes()).then_some(rest)
}

/// The longest start of `text`, up to `limit` bytes, that is all `wanted`.
pub(super) fn run(text: &[u8], limit: usize, wanted: impl Fn(u8) -> bool) -> &[u8] {
    text.split_at(text.iter().take(limit).take_while(|&&byte| wanted(byte)).count()).0
}

pub(super) fn is_base64_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'+' | b'/')
}
