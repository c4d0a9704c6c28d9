//! Changing one entry of a file that a person wrote, and leaving the rest as it is.

use std::fs;

use jsonc_parser::cst::{CstInputValue, CstRootNode};
use serde_json::Value;

use crate::core::document::Document;
use crate::core::files::{self, At as _, FileError};
use crate::core::paths;

/// The text with a member set in the object that `within` leads to. None if the text is not JSON.
pub fn set_json(text: &str, within: &[&str], key: &str, value: &Value) -> Option<String> {
    serde_json::from_str::<Value>(text).ok()?;
    let root = CstRootNode::parse(text, &Default::default()).ok()?;
    let object = within.iter().fold(root.object_value()?, |object, key| object.object_value_or_set(key));
    match object.get(key) {
        Some(member) => member.set_value(input(value)),
        None => drop(object.append(key, input(value))),
    }
    Some(root.to_string())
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
    let path = paths::real(&document.path);
    let before = fs::metadata(&path).ok();
    files::replace(&path, document.text.as_bytes())?;
    before.map_or(Ok(()), |before| fs::set_permissions(&path, before.permissions()).at("write", &path))
}

fn input(value: &Value) -> CstInputValue {
    match value {
        Value::Null => CstInputValue::Null,
        Value::Bool(flag) => CstInputValue::Bool(*flag),
        Value::Number(number) => CstInputValue::Number(number.to_string()),
        Value::String(text) => CstInputValue::String(text.clone()),
        Value::Array(items) => CstInputValue::Array(items.iter().map(input).collect()),
        Value::Object(members) => {
            CstInputValue::Object(members.iter().map(|(key, value)| (key.clone(), input(value))).collect())
        }
    }
}
