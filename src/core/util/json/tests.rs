use proptest::prelude::*;
use serde_json::Value;

use super::*;
use crate::core::testing::seeded;

fn parsed(text: &str) -> Json {
    Json::parse(text).unwrap()
}

fn values() -> impl Strategy<Value = Value> {
    let text = || "[a\\\\\"nt/\n\té😀\u{1} ]{0,90}";
    let leaf = prop_oneof![
        Just(Value::Null),
        any::<bool>().prop_map(Value::from),
        any::<i64>().prop_map(Value::from),
        (-1e30..1e30).prop_map(Value::from),
        text().prop_map(Value::from),
    ];
    leaf.prop_recursive(4, 24, 4, move |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..4).prop_map(Value::from),
            prop::collection::vec((text(), inner), 0..4).prop_map(Value::from_iter),
        ]
    })
}

proptest! {
    #![proptest_config(seeded(256))]

    #[test]
    fn layout_and_digest_do_not_depend_on_white_space(value in values()) {
        let (compact, pretty) = (value.to_string(), format!("{value:#}"));
        let (a, b) = (parsed(&compact), parsed(&pretty));
        prop_assert_eq!(b.node().compact(), compact);
        prop_assert_eq!(a.node().pretty(), pretty);
        prop_assert_eq!(a.node().digest(), b.node().digest());
    }

    #[test]
    fn strings_are_accepted_and_read_as_serde_json_does(inner in r#"(\\\\|\\n|\\"|\\u00e9|\\/|a{1,30}|é){0,30}(\\|"|\\x|\\u12|\t)?b{0,70}"#) {
        let text = format!("\"{inner}\"");
        let ours = Json::parse(text.as_str()).ok().map(|json| json.node().text().unwrap().into_owned());
        prop_assert_eq!(ours, serde_json::from_str::<String>(&text).ok());
    }

    #[test]
    fn the_grammar_is_serde_jsons(text in r#"([\[\]{},: 01.e+-]|"a"|true|null){0,9}"#) {
        let theirs = serde_json::from_str::<serde::de::IgnoredAny>(&text).is_ok();
        prop_assert_eq!(Json::parse_tolerant(text).is_ok(), theirs);
    }
}

#[test]
fn a_key_is_repeated_however_it_is_spelt() {
    let error = Json::parse(r#"{"params":{"name":"a","x":{"name":1},"n\u0061me":"b"}}"#).unwrap_err();
    assert_eq!(error.fault, Fault::RepeatedKey("name".into()));
    assert!(Json::parse(r#"{"name":{"name":1}}"#).is_ok());
}

#[test]
fn nesting_stops_at_the_limit() {
    let nested = |depth: usize| Json::parse("[".repeat(depth) + &"]".repeat(depth));
    assert!(nested(MAX_DEPTH).is_ok());
    assert_eq!(nested(MAX_DEPTH + 1).unwrap_err().fault, Fault::TooDeep);
}

#[test]
fn the_digest_tells_apart_what_a_float_or_lossy_text_would_merge() {
    let digest = |text: &str| parsed(text).node().digest();
    assert_ne!(digest("9007199254740993"), digest("9007199254740992"));
    assert_ne!(digest(r#""\ud83d""#), digest(r#""\ud83e""#));
    assert_ne!(digest(r#"["a","b"]"#), digest(r#"["a\",\"b"]"#));
    assert_eq!(digest(r#"{"a":"\u00e9\ud83d\ude00","b":1}"#), digest(r#"{ "b":1, "a":"é😀" }"#));
}

#[test]
fn an_edit_inside_a_string_leaves_every_other_byte_alone() {
    let json = parsed(r#"{"n": 1e400, "t": "cut \ud83d\n\u0041BC and DEF\t"}"#);
    let node = json.node().get("t").unwrap();
    let text = node.text().unwrap();
    let ranges = ["ABC", "DEF"].map(|word| text.find(word).map(|at| at..at + 3).unwrap());
    let edits: Vec<_> =
        node.spans_of(ranges).into_iter().map(|span| Edit { span, text: "*".into() }).collect();
    assert_eq!(json.node().edited(&edits), r#"{"n": 1e400, "t": "cut \ud83d\n* and *\t"}"#);
}

/// Stored approvals and pins hold digests, so the formula cannot change.
#[test]
fn the_digest_is_of_these_very_bytes() {
    let json = parsed(r#"{"b": [true, "x"], "ab": "\u00e9\n", "a": [1, [ ], {}, -2.5 , [null]]}"#);
    let fed = b"{\"a\xff[1\xff[]{}-2.5\xff[null\xff]]\"ab\xff\"\xc3\xa9\n\xff\"b\xff[true\xff\"x\xff]}";
    assert_eq!(json.node().digest(), crate::core::util::digest::Digest::of(fed));
}

#[test]
fn values_on_either_side_of_the_length_that_a_slot_holds_are_found() {
    for count in (8185..8195).chain([40_000]) {
        let text = format!(
            r#" {{"a": [{}0], "b": "{}", "_m\u0065ta": 7}} "#,
            "0,".repeat(count),
            "xy".repeat(count)
        );
        let json = parsed(&text);
        let node = json.node();
        assert_eq!(node.get("a").unwrap().items().count(), count + 1);
        assert_eq!(node.get_text("b").unwrap().len(), 2 * count);
        assert_eq!(node.all_named("_meta").map(Node::raw).collect::<Vec<_>>(), ["7"]);
    }
}
