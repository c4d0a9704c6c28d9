//! Checks JSON text and notes where each value is.

use std::borrow::Cow;

use super::{Escapes, MAX_BYTES, MAX_DEPTH, Slot, Slots, string};

/// Every reader looks at a value's key, and the items of a list all have one. So a key longer than this
/// is counted once for each value under it, and together they may come to no more than a message.
const LONG_KEY: usize = 256;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{fault} at byte {offset}")]
pub struct ParseError {
    pub offset: usize,
    pub fault: Fault,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Fault {
    #[error("invalid JSON: expected {0}")]
    Expected(&'static str),
    #[error("invalid JSON: a string has a bad escape, a raw control character or no end")]
    BadString,
    #[error("the key {0:?} is repeated")]
    RepeatedKey(String),
    #[error("JSON is nested past the limit of {MAX_DEPTH} levels")]
    TooDeep,
    #[error("JSON is larger than the limit of {} MiB", MAX_BYTES >> 20)]
    TooLarge,
    #[error("the batch is past the limit of {0} messages")]
    TooMany(usize),
    #[error("keys of over {LONG_KEY} bytes, counted once for each value under them, are past the limit of {} MiB", MAX_BYTES >> 20)]
    LongKeys,
    #[error("the value has no JSON form")]
    Unrepresentable,
}

impl ParseError {
    pub(super) fn at(offset: usize, fault: Fault) -> Self {
        Self { offset, fault }
    }
}

/// The slots of `text` in document order, and the first repeated key if there is one. If the text is
/// a list, reading stops at the item after its `most_items`th.
pub(super) fn index(text: &str, most_items: usize) -> Result<(Slots, Option<ParseError>), ParseError> {
    if text.len() > MAX_BYTES {
        return Err(ParseError::at(MAX_BYTES, Fault::TooLarge));
    }
    let mut parser = Parser {
        text,
        at: 0,
        slots: Slots::new(),
        keys: Vec::new(),
        long_keys: 0,
        last_string: 0,
        repeated: None,
    };
    parser.value(most_items)?;
    match parser.peek() {
        None => Ok((parser.slots, parser.repeated)),
        Some(_) => Err(parser.expected("the end of the text")),
    }
}

struct Parser<'a> {
    text: &'a str,
    at: usize,
    slots: Slots,
    /// The keys of every object still open: a hash of each, above its offset.
    keys: Vec<u64>,
    long_keys: usize,
    /// Where the latest string ends.
    last_string: usize,
    repeated: Option<ParseError>,
}

/// A container whose end has not been read yet.
#[derive(Clone, Copy)]
struct Open {
    /// The bracket that will end it.
    close: u8,
    slot: u32,
    start: u32,
    /// How many keys belong to the objects around it.
    outer_keys: u32,
    /// The key whose value is being read, if it is a long one.
    long_key: Option<LongKey>,
}

#[derive(Clone, Copy)]
struct LongKey {
    start: u32,
    length: u32,
    /// The slot of its value.
    value: u32,
}

impl<'a> Parser<'a> {
    /// One loop, since a call for each value would cost more than reading a small one does.
    fn value(&mut self, most_items: usize) -> Result<(), ParseError> {
        let (mut open, mut items) = (Vec::<Open>::with_capacity(8), 1);
        loop {
            let (first, start) = (self.peek(), self.at);
            match first {
                Some(b'{' | b'[') if open.len() == MAX_DEPTH => {
                    return Err(ParseError::at(start, Fault::TooDeep));
                }
                Some(bracket @ (b'{' | b'[')) => {
                    let (close, slot) = (if bracket == b'{' { b'}' } else { b']' }, self.slots.len());
                    self.at += 1;
                    if self.peek() != Some(close) {
                        self.slots.push(Slot::plain(0));
                        let outer_keys = self.keys.len() as u32;
                        let long_key = if close == b'}' { self.key()? } else { None };
                        open.push(Open { close, slot, start: start as u32, outer_keys, long_key });
                        continue;
                    }
                    self.at += 1;
                    self.slots.push(Slot::plain(self.at - start));
                }
                Some(b'"') => drop(self.string()?),
                Some(b'-' | b'0'..=b'9') => {
                    self.number()?;
                    self.slots.push(Slot::plain(self.at - start));
                }
                _ => {
                    self.literal()?;
                    self.slots.push(Slot::plain(self.at - start));
                }
            }
            // Closes what ends here, up to the comma before the next value.
            loop {
                let is_outermost = open.len() == 1;
                let Some(inner) = open.last_mut() else { return Ok(()) };
                if let Some(key) = inner.long_key {
                    self.count_long_key(key)?;
                }
                match (self.peek(), inner.close) {
                    (Some(b','), b'}') => {
                        self.at += 1;
                        inner.long_key = self.key()?;
                        break;
                    }
                    (Some(b','), _) => {
                        self.at += 1;
                        items += usize::from(is_outermost);
                        if items > most_items {
                            return Err(ParseError::at(self.at, Fault::TooMany(most_items)));
                        }
                        break;
                    }
                    (next, close) if next == Some(close) => self.close(*inner),
                    (_, b'}') => return Err(self.expected("`,` or `}`")),
                    _ => return Err(self.expected("`,` or `]`")),
                }
                open.pop();
            }
        }
    }

    #[inline]
    fn close(&mut self, Open { close, slot, start, outer_keys, .. }: Open) {
        self.at += 1;
        let (inside, has_string) = (self.slots.len() - slot - 1, self.last_string > start as usize);
        self.slots.set(slot, Slot { inside, has_string, ..Slot::plain(self.at - start as usize) });
        if close == b'}' {
            let own = self.keys.get_mut(outer_keys as usize..).unwrap_or_default();
            if self.repeated.is_none() && own.len() > 1 {
                self.repeated = repeated(self.text, own);
            }
            self.keys.truncate(outer_keys as usize);
        }
    }

    /// Returns what is between its quotes.
    #[inline]
    fn string(&mut self) -> Result<(&'a str, Escapes), ParseError> {
        let start = self.at;
        let Some((end, escapes)) = string::end(self.text.as_bytes(), start + 1) else {
            return Err(ParseError::at(start, Fault::BadString));
        };
        (self.at, self.last_string) = (end, end);
        self.slots.push(Slot { escapes, has_string: true, ..Slot::plain(end - start) });
        Ok((self.text.get(start + 1..end - 1).unwrap_or_default(), escapes))
    }

    /// Reads a key and its colon.
    fn key(&mut self) -> Result<Option<LongKey>, ParseError> {
        if self.peek() != Some(b'"') {
            return Err(self.expected("a quoted key"));
        }
        let start = self.at as u32;
        let (key, escapes) = self.string()?;
        let hash = if escapes == Escapes::None { hash(key) } else { hash(&string::unescape(key)) };
        self.keys.push(hash << 32 | u64::from(start));
        if self.peek() != Some(b':') {
            return Err(self.expected("`:`"));
        }
        self.at += 1;
        Ok((key.len() > LONG_KEY).then(|| LongKey {
            start,
            length: key.len() as u32,
            value: self.slots.len(),
        }))
    }

    #[cold]
    fn count_long_key(&mut self, LongKey { start, length, value }: LongKey) -> Result<(), ParseError> {
        let bytes = (length as usize).saturating_mul((self.slots.len() - value) as usize);
        self.long_keys = self.long_keys.saturating_add(bytes);
        if self.long_keys > MAX_BYTES { Err(ParseError::at(start as usize, Fault::LongKeys)) } else { Ok(()) }
    }

    #[inline]
    fn number(&mut self) -> Result<(), ParseError> {
        if self.byte() == Some(b'-') {
            self.at += 1;
        }
        if self.byte() == Some(b'0') {
            self.at += 1
        } else {
            self.digits()?
        }
        if self.byte() == Some(b'.') {
            self.at += 1;
            self.digits()?;
        }
        if let Some(b'e' | b'E') = self.byte() {
            self.at += 1;
            self.at += usize::from(matches!(self.byte(), Some(b'+' | b'-')));
            self.digits()?;
        }
        Ok(())
    }

    #[inline]
    fn digits(&mut self) -> Result<(), ParseError> {
        let count = self.rest().iter().take_while(|byte| byte.is_ascii_digit()).count();
        self.at += count;
        if count == 0 { Err(self.expected("a digit")) } else { Ok(()) }
    }

    fn literal(&mut self) -> Result<(), ParseError> {
        let word =
            ["true", "false", "null"].into_iter().find(|word| self.rest().starts_with(word.as_bytes()));
        self.at += word.ok_or_else(|| self.expected("a value"))?.len();
        Ok(())
    }

    #[inline]
    fn byte(&self) -> Option<u8> {
        self.text.as_bytes().get(self.at).copied()
    }

    /// The next byte that is not white space.
    #[inline]
    fn peek(&mut self) -> Option<u8> {
        loop {
            match self.byte() {
                Some(b' ' | b'\t' | b'\n' | b'\r') => self.at += 1,
                other => return other,
            }
        }
    }

    fn rest(&self) -> &[u8] {
        self.text.as_bytes().get(self.at..).unwrap_or_default()
    }

    #[cold]
    fn expected(&self, what: &'static str) -> ParseError {
        ParseError::at(self.at, Fault::Expected(what))
    }
}

/// 32 bits that tell nearly all keys apart. Those that it does not are compared in full.
fn hash(key: &str) -> u64 {
    let mix = |hash: u64, word: u64| (hash.rotate_left(23) ^ word).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    let (words, rest) = key.as_bytes().as_chunks();
    let last = rest.iter().fold(0, |word, byte| word << 8 | u64::from(*byte));
    words.iter().map(|word| u64::from_le_bytes(*word)).fold(mix(0, last), mix) >> 32
}

/// A key that is among one object's `keys` twice.
fn repeated(text: &str, keys: &mut [u64]) -> Option<ParseError> {
    let start = |key: u64| key as u32 as usize;
    let name = |key: u64| -> Cow<str> {
        let end = string::end(text.as_bytes(), start(key) + 1);
        string::unescape(end.and_then(|(end, _)| text.get(start(key) + 1..end - 1)).unwrap_or_default())
    };
    keys.sort_unstable();
    keys.chunk_by_mut(|a, b| a >> 32 == b >> 32).filter(|alike| alike.len() > 1).find_map(|alike| {
        alike.sort_unstable_by_key(|key| (name(*key), *key));
        let [_, later] = alike.array_windows().find(|[a, b]| name(*a) == name(*b))?;
        Some(ParseError::at(start(*later), Fault::RepeatedKey(name(*later).chars().take(64).collect())))
    })
}
