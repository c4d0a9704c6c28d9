use std::io::Write as _;
use std::process::Stdio;

use lodestar::internals::{Lines, read_runtime_request};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

use super::{Gate, assert_error, recorded};
use crate::rig::Rig;

#[test]
fn a_bad_line_fails_only_its_own_request() {
    let rig = Rig::new();
    let mut gate = Gate::start(&rig, "");
    let bystander = gate.govern("read", json!({}));
    let deep = format!(r#""args":{{"a":{}{}}}"#, "[".repeat(200), "]".repeat(200));
    let long = format!(r#""args":{{"a":"{}"}}"#, "x".repeat(64 << 20));
    for (fields, words) in [
        (r#""args":{"a":NaN}"#, "not JSON"),
        (r#""args":{"a":1,"a":2}"#, "not JSON"),
        (r#""args":[]"#, "must be an object"),
        (r#""arg":{}"#, "did you mean `args`"),
        (r#""wait_ms":-1"#, "`wait_ms`"),
        (&deep, "not JSON"),
        (&long, "64 MiB"),
    ] {
        gate.client.send_line(&format!(r#"{{"type":"govern","tool":"read",{fields},"id":"bad"}}"#));
        assert_error(&gate.next(&json!("bad")), words);
    }
    for line in ["hello", "[]", &json!({"type": "govern", "tool": "read", "id": bystander["id"]}).to_string()]
    {
        gate.client.send_line(line);
        assert_eq!(gate.next(&Value::Null)["type"], "error");
    }
    let garbled = gate.govern("read", json!({}));
    assert_error(&gate.end(&garbled, "tool_result", json!({"failed": "yes"})), "`failed`");
    assert_eq!(gate.finish(&bystander, json!("fine"))["output"], "fine");
    let statuses: Vec<Value> =
        recorded(&rig, "action.completed").iter().map(|it| it["status"].clone()).collect();
    assert_eq!(statuses, ["unknown", "success"]);
}

#[test]
fn values_keep_their_spelling_whatever_surrounds_their_lines() {
    let rig = Rig::new();
    let mut gate = Gate::start(&rig, "");
    let value = r#"{"big": 12345678901234567890123, "half": "\ud83d", "z": 1.0, "a": "é"}"#;
    gate.client.send_line(&format!(
        "\n \r\n\u{feff}{{\"type\":\"govern\",\"id\":9,\"tool\":\"read\",\"args\":{value}}}\r"
    ));
    assert!(gate.client.next_line().ends_with(&format!(r#""args":{value}}}"#)));
    gate.client.send_line(&format!(r#"{{"type":"tool_result","id":9,"output":{value}}}"#));
    assert!(gate.client.next_line().ends_with(&format!(r#""output":{value}}}"#)));
}

#[test]
fn a_client_that_reads_only_when_it_has_written_everything_gets_every_reply() {
    let rig = Rig::new();
    let mut gate =
        rig.command(&["runtime", "gate"]).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let (mut input, text) = (gate.stdin.take().unwrap(), "word ".repeat(40_000));
    writeln!(input, "{}", json!({"type": "register_tool", "id": 0, "name": "read", "level": 0})).unwrap();
    for id in 1..=12 {
        writeln!(input, "{}", json!({"type": "govern", "id": id, "tool": "read", "args": {"id": id}}))
            .unwrap();
        writeln!(input, "{}", json!({"type": "tool_result", "id": id, "output": text})).unwrap();
    }
    drop(input);
    let output = gate.wait_with_output().unwrap();
    let replies =
        serde_json::Deserializer::from_slice(&output.stdout).into_iter::<Value>().map(Result::unwrap);
    assert_eq!(replies.filter(|reply| reply["output"] == text).count(), 12);
    assert!(output.status.success());
}

/// For a bad line, the id that its error would have.
fn fault(line: &[u8], limit: usize) -> Option<Option<String>> {
    let mut lines = Lines::new(limit);
    lines.room().extend([line, b"\n"].concat());
    read_runtime_request(lines.next_line().unwrap()).err().map(|bad| bad.id.map(|id| id.to_string()))
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn a_line_is_read_or_else_refused_by_its_own_id(
        id: u32,
        text in r#"[{}\[\]",:\\id0-9é\n]{0,40}"#,
        is_id_last: bool,
        junk in prop::sample::select(vec![&b"NaN"[..], b"\"\xff\"", b"\"\\q\"", b"{\"k\":1,\"k\":2}", b"[1,]"]),
    ) {
        let line = |value: &[u8]| {
            let (id, text) = (format!(r#""id":{id}"#), json!(text));
            let (first, last) = if is_id_last { (r#""type":"govern""#, &*id) } else { (&*id, r#""type":"govern""#) };
            let head = format!(r#"{{{first},"tool":"t","args":{{"id":0,"text":{text},"value":"#);
            [head.as_bytes(), value, b"},", last.as_bytes(), b"}"].concat()
        };
        let (good, own) = (line(b"1"), Some(Some(id.to_string())));
        prop_assert_eq!(fault(&good, good.len()), None);
        prop_assert_eq!(&fault(&good, good.len() - 1), &own);
        prop_assert_eq!(&fault(&line(junk), 1 << 20), &own);
        for end in 1..good.len() {
            prop_assert!(fault(&good[..end], 1 << 20).is_some_and(|found| found.is_none() || Some(found) == own));
        }
    }
}
