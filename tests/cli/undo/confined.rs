//! Commands that Lodestar starts itself, so that it knows when they do. The test stands in for Claude Code.

use super::*;

impl Project {
    fn confined_hook(&self, event: &str, command: &str) -> Ran {
        self.hook(&["--confined"], "chat", event, command)
    }

    /// Runs a command that the hook has let through.
    fn front(&self, command: &str) -> Ran {
        let line = format!("eval {} && pwd -P >| /dev/null", shlex::try_quote(command).unwrap());
        let home = self.home.join(".lodestar");
        let mut front = self.command(&["guard", "shell", "--home", home.to_str().unwrap(), "--", &line]);
        Ran::of(front.env("CLAUDECODE", "1"), "")
    }

    #[track_caller]
    fn confined(&self, command: &str) -> String {
        self.confined_hook("PreToolUse", command).ok();
        let said = self.front(command).ok();
        self.confined_hook("PostToolUse", command).ok();
        said
    }
}

#[test]
fn a_command_that_its_client_refuses_is_not_taken_for_the_author_of_later_work() {
    let project = Project::new();
    project.confined_hook("PreToolUse", "./refused &").ok();
    project.sh("touch mine");
    project.script("touch theirs");
    project.sh("touch mine-too");
    send(&project, "Stop", json!({})).ok();
    let changes = project.changes();
    let said: Vec<_> =
        changes.iter().map(|it| (it["by"].as_str().unwrap(), paths(it), it["doubt"].is_null())).collect();
    assert_eq!(said, [("agent", vec!["theirs"], true), ("other", vec!["mine-too"], true)]);
    project.undo("--session");
    assert_eq!(project.sh("git status --porcelain"), "?? mine\n?? mine-too\n");
}

#[test]
#[ignore = "needs user namespaces and Landlock"]
fn what_the_user_writes_while_the_client_asks_is_kept_before_a_discard_runs() {
    let (project, discard) = (Project::new(), "git reset --hard");
    project.confined("true");
    project.confined_hook("PreToolUse", discard).ok();
    project.let_time_pass();
    project.sh("echo mine > src/b.txt; touch notes");
    project.front(discard).ok();
    project.confined_hook("PostToolUse", discard).ok();
    assert_eq!(project.read("src/b.txt"), "b\n");
    project.undo("");
    assert_eq!([project.read("src/b.txt"), project.read("notes")], ["mine\n", ""]);

    project.confined_hook("PreToolUse", discard).ok();
    project.let_time_pass();
    project.sh("echo more > src/b.txt");
    let file = project.store().join("snapshots-1.redb");
    fs::remove_file(&file).and_then(|()| fs::create_dir(&file)).unwrap();
    assert!(project.front(discard).err.contains("no snapshot can be stored"));
    assert_eq!(project.read("src/b.txt"), "more\n");
    project.confined_hook("SessionEnd", "").ok();
}

#[test]
#[ignore = "needs user namespaces and Landlock"]
fn the_store_is_out_of_a_commands_sight_and_what_the_sandbox_makes_is_no_change() {
    let project = Project::new();
    project.write("peek", format!("ls {}; touch made", project.home.join(".lodestar/snapshots/*").display()));
    assert_eq!(project.confined("sh peek"), "");
    assert!(project.sh("sh peek").contains("redb"));
    project.confined_hook("SessionEnd", "").ok();
    crate::rig::eventually("the sandbox's end", || (!project.dir.join(".claude").exists()).then_some(()));
    assert_eq!(project.changes().iter().flat_map(paths).collect::<Vec<_>>(), ["made"]);
}

#[test]
#[ignore = "needs user namespaces and Landlock"]
fn git_cleans_ignored_files_and_the_sandboxs_own_are_nobodys_change() {
    let project = Project::new();
    project.agent("touch a.log");
    project.confined("touch b.log");
    project.confined("git clean -qfdx && test ! -e a.log");
    project.confined("touch c.log; test -e .claude/settings.local.json");
    project.confined("git stash -qa && git stash pop -q");
    assert!(project.changes().iter().all(|action| action["by"] == "agent"), "{:#?}", project.changes());
    project.write("clean", "git clean -qfdx");
    project.confined_hook("PreToolUse", "sh clean").ok();
    project.front("sh clean").exits(1, "With `-e .claude/settings.local.json`");
    project.confined_hook("SessionEnd", "").ok();
}
