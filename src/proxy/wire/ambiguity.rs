//! Keys that two parsers would read differently. Go and .NET match keys to fields whatever their
//! letter case, and C stops at a NUL, so a server may act on a `Name` that the gate never saw.

use std::borrow::Cow;

use crate::core::util::json::{Kind, Node};
use crate::core::util::text::clip;

/// The key that the most lenient parser would take `key` for.
pub fn lenient_key(key: Cow<'_, str>) -> Cow<'_, str> {
    if key.bytes().all(|byte| matches!(byte, 1..=127) && !byte.is_ascii_uppercase()) {
        return key;
    }
    // Going through upper case also folds the long s and the dotless i.
    Cow::Owned(key.split('\0').next().unwrap_or_default().to_uppercase().to_lowercase())
}

/// Refuses a key of `object` that could pass for one of `known`, which are in lower case, or for
/// another key of the object.
pub(super) fn check_keys(object: Node, known: &[&str]) -> Result<(), String> {
    let others: Vec<_> = keys(object).filter(|key| !known.contains(&key.as_ref())).collect();
    if let Some(key) = others.iter().find(|key| known.contains(&lenient_key(Cow::Borrowed(key)).as_ref())) {
        return Err(lookalike(key, &lenient_key(key.clone())));
    }
    check_twins(others.into_iter())
}

/// Refuses an argument that could pass for another one, or for one that the tool's `schema`
/// declares. Declared names may differ by case alone: the server evidently tells them apart.
pub fn check_arguments(arguments: Node, schema: Option<Node>) -> Result<(), String> {
    let declared = schema.and_then(|schema| schema.get("properties"));
    check_twins(keys(arguments).filter(|key| declared.is_none_or(|declared| declared.get(key).is_none())))?;
    schema.map_or(Ok(()), |schema| check_declared(arguments, schema))
}

fn check_declared(value: Node, schema: Node) -> Result<(), String> {
    if value.kind() == Kind::Array {
        let Some(items) = schema.get("items") else { return Ok(()) };
        return value.items().try_for_each(|item| check_declared(item, items));
    }
    if value.kind() != Kind::Object {
        return Ok(());
    }
    let Some(declared) = schema.get("properties") else { return Ok(()) };
    value.members().try_for_each(|(key, value)| {
        let key = key.text().unwrap_or_default();
        if let Some(schema) = declared.get(&key) {
            return check_declared(value, schema);
        }
        let folded = lenient_key(key.clone());
        keys(declared)
            .find(|name| lenient_key(name.clone()) == folded)
            .map_or(Ok(()), |name| Err(lookalike(&key, &name)))
    })
}

fn check_twins<'a>(keys: impl Iterator<Item = Cow<'a, str>>) -> Result<(), String> {
    let mut keys: Vec<_> = keys.map(|key| (lenient_key(key.clone()), key)).collect();
    keys.sort_unstable();
    match keys.array_windows().find(|[a, b]| a.0 == b.0) {
        Some([(_, key), (_, twin)]) => Err(lookalike(key, twin)),
        None => Ok(()),
    }
}

fn keys(object: Node<'_>) -> impl Iterator<Item = Cow<'_, str>> {
    object.members().filter_map(|(key, _)| key.text())
}

fn lookalike(key: &str, other: &str) -> String {
    let (key, other) = (clip(key, 64), clip(other, 64));
    format!("some servers would read the key {key:?} as {other:?}; spell it exactly, and give it once")
}
