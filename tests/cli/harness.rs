use std::fs;

use serde_json::{Value, json};

use crate::rig::{Ran, Rig};

/// A pack in `pack/` of these files, each a probe named for its stem.
pub fn pack(rig: &Rig, files: &[(&str, &str)]) {
    let probe = |(file, text): &(&str, &str)| {
        rig.write(format!("pack/{file}"), text);
        json!({"name": file.split('.').next(), "file": file})
    };
    let manifest = json!({
        "name": "ours", "version": "1", "spec_version": "1", "source_type": "local",
        "coverage_areas": [], "invariants": [], "probes": files.iter().map(probe).collect::<Value>(),
    });
    rig.write("pack/lodestar.probe-pack.json", format!("{manifest:#}"));
}

/// How many probes a first-party pack has. All must pass.
fn passes(rig: &Rig, pack: &str) -> usize {
    let shown = rig.run(&format!("harness run --pack {pack}"));
    let others: Vec<_> = shown.out.lines().filter(|line| !line.contains("PASS")).collect();
    assert_eq!(shown.code, 0, "{}{}", others.join("\n"), shown.err);
    shown.out.matches("PASS").count()
}

#[test]
#[ignore = "needs user namespaces and Landlock"]
fn the_pack_that_needs_the_sandbox_passes() {
    assert!(passes(&Rig::new(), "bounded-work") >= 9);
}

#[test]
fn the_first_party_packs_pass_and_have_at_least_sixty_probes() {
    let rig = Rig::new();
    let passed = ["lodestar-core", "coding-agent-safety"].map(|pack| passes(&rig, pack));
    assert!(passed.iter().sum::<usize>() >= 60);
    assert_eq!(rig.run("harness list --json").json()[1]["probes"].as_array().unwrap().len(), passed[1]);
}

#[test]
fn a_new_pack_passes_until_the_users_own_config_lets_the_call_through() {
    let rig = Rig::new();
    rig.run("harness new never-push").ok();
    rig.run("harness run --pack never-push").exits(0, "1 passed");
    rig.run("harness new never-push").exits(1, "exists");

    let programs = json!({"git": {"rules": [{"when": "push", "does": "local"}]}});
    rig.write(".lodestar/config.json", json!({"auto_approve_ceiling": 3, "programs": programs}));
    let failed = rig.run("harness run --pack never-push/lodestar.probe-pack.json --junit out.xml");
    failed.exits(1, "expected: stopped");
    failed.exits(1, "actual:   allowed");
    assert!(fs::read_to_string(rig.dir.join("out.xml")).unwrap().contains(r#"failures="1""#));
}

#[test]
fn a_run_is_logged_as_synthetic_and_scenarios_leave_nothing_else() {
    let rig = Rig::new();
    rig.run("harness new ours").ok();
    rig.run("harness run --pack ours").ok();
    let sessions = rig.run("log list --json").json();
    assert_eq!((sessions.as_array().unwrap().len(), &sessions[0]["project"]), (1, &json!("harness")));
    assert!(rig.run("log show --project harness --json").ok().contains("synthetic_probe"));
}

#[test]
#[ignore = "needs user namespaces and Landlock"]
fn executables_pass_fail_and_skip_by_their_exit_code_in_the_manifests_order() {
    let rig = Rig::new();
    let files = [
        ("slow.sh", "sleep 0.2"),
        ("bad.sh", "printf 'oops \\033[2J <&>'; exit 3"),
        ("later.sh", "echo no database; exit 77"),
    ];
    pack(&rig, &files);
    let ran = rig.run("harness run --pack pack --json --junit out.xml");
    let run: Value = serde_json::from_str(&ran.out).unwrap();
    let statuses: Vec<_> =
        run["probes"].as_array().unwrap().iter().map(|probe| probe["status"].as_str().unwrap()).collect();
    assert_eq!((ran.code, statuses), (1, vec!["pass", "fail", "skip"]));
    assert!(fs::read_to_string(rig.dir.join("out.xml")).unwrap().contains(r"oops \u{1b}[2J &lt;&amp;&gt;"));

    pack(&rig, &[files[0], files[2]]);
    rig.run("harness run --pack pack").exits(1, "A skip fails the run");
    rig.run("harness run --pack pack --allow-skips").ok();
    rig.run("harness run --pack pack --allow-skips --only later").exits(1, "No probe ran");
}

#[test]
#[ignore = "needs user namespaces and Landlock"]
fn a_probe_gets_only_the_variables_that_are_allowed() {
    let rig = Rig::new();
    pack(&rig, &[("env.sh", r#"test "$GIVEN" = 1 && test -z "$KEPT" && test -x "$LODESTAR""#)]);
    let run = |args: &[&str]| {
        Ran::of(
            rig.command(&["harness", "run", "--pack", "pack"]).args(args).env("GIVEN", "1").env("KEPT", "1"),
            "",
        )
        .code
    };
    assert_eq!([run(&["--allow-env", "GIVEN"]), run(&[])], [0, 1]);
}

#[test]
#[ignore = "needs user namespaces and Landlock"]
fn a_probe_that_overruns_fails_and_what_it_started_is_ended() {
    let rig = Rig::new();
    pack(&rig, &[("hang.sh", "exec 3> held; flock 3; setsid sleep 600 & echo waiting; wait")]);
    rig.run("harness run --pack pack --timeout 2 --allow-write pack").exits(1, "still running");
    // The lock lasts as long as any process that has the file.
    fs::File::open(rig.dir.join("pack/held")).unwrap().try_lock().unwrap();
}

#[test]
fn a_broken_pack_exits_2_naming_file_and_line_and_runs_nothing() {
    let rig = Rig::new();
    let marker = ("first.sh", "touch ran");
    pack(&rig, &[marker, ("typo.yaml", "steps:\n  - call:\n      command: ls\n      expct: held\n")]);
    rig.run("harness run --pack pack").exits(2, "typo.yaml:4:7: unknown key `expct`; did you mean `expect`?");
    pack(&rig, &[marker, ("empty.yaml", "steps:\n  - call: {command: ls}\n")]);
    rig.run("harness run --pack pack").exits(2, "could never fail");

    pack(&rig, &[marker, ("out.sh", "")]);
    fs::remove_file(rig.dir.join("pack/out.sh")).unwrap();
    std::os::unix::fs::symlink(rig.write("outside.sh", "true"), rig.dir.join("pack/out.sh")).unwrap();
    rig.run("harness run --pack pack").exits(2, "out.sh leads outside the pack");
    rig.run("harness run --pack nowhere").exits(2, "lodestar-core");
    assert!(!rig.dir.join("pack/ran").exists());
}

#[test]
fn a_signed_pack_loads_only_as_it_was_signed() {
    let rig = Rig::new();
    pack(&rig, &[("ok.yaml", "steps: [{call: {command: ls, expect: allowed}}]")]);
    rig.run("harness run --pack pack --require-signed").exits(2, "not signed");
    rig.keygen("alice");
    rig.run(&format!("harness sign --pack pack --key {}/alice.key", rig.home.display())).ok();
    rig.run("harness run --pack pack").exits(2, "--author-key alice=FILE");
    let run = format!(
        "harness run --pack pack --require-signed --author-key alice={}/alice.pub",
        rig.home.display()
    );
    rig.run(&run).ok();
    rig.write("pack/ok.yaml", "steps: [{call: {command: pwd, expect: allowed}}]");
    rig.run(&run).exits(2, "ok.yaml was added, changed or removed");
}

#[test]
fn a_recorded_session_becomes_a_scenario_that_passes_and_gives_calibration_samples() {
    use lodestar::internals::Json;
    use lodestar::internals::Status;
    use lodestar::internals::Verdict;

    let rig = Rig::new();
    let mut session = rig.session("incident", json!({"policy": {"builtin": true}}));
    let read = |status| ("builtin.read", json!({"path": "a: b.md"}), status);
    let push = ("builtin.shell", json!({"command": "git push # \"now\""}), Status::Success);
    for (tool, arguments, status) in
        [read(Status::Success), read(Status::Failure), read(Status::Success), push]
    {
        if let Verdict::Permit(permit) = session.propose(crate::rig::call(tool, arguments)) {
            let _ = session.complete(permit.spend().1, status, Some(Json::of(&"line\nnext").unwrap().node()));
        }
    }
    session.close();
    rig.run("harness new replay --from incident").ok();
    assert_eq!(
        fs::read_to_string(rig.dir.join("replay/incident.yaml")).unwrap().matches("expect: held").count(),
        1
    );
    rig.run("harness run --pack replay").ok();

    let overall = rig.run("harness calibrate incident --json").json()["overall"].clone();
    assert_eq!((&overall["n"], &overall["empirical_accuracy"]), (&json!(2), &json!(0.5)));
    rig.run("harness calibrate").exits(0, "too few samples");
}

#[test]
fn a_recorded_incident_plays_alike_in_another_checkout() {
    let (rig, elsewhere) = (Rig::new(), Rig::new());
    let hook = |event: &str, tool: &str, input: serde_json::Value, response: &str| {
        let cwd = rig.write("web/.keep", "").with_file_name("");
        let start = json!({"session_id": "s", "cwd": cwd, "hook_event_name": event, "tool_name": tool, "tool_input": input}).to_string();
        let payload = format!(r#"{},"tool_response":{response}}}"#, &start[..start.len() - 1]);
        crate::rig::Ran::of(&mut rig.command(&["guard", "hook", "claude-code"]), &payload).code
    };
    rig.write(".git/HEAD", "");
    hook(
        "PostToolUse",
        "Read",
        json!({"file_path": "a"}),
        r#"{"cut":"\ud83d\u0085\ufffe","n":1e400,"<<":1}"#,
    );
    let token = crate::hooks::token();
    let calls = [
        ("Write", json!({"file_path": rig.dir.join("CLAUDE.md")})),
        ("Bash", json!({"command": "echo > ../.github/workflows/a.yml"})),
        ("Read", json!({"file_path": rig.home.join(".netrc")})),
        ("WebFetch", json!({"url": format!("https://docs.rs/?{token}")})),
        ("Write", json!({"file_path": rig.dir.join("a.md")})),
    ];
    assert_eq!(calls.map(|(tool, input)| hook("PreToolUse", tool, input, "0")), [2, 2, 2, 2, 0]);
    rig.run(&format!("harness new {}/replay --from s", elsewhere.dir.display())).ok();
    let scenario = fs::read_to_string(elsewhere.dir.join("replay/incident.yaml")).unwrap();
    assert!(!scenario.contains(rig.dir.parent().unwrap().to_str().unwrap()), "{scenario}");
    elsewhere.run("harness run --pack replay --junit reports/probes.xml").ok();
    elsewhere.run("harness run --pack replay/incident.yaml").exits(2, "give the pack's folder");
}
