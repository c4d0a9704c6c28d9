//! Git's own state, and the loss of it.

use super::*;

#[test]
fn files_and_history_survive_the_loss_of_git() {
    for project in [Project::new(), Project::large()] {
        project.sh("git gc -q && git branch loose && echo more >> src/a.txt && git commit -qam second");
        let start = project.contents();
        project.script("rm -rf .git src many");
        project.undo("");
        project.is_as(&start, "");
    }
}

#[test]
fn a_branch_comes_back_after_its_commits_were_pruned() {
    let project = Project::new();
    project.sh("git checkout -qb spike && echo idea > idea && git add idea && git commit -qm idea && git checkout -q main && git gc -q");
    project.agent("git branch -D spike");
    project.sh("git reflog expire --expire=now --all && git gc -q --prune=now && git branch later");
    project.undo("");
    assert_eq!(
        project.sh("git show spike:idea; git fsck --no-dangling; git branch --list later"),
        "idea\n  later\n"
    );
}

#[test]
fn one_change_leaves_the_index_and_the_stash_and_later_ones_stay() {
    let project = Project::new();
    project.sh(
        "echo 1 >> src/b.txt && git stash -qm one && echo 2 >> src/b.txt && git stash -qm two && touch a b",
    );
    let action = project.agent("git add a && git stash drop -q 'stash@{1}' && git branch made");
    project.agent("git add b && echo 3 >> src/b.txt && git stash push -qm three src/b.txt");
    project.script("git pack-refs --all; touch src/a.txt; git status");
    project.undo(&action);
    let said = project.sh("git status --porcelain; git stash list --format=%gs; git branch");
    assert_eq!(said, "A  b\n?? a\nOn main: three\nOn main: two\nOn main: one\n* main\n");
}

#[test]
fn a_commit_with_another_on_it_is_a_conflict() {
    let project = Project::new();
    let action = project.agent("git commit -qm one --allow-empty");
    project.sh("git commit -qm mine --allow-empty");
    project.run(&format!("undo --yes {action}")).exits(1, "refs/heads/main");
}

#[test]
fn a_push_is_not_taken_back_and_that_is_said() {
    let project = Project::new();
    project.sh("git init -q --bare ../remote && git remote add origin ../remote && git push -q origin main");
    project.script("git commit -qm sent --allow-empty && git push -q origin main");
    assert!(project.run("undo --yes").ok().contains("a push, which cannot be taken back"));
    assert_eq!(project.sh("git log -1 --format=%s; git log -1 --format=%s origin/main"), "first\nsent\n");
}

#[test]
fn no_hook_or_filter_runs_and_converted_files_come_back_as_they_were() {
    let project = Project::large();
    project.sh("printf 'a\\r\\nb\\r\\n' > crlf && echo secret > filtered && echo 'filtered filter=f' > .gitattributes &&
                git config core.autocrlf true && git config filter.f.clean 'tr a-z A-Z' && git add . 2>&1 && git commit -qm odd");
    project.sh("git config filter.f.clean 'touch ~/ran; cat' && git config filter.f.smudge 'touch ~/ran; cat' &&
                git config core.fsmonitor 'touch ~/ran' && for hook in post-index-change reference-transaction; do
                printf '#!/bin/sh\\ntouch ~/ran\\n' > .git/hooks/$hook; chmod +x .git/hooks/$hook; done");
    project.attempt("git reset --hard", "rm -r crlf filtered many .git/index .git/refs/heads/main").ok();
    project.undo("");
    assert!(!project.home.join("ran").exists());
    assert_eq!(
        [project.read("crlf"), project.read("filtered"), project.read("many/1/9.txt")],
        ["a\r\nb\r\n", "secret\n", "file 9\n"]
    );
}

#[test]
fn a_linked_work_tree_has_its_own_history_and_leaves_the_others_alone() {
    let mut project = Project::new();
    project.sh("git worktree add -q ../linked -b topic && git branch old");
    project.rig.dir = project.dir.with_file_name("linked");
    project.sh("echo work >> src/b.txt");
    let script = "git commit -qam topic && git branch -D old && cd ../app && touch theirs && git add . && git commit -qm theirs";
    project.attempt("git commit -qam topic && git branch -D old", script).ok();
    project.undo("");
    let said = project.sh("git status --porcelain; git log --format=%s old topic; cd ../app; git status --porcelain; git log -1 --format=%s");
    assert_eq!(said, " M src/b.txt\nfirst\ntheirs\n");
}

#[test]
fn a_new_repository_goes_whole_unless_it_has_been_worked_in() {
    let project = Project::plain();
    project.script("git init -q made && cd made && touch a && git add a && git commit -qm a");
    project.sh("cd made && git branch mine");
    project.run("undo --yes").exits(1, "worked in since");
    project.sh("cd made && git branch -qD mine && git status");
    project.undo("");
    project.is_as(&Contents::new(), "");
}

#[cfg(target_os = "linux")]
#[test]
fn the_store_soon_has_its_own_copy_of_what_it_borrowed() {
    use std::os::unix::fs::MetadataExt as _;
    let project = Project::large();
    project.sh("git gc -q");
    let start = project.contents();
    project.script("true");
    let links = || {
        fs::read_dir(project.store().join("files"))
            .unwrap()
            .filter_map(|it| it.ok()?.metadata().ok())
            .map(|it| it.nlink())
            .max()
    };
    crate::rig::eventually("copies", || (links() == Some(1)).then_some(()));
    project.script("rm -r many; for pack in .git/objects/pack/*.pack; do chmod u+w $pack; echo > $pack; done; rm -rf .git");
    project.undo("");
    project.is_as(&start, "");
}

#[test]
fn a_change_in_a_work_tree_beside_the_project_is_taken_back_there() {
    let mut project = Project::new();
    project.sh("git worktree add -q ../linked -b topic && echo mine > ../linked/notes");
    project.agent("echo more >> src/b.txt");
    project.agent("cd ../linked && sed -i d notes src/a.txt");
    let recorded = project.recorded("files.changed").pop().unwrap().to_string();
    assert!(recorded.contains("/linked/notes"), "{recorded}");
    project.run("changes").exits(0, "linked: an agent has changed that work tree too");
    project.run("undo --yes").exits(0, "linked: an agent has changed that work tree too");
    project.rig.dir = project.dir.with_file_name("linked");
    project.undo("");
    assert_eq!(project.sh("cat notes; git status --porcelain"), "mine\n?? notes\n");
}

#[test]
fn a_folder_of_build_output_is_kept_once_git_tracks_a_file_in_it() {
    for project in [Project::new(), Project::large()] {
        project.sh(
            "echo build >> .gitignore; git commit -qam ignore; mkdir build; touch build/x.o build/release.sh",
        );
        project.agent("touch z");
        project.agent("git add -f build/release.sh");
        project.sh("echo mine > build/release.sh");
        project.script("echo oops > build/release.sh");
        project.undo("");
        assert_eq!(project.read("build/release.sh"), "mine\n");
    }
}

#[test]
fn work_in_a_folder_that_looks_like_build_output_comes_back() {
    let project = Project::new();
    project.sh("printf 'vendor\\nout\\n' >> .gitignore; git commit -qam ignore; mkdir -p exp/bin out
                touch exp/pyvenv.cfg exp/train.py out/run.csv
                git init -q vendor/lib; git -C vendor/lib commit -q --allow-empty -m unpushed");
    let start = project.contents();
    project.agent("git clean -ffdx");
    assert!(!project.dir.join("vendor").exists());
    project.undo("");
    project.is_as(&start, "after the undo");
}

#[test]
fn the_loss_of_build_output_is_on_record_and_no_earlier_action_is_undone_for_it() {
    let project = Project::new();
    project.sh("mkdir -p .venv/bin; touch .venv/pyvenv.cfg");
    project.agent("touch good");
    project.agent("rm -rf .venv");
    project.run("undo --yes").exits(0, ".venv: it is in no snapshot, because it is build output");
    assert!(project.dir.join("good").exists());
    project.undo("");
    assert!(!project.dir.join("good").exists());
}
