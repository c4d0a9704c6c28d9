//! Settings in JSON, with or without comments.

use std::borrow::Cow;

use jsonc_parser::ParseOptions;
use jsonc_parser::cst::{CstArray, CstInputValue, CstObject, CstRootNode};
use regex::{Captures, Regex};
use serde_json::{Map, Value};

use super::file::splice;
use crate::core::util::document::{Document, DocumentError};

/// A noncharacter that stands for the `\ud` of half a surrogate pair. It has as many bytes.
const HALF: &str = "\u{fdd0}";

/// Comments and trailing commas, which some clients take, and none of the other liberties.
fn options() -> ParseOptions {
    ParseOptions {
        allow_loose_object_property_names: false,
        allow_missing_commas: false,
        allow_single_quoted_strings: false,
        ..ParseOptions::default()
    }
}

/// JavaScript writes half a pair wherever it has cut an emoji in two, and the parser takes none.
fn without_halves(text: &str) -> Cow<'_, str> {
    let may_have_one = (text.contains(r"\ud") || text.contains(r"\uD")) && !text.contains(HALF);
    let escapes = r"(?i-u)\\ud[89ab][0-9a-f]{2}\\ud[c-f][0-9a-f]{2}|\\ud([89a-f][0-9a-f]{2})|\\\\";
    let Some(escapes) = may_have_one.then(|| Regex::new(escapes).ok()).flatten() else { return text.into() };
    escapes.replace_all(text, |escape: &Captures| match escape.get(1) {
        Some(digits) => format!("{HALF}{}", digits.as_str()),
        None => escape.get_match().as_str().to_owned(),
    })
}

pub fn read(document: &Document) -> Result<Value, DocumentError> {
    let value: Option<Value> =
        jsonc_parser::parse_to_serde_value(&without_halves(&document.text), &options())
            .map_err(|error| document.mistake_at(error.range().start, error.kind().to_string()))?;
    Ok(value.unwrap_or_else(|| Map::new().into()))
}

pub fn write(document: &Document, new: &Value) -> Result<String, DocumentError> {
    let old = read(document)?;
    if old == *new {
        return Ok(document.text.clone());
    }
    let text = without_halves(&document.text);
    let root = CstRootNode::parse(&text, &options())
        .map_err(|error| document.mistake_at(error.range().start, error.kind().to_string()))?;
    if let (Value::Object(old), Value::Object(new)) = (&old, new) {
        update_object(&root.object_value_or_set(), old, new);
    }
    Ok(if text == document.text { root.to_string() } else { root.to_string().replace(HALF, r"\ud") })
}

fn update_object(object: &CstObject, old: &Map<String, Value>, new: &Map<String, Value>) {
    old.keys()
        .filter(|key| !new.contains_key(*key))
        .filter_map(|key| object.get(key))
        .for_each(|gone| gone.remove());
    for (key, value) in new.iter().filter(|(key, value)| old.get(*key) != Some(value)) {
        // Of a repeated key, clients read the last.
        let Some(property) =
            object.properties().into_iter().rfind(|own| own.decoded_name().as_ref() == Some(key))
        else {
            object.append(key, input(value));
            continue;
        };
        match (old.get(key), value) {
            (Some(Value::Object(old)), Value::Object(new)) => {
                update_object(&property.object_value_or_set(), old, new)
            }
            (Some(Value::Array(old)), Value::Array(new)) => {
                update_array(&property.array_value_or_set(), old, new)
            }
            _ => property.set_value(input(value)),
        }
    }
}

fn update_array(array: &CstArray, old: &[Value], new: &[Value]) {
    let (gone, added) = splice(old, new);
    array.elements().into_iter().take(gone.end).skip(gone.start).for_each(|element| element.remove());
    for (offset, value) in added.iter().enumerate() {
        array.insert(gone.start + offset, input(value));
    }
}

fn input(value: &Value) -> CstInputValue {
    match value {
        Value::Null => CstInputValue::Null,
        Value::Bool(flag) => (*flag).into(),
        Value::Number(number) => CstInputValue::Number(number.to_string()),
        Value::String(text) => text.into(),
        Value::Array(items) => CstInputValue::Array(items.iter().map(input).collect()),
        Value::Object(members) => {
            CstInputValue::Object(members.iter().map(|(key, value)| (key.clone(), input(value))).collect())
        }
    }
}
