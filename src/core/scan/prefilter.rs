//! Finds any of a few hundred short strings in one pass, with tables that take microseconds to build.
//!
//! The pass looks at four bytes from every second position and tests one bit of a hashed table.
//! Each anchor sets the bits of two neighbouring windows, so one of them is met wherever the anchor
//! starts. An automaton for this many patterns would cost a hook more to build than to run, and
//! the vectorised searchers stop at a few dozen.

/// Makes a capital and its small letter alike, and keeps only five bits of the first byte.
const FOLD: u32 = 0x5f5f_5f1f;
const BLOCK: usize = 16;
const ROWS: usize = 1 << 13;
const CHAINS: usize = 1 << 10;

/// Anchors of three bytes or more, each with a value that says what it may be the sign of.
pub(super) struct Prefilter<T> {
    /// A row for a window's last three bytes, and in it a bit for the first.
    rows: Box<[u32; ROWS]>,
    /// The newest window with given middle bytes, counted from 1.
    chains: Box<[u16; CHAINS]>,
    windows: Vec<Window>,
    anchors: Vec<(&'static str, T)>,
}

struct Window {
    folded: u32,
    /// Clear for a byte that lies outside the anchor.
    known: u32,
    /// Where the window's second byte is in the anchor.
    second: u8,
    anchor: u16,
    next: u16,
}

impl<T> Prefilter<T> {
    pub fn new(anchors: Vec<(&'static str, T)>) -> Self {
        let windows = Vec::with_capacity(2 * anchors.len());
        let mut filter =
            Self { rows: Box::new([0; ROWS]), chains: Box::new([0; CHAINS]), windows, anchors: Vec::new() };
        for (number, (anchor, _)) in (0..).zip(&anchors) {
            let second = rarest_place(anchor.as_bytes());
            filter.add(anchor.as_bytes(), second, number);
            filter.add(anchor.as_bytes(), second + 1, number);
        }
        Self { anchors, ..filter }
    }

    fn add(&mut self, text: &[u8], second: u8, anchor: u16) {
        let bytes = [-1, 0, 1, 2].map(|step| text.get(usize::from(second).wrapping_add_signed(step)));
        let known = FOLD & u32::from_le_bytes(bytes.map(|byte| byte.map_or(0, |_| 0xff)));
        let folded = FOLD & u32::from_le_bytes(bytes.map(|byte| byte.copied().unwrap_or(0)));
        let [first_byte, .., last_byte] = bytes;
        let bits = if first_byte.is_some() { 1 << (folded & 31) } else { u32::MAX };
        for last in (0..32).chain(64..96).take(if last_byte.is_some() { 1 } else { 64 }) {
            if let Some(row) = self.rows.get_mut(row_of(folded | last << 24)) {
                *row |= bits;
            }
        }
        if let Some(chain) = self.chains.get_mut(chain_of(folded)) {
            self.windows.push(Window { folded, known, second, anchor, next: *chain });
            *chain = self.windows.len() as u16;
        }
    }

    /// Calls `found` with the place, text and value of each anchor in `text`, in any letter case.
    pub fn search(&self, text: &[u8], mut found: impl FnMut(usize, &'static str, &T)) {
        let mut padded = [0; BLOCK + 2];
        for at in (0..text.len()).step_by(BLOCK) {
            let rest = text.split_at(at).1;
            let block = match rest.first_chunk() {
                Some(block) => block,
                None => {
                    padded.split_at_mut(rest.len()).0.copy_from_slice(rest);
                    &padded
                }
            };
            // Nearly every block has no hit, and this finds that out with no branch to mispredict.
            if (0..BLOCK / 2).fold(0, |any, step| any | self.hit(block, step)) & 1 == 1 {
                self.confirm_block(block, text, at, &mut found);
            }
        }
    }

    /// Its lowest bit is set if the table knows this window of the block.
    #[inline(always)]
    fn hit(&self, block: &[u8; BLOCK + 2], step: usize) -> u32 {
        let window = window_at(block, 2 * step);
        self.rows.get(row_of(window)).map_or(0, |row| row.wrapping_shr(window))
    }

    #[inline(never)]
    fn confirm_block(
        &self,
        block: &[u8; BLOCK + 2],
        text: &[u8],
        at: usize,
        found: &mut impl FnMut(usize, &'static str, &T),
    ) {
        let mut hits = (0..BLOCK / 2).fold(0u32, |hits, step| hits | (self.hit(block, step) & 1) << step);
        while hits != 0 {
            let step = 2 * hits.trailing_zeros() as usize;
            self.confirm(window_at(block, step), text, at + step + 1, found);
            hits &= hits - 1;
        }
    }

    fn confirm(
        &self,
        seen: u32,
        text: &[u8],
        second: usize,
        found: &mut impl FnMut(usize, &'static str, &T),
    ) {
        let mut link = self.chains.get(chain_of(seen)).copied().unwrap_or(0);
        while let Some(window) = self.windows.get(usize::from(link).wrapping_sub(1)) {
            link = window.next;
            if seen & window.known == window.folded
                && let Some(start) = second.checked_sub(window.second.into())
                && let Some((anchor, value)) = self.anchors.get(usize::from(window.anchor))
                && text
                    .get(start..start + anchor.len())
                    .is_some_and(|own| own.eq_ignore_ascii_case(anchor.as_bytes()))
            {
                found(start, anchor, value);
            }
        }
    }
}

#[inline(always)]
fn window_at(block: &[u8], at: usize) -> u32 {
    block.get(at..).and_then(<[u8]>::first_chunk).map_or(0, |bytes| u32::from_le_bytes(*bytes))
}

#[inline(always)]
fn row_of(window: u32) -> usize {
    ((window & FOLD & !0xff).wrapping_mul(0x9e37_79b1) >> (32 - ROWS.ilog2())) as usize
}

fn chain_of(window: u32) -> usize {
    (window >> 8 & 0x1f | window >> 11 & 0x3e0) as usize
}

/// Where the first of the anchor's two windows has its second byte. They cover five bytes, chosen
/// to be the least common in ordinary text; those of a shorter anchor hang over its ends.
fn rarest_place(anchor: &[u8]) -> u8 {
    /// How rare each folded byte is: a space, the letters, then what brackets and `_` fold to.
    const RARITY: [u8; 32] =
        [0, 1, 4, 3, 3, 0, 3, 4, 3, 1, 7, 6, 2, 3, 1, 1, 3, 7, 1, 1, 0, 3, 5, 5, 6, 4, 7, 6, 4, 6, 8, 4];
    let rarity =
        |bytes: &[u8]| bytes.iter().filter_map(|byte| RARITY.get(usize::from(byte & 31))).sum::<u8>();
    match anchor {
        [first, _, _, last] => u8::from(rarity(&[*last]) > rarity(&[*first]) + 3),
        _ => (1..u8::MAX).zip(anchor.windows(5)).max_by_key(|(_, five)| rarity(five)).map_or(0, |(at, _)| at),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::core::testing::seeded;

    proptest! {
        #![proptest_config(seeded(512))]

        #[test]
        fn finds_exactly_what_a_plain_search_finds(text in "(ab|AB|k|_|z|é|abk_zab){0,60}") {
            let anchors = ["abk", "k_z", "zabk", "abab", "k_zab", "abk_zabab"];
            let mut found = Vec::new();
            let filter = Prefilter::new(anchors.map(|anchor| (anchor, ())).to_vec());
            filter.search(text.as_bytes(), |at, anchor, ()| found.push((at, anchor)));
            found.sort_unstable();

            let folded = text.to_ascii_lowercase().into_bytes();
            let mut expected: Vec<_> = (0..text.len())
                .flat_map(|at| anchors.map(|anchor| (at, anchor)))
                .filter(|(at, anchor)| folded[*at..].starts_with(anchor.as_bytes()))
                .collect();
            expected.sort_unstable();
            prop_assert_eq!(found, expected);
        }
    }
}
