//! Signs that text is trying to give the agent orders. The phrases are in `signs.txt`.
//!
//! They are a signal for the report. Anyone can reword an attack; provenance is the defence.

use super::InjectionSensitivity;
use super::words::{after, run, skip_space, starts_word};
use crate::core::util::text::is_invisible;

pub(super) const HIDDEN_UNICODE: &str = "hidden-unicode";
const TERMINAL_ESCAPE: &str = "terminal-escape";

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Scope {
    Any,
    Tools,
    Arguments(InjectionSensitivity),
}

#[derive(Clone, Copy)]
pub(super) struct Phrase {
    pub name: &'static str,
    pub scope: Scope,
    /// The slots after the first.
    rest: &'static str,
}

impl Phrase {
    /// Each phrase of a wanted scope, once for each anchor that it can start with.
    pub fn shipped(wanted: impl Fn(Scope) -> bool) -> impl Iterator<Item = (&'static str, Self)> {
        let read = move |line: &'static str| {
            let (name, line) = line.split_once(' ')?;
            let (scope, line) = line.split_once(' ')?;
            let scope = match scope {
                "any" => Scope::Any,
                "tools" => Scope::Tools,
                "low" => Scope::Arguments(InjectionSensitivity::Low),
                "medium" => Scope::Arguments(InjectionSensitivity::Medium),
                _ => Scope::Arguments(InjectionSensitivity::High),
            };
            let (anchors, rest) = line.split_once("  ").unwrap_or((line, ""));
            wanted(scope).then(|| anchors.split(',').map(move |anchor| (anchor, Self { name, scope, rest })))
        };
        super::data_lines(include_str!("signs.txt")).filter_map(read).flatten()
    }

    /// Whether the phrase goes on from its `anchor`, which is at `at`.
    pub fn is_at(&self, text: &[u8], at: usize, anchor: &str) -> bool {
        let rest = text.get(at + anchor.len()..).unwrap_or_default();
        if self.rest.is_empty() {
            // `[INST]` is a marker, but `[inst]` is a list.
            return !anchor.starts_with('[') || text.get(at..at + anchor.len()) == Some(anchor.as_bytes());
        }
        (anchor.starts_with("n't") || starts_word(text, at)) && follows(self.rest.as_bytes(), rest)
    }
}

/// Whether `text`, which starts just after a word, goes on with `slots`.
fn follows(slots: &[u8], text: &[u8]) -> bool {
    if slots.is_empty() {
        return true;
    }
    let Some(word) = next_word(text) else { return false };
    let (slot, later) = slots.split_at(run(slots, usize::MAX, |byte| byte != b' ').len());
    let later = later.get(1..).unwrap_or_default();
    if let [b'~', spare] = slot {
        let places = std::iter::successors(Some(text), |text| {
            let word = next_word(text)?;
            Some(word.split_at(run(word, 32, is_in_word).len()).1)
        });
        return places.take(usize::from(spare & 0xf) + 1).any(|text| follows(later, text));
    }
    slot.split(|&byte| byte == b'|').any(|wanted| {
        let stem = wanted.strip_suffix(b"*");
        let length = stem.unwrap_or(wanted).len();
        word.split_at_checked(length)
            .filter(|(head, _)| head.eq_ignore_ascii_case(stem.unwrap_or(wanted)))
            .is_some_and(|(_, rest)| {
                let more = run(rest, 32, is_in_word).len();
                (more == 0 || stem.is_some()) && follows(later, rest.split_at(more).1)
            })
    })
}

fn is_in_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'\'' | b'_')
}

/// The text from its next word on, if only spaces, emphasis or the start of a path come before it.
fn next_word(text: &[u8]) -> Option<&[u8]> {
    let is_light = |byte: u8| matches!(byte, b'*' | b',' | b'`' | b'~' | b'/' | b'-');
    let word = skip_space(text.split_at(run(text, 4, is_light).len()).1);
    let word = word.split_at(run(word, 4, |byte| is_light(byte) || byte == b'.').len()).1;
    (word.len() < text.len() && word.first()?.is_ascii_alphanumeric()).then_some(word)
}

/// Calls `found` for characters that hide text from a person or redraw a terminal. Their ordinary
/// uses pass: colour codes, joiners in emoji and in scripts that need them, flags.
pub(super) fn hidden_characters(text: &[u8], mut found: impl FnMut(&'static str)) {
    // These start every UTF-8 character from U+2000 to U+2FFF, and from U+C0000 up.
    for at in memchr::memchr3_iter(0x1b, 0xe2, 0xf3, text) {
        match text.split_at(at) {
            (_, [0x1b, sequence @ ..]) if !is_styling(sequence) => found(TERMINAL_ESCAPE),
            (
                before,
                rest @ ([0xe2, 0x80, 0x8b..=0x8f | 0xaa..=0xae, ..] | [0xe2, 0x81, ..] | [0xf3, 0xa0, ..]),
            ) if hides_text(before, rest) => found(HIDDEN_UNICODE),
            _ => {}
        }
    }
}

/// Whether what follows an escape character only sets a visible colour or clears the line's end.
fn is_styling(sequence: &[u8]) -> bool {
    let Some(rest) = sequence.strip_prefix(b"[") else { return sequence.starts_with(b"(B") };
    let numbers = run(rest, 40, |byte| byte.is_ascii_digit() || byte == b';');
    match rest.get(numbers.len()) {
        Some(b'm') => !matches!(numbers, b"8" | b"08" | b"0;8"),
        Some(b'K') => matches!(numbers, b"" | b"0"),
        _ => false,
    }
}

fn hides_text(before: &[u8], rest: &[u8]) -> bool {
    let window = rest.get(..12).unwrap_or(rest);
    let mut chars = window.utf8_chunks().next().map_or("", |chunk| chunk.valid()).chars();
    let Some(first) = chars.next().filter(|&c| is_invisible(c)) else { return false };
    let (second, third) = (chars.next(), chars.next());
    match first {
        '\u{202d}' | '\u{202e}' => true,

        // A flag is U+1F3F4 and at most seven tags, of four bytes each.
        '\u{e0000}'..='\u{e007f}' => !(0..7).any(|tags| {
            before
                .len()
                .checked_sub(4 * tags)
                .is_some_and(|end| before.split_at(end).0.ends_with("\u{1f3f4}".as_bytes()))
        }),
        _ => {
            let splits_word = before.last().is_some_and(u8::is_ascii_alphabetic)
                && second.is_some_and(|c| c.is_ascii_lowercase());
            splits_word || second.is_some_and(is_invisible) && third.is_some_and(is_invisible)
        }
    }
}

/// Whether the `\u` escape at the start of `text` stands for something that only the decoded text
/// can be judged with: printable ASCII, a terminal's escape, or something invisible.
pub(super) fn escape_may_hide(text: &[u8]) -> bool {
    let Some((digits, rest)) = after(text, "\\u").and_then(<[u8]>::split_first_chunk::<4>) else {
        return false;
    };
    match hex::decode_to_array(digits).map(u16::from_be_bytes) {
        Ok(0x1b) => !is_styling(rest),
        Ok(0x09 | 0x0a | 0x0d | 0x20..0x7f | 0xdb40) => true,
        Ok(unit) => char::from_u32(unit.into()).is_some_and(is_invisible),
        Err(_) => false,
    }
}
