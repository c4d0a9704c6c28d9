//! Reading a parsed value, and writing it out again with edits.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::Arc;

use super::string::{Piece, pieces, unescape};
use super::{Doc, Edit, Escapes, Json, Slot};

/// A borrowed view of one value.
#[derive(Clone, Copy)]
pub struct Node<'a> {
    doc: &'a Arc<Doc>,
    place: Place,
    slot: Slot,
}

/// Where a value is, in the index and in the text.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Place {
    pub slot: u32,
    pub start: u32,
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
    #[inline]
    pub(super) fn new(doc: &'a Arc<Doc>, place: Place) -> Self {
        Self { doc, place, slot: doc.slots.get(place.slot) }
    }

    pub(super) fn place(self) -> Place {
        self.place
    }

    /// Another value of the same text.
    pub(super) fn at(self, place: Place) -> Self {
        Self::new(self.doc, place)
    }

    /// The value or key that is written next after all of this one.
    pub(super) fn following(self) -> Self {
        self.first_from(self.after())
    }

    #[inline]
    fn after(self) -> Place {
        Place { slot: self.place.slot + self.slot.inside + 1, start: self.place.start + self.slot.length }
    }

    #[inline]
    fn within(self) -> Place {
        Place { slot: self.place.slot + 1, start: self.place.start + 1 }
    }

    /// The value in a slot, given the end of what stands before it.
    #[inline]
    fn first_from(self, Place { slot, start }: Place) -> Self {
        let (bytes, mut start) = (self.doc.text.as_bytes(), start as usize);
        while let Some(b',' | b':' | b']' | b'}' | ..=b' ') = bytes.get(start) {
            start += 1;
        }
        self.at(Place { slot, start: start as u32 })
    }

    pub fn to_json(self) -> Json {
        Json { doc: Arc::clone(self.doc), place: self.place }
    }

    /// Where the value stands in the text that was parsed.
    pub fn span(self) -> Range<usize> {
        self.place.start as usize..self.place.start as usize + self.slot.length as usize
    }

    /// How many values and keys are inside it, at any depth.
    pub fn values_inside(self) -> usize {
        self.slot.inside as usize
    }

    /// Whether it is a string, or has one inside it, if only as a key.
    pub fn has_string(self) -> bool {
        self.slot.has_string
    }

    /// The value as it was spelt.
    pub fn raw(self) -> &'a str {
        self.doc.text.get(self.span()).unwrap_or_default()
    }

    pub fn kind(self) -> Kind {
        match self.doc.text.as_bytes().get(self.place.start as usize) {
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
        let (mut next, end) = (self.within(), if self.kind() == of { self.after().slot } else { 0 });
        std::iter::from_fn(move || {
            let child = (next.slot < end).then(|| self.first_from(next))?;
            next = child.after();
            Some(child)
        })
    }

    /// This value and every key and value inside it, in the order written. A list with no string in it
    /// is not opened.
    pub fn descendants(self) -> impl Iterator<Item = Self> {
        let (mut next, end) = (self.place, self.after().slot);
        std::iter::from_fn(move || {
            let node = (next.slot < end).then(|| self.first_from(next))?;
            next = if node.slot.inside > 0 && node.has_string() { node.within() } else { node.after() };
            Some(node)
        })
    }

    /// Each member named `key`, at any depth. The key has only ASCII letters and `_`.
    pub fn all_named(self, key: &str) -> impl Iterator<Item = Self> {
        let has = |part: &str| memchr::memmem::find(self.raw().as_bytes(), part.as_bytes()).is_some();
        // Where values are small, searching the text costs less than visiting them.
        let is_dense = self.slot.inside > 64 + self.slot.length / 256;
        let is_absent = is_dense && ![key, r"\u004", r"\u005", r"\u006", r"\u007"].into_iter().any(has);
        self.descendants().take_while(move |_| !is_absent).filter_map(move |node| node.get(key))
    }

    /// Calls `visit` on every scalar inside this value, in the order written.
    pub fn for_each_leaf(self, visit: &mut impl FnMut(Leaf<'a>)) {
        self.leaves_under(None, false, visit);
    }

    /// The same, for the strings alone.
    pub fn for_each_string(self, visit: &mut impl FnMut(Leaf<'a>)) {
        self.leaves_under(None, true, visit);
    }

    fn leaves_under(self, key: Option<Self>, only_strings: bool, visit: &mut impl FnMut(Leaf<'a>)) {
        match self.kind() {
            _ if only_strings && !self.has_string() => {}
            Kind::Object => {
                self.members().for_each(|(key, value)| value.leaves_under(Some(key), only_strings, visit));
            }
            Kind::Array => self.items().for_each(|item| item.leaves_under(key, only_strings, visit)),
            Kind::Null | Kind::Bool | Kind::Number | Kind::String => visit(Leaf { key, value: self }),
        }
    }

    /// Where stretches of a string's [text](Self::text) stand in the parsed text. `ranges` must be
    /// in order and must not overlap.
    pub fn spans_of(self, ranges: impl IntoIterator<Item = Range<usize>>) -> Vec<Range<usize>> {
        let mut pieces = pieces(self.spelling().map_or("", |(inner, _)| inner)).peekable();
        let (mut read, mut spelt) = (0, self.place.start as usize + 1);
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
        break_line(out, depth.filter(|_| self.slot.inside > 0));
        out.push(close);
    }
}

impl std::fmt::Debug for Node<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(self.raw())
    }
}
