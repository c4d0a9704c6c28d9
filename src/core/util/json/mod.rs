//! JSON as it crossed the wire.
//!
//! A parsed message keeps its own bytes and an index into them, so whatever is passed on arrives
//! as it was sent: big integers, lone surrogates, key order and unknown fields included. The gate
//! and the tool must read the same arguments, so anything that two parsers could read differently
//! (a repeated key, an unknown escape) is refused.

mod abridge;
mod digest;
mod node;
mod parse;
mod slots;
mod string;
#[cfg(test)]
mod tests;

use std::ops::Range;
use std::sync::Arc;

pub use abridge::abridge;
use node::Place;
pub use node::{Kind, Leaf, Node};
pub use parse::{Fault, ParseError};
use slots::{Slot, Slots};
pub use string::{quote, unescape};

/// The largest message that any door accepts.
pub const MAX_BYTES: usize = 64 << 20;
/// The deepest nesting that any door accepts.
pub const MAX_DEPTH: usize = 128;

/// An owned JSON value. Cloning it, or taking a part of it, copies no text.
#[derive(Clone)]
pub struct Json {
    doc: Arc<Doc>,
    place: Place,
}

struct Doc {
    text: String,
    slots: Slots,
}

/// How far the spelling of a string is from its text.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Escapes {
    /// The spelling is the text.
    None,
    /// Only quotes, backslashes and control characters are escaped: every word is in plain sight.
    Simple,
    /// `\u` or `\/` occurs, so any character may be hidden.
    Any,
}

impl Json {
    /// Parses one value, refusing repeated keys.
    pub fn parse(text: impl Into<String>) -> Result<Self, ParseError> {
        match Self::parse_tolerant(text)? {
            (json, None) => Ok(json),
            (_, Some(repeated)) => Err(repeated),
        }
    }

    /// Like [`Json::parse`], but a repeated key is returned beside the value, so that the sender
    /// can still be answered by id.
    pub fn parse_tolerant(text: impl Into<String>) -> Result<(Self, Option<ParseError>), ParseError> {
        let text = text.into();
        let (slots, repeated) = parse::index(&text, usize::MAX)?;
        Ok((Self::whole(text, slots), repeated))
    }

    /// Like [`Json::parse`], for one message or a batch of up to `most`. Text that is refused is handed
    /// back, so that its sender can be found.
    pub fn parse_messages(text: String, most: usize) -> Result<Self, (ParseError, String)> {
        match parse::index(&text, most) {
            Ok((slots, None)) => Ok(Self::whole(text, slots)),
            Ok((_, Some(error))) | Err(error) => Err((error, text)),
        }
    }

    /// The JSON form of a value that this program built.
    pub fn of(value: &impl serde::Serialize) -> Result<Self, ParseError> {
        let text = serde_json::to_string(value).map_err(|_| ParseError::at(0, Fault::Unrepresentable))?;
        Self::parse(text)
    }

    pub fn node(&self) -> Node<'_> {
        Node::new(&self.doc, self.place)
    }

    pub fn raw(&self) -> &str {
        self.node().raw()
    }

    fn whole(text: String, slots: Slots) -> Self {
        let place = Place { slot: 0, start: (text.len() - text.trim_ascii_start().len()) as u32 };
        Self { doc: Arc::new(Doc { text, slots }), place }
    }
}

/// The empty object.
impl Default for Json {
    fn default() -> Self {
        let mut slots = Slots::new();
        slots.push(Slot::plain(2));
        Self::whole("{}".to_owned(), slots)
    }
}

impl std::fmt::Debug for Json {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(self.raw())
    }
}

/// Writes the value as it was spelt, less the white space between tokens. For `serde_json` only.
impl serde::Serialize for Json {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let compact = self.node().compact();
        let raw: &serde_json::value::RawValue =
            serde_json::from_str(&compact).map_err(serde::ser::Error::custom)?;
        raw.serialize(serializer)
    }
}

impl<'de> serde::Deserialize<'de> for Json {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let raw = Box::<serde_json::value::RawValue>::deserialize(deserializer)?;
        let (json, _) = Self::parse_tolerant(Box::<str>::from(raw)).map_err(serde::de::Error::custom)?;
        Ok(json)
    }
}

/// New text for a stretch of a message, placed by [`Node::span`] or [`Node::spans_of`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Edit {
    pub span: Range<usize>,
    pub text: String,
}
