use proptest::prelude::*;
use serde_json::{Value, json};

use super::*;
use crate::core::testing::seeded;
use crate::core::util::json::Json;

fn invalid(line: impl Into<Vec<u8>>) -> Box<Invalid> {
    match parse(Line::Whole(line.into())) {
        Parsed::One(Err(invalid)) => invalid,
        other => panic!("accepted: {other:?}"),
    }
}

fn call_with(params: &str) -> String {
    format!(r#"{{"jsonrpc":"2.0","method":"tools/call","params":{params},"id":"a"}}"#)
}

fn lines_of(stream: &[u8], chunk: usize, limit: usize) -> Vec<Line> {
    let (mut lines, mut found) = (Lines::new(limit), Vec::new());
    for piece in stream.chunks(chunk) {
        lines.room().extend_from_slice(piece);
        found.extend(std::iter::from_fn(|| lines.next_line()));
    }
    lines.finish();
    found.extend(lines.next_line());
    found
}

#[test]
fn whatever_two_parsers_could_read_differently_is_invalid_and_keeps_its_id() {
    let deep = format!(r#"{{"arguments":{}{}}}"#, "[".repeat(200), "]".repeat(200));
    for params in [
        r#"{"name":"read","name":"push"}"#,
        r#"{"name":"read","n\u0061me":"push"}"#,
        r#"{"name":"read","Name":"push"}"#,
        r#"{"name":"read","Arguments":{}}"#,
        r#"{"name":"read","argumentſ":{}}"#,
        r#"{"name\u0000":"push","name":"read"}"#,
        r#"{"name":"read","extra":1,"EXTRA":2}"#,
        "{\"name\":\"read\",\"x\":\r{\"method\":\"push\"}\r}",
        r#"{"name":"read","arguments":{"n":NaN}}"#,
        r#"["read"]"#,
        r#"{"name":"read"},"Method":"ping""#,
        r#"{"name":"read"},"result":{}"#,
        &deep,
    ] {
        let salvage = invalid(call_with(params)).salvage;
        assert_eq!(
            (salvage.id().map(Id::to_string).as_deref(), salvage.role()),
            (Some("\"a\""), Role::Request),
            "{params}"
        );
    }
    assert!(matches!(parse(Line::Whole(call_with(r#"{"name":"read"}"#).into())), Parsed::One(Ok(_))));
}

#[test]
fn bytes_that_are_not_utf8_fail_the_call_that_they_answer() {
    let salvage =
        invalid(*b"{\"result\":{\"id\":1,\"text\":\"\xff\\\"\"},\"jsonrpc\":\"2.0\",\"id\": 12 }").salvage;
    assert_eq!((salvage.id().and_then(Id::minted), salvage.role()), (Some(12), Role::Response));
}

#[test]
fn a_batch_past_the_limit_is_refused_whole() {
    assert!(invalid(json!(vec![0; 1001]).to_string()).reason.contains("limit of 1000"));
}

#[test]
fn a_log_line_that_quotes_a_message_is_noise() {
    for line in [r#"got {"jsonrpc":"2.0","id":3}"#, r#"{"level":"info","id":3}"#, "[INFO] ready", "[]"] {
        assert_eq!(invalid(line).salvage.role(), Role::Noise, "{line}");
    }
}

#[test]
fn a_byte_order_mark_and_blank_lines_are_no_fault() {
    assert!(matches!(parse(Line::Whole(b" \r".into())), Parsed::Blank));
    assert!(matches!(parse(Line::Whole(format!("\u{feff}{}", call_with("{}")).into())), Parsed::One(Ok(_))));
}

#[test]
fn an_argument_may_not_pass_for_another() {
    let schema = json!({"properties": {"path": {}, "a": {}, "A": {}, "edits": {"items": {"properties": {"old": {}}}}, "env": {}}});
    let schema = Json::of(&schema).unwrap();
    let passes =
        |arguments: Value| check_arguments(Json::of(&arguments).unwrap().node(), Some(schema.node())).is_ok();
    assert!(!passes(json!({"path": "ok", "Path": "secret"})));
    assert!(!passes(json!({"PATH": "secret"})));
    assert!(!passes(json!({"other": 1, "Other": 2})));
    assert!(!passes(json!({"edits": [{"old": 1}, {"Old": 2}]})));
    assert!(passes(json!({"a": 1, "A": 2, "env": {"http_proxy": 1, "HTTP_PROXY": 2}})));
}

#[test]
fn an_oversize_line_leaves_its_id_and_the_next_line() {
    let stream =
        format!("{}\nnext\r\nlast", call_with(&format!(r#"{{"id":1,"x":"{}"}}"#, "\\\"".repeat(500))));
    for chunk in [1, 7, 5000] {
        let [Line::Oversize(salvage), Line::Whole(next), Line::Whole(last)] =
            &lines_of(stream.as_bytes(), chunk, 100)[..]
        else {
            panic!("with chunks of {chunk}")
        };
        assert_eq!(
            (salvage.id().unwrap().to_string(), &next[..], &last[..]),
            ("\"a\"".into(), &b"next"[..], &b"last"[..])
        );
    }
}

proptest! {
    #![proptest_config(seeded(64))]

    #[test]
    fn lines_do_not_depend_on_how_the_stream_was_cut(
        lengths in prop::collection::vec(prop_oneof![0..50usize, 30_000..90_000usize], 1..6),
        chunk in 1_000..200_000usize,
    ) {
        let lines: Vec<_> = lengths.iter().zip(b'a'..).map(|(&length, byte)| vec![byte; length]).collect();
        let stream = [lines.join(&b'\n'), vec![b'\n']].concat();
        let found = lines_of(&stream, chunk, 1 << 20);
        prop_assert_eq!(found.len(), lines.len());
        prop_assert!(found.iter().zip(&lines).all(|(found, line)| matches!(found, Line::Whole(bytes) if bytes == line)));
    }

    #[test]
    fn the_id_is_salvaged_whatever_stands_around_it(before in ".*", id in "[a-z\"\\\\{},:]{0,8}", after in ".*") {
        let line = json!({"a": {"id": before, "b": [before]}, "id": id, "result": after}).to_string();
        prop_assert_eq!(Salvage::of(line.as_bytes()).id().map(Id::to_string), Some(json!(id).to_string()));
    }

    #[test]
    fn no_line_makes_the_parser_panic(line in r#"[\[\]{}",:\\ a-z0-9]{0,60}"#) {
        let is_blank = matches!(parse(Line::Whole(line.clone().into())), Parsed::Blank);
        prop_assert_eq!(is_blank, line.trim().is_empty());
    }

    #[test]
    fn removing_any_members_leaves_the_others(kept in prop::collection::btree_map("[a-e]", any::<bool>(), 0..5)) {
        let object = Json::parse(serde_json::to_string_pretty(&kept).unwrap()).unwrap();
        let edits = remove_members(object.node(), |key| !kept[&*key.text().unwrap()]);
        let mut frame = Frame::default();
        frame.edited(object.node(), &merged(edits, []));
        let expected: serde_json::Map<_, _> = kept.into_iter().filter(|(_, kept)| *kept).map(|(key, _)| (key, json!(true))).collect();
        prop_assert_eq!(serde_json::from_str::<Value>(&frame.parts().collect::<String>()).unwrap(), Value::from(expected));
    }
}

proptest! {
    #![proptest_config(seeded(256))]

    #[test]
    fn a_rewritten_object_has_exactly_the_members_meant(
        members in prop::collection::btree_map("[a-e]", 0..9_u8, 0..5),
        unwanted in prop::collection::btree_set("[a-e]", 0..5),
        set in prop::collection::btree_map("[a-e]", 10..19_u8, 0..3),
    ) {
        let object = Json::parse(serde_json::to_string_pretty(&members).unwrap()).unwrap();
        let texts: Vec<_> = set.iter().map(|(key, value)| (key.as_str(), value.to_string())).collect();
        let edits = rewrite(object.node(), |key| unwanted.iter().any(|name| key.is(name)), &texts);
        let rewritten = Json::parse(object.node().edited(&merged(edits, []))).unwrap();
        let mut meant = members;
        meant.retain(|key, _| !unwanted.contains(key));
        meant.extend(set);
        prop_assert_eq!(rewritten.node().digest(), Json::of(&meant).unwrap().node().digest());
    }

    #[test]
    fn any_name_makes_a_plain_header_that_agrees_with_its_body_alone(
        name in "(=\\?base64\\?)?[ a\r\n\té=?]{0,6}(\\?=)?",
    ) {
        let params = |name: &str| serde_json::json!({"name": name, "_meta": {meta::VERSION: meta::STATELESS}});
        let headers = Label::of(&Frame::own(Some(&1.into()), "tools/call", params(&name)), None, None).headers;
        prop_assert!(headers.iter().all(|(_, value)| value.bytes().all(|byte| (32..127).contains(&byte))));
        let check = |name: &str| mirror::check_standard(&headers, "tools/call", Json::of(&params(name)).unwrap().node());
        let other = format!("{name}a");
        prop_assert!(check(&name).is_ok() && check(&other).is_err());
    }
}
