//! Finds out whom a line was for when it cannot be parsed, so that one call fails and no other.
//! Some libraries write the id last, so the whole line is looked at, in constant memory.

use super::Id;
use crate::core::util::json::Json;

/// The longest top-level key or id that is kept.
const MAX_TOKEN: usize = 1024;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Role {
    /// Nothing marks it as JSON-RPC: a banner, say, or a log line.
    #[default]
    Noise,
    Response,
    Request,
}

#[derive(Debug, Default)]
pub struct Salvage {
    place: Place,
    depth: usize,
    key: Vec<u8>,
    token: Vec<u8>,
    id: Option<Id>,
    role: Role,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
enum Place {
    #[default]
    Before,
    Structure,
    String,
    Escape,
    NoObject,
}

impl Salvage {
    pub fn of(line: &[u8]) -> Self {
        let mut salvage = Self::default();
        salvage.feed(line);
        salvage
    }

    pub fn id(&self) -> Option<&Id> {
        self.id.as_ref()
    }

    pub fn role(&self) -> Role {
        self.role
    }

    pub(super) fn feed(&mut self, mut bytes: &[u8]) {
        while let Some((&byte, rest)) = bytes.split_first() {
            bytes = rest;
            self.place = self.step(byte);
            if self.place == Place::NoObject {
                return;
            }
            if self.place == Place::String && !self.keeps_token() {
                let plain = memchr::memchr2(b'"', b'\\', bytes).unwrap_or(bytes.len());
                bytes = bytes.split_at(plain).1;
            }
        }
    }

    fn step(&mut self, byte: u8) -> Place {
        match (self.place, byte) {
            (Place::Before, b' ' | b'\t' | b'\r') => return Place::Before,
            (Place::Before | Place::Structure, b'{') | (Place::Structure, b'[') => self.depth += 1,
            (Place::Before | Place::NoObject, _) => return Place::NoObject,
            (Place::Structure, b':') if self.depth == 1 => self.end_key(),
            (Place::Structure, b',') if self.depth == 1 => self.end_value(),
            (Place::Structure, b'}' | b']') if self.depth <= 1 => self.end_value(),
            (Place::Structure, b'}' | b']') => self.depth -= 1,
            (Place::Structure, b'"') | (Place::Escape, _) => return self.keep(byte, Place::String),
            (Place::Structure, _) | (Place::String, b'"') => return self.keep(byte, Place::Structure),
            (Place::String, b'\\') => return self.keep(byte, Place::Escape),
            (Place::String, _) => return self.keep(byte, Place::String),
        }
        Place::Structure
    }

    fn keeps_token(&self) -> bool {
        self.depth == 1 && self.token.len() < MAX_TOKEN
    }

    fn keep(&mut self, byte: u8, next: Place) -> Place {
        if self.keeps_token() {
            self.token.push(byte);
        }
        next
    }

    fn end_key(&mut self) {
        self.key = std::mem::take(&mut self.token);
        self.role = self.role.max(match self.key.trim_ascii().to_ascii_lowercase().as_slice() {
            br#""method""# => Role::Request,
            br#""result""# | br#""error""# | br#""jsonrpc""# => Role::Response,
            _ => Role::Noise,
        });
    }

    fn end_value(&mut self) {
        let (key, token) = (std::mem::take(&mut self.key), std::mem::take(&mut self.token));
        if self.id.is_none() && key.trim_ascii() == br#""id""# {
            let value = String::from_utf8(token).ok().and_then(|text| Json::parse(text).ok());
            self.id = value.and_then(|value| Id::of(value.node()));
        }
    }
}
