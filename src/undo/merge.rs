//! Taking one change out of a text while later ones stay.

use std::ops::Range;
use std::time::{Duration, Instant};

use similar::{Algorithm, DiffTag, capture_diff_slices_deadline};

/// Past this a diff is coarser, which can only turn a merge into a conflict.
const PATIENCE: Duration = Duration::from_secs(5);

/// Lines of the base, and what one side has in their place.
type Edit<'a> = (Range<usize>, Vec<&'a [u8]>);

/// The text with the changes that both sides made to `base`. `None` if they overlap, or it is not text.
/// Unlike git's merge, this takes changes to lines that only stand next to each other.
pub fn merge(base: &[u8], one: &[u8], other: &[u8]) -> Option<Vec<u8>> {
    if [base, one, other].iter().any(|text| memchr::memchr(0, text).is_some()) {
        return None;
    }
    let base = lines(base);
    let mut edits = [edits(&base, one), edits(&base, other)].concat();
    edits.sort_by_key(|(range, _)| (range.start, range.end));
    edits.dedup();
    let (mut merged, mut last) = (Vec::new(), None::<&Range<usize>>);
    for (range, new) in &edits {
        // Nothing says which of two insertions at one place goes first.
        if last == Some(range) {
            return None;
        }
        merged.extend(base.get(last.map_or(0, |last| last.end)..range.start)?.iter().chain(new).copied());
        last = Some(range);
    }
    merged.extend(base.get(last.map_or(0, |last| last.end)..)?);
    merged.iter().rev().skip(1).all(|line| line.ends_with(b"\n")).then(|| merged.concat())
}

fn lines(text: &[u8]) -> Vec<&[u8]> {
    text.split_inclusive(|byte| *byte == b'\n').collect()
}

fn edits<'a>(base: &[&'a [u8]], side: &'a [u8]) -> Vec<Edit<'a>> {
    let (side, mut edits, mut at) = (lines(side), Vec::<Edit>::new(), 0);
    for step in capture_diff_slices_deadline(Algorithm::Myers, base, &side, Some(Instant::now() + PATIENCE)) {
        let (range, new) = (at..at + step.old_range().len(), side.get(step.new_range()).unwrap_or_default());
        at = range.end;
        match edits.last_mut() {
            _ if step.tag() == DiffTag::Equal => {}
            Some((last, lines)) if last.end == range.start => {
                last.end = range.end;
                lines.extend(new);
            }
            _ => edits.push((range, new.to_vec())),
        }
    }
    edits
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::core::testing::seeded;

    #[test]
    fn changes_to_one_line_or_at_one_place_conflict() {
        assert_eq!(merge(b"a\nb\n", b"A\nb\n", b"1\nb\n"), None);
        assert_eq!(merge(b"a\nb\n", b"a\n1\nb\n", b"a\n2\nb\n"), None);
        assert_eq!(merge(b"a\nb\n", b"a\nB", b"a\nb\nc\n"), None);
        assert_eq!(merge(b"a\nb\n\0", b"A\nb\n\0", b"a\nB\n\0"), None);
        assert_eq!(merge(b"a\r\nb\xff\r\n", b"A\r\nb\xff\r\n", b"a\r\n").unwrap(), b"A\r\n");
        assert_eq!(merge(b"a\nb\n", b"a\n", b"a\nb\nc\n").unwrap(), b"a\nc\n");
    }

    proptest! {
        #![proptest_config(seeded(128))]

        /// Each line is left alone, or changed by one side.
        #[test]
        fn changes_to_different_lines_all_stay(sides in prop::collection::vec(0..3_u8, 0..30)) {
            let text = |changed: &[u8]| {
                let line = |(at, side)| format!("{at}{}\n", if changed.contains(side) { "!" } else { "" });
                sides.iter().enumerate().map(line).collect::<String>().into_bytes()
            };
            prop_assert_eq!(merge(&text(&[]), &text(&[1]), &text(&[2])), Some(text(&[1, 2])));
        }
    }
}
