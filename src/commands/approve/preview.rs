//! What a held write would change, as a diff. It is shown beside the arguments, never in their place.

use std::borrow::Cow;
use std::path::Path;

use crate::core::gate::protect::revise;
use crate::core::scan::Scanner;
use crate::core::util::document::Document;
use crate::core::util::json::Node;

const PATH_KEYS: [&str; 3] = ["path", "file_path", "filePath"];
const OLD_KEYS: [&str; 6] = ["old_content", "old_string", "oldString", "oldText", "old_text", "old_str"];
const NEW_KEYS: [&str; 6] = ["new_string", "newString", "newText", "new_text", "new_str", "content"];

pub struct Change {
    pub file: String,
    pub old: String,
    pub new: String,
}

/// Each file as it now is and as the call would leave it, or else what its arguments spell out. Relative
/// paths start at `cwd`.
pub fn changes(tool: &str, arguments: Node, cwd: &Path) -> Vec<Change> {
    let revised = |file: Cow<str>| {
        let old = present_text(&cwd.join(&*file));
        Some(Change { new: revise(tool, arguments, &file, &old).ok()?, file: file.into_owned(), old })
    };
    let files = arguments.get("path").into_iter().flat_map(Node::descendants).filter_map(Node::text);
    let whole: Vec<_> = files.filter_map(revised).collect();
    if whole.is_empty() { spelt_out(arguments, cwd) } else { whole }
}

fn spelt_out(arguments: Node, cwd: &Path) -> Vec<Change> {
    let Some(file) = text_under(arguments, &PATH_KEYS) else { return Vec::new() };
    let replacement = |edit| {
        Some(Change {
            file: file.clone(),
            old: text_under(edit, &OLD_KEYS)?,
            new: text_under(edit, &NEW_KEYS)?,
        })
    };
    let replacements = arguments.descendants().filter_map(replacement);
    let overwrite = text_under(arguments, &["content"])
        .filter(|_| text_under(arguments, &OLD_KEYS).is_none())
        .map(|new| Change { old: present_text(&cwd.join(&file)), file: file.clone(), new });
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
