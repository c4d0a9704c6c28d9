//! Comparing text. Vouching is strict, by whole tokens; suspicion is loose, by any spelling.

use std::borrow::Cow;

use crate::core::scan;

/// Punctuation that joins the parts of one name, so that `bob@example.com` is not found in
/// `jim.bob@example.com.evil.org`.
const fn is_joiner(c: char) -> bool {
    matches!(c, '.' | '_' | '-' | '@' | '+')
}

/// A shorter run of letters turns up inside other words by chance.
const DISTINCT_LETTERS: usize = 8;

/// A shorter piece of a name cannot be searched for.
pub const INDEXED_PIECE: usize = 3;

/// Lower case, except that nothing foreign becomes ASCII: a look-alike must not pass for a name.
pub fn lowered(text: &str) -> Cow<'_, str> {
    if text.is_ascii() {
        let has_capital = text.bytes().any(|byte| byte.is_ascii_uppercase());
        return if has_capital { text.to_ascii_lowercase().into() } else { text.into() };
    }
    let lower =
        |c: char| c.to_lowercase().next().filter(|lower| lower.is_ascii() == c.is_ascii()).unwrap_or(c);
    text.chars().map(lower).collect()
}

/// Scripts that are written without spaces have no word boundaries to respect.
fn is_unspaced(c: char) -> bool {
    matches!(c, '\u{e00}'..='\u{eff}' | '\u{3040}'..='\u{9fff}' | '\u{ac00}'..='\u{d7af}')
}

fn is_letter(c: char) -> bool {
    c.is_alphanumeric() && !is_unspaced(c)
}

/// Indexing asks this of every character that was read, so ASCII is looked up.
fn is_in_name(c: char) -> bool {
    const ASCII: [bool; 128] = {
        let mut table = [false; 128];
        let (mut rest, mut byte) = (table.as_mut_slice(), 0u8);
        while let [entry, after @ ..] = rest {
            *entry = byte.is_ascii_alphanumeric() || is_joiner(byte as char);
            (rest, byte) = (after, byte + 1);
        }
        table
    };
    ASCII.get(c as usize).copied().unwrap_or_else(|| is_letter(c))
}

/// The names in a text, each with its inner punctuation.
pub fn tokens(text: &str) -> impl Iterator<Item = &str> {
    let spaced = text.split(|c| !is_in_name(c)).map(|run| run.trim_matches(is_joiner));
    let unspaced = if text.is_ascii() { "" } else { text }.matches(is_unspaced);
    spaced.filter(|token| !token.is_empty()).chain(unspaced)
}

/// The runs of letters and digits in a text.
pub fn parts(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric()).filter(|part| !part.is_empty())
}

/// The runs of ASCII letters, and of digits. A capital after a small letter starts a new one.
pub fn pieces(text: &str) -> impl Iterator<Item = &str> {
    scan::word_parts(text.as_bytes()).filter_map(|piece| std::str::from_utf8(piece).ok())
}

/// The words of a key or a tool's name, in lower case: `fileId` and `file_id` are alike.
pub fn name_words(name: &str) -> Vec<String> {
    let mut spaced = String::with_capacity(name.len() + 4);
    let mut after_lower = false;
    for c in name.chars() {
        spaced.extend((after_lower && c.is_uppercase()).then_some(' '));
        spaced.push(c.to_ascii_lowercase());
        after_lower = c.is_lowercase();
    }
    parts(&spaced).map(str::to_owned).collect()
}

/// Whether `word`, or its singular, is in a list of words.
pub fn is_among(word: &str, list: &str) -> bool {
    list.split_ascii_whitespace()
        .any(|listed| word.strip_prefix(listed).is_some_and(|rest| rest.is_empty() || rest == "s"))
}

/// Where `phrase` stands in `text` as whole tokens. Both are folded.
pub fn occurrences<'a>(text: &'a str, phrase: &'a str) -> impl Iterator<Item = usize> + 'a {
    let found = text.match_indices(phrase).take_while(|_| !phrase.is_empty()).map(|(at, _)| at);
    found.filter(move |&at| {
        let (before, after) =
            (text.get(..at).unwrap_or_default(), text.get(at + phrase.len()..).unwrap_or_default());
        let opens =
            phrase.starts_with(is_unspaced) || !before.trim_end_matches(is_joiner).ends_with(is_letter);
        let closes =
            phrase.ends_with(is_unspaced) || !after.trim_start_matches(is_joiner).starts_with(is_letter);
        opens && closes
    })
}

pub fn has_phrase(text: &str, phrase: &str) -> bool {
    occurrences(text, phrase).next().is_some()
}

/// Only the letters and digits, which is what survives spacing out, splitting and defanging.
pub fn skeleton(text: &str) -> String {
    let folded = crate::core::util::pattern::levelled(text);
    parts(&folded).filter(|part| !matches!(*part, "at" | "dot")).collect()
}

/// The text, and whatever it spells once escapes, base64 or hex are undone.
pub fn readings(text: &str) -> Vec<Cow<'_, str>> {
    let mut found = vec![Cow::Borrowed(text)];
    scan::for_each_decoding(text.as_bytes(), |bytes| {
        let legible =
            bytes.utf8_chunks().map(|chunk| chunk.valid()).filter(|run| run.len() >= DISTINCT_LETTERS);
        found.extend(legible.map(|run| Cow::Owned(run.to_owned())));
    });
    found
}

/// Whether `text` holds the letters of a value, however they are spaced, encoded or reversed.
pub fn spells(text: &str, value_skeleton: &str) -> bool {
    let is_in = |letters: String| {
        letters == value_skeleton
            || (value_skeleton.len() >= DISTINCT_LETTERS
                && (letters.contains(value_skeleton)
                    || letters.contains(&value_skeleton.chars().rev().collect::<String>())))
    };
    !value_skeleton.is_empty() && readings(text).iter().map(|reading| skeleton(reading)).any(is_in)
}
