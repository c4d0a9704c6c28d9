use std::sync::atomic::{AtomicBool, Ordering};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::json;

use super::{Machine, approver, database, wait_for};
use crate::client::text;
use crate::rig::Ran;

const LINES: &str = "select line from lodestar.events order by log, seq";

#[test]
#[ignore = "needs PostgreSQL"]
fn another_machine_reads_a_session_as_its_own_machine_does() {
    let server = database();
    let (runner, laptop) = (Machine::reading(&server, &"long ".repeat(300), json!({})), approver(&server));
    runner.read(3);
    assert_eq!(server.sql(LINES), runner.log().trim(), "a proxy sends the rest before it exits");

    assert_eq!(laptop.run("log show --content").ok(), runner.run("log show --content").ok());
    let [own, copied] = [&*runner, &laptop].map(|rig| rig.run("report --json").json());
    assert_eq!((&own["calls"], &own["sound"]), (&copied["calls"], &copied["sound"]));
    let listed = laptop.run("log list --json").json();
    assert!(listed[0]["calls"] == 3 && listed[0]["machine"].is_string(), "{listed}");
    assert_eq!(listed[0]["states"], own["calls"]["states"]);
    assert_eq!(runner.run("log list --json").json().as_array().unwrap().len(), 1);
    let action = crate::hooks::of_type(&runner.records(), "action.decided")[2]["action"].take();
    approver(&server).run(&format!("why {}", &action.as_str().unwrap()[..6])).exits(0, "notes-2.md");
    laptop.run("report --since 1h").exits(0, "shop");
    laptop.run("log verify").exits(0, "not in `trusted_hosts`");
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_hooks_session_arrives_after_it_has_exited_and_an_unshared_one_never_does() {
    let server = database();
    let runner = Machine::new(&server, json!({}));
    runner.write("private.json", json!({"project_id": "shop"}));
    for (session, config) in [("private", "private.json"), ("shared", "c.json")] {
        let payload = json!({"session_id": session, "hook_event_name": "PreToolUse", "cwd": runner.dir,
            "tool_use_id": "1", "tool_name": "Bash", "tool_input": {"command": "ls"}});
        Ran::of(
            &mut runner.command(&["guard", "hook", "claude-code", "--config", config]),
            &payload.to_string(),
        )
        .ok();
    }
    wait_for(&server, "count(*) = 1 from lodestar.events where line like '%action.decided%'");
    runner.run("team sync").ok();
    assert_eq!(server.sql("select session from lodestar.logs"), "shared");
    runner.run("team sync --all -c c.json").ok();
    assert_eq!(server.sql("select count(*) from lodestar.logs"), "2");
}

#[test]
#[ignore = "needs PostgreSQL"]
fn every_record_arrives_once_through_a_crash_a_freeze_and_killed_senders() {
    let mut server = database();
    let runner = Machine::new(&server, json!({}));
    let (mut agent, is_done) = (runner.agent(), AtomicBool::new(false));
    let mut read = |times| {
        (0..times).for_each(|_| assert!(text(&agent.call("git__read", json!({}))).contains("launch")))
    };
    std::thread::scope(|scope| {
        scope.spawn(|| {
            while !is_done.load(Ordering::Relaxed) {
                let mut rival = runner
                    .command(&["team", "sync"])
                    .stdout(std::process::Stdio::null())
                    .stderr(std::process::Stdio::null())
                    .spawn()
                    .unwrap();
                std::thread::sleep(std::time::Duration::from_millis(rand::random_range(20..200)));
                rival.kill().and_then(|()| rival.wait()).unwrap();
            }
        });
        let run = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| {
            read(100);
            wait_for(&server, "count(*) > 0 from lodestar.events");
            server.signal(Signal::STOP);
            read(100);
            server.crash();
            read(100);
            runner.run("team sync --retry-for 0").exits(1, "cannot be reached");
            server.restart();
            let mirror = runner.run("team status --json").out;
            let pid =
                serde_json::from_str::<serde_json::Value>(&mirror).unwrap()["mirror_pid"].as_i64().unwrap();
            kill_process(Pid::from_raw(pid as i32).unwrap(), Signal::KILL).unwrap();
            crate::rig::eventually("a new mirror", || {
                read(1);
                let now = runner.run("team status --json").out;
                serde_json::from_str::<serde_json::Value>(&now).unwrap()["mirror_pid"]
                    .as_i64()
                    .filter(|new| *new != pid)
            });
            read(100);
        }));
        is_done.store(true, Ordering::Relaxed);
        run.unwrap();
    });
    agent.process.kill().and_then(|()| agent.process.wait()).unwrap();
    let records = runner.log().lines().count();
    wait_for(&server, &format!("count(*) = {records} from lodestar.events"));
    assert_eq!(server.sql(LINES), runner.log().trim());
    approver(&server).run("log verify").ok();
    let calls = runner.mock.calls().len();
    wait_for(&server, &format!("count(*) = 2 from lodestar.beliefs where body like '%\"times\":{calls}%'"));
}

#[test]
#[ignore = "needs PostgreSQL"]
fn whatever_is_done_to_the_rows_shows_and_the_machine_can_put_back_what_is_lost() {
    let server = database();
    let (runner, laptop) = (Machine::reading(&server, &"long ".repeat(300), json!({})), approver(&server));
    runner.read(2);
    laptop.run("log verify").ok();
    server.sql("create table e as table lodestar.events; create table l as table lodestar.logs");
    for (attack, finding) in [
        ("update lodestar.events set line = replace(line, 'notes-0', 'notes-9')", "does not match its hash"),
        (
            "update lodestar.events set content = 'x' where content is not null",
            "content is missing or changed",
        ),
        ("delete from lodestar.events where seq = 3", "should be here"),
        ("delete from lodestar.events where seq > 3", "it is missing"),
        (
            "delete from lodestar.events where seq > 3; update lodestar.logs set records = 4, head = ''",
            "not signed",
        ),
    ] {
        server.sql(attack);
        laptop.run("log verify").exits(1, finding);
        approver(&server).run("report --check").exits(1, finding);
        server.sql(
            "truncate lodestar.events, lodestar.logs; insert into lodestar.events table e;
                    insert into lodestar.logs overriding system value table l",
        );
    }
    server.sql("truncate lodestar.events, lodestar.logs");
    runner.run("team sync --all -c c.json").ok();
    laptop.run("log verify").exits(0, "intact");
}

#[test]
#[ignore = "needs PostgreSQL"]
fn pruning_waits_for_the_mirror_and_leaves_the_teams_copy() {
    let mut server = database();
    let runner = Machine::new(&server, json!({}));
    server.crash();
    runner.read(1);
    runner.read(1);
    let prune = || runner.run("log prune --older-than 0s --yes");
    prune().exits(0, "team sync");
    server.restart();
    runner.run("team sync").ok();
    prune().ok();
    assert!(runner.run("log show memory").ok().contains("log.pruned"));
    runner.run("team sync --all -c c.json").ok();
    let verified = approver(&server).run("log verify --json").json();
    assert_eq!(verified.as_array().unwrap().len(), 3, "{verified}");
    server.sql("update lodestar.logs set updated = '2000-01-01'");
    server.expire();
    let left = "select (select count(distinct log) from lodestar.events), count(*) from lodestar.beliefs";
    assert_eq!(server.sql(left), "1|0");
    runner.run("log verify").ok();
}
