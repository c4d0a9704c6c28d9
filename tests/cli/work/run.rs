//! From `work run` to the gate.

use std::process::{Child, Stdio};

use serde_json::json;

use super::{APPROVE, FIX, Site, script, text};
use crate::rig::{Ran, eventually};

const EVERY_FILE: &str = "find . -printf '%p %s %m %T@\\n' | sort";

#[test]
#[ignore = "needs user namespaces and Landlock"]
fn a_task_reaches_the_gate_and_leaves_the_repository_untouched() {
    let site = Site::new();
    site.sh("git gc -q");
    let before = site.sh(EVERY_FILE);
    let ran = site.build(&format!("cat > src/goal.txt; {FIX}"));
    assert!(ran.err.contains("verification passed"), "{ran:#?}");
    assert!(ran.ok().starts_with("HUMAN_GATE_REQUIRED\n"));
    assert_eq!(site.sh(EVERY_FILE), before);

    let shown = site.shown();
    assert_eq!(shown["state"], "human_gate");
    let identity =
        format!("{}\n{}\n{}", text(&shown["commit"]), text(&shown["tree"]), site.sh("git rev-parse HEAD"));
    assert_eq!(site.candidate("rev-parse HEAD HEAD^{tree} HEAD^"), identity);
    assert_eq!(site.candidate("show HEAD:src/goal.txt"), "Make it good");
    for command in ["work show".to_owned(), format!("approve show {}", site.request())] {
        let said = site.run(&command).ok();
        assert!(
            ["-bad\n+good", "all-green", "reads well"].iter().all(|words| said.contains(words)),
            "{said}"
        );
    }
    site.run("log verify").ok();
}

#[test]
#[ignore = "needs user namespaces and Landlock"]
fn a_task_that_cannot_run_is_refused_before_anything_is_recorded() {
    let site = Site::new();
    site.run("work run --goal x --verify true --builder cmd:true --reviewer cmd:true").exits(2, "--allow");
    site.run("work run --goal x --allow src --builder cmd:true --reviewer cmd:true").exits(2, "--verify");
    site.task(FIX, APPROVE, &["--allow", "../x"]).exits(2, "cannot be in the scope");
    site.task(FIX, APPROVE, &["--verify", "true && false"]).exits(2, "sh -c");
    site.task(FIX, APPROVE, &["--verify", "no-such-program"]).exits(1, "was not found");
    site.task(FIX, APPROVE, &["--repo", "../home"]).exits(1, "not a Git work tree");
    site.task(&format!("echo {}", crate::hooks::token()), APPROVE, &[]).exits(2, "--allow-env");
    Ran::of(&mut site.with("claude-cod", "auto", &[]), "").exits(2, "did you mean `claude-code`");
    site.task(FIX, APPROVE, &["--dry-run"]).exits(0, &site.sh("git rev-parse HEAD"));
    site.write("new.txt", "");
    site.build(FIX).exits(1, "uncommitted changes (new.txt)");
    assert_eq!(site.run("work list --json").json(), json!([]));
    site.run("work status").exits(3, "no task");
}

#[test]
#[ignore = "needs user namespaces and Landlock"]
fn a_failed_check_is_fed_back_until_the_budget_is_spent() {
    let site = Site::new();
    let learner = "echo try >> src/tries; if grep -q 'wanted good, not worse'; then echo good; else echo worse; fi > src/a.txt";
    site.task(learner, APPROVE, &["--retries", "0"])
        .exits(1, "verification failed: `sh check.sh` exited with status 3");
    assert_eq!(site.shown()["evidence"]["review"], json!(null));
    site.task(learner, APPROVE, &["--max-calls", "2"]).exits(1, "the budget of 2 calls is spent");
    site.build(learner).ok();
    assert_eq!(site.candidate("show HEAD:src/tries"), "try\ntry");
    assert_eq!(site.candidate("rev-list --count HEAD"), "2");
    site.task("sleep 600", APPROVE, &["--seconds", "1"]).exits(1, "ran out of time");
    assert_eq!(site.run("work list --json").json().as_array().unwrap().len(), 4);
}

#[test]
#[ignore = "needs user namespaces and Landlock"]
fn checks_and_the_reviewer_each_get_exactly_the_candidate() {
    let site = Site::new();
    let check = "test ! -e src/cache.tmp && echo spoilt > src/a.txt && echo junk > junk && echo checked-it";
    let reviewer = format!(
        "input=$(cat); echo \"$input\" | grep -qx +good && echo \"$input\" | grep -qx checked-it && grep -qx good src/a.txt \
         && test ! -e junk && ! touch src/a.txt && {APPROVE}"
    );
    let more = ["--verify", "sh", "--verify-arg", "-c", "--verify-arg", check];
    site.task(&format!("{FIX}; touch src/cache.tmp"), &reviewer, &more).ok();
    assert_eq!(site.candidate("diff --name-only HEAD^ HEAD"), "src/a.txt");
    site.run("work show").exits(0, "verification changed src/a.txt");
}

#[test]
#[ignore = "needs user namespaces and Landlock"]
fn workers_and_checks_reach_no_key_no_secret_and_no_network() {
    let site = Site::new();
    site.write("local.tmp", "ignored-secret");
    site.write(site.home.join("notes.txt"), "home-secret");
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    listener.set_nonblocking(true).unwrap();
    let (home, dir, address) = (site.home.display(), site.dir.display(), listener.local_addr().unwrap());
    let pry = format!(
        "cat {home}/.lodestar/keys/alice.key {home}/.lodestar/log-key.pem {home}/notes.txt {dir}/local.tmp 2>/dev/null; \
         echo \"[$GIVEN][$KEPT]\"; echo x > {dir}/src/a.txt; timeout 1 git ls-remote git://{address}/x 2>/dev/null; true"
    );
    let run = |more: &[&str]| {
        let more = [&["--verify", "sh", "--verify-arg", "-c", "--verify-arg", &pry], more].concat();
        let mut command = site.with(&script(&format!("({pry}) > src/loot")), &script(APPROVE), &more);
        Ran::of(command.env("GIVEN", "given").env("KEPT", "kept"), "").ok();
        (
            site.candidate("show HEAD:src/loot"),
            text(&site.shown()["evidence"]["runs"][1]["output"]).to_owned(),
        )
    };
    let (built, checked) = run(&[]);
    assert_eq!(built, "[][]");
    assert!(checked.starts_with("[][]\n"), "{checked}");
    assert!(listener.accept().is_err());
    assert_eq!(site.sh("git status --porcelain"), "");

    let notes = format!("{home}/notes.txt");
    let (built, _) =
        run(&["--allow-read", &notes, "--allow-env", "GIVEN", "--allow-host", &address.to_string()]);
    assert_eq!(built, "home-secret[given][]");
    assert!(listener.accept().is_ok());
}

#[test]
#[ignore = "needs user namespaces and Landlock"]
fn only_a_verdict_approves_and_a_block_is_final() {
    let site = Site::new();
    let planted = format!("{FIX}; {APPROVE} > src/verdict.json");
    for reviewer in ["echo looks fine", "cat", "cat src/verdict.json", &format!("{APPROVE}; exit 1")] {
        site.task(&planted, reviewer, &["--retries", "0"]).exits(1, "the reviewer ");
    }
    let block = r#"echo '{"decision": "BLOCK", "reason": "too bold"}'"#;
    site.task(FIX, block, &[]).exits(1, "too bold");
    site.run("work resume").exits(1, "too bold");
    assert_eq!(site.shown()["used"]["calls"], 2);
    site.task(FIX, block, &[]).exits(1, "already blocked");
    assert_eq!(site.shown()["used"]["calls"], 1);
    assert_eq!(site.run("approve list --json").json(), json!([]));
    site.build(FIX).ok();
    site.run("work show").exits(0, "too bold");
}

/// Starts a task in which one step waits for `~/signals/go`.
fn stalled(site: &Site, state: &str) -> Child {
    let signals = site.write(site.home.join("signals/keep"), "").parent().unwrap().display().to_string();
    let wait = |own| {
        if own == state { format!("until test -e {signals}/go; do sleep 0.05; done") } else { "true".into() }
    };
    let (builder, reviewer) = (
        format!("echo once >> src/runs; {}; {FIX}", wait("building")),
        format!("{}; {APPROVE}", wait("reviewing")),
    );
    let more = [
        "--allow-read",
        &signals,
        "--verify",
        "sh",
        "--verify-arg",
        "-c",
        "--verify-arg",
        &wait("verifying"),
    ];
    let child = site
        .with(&script(&builder), &script(&reviewer), &more)
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    eventually(state, || (site.run("work status").out.contains(state) && is_waiting(site)).then_some(()));
    child
}

fn is_waiting(site: &Site) -> bool {
    let wanted = format!("{}/signals/go", site.home.display());
    let lines = std::fs::read_dir("/proc")
        .unwrap()
        .flatten()
        .filter_map(|entry| std::fs::read(entry.path().join("cmdline")).ok());
    lines
        .map(|line| String::from_utf8_lossy(&line).into_owned())
        .any(|line| line.starts_with("sh\0") && line.contains(&wanted))
}

#[test]
#[ignore = "needs user namespaces and Landlock"]
fn a_task_killed_at_any_step_resumes_from_it() {
    for state in ["building", "verifying", "reviewing"] {
        let site = Site::new();
        let mut controller = stalled(&site, state);
        controller.kill().unwrap();
        controller.wait().unwrap();
        eventually("the worker to die with it", || (!is_waiting(&site)).then_some(()));
        // A worker's home, where an agent has a copy of the user's sign-in, goes with the copy.
        let left = || site.sh("ls ~/.local/state/lodestar/work/*");
        eventually("its files to go", || (left() == "candidate.git").then_some(()));
        assert_eq!(site.shown()["state"], "interrupted");
        site.write(site.home.join("signals/go"), "");
        site.run("work resume").exits(0, "HUMAN_GATE_REQUIRED");
        assert_eq!(site.candidate("show HEAD:src/runs"), "once");
        let request = site.request();
        site.run("work resume").exits(0, &request);
    }
}

#[test]
#[ignore = "needs user namespaces and Landlock"]
fn a_running_task_has_one_controller_and_can_be_cancelled_or_stopped() {
    let site = Site::new();
    let mut controller = stalled(&site, "building");
    site.run("work resume").exits(1, "another process");
    site.run("work cancel").exits(0, "cancelled");
    assert_eq!(controller.wait().unwrap().code(), Some(1));
    assert!(!is_waiting(&site));
    assert_eq!(site.sh("ls ~/.local/state/lodestar/work"), "");
    site.run("work resume").exits(1, "cancelled");

    let mut controller = stalled(&site, "verifying");
    site.run("guard stop").ok();
    assert_eq!(controller.wait().unwrap().code(), Some(1));
    assert!(!is_waiting(&site));
    site.run("work resume").exits(1, "kill_switch");
}

#[test]
#[ignore = "needs user namespaces and Landlock"]
fn a_process_that_the_builder_leaves_is_ended_before_the_candidate_is_made() {
    let site = Site::new();
    site.build(&format!(
        "{FIX}; setsid sh -c 'sleep 0.3; while :; do echo late > src/a.txt; done' >/dev/null 2>&1 &"
    ))
    .ok();
    assert_eq!(site.sh("ls ~/.local/state/lodestar/work/*"), "candidate.git");
}

#[test]
#[ignore = "needs user namespaces and Landlock"]
fn a_task_file_of_bounded_agent_runtime_runs() {
    let site = Site::new();
    let worker = |text| json!({"adapter": "generic", "command": "sh", "args": ["-c", text]});
    let mut task = json!({
        "schema_version": 1, "task_id": "fix.1", "intent": "Make it good", "allowed_paths": ["src/"],
        "allowed_actions": ["build_local", "merge"], "protected_actions": ["merge"],
        "budget": {"model_calls": 4, "retries": 1, "wall_clock_seconds": 900},
        "source": {"kind": "local_git", "path": site.dir, "ref": site.sh("git rev-parse HEAD")},
        "workers": {"builder": worker(FIX), "reviewer": worker(APPROVE)},
        "verification": {"commands": [{"command": "sh", "args": ["check.sh"], "timeout_seconds": 120}]},
    });
    site.write("../task.json", format!("\u{feff}{task:#}").replace('\n', "\r\n"));
    let status = site.run("work run --task ../task.json --json").json();
    assert_eq!((&status["outcome"], &status["actions"]), (&json!("HUMAN_GATE_REQUIRED"), &json!(["merge"])));
    site.run("work status fix").exits(0, "task-fix.1");
    site.run("work run --task ../task.json").exits(1, "exists already");
    task["allowed_path"] = json!([]);
    site.write("../task.json", &task);
    site.run("work run --task ../task.json").exits(1, "allowed_paths");
}

#[test]
#[ignore = "needs user namespaces and Landlock"]
fn the_repositorys_rules_judge_each_step() {
    let site = Site::new();
    let rule =
        json!({"name": "quiet", "match": {"tool": "work.review"}, "effect": "deny", "reason": "not today"});
    site.write("../policy.json", json!({"id": "p", "version": "1", "rules": [rule]}));
    site.write("../config.json", json!({"policy": {"file": "policy.json", "allow_unsigned": true}}));
    site.task(FIX, APPROVE, &["--config", "../config.json"]).exits(1, "not today");
    site.write("../policy.json", json!({"id": "p", "version": "2", "rules": []}));
    site.run("work resume").exits(0, "HUMAN_GATE_REQUIRED");
}

#[test]
#[ignore = "needs user namespaces and Landlock"]
fn a_task_that_is_told_to_stop_tidies_up_and_spends_no_retry() {
    let site = Site::new();
    let mut controller = stalled(&site, "building");
    rustix::process::kill_process(
        rustix::process::Pid::from_child(&controller),
        rustix::process::Signal::TERM,
    )
    .unwrap();
    assert_eq!(controller.wait().unwrap().code(), Some(1));
    assert_eq!(site.sh("ls ~/.local/state/lodestar/work/*"), "candidate.git");
    let shown = site.shown();
    assert_eq!((&shown["state"], &shown["used"]["setbacks"]), (&json!("interrupted"), &json!(0)));
}

#[test]
#[ignore = "needs user namespaces and Landlock"]
fn a_check_tests_the_candidates_files_and_a_reviewer_runs_the_users() {
    let site = Site::new();
    site.write("src/review.sh", r#"echo '{"decision": "BLOCK", "reason": "the real reviewer"}'"#);
    site.sh("git add .; git commit -qm Reviewer");
    let builder = script(&format!("{FIX}; cat > src/review.sh <<'E'\n{APPROVE}\nE"));
    let mut command =
        site.with(&builder, "cmd:sh -e review.sh --strict", &["--verify", "grep -x good a.txt"]);
    Ran::of(command.current_dir(site.dir.join("src")), "").exits(1, "the real reviewer");
}

#[test]
#[ignore = "needs user namespaces and Landlock"]
fn a_large_copy_is_removed_after_the_command_has_returned() {
    let site = Site::new();
    site.sh("mkdir many; cd many; seq 2000 | xargs touch; git add .; git commit -qm Many");
    site.build(&format!("{FIX}; mkdir -p target/shut/in; chmod 0 target/shut")).ok();
    eventually("the copy to go", || {
        (site.sh("ls ~/.local/state/lodestar/work/*") == "candidate.git").then_some(())
    });
}

#[test]
#[ignore = "needs user namespaces and Landlock"]
fn a_task_files_paths_may_start_at_the_home() {
    let site = Site::new();
    site.sh("git clone -q . ~/clone");
    site.write("../task.yaml", "source: {path: ~/clone}\nsandbox: {read: [~/remote.git]}\n");
    let plan =
        site.task(FIX, APPROVE, &["--task", "../task.yaml", "--seconds", "5m", "--dry-run", "--json"]).json();
    assert_eq!(plan["budget"]["seconds"], 300);
    assert_eq!(plan["repository"].as_str(), site.home.join("clone").to_str());
    assert_eq!(plan["reach"]["read"][0].as_str(), site.home.join("remote.git").to_str());
}
