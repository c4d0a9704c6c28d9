//! The inside of JSON strings, which is most of every large message.

use std::borrow::Cow;

use wide::u8x16;

use super::Escapes;

/// `text` as a JSON string, quotes included.
pub fn quote(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}

/// The text spelt by the inside of a valid JSON string. A lone surrogate reads as U+FFFD.
pub fn unescape(inner: &str) -> Cow<'_, str> {
    if !inner.as_bytes().contains(&b'\\') {
        return Cow::Borrowed(inner);
    }
    let mut text = String::with_capacity(inner.len());
    for (piece, _) in pieces(inner) {
        match piece {
            Piece::Literal(literal) => text.push_str(literal),
            Piece::Escaped(c) => text.push(c),
            Piece::LoneSurrogate(_) => text.push(char::REPLACEMENT_CHARACTER),
        }
    }
    Cow::Owned(text)
}

pub(super) enum Piece<'a> {
    Literal(&'a str),
    Escaped(char),
    LoneSurrogate(u16),
}

/// Splits the inside of a valid JSON string at its escapes. Each piece comes with its spelt length.
pub(super) fn pieces(mut inner: &str) -> impl Iterator<Item = (Piece<'_>, usize)> {
    std::iter::from_fn(move || {
        let (piece, length) = match inner.as_bytes() {
            [] => return None,
            [b'\\', b'u', ..] => unicode_escape(inner)?,
            [b'\\', letter, ..] => (Piece::Escaped(simple_escape(*letter)?), 2),
            bytes => {
                let near = || bytes.iter().take(4).position(|&byte| byte == b'\\');
                let escape = near().or_else(|| memchr::memchr(b'\\', bytes));
                let length = escape.filter(|&at| at > 0).unwrap_or(bytes.len());
                (Piece::Literal(inner.get(..length)?), length)
            }
        };
        inner = inner.get(length..)?;
        Some((piece, length))
    })
}

fn simple_escape(letter: u8) -> Option<char> {
    Some(match letter {
        b'n' => '\n',
        b't' => '\t',
        b'r' => '\r',
        b'b' => '\u{8}',
        b'f' => '\u{c}',
        b'"' | b'\\' | b'/' => char::from(letter),
        _ => return None,
    })
}

fn unicode_escape(text: &str) -> Option<(Piece<'static>, usize)> {
    let unit = |at: usize| code_unit(text.as_bytes().get(at..)?.strip_prefix(b"\\u")?);
    let first = unit(0)?;
    if let Some(c) = char::from_u32(first.into()) {
        return Some((Piece::Escaped(c), 6));
    }
    Some(
        match char::decode_utf16(std::iter::once(first).chain(std::iter::once(6).filter_map(unit))).next()? {
            Ok(c) => (Piece::Escaped(c), 6 * c.len_utf16()),
            Err(_) => (Piece::LoneSurrogate(first), 6),
        },
    )
}

fn code_unit(digits: &[u8]) -> Option<u16> {
    let digit = |unit: u16, byte: &u8| Some(unit << 4 | char::from(*byte).to_digit(16)? as u16);
    digits.get(..4)?.iter().try_fold(0, digit)
}

/// Finds the end of the string whose text starts at `at`, just past its closing quote, or `None`
/// if it is malformed. Source code has an escape every few words, so a loop that stopped at each
/// would spend its time on mispredicted branches; this one looks at 64 bytes at once.
pub(super) fn end(bytes: &[u8], mut at: usize) -> Option<(usize, Escapes)> {
    if let Some(length) = short_and_plain(bytes.get(at..)?) {
        return Some((at + length + 1, Escapes::None));
    }
    let mut escapes = Escapes::None;
    let mut carry = 0;
    loop {
        let rest = bytes.get(at..)?;
        let block = match rest.first_chunk() {
            Some(block) => Block::of(block),
            // The padding is a control character, so an unclosed string ends in an error.
            None => {
                let mut padded = [0; 64];
                padded.get_mut(..rest.len())?.copy_from_slice(rest);
                Block::of(&padded)
            }
        };
        let escaped = escaped_bytes(block.backslash, &mut carry);
        let closing = block.quote & !escaped;
        let inside = closing.wrapping_sub(1) & !closing;
        if block.control & inside != 0 {
            return None;
        }
        escapes = escapes.max(if block.backslash & inside == 0 { Escapes::None } else { Escapes::Simple });
        let mut unusual = escaped & inside & !(block.quote | block.backslash | block.n_or_t);
        while unusual != 0 {
            match rest.get(unusual.trailing_zeros() as usize..)? {
                [b'u', digits @ ..] => escapes = code_unit(digits).and(Some(Escapes::Any))?,
                [b'/', ..] => escapes = Escapes::Any,
                [b'r' | b'b' | b'f', ..] => {}
                _ => return None,
            }
            unusual &= unusual - 1;
        }
        if closing != 0 {
            return Some((at + closing.trailing_zeros() as usize + 1, escapes));
        }
        at += 64;
    }
}

/// The length of a string that ends within 16 bytes and has no escape, as nearly every key does.
fn short_and_plain(rest: &[u8]) -> Option<usize> {
    let chunk = u8x16::from_array(*rest.first_chunk()?);
    let is = |byte: u8| chunk.simd_eq(u8x16::splat(byte));
    let first = (is(b'"') | is(b'\\') | is_control(chunk)).to_bitmask().trailing_zeros() as usize;
    (first < 16 && rest.get(first) == Some(&b'"')).then_some(first)
}

fn is_control(chunk: u8x16) -> u8x16 {
    chunk.min(u8x16::splat(0x1f)).simd_eq(chunk)
}

/// Where each class of byte is in 64 bytes, one bit a byte.
#[derive(Default)]
struct Block {
    quote: u64,
    backslash: u64,
    control: u64,
    n_or_t: u64,
}

impl Block {
    #[inline]
    fn of(bytes: &[u8; 64]) -> Self {
        let mut block = Self::default();
        for (lane, chunk) in bytes.as_chunks::<16>().0.iter().enumerate() {
            let chunk = u8x16::from_array(*chunk);
            let is = |byte: u8| chunk.simd_eq(u8x16::splat(byte));
            let bits = |mask: u8x16| u64::from(mask.to_bitmask()) << (16 * lane);
            block.quote |= bits(is(b'"'));
            block.backslash |= bits(is(b'\\'));
            block.control |= bits(is_control(chunk));
            block.n_or_t |= bits(is(b'n') | is(b't'));
        }
        block
    }
}

/// The bytes that follow an odd run of backslashes. Adding a run's first bit to the run carries
/// past its end, and the run is odd when its start and that end differ in parity. `carry` is 1
/// when the next block's first byte is escaped.
#[inline]
fn escaped_bytes(backslash: u64, carry: &mut u64) -> u64 {
    const EVEN: u64 = 0x5555_5555_5555_5555;
    let first_is_escaped = *carry;
    let runs = backslash & !first_is_escaped;
    let starts = runs & !(runs << 1);
    let after_even_start = runs.wrapping_add(starts & EVEN) & !runs;
    let (sum, spills) = runs.overflowing_add(starts & !EVEN);
    *carry = u64::from(spills);
    first_is_escaped | (after_even_start & !EVEN) | (sum & !runs & EVEN)
}
