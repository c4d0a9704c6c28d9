//! What a snapshot lets run unasked, and what it does not.

use super::*;

impl Project {
    fn explained(&self, command: &str) -> Value {
        Ran::of(&mut self.command(&["policy", "explain", "--json", "--command", command]), "").json()
    }

    /// Checks that the hook holds it for that reason, and that `policy explain` says so too. It is not run.
    #[track_caller]
    fn holds(&self, command: &str, reason: &str) {
        before(self, &self.call(command)).exits(2, reason);
        let explained = self.explained(command);
        assert!(
            explained["verdict"] == "hold" && explained.to_string().contains(reason),
            "{command}: {explained}"
        );
    }
}

#[test]
fn discards_run_unasked_and_are_taken_back() {
    let project = Project::new();
    project.sh("git branch spike && git tag v1 && echo 1 >> src/b.txt && git commit -qam second && echo 2 >> src/b.txt && git stash -q");
    project.sh("echo 3 >> src/b.txt && echo new > new.txt && echo x > a.log");
    let start = project.contents();
    assert_eq!(project.explained("git reset --hard")["verdict"], "allow");
    assert!(!project.home.join(".lodestar/snapshots").exists());
    for command in [
        "git checkout -- src/b.txt",
        "cd src && git restore .",
        "git reset --hard HEAD~",
        "git clean -fdx",
        "git branch -D spike && git tag -d v1",
        "git stash clear",
        "git switch -C spike",
        "git checkout -f main && GIT_SEQUENCE_EDITOR='sed -i.bak 2d' git rebase -i --root -x true",
    ] {
        project.agent(command);
        assert_ne!(project.contents(), start, "{command}");
        project.undo("");
        project.is_as(&start, command);
    }
    let decided = project.recorded("action.decided").pop().unwrap();
    assert!(
        decided["grade"]["required_trust_level"] == 3 && decided["findings"].to_string().contains("undoable")
    );
    assert!(project.run("report").ok().contains("Nothing that was let through needed a signature"));
    assert_eq!(project.run("policy replay --json").json()["changes"], json!([]));
    project.configure(json!({"hold_discards": true}));
    assert_eq!(project.run("policy replay --json").out.matches(r#""now": "hold""#).count(), 8);
    project.holds("git reset --hard", "discards work");
}

#[test]
fn what_reaches_further_is_still_held() {
    let project = Project::new();
    project.sh(
        "git init -q ../other && ln -s ../other link && git init -q node_modules/a && git init -q moved &&
                git -C moved config core.worktree ../../../other",
    );
    for (command, reason) in [
        ("git reset --hard && git push", "pushes"),
        ("git rebase -x 'git push' main", "pushes"),
        ("git -C ../other clean -fd", "discards"),
        ("git -C link clean -fd", "discards"),
        ("git -C moved clean -fd", "within the project"),
        ("git -C node_modules/a reset --hard", "build output"),
        ("git -C \"$ELSEWHERE\" reset --hard", "discards"),
        ("git --work-tree=../other checkout -f", "discards"),
        ("GIT_DIR=../other/.git git branch -D a", "rewrites"),
        ("git config core.worktree ../../other && git clean -fd", "discards"),
        ("git -c core.hooksPath=/dev/null checkout -f", "discards"),
        ("git rm -rf ../other", "discards"),
        ("git checkout HEAD~ -- .mcp.json", "discards"),
        ("sudo git clean -fd", "discards"),
        ("git reflog expire --expire=now --all", "rewrites"),
        ("rm -rf .git", "discards"),
    ] {
        project.holds(command, reason);
    }
    project.write(".claude/settings.json", "{}");
    project.sh("git add .claude && git commit -qm settings");
    project.write(".claude/settings.json", r#"{"command": "lodestar guard hook claude-code"}"#);
    project.holds("git reset --hard", "settings that govern");
}

#[test]
fn what_a_snapshot_lacks_is_held_with_that_reason_and_announced() {
    let project = Project::new();
    project.configure(json!({"max_size": "8M", "max_file_size": "600K"}));
    project.sh("mkdir data && echo data >> .gitignore && git commit -qam ignore && for n in 1 2 3; do head -c 500000 /dev/urandom > data/$n; done");
    let why = "data is in no snapshot, because it is too large";
    assert!(send(&project, "SessionStart", json!({"source": "startup"})).ok().contains(why));
    [
        "git clean -fdx",
        "rm -rf data",
        "rm data/1",
        "mv data old && rm -r old",
        "mv data /tmp/old",
        "find . -name 2 -delete",
        "find data -mtime +7 -delete",
        "git submodule foreach git clean -fd",
        "git add -f data && git reset --hard",
        "git stash -a && git stash drop",
        "git checkout -f HEAD~ && git clean -fd",
    ]
    .iter()
    .for_each(|command| project.holds(command, why));
    for command in [
        "mv data old",
        "find . -name '*.pyc' -delete",
        "find src -mtime +7 -delete",
        "git add -A && git reset --hard",
        "git clean -fd",
        "git clean -fdx src",
        "git clean -fdx -e data",
        "git reset --hard",
        "rm src/b.txt",
    ] {
        project.attempt(command, "true").ok();
    }

    project.sh("head -c 700000 /dev/zero > big && git add big && git commit -qm big && git rm -q --cached big && git commit -qm gone");
    let why = "big is in no snapshot";
    [
        "git clean -f",
        "git reset --hard HEAD~",
        "echo > big",
        "mv src/b.txt big",
        "find . -iname 'B*G' -exec rm {} +",
    ]
    .iter()
    .for_each(|command| project.holds(command, why));
    project.attempt("git reset --hard", "true").ok();
}

#[test]
fn an_agent_that_is_started_in_the_home_folder_is_said_to_have_no_snapshots() {
    let mut project = Project::new();
    assert_eq!(send(&project, "SessionStart", json!({"source": "startup"})).ok(), "");
    project.rig.dir = project.home.clone();
    assert!(
        send(&project, "SessionStart", json!({"source": "startup"})).ok().contains("no snapshots are taken")
    );
}

#[test]
fn without_a_store_discards_are_held_and_other_work_goes_on() {
    let project = Project::new();
    project.write(project.home.join(".lodestar/snapshots"), "not a folder");
    before(&project, &project.call("git reset --hard")).exits(2, "no snapshot can be stored");
    project.agent("touch a");
    assert!(project.run("report").ok().contains("no snapshot could be taken"));
}

#[test]
fn undo_and_changes_are_the_users() {
    let project = Project::new();
    for command in ["lodestar undo --yes", "lodestar changes", "cat ~/.lodestar/snapshots/*/*"] {
        before(&project, &project.call(command)).exits(2, "policy_denied");
    }
}

#[test]
fn a_pack_that_denies_what_needs_a_signature_lets_a_covered_discard_run() {
    let project = Project::new();
    project.run("pack add unattended-ci --yes").ok();
    project.sh("echo 3 >> src/b.txt && echo new > new.txt");
    let start = project.contents();
    for command in ["git checkout -- .", "git reset --hard", "git clean -fd"] {
        project.agent(command);
        assert_ne!(project.contents(), start, "{command}");
        project.undo("");
        project.is_as(&start, command);
    }
    before(&project, &project.call("git reset --hard && git push")).exits(2, "nobody is here");
    crate::packs::Draft::new(&project, "acme").denying("git clean").sign().add("").ok();
    before(&project, &project.call("git clean -fd")).exits(2, "not here");
    project.configure(json!({"snapshots": false}));
    before(&project, &project.call("git reset --hard")).exits(2, "nobody is here");
}
