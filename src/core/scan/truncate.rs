//! The cap on the size of a result.

use super::screen::{BLOB, Found, Screened};
use super::{Oversize, ScanAction, ScanConfig, words};
use crate::core::util::json::{Edit, Node};

/// Strings this short (types, ids, media types) give a result its shape, and are never cut.
const NEVER_CUT: usize = 64;

/// Whether a member is an image, a sound or a file in base64, which is not text and cannot be cut.
pub(super) fn is_binary(name: &str, text: &str) -> bool {
    (name == "data" || name == BLOB) && text.bytes().all(|byte| words::is_base64_byte(byte) || byte == b'=')
}

/// Blocks a result with more text than the cap, or cuts its longest strings to one length that
/// fits. The scan came first, so a cut never leaves part of a secret unrecognised.
pub(super) fn apply_cap(config: &ScanConfig, content: Node, screened: &mut Screened) {
    let cap = config.max_result_bytes;
    if cap == 0 || content.raw().len() <= cap {
        return;
    }
    let mut lengths = Vec::new();
    for_each_text(content, |_, text| lengths.push(text.len()));
    let size: usize = lengths.iter().sum();
    if size <= cap {
        return;
    }
    let length = fitting_length(lengths, cap);
    let blocks = config.oversize == Oversize::Block || length < NEVER_CUT.min(cap);
    let action = if blocks { ScanAction::Block } else { ScanAction::Redact };
    screened.scanned.found.push(Found { rule: "size-cap".to_owned(), count: 1, action });
    if blocks {
        let reason =
            format!("the result has {size} bytes of text, past the cap of {cap}; ask for less at a time");
        screened.scanned.blocked.get_or_insert(reason);
        return;
    }
    for_each_text(content, |string, text| {
        if text.len() <= length {
            return;
        }
        let kept = text.floor_char_boundary(length);
        let notice = format!(
            "\\n[Lodestar cut {} bytes here: the result is past the cap of {cap}]",
            text.len() - kept
        );
        for span in string.spans_of(std::iter::once(kept..text.len())) {
            screened.record_edits.push(Edit { span: span.clone(), text: notice.clone() });
            screened.edits.push(Edit { span, text: notice.clone() });
        }
    });
    absorb_overlaps(&mut screened.edits);
    absorb_overlaps(&mut screened.record_edits);
}

/// Each string that counts towards the cap.
fn for_each_text(content: Node, mut visit: impl FnMut(Node, &str)) {
    content.for_each_string(&mut |leaf| {
        let name = leaf.key.and_then(Node::text).unwrap_or_default();
        let text = leaf.value.text().filter(|text| name != "type" && !is_binary(&name, text));
        text.iter().for_each(|text| visit(leaf.value, text));
    });
}

/// The greatest length such that the strings, each cut to it, fit in `room`.
fn fitting_length(mut lengths: Vec<usize>, mut room: usize) -> usize {
    lengths.sort_unstable();
    for (left, length) in (1..=lengths.len()).rev().zip(lengths) {
        if length > room / left {
            return room / left;
        }
        room -= length;
    }
    usize::MAX
}

/// Drops the masks in what is cut, and lets a mask that a cut runs through stand before the notice.
fn absorb_overlaps(edits: &mut Vec<Edit>) {
    edits.sort_by_key(|edit| (edit.span.start, std::cmp::Reverse(edit.span.end)));
    edits.dedup_by(|next, kept| {
        let overlaps = next.span.start < kept.span.end;
        if overlaps && next.span.end > kept.span.end {
            kept.span.end = next.span.end;
            kept.text.push_str(&next.text);
        }
        overlaps
    });
}
