//! Showing outside text so that it stays text.

use std::borrow::Cow;

/// `text` on one line, with everything that could move the cursor, reorder the line or hide in it
/// written out as an escape.
pub fn one_line(text: &str) -> Cow<'_, str> {
    escape(text, is_unsafe)
}

/// As [`one_line`], but line breaks and tabs stay.
pub fn lines(text: &str) -> Cow<'_, str> {
    escape(text, |c| is_unsafe(c) && c != '\n' && c != '\t')
}

/// Valid JSON text with the same meaning, in which those characters are `\u` escapes.
pub fn json(text: &str) -> Cow<'_, str> {
    let escaped = |c: char| c > '~' && is_unsafe(c);
    replace(text, escaped, |c, out| {
        out.extend(c.encode_utf16(&mut [0; 2]).iter().map(|unit| format!("\\u{unit:04x}")))
    })
}

/// At most `limit` characters of `text`, with an ellipsis if it was cut.
pub fn clip(text: &str, limit: usize) -> Cow<'_, str> {
    match text.char_indices().nth(limit) {
        Some((end, _)) => Cow::Owned(format!("{}…", text.split_at(end).0)),
        None => Cow::Borrowed(text),
    }
}

/// As [`clip`], but what is cut is in the middle: the end of a command or of an error matters too.
pub fn clip_middle(text: &str, limit: usize) -> Cow<'_, str> {
    ends(text, limit).map_or(Cow::Borrowed(text), |(start, end)| Cow::Owned(format!("{start} … {end}")))
}

/// The two ends of a text of more than `limit` characters, which together have that many.
pub fn ends(text: &str, limit: usize) -> Option<(&str, &str)> {
    let starts = || text.char_indices().map(|(at, _)| at);
    if text.len() <= limit || starts().nth(limit).is_none() {
        return None;
    }
    let (start, end) = (starts().nth(limit - limit / 3)?, starts().nth_back((limit / 3).checked_sub(1)?)?);
    Some((text.split_at(start).0, text.split_at(end).1))
}

/// `1 call`, `2 calls`.
pub fn count(number: impl TryInto<u64>, noun: &str) -> String {
    let number = number.try_into().unwrap_or(u64::MAX);
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// A length of time to its largest unit or two: `40s`, `2m 5s`, `3h`.
pub fn duration(duration: std::time::Duration) -> String {
    let seconds = duration.as_secs();
    match seconds {
        0..60 => format!("{seconds}s"),
        60..600 => format!("{}m {}s", seconds / 60, seconds % 60),
        600..7200 => format!("{}m", seconds / 60),
        7200..172_800 => format!("{}h", seconds / 3600),
        _ => format!("{}d", seconds / 86_400),
    }
}

/// A number of bytes in its largest unit: `512 B`, `3.4 MiB`.
pub fn size(bytes: u64) -> String {
    let mut units = [("GiB", 30), ("MiB", 20), ("KiB", 10)].into_iter();
    match units.find(|(_, shift)| bytes >> shift > 0) {
        Some((unit, shift)) => format!("{:.1} {unit}", bytes as f64 / f64::from(1 << shift)),
        None => format!("{bytes} B"),
    }
}

/// The candidate that `typed` is most likely a slip for.
pub fn closest<'a>(typed: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let typed = typed.to_lowercase();
    let scored =
        candidates.into_iter().map(|word| (strsim::jaro_winkler(&typed, &word.to_lowercase()), word));
    scored.filter(|(score, _)| *score > 0.8).max_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, word)| word)
}

/// Whether a character takes no room, or changes the direction of its neighbours.
pub fn is_invisible(c: char) -> bool {
    matches!(c,
        '\u{ad}' | '\u{34f}' | '\u{61c}' | '\u{115f}' | '\u{1160}' | '\u{180e}' | '\u{200b}'..='\u{200f}'
        | '\u{2028}'..='\u{202e}' | '\u{2060}'..='\u{206f}' | '\u{3164}' | '\u{fe00}'..='\u{fe0d}' | '\u{feff}'
        | '\u{ffa0}' | '\u{fff9}'..='\u{fffb}' | '\u{e0000}'..='\u{e01ef}')
}

fn is_unsafe(c: char) -> bool {
    c.is_control() || is_invisible(c)
}

fn escape(text: &str, escaped: impl Fn(char) -> bool) -> Cow<'_, str> {
    replace(text, escaped, |c, out| out.extend(c.escape_default()))
}

fn replace(text: &str, escaped: impl Fn(char) -> bool, spell: impl Fn(char, &mut String)) -> Cow<'_, str> {
    if !text.contains(&escaped) {
        return Cow::Borrowed(text);
    }
    let mut out = String::with_capacity(text.len() + 8);
    for c in text.chars() {
        if escaped(c) { spell(c, &mut out) } else { out.push(c) }
    }
    Cow::Owned(out)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escapes_and_overrides_are_spelt_out() {
        assert_eq!(one_line("a\u{1b}[2K\rb\u{202e}é\n"), r"a\u{1b}[2K\rb\u{202e}é\n");
        assert_eq!(lines("a\n\tb\r"), "a\n\tb\\r");
        assert_eq!(json("[\n\"\u{9b}é\u{e0041}\"]"), "[\n\"\\u009bé\\udb40\\udc41\"]");
    }
}
