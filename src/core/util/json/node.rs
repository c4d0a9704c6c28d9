//! Reading a parsed value, and writing it out again with edits.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::Arc;

use sha2::{Digest as _, Sha256};

use super::string::{Piece, pieces, unescape};
use super::{Doc, Edit, Escapes, Json, Slot};
use crate::core::util::digest::Digest;

/// A borrowed view of one value.
#[derive(Clone, Copy)]
pub struct Node<'a> {
    doc: &'a Arc<Doc>,
    at: u32,
    slot: Slot,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Null,
    Bool,
    Number,
    String,
    Array,
    Object,
}

/// A scalar at any depth, with the key that it, or the list around it, stands under.
#[derive(Clone, Copy)]
pub struct Leaf<'a> {
    pub key: Option<Node<'a>>,
    pub value: Node<'a>,
}

impl<'a> Node<'a> {
    pub(super) fn new(doc: &'a Arc<Doc>, at: u32) -> Self {
        let nothing = Slot { start: 0, end: 0, next: at + 1, escapes: Escapes::None };
        Self { doc, at, slot: doc.slots.get(at as usize).copied().unwrap_or(nothing) }
    }

    pub fn to_json(self) -> Json {
        Json { doc: Arc::clone(self.doc), at: self.at }
    }

    /// Where the value stands in the text that was parsed.
    pub fn span(self) -> Range<usize> {
        self.slot.start as usize..self.slot.end as usize
    }

    /// The value as it was spelt.
    pub fn raw(self) -> &'a str {
        self.doc.text.get(self.span()).unwrap_or_default()
    }

    pub fn kind(self) -> Kind {
        match self.doc.text.as_bytes().get(self.slot.start as usize) {
            Some(b'{') => Kind::Object,
            Some(b'[') => Kind::Array,
            Some(b'"') => Kind::String,
            Some(b't' | b'f') => Kind::Bool,
            Some(b'-' | b'0'..=b'9') => Kind::Number,
            _ => Kind::Null,
        }
    }

    /// A string's spelling between its quotes, and how far that is from its text.
    pub fn spelling(self) -> Option<(&'a str, Escapes)> {
        Some((self.raw().strip_prefix('"')?.strip_suffix('"')?, self.slot.escapes))
    }

    /// A string's text. A lone surrogate reads as U+FFFD.
    pub fn text(self) -> Option<Cow<'a, str>> {
        self.spelling().map(|(inner, escapes)| match escapes {
            Escapes::None => Cow::Borrowed(inner),
            Escapes::Simple | Escapes::Any => unescape(inner),
        })
    }

    /// Whether this is a string with exactly this text.
    pub fn is(self, text: &str) -> bool {
        // A spelling is never shorter than its text, and just as long if nothing in it is escaped.
        let spare = self.span().len().checked_sub(text.len() + 2);
        spare.is_some_and(|spare| spare == 0 || self.slot.escapes != Escapes::None)
            && self.text().is_some_and(|own| own == text)
    }

    pub fn as_bool(self) -> Option<bool> {
        self.raw().parse().ok()
    }

    /// A number, if it fits `T`.
    pub fn as_number<T: std::str::FromStr>(self) -> Option<T> {
        (self.kind() == Kind::Number).then(|| self.raw().parse().ok())?
    }

    /// An object's member. Anything else has none.
    pub fn get(self, key: &str) -> Option<Self> {
        self.members().find(|(name, _)| name.is(key)).map(|(_, value)| value)
    }

    /// The text of an object's member, if that is a string.
    pub fn get_text(self, key: &str) -> Option<Cow<'a, str>> {
        self.get(key)?.text()
    }

    /// An object's keys and values, in order. Anything else has none.
    pub fn members(self) -> impl Iterator<Item = (Self, Self)> {
        let mut children = self.children(Kind::Object);
        std::iter::from_fn(move || Some((children.next()?, children.next()?)))
    }

    /// An array's elements. Anything else has none.
    pub fn items(self) -> impl Iterator<Item = Self> {
        self.children(Kind::Array)
    }

    fn children(self, of: Kind) -> impl Iterator<Item = Self> {
        let mut at = if self.kind() == of { self.at + 1 } else { self.slot.next };
        std::iter::from_fn(move || {
            let child = (at < self.slot.next).then(|| Self::new(self.doc, at))?;
            at = child.slot.next;
            Some(child)
        })
    }

    /// This value and every key and value inside it, in the order written.
    pub fn descendants(self) -> impl Iterator<Item = Self> {
        (self.at..self.slot.next).map(move |at| Self::new(self.doc, at))
    }

    /// Calls `visit` on every scalar inside this value, in the order written.
    pub fn for_each_leaf(self, visit: &mut impl FnMut(Leaf<'a>)) {
        self.leaves_under(None, visit);
    }

    fn leaves_under(self, key: Option<Self>, visit: &mut impl FnMut(Leaf<'a>)) {
        match self.kind() {
            Kind::Object => self.members().for_each(|(key, value)| value.leaves_under(Some(key), visit)),
            Kind::Array => self.items().for_each(|item| item.leaves_under(key, visit)),
            Kind::Null | Kind::Bool | Kind::Number | Kind::String => visit(Leaf { key, value: self }),
        }
    }

    /// Where stretches of a string's [text](Self::text) stand in the parsed text. `ranges` must be
    /// in order and must not overlap.
    pub fn spans_of(self, ranges: impl IntoIterator<Item = Range<usize>>) -> Vec<Range<usize>> {
        let mut pieces = pieces(self.spelling().map_or("", |(inner, _)| inner)).peekable();
        let (mut read, mut spelt) = (0, self.slot.start as usize + 1);
        let mut place = |offset: usize| {
            while let Some((piece, length)) = pieces.peek().filter(|_| read < offset) {
                read += match piece {
                    Piece::Literal(literal) if read + literal.len() > offset => return spelt + offset - read,
                    Piece::Literal(literal) => literal.len(),
                    Piece::Escaped(c) => c.len_utf8(),
                    Piece::LoneSurrogate(_) => char::REPLACEMENT_CHARACTER.len_utf8(),
                };
                spelt += length;
                pieces.next();
            }
            spelt
        };
        ranges.into_iter().map(|range| place(range.start)..place(range.end)).collect()
    }

    /// The value as it was spelt, but for `edits`, which must be in order and must not overlap.
    pub fn edited(self, edits: &[Edit]) -> String {
        let text = &self.doc.text;
        let mut out = String::with_capacity(self.span().len() + 64);
        let mut at = self.span().start;
        for edit in edits {
            out.push_str(text.get(at..edit.span.start).unwrap_or_default());
            out.push_str(&edit.text);
            at = edit.span.end;
        }
        out.push_str(text.get(at..self.span().end).unwrap_or_default());
        out
    }

    /// The value as it was spelt, on one line.
    pub fn compact(self) -> Cow<'a, str> {
        if memchr::memchr2(b'\n', b'\r', self.raw().as_bytes()).is_none() {
            return Cow::Borrowed(self.raw());
        }
        let mut out = String::with_capacity(self.span().len());
        self.lay_out(None, &mut out);
        Cow::Owned(out)
    }

    /// The value as it was spelt, indented by two spaces a level.
    pub fn pretty(self) -> String {
        let mut out = String::with_capacity(self.span().len());
        self.lay_out(Some(0), &mut out);
        out
    }

    fn lay_out(self, depth: Option<usize>, out: &mut String) {
        let (open, close) = match self.kind() {
            Kind::Object => ('{', '}'),
            Kind::Array => ('[', ']'),
            Kind::Null | Kind::Bool | Kind::Number | Kind::String => return out.push_str(self.raw()),
        };
        let inner = depth.map(|depth| depth + 1);
        let break_line = |out: &mut String, depth: Option<usize>| {
            out.extend(
                depth.into_iter().flat_map(|n| ["\n"].into_iter().chain(std::iter::repeat_n("  ", n))),
            );
        };
        out.push(open);
        for (index, child) in self.children(self.kind()).enumerate() {
            if open == '{' && index % 2 == 1 {
                out.push_str(if depth.is_some() { ": " } else { ":" });
            } else {
                out.extend((index > 0).then_some(','));
                break_line(out, inner);
            }
            child.lay_out(inner, out);
        }
        break_line(out, depth.filter(|_| self.slot.next > self.at + 1));
        out.push(close);
    }

    /// A hash of the value that ignores key order, white space and how strings are escaped, and
    /// nothing else: numbers count digit for digit, and lone surrogates stay distinct.
    pub fn digest(self) -> Digest {
        self.digest_without(&[])
    }

    /// The [digest](Self::digest) of an object less some of its own keys.
    pub fn digest_without(self, keys: &[&str]) -> Digest {
        let mut hasher = Sha256::new();
        self.hash(keys, &mut hasher);
        Digest::from(hasher)
    }

    /// 0xFF, which UTF-8 never uses, ends each scalar, so that no two values feed the same bytes.
    fn hash(self, skipped: &[&str], hasher: &mut Sha256) {
        match self.kind() {
            Kind::Object => {
                let kept = self.members().filter(|(key, _)| !skipped.iter().any(|name| key.is(name)));
                let mut members: Vec<_> = kept.collect();
                members.sort_by_cached_key(|(key, _)| key.text());
                hasher.update(b"{");
                members.into_iter().flat_map(<[Self; 2]>::from).for_each(|node| node.hash(&[], hasher));
                hasher.update(b"}");
            }
            Kind::Array => {
                hasher.update(b"[");
                self.items().for_each(|item| item.hash(&[], hasher));
                hasher.update(b"]");
            }
            Kind::String => {
                let inner = self.spelling().map_or("", |(inner, _)| inner);
                let mut bytes = Vec::with_capacity(inner.len() + 2);
                bytes.push(b'"');
                for (piece, _) in pieces(inner) {
                    match piece {
                        Piece::Literal(literal) => bytes.extend_from_slice(literal.as_bytes()),
                        Piece::Escaped(c) => bytes.extend_from_slice(c.encode_utf8(&mut [0; 4]).as_bytes()),
                        Piece::LoneSurrogate(unit) => {
                            bytes.extend([0xFE].into_iter().chain(unit.to_be_bytes()))
                        }
                    }
                }
                bytes.push(0xFF);
                hasher.update(bytes);
            }
            Kind::Null | Kind::Bool | Kind::Number => {
                hasher.update(self.raw());
                hasher.update([0xFF]);
            }
        }
    }
}

impl std::fmt::Debug for Node<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(self.raw())
    }
}
