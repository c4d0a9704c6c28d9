//! The runtime gate takes only JSON objects for messages, and refuses any other line by its own id.
#![no_main]

use lodestar::internals::{Json, Kind, Lines, read_runtime_request};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    for line in bytes.split(|byte| *byte == b'\n') {
        let mut lines = Lines::new(1024);
        lines.room().extend([line, b"\n"].concat());
        let bad = read_runtime_request(lines.next_line().unwrap()).err();
        let text = str::from_utf8(line).ok().map(|text| text.strip_prefix('\u{feff}').unwrap_or(text));
        match (text.and_then(|text| Json::parse(text).ok()), bad) {
            (Some(json), None) => assert_eq!(json.node().kind(), Kind::Object),
            (Some(json), Some(bad)) => assert!(bad.id.is_none_or(|id| id.is(json.node().get("id").unwrap()))),
            (None, None) => assert!(text.unwrap().trim_ascii().is_empty()),
            (None, Some(_)) => {}
        }
    }
});
