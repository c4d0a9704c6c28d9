//! Wire JSON is read as `serde_json` reads it, and a stream is cut into the same lines however it arrives.
#![no_main]

use lodestar::internals::{Fault, Json, Kind, Lines, Node, check_arguments, parse_line};
use serde_json::Value;

/// Small, so that lines past it are common.
const LINE_LIMIT: usize = 256;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    assert_eq!(messages(bytes, 7), messages(bytes, bytes.len().max(1)));
    let Ok(text) = str::from_utf8(bytes) else { return };
    let is_json = serde_json::from_str::<serde::de::IgnoredAny>(text).is_ok();
    match Json::parse_tolerant(text) {
        Ok((json, repeated)) => {
            assert!(is_json);
            let node = json.node();
            for layout in [node.pretty(), node.compact().into_owned()] {
                assert_eq!(Json::parse_tolerant(layout).unwrap().0.node().digest(), node.digest());
            }
            if let (Ok(value), None) = (serde_json::from_str(text), repeated) {
                assert_same(node, &value);
                drop(check_arguments(node, node.get("schema")));
            }
        }
        Err(error) => assert!(!is_json || error.fault == Fault::TooDeep, "{error}"),
    }
});

fn messages(bytes: &[u8], chunk: usize) -> Vec<String> {
    let (mut lines, mut found) = (Lines::new(LINE_LIMIT), Vec::new());
    for part in bytes.chunks(chunk).map(Some).chain([None]) {
        match part {
            Some(part) => lines.room().extend_from_slice(part),
            None => lines.finish(),
        }
        found.extend(std::iter::from_fn(|| lines.next_line()).map(|line| format!("{:?}", parse_line(line))));
    }
    found
}

fn assert_same(node: Node, value: &Value) {
    match value {
        Value::Null => assert_eq!(node.kind(), Kind::Null),
        Value::Bool(truth) => assert_eq!(node.as_bool(), Some(*truth)),
        Value::Number(number) => assert_eq!(node.as_number(), number.as_f64()),
        Value::String(text) => assert_eq!(node.text().as_deref(), Some(text.as_str())),
        Value::Array(items) => {
            assert_eq!(node.items().count(), items.len());
            node.items().zip(items).for_each(|(node, item)| assert_same(node, item));
        }
        Value::Object(members) => {
            assert_eq!(node.members().count(), members.len());
            members.iter().for_each(|(key, member)| assert_same(node.get(key).unwrap(), member));
        }
    }
}
