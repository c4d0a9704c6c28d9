//! Who is said to have changed what.

use super::*;
use crate::rig::{eventually, grade};

fn edit(id: &str, project: &Project, file: &str) -> Value {
    json!({"tool_use_id": id, "tool_name": "Write", "tool_input": {"file_path": project.dir.join(file), "content": "a"}})
}

#[test]
fn a_file_tool_a_command_and_the_user_are_told_apart() {
    let project = Project::new();
    let (write, command) = (edit("w", &project, "new/written.txt"), project.call("./task"));
    before(&project, &command).ok();
    before(&project, &write).ok();
    project.sh("mkdir new; echo a > new/written.txt; echo a > made.txt");
    after(&project, &command, json!({})).ok();
    project.sh("echo a > mine.txt");
    after(&project, &write, json!({})).ok();

    let changes = project.changes();
    let said: Vec<_> =
        changes.iter().map(|it| (it["what"].as_str().unwrap(), paths(it), it["doubt"].is_null())).collect();
    assert_eq!(
        said[..2],
        [
            ("builtin.shell ./task", vec!["made.txt"], true),
            ("builtin.write written.txt", vec!["new/written.txt"], true)
        ]
    );
    assert_eq!((&changes[2]["by"], paths(&changes[2])), (&json!("other"), vec!["mine.txt"]));
    assert_eq!(project.recorded("files.changed").len(), 2);
}

#[test]
fn what_cannot_be_told_apart_is_marked() {
    let project = Project::new();
    let doubt = |at: usize| project.changes()[at]["doubt"].as_str().unwrap().to_owned();
    let first = project.call("./one");
    before(&project, &first).ok();
    let parallel = project.last_action();
    project.script("touch a");
    after(&project, &first, json!({})).ok();
    assert!(doubt(0).contains(&parallel));

    before(&project, &project.call("./interrupted")).ok();
    project.sh("touch b");
    send(&project, "Stop", json!({})).ok();
    assert!(doubt(1).contains("not reported"));

    let job = project.agent("./server &");
    project.sh("touch c");
    assert!(doubt(2).contains(&job) && project.changes()[2]["by"] == "other");
}

/// Before a server whose tool runs the script `../next`, or else removes `src`.
fn proxy(project: &Project) -> crate::client::Client {
    let servers = json!([{"name": "s", "command": "sh", "args": ["-c", SERVER], "protocol": "legacy"}]);
    let config = json!({"downstream_servers": servers, "auto_approve_ceiling": 3, "tool_defaults": {"mcp.s.tidy": grade(3)}});
    project.write("proxy.json", config);
    crate::client::Client::connect(&mut project.command(&["guard", "mcp-proxy", "--config", "proxy.json"]))
}

#[test]
fn a_door_that_lasts_misses_no_change_between_calls_that_make_none() {
    let project = Project::new();
    let mut client = proxy(&project);
    let mut call = |script: &str| {
        project.write("../next", script);
        client.call("s__tidy", json!({}));
    };
    let scripts = [
        "echo 1 >> src/a.txt",
        "mkdir -p new/deep",
        "echo 2 > new/deep/a",
        "echo 3 >> new/deep/a",
        "rm -r new",
    ];
    let mut expected = Vec::new();
    for (round, script) in scripts.into_iter().enumerate() {
        (0..4).for_each(|_| call(":"));
        if round % 2 == 1 {
            project.sh("echo mine >> src/b.txt");
            expected.push("other");
        }
        call(script);
        expected.push("agent");
    }
    // Another door's snapshot files the change while the call still runs.
    (0..4).for_each(|_| call(":"));
    call(&format!("echo 4 > late; '{}' changes >/dev/null", crate::rig::LODESTAR));
    assert_eq!(project.recorded("files.changed").len(), scripts.len() + 1);
    let changes = project.run("changes --json").json();
    let by: Vec<_> = changes.as_array().unwrap().iter().map(|it| it["by"].as_str().unwrap()).collect();
    assert_eq!(by, [expected, vec!["agent"]].concat());
    project.undo("--session");
    assert_eq!(
        (project.sh("git status --short src"), project.read("src/b.txt")),
        (" M src/b.txt\n".into(), "b\nmine\nmine\n".into())
    );
}

#[test]
fn a_servers_change_is_taken_back_too() {
    let project = Project::new();
    let mut client = proxy(&project);
    client.call("s__tidy", json!({}));
    assert!(!project.dir.join("src").exists());
    project.undo("");
    assert_eq!(project.read("src/b.txt"), "b\n");
}

#[cfg(target_os = "linux")]
#[test]
fn a_watcher_misses_nothing_and_ends_with_its_store() {
    let project = Project::large();
    project.script("true");
    eventually("a watcher", || project.store().join("watcher").exists().then_some(()));
    let mut states = Vec::new();
    for script in [
        "touch a",
        "touch b",
        "mkdir -p new/deep && echo a > new/deep/a",
        "echo b >> new/deep/a && mv many/1 new/deep/",
        "echo b >> new/deep/1/1.txt && chmod 600 many/2/2.txt",
        "rm -r many/3 && mkdir many/3 && git add -A && git commit -qm next",
        "echo a > many/3/a && git checkout -qb other",
        // More events than the kernel holds.
        "mkdir many/3/b; i=0; while [ $i -lt 9000 ]; do : > many/3/x; : > many/3/y; i=$((i+1)); done; echo a > many/4/late",
    ] {
        states.push(project.contents());
        project.script(script);
    }
    assert!(project.changes().iter().all(|action| action["by"] == "agent"));
    for state in states.iter().rev() {
        project.undo("");
        project.is_as(state, "");
    }
    let lock = fs::File::open(project.store().join("watcher.lock")).unwrap();
    assert!(lock.try_lock().is_err());
    eventually("the store's removal", || fs::remove_dir_all(project.store()).ok());
    eventually("the watcher's end", || lock.try_lock().ok());
}

#[test]
fn the_oldest_changes_go_when_the_store_fills() {
    let project = Project::new();
    project.configure(json!({"max_size": "8M"}));
    let first = project.script("head -c 500000 /dev/urandom > data");
    (0..24).for_each(|_| drop(project.script("head -c 500000 /dev/urandom > data")));
    let kept: u64 = fs::read_dir(project.store().join("files"))
        .unwrap()
        .map(|it| it.unwrap().metadata().unwrap().len())
        .sum();
    assert!(kept < 8 << 20);
    project.run(&format!("undo --yes {first}")).exits(3, "no snapshot");
    assert!(project.run("doctor").out.contains("by `undo.max_size`"));
    let last = project.contents();
    project.script("rm data");
    project.undo("");
    project.is_as(&last, "");
}

#[test]
fn a_large_file_that_keeps_changing_does_not_push_out_other_changes() {
    let project = Project::new();
    project.configure(json!({"max_size": "16M"}));
    let fill = |name| format!("head -c 1100000 /dev/urandom > {name}");
    project.sh(&format!("{}; {}", fill("data"), fill("photo")));
    let photo = fs::read(project.dir.join("photo")).unwrap();
    let first = project.script(&format!("rm src/b.txt photo; {}", fill("data")));
    (0..16).for_each(|_| drop(project.script(&fill("data"))));
    let said = project.run(&format!("undo --yes {first}")).ok();
    assert!(said.contains("data: it is large"), "{said}");
    assert!(project.read("src/b.txt") == "b\n" && fs::read(project.dir.join("photo")).unwrap() == photo);
}

#[test]
fn so_is_that_of_a_librarys_tool() {
    use lodestar::guard::*;
    let project = Project::new();
    let source = project.dir.join("src");
    let tidy = Tool::new("tidy", Grade::usual(Level::L3), move |_| {
        Ok(fs::remove_dir_all(&source).map(|()| Output::new("done"))?)
    });
    let guard = Guard::new(Required {
        project: "app".parse().unwrap(),
        actor: "agent".parse().unwrap(),
        scope: Scope { level: ScopeLevel::Project, identifier: "app".into() },
        sensitivity: Sensitivity::Internal,
        policy: Policy::Builtin,
        preconditions: Box::new(NoPreconditions),
    });
    let guard = guard.root(&project.dir).home(project.home.join(".lodestar")).tool(tidy);
    wrap(guard, |context| context.call_tool("tidy", json!({}))).unwrap();
    assert!(!project.dir.join("src").exists());
    project.undo("");
    assert_eq!(project.read("src/b.txt"), "b\n");
}

#[test]
fn a_command_that_took_long_enough_for_the_user_to_work_is_marked() {
    let project = Project::new();
    for (command, is_marked) in [("./build", true), ("touch a", false)] {
        let call = project.call(command);
        before(&project, &call).ok();
        project.let_time_pass();
        project.sh("echo more >> a");
        after(&project, &call, json!({})).ok();
        let doubt = project.changes().pop().unwrap()["doubt"].to_string();
        assert_eq!(doubt.contains("it took") && doubt.contains("your own work"), is_marked, "{doubt}");
    }
}

#[test]
fn a_whole_session_is_taken_back_and_an_earlier_one_can_be_found() {
    let project = Project::new();
    project.agent("touch earlier");
    for (id, command) in [(1, "rm src/a.txt"), (2, "git branch made")] {
        project.hook(&[], "second", "PreToolUse", command).ok();
        project.sh(command);
        project.hook(&[], "second", "PostToolUse", command).ok();
        project.sh(&format!("touch mine{id}"));
    }
    let shown = project.run("changes --stat");
    assert!(
        shown.out.contains("refs/heads/made (a branch)") && shown.err.contains("one: chat"),
        "{shown:#?}"
    );
    let said = project.run("undo --yes --session").ok();
    assert!(said.contains("mine1: changed between calls"), "{said}");
    assert_eq!(project.sh("git status --porcelain; git branch"), "?? earlier\n?? mine1\n?? mine2\n* main\n");
    project.run("undo --yes --session second").exits(3, "no agent's change is left");
    project.undo("--session ch");
    assert!(!project.dir.join("earlier").exists());
}

#[test]
fn the_values_of_a_dotenv_are_masked_in_what_is_piped() {
    let project = Project::new();
    project.sh("echo COLOUR=madeup > .env; echo COLOUR=plain > notes");
    project.script("rm .env notes");
    let shown = project.run("changes").ok();
    assert!(
        shown.contains("COLOUR=[REDACTED") && shown.contains("plain") && !shown.contains("madeup"),
        "{shown}"
    );
}
