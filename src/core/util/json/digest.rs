//! The hash of what a value means, however it is spelt.

use sha2::{Digest as _, Sha256};

use super::string::{Piece, pieces};
use super::{Escapes, Kind, Node};
use crate::core::util::digest::Digest;

/// Ends each scalar, so that no two values feed the same bytes. UTF-8 never uses it.
const END: u8 = 0xFF;
/// Most values are a few bytes, which are gathered before they are hashed.
const GATHERED: usize = 16 << 10;

impl Node<'_> {
    /// A hash of the value that ignores key order, white space and how strings are escaped, and
    /// nothing else: numbers count digit for digit, and lone surrogates stay distinct.
    pub fn digest(self) -> Digest {
        self.digest_without(&[])
    }

    /// The [digest](Self::digest) of an object less some of its own keys.
    pub fn digest_without(self, keys: &[&str]) -> Digest {
        let mut feed = Feed { hasher: Sha256::new(), bytes: Vec::with_capacity(256) };
        feed.value(self, keys);
        Digest::from(feed.hasher.chain_update(feed.bytes))
    }
}

struct Feed {
    hasher: Sha256,
    bytes: Vec<u8>,
}

impl Feed {
    fn value(&mut self, value: Node, skipped: &[&str]) {
        match value.kind() {
            _ if !value.has_string() => self.stringless(value.raw()),
            Kind::Object => {
                let kept = value.members().filter(|(key, _)| !skipped.iter().any(|name| key.is(name)));
                let mut keys: Vec<_> = kept.map(|(key, _)| (opening(key), key.place())).collect();
                let text = |place| value.at(place).text();
                keys.sort_unstable_by(|a, b| {
                    a.0.cmp(&b.0).then_with(|| (text(a.1), a.1).cmp(&(text(b.1), b.1)))
                });
                self.bytes.push(b'{');
                for key in keys.into_iter().map(|(_, place)| value.at(place)) {
                    self.string(key);
                    self.value(key.following(), &[]);
                }
                self.bytes.push(b'}');
            }
            Kind::Array => {
                self.bytes.push(b'[');
                value.items().for_each(|item| self.value(item, &[]));
                self.bytes.push(b']');
            }
            Kind::String | Kind::Null | Kind::Bool | Kind::Number => self.string(value),
        }
    }

    fn string(&mut self, string: Node) {
        let (inner, escapes) = string.spelling().unwrap_or(("", Escapes::None));
        self.bytes.push(b'"');
        if escapes == Escapes::None {
            self.put(inner.as_bytes());
        } else {
            for (piece, _) in pieces(inner) {
                match piece {
                    Piece::Literal(literal) => self.put(literal.as_bytes()),
                    Piece::Escaped(c) if c.is_ascii() => self.bytes.push(c as u8),
                    Piece::Escaped(c) => self.put(c.encode_utf8(&mut [0; 4]).as_bytes()),
                    Piece::LoneSurrogate(unit) => self.put(&[0xFE, (unit >> 8) as u8, unit as u8]),
                }
            }
        }
        self.bytes.push(END);
    }

    /// With no key to sort and nothing to unescape, the spelling is the meaning.
    fn stringless(&mut self, spelling: &str) {
        let mut in_scalar = false;
        for part in spelling.as_bytes().chunks(GATHERED) {
            for &byte in part {
                let is_bracket = matches!(byte, b'[' | b']' | b'{' | b'}');
                let is_gap = byte == b',' || byte <= b' ';
                if std::mem::replace(&mut in_scalar, !is_bracket && !is_gap) && !in_scalar {
                    self.bytes.push(END);
                }
                if !is_gap {
                    self.bytes.push(byte);
                }
            }
            self.put(&[]);
        }
        self.bytes.extend(in_scalar.then_some(END));
    }

    #[inline]
    fn put(&mut self, more: &[u8]) {
        if self.bytes.len() + more.len() < GATHERED {
            return self.bytes.extend_from_slice(more);
        }
        self.hasher.update(&self.bytes);
        self.hasher.update(more);
        self.bytes.clear();
    }
}

/// The first bytes of a key, as a number that sorts as they do.
fn opening(key: Node) -> u64 {
    let bytes = key.text().unwrap_or_default();
    (0..8).fold(0, |number, at| number << 8 | u64::from(bytes.as_bytes().get(at).copied().unwrap_or(0)))
}
