//! Checks JSON text and notes where each value is.

use std::borrow::Cow;

use super::{Escapes, MAX_BYTES, MAX_DEPTH, Slot, string};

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
pub(super) fn index(text: &str, most_items: usize) -> Result<(Vec<Slot>, Option<ParseError>), ParseError> {
    if text.len() > MAX_BYTES {
        return Err(ParseError::at(MAX_BYTES, Fault::TooLarge));
    }
    let mut parser = Parser {
        text,
        most_items,
        long_keys: 0,
        at: 0,
        slots: Vec::with_capacity(32),
        keys: Vec::new(),
        repeated: None,
    };
    parser.value(0)?;
    match parser.peek() {
        None => Ok((parser.slots, parser.repeated)),
        Some(_) => Err(parser.expected("the end of the text")),
    }
}

struct Parser<'a> {
    text: &'a str,
    most_items: usize,
    long_keys: usize,
    at: usize,
    slots: Vec<Slot>,
    /// The keys of every object still open, each with its offset.
    keys: Vec<(Cow<'a, str>, usize)>,
    repeated: Option<ParseError>,
}

impl Parser<'_> {
    fn value(&mut self, depth: usize) -> Result<(), ParseError> {
        let first = self.peek();
        let (slot, start) = (self.slots.len(), self.at as u32);
        self.slots.push(Slot { start, end: start, next: 0, escapes: Escapes::None });
        let mut escapes = Escapes::None;
        match first {
            Some(b'{' | b'[') if depth == MAX_DEPTH => return Err(ParseError::at(self.at, Fault::TooDeep)),
            Some(b'{') => self.object(depth + 1)?,
            Some(b'[') => self.array(depth + 1)?,
            Some(b'"') => {
                let (end, found) = string::end(self.text.as_bytes(), self.at + 1)
                    .ok_or(ParseError::at(self.at, Fault::BadString))?;
                (self.at, escapes) = (end, found);
            }
            Some(b'-' | b'0'..=b'9') => self.number()?,
            _ => self.literal()?,
        }
        let next = self.slots.len() as u32;
        if let Some(slot) = self.slots.get_mut(slot) {
            *slot = Slot { start, end: self.at as u32, next, escapes };
        }
        Ok(())
    }

    fn array(&mut self, depth: usize) -> Result<(), ParseError> {
        let mut items = 0..if depth == 1 { self.most_items } else { usize::MAX };
        self.sequence(b']', "`,` or `]`", |parser| match items.next() {
            Some(_) => parser.value(depth),
            None => Err(ParseError::at(parser.at, Fault::TooMany(parser.most_items))),
        })
    }

    fn object(&mut self, depth: usize) -> Result<(), ParseError> {
        let outer = self.keys.len();
        self.sequence(b'}', "`,` or `}`", |parser| parser.member(depth))?;
        let keys = self.keys.get_mut(outer..).unwrap_or_default();
        // By length first, which tells most keys apart without reading them.
        keys.sort_unstable_by(|a, b| a.0.len().cmp(&b.0.len()).then_with(|| a.cmp(b)));
        if self.repeated.is_none()
            && let Some([_, (key, offset)]) = keys.array_windows().find(|[a, b]| a.0 == b.0)
        {
            self.repeated = Some(ParseError::at(*offset, Fault::RepeatedKey(key.chars().take(64).collect())));
        }
        self.keys.truncate(outer);
        Ok(())
    }

    fn member(&mut self, depth: usize) -> Result<(), ParseError> {
        if self.peek() != Some(b'"') {
            return Err(self.expected("a quoted key"));
        }
        let start = self.at;
        self.value(depth)?;
        let key = self.text.get(start + 1..self.at - 1).unwrap_or_default();
        let is_plain = self.slots.last().is_some_and(|slot| slot.escapes == Escapes::None);
        self.keys.push((if is_plain { Cow::Borrowed(key) } else { string::unescape(key) }, start));
        if self.peek() != Some(b':') {
            return Err(self.expected("`:`"));
        }
        self.at += 1;
        let first = self.slots.len();
        self.value(depth)?;
        if key.len() > LONG_KEY {
            self.long_keys =
                self.long_keys.saturating_add(key.len().saturating_mul(self.slots.len() - first));
            if self.long_keys > MAX_BYTES {
                return Err(ParseError::at(start, Fault::LongKeys));
            }
        }
        Ok(())
    }

    fn sequence(
        &mut self,
        close: u8,
        after_item: &'static str,
        mut item: impl FnMut(&mut Self) -> Result<(), ParseError>,
    ) -> Result<(), ParseError> {
        self.at += 1;
        if self.peek() != Some(close) {
            item(self)?;
            while self.peek() == Some(b',') {
                self.at += 1;
                item(self)?;
            }
        }
        if self.eat(&[close]) { Ok(()) } else { Err(self.expected(after_item)) }
    }

    fn number(&mut self) -> Result<(), ParseError> {
        self.eat(b"-");
        if !self.eat(b"0") {
            self.digits()?;
        }
        if self.eat(b".") {
            self.digits()?;
        }
        if self.eat(b"eE") {
            self.eat(b"+-");
            self.digits()?;
        }
        Ok(())
    }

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

    fn eat(&mut self, any_of: &[u8]) -> bool {
        let found = self.rest().first().is_some_and(|byte| any_of.contains(byte));
        self.at += usize::from(found);
        found
    }

    /// The next byte that is not white space.
    fn peek(&mut self) -> Option<u8> {
        loop {
            match self.text.as_bytes().get(self.at).copied() {
                Some(b' ' | b'\t' | b'\n' | b'\r') => self.at += 1,
                other => return other,
            }
        }
    }

    fn rest(&self) -> &[u8] {
        self.text.as_bytes().get(self.at..).unwrap_or_default()
    }

    fn expected(&self, what: &'static str) -> ParseError {
        ParseError::at(self.at, Fault::Expected(what))
    }
}
