//! The few changes that the proxy makes to a message, as edits of its text.

use crate::core::util::json::{Edit, Json, Kind, Node, ParseError, quote};

pub fn replace(value: Node, text: impl Into<String>) -> Edit {
    Edit { span: value.span(), text: text.into() }
}

/// Removes the members of `object` whose keys are `unwanted`, with their commas.
pub fn remove_members(object: Node, unwanted: impl Fn(Node) -> bool) -> Vec<Edit> {
    let mut members = object.members().peekable();
    let (mut edits, mut any_kept, mut previous_end) = (Vec::new(), false, 0);
    while let Some((key, value)) = members.next() {
        let end = value.span().end;
        if !unwanted(key) {
            any_kept = true;
        } else if any_kept {
            edits.push(Edit { span: previous_end..end, text: String::new() });
        } else {
            let next = members.peek().map_or(end, |(key, _)| key.span().start);
            edits.push(Edit { span: key.span().start..next, text: String::new() });
        }
        previous_end = end;
    }
    edits
}

/// Both sets of edits in order. One that lies inside another has nothing left to change.
pub fn merged(mut edits: Vec<Edit>, more: impl IntoIterator<Item = Edit>) -> Vec<Edit> {
    edits.extend(more);
    edits.sort_by_key(|edit| (edit.span.start, std::cmp::Reverse(edit.span.end)));
    edits.dedup_by(|later, earlier| later.span.start < earlier.span.end);
    edits
}

/// Removes the `unwanted` members of `object`, and gives it those of `set`, whose values are JSON.
pub fn rewrite(object: Node, unwanted: impl Fn(Node) -> bool, set: &[(&str, impl AsRef<str>)]) -> Vec<Edit> {
    let goes = |key: Node| unwanted(key) || set.iter().any(|(name, _)| key.is(name));
    let mut edits = remove_members(object, goes);
    if object.kind() == Kind::Object && !set.is_empty() {
        let mut text = String::new();
        let mut has_any = object.members().any(|(key, _)| !goes(key));
        for (name, value) in set {
            let comma = if std::mem::replace(&mut has_any, true) { "," } else { "" };
            text.extend([comma, &quote(name), ":", value.as_ref()]);
        }
        let end = object.span().end - 1;
        edits.push(Edit { span: end..end, text });
    }
    edits
}

/// `value` with `edits` made, to be read again.
pub fn applied(value: Node, edits: &[Edit]) -> Result<Json, ParseError> {
    if edits.is_empty() {
        return Ok(value.to_json());
    }
    Json::parse_tolerant(value.edited(edits)).map(|(json, _)| json)
}
