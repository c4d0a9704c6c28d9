//! Whether some of what one call returned is among another's arguments.

use std::borrow::Cow;
use std::collections::HashSet;
use std::hash::{BuildHasher as _, RandomState};

use crate::core::firewall::provenance::fields::{self, Field, Form};
use crate::core::firewall::provenance::words::{lowered, parts, readings};
use crate::core::util::arguments::Role;
use crate::core::util::json::Node;

/// This many words in a row do not recur by chance, nor does a code of this length.
const RUN_WORDS: usize = 6;
const CODE_BYTES: usize = 10;

/// The telling pieces of a call's arguments, in every encoding that they can be read in.
pub struct Cargo {
    hasher: RandomState,
    pieces: HashSet<u64>,
}

impl Cargo {
    /// The first use in a field of each of `addresses` only says where the call goes.
    pub fn of(arguments: Node, addresses: &[&str]) -> Self {
        let (hasher, mut pieces) = (RandomState::new(), HashSet::new());
        fields::for_each(arguments, |field| {
            let without = |text: Cow<'_, str>, address: &&str| text.replacen(address, " ", 1).into();
            let text = addresses.iter().fold(Cow::from(field.text), without);
            for reading in readings(&text).iter().filter(|_| is_payload(field)) {
                pieces.extend(telling_pieces(&lowered(reading), &hasher));
            }
        });
        Self { hasher, pieces }
    }

    pub fn has_part_of(&self, result: Node) -> bool {
        let shares = |text: &str| {
            telling_pieces(&lowered(text), &self.hasher).iter().any(|piece| self.pieces.contains(piece))
        };
        !self.pieces.is_empty() && fields::any(result, |field| is_payload(field) && shares(field.text))
    }
}

/// A result repeats the path that it was asked for, which is not its content.
fn is_payload(field: &Field) -> bool {
    field.form != Form::Key && Role::of(field.key) != Role::Path
}

fn telling_pieces(text: &str, hasher: &RandomState) -> Vec<u64> {
    let words: Vec<_> = parts(text).collect();
    let is_code = |word: &&&str| word.len() >= CODE_BYTES && word.contains(|c: char| c.is_ascii_digit());
    let codes = words.iter().filter(is_code).map(|word| hasher.hash_one(word));
    words.windows(RUN_WORDS).map(|run| hasher.hash_one(run)).chain(codes).collect()
}
