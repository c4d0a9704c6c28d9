//! The bound on a project's logs, which a door keeps without being asked.

use std::fs::{self, File};
use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use lodestar::internals::{Json, Status, Verdict};
use serde_json::{Value, json};

use crate::hooks::send;
use crate::prune::{beliefs, sessions};
use crate::rig::{LODESTAR, Ran, Rig, call, eventually, grade};

const TO_BOUND: &str = "log prune --to-bound";

fn tight() -> Value {
    json!({"max_size": "100K", "keep_days": 0})
}

/// A session of about 45 kB.
fn record(rig: &Rig, id: &str) {
    let mut session = rig.session(id, json!({"auto_approve_ceiling": 3}));
    let Verdict::Permit(permit) = session.propose(call("builtin.shell", json!({"command": "cargo test"})))
    else {
        panic!("not permitted");
    };
    let output = Json::of(&format!("{id} says {}", "x ".repeat(20_000))).unwrap();
    let _ = session.complete(permit.spend().1, Status::Success, Some(output.node()));
    session.close();
}

fn with_sessions(ids: &[&str]) -> Rig {
    let rig = Rig::new();
    rig.run("approve keygen --approver alice").ok();
    for (id, days) in ids.iter().zip((1..10).rev()) {
        record(&rig, id);
        age(rig.dir.join(format!(".lodestar/events/app/{id}.ndjson")), days);
    }
    rig
}

fn age(path: PathBuf, days: u64) {
    File::open(path).unwrap().set_modified(SystemTime::now() - Duration::from_hours(24 * days)).unwrap();
}

/// Starts the conversation `chat` under a config with this bound, and returns what the user is told.
fn start(rig: &Rig, logs: Value) -> String {
    rig.write("hook.json", json!({"logs": logs}));
    send(rig, "SessionStart", json!({"source": "startup"})).ok()
}

fn notes(rig: &Rig) -> PathBuf {
    fs::read_dir(rig.home.join(".lodestar/retention")).unwrap().next().unwrap().unwrap().path()
}

fn wishes(rig: &Rig) -> Vec<PathBuf> {
    let files = fs::read_dir(notes(rig)).unwrap().map(|file| file.unwrap().path());
    files.filter(|path| path.extension() == Some("wish".as_ref())).collect()
}

#[test]
fn a_day_later_a_door_has_the_oldest_pruned_but_not_its_own_and_that_is_said() {
    let rig = with_sessions(&["chat", "a", "b", "c"]);
    let known = beliefs(&rig);
    start(&rig, json!({"max_size": "150K", "keep_days": 0}));
    wishes(&rig).into_iter().for_each(|wish| age(wish, 2));
    assert_eq!(sessions(&rig), ["a", "b", "c", "chat"]);

    start(&rig, json!({"max_size": "150K", "keep_days": 0}));
    eventually("the pruning", || notes(&rig).join("status.json").exists().then_some(()));
    assert_eq!(sessions(&rig), ["c", "chat", "memory"]);
    assert_eq!(beliefs(&rig), known);
    rig.run("log verify").ok();
    rig.run("log list").exits(0, "pruning has removed 2 sessions of app");
    rig.run("log show memory --json").exits(0, r#""actor":"lodestar""#);
}

#[test]
fn nothing_goes_within_the_bound_or_if_any_config_keeps_it() {
    let rig = with_sessions(&["a", "b", "c"]);
    let is_kept =
        || rig.run(TO_BOUND).ok().contains("nothing to remove") && sessions(&rig) == ["a", "b", "c"];
    assert!(is_kept(), "no door has given a bound");
    for logs in [
        json!({}),
        json!({"max_size": "1M", "keep_days": 0}),
        json!({"max_size": "100K", "keep_days": 1}),
        json!({"max_size": "100K", "keep_days": 0, "prune": false}),
    ] {
        start(&rig, logs.clone());
        assert!(is_kept(), "{logs}");
    }
    start(&rig, tight());
    let other = rig.write("other.json", json!({"logs": {"prune": false}}));
    let payload = json!({"session_id": "other", "hook_event_name": "SessionStart", "source": "startup"});
    Ran::of(&mut rig.command(&["guard", "hook", "claude-code", "-c", "other.json"]), &payload.to_string())
        .ok();
    assert!(is_kept(), "another config of these logs");
    fs::remove_file(other).unwrap();

    let users = rig.write(rig.home.join(".lodestar/config.json"), json!({"logs": {"prune": false}}));
    let trust = format!("policy trust --yes --config {}", users.display());
    rig.run(&trust).ok();
    assert!(is_kept(), "the user's config");
    rig.write(&users, "{}");
    rig.run(&trust).ok();
    rig.run(TO_BOUND).exits(0, "Removed 2 sessions");
}

#[test]
fn a_session_that_is_open_waiting_or_another_users_stays_past_the_bound() {
    let rig = with_sessions(&["a", "b", "strangers"]);
    fs::remove_dir_all(rig.home.join(".lodestar/heads/app/strangers")).unwrap();
    let _open = rig.session("open", json!({}));
    let mut waiting = rig.session("waiting", json!({"tool_defaults": {"mcp.*": grade(4)}}));
    let _ = waiting.propose(call("mcp.git.push", json!({})));
    waiting.close();
    start(&rig, json!({"max_size": "1K", "keep_days": 0}));
    rig.run(TO_BOUND).exits(0, "Removed 2 sessions");
    assert_eq!(sessions(&rig), ["memory", "open", "strangers", "waiting"]);
}

#[test]
fn a_pruning_that_is_killed_at_any_moment_loses_nothing() {
    let rig = with_sessions(&["a", "b", "c", "d", "e", "f"]);
    let known = beliefs(&rig);
    start(&rig, json!({"max_size": "1K", "keep_days": 0}));
    for attempt in 0..12 {
        let mut pruning = rig.command(&["log", "prune", "--to-bound"]);
        let mut pruning = pruning.stdout(std::process::Stdio::null()).spawn().unwrap();
        std::thread::sleep(Duration::from_millis(10 + 8 * attempt));
        pruning.kill().and_then(|()| pruning.wait()).unwrap();
        rig.run("log verify").ok();
    }
    rig.run(TO_BOUND).ok();
    assert_eq!((sessions(&rig), beliefs(&rig)), (vec!["memory".to_owned()], known));
    rig.run("log list").exits(0, "pruning has removed 6 sessions");
}

#[test]
#[ignore = "needs faketime"]
fn under_the_default_nothing_goes_for_half_a_year_nor_until_two_weeks_after_the_user_is_told() {
    let rig = with_sessions(&["a", "b"]);
    File::create(rig.dir.join(".lodestar/events/app/a.padding")).unwrap().set_len(1 << 30).unwrap();
    start(&rig, json!({}));
    let after = |days: u32, line: &str, stdin: &str| {
        let mut command = rig.program("faketime");
        Ran::of(command.args(["-f", &format!("+{days}d"), LODESTAR]).args(line.split(' ')), stdin)
    };
    let left = |days| after(days, TO_BOUND, "").ok().contains("nothing to remove");
    assert!(left(179) && left(181) && left(200), "nobody has been told");
    let starting = json!({"session_id": "s", "hook_event_name": "SessionStart", "source": "startup"});
    after(200, "guard hook claude-code -c hook.json", &starting.to_string())
        .exits(0, "past their bound of 1");
    after(201, "log list", "").exits(0, "set `logs.prune` to false");
    assert!(left(213) && !left(215));
    assert_eq!(sessions(&rig), ["b", "memory"]);
}
