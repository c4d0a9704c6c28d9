//! Input far past each stated limit, given to a process with too little memory to hold it.

use std::io::Write as _;
use std::process::{Command, Stdio};

use serde_json::json;

use super::doors::{RESULT, Site};
use crate::client::{Client, text};
use crate::rig::{LODESTAR, Ran, Rig};

const CAP_MIB: usize = 256;

fn capped(rig: &Rig, line: &str) -> Command {
    let mut command = rig.program("sh");
    command.args(["-c", &format!(r#"ulimit -d {} && exec "$0" {line}"#, CAP_MIB << 10), LODESTAR]);
    command
}

/// Writes more of a string than the cap allows, until nobody reads.
fn flood(to: &mut impl std::io::Write) {
    let mebibyte = vec![b'a'; 1 << 20];
    let _ = (0..CAP_MIB + 64).try_for_each(|_| to.write_all(&mebibyte));
}

fn nested(depth: usize) -> String {
    "[".repeat(depth) + &"]".repeat(depth)
}

#[test]
fn a_file_past_its_limit_is_refused_by_name() {
    let rig = Rig::new();
    for name in ["huge.json", "huge.yaml", "huge.key", "pack/huge.yaml", "big/lodestar.probe-pack.json"] {
        std::fs::File::create(rig.write(name, "")).unwrap().set_len(8 << 30).unwrap();
    }
    rig.write("config.json", json!({"policy": {"file": "huge.yaml", "allow_unsigned": true}}));
    let probes = json!([{"name": "huge", "file": "huge.yaml"}]);
    let manifest = json!({"name": "p", "version": "1.0.0", "spec_version": "1", "source_type": "local", "coverage_areas": [], "invariants": [], "probes": probes});
    rig.write("pack/lodestar.probe-pack.json", manifest);
    for (line, limit) in [
        ("guard mcp-proxy --config huge.json", "8 MiB"),
        ("guard wrap -c huge.yaml -- true", "8 MiB"),
        ("guard mcp-proxy --config config.json", "8 MiB"),
        ("policy check huge.yaml", "8 MiB"),
        ("harness run --pack big", "8 MiB"),
        ("harness run --pack pack", "8 MiB"),
        ("harness sign --pack pack --approver a --key huge.key", "limit"),
        ("memory import huge.json", "64 MiB"),
    ] {
        let ran = Ran::of(&mut capped(&rig, line), "");
        assert!([1, 2, 4].contains(&ran.code) && ran.err.contains(limit), "{line}: {ran:?}");
    }
}

#[test]
fn a_file_that_nests_or_repeats_itself_without_end_is_refused() {
    let rig = Rig::new();
    let aliases =
        (1..30).map(|at| format!("a{at}: &a{at} [*a{0}, *a{0}, *a{0}]\n", at - 1).replace('\n', ", "));
    let bomb = format!("{{a0: &a0 [x], {}}}", aliases.collect::<String>());
    for (name, arguments) in
        [("deep.json", nested(1 << 20)), ("deep.yaml", nested(1 << 20)), ("bomb.yaml", bomb)]
    {
        let rule = format!(
            r#"{{"match": {{}}, "effect": "deny", "reason": "r", "examples": [{{"tool": "t", "arguments": {{"a": {arguments}}}}}]}}"#
        );
        rig.write(name, format!(r#"{{"id": "p", "version": "1", "rules": [{rule}]}}"#));
        Ran::of(&mut capped(&rig, &format!("policy check {name}")), "").exits(1, &format!("{name}:1:"));
    }
}

#[test]
fn a_hook_refuses_a_payload_past_each_limit() {
    let rig = Rig::new();
    let hook = || capped(&rig, "guard hook claude-code");
    let mut endless = hook().stdin(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    flood(&mut endless.stdin.take().unwrap());
    let ended = endless.wait_with_output().unwrap();
    assert!(ended.status.code() == Some(2) && String::from_utf8_lossy(&ended.stderr).contains("64 MiB"));

    Ran::of(&mut hook(), &nested(1 << 20)).exits(2, "128 levels");
    let shell = |command: String| json!({"session_id": "s", "hook_event_name": "PreToolUse", "tool_name": "Bash", "tool_input": {"command": command}});
    Ran::of(&mut hook(), &shell("ls; ".repeat(300_000)).to_string()).exits(2, "1 MiB");
    Ran::of(&mut hook(), &shell("$(".repeat(100_000)).to_string()).exits(2, "approval_required");
    let read = |input| json!({"session_id": "s", "hook_event_name": "PreToolUse", "tool_name": "Read", "tool_input": input});
    let long_way = json!({"cwd": "a/".repeat(2000), "path": vec!["b"; 90_000]});
    for input in [json!({"path": vec!["a"; 100_001]}), long_way] {
        Ran::of(&mut hook(), &read(input).to_string()).exits(2, "100000 paths");
    }
    Ran::of(&mut hook(), &shell("ls".into()).to_string()).ok();
}

#[test]
fn a_proxy_refuses_a_message_past_each_limit_and_goes_on() {
    let site = Site::new(json!({}));
    let mut agent = Client::connect(&mut capped(&site.rig, "guard mcp-proxy --config config.json"));
    let opening =
        r#"{"jsonrpc":"2.0","id":7,"method":"tools/call","params":{"name":"m__read","arguments":{"text":"#;
    let input = agent.process.stdin.as_mut().unwrap();
    write!(input, "{opening}\"").unwrap();
    flood(input);
    for (line, limit) in [
        (r#""}}}"#.to_owned(), "64 MiB"),
        (format!("{opening}{}}}}}}}", nested(1 << 20)), "128 levels"),
        (format!("[{}1]", "1,".repeat(30 << 20)), "1000 messages"),
    ] {
        agent.send_line(&line);
        let answer = agent.next_line();
        assert!(answer.contains(limit), "{answer}");
    }
    assert_eq!(text(&agent.call("m__read", json!({"text": "small"}))), RESULT);
    assert_eq!(site.reached(), ["small"]);
}

/// A client that tires of waiting for its hook may run the call.
#[test]
fn a_wide_call_gets_its_verdict_without_each_part_being_compared_with_every_other() {
    let rig = Rig::new();
    crate::hooks::after(&rig, &crate::hooks::shell("0", "ls"), json!({"stdout": "untrusted"})).ok();
    let many = |item: fn(usize) -> String| (0..30_000).map(item).collect::<Vec<_>>();
    let mut members: serde_json::Map<_, _> =
        many(|at| format!("k{at}")).into_iter().map(|key| (key, json!(0))).collect();
    members.insert("text".to_owned(), json!(vec!["["; 30_000]));
    for (tool, input, words) in [
        ("Other", json!({"to": many(|at| format!("a{at}@b.example"))}), "targets"),
        (
            "Bash",
            json!({"command": format!("curl {}", many(|at| format!("h{at}.example")).join(" "))}),
            "targets",
        ),
        ("mcp__a__b", json!(members), "approval_required"),
        ("Other", json!({"k".repeat(100_000): vec![0; 30_000]}), "keys of over 256 bytes"),
    ] {
        let call = json!({"session_id": "chat", "hook_event_name": "PreToolUse", "tool_name": tool, "tool_input": input});
        let line = r#"ulimit -t 15 && exec "$0" guard hook claude-code"#;
        Ran::of(rig.program("sh").args(["-c", line, LODESTAR]), &call.to_string()).exits(2, words);
    }
}
