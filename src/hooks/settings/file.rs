//! A settings file as a value. Changes are made to the value, and then carried into the text with
//! as few edits as they need, so that comments, order and unknown keys stay.

use std::path::Path;

use serde_json::Value;

use super::{jsonc, toml};
use crate::core::util::document::{Document, DocumentError};
use crate::core::util::json;

pub struct SettingsFile {
    document: Document,
    /// Always an object.
    pub value: Value,
}

impl SettingsFile {
    /// A missing file has no settings.
    pub fn read(path: &Path) -> Result<Self, DocumentError> {
        Self::parse(read_text(path)?)
    }

    pub fn parse(document: Document) -> Result<Self, DocumentError> {
        let value = if is_toml(&document) { toml::read(&document)? } else { jsonc::read(&document)? };
        if !value.is_object() {
            return Err(document.mistake_at(0, "settings must be an object, between `{` and `}`"));
        }
        Ok(Self { document, value })
    }

    /// The file's text with [`Self::value`] in it.
    pub fn text(&self) -> Result<String, DocumentError> {
        let write = if is_toml(&self.document) { toml::write } else { jsonc::write };
        write(&self.document, &self.value)
    }
}

/// A missing file is empty. Clients keep their history beside their settings, so the limit is a message's.
pub fn read_text(path: &Path) -> Result<Document, DocumentError> {
    match Document::read_up_to(path, json::MAX_BYTES as u64) {
        Err(DocumentError::Missing(path)) => Ok(Document { path, text: String::new() }),
        document => document,
    }
}

fn is_toml(document: &Document) -> bool {
    document.path.extension().is_some_and(|extension| extension == "toml")
}

/// How `old` becomes `new`: the stretch of it that goes, and the items that take its place.
pub(super) fn splice<'a>(old: &[Value], new: &'a [Value]) -> (std::ops::Range<usize>, &'a [Value]) {
    let same = |(one, other): &(&Value, &Value)| one == other;
    let head = old.iter().zip(new).take_while(same).count();
    let tail = old.iter().skip(head).rev().zip(new.iter().skip(head).rev()).take_while(same).count();
    (head..old.len() - tail, new.get(head..new.len() - tail).unwrap_or_default())
}
