//! Changing one entry of a file that a person wrote, and leaving the rest as it is.

use serde_json::{Value, json};

use crate::core::util::document::Document;
use crate::core::util::files::{self, FileError};
use crate::hooks::settings::SettingsFile;

/// The text with a member set in the object that `within` leads to. None if the text is not JSON.
pub fn set_json(text: &str, within: &[&str], key: &str, value: &Value) -> Option<String> {
    serde_json::from_str::<Value>(text).ok()?;
    let mut file = SettingsFile::parse(Document { path: Default::default(), text: text.to_owned() }).ok()?;
    let mut place = &mut file.value;
    for key in within.iter().chain([&key]) {
        if !place.is_object() {
            *place = json!({});
        }
        place = place.as_object_mut()?.entry(*key).or_insert(Value::Null);
    }
    value.clone_into(place);
    file.text().ok()
}

/// The text, JSON or block YAML, with a top-level key set. The caller parses the result to check it.
pub fn set_top(text: &str, key: &str, value: &Value) -> String {
    set_json(text, &[], key, value).unwrap_or_else(|| {
        let mut is_old = false;
        let kept = text.split_inclusive('\n').filter(|line| {
            is_old = line.strip_prefix(key).is_some_and(|rest| rest.starts_with(':'))
                || is_old && line.starts_with(' ');
            !is_old && line.trim_end() != "..."
        });
        let (kept, line_end) = (kept.collect::<String>(), if text.contains("\r\n") { "\r\n" } else { "\n" });
        let break_before = if kept.ends_with('\n') { "" } else { line_end };
        format!("{kept}{break_before}{key}: {value}{line_end}")
    })
}

/// Replaces the file in one step, through any link to it, and keeps its permissions.
pub fn save(document: &Document) -> Result<(), FileError> {
    files::rewrite(&document.path, document.text.as_bytes())
}
