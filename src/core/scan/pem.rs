//! Private keys in PEM, OpenSSH and PGP armour, whole or cut off at either end.

use std::ops::Range;

use memchr::memmem;

use super::words::is_base64_byte;

pub(super) const RULE: &str = "private-key";

/// Where the label of the armour's first or last line ends. A form spells a space as `+`.
pub(super) const ANCHORS: [&str; 3] = ["PRIVATE KEY-----", "PRIVATE+KEY-----", "BLOCK-----"];

/// A run of base64 this long is a line of the key. A program that only names the armour has none.
pub(super) const KEY_LINE: usize = 40;
/// Headers, line numbers, quotes and indentation may stand between lines.
const WIDEST_GAP: usize = 160;

/// The key that the armour line with `anchor` opens or closes, armour included.
pub(super) fn key_at(text: &[u8], anchor: Range<usize>) -> Option<Range<usize>> {
    let near = anchor.start.saturating_sub(32);
    let line = near + memmem::rfind(text.get(near..anchor.start)?, b"-----")?;
    memmem::find(text.get(line..anchor.end)?, b"PRIVATE")?;
    if text.get(line..)?.starts_with(b"-----BEGIN") {
        let end = anchor.end + body_length(text.get(anchor.end..)?.iter())?;
        let rest = text.get(end..)?;
        let closing = memmem::find(rest.get(..WIDEST_GAP).unwrap_or(rest), b"-----END").and_then(|at| {
            let label = rest.get(at + 5..)?;
            Some(at + 10 + memmem::find(label.get(..48).unwrap_or(label), b"-----")?)
        });
        Some(line..end + closing.unwrap_or(0))
    } else {
        let mut start = line - body_length(text.get(..line)?.iter().rev())?;
        // The `n` of a spelt line break is not part of the key.
        start += usize::from(text.get(start.wrapping_sub(1)) == Some(&b'\\'));
        Some(start..anchor.end)
    }
}

/// How far the lines of a key reach into `bytes`, if any is there before the next armour line.
fn body_length<'a>(bytes: impl Iterator<Item = &'a u8>) -> Option<usize> {
    let (mut end, mut run, mut dashes) = (None, 0, 0);
    for (at, &byte) in bytes.enumerate() {
        run = if is_base64_byte(byte) || byte == b'=' { run + 1 } else { 0 };
        dashes = if byte == b'-' { dashes + 1 } else { 0 };
        if run >= KEY_LINE {
            end = Some(at + 1);
        } else if dashes == 5 || at - run.min(at) > end.unwrap_or(0) + WIDEST_GAP {
            break;
        }
    }
    end
}
