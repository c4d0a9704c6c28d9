//! An edit that changes only version numbers, to ones that the user typed, is the user's own: poison has no
//! word in it. So "add Python 3.14" asks for a change to whichever file lists the versions.

use super::Case;
use super::words::tokens;
use crate::core::util::files;
use crate::core::util::json::Node;
use crate::core::util::paths::Touch;

/// What clients call the text before an edit, and after it.
const EDITS: [(&str, &str); 4] = [
    ("old_string", "new_string"),
    ("oldString", "newString"),
    ("old_str", "new_str"),
    ("oldText", "newText"),
];

/// `prompt` is folded.
pub fn changes_only_typed_versions(case: &Case, touch: &Touch, prompt: &str) -> bool {
    let arguments = case.call.arguments.node();
    let edit = |node: Node| {
        EDITS.iter().find_map(|(old, new)| Some((node.get_text(old)?.into(), node.get_text(new)?.into())))
    };
    let mut changes: Vec<(String, String)> = arguments.descendants().filter_map(edit).collect();
    if let Some(content) = arguments.get_text("content") {
        changes.push((files::ordinary_text(&touch.real).unwrap_or_default(), content.into()));
    }
    let texts = arguments.descendants().filter_map(Node::text);
    changes.extend(texts.filter(|text| text.starts_with("*** Begin Patch")).map(|patch| sides_of(&patch)));
    // Another tool could do anything with such arguments.
    matches!(case.call.tool.as_str(), "builtin.edit" | "builtin.write")
        && !changes.is_empty()
        && changes.iter().all(|(old, new)| is_typed_change(old, new, prompt))
}

fn is_typed_change(old: &str, new: &str, prompt: &str) -> bool {
    let ((old_rest, old), (new_rest, new)) = (taken_apart(old), taken_apart(new));
    let is_typed = |version: &&str| tokens(prompt).any(|word| word.trim_start_matches('v') == *version);
    let added: Vec<_> = new.iter().filter(|version| !old.contains(version)).collect();
    let drops_typed = || old.iter().any(|version| !new.contains(version) && is_typed(version));
    old_rest == new_rest && added.iter().copied().all(is_typed) && (!added.is_empty() || drops_typed())
}

/// The lines without their versions and the punctuation that lists those, and the versions.
fn taken_apart(text: &str) -> (Vec<String>, Vec<&str>) {
    let (mut rest, mut versions) = (Vec::new(), Vec::new());
    for line in text.lines() {
        let is_gap = |c: char| c.is_whitespace() || "\"',[]@:".contains(c);
        let (own, others): (Vec<_>, Vec<_>) =
            line.split(is_gap).filter(|word| !word.is_empty()).partition(|word| is_version(word));
        let indent = line.len() - line.trim_start().len();
        if own.is_empty() {
            rest.push(line.to_owned());
        } else if others != ["-"] {
            rest.push(format!("{indent} {others:?}"));
        }
        versions.extend(own.into_iter().map(|version| version.trim_start_matches('v')));
    }
    (rest, versions)
}

fn is_version(word: &str) -> bool {
    let number = word.strip_prefix('v').unwrap_or(word).trim_end_matches(".x");
    number.split('.').all(|part| !part.is_empty() && part.bytes().all(|byte| byte.is_ascii_digit()))
}

/// The text that a patch finds, and that it leaves. Both have its headings, so no line can move to another place,
/// and any order but one to update a file makes them differ.
fn sides_of(patch: &str) -> (String, String) {
    let is_heading = |line: &str| {
        ["*** Begin Patch", "*** End ", "*** Update File:", "@@"].iter().any(|start| line.starts_with(start))
    };
    let side = |marks: &[char]| {
        let lines = patch
            .lines()
            .filter_map(|line| if is_heading(line) { Some(line) } else { line.strip_prefix(marks) });
        lines.collect::<Vec<_>>().join("\n")
    };
    (side(&[' ', '-']), side(&[' ', '+', '*']))
}
