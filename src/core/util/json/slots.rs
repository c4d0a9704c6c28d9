//! The index of a parsed text: four bytes for each value or key, in the order written.
//!
//! A value takes two bytes of text at least, so the index is at most twice the text, whatever its shape.
//! A slot does not say where its value starts: that is just past the punctuation after the one before.

use super::Escapes;

/// Marks a slot whose other bits are a place in the list of wide ones.
const WIDE: u32 = 1 << 31;
const LENGTH_BITS: u32 = 14;
/// Enough for the values in any text whose length fits.
const INSIDE_BITS: u32 = LENGTH_BITS - 1;
const ESCAPES_AT: u32 = LENGTH_BITS + INSIDE_BITS;
const HAS_STRING: u32 = 1 << (ESCAPES_AT + 2);

/// One value or key.
#[derive(Clone, Copy)]
pub(super) struct Slot {
    /// Of its spelling.
    pub length: u32,
    /// How many values and keys are inside it. Their slots follow its own.
    pub inside: u32,
    pub escapes: Escapes,
    /// Whether it is a string, or has one inside it, if only as a key.
    pub has_string: bool,
}

impl Slot {
    /// For a number, a literal or an empty container.
    pub const fn plain(length: usize) -> Self {
        Self { length: length as u32, inside: 0, escapes: Escapes::None, has_string: false }
    }
}

pub(super) struct Slots {
    packed: Vec<u32>,
    wide: Vec<Slot>,
}

impl Slots {
    pub fn new() -> Self {
        Self { packed: Vec::with_capacity(64), wide: Vec::new() }
    }

    pub fn len(&self) -> u32 {
        self.packed.len() as u32
    }

    #[inline]
    pub fn push(&mut self, slot: Slot) {
        let packed = self.pack(slot);
        self.packed.push(packed);
    }

    #[inline]
    pub fn set(&mut self, at: u32, slot: Slot) {
        let packed = self.pack(slot);
        if let Some(own) = self.packed.get_mut(at as usize) {
            *own = packed;
        }
    }

    #[inline]
    pub fn get(&self, at: u32) -> Slot {
        let packed = self.packed.get(at as usize).copied().unwrap_or(0);
        if packed & WIDE != 0 {
            return self.wide.get((packed & !WIDE) as usize).copied().unwrap_or(Slot::plain(0));
        }
        Slot {
            length: packed & ((1 << LENGTH_BITS) - 1),
            inside: packed >> LENGTH_BITS & ((1 << INSIDE_BITS) - 1),
            escapes: match packed >> ESCAPES_AT & 3 {
                0 => Escapes::None,
                1 => Escapes::Simple,
                _ => Escapes::Any,
            },
            has_string: packed & HAS_STRING != 0,
        }
    }

    #[inline]
    fn pack(&mut self, slot: Slot) -> u32 {
        if slot.length >> LENGTH_BITS != 0 {
            self.wide.push(slot);
            return WIDE | (self.wide.len() as u32 - 1);
        }
        let flags = (slot.escapes as u32) << ESCAPES_AT | if slot.has_string { HAS_STRING } else { 0 };
        slot.length | slot.inside << LENGTH_BITS | flags
    }
}
