//! Settings in TOML.

use serde_json::{Map, Value};
use toml_edit::{Array, DocumentMut, Item, Table, TableLike};

use super::file::splice;
use crate::core::util::document::{Document, DocumentError};

pub fn read(document: &Document) -> Result<Value, DocumentError> {
    Ok(members(parse(document)?.as_table()).into())
}

pub fn write(document: &Document, new: &Value) -> Result<String, DocumentError> {
    let mut tree = parse(document)?;
    let old = members(tree.as_table());
    let Some(new) = new.as_object().filter(|new| **new != old) else { return Ok(document.text.clone()) };
    update_table(tree.as_table_mut(), &old, new);
    // The parser forgets how lines ended.
    let text = tree.to_string();
    Ok(if document.text.contains("\r\n") { text.replace("\r\n", "\n").replace('\n', "\r\n") } else { text })
}

fn parse(document: &Document) -> Result<DocumentMut, DocumentError> {
    document.text.parse().map_err(|error: toml_edit::TomlError| {
        document.mistake_at(error.span().unwrap_or_default().start, error.message())
    })
}

fn members(table: &dyn TableLike) -> Map<String, Value> {
    let of_item = |item: &Item| match item {
        Item::None => Value::Null,
        Item::Value(value) => json(value),
        Item::Table(table) => members(table).into(),
        Item::ArrayOfTables(tables) => tables.iter().map(|table| members(table)).collect(),
    };
    table.iter().map(|(key, item)| (key.to_owned(), of_item(item))).collect()
}

fn json(value: &toml_edit::Value) -> Value {
    use toml_edit::Value as Toml;
    match value {
        Toml::String(text) => text.value().as_str().into(),
        Toml::Integer(number) => (*number.value()).into(),
        Toml::Float(number) => (*number.value()).into(),
        Toml::Boolean(flag) => (*flag.value()).into(),
        Toml::Datetime(time) => time.value().to_string().into(),
        Toml::Array(items) => items.iter().map(json).collect(),
        Toml::InlineTable(table) => members(table).into(),
    }
}

fn update_table(table: &mut dyn TableLike, old: &Map<String, Value>, new: &Map<String, Value>) {
    for gone in old.keys().filter(|key| !new.contains_key(*key)) {
        table.remove(gone);
    }
    for (key, value) in new.iter().filter(|(key, value)| old.get(*key) != Some(value)) {
        match (table.get_mut(key), old.get(key)) {
            (Some(own), Some(old)) => update_item(own, old, value),
            _ => drop(table.insert(key, item(value))),
        }
    }
}

fn update_item(own: &mut Item, old: &Value, new: &Value) {
    if let (Some(table), Value::Object(old), Value::Object(new)) = (own.as_table_like_mut(), old, new) {
        return update_table(table, old, new);
    }
    if let (Some(array), Value::Array(old), Value::Array(new)) = (own.as_array_mut(), old, new) {
        return update_array(array, old, new);
    }
    if let (Some(tables), Value::Array(old), Value::Array(new)) = (own.as_array_of_tables_mut(), old, new)
        && !new.is_empty()
        && new.iter().all(Value::is_object)
    {
        let ((gone, added), mut kept) = (splice(old, new), tables.iter().cloned().collect::<Vec<_>>());
        let added = added.iter().filter_map(|value| inline(value).as_inline_table().cloned());
        kept.splice(gone, added.map(toml_edit::InlineTable::into_table));
        return *tables = kept.into_iter().collect();
    }
    let mut replacement = inline(new);
    *replacement.decor_mut() = own.as_value().map(|old| old.decor().clone()).unwrap_or_default();
    *own = Item::Value(replacement);
}

fn update_array(array: &mut Array, old: &[Value], new: &[Value]) {
    let (gone, added) = splice(old, new);
    for index in gone.clone().rev() {
        array.remove(index);
    }
    for (offset, value) in added.iter().enumerate() {
        array.insert(gone.start + offset, inline(value));
    }
    if !array.to_string().contains('\n') {
        array.fmt();
    }
}

fn item(value: &Value) -> Item {
    let Value::Object(members) = value else { return Item::Value(inline(value)) };
    let mut table: Table = members.iter().map(|(key, value)| (key, item(value))).collect();
    table.set_implicit(true);
    Item::Table(table)
}

fn inline(value: &Value) -> toml_edit::Value {
    match value {
        Value::Null => "".into(),
        Value::Bool(flag) => (*flag).into(),
        Value::Number(number) => {
            number.as_i64().map_or(number.as_f64().unwrap_or_default().into(), Into::into)
        }
        Value::String(text) => text.into(),
        Value::Array(items) => items.iter().map(inline).collect(),
        Value::Object(members) => members.iter().map(|(key, value)| (key, inline(value))).collect(),
    }
}
