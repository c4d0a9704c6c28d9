//! What a held write would change, as a diff. It is shown beside the arguments, never in their place.

use std::path::Path;

use crate::core::scan::Scanner;
use crate::core::util::document::Document;
use crate::core::util::json::Node;

const PATH_KEYS: [&str; 3] = ["path", "file_path", "filePath"];
const OLD_KEYS: [&str; 5] = ["old_string", "oldString", "oldText", "old_text", "old_str"];
const NEW_KEYS: [&str; 5] = ["new_string", "newString", "newText", "new_text", "new_str"];

pub struct Change {
    pub file: String,
    pub old: String,
    pub new: String,
}

/// The replacements that `arguments` spell out, or else their content set against the file as it
/// now is. Relative paths start at `cwd`.
pub fn changes(arguments: Node, cwd: &Path) -> Vec<Change> {
    let Some(file) = text_under(arguments, &PATH_KEYS) else { return Vec::new() };
    let replacement = |edit| {
        Some(Change {
            file: file.clone(),
            old: text_under(edit, &OLD_KEYS)?,
            new: text_under(edit, &NEW_KEYS)?,
        })
    };
    let replacements = arguments.descendants().filter_map(replacement);
    let overwrite = text_under(arguments, &["content"]).map(|new| Change {
        old: present_text(&cwd.join(&file)),
        file: file.clone(),
        new,
    });
    replacements.chain(overwrite).collect()
}

fn text_under(object: Node, keys: &[&str]) -> Option<String> {
    keys.iter().find_map(|key| object.get_text(key)).map(String::from)
}

/// The agent chose the path, so secrets in the file are masked, and only a plain file is opened.
fn present_text(path: &Path) -> String {
    let document = path.is_file().then(|| Document::read(path).ok()).flatten();
    let scanner = Scanner::shipped();
    document.map(|document| scanner.redact_text(&document.text).into_owned()).unwrap_or_default()
}
