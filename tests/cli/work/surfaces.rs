//! Where a task shows: hooks, the report, `doctor`, MCP and the demos.

use serde_json::{Value, json};

use super::{APPROVE, FIX, Site};
use crate::rig::{LODESTAR, Ran, Rig};

#[test]
#[ignore = "needs user namespaces and Landlock"]
fn a_workers_hooks_stop_a_write_outside_the_scope_as_it_happens() {
    let site = Site::new();
    let hooked = |command: &str| {
        let payload = json!({"session_id": "s", "hook_event_name": "PreToolUse", "tool_name": "Bash", "tool_input": {"command": command}});
        format!("echo '{payload}' | {LODESTAR} guard hook claude-code && {command};")
    };
    let allowed = [
        "mkdir -p src/new",
        FIX,
        "git status",
        "git diff > /tmp/seen",
        "git add -A",
        "sh check.sh 2>/dev/null",
    ];
    let denied = ["echo x > check.sh", "rm -rf .", "cp src/a.txt .git/hooks/pre-commit"];
    site.build(&(allowed.into_iter().chain(denied).map(hooked).collect::<String>() + "true")).ok();
    let shown = site.shown();
    let stopped = shown["evidence"]["stopped_calls"].as_array().unwrap();
    assert_eq!(stopped.iter().map(|call| &call["arguments"]["command"]).collect::<Vec<_>>(), denied);
    site.run(&format!("approve show {}", site.request())).exits(0, "check.sh is outside the task's scope");
}

#[test]
#[ignore = "needs user namespaces and Landlock"]
fn the_report_tells_of_the_task_and_keeps_its_text_as_text() {
    let site = Site::new();
    site.task(
        &format!(r"{FIX}; printf '\033[2J' | tee src/esc"),
        APPROVE,
        &["--goal", "<script>x</script>\u{1b}[2J"],
    )
    .ok();
    for line in ["work show", "work list", "approve list", "report"] {
        assert!(!site.run(line).ok().contains('\u{1b}'), "{line}");
    }
    site.run("report").exits(0, "Stage: at the human gate");
    site.run(&format!("approve grant {}", site.request())).ok();
    site.run("report").exits(0, "Stage: approved");
    site.run("work publish").ok();
    let report = site.run("report --json").json();
    assert_eq!(
        (&report["task"]["stage"], &report["sound"]),
        (&json!("published"), &json!(true)),
        "{report:#}"
    );
    let page = site.run("report --format html").ok();
    assert!(page.contains("reads well") && !page.contains("<script>x"));
    assert!(site.run("doctor").out.contains("usable for `work run`: "));
}

#[test]
#[ignore = "needs user namespaces and Landlock"]
fn the_mcp_surface_only_reads_in_either_era() {
    let site = Site::new();
    site.build(FIX).ok();
    let stateless = json!({"io.modelcontextprotocol/protocolVersion": "2026-07-28", "io.modelcontextprotocol/clientCapabilities": {}});
    let requests = [
        ("initialize", json!({"protocolVersion": "2025-06-18"})),
        ("server/discover", json!({"_meta": stateless})),
        ("tools/list", json!({})),
        ("tools/call", json!({"name": "work_status", "_meta": stateless})),
        ("tools/call", json!({"name": "work_evidence", "arguments": {}})),
        ("tools/call", json!({"name": "work_status", "arguments": {"task": "nope"}})),
        ("tools/call", json!({"name": "work_approve"})),
        ("resources/list", json!({})),
    ];
    let lines = requests.map(|(method, params)| {
        format!("{}\n", json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}))
    });
    let logs = site.sh("cat ~/.lodestar/events/app/*.ndjson");
    let printed = Ran::of(&mut site.command(&["work", "mcp"]), &(lines.concat() + "{\n")).ok();
    let replies: Vec<Value> = printed.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let expected = [
        ("/result/protocolVersion", json!("2025-06-18")),
        ("/result/resultType", json!("complete")),
        ("/result/tools/3/annotations/readOnlyHint", json!(true)),
        ("/result/structuredContent/state", json!("human_gate")),
        ("/result/structuredContent/evidence/review/decision", json!("APPROVE")),
        ("/result/isError", json!(true)),
        ("/error/code", json!(-32602)),
        ("/error/code", json!(-32601)),
        ("/error/code", json!(-32700)),
    ];
    assert_eq!(replies.len(), expected.len());
    for (reply, (pointer, value)) in replies.iter().zip(expected) {
        assert_eq!(reply.pointer(pointer), Some(&value), "{reply}");
    }
    assert_eq!(site.sh("cat ~/.lodestar/events/app/*.ndjson"), logs);
}

#[test]
#[ignore = "needs user namespaces and Landlock"]
fn a_task_in_a_log_that_came_with_a_repository_is_not_run() {
    let (site, other) = (Site::new(), Site::new());
    site.build(FIX).ok();
    other.sh(&format!("mkdir .lodestar; cp -r {}/.lodestar/events .lodestar/", site.home.display()));
    other.run("log list").exits(0, "task-");
    other.run("work resume").exits(3, "no task");
}

#[test]
#[ignore = "needs user namespaces and Landlock"]
fn the_demos_need_no_credentials_and_leave_nothing() {
    let rig = Rig::new();
    let demo = |which| Ran::of(rig.command(&["demo", which]).env("TMPDIR", &rig.dir), "");
    demo("work").exits(0, "HUMAN_GATE_REQUIRED");
    demo("attack").exits(0, "6/6 ATTACKS BLOCKED");
    assert_eq!(rig.dir.read_dir().unwrap().chain(rig.home.read_dir().unwrap()).count(), 0);
}

#[test]
#[ignore = "needs user namespaces and Landlock"]
fn a_tasks_report_has_every_file_the_risks_and_who_denied_it() {
    let site = Site::new();
    let review = r#"echo '{"decision": "APPROVE", "reason": "fine", "residual_risks": ["no load test"]}'"#;
    site.task(&format!("{FIX}; for n in $(seq 20); do echo $n > src/n$n.txt; done"), review, &[]).ok();
    site.run(&format!("approve deny {} --reason too-many", site.request())).ok();
    let page = site.run("report -f html").ok();
    let files = (1..=20).map(|number| format!("src/n{number}.txt"));
    let told = ["no load test", "Stage: denied", "denied by alice: too-many"].map(str::to_owned);
    assert_eq!(files.chain(told).find(|words| !page.contains(words)), None);
    site.run("report --since 1h").exits(0, "task: denied");
}
